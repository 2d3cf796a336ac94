"""Mask the names of people in a title or a footer."""

import re
from itertools import pairwise

from kg.values.domains.detectors.names import is_known_person
from kg.values.secrets import MASK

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
