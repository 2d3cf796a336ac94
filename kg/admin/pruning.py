"""Forgets old runs and versions, but never what explains the data that is there now, and erases what is gone."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial

from pyoxigraph import NamedNode

from kg.backend.quad_store import QuadStore
from kg.backend.workers import Workers
from kg.index.indexes import Indexes
from kg.infer.measures.contracts.withholding import withheld_keys
from kg.model.batching import batched
from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.change import STATED, Change, Claim, Event, Origin
from kg.model.graphs import claim_in
from kg.rdf import iris
from kg.rdf.terms import python_value, zoned
from kg.rdf.vocabulary import DCT, KG, PROV, RDF
from kg.store.graph.quotations import redaction
from kg.store.graph.records import column_reports_key, report_times_key
from kg.store.graph.view import GraphView
from kg.store.state.clauses import WithheldClauses
from kg.store.state.database import Database
from kg.writer import Writer

_AT_ONCE = 200


def old_runs(view: GraphView, before: datetime) -> set[NamedNode]:
    """A run stays while it is running, while its output is current or stable, and while a run inside it stays."""
    runs = set(view.subjects(RDF.type, KG.Operation))
    kept = [run for run in runs if not _is_old_run(view, run, before)]
    old = runs.difference(kept)
    for run in kept:
        kept += (whole for whole in view.nodes(run, KG.partOf) if whole in old)
        old.difference_update(view.nodes(run, KG.partOf))
    return old


def old_versions(view: GraphView, before: datetime, without: set[NamedNode]) -> set[NamedNode]:
    """A version stays while it is the newest or stable, or anything but the runs `without` refers to it."""
    return {each for each in view.subjects(RDF.type, KG.Object) if _is_old_version(view, each, before, without)}


def forget(writer: Writer, caller: Caller, nodes: set[NamedNode]) -> None:
    for batch in batched(sorted(nodes, key=str), _AT_ONCE):
        writer.commit(caller, partial(_removal, set(batch)), trusted=True)


def erase_withdrawn(writer: Writer, quads: QuadStore, workers: Workers, state: Database, indexes: Indexes) -> None:
    """Rewrite each of the store's files with only what it holds now. Each step is whole or undone after a kill."""

    def redact(view: GraphView) -> Change:
        WithheldClauses(state).keep_only(withheld_keys(view))
        return Change(edit=redaction(view))

    writer.commit(SYSTEM_CALLER, redact, trusted=True)
    quads.compact()
    workers.drop_outdated()
    indexes.compact()
    state.vacuum()


def _is_old_run(view: GraphView, run: NamedNode, before: datetime) -> bool:
    about = view.describe(run)
    if about.text(KG.status) == "running" or not _is_before(view, run, before):
        return False
    return not any(
        view.has(None, KG.current, output) or _is_stable(view, output) for output in about.nodes(KG.writesTo)
    )


def _is_old_version(view: GraphView, version: NamedNode, before: datetime, without: set[NamedNode]) -> bool:
    referring = [quad for quad in view.quads(None, None, version) if quad.subject not in without]
    claims = [claim for quad in referring if (claim := claim_in(quad)) is None or claim.origin in STATED]
    if _is_stable(view, version) or any(claim is None or claim.statement[1] != KG.isVersionOf for claim in claims):
        return False
    if not claims and any(not view.has(d, KG.current) for d in view.nodes(version, PROV.specializationOf)):
        return False  # the last version of a deleted Dataset
    timed = any(view.has(version, predicate) for predicate in (PROV.generatedAtTime, DCT.modified))
    used = any(quad.subject in without for quad in view.quads(None, None, version))
    return _is_before(view, version, before) if timed else used


def _is_stable(view: GraphView, version: NamedNode) -> bool:
    return any(python_value(value) is True for value in view.values(version, KG.stable))


def _is_before(view: GraphView, node: NamedNode, before: datetime) -> bool:
    predicates = (PROV.endedAtTime, PROV.startedAtTime, PROV.generatedAtTime, DCT.modified)
    values = (python_value(value) for predicate in predicates for value in view.values(node, predicate))
    times = [zoned(time) for time in values if isinstance(time, datetime)]
    return bool(times) and max(times) < before


def _removal(nodes: set[NamedNode], view: GraphView) -> Change:
    """The versions that stay close ranks, and keep their numbers."""
    nodes = {node for node in nodes if not view.has(None, KG.current, node)}
    change = Change(
        has_history=True, records={key(node): None for node in nodes for key in (report_times_key, column_reports_key)}
    )
    for node in nodes:
        change.remove += _claims_within(view, node)
        earlier: NamedNode | None = node
        for _ in range(len(nodes)):
            earlier = view.describe(earlier).node(KG.isVersionOf) if earlier in nodes and earlier else earlier
        for later in set(view.subjects(KG.isVersionOf, node)) - nodes:
            for origin, statement in view.claims(later):
                if statement[1:] == (KG.isVersionOf, node) and origin in STATED:
                    change.remove.append(Claim(origin, statement))
                    change.add += [Claim(origin, (later, KG.isVersionOf, earlier))] if earlier else []
            numbers = view.values(later, KG.semanticVersion)
            change.add += [Claim(Origin.EXTRACTED, (later, KG.semanticVersion, number)) for number in numbers]
    change.events += [Event("history.pruned", owner) for owner in dict.fromkeys(map(iris.owner_of, nodes))]
    return change


def _claims_within(view: GraphView, node: NamedNode) -> Iterator[Claim]:
    """About the node, and about its facets, schemas and columns, which are named under it."""
    inside, waiting = (f"{node.value}#", f"{node.value}&"), [node]
    for at in waiting:
        for claim in view.claims(at):
            value = claim.statement[2]
            if isinstance(value, NamedNode) and value.value.startswith(inside) and value not in waiting:
                waiting.append(value)
            if claim.origin in STATED:
                yield claim
