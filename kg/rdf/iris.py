"""The IRIs that lake-kg mints. Whatever belongs to a Dataset is named by a fragment of the Dataset's IRI."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote

from pyoxigraph import NamedNode

STORE = NamedNode("urn:kg:store")
_OWN_FRAGMENT = re.compile(r"[#&](?:column|link|version|facet|node)=.*", re.DOTALL)
_LINK = re.compile(r"[#&]link=[^&]*&target=([^&]*)$")


@lru_cache(4096)
def _segment(name: str) -> str:
    return quote(name, safe="", errors="backslashreplace")


def within(owner: NamedNode, key: str, name: str) -> NamedNode:
    """`OWNER#key=name`, or `OWNER&key=name` where the owner already has a fragment."""
    return NamedNode(f"{owner.value}{'&' if '#' in owner.value else '#'}{key}={_segment(name)}")


def column(owner: NamedNode, name: str) -> NamedNode:
    """A Dataset's lasting column, or the frozen copy that a superseded Object keeps."""
    return within(owner, "column", name)


def table(file: NamedNode, name: str) -> NamedNode:
    return within(file, "table", name)


def member(archive: NamedNode, name: str) -> NamedNode:
    return within(archive, "member", name)


def version(dataset: NamedNode, key: str) -> NamedNode:
    return within(dataset, "version", key)


def link(subject: NamedNode, kind: str, target: NamedNode) -> NamedNode:
    """The node with the figures of one link. Its name gives both ends, which decide the graph that holds it."""
    return within(within(subject, "link", kind), "target", target.value)


def link_target(node: NamedNode) -> NamedNode | None:
    """The far end, if the node is one that `link` names."""
    if "&target=" not in node.value or not (found := _LINK.search(node.value)):
        return None
    try:
        return NamedNode(unquote(found[1]))
    except ValueError:
        return None


def owner_of(node: NamedNode) -> NamedNode:
    """The Dataset or Data Unit that a column, Object, Schema, Facet or link belongs to; any other node owns itself."""
    return NamedNode(_OWN_FRAGMENT.sub("", node.value)) if "#" in node.value else node


def named(kind: str, *names: str | int) -> NamedNode:
    """Something known by name alone: `named("area", "landing")` is `urn:kg:area:landing`."""
    return NamedNode(":".join(("urn:kg", kind, *(_segment(str(name)) for name in names))))
