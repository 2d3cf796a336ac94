"""Keeps a mirror's progress in the triplestore itself, so that one which loses writes loses the record of them too."""

import json

from pyoxigraph import Literal, NamedNode

from kg.client.mirror.triplestore import Triplestore
from kg.rdf.terms import Term

GRAPH = NamedNode("urn:kg:mirror")
_STORE, _CURSOR, _COPIED, _CATALOGS, _READER = (
    NamedNode(f"urn:kg:mirror:{name}") for name in ("store", "cursor", "copied", "catalogs", "reader")
)
PARTS = 64
"""A graph is copied in so many parts, and a copy that was broken off goes on with the next."""


class Bookmark:
    def __init__(self, target: Triplestore) -> None:
        self._target = target
        self.store: str | None = None
        self.cursor: str | None = None
        self.catalogs: list[str] | None = None
        """Those that it was given, in order. Empty means all that its token may read."""
        self.reader = ""
        """The fingerprint of the connection by which it last read the store."""
        self.copied: dict[str, int] = {}
        """The mirror's own graphs, each with how many of its parts are there."""
        for row in target.triples(f"GRAPH {GRAPH} {{ ?s ?p ?o }}"):
            if row["p"] == _COPIED:
                self.copied[row["s"].value] = int(row["o"].value)
            elif row["p"] == _STORE:
                self.store = row["o"].value
            elif row["p"] == _CURSOR:
                self.cursor = row["o"].value
            elif row["p"] == _CATALOGS:
                self.catalogs = json.loads(row["o"].value)
            elif row["p"] == _READER:
                self.reader = row["o"].value
        self._as_read = self.cursor, dict(self.copied)

    @property
    def is_changed(self) -> bool:
        return (self.cursor, self.copied) != self._as_read

    @property
    def unfinished(self) -> list[str]:
        return [graph for graph, parts in self.copied.items() if parts < PARTS]

    def begin(self, store: str, catalogs: list[str], cursor: str) -> None:
        """Start afresh at a cursor. The graphs stay the mirror's own, and each is emptied when its copy begins."""
        self._target.update(
            f"DELETE WHERE {{ GRAPH {GRAPH} {{ {GRAPH} {_CURSOR} ?cursor }} }}; "
            f"DELETE WHERE {{ GRAPH {GRAPH} {{ {GRAPH} {_CATALOGS} ?catalogs }} }}; "
            f"{_insertion(GRAPH, _CATALOGS, json.dumps(catalogs))}; "
            f"DELETE WHERE {{ GRAPH {GRAPH} {{ {GRAPH} {_STORE} ?store }} }}; {_insertion(GRAPH, _STORE, store)}"
        )
        for graph in self.copied:
            self.note_copied(graph, 0)
        self._target.update(_insertion(GRAPH, _CURSOR, cursor))
        self.store, self.catalogs, self.cursor = store, catalogs, cursor

    def note_reader(self, reader: str) -> None:
        if reader != self.reader:
            self._target.update(
                f"DELETE WHERE {{ GRAPH {GRAPH} {{ {GRAPH} {_READER} ?old }} }}; {_insertion(GRAPH, _READER, reader)}"
            )
            self.reader = reader

    def advance(self, cursor: str) -> str:
        """Return the update that moves the cursor, to be sent with the last of the changes before it."""
        old, self.cursor = self.cursor or "", cursor
        return _replacement(GRAPH, _CURSOR, old, cursor)

    def claim(self, graph: str) -> None:
        self._target.update(_insertion(NamedNode(graph), _COPIED, "0"))
        self.copied[graph] = 0

    def note_copied(self, graph: str, parts: int) -> None:
        if parts != self.copied[graph]:
            self._target.update(_replacement(NamedNode(graph), _COPIED, str(self.copied[graph]), str(parts)))
            self.copied[graph] = parts

    def drop_all(self) -> None:
        for graph in list(self.copied):
            self.drop(graph)

    def drop(self, graph: str) -> None:
        """Remove one of the mirror's graphs from the triplestore."""
        self.note_copied(graph, 0)
        self._target.drop(graph)
        self._target.update(f"DELETE WHERE {{ GRAPH {GRAPH} {{ {NamedNode(graph)} {_COPIED} ?parts }} }}")
        del self.copied[graph]


def _insertion(subject: Term, predicate: Term, text: str) -> str:
    return f"INSERT DATA {{ GRAPH {GRAPH} {{ {subject} {predicate} {Literal(text)} }} }}"


def _replacement(subject: Term, predicate: Term, old: str, new: str) -> str:
    """Write an update that does nothing if the old value is gone, as it is once the triplestore has lost writes."""
    before, after = (f"GRAPH {GRAPH} {{ {subject} {predicate} {each} }}" for each in ("?old", Literal(new)))
    return f"DELETE {{ {before} }} INSERT {{ {after} }} WHERE {{ {before} FILTER (STR(?old) = {Literal(old)}) }}"
