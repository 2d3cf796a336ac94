"""Imports terms from CSV, as spreadsheets and other catalogs save it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pyoxigraph import NamedNode

from kg.ingest.glossary.editor import GlossaryEditor
from kg.ingest.sheets import find_header, naming, rows_under
from kg.model.errors import BadInput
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
_DECORATION = re.compile(r"^\s*skos:|\([^()]*\)|\d+\s*$")
_SEPARATOR = re.compile(r"[;|\n]")
Row = dict[str, list[str]]
"""The cells of each field that are not empty."""


def import_sheet(editor: GlossaryEditor, text: str, warnings: list[str]) -> dict[NamedNode, str]:
    """Add each row's term, or change the one with its label. An empty cell changes nothing. Return each term's row."""
    rows, places = dict[NamedNode, Row](), dict[NamedNode, str]()
    labelled, synonyms = dict[str, NamedNode](), defaultdict[str, set[NamedNode]](set)
    for number, row in _rows(text, warnings):
        with naming(place := f"row {number}"):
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
        with naming(places[node]):
            names = [name for cell in row.get("broader", ()) for name in ([cell] if find(cell) else _listed(cell))]
            if names:
                remedy = "Give that broader term a row of its own."
                editor.set_broader(node, [find(name) or editor.glossary.require(name, remedy) for name in names])
    return places


def _one(row: Row, field: str) -> str | None:
    return row[field][0] if field in row else None


def _listed(cell: str) -> list[str]:
    """Split a list at semicolons, bars and line breaks or, where it has none, at commas."""
    names = _SEPARATOR.split(cell) if _SEPARATOR.search(cell) else cell.split(",")
    return [name.strip() for name in names if name.strip()]


def _rows(text: str, warnings: list[str]) -> Iterator[tuple[int, Row]]:
    if not (header := find_header(text, _fields, "label")):
        remedy = "Give SKOS, or CSV with a header such as: term,definition,synonyms,broader,owner,status"
        raise BadInput("no row of the file has a heading such as `term`", remedy)
    warnings += header.warnings()
    for number, cells in rows_under(header, text):
        with naming(f"row {number}"):
            if any("\ufffd" in cell for cell in cells):
                raise BadInput("it holds a character that cannot be read", "Save the file as UTF-8.")
        row = defaultdict(list)
        for at, cell in enumerate(cells):
            if at in header.fields and any(map(str.isalnum, cell)) and cell.lower() != "n/a":
                row[header.fields[at]].append(cell)
        yield number, row


def _fields(header: list[str]) -> dict[int, str]:
    """Map places to fields. Several columns may fill a list; of other rivals, the most exact heading is taken."""
    headings = [words.whole(_DECORATION.sub("", cell[:100])) for cell in header]
    fields: dict[int, str] = {}
    for _, at in sorted((_RANKS[heading], at) for at, heading in enumerate(headings) if heading in _FIELDS):
        if (field := _FIELDS[headings[at]]) in _LISTS or field not in fields.values():
            fields[at] = field
    return fields
