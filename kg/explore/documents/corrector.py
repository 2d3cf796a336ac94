"""Finds the Dataset or column that was probably meant by a location that names none."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from pyoxigraph import NamedNode
from rapidfuzz import process
from rapidfuzz.distance import OSA, Postfix

from kg.index.paths import PathIndex
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.spelling import Names
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.feeds import feeds_at
from kg.store.graph.view import GraphView

MOST_FILES = 50
"""How many unknown files are compared with all known names, at a few milliseconds each among 100,000."""
_NEAREST = 100
_NUMBER = re.compile(r"(\d+)")
_EXTENSIONS = re.compile(r"\.\w+(?:\.(?:gz|bz2|xz|zst))?$")


class NameCorrector:
    """Suggests only what the view shows. It remembers its answers, so make one for each request."""

    def __init__(self, view: GraphView, paths: PathIndex, most_files: int = MOST_FILES) -> None:
        self._view, self._paths, self._most_files = view, paths, most_files
        self._files: dict[str, NamedNode | None] = {}
        self._parts: dict[tuple[NamedNode, bool], Names[NamedNode]] = {}
        self.passed_over: set[str] = set()
        """The unknown files that came after `most_files` others."""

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
            part = next((parts[each] for each in parts.like(name or key)), None)
            if part is None and not node.value.startswith((f"{found.value}#", f"{found.value}&")):
                break  # the file or the table was mistaken, whatever it holds
            found = part
        return None if found == node else found

    def _is_crawled(self, location: str) -> bool:
        return self._view.has(node := NamedNode(location), KG.path) or self._view.has(node, KG.column)

    def _parts_of(self, whole: NamedNode, are_columns: bool) -> Names[NamedNode]:
        if (key := (whole, are_columns)) not in self._parts:
            nodes = self._view.nodes(whole, KG.column) if are_columns else self._view.subjects(KG.partOf, whole)
            named = ((iris.fragment_of(node)[1], node) for node in sorted(nodes, key=str))
            self._parts[key] = Names({fragment[-1][1]: node for fragment, node in named if fragment})
        return self._parts[key]

    def _file(self, location: str) -> NamedNode | None:
        if location not in self._files:
            if len(self._files) >= self._most_files:
                self.passed_over.add(location)
                return None
            is_unknown = not self.is_covered(NamedNode(location))
            self._files[location] = next(self._files_like(location), None) if is_unknown else None
        return self._files[location]

    def _files_like(self, location: str) -> Iterator[NamedNode]:
        """Yield files with a like name in the same folder, and then those elsewhere whose path is most alike."""
        folder, _, last = location.rpartition("/")
        name = decoded(last)
        names = [like for like in self._by_name.like(name) if not _in_one_series(like, name)]
        beside = (each for like in names for each in self._by_name[like] if _folder(each) == folder)
        yield from self._readable(beside)
        for like in names:
            within_reach = [each for each in self._by_name[like] if _may_be_meant(each, location)]
            yield from self._readable(_by_path(location, within_reach))
        others = (each for like in self._by_stem.get(_bare(name), ()) for each in self._by_name[like])
        yield from self._readable(each for each in others if _folder(each) == folder)

    def _readable(self, locations: Iterator[str]) -> Iterator[NamedNode]:
        return (node for node in map(NamedNode, locations) if self._is_crawled(node.value))

    @cached_property
    def _by_name(self) -> Names[list[str]]:
        found = defaultdict(list)
        for iri in self._paths.entries():
            if "#" not in iri:
                name = iri.rpartition("/")[2]
                found[decoded(name) if "%" in name else name].append(iri)
        return Names(found)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name in self._by_name:
            found[_bare(name)].append(name)
        return found


def _by_path(location: str, namesakes: list[str]) -> Iterator[str]:
    """Order files by likeness of path. Of the nearest few, the one whose path ends most alike comes first."""
    ranked = [each for each, _, _ in process.extract(location, namesakes, scorer=OSA.distance, limit=None)]
    yield from sorted(ranked[:_NEAREST], key=lambda each: -Postfix.similarity(_folder(each), _folder(location)))
    yield from ranked[_NEAREST:]


def _folder(location: str) -> str:
    return location.rpartition("/")[0]


def _bare(name: str) -> str:
    """Drop a file's extension, and that of its compression."""
    return _EXTENSIONS.sub("", name) or name


def _in_one_series(one: str, other: str) -> bool:
    """Tell whether names differ in the values of their numbers alone, as last month's file and this month's do."""
    ours, theirs = _NUMBER.split(one), _NUMBER.split(other)
    return ours[::2] == theirs[::2] and [n.lstrip("0") for n in ours[1::2]] != [n.lstrip("0") for n in theirs[1::2]]


def _may_be_meant(known: str, location: str) -> bool:
    """Tell whether a slip can lead so far. A path that was relative may mean any storage; `s3:` means S3."""
    scheme = location.partition(":")[0]
    return scheme in ("file", "https") or known.startswith(f"{scheme}:")
