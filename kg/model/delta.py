"""A Delta tells how the statements that readers see have changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

from pyoxigraph import NamedNode

from kg.rdf.terms import Statement, Term
from kg.rdf.vocabulary import RDF

_Groups = Mapping[NamedNode, list[Statement]]


@dataclass(init=False)
class Delta:
    """Holds the statements that came and went, and those that stay but must be looked at again.

    A statement is `restated` when, for example, a person pushes a Domain that was already measured.
    """

    added: list[Statement]
    removed: list[Statement]
    restated: list[Statement]

    def __init__(
        self, added: Sequence[Statement] = (), removed: Sequence[Statement] = (), restated: Sequence[Statement] = ()
    ) -> None:
        self.added, self.removed, self.restated = list(added), list(removed), list(restated)

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.restated)

    @cached_property
    def by_predicate(self) -> tuple[_Groups, _Groups, _Groups]:
        """The added, removed and restated statements. Each step of inference asks for a few predicates only."""
        return _grouped(self.added), _grouped(self.removed), _grouped(self.restated)

    def added_with(self, *predicates: NamedNode) -> list[Statement]:
        return _having(self.by_predicate[:1], predicates)

    def removed_with(self, *predicates: NamedNode) -> list[Statement]:
        return _having(self.by_predicate[1:2], predicates)

    def changed_with(self, *predicates: NamedNode) -> list[Statement]:
        return _having(self.by_predicate, predicates)

    def subjects_with(self, *predicates: NamedNode) -> set[NamedNode]:
        return set(map(itemgetter(0), self.changed_with(*predicates)))

    @cached_property
    def by_class(self) -> Mapping[Term, list[NamedNode]]:
        """The nodes that gained, lost or restated each class."""
        groups = defaultdict(list)
        for subject, _, kind in self.changed_with(RDF.type):
            groups[kind].append(subject)
        return groups

    def typed(self, *classes: Term) -> set[NamedNode]:
        return set[NamedNode]().union(*(self.by_class.get(kind, ()) for kind in classes))


def combined(deltas: Iterable[Delta]) -> Delta:
    """Return the net effect of Deltas in a row. A statement that went and came back counts as restated."""
    parts = [delta for delta in deltas if delta]
    if len(parts) == 1:
        return parts[0]
    groups: tuple[dict[NamedNode, list[Statement]], ...] = tuple(defaultdict(list) for _ in range(3))
    for part in parts:
        for mine, theirs in zip(groups, part.by_predicate, strict=True):
            for predicate, statements in theirs.items():
                mine[predicate] += statements
    added, removed, restated = groups
    for predicate in added.keys() & removed.keys():
        if len(holders := [part for part in parts if any(each.get(predicate) for each in part.by_predicate[:2])]) > 1:
            added[predicate], removed[predicate], back = _net(holders, predicate)
            restated[predicate] += back
    delta = Delta()
    for statements, group in zip((delta.added, delta.removed, delta.restated), groups, strict=True):
        for some in group.values():
            statements += some
    delta.by_predicate = added, removed, restated
    return delta


def _net(parts: list[Delta], predicate: NamedNode) -> tuple[list[Statement], list[Statement], list[Statement]]:
    added: dict[Statement, bool] = {}
    removed: dict[Statement, bool] = {}
    back, kept = [], []
    subjects = {statement[0] for part in parts for statement in part.removed_with(predicate)}
    for part in parts:
        for statement in part.removed_with(predicate):
            if not added.pop(statement, False):
                removed[statement] = True
        for statement in part.added_with(predicate):
            if statement[0] not in subjects:
                kept.append(statement)
            elif removed.pop(statement, False):
                back.append(statement)
            else:
                added[statement] = True
    return [*kept, *added], list(removed), back


def _grouped(statements: list[Statement]) -> _Groups:
    groups = defaultdict(list)
    for statement in statements:
        groups[statement[1]].append(statement)
    return groups


def _having(groups: Iterable[_Groups], predicates: Sequence[NamedNode]) -> list[Statement]:
    found: list[Statement] = []
    for group in groups:
        for predicate in predicates if group else ():
            found += group.get(predicate, ())
    return found
