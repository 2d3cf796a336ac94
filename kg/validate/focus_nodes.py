"""Finds the nodes that a change can put at fault, from its statements and never by a scan.

A node that the store does not mention is newly targeted, and is judged whole. For the others, the search goes back
along stored links only: a route with a new link in it is found from the first such link.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from pyoxigraph import NamedNode

from kg.rdf.vocabulary import RDF, RDFS
from kg.validate.compiler import Shapes, TargetedShape
from kg.validate.effect import Effect
from kg.validate.graph import Graph, Node, Stored
from kg.validate.shape import CLASSES, EVERYTHING, OnEach, Path, Shape

Affected: TypeAlias = dict[Node, set[Node] | None]
"""Focus nodes to judge, each with the values to look at, or `None` for all."""
_MANY_NODES = 200


class FocusNodes:
    def __init__(self, shapes: Shapes, stored: Stored, effect: Effect) -> None:
        self.before, self.after = Graph(stored=stored), Graph(*effect, stored)
        self._stored = stored
        self._named = {node for rule in shapes.rules for node in rule.nodes}
        self._changed: dict[NamedNode, list[tuple[Node, Node]]] = defaultdict(list)
        for subject, predicate, value in (*effect.added, *effect.removed):
            self._changed[predicate].append((subject, value))
        self._known: dict[Node, bool] = {}
        self._links: dict[tuple[NamedNode, bool], list[tuple[Node, Node]]] = {}
        self._by_classes: dict[NamedNode, dict[frozenset[Node], list[tuple[Node, Node]]]] = {}
        self._affected: dict[Shape, Affected] = {}
        self._joined: dict[Node, list[Node]] = defaultdict(list)
        self._retyped: list[Node] = []
        self._reclassed: dict[Node, list[Node]] = defaultdict(list)
        """The retyped nodes that joined or left each class."""
        for node in dict.fromkeys(self._with_other_classes(shapes.classes)):
            was, now = self.before.classes(node), self.after.classes(node)
            for kind in now - was:
                self._joined[kind].append(node)
            if was != now and self._is_known(node):
                self._retyped.append(node)
                for kind in was ^ now:
                    self._reclassed[kind].append(node)
        subjects = dict.fromkeys(subject for pairs in self._changed.values() for subject, _ in pairs)
        self._edited = list(filter(self._is_known, subjects))
        self._changed_inputs: set[object] = {(link, True) for link in self._changed}
        self._changed_inputs |= {(link, False) for link in self._changed if self._known_links(link, False)}
        self._changed_inputs |= {
            name for name, nodes in ((CLASSES, self._retyped), (EVERYTHING, self._edited)) if nodes
        }

    def newly_targeted(self, rule: TargetedShape) -> dict[Node, None]:
        nodes = [node for kind in rule.classes for node in self._joined.get(kind, ())]
        nodes += [subject for link in rule.subjects_of for subject, _ in self._changed.get(link, ())]
        nodes += [value for link in rule.objects_of for _, value in self._changed.get(link, ())]
        return {
            node: None
            for node in nodes
            if not self._is_known(node) or (rule.targets(self.after, node) and not rule.targets(self.before, node))
        }

    def may_have_targets(self, rule: TargetedShape) -> bool:
        """Tell whether a rule may target a stored node. Only a large change makes it worth looking."""
        if len(self._edited) < _MANY_NODES or rule.nodes:
            return True
        patterns: list[tuple[NamedNode, Node | None]] = [(link, None) for link in (*rule.subjects_of, *rule.objects_of)]
        patterns += [(RDF.type, kind) for kind in self.before.descendants(*rule.classes)]
        return any(any(self._stored.match(None, *pattern)) for pattern in patterns)

    def affected(self, shape: Shape, rule: TargetedShape | None = None) -> Affected:
        """Find the known nodes whose results for a shape may differ, or, as a part of `rule`, may have grown."""
        found: Affected = {}
        if self._changed_inputs.isdisjoint(shape.reads):
            return found
        plain = shape.path is not None and shape.path.predicate is not None

        def mark(focus: Node, value: Node | None) -> None:
            if value is None:
                found[focus] = None
            elif (values := found.setdefault(focus, set())) is not None:
                values.add(value)

        compared = [Path(whole.compared) for whole in shape.on_all if whole.compared]
        for path in filter(None, (shape.path, *compared)):
            for way, predicate, backwards in path.steps():
                own = self._links_of(rule, predicate) if rule and path.predicate else None
                for node, other in self._known_links(predicate, backwards) if own is None else own:
                    for focus in way.follow(self.before, [node], back=True):
                        mark(focus, other if plain and path is shape.path else None)
        for value in self._affected_values(shape, faults_only=rule is not None):
            for focus in shape.path.follow(self.before, [value], back=True) if shape.path else [value]:
                mark(focus, value if plain else None)
        return found

    def around(self, rule: TargetedShape) -> list[Node]:
        """Find candidates for a pySHACL shape: changed nodes, and those that lead to them by what it names."""
        nodes = dict.fromkeys([*self._edited, *self._retyped])
        links = rule.mentions - {RDF.type}
        edge = [*self._retyped, *(node for link in links for node, _ in self._known_links(link, False))]
        nodes.update((node, None) for link in links for node, _ in self._known_links(link, True))
        for _ in links:
            near = dict.fromkeys(other for at in edge for link in links for other in self.before.subjects(link, at))
            edge = [node for node in near if node not in nodes]
            nodes |= near
        return list(nodes)

    def _affected_values(self, shape: Shape, faults_only: bool) -> Iterator[Node]:
        """Yield the values whose result has changed. Only their referrers are sought, since a value may be a hub."""
        link = shape.path.predicate if shape.path else None
        for each in shape.on_each:
            for value in self._reclassed.get(each.kind, ()) if each.kind else self._within(each.shapes):
                linked = not link or (self._stored.may_link(link, value) and self.before.subjects(link, value, 1))
                if shape.path is None or (linked and self._flips(each, value, faults_only)):
                    yield value
        for inner in (inner for whole in shape.on_all for inner in whole.shapes):
            for value in self._within([inner]):
                if inner.conforms(self.before, value) != inner.conforms(self.after, value):
                    yield value
        yield from self._within(shape.properties)
        if shape.closed_to is not None:
            yield from self._edited

    def _flips(self, constraint: OnEach, value: Node, faults_only: bool) -> bool:
        holds = constraint.holds(self.after, value)
        return not (holds and faults_only) and holds != constraint.holds(self.before, value)

    def _within(self, shapes: list[Shape]) -> Iterable[Node]:
        for shape in shapes:
            if shape not in self._affected:
                self._affected[shape] = self.affected(shape)
        return dict.fromkeys(node for shape in shapes for node in self._affected[shape])

    def _with_other_classes(self, asked_about: set[Node]) -> Iterator[Node]:
        yield from (subject for subject, _ in self._changed.get(RDF.type, ()))
        for kind in self.after.descendants(*(top for top, _ in self._changed.get(RDFS.subClassOf, ()))):
            has_instances = self.before.subjects(RDF.type, kind, 1)
            if has_instances and (self.before.ancestors(kind) ^ self.after.ancestors(kind)) & asked_about:
                yield from self.before.subjects(RDF.type, kind)

    def _known_links(self, predicate: NamedNode, backwards: bool) -> list[tuple[Node, Node]]:
        if (predicate, backwards) not in self._links:
            pairs = ((o, s) if backwards else (s, o) for s, o in self._changed.get(predicate, ()))
            self._links[predicate, backwards] = [pair for pair in pairs if self._is_known(pair[0])]
        return self._links[predicate, backwards]

    def _links_of(self, rule: TargetedShape, predicate: NamedNode) -> list[tuple[Node, Node]]:
        """List the changed links of the known nodes that a rule may still target. Most rules share `rdfs:label`."""
        pairs = self._known_links(predicate, False)
        if rule.nodes or rule.subjects_of or rule.objects_of:
            return pairs
        if predicate not in self._by_classes:
            self._by_classes[predicate] = defaultdict(list)
            for pair in pairs:
                self._by_classes[predicate][self.after.classes(pair[0])].append(pair)
        return [pair for kinds, some in self._by_classes[predicate].items() if kinds & rule.classes for pair in some]

    def _is_known(self, node: Node) -> bool:
        if (known := self._known.get(node)) is None:
            known = self._known[node] = node in self._named or self._stored.mentions(node)
        return known
