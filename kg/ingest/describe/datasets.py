"""Describes crawled files: each location as a lasting Dataset, and each state of its bytes as an Object."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

import msgspec
from pyoxigraph import NamedNode

from kg.api.crawling import FileReport, Placement
from kg.backend.reading import canonical
from kg.infer.measures.versions.changes import is_unreadable, tables_in
from kg.infer.measures.versions.moved_notes import pass_notes_on, redirect_links
from kg.ingest.describe import schemas
from kg.ingest.describe.builder import ChangeBuilder, Fact
from kg.ingest.describe.graphs import describe_graph
from kg.ingest.describe.renames import Beside, follow_renames, inherit
from kg.model.file_layout import TEXT_FORMATS, FileLayout
from kg.model.parts import decode_columns, encode_columns
from kg.model.preview import Preview
from kg.model.reading import Member, Table, polygon
from kg.rdf import iris
from kg.rdf.locations import decoded, name_of
from kg.rdf.terms import decimal, moment
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDF, RDFS, VOID
from kg.values import long_texts, row_hashes

CrawlStatus = Literal["created", "updated", "unchanged"]
_STRUCTURES = {"structured": KG.Structured, "semi-structured": KG.SemiStructured, "unstructured": KG.Unstructured}
_PLACE = (
    RDF.type,
    RDFS.label,
    KG.path,
    KG.partOf,
    KG.area,
    KG.project,
    KG.objectType,
    KG.catalog,
    KG.partitionKey,
    KG.folder,
    KG.filePattern,
    KG.groupedBecause,
    KG.inferenceOff,
    KG.arrivesAs,
    KG.sensitivity,
)
_STATE = (KG.current, KG.column, KG.domainEvidence, DCT.language, PROV.invalidatedAtTime)
_NAMES = (DCT.title, DCAT.keyword)


@dataclass
class Found:
    """A Dataset as a crawl found it: a file, a table in a file, or a partitioned folder."""

    node: NamedNode
    label: str
    path: str
    placement: Placement
    report: FileReport
    category: str
    withheld: tuple[NamedNode, ...]
    table: Table | None = None
    more: list[Fact] = field(default_factory=list)
    withheld_within: Mapping[NamedNode, tuple[NamedNode, ...]] = field(default_factory=dict)
    """What rules take from single members and tables of its file."""
    newest: list[tuple[str, str]] | None = None
    """Of a feed: the names and types of its newest partition's columns."""
    is_dated: bool = False
    """Whether it is a feed of dated partitions, whose records hold its history."""
    beside: Beside | None = None

    @property
    def table_names(self) -> list[str]:
        """Name the tables of a database or a workbook."""
        if self.report.members is not None:
            return [decoded(each.removeprefix(f"{self.node.value}.")) for each in self.report.members]
        return [] if self.category == "table" else [table.name for table in self.report.reading.tables if table.name]

    @property
    def signature(self) -> list[tuple[str, str]]:
        return [(column.name, column.datatype) for column in self.table.columns] if self.table else []


def describe_file(
    builder: ChangeBuilder,
    report: FileReport,
    placement: Placement,
    withheld: tuple[NamedNode, ...],
    within: Mapping[NamedNode, tuple[NamedNode, ...]],
) -> CrawlStatus:
    node = NamedNode(report.location)
    file = Found(node, name_of(report.location), placement.path, placement, report, report.reading.category, withheld)
    file.withheld_within = within
    if report.whole:
        file.more.append((KG.partOf, NamedNode(report.whole)))
    return _describe_with_parts(builder, file)


def _describe_with_parts(builder: ChangeBuilder, file: Found) -> CrawlStatus:
    node, report, tables = file.node, file.report, file.report.reading.tables
    last = _last_readable(builder, node) if tables and tables[0].name else None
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
    if status == "unchanged" and _failed(report):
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
    members = [_found_member(file, member) for member in report.reading.members]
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


def _found_member(archive: Found, member: Member) -> Found:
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


