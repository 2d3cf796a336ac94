"""Builds the Change for pushed quads, and for replacing or retracting a named document.

IRIs are normalised first, so that what people write meets what the crawler wrote, and the secrets of runs are
masked. The store's own graphs, its bookkeeping and the definitions of the metamodel are refused.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from typing import Any, cast

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, Triple

from kg.backend.reading import as_stored, exists
from kg.ingest.process.derivation import derive_steps
from kg.ingest.rdf.slots import Slot, Slots, keyed
from kg.model.change import Change, Claim, DocumentChange, Event, Origin
from kg.model.errors import BadInput, Forbidden, NotFound
from kg.model.graphs import Graph, is_stated, is_users, origin_in
from kg.rdf import iris
from kg.rdf.axioms import HIERARCHY
from kg.rdf.locations import normalize_iri
from kg.rdf.ontology import ontology
from kg.rdf.terms import Statement, short, statement_in
from kg.rdf.vocabulary import KG, OWL, PREFIXES, RDF, RDFS
from kg.store.graph.log_entry import METADATA_CHANGED
from kg.store.graph.masking import masked_quads
from kg.store.graph.view import GraphView

GRAPH_CHANGED = "graph.changed"
_OLD_NAMESPACES = {"http://s-prov/ns/#": PREFIXES["sprov"], "http://schema.org/": PREFIXES["schema"]}
_MAY_NEED_NORMALIZING = re.compile(
    r"<(?:file:|s3|postgres|http://s-prov/|http://schema\.org/|[^/>]*//[^/>]*@)", re.IGNORECASE
)
_PROPERTIES = frozenset(
    (KG.outranked, KG.pending, KG.lastCommit, KG.lastEvent, KG.eventType, KG.sequence, KG.commit)
) | {
    KG.catalog,
    KG.directory,
    KG.public,
    KG.requires,
    KG.inheritsFrom,
    KG.facetInForce,
    KG.missingFacet,
    KG.domainEvidence,
    *(KG.contract, KG.contractRefers, KG.contractBroken, KG.brokenClause),
    *(KG.tally, KG.tallyBasis, KG.tallyCount, KG.tallyFault),
    KG.detail,
    KG.lastExpiredEvent,
}
_CLASSES = frozenset((KG.Event, KG.Commit))
_NODES = ("urn:kg:event:", "urn:kg:commit:", "urn:kg:graph:", "urn:kg:system")


def pushed_change(view: GraphView, add: list[Quad], remove: list[Quad], document: str = "") -> Change:
    """Build the Change that adds and removes quads. The default graph means the pushed graphs, and adding wins.

    A new value of a single-valued property, or of a parameter, replaces the one pushed earlier. Removing what was only
    extracted or inferred does nothing. Tags, updates and the like count as one document with no name, which is never
    retracted.
    """
    add, remove = masked_quads(view, _as_named_now(view, add)), _as_named_now(view, remove)
    remove = list(dict.fromkeys(remove + masked_quads(view, remove)))
    (made, add_quads), (withdrawn, remove_quads) = _by_graph(add), _by_graph(remove)
    change = Change(add_quads=add_quads, remove_quads=remove_quads)
    changed: dict[NamedNode, None] = {}
    slots = Slots(view, add)
    for subject in made | withdrawn:
        fresh, gone = _difference(view, slots, subject, made.get(subject, []), withdrawn.get(subject, []))
        gone.update(_of_replaced_facets(view, gone.difference(withdrawn.get(subject, ())), made))
        change.add += [Claim(Origin.PUSHED, statement) for statement in fresh]
        change.remove += [Claim(Origin.PUSHED, statement) for statement in gone]
        if fresh or gone:
            changed[iris.owner_of(subject)] = None
    change.events += [Event(METADATA_CHANGED, entity) for entity in changed]
    change.events += [Event(GRAPH_CHANGED, graph) for graph in _changed_graphs(view, add_quads, remove_quads)]
    if add or remove:
        replaced = [Quad(*claim.statement) for claim in change.remove]
        deleted = remove if document else [*remove, *_displaced_for_good(view, slots, change.remove)]
        change.document = DocumentChange(view.caller.document(document), add, replaced, deleted, user=view.caller.name)
    derive_steps(view, change, chain(*made.values(), (claim.statement for claim in change.remove)))
    return change


def _displaced_for_good(view: GraphView, slots: Slots, gone: list[Claim]) -> list[Quad]:
    """Return what documents said in the slots that a tag or update changes. No retraction can bring that back."""
    changed = {(claim.statement[0], slot) for claim in gone if (slot := slots.of(claim.statement))}
    said = (quads for subject in {each for each, _ in changed} for quads in view.documents().by_others("", subject))
    return [quad for quad in chain(*said) if (quad.subject, slots.of_quad(quad)) in changed]


def pushed_statements(
    view: GraphView, subject: NamedNode, predicate: NamedNode | None = None, value: NamedNode | Literal | None = None
) -> list[Statement]:
    """Return what the pushed graphs hold, with literals as the store spells them."""
    quads = view.quads(subject, predicate, value)
    return [statement_in(quad) for quad in quads if origin_in(quad) == Origin.PUSHED]


def _by_graph(quads: list[Quad]) -> tuple[dict[NamedNode, list[Statement]], list[Quad]]:
    """Split quads into the default graph's statements by subject, and the quads of named graphs."""
    default, named, graphs = defaultdict(list), [], set()
    for quad in dict.fromkeys(quads):
        statement, graph = statement_in(quad), quad.graph_name
        if type(statement[0]) is not NamedNode or type(statement[2]) not in (NamedNode, Literal):
            raise BadInput(f"the catalog holds no blank nodes or triple terms: {quad}", "Name the node by its IRI.")
        refuse_reserved(statement)
        if isinstance(graph, DefaultGraph):
            default[statement[0]].append(statement)
        else:
            named.append(quad)
            graphs.add(cast(NamedNode, graph))
    for graph in graphs:
        refuse_reserved_graph(graph)
    return default, named


