"""Finds the names of people in a sentence, and masks those in a title or a footer."""

import re
from functools import lru_cache
from itertools import pairwise

from kg.values.domains.detectors.lexicon import GIVEN, NAME, PLACE, WORD, folded, kinds_of, word_set
from kg.values.domains.detectors.names import FAMILY_SIGNS, OPENERS, is_known_person
from kg.values.secrets import MASK, Span
from kg.values.words import STOP_WORDS

_ROLES = (
    "author|contact|user|username|login|owner|holder|name|customer|client|employee|patient|student|member|manager"
    "|operator|analyst|reviewer|approver|preparer|cashier|attn|attention|approved|signed|checked|reviewed|by"
    r"|\w{0,20}(?:inhaber|bearbeiter|ersteller|benutzer|kunde)(?:in)?|autor|auteur|titulaire|titular|nom|nombre"
)
_INTRODUCTION = re.compile(
    rf"\b(?:(?:{_ROLES})(?:\(s\)|s| id| no\.?)? ?[:=]|(?:\w{{2,20}}ed|run|written|made|drawn) (?:by|for)\b"
    r"|(?:erstellt|gedruckt|bearbeitet) von\b|(?:préparé|établi|créé) par\b|(?:elaborado|preparado) por\b"
    r"|(?:mrs?|ms|dr|prof)\b\.?(?= ))",
    re.IGNORECASE,
)
_BYLINE = re.compile(r"\bby\b(?= .)", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{2,}(?:[-'’][^\W\d_]+)*")
_LETTERS = r"(?:[^\W\d_]|[\u0900-\u0963\u0966-\u0dff])++"  # Indic vowels are marks, which `\w` leaves out.
_NAME = re.compile(rf"{_LETTERS}(?:-{_LETTERS}|(?<=\b[OD])['’]{_LETTERS})*+")
PARTICLE = "v[ao]n|de[lnrs]?|d[aiou]|l[ae]|bin|al"
_NEXT_NAME = re.compile(rf"\.? (?:[A-Z]\.? |(?:{PARTICLE}) ){{0,2}}({_NAME.pattern})(?!\w)")
_TITLES = word_set("mr mrs ms dr prof herr herrn frau mme mlle sra srta السيد السيدة الدكتور श्री श्रीमती திரு திருமதி")
_MOSTLY_NAMES = word_set(
    """john peter maria mike bob tom tony harry sally jimmy billy bobby martin carol robin frank jack nick joe ted ken
    ben josh matt terry jenny molly"""
)
"""The dictionary has these as words too, but they are seldom meant so."""
_LONG_NAME = 6
_WORD_BEFORE, _WORD_NEXT = re.compile(r"\b([^\W\d_]+) $"), re.compile(r"(?:,|'s)? [a-z]")
_HONOURED = (
    rf"[{FAMILY_SIGNS}][\u4e00-\u9fff]{{0,2}}(?=先生|女士|小姐)|\b[{FAMILY_SIGNS}][가-힣]{{2}}(?= ?[님씨])"
    r"|[\u4e00-\u9fff]{2,5}(?=さん|様(?![々式子]))"
)


def name_spans(text: str) -> list[Span]:
    """Find each name that opens with a known given name or follows a title, and its words wherever they recur."""
    if not (openers := set(filter(_opens_name, set(_NAME.findall(text))))) and text.isascii():
        return []
    spans = [Span(*found.span()) for found in (() if text.isascii() else re.finditer(_HONOURED, text))]
    for first in _NAME.finditer(text):
        is_new = first[0] in openers and not (spans and spans[-1].start <= first.start() < spans[-1].end)
        if is_new and (span := _name_from(first)):
            spans.append(span)
    words = (word for start, end, *_ in spans for word in _NAME.findall(text, start, end))
    parts = {word for word in words if word.istitle() and _is_proper(word) and not kinds_of(folded(word)) & PLACE}
    return spans + [Span(*each.span()) for each in _NAME.finditer(text) if each[0] in parts] if parts else spans


@lru_cache(1 << 14)
def _opens_name(word: str) -> bool:
    plain = folded(word)
    if plain in _TITLES:
        return not word.isupper() and word != "ms"
    is_given = kinds_of(plain) & GIVEN or all(kinds_of(half) & GIVEN for half in plain.split("-"))
    return bool(is_given) and plain not in OPENERS and (word[0].isupper() or _may_be_name(word))


def _name_from(first: re.Match[str]) -> Span | None:
    text, is_title = first.string, folded(first[0]) in _TITLES
    if not (second := _NEXT_NAME.match(text, first.end())) or (second[0][0] == "." and not is_title):
        return None
    if not (second[1].istitle() or _is_proper(second[1]) if is_title else _is_full_name(first[0], second[1])):
        return None
    end = second.end()
    before = _WORD_BEFORE.search(text, max(first.start() - 30, 0), first.start())
    is_in_sentence = (before and before[1].islower()) or _WORD_NEXT.match(text, end)
    if not (is_title or is_in_sentence or _is_proper(first[0]) or _is_proper(second[1]) or _opens_name(second[1])):
        return None  # A heading, such as `Page Size`, has capitals anyway.
    while (more := _NEXT_NAME.match(text, end)) and more[0][0] != "." and _continues(second[1], more[1]):
        end = more.end()
    if is_title:
        return Span(second.start(1), end)
    has_more = before and before[1].istitle() and _is_proper(before[1]) and folded(before[1]) not in _TITLES
    return Span(before.start() if before and has_more else first.start(), end)


@lru_cache(1 << 12)
def _is_full_name(given: str, other: str) -> bool:
    """Tell a given name with a family name from a place, and from ordinary words where no capitals set it apart."""
    kinds = kinds_of(folded(other))
    if len(other) < 2 or folded(other) in STOP_WORDS or kinds_of(folded(f"{given} {other}")) & PLACE:
        return False
    if given[0].isupper() and other[0].isupper():
        return kinds & (NAME | WORD) != WORD
    if not (kinds & NAME and _may_be_name(other)):
        return False
    if folded(given) in _MOSTLY_NAMES:
        return True
    # Short words of one language are often names in another.
    is_long = max(len(given), len(other)) >= (_LONG_NAME if other.islower() else _LONG_NAME - 1)
    return is_long and (kinds == NAME or (_is_proper(given) and not given[0].isupper()))


def _continues(before: str, word: str) -> bool:
    if before[0].isupper():
        return word[0].isupper() and (_is_proper(word) or (_may_be_name(word) and bool(kinds_of(folded(word)) & NAME)))
    return _may_be_name(word) and kinds_of(folded(word)) & (NAME | WORD) == NAME


def _may_be_name(word: str) -> bool:
    """Tell a word from the short and the common ones, most of which are somebody's name in some language."""
    plain = folded(word)
    return plain in _MOSTLY_NAMES or (len(word) > 3 and plain not in STOP_WORDS)


def _is_proper(word: str) -> bool:
    plain = folded(word)
    return plain in _MOSTLY_NAMES or (len(word) > 2 and plain not in STOP_WORDS and not kinds_of(plain) & WORD)


def mask_people(note: str) -> str:
    """Mask all that follows such words as `Prepared by`, and a note's end from the first full name that is known."""
    ends = [found.end() for found in (_INTRODUCTION.search(note), _BYLINE.match(note)) if found]
    for first, second in pairwise(_WORD.finditer(note)):
        one, other = first[0].title(), second[0].title()
        is_inverted = note[first.end() : second.start()].strip() == ","
        names = [f"{one} {other}", f"{other} {one}"][: 1 + is_inverted]
        if first[0][0].isupper() and second[0][0].isupper() and any(map(is_known_person, names)):
            ends.append(first.start())
    end = min(ends, default=len(note))
    return f"{note[:end].rstrip()} {MASK}".lstrip() if note[end:].strip() else note
