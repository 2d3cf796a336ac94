"""The ontology's reference, a region at a time, with its diagram."""

from functools import cache

from flask import Response

from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.diagrams import model_diagram
from kg.endpoint.web.rendering import render
from kg.explore.reference import regions
from kg.model.errors import NotFound
from kg.model.vocabulary import PREFIXES

routes = Routes()
_regions = cache(regions)


@routes.add("GET", "/model", "read")
def model(call: Call, region: str = "", term: str = "") -> Response:
    """The region with this title, or the one that declares this term."""
    ontology = _regions()
    homes = {each.name: home.title for home in ontology for each in home.terms}
    title = homes.get(term, term) if term else region or ontology[0].title
    shown = next((each for each in ontology if each.title == title), None)
    if shown is None:
        raise NotFound(f"the ontology has no {'term' if term else 'region'} {title!r}", "/model lists them.")
    drawing = model_diagram(ontology, shown.terms)
    return render(call, "model.html", regions=ontology, shown=shown, homes=homes, drawing=drawing, prefixes=PREFIXES)
