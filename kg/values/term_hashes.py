"""Token hashes: the words of a column or a document, in a form that can be compared but not read.

Stored hashes depend on every constant here. They are sorted 32-bit numbers, and where there are too many the least are
kept, so that two samples of one vocabulary agree.
"""

import re
import struct
import unicodedata
from collections.abc import Iterable
from zlib import crc32

PER_COLUMN = 128
PER_DOCUMENT = 1024

# Five letters are a stem that serves any language with suffixes, and the prefix that codes of one kind share.
_STEM = re.compile(r"(\w{1,5})\w*")
_ASCII_STEM = re.compile(_STEM.pattern, re.ASCII)
_ACCENT = re.compile("[\u0300-\u036f]")
UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")


def stems(text: str) -> set[str]:
    """The beginnings of a text's words, without case, accents or a plural s. Unspaced scripts give pairs of signs."""
    text = text.replace("_", " ")
    if text.isascii():
        found = _ASCII_STEM.findall(text.lower())
    else:
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text))).casefold()
        found = [run[at : at + 2] for run in UNSPACED.findall(text) for at in range(max(len(run) - 1, 1))]
        found += _STEM.findall(UNSPACED.sub(" ", text))
    return {stem[:-1] if stem[-1] == "s" and len(stem) > 3 else stem for stem in set(found)}


def hashed(tokens: Iterable[str], size: int = PER_COLUMN) -> bytes:
    return _packed(set(map(crc32, map(str.encode, tokens))), size)


def merged(one: bytes, other: bytes, size: int = PER_COLUMN) -> bytes:
    """The token hashes of both together."""
    return _packed({*unpacked(one), *unpacked(other)}, size)


def unpacked(hashes: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(hashes) // 4}I", hashes)


def _packed(hashes: set[int], size: int) -> bytes:
    least = sorted(hashes)[:size]
    return struct.pack(f"<{len(least)}I", *least)
