"""Serves the MOSES API: nodes, relationships and transactions, and whole regions of metadata in one call."""

from collections.abc import Callable
from contextlib import suppress

from flask import Response
from pyoxigraph import NamedNode

from kg.api.records import (
    Created,
    CreatedObject,
    NewNode,
    NewObject,
    NewOperation,
    NewRelationship,
    NewSchema,
    Node,
    Nodes,
    Relationship,
    Transaction,
)
from kg.api.writes import Written
from kg.endpoint.routing import Call, Routes
from kg.explore.names import find_dataset
from kg.explore.nodes import node_by_id, nodes_by_name, relationship_by_id
from kg.ingest.records import regions
from kg.ingest.records.elements import describe_node, describe_relationship, node_named, store_elements
from kg.model.change import Change
from kg.model.errors import BadInput, NotFound
from kg.model.settings import Positive
from kg.rdf.ids import id_of
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

routes = Routes()


@routes.add("GET", "/api/node/id/<id>", "read")
def get_node(call: Call, id: str) -> Node:
    """Return a node, with the relationships that start at it."""
    return node_by_id(call.view, id)


@routes.add("GET", "/api/node/name/<path:name>", "read")
def get_nodes(call: Call, name: str, limit: Positive = 100) -> Nodes:
    """List the nodes with exactly this label, title or path."""
    return nodes_by_name(call.view, name, limit)


@routes.add("POST", "/api/node", "write", 201)
def post_node(call: Call, body: NewNode) -> Created:
    """Create a node, or say more about one."""
    created, quads = describe_node(body)
    created.warnings = store_elements(call.services.writer, call.caller, quads).warnings
    return created


@routes.add("POST", "/api/node/<transaction>", "write", 202)
def stage_node(call: Call, transaction: str, body: NewNode) -> Created:
    """Add a node to a transaction."""
    created, quads = describe_node(body)
    call.services.transactions.stage(call.caller, transaction, quads)
    return created


@routes.add("GET", "/api/relationship/id/<id>", "read")
def get_relationship(call: Call, id: str) -> Relationship:
    """Return a relationship, with its properties."""
    return relationship_by_id(call.view, id)


@routes.add("POST", "/api/relationship", "write", 201)
def post_relationship(call: Call, body: NewRelationship) -> Created:
    """Create a relationship."""
    created, quads = describe_relationship(body)
    created.warnings = store_elements(call.services.writer, call.caller, quads).warnings
    return created


@routes.add("POST", "/api/relationship/<transaction>", "write", 202)
def stage_relationship(call: Call, transaction: str, body: NewRelationship) -> Created:
    """Add a relationship to a transaction."""
    created, quads = describe_relationship(body)
    call.services.transactions.stage(call.caller, transaction, quads)
    return created


@routes.add("POST", "/api/transaction", "write", 201)
def begin_transaction(call: Call) -> Transaction:
    """Begin a transaction."""
    return call.services.transactions.begin(call.caller)


@routes.add("POST", "/api/transaction/commit/<transaction>", "write")
def commit_transaction(call: Call, transaction: str) -> Written:
    """Validate a transaction and store it whole. If it is refused, it stays open."""
    return call.services.transactions.finish(call.caller, transaction)


@routes.add("DELETE", "/api/transaction/<transaction>", "write", 204)
def roll_back_transaction(call: Call, transaction: str) -> Response:
    """Roll a transaction back."""
    call.services.transactions.roll_back(call.caller, transaction)
    return Response(status=204)


@routes.add("POST", "/api/metadata/object", "write", 201)
def post_object(call: Call, body: NewObject) -> CreatedObject:
    """Report a new state of the data at a location: its Dataset, and a new current Object."""
    version = _store(call, lambda view: regions.describe_object(view, body))
    return CreatedObject(
        version.id, version.iri, version.warnings, dataset=id_of(regions.dataset_at(call.view, body.location))
    )


@routes.add("POST", "/api/metadata/schema", "write", 201)
def post_schema(call: Call, body: NewSchema) -> Created:
    """Report the Schema of a Dataset's current Object."""
    return _store(call, lambda view: regions.describe_schema(view, _named(view, body.dataset), body))


@routes.add("POST", "/api/metadata/operation", "write", 201)
def post_operation(call: Call, body: NewOperation) -> Created:
    """Report an Operation, with its type, agent, inputs and outputs."""

    def describe(view: GraphView) -> regions.Region:
        inputs, outputs = [_named(view, name) for name in body.inputs], [_output(view, name) for name in body.outputs]
        return regions.describe_operation(view, body, inputs, outputs)

    return _store(call, describe)


def _named(view: GraphView, name: str) -> NamedNode:
    """Find an Object, Source or Dataset by id or IRI, or a Dataset by any of its other names."""
    with suppress(BadInput):
        node = node_named(name)
        if any(view.has(node, RDF.type, kind) for kind in (KG.Object, KG.Source, KG.Dataset)):
            return node
    return find_dataset(view, name)


def _output(view: GraphView, name: str) -> NamedNode:
    """Find an output, or name a new Dataset. A bare name that is not known is more likely a slip."""
    try:
        return _named(view, name)
    except NotFound as error:
        if not (name.startswith(("/", "urn:")) or "://" in name):
            raise NotFound(error.cause, f"{error.remedy} Name a new output by its URL or absolute path.") from error
    return regions.dataset_at(view, name)


def _store(call: Call, describe: Callable[[GraphView], regions.Region]) -> Created:
    described = []

    def build(view: GraphView) -> Change:
        node, change = describe(view)
        described.append(node)
        return change

    receipt = call.commit(build)
    return Created(id_of(described[-1]), described[-1].value, receipt.warnings)
