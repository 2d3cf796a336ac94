"""How the catalog is used."""

from typing import Annotated

from msgspec import Meta

from kg.api.usage import Interactions, UsedDatasets
from kg.endpoint.routing import Call, Routes
from kg.explore.usage import history_of, most_used

routes = Routes()

Days = Annotated[float, Meta(gt=0)]
Limit = Annotated[int, Meta(ge=1, le=100_000)]


@routes.add("GET", "/api/usage", "read")
def used(call: Call, days: Days | None = None, limit: Limit = 20) -> UsedDatasets:
    """List the most-used Datasets."""
    return most_used(call.view, call.services.state.usage, days, limit)


@routes.add("GET", "/api/usage/history", "read")
def usage_history(call: Call, user: str | None = None, days: Days | None = None, limit: Limit = 100) -> Interactions:
    """List what one user did, newest first; by default the caller."""
    return history_of(call.view, call.services.state.usage, user, days, limit)
