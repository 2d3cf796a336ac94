"""Limits what rules may conclude, so that neither a rule nor an axiom can bend the metamodel."""

from collections.abc import Hashable, Iterable
from functools import cache
from typing import Any

from pyoxigraph import Literal, NamedNode

from kg.infer.engine.facts import Facts, Pattern
from kg.infer.reasoner.standard_terms import STANDARD_RULES, StandardTerms
from kg.infer.rejections import reconsidered, rejection_of, switched
from kg.model.change import Origin
from kg.model.delta import Delta
from kg.model.personal import GROUNDS, JUDGEMENTS, PERSONAL_DATA
from kg.rdf import iris
from kg.rdf.axioms import DECLARATIONS, HIERARCHY, VOCABULARIES
from kg.rdf.ontology import ontology
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import KG, OWL, RDF, RDFS
from kg.store.catalogs.resolver import CatalogResolver
from kg.store.graph.precedence import slot_of
from kg.store.graph.view import GraphView
from kg.values.closure import closure

_BOOKKEEPING = (KG.rejected, KG.outranked, KG.inferenceOff, KG.pairwise, KG.pending, KG.lastCommit, KG.lastEvent)
_ACCESS = (KG.catalog, KG.directory, KG.public, KG.requires, KG.inheritsFrom, KG.facetInForce, KG.missingFacet)
_IDENTITY = (KG.current, KG.column, KG.schema, KG.attribute, KG.path, KG.checksum, KG.size, KG.domainEvidence)
RESERVED = frozenset((*_BOOKKEEPING, *_ACCESS, *_IDENTITY))

_OURS = (KG.IRI, KG.IRI.replace("#", "/"), "urn:kg:store", "urn:kg:system")
_ALIGNING_RULES = frozenset({"subclass", "subproperty", "inverse"})
_AXIOM_RULES = _ALIGNING_RULES | {"equivalent-class", "equivalent-property"}
_DECIDING_RULES = frozenset(
    {"domains", "domain-namesake", "domain-withheld", "similarity", "similar-schema", "same-checksum"}
    | {"join-containment", "declared-key", "version-series", "full-copy", "personal-copy", "anomaly"}
)
"""These follow the switch of the measure whose evidence they read."""
_RULES = Literal("rules")
_TRUE, _FALSE = Literal(True), Literal(False)


