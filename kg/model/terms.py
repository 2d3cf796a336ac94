"""RDF terms to and from Python values, and the one way that a value enters a query."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import TypeAlias

from pyoxigraph import BlankNode, Literal, NamedNode

from kg.model.errors import BadInput
from kg.model.vocabulary import PREFIXES, XSD

Term: TypeAlias = NamedNode | Literal
Statement: TypeAlias = tuple[NamedNode, NamedNode, Term]
"""A stored triple. The store holds no blank nodes, since `DELETE DATA` could not name them."""
Value: TypeAlias = str | bool | int | float | Decimal | date | datetime | time

_PARAMETER = re.compile(r"\$(\w+)")
_LOCAL_NAME = re.compile(r"[A-Za-z_][\w-]*")
_FROM_LEXICAL: dict[str, Callable[[str], Value]] = {
    XSD.IRI + "integer": int,
    XSD.IRI + "decimal": Decimal,
    XSD.IRI + "double": float,
    XSD.IRI + "float": float,
    XSD.IRI + "boolean": lambda text: text in ("true", "1"),
    XSD.IRI + "date": date.fromisoformat,
    XSD.IRI + "dateTime": datetime.fromisoformat,
    XSD.IRI + "time": time.fromisoformat,
}


def iri(text: str) -> NamedNode:
    """A user's text as an IRI."""
    try:
        return NamedNode(text)
    except ValueError as error:
        raise BadInput(f"{text!r} is not an IRI: {error}", "Give an absolute IRI, with spaces as %20.") from error


def moment(when: datetime) -> Literal:
    return Literal(when.isoformat(), datatype=XSD.dateTime)


def python_value(term: Term | BlankNode) -> Value:
    """The nearest Python value. An IRI, and a literal that Python has no type for, is its text."""
    if isinstance(term, Literal) and (convert := _FROM_LEXICAL.get(term.datatype.value)):
        with suppress(ValueError, ArithmeticError):
            return convert(term.value)
    return term.value


def short(text: str) -> str:
    """An IRI as a prefixed name, where a well-known prefix fits."""
    for prefix, namespace in PREFIXES.items():
        if text.startswith(namespace) and _LOCAL_NAME.fullmatch(text, len(namespace)):
            return f"{prefix}:{text[len(namespace) :]}"
    return text


def bind(query: str, **values: Term | Iterable[Term]) -> str:
    """Replace each `$name` of a built-in query with a serialised term, or with several for a VALUES clause."""

    def serialised(parameter: re.Match[str]) -> str:
        value = values.get(parameter[1])
        if value is None:
            return parameter[0]
        return str(value) if isinstance(value, NamedNode | Literal) else " ".join(map(str, value))

    return _PARAMETER.sub(serialised, query)
