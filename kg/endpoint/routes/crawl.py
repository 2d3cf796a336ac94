"""The two calls of a crawler, which reads files in its own process and with its own credentials."""

from kg.api.crawling import BatchOutcome, CrawlBatch, KnownFiles
from kg.endpoint.routing import Call, Routes
from kg.store.graph.transaction import batch_mode

routes = Routes()


@routes.add("GET", "/internal/crawl", "admin")
def get_crawl_state(call: Call, root: str) -> KnownFiles:
    """List the files that the store knows under a root."""
    return call.services.crawls.known(root)


@routes.add("POST", "/internal/crawl", "admin")
def post_crawl_batch(call: Call, body: CrawlBatch) -> BatchOutcome:
    """Commit one batch of a crawl, and index it for search while it is still in memory."""
    with batch_mode():
        return call.services.crawls.receive(call.caller, body)
