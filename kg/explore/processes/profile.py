"""Describes one process or run as a record."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from msgspec.structs import asdict
from pyoxigraph import NamedNode

from kg.api.processes import (
    OPERATORS,
    Named,
    ProcessCode,
    ProcessProfile,
    ProcessRun,
    ProcessRuns,
    ProcessStep,
    ProcessSummary,
)
from kg.explore.processes import links
from kg.rdf.terms import Term, python_value, zoned
from kg.rdf.vocabulary import DCAT, DCT, KG, PREFIXES, PROV, RDFS
from kg.store.graph.view import Description, GraphView

NAMING = (KG.path, RDFS.label, DCT.title, NamedNode(PREFIXES["foaf"] + "name"))


def name_of(view: GraphView, term: Term) -> str:
    if not isinstance(term, NamedNode):
        return term.value
    return next(
        (min(text.value for text in texts) for link in NAMING if (texts := view.values(term, link))), term.value
    )


def named(view: GraphView, nodes: Iterable[NamedNode]) -> list[Named]:
    return sorted({Named(name_of(view, node), node.value) for node in nodes})


def summarise_process(view: GraphView, process: NamedNode) -> ProcessSummary:
    facts = view.describe(process)
    operators = {operator.value for step in facts.nodes(KG.step) for operator in view.nodes(step, KG.operator)}
    return ProcessSummary(
        iri=process.value,
        name=name_of(view, process),
        description=facts.text(DCT.description) or facts.text(RDFS.comment),
        keywords=facts.texts(DCAT.keyword),
        authors=_names(view, facts[DCT.creator] + facts[PROV.wasAttributedTo]),
        operators=[operator for operator in OPERATORS if KG.IRI + operator in operators],
        part_of=named(view, facts.nodes(KG.partOf)),
    )


def profile_process(view: GraphView, process: NamedNode, limit: int) -> ProcessProfile:
    facts, family = view.describe(process), links.family(view, process)
    runs = describe_runs(view, links.runs_of(view, process), limit)
    # Where only the runs say where their code is, the latest one tells.
    located = facts if facts[KG.codeLocation] or not runs.results else view.describe(NamedNode(runs.results[0].iri))
    return ProcessProfile(
        **asdict(summarise_process(view, process)),
        created=facts.text(DCT.created),
        owners=_names(view, facts[KG.owner]),
        code=ProcessCode(
            location=located.text(KG.codeLocation),
            revision=facts.text(KG.codeRevision) or located.text(KG.codeRevision),
            language=facts.text(KG.codeLanguage),
            source=facts.text(KG.sourceCode),
            sql=facts.text(KG.sql),
            expression=facts.text(KG.expression),
        ),
        parameters=_facets(view, facts.nodes(KG.parameter)),
        resources=_facets(view, facts.nodes(KG.resource)),
        environment=_facets(view, facts.nodes(KG.environment)),
        steps=_steps(view, facts),
        sub_processes=named(view, (part for part in family[1:] if view.has(part, KG.partOf, process))),
        inputs=named(view, (node for part in family for node in links.datasets_of(view, part, "input"))),
        outputs=named(view, (node for part in family for node in links.datasets_of(view, part, "output"))),
        runs=runs,
    )


def describe_runs(view: GraphView, runs: Collection[NamedNode], limit: int) -> ProcessRuns:
    """Describe up to `limit` runs, the latest first."""
    latest = sorted(runs, key=lambda run: (_time(view, run), run.value), reverse=True)[:limit]
    return ProcessRuns([_run(view, run) for run in latest], len(runs))


def _run(view: GraphView, run: NamedNode) -> ProcessRun:
    facts, process = view.describe(run), links.process_of(view, run)
    return ProcessRun(
        iri=run.value,
        process=named(view, [process])[0] if process else None,
        status=facts.text(KG.status),
        started=facts.text(PROV.startedAtTime),
        ended=facts.text(PROV.endedAtTime),
        agents=_names(view, facts[PROV.wasAssociatedWith]),
        inputs=named(view, links.datasets_of_run(view, run, "input")),
        outputs=named(view, links.datasets_of_run(view, run, "output")),
    )


def _time(view: GraphView, run: NamedNode) -> datetime:
    for term in view.values(run, PROV.startedAtTime) or view.values(run, PROV.endedAtTime):
        if isinstance(when := python_value(term), datetime):
            return zoned(when)
    return datetime.min.replace(tzinfo=UTC)


def _steps(view: GraphView, process: Description) -> list[ProcessStep]:
    steps = {step: view.describe(step) for step in process.nodes(KG.step)}
    order = sorted(steps, key=lambda step: (steps[step].integer(KG.position) or 0, step.value))
    positions = {step: position for position, step in enumerate(order, 1)}
    records = []
    for step, position in positions.items():
        facts = steps[step]
        earlier = sorted(positions[node] for node in facts.nodes(KG.input) if node in positions)
        others = facts.texts(KG.inputName) or _names(view, (n for n in facts.nodes(KG.input) if n not in positions))
        structure = facts.node(KG.structure)
        records.append(
            ProcessStep(
                position=position,
                operator=(facts.text(KG.operator) or "").removeprefix(KG.IRI),
                inputs=[f"#{number}" for number in earlier] + others,
                argument=facts.text(KG.argument),
                output=facts.text(KG.outputName) or ", ".join(_names(view, facts[KG.output])) or None,
                structure=view.label(structure).lower() if structure else None,
            )
        )
    return records


def _names(view: GraphView, terms: Iterable[Term]) -> list[str]:
    return sorted({name_of(view, term) for term in terms})


def _facets(view: GraphView, nodes: list[NamedNode]) -> dict[str, str]:
    return dict(
        sorted((facet.text(KG.key) or "", ", ".join(facet.texts(KG.value))) for facet in map(view.describe, nodes))
    )
