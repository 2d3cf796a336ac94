"""Splits the words of a search into units, and tells a sentence from a list of words."""

import re
from typing import NamedTuple

from kg.model.errors import BadInput
from kg.values import words

_UNIT = re.compile(r'"([^"]*)"|(' + words.CHUNK.pattern + r")(?:['\u2019](?:s|t|re|ve|ll)\b)?")
_MOST_WORDS = 64
_SHORTEST_SENTENCE = 5


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ASKING = _listed("what which who whom whose when where why how")
_REQUESTS = _listed("show list find give return tell display get count please")
_STOP_WORDS = _listed(
    "a an and are as at by each for from in into is of on or per that the their to versus vs was were what which with"
)
_STOP_WORDS_OF_SENTENCES = (_STOP_WORDS | _ASKING) | _listed(
    """about above across after all along also am among any aren be been before being below between both but can could
    did didn do does doesn don during either ever every had has hasn have haven having he her here him his i if isn it
    its least less many me more most much my neither no nor not only other our out over please she should so some such
    than them then there these they this those through together under until up us very we well whether while will
    within without would you your"""
)


class Unit(NamedTuple):
    """A word, a name such as `order_id`, or a quoted phrase."""

    text: str
    quoted: bool
    needed: bool
    """False for a stop word, which counts only as part of a name or a label."""


class Wording(NamedTuple):
    units: list[Unit]
    is_sentence: bool


def wording_of(text: str) -> Wording:
    found = [(each[2] or each[1], each[2] is None) for each in _UNIT.finditer(text)]
    found = [(unit, quoted) for unit, quoted in found if words.parts(unit)]
    # Capitals amid small letters are a name, as in "IT budget" or "WHO regions".
    plain = ["" if quoted or (unit[1:].isupper() and not text.isupper()) else unit.lower() for unit, quoted in found]
    is_sentence = _is_sentence(plain, text)
    stop_words = _STOP_WORDS_OF_SENTENCES if is_sentence else _STOP_WORDS
    needed = [word not in stop_words for word in plain]
    if is_sentence and plain[0] in _REQUESTS:
        needed[0] = False
    units = [Unit(*unit, need or not any(needed)) for unit, need in zip(found, needed, strict=True)]
    if sum(len(words.parts(unit.text)) for unit in units if unit.needed) > _MOST_WORDS:
        raise BadInput(f"a search has at most {_MOST_WORDS} words", "Leave some out.")
    return Wording(units, is_sentence)


def _is_sentence(plain: list[str], text: str) -> bool:
    """Tell whether there is a stop word, in a question, a request or a long run of words."""
    if len(plain) < 3 or _STOP_WORDS_OF_SENTENCES.isdisjoint(plain):
        return False
    written_apart = len(text.split()) >= 3  # unlike a path or a name with hyphens
    is_asked = plain[0] in _ASKING or plain[0] in _REQUESTS or text.rstrip().endswith("?")
    return written_apart and (is_asked or len(plain) >= _SHORTEST_SENTENCE)
