"""Finds what a misspelt name may have meant, and the terms of our namespace that the ontology does not declare."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache, cached_property
from typing import TypeVar

from pyoxigraph import Literal, NamedNode
from rapidfuzz import process, utils
from rapidfuzz.distance import OSA

from kg.rdf.ontology import ontology
from kg.rdf.terms import short
from kg.rdf.vocabulary import FUNCTIONS, KG, RDF, RDFS

_FUNCTIONS = tuple(KG.IRI + name for name in FUNCTIONS.__annotations__)
Named = TypeVar("Named")


class Names(dict[str, Named]):
    """Finds names by likeness. Letter case is no difference, nor is `_` from a space."""

    @cached_property
    def _spellings(self) -> tuple[list[str], list[str]]:
        return list(self), list(map(utils.default_process, self))

    def like(self, name: str) -> list[str]:
        """List the names within a slip or two of one, nearest first."""
        (names, plain), length = self._spellings, len(name.rpartition(".")[0] or name)
        slips = 0 if length < 4 else 1 if length < 8 else 2
        hits = process.extract(utils.default_process(name), plain, scorer=OSA.distance, score_cutoff=slips, limit=None)
        return [names[at] for _, _, at in sorted(hits, key=lambda hit: (hit[1], names[hit[2]] != name))]


def nearest(name: str, names: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Find a name within a slip or two of one, or else the closest that shares `cutoff` of its letters, in any case."""
    spellings = Names({each.lower(): each for each in names})
    close = spellings.like(word := name.lower()[:200]) or get_close_matches(word, spellings, 1, cutoff)
    return spellings[close[0]] if close else None


def is_undeclared(iri: str) -> bool:
    return iri.startswith(KG.IRI) and iri not in (KG.IRI, *_FUNCTIONS) and iri not in mentions()


def describe_undeclared(iri: str) -> tuple[str, str]:
    """Return what is wrong with an undeclared term, and the remedy."""
    remedy = suggestion(iri)
    sentence = remedy[0].upper() + remedy[1:] + ("" if remedy.endswith("?") else ".")
    return f"{short(iri)[:100]} is not a term of the ontology", sentence


def suggestion(iri: str) -> str:
    """Say what to write in place of an undeclared term."""
    if meant := likely_terms(iri):
        return f"did you mean {' or '.join(map(short, meant))}?"
    return "use a term of /ontology, or a namespace of your own"


def likely_terms(iri: str) -> list[str]:
    """Suggest declared terms: by spelling, or else by the words that define them, as `Table` leads to `kg:Dataset`."""
    name = local_name(iri)[:100]
    word = name.lower()
    every = sorted([*_definitions(), *_FUNCTIONS], key=lambda each: (each.startswith(KG.IRI), mentions()[each]))
    alike = [each for each in every if local_name(each)[:1].isupper() == name[:1].isupper()]

    def spelt(terms: list[str], cutoff: float) -> list[str]:
        names = {local_name(each).lower(): each for each in terms}
        return [names[match] for match in get_close_matches(word, names, 1, cutoff)]

    stem = re.escape(word.removesuffix("s"))
    central = sorted(alike, key=lambda each: -mentions()[each])
    named = [each for each in central if re.match(rf"(?i:{stem})[A-Z]", local_name(each))]
    defined = [each for each in central if re.search(rf"\b{stem}s?\b", _definitions().get(each, ""))]
    guesses = list(dict.fromkeys([*defined[:1], *spelt(every, 1), *named[:1]]))[:2]
    close = spelt(alike, 0.82)
    if close and not close[0].startswith(KG.IRI):  # ours in another case is likelier than another vocabulary's
        close = spelt([each for each in every if each.startswith(KG.IRI)], 1) or close
    return close or guesses or spelt(every, 0.65)


def local_name(iri: str) -> str:
    return iri[max(map(iri.rfind, "#/:")) + 1 :]


@cache
def mentions() -> Counter[str]:
    """Count how often the ontology names each term, which tells how central the term is."""
    return Counter(term.value for triple in ontology().triples for term in triple if isinstance(term, NamedNode))


@cache
def _definitions() -> dict[str, str]:
    """Map each term to the words that define it. Those of a property mostly speak of other things, and are left out."""
    found = {RDFS.label.value: "name", RDF.type.value: "class"}
    for subject, predicate, value in ontology().triples:
        if predicate == RDFS.comment and isinstance(subject, NamedNode) and isinstance(value, Literal):
            found.setdefault(subject.value, value.value.lower() if local_name(subject.value)[:1].isupper() else "")
    return found
