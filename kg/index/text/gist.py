"""Says in a few words what an entity is about, for a model to read. It never holds a value or a document's text."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from typing import Protocol

from kg.values.words import words_of

_NO_DIGITS = str.maketrans("", "", "0123456789 ")
_LONGEST = 2000
_LONGEST_DESCRIPTION = 400


class _Passage(Protocol):
    field: str
    text: str
    column: str | None


def gist_of(name: str, path: str | None, passages: Iterable[_Passage]) -> str:
    """Join the name, folder, description, keywords and columns. A model reads only the start of a long text."""
    *_, folder, file = f"/{path or ''}".split("/")
    about, columns, notes = list[str](), dict[str, str](), list[str]()
    for passage in passages:
        if passage.field == "column":
            spoken = _spoken(passage.text)  # the first of q1, q2 and q3 stands for all
            columns.setdefault(spoken.translate(_NO_DIGITS), spoken)
        elif passage.field in ("description", "keyword") and passage.text != folder:
            (notes if passage.column else about).append(passage.text)
    title = _spoken((name.rpartition(".")[0] or name) if name == file else name)
    title += f" ({spoken})" if (spoken := _spoken(folder)) else ""
    described = ". ".join(sorted(about))[:_LONGEST_DESCRIPTION]
    rest = ". ".join(filter(None, (described, ", ".join(filter(None, columns.values())), *sorted(notes))))
    return (f"{title}: {rest}" if rest else title)[:_LONGEST]


def key_of(gist: str) -> int:
    return int.from_bytes(blake2b(gist.encode(), digest_size=8).digest(), signed=True)


@lru_cache(maxsize=1 << 14)
def _spoken(name: str) -> str:
    """Write a name as words. Years and serial numbers mean little to a model, and are left to search by words."""
    return " ".join([word for word in words_of(name) if len(word) < 3 or not word.isdigit()])
