"""Orders the hits of a search. Those that are well used or canonical get a small lift."""

import math
from collections.abc import Iterator, Mapping

from pyoxigraph import NamedNode
from tantivy import Order, Query

from kg.explore.related.joins import linked_datasets
from kg.index.text.entries import Entry, entry_at
from kg.index.text.matching import Matcher, all_of, unscored
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

Ranked = tuple[float, Entry]
_LIFT = 0.04
"""The most that each of three signs adds to a score, as a share of it."""
_MANY_VIEWS, _MANY_USES = 50, 10
_LEADERS, _JOINED, _BESIDE, _BEHIND = 3, 0.4, 0.3, 0.95
"""A question often spans tables. The neighbours of its first matches gain a share of their scores, and stay behind."""
_SMALL_FOLDER = 20
_LIFTED = 50
"""How many of the best hits may be lifted, and as many of those that were viewed."""


def by_path(matcher: Matcher, query: Query, limit: int, offset: int) -> tuple[list[Ranked], int]:
    """Return a page of hits in the order of their paths, and the number of all."""
    searcher = matcher.searcher
    found = searcher.search(query, max(limit, 1), True, "order", min(offset, searcher.num_docs), Order.Asc)
    return [(0.0, entry_at(searcher, at)) for _, at in found.hits[:limit]], found.count  # type: ignore[attr-defined]


def by_score(
    view: GraphView, matcher: Matcher, query: Query, views: Mapping[str, int], limit: int, offset: int, partial: bool
) -> tuple[list[Ranked], int]:
    """Return a page of hits, the best first, and the number of all."""
    searcher, end = matcher.searcher, min(offset + limit, matcher.searcher.num_docs)
    found = searcher.search(query, max(end, _LIFTED))
    liftable = found.hits[:_LIFTED]
    if views and len(liftable) == _LIFTED:
        viewed = all_of([query, unscored(matcher.having("iri", list(views)))])
        liftable += searcher.search(viewed, _LIFTED, count=False).hits
    hits = {(at.segment_ord, at.doc): (score, at) for score, at in found.hits}
    least = found.hits[end - 1][0] if 0 < end <= len(found.hits) else 0
    for score, at in liftable if limit else ():
        if score * (1 + 3 * _LIFT) >= least:
            hits[at.segment_ord, at.doc] = (score * (1 + _lift(view, entry_at(searcher, at).iri, views)), at)
    for leader, at in found.hits[:_LEADERS] if partial and limit else ():
        for share, tables in _neighbours(view, matcher, entry_at(searcher, at)):
            for score, other in searcher.search(all_of([query, unscored(tables)]), _LIFTED, count=False).hits:
                key, raised = (other.segment_ord, other.doc), min(score + share * leader, _BEHIND * leader)
                hits[key] = (max(hits.get(key, (score, other))[0], raised), other)
    page = sorted(hits.values(), key=lambda hit: -hit[0])[offset:end]
    return [(score, entry_at(searcher, at)) for score, at in page], found.count  # type: ignore[attr-defined]


def _neighbours(view: GraphView, matcher: Matcher, entry: Entry) -> Iterator[tuple[float, Query]]:
    """Yield the tables that join a hit and those in its folder, each with their share of its score."""
    if tables := linked_datasets(view, NamedNode(entry.iri), _LIFTED):
        yield _JOINED, matcher.having("iri", [table.value for table in tables])
    beside = all_of([matcher.keyed("in", entry.keys.get("in", ())), matcher.visible])
    if 1 < matcher.count(beside) <= _SMALL_FOLDER:
        yield _BESIDE, beside


def _lift(view: GraphView, iri: str, views: Mapping[str, int]) -> float:
    """Weigh an entity's views, the Datasets that are made from it, and its being made from no other."""
    node = NamedNode(iri)
    uses = len(view.quads(None, KG.upstream, node, _MANY_USES))
    is_canonical = uses > 0 and not any(view.has(each, RDF.type, KG.Dataset) for each in view.nodes(node, KG.upstream))
    return _LIFT * (_share(views.get(iri, 0), _MANY_VIEWS) + _share(uses, _MANY_USES) + is_canonical)


def _share(count: int, many: int) -> float:
    return min(math.log1p(count) / math.log1p(many), 1.0)
