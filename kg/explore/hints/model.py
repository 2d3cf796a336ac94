"""Tells from the ontology and the shapes which classes a property links, and what kind of value it has."""

from collections import defaultdict
from functools import cache
from typing import Any

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from kg.backend.reading import ScratchStore
from kg.rdf.ontology import ontology, shipped
from kg.rdf.spelling import local_name
from kg.rdf.vocabulary import PREFIXES, RDF, XSD

Classes = frozenset[NamedNode]
IRI, TEXT, NUMBER, TIME, DATE = "an IRI", "text", "a number", "an xsd:dateTime", "an xsd:date"
_KINDS = {
    **dict.fromkeys(("string", "langString"), TEXT),
    **dict.fromkeys(("integer", "nonNegativeInteger", "int", "long", "decimal", "double", "float"), NUMBER),
    **dict.fromkeys(("dateTime", "dateTimeStamp"), TIME),
    "date": DATE,
    "boolean": "a boolean",
}
_MEMBER = "(owl:unionOf/rdf:rest*/rdf:first)?"
_SHAPED = "?shape sh:path ?p ; (sh:node|sh:or/rdf:rest*/rdf:first)*"


class Model:
    def __init__(self) -> None:
        self._store = ScratchStore()
        files = (path for folder in ("ontology", "shapes") for path in shipped(folder).glob("*.ttl"))
        for path in files:
            self._store.write(parse(path=path, format=RdfFormat.TURTLE, rename_blank_nodes=True))
        self._below = self._pairs("?o rdfs:subClassOf+ ?p")
        self._above = self._pairs("?p rdfs:subClassOf+ ?o")
        self.domains = self._pairs(f"?p rdfs:domain/{_MEMBER} ?o")
        ranges = self._pairs(f"?p rdfs:range/{_MEMBER} ?o")
        links = self._pairs("?p a ?o FILTER(?o = owl:ObjectProperty)")
        self.ranges = {link: ranges[link] for link in links if link in ranges}
        self.functional = ontology().functional
        self.kinds: dict[NamedNode, str] = {}
        """The kind of value of each property that has only one."""
        for predicate, datatypes in (self._pairs(f"{_SHAPED} [ sh:datatype ?o ]") | ranges).items():
            kinds = {_KINDS.get(local_name(each.value)) for each in datatypes}
            if len(kinds) == 1 and (kind := kinds.pop()):
                self.kinds[predicate] = kind
        self.kinds |= dict.fromkeys([*links, RDF.type], IRI)

    def narrower(self, classes: Classes) -> Classes:
        """Return the classes with all their subclasses. Two sets can share a member if these overlap."""
        return classes.union(*(self._below.get(each, ()) for each in classes))

    def wider(self, classes: Classes) -> Classes:
        return classes.union(*(self._above.get(each, ()) for each in classes))

    def overlap(self, first: Classes, second: Classes) -> bool:
        return not self.narrower(first).isdisjoint(self.narrower(second))

    def _pairs(self, pattern: str) -> dict[NamedNode, Classes]:
        found: dict[Any, set[NamedNode]] = defaultdict(set)
        query = f"SELECT ?p ?o {{ {pattern} FILTER(isIRI(?p) && isIRI(?o)) }}"
        for term, other in self._store.query(query, prefixes=PREFIXES):
            found[term].add(other)
        return {term: frozenset(others) for term, others in found.items()}


@cache
def model() -> Model:
    return Model()


def kind_of(term: NamedNode | Literal) -> str | None:
    if isinstance(term, NamedNode):
        return IRI
    is_standard = term.language or term.datatype.value.startswith(XSD.IRI)
    return _KINDS.get(local_name(term.datatype.value)) if is_standard else None
