"""Decode a file as text, in the encoding that a rule sets, that the file declares, or that chardet detects."""

import codecs
import io
import re
from collections.abc import Generator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import TextIO

from kg.ingest.wrappers.source import HEAD_BYTES, Source, stream_of
from kg.model.errors import Unreadable
from kg.model.reading import Remark
from kg.values.encodings import UNICODE, detect_encoding

# One code page for Latin letters, since chardet cannot tell them apart on the few accents of a table.
_LEGACY = ("cp1252", "cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp932", "euc_jp", "gb18030", "big5", "cp949")
_WORD_BREAKS = bytes.maketrans(b' \t\r,";:0123456789', b"\n" * 17)
_LONGEST_CHARACTER = 4
_BINARY_TABLE = re.compile(rb"(?:PAR[1E]|ORC|Obj|ARROW1)[\x00-\x08\x0e-\x1f]")


@lru_cache(maxsize=1)
def decode_head(head: bytes) -> str:
    """Decode the first bytes of a file, dropping a character that was cut in half."""
    if _BINARY_TABLE.match(head):  # detecting that it has no encoding would take longer than reading a small one
        return head[:1024].decode("ascii", "replace")
    return codecs.getincrementaldecoder(encoding_of(head) or "ascii")("replace").decode(head).lstrip("\ufeff")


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
    encoding, remarks = stated, list[Remark]()
    with suppress(LookupError):
        if declared and not stated and not codecs.lookup(declared).name.startswith(("utf", "ascii")):
            encoding = declared
    return io.TextIOWrapper(stream_of(_as_utf8(source, encoding, remarks)), encoding="utf-8"), remarks


@lru_cache(maxsize=1)
def encoding_of(block: bytes) -> str | None:
    """Detect the encoding of a block, unless it is plain ASCII, which leaves that to a later one.

    chardet knows prose. It is given each word once, since the numbers and repeated keys of a table make it misread
    half of Western ones. It is not given the stray bytes of UTF-8, since one makes it rule that encoding out.
    """
    if b"\0" not in block:  # UTF-16 and UTF-32 cannot be cut into words bytewise
        if block.isascii():
            return None
        block = _without_strays(block)
        block = b"".join(dict.fromkeys(block.translate(_WORD_BREAKS).splitlines(keepends=True))).replace(b"\n", b" ")
    return detect_encoding(block, UNICODE + _LEGACY)


def _without_strays(block: bytes) -> bytes:
    """Drop the bytes that are not UTF-8, unless they outnumber its other characters beyond ASCII."""
    text = block.decode(errors="ignore")
    valid = text.encode()
    return valid if len(block) - len(valid) <= len(text) - len(text.encode("ascii", "ignore")) else block


def _as_utf8(source: Source, encoding: str | None, remarks: list[Remark]) -> Generator[bytes, None, None]:
    """Recode a file as UTF-8. With no encoding given, the first block that is not plain ASCII decides it."""
    decoder = codecs.getincrementaldecoder(encoding or "ascii")()
    with io.BytesIO(source.head) if source.complete else source.open() as stream:
        for number, block in enumerate(chain(iter(lambda: stream.read(HEAD_BYTES), b""), [b""])):
            if not encoding and not block[-_LONGEST_CHARACTER:].isascii():
                block += stream.read(_LONGEST_CHARACTER)  # half a character would mislead detection
            if not encoding and (encoding := encoding_of(block)):
                decoder = codecs.getincrementaldecoder(encoding)()
                remarks += [] if encoding.startswith("utf-8") else [_detected(encoding)]
            state = decoder.getstate()
            try:
                text = decoder.decode(block, not block)
            except UnicodeError as error:
                if source.options.encoding:
                    remedy = "Correct `encoding`, or leave it out to have it detected."
                    raise Unreadable(f"the file is not valid {encoding}", remedy) from error
                note = f"Bytes that are not valid {encoding} were replaced. Set `encoding` if the file has another."
                remarks.append(Remark(note, ambiguous=True))
                decoder.setstate(state)
                decoder.errors = "replace"
                source.encodings.add(f"faulty {encoding}")
                text = decoder.decode(block, not block)
            if encoding and (encoding.lower().startswith("utf") or not block.isascii()):
                source.encodings.add(_usual_name(encoding, source.head, block, text))
            yield (text if number else text.lstrip("\ufeff")).encode()


def _usual_name(encoding: str, head: bytes, block: bytes, text: str) -> str:
    """Name an encoding as other programs know it. A block of Windows-1252 is most often Latin-1 too."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name.startswith("utf-16"):
        return "utf-16" if head.startswith(codecs.BOM_UTF16_LE) else "UTF-16 without a little-endian mark"
    return "latin-1" if not name.startswith("utf") and text == block.decode("latin-1") else name


def _detected(encoding: str) -> Remark:
    if encoding.startswith("utf"):
        return Remark(f"Read as {encoding.upper()}.")
    name = encoding.replace("cp125", "Windows-125")
    return Remark(
        f"The file is not UTF-8 throughout, and was read as {name}. Set `encoding` if that is wrong.", ambiguous=True
    )
