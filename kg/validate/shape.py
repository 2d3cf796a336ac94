"""Runs a compiled shape on a focus node, following its property path. This is the fast engine."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from pyoxigraph import BlankNode, NamedNode

from kg.model.errors import BadInput
from kg.rdf.vocabulary import RDF
from kg.validate.graph import NIL, Fact, Graph, Node, sh, shown

_OPERATORS = {"inversePath": "^", "zeroOrMorePath": "*", "oneOrMorePath": "+", "zeroOrOnePath": "?"}
_DEEPEST = 30
CLASSES, EVERYTHING = "classes", "everything"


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
        """Yield each link that the path may cross: the way there, its predicate, and whether it goes backwards."""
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
        """Return the node that stands for the path in RDF. Its description is added to `facts`."""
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


class Result(NamedTuple):
    focus: Node
    path: Path | None
    value: Node | None
    shape: Node
    component: Node
    severity: Node
    message: str

    @property
    def refuses(self) -> bool:
        return self.severity not in (sh("Warning"), sh("Info"))


@dataclass
class OnEach:
    """A constraint that each value meets or fails alone. It reads that value's `shapes`, or its classes."""

    name: str
    message: str
    holds: Callable[[Graph, Node], bool]
    shapes: list["Shape"] = field(default_factory=list)
    kind: Node | None = None
    """The class that a value must have."""


@dataclass
class OnAll:
    """A constraint on a focus node's values together. `faults` gives the values at fault, or `None` for the set."""

    name: str
    message: str
    faults: Callable[[Graph, Node, list[Node]], Iterable[Node | None]]
    shapes: list["Shape"] = field(default_factory=list)
    enough: int | None = None
    """So many values decide it, however many more there are."""
    compared: NamedNode | None = None


@dataclass(eq=False)
class Shape:
    node: Node
    path: Path | None = None
    severity: Node = field(default_factory=lambda: sh("Violation"))
    message: str = ""
    on_each: list[OnEach] = field(default_factory=list)
    on_all: list[OnAll] = field(default_factory=list)
    properties: list["Shape"] = field(default_factory=list)
    closed_to: frozenset[Node] | None = None

    @cached_property
    def reads(self) -> frozenset[object]:
        """Return what it depends on: each (predicate, backwards) that it crosses, `CLASSES`, or `EVERYTHING`."""
        own: set[object] = {step[1:] for step in self.path.steps()} if self.path else set()
        own |= {(whole.compared, False) for whole in self.on_all if whole.compared}
        own |= {CLASSES for each in self.on_each if each.kind}
        if self.closed_to is not None:
            own.add(EVERYTHING)
        inner = [shape for each in self.on_each for shape in each.shapes]
        inner += [shape for whole in self.on_all for shape in whole.shapes]
        return frozenset(own.union(*(shape.reads for shape in inner + self.properties)))

    def conforms(self, graph: Graph, focus: Node) -> bool:
        if self.path or self.on_all or self.closed_to is not None:
            return next(self.results(graph, focus), None) is None
        for constraint in self.on_each:
            if not constraint.holds(graph, focus):
                return False
        return all(shape.conforms(graph, focus) for shape in self.properties)

    def results(self, graph: Graph, focus: Node, only: Iterable[Node] | None = None) -> Iterator[Result]:
        """Yield a focus node's results. Given `only`, other values of a plain predicate are not checked one by one."""
        predicate = self.path.predicate if self.path else None
        if predicate and only is not None:
            values = [value for value in only if graph.has(focus, predicate, value)]
        elif predicate:
            values = graph.objects(focus, predicate)
        else:
            values = self.path.follow(graph, [focus]) if self.path else [focus]
        for whole in self.on_all:
            together = graph.objects(focus, predicate, whole.enough) if predicate and only is not None else values
            for fault in whole.faults(graph, focus, together):
                yield self._result(focus, fault, whole.name, whole.message)
        for value in values:
            for each in self.on_each:
                if not each.holds(graph, value):
                    yield self._result(focus, value, each.name, each.message + self._reasons(graph, value, each))
            for shape in self.properties:
                yield from shape.results(graph, value)
            if self.closed_to is not None:
                for link, extra in graph.about(value):
                    if link not in self.closed_to:
                        message = "has a property that its shape does not allow: remove it"
                        yield self._result(focus, extra, "Closed", message)._replace(path=Path(link))

    def _result(self, focus: Node, value: Node | None, name: str, message: str) -> Result:
        if not self.message and self.path:
            message = f"{self.path} {message}"
        component = sh(f"{name}ConstraintComponent")
        return Result(focus, self.path, value, self.node, component, self.severity, self.message or message)

    def _reasons(self, graph: Graph, value: Node, failed: OnEach) -> str:
        if self.message or failed.name not in ("Node", "And", "Or"):
            return ""
        inner = (next(shape.results(graph, value), None) for shape in failed.shapes)
        return ": " + ("; or " if failed.name == "Or" else "; ").join(result.message for result in inner if result)
