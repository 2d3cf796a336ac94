"""Describes a workflow run's Components, Data and derivations."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest

from pyoxigraph import Literal, NamedNode

from kg.api.workflows import Component, DataDerivation, DataItem, Instance, WorkflowRun, run_node
from kg.explore.names import as_iri
from kg.model.errors import NotFound
from kg.rdf.vocabulary import DCT, KG, PROV, PROVONE, RDF, RDFS, SPROV
from kg.store.graph.view import GraphView


def workflow_run(view: GraphView, name: str, limit: int = 200) -> WorkflowRun:
    """Describe a run by id or IRI, with up to `limit` outputs, from each Component in turn, and their sources."""
    run = _find(view, name)
    told = view.describe(run)
    agents = sorted(told.nodes(PROV.wasAssociatedWith), key=str)
    components = [agent for agent in agents if view.has(agent, RDF.type, SPROV.Component)]
    in_turn = chain.from_iterable(zip_longest(*(_outputs(view, component) for component in components)))
    outputs = list(islice(filter(None, in_turn), limit + 1))
    derivations = [derivation for data in outputs[:limit] for derivation in _derivations(view, data)]
    shown = dict.fromkeys([*outputs[:limit], *(NamedNode(derivation.source) for derivation in derivations)])
    terms = {each.text(KG.value): each.text(KG.key) for each in map(view.describe, told.nodes(KG.metadataTerm))}
    return WorkflowRun(
        iri=run.value,
        id=told.text(DCT.identifier) or run.value,
        name=told.text(RDFS.label),
        description=told.text(DCT.description),
        users=[label.value for agent in agents if agent not in components for label in view.values(agent, RDFS.label)],
        mapping=told.text(SPROV.mapping),
        status=told.text(KG.status),
        started=told.text(PROV.startedAtTime),
        ended=told.text(PROV.endedAtTime),
        components=[_component(view, component) for component in components],
        data=[_data(view, data, terms) for data in shown],
        derivations=derivations,
        truncated=len(outputs) > limit,
    )


def _find(view: GraphView, name: str) -> NamedNode:
    for node in (run_node(name), *as_iri(name)):
        if view.has(node, RDF.type, SPROV.WFExecution):
            return node
    raise NotFound(f"no workflow run is called {name!r}", "`kg query workflow-runs` lists them.")


def _invocations(view: GraphView, instance: NamedNode) -> list[NamedNode]:
    return view.subjects(PROV.wasAssociatedWith, instance)


def _outputs(view: GraphView, component: NamedNode) -> Iterator[NamedNode]:
    for instance in view.subjects(PROV.actedOnBehalfOf, component):
        for invocation in _invocations(view, instance):
            made = view.subjects(PROV.wasGeneratedBy, invocation) if view.has(invocation, PROVONE.wasPartOf) else ()
            yield from (data for data in made if view.has(data, RDF.type, SPROV.Data))


def _component(view: GraphView, node: NamedNode) -> Component:
    told, instances, failures = view.describe(node), [], 0
    for instance in sorted(view.subjects(PROV.actedOnBehalfOf, node), key=str):
        about, invocations = view.describe(instance), _invocations(view, instance)
        failures += sum(view.has(invocation, KG.errorMessage) for invocation in invocations)
        instances.append(
            Instance(
                iri=instance.value,
                worker=about.text(KG.worker),
                pid=about.integer(KG.processId),
                invocations=len(invocations),
                changes=len(about[SPROV.qualifiedChange]),
            )
        )
    functions = (name.value for program in told.nodes(KG.program) for name in view.values(program, SPROV.functionName))
    return Component(
        iri=node.value,
        name=told.text(RDFS.label) or node.value,
        function=next(functions, None),
        clusters=told.texts(SPROV.provCluster),
        provenance_types=told.texts(KG.provenanceType),
        instances=instances,
        invocations=sum(instance.invocations for instance in instances),
        failures=failures,
    )


def _derivations(view: GraphView, data: NamedNode) -> Iterator[DataDerivation]:
    for told in map(view.describe, view.nodes(data, PROV.qualifiedDerivation)):
        kind = "state" if SPROV.StateDerivation in told[RDF.type] else "flow"
        for source in told.nodes(PROV.entity):
            yield DataDerivation(source=source.value, target=data.value, kind=kind, port=told.text(KG.port))


def _data(view: GraphView, node: NamedNode, terms: dict[str | None, str | None]) -> DataItem:
    told = view.describe(node)
    makers = told.nodes(PROV.wasGeneratedBy) if SPROV.Data in told[RDF.type] else []
    for link in (PROV.wasAssociatedWith, PROV.actedOnBehalfOf):
        makers = [agent for maker in makers for agent in view.nodes(maker, link)]
    granules = [
        {
            terms.get(term.value) or term.value: sorted(value.value for value in values)
            for term, values in view.describe(granule).items()
            if isinstance(values[0], Literal)
        }
        for granule in sorted(told.nodes(PROV.hadMember), key=str)
    ]
    return DataItem(
        iri=node.value,
        label=told.text(RDFS.label) or told.text(DCT.identifier) or node.value,
        component=makers[0].value if makers else None,
        port=told.text(KG.port),
        locations=told.texts(PROV.atLocation),
        granules=granules,
    )
