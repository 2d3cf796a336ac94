"""The SHACL vocabulary, and the check that a term in `kg:` exists."""

from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache

from pyoxigraph import NamedNode

from kg.rdf.ontology import ontology
from kg.rdf.terms import short
from kg.rdf.vocabulary import KG, PREFIXES
from kg.validate.graph import Node

SHACL = PREFIXES["sh"]
_LONGEST_SHOWN = 120


@cache
def sh(name: str) -> NamedNode:
    """A function and not a namespace, since `class`, `in`, `or` and `not` are SHACL's names too."""
    return NamedNode(SHACL + name)


def shown(node: Node) -> str:
    """A term as it would be written in Turtle, with control characters escaped."""
    if isinstance(node, NamedNode):
        return name if (name := short(node.value)) != node.value else str(node)
    text = str(node).replace(f"^^<{PREFIXES['xsd']}", "^^xsd:")
    text = text.removesuffix(">") if '"^^xsd:' in text else text
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."


def is_unknown(node: Node) -> bool:
    return isinstance(node, NamedNode) and node.value.startswith(KG.IRI) and node.value not in _defined()


def suggestion(term: Node) -> str:
    """What to write in place of an unknown term."""
    name = term.value.removeprefix(KG.IRI)
    guess = nearest(name, (each.removeprefix(KG.IRI) for each in _defined()))
    return f"did you mean kg:{guess}?" if guess else "use a term of /ontology, or a namespace of your own"


def nearest(name: str, names: Iterable[str]) -> str | None:
    """Case is ignored, except to choose between such as `Domain` and `domain`."""
    alike_last = sorted(names, key=lambda each: each[:1].isupper() == name[:1].isupper())
    spellings = {each.lower(): each for each in alike_last}
    return next((spellings[match] for match in get_close_matches(name.lower()[:100], spellings, 1)), None)


@cache
def _defined() -> frozenset[str]:
    subjects = (triple.subject.value for triple in ontology().triples if isinstance(triple.subject, NamedNode))
    return frozenset([KG.IRI, *(name for name in subjects if name.startswith(KG.IRI))])