def describe_dataset(builder: ChangeBuilder, found: Found) -> CrawlStatus:
    node, report, size = found.node, found.report, builder.size
    _leave_feed(builder, node)
    found = replace(found, withheld=(*found.withheld, *found.withheld_within.get(node, ())))
    # Runs may have written versions since the one that a crawl last read.
    newest = builder.extracted(node).node(KG.current)
    returned = None if newest or _failed(report) else _returned_version(builder, node, report)
    current = _last_with(builder, newest, KG.storage)
    same = current is not None and _same_content(builder, found, current)
    same = same and (newest == current or _was_interrupted(report) or _same_time(builder, current, report))
    last = _last_readable(builder, node) if current or builder.extracted(node)[PROV.invalidatedAtTime] else None
    if last and found.table:
        follow_renames(builder, node, last, found.table, found.beside)
    if last and not (same and last == current) and not builder.view.has(last, KG.tableNames):
        builder.restate(last, [(KG.tableNames, _listed(_tables_of(builder, node, last)))], only=[KG.tableNames])
    schemas.withhold(builder, node, found.withheld)
    if current and same and (_failed(report) or _was_interrupted(report)):
        # A reading that fails says nothing against what an earlier one found in the same bytes.
        kind = VOID.Dataset if builder.extracted(node)[VOID.triples] else None
        builder.restate(node, [*_place(builder, found), (RDF.type, kind)], only=_PLACE)
        builder.restate(current, [(KG.readError, report.reading.error)], only=[KG.readError])
        for column in builder.extracted(node).nodes(KG.column):
            builder.restate(column, (), only=found.withheld)
        if found.withheld:
            builder.change.contents.texts[current] = ""
            builder.change.always_logged = True
            _name_document(builder, found, current)
    else:
        if not same:
            _freeze(builder, node, found.withheld, shared=found.is_dated)
        if returned:
            schemas.thaw(builder, returned)
        version = _describe_version(builder, found, returned or current, same or bool(returned))
        _name_document(builder, found, current)
        if report.reading.facets or newest:
            _state_facets(builder, node, {} if found.category == "table" else report.reading.facets)
        describe_graph(builder, node, report.reading.graph)
        columns: list[Fact] = [(KG.column, column) for column in schemas.describe_columns(builder, node, found.table)]
        if found.table and found.table.evidence:
            columns.append((KG.domainEvidence, msgspec.json.encode(found.table.evidence).decode()))
        language = None if found.category == "table" else report.reading.language
        builder.restate(
            node,
            [*_place(builder, found), (KG.current, newest if same else version), (DCT.language, language), *columns],
            only=(*_PLACE, *_STATE),
        )

    if current is None:
        builder.emit("dataset.updated" if _reported(builder, newest) else "dataset.created", node)
        return "created"
    if builder.size > size:
        builder.emit("metadata.changed" if same else "dataset.updated", node)
    if last and not _failed(report) and _differs(builder, found, last):
        builder.emit("schema.changed", node)
    return "unchanged" if same else "updated"


def _leave_feed(builder: ChangeBuilder, node: NamedNode) -> None:
    """Forget that a file or folder was part of a feed, now that it is a Dataset."""
    facts = builder.extracted(node)
    for each in (node, *facts.nodes(KG.facet)) if facts[KG.foldedInto] or KG.DataUnit in facts[RDF.type] else ():
        builder.clear(each)


def _last_readable(builder: ChangeBuilder, dataset: NamedNode) -> NamedNode | None:
    """Find the last crawled version that could be read."""
    version = builder.extracted(dataset).node(KG.current) or _last_version(builder, dataset)
    while (version := _last_with(builder, version, KG.storage)) and is_unreadable(facts := builder.extracted(version)):
        version = facts.node(KG.isVersionOf)
    return version


def _differs(builder: ChangeBuilder, found: Found, last: NamedNode) -> bool:
    """Tell whether a Dataset's columns, or else its tables, are not those of a version."""
    columns = [(name, column.datatype) for name, column in schemas.columns_of(builder, last).items()]
    if not (columns or found.table):
        return set(_tables_of(builder, found.node, last)) != set(found.table_names)
    before = decode_columns(builder.extracted(last).text(KG.newestColumns)) or columns
    return before != (found.newest or found.signature)


def _tables_of(builder: ChangeBuilder, dataset: NamedNode, version: NamedNode) -> list[str]:
    """Name a version's tables. One from a store of format 1 has no list of them, but they are its Dataset's parts."""
    if (facts := builder.extracted(version))[KG.tableNames] or facts[KG.schema]:
        return tables_in(facts)
    starts = (f"{dataset.value}.", f"{dataset.value}#table=", f"{dataset.value}&table=")
    parts = (part.value for part in builder.view.subjects(KG.partOf, dataset) if builder.view.has(part, KG.current))
    return sorted(decoded(part.removeprefix(start)) for part in parts for start in starts if part.startswith(start))


def _listed(names: list[str]) -> str | None:
    return msgspec.json.encode(names).decode() if names else None


