"""Reads the CSV that people edit in a spreadsheet, whatever its separator and whatever stands above its header."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from kg.ingest.wrappers.delimited.dialect import DELIMITERS
from kg.model.errors import BadInput, Conflict, Forbidden, NotFound

WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ROWS_ABOVE_HEADER = 20
FieldsOf = Callable[[list[str]], dict[int, str]]
"""Maps the places of a row's known headings to their fields."""


class Header(NamedTuple):
    delimiter: str
    number: int
    cells: list[str]
    fields: Mapping[int, str]

    def warnings(self) -> list[str]:
        ignored = [repr(name) for at, name in enumerate(self.cells) if name and at not in self.fields]
        return [f"these columns were not imported: {', '.join(ignored)}"] if ignored else []


def find_header(text: str, fields_of: FieldsOf, needed: str) -> Header | None:
    """Find the delimiter and the row that give the most known headings, the `needed` field among them."""
    found = []
    for delimiter in reversed(DELIMITERS):
        with suppress(BadInput):
            for number, cells in islice(_records(text, delimiter), _ROWS_ABOVE_HEADER + 1):
                if needed in (fields := fields_of(cells)).values():
                    found.append(Header(delimiter, number, cells, fields))
    return max(found, key=lambda each: (len(each.fields), len(each.cells), -each.number), default=None)


def rows_under(header: Header, text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the rows below the header, numbered as a spreadsheet shows them."""
    for number, cells in islice(_records(text, header.delimiter), header.number, None):
        if any(cells[len(header.cells) :]):
            remedy = f"Quote any text that holds {header.delimiter!r}. Nothing was imported."
            raise BadInput(f"row {number}: it has more cells than the header", remedy)
        if any(cells) and cells != header.cells:
            yield number, cells


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Make an error say where in the file its cause lies."""
    try:
        yield
    except (BadInput, Conflict, Forbidden, NotFound) as error:
        kind = Forbidden if isinstance(error, Forbidden) else BadInput
        raise kind(f"{place}: {error.cause}", f"{error.remedy} Nothing was imported.") from error


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # The reader is not strict, since people leave spaces after quotes; so the last line shows a quote left open.
    end, number = "\0end", 0
    lines = io.StringIO(f"{text}\n{end}", None)
    with suppress(csv.Error):
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            if cells == [end]:
                return
            if any(end in cell or _swallows_rows(cell, delimiter, lines) for cell in cells):
                break
            yield (number := number + 1), [cell.strip() for cell in cells]
    raise BadInput(f"row {number + 1}: a quote is not closed", 'Close it, and write a quote in a text as "".')


def _swallows_rows(cell: str, delimiter: str, lines: io.StringIO) -> bool:
    """Tell whether a cell was closed by the quote that opens a cell of a later row, which leaves the next one bare."""
    is_suspect = cell.endswith('"') and cell.count('"') == 1 and delimiter in cell.partition("\n")[2]
    return is_suspect and f'"{cell}""' not in lines.getvalue()
