"""Derives the Steps and column lineage of a process from its pushed text, and again when its data is crawled."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from pyoxigraph import Literal, NamedNode

from kg.api.processes import EXTENSIONS, answers_to
from kg.infer.rejections import without_rejected
from kg.ingest.process.algebra import parse_expression
from kg.ingest.process.flows import claimed_flows, flow_statements
from kg.ingest.process.sql import SqlAnalysis, analyse_sql
from kg.ingest.process.steps import Step, pass_structures_on, step_statements, structure_of_node, with_conversions
from kg.model.caller import Caller
from kg.model.change import STATED, Change, Claim, Event, Origin
from kg.model.errors import BadInput, Forbidden, InferenceFailed, Invalid
from kg.rdf import iris
from kg.rdf.locations import normalise, plain_path
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS
from kg.store.graph.editor import Editor
from kg.store.graph.feeds import feeds_at, feeds_by_path
from kg.store.graph.view import GraphView
from kg.values.closure import closure
from kg.writer import Writer

_DATASET_CLASSES = {KG.Dataset, KG.Source}
_NAMING = (KG.path, RDFS.label, DCT.title)
CODE = (KG.expression, KG.sql)
_TRIGGERS = frozenset((*CODE, KG.codeLanguage, KG.input, KG.output, KG.step, KG.operator, KG.structure))
_EVENTS = ("dataset.created", "schema.changed")


class Tables:
    """The Datasets that a process declares come first. A name that fits several stands for none."""

    def __init__(self, graph: Editor, declared: Iterable[NamedNode], *, search: bool = True) -> None:
        self._graph = graph
        self._search = search
        self._declared = {
            node: [text.value for link in _NAMING for text in graph.values(node, link)] for node in declared
        }
        self._found: dict[str, NamedNode | None] = {}
        self.ambiguous: list[str] = []

    def resolve(self, name: str) -> NamedNode | None:
        if name not in self._found:
            found = [node for node, names in self._declared.items() if answers_to(name, node.value, names)]
            if len(found) > 1:
                found = [node for node in found if name in (node.value, *self._declared[node])] or found
            if not found and self._search:
                found = self._at_location(name) or self._called([name]) or self._called(name + e for e in EXTENSIONS)
                found = [node for node in found if not self._is_deleted(node)] or found
            if not found:
                found = [
                    feed for feed in _feeds_named(self._graph.before, name) if self._search or feed in self._declared
                ]
            self._found[name] = found[0] if len(found) == 1 else None
            self.ambiguous += [name] * (len(found) > 1)
        return self._found[name]

    def dataset(self, name: str) -> NamedNode | None:
        """Resolve the name of an output, which cannot be a Source."""
        node = self.resolve(name)
        return None if node is None or KG.Source in self._graph.values(node, RDF.type) else node

    def columns(self, name: str, sql: str) -> dict[str, NamedNode]:
        """Return the lasting columns of a table by name, in order, and then by the former names that some SQL uses."""
        graph, dataset = self._graph, self.resolve(name)
        columns = graph.nodes(dataset, KG.column) if dataset else []
        columns.sort(key=lambda column: (graph.text(column, KG.position) or "").zfill(9))
        named = {label: column for column in columns if (label := graph.text(column, RDFS.label))}
        taken = set(map(str.lower, named))
        for column in columns:
            for old in closure(graph.nodes(column, KG.renamedFrom), lambda each: graph.nodes(each, KG.renamedFrom)):
                former = iris.column_name(old) or ""
                if former.lower() not in taken and re.search(rf"(?<!\w){re.escape(former)}(?!\w)", sql, re.IGNORECASE):
                    named[former] = column
        return named

    def _is_deleted(self, node: NamedNode) -> bool:
        return bool(self._graph.values(node, PROV.invalidatedAtTime)) and not self._graph.values(node, KG.current)

    def _at_location(self, name: str) -> list[NamedNode]:
        nodes = []
        with suppress(ValueError):
            nodes.append(NamedNode(name))
        if name.startswith("/") or "://" in name:
            with suppress(ValueError):
                nodes.append(NamedNode(normalise(name)))
        return self._datasets(map(self._graph.forwarding.node, nodes))[:1]

    def _called(self, names: Iterable[str]) -> list[NamedNode]:
        spellings = {Literal(spelling) for name in names for spelling in (name, name.lower())}
        return self._datasets(n for text in spellings for link in _NAMING for n in self._graph.subjects(link, text))

    def _datasets(self, nodes: Iterable[NamedNode]) -> list[NamedNode]:
        return [node for node in dict.fromkeys(nodes) if _DATASET_CLASSES & set(self._graph.values(node, RDF.type))]


def _feeds_named(view: GraphView, name: str) -> list[NamedNode]:
    """List the feeds whose files a table's name means, if it is a path."""
    with suppress(ValueError):
        if name.startswith("/") or "://" in name:
            return feeds_at(view, view.forwarding().node(NamedNode(normalise(name))))
    is_path = "/" in name or name.endswith(tuple(EXTENSIONS))
    return feeds_by_path(view, name.removeprefix("./").rstrip("/")) if is_path else []


