"""Spells literals as Oxigraph stores them, so that they can be compared with stored ones."""

import re
from functools import lru_cache
from typing import cast

from pyoxigraph import Literal, NamedNode, Quad, Store

from kg.rdf.terms import Term
from kg.rdf.vocabulary import XSD

_SHORT_FRACTION = re.compile(r"(?=.{,15}$)(?!-0$)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_AS_STORED = {
    NamedNode(XSD.IRI + "integer"): re.compile("0|-?[1-9][0-9]*"),
    XSD.decimal: _SHORT_FRACTION,
    NamedNode(XSD.IRI + "double"): _SHORT_FRACTION,
    NamedNode(XSD.IRI + "date"): re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}"),
}
"""Spellings that Oxigraph leaves as they are."""


def canonical(value: Term) -> Term:
    """Return a term as Oxigraph will give it back: it turns "01" into "1" and `xsd:int` into `xsd:integer`."""
    if isinstance(value, NamedNode) or (datatype := value.datatype) == XSD.string or value.language:
        return value
    if (plain := _AS_STORED.get(datatype)) and plain.fullmatch(value.value):
        return value
    return _stored_form(value)


def as_stored(quad: Quad) -> Quad:
    value = quad.object
    stored = canonical(cast(Term, value))
    return quad if stored is value else Quad(quad.subject, quad.predicate, stored, quad.graph_name)


@lru_cache(4096)
def _stored_form(value: Literal) -> Term:
    scratch = Store()
    scratch.add(Quad(XSD.string, XSD.string, value))
    return cast(Term, next(iter(scratch)).object)
