"""Describes a Dataset's lasting columns, and the frozen copies that its superseded versions keep."""

import hashlib
from collections.abc import Iterable
from functools import cache
from typing import cast

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.ingest.describe.builder import ChangeBuilder, Fact
from kg.model.reading import Column, Datatype, Table
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS, XSD
from kg.store.graph.view import Description

_VALUES = (KG.minimum, KG.maximum, KG.frequentValues)
_COUNTS = (KG.nullCount, KG.distinctCount)


def describe_columns(builder: ChangeBuilder, dataset: NamedNode, table: Table | None) -> list[NamedNode]:
    """Make the table's columns the Dataset's, and return them."""
    columns = {iris.column(dataset, column.name): column for column in table.columns} if table else {}
    for position, (node, column) in enumerate(columns.items(), 1):
        builder.restate(node, _column_facts(column, position) + _documented(builder, node, column))
    for node in builder.extracted(dataset).nodes(KG.column):
        if node not in columns:
            builder.erase(node)
    return list(columns)


def describe_schemas(builder: ChangeBuilder, dataset: NamedNode, version: NamedNode, table: Table | None) -> list[Fact]:
    """Describe the schemas of the current version, and return its links to them."""
    links: list[Fact] = []

    def describe(link: NamedNode, name: str, columns: Iterable[str], documents: int | None) -> None:
        schema = iris.within(version, "schema", name)
        attributes = [(KG.attribute, iris.column(dataset, column)) for column in columns]
        builder.restate(schema, [(RDF.type, KG.Schema), (KG.documentCount, documents), *attributes])
        links.append((link, schema))

    if table and table.columns:
        describe(KG.schema, "all", (column.name for column in table.columns), None)
        for number, shape in enumerate(table.shapes, 1):
            describe(KG.schemaVariant, str(number), shape.columns, shape.documents)
    for schema in _schemas(builder, version) - {schema for _, schema in links}:
        builder.erase(schema)
    return links


def signature(builder: ChangeBuilder, dataset: NamedNode) -> list[tuple[str, str]]:
    """Return the names and types of the stored columns, in order."""
    columns = sorted(
        map(builder.extracted, builder.extracted(dataset).nodes(KG.column)), key=lambda c: c.integer(KG.position) or 0
    )
    return [
        (column.text(RDFS.label) or "", (column.text(KG.datatype) or "").removeprefix(XSD.IRI)) for column in columns
    ]


def columns_of(builder: ChangeBuilder, version: NamedNode) -> dict[str, Column]:
    """Read a version's columns back from the graph, in order."""
    schema = builder.extracted(version).node(KG.schema)
    described = map(builder.extracted, builder.extracted(schema).nodes(KG.attribute) if schema else ())
    return {
        name: Column(
            name=name,
            datatype=datatype_of(facts),
            distinct=facts.integer(KG.distinctCount),
            minimum=facts.text(KG.minimum),
            maximum=facts.text(KG.maximum),
        )
        for facts in sorted(described, key=lambda facts: facts.integer(KG.position) or 0)
        if (name := facts.text(RDFS.label))
    }


def datatype_of(column: Description) -> Datatype:
    return cast(Datatype, (column.text(KG.datatype) or "string").removeprefix(XSD.IRI))


def freeze(builder: ChangeBuilder, dataset: NamedNode, version: NamedNode, withheld: tuple[NamedNode, ...]) -> None:
    """Give a version that is being superseded its own copies of the Dataset's columns."""
    copies = {}
    for column in builder.extracted(dataset).nodes(KG.column):
        facts = builder.extracted(column)
        copies[column] = iris.column(version, facts.text(RDFS.label) or "")
        kept = {RDF.type, RDFS.label, KG.position, KG.datatype, KG.unit, KG.dimensions, *_COUNTS, *_VALUES}.difference(
            withheld
        )
        builder.restate(copies[column], [(predicate, facts.one(predicate)) for predicate in kept])
    for schema in _schemas(builder, version):
        attributes = builder.extracted(schema).nodes(KG.attribute)
        builder.restate(schema, [(KG.attribute, copies.get(column, column)) for column in attributes], [KG.attribute])
    # A preview is of the lasting columns, so it needs no watching in versions that have lost them.
    builder.restate(version, (), only=[KG.preview, KG.fileLayout, KG.documentation])
    builder.change.contents.discard(version)


