"""Finds the terms whose labels share words with a text. A rare word counts for more than a common one."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from kg.index.text.stems import stem
from kg.values import words

_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_STOP_WORDS = frozenset(words.parts("a an and at by for from has in is of on or the to with"))
_PLAIN = frozenset(words.parts("total number count amount value type"))
"""These say how a thing is given, and not what it is."""
_LONGEST_TEXT = 2000
_ASIDE_WEIGHT, _TRANSLATED, _SAME_STEM, _ABBREVIATED, _INITIALS = 0.3, 0.9, 0.8, 0.65, 0.85
_IN_CONTEXT = 0.9
_RARE = 10


class Label(NamedTuple):
    text: str
    is_translation: bool


class Match(NamedTuple):
    score: float
    label: str


class _Entry(NamedTuple):
    term: int
    label: Label
    words: dict[str, float]


def weighed_words(text: str) -> dict[str, float]:
    """Split a text into words. Those in brackets, which often give a unit, weigh less; numbers do not count."""
    text = text[:_LONGEST_TEXT]
    found = dict.fromkeys(words.parts(text), _ASIDE_WEIGHT) | dict.fromkeys(words.parts(_ASIDE.sub(" ", text)), 1.0)
    found = {word: _ASIDE_WEIGHT if word in _PLAIN else n for word, n in found.items() if not word.isdigit()}
    return {word: weight for word, weight in found.items() if word not in _STOP_WORDS} or found


class LabelIndex:
    def __init__(self, labels: Sequence[Sequence[Label]]) -> None:
        self._entries = [_Entry(at, each, weighed_words(each.text)) for at, own in enumerate(labels) for each in own]
        self._with_word: dict[str, list[int]] = defaultdict(list)
        self._with_whole: dict[str, list[int]] = defaultdict(list)
        self._with_initials: dict[str, list[int]] = defaultdict(list)
        english = set[str]()
        for at, entry in enumerate(self._entries):
            self._with_whole[words.whole(entry.label.text)].append(at)
            for word in entry.words:
                self._with_word[word].append(at)
            if not entry.label.is_translation:
                english.update(entry.words)
                if len(entry.words) > 2:
                    self._with_initials["".join(word[0] for word in entry.words)].append(at)
        self._english = sorted(english)
        self._with_stem: dict[str, list[str]] = defaultdict(list)
        for word in self._english:
            self._with_stem[stem(word)].append(word)
        # A small glossary says little of how rare a word is, so it is taken for part of a larger one.
        size = max(len(labels), 1000)
        self._rarity = {
            word: math.log(1 + size / len({self._entries[at].term for at in found}))
            for word, found in self._with_word.items()
        }
        self._unknown = math.log(size) / 2
        self._weights = [sum(self._rarity[word] * n for word, n in each.words.items()) for each in self._entries]

    def like(self, name: str, context: str = "") -> dict[int, Match]:
        """Score each term from 0 to 1, by how much of a name and of its best label they share.

        The context may supply a word that the name leaves out, so `id` among customers is like "customer ID".
        """
        asked = self._weighed(name)
        of_name, of_label = defaultdict[int, float](float), defaultdict[int, float](float)
        for word, weight in asked.items():
            for at, (likeness, covered) in self._holding(word).items():
                of_name[at] += likeness * weight
                of_label[at] += likeness * covered
        total, scores = sum(asked.values()), {}
        implied = weighed_words(context).keys() - asked.keys()
        for at, shared in of_name.items():
            own = self._entries[at].words
            of_label[at] += _IN_CONTEXT * sum(self._rarity[word] * own[word] for word in sorted(implied & own.keys()))
            recall, precision = shared / total, min(of_label[at] / self._weights[at], 1)
            scores[at] = math.sqrt(recall) * precision  # a word too many matters more in a label than in a name
        if asked:
            scores |= dict.fromkeys(self._with_whole.get(words.whole(name), ()), 1.0)
        return self._best(scores)

    def within(self, text: str) -> dict[int, Match]:
        """Find the terms that a longer text names, with every word of an English label."""
        held = weighed_words(text).keys()
        found = {at for word in held for at in self._with_word.get(word, ())}
        named = (at for at in found if not self._entries[at].label.is_translation)
        return self._best({at: 1.0 for at in sorted(named) if held >= self._entries[at].words.keys()})

    def sharing(self, name: str) -> dict[int, float]:
        """Find the terms whose texts have rare words of a name, each with the share of the name that they have."""
        asked = self._weighed(name)
        shares, total = defaultdict[int, float](float), sum(asked.values())
        for word, weight in asked.items():
            if len(found := self._with_word.get(word, ())) <= _RARE:
                for at in found:
                    shares[self._entries[at].term] += weight / total
        return shares

    def _weighed(self, name: str) -> dict[str, float]:
        return {word: n * self._rarity.get(word, self._unknown) for word, n in weighed_words(name).items()}

    def _holding(self, word: str) -> dict[int, tuple[float, float]]:
        """Find the labels with a word or a form of it, each with how alike that is and how much of it that covers."""
        found = {}
        for other, likeness in self._forms(word):
            for at in self._with_word.get(other, ()):
                if other == word or not self._entries[at].label.is_translation:
                    found[at] = likeness, self._rarity[other] * self._entries[at].words[other]
        return {at: (_INITIALS, self._weights[at]) for at in self._with_initials.get(word, ())} | found

    def _forms(self, word: str) -> Iterator[tuple[str, float]]:
        """Yield the words that one may stand for, the likeliest last. A word that no label has may be cut short."""
        if len(word) > 2 and stem(word) not in self._with_stem:
            later = islice(self._english, bisect_left(self._english, word), None)
            yield from ((other, _ABBREVIATED) for other in takewhile(lambda each: each.startswith(word), later))
        yield from ((other, _SAME_STEM) for other in self._with_stem.get(stem(word), ()))
        yield word, 1.0

    def _best(self, scores: dict[int, float]) -> dict[int, Match]:
        best: dict[int, Match] = {}
        for at, score in scores.items():
            term, label, _ = self._entries[at]
            match = Match(score * (_TRANSLATED if label.is_translation else 1), label.text)
            if term not in best or match.score > best[term].score:
                best[term] = match
        return best
