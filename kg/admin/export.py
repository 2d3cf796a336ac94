"""Exports the catalog: whole as N-Quads, or its Datasets as a DCAT 3 catalog."""

from collections.abc import Iterator
from typing import IO

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

from kg.backend.reading import ScratchStore
from kg.backend.workers import Workers
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCAT, DCT, KG, PREFIXES, PROV, RDF, XSD
from kg.store.extensions import EXTENSIONS
from kg.store.folder import StoreFolder
from kg.store.graph.records import record_quad
from kg.store.graph.view import GraphView

FILES = iris.named("system", "files")
"""A record that only an export has: the settings, shapes, rules, domains and queries, by their paths."""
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


def write_quads(view: GraphView, workers: Workers, folder: StoreFolder, output: IO[bytes]) -> None:
    """Export one state of the store. An administrator also gets the files that its restored store will need."""
    with workers.checkpoint() as checkpoint:
        database = ScratchStore.read_only(checkpoint)
        if view.graphs is None:
            database.dump(output)
            paths = [folder.settings, *(path for name in EXTENSIONS for path in (folder.path / name).rglob("*"))]
            files = {str(path.relative_to(folder.path)): path.read_bytes() for path in paths if path.is_file()}
            serialize([record_quad(FILES, files | folder.project_contents())], output, RdfFormat.N_QUADS)
        for graph in view.graphs or ():
            serialize(database.match(None, None, None, graph), output, RdfFormat.N_QUADS)


def write_dcat(view: GraphView, identity: str, output: IO[bytes]) -> None:
    serialize(_catalog(view, NamedNode(identity)), output, RdfFormat.TURTLE, prefixes=PREFIXES | {"spdx": _SPDX})


def _dcat(name: str) -> NamedNode:
    return NamedNode(DCAT.IRI + name)


def _catalog(view: GraphView, catalog: NamedNode) -> Iterator[Triple]:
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
    yield dataset, DCT.title, about[DCT.title] or [Literal(view.label(dataset))]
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
