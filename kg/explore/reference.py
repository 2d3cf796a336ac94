"""Reads the ontology into records, and writes its page: `python -m kg.explore.reference > docs/ontology.md`."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Literal

from msgspec import Struct
from pyoxigraph import BlankNode, NamedNode, Quad, parse
from pyoxigraph import Literal as RdfLiteral

from kg.rdf.ontology import shipped
from kg.rdf.terms import short
from kg.rdf.vocabulary import OWL, PREFIXES, RDF, RDFS

Kind = Literal["class", "property", "individual"]

_KINDS: dict[object, Kind] = {
    OWL.Class: "class",
    OWL.ObjectProperty: "property",
    OWL.DatatypeProperty: "property",
    OWL.AnnotationProperty: "property",
    OWL.NamedIndividual: "individual",
}
# A file that is not named here comes after those that are.
_READING_ORDER = (
    "metamodel",
    "objects",
    "schemas",
    "links",
    "operations",
    "processes",
    "workflows",
    "catalogs",
    "anomalies",
    "contracts",
    "events",
)
_INTRODUCTION = """\
# Ontology reference

<!-- Generated from ontology/*.ttl: python -m kg.explore.reference > docs/ontology.md -->

Every term of the metamodel. [The model](model.md) explains how they fit together, and a running server offers the
OWL at `/ontology`. A property marked *one* has at most one value per subject. An empty cell under *Of* or *Value*
means that the ontology sets no limit.
"""


class Term(Struct, frozen=True):
    """A class, property or individual. It refers to other terms by their prefixed names."""

    iri: str
    name: str
    kind: Kind
    label: str
    comment: str
    parents: tuple[str, ...]
    """Direct superclasses or superproperties, or the classes of an individual."""
    domain: tuple[str, ...]
    """The classes that a subject may be of; any one is enough, and the same holds for `range`."""
    range: tuple[str, ...]
    single_valued: bool


class Region(Struct, frozen=True):
    """The terms that one file of the ontology declares, in the file's order."""

    title: str
    summary: str
    terms: tuple[Term, ...]


class _Axioms:
    """What all the files say together, since a term's alignments stand apart from its declaration."""

    def __init__(self, quads: list[Quad]) -> None:
        self._objects: defaultdict[tuple[object, NamedNode], list[object]] = defaultdict(list)
        for quad in quads:
            self._objects[quad.subject, quad.predicate].append(quad.object)

    def describe(self, term: NamedNode, kind: Kind) -> Term:
        types = self._objects[term, RDF.type]
        if kind == "individual":
            parents = [parent for parent in types if parent != OWL.NamedIndividual]
        else:
            parents = self._objects[term, RDFS.subClassOf] + self._objects[term, RDFS.subPropertyOf]
        return Term(
            iri=term.value,
            name=_prefixed(term),
            kind=kind,
            label=self._text(term, RDFS.label),
            comment=self._text(term, RDFS.comment),
            parents=tuple(_prefixed(parent) for parent in parents if isinstance(parent, NamedNode)),
            domain=tuple(self._alternatives(term, RDFS.domain)),
            range=tuple(self._alternatives(term, RDFS.range)),
            single_valued=OWL.FunctionalProperty in types,
        )

    def _text(self, term: NamedNode, predicate: NamedNode) -> str:
        return " ".join(text.value for text in self._objects[term, predicate] if isinstance(text, RdfLiteral))

    def _alternatives(self, subject: object, predicate: NamedNode) -> Iterator[str]:
        """Yield the named classes that a statement leads to, through any union and its list."""
        for node in self._objects[subject, predicate]:
            if isinstance(node, BlankNode):
                for step in (OWL.unionOf, RDF.first, RDF.rest):
                    yield from self._alternatives(node, step)
            elif isinstance(node, NamedNode) and predicate != RDF.rest:
                yield _prefixed(node)


def regions() -> list[Region]:
    """Read the shipped ontology, in reading order. A file's opening comment gives its title and then its summary."""
    files = {path: list(parse(path=path)) for path in sorted(shipped("ontology").glob("*.ttl"), key=_place)}
    axioms = _Axioms([quad for quads in files.values() for quad in quads])
    found = []
    for path, quads in files.items():
        terms = tuple(
            axioms.describe(quad.subject, _KINDS[quad.object])
            for quad in quads
            if quad.predicate == RDF.type and quad.object in _KINDS and isinstance(quad.subject, NamedNode)
        )
        if terms:
            lines = path.read_text(encoding="utf-8").splitlines()
            title, *summary = (line.lstrip("# ") for line in takewhile(lambda line: line.startswith("#"), lines))
            found.append(Region(title, " ".join(summary), terms))
    return found


def markdown(ontology: list[Region]) -> str:
    """Write the reference page."""
    used = {term.name.partition(":")[0] for region in ontology for term in region.terms}
    prefixes = [[f"`{prefix}:`", f"`{iri}`"] for prefix, iri in PREFIXES.items() if prefix in used]
    blocks = [_INTRODUCTION, _table(["Prefix", "Namespace"], prefixes)]
    for region in ontology:
        blocks.append(f"## {region.title}\n\n{region.summary}\n")
        blocks.extend(_tables(region))
    return "\n".join(blocks)


def _tables(region: Region) -> Iterator[str]:
    if classes := [term for term in region.terms if term.kind == "class"]:
        rows = [[f"`{term.name}`", _code(term.parents), term.comment] for term in classes]
        yield _table(["Class", "Subclass of", "Meaning"], rows)
    if properties := [term for term in region.terms if term.kind == "property"]:
        yield _table(["Property", "Of", "Value", "Meaning"], [_property_row(term) for term in properties])
    if individuals := [term for term in region.terms if term.kind == "individual"]:
        rows = [[f"`{term.name}`", _code(term.parents), f"{term.label}. {term.comment}"] for term in individuals]
        yield _table(["Individual", "Class", "Meaning"], rows)


def _property_row(term: Term) -> list[str]:
    return [
        f"`{term.name}`" + (" *one*" if term.single_valued else ""),
        _code(term.domain),
        _code(term.range),
        term.comment + (f" Implies {_code(term.parents)}." if term.parents else ""),
    ]


def _table(header: list[str], rows: list[list[str]]) -> str:
    lines = (" | ".join(cell.replace("|", r"\|") for cell in row) for row in [header, ["---"] * len(header), *rows])
    return "".join(f"| {line} |\n" for line in lines)


def _code(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _place(path: Path) -> tuple[int, str]:
    return _READING_ORDER.index(path.stem) if path.stem in _READING_ORDER else len(_READING_ORDER), path.stem


def _prefixed(term: NamedNode) -> str:
    return name if (name := short(term.value)) != term.value else str(term)


if __name__ == "__main__":
    sys.stdout.write(markdown(regions()))
