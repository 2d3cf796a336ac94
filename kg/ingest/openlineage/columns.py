"""Records the column lineage that an event gives."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from pyoxigraph import NamedNode

from kg.infer.history.column_lineage import (
    THE_DATASET,
    ColumnLineage,
    ColumnLink,
    constant,
    direct_links,
    indirect_link,
)
from kg.infer.history.runs import run_of
from kg.ingest.openlineage.events import JobOrDataset, at, items, pairs, text
from kg.ingest.openlineage.names import resolve
from kg.ingest.openlineage.report import Report
from kg.model.change import Origin
from kg.rdf.vocabulary import KG, RDF

_COUNT = re.compile(r"(approx_)?count([_ ]distinct)?( ?\([^()]*\))?", re.IGNORECASE)


def describe_column_lineage(report: Report, holder: NamedNode | None, dataset: NamedNode, named: JobOrDataset) -> None:
    """Record a `columnLineage` facet. An empty one says nothing: its producer could not analyse the job."""
    links = list(_links(report, at(named.facets, "columnLineage")))
    if links or at(named.facets, "columnLineage", "_deleted") is True:
        fields = pairs(at(named.facets, "columnLineage"), "fields", private=True) if links else {}
        constants = [constant(name) for name, lineage in fields.items() if at(lineage, "inputFields") == []]
        tell_links(report, holder, dataset, "facet", links + constants)


def tell_links(
    report: Report, holder: NamedNode | None, dataset: NamedNode, channel: str, links: Iterable[ColumnLink]
) -> None:
    """Record all the links into a Dataset that a run, a job or neither tells of in one way, such as by its SQL."""
    editor, told = report.editor, report.time.timestamp()
    lineage, links = ColumnLineage(editor, dataset), list(links)
    if holder and links:
        editor.add(Origin.PUSHED, dataset, KG.columnsTracedBy, editor.node(holder, KG.operationType) or holder)
    if holder is None or KG.Operation not in editor.values(holder, RDF.type):
        lineage.tell(f"{channel} {holder.value}" if holder else THE_DATASET, links, told, told)
        return
    run, job = run_of(editor, holder), editor.node(holder, KG.operationType) or holder
    if not lineage.is_told:
        writers = set(editor.before.subjects(KG.output, dataset)) - {holder, job}
        if writers and all(editor.before.has(writer, KG.operationType, job) for writer in writers):
            lineage.adopt(f"{channel} {job.value}")
    # SQL is read against the run's inputs and outputs, of which a late event may bring more.
    tell = partial(lineage.tell, f"{channel} {job.value}", links, adds=channel != "facet")
    if run.status == "completed":
        lineage.complete(holder.value, run.end)
        tell(max(run.end, told), told)
    else:
        tell(told, told, holder.value)


def complete_links(report: Report, run: NamedNode) -> None:
    """Let what a run said before it completed take the place of what its job said before."""
    if (told := run_of(report.editor, run)).status == "completed":
        for dataset in report.editor.nodes(run, KG.output):
            ColumnLineage(report.editor, dataset).complete(run.value, told.end)


def _links(report: Report, facet: object) -> Iterator[ColumnLink]:
    found = dict[tuple[str, str], NamedNode]()
    for name, lineage in (*pairs(facet, "fields", private=True).items(), (None, {"inputFields": at(facet, "dataset")})):
        for field in items(lineage, "inputFields"):
            namespace, table, column = (text(field, key) for key in ("namespace", "name", "field"))
            if not (namespace and table and column) or name == "":
                continue
            if (namespace, table) not in found:
                found[namespace, table] = resolve(report.editor, namespace, table, report.time.timestamp())
            source, steps = found[namespace, table], items(field, "transformations")
            direct = [step for step in steps if (text(step, "type") or "").upper() != "INDIRECT"]
            if name is None or direct != steps:
                yield indirect_link(name, source, column)
            if name is not None and (direct or not steps):
                yield from direct_links(name, source, column, _shows_values(lineage, direct))


def _shows_values(lineage: object, steps: list[object]) -> bool | None:
    """Tell whether a field shows the values of one of its inputs, or `None` where its transformations do not say."""

    def shows(step: object) -> bool | None:
        if at(step, "masking") is True:
            return False
        if text(step, "subtype") == "AGGREGATION":  # a maximum is one of the values
            return False if _COUNT.fullmatch(text(step, "description") or "") else None
        return True if text(step, "type") == "DIRECT" else None

    if not (answers := set(map(shows, steps))):
        return {"IDENTITY": True, "MASKED": False}.get(text(lineage, "transformationType") or "")
    return True in answers or (None if None in answers else False)
