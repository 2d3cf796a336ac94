"""Summarises the lake for its users: what a node is, what is used most, and who did what."""

from datetime import UTC, datetime

from msgspec import Struct
from pyoxigraph import NamedNode

from kg.api.access import Interaction, Interactions, UsedDataset, UsedDatasets
from kg.explore.names import path_of
from kg.model.errors import Forbidden
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDF
from kg.store.graph.view import GraphView
from kg.store.state.usage import Usage


class NodeSummary(Struct, kw_only=True):
    iri: str
    name: str
    """Its path, if it has one."""
    description: str | None
    keywords: list[str]
    format: str | None
    rows: int | None
    size: int | None
    modified: str | None
    status: str | None
    unreadable: bool
    has_parts: bool


def summarise(view: GraphView, node: NamedNode) -> NodeSummary:
    facts = view.describe(node)
    state = view.describe(current) if (current := facts.node(KG.current)) else facts
    return NodeSummary(
        iri=node.value,
        name=facts.text(KG.path) or view.label(node),
        description=facts.text(DCT.description),
        keywords=facts.texts(DCAT.keyword),
        format=state.text(KG.format),
        rows=state.integer(KG.rowCount),
        size=state.integer(KG.size),
        modified=state.text(DCT.modified) or facts.text(PROV.startedAtTime),
        status=facts.text(KG.status),
        unreadable=bool(state[KG.readError]),
        has_parts=view.has(None, KG.partOf, node),
    )


def most_used(view: GraphView, usage: Usage, days: float | None, limit: int) -> UsedDatasets:
    """Rank Datasets by views, and then by changes."""
    results: list[UsedDataset] = []
    for iri, views, changes, users, last in usage.totals(days):
        if len(results) == limit:
            break
        if view.has(node := NamedNode(iri), RDF.type, KG.Dataset):
            path, when = path_of(view, node), _moment(last)
            results.append(UsedDataset(iri=iri, path=path, views=views, changes=changes, users=users, last_used=when))
    return UsedDatasets(results)


def history_of(view: GraphView, usage: Usage, user: str | None, days: float | None, limit: int) -> Interactions:
    user = user or view.caller.name
    if user != view.caller.name and not view.caller.admin:
        raise Forbidden(f"{view.caller.name} may not see what another user did", "Ask an administrator.")
    results: list[Interaction] = []
    for when, action, what in usage.history(user, days):
        if len(results) == limit:
            break
        entry = Interaction(time=_moment(when), user=user, action=action)
        if action in ("sign-in", "search"):
            entry.text = what or None
        elif view.caller.admin or view.has(NamedNode(what)):
            entry.iri, entry.path = what, path_of(view, NamedNode(what))
        else:
            continue
        results.append(entry)
    return Interactions(results)


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
