"""Read a table whose rows describe the columns of others."""

import re
from collections.abc import Callable, Iterator

from kg.ingest.wrappers.documentation.entries import Header, dictionary_subject, unambiguous
from kg.model.documentation import Passage
from kg.model.reading import Reading, Remark, Table, Wanted

MOST_ROWS = 20_000
_FORMATS = frozenset(("csv", "tsv", "xlsx", "xlsm", "xlsb", "xls", "ods"))
_UNNAMED = re.compile(r"(?:sheet|table|tabelle|feuil|hoja|foglio|blad)? ?\d*", re.IGNORECASE)


def read_dictionaries(stem: str, reading: Reading, read_cells: Callable[[Wanted], Reading]) -> None:
    """Give passages to those of a file's tables that are dictionaries. Only such a file is read a second time."""
    if reading.format not in _FORMATS:
        return
    subject = dictionary_subject(stem)
    found = [(table, header) for table in reading.tables if (header := _header(table, subject is not None))]
    is_inner = subject is None and len(found) < len(reading.tables)
    for table, header in found:
        if (table.rows or 0) > MOST_ROWS:
            table.remarks = [*table.remarks, Remark(f"With over {MOST_ROWS:,} rows, it is not read as a dictionary.")]
            continue
        sheet = table.name or ""
        again = read_cells(Wanted(within=(sheet,) if len(reading.tables) > 1 else ()))
        rows = (row for each in again.tables if each.name == table.name for row in _rows(each, header))
        of_sheet = dictionary_subject(sheet)
        headings = [each for each in (sheet if of_sheet is None else of_sheet, subject) if each]
        headings = [each for each in headings if not _UNNAMED.fullmatch(each)]
        table.passages = [
            Passage(
                kind="dictionary",
                files=[name] if name else [],
                is_sure=bool(name),
                headings=[] if name else headings,
                is_inner=is_inner,
                text=next((text for column, text in entries if not column), ""),
                columns=unambiguous(entries),
                read_from=table.columns[header.description or 0].name,
            )
            for name, entries in header.entries(rows).items()
        ]


def _header(table: Table, is_named: bool) -> Header | None:
    """`name` and `description` head many a table of data, so they count only under a name such as `codebook`."""
    header = Header.of([column.name for column in table.columns])
    if header.name is None or header.description is None or table.columns[header.description].datatype != "string":
        return None
    if is_named or dictionary_subject(table.name or "") is not None:
        return header
    is_definition = table.columns[header.description].name.lower().endswith(("description", "definition", "meaning"))
    return header if header.is_explicit and is_definition else None


def _rows(table: Table, header: Header) -> Iterator[tuple[str, ...]]:
    def cells(at: int) -> list[str]:
        kept = table.columns[at].cells if at in header[:3] else None
        if kept is None:
            return [""] * (table.rows or 0)
        return [cell or "" for chunk in kept.typed("string") for cell in chunk.to_pylist()]

    return zip(*map(cells, range(len(table.columns))), strict=False)
