"""Lists the most-used Datasets and one user's history, as far as the caller may read what was used."""

from datetime import UTC, datetime

from pyoxigraph import NamedNode

from kg.api.usage import Interaction, Interactions, UsedDataset, UsedDatasets
from kg.explore.names import path_of
from kg.model.errors import Forbidden
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView
from kg.store.state.usage import Usage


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
