"""Scores the properties, concepts and classes of a column: by itself, and then by what its table is about."""

from collections.abc import Callable, Mapping
from itertools import islice

from kg.api.profile import ColumnProfile
from kg.explore.suggestions.clues import Candidates
from kg.explore.suggestions.labels import Match
from kg.explore.suggestions.meanings import Meanings, spoken
from kg.explore.suggestions.outline import Outline
from kg.explore.suggestions.ranges import Holds, datatype_holds, fitting_range
from kg.explore.suggestions.terms import Vocabulary

_TIMES = ("dates", "years")
_LIKELY = 0.5


class ColumnScorer:
    def __init__(
        self, vocabulary: Vocabulary, meanings: Meanings | None, outline: Outline, label: Callable[[str], str]
    ) -> None:
        self._vocabulary, self._terms = vocabulary, vocabulary.terms
        self._meanings, self._outline, self._label = meanings, outline, label

    def by_itself(self, column: ColumnProfile) -> Candidates:
        outline, found = self._outline, Candidates(self._vocabulary, self._meanings, properties=True)
        name, holds = spoken(column.name), outline.holds(column)
        context = f"{outline.name} {outline.subject.name}" if outline.subject else outline.name
        matches = found.add_like(column.name, 0.9, "the name", context)
        found.add_near([name], 0.9, 0.25, "the name")
        if cells := outline.cells(column):
            found.add_near([f"{name}: {', '.join(cells[:5])}"], 0.5, 0.25, "the name with the values")
        if column.domain:
            found.add_like(self._label(column.domain), 0.85, "the Domain")
        for at, share in self._vocabulary.definitions.sharing(column.name).items():
            found[at].support(0.3 * share, "its definition has a word of the name")
        if column.description:
            found.add_mentioned(column.description, 0.35, "the description")
            found.add_near([column.description], 0.6, 0.35, "the description")
        if holds == "text" and column is not outline.subject:
            self._by_range(found, column, matches)
        found.favour_the_usual()
        self._by_datatype(found, holds)
        return found

    def in_table(self, found: Candidates, column: ColumnProfile, classes: Mapping[str, float]) -> Candidates:
        """Add to a column's candidates what follows from the classes of its table, each with how likely it is."""
        if (holds := self._outline.holds(column)) in _TIMES:
            self._by_dates(found, classes, f"it is a date, and the column holds {holds}")
        for at, candidate in found.items():
            if classes and (domains := self._terms[at].domains):
                share, domain = max((classes.get(each, 0), each) for each in domains)
                if share >= _LIKELY:
                    text = f"it is a property of “{self._vocabulary.name(domain)}”, which the table may be about"
                    candidate.support(0.15 * share * min(candidate.score / 0.3, 1), text)
                other = f"but it is a property of “{self._vocabulary.name(domain)}”"
                candidate.scale(0.6 + 0.4 * share, other if share < _LIKELY else "")
        return found

    def _by_range(self, found: Candidates, column: ColumnProfile, matches: dict[int, Match]) -> None:
        """Support the properties that lead to what a column holds, as `location` does for a column of cities."""
        vocabulary = self._vocabulary
        held = {self._terms[at].iri: match.score for at, match in matches.items() if match.score >= 0.8}
        if self._meanings and (cells := self._outline.cells(column)):
            near = self._meanings.near(cells, properties=False)
            held = {self._terms[at].iri: cosine for at, cosine in islice(near.items(), 2)} | held
        held |= dict.fromkeys(column.terms, 1.0)
        supported = set[int]()
        for iri in sorted(filter(vocabulary.is_class, held), key=lambda iri: -held[iri]):
            text = f"the column seems to hold “{vocabulary.name(iri)}”, which lies in its range"
            leading = {at for wider in vocabulary.ancestors(iri) for at in vocabulary.with_range.get(wider, ())}
            for at in leading - supported:
                found[at].support(0.65 * held[iri] * vocabulary.use[at], text)
            supported |= leading

    def _by_datatype(self, found: Candidates, holds: Holds | None) -> None:
        for at, candidate in found.items():
            term = self._terms[at]
            if term.kind == "class":
                candidate.scale(0.8 if holds == "text" else 0.55)
            elif holds and (fitting := fitting_range(self._vocabulary, term, holds)):
                candidate.scale(1, f"its range, {self._vocabulary.name(fitting)}, suits a column of {holds}")
            elif holds and term.ranges:
                ranges = " or ".join(map(self._vocabulary.name, term.ranges))
                candidate.scale(0.7, f"but its range is {ranges}, and the column holds {holds}")
            elif term.kind == "property":
                candidate.scale(0.92)

    def _by_dates(self, found: Candidates, classes: Mapping[str, float], evidence: str) -> None:
        """Support the usual dates of the table's class. It has few, and a name such as `year` does not say which."""
        likely = sorted((share, iri) for iri, share in classes.items() if share >= _LIKELY)
        shares = {at: share for share, iri in likely for at in self._vocabulary.with_domain.get(iri, ())}
        for at, share in shares.items():
            if any(datatype_holds(each) in _TIMES for each in self._terms[at].ranges):
                found[at].support(0.45 * share * self._vocabulary.use[at] ** 2, evidence)
