"""Records what dbt did: the runs that built models, the results of tests, and the freshness of sources."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from pyoxigraph import NamedNode

from kg.api.dbt import Node, NodeResult, Results
from kg.infer.history.quality import Result, record_tests
from kg.infer.history.runs import time_of
from kg.ingest.dbt.project import LineageName, Project, column_of
from kg.ingest.dbt.reporter import Reporter
from kg.ingest.openlineage.dbt import dbt_run_id
from kg.ingest.openlineage.events import JobOrDataset, RunReference
from kg.rdf import iris
from kg.rdf.terms import zoned
from kg.rdf.vocabulary import KG, RDF

# Other commands, such as `compile` and `docs generate`, write results too, in which every node is a success.
_COMMANDS = ("build", "run", "seed", "snapshot", "test", "retry")
_ENDINGS = {"success": "COMPLETE", "error": "FAIL", "partial success": "FAIL"}
_OUTCOMES = {"pass": "passed", "warn": "failed", "fail": "failed", "error": "error", "skipped": "skipped"}
_FRESHNESS = {"pass": "passed", "warn": "failed", "error": "failed", "runtime error": "error"}


def build_results(project: Project) -> dict[str, NodeResult]:
    """Return the results of the nodes that were run, by id, with a warning if the artifacts hold none."""
    if results := _executed(project):
        return {result.unique_id: result for result in results.results if result.status in _ENDINGS}
    cause = "is of a command that runs nothing" if project.artifacts.run_results else "is missing"
    project.warnings.append(
        f"run_results.json {cause}, so no runs or tests are read; read the folder after `dbt build`"
    )
    return {}


def times_of(results: Results, result: NodeResult) -> tuple[datetime, datetime]:
    """Return when a node's execution began and ended."""
    steps = [step for step in result.timing if step.name == "execute"] or result.timing
    times = [zoned(time) for step in steps for time in (step.started_at, step.completed_at) if time]
    times = times or [zoned(results.metadata.generated_at)]
    return min(times), max(times)


def record_build(
    reporter: Reporter,
    results: Results,
    result: NodeResult,
    job: JobOrDataset,
    inputs: list[JobOrDataset],
    output: JobOrDataset,
) -> None:
    """Record the run that built a node, unless it is known already, as it is if `dbt-ol` has reported it."""
    invocation, (start, end) = _invocation(results), times_of(results, result)
    run_id, dataset = (
        dbt_run_id(invocation, result.unique_id),
        reporter.dataset(LineageName(output.namespace, output.name)),
    )
    if reporter.editor.values(iris.named("run", run_id), RDF.type) or _is_reported(
        reporter, dataset, invocation, start
    ):
        return
    ending = _ENDINGS[result.status]
    facets = {"dbt_run": {"invocation_id": invocation}}
    error = {"errorMessage": {"message": result.message}} if ending == "FAIL" else {}
    reporter.tell(start, event_type="START", run=RunReference(run_id), job=JobOrDataset(job.namespace, job.name))
    reporter.tell(
        end, event_type=ending, run=RunReference(run_id, facets | error), job=job, inputs=inputs, outputs=[output]
    )


def record_test_results(reporter: Reporter, project: Project, existing: set[str]) -> None:
    """Record a run for the tests of each Dataset that still exist. Its time decides which version they tested."""
    found = defaultdict(list)
    for results, task, node, result in (*_tests(project, existing), *_freshness(project)):
        found[_invocation(results), f"{node.unique_id}.{task}", node.unique_id].append(result)
    for (invocation, name, unique_id), tested in found.items():
        names = [each for each in project.names(project.nodes[unique_id]) if reporter.may_write(reporter.dataset(each))]
        run, times = RunReference(dbt_run_id(invocation, name)), [result.time for result in tested]
        job, inputs = JobOrDataset(project.namespace, name), [JobOrDataset(*each) for each in names]
        reporter.tell(min(times), event_type="START", run=run, job=job, inputs=inputs)
        reporter.tell(max(times), event_type="COMPLETE", run=run, job=job)
        operation = iris.named("run", run.run_id)
        for dataset in map(reporter.dataset, names):
            for version in reporter.editor.timeline(dataset).read_by(operation):
                record_tests(reporter.editor, version, tested, operation)


def _tests(project: Project, existing: set[str]) -> Iterator[tuple[Results, str, Node, Result]]:
    if not (results := _executed(project)):
        return
    tests = {test.unique_id: test for test in project.tests() if test.name in existing}
    for result in results.results:
        if (test := tests.get(result.unique_id)) and result.status in _OUTCOMES:
            severity = {"warn": "warn", "fail": "error"}.get(result.status, test.config.severity)
            outcome = Result(
                outcome=_OUTCOMES[result.status],
                time=times_of(results, result)[1],
                name=test.name,
                kind=test.test_metadata.name if test.test_metadata else "singular",
                column=column_of(test),
                severity=severity,
                expected=None if result.failures is None else "0",
                actual=None if result.failures is None else str(result.failures),
                message=result.message,
            )
            yield from ((results, "test", node, outcome) for node in project.tested(test))


def _freshness(project: Project) -> Iterator[tuple[Results, str, Node, Result]]:
    if not (results := project.artifacts.sources):
        return
    for result in results.results:
        if (source := project.artifacts.manifest.sources.get(result.unique_id)) and result.status in _FRESHNESS:
            outcome = Result(
                outcome=_FRESHNESS[result.status],
                time=times_of(results, result)[1],
                name="freshness",
                kind="freshness",
                severity="warn" if result.status == "warn" else "error",
                actual=result.max_loaded_at,
                message=None if result.error is None else str(result.error),
            )
            yield results, "freshness", source, outcome


def _executed(project: Project) -> Results | None:
    results = project.artifacts.run_results
    return results if results and results.args and results.args.which in _COMMANDS else None


def _invocation(results: Results) -> str:
    return results.metadata.invocation_id or results.metadata.generated_at.isoformat()


def _is_reported(reporter: Reporter, dataset: NamedNode, invocation: str, start: datetime) -> bool:
    """Tell whether a run of this invocation wrote the Dataset. Only the versions since its start are searched."""
    editor, timeline, versions = reporter.editor, reporter.editor.timeline(dataset), []
    for version in timeline.chain(timeline.head()):
        versions += [version, *editor.subjects(KG.isVersionOf, version)]
        if time_of(editor, version) < start.timestamp():
            break
    runs = {run for version in versions for run in editor.subjects(KG.writesTo, version)}
    facets = (facet for run in runs or editor.subjects(KG.output, dataset) for facet in editor.nodes(run, KG.facet))
    said = (editor.text(facet, KG.value) for facet in facets if editor.text(facet, KG.key) == "openlineage:dbt_run")
    return any(f'"{invocation}"' in (value or "") for value in said)
