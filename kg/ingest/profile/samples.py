"""Sample a column's values: some to test Domains on, and hashes of their words and magnitudes for similarity."""

import numpy as np

from kg.ingest.profile.value_counts import Counted
from kg.values import term_hashes
from kg.values.words import stems

SAMPLE_SIZE = 50
_SAMPLE = 64
_FREQUENT = 16
_CHARACTERS = 400


def sample_of(runs: list[Counted]) -> list[str | int | float]:
    """Sample the distinct values of least hash: a uniform choice that the order of the rows cannot change."""
    if not runs:
        return []
    values = max(runs, key=lambda run: len(run.counts)).values
    places = values.hashes().argsort()[:SAMPLE_SIZE]
    if values.datatype == "string":
        listed = values.data.listed
        return [listed[at] for at in places.tolist()] if listed else list(values.data.array.take(places).to_pylist())
    if values.datatype in ("integer", "decimal", "double"):
        chosen = values.data[places].tolist()
        return list(map(str, chosen) if values.data.dtype == object else chosen)
    if values.datatype == "date":
        return list(values.data[places].astype("datetime64[D]").astype(str).tolist())
    if values.datatype == "dateTime":
        seconds = np.floor(values.data[places].astype(np.float64) * (values.tick / 1e9)).astype(np.int64)
        return list(seconds.astype("datetime64[s]").astype(str).tolist())
    return []


def column_term_hashes(runs: list[Counted]) -> bytes:
    found: set[str] = set()
    for run in runs:
        if run.values.datatype == "string":
            found |= stems(" ".join([text[:_CHARACTERS] for text in _sample(run)]))
        elif run.values.datatype in ("integer", "decimal", "double"):
            found.update(_magnitudes(run))
        else:
            found.add(f"<{run.values.datatype.removesuffix('Time')}>")
    return term_hashes.hashed(found)


def _sample(run: Counted) -> list[str]:
    """Pick the values of least hash and the most frequent, neither of which depends on the order of the rows."""
    cells = run.values.data
    if len(cells) <= _SAMPLE:
        return list(cells.listed or cells.array.to_pylist())
    order = run.values.hashes().argsort()
    rest = order[_SAMPLE - _FREQUENT :]
    rest = rest[run.counts[rest] > 1]
    chosen = np.concatenate(
        (order[: _SAMPLE - _FREQUENT], rest[(-run.counts[rest]).argsort(kind="stable")[:_FREQUENT]])
    )
    return [cells.listed[at] for at in chosen.tolist()] if cells.listed else list(cells.array.take(chosen).to_pylist())


def _magnitudes(run: Counted) -> list[str]:
    """Describe each number by its sign, its power of two and whether it is whole. Equal numbers are mostly chance."""
    numbers = run.values.data.astype(np.float64, copy=False)
    kinds = np.frexp(numbers)[1] * 4 + (numbers < 0) * 2 + (numbers == np.trunc(numbers))
    return [f"<{kind}>" for kind in set(kinds.tolist())]
