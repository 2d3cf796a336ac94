"""Refuses axioms that put a class under two disjoint ones, or that change what our terms mean. It needs no reasoner."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from kg.model.caller import Caller
from kg.model.delta import Delta
from kg.model.errors import Forbidden, Invalid
from kg.model.notation import written
from kg.rdf.axioms import EQUIVALENTS, HIERARCHY, PARENTS, VOCABULARIES
from kg.rdf.ontology import ontology
from kg.rdf.vocabulary import KG, OWL, RDF, RDFS
from kg.store.graph.view import GraphView
from kg.values.closure import closure


def _in_owl(names: str) -> list[NamedNode]:
    return [NamedNode(OWL.IRI + name) for name in names.split()]


_DISJOINT_WITH, _ALL_DISJOINT, _UNION, _INTERSECTION = _in_owl(
    "disjointWith AllDisjointClasses disjointUnionOf intersectionOf"
)
_EXPRESSIONS = _in_owl("onProperty unionOf intersectionOf complementOf oneOf")
_HARMLESS = {
    *_in_owl("Thing topObjectProperty topDataProperty"),
    *(NamedNode(RDFS.IRI + name) for name in ("Resource", "label", "comment", "seeAlso", "member")),
    NamedNode(RDF.IRI + "value"),
}
_CLOSED = (KG.IRI, RDF.IRI, RDFS.IRI, OWL.IRI)
"""To come under a term of these namespaces would change what the catalog does with one of ours."""


class _Clash(NamedTuple):
    """A class, and two disjoint ones that it is under."""

    term: NamedNode
    one: NamedNode
    other: NamedNode

    def describe(self, caller: Caller) -> str:
        """Name the classes only to one who may read every axiom."""
        if not caller.admin:
            return "a class is under two disjoint ones"
        term, one, other = map(written, self)
        return f"nothing could be a member of {term}, since it is under both {one} and {other}, which are disjoint"


def check_hierarchy(view: GraphView, stated: Delta, caller: Caller) -> list[str]:
    """Judge each term at or below the ends of a write's new axioms. `view` shows the write. Returns warnings."""
    axioms = stated.added_with(*HIERARCHY, _DISJOINT_WITH, _INTERSECTION)
    if not axioms and not stated.added_with(OWL.members, _UNION):
        return []
    hierarchy = _Hierarchy(view)
    changed = [subject for subject, _, _ in axioms]
    changed += [value for _, link, value in axioms if link in EQUIVALENTS and isinstance(value, NamedNode)]
    changed += [each for _, _, cell in stated.added_with(OWL.members, _UNION) for each in _items(view, cell)]
    places = {term: place for place, term in enumerate(closure(changed, hierarchy.children))}
    clashes = list(hierarchy.clashes())
    # DBpedia and schema.org contradict each other. Nobody who loads them can mend that, or the classes below.
    published = (clash.term for clash in clashes if clash.term.value.startswith(VOCABULARIES) and not _is_ours(*clash))
    excused = set(closure(published, hierarchy.children))
    new = sorted((clash for clash in clashes if clash.term in places), key=lambda clash: places[clash.term])
    for clash in new:
        if _is_ours(*clash) or clash.term not in excused:
            raise Invalid(f"refused, nothing stored: {clash.describe(caller)}", "Place it under only one of them.")
    for term in filter(_is_ours, places):
        _refuse_narrowing(view, hierarchy, term)
    return [f"the loaded vocabularies disagree: {clash.describe(caller)}" for clash in new[:1]]


def _is_ours(*terms: NamedNode) -> bool:
    return any(term.value.startswith(KG.IRI) for term in terms)


def _refuse_narrowing(view: GraphView, hierarchy: "_Hierarchy", term: NamedNode) -> None:
    remedy = "Place our term only under a named term of your own. To narrow it, define a subclass or a shape."
    if any(view.has(parent, link) for parent in hierarchy.parents[term] for link in _EXPRESSIONS):
        raise Forbidden(f"a restriction or other class expression would narrow {written(term)}", remedy)
    shipped = set(closure([term], lambda each: _shipped_parents().get(each, ())))
    for above in closure([term], hierarchy.parents.__getitem__):
        if above.value.startswith(_CLOSED) and above not in shipped and above not in _HARMLESS:
            raise Forbidden(f"to place {written(term)} under {written(above)} would redefine the metamodel", remedy)


class _Hierarchy:
    """Holds the stored links between named classes and properties. Equivalents are each other's parents."""

    def __init__(self, view: GraphView) -> None:
        self._view = view
        self.parents: dict[NamedNode, list[NamedNode]] = defaultdict(list)
        self._children: dict[NamedNode, list[NamedNode]] = defaultdict(list)
        links = [*self._pairs(*HIERARCHY), *((other, one) for one, other in self._pairs(*EQUIVALENTS))]
        links += [(whole, part) for whole, cell in self._pairs(_INTERSECTION) for part in _items(view, cell)]
        for child, parent in links:
            self.parents[child].append(parent)
            self._children[parent].append(child)

    def children(self, term: NamedNode) -> list[NamedNode]:
        return self._children.get(term, [])

    def clashes(self) -> Iterator[_Clash]:
        below = cache(lambda top: closure([top], self.children))
        for group in self._disjoint_groups():
            under: dict[NamedNode, NamedNode] = {}
            pairs = ((term, top) for top in group for term in below(top))
            yield from (_Clash(term, under[term], top) for term, top in pairs if under.setdefault(term, top) != top)

    def _disjoint_groups(self) -> Iterator[Iterable[NamedNode]]:
        view = self._view
        yield from self._pairs(_DISJOINT_WITH)
        for quad in (*view.quads(None, OWL.members), *view.quads(None, _UNION)):
            if quad.predicate == _UNION or any(view.match(quad.subject, RDF.type, _ALL_DISJOINT)):
                yield _items(view, quad.object)

    def _pairs(self, *links: NamedNode) -> list[tuple[NamedNode, NamedNode]]:
        ends = ((quad.subject, quad.object) for link in links for quad in self._view.match(None, link))
        return [(one, other) for one, other in ends if isinstance(one, NamedNode) and isinstance(other, NamedNode)]


def _items(view: GraphView, head: object) -> list[NamedNode]:
    """Return the named members of an RDF list, whose cells in our own ontology are blank nodes."""

    def values(cell: object, link: NamedNode) -> list[object]:
        return [] if isinstance(cell, Literal) else [quad.object for quad in view.match(cell, link)]

    cells = closure([head], lambda cell: values(cell, RDF.rest))
    return [item for cell in cells for item in values(cell, RDF.first) if isinstance(item, NamedNode)]


@cache
def _shipped_parents() -> dict[NamedNode, set[NamedNode]]:
    parents: dict[NamedNode, set[NamedNode]] = defaultdict(set)
    for link in HIERARCHY:
        for term, others in ontology().links(link).items():
            parents[term] |= others
            for other in others if link not in PARENTS else ():
                parents[other].add(term)
    return dict(parents)
