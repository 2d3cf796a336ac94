"""Formats results for people, as records, and as a standard validation report."""

import re
from typing import Any, cast

from pyoxigraph import BlankNode, Literal, RdfFormat, Triple, serialize

from kg.model.change import Change
from kg.model.errors import Invalid, Violation
from kg.rdf.vocabulary import PREFIXES, RDF
from kg.validate.effect import stated_in
from kg.validate.graph import SHACL, Fact, Node, sh, shown
from kg.validate.shape import Result

MOST_RESULTS = 1000
_MOST_SHOWN = 20
_LONGEST_WAY = 100
_SKOLEM = re.compile(r"(^urn:kg:node:|[#&]node=)[0-9a-f]{12,}$")


def validation_error(results: list[Result], change: Change) -> Invalid:
    violations = [result for result in results if result.refuses]
    # A shape's one message can stand for several of its constraints.
    distinct = list({(r.focus, r.path, r.value, r.message): r for r in violations}.values())
    count = f"{'at least ' * (len(violations) >= MOST_RESULTS)}{len(distinct)} violation{'s' * (len(distinct) != 1)}"
    lines = [f"refused, nothing stored ({count})"]
    holders: dict[Node, tuple[Node, Node]] = {value: (subject, link) for subject, link, value in stated_in(change)}
    for result in distinct[:_MOST_SHOWN]:
        lines += [f"  {line}" for line in _lines(result, holders)]
    if len(distinct) > _MOST_SHOWN:
        lines.append(f"  and {len(distinct) - _MOST_SHOWN} more, which the validation report lists")
    return Invalid("\n".join(lines), "", [violation(result) for result in results], report(results))


def warning(result: Result) -> str:
    return "; ".join(_lines(result, {}))


def violation(result: Result) -> Violation:
    return Violation(
        focus=str(result.focus),
        message=result.message,
        path=str(result.path) if result.path else None,
        value=None if result.value is None else str(result.value),
        severity=result.severity.value.removeprefix(SHACL),
        constraint=result.component.value.removeprefix(SHACL),
        shape=str(result.shape),
    )


def report(results: list[Result]) -> str:
    """Write a `sh:ValidationReport` in Turtle."""
    top, nodes = BlankNode(), [BlankNode() for _ in results]
    facts: list[Fact] = [(top, RDF.type, sh("ValidationReport")), (top, sh("conforms"), Literal(not results))]
    facts += [(top, sh("result"), node) for node in nodes]
    for node, result in zip(nodes, results, strict=True):
        fields = {
            "focusNode": result.focus,
            "resultPath": result.path.written(facts) if result.path else None,
            "value": result.value,
            "sourceShape": result.shape,
            "sourceConstraintComponent": result.component,
            "resultSeverity": result.severity,
            "resultMessage": Literal(result.message),
        }
        facts.append((node, RDF.type, sh("ValidationResult")))
        facts += [(node, sh(name), value) for name, value in fields.items() if value is not None]
    prefixes = {name: PREFIXES[name] for name in ("sh", "kg", "xsd")}
    text = serialize((Triple(*cast(Any, fact)) for fact in facts), format=RdfFormat.TURTLE, prefixes=prefixes)
    return cast(bytes, text).decode()


def _lines(result: Result, holders: dict[Node, tuple[Node, Node]]) -> list[str]:
    fault, *remedy = result.message.splitlines() or [""]
    node, way = result.focus, ""
    while _is_skolemised(node) and node in holders and len(way) < _LONGEST_WAY:
        node, link = holders[node]
        way = f"{shown(link)} [ {way} ]" if way else f"{shown(link)} [ ]"
    focus = f"{'[ ]' if _is_skolemised(node) else shown(node)} {way}".rstrip()
    if result.value is not None and result.value != result.focus:
        value = "[ ]" if _is_skolemised(result.value) else shown(result.value)
        fault += f" (found {f'{result.path} ' if result.path else ''}{value})"
    # A SPARQL constraint can put stored text into its message.
    return ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in (f"{focus}  {fault}", *remedy)]


def _is_skolemised(node: Node) -> bool:
    """Tell whether a push named this node for a blank one. That name would mean nothing to its author."""
    return not isinstance(node, Literal) and bool(_SKOLEM.search(node.value))
