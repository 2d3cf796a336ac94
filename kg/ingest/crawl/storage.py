"""List and open files by their normalised locations, locally or through fsspec."""

import io
import os
import stat
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, BinaryIO, Literal, Protocol, TypeVar, cast
from urllib.parse import unquote_to_bytes

from msgspec import Struct

from kg.ingest.crawl.addresses import without_secrets
from kg.model.errors import BadInput
from kg.rdf.locations import child, decoded, name_of, normalise

LOG_SUFFIXES = ("-wal", ".wal")

_LOCAL = "file://"
_LAST_SECOND = datetime(9999, 1, 1, tzinfo=UTC).timestamp()
_TIME_KEYS = ("mtime", "LastModified", "last_modified", "updated", "modify", "created")
_VERSION_KEYS = ("ETag", "etag", "generation", "md5Hash", "CRC")
_PAUSES = (0.2, 1.0)
"""Seconds before each new attempt after a lost connection. The S3 client has its own, for throttling too."""
_BLOCK_BYTES = 4 << 20
_PATHLESS_KEYS = 100
"""How many keys are named under one prefix that is no folder."""

_Result = TypeVar("_Result")


class FileInfo(Struct, array_like=True, gc=False):
    """A name in a folder. A link is described by its target, and is `broken` if that cannot be examined.

    An object is `pathless` if its key is no path to a file, as `a//b` is not, nor `a` beside `a/b`.
    """

    location: str
    name: str
    kind: Literal["file", "folder", "special", "broken", "pathless", "delta", "iceberg"]
    size: int = 0
    mtime: float = 0.0
    version: str = ""
    """Changes when the content does: an ETag, or the exact times, with a local file's change time."""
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
    """Gives access to a file system. Every method reports a failure as `OSError`."""

    def entry(self, location: str) -> FileInfo: ...
    def entries(self, folder: str) -> Iterator[FileInfo]: ...
    def open(self, location: str) -> BinaryIO: ...
    def open_piecemeal(self, location: str) -> BinaryIO: ...
    def local_path(self, location: str) -> str | None: ...
    def s3_settings(self, folder: str) -> dict[str, str]: ...


class LocalStorage:
    """Reads local files without fsspec, whose listing costs several times as much and rounds modification times."""

    def local_path(self, location: str) -> str:
        return os.fsdecode(unquote_to_bytes(location.removeprefix(_LOCAL)))

    def entry(self, location: str) -> FileInfo:
        return self._describe(location, name_of(location), os.stat(self.local_path(location)))  # noqa: PTH116

    def entries(self, folder: str) -> Iterator[FileInfo]:
        with os.scandir(self.local_path(folder)) as found:
            for item in found:
                location = child(folder, item.name)
                try:
                    if item.is_dir(follow_symlinks=False):  # which the listing tells without a further call
                        yield FileInfo(location, item.name, "folder")
                    else:
                        yield self._describe(location, item.name, item.stat(), item.is_symlink())
                except OSError as error:
                    if item.is_symlink():
                        yield FileInfo(location, item.name, "broken", link=True)
                    elif not isinstance(error, FileNotFoundError):
                        raise

    def open(self, location: str) -> BinaryIO:
        return open(self.local_path(location), "rb")  # noqa: PTH123

    def open_piecemeal(self, location: str) -> BinaryIO:
        return self.open(location)

    def s3_settings(self, folder: str) -> dict[str, str]:
        return {}

    @staticmethod
    def _describe(location: str, name: str, status: os.stat_result, link: bool = False) -> FileInfo:
        if stat.S_ISREG(status.st_mode):
            # A program can set the modification time back, as `cp -p` does, but not the change time.
            version = f"{status.st_mtime_ns} {status.st_ctime_ns}"
            return FileInfo(location, name, "file", status.st_size, status.st_mtime, version, link)
        return FileInfo(location, name, "folder" if stat.S_ISDIR(status.st_mode) else "special", link=link)


def storage_url(root: str | os.PathLike[str]) -> str:
    """Return the URL by which another process reaches a root's storage. Unlike a location, it keeps credentials."""
    return _LOCAL if normalise(root).startswith(_LOCAL + "/") else os.fspath(root)


@lru_cache(maxsize=8)
def open_storage(url: str) -> Storage:
    if url == _LOCAL:
        return LocalStorage()

    return S3Storage(url) if normalise(url).startswith("s3://") else FsspecStorage(url)


