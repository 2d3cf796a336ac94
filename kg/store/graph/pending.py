"""Holds the quads that a Transaction adds, as plain tuples: pyoxigraph takes longer to make a Quad than to store it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pyoxigraph import Literal, NamedNode

from kg.backend.reading import canonical
from kg.rdf.terms import Row, Term

_Values = dict[Term, tuple[NamedNode, ...]]
"""The values of one property of one subject, each with the graphs that hold it."""
PendingProperties = dict[NamedNode, _Values]
_Index = dict[Term, dict[Row, None]]
_VALUE, _GRAPH = 2, 3
_FEW = 16


class PendingQuads:
    """Spells literals as the store will. An index by value or by graph is made when it is first asked for."""

    def __init__(self) -> None:
        self.subjects: dict[NamedNode, PendingProperties] = {}
        self.graph_names: dict[NamedNode, None] = {}
        self._by_predicate: dict[NamedNode, list[tuple[NamedNode, _Values]]] = defaultdict(list)
        self._indexes: dict[NamedNode | None, dict[int, _Index]] = {}
        """By the one property that they cover, or `None` for all, and then by the place in a quad of their keys."""

    def add(self, rows: Iterable[Row]) -> None:
        subjects, by_predicate, indexes = self.subjects, self._by_predicate, self._indexes
        last_subject = last_graph = None
        for row in rows:
            subject, predicate, value, graph = row
            if subject is not last_subject:
                properties, last_subject = subjects.setdefault(subject, {}), subject
            if graph is not last_graph:
                alone, last_graph, self.graph_names[graph] = (graph,), graph, None
            if type(value) is Literal and (stored := canonical(value)) is not value:
                row = subject, predicate, (value := stored), graph
            if (values := properties.setdefault(predicate, new := {value: alone})) is new:
                by_predicate[predicate].append((subject, values))
            elif graph not in (graphs := values.get(value, ())):
                values[value] = (*graphs, graph)
            if indexes and (predicate in indexes or None in indexes):
                for entries in self._entries(row):
                    entries[row] = None

    def remove(self, subject: NamedNode, predicate: NamedNode, value: Term, graph: NamedNode) -> bool:
        """Take a quad out, and tell whether it was there."""
        values = self.subjects.get(subject, {}).get(predicate)
        if values is None or graph not in values.get(value := canonical(value), ()):
            return False
        values[value] = tuple(each for each in values[value] if each != graph)
        if not values[value]:
            del values[value]
        if not values:
            del self.subjects[subject][predicate]
        for entries in self._entries(row := (subject, predicate, value, graph)):
            del entries[row]
        return True

    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None) -> Iterable[Row]:
        """Answer with a list where the matches are few, and else lazily."""
        found: Iterable[Row]
        if subject is not None:
            found = rows_in(subject, self.subjects.get(subject), predicate, value)
        elif value is not None:
            entries = self._index(predicate, _VALUE).get(canonical(value) if type(value) is Literal else value, ())
            found = list(entries) if len(entries) <= _FEW else entries
        elif graph is not None:
            return self._index(predicate, _GRAPH).get(graph, ())
        else:
            return self._all(predicate)
        return found if graph is None else (row for row in found if row[_GRAPH] == graph)

    def n_quads(self) -> bytes:
        """Write all, with each subject's quads together, as they load fastest."""
        names = {name: str(name) for name in (*self._by_predicate, *self.graph_names)}
        return "".join(
            [
                f"{start} {names[predicate]} {value!s} {names[graph]} .\n"
                for start, properties in zip(map(str, self.subjects), self.subjects.values(), strict=True)
                for predicate, values in properties.items()
                for value, graphs in values.items()
                for graph in graphs
            ]
        ).encode()

    def _all(self, predicate: NamedNode | None) -> Iterator[Row]:
        for each in self._by_predicate if predicate is None else [predicate]:
            for subject, values in self._by_predicate.get(each, ()):
                for value, graphs in values.items():
                    for graph in graphs:
                        yield subject, each, value, graph

    def _index(self, predicate: NamedNode | None, place: int) -> _Index:
        indexes = self._indexes.setdefault(predicate, {})
        if place not in indexes:
            index = indexes[place] = defaultdict(dict)
            for row in self._all(predicate):
                index[row[place]][row] = None
        return indexes[place]

    def _entries(self, row: Row) -> Iterator[dict[Row, None]]:
        for predicate in (row[1], None):
            for place, index in self._indexes.get(predicate, {}).items():
                yield index[row[place]]


def rows_in(subject: NamedNode, properties: PendingProperties | None, predicate: Any, value: Any) -> Iterable[Row]:
    """Match within the properties of one subject."""
    if not properties:
        return []
    if type(value) is Literal:
        value = canonical(value)
    if predicate is None:
        if value is not None:
            return [(subject, p, value, graph) for p, values in properties.items() for graph in values.get(value, ())]
        return ((subject, p, o, g) for p, values in properties.items() for o, graphs in values.items() for g in graphs)
    if (values := properties.get(predicate)) is None:
        return []
    if value is not None:
        return [(subject, predicate, value, graph) for graph in values.get(value, ())]
    if len(values) <= _FEW:
        return [(subject, predicate, each, graph) for each, graphs in values.items() for graph in graphs]
    return ((subject, predicate, each, graph) for each, graphs in values.items() for graph in graphs)
