"""Nodes, relationships and transactions: the low level of the MOSES API."""

from flask import Response

from kg.api.records import Created, NewNode, NewRelationship, Node, Nodes, Relationship, Transaction
from kg.api.writes import Written
from kg.endpoint.routing import Call, Routes
from kg.explore.elements import node_by_id, nodes_by_name, relationship_by_id
from kg.ingest.records.elements import describe_node, describe_relationship, store_elements
from kg.model.settings import Positive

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