def log_of(location: str, storage: Storage) -> FileInfo | None:
    """Find the write-ahead log of a local database, unless it is empty. A remote log is never read."""
    if storage.local_path(location) is None:
        return None
    for suffix in LOG_SUFFIXES:
        try:
            log = storage.entry(location + suffix)
        except OSError:
            continue
        if log.kind == "file" and log.size:
            return log
    return None


def cause_of(error: OSError) -> str:
    """Describe an I/O error without its path, which the message around it gives."""
    return error.strerror or str(error) or type(error).__name__


class FsspecStorage:
    _IF_MISSING = "Check the URL, and install the fsspec package for its scheme."

    def __init__(self, url: str) -> None:
        self._url = url
        try:
            self._fs = self._connect()
        except Exception as error:  # noqa: BLE001 (each file system has errors of its own)
            remedy = self._IF_MISSING if isinstance(error, ImportError) else FsspecStorage._IF_MISSING
            raise BadInput(f"{normalise(url)} cannot be opened: {without_secrets(str(error), url)}", remedy) from None

    def _connect(self) -> Any:
        import fsspec

        return fsspec.core.url_to_fs(self._url)[0]

    def local_path(self, location: str) -> None:
        return None

    def entry(self, location: str) -> FileInfo:
        path = self._path(location)
        self._fs.invalidate_cache(path)
        return _describe(location, name_of(location), self._ask(lambda: self._fs.info(path)))

    def entries(self, folder: str) -> Iterator[FileInfo]:
        """List a folder completely, or raise if any page of the listing fails."""
        path = self._path(folder)
        self._fs.invalidate_cache(path)
        listed = self._ask(lambda: self._fs.ls(path, detail=True))
        own = path.strip("/")
        folders = {info["name"].rstrip("/") for info in listed if info["type"] == "directory"}
        for info in listed:
            full, is_folder = info["name"].rstrip("/"), info["type"] == "directory"
            name = full.rpartition("/")[2]
            if is_folder and (pathless := self._pathless_under(info["name"])) is not None:
                yield from pathless
            elif full.lstrip("/") == own or (not is_folder and full in folders):
                # An empty object only marks a folder: some tools end its key with a slash, and others do not.
                if not is_folder and info.get("size"):
                    is_own = full.lstrip("/") == own
                    location = folder + "/" * info["name"].endswith("/") if is_own else child(folder, name)
                    yield FileInfo(location, name, "pathless")
            else:
                yield self._listed(child(folder, name), name, info)

    def open(self, location: str) -> BinaryIO:
        stream = self._ask(lambda: self._fs.open(self._path(location), "rb"))
        return cast("BinaryIO", io.BufferedReader(_Stream(stream, self._ask)))

    def open_piecemeal(self, location: str) -> BinaryIO:
        """Open a stream that fetches no more than is asked of it."""
        stream = self._ask(lambda: self._fs.open(self._path(location), "rb", cache_type="none"))
        return cast("BinaryIO", io.BufferedReader(_Stream(stream, self._ask)))

    def s3_settings(self, folder: str) -> dict[str, str]:
        return {}

    def _listed(self, location: str, name: str, info: dict[str, Any]) -> FileInfo:
        return _describe(location, name, info)

    def _pathless_under(self, path: str) -> list[FileInfo] | None:
        """List the objects under a prefix that is no folder. Return `None` if it is one."""
        return None

    def _path(self, location: str) -> str:
        return str(self._fs._strip_protocol(decoded(location)))

    def _ask(self, request: Callable[[], _Result]) -> _Result:
        pauses = iter(_PAUSES)
        while True:
            try:
                return request()
            except Exception as error:  # noqa: BLE001 (each file system has errors of its own)
                if isinstance(error, ConnectionError | TimeoutError) and (pause := next(pauses, None)):
                    time.sleep(pause)
                    continue
                said = without_secrets(getattr(error, "strerror", None) or str(error), self._url)
                kinds = (FileNotFoundError, NotADirectoryError, PermissionError)
                # Whatever else went wrong is no fault of the file, which the name tells the crawl.
                raise next((kind for kind in kinds if isinstance(error, kind)), ConnectionError)(said) from None


