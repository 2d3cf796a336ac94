"""Imports terms from CSV, as spreadsheets and other catalogs save it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from pyoxigraph import NamedNode

from kg.ingest.glossary.editor import GlossaryEditor
from kg.ingest.wrappers.delimited.dialect import DELIMITERS
from kg.model.errors import BadInput, Conflict, NotFound
from kg.store.graph.glossary import name_key
from kg.values import words

_HEADINGS = {
    "label": "term, label, name, term name, business term, glossary term, preferred label, pref label, concept",
    "definition": "definition, description, meaning, business definition, term definition",
    "synonyms": "synonym, alt label, alternative label, alias, aliases, also known as, acronym, abbreviation",
    "broader": "broader, broader term, parent, parent term",
    "owner": "owner, business owner, data owner, term owner, steward, data steward",
    "status": "status, term status, state",
}
_FIELDS = {words.whole(name): field for field, names in _HEADINGS.items() for name in names.split(", ")}
_RANKS = {heading: rank for rank, heading in enumerate(_FIELDS)}
_LISTS = ("synonyms", "broader")
_ROWS_ABOVE_HEADER = 20
_DECORATION = re.compile(r"^\s*skos:|\([^()]*\)|\d+\s*$")
_SEPARATOR = re.compile(r"[;|\n]")
Row = dict[str, list[str]]
"""The cells of each field that are not empty."""


def import_sheet(editor: GlossaryEditor, text: str, warnings: list[str]) -> dict[NamedNode, str]:
    """Add each row's term, or change the one with its label. An empty cell changes nothing. Return each term's row."""
    rows, places = dict[NamedNode, Row](), dict[NamedNode, str]()
    labelled, synonyms = dict[str, NamedNode](), defaultdict[str, set[NamedNode]](set)
    for number, row in _rows(text, warnings):
        with _in(place := f"row {number}"):
            if not (label := _one(row, "label")):
                raise BadInput("it names no term", "Fill that in, or delete the row.")
            if (earlier := labelled.get(name_key(label))) and rows[earlier] != row:
                raise BadInput(f"{label!r} is also in {places[earlier]}", "Merge the two rows.")
            if not earlier:
                node = editor.glossary.require(label) if editor.glossary.labelled(label) else editor.create(label)
                labelled[name_key(label)], rows[node], places[node] = node, row, place
                editor.describe(node, _one(row, "definition"), _one(row, "owner"), _one(row, "status"))
                if names := [name for cell in row.get("synonyms", ()) for name in _listed(cell)]:
                    editor.set_synonyms(node, names)
                for name in names:
                    synonyms[name_key(name)].add(node)

    def find(name: str) -> NamedNode | None:
        found = labelled.get(key := name_key(name)) or editor.glossary.find(name)
        return found or (next(iter(synonyms[key])) if len(synonyms[key]) == 1 else None)

    for node, row in rows.items():
        with _in(places[node]):
            names = [name for cell in row.get("broader", ()) for name in ([cell] if find(cell) else _listed(cell))]
            if names:
                remedy = "Give that broader term a row of its own."
                editor.set_broader(node, [find(name) or editor.glossary.require(name, remedy) for name in names])
    return places


@contextmanager
def _in(place: str) -> Iterator[None]:
    try:
        yield
    except (BadInput, Conflict, NotFound) as error:
        raise BadInput(f"{place}: {error.cause}", f"{error.remedy} Nothing was imported.") from error


def _one(row: Row, field: str) -> str | None:
    return row[field][0] if field in row else None


def _listed(cell: str) -> list[str]:
    """Split a list at semicolons, bars and line breaks or, where it has none, at commas."""
    names = _SEPARATOR.split(cell) if _SEPARATOR.search(cell) else cell.split(",")
    return [name.strip() for name in names if name.strip()]


def _rows(text: str, warnings: list[str]) -> Iterator[tuple[int, Row]]:
    """Yield the rows below the header, numbered as a spreadsheet shows them."""
    delimiter, start, header = _header(text)
    fields = _fields(header)
    if ignored := [repr(name) for at, name in enumerate(header) if name and at not in fields]:
        warnings.append(f"these columns were not imported: {', '.join(ignored)}")
    for number, cells in islice(_records(text, delimiter), start, None):
        if not any(cells) or cells == header:
            continue
        with _in(f"row {number}"):
            if any(cells[len(header) :]):
                raise BadInput("it has more cells than the header", f"Quote any text that holds {delimiter!r}.")
            if any("\ufffd" in cell for cell in cells):
                raise BadInput("it holds a character that cannot be read", "Save the file as UTF-8.")
        row = defaultdict(list)
        for at, cell in enumerate(cells):
            if at in fields and any(map(str.isalnum, cell)) and cell.lower() != "n/a":
                row[fields[at]].append(cell)
        yield number, row


def _records(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    # The reader is not strict, since people leave spaces after quotes; so the last line shows a quote left open.
    end, number = "\0end", 0
    reader = csv.reader(io.StringIO(f"{text}\n{end}", None), delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in reader:
            if cells == [end]:
                return
            if any(end in cell or _swallows_rows(cell, delimiter) for cell in cells):
                break
            yield (number := number + 1), [cell.strip() for cell in cells]
    raise BadInput(f"row {number + 1}: a quote is not closed", 'Close it, and write a quote in a text as "".')


def _swallows_rows(cell: str, delimiter: str) -> bool:
    """Tell whether a cell was closed by the quote that opens a cell of a later row, which leaves the next one bare."""
    return cell.endswith('"') and cell.count('"') == 1 and delimiter in cell.partition("\n")[2]


def _header(text: str) -> tuple[str, int, list[str]]:
    """Find the delimiter and the row that give the most known headings."""
    found = []
    for delimiter in reversed(DELIMITERS):
        with suppress(BadInput):
            for number, cells in islice(_records(text, delimiter), _ROWS_ABOVE_HEADER + 1):
                if "label" in (fields := _fields(cells)).values():
                    found.append((len(fields), delimiter, number, cells))
    if not found:
        remedy = "Give SKOS, or CSV with a header such as: term,definition,synonyms,broader,owner,status"
        raise BadInput("no row of the file has a heading such as `term`", remedy)
    return max(found, key=lambda each: (each[0], len(each[3]), -each[2]))[1:]


def _fields(header: list[str]) -> dict[int, str]:
    """Map places to fields. Several columns may fill a list; of other rivals, the most exact heading is taken."""
    headings = [words.whole(_DECORATION.sub("", cell[:100])) for cell in header]
    fields: dict[int, str] = {}
    for _, at in sorted((_RANKS[heading], at) for at, heading in enumerate(headings) if heading in _FIELDS):
        if (field := _FIELDS[headings[at]]) in _LISTS or field not in fields.values():
            fields[at] = field
    return fields
