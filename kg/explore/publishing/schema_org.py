"""Describes Datasets in schema.org, as search engines for data read it."""

from typing import Any

from pyoxigraph import NamedNode

from kg.explore.profile.credit import name_of
from kg.explore.publishing.dcat import sha256
from kg.explore.publishing.entry import PublishedColumn, PublishedDataset, PublishedOwner
from kg.explore.publishing.selection import Selection
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, SCHEMA

Json = dict[str, Any]
_IANA = "https://www.iana.org/assignments/media-types/"
_CONTEXT = {"@context": {"@vocab": SCHEMA.IRI}}
"""Spelt out, so that a reader need fetch nothing."""


def schema_org(chosen: Selection, parts: bool = True) -> Json:
    """Describe one Dataset, as a rule with its parts, or else a catalog."""
    nodes = [chosen.only] if chosen.only and not parts else chosen.datasets
    described = {node: describe_dataset(chosen, PublishedDataset(chosen, node)) for node in nodes}
    if chosen.only:
        return present(_CONTEXT | described.pop(chosen.only) | {"hasPart": list(described.values())})
    return _CONTEXT | {"@type": "DataCatalog", **describe_catalog(chosen), "dataset": list(described.values())}


def describe_catalog(chosen: Selection) -> Json:
    described = {"@id": chosen.node.value, "name": chosen.title, "description": chosen.description}
    return present(described | {"publisher": _publisher(chosen)})


def describe_dataset(chosen: Selection, entry: PublishedDataset) -> Json:
    about, view = entry.facts, entry.view

    def links(predicate: NamedNode) -> list[Json]:
        nodes = (node for node in sorted(set(about.nodes(predicate)), key=str) if not chosen.leaves_out(node))
        return [{"@id": chosen.address(node).value} for node in nodes]

    terms = [name for term in about.nodes(DCAT.theme) if (name := name_of(view, term)) != term.value]
    downloads = (_download(chosen, node) for node in sorted(set(about.nodes(DCAT.distribution)), key=str))
    return present(
        {
            "@type": "Dataset",
            "@id": chosen.address(entry.node).value,
            "name": entry.title,
            "description": entry.description,
            "url": chosen.page(entry.node),
            "identifier": sorted(about.texts(DCT.identifier)),
            "keywords": sorted({*about.texts(DCAT.keyword), *terms}),
            "version": about.text(DCAT.version),
            "dateModified": about.text(DCT.modified),
            "datePublished": about.text(NamedNode(DCT.IRI + "issued")),
            "creativeWorkStatus": (status := entry.stewardship.status) and status.capitalize(),
            **describe_credit(entry),
            "publisher": _publisher(chosen),
            "isPartOf": links(DCT.isPartOf),
            "isBasedOn": links(PROV.wasDerivedFrom),
            "variableMeasured": [describe_column(chosen, column) for column in entry.columns],
            "distribution": [each for each in downloads if "contentUrl" in each or "url" in each],
        }
    )


def describe_credit(entry: PublishedDataset) -> Json:
    def licence(value: Term) -> str | Json:
        if value.value.startswith(("http://", "https://")):
            return value.value
        return {"@type": "CreativeWork", "name": name_of(entry.view, value)}

    return present(
        {
            "license": [licence(each) for each in entry.licenses],
            "creator": [{"name": name_of(entry.view, each)} for each in entry.creators],
            "maintainer": [_owner(each) for each in entry.owners],
        }
    )


def describe_column(chosen: Selection, column: PublishedColumn) -> Json:
    described = {"@type": "PropertyValue", "name": column.name, "description": column.description}
    return present(described | {"unitText": column.unit, "propertyID": [chosen.address(t).value for t in column.terms]})


def media_type(chosen: Selection, distribution: NamedNode) -> str | None:
    registered = chosen.view.text(distribution, DCAT.mediaType)
    return registered.removeprefix(_IANA) if registered else chosen.view.text(distribution, KG.format)


def present(described: Json) -> Json:
    """Drop the properties that have no value."""
    return {key: value for key, value in described.items() if value not in (None, [], {})}


def _download(chosen: Selection, distribution: NamedNode) -> Json:
    facts = chosen.view.describe(distribution)
    file, place, size = facts.node(DCAT.downloadURL), facts.node(DCAT.accessURL), facts.integer(DCAT.byteSize)
    return present(
        {
            "@type": "DataDownload",
            "contentUrl": file and chosen.address(file).value,
            "url": chosen.address(place).value if place and not file else None,
            "encodingFormat": media_type(chosen, distribution),
            "contentSize": None if size is None else f"{size} B",
            "sha256": sha256(chosen, distribution),
        }
    )


def _owner(owner: PublishedOwner) -> Json:
    """Leave its type open, since the catalog does not know a person from a team."""
    point = {"@type": "ContactPoint", "name": owner.other_contact} if owner.other_contact else None
    return present({"name": owner.name, "email": owner.email, "url": owner.url, "contactPoint": point})


def _publisher(chosen: Selection) -> Json | None:
    return {"@type": "Organization", "name": name} if (name := chosen.settings.publisher) else None
