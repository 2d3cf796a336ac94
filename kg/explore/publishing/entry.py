"""Reads what every format says of a Dataset. No value of a column is among it, so no personal one can be."""

import re
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

from pyoxigraph import NamedNode

from kg.api.stewardship import Stewardship
from kg.explore.names import as_iri
from kg.explore.profile.credit import credited
from kg.explore.profile.origins import Sourced
from kg.explore.publishing.selection import Selection
from kg.rdf.terms import Term
from kg.rdf.vocabulary import DCT, KG, RDFS, XSD
from kg.values.amounts import counted

_NAMED_COLUMNS = 12
_EMAIL = re.compile(r"(?:mailto:)?([^\s@:/]+@[^\s@:/]+)")


@dataclass(frozen=True)
class PublishedColumn:
    node: NamedNode
    name: str
    datatype: str | None
    description: str | None
    unit: str | None
    terms: list[NamedNode]


@dataclass(frozen=True)
class PublishedOwner:
    name: str
    email: str | None = None
    url: str | None = None
    other_contact: str | None = None
    """Such as a chat channel."""

    @classmethod
    def reached_at(cls, name: str, contact: str | None) -> "PublishedOwner":
        if found := _EMAIL.fullmatch(contact or ""):
            return cls(name, email=found[1])
        if contact and contact.startswith(("http://", "https://")) and (urls := as_iri(contact)):
            return cls(name, url=next(iter(urls)).value)
        return cls(name, other_contact=contact)

    @property
    def mailbox(self) -> str | None:
        return self.email and "mailto:" + quote(self.email, safe="@+")


class PublishedDataset:
    def __init__(self, chosen: Selection, node: NamedNode) -> None:
        self.node, self.view = node, chosen.view.cached()
        self._stewards = chosen.stewards
        self.about = Sourced(self.view, node)
        self.facts = self.view.describe(node)
        """Unlike `about`, these include what rules restate in standard terms."""
        self.current = self.about.node(KG.current)
        self.state = Sourced(self.view, self.current)
        self.title = (
            self.about.field("title", DCT.title) or self.view.text(node, RDFS.label) or chosen.address(node).value
        )

    @cached_property
    def columns(self) -> list[PublishedColumn]:
        schemas = self.state.nodes(KG.schema)
        nodes = self.about.nodes(KG.column) or [c for each in schemas for c in self.view.nodes(each, KG.attribute)]
        described = {node: Sourced(self.view, node) for node in nodes}
        return [
            PublishedColumn(
                node,
                name,
                (facts.text(KG.datatype) or "").removeprefix(XSD.IRI) or None,
                facts.field("description", DCT.description),
                facts.text(KG.unit),
                sorted(facts.nodes(KG.term), key=str),
            )
            for node, facts in sorted(described.items(), key=lambda each: each[1].integer(KG.position) or 0)
            if (name := facts.text(RDFS.label))
        ]

    @property
    def description(self) -> str:
        """Return what was said of it or else, since every format requires a description, what was measured."""
        if said := self.about.field("description", DCT.description):
            return said
        format, rows = self.state.text(KG.format), self.state.integer(KG.rowCount)
        names = [column.name for column in self.columns]
        more = f" and {len(names) - _NAMED_COLUMNS:,} more" if len(names) > _NAMED_COLUMNS else ""
        sentences = (
            f"The dataset {self.title}",
            f"Format: {format}" if format else "",
            counted(rows, "row") if rows is not None else "",
            f"Columns: {', '.join(names[:_NAMED_COLUMNS])}{more}" if names else "",
        )
        return ". ".join(filter(None, sentences)) + "."

    @property
    def licenses(self) -> list[Term]:
        return sorted({value for value, _ in credited(self.view, self.node, self.about, "licenses")}, key=str)

    @property
    def creators(self) -> list[Term]:
        return sorted({value for value, _ in credited(self.view, self.node, self.about, "creators")}, key=str)

    @cached_property
    def stewardship(self) -> Stewardship:
        return self._stewards.of(self.node)

    @property
    def owners(self) -> list[PublishedOwner]:
        return [PublishedOwner.reached_at(each.name, each.contact) for each in self.stewardship.owners]
