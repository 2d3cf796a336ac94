"""Commits OpenLineage events. Those of one run add up, in any order and however often they are repeated."""

import re
import threading
from contextlib import suppress
from uuid import UUID

from pyoxigraph import NamedNode

from kg.commit import Receipt, commit
from kg.infer.history.settling import announce_current, settle, timeline_of
from kg.ingest.openlineage.columns import promote_schema
from kg.ingest.openlineage.datasets import describe_column_lineage, describe_dataset, describe_version
from kg.ingest.openlineage.events import LineageEvent, Named, RunReference
from kg.ingest.openlineage.facets import at, items, pairs, stored_text, text
from kg.ingest.openlineage.jobs import describe_job, describe_sql, job_node
from kg.ingest.openlineage.report import Report
from kg.ingest.openlineage.rights import within_rights
from kg.model.caller import Caller
from kg.model.change import Change, Origin
from kg.rdf import iris
from kg.rdf.terms import moment
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS
from kg.services import Store
from kg.store.graph.editor import Worksheet
from kg.store.graph.report_times import Clocks
from kg.store.graph.view import GraphView

PUSHED, EXTRACTED = Origin.PUSHED, Origin.EXTRACTED
_ENDINGS = {"COMPLETE": "completed", "FAIL": "failed", "ABORT": "aborted"}
_KNOWN = ("parent", "parentRun", "nominalTime", "executionParameters", "environmentVariables", "processing_engine")
_AHEAD_OF_ANY_TIME = 1e12
_in_turn = threading.Lock()
"""Held until the clocks are saved, which is after the commit."""


def commit_events(store: Store, caller: Caller, events: list[LineageEvent], dry_run: bool = False) -> Receipt:
    """All or nothing. What happened cannot be refused, so users' shapes do not apply."""
    clocks, warnings = Clocks(store.sidecar), list[str]()

    def describe(view: GraphView) -> Change:
        # The history of an input must stay whole even where the caller may not read it.
        spoken_for: list[NamedNode] = []
        sheet = Worksheet(store.view(), Change(speaks_for=spoken_for))
        for event in sorted(events, key=lambda event: event.time):
            report = Report(sheet, view.caller, clocks, event.time, warnings)
            spoken_for += _describe(report, within_rights(report, event))
        return sheet.finish()

    with _in_turn:
        receipt = commit(store, caller, describe, dry_run=dry_run, trusted=True)
        if not dry_run:
            clocks.save()
    receipt.warnings.extend(dict.fromkeys(warnings))
    return receipt


def run_node(run_id: str | int, job: NamedNode) -> NamedNode:
    """An id that is no UUID, such as a scheduler's date, is unique only within its job."""
    with suppress(ValueError):
        return iris.named("run", str(UUID(str(run_id))))
    return NamedNode(f"{iris.named('run', run_id).value}:{job.value.removeprefix('urn:kg:job:')}")


def _describe(report: Report, event: LineageEvent) -> list[NamedNode]:
    """Gives what the event speaks for: its outputs, its job and its run."""
    sheet = report.sheet
    inputs = [(describe_dataset(report, named), named) for named in event.inputs or ()]
    outputs = [(describe_dataset(report, named), named) for named in event.outputs or ()]
    alone = [(describe_dataset(report, event.dataset), event.dataset)] if event.dataset else []
    job = describe_job(report, event.job) if event.job else None
    holder = job
    if job and event.run:
        holder = _describe_run(report, event, event.run, job)
        sheet.add(PUSHED, holder, KG.input, *(dataset for dataset, _ in inputs))
        sheet.add(PUSHED, holder, KG.output, *(dataset for dataset, _ in outputs))
        settle(sheet, [holder])
        _describe_versions(report, holder, inputs, outputs)
    else:
        if job:
            report.say(EXTRACTED, job, KG.input, *(dataset for dataset, _ in inputs))
            report.say(EXTRACTED, job, KG.output, *(dataset for dataset, _ in outputs))
        for dataset, _ in outputs:
            sheet.add(PUSHED, dataset, KG.upstream, *(source for source, _ in inputs if source != dataset))
        for dataset, named in (*inputs, *outputs, *alone):
            if version := timeline_of(sheet, dataset).present():
                describe_version(report, dataset, version, named, written=False)
    for dataset, named in (*outputs, *alone):
        describe_column_lineage(report, dataset, named)
    read, written = (sheet.nodes(holder, link) if holder else [] for link in (KG.input, KG.output))
    for dataset in dict.fromkeys([*read, *written, *(dataset for dataset, _ in alone)]):
        promote_schema(sheet, dataset)
        announce_current(sheet, dataset)
        _announce_change(sheet, dataset)
    if job and event.job:
        describe_sql(report, job, holder or job, event.job, read, written)
        _announce_change(sheet, job)
    return [*(dataset for dataset, _ in (*outputs, *alone)), *(node for node in (job, holder) if node)]


