"""Chooses the long texts of a table that search will index, and lays them out as the one text of its Object."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from urllib.parse import quote, unquote
from zlib import crc32

from kg.model.preview import LONGEST_UNSCREENED
from kg.model.reading import LONGEST_TEXT, Column
from kg.values.words import UNSPACED

LONGEST_VALUE = LONGEST_TEXT + LONGEST_UNSCREENED
"""A value of this length may have been cut, in the middle of a secret."""
MOST_VALUES = 5000
_SHORTEST = 50
_FEWEST_SPACES = 5
_MARK = "\uffff"
"""Opens a column's text. It is no character, so no word is lost where it is taken out."""
CUT = "\ufffe"
"""Opens a text that is only a part, or a sample, of the document or column."""


def is_long_text(sample: Sequence[object]) -> bool:
    """Tell whether a tenth of a column's sampled values are sentences, unlike addresses, hashes and codes."""
    long = [text for text in sample if isinstance(text, str) and len(text) >= _SHORTEST]
    count = sum(text.count(" ") >= _FEWEST_SPACES or bool(UNSPACED.search(text)) for text in long)
    return count > 0 and count * 10 >= len(sample)


def chosen(values: Iterable[str], room: int = LONGEST_TEXT) -> list[str]:
    """Take distinct values until they fill some room, in an order that owes nothing to that of rows or files."""
    taken = []
    for value in sorted(set(values), key=lambda text: (crc32(text.encode(errors="replace")), text)):
        if room <= 0:
            break
        taken.append(value[:LONGEST_VALUE])
        room -= len(value) + 1
    return taken


def shares(columns: Iterable[Column], room: int = LONGEST_TEXT) -> list[tuple[Column, int]]:
    """Divide some room among the columns that have long texts. What one does not need goes to the others."""
    needs = [(column, sum(map(len, column.texts)) + len(column.texts)) for column in columns if column.texts]
    given = []
    for at, (column, need) in enumerate(sorted(needs, key=lambda pair: pair[1])):
        given.append((column, min(need, max(room, 0) // (len(needs) - at))))
        room -= given[-1][1]
    return given


def packed(document: str, columns: Collection[Column]) -> str:
    """Join a document's text and the texts of its columns, within `LONGEST_TEXT`."""
    room = LONGEST_TEXT - len(document) - sum(len(_heading(column.name)) for column in columns if column.texts)
    texts: dict[str | None, str] = {None: document}
    for column, share in shares(columns, room):
        text = "\n".join(column.texts)
        is_part = len(text) > share or len(column.texts) < (column.distinct or 0)
        if share:
            texts[column.name] = (CUT * is_part + text)[:share]
    return repacked(texts)


def repacked(texts: Mapping[str | None, str]) -> str:
    return "".join(_heading(name) + text.replace(_MARK, " ") for name, text in texts.items())


def unpacked(text: str) -> dict[str | None, str]:
    """Split an Object's text by column. The document's own comes first, under `None`."""
    document, *rest = text.split(_MARK)
    return {None: document} | {unquote(name): held for name, _, held in (each.partition("\n") for each in rest)}


def _heading(name: str | None) -> str:
    return "" if name is None else f"{_MARK}{quote(name, errors='replace')}\n"
