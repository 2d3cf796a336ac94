"""Builds the profile of one Dataset. It reads stored facts and cuts every list but the columns, to bound its cost."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import msgspec
from pyoxigraph import NamedNode

from kg.api.profile import ColumnProfile, DatasetProfile, Part, Representation, Version
from kg.explore.lineage.reader import Reader
from kg.explore.profile.credit import credit
from kg.explore.profile.origins import Links, Sourced, as_number
from kg.explore.profile.partitions import newest_first
from kg.explore.profile.terms import fold_terms
from kg.explore.results import latest_tests
from kg.explore.stewardship import Stewards
from kg.infer.measures.versions.full_copies import newest_copy, older_copies
from kg.infer.why import Explainer
from kg.model.preview import Preview
from kg.model.reading import GraphSummary
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDFS, VOID, XSD
from kg.store.graph.view import Description, GraphView

_VERSIONS = 20
_PARTS = 100
_TESTS = 200
_REPRESENTATIONS = 50
_UNCRAWLED = 1000
"""How many versions that runs wrote are passed in search of the last crawled one."""


def profile_dataset(view: GraphView, explainer: Explainer, dataset: NamedNode) -> DatasetProfile:
    view = view.cached()  # its links are then found among the facts that were read for the Dataset and its columns
    about, links = Sourced(view, dataset), Links(view, dataset)
    versions = history(view, dataset, _VERSIONS + 1)
    newest = next(iter(versions), None)
    profiled = _last_crawled(view, newest) or newest
    state = Sourced(view, profiled, about.origins)
    nodes = [*dict.fromkeys(about.nodes(KG.column))] or [
        c for s in state.nodes(KG.schema) for c in view.nodes(s, KG.attribute)
    ]
    written = state.field("preview", KG.preview)
    preview = Preview.parse(written)
    columns = _columns(view, nodes, preview or Preview(), about.origins.get("preview", ""))
    reasons = explainer.personal(view)
    for column in columns:
        column.personal = reasons.of(NamedNode(column.iri))
    listed = links.cut("versions", list(versions), _VERSIONS)
    about.origins |= {"name": about.origin(RDFS.label)} if about[RDFS.label] else {}
    if tests := latest_tests(view, newest):
        tests.results = links.cut("tests", tests.results, _TESTS)
    credited, stewardship = credit(view, dataset, about), Stewards(view).of(dataset)
    about.labels("owners", KG.owner)  # notes the origin of each that is its own
    about.field("status", KG.dataStatus)
    return DatasetProfile(
        iri=dataset.value,
        name=view.label(dataset),
        title=about.field("title", DCT.title),
        path=about.field("path", KG.path),
        deleted=about.field("deleted", PROV.invalidatedAtTime),
        newest_copy=copy.value if (copy := newest_copy(view, dataset)) else None,
        older_copies=len(older_copies(view, dataset)),
        catalog=about.label("catalog", KG.catalog),
        area=about.label("area", KG.area),
        projects=about.labels("projects", KG.project),
        owners=[owner.name for owner in stewardship.owners],
        stewardship=stewardship,
        licenses=credited["licenses"],
        creators=credited["creators"],
        object_type=about.label("object_type", KG.objectType),
        part_of=about.field("part_of", KG.partOf),
        describes=about.fields("describes", KG.describes),
        described_by=sorted({node.value for node in view.subjects(KG.describes, dataset)}),
        **_notes(view, about),
        version_count=about.count("version_count", KG.versionCount),
        representation_count=about.count("representation_count", KG.representationCount),
        total_size=about.count("total_size", KG.totalSize),
        profiled=profiled.value if profiled else None,
        stale=profiled != newest,
        **_state(state),
        preview=preview and Preview(preview.columns, preview.rows),
        excerpt=None if preview else written,
        words=_pairs(state.field("words", KG.bagOfWords)),
        graph=_graph(view, about),
        columns=columns,
        parts=links.cut("parts", parts_of(view, dataset, _PARTS + 1), _PARTS),
        versions=[_version(view, node, versions[node], links) for node in listed],
        similar=links.similar(),
        duplicates=links.duplicates(),
        joins=links.joins(nodes),
        upstream=links.upstream(),
        downstream=links.downstream(),
        last_run=links.last_run(listed),
        quality=as_number(view.text(newest, KG.quality)) if newest else None,
        tests=tests,
        more=links.more,
    )


def list_versions(view: GraphView, dataset: NamedNode, limit: int, offset: int) -> tuple[list[Version], bool]:
    """List some of a Dataset's versions, newest first, and tell whether any list of Representations was cut."""
    links, found = Links(view, dataset), history(view, dataset, offset + limit + 1)
    versions = [_version(view, node, facts, links) for node, facts in islice(found.items(), offset, offset + limit)]
    return versions, bool(links.more)