class CatalogPolicy:
    def __init__(self, facts: Facts, catalogs: CatalogResolver) -> None:
        self._facts, self._catalogs = facts, catalogs
        self._standard = StandardTerms(facts)
        self._any_rejected = facts.exists((None, KG.rejected, None))
        self._any_off = facts.exists((None, KG.inferenceOff, _RULES))

    def allows(self, fact: Statement, rule: str) -> bool:
        if fact[1] in RESERVED or fact[0].value.startswith(_OURS):
            return False
        if built_in_name(rule) in _AXIOM_RULES and fact[1] not in HIERARCHY and self._is_vocabulary(fact[0]):
            return False
        if fact[1] in JUDGEMENTS and self._is_overruled(fact):
            return False
        if self._any_rejected and fact[1] not in GROUNDS and self._facts.match(rejection_of(fact)):
            return False
        if rule.startswith(STANDARD_RULES):
            return self._standard.allows(fact, rule)
        if rule == "same-annotations" and self._standard.is_borrowed(fact):
            return False
        if self._catalogs.has_catalogs and built_in_name(rule) == "same-annotations" and self._discloses(fact):
            return False
        is_off = self._any_off and self._facts.match((iris.owner_of(fact[0]), KG.inferenceOff, _RULES))
        return not is_off or _is_exempt(built_in_name(rule), fact)

    def exclusive_slot(self, fact: Statement) -> Hashable | None:
        """A node has one value of a single-valued property, and one of the disjoint classes."""
        if fact[1] == RDF.type:
            return RDF.type if fact[2] in _disjoint_classes() else None
        return slot_of(fact)

    def reconsidered(self, delta: Delta) -> list[Pattern]:
        """Return what a Delta newly allows or forbids, by a rejection, a mark, a switch, a twin or a declaration."""
        nodes = (node for dataset in switched(delta, "rules") for node in self._nodes_of(dataset))
        judged = ((node, link, None) for node in delta.subjects_with(KG.personal, KG.rejected) for link in JUDGEMENTS)
        whole = ((node, None, None) for node in (*nodes, *self._redeclared(delta)))
        restated = self._standard.reconsidered(delta)
        return [*reconsidered(delta), *judged, *whole, *self._shared_by_twins(delta), *restated]

    def _is_vocabulary(self, node: NamedNode) -> bool:
        """Tell whether a node is part of a vocabulary. Axioms are applied to data, and not to each other."""
        if node.value.startswith(VOCABULARIES):
            return True
        declared = (fact for fact in self._facts.match((node, RDF.type, None)) if fact[2] in DECLARATIONS)
        return any(self._facts.origin(fact) not in (None, Origin.INFERRED) for fact in declared)

    def _redeclared(self, delta: Delta) -> list[NamedNode]:
        """Find the nodes that have become terms and hold conclusions, or have ceased to be terms and remain."""
        facts, nodes = self._facts, delta.typed(*DECLARATIONS)
        return [
            node
            for node in nodes
            if (
                any(facts.conclusions((node, None, None)))
                if self._is_vocabulary(node)
                else facts.exists((node, None, None)) or facts.exists((None, None, node))
            )
        ]

    def _is_overruled(self, fact: Statement) -> bool:
        """Only a person can clear a column, and no rule makes it personal against their word."""
        (column, predicate, value), exists = fact, self._facts.exists
        if predicate == KG.personal:
            return value != _TRUE
        if exists((column, KG.personal, _FALSE)) and exists((value, KG.personal, _TRUE)):
            return True
        rejections = (rejection_of((column, KG.domain, domain)) for domain in (value, PERSONAL_DATA))
        return self._any_rejected and predicate in GROUNDS and any(map(exists, rejections))

    def _discloses(self, fact: Statement) -> bool:
        """Tell whether a fact is shared by `owl:sameAs` only from statements that its readers may not all read."""
        (node, predicate, value), match = fact, self._facts.match
        originals = [(twin, predicate, value) for twin, _, _ in match((None, OWL.sameAs, node))]
        originals += [(node, predicate, twin) for twin, _, _ in match((None, OWL.sameAs, value))]
        held = [each for each in originals if match(each)]
        return bool(held) and not any(self._catalogs.may_copy(each, fact) for each in held)

    def _shared_by_twins(self, delta: Delta) -> list[Pattern]:
        twins = {twin for twin, _, _ in delta.added_with(OWL.sameAs)} if self._catalogs.has_catalogs else ()
        return [pattern for twin in twins for pattern in ((twin, None, None), (None, None, twin))]

    def _nodes_of(self, dataset: NamedNode) -> set[NamedNode]:
        """Find a Dataset's columns, Objects and Schemas."""

        def near(node: NamedNode) -> list[NamedNode]:
            facts = (*self._facts.match((node, None, None)), *self._facts.match((None, None, node)))
            ends = (end for fact in facts for end in fact[::2] if isinstance(end, NamedNode))
            return [end for end in ends if iris.owner_of(end) == dataset]

        return set(closure([dataset], near))


def twins_of(view: GraphView, nodes: Iterable[NamedNode | None]) -> Delta:
    """Return the Delta that has the rules judge again what some nodes, or with `None` all, share by `owl:sameAs`."""
    links = (
        quad
        for node in nodes
        for ends in ((node, None), (None, node))
        for quad in view.quads(ends[0], OWL.sameAs, ends[1])
    )
    return Delta(added=list(set(map(statement_in, links))))


def built_in_name(rule: str) -> str:
    """Return the name of the built-in rule that a user's file would replace."""
    return rule.lower().removeprefix("rules/").removesuffix(".rq")


def _is_exempt(rule: str, fact: Statement) -> bool:
    """PROV-O and DCAT find our data even where rules are switched off."""
    is_alignment = rule in _ALIGNING_RULES and (fact[2] if fact[1] == RDF.type else fact[1]) in _aligned_terms()
    return is_alignment or rule in _DECIDING_RULES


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
