"""Match strings against patterns, in Python or in Arrow, whichever is quicker for their number."""

import re
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

FEW = 1000
"""Up to this many strings, Python is quicker than an Arrow kernel, which compiles its pattern at every call."""


class Cells:
    """Strings without nulls. Patterns keep to the syntax that Python and RE2 share, and match no line break."""

    def __init__(self, array: pa.Array, listed: list[str] | None = None) -> None:
        self.array = array
        self.listed: list[str] | None = array.to_pylist() if listed is None and len(array) <= FEW else listed
        self.first: str = self.listed[0] if self.listed else array[0].as_py() if len(array) else ""

    def __len__(self) -> int:
        return len(self.array)

    def first_matches(self, pattern: str) -> bool:
        return _compiled(pattern).fullmatch(self.first) is not None

    def all_match(self, pattern: str) -> bool:
        if not self.first_matches(pattern):
            return False
        if (lines := self._lines) is None:
            return False
        if isinstance(lines, str):
            return _compiled(f"(?:(?:{pattern})\n)*+").fullmatch(lines) is not None
        return bool(pc.match_substring_regex(lines, f"^(?:(?:{pattern})\n)*$")[0].as_py())

    @cached_property
    def _lines(self) -> "str | pa.Array | None":
        """All in one text, since a call of a pattern costs more than a cell does. None if one has a line break."""
        if self.listed is not None:
            return lines if (lines := "\n".join(self.listed) + "\n").count("\n") == len(self) else None
        cells = pa.concat_arrays([self.array, pa.array([""])])
        joined = pc.binary_join(pa.ListArray.from_arrays([0, len(cells)], cells), "\n")
        return joined if np.count_nonzero(np.frombuffer(joined[0].as_buffer(), np.uint8) == 10) == len(self) else None

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        if self.listed is None:
            return to_numpy(pc.match_substring_regex(self.array, f"^(?:{pattern})$"))
        return np.fromiter(map(bool, map(_compiled(pattern).fullmatch, self.listed)), np.bool_, len(self))

    def among(self, words: frozenset[str]) -> NDArray[np.bool_] | None:
        """Mark the cells that are one of the words, or return None if none is."""
        if self.listed is not None:
            return None if words.isdisjoint(self.listed) else np.array([cell in words for cell in self.listed])
        found = to_numpy(pc.is_in(self.array, pa.array(words, pa.string())))
        return found if found.any() else None

    def trimmed(self) -> "Cells":
        if self.listed is None:
            return Cells(pc.utf8_trim_whitespace(self.array))
        listed = list(map(str.strip, self.listed))
        return self if listed == self.listed else Cells(pa.array(listed, pa.string()), listed)

    def where(self, wanted: NDArray[np.bool_]) -> "Cells":
        return Cells(self.array.filter(wanted))


def decoded(array: pa.Array) -> Cells:
    """Wrap a string array as cells, replacing any invalid UTF-8."""
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        array = pa.array([raw.decode(errors="replace") for raw in array.view(pa.binary()).to_pylist()], pa.string())
    return Cells(array)


def to_numpy(array: pa.Array) -> NDArray[Any]:
    values: NDArray[Any] = array.to_numpy(zero_copy_only=False)
    return values


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)
