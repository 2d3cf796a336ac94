"""Reads what the graph holds of a contract: its clauses, the tables that it refers to, and the crawler's counts."""

from functools import lru_cache

import msgspec
from pyoxigraph import NamedNode

from kg.model.contracts import Contract, digest_of
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG
from kg.store.graph.tables import crawled_columns, last_crawled, moved_to
from kg.store.graph.view import GraphView
from kg.values.closure import closure


def contract_of(view: GraphView, dataset: NamedNode) -> Contract | None:
    """Return a Dataset's contract, unless that has passed on to a moved file, a feed or a newer copy."""
    text = view.text(dataset, KG.contract)
    if text is None or any(view.has(heir, KG.contract) for heir in heirs_of(view, dataset)):
        return None
    return decode_contract(text)


def holder_of(view: GraphView, dataset: NamedNode) -> NamedNode:
    """Return the Dataset to which this one's contract has passed, or else itself."""
    line = closure([dataset], lambda node: heirs_of(view, node)) if view.has(dataset, KG.contract) else ()
    return next((each for each in line if contract_of(view, each)), dataset)


def under_contract(view: GraphView) -> list[NamedNode]:
    return sorted((each for each in set(view.subjects(KG.contract)) if contract_of(view, each)), key=str)


def is_called(view: GraphView, dataset: NamedNode, name: str) -> bool:
    """Tell whether a contract would call a Dataset so: as its own contract does, or by its file's or table's name."""
    own = decode_contract(view.text(dataset, KG.contract) or "")
    label = view.label(dataset).casefold()
    is_table = "#table=" in dataset.value or not view.has(dataset, KG.path) or view.has(dataset, KG.partOf)
    names = {label, label.partition(".")[0], *([label.rpartition(".")[2]] if is_table else [])}
    return name.casefold() in names or (own is not None and own.table.casefold() == name.casefold())


def referenced_table(view: GraphView, dataset: NamedNode, contract: Contract, name: str) -> NamedNode | None:
    """Find the Dataset that a contract's references mean by a name, following it to where it is now."""
    if name == contract.table:
        return dataset
    linked = sorted(view.nodes(dataset, KG.contractRefers), key=str)
    names = {clause.table for clause in contract.clauses} - {None, contract.table}
    found = linked if len(names) == 1 else [each for each in linked if is_called(view, each, name)]
    line = closure(found, lambda node: heirs_of(view, node))
    latest = [each for each in line if not heirs_of(view, each)]
    return latest[0] if len(latest) == 1 else None


def with_predecessors(view: GraphView, dataset: NamedNode) -> list[NamedNode]:
    """List a Dataset and those whose place it has taken, which contracts may still name."""

    def before(node: NamedNode) -> list[NamedNode]:
        moved = [each for each in view.nodes(node, DCT.replaces) if not view.has(each, KG.current)]
        return [*moved, *view.subjects(KG.supersededBy, node), *view.subjects(KG.foldedInto, node)]

    return list(closure([dataset], before))


def tally_node(dataset: NamedNode, key: str, referenced: NamedNode | None) -> NamedNode:
    """Name a clause's count. That of a reference names both tables, so only who may read both sees it."""
    if referenced is None or referenced == dataset:
        return iris.within(dataset, "link", f"tally-{key}")
    return iris.link(dataset, f"tally-{key}", referenced)


def basis_of(view: GraphView, dataset: NamedNode) -> str:
    """Identify the rows that were last crawled, as they were read. A move does not change it."""
    if (version := last_crawled(view, dataset)) is None:
        return ""
    facts = view.describe(version)
    columns = [
        (each.name, each.datatype, view.text(each.node, KG.nullCount)) for each in crawled_columns(view, dataset)
    ]
    content = facts.text(KG.checksum) or iris.fragment_of(version)[1][-1:]
    return digest_of(content, facts.text(KG.rowCount), facts.text(KG.fileLayout), facts.texts(KG.assumption), columns)


def heirs_of(view: GraphView, dataset: NamedNode) -> list[NamedNode]:
    """List what has taken a Dataset's place: a moved file, a feed or a newer copy."""
    return [*moved_to(view, dataset), *view.nodes(dataset, KG.foldedInto), *view.nodes(dataset, KG.supersededBy)]


@lru_cache(maxsize=1024)
def decode_contract(text: str) -> Contract | None:
    try:
        return msgspec.json.decode(text, type=Contract)
    except msgspec.DecodeError:
        return None
