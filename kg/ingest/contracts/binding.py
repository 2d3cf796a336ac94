"""Builds the Changes that bind a contract to a Dataset, take it off, and record the crawler's counts."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from operator import eq

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.api.contracts import Tallies
from kg.infer.measures.contracts.judge import Judge
from kg.ingest.contracts.document import Value
from kg.ingest.contracts.odcs import read_contract
from kg.model.change import Change, Origin
from kg.model.contracts import Contract
from kg.model.errors import NotFound
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.contracts import contract_of, heirs_of, is_called, with_predecessors
from kg.store.graph.view import GraphView
from kg.values.gate import mask


def bind(
    view: GraphView, everything: GraphView, dataset: NamedNode, document: Value, table: str | None, warnings: list[str]
) -> Change:
    """Put a contract in the place of a Dataset's last. `everything` shows what that left in other Catalogs."""
    columns = [view.label(column) for column in view.nodes(dataset, KG.column)]
    contract = read_contract(document, table, partial(is_called, view, dataset), columns)
    said: set[Statement] = {(dataset, KG.contract, Literal(msgspec.json.encode(contract).decode()))}
    said.update((dataset, KG.contractRefers, each) for each in _referenced(view, dataset, contract, warnings))
    change = Change(authorized_subjects=[dataset])
    change.replace(Origin.PUSHED, _bound(everything, dataset), said)
    keys = {clause.key for clause in contract.clauses}
    dropped = [node for node in everything.nodes(dataset, KG.tally) if not any(key in node.value for key in keys)]
    change.replace(Origin.EXTRACTED, _counts(everything, dataset, dropped), set())
    return change


def unbind(view: GraphView, everything: GraphView, dataset: NamedNode) -> Change:
    """Take a contract off a Dataset, and off the earlier copies from which it would come back."""
    if not view.has(dataset, KG.contract):
        raise NotFound(f"{view.label(dataset)} has no contract", "`kg contract list` shows those that have one.")
    holders = [each for each in with_predecessors(view, dataset) if view.has(each, KG.contract)]
    change = Change(authorized_subjects=holders)
    for each in holders:
        change.replace(Origin.PUSHED, _bound(everything, each), set())
        change.replace(Origin.EXTRACTED, _counts(everything, each, everything.nodes(each, KG.tally)), set())
    return change


def record_tallies(view: GraphView, counted: Tallies, dataset: NamedNode) -> Change:
    """Keep the counts that are of the rows last crawled. A fault never takes the place of a count."""
    change, given = Change(authorized_subjects=[dataset]), {each.key: each for each in counted.tallies}
    contract = contract_of(view, dataset)
    for finding in Judge(view.cached(), dataset, contract).findings() if contract else ():
        tally, node = given.get(finding.clause.key), finding.tally
        if tally and node and finding.lacks_count and tally.basis == finding.basis:
            fault = (node, KG.tallyFault, Literal(mask(tally.fault or "its rows could not be counted")[:400]))
            said: set[Statement] = {
                (dataset, KG.tally, node),
                (node, RDF.type, KG.Tally),
                (node, KG.tallyBasis, Literal(tally.basis)),
                fault if tally.count is None else (node, KG.tallyCount, Literal(tally.count)),
            }
            change.replace(Origin.EXTRACTED, _counts(view, dataset, [node]), said)
    return change


def _bound(view: GraphView, dataset: NamedNode) -> set[Statement]:
    return set(view.claimed(Origin.PUSHED, dataset, KG.contract, KG.contractRefers))


def _counts(view: GraphView, dataset: NamedNode, nodes: list[NamedNode]) -> set[Statement]:
    links: set[Statement] = {(dataset, KG.tally, node) for node in nodes if view.has(dataset, KG.tally, node)}
    return links.union(*(view.claimed(Origin.EXTRACTED, node) for node in nodes))


def _referenced(view: GraphView, dataset: NamedNode, contract: Contract, warnings: list[str]) -> Iterator[NamedNode]:
    """Find the tables that references name. Of several with one name, the nearest to the Dataset is meant."""
    names = sorted({clause.table for clause in contract.clauses if clause.table} - {contract.table})
    tables = set(view.subjects(KG.current)) - {dataset} if names else set()

    def distance(other: NamedNode) -> tuple[int, int]:
        mine, theirs = (re.split("[/#]", each.value) for each in (dataset, other))
        return -len(list(takewhile(bool, map(eq, mine, theirs)))), len(theirs)

    for name in names:
        called = (each for each in tables if is_called(view, each, name))
        found = sorted(
            (each for each in called if view.has(each, KG.column) and not heirs_of(view, each)), key=distance
        )
        if len(found) == 1 or (found and distance(found[0]) < distance(found[1])):
            yield found[0]
        elif found:
            warnings.append(f"several tables are called {name}; give the one that is meant another `physicalName`")
        else:
            warnings.append(f"no table is called {name}; crawl it, and add the contract again")
