"""Runs a search, and returns a page of hits with the texts that made each match, and the facet counts of all."""

from collections import Counter
from collections.abc import Mapping
from functools import cache

from pyoxigraph import NamedNode
from tantivy import Occur, Query

from kg.api.filters import Filter, Kind, Match, Search
from kg.api.search import FacetCount, Hit, Hits
from kg.explore.related.similar import groups_of
from kg.explore.search.conditions import FilterCompiler, as_sparql, default_states, filters_of
from kg.explore.search.documents import PLACES, local_name
from kg.explore.search.meaning import fault_notice, fused
from kg.explore.search.notices import misread_words, partly_indexed, unknown_values
from kg.explore.search.ranking import Ranked, by_path, by_score, with_joined
from kg.explore.search.reasons import reasons_for
from kg.explore.search.status_weights import weighed_by_status
from kg.explore.stewardship import Stewards
from kg.index.indexes import Indexes
from kg.index.text.entries import COUNTED, audiences_of, entry_at
from kg.index.text.matching import Matcher, all_of, any_of, unscored
from kg.index.text.partial import loosened
from kg.infer.measures.versions.full_copies import older_copies
from kg.model.notation import iri
from kg.model.plain_text import clipped
from kg.rdf.vocabulary import DCT, KG, PREFIXES, RDFS
from kg.store.graph.view import GraphView

_LONGEST_DESCRIPTION = 300
_COUNTS = {name: {"terms": {"field": f"by_{name}", "size": 20, "segment_size": 1000}} for name in COUNTED}


def find(
    view: GraphView,
    indexes: Indexes,
    search: Search,
    limit: int = 10,
    offset: int = 0,
    diverse: bool = False,
    *,
    match: Match = "best",
    views: Mapping[str, int] | None = None,
) -> Hits:
    """Search, best hit first; without words, in the order of paths. `diverse` keeps the first hit of each cluster.

    `views` counts how often each IRI was viewed.
    """
    matcher = matcher_for(view, indexes)
    clauses = _clauses(compiler := FilterCompiler(view, indexes, matcher), search)
    has_older = default_states(search) == ("present",) and view.has(None, KG.supersededBy)

    def filtered(words: Query) -> Query:
        return Query.boolean_query([(Occur.Must, words), *clauses])

    def older(words: Query) -> int:
        state = (Occur.Must, matcher.keyed("is", ["superseded"]))
        return matcher.count(Query.boolean_query([(Occur.Must, words), *clauses[:-1], state])) if has_older else 0

    asked = matcher.queries(search.words) if search.words else None
    words, partial, notice = asked.query if asked else matcher.visible, False, None
    if asked and asked.each and match == "best":
        partial = asked.wording.is_sentence or not (matcher.finds(filtered(words)) or older(words))
        notice = fault_notice(indexes.meaning.model.evident_fault())
    if asked and partial and (len(asked.each) > 1 or asked.wording.is_sentence):
        asked = loosened(matcher, asked, filtered(matcher.visible))
        words = asked.query
    left_out, joins, unjoined = older(words), dict[str, str](), dict[str, Query]()
    if asked and partial and not all(unit.quoted for unit in asked.each):
        allowed = filtered(all_of([matcher.visible, *asked.required]))
        words, notice = fused(indexes.meaning, matcher, search.words, words, allowed)
        unjoined = {search.words: words}
        if asked.wording.is_sentence:
            words, joins = with_joined(view, matcher, words, allowed)
    query = filtered(words)

    def page_of(limit: int, offset: int) -> tuple[list[Ranked], int]:
        if asked:
            return by_score(view, matcher, weighed_by_status(view, matcher, query), views or {}, limit, offset)
        return by_path(matcher, query, limit, offset)

    others = Counter[str]()
    if diverse:
        every, others = _one_per_group(groups_of(view, indexes), page_of(matcher.searcher.num_docs, 0)[0])
        page, total = every[offset : offset + limit], len(every)
    else:
        page, total = page_of(limit, offset)
    each = {unit.text: any_of([query, asked.named]) for unit, query in asked.each.items()} if asked else {}
    matched = _words_matched(matcher, each, [entry.iri for _, entry in page])
    found_itself = _words_matched(matcher, unjoined, [entry.iri for _, entry in page if entry.iri in joins])
    stewards = Stewards(view)
    results = [
        Hit(
            iri=entry.iri,
            path=entry.path,
            score=round(score, 4),
            kind=entry.kind,
            name=entry.name,
            description=_description(view, NamedNode(entry.iri)),
            stewardship=stewards.of(NamedNode(entry.iri)),
            deleted=entry.keys["is"] == ["deleted"],
            superseded=entry.keys["is"] == ["superseded"],
            older_copies=len(older_copies(view, NamedNode(entry.iri))) if entry.keys["is"] == ["present"] else 0,
            matched=matched[entry.iri],
            missing=[word for word in each if word not in matched[entry.iri]],
            partial=len(matched[entry.iri]) < len(each),
            by_meaning=partial and not matched[entry.iri] and found_itself.get(entry.iri) != [],
            joins=joins.get(entry.iri),
            why=reasons_for(indexes.contents, entry, matcher.parsed) if search.words else [],
            similar=others[entry.iri],
        )
        for score, entry in page
    ]
    facets, partial = _facets(view, matcher, unscored(query)), partial and total > 0
    unsearched = partly_indexed(matcher, filtered(matcher.visible), query) if asked else None
    notice = " ".join(filter(None, (*_slips(view, matcher, compiler, search, total), notice, unsearched))) or None
    return Hits(
        results=results, total=total, facets=facets, offset=offset, superseded=left_out, partial=partial, notice=notice
    )


