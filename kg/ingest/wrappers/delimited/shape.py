"""Learn from a table's first rows what its records look like, so that the rows which differ are found quickly."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cached_property, reduce
from itertools import chain, compress, pairwise
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc

from kg.ingest.wrappers.delimited import totals
from kg.ingest.wrappers.delimited.layout import Layout
from kg.ingest.wrappers.delimited.notes import LABEL, NOTE, STAMP
from kg.ingest.wrappers.delimited.rows import (
    Kind,
    Row,
    cell_at,
    filled,
    first_block,
    has_values,
    is_blank,
    is_rule,
    kind,
    names_values,
    typed_columns,
    used,
)

SAMPLE = 40
"""How many rows are looked at to learn a table's shape, or to tell that another begins."""
_PADDING = " \t\ufeff"
_LABEL_COLUMNS = 3
_MARKS = (": ", ":\n", "---", "===", "# ")
_NULLS = ("NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "None", "none")


class RowShape:
    """The usual row of one table."""

    def __init__(self, layout: Layout, rows: Sequence[Row]) -> None:
        self._sample = rows = _own_rows(rows, counts := list(map(filled, rows)))
        full = [row for row, count in zip(rows, counts, strict=False) if count > 1 and not is_rule(row)]
        full = full or list(compress(rows, counts))
        leading = list(chain.from_iterable(map(itemgetter(slice(_LABEL_COLUMNS)), full)))
        labels = set(filter(totals.is_bare_label, totals.labels_among(leading)))
        self.records = (labels and [row for row in full if labels.isdisjoint(row[:_LABEL_COLUMNS])]) or full
        self._uses = Counter(uses := [at for row in self.records[:5] for at in used(row)])
        places = (used(layout.header) or [0]) + uses
        self.first, self.width = min(places[bool(not layout.header and self.records) :]), len(set(places))
        self.last = max(places)
        self.names = layout.header
        # Files that were joined, and paged reports, repeat the header. A lone word may as well be a value.
        self._headings = [each for each in map(_trimmed, layout.written) if len(each) > 1 and "text" in map(kind, each)]

    @cached_property
    def typed(self) -> dict[int, Kind]:
        """The kinds of the columns that hold no text. The last rows may be notes, and have no say."""
        typed = typed_columns(self.records[: min(max(len(self.records) - 2, 2), 12)], share=0.7)
        return {at: each for at, each in typed if each != "address"}

    @cached_property
    def amounts(self) -> list[int]:
        """The columns that could be added up. One that has no value yet may have some further down."""
        cells = (
            [cell for row in self.records if kind(cell := cell_at(row, at)) != "blank"] for at in range(self.last + 1)
        )
        return [at for at, some in enumerate(cells) if 2 * sum(map(totals.is_amount, some)) >= len(some)]

    @cached_property
    def is_spaced(self) -> bool:
        """Whether blank rows are so common that they set nothing apart."""
        blank = [is_blank(row) for row in self._sample]
        between = sum(above and not below for above, below in pairwise(blank))
        return between > 1 and between >= 0.6 * blank.count(False)

    @cached_property
    def has_lone_values(self) -> bool:
        """Whether some records, which follow others directly and are not the last, have just one cell."""
        rows = [row for row in self._sample if not (is_rule(row) or (self.is_spaced and is_blank(row)))]
        marks = "".join("0" if any(map(totals.is_bare_label, row)) else str(min(filled(row), 2)) for row in rows)
        return re.search("21+2|^111", marks) is not None

    @cached_property
    def has_sections(self) -> bool:
        """Whether a row of one cell heads some group of records other than the first."""
        rows = self._sample
        return not self.has_lone_values and any(
            filled(row) == 1 and filled(below) > 1 and (is_blank(above) or any(map(totals.is_label, above)))
            for above, row, below in zip(rows, rows[1:], rows[2:], strict=False)
        )

    @cached_property
    def has_labelled_values(self) -> bool:
        """Whether records begin as notes do."""
        cells = [cell_at(row, self.first) for row in self.records[:-2] or self.records[:1]]
        while len(cells) > 1 and STAMP.match(cells[-1]):
            cells.pop()
        return any(NOTE.match(cell) or LABEL.match(cell) for cell in cells)

    @cached_property
    def _probes(self) -> list[int]:
        """A few columns whose values begin with no letter, and in which a word therefore stands out."""
        quiet = [
            at for at in self.typed if not cell_at(self.records[0], at)[:1].isalpha() or self.typed[at] == "number"
        ]
        return sorted({*quiet[:1], *quiet[-1:]})

    @cached_property
    def _keys(self) -> tuple[int, int]:
        """Two columns that records seldom leave empty: the first, and the fullest of the others."""
        others = [(count, at) for at, count in self._uses.items() if at != self.first]
        return self.first, max(others)[1] if others else self.first

    @cached_property
    def _label_columns(self) -> list[int]:
        return [at for at in range(self.first, min(self.first + _LABEL_COLUMNS, self.last)) if at not in self._probes]

    def is_heading(self, row: Row) -> bool:
        return _trimmed(row) in self._headings

    def repeats_header(self, rows: Sequence[Row]) -> bool:
        """Test whether rows begin with the header again. Another table may share only its upper names."""
        if not self.is_heading(rows[0]):
            return False
        return (
            _trimmed(rows[0]) == self._headings[-1] or len(rows) < 2 or self.is_heading(rows[1]) or has_values(rows[1])
        )

    def misfits(self, row: Row) -> list[int]:
        """List the places where a row has words in a column of values."""
        return [at for at in self.typed if at < len(row) and kind(row[at]) == "text"]

    def is_whole(self, row: Row) -> bool:
        """Test whether a row has as many cells as a record."""
        return filled(row) >= self.width

    def lacks_a_name(self, row: Row) -> bool:
        """Test whether a row has no cell where the first records have a text."""
        return any(
            not cell_at(row, at) and all(kind(cell_at(each, at)) == "text" for each in self.records[:2])
            for at in self._label_columns
        )

    def odd_rows(self, rows: Sequence[Row], start: int, stop: int, with_gaps: bool) -> list[int]:
        """List the places of the rows that may be no records. This is all that is asked of the others.

        `with_gaps`, those that lack a label are among them.
        """
        (first, other), rows = self._keys, rows[start:stop]
        places = {0, *self._probes, *self._label_columns}
        reach = max(first, other, *places)
        if min(map(len, rows), default=0) <= reach:
            rows = [row if len(row) > reach else [""] * (reach + 1) for row in rows]
        columns = {place: list(map(itemgetter(place), rows)) for place in {first, other, *places}}
        odd: set[int] = set()
        for column in (columns[first], columns[other]):
            if not all(map(str.strip, column)):
                odd.update(at for at, cell in enumerate(column) if not cell.strip())
        for place in places:
            column = columns[place]
            if place in self._probes:
                words = [cell for cell in column if not "0" <= cell < ":"]
                marked = {cell for cell in words if not cell[:1].isdigit() and kind(cell) in ("text", "blank")}
            else:
                marked = totals.labels_among(column) | ({""} if with_gaps and not all(column) else set())
                text = "\n".join(column) + "\n"
                marks = [*_MARKS, *(each[0] for each in self._headings if place == 0 and each[0])]
                marks = [mark for mark in marks if mark[0] in text and mark in text]
                marked.update(cell for mark in marks for cell in column if mark in f"{cell}\n")
            if marked:
                odd.update(at for at, cell in enumerate(column) if cell in marked)
        return sorted(start + at for at in odd)

    def has_odd_rows(self, columns: list[pa.Array], values: Collection[str] | None) -> bool:
        """Test whether some of many rows may be no records. Blank ones do not count where they are usual.

        The `values` only look like the labels of totals. With None, no label counts.
        """
        if len(columns) <= self.last:
            return True
        if not all(pc.min(pc.binary_length(columns[at])).as_py() for at in self._keys):
            counts = filled_counts(columns)
            if not self.is_spaced and pc.any(pc.equal(counts, 0)).as_py():
                return True
            if self.width > 1 and not self.has_lone_values and pc.any(pc.equal(counts, 1)).as_py():
                return True
        for at in self._probes:
            words = columns[at].filter(pc.or_(pc.less(columns[at], "0"), pc.greater_equal(columns[at], ":")))
            words = words.filter(pc.match_substring_regex(words, r"^\s*(?:\pL|---|===|\x{feff})"))
            if not pc.all(pc.is_in(words, pa.array(_NULLS)), min_count=0).as_py():
                return True
        for heading in () if self._probes else self._headings:
            if len(heading) <= len(columns) and pc.any(pc.ends_with(columns[len(heading) - 1], heading[-1])).as_py():
                return True
        for at in self._label_columns if values is not None else ():
            if self.typed.get(at) != "number":
                cells = columns[at].unique() if at in self.typed else columns[at]
                labels = cells.filter(pc.match_substring_regex(cells, totals.LABEL, ignore_case=True))
                if set(labels.unique().to_pylist()).difference(values or ()):
                    return True
        return False


def filled_counts(columns: list[pa.Array]) -> pa.Array:
    """Count the cells of each row that are not empty."""
    return reduce(pc.add, (pc.cast(pc.not_equal(pc.ascii_trim_whitespace(each), ""), pa.int32()) for each in columns))


def _own_rows(rows: Sequence[Row], counts: list[int]) -> Sequence[Row]:
    """Leave out all from the first row that looks like the header of another table."""
    has_records = False
    for at, (above, row) in enumerate(pairwise(rows), 1):
        is_apart = counts[at - 1] < 2
        has_records = has_records or not is_apart
        if (
            not has_records
            or counts[at] < 2
            or not (is_apart or (at > 1 and not has_values(row) and has_values(above)))
        ):
            continue
        body = first_block(rows[at + 1 :])
        is_other_width = len(body) > 1 and filled(rows[0]) != filled(row) == filled(body[0]) and not has_values(row)
        if body and (
            is_other_width or any(names_values(each, body[1:] or body) for each in (row, body[0])[: len(body)])
        ):
            return rows[:at]
    return rows


def _trimmed(row: Row) -> list[str]:
    cells = [cell.strip(_PADDING) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
