"""Give a wrapper the content of one file, wherever it lies and without its compression."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, cast

from msgspec.structs import replace

from kg.model.errors import Unreadable
from kg.model.file_layout import FileLayout
from kg.model.reading import ReadOptions

HEAD_BYTES = 64 * 1024
_HELD_BYTES = 64 << 20
COMPRESSION_SUFFIXES = {"gz": "gzip", "gzip": "gzip", "bz2": "bz2", "xz": "xz", "zst": "zstd", "zstd": "zstd"}
_MAGIC = {
    "gzip": re.compile(rb"\x1f\x8b\x08"),
    "bz2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    # Parallel compressors start with a skippable frame.
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}


class Source:
    """A file's name, content and reading options. Nothing is opened until content is asked for."""

    def __init__(
        self, name: str, opener: Callable[[], BinaryIO], options: ReadOptions, local_path: Path | str | None = None
    ) -> None:
        self.name = name
        self.options = options
        self._opener = opener
        self._local_path = local_path
        suffixes = [suffix[1:] for suffix in PurePosixPath(name.lower()).suffixes]
        self.named_compression = COMPRESSION_SUFFIXES.get(suffixes[-1]) if suffixes else None
        """The compression that the name promises, which the content may belie."""
        if self.named_compression:
            suffixes.pop()
        self.extension = suffixes[-1] if suffixes else ""
        """Lower case, without the dot and without the compression suffix."""
        self.encodings: set[str] = set()
        """The encodings of the text, other than ASCII, that has been read from it so far."""

    def with_options(self, options: ReadOptions) -> "Source":
        return Source(self.name, self._opener, options, self._local_path)

    @cached_property
    def compression(self) -> str | None:
        """`gzip`, `bz2`, `xz` or `zstd`, known by magic bytes."""
        return next((name for name, magic in _MAGIC.items() if magic.match(self._stored_start)), None)

    def completed(self, layout: FileLayout, *, is_json: bool = False) -> FileLayout:
        """Add its compression and encoding to the layout of its table, once it is read."""
        by_name = {"gz": "gzip", "zst": "zstd"}.get(self.name.rpartition(".")[2])
        usual = {"utf-8"} if is_json else {"utf-8", "utf-16", "latin-1"}
        obstacle = layout.obstacle
        if self.compression in ("bz2", "xz"):
            obstacle = f"it is compressed with {self.compression}"
        elif odd := self.encodings - usual:
            obstacle = f"it is encoded in {min(odd)}"
        compression = None if self.compression == by_name else self.compression or "none"
        return replace(layout, compression=compression, encoding=min(self.encodings, default=None), obstacle=obstacle)

    @cached_property
    def head(self) -> bytes:
        """The first 64 KiB, decompressed."""
        return self._start[:HEAD_BYTES]

    @property
    def complete(self) -> bool:
        """Whether `head` is the whole file."""
        return len(self._start) <= HEAD_BYTES

    def open(self) -> BinaryIO:
        """Open a fresh stream of the decompressed content, from its start."""
        return stream_of(_decompress(self._opener, self.compression)) if self.compression else self._opener()

    @property
    def stored_size(self) -> int:
        """The number of bytes before decompression."""
        with self._opener() as stream:
            if stream.seekable():
                return stream.seek(0, io.SEEK_END)
            return sum(map(len, iter(lambda: stream.read(HEAD_BYTES), b"")))

    @contextmanager
    def in_place(self) -> Iterator[BinaryIO]:
        """Open the content for a library that seeks. What cannot seek is held in memory or, if large, spooled."""
        with self.open() as stream:
            if stream.seekable():
                yield stream
            elif len(start := stream.read(_HELD_BYTES + 1)) <= _HELD_BYTES and not stream.read(1):
                yield io.BytesIO(start)
            else:
                with self.on_disk() as path, path.open("rb") as spool:
                    yield spool

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """Give a path to a library that needs one. A remote or compressed file is copied to a temporary one."""
        if self._local_path is not None and not self.compression:
            yield Path(self._local_path)
            return
        with tempfile.TemporaryDirectory(prefix="lake-kg-") as folder:
            path = Path(folder, f"content.{self.extension}" if self.extension.isalnum() else "content")
            with self.open() as stream, path.open("wb") as spool:
                shutil.copyfileobj(stream, spool)
            yield path

    @cached_property
    def _stored_start(self) -> bytes:
        return _read_start(self._opener)

    @cached_property
    def _start(self) -> bytes:
        return _read_start(self.open) if self.compression else self._stored_start


def _read_start(opener: Callable[[], BinaryIO]) -> bytes:
    """Read one byte more than the head, which tells whether the head is all. A stream may answer in short reads."""
    start = b""
    with opener() as stream:
        while len(start) <= HEAD_BYTES and (more := stream.read(HEAD_BYTES + 1 - len(start))):
            start += more
    return start


def stream_of(blocks: Generator[bytes, None, None]) -> BinaryIO:
    """Make a stream of a generator's blocks. It cannot seek, and has no descriptor by which to bypass the generator."""
    return cast(BinaryIO, io.BufferedReader(_BlockStream(blocks), HEAD_BYTES))


class _BlockStream(io.RawIOBase):
    def __init__(self, blocks: Generator[bytes, None, None]) -> None:
        self._blocks = blocks
        self._ready = memoryview(b"")
        self._error: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._error:  # a generator that has failed would look like the end of the file
            raise self._error
        try:
            self._ready = self._ready or memoryview(next(filter(None, self._blocks), b""))
        except Exception as error:
            self._error = error
            raise
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size

    def close(self) -> None:
        self._blocks.close()
        super().close()


def _decompress(opener: Callable[[], BinaryIO], compression: str) -> Generator[bytes, None, None]:
    with opener() as stored, _decompressor(stored, compression) as content:
        try:
            yield from iter(lambda: content.read(HEAD_BYTES), b"")
        except Exception as error:
            raise Unreadable(f"the {compression} stream is damaged or cut short: {error}") from error


def _decompressor(stored: BinaryIO, compression: str) -> io.BufferedIOBase:
    if compression == "gzip":
        return gzip.GzipFile(fileobj=stored, mode="rb")
    if compression == "bz2":
        return bz2.BZ2File(stored)
    if compression == "xz":
        return lzma.LZMAFile(stored)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdFile(stored)
