"""Decode a file as text, in the encoding that a rule sets, that the file declares, or that chardet detects."""

import codecs
import io
from contextlib import suppress
from functools import lru_cache
from typing import IO, TextIO

from kg.ingest.wrappers.source import HEAD_BYTES, Source
from kg.model.errors import Unreadable
from kg.model.reading import Remark
from kg.values.encodings import UNICODE, detect_encoding

# One code page for Latin letters, since chardet cannot tell them apart on the few accents of a table.
_LEGACY = ("cp1252", "cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp932", "euc_jp", "gb18030", "big5", "cp949")
_WORD_BREAKS = bytes.maketrans(b' \t,";:', b"\n" * 6)
_LONGEST_CHARACTER = 4


@lru_cache(maxsize=1)
def decode_head(head: bytes) -> str:
    """Decode the first bytes of a file, dropping a character that was cut in half."""
    return codecs.getincrementaldecoder(_encoding_of(head) or "ascii")("replace").decode(head).lstrip("\ufeff")


def open_text(source: Source, declared: str | None = None) -> tuple[TextIO, list[Remark]]:
    """Open the file as text whose lines end in a line feed. The list of remarks fills as the text is read.

    `declared` is the encoding that the file names for itself. A claim of Unicode or ASCII is often wrong, so it is
    left to detection.
    """
    if stated := source.options.encoding:
        try:
            "".encode(stated)
        except LookupError:
            remedy = "Set `encoding` to a name such as utf-8, utf-16 or windows-1252."
            raise Unreadable(f"unknown encoding {stated!r}", remedy) from None
    encoding = stated
    with suppress(LookupError):
        if declared and not stated and not codecs.lookup(declared).name.startswith(("utf", "ascii")):
            encoding = declared
    recoded = _Utf8(io.BytesIO(source.head) if source.complete else source.open(), encoding, strict=bool(stated))
    return io.TextIOWrapper(io.BufferedReader(recoded), encoding="utf-8"), recoded.remarks


@lru_cache(maxsize=1)
def _encoding_of(block: bytes) -> str | None:
    """Detect the encoding from the distinct words that are not ASCII. With none, a later block must tell.

    Given a whole table, chardet is swayed by its numbers and repeated keys, and misreads half of Western ones.
    """
    if b"\0" not in block:  # UTF-16 and UTF-32 cannot be cut into words bytewise
        words = () if block.isascii() else block.translate(_WORD_BREAKS).splitlines(keepends=True)
        # With less room after it, an accent in the last word would pass for a UTF-8 character cut short.
        block = b"".join(dict.fromkeys(word for word in words if not word.isascii())).replace(b"\n", b"\n\n\n")
    return detect_encoding(block, UNICODE + _LEGACY) if block else None


class _Utf8(io.RawIOBase):
    """Recodes a stream as UTF-8. With no encoding given, the first block that is not plain ASCII decides it."""

    def __init__(self, stream: IO[bytes], encoding: str | None, strict: bool) -> None:
        self.remarks: list[Remark] = []
        self._stream = stream
        self._encoding = encoding
        self._strict = strict
        self._decoder = codecs.getincrementaldecoder(encoding or "ascii")()
        self._ready = memoryview(b"")
        self._started = self._ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while not self._ready and not self._ended:
            block = self._stream.read(HEAD_BYTES)
            if not self._encoding and not block[-_LONGEST_CHARACTER:].isascii():
                block += self._stream.read(_LONGEST_CHARACTER)  # half a character would mislead detection
            text = self._decode(block)
            self._ready = memoryview((text if self._started else text.lstrip("\ufeff")).encode())
            self._started, self._ended = True, not block
        size = min(len(buffer), len(self._ready))
        buffer[:size] = self._ready[:size]
        self._ready = self._ready[size:]
        return size

    def close(self) -> None:
        self._stream.close()
        super().close()

    def _decode(self, block: bytes) -> str:
        if not self._encoding and (detected := _encoding_of(block)):
            self._encoding, self._decoder = detected, codecs.getincrementaldecoder(detected)()
            if detected.startswith(("utf-16", "utf-32")):
                self.remarks.append(Remark(f"Read as {detected.upper()}."))
            elif not detected.startswith("utf-8"):
                name = detected.replace("cp125", "Windows-125")
                text = f"Bytes that are not UTF-8 were read as {name}. Set `encoding` if that is wrong."
                self.remarks.append(Remark(text, ambiguous=True))
        state = self._decoder.getstate()
        try:
            return self._decoder.decode(block, not block)
        except UnicodeError as error:
            if self._strict:
                remedy = "Correct `encoding`, or leave it out to have it detected."
                raise Unreadable(f"the file is not valid {self._encoding}", remedy) from error
        text = f"Bytes that are not valid {self._encoding} were replaced. Set `encoding` if the file has another."
        self.remarks.append(Remark(text, ambiguous=True))
        self._decoder.setstate(state)
        self._decoder.errors = "replace"
        return self._decoder.decode(block, not block)
