"""Sample a column's values: the first for the preview, some to test Domains on, and hashed words for similarity."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kg.ingest.profile.leaves import leaves
from kg.ingest.profile.value_counts import Counted
from kg.ingest.profile.value_range import NUMBERS
from kg.ingest.profile.values import Values
from kg.model.preview import LONGEST_UNSCREENED, ROWS, cell, joined
from kg.model.reading import SAMPLE_SIZE
from kg.values import long_texts, term_hashes
from kg.values.cells import Cells, as_array
from kg.values.words import stems

_SAMPLE = 64
_FREQUENT = 16
_CHARACTERS = 400
_AS_THEY_ARE = frozenset({pa.string(), pa.int64(), pa.float64(), pa.bool_(), pa.binary(), pa.null()})
_ELEMENTS = 20
_TOGETHER = 8
"""How many runs of numbers share their calls of numpy, which cost as much as hundreds of values do."""
_magnitude = cache("<{}>".format)


def sample_of(runs: list[Counted]) -> list[str | int | float]:
    """Sample the distinct values of least hash."""
    if not runs:
        return []
    values = (max(runs, key=lambda run: len(run.counts)) if len(runs) > 1 else runs[0]).values
    return sample_at(values, values.by_hash()[:SAMPLE_SIZE])


def sample_at(values: Values, places: NDArray[np.intp]) -> list[str | int | float]:
    """Give some values the form in which Domains are tried on them."""
    if values.datatype == "string":
        return list(values.data.at(places))
    if values.datatype in ("integer", "decimal", "double"):
        chosen: list[str | int | float] = values.data[places].tolist()
        return list(map(str, chosen)) if values.data.dtype.hasobject else chosen
    if values.datatype in ("date", "dateTime"):
        seconds = np.floor(values.data[places].astype(np.float64) * (values.tick / 1e9)).astype(np.int64)
        times = seconds.astype("datetime64[s]")
        return list(np.datetime_as_string(times, "D" if values.datatype == "date" else "s").tolist())
    return []


def long_texts_of(runs: list[Counted]) -> list[str]:
    """Choose the values that search will index, of a column of long text."""
    found: list[str] = []
    for values in (run.values for run in runs if run.values.datatype == "string"):
        found += values.data.at(values.by_hash()[: long_texts.MOST_VALUES])
    return long_texts.chosen(found)


def columns_term_hashes(columns: Sequence[list[Counted]]) -> list[bytes]:
    """Hash the terms that describe the values of each column."""
    magnitudes = _magnitudes([run.values for runs in columns for run in runs if run.values.datatype in NUMBERS])
    hashes = []
    for runs in columns:
        found: set[str] = set()
        for run in runs:
            if run.values.datatype == "string":
                found |= stems(_words(_sample(run)))
            elif run.values.datatype in NUMBERS:
                found.update(next(magnitudes))
            else:
                found.add(f"<{run.values.datatype.removesuffix('Time')}>")
        hashes.append(term_hashes.hashed(found))
    return hashes


def _words(texts: list[str]) -> str:
    whole = " ".join(texts)
    is_short = len(whole) <= _CHARACTERS or max(map(len, texts)) <= _CHARACTERS
    return whole if is_short else " ".join([text[:_CHARACTERS] for text in texts])


def _sample(run: Counted) -> list[str]:
    """Pick the values of least hash and the most frequent, neither of which depends on the order of the rows."""
    cells: Cells = run.values.data
    if len(cells) <= _SAMPLE:
        return cells.to_pylist()
    order = run.values.by_hash()
    rest = order[_SAMPLE - _FREQUENT :]
    rest = rest[run.counts[rest] > 1]
    frequent = rest[(-run.counts[rest]).argsort(kind="stable")[:_FREQUENT]] if len(rest) > _FREQUENT else rest
    return cells.at(order[: _SAMPLE - _FREQUENT]) + cells.at(frequent)


def _magnitudes(several: list[Values]) -> Iterator[Iterable[str]]:
    """Describe each number by its sign, its power of two and whether it is whole. Equal numbers are mostly chance."""
    for start in range(0, len(several), _TOGETHER):
        runs = [values.data.astype(np.float64, copy=False) for values in several[start : start + _TOGETHER]]
        numbers = np.concatenate(runs)
        kinds = np.frexp(numbers)[1] * 4 + (numbers < 0) * 2 + (numbers == np.trunc(numbers))
        kinds -= (least := kinds.min(initial=0))
        end = 0
        for run in runs:
            found = np.bincount(kinds[end : (end := end + len(run))]).nonzero()[0]
            yield map(_magnitude, (found + least).tolist())


class FirstRows:
    def __init__(self) -> None:
        self.cells: dict[str, list[str | None]] = defaultdict(list)
        """By leaf."""
        self._seen: dict[str, int] = {}

    def add(self, name: str, array: pa.Array | Cells) -> None:
        seen = self._seen.get(name, 0)
        if seen >= ROWS:
            return
        self._seen[name] = min(seen + len(array), ROWS)
        # These are most of a crawl, so they are spared the way through Arrow.
        if isinstance(array, Cells) and array.listed and seen == len(self.cells[name]):
            texts = array.listed[: ROWS - seen]
            self.cells[name] += [text if text and len(text) <= LONGEST_UNSCREENED else cell(text) for text in texts]
            return
        for leaf, values in leaves(name, head := as_array(array.slice(0, ROWS - seen))):
            cells = self.cells[leaf]
            cells += [None] * (seen - len(cells))
            if "[]" in leaf[len(name) :] or len(values) != len(head):
                cells += [_of_row(name, leaf, head.slice(row, 1)) for row in range(len(head))]
            else:
                cells += _texts(values)


def _of_row(name: str, leaf: str, row: pa.Array) -> str | None:
    return joined(text for each, values in leaves(name, row) if each == leaf for text in _texts(values[:_ELEMENTS]))


def _texts(array: pa.Array) -> list[str | None]:
    try:
        if pa.types.is_duration(array.type):
            return [
                None if ticks is None else f"{ticks} {array.type.unit}" for ticks in array.cast(pa.int64()).to_pylist()
            ]
        return list(map(cell, (array if array.type in _AS_THEY_ARE else array.cast(pa.string())).to_pylist()))
    except (pa.ArrowException, UnicodeDecodeError):  # such as an unknown time zone, which need not fail the reading
        return ["?"] * len(array)
