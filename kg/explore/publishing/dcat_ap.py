"""Completes the DCAT export to DCAT-AP 3, whose shapes want each linked node typed, and some of them named."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import sha256

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from kg.explore.names import as_iri
from kg.explore.profile.credit import name_of
from kg.explore.publishing.dcat import SPDX, checksum, deprecation, standard_facts
from kg.explore.publishing.entry import PublishedDataset
from kg.explore.publishing.selection import Selection
from kg.model.errors import BadInput
from kg.rdf import iris
from kg.rdf.terms import Term, short
from kg.rdf.vocabulary import DCAT, DCT, KG, PREFIXES, RDF, RDFS, XSD

AP_PREFIXES = PREFIXES | {
    "spdx": SPDX,
    "vcard": "http://www.w3.org/2006/vcard/ns#",
    "csvw": "http://www.w3.org/ns/csvw#",
}
Node = NamedNode | BlankNode
Facts = Iterable[tuple[NamedNode, Term]]


def _term(name: str) -> NamedNode:
    prefix, _, local = name.partition(":")
    return NamedNode(AP_PREFIXES[prefix] + local)


def _terms(names: str) -> frozenset[NamedNode]:
    return frozenset(map(_term, names.split()))


_RANGES = {
    predicate: _term(kind)
    for kind, predicates in {
        "rdfs:Resource": "dcat:accessURL dcat:downloadURL dct:relation dct:isReferencedBy",
        "foaf:Agent": "dct:creator dct:publisher dct:rightsHolder dct:contributor",
        "foaf:Document": "dcat:landingPage",
        "skos:Concept": "dcat:theme dct:type",
        "vcard:Kind": "dcat:contactPoint",
        "dct:LicenseDocument": "dct:license",
        "dct:RightsStatement": "dct:accessRights dct:rights",
        "dct:Frequency": "dct:accrualPeriodicity",
        "dct:Standard": "dct:conformsTo",
        "dct:LinguisticSystem": "dct:language",
        "dct:ProvenanceStatement": "dct:provenance",
        "dct:Location": "dct:spatial",
        "dct:PeriodOfTime": "dct:temporal",
        "dct:MediaType": "dcat:mediaType dcat:compressFormat dcat:packageFormat",
        "dct:MediaTypeOrExtent": "dct:format",
    }.items()
    for predicate in _terms(predicates)
}
_NAMED_BY = {_term("foaf:Agent"): _term("foaf:name"), _term("skos:Concept"): _term("skos:prefLabel")}
"""The classes whose members must have a name."""
_DETAILS = _terms(
    "dcat:startDate dcat:endDate dcat:bbox dcat:centroid vcard:fn vcard:hasEmail vcard:hasURL foaf:homepage"
)
_TEXTS = _terms("dct:title dct:description dct:identifier dcat:keyword dcat:version")
_TIMES = _terms("dct:issued dct:modified dcat:startDate dcat:endDate")
_DATATYPES = {
    DCAT.byteSize: _term("xsd:nonNegativeInteger"),
    _term("dcat:spatialResolutionInMeters"): XSD.decimal,
    _term("dcat:temporalResolution"): _term("xsd:duration"),
}
_SINGLE = {*_TIMES, *_DATATYPES} | _terms(
    "dct:publisher dct:accessRights dct:accrualPeriodicity dct:format dct:rights dcat:version dcat:mediaType "
    "dcat:compressFormat dcat:packageFormat dcat:bbox dcat:centroid"
)
_TO_DATASETS = _terms("dct:source dcat:hasVersion")
_TO_UNPUBLISHED = _terms("dcat:inSeries dcat:qualifiedRelation dcat:accessService")
"""The shapes want these nodes described in full, and the export holds only Datasets."""
_RESTATED = _terms("dcat:distribution dct:license dct:creator")


def dcat_ap_catalog(chosen: Selection) -> Iterator[Triple]:
    if not chosen.settings.publisher:
        raise BadInput("DCAT-AP requires the catalog's publisher", 'Set publisher = "NAME" under [publish] in kg.toml.')
    return _Profile(chosen).catalog(Literal(chosen.settings.publisher))


class _Profile:
    def __init__(self, chosen: Selection) -> None:
        self._chosen, self._view = chosen, chosen.view
        self._described: set[tuple[Node, NamedNode]] = set()

    def catalog(self, publisher: Literal) -> Iterator[Triple]:
        chosen = self._chosen
        yield Triple(chosen.node, RDF.type, DCAT.Catalog)
        yield from (Triple(chosen.node, DCAT.dataset, chosen.address(each)) for each in chosen.datasets)
        texts = [(DCT.title, Literal(chosen.title)), (DCT.description, Literal(chosen.description))]
        yield from self._fitted(chosen.node, [*texts, (_term("dct:publisher"), publisher)])
        yield Triple(_term("spdx:checksumAlgorithm_sha256"), RDF.type, _term("spdx:ChecksumAlgorithm"))
        for dataset in chosen.datasets:
            yield from self._dataset(PublishedDataset(chosen, dataset))

    def _dataset(self, entry: PublishedDataset) -> Iterator[Triple]:
        chosen, subject = self._chosen, self._chosen.address(entry.node)
        facts = [each for each in standard_facts(chosen, entry.node, DCAT.Dataset) if each[0] not in _RESTATED]
        said = {predicate for predicate, value in facts if isinstance(value, Literal)}
        facts += [] if DCT.title in said else [(DCT.title, Literal(entry.title))]
        facts += [] if DCT.description in said else [(DCT.description, Literal(entry.description))]
        facts += [(DCT.creator, each) for each in entry.creators]
        facts += [(DCT.license, each) for each in entry.licenses]
        facts += [(_term("dcat:landingPage"), NamedNode(page))] if (page := chosen.page(entry.node)) else []
        yield Triple(subject, RDF.type, DCAT.Dataset)
        yield from self._fitted(subject, facts)
        yield from self._owners(subject, entry)
        yield from deprecation(chosen, entry.node, entry.stewardship)
        yield from self._columns(subject, entry)
        for distribution in sorted(set(entry.facts.nodes(DCAT.distribution)), key=str):
            yield from self._distribution(subject, distribution, entry)

    def _distribution(self, dataset: NamedNode, node: NamedNode, entry: PublishedDataset) -> Iterator[Triple]:
        facts = list(standard_facts(self._chosen, node, DCAT.Distribution))
        places = [
            (p, url) for p, url in facts if p in (DCAT.accessURL, DCAT.downloadURL) and isinstance(url, NamedNode)
        ]
        if not places:
            return
        if not any(predicate == DCAT.accessURL for predicate, _ in places):
            facts += [(DCAT.accessURL, url) for _, url in places]
        licenses = [value for predicate, value in facts if predicate == DCT.license] or entry.licenses
        facts = [each for each in facts if each[0] != DCT.license]
        # Only one is allowed here. Several stay on the Dataset, since choosing among them would change the terms.
        facts += [(DCT.license, licenses[0])] if len(licenses) == 1 else []
        if format := self._view.text(node, KG.format):
            facts += [] if self._view.has(node, _term("dct:format")) else [(_term("dct:format"), Literal(format))]
        yield Triple(dataset, DCAT.distribution, subject := self._chosen.address(node))
        yield Triple(subject, RDF.type, DCAT.Distribution)
        yield from self._fitted(subject, facts)
        yield from checksum(self._chosen, node)

    def _owners(self, dataset: NamedNode, entry: PublishedDataset) -> Iterator[Triple]:
        for owner in entry.owners:
            yield Triple(dataset, _term("dcat:contactPoint"), card := _blank(owner))
            if self._is_new(card, kind := _term("vcard:Kind")):
                yield Triple(card, RDF.type, kind)
                yield Triple(card, _term("vcard:fn"), Literal(owner.name))
                for predicate, address in (("vcard:hasEmail", owner.mailbox), ("vcard:hasURL", owner.url)):
                    yield from [Triple(card, _term(predicate), NamedNode(address))] if address else []
                if owner.other_contact:
                    yield Triple(card, _term("vcard:note"), Literal(owner.other_contact))

    def _columns(self, dataset: NamedNode, entry: PublishedDataset) -> Iterator[Triple]:
        """Describe the columns in CSVW, since DCAT has no terms for them."""
        if not entry.columns:
            return
        yield Triple(dataset, _term("csvw:tableSchema"), schema := iris.within(dataset, "schema", "csvw"))
        yield Triple(schema, RDF.type, _term("csvw:Schema"))
        cells = [_blank(dataset, position) for position in range(len(entry.columns))]
        yield Triple(schema, _term("csvw:column"), cells[0])
        rests: list[Node] = [*cells[1:], _term("rdf:nil")]
        for cell, rest, column in zip(cells, rests, entry.columns, strict=True):
            yield Triple(cell, RDF.first, node := self._chosen.address(column.node))
            yield Triple(cell, RDF.rest, rest)
            yield Triple(node, RDF.type, _term("csvw:Column"))
            yield Triple(node, _term("csvw:title"), Literal(column.name))
            if column.datatype:
                datatype = column.datatype if ":" in column.datatype else XSD.IRI + column.datatype
                yield Triple(node, _term("csvw:datatype"), NamedNode(datatype))
            if column.description:
                yield Triple(node, DCT.description, Literal(column.description))

    def _fitted(self, subject: Node, facts: Facts) -> Iterator[Triple]:
        """Yield the facts in the form that the profile allows, and then the nodes that they link to."""
        values: defaultdict[NamedNode, list[Term]] = defaultdict(list)
        for predicate, value in facts:
            if (fitting := self._fitting(predicate, value)) is not None:
                values[predicate].append(fitting)
        linked: list[Triple] = []
        for predicate, found in values.items():
            for value in found[:1] if predicate in _SINGLE else dict.fromkeys(found):
                kind, target = _RANGES.get(predicate), self._public(value)
                if kind:
                    node = target if isinstance(target, NamedNode) else _blank(kind, value)
                    linked += self._linked(node, kind, value) if self._is_new(node, kind) else ()
                yield Triple(subject, predicate, node if kind else target)
        yield from linked

    def _fitting(self, predicate: NamedNode, value: Term) -> Term | None:
        """Return a value as the profile wants it, or `None` if it cannot be said there."""
        if predicate in _TO_UNPUBLISHED or (predicate in _TO_DATASETS and value not in self._chosen.members):
            return None
        if predicate in _TEXTS and isinstance(value, NamedNode):
            return Literal(self._chosen.address(value).value)
        if predicate in _TIMES:
            return _time(value)
        if predicate in _DATATYPES:
            if isinstance(value, Literal) and (value.datatype, _DATATYPES[predicate]) == (XSD.integer, XSD.decimal):
                return Literal(value.value, datatype=XSD.decimal)
            if isinstance(value, Literal) and value.datatype.value.endswith("Duration"):
                value = Literal(value.value, datatype=_term("xsd:duration"))
            return value if isinstance(value, Literal) and value.datatype == _DATATYPES[predicate] else None
        if predicate in _RANGES and isinstance(value, Literal) and value.value.startswith(("http://", "https://")):
            return next(iter(as_iri(value.value)), value)
        return value

    def _linked(self, node: Node, kind: NamedNode, value: Term) -> Iterator[Triple]:
        yield Triple(node, RDF.type, kind)
        if kind == _term("rdfs:Resource") and isinstance(value, NamedNode):
            return
        name = name_of(self._view, value)
        if isinstance(value, NamedNode) and name == value.value:
            name = short(self._chosen.address(value).value) if kind in _NAMED_BY else ""
        if name:
            yield Triple(node, _NAMED_BY.get(kind, RDFS.label), Literal(name))
        if isinstance(value, NamedNode):
            details = sorted({each[1:] for each in self._view.statements(value) if each[1] in _DETAILS}, key=str)
            yield from self._fitted(node, details)

    def _public(self, value: Term) -> Term:
        return self._chosen.address(value) if isinstance(value, NamedNode) else value

    def _is_new(self, node: Node, kind: NamedNode) -> bool:
        is_new = (node, kind) not in self._described
        self._described.add((node, kind))
        return is_new


def _blank(*what: object) -> BlankNode:
    """Name a blank node by its content, so that two exports of one state are the same."""
    return BlankNode("b" + sha256(repr(what).encode()).hexdigest()[:20])


def _time(value: Term) -> Literal | None:
    if isinstance(value, Literal) and value.datatype in _terms("xsd:date xsd:dateTime xsd:gYear xsd:gYearMonth"):
        return value
    try:
        time = datetime.fromisoformat(value.value)
    except ValueError:
        return None
    if ":" in value.value:
        return Literal(time.isoformat(), datatype=XSD.dateTime)
    return Literal(time.date().isoformat(), datatype=_term("xsd:date"))
