"""Finds impossible provenance in a commit or a whole store, and keeps cycles out of what cannot be refused.

No shape can do this: SHACL compares times without slack, and would follow a derivation through the whole history.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import cast

from pyoxigraph import NamedNode, Quad

from kg.model.change import Change, Origin
from kg.model.graphs import claim_in, is_stated, origin_in
from kg.rdf.vocabulary import KG, OWL, PROV, RDF, RDFS
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView
from kg.validate.chronology import END, START, TIMES, Chronology
from kg.validate.cycles import around, cycle_fault, cycle_in, links_in, orders, tangles
from kg.validate.graph import shown
from kg.validate.provenance_graph import DERIVATION, GENERATION, RELATIONS, USAGE, Fault, Link, ProvenanceGraph, prov
from kg.values.closure import closure

_DERIVING = DERIVATION.direct
_ROLES = {
    PROV.Entity: (
        (*_DERIVING, *prov("wasGeneratedBy generatedAtTime wasAttributedTo specializationOf qualifiedGeneration")),
        (*_DERIVING, *prov("used generated specializationOf entity")),
    ),
    PROV.Activity: (
        prov("used generated startedAtTime endedAtTime wasAssociatedWith wasInformedBy qualifiedUsage"),
        prov("wasGeneratedBy wasInformedBy activity"),
    ),
}
"""For each of the two disjoint classes, the properties whose subjects are of it, and those whose values are."""
_MOST_HELD = 20_000


def new_faults(tx: Transaction, slack: float, *, is_report: bool) -> Iterator[tuple[Fault, bool]]:
    """Yield the faults that a Transaction brings, each with whether it has been mended.

    A cycle is mended, by withdrawing a link, if it comes from a report or from the store's own choice of versions.
    """
    graph, before = ProvenanceGraph(tx.view), ProvenanceGraph(GraphView(tx.stored))
    delta = tx.changes_since()
    if not delta.added:
        return
    linking = (term for each in RELATIONS for term in (*each.direct, *each.inverse, *each.qualifiers, each.target))
    quads = graph.quads_of(delta.added_with(*sorted(graph.properties(tuple(linking)), key=str)))
    links = [link for quad in quads for relation in RELATIONS for link in graph.stated_by(relation, quad)]
    for node, _, kind in delta.added_with(RDF.type):
        if KG.Object in graph.superclasses(kind) and graph.is_version(node):
            links += graph.links(GENERATION, node)
    links = list(dict.fromkeys(links))

    cast_as = [(s, role) for role in _ROLES for s, _, o in delta.added_with(RDF.type) if role in graph.superclasses(o)]
    for role, (outward, inward) in _ROLES.items():
        cast_as += [(s, role) for s, _, _ in delta.added_with(*graph.properties(outward))]
        cast_as += [(o, role) for _, _, o in delta.added_with(*graph.properties(inward)) if isinstance(o, NamedNode)]
    cast_as += [(s, PROV.Entity) for s, _, _ in delta.added_with(*graph.properties((OWL.sameAs,)))]
    judged = set[NamedNode]()
    for node, role in dict(cast_as).items():
        if node not in judged:
            judged.update(twins := graph.twins(node))
            for fault in _both(graph, node, role):
                if not any(any(_both(before, twin, role)) for twin in twins):
                    yield fault, False

    now, then = Chronology(graph, slack), Chronology(before, slack)
    runs, uses = now.affected(graph.quads_of(delta.added_with(*graph.properties(TIMES))), links)
    for run in runs:
        yield from ((fault, False) for fault in now.backwards(run) if not any(then.backwards(run)))
    for use in uses:
        for fault in now.too_early(use):
            if not any(any(then.too_early(old)) for old in _same(before, use)):
                yield fault, False
    yield from _new_cycles(tx, graph, before, [link for link in links if orders(graph, link)], is_report)


def stored_faults(view: GraphView, slack: float) -> Iterator[Fault]:
    """Yield every fault in the caller's graphs, and one cycle of each set of entities that derive from each other."""
    graph = ProvenanceGraph(view)
    chronology, ordering = Chronology(graph, slack), list[Link]()
    outward, inward = _ROLES[PROV.Activity]
    kinds = closure([PROV.Activity], lambda kind: view.subjects(RDFS.subClassOf, kind))
    typed = (quad for kind in kinds for quad in view.match(None, RDF.type, kind) if is_stated(quad))
    subjects = (quad.subject for quad in chain(typed, graph.all_quads((*outward, START[1], END[1]))))
    for node in dict.fromkeys(chain(subjects, (quad.object for quad in graph.all_quads(inward)))):
        if isinstance(node, NamedNode):
            graph.forget_nodes(_MOST_HELD)
            yield from chain(_both(graph, node, PROV.Activity), chronology.backwards(node))
    told = set[str]()
    for link in chain.from_iterable(map(graph.all_links, RELATIONS)):
        graph.forget_nodes(_MOST_HELD)
        if orders(graph, link):
            ordering.append(link._replace(quads=()))
        for fault in chronology.too_early(link) if link.relation is not GENERATION else ():
            if (key := f"{fault.focus} {fault.message}") not in told:
                told.add(key)
                yield fault
    yield from map(cycle_fault, filter(None, (cycle_in(tangle, lambda _: True) for tangle in tangles(ordering))))


