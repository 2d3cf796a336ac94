"""Keeps the clauses of contracts that quote values of personal columns. The graph has only their keys."""

import secrets
from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from kg.model.contracts import Clause
from kg.store.state.database import Database

SCHEMA = "CREATE TABLE IF NOT EXISTS withheld_clauses (key TEXT PRIMARY KEY, clause BLOB NOT NULL)"


class WithheldClauses:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, clause: Clause) -> str:
        """Keep a clause, and return its new key. That is random, since a digest would let readers test guesses."""
        key = secrets.token_hex(8)
        self._database.execute("INSERT INTO withheld_clauses VALUES (?, ?)", key, msgspec.msgpack.encode(clause))
        return key

    def restored(self, clause: Clause) -> Clause | None:
        """Return a clause with its values, or `None` if they are lost, as in a store that was made from an export."""
        if not clause.withheld:
            return clause
        packed = self._database.value("SELECT clause FROM withheld_clauses WHERE key = ?", clause.withheld)
        return replace(msgspec.msgpack.decode(packed, type=Clause), withheld=clause.withheld) if packed else None

    def keep_only(self, keys: Collection[str]) -> None:
        unused = [row for row in self._database.select("SELECT key FROM withheld_clauses") if row[0] not in keys]
        self._database.execute_many("DELETE FROM withheld_clauses WHERE key = ?", unused)
