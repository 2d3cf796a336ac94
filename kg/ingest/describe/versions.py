"""Compares a crawled Dataset with its stored versions, and describes a new or a corrected Object."""

import hashlib

from pyoxigraph import NamedNode

from kg.api.crawling import FileReport
from kg.backend.reading import canonical
from kg.infer.measures.versions.changes import is_unreadable, tables_in
from kg.ingest.describe import schemas
from kg.ingest.describe.builder import ChangeBuilder, Fact
from kg.ingest.describe.crawled import (
    CrawledDataset,
    has_failed,
    object_facts,
)
from kg.model.parts import decode_columns
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.terms import moment
from kg.rdf.vocabulary import DCT, KG, PROV
from kg.values import long_texts, row_hashes


def describe_version(builder: ChangeBuilder, found: CrawledDataset, current: NamedNode | None, same: bool) -> NamedNode:
    """Describe a new Object, or correct the current one if the same bytes were read again."""
    report = found.report
    if current and same:
        version, stored = current, builder.extracted(current)
        history: list[Fact] = [(each, stored.one(each)) for each in (KG.isVersionOf, DCT.modified, KG.writingType)]
    else:
        previous = current or _last_version(builder, found.node)
        # The previous version is part of the name, so bytes that come back make a new Object and no cycle.
        key = hashlib.sha256(f"{previous} {report.checksum} {report.size}".encode()).hexdigest()[:12]
        version = iris.version(found.node, key)
        previous = previous or if_reported(builder, builder.extracted(found.node).node(KG.current))
        history = [(KG.isVersionOf, previous), (DCT.modified, moment(report.modified))]
    links = schemas.describe_schemas(builder, found.node, version, found.table)
    builder.restate(version, [*object_facts(found), *history, *links])
    columns = found.table.columns if found.table else []
    sketches = {column.name: column.sketch for column in columns if column.sketch}
    sketches |= {row_hashes.entry_of(column.name): column.row_hashes for column in columns if column.row_hashes}
    if sketches or same:
        builder.change.contents.sketches[version] = sketches
    hashes = {column.name: column.tokens for column in found.table.columns if column.tokens} if found.table else {}
    hashes |= {"": report.reading.tokens} if report.reading.tokens and found.category != "table" else {}
    if hashes or same:
        builder.change.contents.term_hashes[version] = hashes
    document = "" if found.category == "table" else report.reading.text
    text = "" if found.withheld else long_texts.packed(document, found.table.columns if found.table else ())
    if text or same:
        builder.change.contents.texts[version] = text
    builder.read_again += [version] * same
    return version


def freeze_columns(
    builder: ChangeBuilder, dataset: NamedNode, withheld: tuple[NamedNode, ...], shared: bool = False
) -> None:
    """Copy the lasting columns to their version: the one last crawled or, before any crawl, last reported."""
    newest = builder.extracted(dataset).node(KG.current)
    if holder := last_with(builder, newest, KG.storage) or last_with(builder, newest, KG.schema):
        if shared:
            schemas.freeze_shared(builder, dataset, holder)
        else:
            schemas.freeze(builder, dataset, holder, withheld)


def same_content(builder: ChangeBuilder, found: CrawledDataset, current: NamedNode) -> bool:
    if found.report.whole and not (found.report.checksum and builder.extracted(current)[KG.checksum]):
        return not has_other_schema(builder, found, current)  # with the rows unknown, only the columns can tell
    return _same_bytes(builder, current, found.report)


def same_time(builder: ChangeBuilder, version: NamedNode | None, report: FileReport) -> bool:
    return version is not None and canonical(moment(report.modified)) in builder.extracted(version)[DCT.modified]


def _same_bytes(builder: ChangeBuilder, current: NamedNode, report: FileReport) -> bool:
    stored = builder.extracted(current)
    if report.checksum and (checksum := stored.text(KG.checksum)):
        return checksum == report.checksum
    if report.snapshot and (snapshot := stored.text(KG.snapshot)):
        return snapshot == report.snapshot
    # Only its log tells the size of a table.
    return stored.integer(KG.size) in (None, report.size) or (
        has_failed(report) and report.reading.category == "folder"
    )


def has_other_schema(builder: ChangeBuilder, found: CrawledDataset, last: NamedNode) -> bool:
    """Tell whether a Dataset's columns, or else its tables, are not those of a version."""
    columns = [(name, column.datatype) for name, column in schemas.columns_of(builder, last).items()]
    if not (columns or found.table):
        return set(tables_of(builder, found.node, last)) != set(found.table_names)
    before = decode_columns(builder.extracted(last).text(KG.newestColumns)) or columns
    return before != (found.newest or found.signature)


def tables_of(builder: ChangeBuilder, dataset: NamedNode, version: NamedNode) -> list[str]:
    """Name a version's tables. One from a store of format 1 has no list of them, but they are its Dataset's parts."""
    if (facts := builder.extracted(version))[KG.tableNames] or facts[KG.schema]:
        return tables_in(facts)
    starts = (f"{dataset.value}.", f"{dataset.value}#table=", f"{dataset.value}&table=")
    parts = (part.value for part in builder.view.subjects(KG.partOf, dataset) if builder.view.has(part, KG.current))
    return sorted(decoded(part.removeprefix(start)) for part in parts for start in starts if part.startswith(start))


def last_readable(builder: ChangeBuilder, dataset: NamedNode) -> NamedNode | None:
    """Find the last crawled version that could be read."""
    version = builder.extracted(dataset).node(KG.current) or _last_version(builder, dataset)
    while (version := last_with(builder, version, KG.storage)) and is_unreadable(facts := builder.extracted(version)):
        version = facts.node(KG.isVersionOf)
    return version


def returned_version(builder: ChangeBuilder, dataset: NamedNode, report: FileReport) -> NamedNode | None:
    """Return a deleted Dataset's last version if its bytes are back, and no other version has followed it."""
    if not builder.extracted(dataset)[PROV.invalidatedAtTime] or not (report.checksum or report.snapshot):
        return None
    last = _last_version(builder, dataset)
    if last is None or any(builder.view.has(None, link, last) for link in (KG.isVersionOf, PROV.wasRevisionOf)):
        return None
    is_known = builder.extracted(last)[KG.checksum if report.checksum else KG.snapshot]
    return last if is_known and _same_bytes(builder, last, report) else None


def _last_version(builder: ChangeBuilder, dataset: NamedNode) -> NamedNode | None:
    """Find the last crawled version of a deleted Dataset: the one that no other follows."""
    versions = {
        each for each in builder.view.subjects(PROV.specializationOf, dataset) if builder.view.has(each, KG.storage)
    }
    followed = {last_with(builder, builder.extracted(each).node(KG.isVersionOf), KG.storage) for each in versions}
    return min(versions - followed, key=str, default=None)


def last_with(builder: ChangeBuilder, version: NamedNode | None, predicate: NamedNode) -> NamedNode | None:
    """Return this version, or the nearest before it, that has a property."""
    while version and not (facts := builder.extracted(version))[predicate]:
        version = facts.node(KG.isVersionOf)
    return version


def if_reported(builder: ChangeBuilder, version: NamedNode | None) -> NamedNode | None:
    """Return the version if the API reported it. Before the first crawl, only those have a modification time."""
    return version if version and builder.extracted(version)[DCT.modified] else None
