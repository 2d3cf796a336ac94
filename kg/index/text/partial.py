"""Loosens the query for some words to one for their partial matches."""

from collections import defaultdict
from collections.abc import Iterator

from tantivy import Query

from kg.index.text.matching import Matcher, WordQueries, all_of, any_of, by_field, favouring
from kg.index.text.wording import Unit
from kg.values import words

_ABBREVIATED = 0.5
_SHORTEST_START = 4
_INITIALS = range(3, 6)


def loosened(matcher: Matcher, asked: WordQueries, filters: Query) -> WordQueries:
    """Ask for every quoted phrase or, if there is none, for any word. A name may also abbreviate words.

    A question often quotes a value, and few values are indexed. So a sentence needs only those of its phrases that
    something within the filters holds.
    """
    each, units = dict(asked.each), asked.wording.units
    for short, meant in _abbreviations(matcher, units).items():
        fields = {name: matcher.having(name, [short]) for name in ("name", "column")}
        query = by_field(fields, _ABBREVIATED * matcher.rarity(any_of(fields.values())) / len(meant))
        matcher.parsed.abbreviations.add(short)
        each |= {unit: Query.disjunction_max_query([each[unit], query]) for unit in meant if unit in each}
    compounds = matcher.compounds(units)
    needed, favoured = list[Query](), [*compounds.values()]
    for unit, query in each.items():
        is_needed = unit.quoted and (not asked.wording.is_sentence or matcher.finds(all_of([filters, *needed, query])))
        (needed if is_needed else favoured).append(query)
    partial = favouring(all_of(needed), favoured) if needed else any_of(favoured)
    for pair, query in compounds.items():
        each |= {unit: any_of([each[unit], query]) for unit in pair if unit in each}
    return asked._replace(
        query=all_of([any_of([partial, asked.named]), matcher.visible]), each=each, required=tuple(needed)
    )


def _abbreviations(matcher: Matcher, units: list[Unit]) -> dict[str, set[Unit]]:
    """Find the words of names that may be short for some of the units."""
    found = defaultdict(set)
    for short, meant in _shortenings([unit for unit in units if unit.needed and not unit.quoted]):
        if matcher.searcher.doc_freq("name", short) or (len(meant) == 1 and matcher.searcher.doc_freq("column", short)):
            found[short].update(meant)
    return found


def _shortenings(units: list[Unit]) -> Iterator[tuple[str, list[Unit]]]:
    """Yield the beginnings of each word, such as `temp`, and the initials of each run of words."""
    for at, unit in enumerate(units):
        if (word := words.whole(unit.text)).isalpha():
            yield from ((word[:end], [unit]) for end in range(_SHORTEST_START, len(word) - 1))
        for run in (units[at : at + length] for length in _INITIALS if at + length <= len(units)):
            yield words.whole("".join(each.text[0] for each in run)), run
