"""Commits traces: a run's instances, Invocations, Data and derivations.

The traces of one run add up, in any order and however often they are repeated.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pyoxigraph import Literal, NamedNode

from kg.api.traces import STATE_PORT, Derivation, LineageDocument, RunDocument, Stream, Trace
from kg.api.workflows import run_node
from kg.infer.history.feeds import name_feeds
from kg.infer.history.reconciling import HistoryEditor, mark_appends, mention, reconcile
from kg.ingest.describe.withholding import LakeRules, bases_of
from kg.ingest.openlineage.events import stored_text
from kg.ingest.traces.documents import time_of
from kg.ingest.traces.facts import TraceFacts, dataset_at, digest, literal, part, seconds
from kg.ingest.traces.structure import RunStructure, Terms
from kg.model.caller import Caller
from kg.model.change import Change, Event, Receipt
from kg.model.settings import Settings
from kg.rdf import iris
from kg.rdf.terms import python_value
from kg.rdf.vocabulary import DCT, KG, PROV, PROVONE, RDF, SPROV
from kg.store.graph.feeds import feeds_at
from kg.store.graph.view import GraphView
from kg.values.secrets import is_secret_name, mask_secrets
from kg.writer import Writer


class Invocations:
    """Those of one run."""

    def __init__(self, structure: RunStructure, rules: LakeRules) -> None:
        self._rules = rules
        self._structure, self._facts, self._run = structure, structure.facts, structure.run
        self._by_instance: dict[NamedNode, set[NamedNode]] = defaultdict(set)
        self._seen: set[tuple[object, ...]] = set()
        self.data: dict[str, NamedNode] = {}
        self.outputs: dict[NamedNode, None] = {}
        self.transfers: dict[NamedNode, None] = {}

    def describe(self, document: LineageDocument) -> None:
        facts, name = self._facts, document.component or document.name or "component"
        instance = self._instance(document, name)
        invocation = facts.new(part(self._run, "invocation", document.iteration_id or document.id), SPROV.Invocation)
        self._by_instance[instance].add(invocation)
        facts.add(invocation, PROVONE.wasPartOf, self._run)
        facts.add(invocation, PROV.wasAssociatedWith, instance)
        facts.add(invocation, KG.operationType, self._structure.program(name))
        facts.add(invocation, SPROV.invocationIndex, document.iteration_index)
        facts.add(invocation, PROV.startedAtTime, time_of(document.start_time))
        facts.add(invocation, PROV.endedAtTime, time_of(document.end_time))
        facts.add(invocation, SPROV.message, mask_secrets(document.message))
        if document.errors.strip():
            facts.add(invocation, KG.status, "failed")
            facts.add(invocation, KG.errorMessage, mask_secrets(document.errors))
        for key, value in _pairs(document.annotations):
            facts.facet(invocation, KG.facet, key, value)
        if document.parameters:
            facts.add(invocation, KG.parameterSet, self._parameters(instance, document.parameters))
        shared = self._sources(invocation, name, document.derivation_ids)
        for stream in document.streams:
            data = self._stream(invocation, instance, name, stream)
            own = shared if stream.derivation_ids is None else self._sources(invocation, name, stream.derivation_ids)
            for source, derivation in own:
                self._derive(stream, data, source, derivation, instance)

    def finish(self) -> list[NamedNode]:
        """Note the Changes of parameters, and give the Invocations that read or wrote a Dataset."""
        facts = self._facts
        for instance, invocations in self._by_instance.items():
            if len(facts.values(instance, KG.parameterSet)) > 1:
                self._changes(instance, invocations.union(facts.view.subjects(PROV.wasAssociatedWith, instance)))
        every = (invocation for invocations in self._by_instance.values() for invocation in invocations)
        return [each for each in every if facts.values(each, KG.input) or facts.values(each, KG.output)]

    def _is_new(self, *fact: object) -> bool:
        """Tell whether a fact is new in this batch. Most of what a document says of its instance is a repeat."""
        known = fact in self._seen
        self._seen.add(fact)
        return not known

    def _instance(self, document: LineageDocument, name: str) -> NamedNode:
        facts, pid = self._facts, str(document.pid)
        instance = part(self._run, "instance", name, document.instance_id or f"{document.worker}-{pid}")
        if self._is_new(instance, document.worker, pid, document.mapping, document.cluster, document.username):
            facts.new(instance, SPROV.ComponentInstance, name)
            facts.add(instance, PROV.actedOnBehalfOf, self._structure.component(name, document.cluster))
            facts.add(instance, KG.worker, document.worker)
            facts.add(instance, KG.processId, int(pid) if pid.isdecimal() and len(pid) < 19 else None)
            facts.add(instance, SPROV.mapping, document.mapping)
            self._structure.user(document.username)
        return instance

    def _parameters(self, instance: NamedNode, given: dict[str, Any] | list[Any]) -> NamedNode:
        # Named by what is stored, so that the name tells nothing of a hidden credential.
        values = sorted((key, stored_text(key, value)) for key, value in _pairs(given))
        node = part(self._run, "parameters", digest(values))
        if self._is_new(instance, node):
            self._facts.add(instance, KG.parameterSet, self._facts.new(node, SPROV.ComponentParameters))
            for key, value in _pairs(given):
                self._facts.facet(node, KG.parameter, key, value)
        return node

    def _changes(self, instance: NamedNode, invocations: set[NamedNode]) -> None:
        """Work out all changes of parameters again, since a late Invocation may fall between two that are known."""
        facts = self._facts
        for old in facts.view.nodes(instance, SPROV.qualifiedChange):
            facts.withdraw(instance, SPROV.qualifiedChange, old)
            for predicate in (RDF.type, PROV.atTime, KG.parameterSet):
                for value in facts.stored(old, predicate):
                    facts.withdraw(old, predicate, value)

        def place(invocation: NamedNode) -> tuple[int, float, str]:
            index, start = facts.one(invocation, SPROV.invocationIndex), facts.one(invocation, PROV.startedAtTime)
            number = python_value(index) if index else 0
            return number if isinstance(number, int) else 0, seconds(start) if start else 0, invocation.value

        in_force = [
            (each, held) for each in sorted(invocations, key=place) if (held := facts.one(each, KG.parameterSet))
        ]
        for (_, before), (invocation, after) in pairwise(in_force):
            if before != after:
                change = facts.new(part(self._run, "change", digest(invocation.value)), SPROV.Change)
                facts.add(instance, SPROV.qualifiedChange, change)
                facts.add(change, KG.parameterSet, after)
                facts.add(change, PROV.atTime, facts.one(invocation, PROV.startedAtTime))

    def _data(self, name: str) -> NamedNode:
        if name not in self.data:
            self.data[name] = self._facts.new(part(self._run, "data", name), SPROV.Data)
            self._facts.add(self.data[name], DCT.identifier, name)
        return self.data[name]

    def _port(self, component: str, name: str, side: NamedNode) -> None:
        if name not in ("", STATE_PORT) and self._is_new(component, name, side):
            self._structure.port(component, name, side)

    def _sources(self, invocation: NamedNode, name: str, given: list[Derivation]) -> list[tuple[NamedNode, Derivation]]:
        sources = []
        for derivation in given:
            if dataset := self._facts.dataset(derivation.data):
                self._facts.add(invocation, RDF.type, KG.Operation)
                self._facts.add(invocation, KG.input, dataset)
                self._facts.add(self._run, PROV.used, dataset)
                sources.append((dataset, derivation))
            elif derivation.data:
                self._facts.add(invocation, PROV.used, data := self._data(derivation.data))
                sources.append((data, derivation))
            self._port(name, derivation.port, PROVONE.hasInPort)
        return sources

    def _stream(self, invocation: NamedNode, instance: NamedNode, name: str, stream: Stream) -> NamedNode:
        facts, called = self._facts, _name_of(stream)
        data = self._data(called)
        facts.new(data, SPROV.Data, f"{name} {'state' if stream.port == STATE_PORT else stream.port or 'output'}")
        facts.add(data, PROV.wasGeneratedBy, invocation)
        facts.add(data, KG.port, stream.port)
        facts.add(data, KG.format, stream.format)
        facts.add(data, KG.size, stream.size if stream.size is not None and 0 <= stream.size < 2**63 else None)
        self._port(name, stream.port, PROVONE.hasOutPort)
        for key, value in _pairs(stream.annotations):
            facts.facet(data, KG.facet, key, value)
        given = [stream.location] if isinstance(stream.location, str) else stream.location
        locations = list(filter(None, (*given, stream.id if dataset_at(stream.id) else "")))
        is_withheld = any(map(self._rules.withholds, filter(None, map(facts.dataset, locations))))
        for place, content in enumerate(stream.content if isinstance(stream.content, list) else [stream.content]):
            if content not in (None, {}) and not is_withheld:
                facts.add(data, PROV.hadMember, self._granule(part(self._run, "granule", called, str(place)), content))
        for location in locations:
            if dataset := facts.dataset(location):
                facts.add(data, PROV.atLocation, dataset)
                facts.add(invocation, RDF.type, KG.Operation)
                facts.add(invocation, KG.output, dataset)
                facts.add(self._run, PROV.generated, dataset)
                self.outputs[dataset] = None
            else:
                facts.facet(data, KG.facet, "location", location)
        if stream.lookup_term != "" or stream.port == STATE_PORT:
            self._keep(instance, data, stream.lookup_term)
        if stream.transfer:
            facts.add(data, KG.transferTo, literal(stream.destination))
            if not facts.stored(data, KG.transferTo):
                self.transfers[data] = None
        return data

    def _granule(self, granule: NamedNode, content: Any) -> NamedNode:
        self._facts.new(granule, SPROV.DataGranule)
        for key, held in (content if isinstance(content, dict) else {"value": content}).items():
            term = self._structure.terms.of(key.strip() or "value")
            # In data, a token is more often a word than a credential.
            name = key if key != "token" and is_secret_name(key) else ""
            for value in held if isinstance(held, list) else [held]:
                if value is not None:
                    self._facts.add(granule, term, literal(value, name))
        return granule

    def _keep(self, instance: NamedNode, data: NamedNode, tag: object) -> None:
        state = self._facts.new(part(self._run, "state", digest(instance.value)), SPROV.StateCollection)
        self._facts.add(state, PROV.wasAttributedTo, instance)
        self._facts.add(data, SPROV.toStateCollection, state)
        self._facts.add(state, PROV.hadMember, data)
        self._facts.add(data, SPROV.stateLookupTerm, str(tag))

    def _derive(self, stream: Stream, data: NamedNode, source: NamedNode, how: Derivation, instance: NamedNode) -> None:
        if source == data:
            return
        facts, from_state = self._facts, how.port == STATE_PORT
        node = part(self._run, "derivation", digest(_name_of(stream), source.value, how.port))
        facts.add(data, PROV.wasDerivedFrom, source)
        facts.add(data, PROV.qualifiedDerivation, node)
        facts.new(node, SPROV.StateDerivation if from_state else SPROV.FlowDerivation)
        facts.add(node, PROV.entity, source)
        if not from_state:
            facts.add(node, KG.port, how.port)
        elif how.data in self.data:
            self._keep(instance, source, how.lookup_term)


def _name_of(stream: Stream) -> str:
    """Return a stream's id, without credentials if it is a location."""
    return dataset.value if (dataset := dataset_at(stream.id)) else stream.id


