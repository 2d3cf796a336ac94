"""Takes out of documentation what the catalog must not keep, for the gate."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from kg.model.documentation import Passage
from kg.model.preview import shortened
from kg.values.people import mask_people
from kg.values.secrets import MASK, is_secret_name

LONGEST_DESCRIPTION = 1000
MOST_TEXT = 2_000_000
"""How many characters of descriptions are kept of one file."""
_NAMING = re.compile(
    r"\b(?:e\.g\.|for example|for instance|examples?:|such as|(?:contact|ask)\b"
    r"|(?:maintained|prepared|written|compiled|created|owned) by\b)",
    re.IGNORECASE,
)
_PROSE = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)?,? \S+ \S|(?:SHA|MD|Argon)-?\d+ \S+ \S", re.IGNORECASE)


def screened(passages: list[Passage], hide: Callable[[str], str], *, keep_people: bool) -> list[Passage]:
    room = MOST_TEXT

    def clean(text: str) -> str:
        nonlocal room
        if room <= 0:
            return ""
        room -= len(text) + 1
        text = hide(" ".join(text.split()).encode(errors="replace").decode())
        if not keep_people and (found := _NAMING.search(text)):
            text = f"{text[: found.end()]} {mask_people(text[found.end() :].strip())}".strip()
        return shortened(text, LONGEST_DESCRIPTION) if text.strip(MASK + " .") else ""

    def columns(described: dict[str, str]) -> dict[str, str]:
        # In a list of settings, what follows `password` is no description of it.
        safe = ((name, text) for name, text in described.items() if not is_secret_name(name) or _PROSE.match(text))
        return {name: kept for name, text in safe if (kept := clean(text)) and hide(name) == name}

    kept = (
        replace(
            each,
            files=list(map(hide, each.files)),
            headings=list(map(clean, each.headings)),
            text=clean(each.text),
            columns=columns(each.columns),
            read_from=hide(each.read_from),
        )
        for each in passages
    )
    return [each for each in kept if each.text or each.columns]
