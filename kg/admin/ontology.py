"""Keeps a store's copy of the ontology equal to that of this release."""

from pyoxigraph import Literal, Quad

from kg.backend.pending import PendingQuads
from kg.backend.quad_store import QuadStore
from kg.model.graphs import ONTOLOGY, SYSTEM
from kg.rdf import iris
from kg.rdf.ontology import ontology
from kg.rdf.terms import rows_of
from kg.rdf.vocabulary import OWL


def load_ontology(quads: QuadStore) -> None:
    mark = Quad(iris.STORE, OWL.versionInfo, Literal(ontology().digest), SYSTEM)
    if mark not in (marks := list(quads.match(iris.STORE, OWL.versionInfo, None, SYSTEM))):
        quads.clear_graph(ONTOLOGY)
        terms = (Quad(t.subject, t.predicate, t.object, ONTOLOGY) for t in ontology().triples)
        quads.apply(PendingQuads(rows_of([*terms, mark])), marks)
