"""Any file system that fsspec knows."""

import io
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any, BinaryIO, TypeVar, cast

import fsspec

from kg.ingest.crawl.addresses import without_secrets
from kg.ingest.crawl.storage import Entry
from kg.model.errors import BadInput
from kg.rdf.locations import child, decoded, name_of, normalise

_TIME_KEYS = ("mtime", "LastModified", "last_modified", "updated", "modify", "created")
_VERSION_KEYS = ("ETag", "etag", "generation", "md5Hash", "CRC")
_PAUSES = (0.2, 1.0)
"""Seconds before each new attempt after a lost connection. The S3 client has its own, for throttling too."""
_BLOCK_BYTES = 4 << 20

_Result = TypeVar("_Result")


class FsspecStorage:
    def __init__(self, url: str) -> None:
        self._url = url
        location = normalise(url)
        self._is_s3 = location.startswith("s3://")
        options = {"use_listings_cache": False, "default_block_size": _BLOCK_BYTES} if self._is_s3 else {}
        try:
            self._fs = fsspec.core.url_to_fs(location if self._is_s3 else url, **options)[0]
        except Exception as error:  # noqa: BLE001 (each file system has errors of its own)
            remedy = "Check the URL, and install the fsspec package for its scheme."
            if self._is_s3 and isinstance(error, ImportError):
                remedy = "Install it with: pip install 'lake-kg[s3]'"
            raise BadInput(f"{location} cannot be opened: {without_secrets(str(error), url)}", remedy) from None

    def local_path(self, location: str) -> None:
        return None

    def entry(self, location: str) -> Entry:
        path = self._path(location)
        self._fs.invalidate_cache(path)
        return _describe(location, name_of(location), self._ask(lambda: self._fs.info(path)))

    def entries(self, folder: str) -> Iterator[Entry]:
        """All pages of the listing or, if one of them fails, none."""
        path = self._path(folder)
        self._fs.invalidate_cache(path)
        listed = self._ask(lambda: self._fs.ls(path, detail=True))
        # Some tools mark a folder with an empty object of its name. The folder comes last, and so prevails.
        for info in sorted(listed, key=lambda info: info["type"] == "directory"):
            # Object stores list the placeholder of a folder among its contents.
            if info["name"].strip("/") != path.strip("/"):
                name = info["name"].rstrip("/").rpartition("/")[2]
                yield _describe(child(folder, name), name, info)

    def open(self, location: str) -> BinaryIO:
        stream = self._ask(lambda: self._fs.open(self._path(location), "rb"))
        return cast("BinaryIO", io.BufferedReader(_Stream(stream, self._ask)))

    def open_piecemeal(self, location: str) -> BinaryIO:
        """A stream that fetches no more than is asked of it."""
        stream = self._ask(lambda: self._fs.open(self._path(location), "rb", cache_type="none"))
        return cast("BinaryIO", io.BufferedReader(_Stream(stream, self._ask)))

    def s3_settings(self) -> dict[str, str]:
        """The endpoint and credentials in use, for a library that brings an S3 client of its own."""
        if not self._is_s3:
            return {}
        import botocore.session

        fs, client = self._fs, self._fs.s3.meta
        settings = {"AWS_REGION": client.region_name.replace("aws-global", "us-east-1")}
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


class _Stream(io.RawIOBase):
    """A remote file whose reads are tried again, and fail as `OSError`."""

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


def _describe(location: str, name: str, info: dict[str, Any]) -> Entry:
    if info["type"] == "directory":
        # Where a link leads cannot be asked through fsspec, so following one could loop.
        return Entry(location, name, "special" if info.get("islink") else "folder")
    if info["type"] != "file":
        return Entry(location, name, "special")
    moment = next((info[key] for key in _TIME_KEYS if info.get(key)), "")
    tag = next((str(info[key]).strip('"') for key in _VERSION_KEYS if info.get(key)), "")
    size = int(info.get("size") or 0)
    return Entry(
        location, name, "file", size, _seconds(moment), tag or str(_seconds(moment) or moment), tagged=bool(tag)
    )


def _seconds(moment: datetime | float | str) -> float:
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment)
        except ValueError:
            return 0.0
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if isinstance(moment, datetime) else float(moment)
