"""The file system under a root, addressed by normalised locations."""

import os
import stat
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import BinaryIO, Literal, Protocol
from urllib.parse import unquote_to_bytes

from msgspec import Struct

from kg.rdf.locations import child, name_of, normalise

LOG_SUFFIX = "-wal"

_LOCAL = "file://"
_LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class Entry(Struct, array_like=True, gc=False):
    """A name in a folder. A link is described by its target, and is `broken` if that cannot be examined."""

    location: str
    name: str
    kind: Literal["file", "folder", "special", "broken", "delta", "iceberg"]
    size: int = 0
    mtime: float = 0.0
    version: str = ""
    """Changes when the content does: the exact modification time, or an ETag."""
    link: bool = False
    tagged: bool = False
    """Whether the version is the storage's own name for the content, as an ETag is."""

    @property
    def is_table(self) -> bool:
        return self.kind in ("delta", "iceberg")

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(min(max(self.mtime, 0), _LAST_SECOND), UTC)


class Storage(Protocol):
    """Every method reports a failure as `OSError`."""

    def entry(self, location: str) -> Entry: ...
    def entries(self, folder: str) -> Iterator[Entry]: ...
    def open(self, location: str) -> BinaryIO: ...
    def open_piecemeal(self, location: str) -> BinaryIO: ...
    def local_path(self, location: str) -> str | None: ...
    def s3_settings(self) -> dict[str, str]: ...


class LocalStorage:
    """Local files, without fsspec, whose listing costs several times as much and rounds modification times."""

    def local_path(self, location: str) -> str:
        return os.fsdecode(unquote_to_bytes(location.removeprefix(_LOCAL)))

    def entry(self, location: str) -> Entry:
        return self._describe(location, name_of(location), os.stat(self.local_path(location)))  # noqa: PTH116

    def entries(self, folder: str) -> Iterator[Entry]:
        with os.scandir(self.local_path(folder)) as found:
            for item in found:
                location = child(folder, item.name)
                try:
                    yield self._describe(location, item.name, item.stat(), item.is_symlink())
                except OSError as error:
                    if item.is_symlink():
                        yield Entry(location, item.name, "broken", link=True)
                    elif not isinstance(error, FileNotFoundError):
                        raise

    def open(self, location: str) -> BinaryIO:
        return open(self.local_path(location), "rb")  # noqa: PTH123

    def open_piecemeal(self, location: str) -> BinaryIO:
        return self.open(location)

    def s3_settings(self) -> dict[str, str]:
        return {}

    @staticmethod
    def _describe(location: str, name: str, status: os.stat_result, link: bool = False) -> Entry:
        if stat.S_ISREG(status.st_mode):
            return Entry(location, name, "file", status.st_size, status.st_mtime, str(status.st_mtime_ns), link)
        return Entry(location, name, "folder" if stat.S_ISDIR(status.st_mode) else "special", link=link)


def storage_url(root: str | os.PathLike[str]) -> str:
    """What another process needs in order to reach a root's storage. Unlike a location, it keeps credentials."""
    return _LOCAL if normalise(root).startswith(_LOCAL + "/") else os.fspath(root)


@lru_cache(maxsize=8)
def open_storage(url: str) -> Storage:
    if url == _LOCAL:
        return LocalStorage()
    from kg.ingest.crawl.remote import FsspecStorage

    return FsspecStorage(url)


def log_of(location: str, storage: Storage) -> Entry | None:
    """The write-ahead log of a local SQLite database, unless it is empty. Elsewhere a log is not read."""
    if storage.local_path(location) is None:
        return None
    try:
        log = storage.entry(location + LOG_SUFFIX)
    except OSError:
        return None
    return log if log.kind == "file" and log.size else None


def cause_of(error: OSError) -> str:
    """An I/O error without the path, which the message around it gives."""
    return error.strerror or str(error) or type(error).__name__
