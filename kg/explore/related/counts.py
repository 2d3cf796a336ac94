"""Reads what the crawler counted in the columns of a join."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
import pyarrow as pa
from pyoxigraph import NamedNode

from kg.api.related import Cardinality
from kg.explore.names import path_of
from kg.explore.related.estimates import Counts, End, Link, NoEstimate
from kg.explore.related.steps import Step
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.vocabulary import KG, XSD
from kg.store.graph.tables import last_crawled
from kg.store.graph.view import Description, GraphView
from kg.store.state.contents import ContentStore
from kg.values import row_hashes
from kg.values.hashing import hash_strings
from kg.values.sketch import Sketch, sorted_set


class JoinCounts:
    """For one request. Pushed figures are passed over, since SQL reads what the crawler read."""

    def __init__(self, view: GraphView, contents: ContentStore) -> None:
        self._view, self._contents = view, contents
        self._columns: dict[NamedNode, Counts] = {}
        self._sketches: dict[NamedNode, dict[str, bytes]] = {}

    def link(self, step: Step) -> Link:
        return self._near(step), self._near(step.reversed())

    def cardinality(self, step: Step) -> Cardinality:
        near, far = self._is_unique(step), self._is_unique(step.reversed())
        if near is None or far is None:
            return "unknown"
        if near:
            return "one-to-one" if far else "one-to-many"
        return "many-to-one" if far else "many-to-many"

    def _is_unique(self, step: Step) -> bool | None:
        with suppress(NoEstimate):
            end = self._near(step)
            if end.columns[1:] and end.is_whole and all(column.present == end.rows for column in end.columns):
                return len(sorted_set(row_hashes.combined(end.first_rows))) == end.rows
            return end.is_unique
        return self._is_declared_key(step.source, step.columns) or None

    def _near(self, step: Step) -> End:
        columns = tuple(self._counts(step.source, column) for column in step.columns)
        is_key = len(columns) > 1 and (step.referenced or self._is_declared_key(step.source, step.columns))
        return End(columns, is_key or any(column.is_unique for column in columns))

    def _is_declared_key(self, dataset: NamedNode, columns: Sequence[NamedNode]) -> bool:
        view = self._view
        declared = {each for each in view.nodes(dataset, KG.column) if view.text(each, KG.primaryKey) == "true"}
        return bool(declared) and declared <= set(columns)

    def _counts(self, dataset: NamedNode, column: NamedNode) -> Counts:
        if column not in self._columns:
            self._columns[column] = self._read(dataset, column)
        return self._columns[column]

    def _read(self, dataset: NamedNode, column: NamedNode) -> Counts:
        view = self._view
        name = f"{view.label(column)} in {path_of(view, dataset) or view.label(dataset)}"
        version, facts = last_crawled(view, dataset), view.describe(column, Origin.EXTRACTED)
        rows = view.describe(version, Origin.EXTRACTED).integer(KG.rowCount) if version else None
        if version is None or rows is None or (distinct := facts.integer(KG.distinctCount)) is None:
            raise NoEstimate(f"no crawl has counted the values of {name}")
        if version not in self._sketches:
            self._sketches[version] = self._contents.sketches(version)
        sketches, entry = self._sketches[version], iris.column_name(column) or ""
        stored, cells = sketches.get(entry), row_hashes.unpacked(sketches.get(row_hashes.entry_of(entry), b""))
        sketch = Sketch.from_bytes(stored) if stored else None
        present = max(rows - (facts.integer(KG.nullCount) or 0), 0)
        return Counts(name, rows, present, distinct, sketch, _frequent(facts, sketch) if sketch else {}, cells)


def _frequent(facts: Description, sketch: Sketch) -> dict[int, int]:
    """Hash a column's frequent values. One that was shortened for display is not in the sketch, and is left out."""
    listed = dict(msgspec.json.decode(facts.text(KG.frequentValues) or "[]", type=list[tuple[str, int]]))
    if not listed:
        return {}
    is_real = facts.text(KG.datatype) in (f"{XSD.IRI}decimal", f"{XSD.IRI}double")
    texts = [text.removesuffix(".0") if is_real else text for text in listed]
    hashes = (value >> 32 for value in hash_strings(pa.array(texts, pa.string())).tolist())
    counts = zip(hashes, listed.values(), strict=True)
    return {value: count for value, count in counts if value >= sketch.ceiling or sketch.holds(value)}
