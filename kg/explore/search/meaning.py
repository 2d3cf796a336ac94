"""Fuses the ranking by meaning into that by words: the entries nearest to a question add to their scores."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tantivy import Query

from kg.index.meaning.encoder import Vectors
from kg.index.meaning.index import MeaningIndex
from kg.index.meaning.vectors import Keys
from kg.index.text.entries import gist_keys
from kg.index.text.matching import Matcher, all_of, any_of, favouring, unscored
from kg.model.errors import KgError

_NEAREST = 50
_WEIGHT = 3.0
"""What a rise in nearness from 0 to 1 is worth, in words that only one entry has."""
_NEAR_ENOUGH, _NEAR_ENOUGH_TO_FEW_WORDS = 0.15, 0.25
"""An entry that is less near is a hit only if it matches a word. A word or two of nonsense reach 0.2."""
_TRIED = (2 * _NEAREST, 40 * _NEAREST)
_NO_MODEL = "The search was by words alone, since the store's model cannot be used. `kg embed` tells why."
_BEHIND = "Some entries are still being indexed by meaning, and are found by words alone."


class Fused(NamedTuple):
    query: Query
    notice: str | None = None


def fused(index: MeaningIndex, matcher: Matcher, text: str, words: Query, allowed: Query) -> Fused:
    """Widen a query by words to the `allowed` entries that are nearest to a text. No other entry affects the scores."""
    try:
        snapshot = index.snapshot()
    except KgError as error:
        return Fused(words, fault_notice(error))
    if snapshot is None:
        return Fused(words, fault_notice(index.model.fault))
    (encoder, (keys, vectors), waiting), allowed = snapshot, unscored(allowed)
    cosines = np.einsum("ij,j->i", vectors, encoder.encode_question(text))
    nearness = (cosines - encoder.unrelated) / (1 - encoder.unrelated)
    rows = _nearest(matcher, allowed, keys, nearness)
    least = max(float(nearness[rows[-1]]), 0) if len(rows) == _NEAREST else 0
    scale = _WEIGHT * math.log(2 + matcher.population)
    enough = _NEAR_ENOUGH if len(text.split()) > 2 else _NEAR_ENOUGH_TO_FEW_WORDS
    found = keys[rows[nearness[rows] >= enough]].tolist()
    lifts = any_of(
        Query.const_score_query(_with_gists(matcher, [key]), scale * (near - least))
        for key, near in zip(keys[rows].tolist(), nearness[rows].tolist(), strict=True)
        if near > least
    )
    widened = any_of([words, all_of([unscored(_with_gists(matcher, found)), allowed])])
    is_behind = waiting and matcher.finds(all_of([_with_gists(matcher, waiting), allowed]))
    return Fused(favouring(widened, [lifts]), _BEHIND if is_behind else None)


def fault_notice(fault: KgError | None) -> str | None:
    """Leave out the cause, which names the server's folders."""
    return _NO_MODEL if fault else None


def _nearest(matcher: Matcher, allowed: Query, keys: Keys, nearness: Vectors) -> NDArray[np.intp]:
    """Return the rows of the nearest keys that an allowed entry has, the nearest first.

    The nearest of all are tried first, since to list every allowed entry is slow where there are many.
    """
    for count in (*(count for count in _TRIED if count < len(keys)), None):
        rows = np.argpartition(-nearness, count)[:count] if count else np.arange(len(keys))
        among = all_of([_with_gists(matcher, keys[rows].tolist()), allowed]) if count else allowed
        rows = rows[np.isin(keys[rows], np.fromiter(gist_keys(matcher.searcher, among), np.int64))]
        if len(rows) >= _NEAREST:
            break
    return rows[np.lexsort((keys[rows], -nearness[rows]))[:_NEAREST]]


def _with_gists(matcher: Matcher, keys: list[int]) -> Query:
    if len(keys) == 1:
        return Query.term_query(matcher.schema, "gist", keys[0], "basic")
    return Query.term_set_query(matcher.schema, "gist", keys)
