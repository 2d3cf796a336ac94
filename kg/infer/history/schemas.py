"""Keeps the schemas that runs report: one for each Object, and the newest as the Dataset's lasting columns."""

from pyoxigraph import NamedNode

from kg.infer.history.timeline import Timeline
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.terms import integer
from kg.rdf.vocabulary import DCT, KG, RDF, RDFS
from kg.store.graph.editor import Editor

EXTRACTED = Origin.EXTRACTED
Fields = dict[str, tuple[NamedNode | None, str | None]]
"""The XSD type and the description of each column, in order."""
VERSIONS_SEARCHED = 50


def promote(editor: Editor, timeline: Timeline, dataset: NamedNode) -> None:
    """Make the newest schema's Attributes the Dataset's lasting columns, and freeze those of the one before."""
    if editor.values(dataset, KG.path, EXTRACTED) or not editor.values(dataset, KG.current, EXTRACTED):
        return
    recent = zip(timeline.chain(timeline.head()), range(VERSIONS_SEARCHED), strict=False)
    newest = next((version for version, _ in recent if editor.values(version, KG.schema, EXTRACTED)), None)
    if newest is None:
        return
    fields, lasting = fields_in(editor, newest), editor.nodes(dataset, KG.column, EXTRACTED)
    before = _described(editor, lasting)
    for schema in editor.subjects(KG.attribute, lasting[0]) if lasting else ():
        for holder in editor.subjects(KG.schema, schema):
            if holder != newest and editor.values(holder, KG.schema, EXTRACTED):
                write_schema(editor, holder, holder, before)
    for column in lasting:
        editor.erase(column)
    editor.put(EXTRACTED, dataset, KG.column, *write_schema(editor, newest, dataset, fields))
    if before and [(name, kind) for name, (kind, _) in before.items()] != [(n, k) for n, (k, _) in fields.items()]:
        editor.emit("schema.changed", dataset)


def fields_in(editor: Editor, version: NamedNode) -> Fields:
    schema = editor.node(version, KG.schema, EXTRACTED)
    return _described(editor, editor.nodes(schema, KG.attribute, EXTRACTED) if schema else [])


def _described(editor: Editor, columns: list[NamedNode]) -> Fields:
    fields: Fields = {}
    for column in sorted(columns, key=lambda column: integer(editor.text(column, KG.position, EXTRACTED)) or 0):
        name, description = (editor.text(column, link, EXTRACTED) for link in (RDFS.label, DCT.description))
        fields[name or ""] = editor.node(column, KG.datatype, EXTRACTED), description
    return fields


def write_schema(editor: Editor, version: NamedNode, owner: NamedNode, fields: Fields) -> list[NamedNode]:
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
