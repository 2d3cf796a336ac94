"""Finds names that stand for nothing: misspelt terms and values, and parameters that were not given."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cache
from itertools import pairwise

from pyoxigraph import Literal, NamedNode, Variable
from rapidfuzz.distance import Postfix
from rdflib import namespace

from kg.api.hints import Hint
from kg.backend.sparql_text import tokens
from kg.explore.hints.evidence import ReadableQuads
from kg.explore.hints.model import TEXT, kind_of, model
from kg.explore.hints.patterns import PatternScope
from kg.rdf import iris
from kg.rdf.spelling import is_undeclared, local_name, mentions, nearest
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, RDF
from kg.validate.graph import shown

_VOCABULARIES = ("RDF", "RDFS", "OWL", "DCTERMS", "DCAT", "PROV", "SKOS", "FOAF")
_MOST_VALUES = 10
_LIKE_OURS = re.compile(r"https?://w3id\.org/lake-kg[/#]{1,2}\w+")
_VARIABLE = re.compile(r"[?$]\w+")


def variable_hints(text: str, scopes: list[PatternScope]) -> Iterator[Hint]:
    """Find each `$name` that was left a variable, and each variable that is selected or tested but never bound."""
    words = [found[0] if (found := _VARIABLE.match(word)) else word.upper() for word in tokens(text)]
    uses = Counter(words)
    # Some authors write every variable with $. Those that a query selects or assigns are no parameters.
    own = {word for previous, word in pairwise(words) if previous in ("AS", "VALUES")}
    own |= set(words[: words.index("{")] if "{" in words else ())
    has_both_signs = any(word[0] == "?" and word[1:] for word in words)
    compared = {node for scope in scopes for pair in (*scope.comparisons, scope.texts) for node in pair}
    bindable = {word[1:] for word in _VARIABLE.findall(text[text.find("{") : text.rfind("}")])}
    bindable |= {word[1:] for previous, word in pairwise(words) if previous == "AS"}
    selected = words[words.index("SELECT") : words.index("{")] if "SELECT" in words and "{" in words else []
    for word in filter(_VARIABLE.fullmatch, uses):
        name = word[1:]
        is_blank = word in selected and name not in bindable
        is_unbound = uses[f"?{name}"] + uses[f"${name}"] == 1 and any(
            isinstance(node, Variable) and node.value == name for node in compared
        )
        if word[0] == "$" and (is_unbound or is_blank or (has_both_signs and word not in own and not uses[f"?{name}"])):
            remedy = f"Declare it with `# @param {name} TYPE` and give it a value, or write ?{name} for a variable."
            yield Hint("parameter", f"The parameter {word} was never given. {remedy}")
        elif is_unbound or is_blank:
            near = get_close_matches(word, [each for each in uses if each[0] == "?" and each != word], 1)
            remedy = f" Did you mean {near[0]}?" if near else ""
            effect = "it stays empty" if is_blank else "its FILTER is never true"
            yield Hint("value", f"No pattern gives {word} a value, so {effect}.{remedy}")


def name_hints(scope: PatternScope, parameters: Mapping[Term, str], evidence: ReadableQuads) -> Iterator[Hint]:
    listed = (
        each._replace(value=term) for each in scope.patterns for term in scope.values.get(each.value, [])[:_MOST_VALUES]
    )
    for pattern in (*scope.patterns, *listed):
        subject, predicate, value = pattern
        yield from _term_hints(predicate, evidence, is_class=False)
        if predicate == RDF.type and isinstance(value, NamedNode):
            yield from _term_hints(value, evidence, is_class=True)
        if isinstance(subject, NamedNode):
            yield from _absent(subject, predicate, parameters, evidence, is_subject=True)
        is_text = isinstance(value, Literal) and kind_of(value) == model().kinds.get(predicate, TEXT) == TEXT
        if not isinstance(value, Variable) and (is_text or isinstance(value, NamedNode)):
            yield from _absent(value, predicate, parameters, evidence, is_subject=False)
    for node in (*scope.starts, *scope.ends):
        yield from _absent(node, None, parameters, evidence, is_subject=node in scope.starts)


def _term_hints(term: NamedNode, evidence: ReadableQuads, *, is_class: bool) -> Iterator[Hint]:
    """Report a term that its vocabulary lacks, or a property and a class that are taken for each other."""
    if (meant := _misspelt(term, is_class)) and not evidence.mentions(term):
        yield Hint("term", f"{shown(term)} is not a term of its vocabulary. Did you mean {shown(meant)}?")
    elif term in (terms := _vocabulary_of(term)) and _is_class(term) != is_class:
        other = next((each for each in terms if each != term and each.value.lower() == term.value.lower()), None)
        if other and not (evidence.has(None, RDF.type, term) if is_class else evidence.has(None, term)):
            kind = "a property, not a class" if is_class else "a class, not a property"
            yield Hint("term", f"{shown(term)} is {kind}. Did you mean {shown(other)}?")


def _absent(
    term: Term,
    predicate: NamedNode | None,
    parameters: Mapping[Term, str],
    evidence: ReadableQuads,
    *,
    is_subject: bool,
) -> Iterator[Hint]:
    """Report a term that the catalog lacks, if it is a parameter's, a subject, or close to one that is there."""
    is_iri = isinstance(term, NamedNode)
    if is_iri and (is_undeclared(term.value) or term.value in mentions()):
        return
    if evidence.mentions(term) if is_iri else evidence.has(None, predicate, term):
        return
    if predicate == RDF.type and not is_subject and term not in parameters:
        return
    others: list[object] = []
    if predicate:
        others += [quad.subject if is_subject else quad.object for quad in evidence.sample(None, predicate)]
    if is_iri and predicate and not is_subject:
        for kind in model().ranges.get(predicate, ()):
            others += [quad.subject for quad in evidence.sample(None, RDF.type, kind)]
    meant = evidence.located(term.value) if is_iri else None
    meant = meant or nearest_value(term, (each for each in others if isinstance(each, type(term))))
    if not meant and isinstance(term, NamedNode) and (is_subject or not predicate):
        meant = nearest_value(term, _places_around(term, evidence))
    remedy = f" Did you mean {shown(meant)}?" if meant else ""
    cause = (
        f"Nothing has {shown(predicate)} {shown(term)}"
        if predicate and not is_iri
        else f"Nothing is named {shown(term)}"
    )
    if term in parameters:
        yield Hint("parameter", f"{cause}, which was given as ${parameters[term]}.{remedy}")
    elif meant or is_subject:
        yield Hint("value", f"{cause}.{remedy}")


