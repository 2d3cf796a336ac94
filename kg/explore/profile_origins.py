"""Reads the facts of a node for a profile, and notes where each came from."""

from functools import lru_cache
from typing import cast

from pyoxigraph import NamedNode, Quad

from kg.model.change import Origin
from kg.model.graphs import origin_of
from kg.rdf.terms import Term
from kg.store.graph.view import Description, GraphView


def origin_in(quad: Quad) -> str:
    return _origin_of_graph(quad.graph_name)


@lru_cache(1024)
def _origin_of_graph(name: NamedNode) -> str:
    """Return the origin of a graph's facts. What lies in a user's own graph was pushed."""
    return (origin_of(name) or Origin.PUSHED).shown


class Sourced(Description):
    """Each method that takes a field's name adds to `origins`."""

    def __init__(self, view: GraphView, node: NamedNode | None, origins: dict[str, str] | None = None) -> None:
        super().__init__(list)
        self.origins = {} if origins is None else origins
        self._view = view
        self._quads: dict[NamedNode, list[Quad]] = {}
        for quad in view.quads(node) if node else ():
            predicate = quad.predicate
            self._quads.setdefault(predicate, []).append(quad)
            self[predicate].append(cast(Term, quad.object))

    def origin(self, predicate: NamedNode, value: Term | None = None) -> str:
        quads = self._quads[predicate]
        return origin_in(quads[0 if len(quads) == 1 else self[predicate].index(value or self._plainest(predicate))])

    def field(self, name: str, predicate: NamedNode) -> str | None:
        if not self.get(predicate):
            return None
        value = self._plainest(predicate)
        self.origins[name] = self.origin(predicate, value)
        return value.value

    def fields(self, name: str, predicate: NamedNode) -> list[str]:
        if not (values := self.get(predicate)):
            return []
        self.origins.update((f"{name}:{value.value}", self.origin(predicate, value)) for value in values)
        return sorted({value.value for value in values})

    def count(self, name: str, predicate: NamedNode) -> int | None:
        text = self.field(name, predicate)
        return int(text) if text and text.isdecimal() else None

    def number(self, predicate: NamedNode) -> float | None:
        try:
            return float(self.text(predicate) or "")
        except ValueError:
            return None

    def label(self, name: str, predicate: NamedNode) -> str | None:
        self.field(name, predicate)
        return self._view.label(node) if (node := self.node(predicate)) else None

    def labels(self, name: str, predicate: NamedNode) -> list[str]:
        found = {self._view.label(node): node for node in self.nodes(predicate)}
        self.origins.update((f"{name}:{label}", self.origin(predicate, node)) for label, node in found.items())
        return sorted(found)

    def _plainest(self, predicate: NamedNode) -> Term:
        """Return the value without a language, if there is one."""
        values = self[predicate]
        return values[0] if len(values) == 1 else min(values, key=lambda text: getattr(text, "language", None) or "")
