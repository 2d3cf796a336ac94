"""Whether a literal fits its datatype, and how two compare."""

import logging
import re
import warnings
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from pyoxigraph import Literal

from kg.rdf.terms import python_value
from kg.rdf.vocabulary import RDF, XSD
from kg.validate.graph import Node

_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_DECIMAL = r"[+-]?[0-9]{1,40}(\.[0-9]{1,400})?"
_PLAINLY_RIGHT = {
    XSD.IRI + name: re.compile(pattern)
    for name, pattern in {
        "integer": r"[+-]?[0-9]{1,40}",
        "long": r"[+-]?[0-9]{1,18}",
        "int": r"[+-]?[0-9]{1,9}",
        "nonNegativeInteger": r"[0-9]{1,40}",
        "decimal": _DECIMAL,
        "double": _DECIMAL + r"([eE][+-]?[0-9]{1,2})?",
        "float": _DECIMAL + r"([eE][+-]?[0-9]{1,2})?",
        "boolean": "true|false|0|1",
        "date": _DAY,
        "dateTime": _DAY + r"T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]+)?(Z|[+-][0-9]{2}:[0-9]{2})?",
    }.items()
}
_TEXT = (XSD.IRI + "string", XSD.IRI + "anyURI", RDF.IRI + "langString")


def is_well_formed(literal: Literal) -> bool:
    return _value(literal) is not None


def compare(left: Node, right: Node) -> int | None:
    """Negative, zero or positive; `None` where SPARQL's `<` has no answer, as between a number and a date."""
    if not (isinstance(left, Literal) and isinstance(right, Literal)):
        return None
    one, other = _value(left), _value(right)
    if one is None or other is None or _kind(left, one) != _kind(right, other):
        return None
    try:
        return -1 if one < other else 1 if one > other else 0 if one == other else None
    except (TypeError, ArithmeticError):
        return None


def _kind(literal: Literal, value: object) -> object:
    return "number" if type(value) in (int, float, Decimal) else literal.datatype


def _value(literal: Literal) -> Any:
    """`None` if it is ill-formed. The usual spellings are read here, and rdflib has the last word on all others."""
    datatype, text = literal.datatype.value, literal.value
    if datatype in _TEXT:
        return text
    if (pattern := _PLAINLY_RIGHT.get(datatype)) and pattern.fullmatch(text):
        if datatype.endswith(("#long", "#int", "#nonNegativeInteger")):
            return int(text)
        if isinstance(value := python_value(literal), int | float | Decimal | date | datetime):
            return value
    return _value_by_rdflib(text, datatype)


def _value_by_rdflib(text: str, datatype: str) -> Any:
    import rdflib

    # It would print a traceback for each ill-formed literal, which the refusal names anyway.
    logging.getLogger("rdflib.term").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "Parsing weird boolean")
    read = rdflib.Literal(text, datatype=datatype, normalize=False)
    return None if read.ill_typed else text if read.value is None else read.value
