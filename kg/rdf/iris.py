"""Mints and splits IRIs. Whatever belongs to a Dataset is named by a fragment of the Dataset's IRI."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import quote, unquote

from pyoxigraph import NamedNode

from kg.rdf.locations import decoded
from kg.rdf.vocabulary import PREFIXES

STORE = NamedNode("urn:kg:store")
_OWN_FRAGMENT = re.compile(r"[#&](?:column|link|version|facet|node)=.*", re.DOTALL)
_ANY_PART = re.compile(r"[#&](?:column|link|version|facet|node|step|schema|table)=.*", re.DOTALL)
_INNER_NODE = re.compile(r".*[#&]node=[^&]*")
_LINK = re.compile(r"[#&]link=[^&]*&target=([^&]*)$")


@lru_cache(4096)
def _segment(name: str) -> str:
    return quote(name, safe="", errors="backslashreplace")


def within(owner: NamedNode, key: str, name: str) -> NamedNode:
    """Return `OWNER#key=name`, or `OWNER&key=name` where the owner already has a fragment."""
    start = owner.value
    return NamedNode(f"{start}{'&' if '#' in start else '#'}{key}={_segment(name)}")


def column(owner: NamedNode, name: str) -> NamedNode:
    """Name a Dataset's lasting column, or the frozen copy that a superseded Object keeps."""
    return within(owner, "column", name)


def column_name(node: NamedNode) -> str | None:
    """Return a column's name as it is in the file, or `None` for an IRI that `column` did not make."""
    _, minted, name = node.value.rpartition("column=")
    return (decoded(name) if "%" in name else name) if minted else None


def fragment_of(node: NamedNode) -> tuple[str, list[tuple[str, str]]]:
    """Split an IRI into its location and the keys and names that `within` added to it."""
    location, _, fragment = node.value.partition("#")
    pairs = (pair.partition("=") for pair in fragment.split("&") if pair)
    return location, [(key, unquote(name)) for key, _, name in pairs]


def location_of(node: NamedNode) -> str:
    """Return an IRI without its fragment: the file of a table or a column, for example."""
    return node.value.partition("#")[0]


def fragment_text(node: NamedNode) -> str:
    return node.value.partition("#")[2]


def table(file: NamedNode, name: str) -> NamedNode:
    return within(file, "table", name)


def member(archive: NamedNode, name: str) -> NamedNode:
    return within(archive, "member", name)


def version(dataset: NamedNode, key: str) -> NamedNode:
    return within(dataset, "version", key)


def version_around(node: NamedNode) -> str:
    """Return the IRI of the Object that a Schema or a frozen column is named under."""
    start, mark, rest = node.value.partition("version=")
    return start + mark + rest.partition("&")[0]


def stated_facet(dataset: NamedNode, key: str = "") -> NamedNode:
    """Name a Facet that a file states of itself. Without a key, give how the names of all those begin."""
    return within(dataset, "facet", f"stated-{key}")


def link(subject: NamedNode, kind: str, target: NamedNode) -> NamedNode:
    """Name the node with a link's figures. The name gives both ends, which decide the graph that holds it."""
    return within(within(subject, "link", kind), "target", target.value)


def fit(column: NamedNode, kind: str, domain: NamedNode) -> NamedNode:
    """Name the node that says how well a column fits a Domain. Unlike a link, it lies in the column's Catalog alone."""
    return within(within(column, "link", kind), "domain", domain.value.removeprefix(PREFIXES["domain"]))


def void_partition(dataset: NamedNode, kind: str, term: str) -> NamedNode:
    """Name the node that says how much an RDF file uses a class or a property."""
    return within(within(dataset, "link", kind), "term", term)


def link_target(node: NamedNode) -> NamedNode | None:
    """Return the far end, if the node is one that `link` names."""
    if "&target=" not in node.value or not (found := _LINK.search(node.value)):
        return None
    return _unquoted(found[1])


@lru_cache(4096)
def _unquoted(name: str) -> NamedNode | None:
    try:
        return NamedNode(unquote(name))
    except ValueError:
        return None


@lru_cache(1 << 15)
def owner_of(node: NamedNode) -> NamedNode:
    """Return the Dataset or Data Unit of a column, Object, Schema, Facet or link. Any other node owns itself."""
    return NamedNode(_OWN_FRAGMENT.sub("", node.value)) if "#" in node.value else node


def whole_of(node: NamedNode) -> NamedNode:
    """Return the node that a Step, Facet, table, column or the like is named under."""
    return NamedNode(_ANY_PART.sub("", node.value)) if "#" in node.value else node


def inner_node_of(node: NamedNode) -> NamedNode | None:
    """Return the node, such as a skolemised blank node, that is named inside another and is or holds this one."""
    found = _INNER_NODE.match(node.value) if "node=" in node.value else None
    return NamedNode(found[0]) if found else None


def enclosing(node: NamedNode) -> Iterator[NamedNode]:
    """Yield the file and the folders around a location, nearest first."""
    place, mark, _ = node.value.partition("#")
    scheme, sign, path = place.partition("://")
    if not sign or "?" in path:
        return
    if mark:
        yield NamedNode(place)
    while path := path.rpartition("/")[0]:
        yield NamedNode(f"{scheme}://{path}")


def last_name(node: NamedNode) -> str:
    """Return the last name of an IRI that `named` made, such as a Catalog's."""
    return node.value.rpartition(":")[2]


def named(kind: str, *names: str | int) -> NamedNode:
    """Name something known by name alone: `named("area", "landing")` is `urn:kg:area:landing`."""
    return NamedNode(":".join(("urn:kg", kind, *(_segment(str(name)) for name in names))))
