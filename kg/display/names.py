"""Tells apart things that have the same name, by where they lie."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from kg.api.lineage import LineageNode
from kg.api.processes import Named


def told_apart(names: Mapping[str, str]) -> dict[str, str]:
    """Lengthen each name that several IRIs share, by as much of their ends as it takes: `gold/events`."""
    namesakes, distinct = defaultdict[str, list[str]](list), dict(names)
    for iri, name in names.items():
        namesakes[name].append(iri)
    for name, iris in namesakes.items():
        for iri, end in _distinct_ends(iris).items() if len(iris) > 1 else ():
            distinct[iri] = end if end.endswith(name) else f"{name} ({end})"
    return distinct


def distinct_names(things: Iterable[Named]) -> dict[str, str]:
    return told_apart({each.iri: each.name for each in things})


def lineage_names(nodes: Iterable[LineageNode], by_path: bool) -> dict[str, str]:
    """Name each node by its label or its path, so that only runs, and versions of one Dataset, share a name."""
    names, wholes = dict[str, tuple[str, str]](), dict[str, str]()
    for node in nodes:
        whole, name, column = node.dataset or node.iri, node.label, ""
        if node.kind == "column":
            column = f".{node.column}" if node.column and name.endswith(f".{node.column}") else ""
            name = name.removesuffix(column)
        elif by_path:
            name = node.path or name
        if node.kind != "operation":
            wholes.setdefault(whole, name)
        names[node.iri] = (name, "") if node.kind == "operation" else (whole, column)
    distinct = told_apart(wholes)
    return {iri: distinct.get(whole, whole) + column for iri, (whole, column) in names.items()}


def _distinct_ends(iris: list[str]) -> dict[str, str]:
    steps = {iri: unquote(iri).replace("#table=", "#").split("/") for iri in iris}
    for length in range(1, max(map(len, steps.values())) + 1):
        ends = {iri: "/".join(each[-length:]) for iri, each in steps.items()}
        if len(set(ends.values())) == len(iris):
            return ends
    return {iri: iri for iri in iris}
