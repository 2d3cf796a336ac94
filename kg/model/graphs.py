"""The names of the store's graphs, and what a name tells of the quads in it.

A Catalog has a graph for each origin and one for its events: `urn:kg:graph:CATALOG:PART`. A link between two
Catalogs lies in `urn:kg:graph:ONE+OTHER:ORIGIN`.
"""

from functools import cache, lru_cache
from typing import cast

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad

from kg.model.change import DERIVED, Claim, Origin
from kg.model.errors import Forbidden
from kg.rdf.terms import Row, Statement, parse_statements
from kg.rdf.vocabulary import KG

Graph = NamedNode | DefaultGraph

DEFAULT_CATALOG = "default"
EVENTS = "events"
ONTOLOGY = NamedNode("https://w3id.org/lake-kg")
SYSTEM = NamedNode("urn:kg:system")
RDFLIB_DEFAULT = NamedNode("urn:x-rdflib:default")
"""The name that rdflib sends when it means the default graph."""
_PREFIX = "urn:kg:graph:"


@cache
def graph(part: str, *catalogs: str) -> NamedNode:
    return NamedNode(f"{_PREFIX}{'+'.join(sorted(set(catalogs)))}:{part}")


@lru_cache(4096)
def origin_of(name: NamedNode) -> Origin | None:
    part = name.value.rpartition(":")[2]
    return Origin(part) if name.value.startswith(_PREFIX) and part != EVENTS else None


def catalogs_of(name: NamedNode) -> frozenset[str] | None:
    """Return the Catalogs on which a graph's reader or writer needs rights, or `None` for another kind of graph."""
    if name.value.startswith(_PREFIX):
        return frozenset(name.value.removeprefix(_PREFIX).rpartition(":")[0].split("+"))
    return None


def is_event_log(name: NamedNode) -> bool:
    return name.value.startswith(_PREFIX) and origin_of(name) is None


def is_users(name: NamedNode) -> bool:
    """Tell whether a graph is one that users name and fill themselves."""
    value = name.value  # a document's unnamed graph gets the IRI of a blank node
    return name != ONTOLOGY and (not value.startswith("urn:kg:") or value.startswith("urn:kg:node:"))


def writable(name: Graph) -> Graph:
    """Return the graph that a write to this one goes to. To writers, the default and the pushed graphs are one."""
    if name == RDFLIB_DEFAULT:
        return DefaultGraph()
    if isinstance(name, DefaultGraph) or is_users(name):
        return name
    if name.value.startswith(_PREFIX) and name.value.endswith(f":{Origin.PUSHED}"):
        return DefaultGraph()
    raise Forbidden(f"the graph {name} is read-only", "Write to the default graph, or to a graph with a name of yours.")


def origin_in(quad: Quad) -> Origin | None:
    return origin_of(cast(NamedNode, quad.graph_name))


def is_stated(quad: Quad) -> bool:
    """Tell whether a stored quad was pushed, extracted or loaded, and not derived by a rule or a measure."""
    return origin_in(quad) not in DERIVED


def outranked(claim: Claim) -> Statement:
    """Return the statement that keeps a claim while another origin's value wins over it."""
    subject, predicate, value = claim.statement
    return subject, KG.outranked, Literal(f"{claim.origin} {predicate} {value}")


def claim_in(quad: Quad | Row) -> Claim | None:
    """Return the claim that a stored quad makes, visible or outranked, if it lies in the graph of an origin."""
    subject, predicate, value, name = cast(Row, quad)
    if (origin := origin_of(name)) is None:
        return None
    if predicate == KG.outranked:
        return Claim(origin, parse_statements(f"{subject} {value.value.partition(' ')[2]} .")[0])
    return Claim(origin, (subject, predicate, value))
