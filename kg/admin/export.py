"""Exports the catalog: whole as N-Quads, or its Datasets as a DCAT 3 catalog."""

from collections.abc import Iterator
from typing import IO

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

from kg.backend.reading import ScratchStore
from kg.backend.workers import Workers
from kg.rdf import iris
from kg.rdf.vocabulary import DCAT, DCT, KG, PREFIXES, PROV, RDF, XSD
from kg.store.extensions import EXTENSIONS
from kg.store.folder import StoreFolder
from kg.store.graph.records import record_quad
from kg.store.graph.view import GraphView

FILES = iris.named("system", "files")
"""A record that only an export has: the settings, shapes, rules, domains and queries, by their paths."""
_SPDX = "http://spdx.org/rdf/terms#"
_RESOURCE_TERMS = (DCAT.IRI, DCT.IRI, PROV.wasDerivedFrom.value)
_SIZE = NamedNode(XSD.IRI + "nonNegativeInteger")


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


def _catalog(view: GraphView, catalog: NamedNode) -> Iterator[Triple]:
    """Yield one catalog with the Datasets of all that the caller may read, as a query in DCAT finds them."""
    datasets = [node for node in set(view.subjects(RDF.type, KG.Dataset)) if not view.has(node, PROV.invalidatedAtTime)]
    datasets.sort(key=str)
    yield Triple(catalog, RDF.type, DCAT.Catalog)
    yield Triple(catalog, DCT.title, Literal("Data lake"))
    yield from (Triple(catalog, DCAT.dataset, dataset) for dataset in datasets)
    for dataset in datasets:
        yield from _resource(view, dataset, DCAT.Dataset)
        if not view.has(dataset, DCT.identifier):
            yield Triple(dataset, DCT.identifier, Literal(dataset.value))
        for distribution in view.nodes(dataset, DCAT.distribution):
            yield from _resource(view, distribution, DCAT.Distribution)
            yield from _checksum(view, distribution)


def _resource(view: GraphView, node: NamedNode, kind: NamedNode) -> Iterator[Triple]:
    yield Triple(node, RDF.type, kind)
    for _, predicate, value in sorted(set(view.statements(node)), key=str):
        if predicate == DCAT.byteSize and value.value.isdecimal():
            value = Literal(value.value, datatype=_SIZE)  # Oxigraph stores every kind of integer as xsd:integer
        if predicate.value.startswith(_RESOURCE_TERMS) and (kind == DCAT.Dataset or predicate != PROV.wasDerivedFrom):
            yield Triple(node, predicate, value)


def _checksum(view: GraphView, distribution: NamedNode) -> Iterator[Triple]:
    """Spell out a file's `kg:checksum` in SPDX, which would cost the store four triples a file."""
    algorithm, _, digits = (view.text(distribution, KG.checksum) or "").partition(":")
    if algorithm == "sha256" and view.has(distribution, DCAT.downloadURL):
        checksum = iris.within(distribution, "checksum", algorithm)
        yield Triple(distribution, NamedNode(_SPDX + "checksum"), checksum)
        yield Triple(checksum, RDF.type, NamedNode(_SPDX + "Checksum"))
        yield Triple(checksum, NamedNode(_SPDX + "algorithm"), NamedNode(_SPDX + "checksumAlgorithm_sha256"))
        value = Literal(digits, datatype=NamedNode(XSD.IRI + "hexBinary"))
        yield Triple(checksum, NamedNode(_SPDX + "checksumValue"), value)
