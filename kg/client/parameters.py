"""Encodes Python values as the parameters of a query."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import msgspec

from kg.client.connection import Record, name_of, record_name
from kg.model.errors import BadInput

Value: TypeAlias = str | bool | int | float | Decimal | date | timedelta | os.PathLike[str] | Record
Argument: TypeAlias = Value | Iterable[Value] | None


def encoded(key: str, value: object, resolve: Callable[[str], str], is_dataset: Callable[[], bool]) -> tuple[str, str]:
    """Return a parameter as `NAME:TYPE` and its text, or as `NAME:TYPE[]` and a JSON array.

    The type counts where the query declares none. `resolve` names a Dataset, if the query wants one.
    """
    name, _, stated = key.partition(":")

    def one(each: object) -> tuple[str, str]:
        if term := _rdf_term(each):
            return term
        if isinstance(each, str) and not (os.path.lexists(each.partition("#")[0]) and is_dataset()):
            return stated, str(each)
        if isinstance(each, str | os.PathLike) or record_name(each):
            return "dataset", resolve(name_of(each))
        return _typed(name, each)

    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable) or record_name(value):
        kind, text = one(value)
        return f"{name}:{kind}".rstrip(":"), text
    if getattr(value, "ndim", 1) != 1:
        raise BadInput(f"the parameter `{name}` cannot be a table", "Give one of its columns.")
    items = [*map(one, value)]
    kinds = {kind for kind, _ in items}
    kinds -= {"integer"} if "decimal" in kinds else {""} if kinds & {"dataset", "iri"} else set()
    if len(kinds) > 1:
        mixed = " and ".join(sorted(kind or "string" for kind in kinds))
        raise BadInput(f"the list `{name}` mixes values of the types {mixed}", "Give values of one type.")
    texts = msgspec.json.encode([text for _, text in items]).decode()
    return f"{name}:{next(iter(kinds), stated)}".rstrip(":") + "[]", texts


def _rdf_term(value: Any) -> tuple[str, str] | None:
    """Encode a term of rdflib or of Oxigraph. Whoever has one has imported its library."""
    rdflib, oxigraph = sys.modules.get("rdflib"), sys.modules.get("pyoxigraph")
    if rdflib and isinstance(value, rdflib.URIRef):
        return "iri", f"<{value}>"
    if rdflib and isinstance(value, rdflib.Literal):
        mark = f"@{value.language}" if value.language else f"^^<{value.datatype}>" if value.datatype else ""
        return "term", msgspec.json.encode(str(value)).decode() + mark
    if oxigraph and isinstance(value, oxigraph.NamedNode | oxigraph.Literal):
        return "iri" if isinstance(value, oxigraph.NamedNode) else "term", str(value)
    return None


def _typed(name: str, value: object) -> tuple[str, str]:
    if isinstance(value, bool):
        return "boolean", str(value).lower()
    if isinstance(value, Integral):
        return "integer", str(value)
    if isinstance(value, Real | Decimal):
        whole, point, fraction = f"{Decimal(str(value)):f}".partition(".")
        return "decimal", whole + point + fraction[:18]
    if isinstance(value, date):
        return "dateTime" if isinstance(value, datetime) else "date", value.isoformat()
    if isinstance(value, timedelta):
        return "duration", f"{'-' if value < timedelta() else ''}PT{abs(value).total_seconds():f}S"
    remedy = "Give a text, a number, a boolean, a date, a path, an RDF term, or a list of them."
    raise BadInput(f"the parameter `{name}` cannot be a {type(value).__name__}", remedy)
