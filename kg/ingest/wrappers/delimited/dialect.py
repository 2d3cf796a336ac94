"""Split text into rows, forgiving unbalanced quotes, and detect the dialect that gives the most regular table."""

import csv
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice, pairwise, repeat

from msgspec import Struct

from kg.ingest.wrappers.delimited.notes import COUNT
from kg.ingest.wrappers.delimited.rows import has_values, kind, names_values
from kg.model.reading import Remark

# A cell may hold a whole geometry or document. The limit also bounds how far an unclosed quote is followed.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))

_COLUMN_RULES = re.compile(r"(?=.*---) *-+(?: +-+)+ *")
_PHRASE = re.compile(r"\S+(?: \S+)*")
# In order of preference: the rarer a character is inside cells, the likelier it is to stand between them.
DELIMITERS = {"\x01": "Ctrl-A", "\t": "tabs", ";": "semicolons", "|": "vertical bars", ",": "commas"}
ONE_COLUMN = "\n"
_SAMPLE_LINES = 100
_BADLY_CUT = re.compile(r"""[\t|\x01]|;(?! )|(?<!\d),(?! )|,(?![ \d])|^\s*"[^"]*$|^[^"]*"$|^'""")


class Dialect(Struct, frozen=True):
    """How cells are written. A space as the delimiter stands for any run of spaces; a line feed, for one column."""

    delimiter: str = ","
    quote: str = '"'
    escape: str | None = None
    starts: tuple[int, ...] = ()
    """Where the columns begin, when they are aligned with spaces."""
    is_ruled: bool = False
    """Whether dashes under the header mark the `starts`, so that one space is enough between cells."""


class Split(Struct):
    """Rows, how many of them had stray quotes, and the text of a last row whose quoted cell is still open."""

    rows: list[list[str]]
    repaired: int = 0
    rest: str = ""


def split_rows(text: str, dialect: Dialect, final: bool = True) -> Split:
    """Split whole lines. Unless they are the `final` ones, a quoted cell may go on in the text that follows."""
    lines = text.removesuffix("\n").split("\n") if text else []
    if dialect.starts:
        cut = _ruled_cells if dialect.is_ruled else _aligned_cells
        return Split([cut(line, dialect.starts) for line in lines])
    if dialect.delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    elif dialect.quote not in text and not dialect.escape:
        return Split(list(map(str.split, lines, repeat(dialect.delimiter))))
    if len(dialect.delimiter) > 1:
        return Split([_lenient(line, dialect) for line in lines])
    return _quoted(lines, dialect, final)


def _quoted(lines: list[str], dialect: Dialect, final: bool) -> Split:
    split = Split([])
    done = 0
    while done < len(lines):
        first = done
        reader = csv.reader(
            (lines[at] + "\n" for at in range(first, len(lines))),
            delimiter="\x1e" if dialect.delimiter == "\n" else dialect.delimiter,
            quotechar=dialect.quote,
            escapechar=dialect.escape,
            skipinitialspace=True,
            strict=True,
        )
        try:
            for row in reader:
                split.rows.append(row)
                done = first + reader.line_num
        except csv.Error as error:
            if not final and "end of data" in str(error):
                split.rest = "\n".join(islice(lines, done, None)) + "\n"
                break
            # Reading this line alone keeps one stray quote from swallowing the rows below it.
            split.rows.append(_lenient(lines[done], dialect))
            split.repaired += 1
            done += 1
    return split


def _lenient(line: str, dialect: Dialect) -> list[str]:
    """Split a line, letting a quote close a cell only just before a delimiter."""
    quote, delimiter = dialect.quote, dialect.delimiter
    pieces = line.split(delimiter)
    cells = []
    at = 0
    while at < len(pieces):
        last = _closing(pieces, at, quote)
        if last is not None:
            cell = delimiter.join(pieces[at : last + 1]).strip()[1:-1]
            cells.append(cell.replace("\\" + quote, quote).replace(quote * 2, quote))
        elif pieces[at] or delimiter != " ":
            cells.append(pieces[at])
        at = (at if last is None else last) + 1
    return cells


def _closing(pieces: list[str], first: int, quote: str) -> int | None:
    """Find the piece that ends the quoted cell which the `first` one opens."""
    if not pieces[first].lstrip().startswith(quote):
        return None
    unbalanced, quotes = None, 0
    for at in range(first, len(pieces)):
        piece = pieces[at].strip()
        if at > first and pieces[at].startswith(quote) and len(piece) > 1:
            break
        quotes += piece.count(quote)
        if piece.endswith(quote) and quotes > 1:
            if quotes % 2 == 0:
                return at
            unbalanced = at if unbalanced is None else unbalanced
    return unbalanced


