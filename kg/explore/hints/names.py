"""Finds names that stand for nothing: misspelt terms and values, and parameters that were not given."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from itertools import pairwise

from pyoxigraph import Literal, NamedNode, Variable
from rdflib import namespace

from kg.api.hints import Hint
from kg.backend.sparql_text import tokens
from kg.explore.hints.evidence import ReadableQuads
from kg.explore.hints.model import TEXT, kind_of, model
from kg.explore.hints.patterns import Pattern, PatternScope
from kg.rdf.spelling import is_undeclared, local_name, mentions, nearest
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, RDF
from kg.validate.graph import shown

_VOCABULARIES = ("RDF", "RDFS", "OWL", "DCTERMS", "DCAT", "PROV", "SKOS", "FOAF")
_MOST_VALUES = 10
_LIKE_OURS = re.compile(r"https?://w3id\.org/lake-kg[/#]{1,2}\w+")
_VARIABLE = re.compile(r"[?$]\w+")


def variable_hints(text: str, scopes: list[PatternScope]) -> Iterator[Hint]:
    """Find each `$name` that was left a variable, and each variable that only a FILTER names."""
    words = [found[0] if (found := _VARIABLE.match(word)) else word.upper() for word in tokens(text)]
    uses = Counter(words)
    # Some authors write every variable with $. Those that a query selects or assigns are no parameters.
    own = {word for previous, word in pairwise(words) if previous in ("AS", "VALUES")}
    own |= set(words[: words.index("{")] if "{" in words else ())
    has_both_signs = any(word[0] == "?" and word[1:] for word in words)
    compared = {node for scope in scopes for pair in (*scope.comparisons, scope.texts) for node in pair}
    for word in filter(_VARIABLE.fullmatch, uses):
        name = word[1:]
        is_unbound = uses[f"?{name}"] + uses[f"${name}"] == 1 and any(
            isinstance(node, Variable) and node.value == name for node in compared
        )
        if word[0] == "$" and (is_unbound or (has_both_signs and word not in own and not uses[f"?{name}"])):
            remedy = f"Declare it with `# @param {name} TYPE` and give it a value, or write ?{name} for a variable."
            yield Hint("parameter", f"The parameter {word} was never given. {remedy}")
        elif is_unbound:
            near = get_close_matches(word, [each for each in uses if each[0] == "?" and each != word], 1)
            remedy = f" Did you mean {near[0]}?" if near else ""
            yield Hint("value", f"No pattern gives {word} a value, so its FILTER is never true.{remedy}")


def name_hints(scope: PatternScope, parameters: Mapping[Term, str], evidence: ReadableQuads) -> Iterator[Hint]:
    listed = (
        each._replace(value=term) for each in scope.patterns for term in scope.values.get(each.value, [])[:_MOST_VALUES]
    )
    for pattern in (*scope.patterns, *listed):
        subject, predicate, value = pattern
        for term in (predicate, *([value] if predicate == RDF.type else [])):
            if isinstance(term, NamedNode) and (meant := _misspelt(term)) and not evidence.mentions(term):
                yield Hint("term", f"{shown(term)} is not a term of its vocabulary. Did you mean {shown(meant)}?")
        if isinstance(subject, NamedNode):
            yield from _absent(subject, pattern, parameters, evidence)
        is_text = isinstance(value, Literal) and kind_of(value) == model().kinds.get(predicate, TEXT) == TEXT
        if not isinstance(value, Variable) and (is_text or isinstance(value, NamedNode)):
            yield from _absent(value, pattern, parameters, evidence)


def _absent(term: Term, pattern: Pattern, parameters: Mapping[Term, str], evidence: ReadableQuads) -> Iterator[Hint]:
    """Report a term that the catalog lacks, if it is a parameter's, a subject, or close to one that is there."""
    is_iri, is_subject = isinstance(term, NamedNode), term == pattern.subject
    if is_iri and (is_undeclared(term.value) or term.value in mentions()):
        return
    if evidence.mentions(term) if is_iri else evidence.has(None, pattern.predicate, term):
        return
    if pattern.predicate == RDF.type and not is_subject and term not in parameters:
        return
    quads = evidence.sample(None, pattern.predicate)
    others: list[object] = [quad.subject if is_subject else quad.object for quad in quads]
    if is_iri and not is_subject:
        for kind in model().ranges.get(pattern.predicate, ()):
            others += [quad.subject for quad in evidence.sample(None, RDF.type, kind)]
    meant = nearest_value(term, (each for each in others if isinstance(each, type(term))))
    remedy = f" Did you mean {shown(meant)}?" if meant else ""
    cause = f"Nothing is named {shown(term)}" if is_iri else f"Nothing has {shown(pattern.predicate)} {shown(term)}"
    if term in parameters:
        yield Hint("parameter", f"{cause}, which was given as ${parameters[term]}.{remedy}")
    elif meant or is_subject:
        yield Hint("value", f"{cause}.{remedy}")


def nearest_value(term: Term, others: Iterable[Term]) -> Term | None:
    """Find a term that is spelt alike. An IRI, or a path, may also lie in another folder."""

    def key(each: Term) -> str:
        return (local_name(each.value) if isinstance(each, NamedNode) else each.value)[:200].lower()

    alike = sorted(set(others), key=str)
    spellings = {key(each): each for each in alike}
    if close := nearest(key(term), spellings, 0.8):
        return spellings[close]
    return next((each for each in alike if each.value.endswith(f"/{term.value}")), None)


def _misspelt(term: NamedNode) -> Term | None:
    """Suggest a term for one that a well-known vocabulary lacks, or whose namespace is nearly ours."""
    if _LIKE_OURS.fullmatch(term.value) and not term.value.startswith(KG.IRI):
        return NamedNode(ours) if (ours := KG.IRI + local_name(term.value)) in mentions() else None
    terms = _vocabularies().get(term.value.removesuffix(local_name(term.value)), frozenset())
    if not terms or term in terms or term.value in mentions():
        return None
    known = (NamedNode(iri) for iri in mentions() if iri != KG.IRI)
    return nearest_value(term, terms) or nearest_value(term, known)


@cache
def _vocabularies() -> dict[str, frozenset[NamedNode]]:
    known = (getattr(namespace, name) for name in _VOCABULARIES)
    return {str(each): frozenset(NamedNode(str(term)) for term in dir(each)) for each in known}
