"""Counts a Dataset's versions and Representations, and adds up their sizes."""

from pyoxigraph import Literal, NamedNode

from kg.api.explanation import Explanation
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, PROV, RDF
from kg.store.graph.view import GraphView
from kg.values.closure import closure

TOTALS = (KG.versionCount, KG.representationCount, KG.totalSize)


def count_totals(view: GraphView, delta: Delta) -> Change:
    change = Change()
    represented = bool(datasets := _affected(view, delta)) and view.has(None, KG.representationOf)
    for dataset in datasets:
        is_dataset = view.has(dataset, RDF.type, KG.Dataset)
        figures = zip(TOTALS, totals_of(view, dataset, represented), strict=True) if is_dataset else ()
        wanted: set[Statement] = {(dataset, link, Literal(number)) for link, number in figures if number is not None}
        change.replace(Origin.MEASURED, set(view.claimed(Origin.MEASURED, dataset, *TOTALS)), wanted)
    return change


def totals_of(view: GraphView, dataset: NamedNode, represented: bool = True) -> tuple[int, int, int | None]:
    """There is no total size where no size is known, as for a table in a file.

    `represented` is false if the store has no Representation at all.
    """
    versions = set(view.subjects(PROV.specializationOf, dataset))
    nodes = closure(versions, lambda node: view.subjects(KG.representationOf, node)) if represented else versions
    # The versions of a feed share their files, so only the current one counts.
    shared = versions.difference(view.nodes(dataset, KG.current)) if view.has(dataset, KG.folder) else set()
    sizes = [int(size) for node in set(nodes) - shared if (size := view.text(node, KG.size) or "").isdecimal()]
    return len(versions), len(nodes) - len(versions), sum(sizes) if sizes else None


def explain_total(view: GraphView, statement: Statement) -> Explanation | None:
    dataset, predicate, _ = statement
    if predicate not in TOTALS:
        return None
    versions, representations, size = totals_of(view, dataset)
    sizes = "" if size is None else f", of {size:,} bytes in all"
    return Explanation(
        rule="totals",
        summary="A Dataset counts its versions and their Representations, and adds up their sizes.",
        evidence=[f"versions: {versions:,}; Representations: {representations:,}{sizes}"],
    )


def _affected(view: GraphView, delta: Delta) -> set[NamedNode]:
    datasets, placed, parts = delta.typed(KG.Dataset), set[NamedNode](), delta.subjects_with(KG.size)
    parts.update(whole for _, _, whole in delta.changed_with(KG.representationOf) if isinstance(whole, NamedNode))
    for version, _, dataset in delta.changed_with(PROV.specializationOf):
        if isinstance(dataset, NamedNode):
            datasets.add(dataset)
            placed.add(version)
    above = closure(parts - placed, lambda node: view.nodes(node, KG.representationOf))
    return datasets.union(*(view.nodes(node, PROV.specializationOf) for node in above))
