"""Changes the notes of many Datasets at once, exports them, and tells who changed them and who reads a Dataset."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from flask import Response, request
from pyoxigraph import NamedNode

from kg.api.filters import parse_search
from kg.api.stewardship import DataReaders, Edited, Edits, NoteChanges
from kg.api.writes import NoteEdit
from kg.endpoint.responses import csv_download
from kg.endpoint.routes.push import with_successor
from kg.endpoint.routing import Call, Limit, Routes
from kg.explore.lineage.readers import readers_of
from kg.explore.names import find_dataset, find_dataset_or_folder, find_to_edit
from kg.explore.notes import note_changes, notes_sheet
from kg.ingest.notes.tagging import tag_all
from kg.ingest.rdf.syntax import check_size
from kg.model.change import Change
from kg.model.errors import BadInput, Invalid
from kg.rdf import iris
from kg.rdf.vocabulary import KG
from kg.store.graph.note_history import changed_notes
from kg.store.graph.view import GraphView
from kg.values.encodings import UNICODE

routes = Routes()


@routes.add("POST", "/api/tag/hits", "write")
def tag_hits(call: Call, q: str, body: NoteEdit, dry_run: bool = False) -> Edits:
    """Set and remove notes on every Dataset that has all the words of a search and passes its filters, or on none."""
    from kg.explore.search.hits import every_hit, slips_in

    if not q.strip():
        raise BadInput("the search is empty", "Give words or filters; kind:dataset finds every Dataset.")
    if body.personal is False:
        call.caller = dataclasses.replace(call.caller, publishes=True)
    indexes, search = call.services.indexes, parse_search(q)
    hits, slips = every_hit(call.view, indexes, search, ("dataset",)), slips_in(call.view, indexes, search)
    edits = _commit(
        call, lambda view: tag_all(view, hits, with_successor(view, indexes.paths, body)), len(hits), dry_run
    )
    edits.warnings = [*slips, *edits.warnings]
    return edits


@routes.add("GET", "/api/notes", "read", gives=("text/csv",))
def export_notes(call: Call, q: str = "") -> Response:
    """Return CSV with the notes of every Dataset and column, or of those that a search finds."""
    from kg.explore.search.hits import every_hit

    hits = every_hit(call.view, call.services.indexes, parse_search(q), ("dataset", "folder"))
    return csv_download(notes_sheet(call.view, hits), "notes.csv")


@routes.add("POST", "/api/notes", "write", takes=("text/csv", "*/*"))
def import_notes(call: Call, dry_run: bool = False, overwrite: bool = False) -> Edits:
    """Write the edited cells of such a CSV, all or none. One that someone else has changed meanwhile is a conflict."""
    check_size(request.content_length or 0, call.services.settings().push.max_mb)
    return import_sheet(call, request.get_data(), dry_run, overwrite)


def import_sheet(call: Call, content: bytes, dry_run: bool, overwrite: bool) -> Edits:
    from kg.ingest.notes.importing import SheetImport, facet_key
    from kg.ingest.notes.rows import edited_rows
    from kg.ingest.sheets import WORKBOOKS
    from kg.ingest.wrappers.encoding import decode_head, encoding_of

    if content.startswith(WORKBOOKS):
        raise BadInput("the file is a workbook or an archive", "Save the sheet with the notes as CSV.")
    warnings, places = list[str](), dict[NamedNode, int]()
    rows = list(edited_rows(decode_head(content), partial(facet_key, call.view), warnings))
    guessed = None if (encoding := encoding_of(content)) in UNICODE else encoding

    def build(view: GraphView) -> Change:
        sheet = SheetImport(view, partial(find_to_edit, view, call.services.indexes.paths), overwrite, guessed)
        change = sheet.change(rows)
        change.warnings[:0] = warnings
        places.update(sheet.rows)
        return change

    try:
        return _commit(call, build, len(rows), dry_run)
    except Invalid as error:
        wholes = {iris.owner_of(NamedNode(each.focus[1:-1])) for each in error.violations if each.focus[0] == "<"}
        numbers = sorted(number for node, number in places.items() if iris.owner_of(node) in wholes)
        named = f"row {', '.join(map(str, numbers[:20]))}: " * bool(numbers)
        raise Invalid(named + error.cause, error.remedy, error.violations, error.report) from error


@routes.add("GET", "/api/notes/changes", "read")
def changes(call: Call, dataset: str, limit: Limit = 100) -> NoteChanges:
    """List who changed which note of a Dataset, its columns or a folder, and when."""
    node = find_dataset_or_folder(call.view, call.services.indexes.paths, dataset)
    return note_changes(call.view, call.services.writer.view(), node, limit)


@routes.add("GET", "/api/readers", "read")
def readers(call: Call, dataset: str, limit: Limit = 100) -> DataReaders:
    """List the processes that still read a Dataset, with their owners."""
    return readers_of(call.view, find_dataset(call.view, dataset), limit)


def _commit(call: Call, build: Callable[[GraphView], Change], asked: int, dry_run: bool) -> Edits:
    results: list[Edited] = []

    def listing(view: GraphView) -> Change:
        change, notes = build(view), defaultdict[NamedNode, list[str]](list)
        for node, note in changed_notes(view, change):
            notes[node].append(note)
        results[:] = [_edited(view, node, names) for node, names in notes.items()]
        return change

    receipt = call.commit(listing, dry_run)
    return Edits(
        results=results, unchanged=max(asked - len(results), 0), commit=receipt.number, warnings=receipt.warnings
    )


def _edited(view: GraphView, node: NamedNode, notes: list[str]) -> Edited:
    dataset = iris.owner_of(node)
    name = view.text(dataset, KG.path) or dataset.value
    return Edited(iri=node.value, name=name, column=iris.column_name(node), notes=notes)
