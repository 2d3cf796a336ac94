"""What a column's values are like, as token hashes: the words of text, and the magnitudes of numbers."""

import numpy as np

from kg.ingest.profile.tally import Counted
from kg.values import term_hashes as tokens
from kg.values.words import stems

_SAMPLE = 64
_FREQUENT = 16
_CHARACTERS = 400


def column_tokens(runs: list[Counted]) -> bytes:
    found: set[str] = set()
    for run in runs:
        if run.values.datatype == "string":
            found |= stems(" ".join([text[:_CHARACTERS] for text in _sample(run)]))
        elif run.values.datatype in ("integer", "decimal", "double"):
            found.update(_magnitudes(run))
        else:
            found.add(f"<{run.values.datatype.removesuffix('Time')}>")
    return tokens.hashed(found)


def _sample(run: Counted) -> list[str]:
    """The values of least hash and the most frequent, neither of which depends on the order of the rows."""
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
    """Equal numbers are mostly chance, so a number counts by its sign, its power of two and whether it is whole."""
    numbers = run.values.data.astype(np.float64, copy=False)
    kinds = np.frexp(numbers)[1] * 4 + (numbers < 0) * 2 + (numbers == np.trunc(numbers))
    return [f"<{kind}>" for kind in set(kinds.tolist())]
