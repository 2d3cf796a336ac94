"""Commits a SPARQL update. Its text goes to a worker, and only ground quads come back."""

import re
import tempfile
from functools import partial
from pathlib import Path
from uuid import uuid4

import msgspec
from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, parse

from kg.api.writes import Written
from kg.backend.workers import Workers
from kg.ingest.ontologies.extensions import checked_extension
from kg.ingest.rdf.pushed import pushed_change
from kg.ingest.rdf.skolem import skolemise
from kg.ingest.update.evaluation import Update, UpdateResult, UpdateTask, evaluate, evaluate_data
from kg.model.caller import Caller
from kg.model.change import DERIVED, Change, Origin
from kg.model.errors import Forbidden
from kg.model.graphs import claim_in, is_users, origin_of
from kg.model.settings import Settings
from kg.rdf.terms import statement_in
from kg.store.graph.precedence import slot_of
from kg.store.graph.view import GraphView
from kg.writer import Writer

_REMEDIES = {
    Origin.EXTRACTED: (
        "was extracted from the data",
        "Insert another value to override it, change the file, or match only GRAPH <urn:kg:graph:default:pushed>.",
    ),
    **dict.fromkeys(DERIVED, ("is inferred", "Delete what it follows from.")),
}
_LISTED = 20
_MAY_BE_DATA = re.compile(r"(?:INSERT|DELETE)\s*DATA", re.IGNORECASE)


def apply_update(
    writer: Writer, workers: Workers, scratch: Path, caller: Caller, update: Update, account: str | None = None
) -> Written:
    """Evaluate and commit an update. `scratch` is a folder on the store's disk, cleared when the store opens.

    It waits for its turn among the queries of `account`, but never while it holds the write lock.
    """
    evaluated = partial(_evaluated, workers, writer.settings(), scratch, update)
    writer.catch_up()
    generation = writer.generation
    pending = _Pending(evaluated(writer.view(caller), account))

    def build(view: GraphView) -> Change:
        nonlocal pending
        if pending.has_read and writer.generation != generation:
            pending = _Pending(evaluated(view))
        return pending.change(view)

    with checked_extension(lambda: writer.view(caller), pending.insert, pending.delete, writer.settings) as unchecked:
        receipt = writer.commit(caller, build)
    warnings = [*pending.warnings, *unchecked, *receipt.warnings, *pending.survivors(writer.view(caller))]
    return Written(receipt.added, receipt.removed, warnings)


def _evaluated(
    workers: Workers, settings: Settings, place: Path, update: Update, view: GraphView, account: str | None = None
) -> UpdateResult:
    readable = None if view.graphs is None else [graph.value for graph in view.graphs]
    place.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place, prefix="update-", ignore_cleanup_errors=True) as scratch:
        update_task = UpdateTask(update, readable, settings, scratch)
        for task in (evaluate_data, evaluate) if _MAY_BE_DATA.search(update.text) else (evaluate,):
            outcome = workers.run(task, update_task, settings.query, reads=task is evaluate, caller=account)
            outcome.output.close()
            if outcome.result is not None:
                break
    return msgspec.convert(outcome.result, UpdateResult)


class _Pending:
    """An update, evaluated on the store as it is now."""

    def __init__(self, result: UpdateResult) -> None:
        self.has_read, self.warnings = result.has_read, result.warnings
        self.insert = skolemise(list(parse(result.insert, RdfFormat.N_QUADS)), uuid4().hex)
        self.delete = list(parse(result.delete, RdfFormat.N_QUADS))

    def change(self, view: GraphView) -> Change:
        """Build the Change, refusing a deletion with no effect. An inferred triple may go with its evidence."""
        replaced = {_slot(quad) for quad in self.insert if _in_default(quad)} - {None}
        own, inferred = [], []
        for quad in self.delete:
            copies = view.quads(*statement_in(quad))
            origins = {claim.origin for claim in map(claim_in, copies) if claim}
            if quad in copies or (_in_default(quad) and Origin.PUSHED in origins):
                own.append(quad)
            elif _in_default(quad) and copies:
                if origins and _slot(quad) in replaced:
                    continue
                if origins.isdisjoint(DERIVED):
                    raise _cannot_delete(copies[0])
                inferred.append(copies[0])
        if inferred and not own and not self.insert:
            raise _cannot_delete(inferred[0])
        return pushed_change(view, self.insert, own)

    def survivors(self, view: GraphView) -> list[str]:
        """Return a warning for each deleted triple that readers still see."""
        left = [found[0] for quad in self.delete if _in_default(quad) and (found := view.quads(*statement_in(quad)))]
        warnings = ["{} remains, as it {}. {}".format(quad.triple, *_reason(quad)) for quad in left[:_LISTED]]
        return warnings + ([f"{len(left) - _LISTED:,} more triples remain"] if len(left) > _LISTED else [])


def _slot(quad: Quad) -> object:
    slot = slot_of(statement_in(quad))
    return slot and (quad.subject, slot)


def _in_default(quad: Quad) -> bool:
    return isinstance(quad.graph_name, DefaultGraph)


def _reason(stored: Quad) -> tuple[str, str]:
    graph = stored.graph_name
    assert isinstance(graph, NamedNode)
    if is_users(graph):
        return f"lies in the graph {graph}", f"Delete it inside GRAPH {graph} {{ ... }}."
    if (origin := origin_of(graph)) in _REMEDIES:
        return _REMEDIES[origin]
    return f"lies in the graph {graph}", "Match only GRAPH <urn:kg:graph:default:pushed>."


def _cannot_delete(stored: Quad) -> Forbidden:
    reason, remedy = _reason(stored)
    return Forbidden(f"refused, nothing changed: {stored.triple} cannot be deleted, as it {reason}", remedy)