def mark_deleted(builder: ChangeBuilder, dataset: NamedNode) -> bool:
    """Mark a Dataset as deleted, keeping its versions. Return whether it had a current one."""
    current = builder.extracted(dataset).node(KG.current)
    if current is None:
        return False
    _freeze(builder, dataset, ())
    schemas.describe_columns(builder, dataset, None)
    _state_facets(builder, dataset, {})
    describe_graph(builder, dataset, None)
    builder.restate(dataset, [(PROV.invalidatedAtTime, moment(datetime.now(UTC)))], only=_STATE)
    builder.emit("dataset.deleted", dataset)
    drop_parts(builder, dataset, keep=set())
    return True


def drop_parts(builder: ChangeBuilder, whole: NamedNode, keep: set[NamedNode]) -> None:
    """Deal with the tables and partitions that a Dataset no longer has."""
    for part in set(builder.view.subjects(KG.partOf, whole)) - keep:
        facts = builder.extracted(part)
        if whole not in facts[KG.partOf]:
            continue
        if KG.DataUnit in facts[RDF.type]:
            drop_unit(builder, whole, part)
        else:
            mark_deleted(builder, part)


def drop_unit(builder: ChangeBuilder, whole: NamedNode, unit: NamedNode) -> None:
    facts = builder.extracted(unit)
    for node in (unit, *facts.nodes(KG.facet)) if whole in facts[KG.partOf] else ():
        builder.erase(node)


def checksum_of(lines: Iterable[str]) -> str:
    return "sha256:" + hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _name_document(builder: ChangeBuilder, found: Found, current: NamedNode | None) -> None:
    """Restate a document's title and keywords. Other Datasets are left alone, since runs give keywords too."""
    reading = found.report.reading
    names: list[Fact] = [(DCT.title, reading.title), *((DCAT.keyword, keyword) for keyword in reading.keywords)]
    if found.category == "table":
        return
    states_title = current and builder.view.has(iris.within(found.node, "facet", "stated-title"))
    if reading.title or reading.keywords or (current and (states_title or builder.view.has(current, KG.bagOfWords))):
        builder.restate(found.node, () if found.withheld else names, only=_NAMES)


def _state_facets(builder: ChangeBuilder, dataset: NamedNode, stated: dict[str, str]) -> None:
    """Restate the Facets that the file itself states. Runs give Facets too, so these are told apart by name."""
    prefix, had = iris.within(dataset, "facet", "stated-").value, builder.extracted(dataset).nodes(KG.facet)
    own = {facet for facet in had if facet.value.startswith(prefix)}
    facets = {iris.within(dataset, "facet", f"stated-{key}"): (key, value) for key, value in stated.items()}
    for facet, (key, value) in facets.items():
        builder.restate(facet, [(RDF.type, KG.Facet), (KG.key, key), (KG.value, value)])
    for facet in own - facets.keys():
        builder.erase(facet)
    if own != facets.keys():
        builder.restate(dataset, [(KG.facet, facet) for facet in (*(set(had) - own), *facets)], only=[KG.facet])


def _failed(report: FileReport) -> bool:
    return report.reading.error is not None and not report.reading.tables


def _was_interrupted(report: FileReport) -> bool:
    """Tell whether a server's table gave its columns, but a lock or the time limit kept its rows from being read."""
    return report.whole is not None and report.checksum is None


def _same_content(builder: ChangeBuilder, found: Found, current: NamedNode) -> bool:
    if found.report.whole and not (found.report.checksum and builder.extracted(current)[KG.checksum]):
        return not _differs(builder, found, current)  # with the rows unknown, only the columns can tell
    return _same_bytes(builder, current, found.report)


def _same_bytes(builder: ChangeBuilder, current: NamedNode, report: FileReport) -> bool:
    stored = builder.extracted(current)
    if report.checksum and (checksum := stored.text(KG.checksum)):
        return checksum == report.checksum
    if report.snapshot and (snapshot := stored.text(KG.snapshot)):
        return snapshot == report.snapshot
    # Only its log tells the size of a table.
    return stored.integer(KG.size) in (None, report.size) or (_failed(report) and report.reading.category == "folder")


def _describe_version(builder: ChangeBuilder, found: Found, current: NamedNode | None, same: bool) -> NamedNode:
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
        previous = previous or _reported(builder, builder.extracted(found.node).node(KG.current))
        history = [(KG.isVersionOf, previous), (DCT.modified, moment(report.modified))]
    links = schemas.describe_schemas(builder, found.node, version, found.table)
    builder.restate(version, [*_object_facts(found), *history, *links])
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


def _reported(builder: ChangeBuilder, version: NamedNode | None) -> NamedNode | None:
    """Return the version if the API reported it. Before the first crawl, only those have a modification time."""
    return version if version and builder.extracted(version)[DCT.modified] else None


