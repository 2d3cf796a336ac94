"""Summarises the lake for its users: what needs attention, what is used most, and who did what."""

from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import islice

from msgspec import Struct
from pyoxigraph import Literal, NamedNode

from kg.api.access import Interaction, Interactions, UsedDataset, UsedDatasets
from kg.explore.health.anomalies import all_anomalies, read_anomaly
from kg.explore.names import path_of
from kg.infer.measures.anomalies.history import newest_of_copies
from kg.model.errors import Forbidden
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDF
from kg.store.graph.view import GraphView
from kg.store.state.usage import Usage

_EXAMINED = 3000
"""How many facts of a kind are looked at, so that the cost does not grow with the lake."""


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


class Concern(Struct):
    iri: str
    name: str
    detail: str


class Concerns(Struct):
    first: list[Concern]
    count: int
    more: bool
    """Whether there may be more than were counted."""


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


def unreadable_files(view: GraphView, limit: int) -> Concerns:
    def detail(version: NamedNode, dataset: NamedNode) -> list[str]:
        return [error.value for error in view.values(version, KG.readError) if view.has(dataset, KG.current, version)]

    return _listed(view, *_found(view, KG.readError, None, detail), limit)


def missing_facets(view: GraphView, limit: int) -> Concerns:
    def detail(node: NamedNode, dataset: NamedNode) -> list[str]:
        return sorted(f"lacks {key.value}" for key in view.values(node, KG.missingFacet))

    return _listed(view, *_found(view, KG.missingFacet, None, detail), limit)


def breaking_changes(view: GraphView, limit: int) -> Concerns:
    """List those that are open anomalies, and others that led to a current version or to the last file of a series."""

    def detail(link: NamedNode, dataset: NamedNode) -> list[str]:
        in_series = [] if view.has(None, DCAT.previousVersion, dataset) else [dataset]
        if not any(view.has(each, KG.versionLink, link) for each in (*view.nodes(dataset, KG.current), *in_series)):
            return []
        statuses = {each.status for each in all_anomalies(view, [dataset]) if each.breaking} - {"mended"}
        is_reviewed = statuses and "open" not in statuses
        return [] if is_reviewed else sorted(change.value for change in view.values(link, KG.schemaChange))

    found, more = _found(view, KG.breaking, Literal(True), detail)
    earlier, heads = defaultdict[NamedNode, list[str]](list), dict[NamedNode, NamedNode]()
    quads = view.quads(None, KG.breaksReaders, None, _EXAMINED)
    for node in sorted({quad.subject for quad in quads if isinstance(quad.subject, NamedNode)}, key=str):
        if view.has(None, KG.openAnomaly, node) and (each := read_anomaly(view, node)):
            dataset = newest_of_copies(view, iris.owner_of(node), heads)
            earlier[dataset].append(f"{each.column} on {each.date}: {each.found}")
    return _listed(view, earlier | found, more or len(quads) == _EXAMINED, limit)


def _found(
    view: GraphView, predicate: NamedNode, value: Term | None, detail: Callable[[NamedNode, NamedNode], list[str]]
) -> tuple[dict[NamedNode, list[str]], bool]:
    quads = view.quads(None, predicate, value, _EXAMINED)
    found: dict[NamedNode, list[str]] = {}
    for node in {quad.subject for quad in quads if isinstance(quad.subject, NamedNode)}:
        if (lines := detail(node, dataset := iris.owner_of(node))) and _is_present(view, dataset):
            found[dataset] = lines
    return found, len(quads) == _EXAMINED


def _listed(view: GraphView, found: dict[NamedNode, list[str]], more: bool, limit: int) -> Concerns:
    first = islice(sorted(found, key=str), limit)
    listed = [Concern(each.value, summarise(view, each).name, "; ".join(found[each])) for each in first]
    return Concerns(listed, len(found), more)


def _is_present(view: GraphView, dataset: NamedNode) -> bool:
    return view.has(dataset, RDF.type) and not any(
        view.has(dataset, end) for end in (PROV.invalidatedAtTime, KG.supersededBy)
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
