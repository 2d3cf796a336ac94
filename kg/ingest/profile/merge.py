"""Merge the profiles of a feed's parts into one. Importing this does not load Arrow."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest
from typing import cast

from msgspec.structs import replace

from kg.ingest.profile.currencies import common_symbol
from kg.ingest.profile.distribution import Distribution
from kg.ingest.profile.histogram import Histogram
from kg.ingest.profile.remarks import assumption
from kg.ingest.profile.value_range import NUMBERS, ValueRange, key_of, most_frequent, widen
from kg.model.domains import Evidence, merge_evidence
from kg.model.file_layout import FileLayout
from kg.model.parts import MOST_CATEGORIES, ColumnRecord, ColumnRecords
from kg.model.preview import ROWS
from kg.model.reading import SAMPLE_SIZE, Column, Datatype, Reading, ReadOptions, Remark, Shape, Table
from kg.values import long_texts, row_hashes, term_hashes
from kg.values.arrow_import import IS_OWN_PROCESS, load_arrow
from kg.values.sketch import KEY_SIZE, Sketch, size_for

_CANDIDATES = 1000
_SKETCHES_HELD = 16
_SHAPES = 20
_REMARKS = 20
_UNITED = Remark('Some files hold several tables, whose rows are united. Set `feed = "off"` to keep them apart.', True)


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
        self.sketches = [Sketch.from_bytes(b"")]
        self.term_hashes = b""
        self.first: list[str | None] = []
        self.texts: list[str] = []
        self.histogram = Histogram()
        self.distribution: Distribution | None = Distribution()
        self.symbols: dict[str, Sketch] = {}
        """The amounts in each currency."""
        self.frequent: Counter[tuple[Datatype, str]] = Counter()
        self.samples: list[list[str | int | float]] = []
        self.all_null: list[tuple[Column, int | None]] = []
        """The parts whose cells, such as `NA`, are nulls if the others have a type, and text if they have none."""

    def add(self, column: Column, rows: int | None, above: int) -> None:
        """Merge in one part's column. `above` counts the rows of the parts before it."""
        if column.first and above < ROWS:
            self.first = [*self.first, *[None] * (above - len(self.first)), *column.first][:ROWS]
        if column.is_all_null and column.distinct != 0:
            self.all_null.append((column, rows))
        else:
            self._add_values(column, rows)

    def _add_values(self, column: Column, rows: int | None) -> None:
        self.rows += rows or 0
        self.nulls += column.nulls or 0
        self.measured &= column.nulls is not None and column.distinct is not None
        self.samples += [column.sample] if column.sample and rows != 0 else []
        if column.distinct == 0 or rows == 0:
            # A part without values says nothing about the type that the others have.
            self.declared = column.datatype if self.declared == "string" else self.declared
            return
        value_range = ValueRange.parse(column.datatype, column.minimum, column.maximum)._replace(symbol=column.symbol)
        if column.symbol:
            amounts = Sketch.from_bytes(column.sketch)
            self.symbols[column.symbol] = Sketch.union([amounts, self.symbols.get(column.symbol, amounts)])
        self.value_range = widen([self.value_range, value_range]) if self.value_range else value_range
        self.bounded &= self.value_range.datatype == "double" or (
            value_range.low is not None and self.value_range.low is not None
        )
        if column.histogram and value_range.low is not None:
            self.histogram.add_histogram(value_range, column.histogram)
        if column.spread and self.distribution:
            self.distribution.add_spread(column.spread)
        elif column.datatype != "double" or column.minimum is not None:  # a part that holds only NaN adds nothing
            self.distribution = None
        if column.texts:
            self.texts = long_texts.chosen([*self.texts, *column.texts])
        self.most_distinct = max(self.most_distinct, column.distinct or 0)
        self.total_distinct += column.distinct or 0
        self.sketches.append(Sketch.from_bytes(column.sketch))
        if len(self.sketches) > _SKETCHES_HELD or sum(len(each.hashes) for each in self.sketches[1:]) > KEY_SIZE:
            self.sketches = [Sketch.union(self.sketches)]
        self.term_hashes = term_hashes.merged(self.term_hashes, column.tokens)
        self.frequent.update({(column.datatype, value): count for value, count in column.frequent})
        if len(self.frequent) > 2 * _CANDIDATES:
            self.frequent = Counter(dict(self.frequent.most_common(_CANDIDATES)))

    def has_several_currencies(self) -> bool:
        return bool(self.symbols) and not common_symbol(self.symbols.keys())

    def finish(self, rows: int) -> Column:
        is_text = (self.value_range.datatype if self.value_range else self.declared) == "string"
        is_all_null = is_text and self.value_range is None and bool(self.all_null)
        for part, count in self.all_null:
            self._add_values(part if is_text else Column(name=self.name, nulls=count or 0, distinct=0), count)
        value_range = self.value_range or ValueRange(self.declared)
        column = Column(name=self.name, datatype=value_range.datatype, is_all_null=is_all_null)
        column.unit = column.symbol = value_range.symbol
        if not self.measured:
            return column
        column.nulls = self.nulls + (0 if "[]" in self.name else rows - self.rows)
        sketch = Sketch.union(self.sketches)
        column.distinct = min(max(sketch.distinct(), self.most_distinct), self.total_distinct)
        if self.has_several_currencies():
            column.distinct = max(column.distinct, sum(each.distinct() for each in self.symbols.values()))
        if len(sketch.hashes):
            size = size_for(value_range.datatype, column.distinct, self.rows - self.nulls)
            column.sketch = sketch.trimmed(size).to_bytes()
        column.tokens, column.first, column.texts = self.term_hashes, self.first, self.texts
        mixed = (value for values in zip_longest(*self.samples) for value in values if value is not None)
        is_text = is_text or any(isinstance(sample[0], str) for sample in self.samples)
        column.sample = list(dict.fromkeys(map(str, mixed) if is_text else mixed))[:SAMPLE_SIZE]
        if self.bounded:
            column.minimum, column.maximum = value_range.bounds()
            column.histogram = self.histogram.counts(value_range)
            if self.distribution and column.datatype in NUMBERS:
                column.spread = self.distribution.spread()
        if self.has_several_currencies() or not (self.bounded or value_range.datatype == "string"):
            return column  # some parts' values are not known, or not comparable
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
    layout: FileLayout | None = None
    leading: dict[str, bytes] = {}
    for table in tables:
        layout = layout.merge(table.layout) if layout else table.layout
        counted &= table.rows is not None
        names = _spellings(table, columns)
        if any(own != name for own, name in names.items()):
            layout = replace(layout, is_respelt=True)
        for column in table.columns:
            if names[column.name] not in columns:
                columns[column.name] = _MergedColumn(column)
            columns[names[column.name]].add(column, table.rows, rows)
        if not rows:
            leading = {names[column.name]: column.row_hashes for column in table.columns}
        elif table.rows:  # the first part's rows stand for all, but do not show that all are unique
            leading = {name: row_hashes.as_sample(cells) for name, cells in leading.items()}
        if table.evidence:
            fits = {names.get(name, name): fit for name, fit in table.evidence.columns.items()}
            evidence.append(
                replace(table.evidence, columns=fits, doubted=[names.get(n, n) for n in table.evidence.doubted])
            )
        rows += table.rows or 0
        for shape in table.shapes:
            if (shaped := tuple(names.get(name, name) for name in shape.columns)) in shapes or len(
                shapes
            ) < _CANDIDATES:
                shapes[shaped] += shape.documents
        if len(remarks) < _CANDIDATES:
            remarks |= dict.fromkeys(table.remarks)
    merged = [column.finish(rows) for column in columns.values()]
    if mixed := [column.name for column in columns.values() if column.has_several_currencies()]:
        remarks = {assumption("currencies", mixed): None} | remarks
    personal = {name for part in evidence for name, fit in part.columns.items() if fit.withheld}
    for column in merged:
        column.row_hashes = leading.get(column.name, b"")
        if column.name in personal:
            column.withhold()
    return Table(
        rows=rows if counted else None,
        columns=merged,
        layout=layout or FileLayout(),
        evidence=merge_evidence(evidence, {each.name: each.distinct or 0 for each in merged}) if evidence else None,
        shapes=[Shape(*each) for each in shapes.most_common(_SHAPES)],
        remarks=sorted(remarks, key=lambda remark: not remark.ambiguous)[:_REMARKS],
    )


