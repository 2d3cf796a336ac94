"""The catalog for other systems: whole as N-Quads, or its Datasets as a DCAT 3 catalog."""

from collections.abc import Iterator
from typing import IO

import pyoxigraph
from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

from kg.explore.names import label_of
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCAT, DCT, KG, PREFIXES, PROV, RDF, XSD
from kg.store.graph.view import GraphView

_SPDX = "http://spdx.org/rdf/terms#"
_MEDIA_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "json": "application/json",
    "geojson": "application/geo+json",
    "xml": "application/xml",
    "parquet": "application/vnd.apache.parquet",
    "pdf": "application/pdf",
}


def write_quads(view: GraphView, output: IO[bytes]) -> None:
    """From a checkpoint between two commits, so that the export is one state of the store."""
    with view.store.workers.checkpoint(between=view.store.lock) as checkpoint:
        database = pyoxigraph.Store.read_only(str(checkpoint))
        if view.graphs is None:
            database.dump(output, RdfFormat.N_QUADS)
        for graph in view.graphs or ():
            serialize(database.quads_for_pattern(None, None, None, graph), output, RdfFormat.N_QUADS)


def write_dcat(view: GraphView, output: IO[bytes]) -> None:
    serialize(_catalog(view), output, RdfFormat.TURTLE, prefixes=PREFIXES | {"spdx": _SPDX})


def _dcat(name: str) -> NamedNode:
    return NamedNode(DCAT.IRI + name)


def _catalog(view: GraphView) -> Iterator[Triple]:
    catalog = NamedNode(view.store.log.source)
    datasets = [node for node in set(view.subjects(RDF.type, KG.Dataset)) if not view.has(node, PROV.invalidatedAtTime)]
    datasets.sort(key=str)
    yield Triple(catalog, RDF.type, _dcat("Catalog"))
    yield Triple(catalog, DCT.title, Literal("Data lake"))
    yield from (Triple(catalog, _dcat("dataset"), dataset) for dataset in datasets)
    for dataset in datasets:
        for subject, predicate, values in _dataset(view, dataset):
            yield from (Triple(subject, predicate, value) for value in values)


def _dataset(view: GraphView, dataset: NamedNode) -> Iterator[tuple[NamedNode, NamedNode, list[Term]]]:
    about = view.describe(dataset)
    yield dataset, RDF.type, [DCAT.Dataset]
    yield dataset, DCT.title, about[DCT.title] or [Literal(label_of(view, dataset))]
    yield dataset, DCT.identifier, [Literal(dataset.value)]
    kept = (DCT.description, DCAT.keyword, *(NamedNode(DCT.IRI + name) for name in ("license", "publisher")))
    yield from ((dataset, predicate, about[predicate]) for predicate in kept)
    yield dataset, _dcat("theme"), about[KG.term]
    yield dataset, NamedNode(DCT.IRI + "isPartOf"), about[KG.partOf]
    yield dataset, PROV.wasDerivedFrom, about[KG.upstream]
    if (current := about.node(KG.current)) is None:
        return
    state, distribution = view.describe(current), iris.within(dataset, "distribution", "current")
    yield dataset, DCT.modified, state[DCT.modified]
    yield dataset, _dcat("version"), state[KG.semanticVersion]
    yield dataset, DCAT.distribution, [distribution]
    yield distribution, RDF.type, [_dcat("Distribution")]
    yield distribution, DCAT.accessURL, [NamedNode(dataset.value.partition("#")[0])]
    sizes = (Literal(size.value, datatype=NamedNode(XSD.IRI + "nonNegativeInteger")) for size in state[KG.size])
    yield distribution, _dcat("byteSize"), list(sizes)
    if media := _MEDIA_TYPES.get(state.text(KG.format) or ""):
        yield distribution, _dcat("mediaType"), [NamedNode(f"https://www.iana.org/assignments/media-types/{media}")]
    algorithm, _, digits = (state.text(KG.checksum) or "").partition(":")
    if state.text(KG.category) == "file" and "#" not in dataset.value:
        yield distribution, DCAT.downloadURL, [dataset]
        if algorithm == "sha256":
            checksum = iris.within(distribution, "checksum", algorithm)
            yield distribution, NamedNode(_SPDX + "checksum"), [checksum]
            yield checksum, RDF.type, [NamedNode(_SPDX + "Checksum")]
            yield checksum, NamedNode(_SPDX + "algorithm"), [NamedNode(_SPDX + "checksumAlgorithm_sha256")]
            yield (
                checksum,
                NamedNode(_SPDX + "checksumValue"),
                [Literal(digits, datatype=NamedNode(XSD.IRI + "hexBinary"))],
            )
