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
from kg.ingest.wrappers.delimited.kept_totals import categories_of_totals, named_totals
from kg.ingest.wrappers.delimited.layout import Layout
from kg.ingest.wrappers.delimited.notes import LABEL, NOTE, STAMP, quoted
from kg.ingest.wrappers.delimited.rows import Row, cell_at, filled, first_cell, is_blank, is_rule, used
from kg.ingest.wrappers.delimited.shape import SAMPLE, RowShape, filled_counts
from kg.ingest.wrappers.delimited.total_rows import (
    MAY_BE_RECORDS,
    REMEDY,
    Above,
    TotalRows,
)
from kg.ingest.wrappers.delimited.totals import (
    Sums,
    is_bare_label,
    is_label,
    word_of,
)
from kg.model.reading import Remark, Table
from kg.values.amounts import counted

LAST_ROWS = 5
"""How many of a table's last rows may be notes that are shaped like its records."""
_FIRST_SCAN = 2000
_PORTION_CELLS = 20_000
_MOST_DOUBTFUL = 200
_KEPT_NOTES = 50
_PAGE = re.compile(r"\W{0,4}(?:page \d+.*|continued\W*)", re.IGNORECASE)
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
        shape = self._shape  # A closure over `self` would be a cycle, which keeps the rows after the file is done.
        self._sums = Sums(lambda: shape.amounts, keep_sums)
        self.grid = Grid(layout.header, profiler)
        self._records: list[Row] = []
        """Those that the grid has yet to be given."""
        self._doubtful: list[tuple[Row, bool]] = []
        """Rows that are notes or records, as what follows will tell, and whether each is set apart from the records."""
        self._count = self._blank = 0
        self._is_apart = False
        self._skipped = Counter[Role]()
        self._quotes: dict[Role, list[Row]] = {"note": [], "total": []}
        self._remarks: dict[Remark, None] = {}
        self._totals = TotalRows(self._shape, self._sums, self._remarks, verbatim)

    def take(self, rows: Sequence[Row], start: int, stop: int, may_end: bool) -> int:
        """Take rows up to `stop`, and return the place of the first that is left, as another table's header is."""
        at, odd = start, list[int]()
        scanned, tail = start, self._find_tail(rows)
        while at < stop:
            if at >= scanned:  # in growing steps, since the table may soon end
                scanned = min(stop, 2 * at - start + _FIRST_SCAN)
                odd = [*self._shape.odd_rows(rows, at, scanned, self._totals.looks_for_gaps()), scanned]
            plain = min(odd[bisect_left(odd, at)], tail)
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
        totals = self._totals
        return not (totals.has_bare_subtotals or self._shape.has_odd_rows(columns, totals.plain_labels))

    def take_columns(self, columns: list[pa.Array]) -> None:
        self._resolve_doubtful(at_end=False)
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
        self._resolve_doubtful(at_end=True)
        self._resolve_first_row()
        self._flush()
        table = self.grid.finish()
        remarks = []
        for role, what in _SKIPPED.items():
            if count := self._skipped[role]:
                text = counted(count, "blank row") if role == "blank" else f"{counted(count, 'row')} {what}"
                is_guess = role == "heading" and not self._skipped["total"]
                note = f"Skipped {text}. {REMEDY}" if is_guess else f"Skipped {text}."
                remarks.append(Remark(note, is_guess, quoted(self._quotes.get(role, ()))))
        remarks += () if self._verbatim else [*categories_of_totals(table), *named_totals(table)]
        table.remarks = [*self._layout.remarks, *remarks, *self._remarks, *table.remarks]
        table.layout = replace(table.layout, skip=self._layout.start)
        if self.grid.has_margin() or self._skipped.total() > self._skipped["blank"]:
            table.layout = table.layout.obstructed("it has notes, totals, repeated headers or an empty first column")
        return table

    def _find_tail(self, rows: Sequence[Row]) -> int:
        """Find the place from which each row is looked at closely: the last row, or a note shortly above it."""
        last, first = len(rows) - 1, self._shape.first
        places = range(max(len(rows) - LAST_ROWS, 0), last)
        return next((at for at in places if len(rows[at]) > first and STAMP.match(rows[at][first])), last)

    def _sort(self, rows: Sequence[Row], at: int, may_end: bool) -> bool:
        """Deal with one row that may be no record. Return False if it begins another table."""
        row, shape, is_apart = rows[at], self._shape, self._is_apart or bool(self._doubtful)
        if is_blank(row) or "".join(row) == "```":
            self._blank += 1
            self._is_apart = self._is_apart or self._blank > shape.is_spaced
        elif shape.repeats_header(rows[at : at + 2]):
            if may_end and self._has_new_title():
                return False
            self._resolve_doubtful(at_end=True)
            self._skip("repeat", row)
        elif shape.width > 1 and self._is_comment(row):
            self._skip("note", row)
        elif self._verbatim:
            self._keep([row])
        elif self._is_line(rows, at):
            self._skip("rule", row)
            self._is_apart = True
        elif self._totals.is_total(rows, at, self._above()):
            self._skip_total(row)
        elif self._count and begins_table(rows[at : at + SAMPLE], shape, is_apart, self._has_new_title()):
            if is_apart and may_end:
                return False
            self._remarks[_TOO_MANY if is_apart else _NO_GAP] = None
            self._resolve_doubtful(at_end=False)
            self._keep([row])
        elif may_be_note(row, shape, is_apart):
            self._doubtful.append((row, self._is_apart or (not self._count and shape.has_sections)))
            if len(self._doubtful) > _MOST_DOUBTFUL:
                self._resolve_doubtful(at_end=False)
        else:
            if self._is_apart and self._count > 1 and self._may_head_texts(rows[at : at + SAMPLE]):
                self._remarks[_MAY_BE_TABLE] = None
            self._resolve_doubtful(at_end=False)
            self._keep([row])
            if self._totals.denied and any(
                map(is_bare_label, row)
            ):  # so that one wrong subtotal does not spoil the next
                self._sums.start_group()
        return True

    def _above(self) -> Above:
        last = self._records[-1] if self._records else None
        return Above(self._count, last, self._is_apart, bool(self._skipped["total"]))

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
        if self._totals.waiting and self._totals.waiting[0] is row:
            return
        self._resolve_doubtful(at_end=False)
        self._sums.start_group()
        # Its numbers are not quoted, since a column may be found personal long after it was read.
        self._skip("total", [word_of(" ".join(row))])
        self._is_apart = True

    def _is_comment(self, row: Row) -> bool:
        if not row[0].startswith("#"):
            return False
        return len(row) == 1 or (row[0].startswith("# ") and (len(row) < self._shape.width or is_blank(row[1:])))

    def _resolve_first_row(self) -> None:
        """Decide a first row that waited for the sums of the whole table. A record then comes last."""
        if self._totals.waiting:
            (row, place), self._totals.waiting = self._totals.waiting, None
            if self._sums.is_total(row, row[place], place, is_likely=True):
                self._skip_total(row)
            else:
                note = (
                    "The first row is labelled as a total, but the sums do not agree, so it counts as the last record."
                )
                self._remarks[Remark(f"{note} {REMEDY}", ambiguous=True)] = None
                self._keep([row])

    def _resolve_doubtful(self, at_end: bool) -> None:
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
                is_like_record = is_padded and not _is_marked(first_cell(row))
                if STAMP.match(first_cell(row)):
                    is_like_record = self._shape.is_whole(row) and not self._shape.misfits(row)
                if is_like_record and not (is_apart or self._is_apart):
                    self._remarks[MAY_BE_RECORDS] = None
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
                    self._remarks[Remark(f"A last row has only one cell, and counts as data. {REMEDY}", True)] = None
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
