"""Commits OpenLineage events: each run as an Operation, and its job as an Operation type.

The events of one run add up, in any order and however often they are repeated.
"""

import re
from contextlib import suppress
from uuid import UUID

from pyoxigraph import NamedNode

from kg.index.paths import PathIndex
from kg.infer.history.reconciling import HistoryEditor, emit_current, reconcile
from kg.infer.history.runs import note_snapshot
from kg.ingest.openlineage.columns import complete_links, describe_column_lineage
from kg.ingest.openlineage.datasets import (
    describe_dataset,
    describe_datasets,
    describe_version,
    within_rights,
)
from kg.ingest.openlineage.dbt import run_from_artifacts, without_unstored
from kg.ingest.openlineage.events import JobOrDataset, LineageEvent, RunReference, at, items, pairs, stored_text, text
from kg.ingest.openlineage.lifecycle import describe_lifecycle
from kg.ingest.openlineage.names import note_alias
from kg.ingest.openlineage.parents import restating_parents
from kg.ingest.openlineage.quality import describe_quality
from kg.ingest.openlineage.report import Report, ReportTimes
from kg.ingest.openlineage.schemas import promote_schema
from kg.ingest.openlineage.sql import describe_sql
from kg.ingest.openlineage.tags import describe_model_tags, describe_tags
from kg.model.caller import Caller
from kg.model.change import Change, Origin, Receipt
from kg.rdf import iris
from kg.rdf.terms import moment, moment_at
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS
from kg.store.graph.view import GraphView
from kg.values.masking import without_credentials
from kg.values.secrets import mask_secrets
from kg.writer import Writer

PUSHED, EXTRACTED = Origin.PUSHED, Origin.EXTRACTED
_ENDINGS = {"COMPLETE": "completed", "FAIL": "failed", "ABORT": "aborted"}
_RUN_FACETS = (
    "test",
    "parent",
    "parentRun",
    "nominalTime",
    "executionParameters",
    "environmentVariables",
    "processing_engine",
)
_AHEAD_OF_ANY_TIME = 1e12
_JOB_FACETS = ("documentation", "ownership", "sql", "sourceCode", "sourceCodeLocation", "tags")


def commit_events(writer: Writer, caller: Caller, events: list[LineageEvent], dry_run: bool = False) -> Receipt:
    def describe(view: GraphView) -> Change:
        subjects, warnings = list[NamedNode](), list[str]()
        editor = HistoryEditor(view, Change(authorized_subjects=subjects), writer.settings().lineage.slack)
        times = ReportTimes(view, editor.change)
        for event in sorted(events, key=lambda event: event.time):
            report = Report(editor, caller, times, event.time, warnings)
            subjects += describe_event(report, event, writer.paths)
        editor.change.warnings += dict.fromkeys(warnings)
        return editor.finish()

    return writer.report(caller, describe, dry_run=dry_run)


def run_node(run_id: str | int, job: NamedNode) -> NamedNode:
    """Return a run's IRI. An id that is no UUID, such as a scheduler's date, is unique only within its job."""
    with suppress(ValueError):
        return iris.named("run", str(UUID(str(run_id))))
    return NamedNode(f"{iris.named('run', run_id).value}:{job.value.removeprefix('urn:kg:job:')}")


