"""Reads the terms that can be suggested: the concepts, classes and properties that users have loaded."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from pyoxigraph import Literal, NamedNode

from kg.api.suggestions import TermKind
from kg.explore.suggestions.labels import Label, LabelIndex
from kg.model.graphs import ONTOLOGY, is_stated
from kg.rdf.axioms import EQUIVALENTS
from kg.rdf.spelling import local_name
from kg.rdf.vocabulary import KG, OWL, RDF, RDFS, SCHEMA, SKOS
from kg.store.graph.view import Description, GraphView
from kg.values.closure import closure

_DECLARED: dict[NamedNode, TermKind] = {
    **dict.fromkeys((RDF.Property, OWL.DatatypeProperty, OWL.ObjectProperty), "property"),
    **dict.fromkeys((RDFS.Class, OWL.Class), "class"),
    SKOS.Concept: "concept",
}
_NAMES = (SKOS.prefLabel, RDFS.label, SKOS.altLabel, SKOS.hiddenLabel)
_ANONYMOUS = re.compile("^urn:kg:node:|[#&]node=")
_WELL_USED = 12
_ANYTHING = OWL.IRI + "Thing", RDFS.IRI + "Resource", RDFS.IRI + "Literal", SCHEMA.IRI + "Thing"


@dataclass(frozen=True)
class VocabularyTerm:
    iri: str
    kind: TermKind
    labels: tuple[Label, ...]
    """The first is the one to show."""
    definition: str
    parents: tuple[str, ...]
    equivalents: tuple[str, ...]
    domains: tuple[str, ...]
    ranges: tuple[str, ...]
    links_things: bool
    """Whether it is an object property."""


class Vocabulary:
    """Holds terms by their position in `terms`, with the indexes that find them."""

    def __init__(self, terms: tuple[VocabularyTerm, ...]) -> None:
        self.terms = terms
        self.position = {term.iri: at for at, term in enumerate(terms)}
        self.labels = LabelIndex([term.labels for term in terms])
        self.definitions = LabelIndex([[Label(term.definition, False)] for term in terms])
        self.with_range: dict[str, list[int]] = defaultdict(list)
        self.with_domain: dict[str, list[int]] = defaultdict(list)
        self.use = [min(math.log(len(term.labels) + 2 * len(term.equivalents), _WELL_USED), 1) for term in terms]
        """From 0 to 1, by translations and alignments, which an ontology gives to the terms that are used most."""
        self._wider: dict[str, list[str]] = defaultdict(list)
        self._ancestors: dict[str, frozenset[str]] = {}
        for at, term in enumerate(terms):
            self._wider[term.iri] += (*term.parents, *term.equivalents)
            for other in term.equivalents:
                self._wider[other].append(term.iri)
            for each in term.domains:
                self.with_domain[each].append(at)
            for each in term.ranges:
                self.with_range[each].append(at)

    def ancestors(self, iri: str) -> frozenset[str]:
        """Return a term with its equivalents and all that lie above it."""
        if iri not in self._ancestors:
            self._ancestors[iri] = frozenset(closure([iri], lambda each: self._wider.get(each, ())))
        return self._ancestors[iri]

    def is_class(self, iri: str) -> bool:
        return iri in self.position and self.terms[self.position[iri]].kind == "class"

    def name(self, iri: str) -> str:
        return self.terms[self.position[iri]].labels[0].text if iri in self.position else local_name(iri)


def vocabulary_of(view: GraphView) -> Vocabulary:
    """Return the terms that the caller can read. They are read once after each write, and indexed if they differ."""
    if Vocabulary not in view.memo:
        view.memo[Vocabulary] = _indexed(tuple(_terms(view)))
    found: Vocabulary = view.memo[Vocabulary]
    return found


_indexed = lru_cache(maxsize=2)(Vocabulary)


def _terms(view: GraphView) -> Iterator[VocabularyTerm]:
    kinds = {
        quad.subject: kind
        for declaration, kind in _DECLARED.items()
        for quad in view.quads(None, RDF.type, declaration)
        if isinstance(quad.subject, NamedNode) and quad.graph_name != ONTOLOGY and is_stated(quad)
    }
    for node in sorted(kinds, key=str):
        facts = view.describe(node)
        if node.value.startswith(KG.IRI) or node.value in _ANYTHING or _is_unusable(node, facts):
            continue
        definitions = _labels(facts, SKOS.definition, RDFS.comment)
        yield VocabularyTerm(
            iri=node.value,
            kind=kinds[node],
            labels=_with_local_name(node, kinds[node], _labels(facts, *_NAMES)),
            definition=definitions[0].text if definitions else "",
            parents=_classes(view, facts, RDFS.subClassOf),
            equivalents=_classes(view, facts, *EQUIVALENTS),
            domains=_classes(view, facts, RDFS.domain, SCHEMA.domainIncludes),
            ranges=_classes(view, facts, RDFS.range, SCHEMA.rangeIncludes),
            links_things=OWL.ObjectProperty in facts[RDF.type],
        )


def _is_unusable(node: NamedNode, facts: Description) -> bool:
    is_deprecated = facts.text(OWL.deprecated) == "true" or facts.text(KG.termStatus) == "deprecated"
    return bool(is_deprecated or facts[SCHEMA.supersededBy] or _ANONYMOUS.search(node.value))


def _labels(facts: Description, *links: NamedNode) -> list[Label]:
    """List texts in the order of their properties, those in English or in no language first."""
    found = [
        Label(text.value, (text.language or "en").partition("-")[0] != "en")
        for link in links
        for text in sorted(facts[link], key=str)
        if isinstance(text, Literal) and text.value.strip()
    ]
    return sorted(dict.fromkeys(found), key=lambda label: label.is_translation)


def _with_local_name(node: NamedNode, kind: TermKind, labels: list[Label]) -> tuple[Label, ...]:
    """A concept's IRI keeps its first name when it is renamed, so it counts only where there is no other."""
    if kind == "concept" and labels:
        return tuple(labels)
    return (*labels, Label(local_name(node.value) or node.value, False))


def _classes(view: GraphView, facts: Description, *links: NamedNode) -> tuple[str, ...]:
    """List the values of some properties, with the members of a union in its place."""
    found = set()
    for node in (node for link in links for node in facts.nodes(link)):
        if _ANONYMOUS.search(node.value):
            cells = closure(view.nodes(node, OWL.unionOf), lambda cell: view.nodes(cell, RDF.rest))
            found |= {member.value for cell in cells for member in view.nodes(cell, RDF.first)}
        else:
            found.add(node.value)
    return tuple(sorted(found.difference(_ANYTHING)))
