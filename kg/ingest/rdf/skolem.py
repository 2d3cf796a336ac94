"""Names blank nodes by what is said of them, whatever their labels or the order of the text, and reverses that."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from pyoxigraph import BlankNode, NamedNode, Quad

from kg.rdf import iris
from kg.rdf.vocabulary import KG

ANONYMOUS = "urn:kg:node:"
_ROUNDS = 3

Row = tuple[Any, ...]
"""The four terms of a quad."""
_MINTED = re.compile(rf"(?:^{ANONYMOUS}|[#&]node=)([0-9a-f]{{24}})$")


def skolemise(quads: Iterable[Quad], salt: str = "") -> list[Quad]:
    """Replace each blank node with an IRI. A fresh salt gives fresh IRIs.

    Blank nodes that hang off a resource are named under its IRI, and two documents share them only where both say
    exactly the same of that resource. The names of all others depend on the whole document.
    """
    ground: list[Quad] = []
    mentions: dict[BlankNode, list[Row]] = defaultdict(list)
    rows = []
    for quad in dict.fromkeys(quads):
        if BlankNode in (type(quad.subject), type(quad.object), type(quad.graph_name)):
            rows.append(row := (quad.subject, quad.predicate, quad.object, quad.graph_name))
            for node in _blanks(row):
                mentions[node].append(row)
        else:
            ground.append(quad)
    names = _names(ground, mentions, salt)
    named: list[Row] = [tuple(names[term] if type(term) is BlankNode else term for term in row) for row in rows]
    return ground + [Quad(*row) for row in named]


def _names(ground: list[Quad], mentions: dict[BlankNode, list[Row]], salt: str) -> dict[BlankNode, NamedNode]:
    clusters = [_ordered(cluster, mentions) for cluster in _clusters(mentions)]
    digests = [_cluster_digest(cluster, mentions) for cluster in clusters]
    unanchored = any(None in cluster.values() for cluster in clusters)
    document = _digest(sorted([*map(str, ground), *digests])) if unanchored else ""
    copies: Counter[str] = Counter()
    names = {}
    for cluster, digest in zip(clusters, digests, strict=True):
        copies[digest] += 1
        for place, (node, anchor) in enumerate(cluster.items()):
            key = _digest([salt, "" if anchor else document, digest, f"{copies[digest]} {place}"])
            names[node] = iris.within(anchor, "node", key) if anchor else NamedNode(ANONYMOUS + key)
    return names


def _clusters(mentions: dict[BlankNode, list[Row]]) -> Iterable[list[BlankNode]]:
    seen = set()
    for start in mentions:
        if start not in seen:
            seen.add(start)
            cluster = [start]
            for node in cluster:
                fresh = {other for row in mentions[node] for other in _blanks(row)} - seen
                seen |= fresh
                cluster += fresh
            yield cluster


def _ordered(cluster: list[BlankNode], mentions: dict[BlankNode, list[Row]]) -> dict[BlankNode, NamedNode | None]:
    """Order connected blank nodes by what is said of them, and give each the resource that it hangs off."""
    anchors = {node: _anchor(node, mentions[node]) for node in cluster}
    if len(cluster) == 1:
        return anchors
    colours = dict.fromkeys(cluster, "")
    for _ in range(_ROUNDS):
        colours = {node: _digest(sorted(_line(row, colours, node) for row in mentions[node])) for node in cluster}
        if len(set(colours.values())) == len(cluster):
            break
    # Walking outwards from the rarest node tells apart what a few rounds cannot, such as the cells of a long list.
    sharing = Counter(colours.values())
    queue = [min(cluster, key=lambda node: (anchors[node] is None, sharing[colours[node]], colours[node]))]
    ordered = {queue[0]: anchors[queue[0]]}
    for node in queue:
        for _, row in sorted(((_line(row, colours, node), row) for row in mentions[node]), key=lambda pair: pair[0]):
            for other in _blanks(row):
                if other not in ordered:
                    ordered[other] = anchors[other] or ordered[node]
                    queue.append(other)
    return ordered


def _anchor(node: BlankNode, rows: list[Row]) -> NamedNode | None:
    above = (row[0] for row in rows if row[2] == node and type(row[0]) is NamedNode)
    return min((each for each in above if not each.value.startswith(KG.IRI)), key=str, default=None)


def _cluster_digest(cluster: Iterable[BlankNode], mentions: dict[BlankNode, list[Row]]) -> str:
    places = {node: str(place) for place, node in enumerate(cluster)}
    return _digest(sorted(_line(row, places) for node in places for row in mentions[node]))


def _line(row: Row, labels: dict[BlankNode, str], focus: BlankNode | None = None) -> str:
    return " ".join(
        [("*" if term == focus else f"_:{labels[term]}") if type(term) is BlankNode else str(term) for term in row]
    )


def _blanks(row: Row) -> list[BlankNode]:
    return [term for term in row if type(term) is BlankNode]


def _digest(lines: list[str]) -> str:
    return hashlib.blake2b("\n".join(lines).encode(), digest_size=12).hexdigest()


def unskolemise(quads: Iterable[Quad]) -> list[Quad]:
    return [Quad(_blank(quad.subject), quad.predicate, _blank(quad.object), quad.graph_name) for quad in quads]


def _blank(term: Any) -> Any:
    minted = isinstance(term, NamedNode) and _MINTED.search(term.value)
    return BlankNode(f"b{minted[1]}") if minted else term
