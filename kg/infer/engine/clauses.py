"""A rule as the engine holds it: one Clause for each way through its UNIONs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias, cast

from pyoxigraph import NamedNode

from kg.infer.engine.facts import Pattern
from kg.rdf.terms import Term

Slot: TypeAlias = str | Term
"""The name of a variable, or a constant."""
Binding: TypeAlias = dict[str, Term]


class Atom(NamedTuple):
    """A triple pattern."""

    subject: Slot
    predicate: Slot
    value: Slot


class Walk(NamedTuple):
    """One or more hops, each along any of some properties; `True` follows one backwards."""

    start: Slot
    hops: tuple[tuple[NamedNode, bool], ...]
    end: Slot


class Same(NamedTuple):
    """A BIND of a variable or constant, or a path of no hops."""

    left: Slot
    right: Slot


class Table(NamedTuple):
    """VALUES."""

    names: tuple[str, ...]
    rows: tuple[tuple[Term, ...], ...]


class Test(NamedTuple):
    """A FILTER, which Oxigraph evaluates."""

    names: tuple[str, ...]
    prologue: str
    expression: str
    is_inequality: bool
    """Whether it is just `?a != ?b`, which is common enough to be decided without a query."""


class Computed(NamedTuple):
    """A BIND of an expression over `names`, which Oxigraph evaluates."""

    names: tuple[str, ...]
    prologue: str
    expression: str
    target: str
    is_joined: bool = False
    """Whether a pattern uses the target too. If none does, an error only leaves it without a value."""


class FacetName(NamedTuple):
    """Names the blank node of a Facet in a template, so that the same Facet is concluded each time."""

    owner: Slot
    key: Slot
    value: Slot
    target: str


Condition: TypeAlias = Atom | Walk | Same | Table | Test | Computed | FacetName
Plan: TypeAlias = tuple[Condition, ...]
"""Conditions in the order in which to meet them."""


def variables(condition: Condition) -> set[str]:
    if isinstance(condition, Table | Test):
        return set(condition.names)
    if isinstance(condition, Computed):
        return {*condition.names, condition.target}
    return {slot for slot in condition if isinstance(slot, str)}


def outputs(condition: Condition) -> set[str]:
    """Return the variables to which a condition gives values."""
    if isinstance(condition, Computed | FacetName):
        return {condition.target}
    return set() if isinstance(condition, Test) else variables(condition)


@dataclass(eq=False)
class Clause:
    rule: str
    heads: list[Atom]
    body: list[Condition]
    plans: dict[tuple[frozenset[str], int], Plan] = field(default_factory=dict)

    @cached_property
    def atoms(self) -> list[Atom]:
        return [condition for condition in self.body if isinstance(condition, Atom)]

    @cached_property
    def facets(self) -> list[FacetName]:
        return [condition for condition in self.body if isinstance(condition, FacetName)]

    @property
    def makes_terms(self) -> bool:
        return any(isinstance(condition, Computed | FacetName) for condition in self.body)

    @cached_property
    def patterns(self) -> list[tuple[Atom, Pattern]]:
        """Each Atom, with `None` for its variables."""
        return [(a, cast(Pattern, tuple(None if isinstance(s, str) else s for s in a))) for a in self.atoms]


@dataclass(eq=False)
class Rule:
    name: str
    summary: str
    clauses: list[Clause]

    @property
    def concludes(self) -> list[str] | None:
        """The properties that it concludes, or `None` if they may be any."""
        return _constants([head.predicate for clause in self.clauses for head in clause.heads])

    @property
    def predicates(self) -> list[str] | None:
        """The properties that it reads or concludes, or `None` if they may be any."""
        found = [atom.predicate for clause in self.clauses for atom in (*clause.heads, *clause.atoms)]
        found += [hop for c in self.clauses for walk in c.body if isinstance(walk, Walk) for hop, _ in walk.hops]
        return _constants(found)


def _constants(slots: list[Slot]) -> list[str] | None:
    constants = [slot.value for slot in slots if not isinstance(slot, str)]
    return sorted(set(constants)) if len(constants) == len(slots) else None
