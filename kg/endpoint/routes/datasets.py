"""Looking up one Dataset."""

from msgspec import Struct

from kg.endpoint.routing import Call, Routes
from kg.explore.names import find_dataset
from kg.explore.profile import profile_dataset
from kg.model.profile import DatasetProfile

routes = Routes()


class Resolved(Struct):
    iri: str


@routes.add("GET", "/api/dataset", "read")
def show(call: Call, dataset: str) -> DatasetProfile:
    """The profile of a Dataset, named by IRI, absolute path or `kg:path`."""
    found = find_dataset(call.view, dataset)
    call.store.usage.record(call.caller, "view", found)
    return profile_dataset(call.view, found)


@routes.add("GET", "/api/resolve", "read")
def resolve(call: Call, dataset: str) -> Resolved:
    """The IRI of a Dataset, named by IRI, absolute path or `kg:path`."""
    return Resolved(find_dataset(call.view, dataset).value)
