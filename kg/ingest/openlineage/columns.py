"""The schemas that producers report for Objects which no crawl has read."""

from pyoxigraph import NamedNode

from kg.infer.history.settling import timeline_of
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG, RDF, RDFS
from kg.store.graph.editor import Worksheet

EXTRACTED = Origin.EXTRACTED
Fields = dict[str, tuple[NamedNode | None, str | None]]
"""The XSD type and the description of each column, in order."""
_VERSIONS_SEARCHED = 50


def report_schema(sheet: Worksheet, dataset: NamedNode, version: NamedNode, fields: Fields) -> None:
    """What the crawler read in the bytes is never replaced by what a producer says."""
    if not timeline_of(sheet, dataset).is_crawled(version) and _fields(sheet, version) != fields:
        _write(sheet, version, version, fields)


def promote_schema(sheet: Worksheet, dataset: NamedNode) -> None:
    """Make the newest schema's Attributes the Dataset's lasting columns, and freeze those of the one before."""
    timeline = timeline_of(sheet, dataset)
    if sheet.values(dataset, KG.path, EXTRACTED) or not sheet.values(dataset, KG.current, EXTRACTED):
        return
    recent = zip(timeline.chain(timeline.head()), range(_VERSIONS_SEARCHED), strict=False)
    newest = next((version for version, _ in recent if sheet.values(version, KG.schema, EXTRACTED)), None)
    if newest is None:
        return
    fields, lasting = _fields(sheet, newest), sheet.nodes(dataset, KG.column, EXTRACTED)
    before = _described(sheet, lasting)
    for schema in sheet.subjects(KG.attribute, lasting[0]) if lasting else ():
        for holder in sheet.subjects(KG.schema, schema):
            if holder != newest and sheet.values(holder, KG.schema, EXTRACTED):
                _write(sheet, holder, holder, before)
    for column in lasting:
        sheet.erase(column)
    sheet.put(EXTRACTED, dataset, KG.column, *_write(sheet, newest, dataset, fields))
    if before and [(name, kind) for name, (kind, _) in before.items()] != [(n, k) for n, (k, _) in fields.items()]:
        sheet.announce("schema.changed", dataset)


def _fields(sheet: Worksheet, version: NamedNode) -> Fields:
    schema = sheet.node(version, KG.schema, EXTRACTED)
    return _described(sheet, sheet.nodes(schema, KG.attribute, EXTRACTED) if schema else [])


def _described(sheet: Worksheet, columns: list[NamedNode]) -> Fields:
    def said(column: NamedNode, predicate: NamedNode) -> str | None:
        return next((value.value for value in sheet.values(column, predicate, EXTRACTED)), None)

    return {
        said(column, RDFS.label) or "": (sheet.node(column, KG.datatype, EXTRACTED), said(column, DCT.description))
        for column in sorted(columns, key=lambda column: int(said(column, KG.position) or 0))
    }


def _write(sheet: Worksheet, version: NamedNode, owner: NamedNode, fields: Fields) -> list[NamedNode]:
    """Give an Object a schema whose columns are named under `owner`: the Object itself, or its Dataset."""
    schema = iris.within(version, "schema", "all")
    for column in sheet.nodes(schema, KG.attribute, EXTRACTED):
        if column.value.startswith(version.value):
            sheet.erase(column)
    columns = [iris.column(owner, name) for name in fields]
    for position, (column, (name, (datatype, description))) in enumerate(zip(columns, fields.items(), strict=True), 1):
        sheet.put(EXTRACTED, column, RDF.type, KG.Attribute)
        sheet.put(EXTRACTED, column, RDFS.label, name)
        sheet.put(EXTRACTED, column, KG.position, position)
        sheet.put(EXTRACTED, column, KG.datatype, datatype)
        sheet.put(EXTRACTED, column, DCT.description, description)
    sheet.put(EXTRACTED, version, KG.schema, schema)
    sheet.put(EXTRACTED, schema, RDF.type, KG.Schema)
    sheet.put(EXTRACTED, schema, KG.attribute, *columns)
    return columns
