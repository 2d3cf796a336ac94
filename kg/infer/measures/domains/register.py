"""What the inference of Domains remembers beside the graph. All of it can be worked out again from the graph."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

from kg.model.domains import Ruling
from kg.store.state.database import Sidecar

ANY = "*"
"""Awaited by a column without values."""
ANY_STATED = "~"
"""Awaited by a column that fits a Domain which values alone never prove, as most numbers fit latitude."""

_SCHEMA = """
CREATE TABLE IF NOT EXISTS domain_names (
    attribute TEXT, domain TEXT, role INTEGER, catalog TEXT, name TEXT, PRIMARY KEY (attribute, domain)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS domain_names_by_name ON domain_names (catalog, name, role, domain);
CREATE TABLE IF NOT EXISTS domain_shifts (number INTEGER, catalog TEXT, name TEXT, domain TEXT);
CREATE TABLE IF NOT EXISTS domain_rulings (attribute TEXT PRIMARY KEY, personal INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS domain_doubts (dataset TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS domain_digest (digest TEXT, number INTEGER);
"""
_NAMED = "FROM domain_names WHERE catalog = ? AND name = ? AND role = ?"


class Role(IntEnum):
    STATED = 0
    """Someone gave the column this Domain."""
    PROVEN = 1
    """Its values did."""
    AWAITING = 2
    """It would take this Domain from a namesake."""


class Name(NamedTuple):
    catalog: str
    words: str


class Entry(NamedTuple):
    attribute: str
    domain: str
    role: Role
    name: Name


class Register:
    """Each question is a few index seeks, however many columns share a name.

    It is written ahead of the inferred facts, so what moved is kept under the commit's number for a resumed commit.
    """

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar = sidecar
        sidecar.define(_SCHEMA)

    def is_redefined(self, digest: str, number: int) -> bool:
        """Whether the definitions changed with this commit, by a push or with a new release."""
        with self._sidecar.transaction() as sql:
            row = sql.execute("SELECT * FROM domain_digest").fetchone()
            if row is None or row[0] != digest:
                sql.execute("DELETE FROM domain_digest")
                sql.execute("INSERT INTO domain_digest VALUES (?, ?)", (digest, number))
                return True
        return bool(row[1] == number)

    def known(self, name: Name) -> dict[str, Role]:
        """The Domains of the columns with a name."""
        with self._sidecar.transaction() as sql:
            return _known(sql, name)

    def example(self, name: Name, role: Role, domain: str) -> str | None:
        with self._sidecar.transaction() as sql:
            row = sql.execute(f"SELECT attribute {_NAMED} AND domain = ? LIMIT 1", (*name, role, domain)).fetchone()
        return row[0] if row else None

    def enter(self, replaced: Iterable[str], entries: list[Entry], number: int) -> set[str]:
        """Replace the entries of some columns, and return the columns that awaited what has thereby changed."""
        attributes = [(attribute,) for attribute in replaced]
        with self._sidecar.transaction() as sql:
            names = {entry.name for entry in entries if entry.role != Role.AWAITING}
            for attribute in attributes:
                rows = sql.execute("SELECT catalog, name FROM domain_names WHERE attribute = ? AND role < 2", attribute)
                names.update(map(Name._make, rows))
            before = {name: _known(sql, name) for name in names}
            sql.executemany("DELETE FROM domain_names WHERE attribute = ?", attributes)
            values = [(attribute, domain, int(role), *name) for attribute, domain, role, name in entries]
            sql.executemany("INSERT OR REPLACE INTO domain_names VALUES (?, ?, ?, ?, ?)", values)
            sql.execute("DELETE FROM domain_shifts WHERE number != ?", (number,))
            for name, known in before.items():
                for domain, role in known.items() ^ _known(sql, name).items():
                    awaited = (domain, ANY, ANY_STATED) if role == Role.STATED else (domain, ANY)
                    sql.executemany("INSERT INTO domain_shifts VALUES (?,?,?,?)", [(number, *name, a) for a in awaited])
            return {
                attribute
                for catalog, words, domain in sql.execute("SELECT DISTINCT catalog, name, domain FROM domain_shifts")
                for (attribute,) in sql.execute(
                    f"SELECT attribute {_NAMED} AND domain = ?", (catalog, words, Role.AWAITING, domain)
                )
            }

    def settle(self, rulings: Mapping[str, bool | None], doubts: Mapping[str, bool]) -> None:
        """Note what the next crawl must know: columns that it would misjudge, and Datasets to read again."""
        with self._sidecar.transaction() as sql:
            sql.executemany("DELETE FROM domain_rulings WHERE attribute = ?", [(each,) for each in rulings])
            sql.executemany(
                "INSERT INTO domain_rulings VALUES (?, ?)", [r for r in rulings.items() if r[1] is not None]
            )
            sql.executemany("DELETE FROM domain_doubts WHERE dataset = ?", [(each,) for each in doubts])
            sql.executemany(
                "INSERT INTO domain_doubts VALUES (?)", [(each,) for each, open_ in doubts.items() if open_]
            )

    def ruled(self, attributes: Iterable[str]) -> list[str]:
        """Those of some columns that have a ruling, as each does whose Domain was stated before it was crawled."""
        with self._sidecar.transaction() as sql:
            query = "SELECT attribute FROM domain_rulings WHERE attribute IN (SELECT value FROM json_each(?))"
            return [attribute for (attribute,) in sql.execute(query, (json.dumps(list(attributes)),))]

    def doubted(self, root: str) -> set[str]:
        """The files and partitioned folders to read again, among those whose location starts like the root."""
        return {dataset.partition("#")[0] for dataset, *_ in self._under("domain_doubts", "dataset", root)}

    def rulings(self, root: str) -> dict[str, list[Ruling]]:
        """By the location of a file or partitioned folder."""
        found: dict[str, list[Ruling]] = {}
        for attribute, personal in self._under("domain_rulings", "attribute", root):
            location, _, fragment = attribute.partition("#")
            pairs = [(key, unquote(value)) for key, _, value in (pair.partition("=") for pair in fragment.split("&"))]
            keys, members = dict(pairs), tuple(value for key, value in pairs if key == "member")
            if "column" in keys:
                ruling = Ruling(keys.get("table"), keys["column"], bool(personal), members)
                found.setdefault(location, []).append(ruling)
        return found

    def _under(self, table: str, key: str, root: str) -> list[tuple[str, int]]:
        with self._sidecar.transaction() as sql:
            query = f"SELECT * FROM {table} WHERE {key} >= ?1 AND {key} < ?1 || '0'"
            return list(sql.execute(query, (root.removesuffix("/"),)))


def _known(sql: sqlite3.Connection, name: Name) -> dict[str, Role]:
    known: dict[str, Role] = {}
    query = f"SELECT domain {_NAMED} AND domain > ? ORDER BY domain LIMIT 1"
    for role in (Role.PROVEN, Role.STATED):
        row = ("",)
        while row := sql.execute(query, (*name, role, row[0])).fetchone():
            known[row[0]] = role
    return known
