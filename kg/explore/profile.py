"""The profile of one Dataset."""

from typing import Any

import msgspec
from pyoxigraph import NamedNode

from kg.explore.names import label_of
from kg.model.profile import ColumnProfile, DatasetProfile, Part, Version
from kg.model.vocabulary import DCAT, DCT, KG, PROV, RDF, RDFS, XSD
from kg.store.view import Description, View


def profile_dataset(view: View, dataset: NamedNode) -> DatasetProfile:
    about, versions = view.describe(dataset), history(view, dataset)
    state = next(iter(versions.values()), Description(list))

    def label(description: Description, predicate: NamedNode) -> str | None:
        return label_of(view, node) if (node := description.node(predicate)) else None

    columns = about.nodes(KG.column) or [c for s in state.nodes(KG.schema) for c in view.nodes(s, KG.attribute)]
    return DatasetProfile(
        iri=dataset.value,
        name=label_of(view, dataset),
        path=about.text(KG.path),
        deleted=about.text(PROV.invalidatedAtTime),
        catalog=label(about, KG.catalog),
        area=label(about, KG.area),
        projects=sorted(label_of(view, project) for project in about.nodes(KG.project)),
        object_type=label(about, KG.objectType),
        part_of=about.text(KG.partOf),
        describes=about.texts(KG.describes),
        described_by=sorted(node.value for node in view.subjects(KG.describes, dataset)),
        **_notes(view, about),
        format=state.text(KG.format),
        compression=state.text(KG.compression),
        category=state.text(KG.category),
        storage=state.text(KG.storage),
        structure=(label(state, KG.structure) or "").lower() or None,
        size=state.integer(KG.size),
        rows=state.integer(KG.rowCount),
        modified=state.text(DCT.modified),
        checksum=state.text(KG.checksum),
        wrapper=state.text(KG.wrapper),
        read_error=state.text(KG.readError),
        assumptions=state.texts(KG.assumption),
        ambiguities=state.texts(KG.ambiguity),
        columns=_columns(view, columns),
        shapes=len(state[KG.schemaVariant]),
        parts=_parts(view, dataset),
        versions=[_version(node, facts) for node, facts in versions.items()],
    )


def history(view: View, dataset: NamedNode) -> dict[NamedNode, Description]:
    """A Dataset's Objects, newest first: along `kg:isVersionOf`, and by time where that leaves a choice."""
    left = {node: view.describe(node) for node in view.subjects(PROV.specializationOf, dataset)}
    followed = {earlier for facts in left.values() for earlier in facts.nodes(KG.isVersionOf)}
    newest = sorted(left, key=lambda node: (node not in followed, left[node].text(DCT.modified) or ""), reverse=True)
    ordered = {}
    for start in (*view.nodes(dataset, KG.current), *newest):
        node: NamedNode | None = start
        while node is not None and node in left:
            ordered[node] = left.pop(node)
            node = ordered[node].node(KG.isVersionOf)
    return ordered


def _version(node: NamedNode, facts: Description) -> Version:
    return Version(
        iri=node.value,
        modified=facts.text(DCT.modified),
        size=facts.integer(KG.size),
        rows=facts.integer(KG.rowCount),
        checksum=facts.text(KG.checksum),
    )


def _columns(view: View, nodes: list[NamedNode]) -> list[ColumnProfile]:
    described = sorted(((node, view.describe(node)) for node in nodes), key=lambda c: c[1].integer(KG.position) or 0)
    return [
        ColumnProfile(
            iri=node.value,
            name=facts.text(RDFS.label) or node.value,
            datatype=(facts.text(KG.datatype) or "").removeprefix(XSD.IRI) or None,
            domain=facts.text(KG.domain),
            domain_confidence=_number(facts.text(KG.domainConfidence)),
            nulls=facts.integer(KG.nullCount),
            distinct=facts.integer(KG.distinctCount),
            minimum=facts.text(KG.minimum),
            maximum=facts.text(KG.maximum),
            frequent=_frequent(facts.text(KG.frequentValues)),
            **_notes(view, facts),
        )
        for node, facts in described
    ]


def _notes(view: View, facts: Description) -> dict[str, Any]:
    """The fields of `Notes`."""
    descriptions = sorted(facts[DCT.description], key=lambda text: getattr(text, "language", None) or "")
    facets = map(view.describe, facts.nodes(KG.facet))
    return {
        "description": descriptions[0].value if descriptions else None,
        "keywords": sorted(set(facts.texts(DCAT.keyword))),
        "facets": sorted({(facet.text(KG.key) or "", facet.text(KG.value) or "") for facet in facets}),
        "terms": sorted(set(facts.texts(KG.term))),
    }


def _number(text: str | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None


def _frequent(text: str | None) -> list[tuple[str, int]]:
    try:
        return msgspec.json.decode(text or "[]", type=list[tuple[str, int]])
    except msgspec.DecodeError:
        return []


def _parts(view: View, dataset: NamedNode) -> list[Part]:
    parts = []
    for node in view.subjects(KG.partOf, dataset):
        facts = view.describe(node)
        if current := facts.node(KG.current):
            rows = view.describe(current).integer(KG.rowCount)
        elif KG.DataUnit in facts[RDF.type]:
            rows = facts.integer(KG.rowCount)
        else:
            continue
        parts.append(Part(iri=node.value, name=label_of(view, node), rows=rows))
    return sorted(parts, key=lambda part: part.name)