def every_hit(view: GraphView, indexes: Indexes, search: Search, kinds: tuple[Kind, ...]) -> list[NamedNode]:
    """List all the hits of some kinds that have every word, in the order of their paths."""
    matcher = matcher_for(view, indexes)
    words = matcher.queries(search.words).query if search.words else matcher.visible
    clauses = _clauses(FilterCompiler(view, indexes, matcher), search)
    query = Query.boolean_query([(Occur.Must, words), (Occur.Must, matcher.keyed("kind", kinds)), *clauses])
    return [NamedNode(entry.iri) for _, entry in by_path(matcher, query, matcher.count(query), 0)[0]]


def slips_in(view: GraphView, indexes: Indexes, search: Search) -> list[str]:
    """List the notices of misspelt filters and values, for a search whose hits are acted on and not shown."""
    matcher = matcher_for(view, indexes)
    return _slips(view, matcher, FilterCompiler(view, indexes, matcher), search, 0)


def _slips(view: GraphView, matcher: Matcher, compiler: FilterCompiler, search: Search, total: int) -> list[str]:
    in_use = cache(lambda: _facets(view, matcher, matcher.visible))
    return [*misread_words(search.words), *unknown_values(compiler, matcher, search, total, in_use)]


def _clauses(compiler: FilterCompiler, search: Search) -> list[tuple[Occur, Query]]:
    clauses = [
        (Occur.MustNot if each.negated else Occur.Must, unscored(compiler.of(each).query))
        for each in filters_of(search)
    ]
    if scope := compiler.scope(search):
        clauses.insert(0, (Occur.Must, unscored(scope.query)))
    return clauses


def sparql_of(view: GraphView, indexes: Indexes, search: Search, scored: bool = True) -> str:
    """Translate a search to a SPARQL query whose `?entity` is every hit that has all the words."""
    return as_sparql(view, indexes, matcher_for(view, indexes), search, scored)


def matcher_for(view: GraphView, indexes: Indexes) -> Matcher:
    return Matcher(indexes.text.refresh(), audiences_of(view.graphs))


def _description(view: GraphView, node: NamedNode) -> str | None:
    text = view.text(node, DCT.description) or view.text(node, RDFS.comment)
    return text and clipped(text, _LONGEST_DESCRIPTION)


def _words_matched(matcher: Matcher, each: dict[str, Query], iris: list[str]) -> dict[str, list[str]]:
    """List the words that each of some entities matches."""
    matched: dict[str, list[str]] = {iri: [] for iri in iris}
    shown, searcher = all_of([matcher.having("iri", iris), matcher.visible]), matcher.searcher
    iri_at: dict[tuple[int, int], str] = {}
    for word, query in each.items() if iris else ():
        for _, address in searcher.search(unscored(all_of([shown, query])), len(iris), count=False).hits:
            if (at := (address.segment_ord, address.doc)) not in iri_at:
                iri_at[at] = entry_at(searcher, address).iri
            matched[iri_at[at]].append(word)
    return matched


def _one_per_group(groups: dict[str, str], hits: list[Ranked]) -> tuple[list[Ranked], Counter[str]]:
    firsts, others = dict[str, Ranked](), Counter[str]()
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
