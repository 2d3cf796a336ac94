"""Warns of each term that a write links to and that its vocabulary, as far as it is loaded, lacks."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from difflib import get_close_matches
from itertools import islice

from pyoxigraph import NamedNode

from kg.model.delta import Delta
from kg.model.graphs import ONTOLOGY
from kg.model.notation import has_scheme, written
from kg.model.settings import Settings
from kg.rdf.axioms import DECLARATIONS, PARENTS, VOCABULARIES
from kg.rdf.spelling import local_name
from kg.rdf.vocabulary import KG, PREFIXES, RDF, RDFS, SKOS
from kg.store.graph.view import GraphView

_MOST_WARNINGS = 20
_KINDS = (*DECLARATIONS, NamedNode(SKOS.IRI + "Concept"))
_DEFINING = (RDFS.label, SKOS.prefLabel, RDFS.comment, *PARENTS)
_PAGES = {
    "dbr": re.compile(r"(?:https?://dbpedia\.org/page|https://dbpedia\.org/resource)/(.+)"),
    "dbo": re.compile(r"https://dbpedia\.org/ontology/(.+)"),
    "wd": re.compile(r"(?:https?://www\.wikidata\.org/wiki|https://www\.wikidata\.org/entity)/(Q\d+)"),
}
"""What a browser's address bar shows for a term. No other data uses that address, so it links to nothing."""


def missing_terms(view: GraphView, stated: Delta, settings: Callable[[], Settings]) -> list[str]:
    """Return the warnings. Terms that we borrow, or that were fetched singly, make no whole vocabulary."""
    linked = dict.fromkeys(term for _, _, term in stated.added_with(KG.term) if isinstance(term, NamedNode))
    unknown = [term for term in linked if not view.has(term) and not any(view.has(None, up, term) for up in PARENTS)]
    if not unknown:
        return []
    loaded = _Vocabularies(view, (ONTOLOGY.value, settings().ontology.endpoint))
    warnings = list(islice(filter(None, map(loaded.warning, unknown)), _MOST_WARNINGS + 1))
    if len(warnings) > _MOST_WARNINGS:
        warnings[-1] = "there are more terms like these"
    return warnings


class _Vocabularies:
    """Holds the loaded terms of each namespace, by their local names."""

    def __init__(self, view: GraphView, partial: tuple[str | None, ...]) -> None:
        self._view = view
        self._terms: dict[str, dict[str, NamedNode]] = defaultdict(dict)
        self._counts: dict[object, Counter[str]] = defaultdict(Counter)
        for link, kind in (*((RDF.type, kind) for kind in _KINDS), *((link, None) for link in PARENTS)):
            for quad in view.match(None, link, kind):
                if isinstance(term := quad.subject, NamedNode) and getattr(quad.graph_name, "value", "") not in partial:
                    self._counts[quad.graph_name][namespace := _namespace(term)] += 1
                    for each in (term, quad.object):
                        if isinstance(each, NamedNode) and _namespace(each) == namespace:
                            self._terms[namespace][local_name(each.value)] = each

    def warning(self, term: NamedNode) -> str | None:
        for prefix, page in _PAGES.items():
            if found := page.fullmatch(term.value):
                return f"{term} is the address of a web page; the term is {prefix}:{found[1]}"
        if term.value in PREFIXES.values():
            return f"{term} is a whole vocabulary; add the name of one of its terms"
        if not (loaded := self._terms.get(namespace := _namespace(term))):
            spelt = f"the term {term} looks like a prefixed name, but is stored as spelt; give the whole IRI"
            return None if has_scheme(term.value) else spelt
        name, is_whole = local_name(term.value)[:100], self._is_whole(namespace)
        by_case = sorted(loaded, key=lambda each: (each[:1].isupper() == name[:1].isupper(), each))
        folded = {each.casefold(): loaded[each] for each in by_case}
        lacks = f"the loaded vocabulary <{namespace}> has no term {written(term)}"
        if close := get_close_matches(name.casefold(), folded, 1, 0.7 if is_whole else 0.85):
            return f"{lacks}; did you mean {written(folded[close[0]])}?"
        return f"{lacks}; check its spelling, or load its definition" if is_whole else None

    def _is_whole(self, namespace: str) -> bool:
        """Tell a vocabulary from the few of its terms that another declares, only to link to them."""
        if namespace in VOCABULARIES:
            return any(4 * counts[namespace] >= counts.total() for counts in self._counts.values())
        return any(self._view.has(term, link) for term in self._terms[namespace].values() for link in _DEFINING)


def _namespace(term: NamedNode) -> str:
    return term.value.removesuffix(local_name(term.value))
