"""Moves what a contract quotes of a personal column out of the graph. Its clauses are tested as before."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace
from pyoxigraph import Literal, NamedNode

from kg.infer.measures.domains.personal import is_withheld
from kg.model.change import Change, Claim, Origin
from kg.model.contracts import Clause, Contract
from kg.model.delta import Delta
from kg.model.personal import GROUNDS
from kg.rdf import iris
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG
from kg.store.graph.contracts import decode_contract, with_predecessors
from kg.store.graph.view import GraphView
from kg.store.state.clauses import WithheldClauses


def withhold_clauses(view: GraphView, delta: Delta, kept: WithheldClauses) -> Change:
    """Take the values out of a Dataset's contract, and out of those that its earlier copies and places still hold."""
    change = Change()
    if not view.has(None, KG.contract):
        return change
    personal: dict[NamedNode, set[str]] = {}
    for dataset in set(map(iris.owner_of, delta.subjects_with(KG.contract, *GROUNDS))):
        for holder in with_predecessors(view, dataset):
            if contract := _held(view, holder):
                names = {name for clause in contract.clauses if clause.quotes_values for name in clause.columns}
                columns = ((name, iris.column(each, name)) for name in names for each in {dataset, holder})
                personal.setdefault(holder, set()).update(name for name, node in columns if is_withheld(view, node))
    # A clause keeps its key in the next copy and when it is added again, so that a lasting fault is told once.
    keys = dict(_former_keys(delta, kept))
    for holder, names in personal.items():
        if names and (contract := _held(view, holder)):
            hidden = [each for each in contract.clauses if each.quotes_values and names.intersection(each.columns)]
            keys |= {each.key: kept.add(each) for each in hidden if each.key not in keys}
            _rewrite(view, holder, contract, {each.key: keys[each.key] for each in hidden}, change)
    return change


def withheld_keys(view: GraphView) -> set[str]:
    contracts = filter(None, (_held(view, each) for each in view.subjects(KG.contract)))
    return {clause.withheld for contract in contracts for clause in contract.clauses}


def _held(view: GraphView, dataset: NamedNode) -> Contract | None:
    return decode_contract(view.text(dataset, KG.contract) or "")


def _former_keys(delta: Delta, kept: WithheldClauses) -> Iterator[tuple[str, str]]:
    for contract in filter(None, (decode_contract(text.value) for _, _, text in delta.removed_with(KG.contract))):
        for clause in contract.clauses:
            if clause.withheld and (whole := kept.restored(clause)):
                yield replace(whole, withheld="").key, clause.withheld


def _rewrite(view: GraphView, holder: NamedNode, contract: Contract, keys: dict[str, str], change: Change) -> None:
    """Give some clauses their new keys: in the contract, in their counts and in their verdicts."""
    clauses = tuple(_without_values(each, keys[each.key]) if each.key in keys else each for each in contract.clauses)
    text = Literal(msgspec.json.encode(replace(contract, clauses=clauses)).decode())
    had = set(view.claimed(Origin.PUSHED, holder, KG.contract))
    change.replace(Origin.PUSHED, had, {(holder, KG.contract, text)})
    claims = [*view.claims(holder, KG.brokenClause, KG.tally)]
    claims += [claim for node in view.nodes(holder, KG.tally) for claim in view.claims(node)]
    for claim in claims:
        subject, predicate, value = claim.statement
        if old := next((key for key in keys if subject.value.endswith(key) or value.value.endswith(key)), None):
            renamed = NamedNode(subject.value.replace(old, keys[old])), predicate, _renamed(value, old, keys[old])
            change.remove.append(claim)
            change.add.append(Claim(claim.origin, renamed))


def _without_values(clause: Clause, key: str) -> Clause:
    return replace(clause, withheld=key, bound="", values=clause.values and (), pattern=clause.pattern and "")


def _renamed(term: Term, old: str, new: str) -> Term:
    if old not in term.value:
        return term
    text = term.value.replace(old, new)
    return NamedNode(text) if isinstance(term, NamedNode) else Literal(text)
