"""Commits what a dbt project declares, as OpenLineage events would say it, and withdraws what it no longer does."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from pyoxigraph import Literal, NamedNode, Quad

from kg.api.dbt import Artifacts, Node
from kg.infer.history.columns import ColumnNames
from kg.infer.history.quality import forget_tests
from kg.infer.history.reconciling import HistoryEditor
from kg.ingest.dbt.columns import ModelColumns, Types, unquoted
from kg.ingest.dbt.project import LineageName, Project, meta_of
from kg.ingest.dbt.reporter import Reporter
from kg.ingest.dbt.results import build_results, record_build, record_test_results, times_of
from kg.ingest.openlineage.events import JobOrDataset
from kg.ingest.process.sql import analyse_sql
from kg.ingest.rdf.pushed import replacement
from kg.model.caller import Caller
from kg.model.change import Change, Origin, Receipt
from kg.model.errors import BadInput
from kg.rdf import iris
from kg.rdf.terms import integer, zoned
from kg.rdf.vocabulary import DCAT, DCT, KG, RDFS
from kg.store.graph.records import read_record, record_key
from kg.store.graph.view import GraphView
from kg.values.masking import without_credentials
from kg.values.secrets import mask_secrets
from kg.writer import Writer

_DELETED = {"_deleted": True}
_NOT_FACETS = ("owner", "external_location", "formatter")


class Declared(Struct):
    """What the latest manifest of a project had, so that the next one shows what is gone."""

    time: float = 0
    datasets: dict[str, list[LineageName]] = {}
    """By the node's id."""
    tests: list[tuple[LineageName, str]] = []


def commit_artifacts(
    writer: Writer, caller: Caller, artifacts: Artifacts, namespace: str, folder: str | None
) -> Receipt:
    if not (namespace := without_credentials(namespace.strip())):
        raise BadInput("the namespace is empty", "Name the warehouse as dbt-ol does, such as postgres://HOST:5432.")

    def describe(view: GraphView) -> Change:
        editor = HistoryEditor(view, Change(), writer.settings().lineage.slack)
        reporter = Reporter(editor, caller, writer.paths)
        return _Reading(reporter, Project(artifacts, namespace, folder, reporter.is_crawled)).change()

    return writer.report(caller, describe)


