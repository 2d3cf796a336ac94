"""Blank nodes again, for readers that expect them: the reverse of `skolemise`."""

import re
from collections.abc import Iterable
from typing import Any

from pyoxigraph import BlankNode, NamedNode, Quad

from kg.ingest.rdf.skolem import ANONYMOUS

_MINTED = re.compile(rf"(?:^{ANONYMOUS}|[#&]node=)([0-9a-f]{{24}})$")


def unskolemise(quads: Iterable[Quad]) -> list[Quad]:
    return [Quad(_blank(quad.subject), quad.predicate, _blank(quad.object), quad.graph_name) for quad in quads]


def _blank(term: Any) -> Any:
    minted = isinstance(term, NamedNode) and _MINTED.search(term.value)
    return BlankNode(f"b{minted[1]}") if minted else term
