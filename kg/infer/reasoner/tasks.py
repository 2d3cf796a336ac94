"""The work on rules that a query worker does whenever a user's rule is concerned, since that cannot be interrupted."""

from collections.abc import Callable, Collection
from typing import IO

from msgspec import Struct, structs
from pyoxigraph import NamedNode, RdfFormat, parse

from kg.backend.reading import QuadSource
from kg.backend.sparql_text import refuse_undeclared_terms
from kg.infer.engine.clauses import Rule
from kg.infer.engine.expressions import refuse_unknown_functions
from kg.infer.engine.facts import EVERYTHING, Facts, Pattern
from kg.infer.engine.fixpoint import Conclusions, Fixpoint, RuleLimitExceeded, Work
from kg.infer.engine.proofs import Proof, count_conclusions, prove
from kg.infer.reasoner.loader import UsersRule, built_in_rules, least_score, parsed
from kg.infer.reasoner.policy import CatalogPolicy
from kg.model.change import Edit
from kg.model.delta import Delta
from kg.model.errors import BadInput
from kg.rdf.terms import Term, n_triples, parse_statements
from kg.store.catalogs.resolver import CatalogResolver
from kg.store.graph.transaction import Transaction
from kg.store.graph.view import GraphView


class RuleChanges(Struct):
    added: list[str]
    """The names of the rules to apply to all that is stored."""
    dirty: list[str] | None
    """The properties that rules no longer in force concluded, or `None` if everything is to be derived again."""


class Derivation(Struct):
    """Statements travel as N-Triples, and the changes of the commit so far as N-Quads."""

    rules: list[UsersRule]
    changes: RuleChanges
    seconds: float
    insert: bytes
    delete: bytes
    added: str
    removed: str


class Derived(Struct):
    facts: str = ""
    rules: list[str] = []
    retracted: str = ""
    exceeded: tuple[str, str] | None = None


class Question(Struct):
    rules: list[UsersRule]
    fact: str = ""
    graphs: list[str] | None = None


def conclude(
    source: GraphView,
    rules: list[Rule],
    delta: Delta,
    changes: RuleChanges,
    budgets: dict[str, float] | None = None,
    watch: Callable[[Collection[Term | None]], None] = lambda _: None,
) -> Conclusions:
    policy = CatalogPolicy(facts := Facts(source), CatalogResolver(source))
    dirty: list[Pattern] = (
        [EVERYTHING] if changes.dirty is None else [(None, NamedNode(p), None) for p in changes.dirty]
    )
    return Fixpoint(facts, policy, rules, budgets, watch).run(
        Work(delta, changes.added, dirty + policy.reconsidered(delta))
    )


def check(_database: QuadSource, request: UsersRule, _output: IO[bytes]) -> UsersRule:
    try:
        rule = parsed(request.name, request.text)
        refuse_undeclared_terms(request.text)
        refuse_unknown_functions(rule)
    except BadInput as error:
        return structs.replace(request, problem=f"{error.cause}. {error.remedy}".strip())
    learnt = structs.replace(request, summary=rule.summary, predicates=rule.predicates, concludes=rule.concludes)
    return structs.replace(learnt, threshold=least_score(rule.name, request.text))


def derive(database: QuadSource, request: Derivation, _output: IO[bytes]) -> Derived:
    tx = Transaction(database)
    tx.write_exact(
        Edit(*(list(parse(each, RdfFormat.TRIG, lenient=True)) for each in (request.insert, request.delete)))
    )
    delta = Delta(parse_statements(request.added), parse_statements(request.removed))
    budgets = {rule.name: request.seconds for rule in request.rules}
    try:
        result = conclude(tx.view, _in_force(request.rules), delta, request.changes, budgets)
    except RuleLimitExceeded as stopped:
        return Derived(exceeded=(stopped.args[0], stopped.args[1]))
    return Derived(n_triples(result.derived), list(result.derived.values()), n_triples(result.retracted))


def explain(database: QuadSource, request: Question, _output: IO[bytes] | None = None) -> Proof | None:
    """The whole store decides which rule it was, and the premises are those that the caller may read."""
    rules, fact = _in_force(request.rules), parse_statements(request.fact)[0]
    proof = prove(Facts(GraphView(database)), rules, fact)
    if proof is None or request.graphs is None:
        return proof
    readable = Facts(GraphView(database), GraphView(database, graphs=list(map(NamedNode, request.graphs))))
    return prove(readable, [rule for rule in rules if rule.name == proof.rule], fact) or Proof(proof.rule, [])


def count(database: QuadSource, request: Question, _output: IO[bytes] | None = None) -> dict[str, int]:
    return dict(count_conclusions(Facts(GraphView(database)), _in_force(request.rules)))


def _in_force(rules: list[UsersRule]) -> list[Rule]:
    return [*built_in_rules(rules), *(parsed(rule.name, rule.text) for rule in rules)]