class _Reading:
    def __init__(self, reporter: Reporter, project: Project) -> None:
        self._reporter, self._project, self._editor = reporter, project, reporter.editor
        self._time = zoned(project.artifacts.manifest.metadata.generated_at)
        self._columns = ModelColumns(project, self._crawled_columns)
        self._names: dict[NamedNode, ColumnNames] = {}
        self._results = build_results(project)

    def change(self) -> Change:
        project, view = self._project, self._editor.before
        key = record_key("dbt", project.namespace, project.name)
        before = read_record(view, key, Declared) or Declared()
        now = Declared(
            self._time.timestamp(),
            {node.unique_id: project.names(node) for node in project.datasets},
            [
                (name, test.name)
                for test in project.tests()
                for node in project.tested(test)
                for name in project.names(node)
            ],
        )
        if is_latest := now.time >= before.time:
            self._withdraw(before, now)
        else:
            project.warnings.append("a newer manifest of this project has been read, so only runs and tests are taken")
        for node in project.datasets:
            self._describe(node, is_latest)
        record_test_results(self._reporter, project, {test for _, test in (now if is_latest else before).tests})
        change = self._editor.finish()
        if is_latest:
            change.records[key] = now
            document = f"dbt {project.name} {project.namespace}"
            notes = replacement(view, document, None, list(self._column_notes(document)))
            change.add, change.remove = [*change.add, *notes.add], [*change.remove, *notes.remove]
            change.document, change.retracted = notes.document, [*change.retracted, *notes.retracted]
            change.events += [event for event in notes.events if not self._editor.has_event(event.subject)]
        # What one step changed, a later one may have put back.
        change.events = change.events if change.add or change.remove else []
        change.warnings += dict.fromkeys([*project.warnings, *self._reporter.warnings])
        return change

    def _describe(self, node: Node, is_latest: bool) -> None:
        project, reporter, result = self._project, self._reporter, self._results.get(node.unique_id)
        results, catalog = project.artifacts.run_results, project.artifacts.catalog
        time = max(self._time, times_of(results, result)[1]) if results and result else self._time
        is_rebuilt = bool(
            result and result.status == "success" and catalog and zoned(catalog.metadata.generated_at) < time
        )
        sql = self._sql(node)
        types = self._columns.of(node, sql, is_rebuilt)
        named = [JobOrDataset(*name, self._facets(node, types)) for name in project.names(node)]
        if node.resource_type == "source":
            for dataset in named if is_latest else ():
                reporter.tell(time, dataset=dataset)
            return
        job, inputs = self._job(node, sql), self._inputs(node, sql)
        if results and result:
            facets = {key: value for key, value in (named[0].facets or {}).items() if key == "symlinks"}
            record_build(
                reporter, results, result, job, inputs, JobOrDataset(named[0].namespace, named[0].name, facets)
            )
        if is_latest:
            self._editor.put(Origin.EXTRACTED, reporter.job(job), KG.unknownLineage)
            reporter.tell(time, job=job, inputs=inputs, outputs=named)
            if cause := self._unknown(node, sql):
                self._editor.add(Origin.EXTRACTED, reporter.job(job), KG.unknownLineage, cause)
                project.warnings.append(f"{node.unique_id}: its column lineage is unknown: {cause}")

    def _sql(self, node: Node) -> str | None:
        """Return a model's compiled SQL. dbt compiles only what it runs, so that of unchanged code is kept."""
        if node.language != "sql" or node.resource_type == "seed":
            return None
        if node.compiled_code:
            return self._project.with_full_paths(node.compiled_code)
        job = self._reporter.job(JobOrDataset(self._project.namespace, node.unique_id))
        is_same = self._editor.text(job, KG.sourceCode) == mask_secrets(node.raw_code or "")
        return self._editor.text(job, KG.sql) if is_same else None

    def _unknown(self, node: Node, sql: str | None) -> str | None:
        if node.resource_type in ("seed", "exposure"):
            return None
        if not sql:
            is_sql = node.language == "sql"
            return "it is not compiled; run `dbt compile`" if is_sql else f"it is written in {node.language}"
        if inputs := self._columns.unknown_inputs(node, sql):
            return f"the columns of {', '.join(inputs)} are not known; run `dbt docs generate`"
        return None

    def _job(self, node: Node, sql: str | None) -> JobOrDataset:
        facets = {
            "sql": {"query": sql, "dialect": self._project.dialect} if sql else _DELETED,
            "sourceCode": {"sourceCode": node.raw_code, "language": node.language} if node.raw_code else _DELETED,
            "sourceCodeLocation": {"path": node.original_file_path},
        }
        return JobOrDataset(self._project.namespace, node.unique_id, facets)

    def _inputs(self, node: Node, sql: str | None) -> list[JobOrDataset]:
        """List a node's parents, and what its SQL reads without `ref` or `source`."""
        project = self._project
        names: list[LineageName | None] = [name for parent in project.parents(node) for name in project.names(parent)]
        for table in analyse_sql(sql, project.dialect).inputs if sql else ():
            if "/" in table:
                names.append(project.file(table))
            elif "." in table:
                names.append(
                    project.table(f"{node.database}.{table}" if node.database and table.count(".") == 1 else table)
                )
        found: dict[str, JobOrDataset] = {}
        for name in filter(None, [*names, project.seed_file(node)]):
            found.setdefault(self._reporter.dataset(name).value.lower(), JobOrDataset(*name))
        return list(found.values())

    def _facets(self, node: Node, types: Types) -> dict[str, Any]:
        project, description = self._project, node.description or node.source_description
        meta = {key: value for key, value in meta_of(node).items() if key not in _NOT_FACETS}
        tags = {**meta, "exposure": node.type, "url": node.url, **dict.fromkeys(node.tags, "true")}
        facets: dict[str, Any] = {
            "documentation": {"description": mask_secrets(description)} if description else _DELETED,
            "ownership": {"owners": [{"name": name} for name in project.owners(node)]},
            "tags": {"tags": [{"key": k, "value": v} for k, v in tags.items() if isinstance(v, str | int | float)]},
            "schema": {"fields": [{"name": name, "type": kind} for name, kind in types.items()]},
        }
        if aliases := project.aliases(node):
            facets["symlinks"] = {"identifiers": [alias._asdict() for alias in aliases]}
        if file := project.seed_file(node):
            read = self._column_names(self._reporter.dataset(file))
            fields = {
                name: {"inputFields": [file._asdict() | {"field": name}], "transformationType": "IDENTITY"}
                for name in read
            }
            facets["columnLineage"] = {"fields": fields}
        return facets

    def _withdraw(self, before: Declared, now: Declared) -> None:
        """Take back what was said of nodes and tests that are gone. dbt drops no table, so only exposures go."""
        reporter, kept = self._reporter, {name for names in now.datasets.values() for name in names}
        for unique_id, names in before.datasets.items():
            if unique_id not in now.datasets and not unique_id.startswith("source."):
                job = JobOrDataset(self._project.namespace, unique_id, {"sql": _DELETED, "sourceCode": _DELETED})
                reporter.retire(self._time, job)
            facets: dict[str, Any] = dict.fromkeys(("documentation", "ownership", "tags", "symlinks"), _DELETED)
            if unique_id.startswith("exposure."):
                facets["lifecycleStateChange"] = {"lifecycleStateChange": "DROP"}
            for name in sorted(set(names) - kept):
                reporter.tell(self._time, dataset=JobOrDataset(*name, facets))
        for name, test in sorted(set(before.tests) - set(now.tests)):
            if (version := self._editor.node(dataset := reporter.dataset(name), KG.current)) and reporter.may_write(
                dataset
            ):
                forget_tests(self._editor, version, test)
                self._editor.emit("metadata.changed", dataset)

    def _column_notes(self, document: str) -> Iterator[Quad]:
        """Yield descriptions, tags and foreign keys. They count as pushed, since a crawl rewrites what it extracted."""
        project, said = self._project, self._editor.before.documents()
        for node in project.datasets:
            for column in node.columns.values():
                own = column.config.tags if column.config else []
                for subject in self._columns_named(node, column.name):
                    for tag in dict.fromkeys([*column.tags, *([own] if isinstance(own, str) else own)]):
                        yield Quad(subject, DCAT.keyword, Literal(tag))
                    others = (quad.predicate for quads in said.by_others(document, subject) for quad in quads)
                    if column.description and DCT.description not in others:
                        yield Quad(subject, DCT.description, Literal(mask_secrets(column.description)))
        for child, name, parent, key in project.foreign_keys():
            for subject in self._columns_named(child, name):
                yield from (Quad(subject, KG.references, target) for target in self._columns_named(parent, key))

    def _columns_named(self, node: Node, name: str) -> Iterator[NamedNode]:
        for dataset in filter(self._reporter.may_write, map(self._reporter.dataset, self._project.names(node))):
            if dataset not in self._names:
                self._names[dataset] = ColumnNames(self._editor, dataset)
            yield from (iris.column(dataset, each) for each in self._names[dataset].find(unquoted(name)))

    def _crawled_columns(self, node: Node) -> list[str]:
        name = self._project.names(node)[0]
        return self._column_names(self._reporter.dataset(name)) if self._reporter.is_crawled(name) else []

    def _column_names(self, dataset: NamedNode) -> list[str]:
        editor = self._editor
        columns = editor.nodes(dataset, KG.column) if self._reporter.may_read(dataset) else []
        columns.sort(key=lambda column: integer(editor.text(column, KG.position)) or 0)
        return [editor.text(column, RDFS.label) or "" for column in columns]