def describe_event(report: Report, event: LineageEvent, paths: PathIndex) -> list[NamedNode]:
    """Describe one event, and return what the caller needs rights on: its outputs, its job and its run."""
    editor, event = report.editor, within_rights(report, without_unstored(event))
    inputs = describe_datasets(report, event.inputs or (), paths)
    outputs = describe_datasets(report, event.outputs or ())
    alone = [(describe_dataset(report, event.dataset), event.dataset)] if event.dataset else []
    for dataset, _ in alone:
        report.is_latest(dataset, "described")  # so that it stays, though no run names it
    job = describe_job(report, event.job) if event.job else None
    holder = job
    if job and event.run:
        holder = _describe_run(report, event, event.run, job)
        _link_run(report, holder, inputs, outputs)
        _describe_versions(report, holder, inputs, outputs)
    else:
        if job and (inputs or outputs):
            given = ((KG.input, event.inputs, inputs), (KG.output, event.outputs, outputs))
            declare(report, job, {link: [each for each, _ in ends] for link, told, ends in given if told is not None})
        for place, (dataset, named) in enumerate((*inputs, *outputs, *alone)):
            if version := editor.timeline(dataset).present():
                describe_version(report, dataset, version, named, written=False, is_input=place < len(inputs))
    describe_quality(report, event, holder if event.run else None, [*inputs, *outputs, *alone])
    describe_lifecycle(report, holder if event.run else None, [*outputs, *alone])
    read, written = (editor.nodes(holder, link) if holder else [] for link in (KG.input, KG.output))
    touched = dict.fromkeys([*read, *written, *(dataset for dataset, _ in (*inputs, *outputs, *alone))])
    for dataset in touched:
        promote_schema(editor, dataset)
    for dataset, named in (*inputs, *outputs, *alone):
        describe_tags(report, dataset, named)
    describe_model_tags(report, event, outputs)
    if holder and event.run:
        complete_links(report, holder)
    for dataset, named in (*outputs, *alone):
        describe_column_lineage(report, holder, dataset, named)
    for dataset in touched:
        emit_current(editor, dataset)
        _emit_change(editor, dataset)
    if job and event.job:
        describe_sql(report, event, job, holder or job)
        _emit_change(editor, job)
    return [*(dataset for dataset, _ in (*outputs, *alone)), *(node for node in (job, holder) if node)]


def _link_run(
    report: Report,
    run: NamedNode,
    inputs: list[tuple[NamedNode, JobOrDataset]],
    outputs: list[tuple[NamedNode, JobOrDataset]],
) -> None:
    editor = report.editor
    editor.add(PUSHED, run, KG.input, *(dataset for dataset, _ in inputs))
    editor.add(PUSHED, run, KG.output, *(dataset for dataset, _ in outputs))
    for link, datasets in ((KG.input, inputs), (KG.output, outputs)):
        for _, named in datasets:
            note_alias(report, run, link, named)
    for dataset, named in outputs:
        if snapshot := text(named.facets, "version", "datasetVersion"):
            note_snapshot(editor, run, dataset, snapshot, report.time.timestamp())
    reconcile(editor, [run])


def declare(report: Report, job: NamedNode, ends: dict[NamedNode, list[NamedNode]]) -> None:
    """Make a job event's inputs and outputs those of its job, in place of what an earlier one gave."""
    with restating_parents(report.editor, job):
        for link, datasets in ends.items():
            if report.is_latest(job, link.value):
                report.editor.put(EXTRACTED, job, link, *datasets)


def _emit_change(editor: HistoryEditor, node: NamedNode) -> None:
    if editor.has_changed(node) and not editor.has_event(node):
        editor.emit("metadata.changed", node)


def _describe_versions(
    report: Report,
    run: NamedNode,
    inputs: list[tuple[NamedNode, JobOrDataset]],
    outputs: list[tuple[NamedNode, JobOrDataset]],
) -> None:
    for written, datasets in ((False, inputs), (True, outputs)):
        for dataset, named in datasets:
            timeline = report.editor.timeline(dataset)
            for version in timeline.written_by(run) if written else timeline.read_by(run):
                describe_version(report, dataset, version, named, written, is_input=not written)
    editor = report.editor
    status = editor.text(run, KG.status)
    if status == "running":
        if editor.values(run, PROV.startedAtTime) and not editor.before.has(run, PROV.startedAtTime):
            editor.emit("operation.started", run)
    elif status and status not in (value.value for value in editor.before.values(run, KG.status)):
        editor.emit(f"operation.{status}", run)
    _emit_change(editor, run)


def _describe_run(report: Report, event: LineageEvent, reference: RunReference, job: NamedNode) -> NamedNode:
    editor, facets, kind = report.editor, reference.facets, (event.event_type or "").upper()
    run = run_from_artifacts(editor, event) or run_node(reference.run_id, job)
    editor.add(PUSHED, run, RDF.type, KG.Operation)
    editor.put(PUSHED, run, DCT.identifier, str(reference.run_id))
    report.put_latest(PUSHED, run, KG.operationType, job)
    report.put_latest(PUSHED, run, RDFS.label, editor.text(job, RDFS.label))
    _describe_progress(report, run, kind)
    # A producer's address usually holds its release, which would make a new Agent of every upgrade.
    producer = re.sub(r"/(tree|blob)/[^/]+", "", without_credentials(event.producer or ""))
    if agent := text(facets, "spark_applicationDetails", "userName") or producer:
        editor.add(PUSHED, run, PROV.wasAssociatedWith, report.agent(agent))
    report.put_latest(PUSHED, run, KG.errorMessage, _masked(facets, "errorMessage", "message"))
    if event.job:
        report.put_latest(PUSHED, run, KG.codeRevision, text(event.job.facets, "sourceCodeLocation", "version"))
    _describe_parent(report, run, job, at(facets, "parent") or at(facets, "parentRun"))

    parameters = {text(p, "key") or "": at(p, "value") for p in items(facets, "executionParameters", "parameters")}
    report.facets(PUSHED, run, KG.parameter, pairs(facets, "nominalTime") | parameters)
    variables = items(facets, "environmentVariables", "environmentVariables")
    environment = {text(variable, "name") or "": at(variable, "value") for variable in variables}
    environment |= {f"engine {key}": value for key, value in pairs(facets, "processing_engine").items()}
    report.facets(PUSHED, run, KG.environment, environment)
    report.keep_unknown(PUSHED, run, facets, _RUN_FACETS)
    return run


