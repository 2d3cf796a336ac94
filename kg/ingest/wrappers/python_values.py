"""Turns Python values of any mix of types into the Arrow arrays that the profiler takes."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

_MOST_DIGITS = 76


def arrow_arrays(values: Sequence[Any], declared: pa.DataType | None = None) -> Iterator[pa.Array]:
    """One array for each type among the values. Together they hold every value, nulls included."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1:
        yield _array(values, declared)
        return
    for kind in sorted(kinds, key=lambda kind: kind.__name__):
        yield _array([value for value in values if type(value) is kind])
    if nulls := values.count(None):
        yield pa.nulls(nulls)


def _array(values: Sequence[Any], declared: pa.DataType | None = None) -> pa.Array:
    try:
        return pa.array(values, declared)
    except OverflowError:
        if all(value is None or abs(value) < 10**_MOST_DIGITS for value in values):
            whole = [None if value is None else Decimal(value) for value in values]
            return pa.array(whole, pa.decimal256(_MOST_DIGITS, 0))
    except (UnicodeEncodeError, pa.ArrowInvalid, pa.ArrowTypeError):
        pass
    return pa.array([None if value is None else str(value).encode(errors="replace") for value in values], pa.string())
