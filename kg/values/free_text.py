"""Masks what has no form to know it by: names and addresses within sentences, and random tokens."""

import re
from collections.abc import Callable, Collection, Iterator

from kg.values.domains.detectors.lexicon import GIVEN, NAME, WORD, folded, kinds_of
from kg.values.domains.detectors.streets import IN_ANY_CASE, is_address_in_prose
from kg.values.people import PARTICLE, name_spans
from kg.values.secrets import MASK, Span, with_masks
from kg.values.words import STOP_WORDS

_LETTERS = [chr(code) for code in (*range(0x41, 0x588), *range(0x1E00, 0x1F00))]
_UPPER, _LOWER = ("".join(filter(is_so, _LETTERS)) for is_so in (str.isupper, str.islower))
_PLAIN_WORD = re.compile(rf"(?<!\S)(?!(?:of|the|and|und|et|y|{PARTICLE})\b)[{_LOWER}]")
_NUMBER = r"\d{1,5}[A-Za-z]?\b"
_PROPER_NOUN = re.compile(
    rf"(?=[\d{_UPPER}])(?<![\w'’-])(?:{_NUMBER},? )?[{_UPPER}][\w'’-]*+"
    rf"(?:(?:(?<=\b\w)\.)? (?:(?:{PARTICLE}) ){{0,2}}[{_UPPER}][\w'’-]*+)*+(?: {_NUMBER})?"
)
_LONG_NUMBER = re.compile(r"(?<![\w.,:/-])(?!\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4})\d(?:[ -]?\d){6,}+(?![\w/]|[.,]\d)")
"""It may be a phone number. A date is none."""
_AS_YEAR = re.compile(r"(?i)(?<=\b(?:in|of|by) )(?:19|20)\d\d |(?<=\b(?:since|until) )(?:19|20)\d\d ")
_DIGIT = re.compile(r"\d")
_CASELESS_WORD = re.compile(
    r"(?<!\S)[\u05d0-\u0dff\u10d0-\u10ff\uac00-\ud7a3]|[\u3040-\u309f\u3400-\u9fff]{2}|[\u0e00-\u0eff]{5}"
)
"""Opens a word in a script without capitals, or is about as long as one in a script without spaces."""
_PIECE = re.compile(
    r"(?P<harmless>\d{4}-\d\d-\d\d|[a-zA-Z]{1,2}|[A-Z]{3}|[a-zA-Z]+n['’]t)(?![\w'’])"
    r"|\w(?:[\w\u0300-\u036f\u0900-\u0eff]|['’](?!(?:s|d|m|ll|re|ve)\b))*+"
)
_MASKS = re.compile(r"\*{3}(?: ?\*{3})+")
_FEWEST_WORDS = 5
_UNBROKEN = re.compile(r"[A-Za-z0-9]{16,}+")
_TOKEN = re.compile(r"[A-Za-z0-9+/_=-]{16,}+")
_SWITCH = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")
_KEPT_START = 4


def mask_shown(values: Collection[str], is_label: Callable[[str], bool] = lambda _: False) -> list[str]:
    """Mask the values that a column would show. They are only examples, so whatever could be a name or a token goes.

    A label, such as a category or a product, is worth more whole than a sentence is, and loses less.
    """
    if _UNBROKEN.search("\n".join(values)):
        cut = list(map(_mask_random, values))
        # By chance, some tokens do not look random. Their neighbours give them away.
        if 2 * sum(map(str.__ne__, cut, values)) >= len(values):
            cut = [_TOKEN.sub(lambda found: found[0][:_KEPT_START] + MASK, each) for each in values]
        values = cut
    return [_mask_sentence(each, is_label) if " " in each or not each.isascii() else each for each in values]


def mask_searched(text: str) -> str:
    """Mask a text that search will index. Places and products must still be found, so only known names go."""
    return _mask_known(_mask_random(text))


def _mask_known(text: str) -> str:
    return with_masks(text, [*name_spans(text), *(_address_spans(text) if _DIGIT.search(text) else ())])


def _address_spans(text: str) -> Iterator[Span]:
    """Find each street that has a house number, as in `14 Elm Street`, `Via Roma 5` or `3 rue des lilas`."""
    for each in re.finditer(IN_ANY_CASE, text):
        if not _AS_YEAR.match(text, each.start()):
            yield Span(*each.span())
    at = 0
    while found := _PROPER_NOUN.search(text, at):
        name, _, last = found[0].rpartition(" ")
        at = found.end()
        if year := _AS_YEAR.match(text, found.start()):
            at = year.end()
        elif name and is_address_in_prose(found[0]):
            yield Span(*found.span())
        elif name and last[0].isdigit():  # In `At 14 Elm Street`, the number belongs to what follows.
            at -= len(last)


def _mask_sentence(text: str, is_label: Callable[[str], bool]) -> str:
    plain, caseless = len(_PLAIN_WORD.findall(text)), 0 if text.isascii() else len(_CASELESS_WORD.findall(text))
    if not (plain or caseless):
        return text
    masked = _mask_known(text)
    if plain > 1:  # With fewer, it is more likely the name of a thing than a sentence.
        masked = _PROPER_NOUN.sub(lambda found: found[0] if _is_common(found) else MASK, masked)
        masked = _LONG_NUMBER.sub(MASK, masked)
    if plain + caseless > 1 and max(len(text.split()), caseless) >= _FEWEST_WORDS and not is_label(text):
        masked = with_masks(masked, _unvetted_spans(masked))
    return masked if masked == text else _MASKS.sub(MASK, masked)


def _unvetted_spans(text: str) -> Iterator[Span]:
    """Find all but dates and English words, and those words too where they could be a full name, as `mark baker`."""
    given = None
    for piece in _PIECE.finditer(text):
        word = folded(piece[0])
        kinds = WORD if piece["harmless"] or word in STOP_WORDS else kinds_of(word)
        if given and kinds & NAME and given.end() + 1 == piece.start():
            yield Span(given.start(), piece.end())
        elif not kinds & WORD:
            yield Span(*piece.span())
        given = piece if kinds & GIVEN else None


def _is_common(found: re.Match[str]) -> bool:
    """Tell whether a word has its capital as an abbreviation, or only because it opens a sentence."""
    word, before = found[0], found.string[max(found.start() - 5, 0) : found.start()]
    if " " in word or word.isupper():
        return " " not in word
    opens = not before or re.search(r"\w{3}[.!?] $", before) is not None
    return opens and kinds_of(folded(word)) & (NAME | WORD) != NAME


def _mask_random(text: str) -> str:
    """Cut each run of letters and digits that changes between them, or to a capital, at every fourth place."""

    def cut(found: re.Match[str]) -> str:
        is_random = 4 * len(_SWITCH.findall(found[0])) >= len(found[0])
        return found[0][:_KEPT_START] + MASK if is_random else found[0]

    return _UNBROKEN.sub(cut, text)
