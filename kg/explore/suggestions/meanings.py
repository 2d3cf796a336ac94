"""Finds the terms that are nearest in meaning to a text, with the store's model."""

from collections.abc import Sequence

import numpy as np

from kg.explore.suggestions.terms import Vocabulary, VocabularyTerm
from kg.index.meaning.encoder import Encoder
from kg.index.meaning.term_vectors import TermVectors
from kg.values.words import words_of

_NEAREST = 40


class Meanings:
    def __init__(self, vocabulary: Vocabulary, encoder: Encoder, kept: TermVectors) -> None:
        texts = [_texts(term) for term in vocabulary.terms]
        self._encoder = encoder
        self._starts = np.cumsum([0, *map(len, texts[:-1])])
        self._vectors = kept.of(encoder, [text for own in texts for text in own])
        self._is_property = np.array([term.kind == "property" for term in vocabulary.terms])

    def near(self, texts: Sequence[str], properties: bool = True) -> dict[int, float]:
        """Return the terms nearest to what some texts have in common, each with its cosine."""
        mean = self._encoder.encode(texts).mean(axis=0)
        cosines = np.maximum.reduceat(self._vectors @ (mean / (np.linalg.norm(mean) or 1)), self._starts)
        if not properties:
            cosines[self._is_property] = -1
        return {int(at): float(cosines[at]) for at in np.argsort(-cosines)[:_NEAREST] if cosines[at] > 0}


def spoken(name: str) -> str:
    """Write a name such as `birthDate` as the words that a model knows."""
    return " ".join(word for word in words_of(name) if not word.isdigit())


def _texts(term: VocabularyTerm) -> list[str]:
    """A concept is also known by its synonyms and its definition."""
    names = [spoken(label.text) for label in term.labels if not label.is_translation] or [term.labels[0].text]
    if term.kind != "concept":
        return names[:1]
    return names + [f"{names[0]}: {term.definition}"] * bool(term.definition)
