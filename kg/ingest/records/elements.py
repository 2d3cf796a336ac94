"""Single nodes and relationships."""

from uuid import uuid4

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.records import Created, NewNode, NewRelationship
from kg.api.writes import Written
from kg.ingest.ontologies.extensions import check_extension
from kg.ingest.rdf.pushed import pushed_change
from kg.ingest.records.values import expand, node_named, property_quads
from kg.model.caller import Caller
from kg.model.errors import BadInput
from kg.rdf import ids, iris
from kg.rdf.vocabulary import RDF, RDFS
from kg.writer import Writer


def created(node: NamedNode) -> Created:
    return Created(ids.id_of(node), node.value)


def describe_node(record: NewNode) -> tuple[Created, list[Quad]]:
    node = node_named(record.iri) if record.iri else iris.named("entity", uuid4().hex)
    types = [record.type] if isinstance(record.type, str) else record.type
    quads = [*(Quad(node, RDF.type, expand(kind)) for kind in types), *property_quads(node, record.properties)]
    if record.name is not None:
        quads.append(Quad(node, RDFS.label, Literal(record.name)))
    if not quads:
        raise BadInput("the node says nothing", "Give it a `type`, a `name` or `properties`.")
    return created(node), quads


def describe_relationship(record: NewRelationship) -> tuple[Created, list[Quad]]:
    link = node_named(record.source), expand(record.type), node_named(record.target)
    statement, quads = ids.statement_node(link), [Quad(*link)]
    if record.properties:
        parts = zip(("subject", "predicate", "object"), link, strict=True)
        quads += [Quad(statement, NamedNode(RDF.IRI + part), node) for part, node in parts]
        quads += [Quad(statement, RDF.type, expand("rdf:Statement")), *property_quads(statement, record.properties)]
    return Created(ids.id_of(*link), statement.value), quads


def store_elements(writer: Writer, caller: Caller, quads: list[Quad]) -> Written:
    warnings = check_extension(writer.view(caller), quads, [], writer.settings)
    receipt = writer.commit(caller, lambda view: pushed_change(view, quads, []))
    return Written(receipt.added, receipt.removed, warnings + receipt.warnings)
