"""Sort the rows under a header into records, totals and notes, and find where the table ends."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from kg.ingest.profile.table import TableProfiler
from kg.ingest.wrappers.delimited.boundary import begins_table
from kg.ingest.wrappers.delimited.footers import is_footnote, may_be_note, role_between
from kg.ingest.wrappers.delimited.grid import Grid
from kg.ingest.wrappers.delimited.layout import Layout
from kg.ingest.wrappers.delimited.notes import LABEL, NOTE, quoted
from kg.ingest.wrappers.delimited.rows import Row, cell_at, filled, first_cell, is_blank, is_rule, kind, used
from kg.ingest.wrappers.delimited.shape import SAMPLE, RowShape, filled_counts
from kg.ingest.wrappers.delimited.totals import (
    Sums,
    is_amount,
    is_bare_label,
    is_checkable,
    is_label,
    is_sum_label,
    is_telling,
    word_of,
)
from kg.model.reading import Remark, Table
from kg.values.amounts import counted

_FIRST_SCAN = 2000
_PORTION_CELLS = 20_000
_MOST_DOUBTFUL = 200
_MOST_DENIED = 1000
_MOST_GAPS = 10
_KEPT_NOTES = 50
_PAGE = re.compile(r"\W{0,4}(?:page \d+.*|continued\W*)", re.IGNORECASE)
_REMEDY = "Set `footer_rows` if that is wrong."
_TOO_MANY = Remark("There are too many tables, so the last ones are read as one. Split the file.", ambiguous=True)
_NO_GAP = Remark(
    "A row directly under the data looks like another header, but counts as data. "
    "Put a blank row above it if a table begins there, or set `footer_rows` to 0 if none does.",
    ambiguous=True,
)
_MAY_BE_TABLE = Remark(
    "Rows of text go on below a blank row, and count as the same table. "
    "Put a title above each table if there are several, or set `footer_rows` to 0 if there is one.",
    ambiguous=True,
)
_MAY_BE_RECORDS = Remark(
    "Some rows that were set aside could be records. Set `footer_rows` to 0 to keep them.", ambiguous=True
)

Role = Literal["blank", "rule", "repeat", "note", "heading", "total"]
_SKIPPED: dict[Role, str] = {
    "blank": "that held nothing",
    "rule": "of lines drawn in the table",
    "repeat": "repeating the header",
    "note": "of comments or footnotes",
    "heading": "with nothing but the heading of a section",
    "total": "of totals",
}


class Body:
    """Takes the rows of one table in portions. With `verbatim`, none is taken for a total, a footer or a header."""

    def __init__(
        self, layout: Layout, sample: Sequence[Row], profiler: TableProfiler, keep_sums: bool, verbatim: bool
    ) -> None:
        self._layout, self._shape, self._verbatim = layout, RowShape(layout, sample), verbatim
        self._sums = Sums(lambda: self._shape.amounts, keep_sums)
        self.grid = Grid(layout.header, profiler)
        self._records: list[Row] = []
        """Those that the grid has yet to be given."""
        self._doubtful: list[tuple[Row, bool]] = []
        """Rows that are notes or records, as what follows will tell, and whether each is set apart from the records."""
        self._count = self._blank = 0
        self._is_apart = False
        self._skipped = Counter[Role]()
        self._quotes: dict[Role, list[Row]] = {"note": [], "total": []}
        # The labels that stood on a total, those that stood on a record, and those that only ever did, and often.
        self._proven: set[str] = set()
        self._denied: set[str] = set()
        self._values: set[str] = set()
        self._remarks: dict[Remark, None] = {}
        self._gaps = Counter[bool]()
        """How many rows that lack a label were subtotals, and how many were not."""
        self._top: tuple[Row, int] | None = None
        """A first row that may be the total of more rows than were at hand, and the place of its label."""

    def take(self, rows: Sequence[Row], start: int, stop: int, may_end: bool) -> int:
        """Take rows up to `stop`, and return the place of the first that is left, as another table's header is."""
        at, odd = start, list[int]()
        scanned = start
        while at < stop:
            if at >= scanned:  # in growing steps, since the table may soon end
                scanned = min(stop, 2 * at - start + _FIRST_SCAN)
                odd = [*self._shape.odd_rows(rows, at, scanned, self._looks_for_gaps()), scanned]
            plain = min(odd[bisect_left(odd, at)], len(rows) - 1)  # The last row is always looked at closely.
            if plain > at and not (self._is_apart or self._doubtful):
                self._keep(rows[at:plain])
                at = plain
            elif self._sort(rows, at, may_end):
                at += 1
            else:
                break
        if len(self._records) * self._shape.width > _PORTION_CELLS:
            self._flush()
        return at

    def is_plain(self, columns: list[pa.Array]) -> bool:
        """Test whether many rows can be taken as they are."""
        if self._gaps[True]:
            return False
        return not self._shape.has_odd_rows(columns, self._values if self._looks_for_totals() else None)

    def take_columns(self, columns: list[pa.Array]) -> None:
        self._settle(at_end=False)
        self._flush()
        if self._shape.is_spaced:
            rows, kept = len(columns[0]), pc.not_equal(filled_counts(columns), 0)
            columns = [column.filter(kept) for column in columns]
            self._skipped["blank"] += rows - len(columns[0])
        if len(columns[0]):
            self.grid.add_columns(columns)
            self._sums.add(columns)
            self._count += len(columns[0])

    def take_titles(self) -> list[Row]:
        """Give up the last doubtful rows, where they are the titles of the next table."""
        titles: list[Row] = []
        while self._doubtful and self._doubtful[-1][1] and not NOTE.match(first_cell(self._doubtful[-1][0])):
            titles.insert(0, self._doubtful.pop()[0])
        return titles

    def skip_footer(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if not is_blank(row):
                self._skip("note", row)

    def finish(self) -> Table:
        self._settle(at_end=True)
        self._settle_top()
        self._flush()
        table = self.grid.finish()
        remarks = []
        for role, what in _SKIPPED.items():
            if count := self._skipped[role]:
                text = counted(count, "blank row") if role == "blank" else f"{counted(count, 'row')} {what}"
                is_guess = role == "heading" and not self._skipped["total"]
                note = f"Skipped {text}. {_REMEDY}" if is_guess else f"Skipped {text}."
                remarks.append(Remark(note, is_guess, quoted(self._quotes.get(role, ()))))
        remarks += () if self._verbatim else _categories_of_totals(table)
        table.remarks = [*self._layout.remarks, *remarks, *self._remarks, *table.remarks]
        table.layout = replace(table.layout, skip=self._layout.start)
        if self.grid.has_margin() or self._skipped.total() > self._skipped["blank"]:
            table.layout = table.layout.obstructed("it has notes, totals, repeated headers or an empty first column")
        return table

    def _sort(self, rows: Sequence[Row], at: int, may_end: bool) -> bool:
        """Deal with one row that may be no record. Return False if it begins another table."""
        row, shape, is_apart = rows[at], self._shape, self._is_apart or bool(self._doubtful)
        if is_blank(row) or "".join(row) == "```":
            self._blank += 1
            self._is_apart = self._is_apart or self._blank > shape.is_spaced
        elif shape.repeats_header(rows[at : at + 2]):
            if may_end and self._has_new_title():
                return False
            self._settle(at_end=True)
            self._skip("repeat", row)
        elif shape.width > 1 and self._is_comment(row):
            self._skip("note", row)
        elif self._verbatim:
            self._keep([row])
        elif self._is_line(rows, at):
            self._skip("rule", row)
            self._is_apart = True
        elif self._is_total(rows, at):
            self._skip_total(row)
        elif self._count and begins_table(rows[at : at + SAMPLE], shape, is_apart, self._has_new_title()):
            if is_apart and may_end:
                return False
            self._remarks[_TOO_MANY if is_apart else _NO_GAP] = None
            self._settle(at_end=False)
            self._keep([row])
        elif may_be_note(row, shape, is_apart):
            self._doubtful.append((row, self._is_apart or (not self._count and shape.has_sections)))
            if len(self._doubtful) > _MOST_DOUBTFUL:
                self._settle(at_end=False)
        else:
            if self._is_apart and self._count > 1 and self._may_head_texts(rows[at : at + SAMPLE]):
                self._remarks[_MAY_BE_TABLE] = None
            self._settle(at_end=False)
            self._keep([row])
            if self._denied and any(map(is_bare_label, row)):  # so that one wrong subtotal does not spoil the next
                self._sums.start_group()
        return True

    def _may_head_texts(self, rows: Sequence[Row]) -> bool:
        """Test whether a row could be a header, in a table without numbers or dates that would tell."""
        shape, row = self._shape, rows[0]
        if shape.typed or shape.width < 2 or len(rows) < 2 or not (shape.is_whole(row) and shape.is_whole(rows[1])):
            return False
        others = (each for each in (*shape.records, *rows) if each is not row)
        return not any(cell_at(each, at) == row[at] for each in others for at in used(row))

    def _has_new_title(self) -> bool:
        """Test whether the last row is a title like this table's, but not its own again on the next page."""
        if not (self._count and self._doubtful and self._doubtful[-1][1] and self._layout.titles):
            return False
        *known, title = (_PAGE.sub("", first_cell(row)) for row in (*self._layout.titles, self._doubtful[-1][0]))
        return title not in (*known, "") and not NOTE.match(title)

    def _is_line(self, rows: Sequence[Row], at: int) -> bool:
        """Test for a drawn line. Three dashes in each cell are a record's nulls, unless a total follows."""
        row = rows[at]
        if not is_rule(row):
            return False
        above_total = any(is_label(cell) for below in rows[at + 1 : at + 2] for cell in below)
        return any(len(cell) > 3 for cell in row) or filled(row) == 1 < self._shape.width or above_total

    def _skip_total(self, row: Row) -> None:
        if self._top and self._top[0] is row:
            return
        self._settle(at_end=False)
        self._sums.start_group()
        # Its numbers are not quoted, since a column may be found personal long after it was read.
        self._skip("total", [word_of(" ".join(row))])
        self._is_apart = True

    def _amounts_in(self, row: Row) -> dict[int, str]:
        return {at: cell for at in self._shape.amounts if is_amount(cell := cell_at(row, at))}

    def _is_comment(self, row: Row) -> bool:
        if not row[0].startswith("#"):
            return False
        return len(row) == 1 or (row[0].startswith("# ") and (len(row) < self._shape.width or is_blank(row[1:])))

    def _looks_for_totals(self) -> bool:
        """Give up in a column of titles or sentences, many of which begin as the label of a total does."""
        return not self._verbatim and len(self._denied) < _MOST_DENIED

    def _looks_for_gaps(self) -> bool:
        """Give up where rows without a label prove to be records."""
        return not self._verbatim and self._gaps[False] < _MOST_GAPS + self._gaps[True]

    def _is_total(self, rows: Sequence[Row], at: int) -> bool:
        row = rows[at]
        is_last = all(filled(each) < 2 or any(map(is_bare_label, each)) for each in rows[at + 1 : at + 2])
        if not (is_last or self._looks_for_totals()):
            return False
        labels = (place for place, cell in enumerate(row) if kind(cell) == "text" and is_label(cell))
        place = next((place for place in labels if row[place] not in self._values), None)
        if place is None:
            is_final = is_last and self._count > 1 and self._is_total_without_label(row)
            return is_final or self._is_subtotal_without_label(row)
        is_like_record = self._shape.is_whole(row) and not self._is_apart
        if is_like_record and self._has_a_value_for_label(rows, at, place):
            self._deny(row[place])
            return False
        if not self._count:
            return self._heads_its_addends(rows, at, place)
        label, is_bare, has_totals = row[place], is_bare_label(row[place]), bool(self._skipped["total"])
        above = self._records[-1] if self._records else []
        names_group = any(len(cell) > 1 and cell != label and kind(cell) == "text" and cell in label for cell in above)
        names_group = names_group and not any(map(is_label, above))
        lone_row = (
            names_group
            or label.lower().lstrip().startswith("sub")
            or label in self._proven
            or (is_bare and (has_totals or (is_last and self._count == 1)))
        )
        if self._sums.is_total(row, label, place, lone_row, is_likely=is_bare or is_last or names_group):
            self._proven.add(label)
            is_sure = is_sum_label(label) or any(map(is_telling, self._amounts_in(row).values()))
            if is_like_record and (place > self._shape.first or not is_sure):
                self._remarks[_MAY_BE_RECORDS] = None
            return True
        if is_bare and filled(row) > 1 and self._is_total_that_disagrees(row, place, is_last):
            return True
        self._deny(label)
        return False

    def _deny(self, label: str) -> None:
        if label in self._denied and label not in self._proven:
            self._values.add(label)
        self._denied.add(label)

    def _has_a_value_for_label(self, rows: Sequence[Row], at: int, place: int) -> bool:
        """Test whether a word such as `Max` or `Average`, in a row that is shaped like a record, is just a value."""
        label, shape = rows[at][place], self._shape
        alike = sum(is_bare_label(each) and not is_sum_label(each) for each in self._denied)
        if alike and (2 * alike >= self._count or (alike > 1 and place > shape.first)):
            return True  # The column names statistics.
        if is_sum_label(label):
            return False
        below = [each for each in rows[at + 1 : at + 10] if filled(each) > 1]
        ends_table = is_blank(rows[at + 1]) if at + 1 < len(rows) else True
        ends_table = ends_table or all(any(map(is_label, each)) for each in below)
        if not is_checkable(label):
            return not (ends_table and place in shape.typed and not self._denied)
        is_telling_pair = sum(is_telling(cell) for each, cell in self._amounts_in(rows[at]).items() if each > place) > 1
        return not (is_telling_pair or (place == shape.first and (not self._count or (ends_table and self._count > 2))))

    def _is_total_that_disagrees(self, row: Row, place: int, is_last: bool) -> bool:
        """Judge a row by where its label stands. No record has a word for its date or its number."""
        is_sum, has_totals = is_sum_label(row[place]), bool(self._skipped["total"])
        if is_last and (place in self._shape.typed or (self._is_apart and has_totals and not is_sum)):
            if is_sum:
                self._remarks[Remark(f"A total does not agree with the rows above it. {_REMEDY}", True)] = None
            return True
        if is_sum and any(map(is_amount, row[place + 1 :])) and (has_totals or (is_last and self._sums.exceeds(row))):
            note = f"A row is labelled as a total, but the sums do not agree, so it counts as data. {_REMEDY}"
            self._remarks[Remark(note, ambiguous=True)] = None
        return False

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
            self._remarks[_MAY_BE_RECORDS] = None
        return is_total

    def _is_subtotal_without_label(self, row: Row) -> bool:
        """Test a row of numbers that names nothing, or only the group of the record above it."""
        shape = self._shape
        if self._count < 2 or self._is_apart or not (self._looks_for_gaps() and shape.lacks_a_name(row)):
            return False
        above = self._records[-1] if self._records else row
        is_nameless = all(cell_at(row, at) == cell_at(above, at) for at in used(row) if at not in shape.amounts)
        numbers = [cell for at, cell in self._amounts_in(row).items() if at > shape.first]
        is_total = is_nameless and any(map(is_telling, numbers)) and self._sums.is_total(row, "", shape.first)
        self._gaps[is_total] += 1
        if is_total:
            self._remarks[_MAY_BE_RECORDS] = None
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
            not self._top
            and len(below) >= SAMPLE
            and is_bare_label(label)
            and is_sum_label(label)
            and sums.outweighs(row)
        ):
            self._top = row, place
            return True
        self._deny(label)
        return False

    def _settle_top(self) -> None:
        """Decide a first row that waited for the sums of the whole table. A record then comes last."""
        if self._top:
            (row, place), self._top = self._top, None
            if self._sums.is_total(row, row[place], place, is_likely=True):
                self._skip_total(row)
            else:
                note = (
                    "The first row is labelled as a total, but the sums do not agree, so it counts as the last record."
                )
                self._remarks[Remark(f"{note} {_REMEDY}", ambiguous=True)] = None
                self._keep([row])

    def _settle(self, at_end: bool) -> None:
        """Decide the doubtful rows, now that a record follows them or the table has ended."""
        doubtful, self._doubtful = self._doubtful, []
        role: Role | None = None
        for row, is_apart in doubtful:
            if row in self._layout.titles or (at_end and role):
                role = "note"
            elif at_end:
                role = "note" if is_footnote(row, self._shape, is_apart, bool(self._skipped["total"])) else None
            else:
                role = role_between(row, self._shape, is_apart)
            if role:
                is_padded = self._shape.width > 1 and len(row) > self._shape.last and filled(row) == 1
                if is_padded and not (is_apart or self._is_apart or _is_marked(first_cell(row))):
                    self._remarks[_MAY_BE_RECORDS] = None
                self._skip(role, row)
                self._is_apart = True
            else:
                if (
                    at_end
                    and self._shape.width > 2
                    and self._count > 2
                    and self._shape.typed
                    and not self._shape.has_lone_values
                ):
                    self._remarks[Remark(f"A last row has only one cell, and counts as data. {_REMEDY}", True)] = None
                self._keep([row])

    def _skip(self, role: Role, row: Row) -> None:
        self._skipped[role] += 1
        if role in self._quotes and len(self._quotes[role]) < _KEPT_NOTES:
            self._quotes[role].append(row)

    def _keep(self, rows: Sequence[Row]) -> None:
        if self._is_apart and self._count:
            self._sums.start_group()
        self._skipped["blank"] += self._blank
        self._blank, self._is_apart = 0, False
        self._records += rows
        self._sums.add(rows)
        self._count += len(rows)

    def _flush(self) -> None:
        if self._records:
            self.grid.add_rows(self._records)
            self._records = []


def _is_marked(text: str) -> bool:
    return bool(NOTE.match(text) or LABEL.match(text))


def _categories_of_totals(table: Table) -> list[Remark]:
    """Point out the columns in which a total is one of the categories, as in statistics in long format."""
    return [
        Remark(f'Rows with a total for their category in "{column.name}" count as data, so a sum may count twice.')
        for column in table.columns
        if column.datatype == "string"
        and any(count > 1 and is_bare_label(value) and is_sum_label(value) for value, count in column.frequent)
    ]
