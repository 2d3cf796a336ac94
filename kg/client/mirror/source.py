"""Asks the store what a mirror is to hold."""

import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import IO

from kg.api.mirrors import MirrorChanges, MirrorPosition, MirrorScope
from kg.client.mirror.bookmark import PARTS
from kg.client.transport import Request, Transport
from kg.model.errors import DISK_REMEDY, StoreError


class MirrorSource:
    def __init__(self, transport: Transport, catalogs: Sequence[str]) -> None:
        self._transport = transport
        self.fingerprint = transport.fingerprint
        self.catalogs = [catalogs] if isinstance(catalogs, str) else sorted(set(catalogs))

    def scope(self) -> MirrorScope:
        return self._transport.call(Request("GET", "/api/mirrors/scope", {"catalog": self.catalogs}), MirrorScope)

    def changes(self, position: MirrorPosition) -> MirrorChanges:
        request = Request("POST", "/api/mirrors/changes", {"catalog": self.catalogs}, json=position)
        return self._transport.call(request, MirrorChanges)

    def forget(self, name: str) -> None:
        """Have the store keep no more changes for a mirror."""
        self._transport.send(Request("DELETE", "/api/mirrors", {"name": name}))

    def parts(self, graph: str) -> Iterator[Iterator[str]]:
        """Yield a graph's triples in parts, from temporary files. A subject always falls in the same part."""
        with ExitStack() as opened:
            try:
                whole, *parts = (opened.enter_context(tempfile.TemporaryFile()) for _ in range(1 + PARTS))
                self._transport.send(
                    Request("GET", "/api/mirrors/graph", {"graph": graph}, repeatable=False, sink=whole)
                )
                whole.seek(0)
                for line in whole:
                    parts[zlib.crc32(line[: line.index(b" ")]) % PARTS].write(line)
                whole.close()
                for part in parts:
                    part.seek(0)
            except OSError as error:
                raise StoreError(f"cannot write to {tempfile.gettempdir()}: {error.strerror}", DISK_REMEDY) from error
            yield from map(_triples, parts)


def _triples(part: IO[bytes]) -> Iterator[str]:
    return (line.decode().removesuffix(" .\n") for line in part)
