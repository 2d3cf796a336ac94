"""Read the members of an archive with the ordinary wrappers, within limits that nested archives share."""

import hashlib
import io
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager
from typing import IO, BinaryIO, NamedTuple

import msgspec
from msgspec.structs import replace

from kg.ingest.wrappers.dispatch import read_file
from kg.ingest.wrappers.source import Source, stream_of
from kg.ingest.wrappers.unknown_format import format_of, unknown_format
from kg.model.reading import Member, Reading, Remark

MOST_MEMBERS = 10_000
MOST_BYTES = 8 << 30
MOST_RATIO = 200
DEEPEST = 3
HELD_BYTES = 64 << 20
"""A member up to this size is held in memory, and any archive may expand to it."""
_MOST_DESCRIBED = 64 << 20
_BLOCK = 1 << 20

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


class PackedFile(NamedTuple):
    """A file in an archive. `open` works once, before the next file is drawn; `reopen` works any number of times."""

    name: str
    size: int
    open: Opener
    reopen: Opener


class _Spent(Exception):
    """An archive reached the limit that the message names."""


class _Allowance:
    def __init__(self, stored_bytes: int) -> None:
        self.members = self.bytes = self.described = 0
        self._most = min(MOST_BYTES, max(HELD_BYTES, MOST_RATIO * stored_bytes))

    def spend(self, *, members: int = 0, bytes: int = 0) -> None:
        self.members += members
        self.bytes += bytes
        if self.members > MOST_MEMBERS:
            raise _Spent(f"it has over {MOST_MEMBERS:,} members")
        if self.bytes > self._most:
            limit = f"{MOST_BYTES >> 30} GiB" if self._most == MOST_BYTES else f"{MOST_RATIO} times its size"
            raise _Spent(f"it expands to over {limit}")
        if self.described > _MOST_DESCRIBED:
            raise _Spent(f"its members take over {_MOST_DESCRIBED >> 20} MiB to describe")


class _MemberSource(Source):
    allowance: _Allowance
    depth: int


def read_members(source: Source, format: str, entries: Iterable[PackedFile]) -> Reading:
    reading, members = Reading(format=format), dict[str, Member]()
    if isinstance(source, _MemberSource):
        allowance, depth = source.allowance, source.depth + 1
    else:
        allowance, depth = _Allowance(source.stored_size), 1
    try:
        if depth > DEEPEST:
            raise _Spent(f"it lies within {DEEPEST} other archives")
        for entry in entries:
            allowance.spend(bytes=entry.size)
            name = entry.name.encode(errors="backslashreplace").decode().removeprefix("./")
            # What a desktop adds to an archive is no data.
            if name and not name.rpartition("/")[2].startswith(("._", ".DS_Store")) and not source.options.skips(name):
                allowance.spend(members=1)
                members[name] = _member(name, entry, source, allowance, depth)
    except _Spent as limit:
        text = f"Members after the first {len(members):,} are not read: {limit}. Unpack it to catalog them."
        reading.remarks.append(Remark(text, ambiguous=True))
    reading.members = list(members.values())
    return reading


def _member(name: str, entry: PackedFile, archive: Source, allowance: _Allowance, depth: int) -> Member:
    digest, held = hashlib.sha256(), io.BytesIO()

    def opener() -> BinaryIO:
        return stream_of(_unpack_again(entry)) if entry.size > HELD_BYTES else io.BytesIO(held.getvalue())

    wanted = archive.options.wanted and replace(archive.options.wanted, within=archive.options.wanted.within[1:])
    source = _MemberSource(name, opener, replace(archive.options, wrapper=None, wanted=wanted))
    source.allowance, source.depth = allowance, depth
    try:
        with entry.open() as stream:
            while block := stream.read(_BLOCK):
                digest.update(block)
                held.write(block if entry.size <= HELD_BYTES else b"")
        if source.compression:
            with source.open() as content:
                while block := content.read(_BLOCK):
                    allowance.spend(bytes=len(block))
    except _Spent:
        raise
    except Exception as error:  # noqa: BLE001 - each method of compression raises errors of its own
        reading = unknown_format(format_of(b"", source.extension))
        reading.error = f"the member cannot be unpacked: {error}".encode(errors="replace").decode()
        return Member(name, entry.size, None, reading)
    reading = read_file(source)
    allowance.described += 0 if reading.members or wanted else len(msgspec.msgpack.encode(reading))
    return Member(name, entry.size, f"sha256:{digest.hexdigest()}", reading)


def _unpack_again(file: PackedFile) -> Generator[bytes, None, None]:
    """Stream a large member without seeking, since each step back would unpack it again."""
    with file.reopen() as stream:
        yield from iter(lambda: stream.read(_BLOCK), b"")