def _last_version(builder: ChangeBuilder, dataset: NamedNode) -> NamedNode | None:
    """Find the last crawled version of a deleted Dataset: the one that no other follows."""
    versions = {
        each for each in builder.view.subjects(PROV.specializationOf, dataset) if builder.view.has(each, KG.storage)
    }
    followed = {_last_with(builder, builder.extracted(each).node(KG.isVersionOf), KG.storage) for each in versions}
    return min(versions - followed, key=str, default=None)


def _returned_version(builder: ChangeBuilder, dataset: NamedNode, report: FileReport) -> NamedNode | None:
    """Return a deleted Dataset's last version if its bytes are back, and no other version has followed it."""
    if not builder.extracted(dataset)[PROV.invalidatedAtTime] or not (report.checksum or report.snapshot):
        return None
    last = _last_version(builder, dataset)
    if last is None or any(builder.view.has(None, link, last) for link in (KG.isVersionOf, PROV.wasRevisionOf)):
        return None
    is_known = builder.extracted(last)[KG.checksum if report.checksum else KG.snapshot]
    return last if is_known and _same_bytes(builder, last, report) else None


def _last_with(builder: ChangeBuilder, version: NamedNode | None, predicate: NamedNode) -> NamedNode | None:
    """Return this version, or the nearest before it, that has a property."""
    while version and not (facts := builder.extracted(version))[predicate]:
        version = facts.node(KG.isVersionOf)
    return version


def _freeze(builder: ChangeBuilder, dataset: NamedNode, withheld: tuple[NamedNode, ...], shared: bool = False) -> None:
    """Copy the lasting columns to their version: the one last crawled or, before any crawl, last reported."""
    newest = builder.extracted(dataset).node(KG.current)
    if holder := _last_with(builder, newest, KG.storage) or _last_with(builder, newest, KG.schema):
        if shared:
            schemas.freeze_shared(builder, dataset, holder)
        else:
            schemas.freeze(builder, dataset, holder, withheld)


def _same_time(builder: ChangeBuilder, version: NamedNode | None, report: FileReport) -> bool:
    return version is not None and canonical(moment(report.modified)) in builder.extracted(version)[DCT.modified]


def _place(builder: ChangeBuilder, found: Found) -> Iterator[Fact]:
    placement = found.placement
    yield RDF.type, KG.Dataset
    yield RDF.type, VOID.Dataset if found.report.reading.graph else None
    yield RDFS.label, found.label
    yield KG.path, found.path
    yield KG.catalog, builder.catalog_of(found.node)
    yield KG.area, builder.named(KG.Area, "area", placement.area)
    yield KG.objectType, builder.named(KG.ObjectType, "object-type", placement.object_type)
    yield from ((KG.project, builder.named(KG.Project, "project", project)) for project in placement.projects)
    yield from ((KG.inferenceOff, kind) for kind in placement.inference_off)
    yield KG.arrivesAs, placement.arrives_as
    yield KG.sensitivity, decimal(placement.sensitivity) if placement.sensitivity else None
    yield from found.more


def _object_facts(found: Found) -> Iterator[Fact]:
    report, reading, is_table = found.report, found.report.reading, found.category == "table"
    yield RDF.type, KG.Object
    yield PROV.specializationOf, found.node
    yield KG.format, reading.format
    yield KG.compression, reading.compression
    yield KG.size, None if is_table or report.members is not None else report.size
    yield KG.snapshot, report.snapshot
    yield KG.checksum, report.checksum
    yield KG.category, found.category
    yield KG.storage, report.location.partition(":")[0]
    yield KG.structure, _STRUCTURES[reading.structure]
    yield KG.wrapper, reading.wrapper
    yield KG.readError, reading.error
    yield KG.rowCount, found.table.rows if found.table else None
    yield KG.newestColumns, encode_columns(found.newest) if found.newest and found.newest != found.signature else None
    yield KG.tableNames, _listed(found.table_names)
    layout = found.table.layout if found.table else FileLayout()
    if reading.format in TEXT_FORMATS or (reading.format == "parquet" and layout != FileLayout()):
        yield KG.fileLayout, layout.text()
    yield KG.crs, reading.crs
    yield KG.boundingBox, polygon(reading.bounds) if reading.bounds else None
    if not found.withheld:
        yield KG.preview, Preview.of(found.table).text() if found.table else None
        passages = [*(() if is_table else reading.passages), *(found.table.passages if found.table else ())]
        yield KG.documentation, msgspec.json.encode(passages).decode() if passages else None
        yield KG.bagOfWords, msgspec.json.encode(reading.words).decode() if reading.words and not is_table else None
    for remark in (*(() if is_table else reading.remarks), *(found.table.remarks if found.table else ())):
        yield KG.ambiguity if remark.ambiguous else KG.assumption, remark.text
