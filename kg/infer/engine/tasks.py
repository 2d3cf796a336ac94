"""What workers do with users' rules. The engine is the same that the store's owner runs on the built-in ones."""

import os
import sqlite3
from contextlib import closing
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO

import pyoxigraph
from msgspec import Struct
from pyoxigraph import NamedNode

from kg.infer.engine.clauses import Atom, Binding, Condition, Rule, Test, Walk
from kg.infer.engine.derivations import Applied, Derivations, line_of, statements_in
from kg.infer.engine.facts import Facts
from kg.infer.engine.fixpoint import Fixpoint, Runaway, Work
from kg.infer.engine.loader import RuleFile, built_in_rules
from kg.infer.engine.matching import Matcher, instance, value_of
from kg.infer.engine.parsing import parse_rule
from kg.model.change import Delta
from kg.model.errors import BadInput
from kg.model.notation import written
from kg.rdf.terms import Statement

_PROOFS_COMPARED = 20


class Derivation(Struct):
    """Statements travel as lines of N-Triples."""

    files: list[RuleFile]
    sidecar: bytes
    seconds: float
    added: list[str]
    removed: list[str]
    new_rules: list[str]
    old_rules: list[str] | None


class Derived(Struct):
    facts: list[str] = []
    rules: list[str] = []
    retracted: list[str] = []
    runaway: tuple[str, str] | None = None


class Question(Struct):
    file: RuleFile
    fact: str
    graphs: list[str] | None


def check(_database: pyoxigraph.Store, request: RuleFile, _output: IO[bytes]) -> Applied:
    try:
        rule = _parsed(request)
    except BadInput as error:
        return Applied(request.digest, problem=f"{error.cause}. {error.remedy}".strip())
    return Applied(request.digest, rule.summary, rule.predicates)


def derive(database: pyoxigraph.Store, request: Derivation, _output: IO[bytes]) -> Derived:
    rules = [*built_in_rules().values(), *map(_parsed, request.files)]
    work = Work(Delta(*map(statements_in, (request.added, request.removed))), request.new_rules, request.old_rules)
    budgets = {file.name: request.seconds for file in request.files}
    with closing(sqlite3.connect(f"{Path(os.fsdecode(request.sidecar)).as_uri()}?mode=ro", uri=True)) as sql:
        try:
            outcome = Fixpoint(Facts(database), Derivations(sql), rules, budgets).run(work)
        except Runaway as stopped:
            return Derived(runaway=(stopped.args[0], stopped.args[1]))
    facts, retracted = (list(map(line_of, each)) for each in (outcome.derived, outcome.retracted))
    return Derived(facts, list(outcome.derived.values()), retracted)


def prove(database: pyoxigraph.Store, request: Question, _output: IO[bytes]) -> list[str]:
    graphs = None if request.graphs is None else list(map(NamedNode, request.graphs))
    return evidence(Facts(database, graphs), _parsed(request.file), statements_in([request.fact])[0])


def evidence(facts: Facts, rule: Rule, fact: Statement) -> list[str]:
    """One way in which the rule gives the fact: that with the fewest inferred premises, which is least circular."""
    facts.hide([fact])
    proofs = (
        (clause, solution)
        for clause in rule.clauses
        for head in clause.heads
        for start in [{slot: term for slot, term in zip(head, fact, strict=True) if isinstance(slot, str)}]
        if instance(head, start) == fact
        for solution in islice(Matcher(facts).solutions(clause, start), _PROOFS_COMPARED)
    )
    best = min(proofs, key=lambda p: sum(not facts.is_asserted(instance(a, p[1])) for a in p[0].atoms), default=None)
    return [line for condition in best[0].body if (line := _line(condition, best[1]))] if best else []


def _line(condition: Condition, binding: Binding) -> str | None:
    if isinstance(condition, Atom):
        return written(*instance(condition, binding))
    if isinstance(condition, Walk):
        start, end = (written(value_of(slot, binding)) for slot in (condition.start, condition.end))
        return f"{start} ({'|'.join('^' * back + written(hop) for hop, back in condition.hops)})+ {end}"
    if isinstance(condition, Test) and not condition.is_inequality:
        return "FILTER " + " ".join(condition.expression.split())
    return None


@lru_cache(maxsize=256)
def _parsed(file: RuleFile) -> Rule:
    return parse_rule(file.name, file.text)
