"""Merge the profiles of a partitioned Dataset's files into one. Importing this does not load Arrow."""

from collections import Counter
from collections.abc import Iterable

from kg.ingest.profile.histogram import Histogram
from kg.ingest.profile.value_range import ValueRange, key_of, most_frequent, widen
from kg.model.domains import Evidence, merge_evidence
from kg.model.preview import ROWS
from kg.model.reading import Column, Datatype, ReadOptions, Remark, Shape, Table
from kg.values import term_hashes
from kg.values.sketch import Sketch, size_for

_CANDIDATES = 1000
_SHAPES = 20
_REMARKS = 20


class _MergedColumn:
    def __init__(self, first: Column) -> None:
        self.name = first.name
        self.declared = first.datatype
        self.value_range: ValueRange | None = None
        self.rows = 0
        self.nulls = 0
        self.measured = True
        self.bounded = True
        self.most_distinct = 0
        self.total_distinct = 0
        self.sketch = Sketch.from_bytes(b"")
        self.term_hashes = b""
        self.first: list[str | None] = []
        self.histogram = Histogram()
        self.frequent: Counter[tuple[Datatype, str]] = Counter()

    def add(self, column: Column, rows: int | None, above: int) -> None:
        """Merge in one part's column. `above` counts the rows of the parts before it."""
        if column.first and above < ROWS:
            self.first = [*self.first, *[None] * (above - len(self.first)), *column.first][:ROWS]
        self.rows += rows or 0
        self.nulls += column.nulls or 0
        self.measured &= column.nulls is not None and column.distinct is not None
        if column.distinct == 0 or rows == 0:
            # A part without values says nothing about the type that the others have.
            self.declared = column.datatype if self.declared == "string" else self.declared
            return
        value_range = ValueRange.parse(column.datatype, column.minimum, column.maximum)
        self.value_range = widen([self.value_range, value_range]) if self.value_range else value_range
        self.bounded &= self.value_range.datatype == "double" or (
            value_range.low is not None and self.value_range.low is not None
        )
        if column.histogram and value_range.low is not None:
            self.histogram.add_histogram(value_range, column.histogram)
        self.most_distinct = max(self.most_distinct, column.distinct or 0)
        self.total_distinct += column.distinct or 0
        self.sketch = self.sketch.merge(Sketch.from_bytes(column.sketch))
        self.term_hashes = term_hashes.merged(self.term_hashes, column.tokens)
        self.frequent.update({(column.datatype, value): count for value, count in column.frequent})
        if len(self.frequent) > 2 * _CANDIDATES:
            self.frequent = Counter(dict(self.frequent.most_common(_CANDIDATES)))

    def finish(self, rows: int) -> Column:
        value_range = self.value_range or ValueRange(self.declared)
        column = Column(name=self.name, datatype=value_range.datatype)
        if not self.measured:
            return column
        column.nulls = self.nulls + (0 if "[]" in self.name else rows - self.rows)
        column.distinct = min(max(self.sketch.distinct(), self.most_distinct), self.total_distinct)
        if len(self.sketch.hashes):
            size = size_for(value_range.datatype, column.distinct, self.rows - self.nulls)
            column.sketch = self.sketch.trimmed(size).to_bytes()
        column.tokens, column.first = self.term_hashes, self.first
        if self.bounded:
            column.minimum, column.maximum = value_range.bounds()
            column.histogram = self.histogram.counts(value_range)
        counts: Counter[str] = Counter()
        for (datatype, value), count in self.frequent.items():
            counts[value if value_range.datatype == "string" else value_range.lexical(key_of(datatype, value))] += count
        column.frequent = most_frequent(counts)
        return column


def merge_tables(tables: Iterable[Table]) -> Table:
    """Fold the parts of one Dataset, holding one at a time. A column that a part lacks is null in its rows."""
    columns: dict[str, _MergedColumn] = {}
    shapes: Counter[tuple[str, ...]] = Counter()
    remarks: dict[Remark, None] = {}
    rows, counted = 0, True
    evidence: list[Evidence] = []
    for table in tables:
        evidence += [table.evidence] if table.evidence else []
        counted &= table.rows is not None
        for column in table.columns:
            if column.name not in columns:
                columns[column.name] = _MergedColumn(column)
            columns[column.name].add(column, table.rows, rows)
        rows += table.rows or 0
        for shape in table.shapes:
            if shape.columns in shapes or len(shapes) < _CANDIDATES:
                shapes[shape.columns] += shape.documents
        if len(remarks) < _CANDIDATES:
            remarks |= dict.fromkeys(table.remarks)
    merged = [column.finish(rows) for column in columns.values()]
    personal = {name for part in evidence for name, fit in part.columns.items() if fit.withheld}
    for column in merged:
        if column.name in personal:
            column.withhold()
    return Table(
        rows=rows if counted else None,
        columns=merged,
        evidence=merge_evidence(evidence, {each.name: each.distinct or 0 for each in merged}) if evidence else None,
        shapes=[Shape(*each) for each in shapes.most_common(_SHAPES)],
        remarks=sorted(remarks, key=lambda remark: not remark.ambiguous)[:_REMARKS],
    )


def key_column(name: str, counts: dict[str | None, int], options: ReadOptions) -> Column:
    """Profile the column of a partition key, from the number of rows under each of its values."""
    from kg.ingest.profile.column import profile_counts

    return profile_counts(name, counts, options)
