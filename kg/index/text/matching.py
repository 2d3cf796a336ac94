"""Words as a query of the index, for one audience. The owner of the store and the query workers both use it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import tantivy
from tantivy import Occur, Query

from kg.index.text.entries import CONCEPT, WEIGHTS, Entry, entry_at
from kg.index.text.stems import LEVELS, stem, token
from kg.index.text.wording import Unit, Wording, wording_of
from kg.values import words

_MOST_CONCEPTS = 100
_MOST_SYNONYMS = 60
_MOST_TYPED = 40
_LONGEST_LABEL = 4
_WHOLE_NAME = 25.0
_INEXACT = 0.5
_AS_SPELT = 0.05
_ADJACENT = 0.3
_HEAVIEST = max(WEIGHTS.values())
_SHORTEST_TYPO_OF_SENTENCE = 6


@dataclass
class ParsedQuery:
    """What a text was taken to mean, by which hits are explained."""

    words: set[str] = field(default_factory=set)
    stems: set[str] = field(default_factory=set)
    phrases: list[list[str]] = field(default_factory=list)
    synonyms: list[list[str]] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)
    """Found nowhere, so taken as a typo or as the beginning of a word."""
    abbreviations: set[str] = field(default_factory=set)
    corrected: set[str] = field(default_factory=set)
    """What the doubtful words would be, had they a typo in the ending of a plural."""
    terms: dict[str, str] = field(default_factory=dict)
    """The label of each concept that the words name."""


class WordQueries(NamedTuple):
    """Some words as a query, and the queries that it is made of."""

    query: Query
    wording: Wording
    each: dict[Unit, Query]
    """For each word or phrase but the stop words."""
    named: Query
    """Finds what has all the words as a name, and so matches each."""
    required: tuple[Query, ...] = ()
    """The quoted phrases that even a partial match must have."""


def all_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0.0)


def favouring(needed: Query, favoured: list[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, needed), *((Occur.Should, query) for query in favoured)])


def by_field(fields: dict[str, Query], most: float) -> Query:
    """Score an entry by the weightiest field that matches."""
    return Query.disjunction_max_query(
        [Query.const_score_query(query, most * WEIGHTS[name] / _HEAVIEST) for name, query in fields.items()]
    )


class Matcher:
    def __init__(self, index: tantivy.Index, audiences: list[str]) -> None:
        self.schema, self.searcher = index.schema, index.searcher()
        self.parsed = ParsedQuery()
        audience, concept = self.having("audience", audiences), self.keyed("kind", [CONCEPT])
        self.visible = unscored(audience.and_must_not_match(concept))
        self._concepts = unscored(all_of([audience, concept]))

    def having(self, name: str, values: list[str]) -> Query:
        if len(values) == 1:
            return Query.term_query(self.schema, name, values[0], "basic")
        return Query.term_set_query(self.schema, name, values)

    def keyed(self, name: str, values: Iterable[str]) -> Query:
        return self.having("key", [f"{name}={value}" for value in values])

    def count(self, query: Query) -> int:
        return int(self.searcher.search(query, 1).count)  # type: ignore[attr-defined]

    def finds(self, query: Query) -> bool:
        return bool(self.searcher.search(unscored(all_of([query, self.visible])), 1, count=False).hits)

    def every(self, query: Query) -> list[tuple[float, Entry]]:
        hits = self.searcher.search(query, max(self.count(query), 1), count=False).hits
        return [(score, entry_at(self.searcher, address)) for score, address in hits]

    def matching(self, text: str) -> Query:
        """The visible entries that hold every word, or what may stand for it."""
        return self.queries(text).query if text.strip() else self.visible

    def queries(self, text: str) -> WordQueries:
        units, is_sentence = wording = wording_of(text)
        needed = {(unit.quoted, *words.parts(unit.text)): at for at, unit in enumerate(units) if unit.needed}
        meanings = self._meanings(units)
        each = {units[at]: self._unit(units[at], meanings[at], is_sentence) for at in needed.values()}
        named = Query.const_score_query(self.keyed("whole", [words.whole(text) or text.strip()]), _WHOLE_NAME)
        self.parsed.words.add(words.whole(text))
        full = any_of([favouring(all_of(each.values()), [*self.compounds(units).values()]), named])
        return WordQueries(all_of([full, self.visible]), wording, each, named)

    def concepts_named(self, label: str) -> list[Entry]:
        return self._concepts_with(self.keyed("whole", [words.whole(label)]))

    def concepts_holding(self, typed: str) -> list[Entry]:
        """Those with this label, then those with a label that begins so, then those with a label that holds it."""
        if not (letters := "".join(filter(str.isalnum, words.whole(typed)))[:_MOST_TYPED]):
            return []
        patterns = (f"whole={letters}", f"whole={letters}.+", f"whole=.+{letters}.*")
        found = (self._concepts_with(Query.regex_query(self.schema, "key", pattern)) for pattern in patterns)
        ordered = (each for some in found for each in sorted(some, key=lambda entry: (len(entry.name), entry.iri)))
        return list({concept.iri: concept for concept in ordered}.values())

    def _unit(self, unit: Unit, meanings: list[Query], in_sentence: bool) -> Query:
        parts, compound = words.parts(unit.text), words.whole(unit.text)
        if unit.quoted:
            self.parsed.phrases.append(parts)
            return self._phrase(parts)
        self.parsed.words.update(parts, [compound])
        plain = [self._word(part) for part in parts]
        others = [*meanings, self._word(compound)] if parts != [compound] else meanings
        if self.finds(exact := any_of([all_of(plain), *others])):
            return exact
        spelt = words.words_of(unit.text)
        return all_of(
            query if self.finds(query) else self._near(part, spelt, in_sentence)
            for part, query in zip(parts, plain, strict=True)
        )

    def compounds(self, units: list[Unit]) -> dict[tuple[Unit, Unit], Query]:
        """Find the names that two neighbouring words make, such as `fastfood` and `order_date`."""
        pairs = (pair for pair in pairwise(units) if all(unit.needed and not unit.quoted for unit in pair))
        compounds = {pair: words.whole(pair[0].text + pair[1].text) for pair in pairs}
        held = {pair: each for pair, each in compounds.items() if self._levels(stem(each))}
        return {pair: Query.boost_query(self._word(each), _ADJACENT) for pair, each in held.items()}

    def _levels(self, stemmed: str) -> dict[int, Query]:
        held = self.searcher.terms_with_prefix("stem", token(stemmed, ""))
        return {int(term.rpartition(":")[2]): self.having("stem", [term]) for term, _ in sorted(held)}

    def _word(self, word: str) -> Query:
        """Score a word by its rarity and its stem's weight, and a little more in a name that spells it so."""
        self.parsed.stems.add(stemmed := stem(word))
        levels = self._levels(stemmed)
        rarity = self.rarity(any_of(levels.values()))
        weighed = [Query.const_score_query(query, rarity * level / LEVELS) for level, query in levels.items()]
        as_spelt = Query.const_score_query(self.having("name", [word]), rarity * _AS_SPELT)
        return any_of([*weighed, as_spelt, *self._defined(stemmed, levels.values())])

    def _defined(self, stemmed: str, own: Iterable[Query]) -> list[Query]:
        """Find what lacks a word of its own, but carries a term whose definition holds it."""
        if not (many := self.searcher.doc_freq("key", f"defined={stemmed}")):
            return []
        carried = [self._carried] if many > _MOST_CONCEPTS else []
        found = self.every(all_of([self.keyed("defined", [stemmed]), self._concepts, *carried]))
        concepts = self._with_narrower([concept for _, concept in found])
        self.parsed.terms |= {iri: concept.name for iri, concept in concepts.items()}
        tagged, holders = self.keyed("term", list(concepts)), any_of(own)
        lacking, rarity = tagged.and_must_not_match(holders), self.rarity(any_of([tagged, holders]))
        direct = all_of([lacking, self.keyed("term", [concept.iri for _, concept in found])])
        # A narrower term counts for half.
        return [by_field({"description": each}, rarity / 2) for each in (lacking, direct)]

    @cached_property
    def _carried(self) -> Query:
        """Find the concepts that something has as a term."""
        return self.having(
            "iri", [key.removeprefix("term=") for key, _ in self.searcher.terms_with_prefix("key", "term=")]
        )

    def _phrase(self, phrase: list[str]) -> Query:
        fields = {
            name: Query.phrase_query(self.schema, name, [*phrase]) if len(phrase) > 1 else self.having(name, phrase)
            for name in WEIGHTS
        }
        return by_field(fields, self.rarity(any_of(fields.values())))

    def rarity(self, query: Query) -> float:
        """Return BM25's inverse document frequency among the entries that may be seen, so that it tells of no other."""
        holders = self.count(unscored(all_of([query, self.visible])))
        return math.log(1 + (self.population - holders + 0.5) / (holders + 0.5))

    @cached_property
    def population(self) -> int:
        return self.count(self.visible)

    def _near(self, word: str, spelt: tuple[str, ...], in_sentence: bool) -> Query:
        """Take a word for a typo or for the beginning of one. Most such words of a sentence are neither."""
        if len(word) < (_SHORTEST_TYPO_OF_SENTENCE if in_sentence else 3) or word.isdigit():
            return Query.empty_query()
        self.parsed.doubtful.append(word)
        plurals = sorted({each for typed in spelt if words.whole(typed) == word for each in words.plurals_near(typed)})
        self.parsed.corrected.update(plurals)
        ways = [(0, True), (1, False)] if len(word) > 3 else [(0, True)]

        def near(name: str) -> Query:
            fuzzy = [Query.fuzzy_term_query(self.schema, name, word, typos, prefix=prefix) for typos, prefix in ways]
            return any_of([*fuzzy, *(self.having(name, [plural]) for plural in plurals)])

        fields = {name: near(name) for name in (("name", "column") if in_sentence else WEIGHTS)}
        return by_field(fields, _INEXACT * math.log(2 + self.population))

    def _meanings(self, units: list[Unit]) -> list[list[Query]]:
        """For each word, what may stand for the labels of concepts that it is part of."""
        spans: dict[str, set[int]] = {}
        for start in range(len(units)):
            for end in range(start + 1, min(start + _LONGEST_LABEL, len(units)) + 1):
                if units[end - 1].quoted:
                    break
                if any(unit.needed for unit in units[start:end]):
                    label = words.whole(" ".join(unit.text for unit in units[start:end]))
                    spans.setdefault(label, set()).update(range(start, end))
        meanings: list[list[Query]] = [[] for _ in units]
        named = self._concepts_with(any_of(self.keyed("whole", [label]) for label in spans))
        for label, places in spans.items():
            if concepts := [concept for concept in named if label in concept.keys["whole"]]:
                expanded = self._expanded(concepts)
                for at in places:
                    meanings[at].append(expanded)
        return meanings

    def _with_narrower(self, concepts: list[Entry]) -> dict[str, Entry]:
        found = {concept.iri: concept for concept in concepts}
        while concepts and len(found) < _MOST_CONCEPTS:
            listed = [iri for concept in concepts for iri in concept.keys.get("narrower", ())]
            below = any_of([self.keyed("broader", [concept.iri for concept in concepts]), self.having("iri", listed)])
            concepts = [concept for concept in self._concepts_with(below) if concept.iri not in found]
            found |= {concept.iri: concept for concept in concepts}
        return found

    def _expanded(self, concepts: list[Entry]) -> Query:
        """Whatever has the concepts, or narrower ones, as its term or holds one of their labels."""
        found = self._with_narrower(concepts)
        labels = dict.fromkeys(label for concept in found.values() for label in concept.keys.get("synonym", ()))
        synonyms = [parts for label in labels if (parts := words.parts(label))][:_MOST_SYNONYMS]
        self.parsed.synonyms += synonyms
        self.parsed.terms |= {iri: concept.name for iri, concept in found.items()}
        tagged = any_of([self.keyed("term", found), self.keyed("domain", found)])
        spelt = Query.disjunction_max_query([self._phrase(synonym) for synonym in synonyms] or [Query.empty_query()])
        return any_of([by_field({"term": tagged}, self.rarity(tagged)), Query.boost_query(spelt, _INEXACT)])

    def _concepts_with(self, query: Query) -> list[Entry]:
        hits = self.searcher.search(all_of([query, self._concepts]), _MOST_CONCEPTS, count=False).hits
        return [entry_at(self.searcher, address) for _, address in hits]
