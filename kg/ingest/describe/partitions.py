"""Describes a feed's partitions as Data Units, each with its own record, and restates only those that changed."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from hashlib import blake2b
from itertools import islice
from typing import NamedTuple

import msgspec
from pyoxigraph import NamedNode

from kg.api.crawling import FeedDataset, Partition
from kg.api.profile import SchemaChange
from kg.infer.measures.versions.partitions import DOCUMENT_FORMATS, TYPED_FORMATS, changes_in_columns
from kg.ingest.describe.builder import ChangeBuilder
from kg.ingest.describe.datasets import drop_parts, drop_unit
from kg.model.parts import ColumnRecords, encode_records, without_values
from kg.model.reading import Table
from kg.rdf import iris
from kg.rdf.locations import relative_path
from kg.rdf.terms import moment
from kg.rdf.vocabulary import DCT, KG, RDF, RDFS
from kg.store.state.parts import PartStore, StoredPart
from kg.values.dated_names import When, with_key
from kg.values.gate import mask
from kg.values.secrets import MASK

_WIDER = {("integer", "decimal"), ("integer", "double"), ("decimal", "double"), ("date", "dateTime")}
_BY_CHANCE = 0.01
_masked = lru_cache(4096)(mask)  # feeds share their dates, and partitions their other keys


class UnitChanges(NamedTuple):
    """The digests of the partitions that were restated. `dropped` is `None` where all of them were."""

    changed: dict[str, str]
    dropped: list[str] | None


class FeedPartitions:
    """The partitions of one feed, with what the store keeps of their parts."""

    def __init__(self, feed: FeedDataset, parts: dict[str, StoredPart], store: PartStore) -> None:
        self._feed, self._parts, self._store = feed, parts, store

    def rows(self, partition: Partition) -> int | None:
        counts = [self._parts[name].rows for name in partition.parts]
        return None if None in counts or self._feed.layout.uncounted else sum(filter(None, counts))

    def describe(self, builder: ChangeBuilder, table: Table | None, *, afresh: bool) -> UnitChanges:
        """Restate those whose digest differs from the stored one, or all if that cannot be trusted."""
        feed, columns = self._feed, table.columns if table else []
        fits = table.evidence.columns if table and table.evidence else {}
        personal = {name for name, fit in fits.items() if fit.withheld}
        # A column that is null throughout has no value to withhold.
        hidden = {column.name for column in columns if column.minimum is None and column.distinct != 0}
        shared = (sorted(personal), sorted(hidden), feed.values, feed.layout.folder, feed.layout.uncounted)
        units = {unit.location: unit for unit in feed.partitions if unit.location != feed.location}
        stored = {} if afresh else self._store.partitions(feed.location)
        changed = {}
        for location, unit in units.items():
            facts = (shared, unit.keys, unit.date, unit.time, [self._parts[name].digest for name in unit.parts])
            if (digest := blake2b(msgspec.msgpack.encode(facts), digest_size=8).hexdigest()) != stored.get(location):
                changed[location] = digest
                self._describe(builder, unit, personal, hidden)
        if not stored:
            drop_parts(builder, NamedNode(feed.location), keep=set(map(NamedNode, units)))
            return UnitChanges(changed, None)
        for location in (dropped := sorted(stored.keys() - units.keys())):
            drop_unit(builder, NamedNode(feed.location), NamedNode(location))
        return UnitChanges(changed, dropped)

    def newest_changes(self, format: str) -> list[SchemaChange]:
        """Compare the newest two partitions that could be read."""
        if len(units := list(islice(self._readable(), 2))) < 2:
            return []
        new, old = units
        return changes_in_columns(self._records(old), self.rows(old), self._records(new), self.rows(new), format)

    def newest_columns(self, table: Table, format: str, keys: list[str]) -> list[tuple[str, str]] | None:
        """List the names and types in the newest partition that could be read."""
        if (unit := next(self._readable(), None)) is None:
            return None
        whole = {column.name.casefold(): column for column in table.columns}
        found = {}
        for name, record in self._records(unit).items():
            datatype = whole[name.casefold()].datatype
            # The type of text is decided over the whole table, but a part of a typed format declares its own.
            is_own = record.datatype and format in TYPED_FORMATS and (record.datatype, datatype) not in _WIDER
            found[name] = record.datatype if is_own and record.datatype else datatype
        if format in DOCUMENT_FORMATS:
            # Documents have no order of fields, and an optional field can be missing by chance.
            rows, total, folded = self.rows(unit) or 0, table.rows or 1, {name.casefold(): name for name in found}
            kept = (
                c for key, c in whole.items() if key in folded or min((c.nulls or 0) / total, 1) ** rows > _BY_CHANCE
            )
            found = {folded.get(column.name.casefold(), column.name): column.datatype for column in kept}
        in_files = [(name, datatype) for name, datatype in found.items() if name not in keys]
        return [*in_files, *((key, whole[key.casefold()].datatype) for key in keys)]

    def columns_beside(self, name: str) -> list[str]:
        """List the columns of the newest part that has a column. A partition key is in none."""
        found, unread = self._layouts
        while name.casefold() not in found and (names := next(unread, None)) is not None:
            found.update({each: names for each in map(str.casefold, names) if each not in found})
        return found.get(name.casefold(), [])

    @cached_property
    def _layouts(self) -> tuple[dict[str, list[str]], Iterator[list[str]]]:
        """Hold the answers of `columns_beside` so far, and the columns of the parts that it has not yet read."""
        return {}, (list(self._store.columns(part)) for unit in self._newest_first for part in reversed(unit.parts))

    @cached_property
    def _newest_first(self) -> list[Partition]:
        """Order by date, and else by arrival. Where there are no partitions, each part stands for one."""
        units = [
            each
            for unit in self._feed.partitions
            for each in (
                [unit] if unit.location != self._feed.location else (Partition(p, [], [p]) for p in unit.parts)
            )
        ]

        def age(unit: Partition) -> tuple[str, str, float, str]:
            return (
                unit.date or "",
                unit.time or "",
                max(self._parts[each].seconds for each in unit.parts),
                unit.location,
            )

        return sorted(units, key=age, reverse=True)

    def _readable(self) -> Iterator[Partition]:
        return (unit for unit in self._newest_first if any(map(self._store.columns, unit.parts)))

    def _records(self, unit: Partition) -> ColumnRecords:
        from kg.ingest.profile.merge import merge_records

        return merge_records([(self._store.columns(name), self._parts[name].rows) for name in unit.parts])

    def _describe(self, builder: ChangeBuilder, partition: Partition, personal: set[str], hidden: set[str]) -> None:
        unit, parts = NamedNode(partition.location), [self._parts[name] for name in partition.parts]
        shown = [(key, value and (MASK if key in personal else _masked(value))) for key, value in partition.keys]
        label = relative_path(self._feed.layout.folder, partition.location)
        stated = dict(shown)
        if masked := [(key, value) for key, value in partition.keys if stated[key] != value]:
            label = "/".join(f"{key}={value or ''}" for key, value in shown)
        # The date would give away a masked key that it was read from.
        if partition.date and not any(with_key(When(), key, value or "").date for key, value in masked):
            stated |= {"date": partition.date, **({"time": partition.time} if partition.time else {})}
        facets = {iris.within(unit, "facet", key): (key, value) for key, value in stated.items() if value is not None}
        for facet, (key, value) in facets.items():
            builder.restate(facet, [(RDF.type, KG.Facet), (KG.key, key), (KG.value, value)])
        for facet in set(builder.extracted(unit).nodes(KG.facet)) - facets.keys():
            builder.erase(facet)
        records = without_values(self._records(partition), hidden if self._feed.values else None)
        for record in records.values():
            record.mean = record.mean and float(f"{record.mean:.6g}")
        errors = [part.error for part in parts if part.error]
        builder.restate(
            unit,
            [
                (RDF.type, KG.DataUnit),
                (RDFS.label, label),
                (KG.partOf, NamedNode(self._feed.location)),
                (KG.size, sum(part.size for part in parts)),
                (KG.rowCount, None if errors else self.rows(partition)),
                (DCT.modified, moment(max(parts, key=lambda part: part.seconds).modified)),
                (KG.columnSummary, encode_records(records)),
                (KG.readError, errors[0] if errors else None),
                *((KG.facet, facet) for facet in facets),
            ],
        )
