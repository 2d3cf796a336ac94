"""Answers the search of the MOSES paper: given classes and disjunctive filters, it returns the matching subgraph."""

import operator
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NamedTuple

from pyoxigraph import Literal, NamedNode

from kg.api.search import GraphFilter, GraphSearch, Subgraph
from kg.explore.nodes import node_by_id
from kg.model.errors import BadInput
from kg.model.notation import read_term
from kg.rdf import ids
from kg.rdf.terms import Term, python_value, short
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.graph.facets import UPWARD, facets_of
from kg.store.graph.view import GraphView

_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_FIGURES = {KG.similarTo: KG.similarityLink, KG.similarSchema: KG.similarityLink, KG.joinsWith: KG.joinLink}
_MOST_NEIGHBOURS = 10_000


class _Step(NamedTuple):
    """What one name of a path can mean in this graph. A meaning that nothing uses is `None`, and costs no lookup."""

    predicate: NamedNode | None
    reverse: bool
    facet: str | None


def matching_subgraph(view: GraphView, asked: GraphSearch) -> Subgraph:
    """Return the matches, their neighbours in the classes that no filter tests, and the relationships among them."""
    members = {kind: set(view.subjects(RDF.type, kind)) for kind in (_class(view, name) for name in asked.classes)}
    matches: set[NamedNode] = set() if asked.filters else set().union(*members.values())
    untested = dict(members)
    for each in asked.filters:
        if each.property is None and each.relationship is None:
            raise BadInput("a filter names no `property` and no `relationship`", "Give one of them, or both.")
        steps = _steps(view, each.property or "")
        for kind in [_class(view, each.of)] if each.of else members:
            if kind not in members:
                raise BadInput(f"a filter tests {each.of}, which is not among `classes`", "Add it there.")
            matches.update(node for node in members[kind] - matches if _holds(view, node, each, steps))
            untested.pop(kind, None)
    page = sorted(matches, key=str)[asked.offset : asked.offset + asked.limit]
    context: set[NamedNode] = set().union(*untested.values()) if asked.filters else set()
    near = {other for node in page for other in _neighbours(view, node) if other in context} if context else set()
    shown = [*page, *sorted(near.difference(page), key=str)[:_MOST_NEIGHBOURS]]
    nodes = [node_by_id(view, ids.id_of(node)) for node in shown]
    inside = {node.id for node in nodes}
    for node in nodes:
        node.relationships = [link for link in node.relationships if link.target in inside]
    links = [link for node in nodes for link in node.relationships]
    return Subgraph(nodes, links, [node.id for node in nodes[: len(page)]], len(matches))


def _term(view: GraphView, name: str) -> NamedNode:
    return RDFS.label if name == "name" else read_term(name if ":" in name else f"kg:{name}", view.mentions)


def _class(view: GraphView, name: str) -> NamedNode:
    kind = _term(view, name)
    if not view.has(kind) and not view.has(None, RDF.type, kind):
        raise BadInput(f"there is no class {name!r}", "Name one of the ontology, such as Dataset, or give an IRI.")
    return kind


def _neighbours(view: GraphView, node: NamedNode) -> Iterator[NamedNode]:
    ends = (*(quad.object for quad in view.quads(node)), *(quad.subject for quad in view.quads(None, None, node)))
    return (end for end in ends if isinstance(end, NamedNode))


def _holds(view: GraphView, node: NamedNode, test: GraphFilter, steps: list[_Step]) -> bool:
    holders = [node]
    if test.relationship:
        link = _term(view, test.relationship)
        if test.property is None:
            return any(_passes(view, target, test) for target in view.nodes(node, link))
        targets = view.nodes(node, link)
        holders = [ids.statement_node((node, link, target)) for target in targets]
        figures = view.nodes(node, _FIGURES[link]) if link in _FIGURES else []
        holders += [each for each in figures if set(view.nodes(each, KG.target)) & set(targets)]
    return any(_passes(view, value, test) for each in holders for value in _values(view, each, steps))


def _steps(view: GraphView, path: str) -> list[_Step]:
    """Parse a path such as `current/size` or `^readsFrom/name`. A bare name may also be the key of a Facet."""
    steps = []
    for name in [path] if "://" in path else path.split("/"):
        predicate = None
        with suppress(BadInput):  # the key of a Facet need not make an IRI
            predicate = term if view.has(None, term := _term(view, name.removeprefix("^"))) else None
        steps.append(_Step(predicate, name[:1] == "^", name if view.has(None, KG.key, Literal(name)) else None))
    return steps


def _values(view: GraphView, node: NamedNode, steps: list[_Step]) -> list[Term]:
    found: list[Term] = [node]
    for predicate, reverse, facet in steps:
        nodes, found = [each for each in dict.fromkeys(found) if isinstance(each, NamedNode)], []
        for each in nodes:
            if predicate:
                found += view.subjects(predicate, each) if reverse else view.values(each, predicate)
            if facet and any(view.has(each, link) for link in (KG.facet, *UPWARD)):
                found += map(Literal, facets_of(view.describe, each).get(facet, ()))
    return found


def _passes(view: GraphView, term: Term, test: GraphFilter) -> bool:
    """Test a value against a filter. A node is compared by its IRI, its prefixed name and its labels."""
    if test.value is None:
        return True
    spellings: list[Any] = [python_value(term)]
    if isinstance(term, NamedNode):
        spellings += [short(term.value), *(label.value for label in view.values(term, RDFS.label))]
    if test.operator == "contains":
        return any(str(test.value).casefold() in str(each).casefold() for each in spellings)
    outcomes = (_compared(each, test.operator, test.value) for each in spellings)
    return all(outcomes) if test.operator == "!=" else any(outcomes)


def _compared(held: Any, sign: str, asked: Any) -> bool:
    try:
        if isinstance(held, date):
            held, asked = (datetime.fromisoformat(str(each)) for each in (held, asked))
            held, asked = (each.replace(tzinfo=each.tzinfo or UTC) for each in (held, asked))
        elif any(type(each) in (int, float, Decimal) for each in (held, asked)):
            held, asked = Decimal(str(held)), Decimal(str(asked))
        return _COMPARE[sign](held, asked)
    except (TypeError, ValueError, ArithmeticError):
        return sign == "!="
