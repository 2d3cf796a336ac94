"""Versions, their differences, and the mark of a stable one."""

from pyoxigraph import Literal

from kg.api.versions import Diff, StableMark, VersionEntry, Versions
from kg.endpoint.routing import Call, Routes
from kg.explore import diff as explore
from kg.explore.names import find_dataset
from kg.model.change import Change, Claim, Event, Origin
from kg.rdf.iris import owner_of
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

routes = Routes()


@routes.add("GET", "/api/versions", "read")
def versions(call: Call, dataset: str) -> Versions:
    """List a Dataset's versions, with those of its earlier places, its series and its branches."""
    return Versions(explore.versions_of(call.view, find_dataset(call.view, dataset)))


@routes.add("GET", "/api/diff", "read")
def diff(call: Call, version: str, to: str | None = None) -> Diff:
    """List what changed from one version to another, or in one version since the one before it."""
    return explore.diff(call.view, version, to)


@routes.add("POST", "/api/versions/stable", "write")
def mark_stable(call: Call, body: StableMark) -> VersionEntry:
    """Mark a version as one to rely on, or take the mark away."""
    version = explore.find_version(call.view, body.version)

    def draft(view: GraphView) -> Change:
        said = view.describe(version, Origin.PUSHED)[KG.stable]
        return Change(
            add=[Claim(Origin.PUSHED, (version, KG.stable, Literal(True)))] if body.stable else [],
            remove=[Claim(Origin.PUSHED, (version, KG.stable, mark)) for mark in said],
            events=[Event("metadata.changed", owner_of(version))],
        )

    call.services.writer.commit(call.caller, draft)
    return explore.entry(call.view, version, in_series=True)
