"""What `kg find` and search share to answer a range: which texts are ranges of a Facet, and when data was created."""

from pyoxigraph import Literal, NamedNode

from kg.api.ranges import FacetRange, parse_facet_range, period
from kg.rdf.vocabulary import DCT, KG, PROV, XSD
from kg.store.graph.view import Description, GraphView

CREATION_IN_SPARQL = (
    "?entity dct:created|dct:modified|^prov:specializationOf/(dct:modified|prov:generatedAtTime) ?time "
    "FILTER (DATATYPE(?time) IN (xsd:date, xsd:dateTime) && "
    'xsd:dateTime(CONCAT(STR(xsd:dateTime(?time)), IF(TZ(?time) = "", "Z", ""))) < $bound)'
)
"""Matches an entity whose `creation_time` is before `$bound`."""
_DATED = (XSD.dateTime, NamedNode(XSD.IRI + "date"))


def facet_range(view: GraphView, text: str) -> FacetRange | None:
    """Read a text as a range, unless it spells a key or a value that a Facet has, such as `age=>65`."""
    key, sign, value = text.partition("=")
    if view.has(None, KG.key, Literal(key)) and (not sign or view.has(None, KG.value, Literal(value))):
        return None
    return parse_facet_range(text)


def creation_time(view: GraphView, node: NamedNode, facts: Description) -> int | None:
    """Return the earliest time that is known of a node or of its versions, in microseconds."""
    times = [*facts.get(DCT.created, ()), *facts.get(DCT.modified, ())]
    for version in view.subjects(PROV.specializationOf, node):
        times += [*view.values(version, DCT.modified), *view.values(version, PROV.generatedAtTime)]
    dated = {time.value for time in times if isinstance(time, Literal) and time.datatype in _DATED}
    # A date may have a zone, which only a time can be parsed with.
    spans = (period(text if "T" in text else f"{text[:10]}T00:00{text[10:]}") for text in dated)
    return min((span[0] for span in spans if span), default=None)
