"""Finds a property that is asked of the wrong class, and the path that leads to the right one."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, Variable

from kg.api.hints import Hint
from kg.explore.hints.evidence import ReadableQuads
from kg.explore.hints.model import Classes, model
from kg.explore.hints.patterns import Node, PatternScope
from kg.rdf.spelling import mentions
from kg.rdf.vocabulary import RDF
from kg.validate.graph import shown

_PATHS_TRIED = 12
_NAMED, _TYPED, _LINKED_TO, _DESCRIBED = range(4)


class _Role(NamedTuple):
    """What one pattern says of a node. The lower its `source`, the likelier it is what the author meant."""

    source: int
    classes: Classes
    """Empty if the ontology does not say."""
    pattern: str
    """SPARQL, in which the node is `?x`."""
    predicate: NamedNode | None = None


class _Step(NamedTuple):
    text: str
    start: Classes
    end: Classes
    cost: int


def class_hints(scope: PatternScope, evidence: ReadableQuads) -> Iterator[Hint]:
    for roles in _roles(scope, evidence).values():
        known = [role for role in dict.fromkeys(roles) if role.classes]
        if not known:
            continue
        anchor = min(known, key=lambda role: (role.source, -max(map(_centrality, role.classes))))
        for role in dict.fromkeys(roles):
            if role != anchor and (message := _conflict(anchor, role, evidence)):
                yield Hint("class", message)


def _roles(scope: PatternScope, evidence: ReadableQuads) -> dict[Node, list[_Role]]:
    roles: dict[Node, list[_Role]] = defaultdict(list)
    for subject, predicate, value in scope.patterns:
        if predicate == RDF.type:
            if isinstance(value, NamedNode) and _centrality(value):
                roles[subject].append(_Role(_TYPED, frozenset([value]), f"?x a {value}"))
            continue
        domain = model().domains.get(predicate, frozenset())
        roles[subject].append(_Role(_DESCRIBED, domain, f"?x {predicate} []", predicate))
        if isinstance(value, Variable) and predicate in model().ranges:
            roles[value].append(_Role(_LINKED_TO, model().ranges[predicate], f"[] {predicate} ?x", predicate))
    for node in roles:
        if isinstance(node, NamedNode):
            types = {quad.object for quad in evidence.sample(node, RDF.type)}
            declared = frozenset(each for each in types if isinstance(each, NamedNode) and _centrality(each))
            narrowest = frozenset(each for each in declared if len(model().narrower(frozenset([each])) & declared) == 1)
            roles[node].append(_Role(_NAMED, narrowest, f"VALUES ?x {{ {node} }}"))
    return {node: found for node, found in roles.items() if not isinstance(node, Literal)}


def _conflict(anchor: _Role, role: _Role, evidence: ReadableQuads) -> str | None:
    """Explain why no node has both roles. Where the ontology leaves that open, a path must be seen to work."""
    if role.predicate is None:
        return None
    ours, theirs = model().narrower(anchor.classes), model().narrower(role.classes)
    if theirs and (ours <= theirs or theirs <= ours):
        return None
    is_certain = bool(theirs) and ours.isdisjoint(theirs)
    paths = _paths(anchor.classes, role.classes) if theirs else _versions(anchor.classes)
    if not (is_certain or paths) or evidence.ask(f"{anchor.pattern} . {role.pattern}"):
        return None
    moved = role.pattern.replace("?x ", "?y ", 1) if role.source == _DESCRIBED else f"[] {role.predicate} ?y"
    path = next((each for each in paths if evidence.ask(f"{anchor.pattern} . ?x {each} ?y . {moved}")), None)
    if path is None and not is_certain:
        return None
    path, name = path or next(iter(paths), None), shown(role.predicate)
    subject = _listed(anchor.classes if is_certain else anchor.classes - theirs or anchor.classes)
    if role.source == _LINKED_TO:
        remedy = f" Go from the {subject} to it by {path}." if path else ""
        return f"{name} leads to a {_listed(role.classes)}, not to a {subject}.{remedy}"
    cause = f"{name} belongs to a {_listed(role.classes)}, not to a {subject}" if theirs else f"No {subject} has {name}"
    return f"{cause}. Write {path}/{name}." if path else f"{cause}."


def _paths(start: Classes, end: Classes) -> list[str]:
    """List the paths of one or two steps between classes, the plainest first."""
    overlap = model().overlap
    firsts = [step for step in _steps() if overlap(start, step.start)]
    lasts = [step for step in _steps() if overlap(step.end, end)]
    found = [(step.cost, step.text) for step in firsts if step in lasts]
    found += [(a.cost + b.cost, f"{a.text}/{b.text}") for a in firsts for b in lasts if overlap(a.end, b.start)]
    return [text for _, text in sorted(found)[:_PATHS_TRIED]]


def _versions(start: Classes) -> list[str]:
    """List the links to the one thing that shares a superclass with these, as a Dataset's current Object does."""
    return [
        shown(link)
        for link in sorted(model().functional & model().ranges.keys(), key=str)
        if model().overlap(start, model().domains.get(link, frozenset()))
        and not model().overlap(start, model().ranges[link])
        and model().wider(start) & model().wider(model().ranges[link])
    ]


@cache
def _steps() -> list[_Step]:
    """List each link in both directions. One costs less if it goes forward, has one value, and joins few classes."""
    steps = []
    for link, end in model().ranges.items():
        if start := model().domains.get(link):
            cost = 4 + (link not in model().functional) + min(4, len(model().narrower(start | end)) // 3)
            steps += [_Step(shown(link), start, end, cost), _Step(f"^{shown(link)}", end, start, cost + 2)]
    return steps


def _centrality(term: NamedNode) -> int:
    return mentions()[term.value]


def _listed(classes: Classes) -> str:
    return " or ".join(map(shown, sorted(classes, key=lambda each: (-_centrality(each), each.value))))
