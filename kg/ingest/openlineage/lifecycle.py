"""Drops and renames Datasets, once the run that does so has completed."""

from pyoxigraph import NamedNode

from kg.infer.history.column_lineage import direct_links
from kg.infer.history.columns import ColumnNames
from kg.infer.history.reconciling import emit_current, mention, reconcile
from kg.infer.history.runs import run_of
from kg.infer.history.schemas import fields_in, write_schema
from kg.infer.measures.versions.inheriting import inherit_notes
from kg.ingest.openlineage.columns import tell_links
from kg.ingest.openlineage.datasets import names_a_part
from kg.ingest.openlineage.events import JobOrDataset, at, text
from kg.ingest.openlineage.names import resolve
from kg.ingest.openlineage.report import Report
from kg.ingest.openlineage.schemas import promote_schema
from kg.model.change import Origin
from kg.rdf.terms import moment_at
from kg.rdf.vocabulary import DCT, KG, PROV

PUSHED, EXTRACTED = Origin.PUSHED, Origin.EXTRACTED


def describe_lifecycle(report: Report, run: NamedNode | None, datasets: list[tuple[NamedNode, JobOrDataset]]) -> None:
    """Carry out what an event announces or, for a run, what any of its events has, if it has completed."""
    editor, time, changes = report.editor, report.time.timestamp(), []
    for dataset, named in datasets:
        facet = at(named.facets, "lifecycleStateChange") or at(named.output_facets, "lifecycleStateChange")
        kind = (text(facet, "lifecycleStateChange") or "").upper()
        namespace, name = (text(facet, "previousIdentifier", key) for key in ("namespace", "name"))
        if kind == "DROP" and not names_a_part(editor, dataset, named):
            changes.append(dataset.value)
        elif kind == "RENAME" and name:
            changes.append(f"{resolve(editor, namespace or named.namespace, name, time).value} {dataset.value}")
    if run:
        for change in changes:
            report.is_latest(run, f"retires {change}")
        told = run_of(editor, run)
        changes, time = report.facts(run, "retires") if told.status == "completed" else [], told.end
    for change in changes:
        old, *new = (editor.forwarding.node(NamedNode(each)) for each in change.split())
        if new == [old]:
            continue
        if new:
            _rename(report, run, old, new[0])
        if not (new and run and old in editor.nodes(run, KG.output)):  # a swap gives the name to another table
            _drop(report, old, time)


def _drop(report: Report, dataset: NamedNode, time: float) -> None:
    """Delete a Dataset, unless it has been written since. Of one that is crawled, the crawler decides."""
    editor = report.editor
    if not editor.values(dataset, KG.path):
        time = max(time, editor.time(dataset, PROV.invalidatedAtTime) or time)
        editor.put(EXTRACTED, dataset, PROV.invalidatedAtTime, moment_at(time))
        editor.timeline(dataset).refresh()
        emit_current(editor, dataset)


def _rename(report: Report, run: NamedNode | None, old: NamedNode, new: NamedNode) -> None:
    editor = report.editor
    mention(editor, old)
    editor.discard(PUSHED, old, DCT.replaces, new)
    editor.add(PUSHED, new, DCT.replaces, old)
    if run:
        editor.add(PUSHED, run, KG.input, old)
        reconcile(editor, [run])
    else:
        editor.add(PUSHED, new, KG.upstream, old)
    timeline, former = editor.timeline(new), editor.timeline(old)
    fields = next(filter(None, (fields_in(editor, each) for each in former.chain(former.head()))), {})
    for version in filter(None, timeline.written_by(run) if run else [timeline.present()]):
        if fields and not timeline.is_crawled(version) and not fields_in(editor, version):
            write_schema(editor, version, version, fields)
    promote_schema(editor, new)
    before, after = ColumnNames(editor, old), ColumnNames(editor, new)
    names = [*before.listed, *before.unlisted] or after.listed
    tell_links(report, run, new, "rename", [link for name in names for link in direct_links(name, old, name, True)])
    inherit_notes(editor, old, new)
