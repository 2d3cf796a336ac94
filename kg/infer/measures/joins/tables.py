"""Reads a Dataset as the measure of joins sees it."""

import re
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from pyoxigraph import NamedNode

from kg.infer.measures.joins.names import Name, agreement, column_name, naming_style, shared_prefix, table_name
from kg.infer.measures.versions.changes import measured_version
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.terms import integer
from kg.rdf.vocabulary import KG, XSD
from kg.store.graph.read_cache import Properties
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.values import row_hashes
from kg.values.row_hashes import UNIQUE, Cells
from kg.values.sketch import Sketch

COLUMN_FACTS = frozenset(
    {KG.position, KG.datatype, KG.distinctCount, KG.nullCount, KG.minimum, KG.maximum, KG.primaryKey}
)
_JOINABLE = {XSD.IRI + name: name for name in ("integer", "string", "date", "dateTime")}
_COUNTERS_START_BELOW = 1000
_SPARSE = 20
_COPY = re.compile(r"(?i)(?<![a-z])(copy|backup)(?![a-z])")
_BOUNDS = (KG.minimum, KG.maximum)
_MOST_VALUES = 2**62
"""A pushed count can be of any size, and a record holds 64 bits."""


class ColumnRecord(Struct, array_like=True):
    name: str
    datatype: str
    distinct: int
    unique: bool
    declared_key: bool
    serial: bool
    """Small integers that lie close together, and so overlap others by chance."""
    dense: bool
    span: int = 0
    """How many integers lie from its least value to its greatest, or 0 if unknown or if they go in even steps."""
    terse: bool = False
    """Text of a letter or two, of which a few values lie in any list of codes."""
    role: bytes = b""
    """Its part in a key of several columns, as `row_hashes` names them."""

    @property
    def is_time(self) -> bool:
        return self.datatype in ("date", "dateTime")


class TableRecord(Struct, array_like=True):
    dataset: str
    version: str
    prefix: str
    columns: list[ColumnRecord]
    rows: int
    style: str
    header: int
    """A checksum of the names of all its columns, those that cannot join too."""


@dataclass(eq=False)
class Column:
    table: "Table"
    facts: ColumnRecord
    name: Name
    key_score: float = 0
    """How surely this is its table's own key: 0 if it repeats, 1 if it is named or declared as such."""

    @cached_property
    def node(self) -> NamedNode:
        return iris.column(self.table.node, self.facts.name)

    @cached_property
    def sketch(self) -> Sketch:
        return Sketch.from_bytes(self.table.sketches.get(self.facts.name, b""))

    @cached_property
    def cells(self) -> Cells:
        """The hashes of its first cells in the order of the rows, if they are known."""
        return row_hashes.unpacked(self.table.sketches.get(row_hashes.entry_of(self.facts.name), b""))

    @property
    def is_primary(self) -> bool:
        return self.key_score > SECONDARY


SECONDARY = 0.4


class Table:
    def __init__(self, contents: ContentStore, record: TableRecord) -> None:
        self._contents = contents
        self.record = record
        self.node = NamedNode(record.dataset)
        file, _, inner = record.dataset.replace("&table=", "#table=").partition("#table=")
        # An archive counts as the folder of its members.
        folder, _, last = re.sub(r"[#&]member=|%2F", "/", file).rpartition("/")
        self.folder = file if inner else folder
        label = decoded(inner) if inner else _without_extension(decoded(last), file)
        self.name, self.is_copy = table_name(label), bool(_COPY.search(label))
        self.header = record.header
        self.columns = [Column(self, facts, column_name(facts.name, record.prefix)) for facts in record.columns]
        self.keys = [column for column in self.columns if column.facts.unique]
        self.leading_key = [column for column in self.columns if column.facts.role == row_hashes.KEY]
        self.key_parts = self.leading_key + [each for each in self.columns if each.facts.role == row_hashes.BESIDE_KEY]
        for key in self.keys:
            key.key_score = self._key_score(key)
        if not any(key.is_primary for key in self.keys):
            likely = [key for key in self.keys if key.name.marked or key is self.columns[0]]
            # A time that stands first is when a row was written, unless the table lists times.
            if likely := [key for key in likely if key.facts.datatype != "dateTime" or self.name.is_calendar]:
                # `river` has a better claim in `rivers` than in `floods`.
                is_own = agreement(likely[0].name, self.name) or likely[0].name.labels(self.name)
                likely[0].key_score = 0.72 if is_own else 0.7
        # In one row every column is unique, and times are unique wherever they are exact.
        self.keys = [
            key
            for key in self.keys
            if key.facts.declared_key
            or (record.rows > 1 and (key.facts.datatype != "dateTime" or self.name.is_calendar))
        ]

    @cached_property
    def sketches(self) -> dict[str, bytes]:
        return self._contents.sketches(NamedNode(self.record.version))

    @cached_property
    def is_unread(self) -> bool:
        return self._contents.is_unread(NamedNode(self.record.version))

    @cached_property
    def hashes(self) -> NDArray[np.uint32]:
        """Those of all its columns' sketches, in order."""
        return np.sort(np.concatenate([column.sketch.hashes for column in self.columns]))

    def _key_score(self, key: Column) -> float:
        if key.facts.declared_key or (key.name.marked and key.name.stem in ("", self.name.stem)):
            return 1
        if key.name.marked and key is self.columns[0] and agreement(key.name, self.name):
            return 0.9 if len(self.name.words) == 1 else 0.8
        return SECONDARY


