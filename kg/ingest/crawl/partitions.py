"""Tells, from names alone, which files are the parts of a partitioned folder."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

from msgspec import Struct

from kg.api.crawling import Partition
from kg.ingest.crawl.storage import FileInfo
from kg.rdf.locations import name_of

_KEY_FOLDER = re.compile(r"(\w[\w .%-]*)(?<! )=(.*)", re.DOTALL)
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PART_FILE = re.compile(
    r"""part[-_.]([mr]-)?\d{5,}([-_.].*)?                    # Spark, Hadoop
      | part[-_.](\d+|[0-9a-f]{8,})([-_][0-9a-f]+)*(\..*)?   # Arrow, Dask, Flink
      | part-[a-z]{1,2}(\..*)?                               # split
      | 0\d{5}_\d+(_copy_\d+)?(\..*)?                        # Hive""",
    re.VERBOSE,
)
_NOTE = re.compile(r"(readme|license|licence|notice|changelog|manifest)(\..*)?", re.IGNORECASE)
_CODECS = frozenset({"gz", "gzip", "bz2", "xz", "zst", "zstd", "snappy", "lz4", "deflate"})
_ONE_TABLE = frozenset(
    {"", "csv", "tsv", "psv", "tab", "txt", "dat", "json", "jsonl", "ndjson", "parquet", "parq", "pq", "avro", "orc"}
)


class PartitionedFolder(Struct):
    location: str
    parts: list[FileInfo]

    def partitions(self) -> list[Partition]:
        folders: dict[str, list[str]] = defaultdict(list)
        for part in self.parts:
            folders[_parent(part.location)].append(part.location)
        return [Partition(folder, self._keys(folder), parts) for folder, parts in sorted(folders.items())]

    def _keys(self, folder: str) -> list[tuple[str, str | None]]:
        names = [name_of(segment) for segment in folder.removeprefix(self.location).split("/") if segment]
        pairs = [name.split("=", 1) for name in names]
        return [(unquote(key), None if value == _NULL_PARTITION else unquote(value)) for key, value in pairs]


def group_parts(files: dict[str, list[FileInfo]], root: str) -> tuple[list[FileInfo], list[PartitionedFolder]]:
    """Divide the files under a root into Datasets of their own and partitioned folders."""
    if [entry.location for entries in files.values() for entry in entries[:1]] == [root]:
        return files[_parent(root)], []
    candidates: dict[str, list[FileInfo]] = defaultdict(list)
    for folder, entries in files.items():
        candidates[_above_keys(folder, root)] += _candidates(entries, keyed=_is_key_folder(folder))
    folders = [PartitionedFolder(folder, _of_main_format(parts)) for folder, parts in candidates.items() if parts]
    taken = {part.location for folder in folders for part in folder.parts}
    return [entry for entries in files.values() for entry in entries if entry.location not in taken], folders


def enclosing_dataset(root: FileInfo, base: str) -> str:
    """Find the partitioned folder, within the base, that a root is part of. Otherwise return the root."""
    if root.kind == "folder":
        return _above_keys(root.location, base)
    folder = _parent(root.location)
    if root.location != base and _candidates([root], keyed=_is_key_folder(folder)):
        return _above_keys(folder, base)
    return root.location


def _suffix(name: str) -> str:
    """Return the extension that names a file's format, ignoring that of any compression."""
    suffixes = [suffix for suffix in name.lower().split(".")[1:] if suffix not in _CODECS]
    return suffixes[-1] if suffixes and not re.fullmatch(r"c?\d+", suffixes[-1]) else ""


def _candidates(entries: list[FileInfo], *, keyed: bool) -> list[FileInfo]:
    named = _tables(entry for entry in entries if _PART_FILE.fullmatch(entry.name))
    if keyed:
        return named or _tables(entries)
    # One such name among several other tables is more likely a file that was copied here.
    return [] if len(named) == 1 and len(_tables(entries)) > 2 else named


def _tables(entries: Iterable[FileInfo]) -> list[FileInfo]:
    return [entry for entry in entries if _suffix(entry.name) in _ONE_TABLE and not _NOTE.fullmatch(entry.name)]


def _of_main_format(parts: list[FileInfo]) -> list[FileInfo]:
    """Leave out files in another format than most, unless their names say that they are parts."""
    main = Counter(_suffix(part.name) for part in parts).most_common(1)[0][0]
    return [part for part in parts if _PART_FILE.fullmatch(part.name) or _suffix(part.name) in (main, "")]


def _above_keys(folder: str, limit: str) -> str:
    while folder != limit and _is_key_folder(folder):
        folder = _parent(folder)
    return folder


def _is_key_folder(folder: str) -> bool:
    return _KEY_FOLDER.fullmatch(name_of(folder)) is not None


def _parent(location: str) -> str:
    parent = location.rpartition("/")[0]
    return parent + "/" if parent.endswith("//") else parent
