"""What the text index has yet to take in. A commit only notes it here, since a commit of the index is slow."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pyoxigraph import NamedNode

from kg.model.change import Delta
from kg.model.errors import StoreError
from kg.rdf import iris
from kg.rdf.vocabulary import KG
from kg.store.state.database import Sidecar

# Not synced: a power cut that loses the last notes shows in the number of the last commit noted.
_SCHEMA = """PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS stale (turn INTEGER PRIMARY KEY AUTOINCREMENT, node TEXT, parts INT, UNIQUE (node, parts));
CREATE TABLE IF NOT EXISTS progress (name TEXT PRIMARY KEY, value);"""
_EVERYTHING = ("", False)
_INNER_NODE = re.compile(r".*[#&]node=[^&]*")
_UNINDEXED = frozenset(
    (KG.similarTo, KG.similarSchema, KG.similarityLink, KG.duplicateOf, KG.joinsWith, KG.joinLink, KG.upstream)
)
_INHERITED = frozenset((KG.facet, KG.key, KG.value, KG.partOf, KG.inheritsFrom))


@dataclass
class Arrears:
    turn: int
    commit: int
    everything: bool
    nodes: dict[NamedNode, bool]
    """Each changed node, and whether its parts inherit the change."""


class Backlog:
    def __init__(self, path: Path, commits: range, layout: str) -> None:
        """`commits` runs from the last one that was finished to the last one begun, which is resumed and noted."""
        try:
            self._file = Sidecar(path)
            self._file.define(_SCHEMA)
        except StoreError:
            path.unlink(missing_ok=True)
            self._file = Sidecar(path)
            self._file.define(_SCHEMA)
        if self._progress("noted") not in commits or self._progress("layout") != layout:
            self._note([_EVERYTHING], noted=commits[-1], layout=layout)

    @property
    def held(self) -> object:
        """The number of the last commit that the index holds."""
        return self._progress("held")

    def note(self, delta: Delta, commit: int) -> None:
        statements = (*delta.added, *delta.removed)
        changed = {subject for subject, predicate, _ in statements if predicate not in _UNINDEXED}
        handed_down = {subject for subject, predicate, _ in statements if predicate in _INHERITED}
        rows = {(iri, node in handed_down) for node in changed if not iris.link_target(node) for iri in _entries(node)}
        self._note(rows, noted=commit)

    def note_texts(self, versions: Iterable[NamedNode]) -> None:
        if rows := {(iris.owner_of(version).value, False) for version in versions}:
            self._note(rows)

    def note_moves(self, nodes: Iterable[NamedNode]) -> None:
        if rows := {(iri, False) for node in nodes for iri in _entries(node)}:
            self._note(rows)

    def note_everything(self) -> None:
        self._note([_EVERYTHING])

    def arrears(self, after: int = 0) -> Arrears | None:
        """What was noted after a turn."""
        with self._file.transaction() as sql:
            rows = sql.execute("SELECT turn, node, parts FROM stale WHERE turn > ? ORDER BY parts", (after,)).fetchall()
            if not rows:
                return None
            noted = sql.execute("SELECT value FROM progress WHERE name = 'noted'").fetchone()[0]
        nodes = {NamedNode(node): bool(parts) for _, node, parts in rows if node}
        return Arrears(max(row[0] for row in rows), noted, any(not row[1] for row in rows), nodes)

    def settle(self, arrears: Arrears) -> None:
        """A node that changed again meanwhile has a later turn, and stays."""
        with self._file.transaction() as sql:
            sql.execute("DELETE FROM stale WHERE turn <= ?", (arrears.turn,))
            sql.execute("INSERT OR REPLACE INTO progress VALUES ('held', ?)", (arrears.commit,))

    def close(self) -> None:
        self._file.close()

    def _note(self, rows: Iterable[tuple[str, bool]], **progress: object) -> None:
        with self._file.transaction() as sql:
            sql.executemany("INSERT OR REPLACE INTO stale (node, parts) VALUES (?, ?)", rows)
            sql.executemany("INSERT OR REPLACE INTO progress VALUES (?, ?)", progress.items())

    def _progress(self, name: str) -> object:
        with self._file.transaction() as sql:
            row = sql.execute("SELECT value FROM progress WHERE name = ?", (name,)).fetchone()
        return row and row[0]


def _entries(node: NamedNode) -> tuple[str, ...]:
    """Its owner's; and what is named inside another, as a workflow's Agent or a blank node is, may have its own."""
    inner = _INNER_NODE.match(node.value) if "node=" in node.value else None
    return (iris.owner_of(node).value, inner[0]) if inner else (iris.owner_of(node).value,)
