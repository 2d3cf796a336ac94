"""Spells notes as the cells of a sheet, and makes the baseline by which an import tells which cells were edited."""

import hashlib
import re
from collections.abc import Iterable, Mapping

from pyoxigraph import Literal, NamedNode

from kg.rdf.vocabulary import KG
from kg.store.graph.glossary import Glossary
from kg.store.graph.notes import FACET, Notes, comparable, notes_of
from kg.store.graph.view import GraphView

HEADINGS = ("description", "owners", "status", "successor", "keywords", "terms")
LISTS = ("owners", "keywords", "terms")
_ITEM = re.compile(r'\s*(?:"((?:[^"]|"")*)"[ \t]*(?=[;,\n]|$)[;,\n]?|([^;\n]*)[;\n]?)')
_NAME_DIGITS, _TEXT_DIGITS = 6, 10


def cells_of(view: GraphView, glossary: Glossary, node: NamedNode) -> Notes:
    """Return a node's notes with a name in place of each IRI, where that name means nothing else."""
    notes = notes_of(view, node)
    notes |= {name: ["; ".join(values)] for name, values in notes.items() if name.startswith(FACET)}
    if "successor" in notes:
        notes["successor"] = [dataset_name(view, NamedNode(notes["successor"][0]))]
    if "terms" in notes:
        notes["terms"] = sorted(_term_name(glossary, NamedNode(each)) for each in notes["terms"])
    return notes


def dataset_name(view: GraphView, node: NamedNode) -> str:
    path = view.text(node, KG.path) or ""
    return path if comparable([path]) == [path] and set(view.subjects(KG.path, Literal(path))) == {node} else node.value


def as_cell(heading: str, values: list[str]) -> str:
    if heading not in LISTS:
        return values[0] if values else ""
    return "; ".join('"' + each.replace('"', '""') + '"' if re.search(r'[;,\n\r"]', each) else each for each in values)


def items_in(cell: str) -> list[tuple[str, bool]]:
    """Split a list at semicolons and line breaks. Each item comes with whether it was quoted."""
    found = (((m[1] or "").replace('""', '"') or m[2] or "", m[1] is not None) for m in _ITEM.finditer(cell))
    return [(text.strip(), is_quoted) for text, is_quoted in found if text.strip()]


class Baseline:
    """A hash of a row's Dataset and column, and one of each cell that was exported with some text."""

    def __init__(self, text: str) -> None:
        self._row, *cells = text.lower().split("-")
        self._cells = {cell[:_NAME_DIGITS]: cell[_NAME_DIGITS:] for cell in cells}
        self._is_whole = all(len(cell) == _NAME_DIGITS + _TEXT_DIGITS for cell in cells)

    @staticmethod
    def written(dataset: str, column: str, notes: Mapping[str, list[str]]) -> str:
        cells = [_hash([name], _NAME_DIGITS) + _hash(values, _TEXT_DIGITS) for name, values in notes.items() if values]
        return "-".join([_row_hash(dataset, column), *cells])

    def is_of(self, dataset: str, column: str) -> bool:
        return self._is_whole and self._row == _row_hash(dataset, column)

    def had(self, heading: str, values: list[str]) -> bool:
        """Tell whether a cell was exported with these values."""
        exported = self._cells.get(_hash([heading], _NAME_DIGITS), _hash([], _TEXT_DIGITS))
        return exported == _hash(values, _TEXT_DIGITS)


def _term_name(glossary: Glossary, term: NamedNode) -> str:
    label = glossary.labels.get(term)
    return label if label and ":" not in label and glossary.labelled(label) == [term] else term.value


def _row_hash(dataset: str, column: str) -> str:
    return "k" + _hash([f"1{dataset.strip()}", f"2{column.strip()}"], _NAME_DIGITS)  # the letter keeps it text


def _hash(texts: Iterable[str], digits: int) -> str:
    return hashlib.blake2b("\0".join(comparable(texts)).encode(), digest_size=digits // 2).hexdigest()
