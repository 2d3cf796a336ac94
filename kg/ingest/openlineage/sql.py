"""Records what follows from a job's SQL: its Steps, the lineage of its outputs, and how a run wrote them."""

import re

from pyoxigraph import NamedNode

from kg.infer.history.column_lineage import ColumnLink, constant, direct_links, indirect_link
from kg.ingest.openlineage.columns import tell_links
from kg.ingest.openlineage.dbt import is_from_dbt
from kg.ingest.openlineage.events import LineageEvent, pairs, stored_text, text
from kg.ingest.openlineage.parents import restating_parents
from kg.ingest.openlineage.report import Report
from kg.ingest.openlineage.tables import RunTables
from kg.ingest.process.flows import claimed_flows, flow_statements
from kg.ingest.process.sql import SqlAnalysis, analyse_sql
from kg.ingest.process.steps import step_statements, structure_of_node, with_conversions
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG
from kg.store.graph.editor import Editor

PUSHED, EXTRACTED = Origin.PUSHED, Origin.EXTRACTED
_MOMENT = 1e-3
"""The lead of a job event over a run that ends at the same time."""
_SYSTEM_TABLE = re.compile(r"(^|\.)(sys|information_schema|pg_catalog)\.|^(dual|sysobjects|pg_\w+)$", re.IGNORECASE)


def describe_sql(report: Report, event: LineageEvent, job: NamedNode, run: NamedNode) -> None:
    """Describe the SQL of an event's job. With no run, `run` is the job."""
    editor, facets = report.editor, event.job and event.job.facets
    inputs, outputs = editor.nodes(run, KG.input), editor.nodes(run, KG.output)
    given, dialect = text(facets, "sql", "query"), text(facets, "sql", "dialect")
    if (sql := editor.text(job, KG.sql, EXTRACTED)) is None:
        if editor.before.has(job, KG.sql):
            editor.put(EXTRACTED, job, KG.unknownLineage)
            for other in report.facts(job, "doubts"):
                _clear_unknown(report, job, NamedNode(other))
        _put_flows(report, job, job, [])
        return
    if not (inputs or outputs or given):
        return
    tables = RunTables(report, inputs, outputs)
    latest = _analysis(sql, dialect, tables)
    _put_steps(report, job, latest, tables)
    is_completed = editor.text(run, KG.status) == "completed"
    # dbt-ol reports each statement as a run with no Datasets, beside the run of its model.
    if inputs or outputs or latest.warning or (is_completed and tables.written and not is_from_dbt(event)):
        unknown = _unknown(event, latest, tables, outputs)
        editor.put(EXTRACTED, job, KG.unknownLineage, unknown)
        # A later event of the run may still bring its Datasets and their columns.
        if unknown and (latest.warning or editor.text(run, KG.status) != "running"):
            report.warnings.append(f"{event.job and event.job.name}: {unknown}")

    # A late event may tell of other SQL than the job's latest.
    ran = _analysis(stored_text("query", given) if given else sql, dialect, tables)
    if outputs and (is_completed or run == job):
        _keep_unknown(report, job, run, _unknown(event, ran, tables, outputs), is_own=bool(given))
    _suggest_writing_types(report, run, {tables.dataset(table): kind for table, kind in ran.writing_types.items()})
    _put_flows(report, job, run, flow_statements(run, latest if run == job else ran, tables.dataset, inputs, outputs))
    for output, links in _column_links(editor, ran, tables, outputs).items():
        if report.may_write(output):
            tell_links(report, run, output, "sql", links)


def _analysis(sql: str, dialect: str | None, tables: RunTables) -> SqlAnalysis:
    """Analyse SQL twice: first to find the tables, and then with their columns known."""
    first = analyse_sql(sql, dialect)
    tables.written = first.outputs
    columns = {table: tables.columns(table) for table in (*first.inputs, *first.outputs)}
    return analyse_sql(sql, dialect, columns, [table for table in first.outputs if not tables.dataset(table)])


def _unknown(event: LineageEvent, analysis: SqlAnalysis, tables: RunTables, outputs: list[NamedNode]) -> str | None:
    """Say why some lineage is unknown. Where the producer has traced the columns itself, the SQL only adds to that."""
    is_traced = event.outputs and all(pairs(each.facets, "columnLineage", "fields") for each in event.outputs)
    return analysis.warning if is_traced else analysis.unknown or _unmatched(analysis, tables, outputs)