def thaw(builder: ChangeBuilder, version: NamedNode) -> None:
    """Drop the copies of columns from a version that is current again."""
    for schema in _schemas(builder, version):
        for column in builder.extracted(schema).nodes(KG.attribute):
            if column.value.startswith(version.value):
                builder.erase(column)


def freeze_shared(builder: ChangeBuilder, dataset: NamedNode, version: NamedNode) -> None:
    """Give a superseded version of a feed the Schema that all with the same columns share. It has no statistics."""
    columns = signature(builder, dataset)
    empty = [
        name for name, _ in columns if builder.extracted(iris.column(dataset, name)).integer(KG.distinctCount) == 0
    ]
    holder = iris.version(dataset, "schema-" + hashlib.sha256(msgspec.json.encode((columns, empty))).hexdigest()[:12])
    schema, copies = iris.within(holder, "schema", "all"), [iris.column(holder, name) for name, _ in columns]
    for position, (copy, (name, datatype)) in enumerate(zip(copies, columns, strict=True), 1):
        facts: list[Fact] = [(RDFS.label, name), (KG.position, position), (KG.datatype, _datatype_node(datatype))]
        builder.restate(copy, [(RDF.type, KG.Attribute), *facts, (KG.distinctCount, 0 if name in empty else None)])
    for own in _schemas(builder, version):
        builder.erase(own)
    if columns:
        builder.restate(schema, [(RDF.type, KG.Schema), *((KG.attribute, copy) for copy in copies)])
    builder.restate(
        version,
        [(KG.schema, schema if columns else None)],
        only=[KG.schema, KG.schemaVariant, KG.preview, KG.fileLayout],
    )
    builder.change.contents.discard(version)


def withheld_by(statistics: bool, values: bool) -> tuple[NamedNode, ...]:
    """Return the properties that the settings turn off."""
    of_columns = (*_VALUES, *_COUNTS) if not statistics else () if values else _VALUES
    return of_columns if values else (*of_columns, KG.boundingBox)


def withhold(builder: ChangeBuilder, dataset: NamedNode, withheld: tuple[NamedNode, ...]) -> None:
    """Take what the settings turn off from the frozen copies and the summaries of earlier versions too."""
    for version in builder.view.subjects(PROV.specializationOf, dataset) if withheld else ():
        builder.restate(version, (), only=(KG.preview, KG.bagOfWords, KG.documentation, *withheld))
        for schema in builder.extracted(version).nodes(KG.schema):
            for column in builder.extracted(schema).nodes(KG.attribute):
                if column.value.startswith(version.value):
                    builder.restate(column, (), only=withheld)


def _schemas(builder: ChangeBuilder, version: NamedNode) -> set[NamedNode]:
    facts = builder.extracted(version)
    return {*facts.nodes(KG.schema), *facts.nodes(KG.schemaVariant)}


def _documented(builder: ChangeBuilder, node: NamedNode, column: Column) -> list[Fact]:
    """Keep the description that was read from another file, unless this one gives its own."""
    if column.description or builder.is_blank(node) or KG.describedIn not in (facts := builder.extracted(node)):
        return []
    return [(link, value) for link in (DCT.description, KG.describedIn) for value in facts[link]]


def _column_facts(column: Column, position: int) -> list[Fact]:
    datatype = _datatype_node(column.datatype)
    facts: list[Fact] = [
        (RDF.type, KG.Attribute),
        (RDFS.label, column.name),
        (KG.position, position),
        (KG.datatype, datatype),
        (KG.nullCount, column.nulls),
        (KG.distinctCount, column.distinct),
        (KG.minimum, None if column.minimum is None else Literal(column.minimum, datatype=datatype)),
        (KG.maximum, None if column.maximum is None else Literal(column.maximum, datatype=datatype)),
    ]
    if column.frequent:
        facts.append((KG.frequentValues, msgspec.json.encode(column.frequent).decode()))
    if column.primary_key or column.references or column.key_numbers:
        facts += [(KG.primaryKey, Literal(True))] if column.primary_key else []
        facts += [(KG.references, iris.column(NamedNode(table), key)) for table, key in column.references]
        facts += [(KG.keyNumber, number) for number in column.key_numbers]
    if column.unit or column.description or column.dimensions:
        facts += [(KG.unit, column.unit), (DCT.description, column.description), (KG.dimensions, column.dimensions)]
    return facts


@cache
def _datatype_node(datatype: str) -> NamedNode:
    return NamedNode(XSD.IRI + datatype)
