"""Read zip and tar archives. A member's name is never used as a path, and links are skipped."""

import re
import stat
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, cast

from kg.ingest.wrappers.archives.members import PackedFile, read_members
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.unknown_format import format_of
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading

# The first entry of a document that is stored as a zip.
_PACKAGE = re.compile(rb"mimetype|\[Content_Types\]|_rels/|docProps/|xl/|word/|ppt/|META-INF/")


class Zip(Wrapper):
    name = "zip"
    extensions = ("zip",)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        if not source.head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return False
        is_package = format_of(source.head, source.extension) != "zip" or _PACKAGE.match(source.head, 30)
        return source.extension == "zip" or not is_package

    def read(self, source: Source) -> Reading:
        try:
            with source.in_place() as stream, zipfile.ZipFile(stream) as archive:
                files = (
                    (each, partial(_zip_member, archive, each))
                    for each in archive.infolist()
                    if not each.is_dir() and not stat.S_ISLNK(each.external_attr >> 16)
                )
                entries = (PackedFile(each.filename, each.file_size, opener, opener) for each, opener in files)
                return read_members(source, "zip", entries)
        except zipfile.BadZipFile as error:
            raise Unreadable(f"not a readable zip file: {error}") from error


class Tar(Wrapper):
    name = "tar"
    extensions = ("tar", "tgz", "tbz2", "txz")
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        return source.head.startswith((b"ustar\0", b"ustar  \0"), 257)

    def read(self, source: Source) -> Reading:
        try:
            with _tar(source) as archive:
                return read_members(source, "tar", _tar_entries(source, archive))
        except tarfile.TarError as error:
            raise Unreadable(f"not a readable tar file: {error}") from error


def _zip_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    if member.flag_bits & 1:
        raise Unreadable("it is protected by a password")
    return archive.open(member)


@contextmanager
def _tar(source: Source) -> Iterator[tarfile.TarFile]:
    with source.open() as stream, tarfile.open(fileobj=stream, mode="r:" if stream.seekable() else "r|") as archive:
        yield archive


def _tar_entries(source: Source, archive: tarfile.TarFile) -> Iterator[PackedFile]:
    def content(member: tarfile.TarInfo, within: tarfile.TarFile = archive) -> IO[bytes]:
        return cast(IO[bytes], within.extractfile(member))

    @contextmanager
    def again(member: tarfile.TarInfo) -> Iterator[IO[bytes]]:
        with _tar(source) as fresh:
            yield content(member, fresh)

    for member in archive:
        # Without a name an entry is not read, but passing over it costs as much.
        name, size = (member.name, member.size) if member.isfile() else ("", member.size + tarfile.BLOCKSIZE)
        yield PackedFile(name, size, partial(content, member), partial(again, member))
