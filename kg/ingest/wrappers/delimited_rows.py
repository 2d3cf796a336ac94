"""Text to rows of cells, forgiving the quotes that people leave unbalanced."""

import csv
import re
from bisect import bisect_right
from itertools import islice

from msgspec import Struct

# A cell may hold a whole geometry or document. The limit also bounds how far an unclosed quote is followed.
csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))

PHRASE = re.compile(r"\S+(?: \S+)*")


class Dialect(Struct, frozen=True):
    """How cells are written. A space as the delimiter stands for any run of spaces; a line feed, for one column."""

    delimiter: str = ","
    quote: str = '"'
    escape: str | None = None
    starts: tuple[int, ...] = ()
    """Where the columns begin, when they are aligned with spaces."""


class Split(Struct):
    """Rows, how many of them had stray quotes, and the text of a last row whose quoted cell is still open."""

    rows: list[list[str]]
    repaired: int = 0
    rest: str = ""


def split_rows(text: str, dialect: Dialect, final: bool = True) -> Split:
    """Split whole lines. Unless they are the `final` ones, a quoted cell may go on in the text that follows."""
    lines = text.removesuffix("\n").split("\n") if text else []
    if dialect.starts:
        return Split([_aligned(line, dialect.starts) for line in lines])
    if dialect.delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    elif dialect.quote not in text and not dialect.escape:
        return Split([line.split(dialect.delimiter) for line in lines])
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
    """The cells of a line in which a quote closes a cell only just before a delimiter."""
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
    """The piece that ends the quoted cell which the `first` one opens."""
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


def _aligned(line: str, starts: tuple[int, ...]) -> list[str]:
    phrases: list[str] = PHRASE.findall(line)
    if len(phrases) >= len(starts):
        return phrases
    cells = [""] * len(starts)
    for phrase in PHRASE.finditer(line):
        at = max(bisect_right(starts, (phrase.start() + phrase.end()) // 2) - 1, 0)
        cells[at] = f"{cells[at]} {phrase[0]}".lstrip()
    return cells