def _ruled_cells(line: str, starts: tuple[int, ...]) -> list[str]:
    if COUNT.fullmatch(line.strip()) or any(line[at - 1 : at].strip() for at in starts[1:]):
        return _aligned_cells(line, starts)
    return [line[start:end].strip() for start, end in pairwise([0, *starts[1:], None])]


def _aligned_cells(line: str, starts: tuple[int, ...]) -> list[str]:
    phrases: list[str] = _PHRASE.findall(line)
    if len(phrases) >= len(starts):
        return phrases
    cells = [""] * len(starts)
    for phrase in _PHRASE.finditer(line):
        at = max(bisect_right(starts, (phrase.start() + phrase.end()) // 2) - 1, 0)
        cells[at] = f"{cells[at]} {phrase[0]}".lstrip()
    return cells


def detect_dialect(text: str, delimiter: str | None = None) -> tuple[Dialect, list[Remark]]:
    """Detect the dialect of a text that ends at the end of a line. A given `delimiter` is taken as it is."""
    lines = sample_lines(text)
    sample = "\n".join(lines) + "\n"
    if delimiter == " ":
        return _aligned(lines) or Dialect(" "), []
    present = [delimiter] if delimiter else [each for each in DELIMITERS if each in sample]
    candidates = [dialect for each in present for dialect in _spellings(sample, each)]
    scores = {each: _score(sample, each) if len(candidates) > 1 else 1.0 for each in candidates}
    best = max(candidates, key=scores.__getitem__, default=None)
    if best and delimiter:
        return best, _describe(best)[1 if delimiter != "," else 0 :]
    divides = best is not None and _divides(sample, best)
    # A comma in the title or in a few cells does not make a table that is aligned with spaces a CSV file.
    rare = best is None or sample.count(best.delimiter) < len(lines) / 2
    if (rare or not divides) and (spaced := _aligned(lines) or _spaced(lines)):
        return spaced, _describe(spaced)
    if best is None or not divides:
        # Commas that only stand inside quotes leave no doubt.
        if best and any(len(row) > 1 for row in split_rows(sample, best).rows):
            note = f"Read as one column, with {DELIMITERS[best.delimiter]} inside cells. Set `delimiter` to split them."
            return Dialect(ONE_COLUMN), [Remark(note, ambiguous=True)]
        return Dialect(ONE_COLUMN), []
    remarks = _describe(best)
    for rival in candidates:
        if rival.delimiter != best.delimiter and scores[rival] > scores[best] - 0.03:
            note = f"Both {DELIMITERS[best.delimiter]} and {DELIMITERS[rival.delimiter]} could separate the cells"
            return best, [*remarks, Remark(f"{note}; the former were used. Set `delimiter` to decide.", ambiguous=True)]
    return best, remarks


def sample_lines(text: str) -> list[str]:
    """Return the first lines that are neither blank nor comments."""
    lines = [line for line in text.split("\n", 10 * _SAMPLE_LINES)[: 10 * _SAMPLE_LINES] if line.strip(" ")]
    plain = [line for line in lines if not line.startswith(("# ", "##"))] if "#" in text else lines
    return (plain or lines)[:_SAMPLE_LINES]


def _spellings(sample: str, delimiter: str) -> Iterator[Dialect]:
    """Yield the ways of quoting and escaping that the sample hints at, the usual one first."""
    quotes = ['"']
    # An apostrophe within a word opens no cell.
    if "'" in sample and (sample[0] == "'" or any(f"{before}'" in sample for before in ("\n", " ", delimiter))):
        edge = re.escape(delimiter)
        counts = (len(re.findall(rf"(?m)(?:^|{edge}) ?{q}[^\n]*?{q}(?={edge}|$)", sample)) for q in "'\"")
        if (single := next(counts)) and single > next(counts):
            quotes.insert(0, "'")
    for quote in quotes:
        yield Dialect(delimiter, quote)
        if "\\" in sample and ("\\" + quote in sample or "\\" + delimiter in sample):
            yield Dialect(delimiter, quote, "\\")


def _score(sample: str, dialect: Dialect) -> float:
    split = split_rows(sample, dialect, final=False)
    if len(split.rest) > len(sample) / 2:
        split = split_rows(sample, dialect)
    widths = Counter(len(row) for row in split.rows if len(row) > 1)
    if not widths:
        return 0.0
    width, agreeing = widths.most_common(1)[0]
    regular = (agreeing + widths.total() - split.repaired / 2) / (2 * len(split.rows))
    cells = [
        cell.replace(dialect.delimiter, " ") for row in split.rows[:: len(split.rows) // 8 + 1] for cell in row[:30]
    ]
    clean = 1 - sum(1 for cell in cells if _BADLY_CUT.search(cell)) / max(len(cells), 1)
    first = len(split.rows[0])
    opening = 0.25 if first == width else 0.15 if first > 1 else 0
    return (regular + opening) * (1 + 2 * clean) / 3


def _divides(sample: str, dialect: Dialect) -> bool:
    """Test whether the delimiter separates columns, rather than being punctuation in a single one."""
    first = sample.partition("\n")[0]
    is_boxed = dialect.delimiter == "|" and first.startswith("+--")
    if is_boxed or (dialect.delimiter in first and dialect.quote not in first):
        return True
    rows = split_rows(sample, dialect).rows
    if len(rows[0]) > 1:
        return True
    divided = [row for row in rows if len(row) > 1]
    if not divided:
        return False
    # However many titles and notes surround it, a header above its values is a table.
    for width, run in groupby(rows, len):
        names, *body = run
        if width > 1 and len(body) > 1 and not has_values(names) and names_values(names, body):
            return True
    below = rows[rows.index(divided[0]) :]
    agreeing = Counter(map(len, divided)).most_common(1)[0][1]
    if agreeing < max(2, len(below) / 2) or len(divided) < max(0.6 * len(below), 0.3 * len(rows)):
        return False
    if dialect.delimiter != ",":
        return True
    if all(kind(",".join(row)) == "number" for row in divided):
        return False
    if all(cell.startswith(" ") for row in divided for cell in row[1:]):
        return agreeing == len(below) and any(kind(cell) == "number" for cell in below[-1])
    return True


def _aligned(lines: list[str]) -> Dialect | None:
    """Detect columns between gutters of two or more spaces that run down the whole table."""
    if rule := next((line for line in lines[1:5] if _COLUMN_RULES.fullmatch(line)), None):
        return Dialect(" ", starts=tuple(found.start() for found in re.finditer("-+", rule)), is_ruled=True)
    counts = [len(_PHRASE.findall(line)) for line in lines]
    table = [line for line, count in zip(lines, counts, strict=True) if count > 1]
    if len(table) < max(2, 0.6 * len(lines)):
        return None
    width = max(map(len, table))
    inked = "".join(
        "x" if set(column) != {" "} else " " for column in zip(*(line.ljust(width) for line in table), strict=True)
    )
    starts = tuple(phrase.start() for phrase in _PHRASE.finditer(inked))
    if len(starts) < max(counts) or (_is_even(lines) and len(lines[-1].split()) > len(starts) and _has_numbers(lines)):
        return None
    return Dialect(" ", starts=starts)


def _spaced(lines: list[str]) -> Dialect | None:
    """Detect cells between spaces: every line has as many words, and they are padded or some are numbers."""
    padded = sum("  " in line.strip() for line in lines) > len(lines) / 2
    return Dialect(" ") if _is_even(lines) and (padded or (_has_numbers(lines) and not _are_messages(lines))) else None


def _are_messages(lines: list[str]) -> bool:
    """Detect sentences made from one template: the same words stand in every line, with no header above them."""
    rows = _words(lines)
    columns = zip(*(row for row in rows if len(row) >= max(len(rows[-1]) - 1, 2)), strict=False)
    return sum(len(set(cells)) == 1 and cells[0].isalpha() and cells[0].islower() for cells in columns) >= 3


def _words(lines: list[str]) -> list[list[str]]:
    return split_rows("\n".join(lines), Dialect(" ")).rows


def _is_even(lines: list[str]) -> bool:
    widths = [len(row) for row in _words(lines)]
    if len(widths) > 2 and widths[0] == widths[-1] - 1 > 1:  # R writes no name above its row names.
        del widths[0]
    return len(widths) > 1 and widths[-1] > 1 and widths.count(widths[-1]) >= 0.95 * len(widths)


def _has_numbers(lines: list[str]) -> bool:
    columns = zip(*_words(lines[1:][-10:]), strict=False)
    return any(all(kind(cell) == "number" for cell in column) for column in columns)


def _describe(dialect: Dialect) -> list[Remark]:
    remarks = []
    if dialect.delimiter != ",":
        remarks.append(Remark(f"Cells are separated by {DELIMITERS.get(dialect.delimiter, 'spaces')}."))
    if dialect.quote != '"':
        remarks.append(Remark("Cells are enclosed in single quotes."))
    if dialect.escape:
        remarks.append(Remark("A backslash escapes the character after it."))
    return remarks
