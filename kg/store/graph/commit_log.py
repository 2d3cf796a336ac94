"""The record that goes with each commit: its number, its events, and the marker of unfinished inference."""

import base64
import zlib
from datetime import UTC, datetime
from typing import TYPE_CHECKING, cast

from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, parse

from kg.model.caller import Caller
from kg.model.change import Delta, Event
from kg.rdf import iris
from kg.rdf.terms import Statement, moment
from kg.rdf.vocabulary import DCT, KG, RDF
from kg.store.catalogs.resolver import EVENTS, SYSTEM, Homes, graph
from kg.store.graph.precedence import Edit, statement_in

if TYPE_CHECKING:
    from kg.services import Store

_ADMINISTRATORS = "-"
"""Stands where a Catalog's name would, and is no valid one."""


class Journal:
    """A commit only adds its counters, and `finish` drops the old ones: a transaction with no deletes is faster."""

    def __init__(self, store: "Store") -> None:
        self._store = store

    @property
    def last_commit(self) -> int:
        return self._counter(KG.lastCommit)

    @property
    def last_finished(self) -> int:
        """The last commit from which all has followed."""
        return min(map(_number, self._own(KG.lastCommit)), default=0)

    @property
    def last_event(self) -> int:
        return self._counter(KG.lastEvent)

    def write(self, edit: Edit, events: list[Event], caller: Caller) -> None:
        """One transaction: an Edit, its events and the pending marker."""
        number, sequence = self.last_commit + 1, self.last_event
        homes, now = edit.homes or Homes(self._store.database), moment(datetime.now(UTC))
        record = []
        # Each Catalog has its own node for the commit, so that whoever may read an event may read its time.
        catalogs = [_ADMINISTRATORS if event.detail else homes.of_news(event.subject) for event in events]
        for catalog in set(catalogs):
            node, log = iris.named("commit", catalog, number), _log_of(catalog)
            record += [
                Quad(node, RDF.type, KG.Commit, log),
                Quad(node, KG.sequence, Literal(number), log),
                Quad(node, DCT.created, now, log),
                Quad(node, DCT.creator, Literal(caller.name), log),
            ]
        for event, catalog in zip(events, catalogs, strict=True):
            sequence += 1
            node, log = iris.named("event", sequence), _log_of(catalog)
            if event.detail:
                record.append(Quad(node, KG.detail, Literal(event.detail), log))
            record += [
                Quad(node, RDF.type, KG.Event, log),
                Quad(node, KG.sequence, Literal(sequence), log),
                Quad(node, KG.eventType, Literal(event.type), log),
                Quad(node, KG.subject, event.subject, log),
                Quad(node, KG.commit, iris.named("commit", catalog, number), log),
            ]
        record += [
            Quad(iris.STORE, KG.lastCommit, Literal(number), SYSTEM),
            Quad(iris.STORE, KG.lastEvent, Literal(sequence), SYSTEM),
            _marker(edit),
        ]
        self._store.write(edit.insert + record, edit.delete)

    def follow(self, edit: Edit) -> None:
        """One transaction for a step of inference. Its marker lets later steps hear of it even after a crash."""
        if edit.insert or edit.delete:
            self._store.write([*edit.insert, _marker(edit)], edit.delete)

    def finish(self) -> None:
        """Record that everything which follows from the commits so far is stored."""
        spent = self._own(KG.pending)
        for counter in (KG.lastCommit, KG.lastEvent):
            spent += sorted(self._own(counter), key=_number)[:-1]
        self._store.write([], spent)

    def unfinished(self) -> Delta | None:
        """What a commit that was cut short may have changed: all that is said of its subjects, and what it removed."""
        markers = self._own(KG.pending)
        subjects, removed = dict[str, None](), list[Statement]()
        for marker in markers:
            text = zlib.decompress(base64.b64decode(cast(Literal, marker.object).value)).decode()
            names, _, triples = text.partition("\n")
            subjects |= dict.fromkeys(filter(None, names.split(" ")))
            removed += map(statement_in, parse(triples, RdfFormat.N_TRIPLES))
        database = self._store.database
        said = (quad for subject in subjects for quad in database.quads_for_pattern(NamedNode(subject), None, None))
        added = dict.fromkeys(statement_in(quad) for quad in said if quad.predicate != KG.outranked)
        return Delta(list(added), [each for each in dict.fromkeys(removed) if each not in added]) if markers else None

    def _own(self, predicate: NamedNode) -> list[Quad]:
        return list(self._store.database.quads_for_pattern(iris.STORE, predicate, None, SYSTEM))

    def _counter(self, predicate: NamedNode) -> int:
        return max(map(_number, self._own(predicate)), default=0)


def _log_of(catalog: str) -> NamedNode:
    return SYSTEM if catalog == _ADMINISTRATORS else graph(EVENTS, catalog)


def _number(quad: Quad) -> int:
    return int(cast(Literal, quad.object).value)


def _marker(edit: Edit) -> Quad:
    """Compressed, because Oxigraph never frees the text of a literal."""
    subjects = " ".join(cast(NamedNode, node).value for node in dict.fromkeys([quad.subject for quad in edit.insert]))
    removed = "".join(f"{subject} {predicate} {value} .\n" for subject, predicate, value in edit.delta.removed)
    text = base64.b64encode(zlib.compress(f"{subjects}\n{removed}".encode(), 1)).decode()
    return Quad(iris.STORE, KG.pending, Literal(text), SYSTEM)
