"""Commits traces. Those of one run add up, in any order and however often they are repeated."""

from collections import defaultdict

from pyoxigraph import Literal, NamedNode

from kg.api.traces import RunDocument, Trace
from kg.api.workflows import run_node
from kg.infer.history.reconciling import HistoryEditor, mention, reconcile
from kg.ingest.traces.facts import TraceFacts
from kg.ingest.traces.invocations import Invocations
from kg.ingest.traces.structure import RunStructure
from kg.ingest.traces.terms import Terms
from kg.model.caller import Caller
from kg.model.change import Change, Event, Receipt
from kg.rdf.vocabulary import DCT, KG, PROV, SPROV
from kg.store.graph.view import GraphView
from kg.writer import Writer


def commit_traces(writer: Writer, caller: Caller, traces: list[Trace], dry_run: bool = False) -> Receipt:
    return writer.report(caller, lambda view: _change(view, traces, writer.settings().lineage.slack), dry_run=dry_run)


def _change(view: GraphView, traces: list[Trace], slack: float) -> Change:
    facts, by_run = TraceFacts(view), defaultdict(list)
    for trace in traces:
        by_run[trace.run_id].append(trace)
    runs = {run_node(name): _describe(facts, name, documents) for name, documents in by_run.items()}
    with_files = [invocation for _, invocations in runs.values() for invocation in invocations.finish()]
    _link_runs(facts, [invocations for _, invocations in runs.values()])

    change = facts.change()
    change.authorized_subjects = [*(dataset for _, each in runs.values() for dataset in each.outputs), *runs]
    changed = {claim.statement[0].value.partition("#")[0] for claim in (*change.add, *change.remove)}
    for run, (_, invocations) in runs.items():
        if run.value in changed:
            change.events.append(Event(_event_type(facts, run), run))
        change.events += [Event("transfer.requested", data) for data in invocations.transfers]
    given = [dataset for structure, _ in runs.values() for dataset in structure.datasets]
    if with_files or given:
        editor = HistoryEditor(view, change, slack)
        for dataset in given:
            mention(editor, dataset)
        reconcile(editor, with_files)
        editor.finish()
    change.has_history = True
    return change


def _describe(facts: TraceFacts, name: str, documents: list[Trace]) -> tuple[RunStructure, Invocations]:
    run = facts.new(run_node(name), SPROV.WFExecution)
    facts.add(run, DCT.identifier, name)
    structure = RunStructure(facts, run, Terms(facts, run, [document.ns for document in documents]))
    invocations = Invocations(structure)
    for document in documents:
        if isinstance(document, RunDocument):
            structure.describe(document)
        else:
            invocations.describe(document)
    return structure, invocations


def _link_runs(facts: TraceFacts, runs: list[Invocations]) -> None:
    """Data that a run took but did not make derives from the Data of that id in the run that made it."""
    by_id: dict[str, set[NamedNode]] = defaultdict(set)
    for invocations in runs:
        for name, data in invocations.data.items():
            by_id[name].add(data)
    for name, same in by_id.items():
        same.update(node for node in facts.view.subjects(DCT.identifier, Literal(name)) if _is_data(node))
        made = {node for node in same if facts.values(node, PROV.wasGeneratedBy)} if len(same) > 1 else set()
        for original in made:
            for node in same - made:
                facts.add(node, PROV.wasDerivedFrom, original)
            for other in made.intersection(facts.stored(original, PROV.wasDerivedFrom)):
                facts.withdraw(original, PROV.wasDerivedFrom, other)


def _is_data(node: NamedNode) -> bool:
    return node.value.startswith(run_node("").value) and "#node=data" in node.value


def _event_type(facts: TraceFacts, run: NamedNode) -> str:
    status = facts.one(run, KG.status)
    if status is None or status in facts.stored(run, KG.status):
        return "metadata.changed"
    return f"operation.{'started' if status.value == 'running' else status.value}"
