"""Two indexes for Domains: what columns of one name have, and what the next crawl must be told."""

from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.index.index import TableIndex
from kg.model.domains import PersonalOverride
from kg.rdf import iris

ANY = "*"
"""Awaited by a column without values."""
ANY_STATED = "~"
"""Awaited by a column that fits a Domain which values alone never prove, as most numbers fit latitude."""
PERSONAL, NOT_PERSONAL, REREAD = "personal", "not personal", "reread"

_NAMED = "FROM column_names WHERE catalog = ? AND name = ? AND role = ?"
_UNDER = "entity >= ?1 AND entity < ?1 || '0'"


class Role(IntEnum):
    STATED = 0
    """A person or a rule gave the column this Domain."""
    PROVEN = 1
    """Its values did."""
    AWAITING = 2
    """It would take this Domain from a column of the same name."""


class ColumnName(NamedTuple):
    catalog: str
    words: str


class NamedColumn(NamedTuple):
    dataset: str
    column: str
    domain: str
    role: int
    catalog: str
    words: str


class CrawlHint(NamedTuple):
    entity: str
    """The column's Dataset, or the column itself while no Dataset has it."""
    column: str
    hint: str
    """`PERSONAL` or `NOT_PERSONAL` where a reader would judge otherwise; `REREAD`; or a Domain that is a reason to
    read the file again once a column of the same name has it."""
    catalog: str = ""
    words: str = ""


class ColumnNameIndex(TableIndex[NamedColumn]):
    """Each question is a few index seeks, however many columns share a name."""

    NAME, TABLE = "column names", "column_names"
    SCHEMA = """CREATE TABLE column_names (entity TEXT, attribute TEXT, domain TEXT, role INTEGER, catalog TEXT,
        name TEXT, PRIMARY KEY (entity, attribute, domain)) WITHOUT ROWID;
    CREATE INDEX column_names_by_name ON column_names (catalog, name, role, domain)"""

    def known(self, name: ColumnName) -> dict[str, Role]:
        """Return the Domains of the columns with a name."""
        known: dict[str, Role] = {}
        query = f"SELECT domain {_NAMED} AND domain > ? ORDER BY domain LIMIT 1"
        for role in (Role.PROVEN, Role.STATED):
            domain = ""
            while domain := self._database.value(query, *name, role, domain):
                known[domain] = role
        return known

    def example(self, name: ColumnName, role: Role, domain: str) -> str | None:
        found: str | None = self._database.value(
            f"SELECT attribute {_NAMED} AND domain = ? LIMIT 1", *name, role, domain
        )
        return found

    def replace(self, nodes: Collection[NamedNode], rows: list[NamedColumn]) -> set[NamedNode]:
        """Also returns the Datasets with a column that awaited what has thereby changed."""
        select, telling = self._database.select, "SELECT catalog, name FROM column_names WHERE entity = ? AND role < 2"
        names = {ColumnName(*row[4:]) for row in rows if row.role != Role.AWAITING}
        names.update(ColumnName(*row) for node in nodes for row in select(telling, node.value))
        before = {name: self.known(name) for name in names}
        super().replace(nodes, rows)
        return {
            NamedNode(dataset)
            for name, known in before.items()
            for domain, role in known.items() ^ self.known(name).items()
            for awaited in ((domain, ANY, ANY_STATED) if role == Role.STATED else (domain, ANY))
            for (dataset,) in select(f"SELECT entity {_NAMED} AND domain = ?", *name, Role.AWAITING, awaited)
        }


class CrawlHintIndex(TableIndex[CrawlHint]):
    NAME, TABLE = "crawl hints", "crawl_hints"
    SCHEMA = """CREATE TABLE crawl_hints (entity TEXT, attribute TEXT, hint TEXT, catalog TEXT, name TEXT,
        PRIMARY KEY (entity, attribute, hint)) WITHOUT ROWID"""

    def needs_reread(self, root: str) -> set[str]:
        """List the files and partitioned folders whose values could settle a Domain, under or beside a root."""
        query = f"""SELECT entity FROM crawl_hints AS h WHERE {_UNDER} AND (hint = '{REREAD}' OR EXISTS (SELECT 1 FROM
            column_names WHERE catalog = h.catalog AND name = h.name AND role IN (0, 1) AND domain = h.hint))"""
        return {iris.fragment_of(NamedNode(row[0]))[0] for row in self._database.select(query, root.removesuffix("/"))}

    def overrides(self, root: str) -> dict[str, list[PersonalOverride]]:
        """Return them by the location of a file or partitioned folder."""
        found: dict[str, list[PersonalOverride]] = {}
        query = f"SELECT attribute, hint FROM crawl_hints WHERE {_UNDER} AND hint IN ('{PERSONAL}', '{NOT_PERSONAL}')"
        for column, hint in self._database.select(query, root.removesuffix("/")):
            location, pairs = iris.fragment_of(NamedNode(column))
            keys, members = dict(pairs), tuple(name for key, name in pairs if key == "member")
            if "column" in keys:
                override = PersonalOverride(keys.get("table"), keys["column"], hint == PERSONAL, members)
                found.setdefault(location, []).append(override)
        return found
