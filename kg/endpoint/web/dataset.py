"""Shows the page of a Dataset."""

import math
from contextlib import suppress
from typing import Any, Literal

from flask import Response
from pyoxigraph import NamedNode

from kg.api.explanation import FactName
from kg.api.lineage import FAILED
from kg.api.profile import ColumnProfile, DatasetProfile
from kg.endpoint.routes.suggestions import suggestions_for
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.editing import may_edit
from kg.endpoint.web.keys import key_diagram
from kg.endpoint.web.rendering import render
from kg.endpoint.web.resource import rdf_if_preferred
from kg.endpoint.web.search import Page, page_of
from kg.explore.facts import explain
from kg.explore.lineage.readers import readers_of
from kg.explore.names import find_dataset_or_folder
from kg.explore.notes import note_changes
from kg.explore.overview import summarise
from kg.explore.profile.folders import profile_place
from kg.explore.profile.origins import Sourced, origin_in
from kg.explore.profile.partitions import list_partitions
from kg.explore.profile.versions import diff
from kg.explore.related.composite_keys import composite_keys
from kg.explore.related.joins import joins_of
from kg.index.indexes import Indexes
from kg.model.caller import ANONYMOUS, Caller
from kg.model.errors import NotFound
from kg.rdf import iris
from kg.rdf.vocabulary import DCAT, KG, PROV, RDF
from kg.store.graph.view import GraphView

routes = Routes()
_COLUMNS, _RELATED, _WORDS, _SIZES, _PARTITIONS = 100, 10, 60, 6, 50
_SUGGESTED, _READERS, _CHANGES = 3, 20, 200
Stated = tuple[str, str, str, str]
"""The origin, subject, predicate and object of a stored link."""


