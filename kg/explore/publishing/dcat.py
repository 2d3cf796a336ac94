"""Lists what the graph says of Datasets in DCAT and Dublin Core, most of which the `dcat-*` rules derive."""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode, Triple

from kg.api.stewardship import Stewardship
from kg.explore.publishing.selection import Selection
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCAT, DCT, KG, OWL, PROV, RDF, XSD

SPDX = "http://spdx.org/rdf/terms#"
_RESOURCE_TERMS = (DCAT.IRI, DCT.IRI, PROV.wasDerivedFrom.value)
_SIZE = NamedNode(XSD.IRI + "nonNegativeInteger")


def dcat_catalog(chosen: Selection) -> Iterator[Triple]:
    """Yield one catalog of the chosen Datasets, as a query in DCAT finds them."""
    yield Triple(chosen.node, RDF.type, DCAT.Catalog)
    yield Triple(chosen.node, DCT.title, Literal(chosen.title))
    yield from (Triple(chosen.node, DCAT.dataset, chosen.address(dataset)) for dataset in chosen.datasets)
    for dataset in chosen.datasets:
        yield from _resource(chosen, dataset, DCAT.Dataset)
        yield from deprecation(chosen, dataset, chosen.stewards.of(dataset))
        for distribution in chosen.view.nodes(dataset, DCAT.distribution):
            yield from _resource(chosen, distribution, DCAT.Distribution)
            yield from checksum(chosen, distribution)


def _resource(chosen: Selection, node: NamedNode, kind: NamedNode) -> Iterator[Triple]:
    yield Triple(subject := chosen.address(node), RDF.type, kind)
    for predicate, value in standard_facts(chosen, node, kind):
        yield Triple(subject, predicate, chosen.address(value) if isinstance(value, NamedNode) else value)


def standard_facts(chosen: Selection, node: NamedNode, kind: NamedNode) -> Iterator[tuple[NamedNode, Term]]:
    """Yield the properties of a Dataset or a distribution. Their values are not yet mapped to public addresses."""
    for _, predicate, value in sorted(set(chosen.view.statements(node)), key=str):
        if not predicate.value.startswith(_RESOURCE_TERMS) or (
            kind != DCAT.Dataset and predicate == PROV.wasDerivedFrom
        ):
            continue
        if predicate == DCAT.byteSize and value.value.isdecimal():
            value = Literal(value.value, datatype=_SIZE)  # Oxigraph stores every kind of integer as xsd:integer
        if predicate == DCAT.accessURL or not (isinstance(value, NamedNode) and chosen.leaves_out(value)):
            yield predicate, value
    if kind == DCAT.Dataset and not chosen.view.has(node, DCT.identifier):
        yield DCT.identifier, Literal(chosen.address(node).value)


def deprecation(chosen: Selection, dataset: NamedNode, found: Stewardship) -> Iterator[Triple]:
    """Mark a Dataset that is deprecated, also by its folder, and name its successor if that is published too."""
    if found.status == "deprecated":
        yield Triple(subject := chosen.address(dataset), OWL.deprecated, Literal(True))
        if found.successor and (successor := NamedNode(found.successor.iri)) in chosen.members:
            yield Triple(subject, NamedNode(DCT.IRI + "isReplacedBy"), chosen.address(successor))


def sha256(chosen: Selection, distribution: NamedNode) -> str | None:
    """Return the digest of a distribution that is a file of its own."""
    algorithm, _, digits = (chosen.view.text(distribution, KG.checksum) or "").partition(":")
    return digits if algorithm == "sha256" and chosen.view.has(distribution, DCAT.downloadURL) else None


def checksum(chosen: Selection, distribution: NamedNode) -> Iterator[Triple]:
    """Spell out a file's `kg:checksum` in SPDX, which would cost the store four triples a file."""
    if digits := sha256(chosen, distribution):
        node = iris.within(subject := chosen.address(distribution), "checksum", "sha256")
        yield Triple(subject, NamedNode(SPDX + "checksum"), node)
        yield Triple(node, RDF.type, NamedNode(SPDX + "Checksum"))
        yield Triple(node, NamedNode(SPDX + "algorithm"), NamedNode(SPDX + "checksumAlgorithm_sha256"))
        value = Literal(digits, datatype=NamedNode(XSD.IRI + "hexBinary"))
        yield Triple(node, NamedNode(SPDX + "checksumValue"), value)
