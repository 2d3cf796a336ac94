"""Reads who made a Dataset and under what licence it may be used, in Dublin Core or schema.org."""

from pyoxigraph import Literal, NamedNode

from kg.explore.profile.origins import LISTED, Sourced
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCAT, DCT, KG, RDFS, SCHEMA, SKOS
from kg.store.graph.view import GraphView

_PROPERTIES = {
    "licenses": (NamedNode(DCT.IRI + "license"), NamedNode(SCHEMA.IRI + "license")),
    "creators": (DCT.creator, NamedNode(SCHEMA.IRI + "creator")),
}
_NAMES = (RDFS.label, SKOS.prefLabel, NamedNode("http://xmlns.com/foaf/0.1/name"), SCHEMA.name, DCT.title)


def credit(view: GraphView, dataset: NamedNode, about: Sourced) -> dict[str, list[str]]:
    """Return its own licences and creators, or else those of the file that holds it or of what describes either."""
    wholes = about.nodes(KG.partOf)
    describers = [node for each in (dataset, *wholes) for node in view.subjects(KG.describes, each)[:LISTED]]
    others = [*about.nodes(DCAT.distribution)[:LISTED], *wholes, *describers]
    found: dict[str, list[str]] = {}
    for field, properties in _PROPERTIES.items():
        holder = next((node for node in (dataset, *others) if any(view.has(node, each) for each in properties)), None)
        facts = about if holder == dataset else Sourced(view, holder)
        names = {_name(view, value): facts.origin(each, value) for each in properties for value in facts.get(each, ())}
        about.origins |= {f"{field}:{name}": origin for name, origin in names.items()}
        found[field] = sorted(names)
    return found


def _name(view: GraphView, value: Term) -> str:
    if isinstance(value, Literal):
        return value.value
    return next(filter(None, (view.text(value, each) for each in _NAMES)), value.value)