def _spellings(table: Table, known: Collection[str]) -> dict[str, str]:
    """Map a part's names to those of the parts before it, which may differ in letter case."""
    own = {column.name for column in table.columns}
    earlier = {name.casefold(): name for name in known if name not in own} if not own.issubset(known) else {}
    return {
        column.name: column.name if column.name in known else earlier.pop(column.name.casefold(), column.name)
        for column in table.columns
    }


def merge_readings(readings: Iterable[Reading]) -> Reading:
    """Fold the readings of parts, or of groups of them, holding one table at a time. Errors are left to their parts."""
    seen: list[tuple[Reading, bool]] = []

    def tables() -> Iterator[Table]:
        for each in readings:
            seen.append((replace(each, tables=[], members=[], error=None), bool(each.tables)))
            for table in each.tables:
                yield replace(table, remarks=[_UNITED, *table.remarks]) if len(each.tables) > 1 else table

    table = merge_tables(tables())
    readable = [each for each, has_tables in seen if has_tables]
    usable = readable or [each for each, _ in seen]
    usual = Counter(each.format for each in usable).most_common(1)[0][0]
    if len({each.format.removesuffix("l") for each in usable}) > 1:
        table.layout = replace(table.layout, obstacle="its files differ in their format")
    if usual.startswith("json") and table.layout.is_respelt:
        table.layout = table.layout.obstructed("its files differ in the letter case of their fields")
    reading = replace(
        next(each for each in usable if each.format == usual),
        tables=[table] if readable else [],
        remarks=list(dict.fromkeys(remark for each, _ in seen for remark in each.remarks))[: _REMARKS // 2],
        needs=sorted({module for each, _ in seen for module in each.needs}),
    )
    reading.facets = {k: v for k, v in reading.facets.items() if all(each.facets.get(k) == v for each in usable)}
    if boxes := [each.bounds for each in usable if each.bounds and each.crs == reading.crs]:
        wests, souths, easts, norths = zip(*boxes, strict=True)
        reading.bounds = min(wests), min(souths), max(easts), max(norths)
    return reading


def merge_records(parts: list[tuple[ColumnRecords, int | None]]) -> ColumnRecords:
    """Fold the records of one partition's parts, each given with its number of rows."""
    if len(parts) == 1:
        return parts[0][0]
    merged = {}
    for name in dict.fromkeys(name for records, _ in parts for name in records):
        found = [(records.get(name) or ColumnRecord(None, rows), rows) for records, rows in parts]
        nulls = None if any(each.nulls is None for each, _ in found) else sum(each.nulls or 0 for each, _ in found)
        merged[name] = record = ColumnRecord(None, nulls)
        if not (typed := [(each, max((rows or 0) - (each.nulls or 0), 1)) for each, rows in found if each.datatype]):
            continue
        ranges = [ValueRange.parse(cast(Datatype, each.datatype), each.minimum, each.maximum) for each, _ in typed]
        record.datatype = (whole := widen(ranges)).datatype
        if all(each.categories for each, _ in typed):
            united = sorted({value for each, _ in typed for value in each.categories or ()})
            record.categories = united if len(united) <= MOST_CATEGORIES else None
        if all(each.low is not None for each in ranges):
            record.minimum, record.maximum = whole.bounds()
        if record.minimum is not None and "[]" not in name and all(each.mean is not None for each, _ in typed):
            record.mean = sum((each.mean or 0) * count for each, count in typed) / sum(count for _, count in typed)
    return merged


def key_column(name: str, counts: dict[str | None, int], options: ReadOptions) -> Column:
    """Profile the column of a partition key, from the number of rows under each of its values."""
    if IS_OWN_PROCESS.get():
        load_arrow()
    from kg.ingest.profile.column import profile_counts

    return profile_counts(name, counts, options)
