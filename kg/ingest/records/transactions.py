"""Elements that wait in memory to be committed together."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from pyoxigraph import Quad

from kg.api.records import Transaction
from kg.api.writes import Written
from kg.ingest.records.elements import store_elements
from kg.model.caller import Caller
from kg.model.errors import LimitExceeded, NotFound, TooLarge
from kg.writer import Writer

MAX_OPEN = 1000
MAX_STATEMENTS = 100_000


@dataclass
class _Staged:
    owner: str
    expires: datetime
    quads: list[Quad] = field(default_factory=list)


class OpenTransactions:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._lock = threading.Lock()
        self._staged: dict[str, _Staged] = {}

    def begin(self, caller: Caller) -> Transaction:
        with self._open() as transactions:
            if len(transactions) >= MAX_OPEN:
                raise LimitExceeded(f"{MAX_OPEN:,} transactions are open", "Commit some, or roll them back.")
            key, staged = secrets.token_hex(16), _Staged(caller.name, self._expiry())
            transactions[key] = staged
            return Transaction(key, staged.expires)

    def stage(self, caller: Caller, key: str, quads: list[Quad]) -> None:
        with self._open() as transactions:
            staged = _own(transactions, caller, key)
            if len(staged.quads) + len(quads) > MAX_STATEMENTS:
                remedy = "Commit it, and begin another."
                raise TooLarge(f"a transaction holds at most {MAX_STATEMENTS:,} statements", remedy)
            staged.quads += quads
            staged.expires = self._expiry()

    def finish(self, caller: Caller, key: str) -> Written:
        """Commit a transaction. One that is refused stays open, so that what it lacks can be added."""
        staged = self._take(caller, key)
        try:
            return store_elements(self._writer, caller, staged.quads)
        except Exception:
            with self._open() as transactions:
                transactions[key] = staged
            raise

    def roll_back(self, caller: Caller, key: str) -> None:
        self._take(caller, key)

    def _take(self, caller: Caller, key: str) -> _Staged:
        with self._open() as transactions:
            _own(transactions, caller, key)
            return transactions.pop(key)

    @contextmanager
    def _open(self) -> Iterator[dict[str, _Staged]]:
        with self._lock:
            now = datetime.now(UTC)
            self._staged = {key: staged for key, staged in self._staged.items() if staged.expires > now}
            yield self._staged

    def _expiry(self) -> datetime:
        return datetime.now(UTC) + timedelta(seconds=min(self._writer.settings().api.transaction_timeout, 1e9))


def _own(transactions: dict[str, _Staged], caller: Caller, key: str) -> _Staged:
    if key not in transactions or transactions[key].owner != caller.name:
        cause = f"there is no open transaction {key!r}: it was committed, was rolled back, or has expired"
        raise NotFound(cause, "Begin another with POST /api/transaction.")
    return transactions[key]
