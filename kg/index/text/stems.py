"""Reduces words to their stems, and weighs each stem of an entry when it is indexed.

The weight is that of BM25F against fixed lengths, rounded to one of a few levels. So a score needs no statistic of the
whole index, which would tell a reader of entries that they may not see.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import tantivy


class FieldWeight(NamedTuple):
    weight: float
    usual_length: int
    """In words. A word counts for less in a field that is longer."""


LEVELS = 16
_SATURATION = 2.0
_LENGTH_MATTERS = 0.6


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Return the English stem of a word that `kg.values.words` gave."""
    found = _stemmer().analyze(word)[0] if len(word) > 3 and word.isascii() and word.isalpha() else word
    return found[:-1] if found.endswith("us") and len(found) > 3 else found  # "status" has come as "statu"


def token(stemmed: str, level: int | str) -> str:
    return f"{stemmed}:{level}"


def weighed(fields: Iterable[tuple[FieldWeight, list[str]]], share: float) -> str:
    """Return one token for each stem of an entry's words, with spaces between."""
    frequencies: dict[str, float] = defaultdict(float)
    for (weight, usual_length), held in fields:
        each = share * weight / (1 - _LENGTH_MATTERS + _LENGTH_MATTERS * len(held) / usual_length)
        for word, count in Counter(held).items():
            frequencies[stem(word)] += each * count
    return " ".join([token(key, int(LEVELS * tf / (tf + _SATURATION)) + 1) for key, tf in frequencies.items()])


@cache
def _stemmer() -> "tantivy.TextAnalyzer":
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer("english")).build()
