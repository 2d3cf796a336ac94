"""Finds the Dataset or column that was probably meant by a location that names none."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import TypeVar

from pyoxigraph import NamedNode
from rapidfuzz import process, utils
from rapidfuzz.distance import OSA, Postfix

from kg.index.paths import PathIndex
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.feeds import feeds_at
from kg.store.graph.view import GraphView

MOST_FILES = 50
"""How many unknown files are compared with all known names, at a few milliseconds each among 100,000."""
_NEAREST = 100
Named = TypeVar("Named")


class _Names(dict[str, Named]):
    """Finds names by likeness. Letter case is no difference, nor is `_` from a space."""

    @cached_property
    def _spellings(self) -> tuple[list[str], list[str]]:
        return list(self), list(map(utils.default_process, self))

    def like(self, name: str) -> list[str]:
        """List the names within a slip or two of one, nearest first."""
        (names, plain), length = self._spellings, len(_stem(name))
        slips = 0 if length < 4 else 1 if length < 8 else 2
        hits = process.extract(utils.default_process(name), plain, scorer=OSA.distance, score_cutoff=slips, limit=None)
        return [names[at] for _, _, at in sorted(hits, key=lambda hit: (hit[1], names[hit[2]] != name))]


class Likeness:
    """Suggests only what the view shows. It remembers its answers, so make one for each request."""

    def __init__(self, view: GraphView, paths: PathIndex) -> None:
        self._view, self._paths = view, paths
        self._files: dict[str, NamedNode | None] = {}
        self._parts: dict[tuple[NamedNode, bool], _Names[NamedNode]] = {}
        self.passed_over: set[str] = set()
        """The unknown files that came after `MOST_FILES` others."""

    def is_covered(self, location: NamedNode) -> bool:
        """Tell whether a location is a folder with data in it, or one of the files of a feed."""
        inside = (node for node in self._paths.under(location.value) if node.value[len(location.value)] != "#")
        return any(self._view.has(node, RDF.type) for node in inside) or bool(feeds_at(self._view, location))

    def meant_by(self, node: NamedNode) -> NamedNode | None:
        """Correct the file, then the table in it, then the column."""
        location, fragment = iris.fragment_of(node)
        found = NamedNode(location) if self._is_crawled(location) else self._file(location)
        for key, name in fragment:
            if found is None or (name and key not in ("table", "member", "column")):
                return None
            if key == "table" and self._view.has(found, KG.column):  # a file with one table is that table
                continue
            # A bare name after `#` is a table's or, where the file has none, a column's.
            parts = self._parts_of(found, key == "column") or self._parts_of(found, key == "column" or not name)
            if not parts and found.value != location:  # the file was mistaken, whatever it holds
                break
            found = next((parts[each] for each in parts.like(name or key)), None)
        return None if found == node else found

    def _is_crawled(self, location: str) -> bool:
        return self._view.has(node := NamedNode(location), KG.path) or self._view.has(node, KG.column)

    def _parts_of(self, whole: NamedNode, are_columns: bool) -> _Names[NamedNode]:
        if (key := (whole, are_columns)) not in self._parts:
            nodes = self._view.nodes(whole, KG.column) if are_columns else self._view.subjects(KG.partOf, whole)
            named = ((iris.fragment_of(node)[1], node) for node in sorted(nodes, key=str))
            self._parts[key] = _Names({fragment[-1][1]: node for fragment, node in named if fragment})
        return self._parts[key]

    def _file(self, location: str) -> NamedNode | None:
        if location not in self._files:
            if len(self._files) >= MOST_FILES:
                self.passed_over.add(location)
                return None
            is_unknown = not self.is_covered(NamedNode(location))
            self._files[location] = next(self._files_like(location), None) if is_unknown else None
        return self._files[location]

    def _files_like(self, location: str) -> Iterator[NamedNode]:
        """Yield files with a like name in the same folder, and then those elsewhere whose path is most alike."""
        folder, _, last = location.rpartition("/")
        names = self._by_name.like(name := decoded(last))
        beside = (each for like in names for each in self._by_name[like] if _folder(each) == folder)
        yield from self._readable(beside)
        for like in names:
            # Where only numbers differ, a file in another folder is one of a series rather than the one meant.
            if like == name or _without_digits(like) != _without_digits(name):
                yield from self._readable(_by_path(location, self._by_name[like]))
        others = (each for like in self._by_stem.get(_stem(name), ()) for each in self._by_name[like])
        yield from self._readable(each for each in others if _folder(each) == folder)

    def _readable(self, locations: Iterator[str]) -> Iterator[NamedNode]:
        return (node for node in map(NamedNode, locations) if self._is_crawled(node.value))

    @cached_property
    def _by_name(self) -> _Names[list[str]]:
        found = defaultdict(list)
        for iri in self._paths.entries():
            if "#" not in iri:
                name = iri.rpartition("/")[2]
                found[decoded(name) if "%" in name else name].append(iri)
        return _Names(found)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self._by_name:
            found[_stem(name)].append(name)
        return found


def _by_path(location: str, namesakes: list[str]) -> Iterator[str]:
    """Order files by likeness of path. Of the nearest few, the one whose path ends most alike comes first."""
    ranked = [each for each, _, _ in process.extract(location, namesakes, scorer=OSA.distance, limit=None)]
    yield from sorted(ranked[:_NEAREST], key=lambda each: -Postfix.similarity(_folder(each), _folder(location)))
    yield from ranked[_NEAREST:]


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _folder(location: str) -> str:
    return location.rpartition("/")[0]


def _without_digits(name: str) -> str:
    return "".join(letter for letter in name if not letter.isdigit())
