"""Reads the foreign keys that a database or a person has declared, and tells which of them belong together."""

from collections import defaultdict

from pyoxigraph import NamedNode

from kg.infer.rejections import Switches, is_rejected
from kg.rdf import iris
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView
from kg.values.row_hashes import UNIQUE

Pair = tuple[NamedNode, NamedNode]
"""A column, and the column that it references."""


def declared_keys(view: GraphView, columns: list[NamedNode]) -> list[Pair]:
    """Return each of these columns that alone `kg:references` a current column, with that column."""
    pairs = _references(view, columns)
    parts = {pair for key in _grouped(view, pairs) for pair in key}
    return [pair for pair in pairs if pair not in parts and not is_rejected(view, (pair[0], KG.joinsWith, pair[1]))]


def declared_composite_keys(view: GraphView, columns: list[NamedNode]) -> list[list[Pair]]:
    """Return the references of a Dataset's columns that only together name a row."""
    return _grouped(view, _references(view, columns))


def _references(view: GraphView, columns: list[NamedNode]) -> list[Pair]:
    pairs = [(column, key) for column in columns for key in view.nodes(column, KG.references)]
    switches = Switches(view)
    return [
        (column, key)
        for column, key in pairs
        if view.has(None, KG.column, key) and switches.is_on("joins", column) and switches.is_on("joins", key)
    ]


def _grouped(view: GraphView, pairs: list[Pair]) -> list[list[Pair]]:
    """Group by the number that a database gave, or else by the table, where no column of it is a key alone."""
    groups: dict[tuple[str, NamedNode], list[Pair]] = defaultdict(list)
    members: dict[str, set[NamedNode]] = defaultdict(set)
    for column, key in pairs if len(pairs) > 1 else ():
        for number in [each.value for each in view.values(column, KG.keyNumber)] or [""]:
            groups[number, iris.owner_of(key)].append((column, key))
            members[number].add(column)
    return [
        group
        for (number, table), group in groups.items()
        if len({column for column, _ in group}) == len({key for _, key in group}) == len(group) > 1
        if (len(group) == len(members[number]) if number else _need_each_other(view, table, [key for _, key in group]))
    ]


def _need_each_other(view: GraphView, table: NamedNode, keys: list[NamedNode]) -> bool:
    facts = list(map(view.describe, keys))
    if all(each.text(KG.primaryKey) == "true" for each in facts):
        return True
    version = view.describe(table).node(KG.current)
    rows = (version and view.describe(version).integer(KG.rowCount)) or 0
    return all((each.integer(KG.distinctCount) or rows) < UNIQUE * rows for each in facts)
