"""Masks what has no form to know it by: names and addresses within sentences, and random tokens."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise, starmap

from kg.values.domains.detectors.lexicon import GIVEN, NAME, PLACE, WORD, folded, kinds_of
from kg.values.domains.detectors.names import OPENERS
from kg.values.domains.detectors.streets import is_address
from kg.values.secrets import MASK, Span, with_masks

_LETTERS = [chr(code) for code in (*range(0x41, 0x588), *range(0x1E00, 0x1F00))]
_UPPER, _LOWER = ("".join(filter(is_so, _LETTERS)) for is_so in (str.isupper, str.islower))
_PARTICLE = "v[ao]n|de[lnrs]?|d[aiou]|l[ae]|bin|al"
_PLAIN_WORD = re.compile(rf"(?<!\S)(?!(?:of|the|and|und|et|y|{_PARTICLE})\b)[{_LOWER}]")
_NUMBER = r"\d{1,5}[A-Za-z]?\b"
_PROPER_NOUN = re.compile(
    rf"(?=[\d{_UPPER}])(?<![\w'’-])(?:{_NUMBER},? )?[{_UPPER}][\w'’-]*+"
    rf"(?:(?:(?<=\b\w)\.)? (?:(?:{_PARTICLE}) ){{0,2}}[{_UPPER}][\w'’-]*+)*+(?: {_NUMBER})?"
)
_LONG_NUMBER = re.compile(r"(?<![\w.,:/-])(?!\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4})\d(?:[ -]?\d){6,}+(?![\w/]|[.,]\d)")
"""It may be a phone number. A date is none."""
_UNBROKEN = re.compile(r"[A-Za-z0-9]{16,}+")
_TOKEN = re.compile(r"[A-Za-z0-9+/_=-]{16,}+")
_SWITCH = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")
_KEPT_START = 4


def mask_shown(values: Collection[str]) -> list[str]:
    """Mask the values that a column would show. They are only examples, so whatever could be a name or a token goes."""
    if not _UNBROKEN.search("\n".join(values)):
        return [_mask_sentence(each) if " " in each else each for each in values]
    cut = list(map(_mask_random, values))
    # By chance, some tokens do not look random. Their neighbours give them away.
    if 2 * sum(map(str.__ne__, cut, values)) >= len(values):
        cut = [_TOKEN.sub(lambda found: found[0][:_KEPT_START] + MASK, each) for each in values]
    return list(map(_mask_sentence, cut))


def mask_searched(text: str) -> str:
    """Mask a text that search will index. Places and products must still be found, so only known names go."""
    return _mask_known(_mask_random(text))


def mask_addresses(text: str) -> str:
    """Mask each street that is named with capitals and has a house number, as in `14 Elm Street` or `Via Roma 5`."""
    spans, at = [], 0
    while found := _PROPER_NOUN.search(text, at):
        name, _, last = found[0].rpartition(" ")
        at = found.end()
        if name and is_address(found[0]):
            spans.append(Span(*found.span()))
        elif name and last[0].isdigit():  # In `At 14 Elm Street`, the number belongs to what follows.
            at -= len(last)
    return with_masks(text, spans)


def _mask_sentence(text: str) -> str:
    plain = len(_PLAIN_WORD.findall(text))
    if plain < 2:  # more likely the name of a thing than a sentence
        return _mask_known(text) if plain else text
    return _LONG_NUMBER.sub(MASK, _PROPER_NOUN.sub(lambda found: found[0] if _is_common(found) else MASK, text))


def _is_common(found: re.Match[str]) -> bool:
    """Tell whether a word has its capital as an abbreviation, or only because it opens a sentence."""
    word, before = found[0], found.string[max(found.start() - 5, 0) : found.start()]
    if " " in word or word.isupper():
        return " " not in word
    opens = not before or re.search(r"\w{3}[.!?] $", before) is not None
    return opens and kinds_of(folded(word)) & (NAME | WORD) != NAME


def _mask_known(text: str) -> str:
    return _PROPER_NOUN.sub(lambda found: MASK if " " in found[0] and _is_personal(found[0]) else found[0], text)


@lru_cache(1 << 12)
def _is_personal(noun: str) -> bool:
    words = [word for word in noun.split() if word[0].isupper() and len(word.rstrip(".")) > 1]
    return any(starmap(_is_name, pairwise(words))) or is_address(noun)


def _is_name(one: str, other: str) -> bool:
    """Tell a given name with a family name, even one that is also a word or is unknown, from a place."""
    if not kinds_of(given := folded(one)) & GIVEN or given in OPENERS or kinds_of(folded(f"{one} {other}")) & PLACE:
        return False
    return kinds_of(folded(other)) & (NAME | WORD) != WORD


def _mask_random(text: str) -> str:
    """Cut each run of letters and digits that changes between them, or to a capital, at every fourth place."""

    def cut(found: re.Match[str]) -> str:
        is_random = 4 * len(_SWITCH.findall(found[0])) >= len(found[0])
        return found[0][:_KEPT_START] + MASK if is_random else found[0]

    return _UNBROKEN.sub(cut, text)
