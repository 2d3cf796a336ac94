"""Words as a query of the index, for one audience. The owner of the store and the query workers both use it."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import tantivy
from tantivy import Occur, Query

from kg.index.text.entries import ADMINISTRATORS, CONCEPT, WEIGHTS, Entry, entry_at
from kg.model.errors import BadInput
from kg.values import words

_UNIT = re.compile(r'"([^"]*)"|' + words.CHUNK.pattern)
_FILLERS = frozenset(("a", "an", "and", "by", "for", "in", "of", "on", "or", "the", "to", "with"))
_MOST_WORDS = 64
_MOST_CONCEPTS = 100
_MOST_SYNONYMS = 60
_MOST_TYPED = 40
_LONGEST_LABEL = 4
_WHOLE_NAME = 25.0
_INEXACT = 0.5


@dataclass
class ParsedQuery:
    """What a text was taken to mean, by which hits are explained."""

    words: set[str] = field(default_factory=set)
    phrases: list[list[str]] = field(default_factory=list)
    synonyms: list[list[str]] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)
    """Found nowhere, so taken as a typo or as the beginning of a word."""
    terms: dict[str, str] = field(default_factory=dict)
    """The label of each concept that the words name."""


def all_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Must, query) for query in queries])


def any_of(queries: Iterable[Query]) -> Query:
    return Query.boolean_query([(Occur.Should, query) for query in queries])


def unscored(query: Query) -> Query:
    return Query.const_score_query(query, 0.0)


class Matcher:
    def __init__(self, index: tantivy.Index, audiences: list[str]) -> None:
        self.schema, self.searcher = index.schema, index.searcher()
        self.parsed = ParsedQuery()
        self._sees_all = ADMINISTRATORS in audiences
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

    def every(self, query: Query) -> list[tuple[float, Entry]]:
        hits = self.searcher.search(query, max(self.count(query), 1), count=False).hits
        return [(score, entry_at(self.searcher, address)) for score, address in hits]

    def matching(self, text: str) -> Query:
        """The visible entries that hold every word, or what may stand for it."""
        if not text.strip():
            return self.visible
        units = [(found[1] or found[0], found[1] is not None) for found in _UNIT.finditer(text)]
        units = [unit for unit in units if words.parts(unit[0])]
        if sum(len(words.parts(unit)) for unit, _ in units) > _MOST_WORDS:
            raise BadInput(f"a search has at most {_MOST_WORDS} words", "Leave some out.")
        needed = [at for at, (unit, quoted) in enumerate(units) if quoted or unit.lower() not in _FILLERS]
        meanings = self._meanings(units)
        each = [self._unit(*units[at], meanings[at]) for at in needed or range(len(units))]
        named = Query.const_score_query(self.keyed("whole", [words.whole(text) or text.strip()]), _WHOLE_NAME)
        self.parsed.words.add(words.whole(text))
        return all_of([any_of([all_of(each), named]), self.visible])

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

    def _unit(self, unit: str, quoted: bool, meanings: list[Query]) -> Query:
        parts, compound = words.parts(unit), words.whole(unit)
        if quoted:
            self.parsed.phrases.append(parts)
            return self._anywhere(parts)
        self.parsed.words.update(parts, [compound])
        plain = [self._anywhere([part]) for part in parts]
        others = [*meanings, self._anywhere([compound])] if parts != [compound] else meanings
        if self._is_found(exact := any_of([all_of(plain), *others])):
            return exact
        forgiving = (
            query if self._is_found(query) else self._near(part) for part, query in zip(parts, plain, strict=True)
        )
        return all_of(forgiving)

    def _is_found(self, query: Query) -> bool:
        return bool(self.searcher.search(unscored(all_of([query, self.visible])), 1, count=False).hits)

    def _anywhere(self, phrase: list[str]) -> Query:
        fields = {
            name: Query.phrase_query(self.schema, name, [*phrase])
            if len(phrase) > 1
            else Query.term_query(self.schema, name, phrase[0], "freq")
            for name in WEIGHTS
        }
        if self._sees_all:
            return any_of(Query.boost_query(query, WEIGHTS[name]) for name, query in fields.items())
        # BM25 counts hidden entries too, so its scores would tell how many of them hold a word.
        holders = self.count(all_of([any_of(fields.values()), self.visible]))
        rarity = math.log(1 + self.count(self.visible) / (1 + holders))
        return any_of(Query.const_score_query(query, WEIGHTS[name] * rarity) for name, query in fields.items())

    def _near(self, word: str) -> Query:
        if len(word) < 3 or word.isdigit():
            return Query.empty_query()
        self.parsed.doubtful.append(word)
        ways = [(0, True), (1, False)] if len(word) > 3 else [(0, True)]
        return any_of(
            Query.const_score_query(Query.fuzzy_term_query(self.schema, name, word, typos, prefix=prefix), weight)
            for name, weight in WEIGHTS.items()
            for typos, prefix in ways
        )

    def _meanings(self, units: list[tuple[str, bool]]) -> list[list[Query]]:
        """For each word, what may stand for the labels of concepts that it is part of."""
        meanings: list[list[Query]] = [[] for _ in units]
        for start in range(len(units)):
            for end in range(start + 1, min(start + _LONGEST_LABEL, len(units)) + 1):
                if units[end - 1][1]:
                    break
                if concepts := self.concepts_named(" ".join(unit for unit, _ in units[start:end])):
                    expanded = self._expanded(concepts)
                    for at in range(start, end):
                        meanings[at].append(expanded)
        return meanings

    def _expanded(self, concepts: list[Entry]) -> Query:
        """Whatever has the concepts, or narrower ones, as its term or holds one of their labels."""
        found = {concept.iri: concept for concept in concepts}
        while concepts and len(found) < _MOST_CONCEPTS:
            listed = [iri for concept in concepts for iri in concept.keys.get("narrower", ())]
            below = any_of([self.keyed("broader", [concept.iri for concept in concepts]), self.having("iri", listed)])
            concepts = [concept for concept in self._concepts_with(below) if concept.iri not in found]
            found |= {concept.iri: concept for concept in concepts}
        labels = dict.fromkeys(label for concept in found.values() for label in concept.keys.get("synonym", ()))
        synonyms = [parts for label in labels if (parts := words.parts(label))][:_MOST_SYNONYMS]
        self.parsed.synonyms += synonyms
        self.parsed.terms |= {iri: concept.name for iri, concept in found.items()}
        tagged = any_of([self.keyed("term", found), self.keyed("domain", found)])
        spelt = Query.disjunction_max_query([self._anywhere(synonym) for synonym in synonyms] or [Query.empty_query()])
        return any_of([Query.const_score_query(tagged, WEIGHTS["term"]), Query.boost_query(spelt, _INEXACT)])

    def _concepts_with(self, query: Query) -> list[Entry]:
        hits = self.searcher.search(all_of([query, self._concepts]), _MOST_CONCEPTS, count=False).hits
        return [entry_at(self.searcher, address) for _, address in hits]