def history(view: GraphView, dataset: NamedNode, limit: int | None = None) -> dict[NamedNode, Description]:
    """Return a Dataset's Objects, newest first: along `kg:isVersionOf`, and by time where that leaves a choice."""
    nodes = _subjects(view, PROV.specializationOf, dataset, limit)
    if len(nodes) == limit:
        nodes = _newest(view, dataset, nodes)
    left = {node: view.describe(node) for node in nodes}
    followed = {earlier for facts in left.values() for earlier in facts.nodes(KG.isVersionOf)}
    newest = sorted(left, key=lambda node: (node not in followed, left[node].text(DCT.modified) or ""), reverse=True)
    ordered = {}
    for start in (*view.nodes(dataset, KG.current), *newest):
        node: NamedNode | None = start
        while node is not None and node in left:
            ordered[node] = left.pop(node)
            node = ordered[node].node(KG.isVersionOf)
    return ordered


def _newest(view: GraphView, dataset: NamedNode, some: list[NamedNode]) -> list[NamedNode]:
    """Pick as many versions as `some`, from the last one back, and then side branches."""
    line = view.nodes(dataset, KG.current)[:1]
    if not line:  # deleted, so only following the versions finds the last
        passed = {node := some[0]}
        while later := [each for each in view.subjects(KG.isVersionOf, node) if each not in passed]:
            if not view.has(later[0], PROV.specializationOf, dataset):
                break
            passed.add(node := later[0])
        line = [node]
    while len(line) < len(some) and (earlier := view.nodes(line[-1], KG.isVersionOf)):
        if earlier[0] in line or not view.has(earlier[0], PROV.specializationOf, dataset):
            break
        line.append(earlier[0])
    return list(dict.fromkeys((*line, *some)))[: len(some)]


def _last_crawled(view: GraphView, version: NamedNode | None) -> NamedNode | None:
    for _ in range(_UNCRAWLED):
        if version is None or view.has(version, KG.storage):
            return version
        version = next(iter(view.nodes(version, KG.isVersionOf)), None)
    return None


def _subjects(view: GraphView, predicate: NamedNode, value: NamedNode, limit: int | None) -> list[NamedNode]:
    quads = view.quads(None, predicate, value) if limit is None else view.quads(None, predicate, value, limit)
    return [quad.subject for quad in quads if isinstance(quad.subject, NamedNode)]


def _state(state: Sourced) -> dict[str, Any]:
    return {
        "format": state.field("format", KG.format),
        "compression": state.field("compression", KG.compression),
        "category": state.field("category", KG.category),
        "storage": state.field("storage", KG.storage),
        "structure": (state.label("structure", KG.structure) or "").lower() or None,
        "size": state.count("size", KG.size),
        "rows": state.count("rows", KG.rowCount),
        "modified": state.field("modified", DCT.modified),
        "checksum": state.field("checksum", KG.checksum),
        "wrapper": state.field("wrapper", KG.wrapper),
        "crs": state.field("crs", KG.crs),
        "bounding_box": state.field("bounding_box", KG.boundingBox),
        "read_error": state.field("read_error", KG.readError),
        "assumptions": state.fields("assumptions", KG.assumption),
        "ambiguities": state.fields("ambiguities", KG.ambiguity),
        "shapes": len(state[KG.schemaVariant]),
    }


def _version(view: GraphView, node: NamedNode, facts: Description, links: Links) -> Version:
    read = Reader(view)
    return Version(
        iri=node.value,
        number=facts.text(KG.semanticVersion),
        modified=read.modified(node),
        status=read.status(node),
        size=facts.integer(KG.size),
        rows=facts.integer(KG.rowCount),
        checksum=facts.text(KG.checksum),
        changes=sorted(
            text.value for link in facts.nodes(KG.versionLink) for text in view.values(link, KG.schemaChange)
        ),
        representations=links.cut("representations", _representations(view, node), _REPRESENTATIONS),
    )


def _representations(view: GraphView, version: NamedNode) -> list[Representation]:
    found: list[Representation] = []
    waiting, seen = [(version, version, 0)], {version}
    while waiting and len(found) <= _REPRESENTATIONS:
        node, source, depth = waiting.pop()
        made = set(_subjects(view, KG.representationOf, node, _REPRESENTATIONS + 1)) - seen
        seen |= made
        waiting += [(each, node, depth + 1) for each in sorted(made, key=str, reverse=True)]
        if depth:
            found.append(_representation(view, node, source, depth))
    return found