def _keep_unknown(report: Report, job: NamedNode, run: NamedNode, unknown: str | None, is_own: bool) -> None:
    """Keep a cause on its run until the job has written those outputs again, whatever other SQL it runs meanwhile."""
    editor = report.editor

    def is_rewritten(other: NamedNode) -> bool:
        end = report.when(other, "sql") or 0
        return all((report.when(job, f"sql {each.value}") or 0) > end for each in editor.nodes(other, KG.output))

    for output in editor.nodes(run, KG.output):
        report.is_latest(job, f"sql {output.value}", _MOMENT * (run == job))
    if run != job and (is_own or report.when(run, "sql") is None):
        report.is_latest(run, "sql")
        editor.put(EXTRACTED, run, KG.unknownLineage, unknown)
        if unknown:
            report.is_latest(job, f"doubts {run.value}")
    for other in map(NamedNode, report.facts(job, "doubts")):
        if is_rewritten(other):
            _clear_unknown(report, job, other)


def _clear_unknown(report: Report, job: NamedNode, run: NamedNode) -> None:
    report.editor.put(EXTRACTED, run, KG.unknownLineage)
    report.forget(job, f"doubts {run.value}")


def _unmatched(analysis: SqlAnalysis, tables: RunTables, outputs: list[NamedNode]) -> str | None:
    """Say what the SQL reads to write an output of the run, if that is none of the run's Datasets."""
    read = [name for table, names in analysis.sources.items() if table or len(outputs) == 1 for name in names]
    if missing := [name for name in read if not tables.datasets(name) and not _SYSTEM_TABLE.search(name)]:
        return f"some lineage of the SQL is unknown: {missing[0]} is not among the inputs of the run"
    return None


def _put_steps(report: Report, job: NamedNode, analysis: SqlAnalysis, tables: RunTables) -> None:
    editor = report.editor

    def structure_of(table: str) -> NamedNode | None:
        dataset = tables.dataset(table)
        return structure_of_node(editor, dataset) if dataset and report.may_read(dataset) else None

    for step in editor.nodes(job, KG.step, EXTRACTED):
        editor.erase(step)
    editor.put(EXTRACTED, job, KG.step)
    if not editor.values(job, KG.step):  # a person's own account of the process stands alone
        steps = with_conversions(analysis.steps, structure_of)
        for subject, predicate, value in step_statements(job, steps, tables.dataset):
            editor.add(EXTRACTED, subject, predicate, value)


def _put_flows(report: Report, job: NamedNode, run: NamedNode, flows: list[Statement]) -> None:
    editor = report.editor
    if run != job:
        editor.replace(PUSHED, claimed_flows(editor, PUSHED, run), flows)
    elif flows or editor.values(job, KG.flow, EXTRACTED):
        with restating_parents(editor, job):
            editor.replace(EXTRACTED, claimed_flows(editor, EXTRACTED, job), flows)


def _column_links(
    editor: Editor, analysis: SqlAnalysis, tables: RunTables, outputs: list[NamedNode]
) -> dict[NamedNode, list[ColumnLink]]:
    links: dict[NamedNode, list[ColumnLink]] = {}
    written = set(outputs)
    for edges, is_direct in ((analysis.column_lineage, True), (analysis.influences, False)):
        for edge in edges:
            output = tables.dataset(edge.table) if edge.table else outputs[0] if len(outputs) == 1 else None
            if output is None or output not in written:
                continue
            for source in tables.datasets(edge.source_table):
                direct = direct_links(edge.column, source, edge.source_column, edge.shows_values)
                found = direct if is_direct else [indirect_link(edge.column, source, edge.source_column)]
                links.setdefault(output, []).extend(found)
    if not (analysis.unknown or _unmatched(analysis, tables, outputs)):
        for output, known in links.items():
            linked = {link.column for link in known}
            names = (iris.column_name(column) for column in editor.nodes(output, KG.column))
            known.extend(constant(name) for name in names if name and name not in linked)
    return links


def _suggest_writing_types(report: Report, run: NamedNode, kinds: dict[NamedNode | None, str]) -> None:
    """Record the writing types that the SQL implies. A lifecycle facet outranks them, whichever comes first."""
    for dataset in filter(kinds.__contains__, report.editor.nodes(run, KG.output)):
        for version in report.editor.timeline(dataset).written_by(run):
            if not report.editor.values(version, KG.writingType, PUSHED):
                report.editor.put(PUSHED, version, KG.writingType, kinds[dataset])
