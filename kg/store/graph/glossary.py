"""Reads the glossary: the SKOS concepts that were pushed outside any named graph, other than Domains."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from pyoxigraph import Literal, NamedNode

from kg.model.change import Origin
from kg.model.errors import Conflict, NotFound
from kg.model.graphs import origin_in
from kg.model.notation import has_scheme
from kg.rdf.spelling import nearest
from kg.rdf.terms import Term, statement_in
from kg.rdf.vocabulary import KG, PREFIXES, RDF, SKOS
from kg.store.graph.view import GraphView


def name_key(name: str) -> str:
    """Fold a name, so that letter case and the width of spaces make no difference."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def preferred(texts: Iterable[Term]) -> Literal | None:
    """Choose the text to show: an untagged one, then an English one."""

    def order(text: Literal) -> tuple[bool, str, str]:
        return (text.language or "en").partition("-")[0] != "en", text.language or "", text.value

    return min((text for text in texts if isinstance(text, Literal)), key=order, default=None)


class Glossary:
    """Finds the terms that one caller may read. Make one for each question, since it remembers their names."""

    def __init__(self, view: GraphView) -> None:
        self.view = view
        self._scanned: dict[NamedNode, defaultdict[object, list[Term]]] = {}

    @cached_property
    def labels(self) -> dict[NamedNode, str]:
        """Map every term to its label."""
        typed = (
            quad.subject for quad in self.view.quads(None, RDF.type, SKOS.Concept) if origin_in(quad) == Origin.PUSHED
        )
        domains = set(self.view.subjects(RDF.type, KG.Domain))
        texts = self.values(SKOS.prefLabel)
        terms = (node for node in typed if isinstance(node, NamedNode) and node not in domains)
        return {node: found.value if (found := preferred(texts[node])) else self.view.label(node) for node in terms}

    def label(self, node: NamedNode) -> str:
        return found.value if (found := preferred(self.view.values(node, SKOS.prefLabel))) else self.view.label(node)

    def broader(self, node: NamedNode) -> list[NamedNode]:
        return sorted({*self.view.nodes(node, SKOS.broader), *self.view.subjects(SKOS.narrower, node)}, key=str)

    def narrower(self, node: NamedNode) -> list[NamedNode]:
        return sorted({*self.view.nodes(node, SKOS.narrower), *self.view.subjects(SKOS.broader, node)}, key=str)

    def labelled(self, label: str) -> list[NamedNode]:
        return self._by_label.get(name_key(label), [])

    def find(self, name: str) -> NamedNode | None:
        """Find a term by its IRI, its label, or else a synonym."""
        if node := self._by_iri.get(name.strip().removeprefix("<").removesuffix(">")):
            return node
        found = self.labelled(name) or self._by_other_name.get(name_key(name), [])
        if len(found) > 1:
            choices = (f"{node.value} ({self.labels[node]})" for node in sorted(found, key=str))
            raise Conflict(f"{len(found)} terms are called {name!r}", "\n".join(["Give one of these:", *choices]))
        return found[0] if found else None

    def require(self, name: str, otherwise: str = "`kg glossary` lists the terms.") -> NamedNode:
        if node := self.find(name):
            return node
        close = nearest(name, self.labels.values(), 0.75)
        raise NotFound(f"the glossary has no term {name!r}", f"Did you mean {close!r}?" if close else otherwise)

    def typed(self, text: str) -> NamedNode | None:
        """Find the term that was typed where an IRI may stand too. An IRI gives `None`, and costs no reading."""
        prefix, colon, _ = text.partition(":")
        is_iri = colon and " " not in text and (prefix in PREFIXES or text.startswith("<") or has_scheme(text))
        return None if is_iri else self.find(text)

    def values(self, predicate: NamedNode) -> defaultdict[object, list[Term]]:
        """Read a property of all nodes in one scan."""
        if predicate not in self._scanned:
            found = self._scanned[predicate] = defaultdict(list)
            for subject, _, value in map(statement_in, self.view.quads(None, predicate)):
                found[subject].append(value)
        return self._scanned[predicate]

    @cached_property
    def _by_label(self) -> dict[str, list[NamedNode]]:
        return _grouped(self.labels.items())

    @cached_property
    def _by_other_name(self) -> dict[str, list[NamedNode]]:
        names = map(self.values, (SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel))
        return _grouped((node, name.value) for of in names for node in self.labels for name in of[node])

    @cached_property
    def _by_iri(self) -> dict[str, NamedNode]:
        return {node.value: node for node in self.labels}


def _grouped(names: Iterable[tuple[NamedNode, str]]) -> dict[str, list[NamedNode]]:
    found = defaultdict(list)
    for node, key in dict.fromkeys((node, name_key(name)) for node, name in names):
        found[key].append(node)
    return found
