"""Builds each constraint component of SHACL Core from its parameter, and checks and compares literals for them."""

import logging
import operator
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode

from kg.model.errors import BadInput, LimitExceeded
from kg.rdf.terms import python_value
from kg.rdf.vocabulary import RDF, RDFS, XSD
from kg.validate.graph import SHACL, Graph, Node, sh, shown
from kg.validate.shape import OnAll, OnEach, Shape

PATTERN_SECONDS = 1.0
TRUE = Literal(True)
_KINDS: dict[str, tuple[type, ...]] = {
    "IRI": (NamedNode,),
    "BlankNode": (BlankNode,),
    "Literal": (Literal,),
    "BlankNodeOrIRI": (BlankNode, NamedNode),
    "BlankNodeOrLiteral": (BlankNode, Literal),
    "IRIOrLiteral": (NamedNode, Literal),
}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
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


class BeyondCore(Exception):
    """The fast engine is not proven on this shape, so pySHACL decides."""


@dataclass
class ShaclParameter:
    """One constraint as a shapes graph states it."""

    graph: Graph
    owner: Node
    name: str
    value: Node
    shape: Callable[[Node], Shape]

    @property
    def component(self) -> str:
        return self.name[0].upper() + self.name[1:]

    def beside(self, name: str) -> list[Node]:
        return self.graph.objects(self.owner, sh(name))

    def count(self) -> int:
        if not (
            isinstance(self.value, Literal) and self.value.datatype == XSD.integer and self.value.value.isdecimal()
        ):
            raise self.needs("a whole number, without quotes")
        return int(self.value.value)

    def iri(self) -> NamedNode:
        if not isinstance(self.value, NamedNode):
            raise self.needs("an IRI")
        return self.value

    def needs(self, what: str) -> BadInput:
        return BadInput(f"sh:{self.name} needs {what}, not {shown(self.value)}")


def _class(given: ShaclParameter) -> OnEach:
    kind = given.iri()
    return OnEach("Class", f"must be a {shown(kind)}", lambda graph, value: kind in graph.classes(value), kind=kind)


def _datatype(given: ShaclParameter) -> OnEach:
    datatype = given.iri()
    if datatype.value.startswith(RDFS.IRI):
        raise BeyondCore

    def holds(graph: Graph, value: Node) -> bool:
        return isinstance(value, Literal) and value.datatype == datatype and is_well_formed(value)

    return OnEach("Datatype", f"must be a well-formed {shown(datatype)}", holds)


def _node_kind(given: ShaclParameter) -> OnEach:
    kinds = _KINDS.get(given.value.value.removeprefix(SHACL))
    if kinds is None:
        raise given.needs("one of " + ", ".join(f"sh:{name}" for name in _KINDS))
    return OnEach("NodeKind", f"must be of the kind {shown(given.value)}", lambda _, value: isinstance(value, kinds))


def _min_count(given: ShaclParameter) -> OnAll:
    least = given.count()
    message = f"needs at least {least} value{'s' * (least != 1)}: add what is missing"
    return OnAll("MinCount", message, lambda _, __, values: [None] * (len(values) < least), enough=least)


def _max_count(given: ShaclParameter) -> OnAll:
    most = given.count()
    message = f"may have at most {most} value{'s' * (most != 1)}: remove the rest"
    return OnAll("MaxCount", message, lambda _, __, values: [None] * (len(values) > most), enough=most + 1)


def _ordered(sign: str, left: Node, right: Node) -> bool:
    return (order := compare(left, right)) is not None and _ORDERS[sign](order, 0)


def _bound(sign: str, given: ShaclParameter) -> OnEach:
    if not isinstance(bound := given.value, Literal):
        raise given.needs("a literal")
    return OnEach(given.component, f"must be {sign} {bound.value}", lambda _, value: _ordered(sign, value, bound))


def _length(sign: str, given: ShaclParameter) -> OnEach:
    bound = given.count()

    def holds(graph: Graph, value: Node) -> bool:
        return not isinstance(value, BlankNode) and _ORDERS[sign](len(value.value), bound)

    return OnEach(given.component, f"must have a length {sign} {bound}", holds)


def _pattern(given: ShaclParameter) -> OnEach:
    import regex  # unlike `re`, it can be stopped

    letters = "".join(flags.value for flags in given.beside("flags"))
    if set(letters) - set("im"):
        raise BeyondCore
    try:
        search = regex.compile(given.value.value, regex.I * ("i" in letters) | regex.M * ("m" in letters)).search
    except regex.error as error:
        raise given.needs(f"a regular expression ({error})") from error

    def holds(graph: Graph, value: Node) -> bool:
        try:
            return not isinstance(value, BlankNode) and bool(search(value.value, timeout=PATTERN_SECONDS))
        except TimeoutError as error:
            cause = f"sh:pattern {shown(given.value)} took over {PATTERN_SECONDS:g} s on one value; nothing was stored"
            raise LimitExceeded(cause, "Remove its nested repetition, in the store's shapes/ folder.") from error

    return OnEach("Pattern", f"must match {shown(given.value)}", holds)


