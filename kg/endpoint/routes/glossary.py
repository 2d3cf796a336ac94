"""Serves the routes that list, add, change, remove and import the terms of the glossary."""

import re
from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

from flask import request
from msgspec import Meta

from kg.api.glossary import GlossaryTerms, ImportedTerms, NewTerm, TermChange, TermProfile
from kg.api.registry import Count
from kg.api.writes import Written
from kg.endpoint.responses import GRAPH_TYPES
from kg.endpoint.routing import Call, Routes
from kg.explore.glossary import list_terms, profile_term
from kg.ingest.glossary.editor import GlossaryEditor
from kg.ingest.glossary.skos import import_skos
from kg.ingest.ontologies.extensions import checked_extension
from kg.ingest.rdf.documents import format_named, parse_document
from kg.ingest.rdf.pushed import normalize_iris
from kg.ingest.rdf.syntax import check_size
from kg.model.change import Change, Receipt
from kg.model.errors import BadInput
from kg.store.graph.view import GraphView

routes = Routes()
Offset = Annotated[int, Meta(ge=0)]
Result = TypeVar("Result")
_OPENS_LIKE_RDF = re.compile(
    r"(?:\s|#[^\n]*+)*+(?:[<{\[]|@prefix|@base|(?:prefix|base)\s++[\w.-]*+[:<])", re.IGNORECASE
)


@routes.add("GET", "/api/glossary", "read")
def get_terms(call: Call, q: str = "", limit: Count | None = None, offset: Offset = 0) -> GlossaryTerms:
    """List the glossary's terms, or those whose label, synonyms or definition hold the words of `q`."""
    return list_terms(call.view, q, limit, offset)


@routes.add("GET", "/api/glossary/term", "read")
def get_term(call: Call, term: str, limit: Count | None = None, offset: Offset = 0) -> TermProfile:
    """Describe a term, given by label, synonym or IRI, with the columns and Datasets that carry it."""
    return profile_term(call.view, term, limit, offset)


@routes.add("POST", "/api/glossary", "write", status=201)
def add_term(call: Call, body: NewTerm) -> TermProfile:
    """Add a term to the glossary."""
    node, _ = _edit(call, lambda editor: editor.add(body))
    return profile_term(call.services.view(call.caller), node.value)


@routes.add("POST", "/api/glossary/term", "write")
def change_term(call: Call, term: str, body: TermChange) -> TermProfile:
    """Change a term. It keeps its IRI, and so whatever carries it, under a new label."""
    node, _ = _edit(call, lambda editor: editor.change(term, body))
    return profile_term(call.services.view(call.caller), node.value)


@routes.add("DELETE", "/api/glossary/term", "write")
def remove_term(call: Call, term: str, force: bool = False) -> Written:
    """Remove a term. One that is in use needs `force`, which takes it off whatever carries it."""
    _, receipt = _edit(call, lambda editor: editor.remove(term, force))
    return Written(receipt.added, receipt.removed, receipt.warnings)


@routes.add("POST", "/api/glossary/import", "write", takes=("text/csv", *GRAPH_TYPES, "*/*"))
def import_terms(call: Call, name: str | None = None, base: str | None = None, dry_run: bool = False) -> ImportedTerms:
    """Add and change terms from CSV or SKOS, all or none. `name` is that of the file."""
    from kg.ingest.glossary.sheets import import_sheet
    from kg.ingest.sheets import WORKBOOKS
    from kg.ingest.wrappers.encoding import decode_head

    settings = call.services.settings()
    check_size(request.content_length or 0, settings.push.max_mb)
    if (content := request.get_data()).startswith(WORKBOOKS):
        raise BadInput("the file is a workbook or an archive", "Save the sheet with the terms as CSV.")
    text, result = decode_head(content), ImportedTerms(added=0, changed=0, unchanged=0, warnings=[])
    is_sheet = request.mimetype == "text/csv" or (name or "").lower().endswith((".csv", ".tsv"))
    if not is_sheet and (format_named(None, name) or _OPENS_LIKE_RDF.match(text)):
        parsed = parse_document(content, request.content_type, name=name, base=base, settings=settings)
        result.warnings += parsed.warnings
        quads = parsed.quads
        read = partial(import_skos, quads=normalize_iris(quads))
    else:
        quads = []
        read = partial(import_sheet, text=text)

    def build(view: GraphView) -> Change:
        editor, warnings = GlossaryEditor(view), list[str]()
        change = editor.finish(places := read(editor, warnings=warnings))
        change.warnings += warnings
        result.added, result.changed = len(editor.created), len(editor.changed - editor.created.keys())
        result.unchanged = len(places) - result.added - result.changed
        return change

    view_now = partial(call.services.view, call.caller)
    with checked_extension(view_now, quads, [], call.services.settings) as unchecked:
        result.warnings += [*unchecked, *call.commit(build, dry_run).warnings]
    return result


def _edit(call: Call, edit: Callable[[GlossaryEditor], Result]) -> tuple[Result, Receipt]:
    results = []

    def build(view: GraphView) -> Change:
        results.append(edit(editor := GlossaryEditor(view)))
        return editor.finish()

    receipt = call.commit(build)
    return results[-1], receipt