def derive_steps(view: GraphView, change: Change, mentioned: Iterable[Statement]) -> None:
    """Add to a Change of pushed claims what follows for the processes that the statements bear on.

    `mentioned` includes statements that are stored already, so that pushing a process again looks its names up again.
    """
    touched = [statement for statement in mentioned if statement[1] in _TRIGGERS]
    if not touched:
        return
    graph = Editor(view, change)
    withdrawn = {statement[0] for _, statement in change.remove if statement[1] in CODE}
    written: dict[NamedNode, None] = {}
    for process in dict.fromkeys(_processes(graph, touched)):
        former_steps = view.nodes(process, KG.step)
        if process in withdrawn or _has_pushed_text(graph, process):
            written |= dict.fromkeys(view.nodes(process, KG.output))
            _restate(graph, process, former_steps)
            written |= dict.fromkeys(graph.nodes(process, KG.output))
        pass_structures_on(graph, process, former_steps)
    for dataset in written:
        _restate_columns(graph, dataset)
    graph.finish()


def _has_pushed_text(graph: Editor, process: NamedNode) -> bool:
    return any(graph.text(process, link, Origin.PUSHED) is not None for link in CODE)


def _processes(graph: Editor, touched: list[Statement]) -> Iterator[NamedNode]:
    for subject, predicate in dict.fromkeys(statement[:2] for statement in touched):
        steps = [subject, *graph.subjects(KG.input, subject)] if predicate == KG.structure else [subject]
        owners = [process for step in steps for process in graph.subjects(KG.step, step)]
        yield from owners or [subject] * (predicate not in (KG.structure, KG.operator))


def _restate(graph: Editor, process: NamedNode, former_steps: list[NamedNode]) -> None:
    outputs = graph.nodes(process, KG.output, *STATED)
    tables = Tables(graph, [*graph.nodes(process, KG.input, *STATED), *outputs])
    analysis = _analysis(graph, process, tables, *STATED)
    if (expression := graph.text(process, KG.expression, *STATED)) is None:
        steps = with_conversions(analysis.steps, lambda name: _structure(graph, tables, name), [KG.SemiStructured])
    else:
        steps = _parsed(process, expression)
    steps = [
        replace(s, result=None) if s.result and tables.resolve(s.result) != tables.dataset(s.result) else s
        for s in steps
    ]
    statements = step_statements(process, steps, tables.resolve)
    if expression is not None and len(outputs) == 1 and not any(fact[1] == KG.output for fact in statements):
        statements.append((statements[-1][0], KG.output, outputs[0]))
    # Once the pushed text goes, the Steps are again those of the SQL that runs reported, if any did.
    owner = Origin.MEASURED if _has_pushed_text(graph, process) else Origin.EXTRACTED
    for origin in (Origin.EXTRACTED, Origin.MEASURED):
        earlier = [fact for step in former_steps for fact in graph.before.claimed(origin, step)]
        graph.replace(origin, earlier + graph.claimed(origin, process, KG.step), statements if origin == owner else [])

    own = {value for _, link, value in statements if link == KG.step}
    ends = [(link, value) for _, link, value in statements if link in (KG.input, KG.output) and value not in own]
    ends += [(KG.input, node) for node in map(tables.resolve, analysis.inputs) if node]
    ends += [(KG.output, node) for node in map(tables.dataset, analysis.outputs) if node]
    earlier = graph.claimed(Origin.MEASURED, process, KG.input, KG.output)
    graph.replace(Origin.MEASURED, earlier, [(process, link, value) for link, value in ends])

    inputs, outputs = graph.nodes(process, KG.input), graph.nodes(process, KG.output)
    flows = flow_statements(process, analysis, tables.resolve, inputs, outputs) if expression is None else []
    graph.replace(Origin.MEASURED, claimed_flows(graph, Origin.MEASURED, process), flows)
    unknown = analysis.unknown if inputs or outputs else analysis.warning
    graph.put(Origin.MEASURED, process, KG.unknownLineage, unknown)

    notes = [
        f"several datasets are called {name!r}; name the one meant as kg:input or kg:output"
        for name in tables.ambiguous
    ]
    graph.change.warnings += [f"{process}  {note}" for note in (unknown, *notes) if note]


def _parsed(process: NamedNode, expression: str) -> list[Step]:
    try:
        return parse_expression(expression)
    except BadInput as error:
        raise BadInput(f"the kg:expression of {process} {error.cause}", error.remedy) from error


def _structure(graph: Editor, tables: Tables, name: str) -> NamedNode | None:
    return structure_of_node(graph, node) if (node := tables.resolve(name)) else None


