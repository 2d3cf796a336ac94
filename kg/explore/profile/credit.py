"""Reads who made a Dataset and under what licence it may be used, in Dublin Core or schema.org."""

from pyoxigraph import Literal, NamedNode

from kg.explore.profile.origins import LISTED, Sourced
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCAT, DCT, KG, RDFS, SCHEMA, SKOS
from kg.store.graph.view import GraphView

_PROPERTIES = {
    "licenses": (DCT.license, NamedNode(SCHEMA.IRI + "license")),
    "creators": (DCT.creator, NamedNode(SCHEMA.IRI + "creator")),
}
_NAMES = (RDFS.label, SKOS.prefLabel, NamedNode("http://xmlns.com/foaf/0.1/name"), SCHEMA.name, DCT.title)


def credit(view: GraphView, dataset: NamedNode, about: Sourced) -> dict[str, list[str]]:
    """Name its licences and creators, and note their origins."""
    found: dict[str, list[str]] = {}
    for field in _PROPERTIES:
        names = {name_of(view, value): origin for value, origin in credited(view, dataset, about, field)}
        about.origins |= {f"{field}:{name}": origin for name, origin in names.items()}
        found[field] = sorted(names)
    return found


def credited(view: GraphView, dataset: NamedNode, about: Sourced, field: str) -> list[tuple[Term, str]]:
    """Return its own licences or creators with their origins.

    Without any, it has those of the file that holds it, of what describes either, or of the nearest folder.
    """
    wholes, properties = about.nodes(KG.partOf), _PROPERTIES[field]
    describers = [node for each in (dataset, *wholes) for node in view.subjects(KG.describes, each)[:LISTED]]
    others = [*about.nodes(DCAT.distribution)[:LISTED], *wholes, *describers, *_folders(view, dataset)]
    holder = next((node for node in (dataset, *others) if any(view.has(node, each) for each in properties)), None)
    facts = about if holder == dataset else Sourced(view, holder)
    return [(value, facts.origin(each, value)) for each in properties for value in facts.get(each, ())]


def _folders(view: GraphView, dataset: NamedNode) -> list[NamedNode]:
    """List the described folders around it, within its Catalog: an open licence must not reach a restricted one."""
    if not (folders := [folder for folder in iris.enclosing(dataset) if view.has(folder)]):
        return []
    resolver = view.catalogs()
    return [folder for folder in folders if resolver.of(folder) == resolver.of(dataset)]


def name_of(view: GraphView, value: Term) -> str:
    if isinstance(value, Literal):
        return value.value
    return next(filter(None, (view.text(value, each) for each in _NAMES)), value.value)
