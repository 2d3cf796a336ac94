"""What no rule may conclude, so that neither a rule nor an axiom can bend the metamodel."""

from collections.abc import Hashable
from functools import cache
from typing import Any

from pyoxigraph import Literal, NamedNode

from kg.rdf.ontology import ontology
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, OWL, RDF, RDFS
from kg.store.graph.precedence import single_valued

_BOOKKEEPING = (KG.rejected, KG.outranked, KG.inferenceOff, KG.pairwise, KG.pending, KG.lastCommit, KG.lastEvent)
_ACCESS = (KG.catalog, KG.directory, KG.public, KG.requires, KG.inheritsFrom, KG.facetInForce, KG.missingFacet)
_IDENTITY = (KG.current, KG.column, KG.schema, KG.attribute, KG.path, KG.checksum, KG.size)
RESERVED = frozenset((*_BOOKKEEPING, *_ACCESS, *_IDENTITY))

_OURS = (KG.IRI, KG.IRI.replace("#", "/"), "urn:kg:store")
_ALIGNING_RULES = frozenset({"subclass", "subproperty", "inverse"})


def is_permitted(subject: object, predicate: object) -> bool:
    if not isinstance(subject, NamedNode) or not isinstance(predicate, NamedNode):
        return False
    return predicate not in RESERVED and not subject.value.startswith(_OURS)


def exclusive_slot(fact: Statement) -> Hashable | None:
    """Facts about one node exclude each other where this is equal: a single-valued property, or a disjoint class."""
    _, predicate, value = fact
    if predicate in single_valued():
        return predicate, value.language if isinstance(value, Literal) else None
    return predicate if predicate == RDF.type and value in _disjoint_classes() else None


def is_alignment(rule: str, fact: Statement) -> bool:
    """PROV-O and DCAT find our data even where rules are switched off."""
    return rule in _ALIGNING_RULES and (fact[2] if fact[1] == RDF.type else fact[1]) in _aligned_terms()


@cache
def _aligned_terms() -> frozenset[NamedNode]:
    axioms = (ontology().links(axiom) for axiom in (RDFS.subClassOf, RDFS.subPropertyOf, OWL.inverseOf))
    return frozenset(term for links in axioms for terms in links.values() for term in terms)


@cache
def _disjoint_classes() -> frozenset[NamedNode]:
    said: dict[tuple[Any, NamedNode], Any] = {(t.subject, t.predicate): t.object for t in ontology().triples}
    lists = [cell for (_, predicate), cell in said.items() if predicate == OWL.members]
    classes = set()
    for cell in lists:
        rest = cell
        while (rest, RDF.first) in said:
            classes.add(said[rest, RDF.first])
            rest = said[rest, RDF.rest]
    return frozenset(classes)
