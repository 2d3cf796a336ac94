"""Describes a feed as one Dataset, from the merged profile of its parts."""

import re
from collections import defaultdict
from itertools import islice

from msgspec.structs import replace
from pyoxigraph import NamedNode

from kg.api.crawling import FeedDataset, FileReport
from kg.infer.measures.domains.definitions import domains_in
from kg.ingest.describe.builder import ChangeBuilder, Fact
from kg.ingest.describe.crawled import CrawledDataset, checksum_of
from kg.ingest.describe.datasets import CrawlStatus, describe_dataset
from kg.ingest.describe.partitions import FeedPartitions, UnitChanges
from kg.ingest.describe.schemas import withheld_by
from kg.ingest.describe.summaries import FeedSummary
from kg.model.change import Event
from kg.model.parts import date_of_key
from kg.model.preview import ROWS, cell
from kg.model.reading import Column, ReadOptions, Remark, Table
from kg.rdf.locations import relative_path
from kg.rdf.vocabulary import KG, RDF
from kg.store.state.parts import PartStore
from kg.values.gate import Gate

_ERRORS_NAMED = 3
_PLAIN = re.compile(r"-?\d+(\.\d+)?|\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?|\d\d:\d\d(:\d\d)?|(?i:true|false)|NULL")
"""The values of a partition key that other programs parse as the crawler does."""


def describe_feed(
    builder: ChangeBuilder, feed: FeedDataset, summary: FeedSummary, store: PartStore, *, afresh: bool
) -> tuple[CrawlStatus, UnitChanges]:
    """Describe a feed and its partitions. `afresh` says that the stored digests of those cannot be trusted."""
    node, size, layout = NamedNode(feed.location), builder.size, feed.layout
    partitions, report = FeedPartitions(feed, summary.parts, store), _report(feed, summary)
    keys = list(dict.fromkeys(key for partition in feed.partitions for key, _ in partition.keys))
    table = next(iter(report.reading.tables), None)
    more: list[Fact] = [(RDF.type, KG.DataCollection), (KG.folder, NamedNode(layout.folder))]
    more += [(KG.groupedBecause, layout.reason or None), *((KG.filePattern, each) for each in layout.patterns)]
    more += [(KG.partitionKey, key) for key in keys]
    withheld = withheld_by(feed.statistics, feed.values)
    found = CrawledDataset(
        node, layout.name, feed.placement.path, feed.placement, report, "folder", withheld, table, more
    )
    found.is_dated = any(partition.date for partition in feed.partitions)
    if table:
        _append_keys(builder, table, keys, feed, summary)
        found.beside = partitions.columns_beside
        found.newest = partitions.newest_columns(table, report.reading.format, keys)
    if table and layout.uncounted:
        table.rows = None
        table.columns = [Column(name=column.name, datatype=column.datatype) for column in table.columns]
        table.remarks = [*table.remarks, Remark(layout.uncounted)]
    if table and layout.doubt:
        table.remarks = [*table.remarks, Remark(f"It {layout.doubt}.", ambiguous=True)]
    status = describe_dataset(builder, found)
    if status == "created" and found.is_dated and (changed := partitions.newest_changes(report.reading.format)):
        builder.change.events.append(Event("schema.changed", node, changes=tuple(map(str, changed))))
    is_quiet = builder.size == size
    changes = partitions.describe(builder, table, afresh=afresh or status == "created")
    if is_quiet and builder.size > size:
        builder.emit("metadata.changed", node)
    return status, changes


