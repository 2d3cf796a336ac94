"""Gives the statements that set and remove owners, a status and a successor."""

from collections.abc import Iterator
from typing import get_args

from pyoxigraph import Literal, NamedNode

from kg.api.stewardship import Status
from kg.api.writes import NoteEdit
from kg.ingest.rdf.agents import Agents, name_and_contact
from kg.ingest.rdf.pushed import pushed_statements
from kg.model.errors import BadInput
from kg.model.notation import iri
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, RDF
from kg.store.catalogs.resolver import is_location
from kg.store.graph.glossary import name_key
from kg.store.graph.notes import agent_name
from kg.store.graph.view import GraphView
from kg.values.closure import closure


def stewardship_additions(
    view: GraphView, agents: Agents, entity: NamedNode, tags: NoteEdit, warnings: list[str]
) -> Iterator[Statement]:
    is_rated = tags.status is not None or tags.successor is not None
    if (tags.owners or is_rated) and iris.owner_of(entity) != entity:
        raise BadInput("a column or a version has no owner or status of its own", "Give that to its Dataset.")
    if is_rated and not (view.has(entity, RDF.type, KG.Dataset) or _is_folder(view, entity)):
        raise BadInput(f"only a Dataset or a folder has a status, and {entity} is neither", "Name one of those.")
    owners = _owners(view, entity)
    for text in tags.owners:
        name, contact = name_and_contact(text)
        known = owners.get(name_key(name)) if contact is None else None
        yield entity, KG.owner, known or agents.named(text)
    status = None if tags.status is None else _status(tags.status)
    if status:
        yield entity, KG.dataStatus, Literal(status)
    if tags.successor is not None:
        if (status or (None if tags.remove_status else view.text(entity, KG.dataStatus))) != "deprecated":
            raise BadInput("only deprecated data has a successor", "Set the status to deprecated as well.")
        successor = iri(tags.successor)
        if entity in closure([successor], lambda each: view.nodes(each, KG.successor)) or entity == successor:
            raise BadInput(f"{entity} would be its own successor", "Name what is to be used in its place.")
        if view.has(successor, KG.dataStatus, Literal("deprecated")):
            warnings.append(f"the successor {successor} is deprecated too")
        yield entity, KG.successor, successor


def stewardship_removals(view: GraphView, entity: NamedNode, tags: NoteEdit) -> Iterator[tuple[str, list[Statement]]]:
    for text in tags.remove_owners:
        owner = _owners(view, entity).get(name_key(name_and_contact(text)[0]))
        yield f"owner {text!r}", pushed_statements(view, entity, KG.owner, owner) if owner else []
    if tags.remove_status:
        yield "status", pushed_statements(view, entity, KG.dataStatus)
    if tags.remove_successor or (_is_revived(tags) and view.has(entity, KG.successor)):
        yield "successor", pushed_statements(view, entity, KG.successor)


def unreadable_successors(view: GraphView, entity: NamedNode, tags: NoteEdit) -> list[Statement]:
    """Return the link that an edit ends, if it leads to data that the caller may not read. It must not be shown."""
    if view.graphs is None or not (tags.successor or tags.remove_successor or _is_revived(tags)):
        return []
    links = pushed_statements(view.unrestricted(), entity, KG.successor)
    return [link for link in links if not view.has(*link) and link[2].value != tags.successor]


def _is_revived(tags: NoteEdit) -> bool:
    return tags.remove_status if tags.status is None else _status(tags.status) != "deprecated"


def _owners(view: GraphView, entity: NamedNode) -> dict[str, NamedNode]:
    return {name_key(agent_name(view, each)): each for each in view.nodes(entity, KG.owner)}


def _is_folder(view: GraphView, node: NamedNode) -> bool:
    return view.has(node, RDF.type, KG.Folder) or (is_location(node) and not view.has(node, RDF.type))


def _status(text: str) -> str:
    if (status := name_key(text)) not in get_args(Status):
        raise BadInput(f"the status cannot be {text!r}", "Use certified or deprecated.")
    return status
