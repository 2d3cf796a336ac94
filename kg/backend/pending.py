"""Holds the quads that a write adds, as plain tuples: pyoxigraph takes longer to make a Quad than to store it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, compress
from typing import Any, cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.reading import canonical
from kg.rdf.lazy_indexes import LazyIndexes
from kg.rdf.terms import Row, Term

_Graphs = dict[Term, tuple[NamedNode, ...]]
"""The graphs that hold each value of one property of one subject."""
_VALUE, _GRAPH = 2, 3
_FEW = 16


class PendingProperties(dict[NamedNode, tuple[Term] | _Graphs]):
    """The values of each property of one subject.

    Most properties have one value, in the subject's first graph. A tuple holds that in a fifth of the memory.
    """

    __slots__ = ("graph",)
    graph: NamedNode

    def graphs(self, predicate: NamedNode) -> _Graphs:
        values = self.get(predicate, {})
        return {values[0]: (self.graph,)} if isinstance(values, tuple) else values


class PendingQuads:
    """Spells literals as the store will. Once nothing is added or removed, any thread may read."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.subjects: dict[NamedNode, PendingProperties] = defaultdict(PendingProperties)
        self.graph_names: dict[NamedNode, None] = {}
        self._by_predicate: dict[NamedNode, list[NamedNode]] = defaultdict(list)
        """The subjects that have had each property."""
        self._indexes = LazyIndexes[Row]()
        self._linked: list[Term] = []
        self.add(rows)

    def add(self, rows: Iterable[Row]) -> None:
        by_predicate, indexes, link = self._by_predicate, self._indexes, self._linked.append
        last_subject = last_graph = None
        for row in rows:
            subject, predicate, value, graph = row
            if subject is not last_subject or graph is not last_graph:
                if not (properties := self.subjects[subject]):
                    properties.graph = graph
                last_subject, last_graph, self.graph_names[graph] = subject, graph, None
                alone, is_first_graph = (graph,), graph == properties.graph
            if type(value) is not Literal:
                link(value)
            elif (stored := canonical(value)) is not value:
                row = subject, predicate, (value := stored), graph
            if predicate not in properties:
                properties[predicate] = (value,) if is_first_graph else {value: alone}
                by_predicate[predicate].append(subject)
            else:
                values = properties[predicate] = properties.graphs(predicate)
                if graph not in (graphs := values.setdefault(value, alone)):
                    values[value] = (*graphs, graph)
            if indexes and (predicate in indexes or None in indexes):
                indexes.add(row)

    def remove(self, subject: NamedNode, predicate: NamedNode, value: Term, graph: NamedNode) -> bool:
        """Take a quad out, and tell whether it was there."""
        if not (properties := self.subjects.get(subject)):
            return False
        values = properties.graphs(predicate)
        if graph not in values.get(value := canonical(value), ()):
            return False
        values[value] = tuple(each for each in values[value] if each != graph)
        if not values[value]:
            del values[value]
        if not values:
            del properties[predicate]
        self._indexes.remove((subject, predicate, value, graph))
        return True

    def holds(self, quad: Quad) -> bool:
        properties = self.subjects.get(subject := cast(NamedNode, quad.subject))
        return bool(properties) and any(self.match(subject, quad.predicate, quad.object, quad.graph_name))

    def names(self) -> set[str]:
        """Return the IRIs that are subjects or values, and perhaps some that no longer are."""
        nodes = chain(compress(self.subjects, self.subjects.values()), self._linked)
        return {node.value for node in nodes if type(node) is NamedNode}

    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None) -> Iterable[Row]:
        """Answer with a list where the matches are few, and else lazily."""
        found: Iterable[Row]
        if subject is not None:
            found = rows_in(subject, self.subjects.get(subject), predicate, value)
        elif value is not None:
            key = canonical(value) if type(value) is Literal else value
            entries = self._indexes.find(predicate, _VALUE, key, self._all)
            found = list(entries) if len(entries) <= _FEW else entries
        elif graph is not None:
            return self._indexes.find(predicate, _GRAPH, graph, self._all)
        else:
            return self._all(predicate)
        return found if graph is None else (row for row in found if row[_GRAPH] == graph)

    def trig(self) -> bytes:
        """Write all as TriG, which is half as long as N-Quads. Each quad ends a line, and nothing else does."""
        names, blocks = {name: str(name) for name in (*self._by_predicate, *self.graph_names)}, []
        for subject, properties in self.subjects.items():
            if not properties:
                continue
            alone = [f"{names[link]} {values[0]!s} ;\n" for link, values in properties.items() if type(values) is tuple]
            by_graph = {properties.graph: alone}
            for link, values in properties.items() if len(alone) < len(properties) else ():
                for value, graphs in () if isinstance(values, tuple) else values.items():
                    for graph in graphs:
                        by_graph.setdefault(graph, []).append(f"{names[link]} {value!s} ;\n")
            for graph, lines in by_graph.items():
                if lines:
                    blocks.append(f"{names[graph]} {{ {subject!s} {''.join(lines)}}} ".encode())
        return b"".join(blocks)

    def _all(self, predicate: NamedNode | None) -> Iterator[Row]:
        if predicate is None:
            for subject, properties in self.subjects.copy().items():  # a reader may add an empty one
                yield from _all_rows(subject, properties)
            return
        seen = set()
        for subject in self._by_predicate.get(predicate, ()):
            if subject not in seen:
                seen.add(subject)
                yield from rows_in(subject, self.subjects[subject], predicate, None)


def rows_in(subject: NamedNode, properties: PendingProperties | None, predicate: Any, value: Any) -> Iterable[Row]:
    """Match within the properties of one subject."""
    if not properties:
        return []
    if type(value) is Literal:
        value = canonical(value)
    if predicate is None:
        if value is not None:
            return [row for each in properties for row in rows_in(subject, properties, each, value)]
        return _all_rows(subject, properties)
    if (values := properties.get(predicate)) is None:
        return []
    if isinstance(values, tuple):
        return [(subject, predicate, values[0], properties.graph)] if value is None or value in values else []
    if value is not None:
        return [(subject, predicate, value, graph) for graph in values.get(value, ())]
    if len(values) <= _FEW:
        return [(subject, predicate, each, graph) for each, graphs in values.items() for graph in graphs]
    return ((subject, predicate, each, graph) for each, graphs in values.items() for graph in graphs)


def _all_rows(subject: NamedNode, properties: PendingProperties) -> Iterator[Row]:
    for predicate, values in properties.items():
        if isinstance(values, tuple):
            yield subject, predicate, values[0], properties.graph
            continue
        for value, graphs in values.items():
            for graph in graphs:
                yield subject, predicate, value, graph
