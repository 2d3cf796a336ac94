"""One profile from the profiles of a partitioned Dataset's files. Importing this does not load Arrow."""

from collections import Counter
from collections.abc import Iterable

from kg.ingest.profile.extent import Extent, key_of, most_frequent, widen
from kg.ingest.profile.spread import Spread
from kg.model.domains import Evidence, merge_evidence
from kg.model.preview import ROWS
from kg.model.reading import Column, Datatype, ReadOptions, Remark, Shape, Table
from kg.values import term_hashes as tokens
from kg.values.sketch import Sketch, size_for

_CANDIDATES = 1000
_SHAPES = 20
_REMARKS = 20


class _MergedColumn:
    def __init__(self, first: Column) -> None:
        self.name = first.name
        self.declared = first.datatype
        self.extent: Extent | None = None
        self.rows = 0
        self.nulls = 0
        self.measured = True
        self.bounded = True
        self.most_distinct = 0
        self.total_distinct = 0
        self.sketch = Sketch.from_bytes(b"")
        self.tokens = b""
        self.first: list[str | None] = []
        self.spread = Spread()
        self.frequent: Counter[tuple[Datatype, str]] = Counter()

    def add(self, column: Column, rows: int | None, above: int) -> None:
        """`above` counts the rows of the parts before this one."""
        if column.first and above < ROWS:
            self.first = [*self.first, *[None] * (above - len(self.first)), *column.first][:ROWS]
        self.rows += rows or 0
        self.nulls += column.nulls or 0
        self.measured &= column.nulls is not None and column.distinct is not None
        if column.distinct == 0 or rows == 0:
            # A part without values says nothing about the type that the others have.
            self.declared = column.datatype if self.declared == "string" else self.declared
            return
        extent = Extent.parse(column.datatype, column.minimum, column.maximum)
        self.extent = widen([self.extent, extent]) if self.extent else extent
        self.bounded &= self.extent.datatype == "double" or (extent.low is not None and self.extent.low is not None)
        if column.histogram and extent.low is not None:
            self.spread.add_histogram(extent, column.histogram)
        self.most_distinct = max(self.most_distinct, column.distinct or 0)
        self.total_distinct += column.distinct or 0
        self.sketch = self.sketch.merge(Sketch.from_bytes(column.sketch))
        self.tokens = tokens.merged(self.tokens, column.tokens)
        self.frequent.update({(column.datatype, value): count for value, count in column.frequent})
        if len(self.frequent) > 2 * _CANDIDATES:
            self.frequent = Counter(dict(self.frequent.most_common(_CANDIDATES)))

    def finish(self, rows: int) -> Column:
        extent = self.extent or Extent(self.declared)
        column = Column(name=self.name, datatype=extent.datatype)
        if not self.measured:
            return column
        column.nulls = self.nulls + (0 if "[]" in self.name else rows - self.rows)
        column.distinct = min(max(self.sketch.distinct(), self.most_distinct), self.total_distinct)
        if len(self.sketch.hashes):
            size = size_for(extent.datatype, column.distinct, self.rows - self.nulls)
            column.sketch = self.sketch.trimmed(size).to_bytes()
        column.tokens, column.first = self.tokens, self.first
        if self.bounded:
            column.minimum, column.maximum = extent.bounds()
            column.histogram = self.spread.histogram(extent)
        counts: Counter[str] = Counter()
        for (datatype, value), count in self.frequent.items():
            counts[value if extent.datatype == "string" else extent.lexical(key_of(datatype, value))] += count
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
    """The column of a partition key, from the number of rows under each of its values."""
    from kg.ingest.profile.column import profile_counts

    return profile_counts(name, counts, options)