class S3Storage(FsspecStorage):
    """Reads S3, whose keys are any text, through s3fs, which takes them for paths."""

    _IF_MISSING = "Install it with: pip install 'lake-kg[s3]'"
    _VERSION = "?versionId="
    """s3fs cuts a key here, and would read another object."""

    def _connect(self) -> Any:
        import fsspec

        return fsspec.filesystem("s3", use_listings_cache=False, default_block_size=_BLOCK_BYTES)

    def s3_settings(self, folder: str) -> dict[str, str]:
        """Return the region, endpoint and credentials in use, for a library that brings an S3 client of its own."""
        import botocore.session

        settings = {"AWS_REGION": self._region_of(folder).replace("aws-global", "us-east-1")}
        fs, client = self._fs, self._fs.s3.meta
        if not client.endpoint_url.endswith(".amazonaws.com"):
            plain = str(client.endpoint_url.startswith("http:")).lower()
            settings |= {"AWS_ENDPOINT_URL": client.endpoint_url, "AWS_ALLOW_HTTP": plain}
        if fs.anon:
            return settings | {"AWS_SKIP_SIGNATURE": "true"}
        keys = (fs.key, fs.secret, fs.token)
        if not fs.key and (found := botocore.session.Session(profile=fs.kwargs.get("profile")).get_credentials()):
            keys = found.get_frozen_credentials()[:3]
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
        return settings | {name: key for name, key in zip(names, keys, strict=True) if key}

    def has_keys_under(self, location: str) -> bool:
        try:
            return bool(self._first_keys(self._path(location), 1).get("Contents"))
        except PermissionError:  # an object may be readable where nothing can be listed
            return False

    def _path(self, location: str) -> str:
        if self._VERSION in (path := super()._path(location)):
            raise OSError(f"its key has {self._VERSION} in it")
        return path

    def _region_of(self, folder: str) -> str:
        """Find the region in which a request succeeds. botocore follows a bucket there, and other clients do not."""
        client, signed = self._ask(lambda: self._fs.s3).meta, []

        def note(context: dict[str, Any], **_: object) -> None:
            signed.append(context.get("signing", {}).get("region"))

        client.events.register("after-call.s3.ListObjectsV2", note)
        try:
            headers = self._first_keys(self._path(folder), 1)["ResponseMetadata"]["HTTPHeaders"]
        finally:
            client.events.unregister("after-call.s3.ListObjectsV2", note)
        accepted = signed[-1] if signed and not self._fs.anon else None
        return str(accepted or headers.get("x-amz-bucket-region") or client.region_name)

    def _listed(self, location: str, name: str, info: dict[str, Any]) -> FileInfo:
        if self._VERSION in name or name in (".", ".."):
            return FileInfo(location, name, "pathless")
        return _describe(location, name, info)

    def _pathless_under(self, path: str) -> list[FileInfo] | None:
        name = path.rpartition("/")[2]
        if name not in ("", ".", "..") and self._VERSION not in name:
            return None
        page, bucket = self._first_keys(path, _PATHLESS_KEYS), path.partition("/")[0]
        keys = [each["Key"] for each in page.get("Contents", ()) if each["Size"] or not each["Key"].endswith("/")]
        keys += [path.partition("/")[2] + "/"] if page.get("IsTruncated") else []
        return [FileInfo(child(f"s3://{bucket}", key), key.rpartition("/")[2], "pathless") for key in keys]

    def _first_keys(self, path: str, most: int) -> Any:
        bucket, slash, key = path.partition("/")
        asked = {"Bucket": bucket, "Prefix": key + slash, "MaxKeys": most, **self._fs.req_kw}
        return self._ask(lambda: self._fs.call_s3("list_objects_v2", **asked))


class _Stream(io.RawIOBase):
    """Retries the reads of a remote file, and reports their failure as `OSError`."""

    def __init__(self, file: BinaryIO, ask: Callable[[Callable[[], bytes]], bytes]) -> None:
        self._file = file
        self._ask = ask

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._file.seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(offset, whence)
        return self._file.tell()

    def tell(self) -> int:
        return self._file.tell()

    def readinto(self, buffer: Any) -> int:
        data = self._ask(lambda: self._file.read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()


def _describe(location: str, name: str, info: dict[str, Any]) -> FileInfo:
    if info["type"] == "directory":
        # Where a link leads cannot be asked through fsspec, so following one could loop.
        return FileInfo(location, name, "special" if info.get("islink") else "folder")
    if info["type"] != "file":
        return FileInfo(location, name, "special")
    moment = next((info[key] for key in _TIME_KEYS if info.get(key)), "")
    tag = next((str(info[key]).strip('"') for key in _VERSION_KEYS if info.get(key)), "")
    size = int(info.get("size") or 0)
    return FileInfo(
        location, name, "file", size, _seconds(moment), tag or str(_seconds(moment) or moment), tagged=bool(tag)
    )


def _seconds(moment: datetime | float | str) -> float:
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment)
        except ValueError:
            return 0.0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if isinstance(moment, datetime) else float(moment)
