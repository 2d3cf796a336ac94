"""Shows the page of a Dataset."""

import math
from functools import partial
from typing import Annotated, Any, Literal

from flask import Response, request
from msgspec import Meta
from pyoxigraph import NamedNode

from kg.api.profile import DatasetProfile
from kg.api.stewardship import NoteChanges
from kg.endpoint.routes.suggestions import suggestions_for
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.dataset_health import USUAL_SPAN, health_tab, standing_of
from kg.endpoint.web.dataset_loading import loading_of
from kg.endpoint.web.dataset_versions import versions_tab
from kg.endpoint.web.editing import may_edit
from kg.endpoint.web.keys import key_diagram
from kg.endpoint.web.naming import named_node
from kg.endpoint.web.paging import paged
from kg.endpoint.web.rendering import render
from kg.endpoint.web.resource import rdf_if_preferred
from kg.endpoint.web.search import Page, page_of
from kg.explore.facts import rejections_about
from kg.explore.lineage.readers import readers_of
from kg.explore.names import find_dataset_or_folder, path_of
from kg.explore.notes import note_changes
from kg.explore.overview import summarise
from kg.explore.profile.folders import profile_place
from kg.explore.profile.origins import origin_in
from kg.explore.profile.outside_links import outside_links
from kg.explore.profile.partitions import list_partitions
from kg.explore.related.composite_keys import composite_keys
from kg.explore.related.joins import joins_of
from kg.index.indexes import Indexes
from kg.model.caller import ANONYMOUS, Caller
from kg.model.notation import written
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.notes import notes_of
from kg.store.graph.view import GraphView

routes = Routes()
_COLUMNS, _WORDS, _SIZES, _PARTITIONS = 100, 60, 6, 50
_SUGGESTED, _LISTED, _MOST_LISTED = 3, 20, 2000
Limit = Annotated[int, Meta(ge=1, le=_MOST_LISTED)]
Stated = tuple[str, str, str, str]
"""The origin, subject, predicate and object of a stored link."""


