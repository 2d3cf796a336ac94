"""The terms of one run's metadata. A namespace that arrives after its terms renames them."""

import re
from collections.abc import Mapping
from contextlib import suppress

from pyoxigraph import NamedNode

from kg.ingest.traces.facts import TraceFacts, part
from kg.rdf import iris
from kg.rdf.terms import statement_in
from kg.rdf.vocabulary import DCAT, DCT, KG, OWL, PREFIXES, PROV, PROVONE, RDF, RDFS, SKOS, SPROV

_IRI = re.compile(r"[A-Za-z][\w+.-]*://|urn:")
_OURS = (*(each.IRI for each in (KG, RDF, RDFS, OWL, PROV, PROVONE, SPROV, SKOS, DCT, DCAT)), PREFIXES["sh"])
"""Shapes and rules give these a meaning that a granule's values need not fit."""


class Terms:
    def __init__(self, facts: TraceFacts, run: NamedNode, declared: list[Mapping[str, str]]) -> None:
        self._facts, self._run = facts, run
        self._known: dict[str, NamedNode] = {}
        for prefix, namespace in {pair for each in declared for pair in each.items() if all(pair)}:
            self._note(KG.namespace, part(run, "namespace", prefix), prefix, namespace)
        if any(declared):
            self._rename()

    def of(self, term: str) -> NamedNode:
        if term not in self._known:
            node = self._known[term] = self._resolve(term)
            self._note(KG.metadataTerm, part(self._run, "term", term), term, node.value)
        return self._known[term]

    def _note(self, link: NamedNode, facet: NamedNode, key: str, value: str) -> None:
        self._facts.add(self._run, link, self._facts.new(facet, KG.Facet))
        self._facts.add(facet, KG.key, key)
        self._facts.add(facet, KG.value, value)

    def _resolve(self, term: str) -> NamedNode:
        prefix, colon, name = term.partition(":")
        declared = self._facts.one(part(self._run, "namespace", prefix), KG.value) if colon else None
        namespace = declared.value if declared else PREFIXES.get(prefix) if colon else None
        whole = term if _IRI.match(term) else namespace and namespace + name
        if whole and not whole.startswith(_OURS):
            with suppress(ValueError):
                return NamedNode(whole)
        return iris.named("term", term)

    def _rename(self) -> None:
        facts = self._facts
        for facet in facts.view.nodes(self._run, KG.metadataTerm):
            for key, held in zip(facts.stored(facet, KG.key), facts.stored(facet, KG.value), strict=False):
                if (new := self.of(key.value)).value == held.value:
                    continue
                facts.withdraw(facet, KG.value, held)
                old = NamedNode(held.value)
                uses = [*facts.view.quads(None, old), *facts.view.quads(None, None, old)]
                for subject, predicate, value in map(statement_in, uses):
                    if iris.owner_of(subject) == self._run:
                        facts.withdraw(subject, predicate, value)
                        facts.add(subject, new if predicate == old else predicate, new if value == old else value)
