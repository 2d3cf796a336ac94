"""Which document said each pushed quad, so that taking one document back leaves what others say too."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from sqlite3 import Connection
from typing import TYPE_CHECKING, cast

import msgspec
from pyoxigraph import NamedNode, Quad, RdfFormat, parse

from kg.model.change import Saying
from kg.rdf.terms import Term, canonical

if TYPE_CHECKING:
    from kg.services import Store

_SCHEMA = """
CREATE TABLE IF NOT EXISTS said (
    subject TEXT NOT NULL, document TEXT NOT NULL, turn INTEGER NOT NULL, quads TEXT NOT NULL,
    PRIMARY KEY (subject, document)
);
CREATE INDEX IF NOT EXISTS said_by_document ON said (document);
CREATE TABLE IF NOT EXISTS sayings (
    turn INTEGER PRIMARY KEY AUTOINCREMENT, commit_number INTEGER NOT NULL, saying BLOB NOT NULL
);
"""


class Sayings:
    """A Saying is on disk before its commit, with that commit's number, and counts once the commit is on disk too.

    So after a crash the number tells whether it happened. Read only under the store's lock.
    """

    def __init__(self, store: "Store") -> None:
        self._store = store
        self._settled = 0
        store.sidecar.define(_SCHEMA)
        with store.sidecar.transaction() as sql:
            sql.execute("DELETE FROM sayings WHERE commit_number > ?", (store.journal.last_commit,))
            self._written: int = sql.execute("SELECT coalesce(max(turn), 0) FROM sayings").fetchone()[0]

    @contextmanager
    def recording(self, saying: Saying | None, *, writes: bool) -> Iterator[None]:
        """Around the transaction that makes a Saying true."""
        if saying is None:
            yield
            return
        commit_number = self._store.journal.last_commit + writes
        lines = (list(map(str, quads)) for quads in (saying.said, saying.unsaid, saying.erased))
        packed = msgspec.msgpack.encode((saying.document, *lines))
        with self._store.sidecar.transaction() as sql:
            turn = sql.execute("INSERT INTO sayings VALUES (NULL, ?, ?)", (commit_number, packed)).lastrowid or 0
        try:
            yield
        except BaseException:
            with self._store.sidecar.transaction() as sql:
                sql.execute("DELETE FROM sayings WHERE turn = ?", (turn,))
            raise
        self._written = turn

    def settle(self) -> None:
        """Enter the Sayings whose commits are written."""
        written = self._written
        if written <= self._settled:
            return
        self._store.flush()
        with self._store.sidecar.transaction() as sql:
            due = sql.execute("SELECT turn, saying FROM sayings WHERE turn <= ? ORDER BY turn", (written,)).fetchall()
            for turn, packed in due:
                _enter(sql, turn, *msgspec.msgpack.decode(packed))
            sql.execute("DELETE FROM sayings WHERE turn <= ?", (written,))
        self._settled = written

    def of(self, document: str) -> list[Quad]:
        """All that a document says, spelt as the store spells it."""
        self.settle()
        with self._store.sidecar.transaction() as sql:
            rows = sql.execute("SELECT quads FROM said WHERE document = ?", (document,)).fetchall()
        return _quads("\n".join(text for (text,) in rows).split("\n"))

    def by_others(self, document: str, subject: NamedNode) -> list[list[Quad]]:
        """What each other document says of a subject, the latest first."""
        self.settle()
        with self._store.sidecar.transaction() as sql:
            query = "SELECT quads FROM said WHERE subject = ? AND document != ? ORDER BY turn DESC"
            rows = sql.execute(query, (str(subject), document)).fetchall()
        return [_quads(text.split("\n")) for (text,) in rows]


def as_stored(quad: Quad) -> Quad:
    value = quad.object
    stored = canonical(cast(Term, value))
    return quad if stored is value else Quad(quad.subject, quad.predicate, stored, quad.graph_name)


def _enter(sql: Connection, turn: int, document: str, said: list[str], unsaid: list[str], erased: list[str]) -> None:
    for subject, lines in _by_subject(erased).items():
        for speaker, text in sql.execute("SELECT document, quads FROM said WHERE subject = ?", (subject,)).fetchall():
            _rewrite(sql, subject, speaker, _without(text.split("\n"), lines))
    made, dropped = _by_subject(said), _by_subject(unsaid)
    for subject in made | dropped:
        row = sql.execute("SELECT quads FROM said WHERE subject = ? AND document = ?", (subject, document)).fetchone()
        kept = _without(row[0].split("\n"), dropped.get(subject, [])) if row else []
        if subject in made:
            text = "\n".join(dict.fromkeys(kept + made[subject]))
            sql.execute("INSERT OR REPLACE INTO said VALUES (?, ?, ?, ?)", (subject, document, turn, text))
        elif row:
            _rewrite(sql, subject, document, kept)


def _rewrite(sql: Connection, subject: str, document: str, lines: list[str]) -> None:
    if lines:
        sql.execute(
            "UPDATE said SET quads = ? WHERE subject = ? AND document = ?", ("\n".join(lines), subject, document)
        )
    else:
        sql.execute("DELETE FROM said WHERE subject = ? AND document = ?", (subject, document))


def _without(lines: list[str], unwanted: list[str]) -> list[str]:
    exact = set(unwanted)
    left = [line for line in lines if line not in exact]
    if not left or not unwanted:
        return left
    respelt = set(_quads(unwanted))
    return [line for line, quad in zip(left, _quads(left), strict=True) if quad not in respelt]


def _by_subject(lines: list[str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for line in lines:
        grouped[line.partition(" ")[0]].append(line)
    return grouped


def _quads(lines: Iterable[str]) -> list[Quad]:
    text = "".join(f"{line} .\n" for line in lines if line)
    return [as_stored(quad) for quad in parse(text, RdfFormat.N_QUADS)]
