"""Joinable columns and join paths."""

from typing import Annotated

from msgspec import Meta

from kg.api.related import JoinPath, Joins
from kg.endpoint.routing import Call, Routes
from kg.explore.joins import join_path, joins_of
from kg.explore.names import find_dataset

routes = Routes()


@routes.add("GET", "/api/joins", "read")
def joins(call: Call, dataset: str, limit: Annotated[int, Meta(ge=0, le=1_000_000)] = 20) -> Joins:
    """List the columns that join a Dataset's: foreign keys first, then by score."""
    return Joins(joins_of(call.view, call.services.indexes, find_dataset(call.view, dataset), limit))


@routes.add("GET", "/api/joins/path", "read")
def path(call: Call, dataset: str, to: str) -> JoinPath:
    """Find the shortest chain of joins between two Datasets, with its SQL."""
    return join_path(call.view, call.services.indexes, find_dataset(call.view, dataset), find_dataset(call.view, to))
