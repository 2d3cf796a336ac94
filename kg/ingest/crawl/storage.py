"""The file system under a root, addressed by normalised locations."""

import os
import stat
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, BinaryIO, Literal, Protocol, cast
from urllib.parse import unquote_to_bytes

from msgspec import Struct

from kg.model.errors import BadInput
from kg.model.locations import child, decoded, name_of, normalise

LOG_SUFFIX = "-wal"

_LOCAL = "file://"
_TIME_KEYS = ("mtime", "LastModified", "last_modified", "updated", "modify", "created")
_VERSION_KEYS = ("ETag", "etag", "generation", "md5Hash", "CRC")
_LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class Entry(Struct, array_like=True, gc=False):
    """A name in a folder. A link is described by its target, and is `broken` if that cannot be examined."""

    location: str
    name: str
    kind: Literal["file", "folder", "special", "broken"]
    size: int = 0
    mtime: float = 0.0
    version: str = ""
    """Changes when the content does: the exact modification time, or an ETag."""
    link: bool = False

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(min(max(self.mtime, 0), _LAST_SECOND), UTC)


class Storage(Protocol):
    """Every method reports a failure as `OSError`."""

    def entry(self, location: str) -> Entry: ...
    def entries(self, folder: str) -> Iterator[Entry]: ...
    def open(self, location: str) -> BinaryIO: ...
    def local_path(self, location: str) -> str | None: ...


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

    @staticmethod
    def _describe(location: str, name: str, status: os.stat_result, link: bool = False) -> Entry:
        if stat.S_ISREG(status.st_mode):
            return Entry(location, name, "file", status.st_size, status.st_mtime, str(status.st_mtime_ns), link)
        return Entry(location, name, "folder" if stat.S_ISDIR(status.st_mode) else "special", link=link)


class FsspecStorage:
    """Any file system that fsspec knows."""

    def __init__(self, url: str) -> None:
        import fsspec

        if "::" in url.partition("://")[2].rpartition("]")[2]:
            raise BadInput("A chained URL cannot be crawled, as its files have no location.", "Give a plain URL.")
        try:
            self._fs = fsspec.core.url_to_fs(url)[0]
        except (ImportError, ValueError, TypeError, OSError) as error:
            remedy = "Check the URL, and install the fsspec package for its scheme."
            raise BadInput(f"{normalise(url)} cannot be opened: {error}", remedy) from error

    def local_path(self, location: str) -> None:
        return None

    def entry(self, location: str) -> Entry:
        path = self._path(location)
        self._fs.invalidate_cache(path)
        return self._describe(location, name_of(location), self._fs.info(path))

    def entries(self, folder: str) -> Iterator[Entry]:
        path = self._path(folder)
        self._fs.invalidate_cache(path)
        for info in self._fs.ls(path, detail=True):
            # Object stores list the placeholder of a folder among its contents.
            if info["name"].strip("/") != path.strip("/"):
                name = info["name"].rstrip("/").rpartition("/")[2]
                yield self._describe(child(folder, name), name, info)

    def open(self, location: str) -> BinaryIO:
        return cast("BinaryIO", self._fs.open(self._path(location), "rb"))

    def _path(self, location: str) -> str:
        return str(self._fs._strip_protocol(decoded(location)))

    @staticmethod
    def _describe(location: str, name: str, info: dict[str, Any]) -> Entry:
        if info["type"] == "directory":
            # Where a link leads cannot be asked through fsspec, so following one could loop.
            return Entry(location, name, "special" if info.get("islink") else "folder")
        if info["type"] != "file":
            return Entry(location, name, "special")
        time = next((info[key] for key in _TIME_KEYS if info.get(key)), "")
        version = next((info[key] for key in _VERSION_KEYS if info.get(key)), time)
        return Entry(location, name, "file", int(info.get("size") or 0), _seconds(time), str(version))


def _seconds(time: datetime | float | str) -> float:
    if isinstance(time, str):
        try:
            time = datetime.fromisoformat(time)
        except ValueError:
            return 0.0
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp() if isinstance(time, datetime) else float(time)


def storage_url(root: str | os.PathLike[str]) -> str:
    """What another process needs in order to reach a root's storage. Unlike a location, it keeps credentials."""
    return _LOCAL if normalise(root).startswith(_LOCAL + "/") else os.fspath(root)


@lru_cache(maxsize=8)
def open_storage(url: str) -> Storage:
    return LocalStorage() if url == _LOCAL else FsspecStorage(url)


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
