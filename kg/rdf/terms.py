"""Converts RDF terms to and from Python values, and binds them into queries, which no other code may do."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from typing import TypeAlias, cast

from pyoxigraph import BlankNode, Literal, NamedNode, Quad, RdfFormat, parse

from kg.rdf.vocabulary import PREFIXES, XSD

Term: TypeAlias = NamedNode | Literal
Statement: TypeAlias = tuple[NamedNode, NamedNode, Term]
"""A stored triple. The store holds no blank nodes, since `DELETE DATA` could not name them."""
Row: TypeAlias = tuple[NamedNode, NamedNode, Term, NamedNode]
"""A stored quad as a tuple, which is far quicker to make than a Quad."""
Value: TypeAlias = str | bool | int | float | Decimal | date | datetime | time

_PARAMETER = re.compile(r"\$(\w+)")
_LOCAL_NAME = re.compile(r"[A-Za-z_][\w-]*")
_INTEGER = re.compile(r"[+-]?[0-9]{1,40}")
_FIRST = datetime.min.replace(tzinfo=timezone(timedelta(hours=14)))
_LAST = datetime.max.replace(tzinfo=timezone(timedelta(hours=-14)))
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


def statement_in(quad: Quad) -> Statement:
    return cast(Statement, (quad.subject, quad.predicate, quad.object))


def rows_of(quads: Iterable[Quad]) -> list[Row]:
    return cast(list[Row], [(quad.subject, quad.predicate, quad.object, quad.graph_name) for quad in quads])


def n_triples(statements: Iterable[tuple[Term | BlankNode, NamedNode, Term | BlankNode]]) -> str:
    return "".join(f"{subject} {predicate} {value} .\n" for subject, predicate, value in statements)


def parse_statements(text: str) -> list[Statement]:
    """Read what `n_triples` wrote."""
    return [statement_in(quad) for quad in parse(text, RdfFormat.N_TRIPLES, lenient=True)]


def zoned(when: datetime) -> datetime:
    """Put a time that has no zone in UTC."""
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def moment(when: datetime) -> Literal:
    return Literal(when.isoformat(), datatype=XSD.dateTime)


def moment_at(seconds: float) -> Literal:
    """Write seconds since 1970 in UTC or, where that would leave the years 1 to 9999, in the zone that keeps them."""
    with suppress(ValueError, OverflowError):
        return moment(datetime.fromtimestamp(seconds, UTC))
    if seconds < 0:
        return moment(_FIRST + timedelta(seconds=max(seconds - _FIRST.timestamp(), 0)))
    return moment(_LAST + timedelta(seconds=min(seconds - _LAST.timestamp(), 0)))


@lru_cache(4096)
def integer(text: str | None) -> int | None:
    """Read a count or a position. One past the 64 bits that the store computes with is not known."""
    return number if text and _INTEGER.fullmatch(text) and abs(number := int(text)) < 2**63 else None


@lru_cache(4096)
def decimal(number: float) -> Literal:
    """Write a score or a share as the store spells it."""
    return Literal(f"{number:.4f}".rstrip("0").rstrip("."), datatype=XSD.decimal)


def python_value(term: Term | BlankNode) -> Value:
    """Return the nearest Python value. An IRI, and a literal that Python has no type for, is its text."""
    if isinstance(term, Literal) and (convert := _FROM_LEXICAL.get(term.datatype.value)):
        with suppress(ValueError, ArithmeticError):
            return convert(term.value)
    return term.value


def short(text: str) -> str:
    """Write an IRI as a prefixed name, where a well-known prefix fits."""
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
