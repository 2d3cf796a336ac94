"""Tell a Delta Lake or Iceberg table from an ordinary folder, and read it as one Dataset."""

import hashlib
import re
from collections.abc import Container
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kg.ingest.crawl.storage import FileInfo, Storage
from kg.ingest.tables.iceberg_commits import Commit, MetadataFile, current_commit
from kg.model.errors import Unreadable
from kg.model.reading import ReadOptions
from kg.rdf.locations import child, name_of

if TYPE_CHECKING:
    from kg.ingest.tables.snapshot import Snapshot

_LOGS = {
    "delta": ("_delta_log", re.compile(r"(\d{20})\.(json|checkpoint.*\.(parquet|json))")),
    "iceberg": (
        "metadata",
        re.compile(r"(?:v|(?=\d+-[0-9a-f-]{36}\.))(\d+)(-[0-9a-f-]{36})?(\.gz)?\.metadata\.json(\.gz)?"),
    ),
}
LOG_FOLDERS = frozenset(name for name, _ in _LOGS.values())
_HINT = "version-hint.text"


def table_at(folder: str, storage: Storage, names: Container[str] = LOG_FOLDERS) -> FileInfo | None:
    """Describe a folder as a Delta or Iceberg table, if it is one. The entries of its log give the version."""
    for kind, (name, _) in _LOGS.items():
        if name not in names:
            continue
        numbered, hint = _log(folder, kind, storage)
        if numbered:
            newest = max(numbered, key=lambda pair: (pair[0], pair[1].mtime, pair[1].name))[1]
            # Iceberg's highest number may be of a table that was dropped.
            deciding = [newest] if kind == "delta" else [*(entry for _, entry in numbered), *hint]
            version = "\n".join(sorted(f"{each.name} {each.size} {each.version}" for each in deciding))
            if kind == "delta":
                return FileInfo(folder, name_of(folder), "delta", 0, newest.mtime, version)
            digest = hashlib.sha256(version.encode()).hexdigest()
            return FileInfo(folder, name_of(folder), "iceberg", 0, max(each.mtime for each in deciding), digest)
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
            from kg.ingest.crawl.delta_folders import read_delta_folder

            snapshot = read_delta_folder(table.location, storage, options)
        else:
            from kg.ingest.tables.iceberg import read_iceberg

            snapshot = read_iceberg(table.location, _iceberg_commit(table.location, storage), storage.open, options)
    except ImportError as error:
        raise Unreadable(f"{error}; install it with: pip install 'lake-kg[{table.kind}]'") from error
    return replace(snapshot, identity=f"sha256:{hashlib.sha256(snapshot.identity.encode()).hexdigest()}")


def _iceberg_commit(folder: str, storage: Storage) -> Commit:
    numbered, hints = _log(folder, "iceberg", storage)
    hint = ""
    for entry in hints:
        with storage.open(entry.location) as stream:
            hint = stream.read(4096).decode(errors="replace")
    files = [MetadataFile(number, entry.mtime, entry.location) for number, entry in numbered]
    return current_commit(files, hint, storage.open)


def _log(folder: str, kind: str, storage: Storage) -> tuple[list[tuple[int, FileInfo]], list[FileInfo]]:
    """List the entries of a table's log with their numbers, and the file that may name the current one."""
    name, pattern = _LOGS[kind]
    try:
        entries = list(storage.entries(child(folder, name)))
    except (FileNotFoundError, NotADirectoryError):
        return [], []
    numbered = [(int(found[1]), entry) for entry in entries if (found := pattern.fullmatch(entry.name))]
    return numbered, [entry for entry in entries if entry.name == _HINT]
