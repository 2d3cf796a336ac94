"""Parse the regular blocks of a large file with Arrow, which is much faster than the forgiving reader."""

import re

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kg.ingest.wrappers.delimited.dialect import Dialect


def parse_block(text: str, dialect: Dialect, width: int) -> list[pa.Array] | None:
    """Parse whole rows of `width` cells into columns. Return None if the text needs the forgiving reader."""
    delimiter = "\x1e" if dialect.delimiter == "\n" else dialect.delimiter
    if delimiter == " " or len(delimiter.encode()) > 1 or not width:
        return None
    data = text.encode()
    quoted = dialect.quote in text
    if quoted and not _is_well_quoted(data, delimiter, dialect):
        return None
    names = [str(at) for at in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=delimiter,
                quote_char=dialect.quote,
                escape_char=dialect.escape or False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _is_well_quoted(data: bytes, delimiter: str, dialect: Dialect) -> bool:
    """Check that every quote is closed, since Arrow silently lets an open one swallow rows."""
    edge, quote = f"\\x{ord(delimiter):02x}\\n", re.escape(dialect.quote)
    inside = rf"[^{quote}\\]|\\." if dialect.escape else f"[^{quote}]"
    cell = f"(?:{quote}(?:{inside}|{quote}{quote})*{quote}| *(?:[^ {quote}{edge}][^{edge}]*)?)"
    whole = pa.array([data], pa.large_binary())
    return bool(pc.match_substring_regex(whole, rf"(?s)\A{cell}(?:[{edge}]{cell})*\z")[0].as_py())
