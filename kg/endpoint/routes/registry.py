"""Serves the routes that record which data exists, by registration or by a crawl, and that find and check it."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from kg.admin.check import check_store, unknown_catalogs
from kg.api.crawling import BatchOutcome, CrawlBatch, KnownFiles
from kg.api.maintenance import CheckReport
from kg.api.registry import Count, Holdings, Registered, Registration
from kg.endpoint.routing import Call, Routes
from kg.explore.catalogs import find_available
from kg.explore.documents.misses import unattached_notes
from kg.ingest.records.regions import dataset_at
from kg.ingest.records.registering import register, unregister
from kg.store.graph.transaction import batch_mode

routes = Routes()


@routes.add("POST", "/api/data", "write", 201)
def register_data(call: Call, body: Registration) -> Registered:
    """Register a file or a directory as available, with its Facets, schema, loader and statistics."""
    receipt = call.commit(lambda view: register(view, body))
    return Registered(dataset_at(call.view, body.location).value, receipt.warnings)


@routes.add("DELETE", "/api/data", "write")
def unregister_data(call: Call, location: str) -> Registered:
    """Mark registered data as gone, with its units."""
    receipt = call.commit(lambda view: unregister(view, location))
    return Registered(dataset_at(call.view, location).value, receipt.warnings)


@routes.add("GET", "/api/data", "read")
def find_data(
    call: Call,
    path: str | None = None,
    catalog: str | None = None,
    facet: tuple[str, ...] = (),
    created: tuple[str, ...] = (),
    expired: datetime | None = None,
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 100,
    after: str = "",
) -> Holdings:
    """List datasets and Data Units under a path or in a Catalog, by their Facets, creation or expiry."""
    return find_available(
        call.view,
        call.services.indexes.paths,
        path,
        catalog=catalog,
        facets=facet,
        created=created,
        expired=expired,
        limit=limit,
        after=after,
    )


@routes.add("GET", "/api/check", "read")
def check(call: Call, limit: Count | None = None) -> CheckReport:
    """List every fault in what the caller may read, such as a Dataset without a Facet that its Catalog requires."""
    services = call.services
    others = [
        *unattached_notes(call.view, services.indexes.paths),
        *unknown_catalogs(call.view, services.settings().sso),
    ]
    return check_store(call.view, services.validator, services.indexes, services.writer.lock, limit, others)


# A crawler reads files in its own process, with its own credentials, and makes only these calls.
@routes.add("GET", "/internal/crawl", "admin")
def get_crawl_state(call: Call, root: str) -> KnownFiles:
    """List the files that the store knows under a root."""
    return call.services.crawls.known(root)


@routes.add("GET", "/internal/unmatched-rules", "admin")
def get_unmatched_rules(call: Call) -> list[str]:
    """List the patterns of the rules in `kg.toml` that cover nothing in the catalog."""
    return call.services.crawls.unmatched_rules()


@routes.add("POST", "/internal/crawl", "admin")
def post_crawl_batch(call: Call, body: CrawlBatch) -> BatchOutcome:
    """Commit one batch of a crawl, and index it for search while it is still in memory."""
    with batch_mode():
        return call.services.crawls.receive(call.caller, body)


@routes.add("GET", "/internal/run-files", "write")
def get_run_files_state(call: Call, root: str) -> KnownFiles:
    """List the files that the store knows under a run's file or its folder, where the caller may write."""
    return call.services.crawls.known_to(call.caller, root)


@routes.add("POST", "/internal/run-files", "write")
def post_run_files(call: Call, body: CrawlBatch) -> BatchOutcome:
    """Commit one batch of the files of a run."""
    with batch_mode():
        return call.services.crawls.receive_from(call.caller, body)
