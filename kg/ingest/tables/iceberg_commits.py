"""Finds the current metadata of an Iceberg table from its files. Only its catalog knows for certain."""

import gzip
import zlib
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

import msgspec

from kg.model.errors import Unreadable
from kg.model.reading import Remark
from kg.rdf.locations import name_of

Opener = Callable[[str], BinaryIO]


class MetadataFile(NamedTuple):
    number: int
    mtime: float
    location: str


class _Earlier(msgspec.Struct, rename="kebab"):
    metadata_file: str


class _Header(msgspec.Struct, rename="kebab"):
    last_updated_ms: int
    table_uuid: str | None = None
    metadata_log: list[_Earlier] = []


class Commit(NamedTuple):
    location: str
    table_uuid: str | None
    remarks: list[Remark]


def current_commit(files: list[MetadataFile], hint: str, opener: Opener) -> Commit:
    """Choose the highest number of the table that was written last. `hint` is the text of `version-hint.text`."""
    heads, damaged = _heads(files, opener)
    if not heads:
        raise Unreadable(f"{name_of(damaged[0].location)} is damaged" if damaged else "its metadata is gone")
    # A catalog that drops a table leaves its files, and a new table in that place counts from 0 again.
    uuid = max(heads.values(), key=lambda header: header.last_updated_ms).table_uuid
    own = [file for file, header in heads.items() if header.table_uuid == uuid]
    chosen = max(own, key=lambda file: (file.number, _is_named(file.location, hint), heads[file].last_updated_ms))
    if newer := [file for file in damaged if (file.mtime, file.number) >= (chosen.mtime, chosen.number)]:
        raise Unreadable(f"{name_of(newer[0].location)} is damaged")
    name = name_of(chosen.location)
    # Without a catalog, to rename a file to `vN` is the commit.
    if name.startswith("v") or _is_named(name, hint):
        return Commit(chosen.location, uuid, [])
    rivals = [name_of(file.location) for file in own if file.number == chosen.number and file != chosen]
    rivals += [other for file in files if _is_named(other := name_of(file.location), hint)]
    text = f"It is uncertain whether the commit of {name} succeeded, as only the table's catalog records that"
    text += f"; {rivals[0]} may be current instead" if rivals else ""
    return Commit(chosen.location, uuid, [Remark(text, ambiguous=bool(rivals))])


def read_metadata(location: str, opener: Opener) -> bytes:
    with opener(location) as stream:
        content = stream.read()
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def _heads(files: list[MetadataFile], opener: Opener) -> tuple[dict[MetadataFile, _Header], list[MetadataFile]]:
    """Read the files that no later one lists as its past, and name those that are damaged."""
    heads, damaged, past = {}, [], set[str]()
    for file in sorted(files, reverse=True):
        if _stem(name_of(file.location)) in past:
            continue
        try:
            header = msgspec.json.decode(read_metadata(file.location, opener), type=_Header)
        except (msgspec.DecodeError, EOFError, gzip.BadGzipFile, zlib.error):
            damaged.append(file)
        except FileNotFoundError:  # writers remove old metadata
            continue
        else:
            past.update(_stem(each.metadata_file) for each in header.metadata_log)
            heads[file] = msgspec.structs.replace(header, metadata_log=[])
    return heads, damaged


def _is_named(name: str, hint: str) -> bool:
    return _stem(name) == _stem(hint.strip())


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
