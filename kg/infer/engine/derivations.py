"""Which inferred facts are the rules' own, and which rules have been applied. Kept in the sidecar.

Measures write to the same graphs, and the engine may retract only what is listed here. A row is written before its fact
and dropped after it, so a crash leaves no fact unaccounted for.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import cast

from msgspec import Struct
from pyoxigraph import NamedNode, RdfFormat, parse

from kg.infer.engine import limits
from kg.rdf.terms import Statement
from kg.store.graph.precedence import statement_in

SCHEMA = """
CREATE TABLE IF NOT EXISTS derived (fact TEXT PRIMARY KEY, rule TEXT NOT NULL, exclusive TEXT) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS derived_leaving ON derived (rule) WHERE rule = '';
CREATE INDEX IF NOT EXISTS derived_exclusive ON derived (exclusive) WHERE exclusive IS NOT NULL;
CREATE TABLE IF NOT EXISTS applied_rules (name TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS rules_in_doubt (yes INTEGER PRIMARY KEY);
"""


class Applied(Struct):
    """What is known of a rule's file, so that an unchanged one needs no worker to parse it."""

    digest: str
    summary: str = ""
    predicates: list[str] | None = None
    problem: str | None = None


class Derivations:
    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def rule_of(self, fact: Statement) -> str | None:
        row = self._sql.execute("SELECT rule FROM derived WHERE fact = ?", (line_of(fact),)).fetchone()
        return cast(str, row[0]) if row else None

    def by_rules(self, names: Iterable[str] | None) -> list[Statement]:
        if names is None:
            return statements_in(fact for (fact,) in self._sql.execute("SELECT fact FROM derived"))
        query = "SELECT fact FROM derived WHERE rule = ?"
        return statements_in(fact for name in names for (fact,) in self._sql.execute(query, (name,)))

    def has_exclusive(self, predicate: NamedNode) -> bool:
        query = "SELECT 1 FROM derived WHERE exclusive = ? LIMIT 1"
        return self._sql.execute(query, (predicate.value,)).fetchone() is not None

    def counts(self) -> dict[str, int]:
        return dict(self._sql.execute("SELECT rule, count(*) FROM derived GROUP BY rule"))

    def record(self, derived: dict[Statement, str], leaving: Iterable[Statement]) -> None:
        rows = [(line_of(f), rule, f[1].value if limits.exclusive_slot(f) else None) for f, rule in derived.items()]
        self._write("INSERT OR REPLACE INTO derived VALUES (?, ?, ?)", rows)
        self._write("UPDATE derived SET rule = '' WHERE fact = ?", [(line_of(fact),) for fact in leaving])

    def disown(self, facts: Iterable[Statement]) -> None:
        self._write("DELETE FROM derived WHERE fact = ?", [(line_of(fact),) for fact in facts])

    def applied(self) -> dict[str, Applied]:
        return {name: Applied(*json.loads(row)) for name, row in self._sql.execute("SELECT * FROM applied_rules")}

    def apply(self, rules: dict[str, Applied]) -> None:
        rows = [(name, json.dumps([r.digest, r.summary, r.predicates, r.problem])) for name, r in rules.items()]
        self._sql.execute("DELETE FROM applied_rules")
        self._write("INSERT INTO applied_rules VALUES (?, ?)", rows)
        self.doubt()

    @property
    def in_doubt(self) -> bool:
        """Whether the graph may not match this record, so that everything must be derived again."""
        return self._sql.execute("SELECT 1 FROM rules_in_doubt").fetchone() is not None

    def doubt(self) -> None:
        self._sql.execute("INSERT OR IGNORE INTO rules_in_doubt VALUES (1)")

    def settle(self) -> None:
        """The graph now matches."""
        if self.in_doubt or self._sql.execute("SELECT 1 FROM derived WHERE rule = '' LIMIT 1").fetchone():
            self._sql.execute("DELETE FROM derived WHERE rule = ''")
            self._sql.execute("DELETE FROM rules_in_doubt")

    def _write(self, statement: str, rows: Sequence[tuple[str | None, ...]]) -> None:
        if rows:
            self._sql.executemany(statement, rows)


def line_of(fact: Statement) -> str:
    return f"{fact[0]} {fact[1]} {fact[2]} .\n"


def statements_in(lines: Iterable[str]) -> list[Statement]:
    return [statement_in(quad) for quad in parse("".join(lines), RdfFormat.N_TRIPLES, lenient=True)]
