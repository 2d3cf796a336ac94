"""Each Catalog's requirements as shapes. Through `kg:facetInForce`, any SHACL engine sees what is inherited."""

from collections.abc import Iterator
from functools import lru_cache

from pyoxigraph import Literal, NamedNode

from kg.api.catalogs import SPELLINGS, Requirement, allowed_terms, whole_pattern
from kg.rdf import iris
from kg.rdf.terms import bind
from kg.rdf.vocabulary import PREFIXES
from kg.store.catalogs.definitions import catalog_node
from kg.store.graph.view import GraphView

_HEAD = "".join(f"@prefix {name}: <{PREFIXES[name]}> .\n" for name in ("kg", "prov", "sh"))
_PRESENT = """$shape a sh:NodeShape ; sh:targetSubjectsOf kg:catalog ; sh:message $message ;
    sh:or (
        [ sh:not [ sh:path kg:catalog ; sh:hasValue $catalog ] ]
        [ sh:path ( kg:facetInForce kg:key ) ; sh:hasValue $key ]
        [ sh:path kg:partitionKey ; sh:hasValue $key ]
        [ sh:path prov:invalidatedAtTime ; sh:minCount 1 ]
        [ sh:class kg:DataUnit ]
    ) .
"""
_FITTING = """$shape a sh:NodeShape ; sh:targetSubjectsOf kg:facetInForce ; sh:message $message ;
    sh:or (
        [ sh:not [ sh:path kg:catalog ; sh:hasValue $catalog ] ]
        [ sh:path kg:facetInForce ;
          sh:or ( [ sh:not [ sh:path kg:key ; sh:hasValue $key ] ] [ sh:path kg:value ; sh:node $value ] ) ]
    ) .
$value a sh:NodeShape .
"""


def required_shapes(view: GraphView) -> Iterator[tuple[str, bytes]]:
    """A name and its Turtle for each Catalog that the caller may read."""
    for name, required in (catalogs := view.catalogs()).requirements().items():
        if catalogs.is_open(view.caller, name):
            yield f"the requirements of the Catalog {name}.ttl", _turtle(name, tuple(required))


@lru_cache(maxsize=256)
def _turtle(catalog: str, required: tuple[Requirement, ...]) -> bytes:
    return "".join([_HEAD, *(text for each in required for text in _shapes(catalog, each))]).encode()


def _shapes(catalog: str, required: Requirement) -> Iterator[str]:
    shape = iris.within(NamedNode(f"https://w3id.org/lake-kg/shape/catalog/{catalog}"), "requires", required.key)
    key, limits = Literal(required.key), list(_limits(required))
    facet = f"kg:facet [ kg:key {key} ; kg:value {Literal(required.values[0] if required.values else '...')} ]"
    wanted = " and ".join(wording for wording, _, _ in limits)
    absent = f'has no facet {key}, which Catalog "{catalog}" requires\nadd:  {facet}'
    absent += f"  (its value must {wanted})" * bool(limits)
    yield bind(_PRESENT, shape=shape, key=key, catalog=catalog_node(catalog), message=Literal(absent))
    if limits:
        value, fitting = iris.within(shape, "part", "value"), iris.within(shape, "part", "fitting")
        unfit = f'has a value of the facet {key} that Catalog "{catalog}" does not allow: it must {wanted}'
        message = Literal(f"{unfit}\nwrite:  {facet}")
        yield bind(_FITTING, shape=fitting, key=key, catalog=catalog_node(catalog), message=message, value=value)
        yield from (bind(f"$value {constraint} .\n", value=value, limit=limit) for _, constraint, limit in limits)


def _limits(required: Requirement) -> Iterator[tuple[str, str, list[Literal]]]:
    if required.values:
        listed = ", ".join(str(Literal(value)) for value in required.values)
        yield f"be one of {listed}", "sh:in ( $limit )", allowed_terms(required)
    if required.pattern:
        yield f"match {required.pattern}", "sh:pattern $limit", [Literal(whole_pattern(required))]
    if required.datatype:
        spelling = [Literal(SPELLINGS[required.datatype])]
        yield f"be written as an xsd:{required.datatype}", "sh:node [ sh:pattern $limit ]", spelling
