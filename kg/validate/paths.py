"""SHACL property paths."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pyoxigraph import BlankNode, NamedNode

from kg.model.errors import BadInput
from kg.rdf.vocabulary import RDF
from kg.validate.graph import NIL, Fact, Graph, Node
from kg.validate.terms import sh, shown

_OPERATORS = {"inversePath": "^", "zeroOrMorePath": "*", "oneOrMorePath": "+", "zeroOrOnePath": "?"}
_DEEPEST = 30


@dataclass(frozen=True)
class Path:
    """A predicate, or `parts` joined by one of SPARQL's operators. With neither, it leads from a node to itself."""

    predicate: NamedNode | None = None
    operator: str = "/"
    parts: tuple["Path", ...] = ()

    def follow(self, graph: Graph, starts: Iterable[Node], back: bool = False) -> list[Node]:
        if link := self.predicate:
            found = [n for at in starts for n in (graph.subjects(link, at) if back else graph.objects(at, link))]
            return list(dict.fromkeys(found))
        nodes = list(starts)
        if self.operator == "/":
            for part in reversed(self.parts) if back else self.parts:
                nodes = part.follow(graph, nodes, back)
            return nodes
        if self.operator == "|":
            return list(dict.fromkeys(node for part in self.parts for node in part.follow(graph, nodes, back)))
        if self.operator == "^":
            return self.parts[0].follow(graph, nodes, not back)
        reached = {} if self.operator == "+" else dict.fromkeys(nodes)
        while nodes:
            nodes = [node for node in self.parts[0].follow(graph, nodes, back) if node not in reached]
            reached.update(dict.fromkeys(nodes))
            if self.operator == "?":
                break
        return list(reached)

    def steps(self, back: bool = False) -> Iterator[tuple["Path", NamedNode, bool]]:
        """Each link that the path may cross: the way there, its predicate, and whether it is crossed backwards."""
        if self.predicate:
            yield Path(), self.predicate, back
            return
        before: list[Path] = []
        for part in reversed(self.parts) if back else self.parts:
            crossed = Path(None, "^", (part,)) if back else part
            if self.operator in "*+":
                before = [Path(None, "*", (crossed,))]
            for way, predicate, backwards in part.steps(back != (self.operator == "^")):
                yield Path(None, "/", (*before, way)), predicate, backwards
            if self.operator == "/":
                before.append(crossed)

    def written(self, facts: list[Fact]) -> Node:
        """The node that stands for the path in RDF. Its description is added to `facts`."""
        if self.predicate:
            return self.predicate
        parts = [part.written(facts) for part in self.parts]
        inner: Node = parts[0]
        if self.operator in "/|":
            inner = NIL
            for part in reversed(parts):
                facts += [(cell := BlankNode(), RDF.first, part), (cell, RDF.rest, inner)]
                inner = cell
            if self.operator == "/":
                return inner
        name = next((name for name, sign in _OPERATORS.items() if sign == self.operator), "alternativePath")
        facts.append((node := BlankNode(), sh(name), inner))
        return node

    def __str__(self) -> str:
        if self.predicate:
            return shown(self.predicate)
        parts = [str(part) if part.predicate else f"({part})" for part in self.parts]
        if self.operator in "/|":
            return self.operator.join(parts)
        return f"^{parts[0]}" if self.operator == "^" else parts[0] + self.operator


def read_path(shapes: Graph, node: Node, depth: int = 0) -> Path:
    if isinstance(node, NamedNode) and node != NIL:
        return Path(node)
    if depth < _DEEPEST:
        if shapes.objects(node, RDF.first):
            return Path(None, "/", tuple(read_path(shapes, part, depth + 1) for part in shapes.items(node)))
        for head in shapes.objects(node, sh("alternativePath")):
            if parts := shapes.items(head):
                return Path(None, "|", tuple(read_path(shapes, part, depth + 1) for part in parts))
        for name, operator in _OPERATORS.items():
            for part in shapes.objects(node, sh(name)):
                return Path(None, operator, (read_path(shapes, part, depth + 1),))
    raise BadInput(f"sh:path {shown(node)} is not a property path")
