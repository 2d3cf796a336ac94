"""Makes ids that are safe in a URL's path. Each encodes what it names, so none has to be stored."""

import base64
import hashlib
from contextlib import suppress

from pyoxigraph import NamedNode

from kg.rdf import iris

Link = tuple[NamedNode, NamedNode, NamedNode]


def id_of(*nodes: NamedNode) -> str:
    """Return the id of a node, or of a link's subject, predicate and object."""
    return base64.urlsafe_b64encode(" ".join(node.value for node in nodes).encode()).decode().rstrip("=")


def named_by(text: str) -> tuple[NamedNode, ...]:
    """Decode an id into its nodes, or into nothing if the text is no id."""
    with suppress(ValueError):
        nodes = tuple(map(NamedNode, base64.urlsafe_b64decode(text + "==").decode().split(" ")))
        if id_of(*nodes) == text:
            return nodes
    return ()


def statement_node(link: Link) -> NamedNode:
    """Name the `rdf:Statement` that carries a relationship's properties."""
    return iris.named("relationship", hashlib.sha256(id_of(*link).encode()).hexdigest()[:32])
