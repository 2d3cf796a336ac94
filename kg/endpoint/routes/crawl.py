"""The two calls of a crawler, which reads files in its own process and with its own credentials."""

from kg.api.crawling import BatchOutcome, CrawlBatch, CrawlState
from kg.commit import at_full_speed
from kg.endpoint.routing import Call, Routes
from kg.explore.search.upkeep import stage
from kg.ingest.describe.batches import commit_batch, crawl_state

routes = Routes()


@routes.add("GET", "/internal/crawl", "admin")
def get_crawl_state(call: Call, root: str) -> CrawlState:
    """What the store knows under a root."""
    return crawl_state(call.view, root)


@routes.add("POST", "/internal/crawl", "admin")
def post_crawl_batch(call: Call, body: CrawlBatch) -> BatchOutcome:
    """Commit one batch of a crawl, and index it for search while it is still in memory."""
    with at_full_speed(call.store):
        outcome = commit_batch(call.store, call.caller, body)
        stage(call.store)
    return outcome
