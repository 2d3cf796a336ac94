"""Shows the ontology's reference, with example queries and the properties of other vocabularies that we use."""

from collections import defaultdict
from functools import cache

from flask import Response

from kg.api.saved import SavedQuery
from kg.backend.sparql_text import tokens
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.diagrams import model_diagram
from kg.endpoint.web.rendering import render
from kg.explore.reference import Region, Term, regions
from kg.explore.saved.library import Library
from kg.model.errors import NotFound
from kg.rdf.vocabulary import PREFIXES

routes = Routes()
_regions = cache(regions)
_CORE = (
    *("Dataset", "Object", "Schema", "Attribute", "Domain", "Operation", "OperationType", "Area", "Project", "Catalog"),
    *("current", "column", "schema", "attribute", "domain", "readsFrom", "writesTo", "operationType"),
    *("area", "project", "catalog"),
)
_FIRST_EXAMPLES = ("datasets-with-column", "personal-data", "dcat-datasets")
_MOST_EXAMPLES = 3
_RESERVED = {
    "rdf:type": 'The class of anything. In a query, the word "a" stands for it.',
    "rdfs:label": "The name of a Dataset, a column, a process, a Project or anything else.",
    "rdfs:comment": "The definition of a term of the ontology. What people write about data is dct:description.",
    "rdfs:subClassOf": "A more general class, in this ontology or a pushed one.",
    "rdfs:seeAlso": "A link that someone pushed to more about a Dataset or a column, for example in DBpedia.",
    "owl:sameAs": "Another name of the same thing. What is said under one holds under the other.",
}
"""OWL forbids an ontology to declare these, so no region has them."""


@routes.add("GET", "/model", "read")
def model(call: Call, region: str = "", term: str = "") -> Response:
    """Show the ontology's region with this title, or the one that declares this term, or else an overview."""
    ontology = _regions()
    terms = [each for home in ontology for each in home.terms]
    homes = {each.name: home.title for home in ontology for each in home.terms}
    title = "" if term in _RESERVED else homes.get(term, term) or region
    shown = next((each for each in ontology if each.title == title), None)
    if title and shown is None:
        raise NotFound(f"the ontology has no {'term' if term else 'region'} {title!r}", "/model lists them.")
    core = [each for each in terms if each.name.removeprefix("kg:") in _CORE]
    drawing = model_diagram(terms, shown.terms) if shown else model_diagram(core, core)
    return render(
        call,
        "model.html",
        regions=ontology,
        shown=shown,
        homes=homes,
        drawing=drawing,
        prefixes=PREFIXES,
        examples=_examples(Library(call.services.folder).all(), shown),
        reserved=_RESERVED,
        borrowed=_borrowed(terms),
    )


def _examples(library: list[SavedQuery], region: Region | None) -> list[SavedQuery]:
    """Choose the built-in queries in which a region's terms weigh most, or with no region a few to begin with."""
    queries = [each for each in library if each.built_in]
    if region is None:
        return [each for name in _FIRST_EXAMPLES for each in queries if each.name == name]
    names = {term.name for term in region.terms}
    weights = {each.name: len(names.intersection(tokens(each.text))) / len(each.text) for each in queries}
    fitting = sorted((each for each in queries if weights[each.name]), key=lambda each: -weights[each.name])
    return fitting[:_MOST_EXAMPLES] or [_instances(term) for term in region.terms if term.kind == "class"][:1]


def _instances(kind: Term) -> SavedQuery:
    text = f"SELECT * {{ ?subject a {kind.name} ; ?property ?value }}\nORDER BY ?subject\nLIMIT 100"
    return SavedQuery(name="", description=f"What is said of each {kind.name}.", text=text)


def _borrowed(terms: list[Term]) -> dict[str, list[str]]:
    """List the properties that are not ours, by their prefix."""
    found = defaultdict(list)
    for name in sorted(term.name for term in terms if term.kind == "property" and not term.name.startswith("kg:")):
        found[name.partition(":")[0]].append(name)
    return found
