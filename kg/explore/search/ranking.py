"""Orders the hits of a search. Those that are well used or canonical get a small lift."""

import math
from collections.abc import Mapping

from pyoxigraph import NamedNode
from tantivy import Order, Query

from kg.explore.related.joins import linked_datasets
from kg.index.text.entries import Entry, entry_at
from kg.index.text.matching import Matcher, all_of, any_of, unscored
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

Ranked = tuple[float, Entry]
_LIFT = 0.04
"""The most that each of three signs adds to a score, as a share of it."""
_MANY_VIEWS, _MANY_USES = 50, 10
_LEADERS, _JOINED, _MOST_JOINED = 3, 0.3, 20
"""The tables that join a question's first few hits gain this share of their scores."""
_LIFTED = 50
"""How many of the best hits may be lifted, and as many of those that were viewed."""


def by_path(matcher: Matcher, query: Query, limit: int, offset: int) -> tuple[list[Ranked], int]:
    """Return a page of hits in the order of their paths, and the number of all."""
    searcher = matcher.searcher
    found = searcher.search(query, max(limit, 1), True, "order", min(offset, searcher.num_docs), Order.Asc)
    return [(0.0, entry_at(searcher, at)) for _, at in found.hits[:limit]], found.count  # type: ignore[attr-defined]


def by_score(
    view: GraphView, matcher: Matcher, query: Query, views: Mapping[str, int], limit: int, offset: int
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
    page = sorted(hits.values(), key=lambda hit: -hit[0])[offset:end]
    return [(score, entry_at(searcher, at)) for score, at in page], found.count  # type: ignore[attr-defined]


def with_joined(view: GraphView, matcher: Matcher, words: Query, allowed: Query) -> tuple[Query, dict[str, str]]:
    """Widen a question to the `allowed` tables that join its best hits, since its answer often spans several.

    Return the query, and the path of the hit that each such table joins.
    """
    bonuses, joins = [], dict[str, str]()
    for score, at in matcher.searcher.search(all_of([words, unscored(allowed)]), _LEADERS, count=False).hits:
        leader = entry_at(matcher.searcher, at)
        tables = [table.value for table in linked_datasets(view, NamedNode(leader.iri), _MOST_JOINED)]
        joins = dict.fromkeys(tables, leader.path or leader.name) | joins
        gaining = all_of([matcher.having("iri", [leader.iri, *tables]), allowed])
        bonuses.append(Query.const_score_query(gaining, score * _JOINED))
    return (any_of([words, Query.disjunction_max_query(bonuses)]) if joins else words), joins


def _lift(view: GraphView, iri: str, views: Mapping[str, int]) -> float:
    """Weigh an entity's views, the Datasets that are made from it, and its being made from no other."""
    node = NamedNode(iri)
    uses = len(view.quads(None, KG.upstream, node, _MANY_USES))
    is_canonical = uses > 0 and not any(view.has(each, RDF.type, KG.Dataset) for each in view.nodes(node, KG.upstream))
    return _LIFT * (_share(views.get(iri, 0), _MANY_VIEWS) + _share(uses, _MANY_USES) + is_canonical)


def _share(count: int, many: int) -> float:
    return min(math.log1p(count) / math.log1p(many), 1.0)
