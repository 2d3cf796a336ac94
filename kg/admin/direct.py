"""Writes to the graph past the commit, with no validation, inference or events."""

from collections.abc import Iterator
from contextlib import contextmanager

from kg.backend.quad_store import QuadStore
from kg.store.graph.transaction import Transaction


@contextmanager
def direct_write(quads: QuadStore) -> Iterator[Transaction]:
    """Yield a Transaction, and store it whole unless the block fails."""
    yield (tx := Transaction(quads))
    quads.apply(*tx.pending())
