"""Decides which passages of one document are of which table. Where that is in doubt, a table gets nothing."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from typing import NamedTuple, get_args

from kg.model.documentation import Kind, Passage
from kg.values.words import spelling_of, words_of

NEAR = ("", "data")
"""The folders, from a document's own, whose tables it describes without giving their paths."""
_EXTENSIONS = re.compile(r"(?:\.[a-z][a-z0-9]{0,7})?(?:\.(?:gz|bz2|xz|zst))?$")
_FILLERS = frozenset(("the", "table", "file", "data", "dataset", "sheet", "columns", "fields", "of", "in", "schema"))
_CREDITS = re.compile(
    r"(?:how to |suggested )?(?:cit(?:e|ations?|ing)|licen[cs](?:es?|ing)|copyright|contacts?|authors?|maintainers?"
    r"|credits|acknowledge?ments?|references|funding|change ?log)(?: (?:and|&) \w+| information| us)?",
    re.IGNORECASE,
)
"""Headings over lists such as `title: ...` and `year: ...`, which are of the publication and not of a table."""
_FOLDER, _FITTING, _NAMED = range(3)


@dataclass(frozen=True)
class Candidate:
    """A table, as seen from a document's folder."""

    paths: tuple[str, ...]
    """Of its file or, for a feed, of its folder and its parts' patterns. They are in lower case."""
    sheet: str
    columns: tuple[str, ...]
    is_near: bool
    is_in_same_file: bool

    @cached_property
    def names(self) -> set[str]:
        return {*map(_stem, self.paths), _key(self.sheet)} - {""} if self.is_near else set()

    @cached_property
    def _spelt(self) -> dict[str, str]:
        counts = Counter(map(spelling_of, self.columns))
        return {spelling_of(each): each for each in self.columns if counts[spelling_of(each)] == 1}

    def described_by(self, passage: Passage) -> dict[str, str]:
        """Pair its columns with their descriptions: by name, or else by spelling."""
        alike = {own: text for name, text in passage.columns.items() if (own := self._spelt.get(spelling_of(name)))}
        return alike | {name: passage.columns[name] for name in self.columns if name in passage.columns}

    def is_called(self, name: str) -> bool:
        path = posixpath.normpath(name.lower().replace("\\", "/"))
        is_bare = "/" not in name and self.is_near
        own = (*self.paths, *(map(posixpath.basename, self.paths) if is_bare else ()))
        if any(each == path or _matches(each, path) or _matches(path, each) for each in own):
            return True
        return is_bare and "." not in name and _key(name) in self.names


class Offer(NamedTuple):
    rank: tuple[int, int, float]
    """The higher is believed."""
    column: str | None
    text: str


class Matcher:
    """`tables` are all within the document's reach, or `None` if they are too many to compare."""

    def __init__(self, passages: Sequence[Passage], tables: Sequence[Candidate] | None) -> None:
        self._passages, self._tables = passages, tables
        self._owners: dict[int, list[Candidate]] = {}
        self._rivals: dict[int, set[frozenset[str]]] = {}
        self._by_name: dict[str | None, list[int]] = defaultdict(list)
        for number, passage in enumerate(passages):
            is_plain = passage.files and not passage.headings and not any("*" in each for each in passage.files)
            for name in set(map(_stem, passage.files)) if is_plain else [None]:
                self._by_name[name].append(number)

    def offers(self, table: Candidate) -> Iterator[Offer]:
        """Yield the best description of the table and of each column. Two that tie for a column cancel out."""
        found, names = defaultdict(list), {None, *table.names, *map(_stem, table.paths)}
        wanted = self._by_name if any("*" in each for each in table.paths) else names
        for number in sorted({number for name in wanted for number in self._by_name.get(name, ())}):
            for offer in self._offers(number, self._passages[number], table):
                found[offer.column].append(offer)
        for column, offers in found.items():
            best = max(offers, key=lambda each: each.rank)
            if column is None or all(each.text == best.text for each in offers if each.rank == best.rank):
                yield best

    def _offers(self, number: int, passage: Passage, table: Candidate) -> Iterator[Offer]:
        if (standing := self._standing(number, passage, table)) is None:
            return
        trust = -get_args(Kind).index(passage.kind)
        if passage.text and standing == _NAMED:
            yield Offer((_NAMED, trust, -len(passage.files)), None, passage.text)
        elif passage.text and passage.is_overview:
            yield Offer((_FOLDER, trust, 0), None, passage.text)
        described = table.described_by(passage)
        if described and self._fits(number, passage, table, standing):
            overlap = len(described) / (len(passage.columns) + len(table.columns))
            yield from (Offer((standing, trust, overlap), name, text) for name, text in described.items())

    def _standing(self, number: int, passage: Passage, table: Candidate) -> int | None:
        """Tell whether a passage names a table, may be of it, or is of another."""
        if passage.is_inner and not table.is_in_same_file:
            return None
        if number not in self._owners:
            self._owners[number] = _headed(passage, self._tables or ())
        if owners := self._owners[number] if self._tables is not None else _headed(passage, [table]):
            if table not in owners:
                return None
            # Under one table's heading, a sentence about another file is not about this one.
            if passage.columns or not passage.files:
                return _NAMED
        if passage.files:
            return (_NAMED if passage.is_sure else _FITTING) if any(map(table.is_called, passage.files)) else None
        return _FITTING if table.is_near else None

    def _fits(self, number: int, passage: Passage, table: Candidate, standing: int) -> bool:
        own, listed = frozenset(map(spelling_of, table.described_by(passage))), len(passage.columns)
        if standing == _NAMED:
            return passage.kind != "readme" or len(own) > 1 or 2 * len(own) >= listed
        if any(map(_CREDITS.fullmatch, passage.headings[:1])):
            return False
        if self._tables is None:
            return len(own) == listed > 1 and not passage.headings
        if len(own) < min(listed, 2) or 2 * len(own) <= min(listed, len(table.columns)):
            return False
        if number not in self._rivals:
            rivals = (each for each in self._tables if self._standing(number, passage, each) is not None)
            self._rivals[number] = {frozenset(map(spelling_of, each.described_by(passage))) for each in rivals}
        return not any(own < other for other in self._rivals[number])


def _headed(passage: Passage, tables: Sequence[Candidate]) -> list[Candidate]:
    """Find the tables that the nearest heading names: in full or else, over a list of columns, among other words."""
    for heading in map(_words, passage.headings):
        if named := [each for each in tables if "".join(heading) in each.names]:
            return [each for each in named if each.is_in_same_file] or named
        runs = {"".join(heading[at : at + length]) for at in range(len(heading)) for length in range(1, 7)}
        if passage.columns and (named := [each for each in tables if not runs.isdisjoint(each.names)]):
            fullest = max(len(each.described_by(passage)) for each in tables)
            if named := [each for each in named if len(each.described_by(passage)) == fullest]:
                return named
    return []


def _stem(path: str) -> str:
    return _key(_EXTENSIONS.sub("", path.lower().replace("\\", "/").rpartition("/")[2], count=1))


def _key(name: str) -> str:
    return "".join(_words(name))


@lru_cache(4096)
def _words(name: str) -> tuple[str, ...]:
    words = words_of(name.lower())
    return tuple(word.removesuffix("s") for word in [each for each in words if each not in _FILLERS] or words)


def _matches(path: str, pattern: str) -> bool:
    return "*" in pattern and path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)
