"""Reads a sheet of notes, and keeps the cells that differ from what was exported."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from kg.api.tabular import unguarded
from kg.ingest.sheets import find_header, naming, rows_under
from kg.model.errors import BadInput
from kg.store.graph.note_cells import HEADINGS, LISTS, Baseline, items_in
from kg.store.graph.notes import FACET
from kg.values import words

_OTHER_HEADINGS = {"table": "dataset", "path": "dataset", "column name": "column", "tags": "keywords"}
_KNOWN = {name: name for name in ("dataset", "column", *HEADINGS, "inherited", "baseline")} | _OTHER_HEADINGS
_FIELDS = {words.whole(heading): field for heading, field in _KNOWN.items()}
_FACET = re.compile(r"facet\s*:\s*(.+)", re.IGNORECASE | re.DOTALL)
_FORMULA_ERROR = re.compile(r"#(?:NAME\?|REF!|VALUE!|DIV/0!|NUM!|NULL!|ERROR!|N/A)|Err:\d{3}")


class EditedRow(NamedTuple):
    number: int
    dataset: str
    column: str
    cells: dict[str, list[str]]
    """The values in each edited cell."""
    baseline: Baseline
    """That of a row which was not exported says that every cell was empty."""


def edited_rows(text: str, facet_key: Callable[[str], str], warnings: list[str]) -> Iterator[EditedRow]:
    """Yield every row. `facet_key` gives the spelling of a key that a heading has in some letter case."""
    header = find_header(text, _fields, "dataset")
    if not header or {"dataset", "column", "inherited", "baseline"}.issuperset(header.fields.values()):
        cause = "no row of the file has the heading `dataset` and that of a note, such as `description`"
        raise BadInput(cause, "Start from an exported sheet; `kg notes export` writes one.")
    fields = {at: FACET + facet_key(f[len(FACET) :]) if f.startswith(FACET) else f for at, f in header.fields.items()}
    warnings += header.warnings()
    for number, cells in rows_under(header, text):
        with naming(f"row {number}"):
            edited = _edited(number, _by_field(cells, header.fields, fields))
        yield edited


def _by_field(cells: list[str], typed: Mapping[int, str], fields: dict[int, str]) -> dict[str, str]:
    """Name a row's cells. Of headings that mean one note, such as `Owners` and `owners`, the filled one counts."""
    # The missing end of a short row says nothing, so it clears no note.
    given = [(typed[at], field, cells[at]) for at, field in fields.items() if at < len(cells)]
    baseline = Baseline(next((cell for _, field, cell in given if field == "baseline"), ""))
    row: dict[str, str] = {}
    for spelling, field, cell in given:
        if cell and spelling != field and baseline.had(spelling, [unguarded(cell)]):
            continue  # It was exported under a key that is no longer in use, and is no edit of a like one.
        if cell and row.get(field, "") not in ("", cell):
            raise BadInput(f"two columns have the heading {field!r}, and differ", "Empty one of the two cells.")
        row[field] = row.get(field) or cell
    return row


def _edited(number: int, row: dict[str, str]) -> EditedRow:
    dataset, column = unguarded(row.pop("dataset", "")), unguarded(row.pop("column", ""))
    baseline = Baseline(written := row.pop("baseline", ""))
    row.pop("inherited", None)
    if not dataset:
        raise BadInput("it names no dataset", "Fill that in, or delete the row.")
    if written and not baseline.is_of(dataset, column):
        named = f"{dataset!r}" + f" and its column {column!r}" * bool(column)
        remedy = "Sort whole rows, keep the names as exported and save as UTF-8. In a row that you added, empty it."
        raise BadInput(f"its baseline is not that of {named}", remedy)
    edited = {}
    for heading, cell in row.items():
        # Some spreadsheets take the guarding apostrophe off, and the text may have begun with another.
        if not any(baseline.had(heading, _as_exported(heading, text)) for text in (unguarded(cell), cell)):
            edited[heading] = _as_typed(heading, unguarded(cell))
    return EditedRow(number, dataset, column, edited, baseline)


def _as_exported(heading: str, cell: str) -> list[str]:
    return [item for item, _ in items_in(cell)] if heading in LISTS else [cell]


def _as_typed(heading: str, cell: str) -> list[str]:
    if _FORMULA_ERROR.fullmatch(cell):
        raise BadInput(f"the {heading} is {cell}, the error of a formula", "Type it again, after an apostrophe.")
    if heading not in LISTS:
        return [cell] if cell else []
    values: list[str] = []
    for item, is_quoted in items_in(cell):
        if "," in item and not is_quoted and heading != "keywords":
            remedy = f'Put ; between several {heading}, or write one as "{item}", in quotes.'
            raise BadInput(f"{item!r} could be one name or several", remedy)
        values += [item] if is_quoted else filter(None, map(str.strip, item.split(",")))
    return values


def _fields(header: list[str]) -> dict[int, str]:
    found = (
        FACET + key[1] if (key := _FACET.fullmatch(cell)) else _FIELDS.get(words.whole(cell[:100])) for cell in header
    )
    return {at: field for at, field in enumerate(found) if field}
