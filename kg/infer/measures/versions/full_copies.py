"""Measures whether a dated file repeats the one before it, and follows the full copies that the rule finds."""

from functools import lru_cache, partial

from pyoxigraph import Literal, NamedNode

from kg.infer.measures.versions.changes import measured_version
from kg.model.reading import Column, Table
from kg.rdf import iris
from kg.rdf.terms import Statement, decimal
from kg.rdf.vocabulary import KG, XSD
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.values.closure import closure
from kg.values.repetition import in_words, repetition
from kg.values.row_hashes import entry_of

_DECLARED = "a rule in kg.toml says that these files are full copies"
_FIGURES = (KG.repeatedShare, KG.repetition)


class RepetitionMeasure:
    """For one step. Given neighbours in order, it reads each table once."""

    def __init__(self, view: GraphView, contents: ContentStore) -> None:
        self._view, self._contents, self._catalogs = view, contents, view.catalogs()
        self._table = lru_cache(maxsize=4)(partial(_table_of, view, contents))

    def evidence(self, old: NamedNode, new: NamedNode) -> set[Statement]:
        """Return the figures of the series link for the rule `full-copy`, if there is anything to tell by."""
        view, link = self._view, iris.link(new, "series", old)
        declared = {kind.value for each in (old, new) for kind in view.values(each, KG.arrivesAs)}
        # A file must not be hidden behind one that its readers cannot see.
        if "increments" in declared or self._catalogs.of(old) != self._catalogs.of(new):
            return set()
        if declared:
            return {(link, KG.repeatedShare, decimal(1)), (link, KG.repetition, Literal(_DECLARED))}
        before, after = (measured_version(view, each) or each for each in (old, new))
        if self._contents.is_unread(before) or self._contents.is_unread(after):  # restored, so without sketches
            return {(link, figure, value) for figure in _FIGURES for value in view.values(link, figure)}
        checksum = view.text(before, KG.checksum)
        same_bytes = checksum is not None and checksum == view.text(after, KG.checksum)
        if found := repetition(self._table(old, before), self._table(new, after), same_bytes=same_bytes):
            return {(link, KG.repeatedShare, decimal(found.share)), (link, KG.repetition, Literal(in_words(found)))}
        return set()

    def is_faulty(self, dataset: NamedNode, before: NamedNode) -> bool:
        """Tell whether a file cannot be a full copy of a table before it, since it has under half as many rows."""
        return 2 * _rows(self._view, dataset) <= _rows(self._view, before) > 0


def _rows(view: GraphView, dataset: NamedNode) -> int:
    return view.describe(measured_version(view, dataset) or dataset).integer(KG.rowCount) or 0


def _table_of(view: GraphView, contents: ContentStore, dataset: NamedNode, version: NamedNode) -> Table:
    sketches, placed = contents.sketches(version), []
    for node in view.nodes(dataset, KG.column):
        facts, name = view.describe(node), iris.column_name(node) or node.value
        column = Column(
            name=name,
            datatype=(facts.text(KG.datatype) or "string").removeprefix(XSD.IRI),  # type: ignore[arg-type]
            distinct=facts.integer(KG.distinctCount),
            sketch=sketches.get(name, b""),
            row_hashes=sketches.get(entry_of(name), b""),
            primary_key=facts.text(KG.primaryKey) == "true",
        )
        placed.append((facts.integer(KG.position) or 0, name, column))
    return Table(rows=_rows(view, dataset), columns=[each[2] for each in sorted(placed, key=lambda each: each[:2])])


def is_superseded(view: GraphView, dataset: NamedNode) -> bool:
    return view.has(dataset, KG.supersededBy)


def older_copies(view: GraphView, dataset: NamedNode) -> set[NamedNode]:
    return set(closure([dataset], lambda each: view.subjects(KG.supersededBy, each))) - {dataset}


def newest_copy(view: GraphView, dataset: NamedNode) -> NamedNode | None:
    """Return the copy that stands for an older one, or None if nothing supersedes it."""
    later = set(closure([dataset], lambda each: view.nodes(each, KG.supersededBy))) - {dataset}
    return max(later, key=lambda each: (not is_superseded(view, each), each.value), default=None)


def copy_evidence(view: GraphView, old: NamedNode, new: NamedNode) -> list[str]:
    link = iris.link(new, "series", old)
    skipped = [f"{each} between them is unreadable or cut short" for each in view.nodes(link, KG.passesOver)]
    return [*(f"{new} follows {old}: {text.value}" for text in view.values(link, KG.repetition)), *skipped]
