"""RDF terms to and from Python values, and the one way that a value enters a query."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import TypeAlias, cast

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Store

from kg.rdf.vocabulary import PREFIXES, XSD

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
_SHORT_FRACTION = re.compile(r"(?=.{,15}$)(?!-0$)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_AS_STORED = {
    NamedNode(XSD.IRI + "integer"): re.compile("0|-?[1-9][0-9]*"),
    XSD.decimal: _SHORT_FRACTION,
    NamedNode(XSD.IRI + "double"): _SHORT_FRACTION,
    NamedNode(XSD.IRI + "date"): re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}"),
}
"""Spellings that Oxigraph leaves as they are."""


def zoned(when: datetime) -> datetime:
    """A time without a zone is in UTC."""
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def moment(when: datetime) -> Literal:
    return Literal(when.isoformat(), datatype=XSD.dateTime)


def canonical(value: Term) -> Term:
    """A term as Oxigraph will give it back, which turns "01" into "1" and `xsd:int` into `xsd:integer`."""
    if isinstance(value, NamedNode) or (datatype := value.datatype) == XSD.string or value.language:
        return value
    if (plain := _AS_STORED.get(datatype)) and plain.fullmatch(value.value):
        return value
    return _stored_form(value)


@lru_cache(4096)
def _stored_form(value: Literal) -> Term:
    scratch = Store()
    scratch.add(Quad(XSD.string, XSD.string, value))
    return cast(Term, next(iter(scratch)).object)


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
