"""Describes a crawled file, and each of its tables and members as a Dataset of its own."""

from collections.abc import Mapping
from dataclasses import replace

import msgspec
from pyoxigraph import NamedNode

from kg.api.crawling import FileReport, Placement
from kg.infer.measures.versions.changes import tables_in
from kg.infer.measures.versions.moved_notes import pass_notes_on, redirect_links
from kg.ingest.describe import schemas
from kg.ingest.describe.builder import ChangeBuilder
from kg.ingest.describe.crawled import CrawledDataset, checksum_of, has_failed
from kg.ingest.describe.datasets import CrawlStatus, describe_dataset, drop_parts
from kg.ingest.describe.renames import inherit
from kg.ingest.describe.versions import last_readable
from kg.model.reading import Member, Table
from kg.rdf import iris
from kg.rdf.locations import name_of
from kg.rdf.vocabulary import KG


def describe_file(
    builder: ChangeBuilder,
    report: FileReport,
    placement: Placement,
    withheld: tuple[NamedNode, ...],
    within: Mapping[NamedNode, tuple[NamedNode, ...]],
) -> CrawlStatus:
    node = NamedNode(report.location)
    file = CrawledDataset(
        node, name_of(report.location), placement.path, placement, report, report.reading.category, withheld
    )
    file.withheld_within = within
    if report.whole:
        file.more.append((KG.partOf, NamedNode(report.whole)))
    return _describe_with_parts(builder, file)


def _describe_with_parts(builder: ChangeBuilder, file: CrawledDataset) -> CrawlStatus:
    node, report, tables = file.node, file.report, file.report.reading.tables
    last = last_readable(builder, node) if tables and tables[0].name else None
    had = tables_in(builder.extracted(last)) if last else []
    # The last table of a database keeps its IRI, and with it its notes.
    is_nested = len(tables) > 1 or bool(
        last
        and not builder.view.has(last, KG.schema)
        and builder.view.has(iris.table(node, tables[0].name or ""), KG.path)
    )
    is_nested = is_nested or any(table.qualified_name for table in tables)
    if len(tables) == 1 and not is_nested:
        file.table = tables[0]
    if is_nested and len(tables) == 1:
        file.withheld = (*file.withheld, *file.withheld_within.get(node, ()))
    inner = {iris.table(node, table.name or str(n)): table for n, table in enumerate(tables, 1) if is_nested}
    _locate_references(tables, list(inner) or [node])
    status = describe_dataset(builder, file)
    if status == "unchanged" and has_failed(report):
        return status
    if status == "created" and file.table and file.table.name:  # notes may have come first, under the table's name
        early = iris.table(node, file.table.name)
        columns = {iris.column(early, each.name): iris.column(node, each.name) for each in file.table.columns}
        if noted := {old: new for old, new in {early: node, **columns}.items() if builder.view.has(old)}:
            pass_notes_on(builder.view, noted, builder.change)
            redirect_links(builder.view, noted, builder.change)
    for number, (part, table) in enumerate(inner.items(), 1):
        name = table.name or str(number)
        label = table.qualified_name or name
        found = replace(file, node=part, label=label, path=f"{file.path}#{name}", category="table", table=table)
        # A table has no bytes of its own, so its checksum is of its digest or its file's checksum, and its name.
        own = msgspec.structs.replace(report, checksum=checksum_of([f"{table.digest or report.checksum} {name}"]))
        describe_dataset(builder, replace(found, report=own, more=[(KG.partOf, node)]))
        if last and (had or ["1"]) == [name]:  # it was the only table, which is the file's own Dataset
            kept_names = schemas.columns_of(builder, last).keys() & {column.name for column in table.columns}
            inherit(builder, {iris.column(node, each): iris.column(part, each) for each in kept_names})
    members = [_member_of(file, member) for member in report.reading.members]
    for member in members:
        _describe_with_parts(builder, member)
    if status != "created":
        kept = {*inner, *(member.node for member in members), *map(NamedNode, report.members or ())}
        drop_parts(builder, node, keep=kept)
    return status


def _locate_references(tables: list[Table], nodes: list[NamedNode]) -> None:
    """Name the targets of a file's own foreign keys, now that its tables have IRIs and its names have been masked."""
    for column in (column for table in tables for column in table.columns if column.local_references):
        column.references = [(nodes[at].value, tables[at].columns[key].name) for at, key in column.local_references]


def _member_of(archive: CrawledDataset, member: Member) -> CrawledDataset:
    """Wrap an archive's member. It has bytes of its own, so it keeps its version while the archive changes."""
    own = msgspec.structs.replace(
        archive.report, size=member.size, checksum=member.checksum, reading=member.reading, snapshot=None
    )
    return replace(
        archive,
        node=iris.member(archive.node, member.name),
        label=member.name.rpartition("/")[2] or member.name,
        path=f"{archive.path}#{member.name}",
        report=own,
        category=member.reading.category,
        table=None,
        more=[(KG.partOf, archive.node)],
    )
