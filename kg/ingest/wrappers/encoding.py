"""Bytes to text, in whatever encoding a file was saved."""

import codecs
import io
import re
from typing import IO, TextIO

from kg.ingest.wrappers.source import Source
from kg.model.errors import Unreadable
from kg.model.reading import Remark

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_OTHER_SCRIPTS = ["cp1251", "koi8_r", "cp1253", "cp1255", "cp1256", "cp932", "euc_jp", "gb18030", "big5", "cp949"]
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
_AS_WINDOWS = "kg-windows-1252"
_CHUNK = 1 << 16


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error(_AS_WINDOWS, _as_windows)


def decode_head(head: bytes) -> str:
    """The first bytes of a file as text, without a byte-order mark or a character that was cut in half."""
    encoding = _detect(head)
    decoder = codecs.getincrementaldecoder(encoding)(_AS_WINDOWS if encoding in ("utf-8", "cp1252") else "replace")
    return decoder.decode(head).lstrip("\ufeff")


def open_text(source: Source) -> tuple[TextIO, list[Remark]]:
    """The file as text whose lines end in a line feed, and what was assumed.

    The list grows if a later byte contradicts the first ones, so use it after reading the stream.
    """
    remarks: list[Remark] = []
    if stated := source.options.encoding:
        try:
            "".encode(stated)
        except LookupError:
            raise Unreadable(
                f"unknown encoding {stated!r}", "Set `encoding` to a name such as utf-8, utf-16 or windows-1252."
            ) from None
    encoding = stated or _detect(source.head)
    if not stated and encoding.startswith(("utf-16", "utf-32")):
        remarks.append(Remark(f"Read as {encoding.upper()}."))
    elif not stated and encoding != "utf-8":
        remarks.append(_guessed(encoding))
    stream = io.BytesIO(source.head) if source.complete else source.open()
    transcoded = io.BufferedReader(_Utf8(stream, encoding, bool(stated), remarks))
    return io.TextIOWrapper(transcoded, encoding="utf-8"), remarks


def _guessed(encoding: str) -> Remark:
    name = encoding.replace("cp125", "Windows-125")
    return Remark(f"Bytes that are not UTF-8 were read as {name}. Set `encoding` if that is wrong.", ambiguous=True)


def _detect(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if b"\0" in head:
        # Digits, delimiters and line ends have a zero byte in UTF-16, always on the same side.
        even, odd = head[0::2].count(0), head[1::2].count(0)
        if max(even, odd) > max(len(head) / 20, 4 * min(even, odd)):
            return "utf-16-be" if even > odd else "utf-16-le"
    try:
        codecs.utf_8_decode(head, "strict", False)
    except UnicodeDecodeError:
        return _legacy(head)
    return "utf-8"


def _legacy(head: bytes) -> str:
    text = head.decode("utf-8", "replace")
    broken = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) > 3 * broken:
        return "utf-8"
    # Western accents stand alone among ASCII letters. Statistical detection is only reliable for other scripts.
    runs = [len(run) for run in _HIGH_RUN.findall(head)]
    if sum(runs) >= 16 and sum(runs) > 2.5 * len(runs):
        from charset_normalizer import from_bytes

        if best := from_bytes(head.rpartition(b"\n")[0] or head, cp_isolation=_OTHER_SCRIPTS).best():
            return best.encoding
    return "cp1252"


class _Utf8(io.RawIOBase):
    """A byte stream recoded as valid UTF-8, which notes the first bytes that do not fit its encoding."""

    def __init__(self, stream: IO[bytes], encoding: str, stated: bool, remarks: list[Remark]) -> None:
        self._stream = stream
        self._encoding = encoding
        self._stated = stated
        self._remarks = remarks
        self._decoder = codecs.getincrementaldecoder(encoding)()
        self._ready = memoryview(b"")
        self._started = self._ended = False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        while not self._ready and not self._ended:
            chunk = self._stream.read(max(len(buffer), _CHUNK))
            text = self._decode(chunk)
            self._ready = memoryview((text if self._started else text.lstrip("\ufeff")).encode())
            self._started, self._ended = True, not chunk
        size = min(len(buffer), len(self._ready))
        buffer[:size] = self._ready[:size]
        self._ready = self._ready[size:]
        return size

    def close(self) -> None:
        self._stream.close()
        super().close()

    def _decode(self, chunk: bytes) -> str:
        state = self._decoder.getstate()
        try:
            return self._decoder.decode(chunk, not chunk)
        except UnicodeError as error:
            if self._stated:
                raise Unreadable(
                    f"the file is not valid {self._encoding}",
                    "Correct `encoding`, or leave it out to have it detected.",
                ) from error
        self._decoder.setstate(state)
        self._decoder.errors = _AS_WINDOWS if self._encoding in ("utf-8", "cp1252") else "replace"
        if self._encoding == "utf-8":
            self._remarks.append(_guessed("cp1252"))
        elif self._encoding != "cp1252":
            text = f"Bytes that are not valid {self._encoding} were replaced. Set `encoding` if the file has another."
            self._remarks.append(Remark(text, ambiguous=True))
        return self._decoder.decode(chunk, not chunk)
