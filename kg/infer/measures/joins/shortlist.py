"""Picks the few columns that are worth comparing with one, where tables are too wide to compare every pair."""

from collections import defaultdict
from itertools import chain

import numpy as np

from kg.infer.measures.joins.tables import Column
from kg.values.sketch import sorted_set

MOST_PAIRS = 20_000
"""Up to this many pairs of columns, all are compared."""
_PROBED = 8
"""A column with half of its values in another has one of this many there, 255 times in 256."""
_MOST_POSTED = 8


class Shortlist:
    """Finds the `others` that share a value or a name with one of `columns`; where many do, the likeliest keys."""

    def __init__(self, columns: list[Column], others: list[Column]) -> None:
        self._all = others if len(columns) * len(others) <= MOST_PAIRS else None
        self._by_value: dict[int, list[Column]] = defaultdict(list)
        self._by_name: dict[str, list[Column]] = defaultdict(list)
        if self._all is not None:
            return
        probes = sorted_set(np.concatenate([column.sketch.hashes[:_PROBED] for column in columns]))
        for other in sorted(others, key=lambda each: -each.key_score) if len(probes) else ():
            hashes, table = other.sketch.hashes, other.table.name
            shared = hashes[probes.take(probes.searchsorted(hashes), mode="clip") == hashes].tolist()
            names = {*_names(other), *((table.stem, *table.words[-1:]) if other.is_primary else ())} if shared else ()
            for posted in (*(self._by_value[value] for value in shared), *(self._by_name[name] for name in names)):
                if len(posted) < _MOST_POSTED:
                    posted.append(other)

    def of(self, column: Column) -> list[Column]:
        if self._all is not None:
            return self._all
        found = [self._by_value.get(value, ()) for value in column.sketch.hashes[:_PROBED].tolist()]
        found += [self._by_name.get(name, ()) for name in _names(column)]
        return list(dict.fromkeys(chain.from_iterable(found)))


def likely_pairs(left: list[Column], right: list[Column]) -> list[tuple[Column, Column]]:
    """List the pairs of columns of which either may lie within the other."""
    rightward, leftward = Shortlist(left, right), Shortlist(right, left)
    pairs = [(one, other) for one in left for other in rightward.of(one)]
    return list(dict.fromkeys([*pairs, *((one, other) for other in right for one in leftward.of(other))]))


def _names(column: Column) -> tuple[str, ...]:
    return column.facts.name, column.name.stem, *column.name.words[-1:]