def _pairs(given: dict[str, Any] | list[Any]) -> Iterator[tuple[str, Any]]:
    for item in [given] if isinstance(given, dict) else given:
        if not isinstance(item, dict):
            yield "note", item if isinstance(item, str) else json.dumps(item)
        elif item is not given and "key" in item:
            yield str(item["key"]), item.get("val", item.get("value", ""))
        else:
            yield from item.items()


def commit_traces(writer: Writer, caller: Caller, traces: list[Trace], dry_run: bool = False) -> Receipt:
    return writer.report(caller, lambda view: _change(view, traces, writer.settings()), dry_run=dry_run)


def _change(view: GraphView, traces: list[Trace], settings: Settings) -> Change:
    facts, by_run, rules = TraceFacts(view), defaultdict(list), LakeRules(settings, bases_of(view))
    for trace in traces:
        by_run[trace.run_id].append(trace)
    runs = {run_node(name): _describe(facts, name, documents, rules) for name, documents in by_run.items()}
    with_files = [invocation for _, invocations in runs.values() for invocation in invocations.finish()]
    _link_runs(facts, [invocations for _, invocations in runs.values()])

    change = facts.change()
    name_feeds(view, change)
    outputs = (dataset for _, each in runs.values() for dataset in each.outputs)
    change.authorized_subjects = [*(table for each in outputs for table in feeds_at(view, each) or [each]), *runs]
    changed = {iris.location_of(claim.statement[0]) for claim in (*change.add, *change.remove)}
    for run, (_, invocations) in runs.items():
        if run.value in changed:
            change.events.append(Event(_event_type(facts, run), run))
        change.events += [Event("transfer.requested", data) for data in invocations.transfers]
    given = [dataset for structure, _ in runs.values() for dataset in structure.datasets if not feeds_at(view, dataset)]
    if with_files or given:
        editor = HistoryEditor(view, change, settings.lineage.slack)
        for dataset in given:
            mention(editor, dataset)
        reconcile(editor, with_files)
        mark_appends(editor, change.appends)
        editor.finish()
    change.has_history = True
    return change


def _describe(
    facts: TraceFacts, name: str, documents: list[Trace], rules: LakeRules
) -> tuple[RunStructure, Invocations]:
    run = facts.new(run_node(name), SPROV.WFExecution)
    facts.add(run, DCT.identifier, name)
    structure = RunStructure(facts, run, Terms(facts, run, [document.ns for document in documents]))
    invocations = Invocations(structure, rules)
    for document in documents:
        if isinstance(document, RunDocument):
            structure.describe(document)
        else:
            invocations.describe(document)
    return structure, invocations


def _link_runs(facts: TraceFacts, runs: list[Invocations]) -> None:
    """Derive Data that a run took but did not make from the Data of that id in the run that made it."""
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
