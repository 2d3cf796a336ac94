"""Finds the RDF that ships with the package, loads the ontology, and looks up its links."""

import hashlib
from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path

from pyoxigraph import NamedNode, RdfFormat, Triple, parse

from kg.rdf.vocabulary import KG, OWL, RDF, RDFS

IRI = NamedNode(KG.IRI.removesuffix("#"))
_PACKAGE = Path(__file__).parent.parent


def shipped(folder: str) -> Path:
    """Find a shipped folder, such as `ontology`: inside the package in a wheel, and beside it in a checkout."""
    packaged = _PACKAGE / "shipped" / folder
    return packaged if packaged.is_dir() else _PACKAGE.parent / folder


class Ontology:
    def __init__(self, documents: list[bytes]) -> None:
        self.digest = hashlib.sha256(b"".join(documents)).hexdigest()
        self._documents = documents

    @cached_property
    def triples(self) -> list[Triple]:
        parsed = (parse(document, RdfFormat.TURTLE, rename_blank_nodes=True) for document in self._documents)
        stated = [quad.triple for quads in parsed for quad in quads]
        terms = (each.subject for each in stated if each.predicate == RDF.type and each.subject != IRI)
        homes = (Triple(term, RDFS.isDefinedBy, _home_of(term)) for term in terms if isinstance(term, NamedNode))
        return list(dict.fromkeys([*stated, *homes]))

    def links(self, predicate: NamedNode) -> dict[NamedNode, set[NamedNode]]:
        """Map each named term to the named terms that it points to by a predicate."""
        found = defaultdict(set)
        for triple in self.triples:
            subject, target = triple.subject, triple.object
            if triple.predicate == predicate and isinstance(subject, NamedNode) and isinstance(target, NamedNode):
                found[subject].add(target)
        return dict(found)

    @cached_property
    def functional(self) -> frozenset[NamedNode]:
        return frozenset(term for term, types in self.links(RDF.type).items() if OWL.FunctionalProperty in types)


def _home_of(term: NamedNode) -> NamedNode:
    """Return the ontology that defines a term: ours, or the namespace that it is borrowed from."""
    name = term.value
    return IRI if name.startswith(IRI.value) else NamedNode(name[: max(name.rfind("#"), name.rfind("/")) + 1])


@cache
def ontology() -> Ontology:
    return Ontology([path.read_bytes() for path in sorted(shipped("ontology").glob("*.ttl"))])
