"""Warns of each term that a write links to and that its vocabulary, as far as it is loaded, lacks."""

from collections import defaultdict
from collections.abc import Callable
from difflib import get_close_matches
from itertools import islice

from pyoxigraph import NamedNode

from kg.model.delta import Delta
from kg.model.graphs import ONTOLOGY
from kg.model.notation import has_scheme, written
from kg.model.settings import Settings
from kg.rdf.axioms import DECLARATIONS, PARENTS
from kg.rdf.spelling import local_name
from kg.rdf.vocabulary import KG, RDF, RDFS, SKOS
from kg.store.graph.view import GraphView

_MOST_WARNINGS = 20
_KINDS = (*DECLARATIONS, NamedNode(SKOS.IRI + "Concept"))
_DEFINING = (RDFS.label, SKOS.prefLabel, RDFS.comment, *PARENTS)


def missing_terms(view: GraphView, stated: Delta, settings: Callable[[], Settings]) -> list[str]:
    """Return the warnings. Terms that we borrow, or that were fetched singly, make no whole vocabulary."""
    linked = dict.fromkeys(term for _, _, term in stated.added_with(KG.term) if isinstance(term, NamedNode))
    unknown = [term for term in linked if not view.has(term) and not any(view.has(None, up, term) for up in PARENTS)]
    if not unknown:
        return []
    loaded = _loaded_terms(view, set(map(_namespace, unknown)), (ONTOLOGY.value, settings().ontology.endpoint))
    found = (_warning(view, term, loaded[_namespace(term)]) for term in unknown)
    warnings = list(islice(filter(None, found), _MOST_WARNINGS + 1))
    if len(warnings) > _MOST_WARNINGS:
        warnings[-1] = "there are more terms like these"
    return warnings


def _warning(view: GraphView, term: NamedNode, loaded: dict[str, NamedNode]) -> str | None:
    if not has_scheme(term.value) and not loaded:
        return f"the term {term} looks like a prefixed name, but is stored as spelt; write it without <>, or in full"
    if not loaded:
        return None
    name = local_name(term.value)[:100]
    by_case = sorted(loaded, key=lambda each: (each[:1].isupper() == name[:1].isupper(), each))
    folded = {each.casefold(): loaded[each] for each in by_case}
    lacks = f"the loaded vocabulary <{_namespace(term)}> has no term {written(term)}"
    if close := get_close_matches(name.casefold(), folded, 1, 0.7):
        return f"{lacks}; did you mean {written(folded[close[0]])}?"
    # One vocabulary often declares a few terms of another, only to link to them.
    is_defined = any(view.has(each, link) for each in loaded.values() for link in _DEFINING)
    return f"{lacks}; check its spelling, or load its definition" if is_defined else None


def _loaded_terms(
    view: GraphView, namespaces: set[str], partial: tuple[str | None, ...]
) -> dict[str, dict[str, NamedNode]]:
    """Map each of some namespaces to its terms, by their local names."""
    found: dict[str, dict[str, NamedNode]] = defaultdict(dict)
    for link, kind in (*((RDF.type, kind) for kind in _KINDS), *((link, None) for link in PARENTS)):
        for quad in view.match(None, link, kind):
            term = quad.subject
            if isinstance(term, NamedNode) and (namespace := _namespace(term)) in namespaces:
                for each in (term, quad.object) if getattr(quad.graph_name, "value", "") not in partial else ():
                    if isinstance(each, NamedNode) and _namespace(each) == namespace:
                        found[namespace][local_name(each.value)] = each
    return found


def _namespace(term: NamedNode) -> str:
    return term.value.removesuffix(local_name(term.value))
