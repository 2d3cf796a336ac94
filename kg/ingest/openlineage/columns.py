"""The schemas that producers report for Objects which no crawl has read."""

from pyoxigraph import NamedNode

from kg.infer.history.reconciling import HistoryEditor
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG, RDF, RDFS

EXTRACTED = Origin.EXTRACTED
Fields = dict[str, tuple[NamedNode | None, str | None]]
"""The XSD type and the description of each column, in order."""
_VERSIONS_SEARCHED = 50


def report_schema(editor: HistoryEditor, dataset: NamedNode, version: NamedNode, fields: Fields) -> None:
    """What the crawler read in the bytes is never replaced by what a producer says."""
    if not editor.timeline(dataset).is_crawled(version) and _fields(editor, version) != fields:
        _write(editor, version, version, fields)


def promote_schema(editor: HistoryEditor, dataset: NamedNode) -> None:
    """Make the newest schema's Attributes the Dataset's lasting columns, and freeze those of the one before."""
    timeline = editor.timeline(dataset)
    if editor.values(dataset, KG.path, EXTRACTED) or not editor.values(dataset, KG.current, EXTRACTED):
        return
    recent = zip(timeline.chain(timeline.head()), range(_VERSIONS_SEARCHED), strict=False)
    newest = next((version for version, _ in recent if editor.values(version, KG.schema, EXTRACTED)), None)
    if newest is None:
        return
    fields, lasting = _fields(editor, newest), editor.nodes(dataset, KG.column, EXTRACTED)
    before = _described(editor, lasting)
    for schema in editor.subjects(KG.attribute, lasting[0]) if lasting else ():
        for holder in editor.subjects(KG.schema, schema):
            if holder != newest and editor.values(holder, KG.schema, EXTRACTED):
                _write(editor, holder, holder, before)
    for column in lasting:
        editor.erase(column)
    editor.put(EXTRACTED, dataset, KG.column, *_write(editor, newest, dataset, fields))
    if before and [(name, kind) for name, (kind, _) in before.items()] != [(n, k) for n, (k, _) in fields.items()]:
        editor.emit("schema.changed", dataset)


def _fields(editor: HistoryEditor, version: NamedNode) -> Fields:
    schema = editor.node(version, KG.schema, EXTRACTED)
    return _described(editor, editor.nodes(schema, KG.attribute, EXTRACTED) if schema else [])


def _described(editor: HistoryEditor, columns: list[NamedNode]) -> Fields:
    def text_of(column: NamedNode, predicate: NamedNode) -> str | None:
        return next((value.value for value in editor.values(column, predicate, EXTRACTED)), None)

    return {
        text_of(column, RDFS.label) or "": (
            editor.node(column, KG.datatype, EXTRACTED),
            text_of(column, DCT.description),
        )
        for column in sorted(columns, key=lambda column: int(text_of(column, KG.position) or 0))
    }


def _write(editor: HistoryEditor, version: NamedNode, owner: NamedNode, fields: Fields) -> list[NamedNode]:
    """Give an Object a schema whose columns are named under `owner`: the Object itself, or its Dataset."""
    schema = iris.within(version, "schema", "all")
    for column in editor.nodes(schema, KG.attribute, EXTRACTED):
        if column.value.startswith(version.value):
            editor.erase(column)
    columns = [iris.column(owner, name) for name in fields]
    for position, (column, (name, (datatype, description))) in enumerate(zip(columns, fields.items(), strict=True), 1):
        editor.put(EXTRACTED, column, RDF.type, KG.Attribute)
        editor.put(EXTRACTED, column, RDFS.label, name)
        editor.put(EXTRACTED, column, KG.position, position)
        editor.put(EXTRACTED, column, KG.datatype, datatype)
        editor.put(EXTRACTED, column, DCT.description, description)
    editor.put(EXTRACTED, version, KG.schema, schema)
    editor.put(EXTRACTED, schema, RDF.type, KG.Schema)
    editor.put(EXTRACTED, schema, KG.attribute, *columns)
    return columns
