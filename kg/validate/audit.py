"""Validates everything in a store, a batch of focus nodes at a time, so that memory stays bounded."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, cast

from pyoxigraph import NamedNode, Quad

from kg.model.violation import Violation
from kg.rdf.vocabulary import RDF
from kg.store.graph.view import GraphView
from kg.validate.compiler import Shapes, TargetedShape
from kg.validate.effect import Effect
from kg.validate.fallback import PyShacl
from kg.validate.graph import Graph, Node, Stored
from kg.validate.report import violation

_BATCH = 2000


def audit(view: GraphView, shapes: Shapes, ask_pyshacl: PyShacl) -> Iterator[Violation]:
    """Yield every result in the caller's graphs, warnings included. Use it up on the thread that began it."""
    for rule in shapes.rules:
        nodes = _focus_nodes(view, rule)
        while batch := list(islice(nodes, _BATCH)):
            graph = Graph(stored=Stored(view))
            if rule.parts is None:
                results = ask_pyshacl(view, shapes, Effect([], []), [(rule.node, focus) for focus in batch])
            else:
                results = [result for focus in batch for part in rule.parts for result in part.results(graph, focus)]
            yield from map(violation, results)


def _focus_nodes(view: GraphView, rule: TargetedShape) -> Iterator[Node]:
    """Yield each once, with no set of those seen: a node counts only at the first quad that makes it a target."""
    hierarchy = Graph(stored=Stored(view))
    kinds = dict.fromkeys(kind for top in rule.classes for kind in hierarchy.descendants(top))
    patterns: list[tuple[NamedNode, Node | None, bool]] = [(RDF.type, kind, False) for kind in kinds]
    patterns += [(link, None, False) for link in rule.subjects_of] + [(link, None, True) for link in rule.objects_of]

    def quads(node: Any, link: NamedNode, kind: Node | None, as_object: bool) -> Iterator[Quad]:
        return view.match(*((None, link, node) if as_object else (node, link, kind)))

    yield from rule.nodes
    for pattern in patterns:
        for quad in quads(None, *pattern):
            node = cast(Node, quad.object if pattern[2] else quad.subject)
            usable = (each for each in patterns if each[2] or isinstance(node, NamedNode))
            first = next(((each, q) for each in usable for q in quads(node, *each)), None)
            if first == (pattern, quad) and node not in rule.nodes:
                yield node
