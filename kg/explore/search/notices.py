"""Tells a searcher where the text was probably not read as it was meant, or the answer may be incomplete."""

import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches

from msgspec.structs import replace
from tantivy import Occur, Query

from kg.api.filters import FILTER_NAMES, ORDERED, Search
from kg.api.search import FacetCount
from kg.explore.search.conditions import FilterCompiler
from kg.explore.search.ranking import by_path
from kg.index.text.matching import Matcher, unscored
from kg.rdf.spelling import nearest
from kg.rdf.vocabulary import PREFIXES

_BY_NAME = frozenset(
    ("area", "project", "type", "catalog", "format", "keyword", "column", "facet", "under", "term", "process", "agent")
) | {"owner"}
_LIKE_A_FILTER = re.compile(r'"[^"]*"|(?<!\S)-?([A-Za-z]{3,20})(:|!=|=[<>]?)[^\s/]\S*')
_NAMED = 3
_OPERATORS = {"NOT": "Write -WORD to leave a word out.", "OR": "Write column:a,b for either value of a filter."}


def misread_words(words: str) -> Iterator[str]:
    """Name the words that look like a filter or an operator, and are neither."""
    for found in _LIKE_A_FILTER.finditer(words):
        name = (found[1] or "").lower()
        if name not in PREFIXES and (close := get_close_matches(name, FILTER_NAMES, 1, 0.8)):
            form = f"{close[0]}>=VALUE" if close[0] in ORDERED else f"{close[0]}:VALUE"
            remedy = f"-{close[0]}:VALUE" if found[2] == "!=" else form
            yield f"{found[0]} is no filter, and was taken as words. Write {remedy}."
    between = re.sub(r'"[^"]*"', '""', words).split()[:-1] if not words.isupper() else []
    yield from (f"{word} was taken as a word. {advice}" for word, advice in _OPERATORS.items() if word in between)


def unknown_values(
    compiler: FilterCompiler,
    matcher: Matcher,
    search: Search,
    total: int,
    in_use: Callable[[], dict[str, list[FacetCount]]],
) -> Iterator[str]:
    """Name the values of filters that nothing readable has. A lone one is known to be right if there are hits."""
    for asked in search.filters:
        if asked.field not in _BY_NAME or (total and not asked.negated and len(asked.values) == 1):
            continue
        for value in asked.values:
            one = replace(asked, values=(value,), negated=False)
            if not matcher.finds(compiler.of(one).query):
                filters = {each.value: each.filter for each in in_use().get(asked.field, ())}
                close = nearest(value, filters, 0.75) if one.field != "facet" else None
                yield f"Nothing has {one}." + (f" Did you mean {filters[close]}?" if close else "")


def partly_indexed(matcher: Matcher, allowed: Query, found: Query) -> str | None:
    """Name the Datasets that pass the filters and are no hits, but have more text than the index holds."""
    if not matcher.finds(cut := matcher.keyed("text", ["cut"])):
        return None
    missed = Query.boolean_query([(Occur.Must, cut), (Occur.Must, allowed), (Occur.MustNot, found)])
    some, total = by_path(matcher, unscored(missed), _NAMED, 0)
    names = ", ".join(entry.path or entry.name for _, entry in some)
    if total > _NAMED:
        names += f" and {total - _NAMED:,} more"
    return f"Only part of the text of {names} is indexed, and the rest may hold these words." if total else None