@routes.add("GET", "/dataset", "read")
def dataset(
    call: Call,
    iri: str,
    tab: Literal["overview", "related", "terms", "versions", "partitions"] = "overview",
    find: str = "",
    page: Page = 1,
    old: str | None = None,
    new: str | None = None,
) -> Response:
    from kg.explore.search.documents import folders_of

    view = call.view
    node = find_dataset_or_folder(view, call.services.indexes.paths, iri)
    if rdf := rdf_if_preferred(call, node):
        return rdf
    call.services.state.usage.record(call.caller, "view", node)
    profile = profile_place(view, call.services.explainer, call.services.indexes.paths, node)
    is_folder = not view.has(node, RDF.type, KG.Dataset)
    tab = "overview" if is_folder else tab
    if tab == "overview":
        values = _overview(call, profile, find, page)
    elif tab == "terms":
        values = _terms(call, profile, page)
    elif tab == "partitions":
        listed = list_partitions(view, node, _PARTITIONS, (page - 1) * _PARTITIONS)
        values = {"partitions": listed, "page": page, "pages": -(-listed.total // _PARTITIONS)}
    else:
        values = _related(view, call.services.indexes, node) if tab == "related" else _versions(view, profile, old, new)
    return render(
        call,
        f"dataset_{tab}.html",
        d=profile,
        tab=tab,
        is_folder=is_folder,
        has_partitions=any(view.has(NamedNode(part.iri), RDF.type, KG.DataUnit) for part in profile.parts[:1]),
        json_ld=_json_ld(call, node) if tab == "overview" and not (is_folder or profile.deleted) else None,
        home=call.view.catalogs().of(node),
        folders=folders_of(profile.path or profile.iri),
        may_edit=may_edit(view, node),
        missing=view.describe(node).texts(KG.missingFacet),
        label=lambda iri: view.label(NamedNode(iri)),
        summary=lambda iri: summarise(view, NamedNode(iri)),
        **values,
    )


def _json_ld(call: Call, node: NamedNode) -> dict[str, Any] | None:
    """Describe a public Dataset for search engines, from what anyone may read."""
    from kg.explore.publishing.schema_org import schema_org
    from kg.explore.publishing.selection import Selection

    services, public = call.services, call.services.views.public_catalogs()
    if call.view.catalogs().of(node) not in public:
        return None
    view = services.view(Caller(ANONYMOUS, reads=public))
    return schema_org(Selection(view, services.settings(), services.log.source, node.value), parts=False)


def _overview(call: Call, profile: DatasetProfile, find: str, page: int) -> dict[str, Any]:
    view = call.view
    wanted = find.strip().casefold()
    matching = [column for column in profile.columns if wanted in column.name.casefold()]
    pages = -(-len(matching) // _COLUMNS)
    page = max(min(page, pages), 1)
    shown = matching[(page - 1) * _COLUMNS : page * _COLUMNS]
    described: list[DatasetProfile | ColumnProfile] = [profile, *shown]
    node, is_deprecated = NamedNode(profile.iri), profile.stewardship.status == "deprecated"
    return {
        "readers": readers_of(view, node, _READERS) if is_deprecated and profile.category != "folder" else None,
        "changes": note_changes(view, call.services.writer.view(), node, _CHANGES),
        "columns": shown,
        "matching": len(matching),
        "find": find,
        "page": page,
        "pages": pages,
        "page_of": lambda iri: page_of(view, NamedNode(iri)),
        "keys": key_diagram(view, NamedNode(profile.iri)),
        "cloud": _cloud(profile.words),
        "rejected": [
            (each, fact)
            for each in described
            if view.has(NamedNode(each.iri), KG.rejected)
            for fact in explain(view, call.services.explainer, FactName(subject=each.iri))
            if fact.origin == "rejected"
        ],
    }


def _terms(call: Call, profile: DatasetProfile, page: int) -> dict[str, Any]:
    pages = -(-len(profile.columns) // _COLUMNS)
    page = max(min(page, pages), 1)
    shown = [None] * (page == 1) + profile.columns[(page - 1) * _COLUMNS : page * _COLUMNS]
    return {
        "suggested": suggestions_for(call, profile, shown, _SUGGESTED),
        "described": [(profile, None) if each is None else (each, each.name) for each in shown],
        "page": page,
        "pages": pages,
    }


def _cloud(words: list[tuple[str, int]]) -> list[tuple[str, int, int]]:
    """Lay out a word cloud: each word with its count and a size from 1 up, the commonest in the middle."""
    ranked = sorted((pair for pair in words if pair[1] > 0), key=lambda pair: -pair[1])[:_WORDS]
    if not ranked:
        return []
    least = ranked[-1][1]
    span = math.log(ranked[0][1]) - math.log(least) or 1
    sized = [(word, n, 1 + round((_SIZES - 1) * (math.log(n) - math.log(least)) / span)) for word, n in ranked]
    return [*reversed(sized[1::2]), *sized[::2]]


def _related(view: GraphView, indexes: Indexes, node: NamedNode) -> dict[str, Any]:
    from kg.explore.related.similar import alike

    similar = alike(view, indexes, node, _RELATED)
    joins = joins_of(view, indexes, node, 2 * _RELATED)
    ends = [(iris.column(node, join.column), iris.column(NamedNode(join.iri), join.other_column)) for join in joins]
    return {
        "similar": [(each, _stated(view, node, NamedNode(each.iri), KG.duplicateOf, KG.similarTo)) for each in similar],
        "keys": key_diagram(view, node),
        "composite_keys": [
            (key, _stated(view, node if key.foreign_key else NamedNode(key.iri), NamedNode(key.link), KG.compositeKey))
            for key in composite_keys(view, node)[:_RELATED]
        ],
        "joins": [(join, _stated(view, *pair, KG.joinsWith), pair) for join, pair in zip(joins, ends, strict=True)],
    }


def _stated(view: GraphView, one: NamedNode, other: NamedNode, *predicates: NamedNode) -> Stated | None:
    """Find the stored link between two nodes. One that was just measured may have none: only the best are kept."""
    found = [
        (origin_in(quad), subject.value, predicate.value, value.value)
        for predicate in predicates
        for subject, value in ((one, other), (other, one))
        for quad in view.quads(subject, predicate, value)
    ]
    return min(found, key=lambda stated: stated[0] == "inferred", default=None)


def _versions(view: GraphView, profile: DatasetProfile, old: str | None, new: str | None) -> dict[str, Any]:
    compared = None
    if old and new:
        compared = diff(view, old, new)
    else:
        with suppress(NotFound):  # there is one version only
            compared = diff(view, profile.iri, None)
    node, facts = NamedNode(profile.iri), {each.iri: Sourced(view, NamedNode(each.iri)) for each in profile.versions}
    return {
        "compared": compared,
        "breaking": {
            iri
            for iri, version in facts.items()
            if any(view.describe(link).text(KG.breaking) == "true" for link in version.nodes(KG.versionLink))
        },
        "current": view.describe(node).texts(KG.current),
        "failed": {
            iri
            for iri, version in facts.items()
            if any(view.describe(run).text(KG.status) in FAILED for run in version.nodes(PROV.wasGeneratedBy))
        },
        "stable": {iri for iri, version in facts.items() if version.text(KG.stable) == "true"},
        "numbered": {iri: each.origin(KG.semanticVersion) for iri, each in facts.items() if each[KG.semanticVersion]},
        "series": {
            "Earlier": [each.value for each in view.nodes(node, DCAT.previousVersion)],
            "Later": [each.value for each in view.subjects(DCAT.previousVersion, node)],
        },
    }
