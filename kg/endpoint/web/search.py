"""Shows search results and the folder tree. They need tantivy, which is loaded on first use."""

from collections.abc import Iterator
from typing import Annotated

from flask import Response
from msgspec import Meta, Struct
from pyoxigraph import NamedNode

from kg.api.filters import Filter, Match, Search, parse_search
from kg.api.search import FacetCount, Reason
from kg.display.names import told_apart
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.rendering import render
from kg.explore import overview
from kg.explore.names import find_dataset
from kg.explore.profile.dataset import parts_of
from kg.model.errors import BadInput, Conflict, NotFound
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

routes = Routes()
Page = Annotated[int, Meta(ge=1, le=1_000_000)]
_HITS, _ENTRIES = 20, 100
_PAGES = {KG.Dataset: "/dataset", KG.Folder: "/dataset", KG.Operation: "/run", KG.OperationType: "/process"}


class FacetOption(Struct):
    """A value of a facet, and the search that choosing it, or letting go of it, leads to."""

    value: str
    count: int
    chosen: bool
    search: str


@routes.add("GET", "/search", "read")
def search(call: Call, q: str = "", page: Page = 1, match: Match = "best") -> Response:
    from kg.explore.search.hits import find

    try:
        asked = parse_search(q)
        views = call.services.state.usage.recent_views()
        hits = find(call.view, call.services.indexes, asked, _HITS, (page - 1) * _HITS, match=match, views=views)
    except (BadInput, NotFound, Conflict) as refusal:
        return render(call, "search.html", status=refusal.status, q=q, refusal=refusal)
    if q.strip() and page == 1:
        call.services.state.usage.record(call.caller, "search", q)
    return render(
        call,
        "search.html",
        q=q,
        refusal=None,
        total=hits.total,
        partial=hits.partial,
        notice=hits.notice,
        strict={"match": match} if match == "all" else {},
        superseded=hits.superseded,
        with_older=_toggled(asked, Filter("is", ("present", "superseded"))),
        results=[(hit, *_named(call.view, NamedNode(hit.iri))) for hit in hits.results],
        places=told_apart({hit.iri: hit.path or hit.iri for hit in hits.results}),
        facets={name: [_option(asked, each) for each in counts] for name, counts in hits.facets.items() if counts},
        filters=[(str(each), _toggled(asked, each)) for each in asked.filters],
        page=page,
        pages=-(-hits.total // _HITS),
        stretches=_highlights,
    )


@routes.add("GET", "/browse", "read")
def browse(call: Call, catalog: str = "", folder: str = "", dataset: str = "", page: Page = 1) -> Response:
    from kg.explore.search.documents import folders_of
    from kg.explore.search.tree import catalog_sizes, level

    view, offset = call.view, (page - 1) * _ENTRIES
    if dataset:
        parts = parts_of(view, find_dataset(view, dataset), 100 * _ENTRIES)
        shown = [_named(view, NamedNode(part.iri)) for part in parts[offset : offset + _ENTRIES]]
        return render(call, "parts.html", dataset=dataset, parts=shown, page=page, pages=-(-len(parts) // _ENTRIES))
    catalogs = {} if catalog else catalog_sizes(view, call.services.indexes)
    if len(filled := [name for name, size in catalogs.items() if size]) == 1:
        catalog = filled[0]
    found = level(view, call.services.indexes, catalog, folder, _ENTRIES, offset) if catalog else None
    datasets = [(overview.summarise(view, node), tables) for node, tables in (found.datasets if found else {}).items()]
    return render(
        call,
        "browse.html",
        catalogs=catalogs,
        catalog=catalog,
        folder=folder,
        above=folders_of(folder),
        folders=found.folders if found else [],
        datasets=datasets,
        names=told_apart({each.iri: each.name for each, _ in datasets}),
        page=page,
        pages=-(-found.total // _ENTRIES) if found else 0,
    )


def _named(view: GraphView, node: NamedNode) -> tuple[overview.NodeSummary, str]:
    """Return a node's summary, and the page that shows it best."""
    return overview.summarise(view, node), page_of(view, node)


def page_of(view: GraphView, node: NamedNode) -> str:
    kinds = view.values(node, RDF.type)
    return next((page for kind, page in _PAGES.items() if kind in kinds), "/resource")


def _option(asked: Search, counted: FacetCount) -> FacetOption:
    try:
        narrowing = parse_search(counted.filter).filters[0]
    except BadInput:  # a value too long to search for
        return FacetOption(counted.value, counted.count, False, str(asked))
    return FacetOption(counted.value, counted.count, narrowing in asked.filters, _toggled(asked, narrowing))


def _toggled(asked: Search, one: Filter) -> str:
    others = tuple(each for each in asked.filters if each != one)
    return f"{asked.words} {Search('', others if one in asked.filters else (*others, one))}".strip()


def _highlights(reason: Reason) -> Iterator[tuple[str, bool]]:
    """Split a reason's text into runs, each with whether it matched."""
    at = 0
    for start, end in reason.ranges:
        yield from ((reason.text[at:start], False), (reason.text[start:end], True))
        at = end
    yield reason.text[at:], False
