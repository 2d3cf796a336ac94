"""Tells the rows of totals from records that only look like them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from kg.ingest.wrappers.delimited.header import MARGIN
from kg.ingest.wrappers.delimited.notes import TRAILER_RECORD
from kg.ingest.wrappers.delimited.rows import Row, cell_at, filled, first_cell, is_blank, kind, used
from kg.ingest.wrappers.delimited.shape import SAMPLE, RowShape
from kg.ingest.wrappers.delimited.totals import (
    Sums,
    is_amount,
    is_bare_label,
    is_checkable,
    is_label,
    is_mean_label,
    is_statistic,
    is_sum_label,
    is_telling,
)
from kg.model.reading import Remark

_MOST_DENIED = 1000
_MOST_GAPS = 10
REMEDY = "Set `footer_rows` if that is wrong."
MAY_BE_RECORDS = Remark(
    "Some rows that were set aside could be records. Set `footer_rows` to 0 to keep them.", ambiguous=True
)
_MAY_BE_SUMMARY = Remark(
    f"The last rows may sum up the others, but their numbers do not agree, so they count as data. {REMEDY}", True
)


class Above(NamedTuple):
    """What the table holds above a row."""

    records: int
    last_record: Row | None
    is_apart: bool
    """Whether a gap, a line, a note or a total lies between those and the row."""
    has_totals: bool


class TotalRows:
    """Learns from the rows of one table which labels stand on totals, and adds its doubts to `remarks`."""

    def __init__(self, shape: RowShape, sums: Sums, remarks: dict[Remark, None], verbatim: bool) -> None:
        self._shape, self._sums, self._remarks, self._verbatim = shape, sums, remarks, verbatim
        # The labels that stood on a total, those that stood on a record, and those that only ever did, and often.
        self._proven: set[str] = set()
        self.denied: set[str] = set()
        self._values: set[str] = set()
        self._gaps = Counter[bool]()
        """How many rows that lack a label were subtotals, and how many were not."""
        self._mean_at = -1
        """How many records stand above the latest mean."""
        self.waiting: tuple[Row, int] | None = None
        """A first row that may be the total of more rows than were at hand, and the place of its label."""

    @property
    def has_bare_subtotals(self) -> bool:
        return bool(self._gaps[True])

    @property
    def plain_labels(self) -> set[str] | None:
        """The labels that proved to be values, or `None` if no label counts any more."""
        return self._values if self._looks_for_totals() else None

    def is_total(self, rows: Sequence[Row], at: int, above: Above) -> bool:
        row = rows[at]
        is_last = all(filled(each) < 2 or any(map(is_bare_label, each)) for each in rows[at + 1 : at + 2])
        if not (is_last or self._looks_for_totals()):
            return False
        if self._mean_at == above.records and is_statistic(first_cell(row)) and _ends_table(rows, at):
            return True
        labels = (place for place, cell in enumerate(row) if kind(cell) == "text" and is_label(cell))
        place = next((place for place in labels if row[place] not in self._values), None)
        if place is None:
            is_final = is_last and above.records > 1
            is_final = is_final and (self._is_trailer(row, above.records) or self._is_total_without_label(row))
            return is_final or self._is_subtotal_without_label(row, above)
        is_like_record = self._shape.is_whole(row) and not above.is_apart
        if is_like_record and self._has_a_value_for_label(rows, at, place, above):
            self._deny(row[place])
            return False
        if not above.records:
            return self._heads_its_addends(rows, at, place)
        label, is_bare, has_totals = row[place], is_bare_label(row[place]), above.has_totals
        last = above.last_record or []
        names_group = any(len(cell) > 1 and cell != label and kind(cell) == "text" and cell in label for cell in last)
        names_group = names_group and not any(map(is_label, last))
        lone_row = (
            names_group
            or label.lower().lstrip().startswith("sub")
            or label in self._proven
            or (is_bare and (has_totals or (is_last and above.records == 1)))
        )
        is_summary = place == self._shape.first and above.records > 1 and _ends_table(rows, at)
        is_margin = is_summary and label == MARGIN
        if is_margin and any(name.split()[-1:] == [MARGIN] for name in self._shape.names[-1:]):
            return True
        if self._sums.is_total(row, label, place, lone_row, is_likely=is_bare or is_last or names_group) or (
            is_margin and self._sums.is_total(row, "mean", place)
        ):
            self._proven.add(label)
            if is_mean_label(label):
                self._mean_at = above.records
            is_sure = is_sum_label(label) or any(map(is_telling, self._amounts_in(row).values()))
            if is_like_record and (place > self._shape.first or not is_sure):
                self._remarks[MAY_BE_RECORDS] = None
            return True
        if is_bare and filled(row) > 1 and self._is_total_that_disagrees(row, place, is_last, above):
            return True
        if (is_margin or (is_summary and is_mean_label(label))) and self._amounts_in(row):
            self._remarks[_MAY_BE_SUMMARY] = None
        self._deny(label)
        return False

    def _looks_for_totals(self) -> bool:
        """Give up in a column of titles or sentences, many of which begin as the label of a total does."""
        return not self._verbatim and len(self.denied) < _MOST_DENIED

    def looks_for_gaps(self) -> bool:
        """Give up where rows without a label prove to be records."""
        return not self._verbatim and self._gaps[False] < _MOST_GAPS + self._gaps[True]

    def _amounts_in(self, row: Row) -> dict[int, str]:
        return {at: cell for at in self._shape.amounts if is_amount(cell := cell_at(row, at))}

    def _deny(self, label: str) -> None:
        if label in self.denied and label not in self._proven:
            self._values.add(label)
        self.denied.add(label)

    def _has_a_value_for_label(self, rows: Sequence[Row], at: int, place: int, above: Above) -> bool:
        """Test whether a word such as `Max` or `Average`, in a row that is shaped like a record, is just a value."""
        label, shape = rows[at][place], self._shape
        alike = sum(is_bare_label(each) and not is_sum_label(each) for each in self.denied)
        if alike and (2 * alike >= above.records or (alike > 1 and place > shape.first)):
            return True  # The column names statistics.
        if is_sum_label(label):
            return False
        ends_table = _ends_table(rows, at)
        if not is_checkable(label):
            return not (ends_table and place in shape.typed and not self.denied)
        is_telling_pair = sum(is_telling(cell) for each, cell in self._amounts_in(rows[at]).items() if each > place) > 1
        return not (
            is_telling_pair or (place == shape.first and (not above.records or (ends_table and above.records > 2)))
        )

    def _is_total_that_disagrees(self, row: Row, place: int, is_last: bool, above: Above) -> bool:
        """Judge a row by where its label stands. No record has a word for its date or its number."""
        is_sum, has_totals = is_sum_label(row[place]), above.has_totals
        if is_last and (place in self._shape.typed or (above.is_apart and has_totals and not is_sum)):
            if is_sum:
                self._remarks[Remark(f"A total does not agree with the rows above it. {REMEDY}", True)] = None
            return True
        if is_sum and any(map(is_amount, row[place + 1 :])) and (has_totals or (is_last and self._sums.exceeds(row))):
            note = f"A row is labelled as a total, but the sums do not agree, so it counts as data. {REMEDY}"
            self._remarks[Remark(note, ambiguous=True)] = None
        return False

    def _is_trailer(self, row: Row, records: int) -> bool:
        """Test for a last row with a code and the count of the records, or of all the file's rows."""
        shape, code = self._shape, cell_at(row, self._shape.first)
        is_foreign = code.isupper() and code.isalpha() and shape.first in shape.misfits(row) and not shape.is_whole(row)
        if not (is_foreign or TRAILER_RECORD.fullmatch(code)):
            return False
        return any(cell.strip().lstrip("0") == str(records + more) for cell in row for more in range(4))

    def _is_total_without_label(self, row: Row) -> bool:
        """Test a row of numbers that lacks the name or the key of a record, or has some word for its key."""
        shape = self._shape
        if cell_at(row, shape.first) and shape.first not in shape.misfits(row):
            return False
        words = [at for at in used(row) if kind(row[at]) == "text" and at not in shape.amounts[1:]]
        if set(words) - {shape.first} or not all(cell_at(each, shape.first) for each in shape.records[:2]):
            return False
        is_total = self._sums.is_total(row, "", shape.first)
        if is_total and not any(map(is_telling, self._amounts_in(row).values())):
            self._remarks[MAY_BE_RECORDS] = None
        return is_total

    def _is_subtotal_without_label(self, row: Row, above: Above) -> bool:
        """Test a row of numbers that names nothing, or only the group of the record above it."""
        shape = self._shape
        if above.records < 2 or above.is_apart or not (self.looks_for_gaps() and shape.lacks_a_name(row)):
            return False
        last = row if above.last_record is None else above.last_record
        is_nameless = all(cell_at(row, at) == cell_at(last, at) for at in used(row) if at not in shape.amounts)
        numbers = [cell for at, cell in self._amounts_in(row).items() if at > shape.first]
        is_total = is_nameless and any(map(is_telling, numbers)) and self._sums.is_total(row, "", shape.first)
        self._gaps[is_total] += 1
        if is_total:
            self._remarks[MAY_BE_RECORDS] = None
        return is_total

    def _heads_its_addends(self, rows: Sequence[Row], at: int, place: int) -> bool:
        """Test whether a first row is the total of those below it, or may be, where only some are at hand."""
        below: list[Row] = []
        for row in rows[at + 1 :]:
            if below and is_blank(row):
                break
            if filled(row) > 1 and not any(map(is_bare_label, row[: place + 1])):
                below.append(row)
        sums = Sums(lambda: self._shape.amounts, keep=True)
        sums.add(below)
        row, label = rows[at], rows[at][place]
        if sums.is_total(row, label, place, is_likely=is_bare_label(label)):
            return True
        if (
            not self.waiting
            and len(below) >= SAMPLE
            and is_bare_label(label)
            and is_sum_label(label)
            and sums.outweighs(row)
        ):
            self.waiting = row, place
            return True
        self._deny(label)
        return False


def _ends_table(rows: Sequence[Row], at: int) -> bool:
    """Test whether a gap follows a row, or nothing but further totals and statistics."""
    below = (each for each in rows[at + 1 : at + 10] if filled(each) > 1)
    has_gap = at + 1 == len(rows) or is_blank(rows[at + 1])
    return has_gap or all(any(map(is_label, each)) or is_statistic(first_cell(each)) for each in below)