def _both(graph: ProvenanceGraph, node: NamedNode, known: NamedNode) -> Iterator[Fault]:
    """Yield the fault of a node that has a role, if it also has the other."""
    other = PROV.Entity if known == PROV.Activity else PROV.Activity
    twins = graph.twins(node)
    if (second := _proof(graph, twins, other)) and (first := _proof(graph, twins, known)):
        entity, activity = (first, second) if known == PROV.Entity else (second, first)
        message = f"is both an entity ({_role(node, *entity)}) and an activity ({_role(node, *activity)})"
        links = (*twins[entity[0]], *twins[activity[0]])
        message += "\ngive the data or the plan one IRI, and the run another"
        message += ", with no owl:sameAs between them" if links else ""
        yield Fault("EntityAndActivity", node, message, (entity[1], activity[1], *links))


def _proof(graph: ProvenanceGraph, twins: Iterable[NamedNode], role: NamedNode) -> tuple[NamedNode, Quad] | None:
    """Return the first of some nodes that has a role, with the quad that says so."""
    outward, inward = _ROLES[role]
    for node in twins:
        typed = (quad for quad in graph.at(node, (RDF.type,)) if role in graph.superclasses(quad.object))
        if quad := next(chain(typed, graph.at(node, outward), graph.at(node, inward, inward=True)), None):
            return node, quad
    return None


def _role(node: NamedNode, twin: NamedNode, quad: Quad) -> str:
    by_way = "" if twin == node else f"as {shown(twin)}, "
    if quad.predicate == RDF.type:
        return f"{by_way}a {shown(cast(NamedNode, quad.object))}"
    return f"{by_way}{'it has' if quad.subject == twin else 'a value of'} {shown(quad.predicate)}"


def _same(graph: ProvenanceGraph, link: Link) -> Iterator[Link]:
    return (old for old in graph.links(link.relation, link.node) if old.target == link.target)


def _new_cycles(
    tx: Transaction, graph: ProvenanceGraph, before: ProvenanceGraph, links: list[Link], is_report: bool
) -> Iterator[tuple[Fault, bool]]:
    added, withdrawn = set(links), list[Quad]()

    def is_new(link: Link) -> bool:
        return link in added and not any(orders(before, old) for old in _same(before, link))

    pending = tangles(around(graph, links)) if links else []
    while pending:
        tangle = pending.pop()
        said = [] if is_report else cycle_in(tangle, lambda link: not _is_chosen(link) and is_new(link))
        if said:
            yield cycle_fault(said), False
        elif steps := cycle_in(tangle, is_new):
            reads = (link for link in steps if link.relation is USAGE)
            weakest = next((each for each in reads if all(map(_is_chosen, tangle[each.node][each.target]))), steps[0])
            for link in tangle[weakest.node].pop(weakest.target):
                withdrawn += [*link.quads, *(tx.view.quads(link.qualification) if link.qualification else ())]
            pending += tangles(links_in(tangle))
            fault = cycle_fault(steps)
            left_out = f"the link from {shown(weakest.node)} to {shown(weakest.target)} is left out"
            told = fault.message.splitlines()[0].replace("derives", "would derive", 1)
            yield fault._replace(message=f"{told}\n{left_out}"), True
    tx.apply(Change(remove=[claim for quad in withdrawn if is_stated(quad) and (claim := claim_in(quad))]))


def _is_chosen(link: Link) -> bool:
    """Tell whether the store made a link, in working out which versions a run read and wrote."""
    return origin_in(link.quads[0]) == Origin.EXTRACTED