def _announce_change(sheet: Worksheet, node: NamedNode) -> None:
    if sheet.changed(node) and not sheet.is_announced(node):
        sheet.announce("metadata.changed", node)


def _describe_versions(
    report: Report, run: NamedNode, inputs: list[tuple[NamedNode, Named]], outputs: list[tuple[NamedNode, Named]]
) -> None:
    for written, datasets in ((False, inputs), (True, outputs)):
        for dataset, named in datasets:
            timeline = timeline_of(report.sheet, dataset)
            for version in timeline.written_by(run) if written else timeline.read_by(run):
                describe_version(report, dataset, version, named, written)
    sheet = report.sheet
    status = sheet.text(run, KG.status)
    if status and status not in (value.value for value in sheet.view.values(run, KG.status)):
        sheet.announce(f"operation.{'started' if status == 'running' else status}", run)
    _announce_change(sheet, run)


def _describe_run(report: Report, event: LineageEvent, reference: RunReference, job: NamedNode) -> NamedNode:
    sheet, facets, kind = report.sheet, reference.facets, (event.event_type or "OTHER").upper()
    run = run_node(reference.run_id, job)
    sheet.add(PUSHED, run, RDF.type, KG.Operation)
    sheet.put(PUSHED, run, DCT.identifier, str(reference.run_id))
    report.say(PUSHED, run, KG.operationType, job)
    report.say(PUSHED, run, RDFS.label, sheet.text(job, RDFS.label))
    _describe_progress(report, run, kind)
    # A producer's address usually holds its release, which would make a new Agent of every upgrade.
    producer = re.sub(r"/(tree|blob)/[^/]+", "", stored_text("", event.producer or ""))
    if agent := text(facets, "spark_applicationDetails", "userName") or producer:
        sheet.add(PUSHED, run, PROV.wasAssociatedWith, report.agent(agent))
    report.say(PUSHED, run, KG.errorMessage, text(facets, "errorMessage", "message"))
    if event.job:
        report.say(PUSHED, run, KG.codeRevision, text(event.job.facets, "sourceCodeLocation", "version"))
    _describe_parent(report, run, job, at(facets, "parent") or at(facets, "parentRun"))

    parameters = {text(p, "key") or "": at(p, "value") for p in items(facets, "executionParameters", "parameters")}
    report.facets(PUSHED, run, KG.parameter, pairs(facets, "nominalTime") | parameters)
    variables = items(facets, "environmentVariables", "environmentVariables")
    environment = {text(variable, "name") or "": at(variable, "value") for variable in variables}
    environment |= {f"engine {key}": value for key, value in pairs(facets, "processing_engine").items()}
    report.facets(PUSHED, run, KG.environment, environment)
    report.keep_unknown(PUSHED, run, facets, _KNOWN)
    return run


def _describe_progress(report: Report, run: NamedNode, kind: str) -> None:
    """A run started with its earliest event. An ending outranks any sign of life, even a later one."""
    sheet, now = report.sheet, moment(report.time)
    report.say(PUSHED, run, DCT.modified, now)
    if report.is_latest(run, "status", _AHEAD_OF_ANY_TIME if kind in _ENDINGS else 0):
        sheet.put(PUSHED, run, KG.status, _ENDINGS.get(kind, "running"))
        sheet.put(PUSHED, run, PROV.endedAtTime, now if kind in _ENDINGS else None)
    started = sheet.time(run, PROV.startedAtTime)
    if started is None or report.time.timestamp() < started:
        sheet.put(PUSHED, run, PROV.startedAtTime, now)


def _describe_parent(report: Report, run: NamedNode, job: NamedNode, parent: object) -> None:
    namespace, name, run_id = (
        text(parent, "job", "namespace"),
        text(parent, "job", "name"),
        text(parent, "run", "runId"),
    )
    if namespace and name and run_id:
        whole = job_node(report, namespace, name)
        if whole != job:
            report.sheet.add(EXTRACTED, job, KG.partOf, whole)
        if run_node(run_id, whole) != run:
            report.say(PUSHED, run, KG.partOf, run_node(run_id, whole))