def read_table(view: GraphView, contents: ContentStore, dataset: NamedNode) -> Table | None:
    version = measured_version(view, dataset)
    nodes = view.nodes(dataset, KG.column) if version else []
    if not version or not nodes:
        return None
    rows = _integer(view.properties(version), KG.rowCount)
    described = []
    for node in nodes:
        facts = view.properties(node)
        # A person may have relabelled the column, but its IRI and its sketch keep the name in the file.
        described.append((_integer(facts, KG.position) or 0, iris.column_name(node) or node.value, facts))
    described.sort(key=lambda each: each[:2])
    columns = [column for _, name, facts in described if (column := _column(name, facts, rows or 0))]
    if not columns:
        return None
    names, sketches = [name for _, name, _ in described], contents.sketches(version)
    for column in columns:
        column.role = row_hashes.role_of(sketches.get(row_hashes.entry_of(column.name), b""))
    size, header = min(rows or 0, _MOST_VALUES), zlib.crc32(ascii(names).encode())
    record = TableRecord(dataset.value, version.value, shared_prefix(names), columns, size, naming_style(names), header)
    table = Table(contents, record)
    table.sketches = sketches
    return table


def _column(name: str, facts: Properties, rows: int) -> ColumnRecord | None:
    datatype = _JOINABLE.get(_text(facts, KG.datatype))
    if datatype is None and column_name(name).marked:
        datatype = "integer"  # data frames write identifiers with gaps as 1.0, 2.0
    if datatype is None or not (distinct := _integer(facts, KG.distinctCount)):
        return None
    # A list of codes may have one row for "none".
    has_one_blank = distinct == rows - 1 > 3 and _integer(facts, KG.nullCount) == 1 and column_name(name).marked
    unique = (distinct >= UNIQUE * rows > 0 or has_one_blank) and "[]" not in name
    serial = dense = datatype == "integer"
    span, terse = 0, datatype == "string" and all(0 < len(_text(facts, end).strip()) <= 2 for end in _BOUNDS)
    if dense:
        low, high = _integer(facts, KG.minimum), _integer(facts, KG.maximum)
        if low is not None and high is not None:
            dense = high - low <= _SPARSE * distinct or high < _COUNTERS_START_BELOW
            serial = dense and low < _COUNTERS_START_BELOW
            is_stepped = distinct > 2 and ((high - low) % (distinct - 1) == 0 or low % 10 == high % 10 == 0)
            span = 0 if is_stepped else max(0, min(high - low + 1, _MOST_VALUES))
    declared = _text(facts, KG.primaryKey) == "true"
    return ColumnRecord(name, datatype, min(distinct, _MOST_VALUES), unique, declared, serial, dense, span, terse)


def _text(facts: Properties, predicate: NamedNode) -> str:
    for value in facts.get(predicate, ()):
        return value.value
    return ""


def _integer(facts: Properties, predicate: NamedNode) -> int | None:
    return integer(_text(facts, predicate))


def _without_extension(name: str, location: str) -> str:
    if location.startswith(("postgres", "mysql", "mssql", "oracle")):
        return name.rpartition(".")[2]
    for _ in range(2):
        stem, _, extension = name.rpartition(".")
        name = stem or name
        if extension.lower() not in ("gz", "bz2", "xz", "zst", "zip", "lz4"):
            break
    return name
