"""Whole regions of metadata in one call: the high level of the MOSES API."""

from collections.abc import Callable
from contextlib import suppress

from pyoxigraph import NamedNode

from kg.api.records import Created, CreatedObject, NewObject, NewOperation, NewSchema
from kg.endpoint.routing import Call, Routes
from kg.explore.names import find_dataset
from kg.ingest.records import regions
from kg.ingest.records.elements import node_named
from kg.model.change import Change
from kg.model.errors import BadInput
from kg.rdf.ids import id_of
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

routes = Routes()


@routes.add("POST", "/api/metadata/object", "write", 201)
def post_object(call: Call, body: NewObject) -> CreatedObject:
    """Report a new state of the data at a location: its Dataset, and a new current Object."""
    version = _store(call, lambda view: regions.describe_object(view, body))
    return CreatedObject(version.id, version.iri, version.warnings, dataset=id_of(regions.dataset_at(body.location)))


@routes.add("POST", "/api/metadata/schema", "write", 201)
def post_schema(call: Call, body: NewSchema) -> Created:
    """Report the Schema of a Dataset's current Object."""
    return _store(call, lambda view: regions.describe_schema(view, _named(view, body.dataset), body))


@routes.add("POST", "/api/metadata/operation", "write", 201)
def post_operation(call: Call, body: NewOperation) -> Created:
    """Report an Operation, with its type, agent, inputs and outputs."""

    def describe(view: GraphView) -> regions.Region:
        inputs, outputs = ([_named(view, name) for name in names] for names in (body.inputs, body.outputs))
        return regions.describe_operation(view, body, inputs, outputs)

    return _store(call, describe)


def _named(view: GraphView, name: str) -> NamedNode:
    """An Object, Source or Dataset by id or IRI, or a Dataset by any of its other names."""
    with suppress(BadInput):
        node = node_named(name)
        if any(view.has(node, RDF.type, kind) for kind in (KG.Object, KG.Source, KG.Dataset)):
            return node
    return find_dataset(view, name)


def _store(call: Call, describe: Callable[[GraphView], regions.Region]) -> Created:
    described = []

    def draft(view: GraphView) -> Change:
        node, change = describe(view)
        described.append(node)
        return change

    receipt = call.services.writer.commit(call.caller, draft)
    return Created(id_of(described[-1]), described[-1].value, receipt.warnings)
