"""Mask the names of people in a title, a footer or a document."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, pairwise

from kg.values.domains.detectors.names import is_known_person
from kg.values.secrets import MASK, Span, with_masks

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
_CAPITALISED = r"[A-ZÀ-ÖØ-ÞĀ-ſΆ-ΫЀ-Я][^\W\d_]++(?:-[^\W\d_]++)*+"
_CAPITALISED_RUN = re.compile(
    rf"(?=\w)(?<![\w-]){_CAPITALISED}(?: (?:[A-Z]\. |(?:v[ao]n|de[lnr]?|d[ai]|l[ae]) ){{0,2}}{_CAPITALISED})++"
)


def mask_full_names(text: str) -> str:
    """Mask each known given name that a known family name follows, as in `Minutes by Mary Jones`."""

    def spans(run: re.Match[str]) -> Iterator[Span]:
        words = [word for word in _WORD.finditer(text, *run.span()) if word[0][0].isupper()]
        for first, second in pairwise(words):
            if _is_full_name(first[0], second[0]):
                yield Span(first.start(), second.end())

    return with_masks(text, chain.from_iterable(map(spans, _CAPITALISED_RUN.finditer(text))))


@lru_cache(1 << 12)
def _is_full_name(first: str, second: str) -> bool:
    return not (first.isupper() or (second.isupper() and len(second) < 4)) and is_known_person(f"{first} {second}")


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
