"""Holds a Dataset as a crawl found it, and lists the facts that follow from that alone."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import msgspec
from pyoxigraph import NamedNode

from kg.api.crawling import FileReport, Placement
from kg.ingest.describe.builder import ChangeBuilder, Fact
from kg.ingest.describe.renames import Beside
from kg.model.file_layout import TEXT_FORMATS, FileLayout
from kg.model.parts import encode_columns
from kg.model.preview import Preview
from kg.model.reading import Table, polygon
from kg.rdf.locations import decoded
from kg.rdf.terms import decimal
from kg.rdf.vocabulary import KG, PROV, RDF, RDFS, VOID

_STRUCTURES = {"structured": KG.Structured, "semi-structured": KG.SemiStructured, "unstructured": KG.Unstructured}
PLACE = (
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


@dataclass
class CrawledDataset:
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


def has_failed(report: FileReport) -> bool:
    return report.reading.error is not None and not report.reading.tables


def was_interrupted(report: FileReport) -> bool:
    """Tell whether a server's table gave its columns, but a lock or the time limit kept its rows from being read."""
    return report.whole is not None and report.checksum is None


def place_facts(builder: ChangeBuilder, found: CrawledDataset) -> Iterator[Fact]:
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


def object_facts(found: CrawledDataset) -> Iterator[Fact]:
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
    yield KG.tableNames, encode_names(found.table_names)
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


def encode_names(names: list[str]) -> str | None:
    return msgspec.json.encode(names).decode() if names else None


def checksum_of(lines: Iterable[str]) -> str:
    return "sha256:" + hashlib.sha256("\n".join(lines).encode()).hexdigest()
