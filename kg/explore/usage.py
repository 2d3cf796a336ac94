"""The most-used Datasets, and one user's history, as far as the caller may read what was used."""

import time
from datetime import UTC, datetime

from pyoxigraph import NamedNode

from kg.api.usage import Interaction, Interactions, UsedDataset, UsedDatasets
from kg.explore.names import path_of
from kg.model.errors import Forbidden
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView
from kg.store.state.usage import DAY, Usage

_PAGE = 1000
_MOST_USED = """
SELECT what, sum(action = 'view') AS views, sum(action != 'view') AS changes, count(DISTINCT user), max(time) AS last
FROM usage WHERE time >= ? AND action IN ('view', 'create', 'change')
GROUP BY what ORDER BY views DESC, changes DESC, last DESC, what
"""
_HISTORY = """
SELECT time, rowid, action, what FROM usage WHERE user = ? AND time >= ? AND (time, rowid) < (?, ?)
ORDER BY time DESC, rowid DESC LIMIT ?
"""


def most_used(view: GraphView, usage: Usage, days: float | None, limit: int) -> UsedDatasets:
    """By views, and then by changes."""
    results: list[UsedDataset] = []
    for iri, views, changes, users, last in usage.select(_MOST_USED, _since(days)):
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
    before = (float("inf"), 0)
    while len(results) < limit and (rows := usage.select(_HISTORY, user, _since(days), *before, _PAGE)):
        before = rows[-1][:2]
        for when, _, action, what in rows:
            entry = Interaction(time=_moment(when), user=user, action=action)
            if action in ("sign-in", "search"):
                entry.text = what or None
            elif view.caller.admin or view.has(NamedNode(what)):
                entry.iri, entry.path = what, path_of(view, NamedNode(what))
            else:
                continue
            results.append(entry)
    return Interactions(results[:limit])


def _since(days: float | None) -> float:
    return time.time() - days * DAY if days else 0


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
