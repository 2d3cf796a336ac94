"""Finds a value of the wrong kind, such as text where there are IRIs, or a date that is compared with a dateTime."""

import re
from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode, Variable

from kg.api.hints import Hint
from kg.explore.hints.evidence import ReadableQuads
from kg.explore.hints.model import DATE, IRI, NUMBER, TEXT, TIME, kind_of, model
from kg.explore.hints.names import nearest_value
from kg.explore.hints.patterns import Node, PatternScope
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, RDFS
from kg.validate.graph import shown


def value_hints(scope: PatternScope, evidence: ReadableQuads) -> Iterator[Hint]:
    kinds: dict[Node, str] = {}
    for subject, predicate, value in scope.patterns:
        wanted = model().kinds.get(predicate) or _usual_kind(predicate, evidence)
        if isinstance(subject, Literal):
            remedy = f"Give an IRI or a parameter of type dataset, or write [ {_naming(subject, evidence)} ]."
            yield Hint("value", f"{shown(subject)} is a literal, so it has no {shown(predicate)}. {remedy}")
        elif isinstance(subject, Variable):
            kinds[subject] = IRI
        if wanted is None:
            continue
        if isinstance(value, Variable):
            kinds[value] = wanted
        elif (given := kind_of(value)) not in (None, wanted) and not evidence.has(None, predicate, value):
            cause = f"A value of {shown(predicate)} is {wanted}, but {shown(value)} is {given}."
            remedy = _as_link(predicate, value, evidence) if wanted == IRI else _rewritten(value, wanted)
            yield Hint("value", f"{cause} {remedy}".strip())
    for pair in scope.comparisons:
        left, right = sorted(pair, key=lambda node: not isinstance(node, Variable))
        first, second = (kinds.get(node) if isinstance(node, Variable) else kind_of(node) for node in (left, right))
        if first and second and first != second:
            cause = f"{_name(left, 'One side')} is {first} and {_name(right, 'the other')} is {second}"
            if first == IRI and isinstance(right, Literal):
                remedy = f"Write {left} {_naming(right, evidence)}, or compare STR({left})."
            else:
                remedy = _rewritten(right, first)
            yield Hint("value", f"{cause}, so comparing them is never true. {remedy}".strip())
    for variable in scope.texts:
        if (kind := kinds.get(variable, TEXT)) != TEXT:
            yield Hint("value", f"{variable} is {kind}, on which a function of text fails. Write STR({variable}).")


def _usual_kind(predicate: NamedNode, evidence: ReadableQuads) -> str | None:
    """Tell the kind of a property that the model leaves open, if the stored values agree on one."""
    values = (quad.object for quad in evidence.sample(None, predicate))
    kinds = {kind_of(value) for value in values if isinstance(value, NamedNode | Literal)}
    return kinds.pop() if len(kinds) == 1 else None


def _as_link(predicate: NamedNode, value: Term, evidence: ReadableQuads) -> str:
    by_name = f"{shown(predicate)}/{_naming(value, evidence)}"
    if not evidence.ask(f"[] {predicate}/(rdfs:label|kg:path) {value}"):
        links = (quad.object for quad in evidence.sample(None, predicate))
        if meant := nearest_value(value, (each for each in links if isinstance(each, NamedNode))):
            return f"Write {shown(predicate)} {shown(meant)}."
    return f"Write {by_name}."


def _naming(value: NamedNode | Literal, evidence: ReadableQuads) -> str:
    """Write the property and value by which a text names a thing."""
    is_path = evidence.has(None, KG.path, value) and not evidence.has(None, RDFS.label, value)
    return f"{shown(KG.path if is_path else RDFS.label)} {shown(value)}"


def _rewritten(value: Node, wanted: str) -> str:
    text = value.value if isinstance(value, Literal) else ""
    if wanted == TIME:
        found = re.match(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d:\d\d[\d.]*)(Z|[+-]\d\d:\d\d)?)?", text)
        day, time, zone = found.groups() if found else ("2030-01-31", None, None)
        return f'Write {"" if found else "a time such as "}"{day}T{time or "00:00:00"}{zone or "Z"}"^^xsd:dateTime.'
    if wanted == DATE:
        return "Make both dates with xsd:date(...)."
    if re.fullmatch(r"[+-]?\d{1,30}(\.\d{1,30})?" if wanted == NUMBER else "true|false", text) and wanted != TEXT:
        return f"Write {text}, without quotes."
    return f"Write {shown(Literal(text))}." if wanted == TEXT and text else ""


def _name(node: Node, computed: str) -> str:
    if isinstance(node, Variable):
        return str(node)
    return shown(node) if node.value or kind_of(node) == TEXT else computed
