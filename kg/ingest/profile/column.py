"""The profile of one column, whose values may arrive in several Arrow types."""

from functools import reduce

import numpy as np
import pyarrow as pa

from kg.ingest.profile.extent import FREQUENT_VALUES, Extent, most_frequent, widen
from kg.ingest.profile.hashing import Hashes
from kg.ingest.profile.numbers import TRUTH_WORDS
from kg.ingest.profile.sample import sample_of
from kg.ingest.profile.spread import CHARTED, Spread
from kg.ingest.profile.summary import Summary
from kg.ingest.profile.tally import AS_IS, Counted, Counts, Room, Strings, Tally
from kg.ingest.profile.tokens import column_tokens
from kg.ingest.profile.values import datatype_of
from kg.model.reading import Column, ReadOptions
from kg.values.sketch import size_for


class ColumnProfiler:
    def __init__(self, name: str, options: ReadOptions, strings: Strings) -> None:
        self.name = name
        self.options = options
        self.strings = strings
        self.types: set[pa.DataType] = set()
        self.tallies: dict[pa.DataType, Tally] = {}
        self.cells = 0
        self.present = 0
        self.assumed: set[str] = set()
        self._let_go: list[Spread] = []
        self.counted: list[Counted] = []
        """After `finish`: the distinct values with their counts, one run per Arrow type; see `Tally.held`."""

    def add(self, array: pa.Array) -> None:
        kind = array.type
        self.cells += len(array)
        if array.null_count < len(array):
            array = array.drop_null() if array.null_count else array
            self.present += len(array)
            if (tally := self.tallies.get(kind)) is None:
                tally = self.tallies[kind] = Tally(self.strings, self.options.statistics)
            tally.pending.append(array)
        elif kind != pa.null():
            self.types.add(kind)

    def count(self, room: Room) -> None:
        for tally in self.tallies.values():
            tally.count(room)

    def close(self, room: Room) -> None:
        for tally in self.tallies.values():
            tally.close(room)

    def notations(self) -> list[str]:
        """The notations in which all the strings of this closed column are typed values."""
        tally = self.tallies.get(pa.string())
        fitting = [name for name in tally.held if name != AS_IS] if tally else []
        if tally and fitting and fitting[0] in TRUTH_WORDS and fitting[0] != "true":
            # NO alone may be Norway, and F alone a grade.
            extent = tally.summaries[fitting[0]].extent
            return fitting if extent.low != extent.high else []
        return fitting

    def is_ambiguous(self) -> bool:
        return len(self.notations()) > 1 and self.tallies[pa.string()].differs

    def finish(self, rows: int, notation: str, room: Room) -> Column:
        """The column, with its strings read in the given notation."""
        summaries = self._choose(notation, room)
        if summaries:
            summary = reduce(lambda one, other: one.merge(other, room.hashes), summaries)
            extent = summary.extent
            self.assumed |= {notation if kind == "order" else kind for kind in summary.assumed}
        else:
            extent = widen([Extent(datatype_of(kind)) for kind in self.types] or [Extent("string")])
        column = Column(name=self.name, datatype=extent.datatype)
        if not self.options.statistics:
            return column
        # The leaves of a list have a cell per element rather than per row.
        column.nulls = (self.cells if "[]" in self.name else max(rows, self.cells)) - self.present
        column.distinct = min(summary.distinct(), self.present) if summaries else 0
        if summaries:
            column.sketch = summary.sketch(size_for(extent.datatype, column.distinct, self.present)).to_bytes()
            column.sample = sample_of(self.counted)
            column.tokens = column_tokens(self.counted)
        if summaries and self.options.values:
            column.minimum, column.maximum = extent.bounds()
            column.frequent = self._frequent(extent, column.distinct)
            column.histogram = self._histogram(extent) if extent.datatype in CHARTED else []
        return column

    def _histogram(self, extent: Extent) -> list[int]:
        spread = Spread()
        for earlier in self._let_go:
            spread.include(earlier)
        for values, counts in self.counted:
            spread.add(values.data, counts, values.tick)
        return spread.histogram(extent)

    def _choose(self, notation: str, room: Room) -> list[Summary]:
        """Settle what each tally holds, and count the spellings of null where the column is typed."""
        chosen = {tally: AS_IS for kind, tally in self.tallies.items() if kind != pa.string()}
        if text := self.tallies.get(pa.string()):
            extents = [tally.summaries[AS_IS].extent for tally in chosen]
            if notation != AS_IS:
                extents.append(text.summaries[notation].extent)
            if extents and (notation != AS_IS or text.typeless) and widen(extents).datatype != "string":
                self.present -= text.blanks + text.spelled_nulls
                self.assumed |= {"nulls"} if text.spelled_nulls else set()
                chosen |= {} if text.typeless else {text: notation}
            else:
                self.present -= text.blanks if self.strings == "text" else 0
                chosen |= {text: AS_IS} if text.held else {}
        self.counted = [tally.held[name] for tally, name in chosen.items()]
        self._let_go = [tally.let_go[name] for tally, name in chosen.items() if name in tally.let_go]
        summaries = [tally.summary(name, room) for tally, name in chosen.items()]
        if len(summaries) > 1 and widen([each.extent for each in summaries]).datatype == "string":
            self.assumed.add("mixed")
        return summaries

    def _frequent(self, extent: Extent, distinct: int) -> list[tuple[str, int]]:
        runs = [run for run in self.counted if run.values.datatype != "base64Binary"]
        if distinct == self.present or not runs:
            return []
        if len(runs) == 1 and len(runs[0].counts) == distinct:
            values, counts = runs[0]
            best = _top(values.hashes(), counts)
            return most_frequent({extent.lexical(values.key(at)): counts.item(at) for at in best})
        # Different spellings of one value count together.
        every = np.concatenate([run.values.hashes() for run in runs])
        hashes, places, groups = np.unique(every, return_index=True, return_inverse=True)
        counts = np.bincount(groups, np.concatenate([run.counts for run in runs])).astype(np.int64)
        return most_frequent({_text(runs, places.item(at), extent): counts.item(at) for at in _top(hashes, counts)})


def _top(hashes: Hashes, counts: Counts) -> list[int]:
    """The places of the greatest counts. Ties go to the least hash, which the order of the rows cannot change."""
    repeated = (counts > 1).nonzero()[0]
    return list(repeated[np.lexsort((hashes[repeated], -counts[repeated]))[:FREQUENT_VALUES]].tolist())


def _text(runs: list[Counted], at: int, extent: Extent) -> str:
    """The lexical form of the value at one place in several runs laid end to end."""
    values, counts = runs[0]
    if at >= len(counts):
        return _text(runs[1:], at - len(counts), extent)
    own = Extent(values.datatype, zoned=values.zoned) if extent.datatype == "string" else extent
    return own.lexical(values.key(at))


def profile_counts(name: str, counts: dict[str | None, int], options: ReadOptions) -> Column:
    """The column that holds each text the given number of times."""
    profiler, room = ColumnProfiler(name, options, "text"), Room.shared_by(1)
    texts = {text: count for text, count in counts.items() if text is not None}
    # A value with no rows, or with rows that nobody counted, still tells the type.
    if texts := {text: count for text, count in texts.items() if count} or texts:
        tally = profiler.tallies[pa.string()] = Tally("text", options.statistics)
        tally.start_from(texts)
        tally.close(room)
    profiler.present = sum(texts.values())
    fitting = profiler.notations() or [AS_IS]
    wanted = (options.decimal, "month first" if options.day_first is False else None)
    return profiler.finish(sum(counts.values()), next((each for each in fitting if each in wanted), fitting[0]), room)
