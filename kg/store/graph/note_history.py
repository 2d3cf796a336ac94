"""Records who changed which note of a Dataset or a folder, and when. No text is kept, so a withdrawn one is gone."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from pyoxigraph import NamedNode

from kg.backend.reading import QuadSource
from kg.model.change import Change, Origin
from kg.rdf import iris
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import KG, RDF
from kg.store.catalogs.resolver import is_location
from kg.store.graph.notes import FACET, NOTES
from kg.store.graph.records import read_record, record_key
from kg.store.graph.view import GraphView

Action = Literal["added", "changed", "removed"]
_EARLIER_KEPT = 100
"""Besides the last change of every note."""


class Entry(NamedTuple):
    time: float
    user: str
    column: str | None
    note: str
    action: Action


def history_key(dataset: NamedNode) -> NamedNode:
    return record_key("notes", dataset.value)


def history_of(source: QuadSource, dataset: NamedNode) -> list[Entry]:
    """Return the entries, newest first. Whoever asks must be allowed to read the Dataset."""
    return read_record(source, history_key(dataset), list[Entry]) or []


def record_note_changes(source: QuadSource, before: GraphView, change: Change) -> None:
    """Add to a Change the records of the notes that it changes."""
    now, fresh = time.time(), defaultdict[NamedNode, list[Entry]](list)
    for (node, note), action in changed_notes(before, change).items():
        fresh[iris.owner_of(node)].append(Entry(now, before.caller.name, iris.column_name(node), note, action))
    for dataset, entries in fresh.items():
        change.records[history_key(dataset)] = _trimmed([*entries, *history_of(source, dataset)])


def changed_notes(before: GraphView, change: Change) -> dict[tuple[NamedNode, str], Action]:
    """Find what a Change does to the pushed notes of Datasets, folders and columns."""
    added = {claim.statement for claim in change.add if claim.origin == Origin.PUSHED}
    removed = {claim.statement for claim in change.remove if claim.origin == Origin.PUSHED}
    added.update(statement_in(quad) for quad in change.add_quads if not before.has(*statement_in(quad)))
    removed.update(statement_in(quad) for quad in change.remove_quads if before.has(*statement_in(quad)))
    keys = {facet: key.value for facet, predicate, key in added if predicate == KG.key}

    @cache
    def is_data(node: NamedNode) -> bool:
        kinds = before.nodes(node, RDF.type)
        return KG.Dataset in kinds or KG.Folder in kinds or (not kinds and is_location(node))

    def notes_in(statements: set[Statement]) -> Iterator[tuple[NamedNode, str]]:
        for subject, predicate, value in statements:
            if predicate in NOTES:
                yield subject, NOTES[predicate]
            elif predicate == KG.facet and isinstance(value, NamedNode):
                yield subject, FACET + (keys.get(value) or before.text(value, KG.key) or "")
            elif predicate == KG.value and (key := before.text(subject, KG.key)):
                yield from ((holder, FACET + key) for holder in before.subjects(KG.facet, subject))

    came, went = set(notes_in(added - removed)), set(notes_in(removed - added))
    found: dict[tuple[NamedNode, str], Action] = {}
    for note in sorted(came | went, key=lambda each: (each[0].value, each[1])):
        owner, column = iris.owner_of(note[0]), iris.column_name(note[0])
        if note[0] == (owner if column is None else iris.column(owner, column)) and is_data(owner):
            found[note] = "removed" if note not in came else "changed" if note in went else "added"
    return found


def _trimmed(entries: list[Entry]) -> list[Entry]:
    kept, seen = list[Entry](), set[tuple[str | None, str]]()
    for entry in entries:
        if (entry.column, entry.note) not in seen or len(kept) - len(seen) < _EARLIER_KEPT:
            kept.append(entry)
            seen.add((entry.column, entry.note))
    return kept
