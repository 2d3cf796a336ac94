"""Serves the profiles, groups, versions and usage of Datasets."""

import typing
from datetime import date
from typing import Annotated

from flask import Response
from msgspec import Meta, Struct
from pyoxigraph import Literal

from kg.api.access import Interactions, UsedDatasets
from kg.api.loading import LoadPlan
from kg.api.partitions import Partitions
from kg.api.personal import PersonalColumns
from kg.api.profile import DatasetProfile, Diff, Groupings, GroupProfile, StableMark, VersionEntry, Versions
from kg.endpoint.responses import csv_download
from kg.endpoint.routing import Call, Limit, Routes
from kg.explore.names import find_dataset, find_dataset_or_folder
from kg.explore.overview import history_of, most_used
from kg.explore.personal import personal_columns
from kg.explore.profile.folders import profile_place
from kg.explore.profile.groups import group_datasets, profile_group
from kg.explore.profile.partitions import list_partitions
from kg.explore.profile.versions import diff, entry, find_version, versions_of
from kg.infer.measures.groupings import keep_grouping, kept_groupings
from kg.ingest.load.plan import plan_load
from kg.model.change import Change, Claim, Event, Origin
from kg.model.settings import Count
from kg.rdf.iris import owner_of
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

routes = Routes()
Days = Annotated[float, Meta(gt=0)]


class Resolved(Struct):
    iri: str


@routes.add("GET", "/api/dataset", "read")
def show(call: Call, dataset: str) -> DatasetProfile:
    """Return the profile of a Dataset or a folder, named by IRI, absolute path or `kg:path`."""
    paths = call.services.indexes.paths
    found = find_dataset_or_folder(call.view, paths, dataset)
    call.services.state.usage.record(call.caller, "view", found)
    return profile_place(call.view, call.services.explainer, paths, found)


@routes.add("GET", "/api/personal", "read", gives=("text/csv",))
def personal_data(
    call: Call, catalog: str | None = None, format: typing.Literal["json", "csv"] = "json"
) -> PersonalColumns | Response:
    """List every personal or suspected column by Catalog, with its category, its evidence and where it flows."""
    report = personal_columns(call.view, call.services.explainer, catalog)
    return report if format == "json" else csv_download(report.to_csv(), "personal-data.csv")


@routes.add("GET", "/api/resolve", "read")
def resolve(call: Call, dataset: str) -> Resolved:
    """Return the IRI of a Dataset, named by IRI, absolute path or `kg:path`."""
    return Resolved(find_dataset(call.view, dataset).value)


@routes.add("GET", "/api/dataset/files", "read")
def files(call: Call, dataset: str, since: date | None = None) -> LoadPlan:
    """List the files that hold a Dataset's rows, and how the crawler read them."""
    services, found = call.services, find_dataset(call.view, dataset)
    parts, writer = services.state.crawls.parts, services.writer
    plan = plan_load(call.view, writer.view(), parts, writer.settings(), found, since)
    services.state.usage.record(call.caller, "view", found)
    return plan


@routes.add("GET", "/api/groups/profile", "read")
def show_group(call: Call, by: str, value: str) -> GroupProfile:
    """Profile the Datasets that share a value of `type`, `project`, `area`, `tag` or any other property."""
    return profile_group(call.view, by, value)


@routes.add("GET", "/api/groups", "read")
def group(call: Call, by: str, limit: Count = 100, members: Count = 100) -> Groupings:
    """Group Datasets by a property, by `tag` or by `facet:KEY`."""
    return group_datasets(call.view, by, limit, members)


@routes.add("PUT", "/api/groups/kept", "admin")
def keep_group(call: Call, by: str) -> list[str]:
    """Keep the groups by something in the graph, as `kg:Grouping`, and list what all the kept ones are by."""
    call.commit(lambda view: keep_grouping(view, by, keep=True))
    return kept_groupings(call.view)


@routes.add("DELETE", "/api/groups/kept", "admin")
def drop_group(call: Call, by: str) -> list[str]:
    """Take the kept groups by something out of the graph, and list what the others are by."""
    call.commit(lambda view: keep_grouping(view, by, keep=False))
    return kept_groupings(call.view)


@routes.add("GET", "/api/versions", "read")
def versions(call: Call, dataset: str) -> Versions:
    """List a Dataset's versions, with those of its earlier places, its series and its branches."""
    return Versions(versions_of(call.view, find_dataset(call.view, dataset)))


@routes.add("GET", "/api/partitions", "read")
def partitions(call: Call, dataset: str, limit: Limit = 100, offset: Count = 0) -> Partitions:
    """List a feed's partitions, newest first, each with its rows, size, arrival and columns."""
    return list_partitions(call.view, find_dataset(call.view, dataset), limit, offset)


@routes.add("GET", "/api/diff", "read")
def get_diff(call: Call, version: str, to: str | None = None) -> Diff:
    """List what changed from one version to another, or in one version since the one before it."""
    return diff(call.view, version, to)


@routes.add("POST", "/api/versions/stable", "write")
def mark_stable(call: Call, body: StableMark) -> VersionEntry:
    """Mark a version as one to rely on, or take the mark away."""
    version = find_version(call.view, body.version)

    def build(view: GraphView) -> Change:
        said = view.describe(version, Origin.PUSHED)[KG.stable]
        return Change(
            add=[Claim(Origin.PUSHED, (version, KG.stable, Literal(True)))] if body.stable else [],
            remove=[Claim(Origin.PUSHED, (version, KG.stable, mark)) for mark in said],
            events=[Event("metadata.changed", owner_of(version))],
        )

    call.commit(build)
    return entry(call.view, version, in_series=True)


@routes.add("GET", "/api/usage", "read")
def used(call: Call, days: Days | None = None, limit: Limit = 20) -> UsedDatasets:
    """List the most-used Datasets."""
    return most_used(call.view, call.services.state.usage, days, limit)


@routes.add("GET", "/api/usage/history", "read")
def usage_history(call: Call, user: str | None = None, days: Days | None = None, limit: Limit = 100) -> Interactions:
    """List what one user did, newest first; by default the caller."""
    return history_of(call.view, call.services.state.usage, user, days, limit)
