"""Terms as people read and type them: as in Turtle, with the well-known prefixes."""

import re
from contextlib import suppress

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from kg.model.errors import BadInput
from kg.rdf.terms import Term, short
from kg.rdf.vocabulary import PREFIXES, RDF, XSD

_PROLOGUE = "".join(f"@prefix {prefix}: <{namespace}> ." for prefix, namespace in PREFIXES.items())
_LITERAL = re.compile(
    r'"(?:[^"\\]|\\.)*"(?:@[\w-]+|\^\^(?:<[^<>\s]*>|\w+:\w+))?|[+-]?[\d.]+(?:[eE][+-]?\d+)?|true|false'
)


def iri(text: str) -> NamedNode:
    """A user's text as an IRI."""
    try:
        return NamedNode(text)
    except ValueError as error:
        raise BadInput(f"{text!r} is not an IRI: {error}", "Give an absolute IRI, with spaces as %20.") from error


def written(*terms: Term | None) -> str:
    return " ".join(_written(term) for term in terms if term is not None)


def read_node(text: str) -> NamedNode:
    """`a`, a prefixed name, or an IRI with or without its angle brackets."""
    prefix, colon, local = text.partition(":")
    if colon and prefix in PREFIXES:
        return iri(PREFIXES[prefix] + local)
    return RDF.type if text == "a" else iri(text.removeprefix("<").removesuffix(">"))


def read_literal(text: str) -> Literal:
    """A literal in Turtle. Anything else is taken as plain text."""
    if _LITERAL.fullmatch(text):
        with suppress(SyntaxError):
            value = next(parse(f"{_PROLOGUE} rdf:nil rdf:value {text} .", RdfFormat.TURTLE)).object
            if isinstance(value, Literal):
                return value
    return Literal(text)


def _written(term: Term) -> str:
    if isinstance(term, NamedNode):
        return name if (name := short(term.value)) != term.value else str(term)
    if term.language or term.datatype == XSD.string:
        return str(term)
    if term.value[:1] != '"' and read_literal(term.value) == term:
        return term.value
    return f"{Literal(term.value)}^^{_written(term.datatype)}"
