"""Keeps the Steps and column lineage of a process in step with the text that was pushed for it."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from pyoxigraph import NamedNode

from kg.infer.rejections import without_rejected
from kg.ingest.process.algebra import parse_expression
from kg.ingest.process.sql import SqlAnalysis, analyse_sql
from kg.ingest.process.steps import Step, step_statements
from kg.ingest.process.structures import pass_structures_on, structure_of_node, with_conversions
from kg.ingest.process.tables import Tables
from kg.model.change import STATED, Change, Claim, Origin
from kg.model.errors import BadInput
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG
from kg.store.graph.editor import Editor
from kg.store.graph.view import GraphView

CODE = (KG.expression, KG.sql)
_TRIGGERS = frozenset((*CODE, KG.codeLanguage, KG.input, KG.output, KG.step, KG.operator, KG.structure))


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

    notes = [
        f"several datasets are called {name!r}; name the one meant as kg:input or kg:output"
        for name in tables.ambiguous
    ]
    graph.change.warnings += [f"{process}  {note}" for note in (analysis.warning, *notes) if note]


def _parsed(process: NamedNode, expression: str) -> list[Step]:
    try:
        return parse_expression(expression)
    except BadInput as error:
        raise BadInput(f"the kg:expression of {process} {error.cause}", error.remedy) from error


def _structure(graph: Editor, tables: Tables, name: str) -> NamedNode | None:
    return structure_of_node(graph, node) if (node := tables.resolve(name)) else None


def _analysis(graph: Editor, process: NamedNode, tables: Tables, *origins: Origin) -> SqlAnalysis:
    """The first pass finds the tables, and the second knows their columns."""
    if (sql := graph.text(process, KG.sql, *origins)) is None:
        return SqlAnalysis()
    dialect = graph.text(process, KG.codeLanguage)
    first = analyse_sql(sql, dialect)
    columns = {name: list(held) for name in (*first.inputs, *first.outputs) if (held := tables.columns(name))}
    return analyse_sql(sql, dialect, columns)


def _restate_columns(graph: Editor, dataset: NamedNode) -> None:
    """Every process that writes the Dataset is asked, since several may give the same link."""
    links: list[Statement] = []
    for process in graph.subjects(KG.output, dataset):
        if graph.text(process, KG.sql, Origin.PUSHED) is None:
            continue
        tables = Tables(graph, graph.nodes(process, KG.input) + graph.nodes(process, KG.output), search=False)
        analysis = _analysis(graph, process, tables, Origin.PUSHED)
        columns = {
            (table, name.lower()): column
            for table in (*analysis.inputs, *analysis.outputs, dataset.value)
            for name, column in tables.columns(table).items()
        }
        takes_selection = not analysis.outputs and graph.nodes(process, KG.output) == [dataset]
        for edge in analysis.column_lineage:
            if tables.resolve(edge.table) == dataset if edge.table else takes_selection:
                target = columns.get((edge.table or dataset.value, edge.column.lower()))
                source = columns.get((edge.source_table, edge.source_column.lower()))
                if target and source:
                    links.append((target, KG.upstreamColumn, source))
    held = dict.fromkeys(graph.before.nodes(dataset, KG.column) + graph.nodes(dataset, KG.column))
    earlier = [link for column in held for link in graph.claimed(Origin.MEASURED, column, KG.upstreamColumn)]
    wanted = without_rejected(graph.before, Change(add=[Claim(Origin.MEASURED, link) for link in links]))
    graph.replace(Origin.MEASURED, earlier, [claim.statement for claim in wanted.add])
