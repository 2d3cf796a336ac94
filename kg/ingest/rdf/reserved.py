"""What nobody may push: the store's own graphs, its bookkeeping, and the definitions of the metamodel."""

from functools import cache

from pyoxigraph import NamedNode, Triple

from kg.model.errors import Forbidden
from kg.model.graphs import is_users
from kg.rdf import iris
from kg.rdf.ontology import ontology
from kg.rdf.terms import Statement, short
from kg.rdf.vocabulary import KG, OWL, RDF, RDFS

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
    KG.detail,
    KG.lastExpiredEvent,
}
_CLASSES = frozenset((KG.Event, KG.Commit))
_NODES = ("urn:kg:event:", "urn:kg:commit:", "urn:kg:graph:", "urn:kg:system")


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
        remedy = "Define a term in a namespace of your own, with rdfs:subClassOf or rdfs:subPropertyOf ours."
        raise Forbidden(f"{short(name)} {short(predicate.value)} ... would redefine the metamodel", remedy)


def _redefines(statement: Statement) -> bool:
    return statement[1].value.startswith((RDF.IRI, RDFS.IRI, OWL.IRI)) and Triple(*statement) not in _metamodel()


@cache
def _metamodel() -> frozenset[Triple]:
    return frozenset(ontology().triples)