@routes.add("GET", "/dataset", "read")
def dataset(
    call: Call,
    iri: str,
    tab: Literal["overview", "health", "related", "terms", "versions", "partitions"] = "overview",
    find: str = "",
    page: Page = 1,
    limit: Limit = _LISTED,
    old: str | None = None,
    new: str | None = None,
    column: str = "",
    span: Limit = USUAL_SPAN,
) -> Response:
    view = call.view
    node = find_dataset_or_folder(view, call.services.indexes.paths, iri)
    if rdf := rdf_if_preferred(call, node):
        return rdf
    call.services.state.usage.record(call.caller, "view", node)
    profile = profile_place(view, call.services.explainer, call.services.indexes.paths, node)
    tab = tab if view.has(node, RDF.type, KG.Dataset) else "overview"
    if tab == "overview":
        values = _overview(call, profile, find, page, limit)
    elif tab == "health":
        values = health_tab(view, profile, column or None, span, page)
    elif tab == "related":
        values = _related(view, call.services.indexes, node, limit)
    elif tab == "terms":
        values = _terms(call, profile, page)
    elif tab == "versions":
        values = versions_tab(view, profile, old, new, page)
    else:
        listed = list_partitions(view, node, _PARTITIONS, (page - 1) * _PARTITIONS)
        values = {"partitions": listed, "page": page, "pages": -(-listed.total // _PARTITIONS)}
    return render_dataset(call, profile, tab, limit=limit, longer=min(5 * limit, _MOST_LISTED), **values)


def render_dataset(call: Call, profile: DatasetProfile, tab: str, **values: Any) -> Response:
    """Render one tab, below what all tabs show."""
    from kg.explore.search.documents import folders_of

    view, node = call.view, NamedNode(profile.iri)
    is_folder = not view.has(node, RDF.type, KG.Dataset)
    return render(
        call,
        f"dataset_{tab}.html",
        d=profile,
        tab=tab,
        is_folder=is_folder,
        has_partitions=any(view.has(NamedNode(part.iri), RDF.type, KG.DataUnit) for part in profile.parts[:1]),
        json_ld=_json_ld(call, node) if tab == "overview" and not (is_folder or profile.deleted) else None,
        home=view.catalogs().of(node),
        folders=folders_of(_place_in_tree(call.view, profile)),
        may_edit=may_edit(view, node),
        missing=view.describe(node).texts(KG.missingFacet),
        label=lambda iri: view.label(NamedNode(iri)),
        summary=lambda iri: summarise(view, NamedNode(iri)),
        links_of=lambda of: outside_links(view, NamedNode(of.iri), [*of.terms, *of.implied_terms]),
        named=partial(named_node, view),
        written=written,
        **values,
    )


def _place_in_tree(view: GraphView, profile: DatasetProfile) -> str:
    """Return the path under which Browse files it. A folder has none of its own, but what it holds does."""
    for part in profile.parts[:1] if profile.category == "folder" else ():
        if path := path_of(view, NamedNode(part.iri)):
            return path.removesuffix(part.name).rstrip("/")
    return profile.path or profile.iri


def _json_ld(call: Call, node: NamedNode) -> dict[str, Any] | None:
    """Describe a public Dataset for search engines, from what anyone may read."""
    from kg.explore.publishing.schema_org import schema_org
    from kg.explore.publishing.selection import Selection

    services, public = call.services, call.services.views.public_catalogs()
    if call.view.catalogs().of(node) not in public:
        return None
    view = services.view(Caller(ANONYMOUS, reads=public))
    return schema_org(Selection(view, services.settings(), services.log.source, node.value), parts=False)


def _overview(call: Call, profile: DatasetProfile, find: str, page: int, limit: int) -> dict[str, Any]:
    view, node, wanted = call.view, NamedNode(profile.iri), find.strip().casefold()
    is_dataset, is_deprecated = view.has(node, RDF.type, KG.Dataset), profile.stewardship.status == "deprecated"
    changes = note_changes(view, call.services.writer.view(), node, limit + 1).results
    server = (call.services.settings().network.public_url or request.host_url).rstrip("/")
    return {
        "standing": standing_of(view, node) if is_dataset else None,
        "loading": loading_of(view, node, server) if is_dataset else None,
        "readers": readers_of(view, node, limit) if is_deprecated and is_dataset else None,
        "changes": NoteChanges(changes[:limit]),
        "changes_cut": len(changes) > limit,
        "columns": paged([each for each in profile.columns if wanted in each.name.casefold()], page, _COLUMNS),
        "find": find,
        "seen": lambda iri: {"description": notes_of(view, NamedNode(iri)).get("description", [])},
        "page_of": lambda iri: page_of(view, NamedNode(iri)),
        "keys": key_diagram(view, node),
        "cloud": _cloud(profile.words),
        "rejected": rejections_about(view, node),
    }


def _terms(call: Call, profile: DatasetProfile, page: int) -> dict[str, Any]:
    columns = paged(profile.columns, page, _COLUMNS)
    shown = [*[None] * (columns.page == 1), *columns.shown]
    return {
        "suggested": suggestions_for(call, profile, shown, _SUGGESTED),
        "described": [(profile, None) if each is None else (each, each.name) for each in shown],
        "page": columns.page,
        "pages": columns.pages,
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


def _related(view: GraphView, indexes: Indexes, node: NamedNode, limit: int) -> dict[str, Any]:
    from kg.explore.related.similar import aligned, alike

    similar = aligned(view, indexes, node, alike(view, indexes, node, limit + 1))
    joins = joins_of(view, indexes, node, limit + 1)
    keys = composite_keys(view, node)
    cut = {"similar": len(similar) > limit, "joins": max(len(joins), len(keys)) > limit}
    similar, joins = similar[:limit], joins[:limit]
    ends = [(iris.column(node, join.column), iris.column(NamedNode(join.iri), join.other_column)) for join in joins]
    return {
        "similar": [(each, _stated(view, node, NamedNode(each.iri), KG.duplicateOf, KG.similarTo)) for each in similar],
        "cut": cut,
        "rejected": rejections_about(view, node),
        "keys": key_diagram(view, node),
        "composite_keys": [
            (key, _stated(view, node if key.foreign_key else NamedNode(key.iri), NamedNode(key.link), KG.compositeKey))
            for key in keys[:limit]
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