def _language_in(given: ShaclParameter) -> OnEach:
    wanted = [tag.value.lower() for tag in given.graph.items(given.value)]

    def holds(graph: Graph, value: Node) -> bool:
        tag = value.language if isinstance(value, Literal) else None
        return tag is not None and any(each in ("*", tag, tag.partition("-")[0]) for each in wanted)

    return OnEach("LanguageIn", f"must be tagged with one of the languages {', '.join(wanted)}", holds)


def _unique_lang(given: ShaclParameter) -> OnAll:
    def faults(graph: Graph, focus: Node, values: list[Node]) -> list[None]:
        tags = Counter(value.language for value in values if isinstance(value, Literal) and value.language)
        return [None for count in tags.values() if count > 1 and given.value == TRUE]

    return OnAll("UniqueLang", "may have one value for each language: remove the rest", faults)


def _pair(wording: str, faults: Callable[[list[Node], list[Node]], list[Node]], given: ShaclParameter) -> OnAll:
    other = given.iri()
    return OnAll(
        given.component,
        f"must {wording} {shown(other)}",
        lambda graph, focus, values: faults(values, graph.objects(focus, other)),
        compared=other,
    )


def _out_of_order(sign: str, values: list[Node], others: list[Node]) -> list[Node]:
    return [value for value in values for other in others if not _ordered(sign, value, other)]


def _not(given: ShaclParameter) -> OnEach:
    shape = given.shape(given.value)
    return OnEach("Not", "meets a shape that it must not", lambda graph, v: not shape.conforms(graph, v), [shape])


def _node(given: ShaclParameter) -> OnEach:
    shape = given.shape(given.value)
    return OnEach("Node", "must meet another shape", shape.conforms, [shape])


def _logical(wording: str, decide: Callable[[Iterator[bool]], bool], given: ShaclParameter) -> OnEach:
    shapes = [given.shape(node) for node in given.graph.items(given.value)]
    message = f"must meet {wording} of {len(shapes)} shapes"
    return OnEach(given.component, message, lambda graph, v: decide(s.conforms(graph, v) for s in shapes), shapes)


def _qualified(sign: str, given: ShaclParameter) -> OnAll:
    bound, stated = given.count(), given.beside("qualifiedValueShape")
    if len(stated) != 1:
        raise BeyondCore
    graph, shape = given.graph, given.shape(stated[0])
    parents = (
        graph.subjects(sh("property"), given.owner) if TRUE in given.beside("qualifiedValueShapesDisjoint") else []
    )
    siblings = [node for parent in parents for node in graph.objects(parent, sh("property"))]
    competing = {node for sibling in siblings for node in graph.objects(sibling, sh("qualifiedValueShape"))} - {*stated}
    others = [given.shape(node) for node in competing]

    def faults(data: Graph, focus: Node, values: list[Node]) -> list[None]:
        fitting = sum(shape.conforms(data, v) and not any(s.conforms(data, v) for s in others) for v in values)
        return [] if _ORDERS[sign](fitting, bound) else [None]

    return OnAll(given.component, f"must have {sign} {bound} values of the required shape", faults, [shape, *others])


def _has_value(given: ShaclParameter) -> OnAll:
    message = f"must have the value {shown(given.value)}"
    return OnAll("HasValue", message, lambda _, __, values: [None] * (given.value not in values))


def _in(given: ShaclParameter) -> OnEach:
    members = dict.fromkeys(given.graph.items(given.value))
    return OnEach("In", f"must be one of {', '.join(map(shown, members))}", lambda _, value: value in members)


COMPONENTS: dict[str, Callable[[ShaclParameter], OnEach | OnAll]] = {
    "class": _class,
    "datatype": _datatype,
    "nodeKind": _node_kind,
    "minCount": _min_count,
    "maxCount": _max_count,
    "minExclusive": partial(_bound, ">"),
    "minInclusive": partial(_bound, ">="),
    "maxExclusive": partial(_bound, "<"),
    "maxInclusive": partial(_bound, "<="),
    "minLength": partial(_length, ">="),
    "maxLength": partial(_length, "<="),
    "pattern": _pattern,
    "languageIn": _language_in,
    "uniqueLang": _unique_lang,
    "equals": partial(_pair, "have the same values as", lambda values, others: list({*values} ^ {*others})),
    "disjoint": partial(_pair, "share no value with", lambda values, others: list({*values} & {*others})),
    "lessThan": partial(_pair, "be less than", partial(_out_of_order, "<")),
    "lessThanOrEquals": partial(_pair, "be no more than", partial(_out_of_order, "<=")),
    "not": _not,
    "and": partial(_logical, "all", all),
    "or": partial(_logical, "one", any),
    "xone": partial(_logical, "exactly one", lambda results: sum(results) == 1),
    "node": _node,
    "qualifiedMinCount": partial(_qualified, ">="),
    "qualifiedMaxCount": partial(_qualified, "<="),
    "hasValue": _has_value,
    "in": _in,
}


def is_well_formed(literal: Literal) -> bool:
    return _value(literal) is not None


def compare(left: Node, right: Node) -> int | None:
    """Compare two literals, giving -1, 0 or 1. Return `None` where SPARQL's `<` cannot, as for a number and a date."""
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
    """Parse a literal, or return `None` if it is ill-formed. The usual forms are read here, and others by rdflib."""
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