def _difference(
    view: GraphView, slots: Slots, subject: NamedNode, made: list[Statement], withdrawn: list[Statement]
) -> tuple[list[Statement], set[Statement]]:
    """Return the statements about one subject that are new, and the stored ones that go."""
    if not view.has(subject):
        return made, set()
    held = {statement: pushed_statements(view, *statement) for statement in made}
    filled = {slot for statement in made if (slot := slots.of(statement))}
    gone = {stored for statement in withdrawn for stored in pushed_statements(view, *statement)}
    for predicate in {predicate for predicate, _ in filled}:
        gone.update(stored for stored in pushed_statements(view, subject, predicate) if slots.of(stored) in filled)
    return [statement for statement in made if not held[statement]], gone.difference(*held.values())


def _of_replaced_facets(view: GraphView, replaced: set[Statement], made: Container[NamedNode]) -> list[Statement]:
    """Return what was pushed of the Facets that lose their only link, and that the new text does not describe."""
    facets = (value for _, link, value in replaced if link in keyed() and isinstance(value, NamedNode))
    alone = (facet for facet in facets if facet not in made and _has_one_stated_link(view, facet))
    return [statement for facet in alone for statement in pushed_statements(view, facet)]


def _has_one_stated_link(view: GraphView, node: NamedNode) -> bool:
    return len(list(islice(filter(is_stated, view.match(None, None, node)), 2))) == 1


def _changed_graphs(view: GraphView, add: list[Quad], remove: list[Quad]) -> set[NamedNode]:
    changed = set()
    for quads, was_stored in ((add, False), (set(remove).difference(add) if remove else (), True)):
        for quad in quads:
            if quad.graph_name not in changed and exists(view, *quad) == was_stored:
                changed.add(cast(NamedNode, quad.graph_name))
    return changed


def name_for(content: bytes) -> str:
    """Name a document that was given no name, by its content."""
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def into_graph(quads: list[Quad], graph: Graph | None) -> list[Quad]:
    return quads if graph is None else [Quad(q.subject, q.predicate, q.object, graph) for q in quads]


def retraction(view: GraphView, document: str, graph: NamedNode | None) -> Change:
    """Build the Change that takes back what a document said; with a graph, only what it said there."""
    if not (earlier := _stated_by(view, document, graph)):
        remedy = "Give the file's location or the name as they were when it was pushed."
        raise NotFound(f"nothing that {document} said is stored{f' in {graph}' if graph else ''}", remedy)
    return _revise(view, document, earlier, [])


def replacement(view: GraphView, document: str, graph: NamedNode | None, quads: list[Quad]) -> Change:
    return _revise(view, document, _stated_by(view, document, graph), masked_quads(view, _as_named_now(view, quads)))


def document_name(view: GraphView, name: str) -> str:
    """Return the name under which a document is filed. One that has moved with its lake keeps the name that it had."""
    former = view.forwarding().former_names(name)
    return next((each for each in (name, *former) if former and view.documents().of(each)), name)


def _as_named_now(view: GraphView, quads: list[Quad]) -> list[Quad]:
    return view.forwarding().quads(normalize_iris(quads))


def _stated_by(view: GraphView, document: str, graph: NamedNode | None) -> list[Quad]:
    stated = view.documents().of(document)
    return [quad for quad in stated if graph is None or quad.graph_name == graph]


