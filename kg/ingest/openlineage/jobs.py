"""An OpenLineage job as an Operation type."""

from pyoxigraph import NamedNode

from kg.ingest.openlineage.datasets import link_columns
from kg.ingest.openlineage.events import JobOrDataset
from kg.ingest.openlineage.facets import stored_text, text
from kg.ingest.openlineage.report import Report
from kg.ingest.process.sql import analyse_sql
from kg.ingest.process.steps import step_statements
from kg.ingest.process.structures import with_conversions
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.vocabulary import DCT, KG, RDF, RDFS

EXTRACTED = Origin.EXTRACTED
_JOB_FACETS = ("documentation", "ownership", "sql", "sourceCode", "sourceCodeLocation")


def job_node(report: Report, namespace: str, name: str) -> NamedNode:
    job = iris.named("job", stored_text("", namespace), name)
    report.editor.add(EXTRACTED, job, RDF.type, KG.OperationType)
    report.editor.put(EXTRACTED, job, RDFS.label, name)
    return job


def describe_job(report: Report, named: JobOrDataset) -> NamedNode:
    job, facets = job_node(report, named.namespace, named.name), named.facets
    place = filter(None, (text(facets, "sourceCodeLocation", key) for key in ("url", "repoUrl", "path")))
    for predicate, value in (
        (DCT.description, text(facets, "documentation", "description")),
        (KG.sql, text(facets, "sql", "query")),
        (KG.sourceCode, text(facets, "sourceCode", "sourceCode")),
        (KG.codeLanguage, text(facets, "sourceCode", "language")),
        (KG.codeLocation, next((stored_text("", each) for each in place), None)),
        (KG.codeRevision, text(facets, "sourceCodeLocation", "version")),
    ):
        report.put_latest(EXTRACTED, job, predicate, value)
    report.owners(job, facets)
    report.keep_unknown(EXTRACTED, job, facets, _JOB_FACETS)
    return job


def describe_sql(
    report: Report,
    job: NamedNode,
    run: NamedNode,
    named: JobOrDataset,
    inputs: list[NamedNode],
    outputs: list[NamedNode],
) -> None:
    """The Steps of the job's SQL, its column lineage, and how a run wrote. With no run, `run` is the job."""
    editor = report.editor
    sql = next((value.value for value in editor.values(job, KG.sql, EXTRACTED)), None)
    if sql is None or not (inputs or outputs or text(named.facets, "sql", "query")):
        return
    tables = {_table_name(dataset): dataset for dataset in (*inputs, *outputs)}

    def columns_of(dataset: NamedNode) -> list[str]:
        if not report.may_read(dataset):
            return []
        columns = sorted(editor.nodes(dataset, KG.column), key=lambda c: int(editor.text(c, KG.position) or 0))
        return [editor.text(column, RDFS.label) or "" for column in columns]

    def dataset_of(table: str) -> NamedNode | None:
        wanted = f".{table.lower()}"
        found = [d for name, d in tables.items() if f".{name}".endswith(wanted) or wanted.endswith(f".{name}")]
        return found[0] if len(found) == 1 else None

    def structure_of(table: str) -> NamedNode | None:
        dataset = dataset_of(table)
        holders = [dataset, *editor.nodes(dataset, KG.current)] if dataset and report.may_read(dataset) else []
        return next((structure for holder in holders for structure in editor.nodes(holder, KG.structure)), None)

    known = {name: columns for name, dataset in tables.items() if (columns := columns_of(dataset))}
    analysis = analyse_sql(sql, text(named.facets, "sql", "dialect"), known)
    if analysis.warning:
        report.warnings.append(f"{named.name}: {analysis.warning}")
    for step in editor.nodes(job, KG.step, EXTRACTED):
        editor.erase(step)
    editor.put(EXTRACTED, job, KG.step)
    if not editor.values(job, KG.step):  # a person's own account of the process stands alone
        for subject, predicate, value in step_statements(
            job, with_conversions(analysis.steps, structure_of), dataset_of
        ):
            editor.add(EXTRACTED, subject, predicate, value)

    # A late event may tell of other SQL than the job's latest.
    ran = analyse_sql(text(named.facets, "sql", "query") or sql, text(named.facets, "sql", "dialect"), known)
    written = {dataset_of(table): kind for table, kind in ran.writing_types.items()}
    _suggest_writing_types(report, run, {dataset: written[dataset] for dataset in outputs if dataset in written})

    def stored_name(dataset: NamedNode, column: str) -> str:
        return next((name for name in known.get(_table_name(dataset), ()) if name.lower() == column.lower()), column)

    for edge in analysis.column_lineage:
        output = dataset_of(edge.table) if edge.table else outputs[0] if len(outputs) == 1 else None
        if output and report.may_write(output) and (source := dataset_of(edge.source_table)):
            link_columns(
                editor, output, stored_name(output, edge.column), source, stored_name(source, edge.source_column)
            )


def _suggest_writing_types(report: Report, run: NamedNode, kinds: dict[NamedNode, str]) -> None:
    """A lifecycle facet outranks the SQL, whichever comes first."""
    for dataset, kind in kinds.items():
        for version in report.editor.timeline(dataset).written_by(run):
            if not report.editor.values(version, KG.writingType, Origin.PUSHED):
                report.editor.put(Origin.PUSHED, version, KG.writingType, kind)


def _table_name(dataset: NamedNode) -> str:
    separator = "/" if "/" in dataset.value else ":"
    return decoded(dataset.value.rpartition(separator)[2]).lower()