def _analysis(graph: Editor, process: NamedNode, tables: Tables, *origins: Origin) -> SqlAnalysis:
    """Analyse a process's SQL twice: first to find the tables, and then with their columns known."""
    if (sql := graph.text(process, KG.sql, *origins)) is None:
        return SqlAnalysis()
    dialect = graph.text(process, KG.codeLanguage)
    first = analyse_sql(sql, dialect)
    columns = {name: list(tables.columns(name, sql)) for name in (*first.inputs, *first.outputs)}
    scratch = [name for name in first.outputs if not tables.resolve(name)]
    return replace(analyse_sql(sql, dialect, columns, scratch), outputs=first.outputs)


def _restate_columns(graph: Editor, dataset: NamedNode) -> None:
    """Derive a Dataset's column lineage from every process that writes it, since several may give the same link."""
    links: list[Statement] = []
    shown: dict[tuple[NamedNode, NamedNode], bool] = {}
    for process in graph.subjects(KG.output, dataset):
        if (sql := graph.text(process, KG.sql, Origin.PUSHED)) is None:
            continue
        tables = Tables(graph, graph.nodes(process, KG.input) + graph.nodes(process, KG.output), search=False)
        analysis = _analysis(graph, process, tables, Origin.PUSHED)
        columns = {
            (table, name.lower()): column
            for table in (*analysis.inputs, *analysis.outputs, dataset.value)
            for name, column in tables.columns(table, sql).items()
        }
        takes_selection = not analysis.outputs and graph.nodes(process, KG.output) == [dataset]
        edges = [(KG.upstreamColumn, edge) for edge in analysis.column_lineage]
        for link, edge in edges + [(KG.influencedBy, edge) for edge in analysis.influences]:
            if tables.resolve(edge.table) == dataset if edge.table else takes_selection:
                target = columns.get((edge.table or dataset.value, edge.column.lower())) if edge.column else dataset
                source = columns.get((edge.source_table, edge.source_column.lower()))
                if target and source:
                    links.append((target, link, source))
                if target and source and link == KG.upstreamColumn:
                    shown[target, source] = edge.shows_values or shown.get((target, source), False)
    links += [(target, KG.summarises, source) for (target, source), shows in shown.items() if not shows]
    held = dict.fromkeys([dataset, *graph.before.nodes(dataset, KG.column), *graph.nodes(dataset, KG.column)])
    earlier = [
        link
        for column in held
        for link in graph.claimed(Origin.MEASURED, column, KG.upstreamColumn, KG.influencedBy, KG.summarises)
    ]
    wanted = without_rejected(graph.before, Change(add=[Claim(Origin.MEASURED, link) for link in links]))
    graph.replace(Origin.MEASURED, earlier, [claim.statement for claim in wanted.add])


def relink_processes(writer: Writer, caller: Caller, events: Iterable[Event]) -> None:
    """Look up again the names of the processes that may mean a Dataset which is new, or has new columns.

    Only within one Catalog and with its rights alone, since the author of a process may have had no others.
    """
    view = writer.view(caller)
    if not any(view.has(None, link) for link in CODE):
        return
    resolver = view.catalogs()
    datasets = {event.subject for event in events if event.type in _EVENTS}
    waiting = {
        each for dataset in datasets for each in _naming(view, dataset) if resolver.of(each) == resolver.of(dataset)
    }
    for process in sorted(waiting, key=str):
        home = frozenset([resolver.of(process)])
        # A crawl must not fail for a process that does not fit the data.
        with suppress(BadInput, Forbidden, InferenceFailed, Invalid):
            writer.commit(Caller(caller.name, reads=home, writes=home), partial(_derived_again, process))


def _derived_again(process: NamedNode, view: GraphView) -> Change:
    change = Change()
    derive_steps(view, change, [(process, link, text) for link in CODE for text in view.values(process, link)])
    return change


def _naming(view: GraphView, dataset: NamedNode) -> Iterator[NamedNode]:
    names = {text.value for link in (KG.path, RDFS.label) for text in view.values(dataset, link)}
    names |= {name.removesuffix(extension) for name in names for extension in EXTENSIONS}
    names |= {spelt for name in names for spelt in (name.upper(), name.capitalize())}
    names |= {dataset.value, plain_path(dataset.value)}
    for link in (KG.inputName, KG.outputName):
        for step in (step for name in names for step in view.subjects(link, Literal(name))):
            yield from view.subjects(KG.step, step)
        # A step that names some of a feed's files spells neither its path nor its label.
        for step in set(view.subjects(link)) if view.has(dataset, KG.folder) else ():
            if any(dataset in _feeds_named(view, name.value) for name in view.values(step, link)):
                yield from view.subjects(KG.step, step)
    for link in (KG.input, KG.output):
        yield from (each for each in view.subjects(link, dataset) if any(view.has(each, text) for text in CODE))