def _describe_progress(report: Report, run: NamedNode, kind: str) -> None:
    """Record a run's status and times. The earliest event but OTHER starts it, and an ending outranks later ones."""
    editor, now = report.editor, moment(report.time)
    _warn_if_backwards(report, run, kind)
    report.put_latest(PUSHED, run, DCT.modified, now)
    if report.is_latest(run, "status", _AHEAD_OF_ANY_TIME if kind in _ENDINGS else 0):
        editor.put(PUSHED, run, KG.status, _ENDINGS.get(kind, "running"))
        editor.put(PUSHED, run, PROV.endedAtTime, now if kind in _ENDINGS else None)
    started = editor.time(run, PROV.startedAtTime)
    if kind != "OTHER" and (started is None or report.time.timestamp() < started):
        editor.put(PUSHED, run, PROV.startedAtTime, now)


def _warn_if_backwards(report: Report, run: NamedNode, kind: str) -> None:
    editor, time = report.editor, report.time.timestamp()
    start = time if kind == "START" else editor.time(run, PROV.startedAtTime)
    end = time if kind in _ENDINGS else editor.time(run, PROV.endedAtTime) if kind == "START" else None
    if start is not None and end is not None and start - end > editor.slack:
        report.warnings.append(
            f"{run} ends at {moment_at(end).value}, before it starts at {moment_at(start).value}; "
            "it is stored as starting when it ended"
        )


def _describe_parent(report: Report, run: NamedNode, job: NamedNode, parent: object) -> None:
    namespace, name, run_id = (
        text(parent, "job", "namespace"),
        text(parent, "job", "name"),
        text(parent, "run", "runId"),
    )
    if namespace and name and run_id:
        whole = job_node(report, namespace, name)
        if whole != job:
            report.editor.add(EXTRACTED, job, KG.partOf, whole)
        if run_node(run_id, whole) != run:
            report.put_latest(PUSHED, run, KG.partOf, run_node(run_id, whole))


def job_node(report: Report, namespace: str, name: str) -> NamedNode:
    job = iris.named("job", without_credentials(namespace), name)
    report.editor.add(EXTRACTED, job, RDF.type, KG.OperationType)
    report.editor.put(EXTRACTED, job, RDFS.label, name)
    return job


def describe_job(report: Report, named: JobOrDataset) -> NamedNode:
    job, facets = job_node(report, named.namespace, named.name), named.facets
    place = filter(None, (text(facets, "sourceCodeLocation", key) for key in ("url", "repoUrl", "path")))
    for facet, predicate, value in (
        ("documentation", DCT.description, _masked(facets, "documentation", "description")),
        ("sql", KG.sql, _masked(facets, "sql", "query")),
        ("sourceCode", KG.sourceCode, _masked(facets, "sourceCode", "sourceCode")),
        ("sourceCode", KG.codeLanguage, text(facets, "sourceCode", "language")),
        (
            "sourceCodeLocation",
            KG.codeLocation,
            next((mask_secrets(without_credentials(each)) for each in place), None),
        ),
        ("sourceCodeLocation", KG.codeRevision, text(facets, "sourceCodeLocation", "version")),
    ):
        report.put_facet(job, facets, facet, predicate, value)
    describe_tags(report, job, named)
    report.owners(job, facets)
    report.keep_unknown(EXTRACTED, job, facets, _JOB_FACETS)
    return job


def _masked(facets: object, facet: str, field: str) -> str | None:
    found = text(facets, facet, field)
    return found and stored_text(field, found)
