"""Tell a Delta Lake or Iceberg table from an ordinary folder, and read it as one Dataset."""

import hashlib
import re
from collections.abc import Container
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kg.ingest.crawl.storage import FileInfo, Storage
from kg.model.errors import Unreadable
from kg.model.reading import ReadOptions
from kg.rdf.locations import child, decoded, name_of

if TYPE_CHECKING:
    from kg.ingest.tables.snapshot import Snapshot

_LOGS = {
    "delta": ("_delta_log", re.compile(r"(\d{20})\.(json|checkpoint.*\.(parquet|json))")),
    "iceberg": ("metadata", re.compile(r"(?:v|(?=\d+-[0-9a-f-]{36}\.))(\d+)(-[0-9a-f-]{36})?(\.gz)?\.metadata\.json")),
}
LOG_FOLDERS = frozenset(name for name, _ in _LOGS.values())


def table_at(folder: str, storage: Storage, names: Container[str] = LOG_FOLDERS) -> FileInfo | None:
    """Describe a folder as a Delta or Iceberg table, if it is one. The newest entry of its log gives the version."""
    for kind, (name, _) in _LOGS.items():
        if name in names and (newest := _newest(folder, kind, storage)):
            version = f"{newest.name} {newest.size} {newest.version}"
            return FileInfo(
                folder, name_of(folder), "delta" if kind == "delta" else "iceberg", 0, newest.mtime, version
            )
    return None


def bytes_under(folder: str, storage: Storage) -> int:
    """Add up the sizes of the files under a folder: an upper bound on what reading its table takes."""
    try:
        entries = [entry for entry in storage.entries(folder) if not entry.link]
    except OSError:
        return 0
    return sum(bytes_under(entry.location, storage) if entry.kind == "folder" else entry.size for entry in entries)


def read_table(table: FileInfo, storage: Storage, options: ReadOptions) -> "Snapshot":
    try:
        if table.kind == "delta":
            from kg.ingest.tables.delta import read_delta

            address = storage.local_path(table.location) or decoded(table.location)
            snapshot = read_delta(address, storage.s3_settings(), options)
        else:
            from kg.ingest.tables.iceberg import read_iceberg

            if (newest := _newest(table.location, table.kind, storage)) is None:
                raise Unreadable("its metadata is gone")
            snapshot = read_iceberg(table.location, newest.location, storage.open, options)
    except ImportError as error:
        raise Unreadable(f"{error}; install it with: pip install 'lake-kg[{table.kind}]'") from error
    return replace(snapshot, identity=f"sha256:{hashlib.sha256(snapshot.identity.encode()).hexdigest()}")


def _newest(folder: str, kind: str, storage: Storage) -> FileInfo | None:
    name, pattern = _LOGS[kind]
    try:
        entries = list(storage.entries(child(folder, name)))
    except (FileNotFoundError, NotADirectoryError):
        return None
    numbered = [(int(found[1]), entry) for entry in entries if (found := pattern.fullmatch(entry.name))]
    return max(numbered, key=lambda pair: (pair[0], pair[1].mtime, pair[1].name))[1] if numbered else None
