"""Fetches a term's labels and superclasses from an outside SPARQL endpoint, and keeps them in a graph of that name."""

from collections import defaultdict
from http.client import HTTPException
from typing import Any, cast
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from pyoxigraph import Literal, NamedNode, Quad, QueryResultsFormat, QuerySolution, QuerySolutions, parse_query_results

from kg.api.writes import FetchedTerm
from kg.ingest.rdf.pushed import pushed_change
from kg.model.caller import Caller
from kg.model.change import Change
from kg.model.errors import BadInput, Forbidden, NotFound, Unavailable
from kg.model.network import is_allowed
from kg.model.notation import iri
from kg.model.settings import Settings
from kg.rdf.terms import bind
from kg.rdf.vocabulary import KG, RDFS
from kg.store.graph.view import GraphView
from kg.writer import Writer

_ANCESTRY = """PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>
SELECT DISTINCT ?class ?label ?parent WHERE {
  $term rdfs:subClassOf* ?class .
  { ?class rdfs:label ?label } UNION { ?class rdfs:subClassOf ?parent }
} LIMIT 10000"""
_MAX_SIZE = 16 << 20
_ACCEPT = "application/sparql-results+json,application/json,text/javascript,application/javascript"


def fetch_term(writer: Writer, caller: Caller, term: NamedNode) -> FetchedTerm:
    settings = writer.settings()
    if settings.ontology.endpoint is None:
        remedy = "Set `endpoint` under [ontology] in kg.toml to a SPARQL endpoint, such as DBpedia's."
        raise BadInput("there is no endpoint to fetch terms from", remedy)

    graph = iri(settings.ontology.endpoint)
    facts = defaultdict(list)
    for row in _select(graph.value, bind(_ANCESTRY, term=term), settings):
        subject, label, parent = row["class"], row["label"], row["parent"]
        if isinstance(subject, NamedNode) and not subject.value.startswith(KG.IRI):
            if isinstance(label, Literal):
                facts[subject].append(Quad(subject, RDFS.label, label, graph))
            if isinstance(parent, NamedNode):
                facts[subject].append(Quad(subject, RDFS.subClassOf, parent, graph))
    if term not in facts:
        raise NotFound(f"{graph.value} has no label or superclass for {term}", "Check the term's spelling.")
    ancestry = [term]
    for known in ancestry:
        parents = {quad.object for quad in facts[known] if isinstance(quad.object, NamedNode)}
        ancestry += sorted(parents.difference(ancestry), key=str)
    quads = [quad for known in ancestry for quad in facts[known]]

    def build(view: GraphView) -> Change:
        stored = (
            quad for known in ancestry for each in (RDFS.label, RDFS.subClassOf) for quad in view.quads(known, each)
        )
        return pushed_change(view, quads, list({quad for quad in stored if quad.graph_name == graph}.difference(quads)))

    writer.commit(caller, build)
    labels = {text.language or "": text.value for quad in facts[term] if isinstance(text := quad.object, Literal)}
    return FetchedTerm(term.value, labels, [known.value for known in ancestry[1:]], graph.value)


class _AllowedRedirects(HTTPRedirectHandler):
    def __init__(self, allowed: tuple[str, ...]) -> None:
        self._allowed = allowed

    def redirect_request(self, *arguments: Any) -> Request | None:
        if not is_allowed(target := arguments[-1], self._allowed):
            remedy = "Set `endpoint` to the new address, or add its host to `allow_hosts` in kg.toml."
            raise Forbidden(f"the endpoint redirects to {target.partition('?')[0]}, which is not allowed", remedy)
        return super().redirect_request(*arguments)


def _select(endpoint: str, query: str, settings: Settings) -> list[QuerySolution]:
    """Naming an endpoint in the settings allows its host."""
    allowed = (urlsplit(endpoint).netloc, *settings.network.allow_hosts)
    if not is_allowed(endpoint, allowed):
        raise BadInput("`endpoint` under [ontology] is not a plain HTTP URL", "Write it as https://HOST/PATH.")
    # Some endpoints ignore `Accept`, and each of those has its own name for the parameter that stands in for it.
    parameters = urlencode({"query": query, "format": "json", "output": "json", "results": "json"})
    request = Request(f"{endpoint}?{parameters}", headers={"Accept": _ACCEPT, "User-Agent": "lake-kg"})
    # SPARQLWrapper is not used, because it follows a redirect to any host and takes no opener that could stop it.
    opener = build_opener(ProxyHandler({}), _AllowedRedirects(allowed))
    try:
        with opener.open(request, timeout=settings.ontology.timeout) as reply:
            return list(cast(QuerySolutions, parse_query_results(reply.read(_MAX_SIZE), QueryResultsFormat.JSON)))
    except (OSError, HTTPException, SyntaxError, TypeError) as error:
        remedy = "Try again later, or check `endpoint` under [ontology] in kg.toml."
        raise Unavailable(f"{endpoint} gave no SPARQL results: {error}", remedy) from error
