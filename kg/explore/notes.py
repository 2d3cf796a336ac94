"""Writes the notes of Datasets and their columns as a sheet, and lists who changed them."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from pyoxigraph import NamedNode

from kg.api.stewardship import NoteChange, NoteChanges, Stewardship
from kg.api.tabular import guarded, spreadsheet_csv
from kg.backend.reading import QuadSource
from kg.explore.stewardship import Stewards
from kg.explore.traversal import reachable
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.terms import integer
from kg.rdf.vocabulary import DCAT, DCT, KG
from kg.store.graph.glossary import Glossary
from kg.store.graph.note_cells import HEADINGS, Baseline, as_cell, cells_of, dataset_name
from kg.store.graph.note_history import Entry, history_of
from kg.store.graph.notes import FACET
from kg.store.graph.view import GraphView


def notes_sheet(view: GraphView, datasets: Iterable[NamedNode]) -> bytes:
    """Give CSV with a row for each Dataset and column, and a heading for each Facet that is pushed or required."""
    glossary, stewards, rows, keys = Glossary(view), Stewards(view), [], set[str]()
    for dataset in datasets:
        name, inherited = dataset_name(view, dataset), _inherited(stewards.of(dataset))
        keys.update(key.value for key in view.values(dataset, KG.missingFacet))
        for column, node in (("", dataset), *_columns(view, dataset)):
            notes = cells_of(view, glossary, node)
            rows.append((name, column, notes, "" if column else inherited))
            keys.update(_pushed_keys(view, node) if any(each.startswith(FACET) for each in notes) else ())
    headings = [*HEADINGS, *(FACET + key for key in sorted(keys))]

    def lines() -> Iterator[list[str]]:
        for name, column, notes, inherited in rows:
            shown = {heading: notes.get(heading, []) for heading in headings}
            cells = [name, column, *(as_cell(*each) for each in shown.items()), inherited]
            yield [*map(guarded, cells), Baseline.written(name, column, shown)]

    return spreadsheet_csv(["dataset", "column", *headings, "inherited", "baseline"], lines())


def note_changes(view: GraphView, records: QuadSource, dataset: NamedNode, limit: int) -> NoteChanges:
    """List the changes of a Dataset's notes: here, at its earlier places, and where it inherits them from."""

    def earlier(node: NamedNode) -> list[NamedNode]:
        return [*view.nodes(node, DCT.replaces), *view.nodes(node, DCAT.previousVersion)]

    places = [each for each in reachable([dataset], earlier) if view.has(each)]
    entries: list[tuple[Entry, str | None]] = [(each, None) for place in places for each in history_of(records, place)]
    held = Stewards(view).of(dataset)
    for source, notes in ((held.owners_from, {"owners"}), (held.status_from, {"status", "successor"})):
        history = history_of(records, NamedNode(source)) if source else []
        entries += [(each, source) for each in history if each.note in notes and each.column is None]
    entries.sort(key=lambda each: -each[0].time)
    return NoteChanges([_note_change(*each) for each in entries[:limit]])


def _note_change(entry: Entry, source: str | None) -> NoteChange:
    time = datetime.fromtimestamp(entry.time, UTC).isoformat()
    return NoteChange(
        time=time, user=entry.user, column=entry.column, note=entry.note, action=entry.action, inherited_from=source
    )


def _columns(view: GraphView, dataset: NamedNode) -> list[tuple[str, NamedNode]]:
    def position(column: NamedNode) -> tuple[int, str]:
        return integer(view.text(column, KG.position)) or 0, column.value

    columns = sorted(set(view.nodes(dataset, KG.column)), key=position)
    return [(name, node) for node in columns if (name := iris.column_name(node) or view.label(node)).strip()]


def _pushed_keys(view: GraphView, node: NamedNode) -> list[str]:
    facets = (facet for _, _, facet in view.claimed(Origin.PUSHED, node, KG.facet) if isinstance(facet, NamedNode))
    return [key.value for facet in facets for key in view.values(facet, KG.key)]


def _inherited(found: Stewardship) -> str:
    owners = [f"owners: {', '.join(owner.name for owner in found.owners)}"] if found.owners_from else []
    return "; ".join(owners + [f"status: {found.status}"] * bool(found.status_from))
