"""Count strings and match them against patterns, in Python or in Arrow, whichever is quicker for their number."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

FEW = 1000
"""Up to this many strings, Python is quicker than an Arrow kernel, which compiles its pattern at every call."""
STRING = pa.string()
_BREAKS_AND_TABS = bytes(code for code in range(128) if chr(code).isspace() and chr(code) != " ")
_DTYPES = {pa.int64(): np.dtype(np.int64), pa.float64(): np.dtype(np.float64), pa.date32(): np.dtype("M8[D]")}


class Cells:
    """Strings without nulls. Patterns keep to the syntax that Python and RE2 share, and match no line break.

    A few are `listed`, and get an Arrow array only when it is asked for. Cells can stand in for that array where
    nothing is computed on it: they have its `type`, `null_count`, `nbytes`, `slice` and `to_pylist`.
    """

    __slots__ = ("_array", "_is_trimmed", "_lines", "_size", "_text", "first", "listed")
    type, null_count = STRING, 0

    def __init__(self, strings: "pa.Array | Sequence[str]") -> None:
        self._array = strings if isinstance(strings, pa.Array) else None
        self._size = size = len(strings)
        self._is_trimmed = False
        self._text = ""
        self._lines: str | pa.Array | None = None
        self.listed: Sequence[str] | None = None
        if size <= FEW:
            self.listed = listed = strings if self._array is None else self._array.to_pylist()
            self.first: str = listed[0] if size else ""
        else:
            self._array = pa.array(strings, STRING) if self._array is None else self._array
            self.first = self._array[0].as_py()

    def __len__(self) -> int:
        return self._size

    @property
    def array(self) -> pa.Array:
        if self._array is None:
            self._array = pa.array(self.listed, STRING)
        return self._array

    @property
    def nbytes(self) -> int:
        if self._array is not None:
            return int(self._array.nbytes)
        return 3 * self._size + len(self._listed_text().encode())

    def slice(self, offset: int, length: int) -> "Cells":
        return Cells(self.array.slice(offset, length) if self.listed is None else self.listed[offset : offset + length])

    def to_pylist(self) -> list[str]:
        return list(self.array.to_pylist() if self.listed is None else self.listed)

    def at(self, places: NDArray[np.intp]) -> list[str]:
        if (listed := self.listed) is None:
            return list(self.array.take(places).to_pylist())
        return [listed[at] for at in places.tolist()]

    def first_matches(self, pattern: str) -> bool:
        return _compiled(pattern).fullmatch(self.first) is not None

    def all_match(self, pattern: str) -> bool:
        if not _compiled(pattern).fullmatch(self.first):
            return False
        if isinstance(lines := self.lines(), str):
            return _compiled_for_lines(pattern).fullmatch(lines) is not None
        return bool(pc.match_substring_regex(lines, f"^(?:(?:{pattern})\n)*$")[0].as_py())

    def lines(self) -> "str | pa.Array":
        """Return all in one text, each with a line break. It is empty if a cell has a line break of its own."""
        if self._lines is None:
            self._lines = self._joined()
        return self._lines

    def _listed_text(self) -> str:
        """End each listed cell with a line break. One call on this text costs less than a call for each cell."""
        if not self._text and self.listed:
            self._text = "\n".join(self.listed) + "\n"
        return self._text

    def _joined(self) -> "str | pa.Array":
        if self.listed is not None:
            return text if (text := self._listed_text()).count("\n") == self._size else ""
        cells = pa.concat_arrays([self.array, pa.array([""])])
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), "\n")
        return joined if np.count_nonzero(np.frombuffer(joined[0].as_buffer(), np.uint8) == 10) == len(self) else ""

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        if self.listed is None:
            return to_numpy(pc.match_substring_regex(self.array, f"^(?:{pattern})$"))
        return np.fromiter(map(bool, map(_compiled(pattern).fullmatch, self.listed)), np.bool_, len(self))

    def among(self, words: frozenset[str]) -> NDArray[np.bool_] | None:
        """Mark the cells that are one of the words, or return None if none is."""
        if self.listed is not None:
            return None if words.isdisjoint(self.listed) else np.array([cell in words for cell in self.listed])
        found = to_numpy(pc.is_in(self.array, pa.array(words, STRING)))
        return found if found.any() else None

    def trimmed(self) -> "Cells":
        if self.listed is None:
            return Cells(pc.utf8_trim_whitespace(self.array))
        if self._is_trimmed:
            return self
        text = self._listed_text()
        if text.isascii() and len(text.encode().translate(None, _BREAKS_AND_TABS)) == len(text) - self._size:
            self._lines = text
            self._is_trimmed = " " not in text or not (text[0] == " " or " \n" in text or "\n " in text)
        if self._is_trimmed or (listed := list(map(str.strip, self.listed))) == list(self.listed):
            self._is_trimmed = True
            return self
        return Cells(listed)

    def where(self, wanted: NDArray[np.bool_]) -> "Cells":
        return Cells(self.array.filter(wanted) if self.listed is None else list(compress(self.listed, wanted.tolist())))


def as_array(values: "pa.Array | Cells") -> pa.Array:
    return values.array if isinstance(values, Cells) else values


def concatenated(pieces: "Sequence[pa.Array | Cells]") -> pa.Array:
    return pa.concat_arrays(list(map(as_array, pieces))) if len(pieces) > 1 else as_array(pieces[0])


def value_counts(pieces: "Sequence[pa.Array | Cells]") -> "tuple[pa.Array | Cells, NDArray[np.int64]]":
    """List the distinct values of some pieces without nulls by first appearance, and count each."""
    if len(pieces) == 1 and isinstance(pieces[0], Cells) and pieces[0].listed:
        counts = Counter(pieces[0].listed)
        if len(counts) == len(pieces[0].listed):
            return pieces[0], np.ones(len(counts), np.int64)
        return Cells(list(counts)), np.fromiter(counts.values(), np.int64, len(counts))
    encoded = concatenated(pieces).dictionary_encode()
    return encoded.dictionary, np.bincount(to_numpy(encoded.indices))


def decoded(array: "pa.Array | Cells") -> Cells:
    """Wrap a string array as cells, replacing any invalid UTF-8."""
    if isinstance(array, Cells):
        return array
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        return Cells([raw.decode(errors="replace") for raw in array.view(pa.binary()).to_pylist()])
    return Cells(array)


def parsed(texts: "pa.Array | Cells", kind: pa.DataType) -> NDArray[Any]:
    """Parse plain numbers or ISO dates. One that the type cannot hold raises `ValueError` or `OverflowError`."""
    if isinstance(texts, Cells) and texts.listed:
        return np.array(texts.listed, _DTYPES[kind])
    return to_numpy(cast(as_array(texts), kind))


def cast(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """Cast as `Array.cast` does, which would spend as long on its options as on 200 values."""
    return _CAST.call([array], _cast_options(kind))


def to_numpy(array: pa.Array) -> NDArray[Any]:
    values: NDArray[Any] = array.to_numpy(zero_copy_only=False)
    return values


_CAST = pc.get_function("cast")
_cast_options = cache(pc.CastOptions.safe)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _compiled_for_lines(pattern: str) -> re.Pattern[str]:
    return re.compile(f"(?:(?:{pattern})\n)++", re.ASCII)
