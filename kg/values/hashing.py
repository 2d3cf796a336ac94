"""Hash values to 64 bits, alike in every process, platform and file format.

Stored sketches depend on every constant here: a change needs a new sketch version.
"""

from collections.abc import Sequence
from hashlib import blake2b
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from kg.values.cells import Cells, concatenated, to_numpy

Hashes = NDArray[np.uint64]

# These are arrays with no dimension, since numpy would convert a scalar to one at each use.
_INTEGER, _FRACTION, _TEMPORAL, _BYTES = (np.array(0x9E3779B97F4A7C15 * n % 2**64, np.uint64) for n in range(1, 5))
_FIRST, _SECOND, _SHIFT = (np.array(n, np.uint64) for n in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 31))
_DAY = 86_400 * 10**9
_LONGEST = 128
_BLOCK = 8192
_WORD_STARTS = np.arange(0, _LONGEST, 8)[:, None]
_WORD_FACTORS = np.array([[pow(0xD1342543DE82EF95, n + 1, 2**64)] for n in range(_LONGEST // 8)], np.uint64)
_BYTE_MASKS = np.array([256**n - 1 for n in range(9)], np.uint64)
_PADDING = "\0" * (_LONGEST + 8)
_CAN_START_NUMBER = np.isin(np.arange(256), list(b"-0123456789"))


def hash_integers(values: NDArray[Any]) -> Hashes:
    return _mix(values.view(np.uint64) + _INTEGER)


def hash_floats(values: NDArray[np.float64]) -> Hashes:
    """Hash floats. A whole number hashes as the integer that it equals."""
    hashes = values.view(np.uint64) + _FRACTION
    at = (np.trunc(values) == values).nonzero()[0]
    if len(at):
        at = at[((whole := values[at]) < 2.0**63) & (whole >= -(2.0**63))]
        hashes[at] = values[at].astype(np.int64).view(np.uint64) + _INTEGER
    if np.count_nonzero(unknown := np.isnan(values)):
        hashes[unknown] = np.array([np.nan]).view(np.uint64) + _FRACTION
    return _mix(hashes)


def hash_wide_numbers(values: list[Any]) -> Hashes:
    """Hash Python integers and decimals. One that is whole and beyond 64 bits hashes as its digits."""
    hashes = hash_floats(np.array([float(str(value)) for value in values]))
    if whole := [at for at, value in enumerate(values) if value == int(value)]:
        hashes[whole] = hash_strings(pa.array([format(values[at], ".0f") for at in whole], pa.string()))
    return hashes


def hash_ticks(ticks: NDArray[Any], nanoseconds: int) -> Hashes:
    """Hash temporal values whatever their unit, so that a date equals its midnight."""
    return _mix(ticks.view(np.uint64) * np.uint64(nanoseconds) + _TEMPORAL)


def hash_strings(*pieces: pa.Array | Cells) -> Hashes:
    """Hash strings, laid end to end. The plain spelling of an integer or of an ISO date hashes as that value."""
    data, starts, lengths = _layout(pieces)
    hashes = _hash_spans(data, starts, lengths)
    suspects = (_CAN_START_NUMBER.take(data.take(starts)) & (lengths <= 20)).nonzero()[0]
    if len(suspects):
        some = _taken(pieces, suspects)
        plain = some.matching(r"0|-?[1-9]\d{0,18}|\d{4}-\d\d-\d\d")
        if plain.any():
            _rehash_plain(hashes, suspects[plain], some.where(plain))
    return hashes


def hash_bytes(*pieces: pa.Array | Cells) -> Hashes:
    return _hash_spans(*_layout(pieces))


def _taken(pieces: Sequence[pa.Array | Cells], places: NDArray[np.intp]) -> Cells:
    if all(isinstance(each, Cells) and each.listed for each in pieces):
        listed = list(chain.from_iterable(each.listed or () for each in pieces))
        return Cells([listed[at] for at in places.tolist()])
    array = concatenated(pieces)
    return Cells(array if len(places) == len(array) else array.take(places))


def _rehash_plain(hashes: Hashes, places: NDArray[Any], cells: Cells) -> None:
    for pattern, arrow_type in ((r"-?\d+", pa.int64()), (r"\d+-.*", pa.date32())):
        chosen = cells.matching(pattern)
        texts, at = cells.array.filter(chosen), places[chosen]
        try:
            values = texts.cast(arrow_type)
        except pa.ArrowInvalid:
            valid = np.array([_is_value(text) for text in texts.to_pylist()])
            values, at = texts.filter(valid).cast(arrow_type), at[valid]
        keys = to_numpy(values).astype(np.int64)
        hashes[at] = hash_integers(keys) if arrow_type == pa.int64() else hash_ticks(keys, _DAY)


def _is_value(text: str) -> bool:
    try:
        return bool(np.datetime64(text) is not None) if "-" in text[1:] else -(2**63) <= int(text) < 2**63
    except ValueError:
        return False


def _layout(pieces: Sequence[pa.Array | Cells]) -> tuple[NDArray[np.uint8], NDArray[Any], NDArray[Any]]:
    """Return the values' bytes, padded so that words can be read past the end, and each value's start and length."""
    if all(lines := [isinstance(each, Cells) and each.listed and each.lines() for each in pieces]):
        data = np.frombuffer("".join(["\n", *map(str, lines), _PADDING]).encode(), np.uint8)
        breaks = (data == ord("\n")).nonzero()[0]
        return data, (starts := breaks[:-1] + 1), breaks[1:] - starts
    array = concatenated(pieces)
    _, offset_buffer, data_buffer = array.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32, len(array) + 1, array.offset * 4).astype(np.int64)
    end = int(offsets[-1])
    data = np.zeros(end + len(_PADDING), np.uint8)
    if end:
        data[:end] = np.frombuffer(data_buffer, np.uint8, end)
    return data, offsets[:-1], offsets[1:] - offsets[:-1]


def _hash_spans(data: NDArray[np.uint8], starts: NDArray[Any], lengths: NDArray[Any]) -> Hashes:
    hashes = lengths.view(np.uint64) * _SECOND + _BYTES
    for block in (slice(at, at + _BLOCK) for at in range(0, len(starts), _BLOCK)):
        longest = lengths.item(block.start + lengths[block].argmax())
        count = min(max((longest + 7) // 8, 1), _LONGEST // 8)
        # Fetching all the words of a value at once costs no more than fetching one.
        spans = np.ndarray((len(data) - 8 * count + 1,), f"V{8 * count}", data, strides=(1,))[starts[block]]
        words = np.ascontiguousarray(spans.view("<u8").reshape(-1, count).T)
        words &= _BYTE_MASKS.take(lengths[block] - _WORD_STARTS[:count], mode="clip")
        # A word of padding stays zero through these steps, so a hash does not depend on its neighbours' lengths.
        words ^= words >> _SHIFT
        words *= _WORD_FACTORS[:count]
        words ^= words >> _SHIFT
        hashes[block] += (words[0] if count == 1 else np.add.reduce(words)) * _FIRST
        if longest > _LONGEST:
            for at in (lengths[block] > _LONGEST).nonzero()[0] + block.start:
                digest = blake2b(data[starts[at] : starts[at] + lengths[at]].data, digest_size=8).digest()
                hashes[at] = int.from_bytes(digest, "little")
    return _mix(hashes)


def _mix(values: Hashes) -> Hashes:
    """Spread the bits of each value, in place and without collisions."""
    for factor in (_FIRST, _SECOND):
        values ^= values >> _SHIFT
        values *= factor
    values ^= values >> _SHIFT
    return values
