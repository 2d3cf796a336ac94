"""Refuses a subscriber's filter that cannot match, or warns of it, since the subscriber would wait in silence."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import cast

from kg.api.events import EVENT_TYPES, TRIGGER_FIRED, EventFilter
from kg.events.reading import has_type
from kg.explore.names import is_location
from kg.explore.stewardship import Stewards, owners_named
from kg.model.errors import BadInput
from kg.model.graphs import DEFAULT_CATALOG
from kg.rdf.locations import holds, normalise
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.graph.view import GraphView


def check_filter(view: GraphView, wanted: EventFilter, triggers: Collection[str]) -> None:
    for kind in wanted.types:
        if not any(has_type(known, (kind,)) for known in EVENT_TYPES):
            _require("type of event", kind, {*EVENT_TYPES, *(each.partition(".")[0] for each in EVENT_TYPES)})
    _require("trigger", wanted.trigger, triggers)
    if wanted.trigger and not has_type(TRIGGER_FIRED, wanted.types):
        raise BadInput(f"this filter can never match: a trigger raises only {TRIGGER_FIRED}", "Leave out the types.")
    _require("Catalog", wanted.catalog, {DEFAULT_CATALOG, *view.catalogs().definitions()})
    if wanted.owner and not Stewards(view).agents_named(wanted.owner):
        owners = owners_named(view, (agent for at in view.subjects(KG.owner) for agent in view.nodes(at, KG.owner)))
        _require("owner", wanted.owner, {owner.name for owner in owners})
    # Crawls make projects, so a store that has none yet cannot tell which will come.
    if projects := set(view.subjects(RDF.type, KG.Project)):
        names = {name.value for project in projects for name in (project, *view.values(project, RDFS.label))}
        _require("project", wanted.project, names)
    if wanted.path and "*" in wanted.path:
        raise BadInput("this filter can never match: its path is no pattern", "Give a folder, with no `*`.")


def path_warning(view: GraphView, path: str | None) -> str | None:
    """Say that no Dataset lies at a path. It is not refused, since the subscriber may be waiting for the first."""
    if path is None:
        return None
    if is_location(path):
        path, known = view.forwarding().iri(normalise(path)), set(view.subjects(RDF.type, KG.Dataset))
        places = {node.value.partition("#")[0] for node in known}
    else:
        path, places = path.rstrip("/"), {cast(Term, quad.object).value for quad in view.quads(None, KG.path)}
    if any(holds(path, place) for place in places):
        return None
    folders = {place.rpartition("/")[0] for place in places}
    folders = {folder[:at] for folder in folders for at, sign in enumerate(f"{folder}/") if sign == "/"}
    near = sorted(each for each in folders | places if each.endswith(f"/{path}")) or get_close_matches(path, folders, 1)
    cause = f"nothing is catalogued under {path!r}, so no event matches until something is"
    return f"{cause}; did you mean {near[0]!r}?" if near else cause


def _require(noun: str, name: str | None, known: Collection[str]) -> None:
    if name is not None and name not in known:
        near = get_close_matches(name[:100], known, 1)
        remedy = f"Did you mean {near[0]!r}?" if near else "Check the name, or add the subscriber once it exists."
        raise BadInput(f"this filter can never match: there is no {noun} called {name!r}", remedy)
