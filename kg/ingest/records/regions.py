"""Describes the Objects, schemas, Operations and Representations that a program reports.

What it reports of the data itself counts as extracted, like a crawl's findings. Were it pushed, it would outrank every
later crawl of that location, and the Dataset would stay at the reported version for ever.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import partial
from uuid import uuid4

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.profile import NewRepresentation
from kg.api.records import NewObject, NewOperation, NewSchema
from kg.ingest.describe import schemas
from kg.ingest.describe.builder import ChangeBuilder, Fact
from kg.ingest.rdf.pushed import pushed_change, pushed_statements
from kg.ingest.records.elements import expand, node_named, property_quads
from kg.model.change import Change
from kg.model.errors import BadInput, Conflict, NotFound
from kg.model.notation import iri
from kg.rdf import iris
from kg.rdf.locations import name_of, normalise
from kg.rdf.terms import Statement, Term, moment
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS, XSD
from kg.store.graph.view import GraphView
from kg.values.closure import closure

Region = tuple[NamedNode, Change]
"""The node that was described, and the Change that does it."""


def dataset_at(view: GraphView, location: str) -> NamedNode:
    if ":" not in location and not location.startswith("/"):
        raise BadInput(f"the location {location!r} is relative", "Give an absolute path or a URL.")
    is_place = "/" in location and not location.startswith("urn:")
    return view.forwarding().node(iri(normalise(location) if is_place else location))


def describe_object(view: GraphView, record: NewObject) -> Region:
    """Describe a new Object, unless the checksum is that of the current one."""
    builder, dataset = ChangeBuilder(view), dataset_at(view, record.location)
    current, stored = _reported_version(builder, dataset), builder.extracted(dataset)
    if current and record.checksum and record.checksum == builder.extracted(current).text(KG.checksum):
        version = current
    else:
        version = iris.version(dataset, uuid4().hex[:12])
        if current:
            schemas.freeze(builder, dataset, current, ())
            schemas.describe_columns(builder, dataset, None)
            builder.restate(dataset, (), only=[KG.column])
        facts: list[Fact] = [
            (RDF.type, KG.Object),
            (PROV.specializationOf, dataset),
            (KG.isVersionOf, current),
            (KG.format, record.format),
            (KG.size, record.size),
            (KG.checksum, record.checksum),
            (KG.rowCount, record.rows),
            (DCT.modified, moment(record.modified or datetime.now(UTC))),
        ]
        builder.restate(version, facts)
        builder.emit("dataset.updated" if current else "dataset.created", dataset)
    place: list[Fact] = [
        (RDF.type, KG.Dataset),
        (RDFS.label, record.name or stored.one(RDFS.label) or name_of(dataset.value)),
        (KG.catalog, builder.catalog_of(dataset)),
        (KG.current, version),
        (KG.area, builder.named(KG.Area, "area", record.area)),
        (KG.objectType, builder.named(KG.ObjectType, "object-type", record.object_type)),
        *((KG.project, builder.named(KG.Project, "project", name)) for name in record.projects),
    ]
    given = {predicate for predicate, value in place if value is not None}
    builder.restate(dataset, place, only={*given, PROV.invalidatedAtTime})
    return version, _with_pushed(builder, property_quads(dataset, record.properties))


def describe_schema(view: GraphView, dataset: NamedNode, record: NewSchema) -> Region:
    builder = ChangeBuilder(view)
    version = _reported_version(builder, dataset)
    if version is None:
        raise NotFound(f"no Object has been reported for {dataset}", "Send one to /api/metadata/object first.")
    columns = {iris.column(dataset, attribute.name): attribute for attribute in record.attributes}
    if len(columns) < len(record.attributes):
        raise BadInput("two attributes have the same name", "Give each its own.")
    stored = schemas.signature(builder, dataset)
    if stored and stored != [(attribute.name, attribute.datatype) for attribute in record.attributes]:
        cause = f"the current Object of {dataset} has another schema, and an Object's schema never changes"
        raise Conflict(cause, "Send the new version to /api/metadata/object first.")
    for position, (column, attribute) in enumerate(columns.items(), 1):
        datatype = NamedNode(XSD.IRI + attribute.datatype)
        facts: list[Fact] = [(RDFS.label, attribute.name), (KG.position, position), (KG.datatype, datatype)]
        builder.restate(column, [(RDF.type, KG.Attribute), *facts])
    schema = iris.within(version, "schema", "all")
    builder.restate(schema, [(RDF.type, KG.Schema), *((KG.attribute, column) for column in columns)])
    builder.restate(version, [(KG.schema, schema)], only=[KG.schema])
    builder.restate(dataset, [(KG.column, column) for column in columns], only=[KG.column])
    if not stored:
        builder.emit("schema.changed", dataset)
    notes = (quad for column, attribute in columns.items() for quad in property_quads(column, attribute.properties))
    return schema, _with_pushed(builder, notes)


def describe_operation(
    view: GraphView, record: NewOperation, inputs: list[NamedNode], outputs: list[NamedNode]
) -> Region:
    run = node_named(record.iri) if record.iri else iris.named("operation", uuid4().hex)
    quads = [Quad(run, RDF.type, KG.Operation), Quad(run, KG.status, Literal(record.status))]
    quads += property_quads(run, record.properties)
    if record.name:
        quads.append(Quad(run, RDFS.label, Literal(record.name)))
    for predicate, when in ((expand("prov:startedAtTime"), record.started), (PROV.endedAtTime, record.ended)):
        if when:
            quads.append(Quad(run, predicate, moment(when)))
    for predicate, kind, word, name in (
        (KG.operationType, KG.OperationType, "operation-type", record.operation_type),
        (PROV.wasAssociatedWith, KG.Agent, "agent", record.agent),
    ):
        if name:
            node = iris.named(word, name)
            quads += [Quad(run, predicate, node), Quad(node, RDF.type, kind), Quad(node, RDFS.label, Literal(name))]
    quads += [Quad(run, KG.input if view.has(node, RDF.type, KG.Dataset) else KG.readsFrom, node) for node in inputs]
    quads += [Quad(run, *_written(view, run, node)) for node in outputs]
    return run, pushed_change(view, quads, [])


def _written(view: GraphView, run: NamedNode, node: NamedNode) -> tuple[NamedNode, NamedNode]:
    """Link a run to an output: for a Dataset, to the Object just reported. If there is none, its times decide."""
    for version in view.nodes(node, KG.current):
        reported = view.has(version, DCT.modified) and not view.has(version, KG.storage)
        if reported and set(view.subjects(KG.writesTo, version)) <= {run}:
            return KG.writesTo, version
    return KG.writesTo if any(view.has(node, RDF.type, kind) for kind in (KG.Object, KG.Source)) else KG.output, node


def _reported_version(builder: ChangeBuilder, dataset: NamedNode) -> NamedNode | None:
    facts = builder.extracted(dataset)
    if facts.one(KG.path):
        cause = f"{dataset} is crawled, so its versions and schemas come from its bytes"
        raise Conflict(cause, "Crawl it again, and send any further properties to /api/node.")
    return facts.node(KG.current)


def _with_pushed(builder: ChangeBuilder, quads: Iterable[Quad]) -> Change:
    change = pushed_change(builder.view, list(quads), [])
    change.add += builder.change.add
    change.remove += builder.change.remove
    change.events = list(dict.fromkeys([*builder.change.events, *change.events]))
    return change


def representation_change(view: GraphView, dataset: NamedNode, new: NewRepresentation) -> Change:
    """Describe a Representation of the current version. It replaces one of its name, whose derivatives stay."""
    if not new.name.strip() or not new.transformation.strip():
        raise BadInput("a representation needs a name and a transformation", "Say what it is and how it is made.")
    version = next(iter(view.nodes(dataset, KG.current)), None)
    if version is None:
        raise NotFound(f"{dataset} has no current version", "Crawl it, or record a run that writes it.")
    tree = _tree(view, version)
    named = {label.value: node for node in tree[1:] for label in view.values(node, RDFS.label)}
    node = named.get(new.name) or iris.within(version, "representation", new.name)
    source = version if new.made_from is None else named.get(new.made_from)
    if source is None:
        raise NotFound(f"the current version has no representation {new.made_from!r}", "`kg show` lists them.")
    if source in _tree(view, node):
        raise Conflict(f"{new.name!r} would be made from itself", "Representations form a tree under their version.")
    process = iris.within(node, "transformation", "1")
    facts: list[tuple[NamedNode, NamedNode, Term | str | int | None]] = [
        (node, RDF.type, KG.Representation),
        (node, RDFS.label, new.name),
        (node, KG.representationOf, source),
        (node, KG.transformation, process),
        (node, KG.onDemand, new.location is None),
        (node, PROV.atLocation, None if new.location is None else _location(new.location)),
        (node, KG.format, new.format),
        (node, KG.size, new.size),
        (process, RDF.type, KG.OperationType),
        (process, RDFS.label, new.transformation),
        (process, DCT.description, new.transformation),
        (process, KG.sourceCode, new.script),
    ]
    old: list[Statement] = [each for s, p, _ in facts for each in pushed_statements(view, s, p)]
    add = [Quad(s, p, Literal(v) if isinstance(v, str | int) else v) for s, p, v in facts if v is not None]
    return pushed_change(view, add, [Quad(*statement) for statement in old])


def _tree(view: GraphView, root: NamedNode) -> list[NamedNode]:
    return closure([root], partial(view.subjects, KG.representationOf))


def _location(text: str) -> NamedNode:
    if not text.startswith("/") and ":" not in text:
        raise BadInput(f"{text!r} is no location", "Give an absolute path or a URL.")
    try:
        return iri(normalise(text))
    except ValueError as error:
        raise BadInput(f"{text!r} is no location: {error}", "Give an absolute path or a URL.") from error
