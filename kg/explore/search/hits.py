"""A search: words and filters in, a page of explained hits and the counts of all of them out."""

from collections import Counter

from tantivy import Occur, Order, Query

from kg.api.filters import Filter, Search
from kg.api.search import FacetCount, Hit, Hits
from kg.explore.search.conditions import FilterCompiler, as_sparql, filters_of
from kg.explore.search.documents import PLACES, local_name
from kg.explore.search.reasons import reasons_for
from kg.explore.similar_clusters import groups_of
from kg.index.indexes import Indexes
from kg.index.text.entries import COUNTED, Entry, audiences_of
from kg.index.text.layout import entry_at
from kg.index.text.matching import Matcher, unscored
from kg.model.notation import iri
from kg.rdf.vocabulary import PREFIXES
from kg.store.graph.view import GraphView

_COUNTS = {name: {"terms": {"field": f"by_{name}", "size": 20, "segment_size": 1000}} for name in COUNTED}


def find(
    view: GraphView, indexes: Indexes, search: Search, limit: int = 10, offset: int = 0, diverse: bool = False
) -> Hits:
    """Search, best hit first; without words, in the order of paths. `diverse` keeps the first hit of each cluster."""
    matcher = matcher_for(view, indexes)
    compiler = FilterCompiler(view, indexes, matcher)
    clauses = [
        (Occur.MustNot if each.negated else Occur.Must, unscored(compiler.of(each).query))
        for each in filters_of(search)
    ]
    query = Query.boolean_query([(Occur.Must, matcher.matching(search.words)), *clauses])
    others = Counter[str]()
    if diverse:
        every, others = _one_per_group(
            groups_of(view, indexes), _page(matcher, query, search, matcher.searcher.num_docs, 0)[0]
        )
        page, total = every[offset : offset + limit], len(every)
    else:
        page, total = _page(matcher, query, search, limit, offset)
    results = [
        Hit(
            iri=entry.iri,
            path=entry.path,
            score=round(score, 4),
            kind=entry.kind,
            name=entry.name,
            deleted=entry.keys["is"] == ["deleted"],
            why=reasons_for(indexes.contents, entry, matcher.parsed) if search.words else [],
            similar=others[entry.iri],
        )
        for score, entry in page
    ]
    return Hits(results=results, total=total, facets=_facets(view, matcher, query), offset=offset)


def sparql_of(view: GraphView, indexes: Indexes, search: Search) -> str:
    """Translate a search to a SPARQL query whose `?entity` is every hit."""
    return as_sparql(view, indexes, matcher_for(view, indexes), search)


def matcher_for(view: GraphView, indexes: Indexes) -> Matcher:
    return Matcher(indexes.text.refresh(), audiences_of(view.graphs))


def _page(
    matcher: Matcher, query: Query, search: Search, limit: int, offset: int
) -> tuple[list[tuple[float, Entry]], int]:
    searcher = matcher.searcher
    order, skipped = None if search.words else "order", min(offset, searcher.num_docs)
    found = searcher.search(query, max(limit, 1), True, order, skipped, Order.Asc if order else Order.Desc)
    page = [(0.0 if order else score, entry_at(searcher, address)) for score, address in found.hits[:limit]]
    return page, found.count  # type: ignore[attr-defined]


def _one_per_group(
    groups: dict[str, str], hits: list[tuple[float, Entry]]
) -> tuple[list[tuple[float, Entry]], Counter[str]]:
    firsts, others = dict[str, tuple[float, Entry]](), Counter[str]()
    for hit in hits:
        first = firsts.setdefault(groups.get(hit[1].iri, hit[1].iri), hit)
        others[first[1].iri] += first is not hit
    return list(firsts.values()), others


def _facets(view: GraphView, matcher: Matcher, query: Query) -> dict[str, list[FacetCount]]:
    counted = matcher.searcher.aggregate(query, _COUNTS)
    facets = {}
    for name in COUNTED:
        buckets = sorted((-each["doc_count"], str(each["key"])) for each in counted[name]["buckets"] if each["key"])
        facets[name] = [_count(view, name, key, -count) for count, key in buckets]
    return facets


def _count(view: GraphView, name: str, key: str, count: int) -> FacetCount:
    shown = asked = key
    if name in PLACES or name == "domain":
        if key.startswith(("urn:kg:", PREFIXES["domain"])) and not key.startswith("urn:kg:node:"):
            shown = asked = local_name(key)
        else:
            shown = view.label(iri(key))
    return FacetCount(shown, count, str(Filter(name, (asked,))))  # type: ignore[arg-type]