def _representation(view: GraphView, node: NamedNode, source: NamedNode, depth: int) -> Representation:
    facts = Sourced(view, node)
    process = Sourced(view, facts.node(KG.transformation))
    return Representation(
        iri=node.value,
        name=view.label(node),
        made_from=source.value,
        depth=depth,
        transformation=process.text(DCT.description) or process.text(RDFS.label) or facts.text(KG.transformation),
        script=process.text(KG.sourceCode) or process.text(KG.sql),
        on_demand=facts.text(KG.onDemand) == "true",
        location=facts.text(PROV.atLocation),
        format=facts.text(KG.format),
        size=facts.integer(KG.size),
        origin=facts.origin(KG.representationOf),
    )


def _columns(view: GraphView, nodes: Iterable[NamedNode], preview: Preview, their_origin: str) -> list[ColumnProfile]:
    described = sorted(((node, Sourced(view, node)) for node in nodes), key=lambda c: c[1].integer(KG.position) or 0)
    columns = []
    for node, facts in described:
        name = facts.field("name", RDFS.label) or node.value
        histogram, spread = preview.histograms.get(name) or [], preview.spreads.get(name)
        facts.origins |= {"histogram": their_origin} if histogram else {}
        facts.origins |= dict.fromkeys(("mean", "deviation", "quartiles") if spread else (), their_origin)
        domain = facts.field("domain", KG.domain)
        columns.append(
            ColumnProfile(
                iri=node.value,
                name=name,
                datatype=(facts.field("datatype", KG.datatype) or "").removeprefix(XSD.IRI) or None,
                unit=facts.field("unit", KG.unit),
                dimensions=facts.field("dimensions", KG.dimensions),
                domain=domain,
                domain_confidence=as_number(facts.text(KG.domainConfidence)),
                nulls=facts.count("nulls", KG.nullCount),
                distinct=facts.count("distinct", KG.distinctCount),
                minimum=facts.field("minimum", KG.minimum),
                maximum=facts.field("maximum", KG.maximum),
                frequent=_pairs(facts.field("frequent", KG.frequentValues)),
                histogram=histogram,
                mean=spread.mean if spread else None,
                deviation=spread.deviation if spread else None,
                quartiles=spread.quartiles if spread else [],
                quartiles_estimated=bool(spread and spread.is_estimate),
                **_notes(view, facts),
            )
        )
    return columns


def _notes(view: GraphView, facts: Sourced) -> dict[str, Any]:
    """Read the fields of `Notes`."""
    facets, origins = set(), {}
    for node in facts.nodes(KG.facet):
        facet = view.describe(node)
        facets.add(pair := (facet.text(KG.key) or "", facet.text(KG.value) or ""))
        origins[pair] = facts.origins[f"facets:{pair[0]}"] = facts.origin(KG.facet, node)
    # A rule's Facet stands beside others with its key, and keeps its own mark.
    facts.origins |= {f"facets:{k}={v}": own for (k, v), own in origins.items() if own != facts.origins[f"facets:{k}"]}
    terms, implied = fold_terms(view, facts)
    return {
        "description": facts.field("description", DCT.description),
        "keywords": facts.fields("keywords", DCAT.keyword),
        "facets": sorted(facets),
        "terms": terms,
        "implied_terms": implied,
        "origins": facts.origins,
    }


def _graph(view: GraphView, about: Sourced) -> GraphSummary | None:
    """Read the VoID description of an RDF file."""
    if (triples := about.count("graph", VOID.triples)) is None:
        return None

    def listed(link: NamedNode, of: NamedNode, size: NamedNode) -> list[tuple[str, int]]:
        partitions = map(view.describe, about.nodes(link))
        pairs = [(term, facts.integer(size) or 0) for facts in partitions for term in facts.texts(of)]
        return sorted(pairs, key=lambda pair: (-pair[1], pair[0]))

    return GraphSummary(
        triples=triples,
        class_count=about.integer(VOID.classes),
        property_count=about.integer(VOID.properties),
        classes=listed(VOID.classPartition, VOID.class_, VOID.entities),
        properties=listed(VOID.propertyPartition, VOID.property, VOID.triples),
        vocabularies=sorted(about.texts(VOID.vocabulary)),
    )


def _pairs(text: str | None) -> list[tuple[str, int]]:
    try:
        return msgspec.json.decode(text, type=list[tuple[str, int]]) if text else []
    except msgspec.DecodeError:
        return []


def parts_of(view: GraphView, dataset: NamedNode, limit: int) -> list[Part]:
    """List its partitions, newest first, or else its tables and members by name."""

    def part(node: NamedNode, counted: NamedNode) -> Part:
        return Part(iri=node.value, name=view.label(node), rows=view.describe(counted).integer(KG.rowCount))

    units = [part(unit, unit) for unit in islice(newest_first(view, dataset), limit)]
    others = _subjects(view, KG.partOf, dataset, limit)
    named = (part(node, current) for node in others for current in view.nodes(node, KG.current)[:1])
    return [*units, *sorted(named, key=lambda each: each.name)][:limit]
