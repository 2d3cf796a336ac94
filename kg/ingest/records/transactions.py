"""Elements that wait in memory to be committed together."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from weakref import WeakKeyDictionary

from pyoxigraph import Quad

from kg.api.records import Transaction
from kg.api.writes import Written
from kg.ingest.records.elements import store_elements
from kg.model.caller import Caller
from kg.model.errors import LimitExceeded, NotFound, TooLarge
from kg.services import Store

MAX_OPEN = 1000
MAX_STATEMENTS = 100_000


@dataclass
class _Staged:
    owner: str
    expires: datetime
    quads: list[Quad] = field(default_factory=list)


_lock = threading.Lock()
_staged: WeakKeyDictionary[Store, dict[str, _Staged]] = WeakKeyDictionary()


def begin(store: Store, caller: Caller) -> Transaction:
    with _open(store) as transactions:
        if len(transactions) >= MAX_OPEN:
            raise LimitExceeded(f"{MAX_OPEN:,} transactions are open", "Commit some, or roll them back.")
        key, staged = secrets.token_hex(16), _Staged(caller.name, _expiry(store))
        transactions[key] = staged
        return Transaction(key, staged.expires)


def stage(store: Store, caller: Caller, key: str, quads: list[Quad]) -> None:
    with _open(store) as transactions:
        staged = _own(transactions, caller, key)
        if len(staged.quads) + len(quads) > MAX_STATEMENTS:
            raise TooLarge(
                f"a transaction holds at most {MAX_STATEMENTS:,} statements", "Commit it, and begin another."
            )
        staged.quads += quads
        staged.expires = _expiry(store)


def finish(store: Store, caller: Caller, key: str) -> Written:
    """Commit a transaction. One that is refused stays open, so that what it lacks can be added."""
    staged = _take(store, caller, key)
    try:
        return store_elements(store, caller, staged.quads)
    except Exception:
        with _open(store) as transactions:
            transactions[key] = staged
        raise


def roll_back(store: Store, caller: Caller, key: str) -> None:
    _take(store, caller, key)


def _take(store: Store, caller: Caller, key: str) -> _Staged:
    with _open(store) as transactions:
        _own(transactions, caller, key)
        return transactions.pop(key)


@contextmanager
def _open(store: Store) -> Iterator[dict[str, _Staged]]:
    with _lock:
        now = datetime.now(UTC)
        _staged[store] = {key: staged for key, staged in _staged.get(store, {}).items() if staged.expires > now}
        yield _staged[store]


def _own(transactions: dict[str, _Staged], caller: Caller, key: str) -> _Staged:
    if key not in transactions or transactions[key].owner != caller.name:
        cause = f"there is no open transaction {key!r}: it was committed, was rolled back, or has expired"
        raise NotFound(cause, "Begin another with POST /api/transaction.")
    return transactions[key]


def _expiry(store: Store) -> datetime:
    return datetime.now(UTC) + timedelta(seconds=min(store.settings.api.transaction_timeout, 1e9))
