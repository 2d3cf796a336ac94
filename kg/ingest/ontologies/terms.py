"""Fetches a term's labels and superclasses from an outside SPARQL endpoint, and keeps them in a graph of that name."""

from collections import defaultdict

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.writes import FetchedTerm
from kg.backend.workers import Workers
from kg.ingest.rdf.pushed import pushed_change
from kg.model.caller import Caller
from kg.model.change import Change
from kg.model.errors import BadInput, NotFound
from kg.model.notation import iri
from kg.rdf.terms import bind
from kg.rdf.vocabulary import KG, RDFS
from kg.store.graph.view import GraphView
from kg.values.closure import closure
from kg.writer import Writer

_ANCESTRY = """PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
SELECT DISTINCT ?class ?label ?parent WHERE {
  $term rdfs:subClassOf* ?class .
  { ?class rdfs:label ?label } UNION { ?class rdfs:subClassOf ?parent }
} LIMIT 10000"""


def fetch_term(writer: Writer, workers: Workers, caller: Caller, term: NamedNode) -> FetchedTerm:
    settings = writer.settings()
    if settings.ontology.endpoint is None:
        remedy = "Set `endpoint` under [ontology] in kg.toml to a SPARQL endpoint, such as DBpedia's."
        raise BadInput("there is no endpoint to fetch terms from", remedy)

    from kg.ingest.ontologies.endpoint import select

    graph = iri(settings.ontology.endpoint)
    facts = defaultdict(list)
    for row in select(workers, graph.value, bind(_ANCESTRY, term=term), settings):
        subject, label, parent = row["class"], row["label"], row["parent"]
        if isinstance(subject, NamedNode) and not subject.value.startswith(KG.IRI):
            if isinstance(label, Literal):
                facts[subject].append(Quad(subject, RDFS.label, label, graph))
            if isinstance(parent, NamedNode):
                facts[subject].append(Quad(subject, RDFS.subClassOf, parent, graph))
    if term not in facts:
        raise NotFound(f"{graph.value} has no label or superclass for {term}", "Check the term's spelling.")

    def parents(known: NamedNode) -> list[NamedNode]:
        return sorted((quad.object for quad in facts[known] if isinstance(quad.object, NamedNode)), key=str)

    ancestry = closure([term], parents)
    quads = [quad for known in ancestry for quad in facts[known]]

    def build(view: GraphView) -> Change:
        stored = (
            quad for known in ancestry for each in (RDFS.label, RDFS.subClassOf) for quad in view.quads(known, each)
        )
        return pushed_change(view, quads, list({quad for quad in stored if quad.graph_name == graph}.difference(quads)))

    writer.commit(caller, build)
    labels = {text.language or "": text.value for quad in facts[term] if isinstance(text := quad.object, Literal)}
    return FetchedTerm(term.value, labels, [known.value for known in ancestry[1:]], graph.value)
