"""Reads a shapes graph into rules: each a shape with targets, for the fast engine or for pySHACL."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pyoxigraph import Literal, NamedNode

from kg.model.errors import BadInput
from kg.rdf.vocabulary import OWL, RDF, RDFS
from kg.validate.constraints import COMPONENTS, TRUE, BeyondCore, ShaclParameter
from kg.validate.graph import SHACL, Fact, Graph, Node, sh
from kg.validate.shape import OnEach, Shape, read_path

TARGETS = ("targetClass", "targetSubjectsOf", "targetObjectsOf", "targetNode")
CLASS_TYPES = (NamedNode(RDFS.IRI + "Class"), OWL.Class)
_NAME_IN_QUERY = re.compile(r"<([^<>\s]+)>|([\w-]*):([\w-]+)")


class MalformedShape(BadInput):
    """Its `node` tells which file is at fault."""

    node: Node


@dataclass(eq=False)
class TargetedShape:
    node: Node
    classes: frozenset[Node]
    subjects_of: list[NamedNode]
    objects_of: list[NamedNode]
    nodes: frozenset[Node]
    parts: list[Shape] | None = None
    """The shape's own constraints and each of its properties, to be run apart. `None` leaves it to pySHACL."""
    mentions: set[NamedNode] = field(default_factory=set)
    """For pySHACL's rules: every IRI that the shape or its queries name."""

    def targets(self, graph: Graph, node: Node) -> bool:
        return (
            node in self.nodes
            or any(graph.objects(node, predicate, 1) for predicate in self.subjects_of)
            or (bool(self.classes) and not self.classes.isdisjoint(graph.classes(node)))
            or any(graph.subjects(predicate, node, 1) for predicate in self.objects_of)
        )


class Shapes:
    """A shapes graph and its rules."""

    def __init__(self, facts: list[Fact]) -> None:
        self.facts = facts
        self.graph = graph = Graph(facts)
        self.classes = {value for _, link, value in facts if link == sh("class")}
        """Every class that some shape asks about."""
        self.files: dict[Node, str] = {}
        """The file that describes each node, where that is known."""
        self._compiled: dict[Node, Shape | None] = {}
        parameters = (node for _, link, node in facts if link == sh("parameter"))
        self._beyond_core = {sh("sparql"), *(path for node in parameters for path in graph.objects(node, sh("path")))}
        targeting = {*map(sh, TARGETS)}
        roots = dict.fromkeys(
            s for s, link, _ in facts if link in targeting or (link == RDF.type and self._is_class(s))
        )
        self.rules = [self._rule(node) for node in roots if TRUE not in graph.objects(node, sh("deactivated"))]
        self.classes.update(kind for rule in self.rules for kind in rule.classes)

    def _is_class(self, node: Node) -> bool:
        """Tell whether a shape is also a class, and so targets its instances."""
        kinds = self.graph.classes(node)
        return not kinds.isdisjoint(CLASS_TYPES) and not kinds.isdisjoint((sh("NodeShape"), sh("PropertyShape")))

    def _rule(self, node: Node) -> TargetedShape:
        classes, subjects, objects, nodes = (self.graph.objects(node, sh(name)) for name in TARGETS)
        if not all(isinstance(target, NamedNode) for target in (*classes, *subjects, *objects)):
            raise _malformed(node, BadInput("a target class or property must be an IRI"))
        rule = TargetedShape(
            node, frozenset(classes + [node] * self._is_class(node)), _iris(subjects), _iris(objects), frozenset(nodes)
        )
        try:
            shape = self._shape(node)
            rule.parts = [shape] if shape.path else [replace(shape, properties=[]), *shape.properties]
        except BeyondCore:
            rule.mentions = set(self._mentions(node))
        return rule

    def _shape(self, node: Node) -> Shape:
        if node not in self._compiled:
            # Whoever meets this `None` is within a recursive shape, or uses one that is beyond Core.
            self._compiled[node] = None
            try:
                self._compiled[node] = self._compile(node)
            except MalformedShape:
                raise
            except BadInput as error:
                raise _malformed(node, error) from error
        if (shape := self._compiled[node]) is None:
            raise BeyondCore
        return shape

    def _compile(self, node: Node) -> Shape:
        graph, shape = self.graph, Shape(node)
        if isinstance(node, Literal):
            raise BadInput(f"{node} stands where a shape belongs")
        if TRUE in graph.objects(node, sh("deactivated")):
            return shape
        if len(paths := graph.objects(node, sh("path"))) > 1:
            raise BadInput("a shape has more than one sh:path")
        shape.path = read_path(graph, paths[0]) if paths else None
        shape.severity = next(iter(graph.objects(node, sh("severity"))), shape.severity)
        messages = [text for text in graph.objects(node, sh("message")) if isinstance(text, Literal)]
        shape.message = min(messages, key=lambda text: text.language not in (None, "en")).value if messages else ""
        for _, link, value in graph.match(node, None, None):
            name = link.value.removeprefix(SHACL)
            if link in self._beyond_core:
                raise BeyondCore
            if name == "property":
                if not graph.objects(value, sh("path")):
                    raise BadInput("a value of sh:property has no sh:path")
                shape.properties.append(self._shape(value))
            elif name in COMPONENTS:
                made = COMPONENTS[name](ShaclParameter(graph, node, name, value, self._shape))
                shape.on_each.append(made) if isinstance(made, OnEach) else shape.on_all.append(made)
        if TRUE in graph.objects(node, sh("closed")):
            ignored = [item for head in graph.objects(node, sh("ignoredProperties")) for item in graph.items(head)]
            listed = [path for each in graph.objects(node, sh("property")) for path in graph.objects(each, sh("path"))]
            shape.closed_to = frozenset(ignored + listed)
        return shape

    def _mentions(self, node: Node) -> Iterator[NamedNode]:
        graph = self.graph
        prefixes = {
            prefix.value: namespace.value
            for declaration, _, prefix in graph.match(None, sh("prefix"), None)
            for namespace in graph.objects(declaration, sh("namespace"))
        }
        reached = [node]
        for at in reached:
            for _, link, value in graph.match(at, None, None):
                parameters = graph.subjects(sh("path"), link) if link in self._beyond_core else []
                components = [each for parameter in parameters for each in graph.subjects(sh("parameter"), parameter)]
                if link.value.removeprefix(SHACL) not in TARGETS:
                    reached += [each for each in (value, *components) if each not in reached]
                if link in (sh("select"), sh("ask")):
                    yield from _names_in(value.value, prefixes)
        yield from (each for each in _iris(reached[1:]) if not each.value.startswith((SHACL, RDF.IRI)))


def _names_in(query: str, declared: dict[str, str]) -> Iterator[NamedNode]:
    prefixes = declared | dict(re.findall(r"(?i)prefix\s+([\w-]*):\s*<([^>]*)>", query))
    for whole, prefix, local in _NAME_IN_QUERY.findall(query):
        with suppress(ValueError):
            yield NamedNode(whole or prefixes.get(prefix, " ") + local)


def _iris(nodes: list[Node]) -> list[NamedNode]:
    return [node for node in nodes if isinstance(node, NamedNode)]


def _malformed(node: Node, error: BadInput) -> MalformedShape:
    malformed = MalformedShape(error.cause)
    malformed.node = node
    return malformed
