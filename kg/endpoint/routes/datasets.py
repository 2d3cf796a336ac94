"""Looking up one Dataset or a group of them, and recording a Representation."""

from msgspec import Struct

from kg.api.profile import DatasetProfile, GroupProfile, NewRepresentation
from kg.api.writes import Pushed
from kg.endpoint.routing import Call, Routes
from kg.explore.group_profile import profile_group
from kg.explore.names import find_dataset
from kg.explore.profile import profile_dataset
from kg.ingest.records.regions import representation_change

routes = Routes()


class Resolved(Struct):
    iri: str


@routes.add("GET", "/api/dataset", "read")
def show(call: Call, dataset: str) -> DatasetProfile:
    """The profile of a Dataset, named by IRI, absolute path or `kg:path`."""
    found = find_dataset(call.view, dataset)
    call.services.state.usage.record(call.caller, "view", found)
    return profile_dataset(call.view, found)


@routes.add("GET", "/api/resolve", "read")
def resolve(call: Call, dataset: str) -> Resolved:
    """The IRI of a Dataset, named by IRI, absolute path or `kg:path`."""
    return Resolved(find_dataset(call.view, dataset).value)


@routes.add("GET", "/api/groups/profile", "read")
def show_group(call: Call, by: str, value: str) -> GroupProfile:
    """The profile of the Datasets that share a value: of `type`, `project`, `area`, `tag` or any other property."""
    return profile_group(call.view, by, value)


@routes.add("POST", "/api/representations", "write")
def represent(call: Call, body: NewRepresentation) -> Pushed:
    """Record a Representation of a Dataset's current version, with the transformation that makes it."""
    receipt = call.services.writer.commit(
        call.caller, lambda view: representation_change(view, find_dataset(view, body.dataset), body)
    )
    return Pushed(commit=receipt.number, added=receipt.added, removed=receipt.removed, warnings=receipt.warnings)