def _places_around(node: NamedNode, evidence: ReadableQuads) -> list[NamedNode]:
    """List the columns and tables of the file that a node lies in or, if that has none, the Datasets."""
    owner, file = iris.owner_of(node), NamedNode(iris.location_of(node))
    parts: list[object] = [quad.object for quad in evidence.sample(owner, KG.column)]
    parts = parts or [quad.subject for quad in evidence.sample(None, KG.partOf, file)]
    found = parts or [quad.subject for quad in evidence.sample(None, KG.path)]
    return [each for each in found if isinstance(each, NamedNode)]


def nearest_value(term: Term, others: Iterable[Term]) -> Term | None:
    """Find a term that is spelt alike. An IRI, or a path, may also lie in another folder; the likest end wins."""

    def key(each: Term) -> str:
        return (local_name(each.value) if isinstance(each, NamedNode) else each.value)[:200].lower()

    alike = sorted(set(others), key=lambda each: (Postfix.similarity(each.value, term.value), str(each)))
    spellings = {key(each): each for each in alike}
    if close := nearest(key(term), spellings, 0.8):
        return spellings[close]
    return next((each for each in alike if each.value.endswith(f"/{term.value}")), None)


def _misspelt(term: NamedNode, is_class: bool) -> Term | None:
    """Suggest a term for one that a well-known vocabulary lacks, or whose namespace is nearly ours."""
    if _LIKE_OURS.fullmatch(term.value) and not term.value.startswith(KG.IRI):
        return NamedNode(ours) if (ours := KG.IRI + local_name(term.value)) in mentions() else None
    terms = _vocabulary_of(term)
    if not terms or term in terms or term.value in mentions():
        return None
    known = [NamedNode(iri) for iri in mentions() if iri != KG.IRI]
    fitting = ([each for each in some if _is_class(each) == is_class] for some in (terms, known))
    return next(filter(None, (nearest_value(term, some) for some in (*fitting, terms))), None)


def _is_class(term: NamedNode) -> bool:
    """Go by the capital, as all the well-known vocabularies do."""
    return local_name(term.value)[:1].isupper()


def _vocabulary_of(term: NamedNode) -> frozenset[NamedNode]:
    return _vocabularies().get(term.value.removesuffix(local_name(term.value)), frozenset())


@cache
def _vocabularies() -> dict[str, frozenset[NamedNode]]:
    known = (getattr(namespace, name) for name in _VOCABULARIES)
    return {str(each): frozenset(NamedNode(str(term)) for term in dir(each)) for each in known}
