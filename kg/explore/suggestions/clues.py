"""Gathers the clues for terms, and turns them into a score with its evidence.

Each clue for a term closes part of the gap between its score and 1. What speaks against it then scales the score down.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from kg.explore.suggestions.labels import Match
from kg.explore.suggestions.meanings import Meanings
from kg.explore.suggestions.terms import Vocabulary
from kg.model.plain_text import clipped

_FURTHER = 0.6
"""Clues often repeat each other, so all but the strongest count for this share."""
_FAINT = 0.04
_LEAST_MATCH = 0.2


@dataclass
class Candidate:
    clues: list[tuple[float, str]] = field(default_factory=list)
    factor: float = 1.0
    remarks: list[str] = field(default_factory=list)

    def support(self, strength: float, evidence: str) -> None:
        self.clues.append((strength, evidence))

    def scale(self, factor: float, evidence: str = "") -> None:
        self.factor *= factor
        self.remarks += [evidence] * bool(evidence)

    @property
    def score(self) -> float:
        best, *others = sorted((strength for strength, _ in self.clues), reverse=True)
        return self.factor * (1 - (1 - best) * math.prod(1 - _FURTHER * strength for strength in others))

    @property
    def evidence(self) -> list[str]:
        return [text for strength, text in sorted(self.clues, reverse=True) if strength >= _FAINT] + self.remarks


class Candidates(defaultdict[int, Candidate]):
    """The terms with a clue, by their position in the vocabulary. `what` names a text in the evidence."""

    def __init__(self, vocabulary: Vocabulary, meanings: Meanings | None, properties: bool) -> None:
        super().__init__(Candidate)
        self._vocabulary, self._meanings, self._properties = vocabulary, meanings, properties

    def add_like(self, name: str, weight: float, what: str, context: str = "") -> dict[int, Match]:
        """Support the terms whose labels are like a name, and return them."""
        found = self._vocabulary.labels.like(name, context)
        matches = {at: match for at, match in found.items() if match.score >= _LEAST_MATCH and self.admits(at)}
        for at, match in matches.items():
            verb = "is" if match.score == 1 else "is like"
            self[at].support(weight * match.score, f"{what} “{clipped(name, 80)}” {verb} its label “{match.label}”")
        return matches

    def add_mentioned(self, text: str, weight: float, what: str) -> None:
        for at, match in self._vocabulary.labels.within(text).items():
            if self.admits(at):
                self[at].support(weight, f"its label “{match.label}” is in {what}")

    def add_near(self, texts: list[str], weight: float, chance: float, what: str) -> None:
        """Support the terms that are near in meaning. `chance` is the cosine that unrelated texts of a kind reach."""
        if self._meanings and any(texts):
            for at, cosine in self._meanings.near(texts, self._properties).items():
                if cosine > chance:
                    strength = min(weight * (cosine - chance) / (1 - chance), 0.9)
                    self[at].support(strength, f"it is near in meaning to {what} ({cosine:.2f})")

    def favour_the_usual(self) -> None:
        """Put the glossary first, and an ontology's well-used terms before its rare ones."""
        for at, candidate in self.items():
            if self._vocabulary.terms[at].kind != "concept":
                candidate.scale(0.7 + 0.3 * self._vocabulary.use[at])

    def admits(self, at: int) -> bool:
        return self._properties or self._vocabulary.terms[at].kind != "property"
