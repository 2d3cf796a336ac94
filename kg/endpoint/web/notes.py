"""Shows the page that gives out the sheet of notes and takes it back."""

from flask import Response, request

from kg.endpoint.routes.notes import import_sheet
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.rendering import render
from kg.ingest.rdf.syntax import check_size
from kg.model.errors import BadInput, KgError

routes = Routes()


@routes.add("GET", "/notes", "read")
def form(call: Call, q: str = "") -> Response:
    return render(call, "notes_sheet.html", q=q, edits=None, refusal=None)


@routes.add("POST", "/notes", "write")
def upload(call: Call, q: str = "") -> Response:
    try:
        check_size(request.content_length or 0, call.services.settings().push.max_mb)
        if not (file := request.files.get("file")):
            raise BadInput("no file was chosen", "Choose the sheet that you have edited.")
        dry_run = request.form.get("action") != "import"
        edits = import_sheet(call, file.read(), dry_run, "overwrite" in request.form)
    except KgError as refusal:
        return render(call, "notes_sheet.html", status=refusal.status, q=q, edits=None, refusal=refusal)
    return render(call, "notes_sheet.html", q=q, edits=edits, dry_run=dry_run, refusal=None)