def _revise(view: GraphView, document: str, earlier: list[Quad], quads: list[Quad]) -> Change:
    current, slots = set(map(as_stored, quads)), Slots(view, quads)
    filled = {(quad.subject, slots.of_quad(quad)) for quad in quads}
    dropped = defaultdict(list)
    for quad in earlier:
        if quad not in current:
            dropped[cast(NamedNode, quad.subject)].append(quad)
    remove, restore = [], []
    for subject, withdrawn in dropped.items():
        others = view.documents().by_others(document, subject)
        shared = {quad for stated in others for quad in stated}
        remove += [quad for quad in withdrawn if quad not in shared]
        latest = _latest_values(slots, others)
        for quad in withdrawn if latest else ():
            heirs = latest.get(slot := slots.of_quad(quad), [])
            is_outgoing = heirs and heirs != [quad] and (subject, slot) not in filled
            if is_outgoing and pushed_statements(view, *statement_in(quad)):
                restore += [*heirs, *_of_facets(view, document, heirs)]
    change = pushed_change(view, quads + restore, remove, document)
    change.document = DocumentChange(view.caller.document(document), quads, earlier, user=view.caller.name)
    change.retracted = [statement_in(quad) for quad in remove if quad.graph_name == DefaultGraph()]
    return change


def _latest_values(slots: Slots, others: list[list[Quad]]) -> dict[Slot | None, list[Quad]]:
    """Return, for each slot of one subject, what the latest document that fills it says."""
    latest: dict[Slot | None, list[Quad]] = {}
    for stated in reversed(others):
        own = defaultdict[Slot | None, list[Quad]](list)
        for quad in stated:
            own[slots.of_quad(quad)].append(quad)
        latest |= own
    latest.pop(None, None)
    return latest


def _of_facets(view: GraphView, document: str, links: list[Quad]) -> list[Quad]:
    """Return what other documents say of the Facets that left the graph when these links were replaced."""
    facets = (link.object for link in links if link.predicate in keyed() and isinstance(link.object, NamedNode))
    said = (view.documents().by_others(document, facet)[:1] for facet in facets if not view.has(facet, KG.key))
    return [quad for stated in chain(*said) for quad in stated if quad.graph_name == DefaultGraph()]


def normalize_iris(quads: Iterable[Quad]) -> list[Quad]:
    """Normalise locations, drop credentials, and replace other names for a namespace with ours."""

    @cache
    def node(text: str) -> NamedNode:
        for old, new in _OLD_NAMESPACES.items():
            if text.startswith(old):
                return NamedNode(new + text.removeprefix(old))
        with suppress(ValueError):
            return NamedNode(normalize_iri(text))
        return NamedNode(text)

    def term(given: Any) -> Any:
        return node(given.value) if type(given) is NamedNode else given

    return [
        Quad(term(quad.subject), term(quad.predicate), term(quad.object), quad.graph_name)
        if _MAY_NEED_NORMALIZING.search(str(quad))
        else quad
        for quad in quads
    ]


def refuse_reserved_graph(graph: NamedNode) -> None:
    if not is_users(graph):
        remedy = "Write to the default graph, or to a named graph of your own."
        raise Forbidden(f"the graph {graph} belongs to the catalog and is read-only", remedy)


def refuse_reserved(statement: Statement) -> None:
    subject, predicate, value = statement
    if predicate in _PROPERTIES or (value in _CLASSES and predicate == RDF.type):
        term = short((predicate if predicate in _PROPERTIES else value).value)
        raise Forbidden(f"only the catalog itself writes {term}, here said of {subject}", "Leave that statement out.")
    name = subject.value
    if name.startswith(_NODES) or name == iris.STORE.value:
        raise Forbidden(f"{subject} is the catalog's own record and is read-only", "Leave that statement out.")
    if name.startswith(KG.IRI) and _redefines(statement):
        remedy = "Define a term of your own, and place it under or over ours with rdfs:subClassOf or subPropertyOf."
        raise Forbidden(f"{short(name)} {short(predicate.value)} ... would redefine the metamodel", remedy)


def _redefines(statement: Statement) -> bool:
    """Tell whether a statement about a term of ours does more than align it. `check_hierarchy` judges alignments."""
    _, predicate, value = statement
    if predicate in HIERARCHY and isinstance(value, NamedNode) and not value.value.startswith(KG.IRI):
        return False
    return predicate.value.startswith((RDF.IRI, RDFS.IRI, OWL.IRI)) and Triple(*statement) not in _metamodel()


@cache
def _metamodel() -> frozenset[Triple]:
    return frozenset(ontology().triples)
