"""The ontology's reference, a region at a time, with its diagram."""

from functools import cache

from flask import Response

from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.diagrams import model_diagram
from kg.endpoint.web.rendering import render
from kg.explore.reference import regions
from kg.model.errors import NotFound
from kg.rdf.vocabulary import PREFIXES

routes = Routes()
_regions = cache(regions)
_CORE = (
    "Dataset",
    "Object",
    "Schema",
    "Attribute",
    "Domain",
    "Operation",
    "OperationType",
    "Area",
    "Project",
    "Catalog",
)


@routes.add("GET", "/model", "read")
def model(call: Call, region: str = "", term: str = "") -> Response:
    """Show the ontology's region with this title, or the one that declares this term, or else an overview."""
    ontology = _regions()
    terms = [each for home in ontology for each in home.terms]
    homes = {each.name: home.title for home in ontology for each in home.terms}
    title = homes.get(term, term) or region
    shown = next((each for each in ontology if each.title == title), None)
    if title and shown is None:
        raise NotFound(f"the ontology has no {'term' if term else 'region'} {title!r}", "/model lists them.")
    core = [each for each in terms if each.kind == "property" or each.name.removeprefix("kg:") in _CORE]
    drawing = model_diagram(terms, shown.terms) if shown else model_diagram(core, core)
    return render(call, "model.html", regions=ontology, shown=shown, homes=homes, drawing=drawing, prefixes=PREFIXES)
