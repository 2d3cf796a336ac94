"""Runs a search, and returns a page of hits with the texts that made each match, and the facet counts of all."""

from collections import Counter

from pyoxigraph import NamedNode
from tantivy import Occur, Order, Query

from kg.api.filters import Filter, Search
from kg.api.search import FacetCount, Hit, Hits, Reason, Way
from kg.explore.related.similar import groups_of
from kg.explore.search.conditions import FilterCompiler, as_sparql, default_states, filters_of
from kg.explore.search.documents import PLACES, local_name
from kg.index.indexes import Indexes
from kg.index.text.entries import COUNTED, WEIGHTS, Entry, Passage, audiences_of, entry_at
from kg.index.text.matching import Matcher, ParsedQuery, unscored
from kg.infer.measures.versions.full_copies import older_copies
from kg.model.notation import iri
from kg.rdf.vocabulary import KG, PREFIXES
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.values import long_texts, words

_COUNTS = {name: {"terms": {"field": f"by_{name}", "size": 20, "segment_size": 1000}} for name in COUNTED}
_MOST_REASONS = 5
_EXCERPT = 160
_LEAD = 40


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
    if scope := compiler.scope(search):
        clauses.insert(0, (Occur.Must, unscored(scope.query)))
    words_match = (Occur.Must, matcher.matching(search.words))
    query = Query.boolean_query([words_match, *clauses])
    left_out = 0
    if default_states(search) == ("present",) and view.has(None, KG.supersededBy):
        older = (Occur.Must, matcher.keyed("is", ["superseded"]))
        left_out = matcher.count(Query.boolean_query([words_match, *clauses[:-1], older]))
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
            superseded=entry.keys["is"] == ["superseded"],
            older_copies=len(older_copies(view, NamedNode(entry.iri))) if entry.keys["is"] == ["present"] else 0,
            why=reasons_for(indexes.contents, entry, matcher.parsed) if search.words else [],
            similar=others[entry.iri],
        )
        for score, entry in page
    ]
    return Hits(results=results, total=total, facets=_facets(view, matcher, query), offset=offset, superseded=left_out)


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


def reasons_for(contents: ContentStore, entry: Entry, parsed: ParsedQuery) -> list[Reason]:
    """Explain a hit by its texts, the weightiest first. One that shows another word goes before one that repeats."""
    passages = _passages(contents, entry)
    known = _ways({word for passage in passages for word in passage.words.split()}, parsed)
    first, repeats, shown = [], [], set[str]()
    for passage in passages:
        if not known.keys().isdisjoint(held := passage.words.split()) and (ways := _ways(set(held), parsed)):
            if not shown.issuperset(ways):
                first.append((passage, ways))
            elif passage.field != "path":
                repeats.append((passage, ways))
            shown.update(ways)
        if len(first) >= _MOST_REASONS:
            break
    reasons = [_reason(passage, ways) for passage, ways in (first + repeats)[:_MOST_REASONS]]
    tagged = {
        parsed.terms[iri] for name in ("term", "domain") for iri in entry.keys.get(name, ()) if iri in parsed.terms
    }
    reasons += [Reason(field="term", text=label, ranges=[(0, len(label))], way="term") for label in sorted(tagged)]
    return reasons[:_MOST_REASONS] or _named(entry, parsed)


def _passages(contents: ContentStore, entry: Entry) -> list[Passage]:
    passages = sorted(entry.passages, key=lambda passage: -WEIGHTS[passage.field])
    if entry.document:
        texts = long_texts.unpacked(contents.text(NamedNode(entry.document)))
        passages += [Passage("text", text, column, words.indexed(text)) for column, text in texts.items()]
    return passages


def _ways(held: set[str], parsed: ParsedQuery) -> dict[str, Way]:
    ways: dict[str, Way] = {word: "thesaurus" for each in parsed.synonyms if held.issuperset(each) for word in each}
    for doubtful in parsed.doubtful:
        if len(doubtful) > 3:
            ends = (doubtful[0], doubtful[-1])  # one typo leaves the first letter or the last
            near = [word for word in held if word[0] == ends[0] or word[-1] == ends[1]]
            ways |= {word: "typo" for word in near if words.one_typo_apart(word, doubtful)}
        ways |= {word: "prefix" for word in held if word.startswith(doubtful)}
    quoted = (word for each in parsed.phrases if held.issuperset(each) for word in each)
    return ways | dict.fromkeys((*quoted, *(held & parsed.words)), "word")


def _reason(passage: Passage, ways: dict[str, Way]) -> Reason:
    found: list[words.Word] = []
    for word in words.located(passage.text):
        if word.text in ways:
            found.append(word)
        elif found and word.start > found[0].start + _EXCERPT:
            break
    found.sort(key=lambda word: word.start)
    start = max(found[0].start - _LEAD, 0) if len(passage.text) > _EXCERPT else 0
    text, ranges = passage.text[start : start + _EXCERPT], list[tuple[int, int]]()
    for word in found:
        begin, end = word.start - start, min(word.end - start, len(text))
        if ranges and begin <= ranges[-1][1]:
            ranges[-1] = (ranges[-1][0], max(end, ranges[-1][1]))
        elif begin < end:
            ranges.append((begin, end))
    return Reason(field=passage.field, text=text, ranges=ranges, way=ways[found[0].text], column=passage.column)


def _named(entry: Entry, parsed: ParsedQuery) -> list[Reason]:
    """Match a whole name that was typed without its spaces."""
    names = (each for each in entry.passages if each.field in ("name", "column"))
    return [
        Reason(field=each.field, text=each.text, ranges=[(0, len(each.text))], way="word", column=each.column)
        for each in names
        if not parsed.words.isdisjoint(map(words.whole, (each.text, each.text.rpartition(".")[0] or each.text)))
    ][:1]