def _append_keys(
    builder: ChangeBuilder, table: Table, keys: list[str], feed: FeedDataset, summary: FeedSummary
) -> None:
    """Make the partition keys the last columns. They are in no part file, so they pass the gate here."""
    from kg.ingest.profile.merge import key_column

    keeps_personal = bool(table.evidence and table.evidence.keep_personal)
    options = ReadOptions(statistics=feed.statistics, values=feed.values, personal_values=keeps_personal)
    units = feed.partitions if keys else []
    sizes = [sum(summary.parts[name].rows or 0 for name in unit.parts) for unit in units]
    unscreened, filled = Table(), {column.name for column in table.columns if column.nulls == 0}
    holds_keys = bool(keys) and filled.issuperset(keys)
    for key in keys:
        counts: dict[str | None, int] = defaultdict(int)
        written = [dict(unit.keys).get(key) for unit in units]
        dates = [date_of_key(value, unit.date) for value, unit in zip(written, units, strict=True)]
        rows = list(zip(dates if dates.count(None) == written.count(None) else written, sizes, strict=True))
        for value, count in rows:
            counts[value] += count
        # Some writers keep the key in the files too, where its type is known and not guessed.
        stored = next((column for column in table.columns if column.name == key and not column.nulls), None)
        if any(column.name == key for column in table.columns):  # its place in the files is about to be lost
            table.layout = table.layout.merge(replace(table.layout, by_name=True))
        in_folders = key_column(key, counts, options)
        column = stored or in_folders
        namesakes = (each for each in table.columns if each.name != key and each.name.casefold() == key.casefold())
        if not holds_keys and not all(_agree(each, in_folders) for each in (column, *namesakes)):
            table.layout = table.layout.obstructed(f"its files and its folders differ in their values of {key}")
        if not holds_keys and column.datatype != "string" and not all(map(_PLAIN.fullmatch, filter(None, written))):
            table.layout = replace(table.layout, spelled=tuple(sorted({*table.layout.spelled, key})))
        table.columns = [*(each for each in table.columns if each.name != key), column]
        unscreened.columns += [] if stored else [column]
        if not stored and feed.statistics and feed.values:
            column.first = list(islice((cell(value) for value, count in rows for _ in range(count)), ROWS))
    table.layout = replace(table.layout, holds_keys=holds_keys)
    if unscreened.columns:
        Gate(domains_in(builder.view).domains.values()).screen_table(unscreened, options, feed.overrides)
        if table.evidence and unscreened.evidence:
            table.evidence = replace(table.evidence, columns=table.evidence.columns | unscreened.evidence.columns)


def _agree(stored: Column, in_folders: Column) -> bool:
    """Tell whether a key is the same in the files as in their folders, where `1` may be written `01`."""
    ours, theirs = ([(bound or "").lstrip("0") for bound in (c.minimum, c.maximum)] for c in (stored, in_folders))
    return stored.distinct == in_folders.distinct and (stored.minimum is None or ours == theirs)


def _report(feed: FeedDataset, summary: FeedSummary) -> FileReport:
    named = {relative_path(feed.layout.folder, location): part for location, part in sorted(summary.parts.items())}
    errors = [f"{name}: {part.error}" for name, part in named.items() if part.error]
    error = f"{len(errors)} of {len(named)} part files are left out. " + "; ".join(errors[:_ERRORS_NAMED])
    # A batch that fails is described again, so the summary itself stays as it is.
    tables = [replace(table) for table in summary.reading.tables]
    if summary.reading.format == "parquet" and not all(part.size for part in named.values()):
        tables = [replace(table, layout=table.layout.obstructed("some of its files are empty")) for table in tables]
    hashed = all(part.checksum for part in named.values())
    tags = [f"{part.snapshot} {name}" for name, part in named.items() if part.snapshot]
    return FileReport(
        location=feed.location,
        fingerprint=feed.fingerprint,
        size=sum(part.size for part in named.values()),
        modified=max(named.values(), key=lambda part: part.seconds).modified,
        checksum=checksum_of(f"{part.checksum} {name}" for name, part in named.items()) if hashed else None,
        reading=replace(summary.reading, tables=tables, error=error if errors else None),
        snapshot=checksum_of(tags).removeprefix("sha256:")[:32] if len(tags) == len(named) else None,
    )
