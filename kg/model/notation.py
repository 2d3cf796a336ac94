"""Terms as people read and type them: as in Turtle, with the well-known prefixes."""

import re
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches

from pyoxigraph import Literal, NamedNode, RdfFormat, parse

from kg.model.errors import BadInput
from kg.rdf.terms import Term, short
from kg.rdf.vocabulary import PREFIXES, RDF, XSD

_PROLOGUE = "".join(f"@prefix {prefix}: <{namespace}> ." for prefix, namespace in PREFIXES.items())
_LITERAL = re.compile(
    r'"(?:[^"\\]|\\.)*"(?:@[\w-]+|\^\^(?:<[^<>\s]*>|\w+:\w+))?|[+-]?[\d.]+(?:[eE][+-]?\d+)?|true|false'
)
_WHOLE_IRI = re.compile(
    r"[^:]*+:/|geo:[-\d]|(?:urn|tag|info|doi|hdl|ark|oai|lsid|isbn|issn|uuid|did|ni|cid|mid|mailto|tel|sms|sips?|xmpp"
    r"|acct|news|data|magnet|jar|jdbc|arn|pkg|swh|s3[an]?|gs):",
    re.IGNORECASE,
)
"""A slash after the colon tells a scheme from a prefix. The schemes that need none are listed."""
_OTHER_PREFIXES = {"dbpedia": ["dbr", "dbo"], "dbpedia-owl": ["dbo"], "wikidata": ["wd"], "sdo": ["schema"]}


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


def read_term(text: str, is_known: Callable[[NamedNode], bool] = lambda _: False) -> NamedNode:
    """Read as `read_node` does, but refuse an unknown prefix, unless the IRI of that very spelling `is_known`."""
    prefix, colon, local = text.partition(":")
    if not colon or prefix in PREFIXES or text.startswith("<") or has_scheme(text):
        return read_node(text)
    with suppress(ValueError):
        if is_known(node := NamedNode(text)):
            return node
    close = _OTHER_PREFIXES.get(prefix.lower()) or get_close_matches(prefix.lower()[:100], PREFIXES, 1)
    guess = f"Did you mean {' or '.join(f'{each}:{local}' for each in close)}? " if close else ""
    remedy = f"{guess}Give the whole IRI, in <> if its scheme is a rare one, or use one of {', '.join(PREFIXES)}."
    raise BadInput(f"the prefix {prefix!r} of {text} is not known", remedy)


def has_scheme(text: str) -> bool:
    """Tell a whole IRI, such as `urn:x:a` or `s3://lake`, from a prefixed name, which is also a well-formed one."""
    return bool(_WHOLE_IRI.match(text))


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
