"""Read delimited text: CSV, TSV and their relatives."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TextIO
from zlib import crc32

from msgspec.structs import replace

from kg.ingest.wrappers.delimited.dialect import ONE_COLUMN, Dialect, Split, detect_dialect, sample_lines, split_rows
from kg.ingest.wrappers.delimited.layout import SAMPLE_ROWS, find_layout
from kg.ingest.wrappers.delimited.notes import COUNT
from kg.ingest.wrappers.delimited.rows import is_blank, kind
from kg.ingest.wrappers.encoding import decode_head, open_text
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading, ReadOptions, Remark, Table
from kg.values.amounts import counted

if TYPE_CHECKING:
    import pyarrow as pa

    from kg.ingest.wrappers.delimited.tables import TableFinder

HEAD_CHARACTERS = 1 << 16
BLOCK_CHARACTERS = 1 << 22
_LONGEST_LINE = 1 << 26
_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_CONTROL = bytes((0, *range(0x02, 0x09), *range(0x0E, 0x1A)))
_MARKUP = re.compile(r"""\s*(?:<[?!a-zA-Z]|\{\s*["}]|\[\s*[\[{"]|\#!|%PDF|@prefix|@base)""")
_CODE = re.compile(r"[{}]\s*$|\w\([^)]*$|^\s*(?:[-*>] |import |from \S+ import |INSERT )|\s[=:]=?\s|^\s*\w+:(?: |$)")
_MARKDOWN_RULE = re.compile(r"[ :|]*--[-: ]*\|[-:| ]*")
_SHORT_MARKDOWN_RULE = re.compile(r"[ |]*:?-+:?(?: *\| *:?-+:?)+[ |]*")
_CROSSED_RULE = re.compile(r"\+?-+(?:\+-+)+\+?")
_LOG = re.compile(r"\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b|\[\d\d/\w{3}/\d{4}:|\w\[\d+\]:")


class Delimited(Wrapper):
    """Reads a file's tables, detecting its encoding and dialect."""

    name = "delimited"
    extensions = ("csv", "tsv", "tab", "psv")

    def applies(self, source: Source) -> bool:
        if "\r" in (text := decode_head(source.head)):
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if _is_binary(text) or _MARKUP.match(text):
            return False
        if source.extension in self.extensions or source.options.delimiter or _DECLARATION.match(text):
            return True
        return _is_table(text if source.complete else text.rpartition("\n")[0])

    def read(self, source: Source) -> Reading:
        from kg.ingest.wrappers.delimited.totals import SumsNeeded

        try:
            return _read(source, keep_sums=False)
        except SumsNeeded:
            return _read(source, keep_sums=True)


def _read(source: Source, keep_sums: bool) -> Reading:
    stream, remarks = open_text(source)
    with stream:
        dialect, tables = _read_tables(stream, source.options, keep_sums)
    for table in tables:
        table.layout = source.completed(table.layout)
    format_name = "tsv" if dialect.delimiter == "\t" else "csv"
    return Reading(format=format_name, structure="structured", tables=tables, remarks=remarks)


def _read_tables(stream: TextIO, options: ReadOptions, keep_sums: bool) -> tuple[Dialect, list[Table]]:
    from kg.ingest.wrappers.delimited.tables import TableFinder

    head, delimiter, skipped = _read_head(stream, options)
    dialect, remarks = detect_dialect(head, delimiter)
    block = _read_lines(stream, BLOCK_CHARACTERS, dialect.quote, head.count(dialect.quote))
    split = split_rows(head, dialect, final=not block)
    if split.rest and len(split.rows) < SAMPLE_ROWS:
        head, block = head + block, _read_lines(stream, BLOCK_CHARACTERS, dialect.quote)
        split = split_rows(head, dialect, final=not block)
    if (
        options.header_rows is None
        and _quotes_only_names(head, dialect)
        and not find_layout(split.rows, options).header
    ):
        options = replace(options, header_rows=1)
    finder = TableFinder(options, delimiter=_as_written(dialect), keep_sums=keep_sums)
    finder.add_rows(split.rows)
    repaired = split.repaired + (_read_blocks(stream, block, dialect, split, finder) if block else 0)
    if repaired:
        remarks.append(Remark(f"Stray quotes in {counted(repaired, 'row')} were read as text."))
    tables = finder.finish() or [Table(rows=0)]
    above = split.rows[: tables[0].layout.skip]
    obstacles = (
        (dialect.delimiter == " ", "its columns are set apart by spaces"),
        (repaired or (dialect.quote in head and f"{dialect.delimiter} {dialect.quote}" in head), "it has stray quotes"),
        (any("\n" in cell for row in above for cell in row), "its header has line breaks"),
    )
    for table in tables:
        names = [column.name for column in table.columns]
        table.remarks = remarks + table.remarks
        table.layout = replace(
            table.layout,
            delimiter="\x1e" if dialect.delimiter == ONE_COLUMN else dialect.delimiter,
            quote=dialect.quote,
            escape=dialect.escape,
            skip=skipped + table.layout.skip,
            header=crc32("\n".join(names).encode(errors="replace")),
            has_odd_header=above[-1:] != [names],
            obstacle=next((text for holds, text in obstacles if holds), table.layout.obstacle),
        )
    return dialect, tables


def _read_blocks(stream: TextIO, first: str, dialect: Dialect, head: Split, finder: "TableFinder") -> int:
    """Feed the finder all that follows the head, and return how many rows had stray quotes."""
    from kg.ingest.wrappers.delimited.blocks import parse_block

    widths = Counter(map(len, head.rows[-SAMPLE_ROWS:]))
    width = max(widths, key=widths.__getitem__, default=0)

    def prepare(text: str) -> tuple[str, "list[pa.Array] | None", str]:
        following = _read_lines(stream, BLOCK_CHARACTERS, dialect.quote)
        return text, parse_block(text, dialect, width), following

    repaired, rest = 0, head.rest
    # The next block is read and parsed while this one is profiled.
    with ThreadPoolExecutor(1) as ahead:
        pending = ahead.submit(prepare, first)
        while True:
            text, columns, following = pending.result()
            if following:
                pending = ahead.submit(prepare, following)
            if columns and not rest:
                finder.add_columns(columns)
            else:
                split = split_rows(rest + text, dialect, final=not following)
                finder.add_rows(split.rows)
                repaired, rest = repaired + split.repaired, split.rest
            if not following or finder.has_enough():
                return repaired


def _quotes_only_names(head: str, dialect: Dialect) -> bool:
    """Test whether only the first line is fully quoted, which marks it as a header even if its names are numbers."""
    lines = [line.split(dialect.delimiter) for line in head.split("\n", 2)[:2]]
    quoted = [all(cell.startswith(dialect.quote) for cell in cells) for cells in lines if cells != [""]]
    return quoted == [True, False]


def _as_written(dialect: Dialect) -> str | None:
    return None if dialect.delimiter == ONE_COLUMN else dialect.delimiter


def _read_head(stream: TextIO, options: ReadOptions) -> tuple[str, str | None, int]:
    """Read enough lines for detection. Return too the delimiter, if one is stated, and how many lines were skipped."""
    for _ in range(options.skip_rows or 0):
        if not stream.readline(_LONGEST_LINE):
            break
    head = _read_lines(stream, HEAD_CHARACTERS)
    while head.count("\n") < SAMPLE_ROWS and len(head) < BLOCK_CHARACTERS and (more := _read_lines(stream, len(head))):
        head += more
    if _is_binary(head):
        raise Unreadable("the file holds binary data, not delimited text", "If it is text, set `encoding`.")
    if declared := _DECLARATION.match(head):
        return head[declared.end() :], options.delimiter or declared[1], (options.skip_rows or 0) + 1
    return head, options.delimiter, options.skip_rows or 0


def _read_lines(stream: TextIO, size: int, quote: str = "", quotes_before: int = 0) -> str:
    """Read about `size` characters of whole lines, with a few more lines if that closes a quoted cell."""
    lines = [stream.read(size), stream.readline(_LONGEST_LINE)]
    if len(lines[1]) == _LONGEST_LINE:
        raise Unreadable(f"a line is longer than {_LONGEST_LINE:,} characters", "If this is no table, set `wrapper`.")
    quotes = quotes_before + sum(line.count(quote) for line in lines if quote in line) if quote else 0
    while quotes % 2 and len(lines) < 200 and (line := stream.readline(_LONGEST_LINE)):
        lines.append(line)
        quotes += line.count(quote)
    text = "".join(lines)
    # DOS programs end a file with Ctrl-Z, and some writers pad it with zeros.
    return text if lines[-1] else text.rstrip("\x1a\0")


def _is_binary(text: str) -> bool:
    start = text[:2048].rstrip("\0") or text[:2048]
    encoded = start.encode(errors="replace")
    return len(encoded) - len(encoded.translate(None, _CONTROL)) > max(len(start) / 50, 1)


def _is_query_result(lines: list[str]) -> bool:
    """Test for the table that psql or mysql draws, with nothing but a count below it."""
    rules = [line for line in lines[:2] if _CROSSED_RULE.fullmatch(line)]
    rows = [line for line in lines if line not in rules and not COUNT.fullmatch(line.strip())]
    return bool(rules and rows) and all(line.count("|") >= rules[0].count("+") for line in rows)


def _is_table(text: str) -> bool:
    """Test whether a text that does not claim to be a table is regular enough to be one."""
    lines = sample_lines(text)
    if _is_query_result(lines):
        return True
    if len(lines) < 2 or 3 * sum(1 for line in lines if line.endswith((");", "{", "}")) or line[0] == "|") > len(lines):
        return False
    if any(_MARKDOWN_RULE.fullmatch(line) for line in lines):
        return False
    # Further down, a row of single dashes is a row of nulls.
    if any(map(_SHORT_MARKDOWN_RULE.fullmatch, [line for line in lines if "|" in line][1:2])):
        return False
    dialect, _ = detect_dialect(text)
    if dialect.delimiter == ONE_COLUMN:
        return False
    rows = [row for row in split_rows("\n".join(lines), dialect).rows if not is_blank(row)]
    rows = rows[next((at for at, row in enumerate(rows[: len(rows) // 2]) if len(row) > 1), 0) :]
    if len(rows) < 2:
        return False
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    if agreeing < 0.8 * len(rows) or not any(row[1].strip() for row in rows if len(row) > 1):
        return False
    first = rows[0]
    line = dialect.delimiter.join(first)
    if _LOG.search(line) or sum(1 for row in rows if _CODE.search(row[0]) or "=" in row) > len(rows) / 3:
        return False
    if dialect.delimiter == "\t":
        return True
    values = [kind(cell) not in ("text", "blank") for row in rows[1:11] for cell in row]
    if dialect.delimiter == " " and not dialect.starts:
        return sum(values) >= len(values) / 2 or (sum(values) >= len(values) / width and "  " in lines[-1])
    reads_as_names = all(len(cell.split()) <= 6 for cell in first) and not line.rstrip().endswith((".", "!", "?"))
    like_sentences = all(cell.startswith(" ") for cell in lines[-1].split(",")[1:]) and dialect.delimiter == ","
    return sum(values) >= len(values) / width or (reads_as_names and len(rows) > 2 and not like_sentences)
