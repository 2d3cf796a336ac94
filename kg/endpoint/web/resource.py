"""Shows a page for every IRI, or its RDF to those who ask for that."""

from typing import Literal

from flask import Response, after_this_request
from pyoxigraph import NamedNode, RdfFormat, serialize

from kg.endpoint.responses import GRAPH_TYPES, preferred, rdf_response
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.formatting import url
from kg.endpoint.web.rendering import render, see
from kg.explore.nodes import describe_resource, resource_triples
from kg.model.errors import NotFound
from kg.model.notation import read_node
from kg.rdf.vocabulary import KG, PREFIXES, PROV, RDF, SKOS
from kg.store.graph.feeds import heir_in_feed
from kg.store.graph.glossary import Glossary

routes = Routes()
_FORMATS = {"ttl": RdfFormat.TURTLE, "jsonld": RdfFormat.JSON_LD}
_OWN_PAGES = {
    KG.Dataset: "/dataset",
    KG.Folder: "/dataset",
    KG.OperationType: "/process",
    KG.Operation: "/run",
    PROV.Activity: "/run",
}


@routes.add("GET", "/resource", "read")
def resource(call: Call, iri: str, format: Literal["ttl", "jsonld", "html"] | None = None) -> Response:
    """Show any IRI. Redirect a browser to a Dataset's, process's, run's or term's page, unless `format` is `html`."""
    view, node = call.view, call.view.forwarding().node(read_node(iri))
    if not view.has(node, RDF.type):
        node = heir_in_feed(view, node) or node
    if not view.mentions(node):
        raise NotFound(f"the catalog says nothing of {node}", "Check the IRI, or search for its name.")
    if format in _FORMATS:
        content = serialize(resource_triples(view, node), format=_FORMATS[format], prefixes=PREFIXES)
        return Response(content, mimetype=_FORMATS[format].media_type)
    if rdf := rdf_if_preferred(call, node):
        return rdf
    own = next((path for kind, path in _OWN_PAGES.items() if view.has(node, RDF.type, kind)), None)
    if view.has(node, RDF.type, SKOS.Concept) and node in Glossary(view).labels:
        own = "/glossary/term"
    if own and format is None:
        return see(url(own, iri=node.value))
    traced = any(view.has(node, RDF.type, kind) for kind in (PROV.Entity, PROV.Activity, KG.Attribute, KG.Source))
    return render(call, "resource.html", resource=describe_resource(view, node), own=own, traced=traced)


def rdf_if_preferred(call: Call, node: NamedNode) -> Response | None:
    """Return the node's statements as RDF, if `Accept` prefers that to a page."""

    @after_this_request
    def vary(response: Response) -> Response:
        response.vary.add("Accept")
        return response

    wants_rdf = preferred(("text/html", *GRAPH_TYPES)) in GRAPH_TYPES
    return rdf_response(resource_triples(call.view, node)) if wants_rdf else None
