"""Finds which of a run's Datasets a name or a path in its SQL means."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from pyoxigraph import NamedNode

from kg.api.processes import answers_to
from kg.ingest.openlineage.duckdb import qualified_name
from kg.ingest.openlineage.report import Report
from kg.rdf.globs import has_wildcard, overlap
from kg.rdf.locations import decoded, normalise
from kg.rdf.terms import integer
from kg.rdf.vocabulary import KG, RDF, RDFS
from kg.store.graph.feeds import feeds_at
from kg.values.caching import cached_method


class RunTables:
    def __init__(self, report: Report, inputs: Sequence[NamedNode], outputs: Sequence[NamedNode]) -> None:
        self._report, self._inputs, self._outputs = report, inputs, outputs
        self._names = {each: [each, *report.editor.nodes(each, KG.alias)] for each in (*inputs, *outputs)}
        self._by_name: dict[str, list[NamedNode]] = defaultdict(list)
        self._by_ending: dict[str, list[NamedNode]] = defaultdict(list)
        for dataset, names in self._names.items():
            for name in map(_table_name, names):
                self._by_name[name].append(dataset)
                for ending in _endings(name):
                    self._by_ending[ending].append(dataset)
        self.written: Sequence[str] = ()
        """The tables that the SQL writes. Where a name fits an input and an output, these mean the output."""
        self._matching = cached_method(self._match)

    def datasets(self, table: str) -> list[NamedNode]:
        """List what a name stands for: one Dataset, or each of those that a path with wildcards fits."""
        found = self._matching(table)
        if len(found) > 1 and not has_wildcard(table):
            found = [each for each in found if each in (self._outputs if table in self.written else self._inputs)]
            return found * (len(found) == 1)
        return found

    def dataset(self, table: str) -> NamedNode | None:
        found = self.datasets(table)
        return found[0] if len(found) == 1 else None

    def columns(self, table: str) -> list[str]:
        editor, names = self._report.editor, list[str]()
        for dataset in filter(self._report.may_read, self.datasets(table)):
            columns = sorted(editor.nodes(dataset, KG.column), key=lambda c: integer(editor.text(c, KG.position)) or 0)
            names += [editor.text(column, RDFS.label) or "" for column in columns]
        return list(dict.fromkeys(names))

    def _match(self, table: str) -> list[NamedNode]:
        if found := self._at_location(table):
            return found
        wanted = table.lower()
        shorter = (dataset for ending in _endings(wanted) for dataset in self._by_name.get(ending, ()))
        if found := self._by_name.get(wanted) or [*self._by_ending.get(wanted, ()), *shorter]:
            return list(dict.fromkeys(found))
        for fits in (
            lambda node: _holds_path(node, table) if "/" in table or has_wildcard(table) else False,
            lambda node: "/" not in table and answers_to(table, node.value, ()),
        ):
            if found := [dataset for dataset, names in self._names.items() if any(map(fits, names))]:
                return found
        return []

    def _at_location(self, path: str) -> list[NamedNode]:
        """Find the Dataset at a location. It may be any in the catalog, though the run does not list it."""
        editor = self._report.editor
        with suppress(ValueError):
            if path.startswith("/") or "://" in path:
                node = editor.forwarding.node(NamedNode(normalise(path)))
                found = feeds_at(editor.before, node) or [node]
                known = [e for e in found if self._report.may_read(e) and KG.Dataset in editor.values(e, RDF.type)]
                return [each for each in found if each in self._names] or known
        return []


def _holds_path(dataset: NamedNode, path: str) -> bool:
    """Tell whether a path, which may be relative or have wildcards, is a Dataset's location or lies under it."""
    location = decoded(dataset.value).partition("://")[2].strip("/").split("/")
    wanted = [name for name in path.rpartition("://")[2].split("/") if name not in ("", ".", "..")]
    is_relative = not path.startswith("/") and "://" not in path
    return any(
        overlap(location[start:], wanted[: len(location) - start]) and (len(wanted) == 1 or not has_wildcard(wanted[0]))
        for start in range(len(location) if is_relative else 1)
    )


def _endings(name: str) -> list[str]:
    """List `a.b.c`, `b.c` and `c`."""
    parts = name.split(".")
    return [".".join(parts[at:]) for at in range(len(parts))]


def _table_name(dataset: NamedNode) -> str:
    if name := qualified_name(dataset):
        return name
    separator = "/" if "/" in dataset.value else ":"
    return decoded(dataset.value.rpartition(separator)[2]).lower()
