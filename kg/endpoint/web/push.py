"""Shows the form that pushes a pasted or uploaded document, with each violation beside its line."""

import re
from bisect import bisect
from dataclasses import dataclass
from itertools import accumulate

from flask import Response, request

from kg.api.writes import Pushed
from kg.endpoint.routes.dbt import read_artifacts
from kg.endpoint.routes.push import push_document
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web import forms
from kg.endpoint.web.push_form import PushForm, read_form
from kg.endpoint.web.rendering import render, see
from kg.explore.documents.listing import DocumentLibrary
from kg.ingest.rdf.syntax import check_size
from kg.model.errors import BadInput, Invalid, KgError, Violation, WouldPublish
from kg.values.amounts import counted

routes = Routes()
_SHOWN_DOCUMENTS = 5
_SHOWN_VIOLATIONS = 100
_LAST_NAME = re.compile(r"([^/#:<>]+)>$")
_LINE = re.compile(r"\bline (\d+)")


@dataclass
class LocatedViolation:
    violation: Violation
    line: int | None


@routes.add("GET", "/push", "write")
def form(call: Call) -> Response:
    return _page(call, PushForm())


@routes.add("POST", "/push", "write")
def push(call: Call) -> Response:
    """Check or push the form's document. After a push with no warning, the form is empty again."""
    sent, fields = read_form(), request.form
    graph, check, replace = fields.get("graph", "").strip() or None, fields.get("action") != "push", "replace" in fields
    try:
        content, name = sent.content(), sent.name or None
        if replace and not name:
            raise BadInput("there is no name to replace", "Give the earlier document's name, or untick Replace.")
        pushed = push_document(call, content, None, graph, name, replace=replace, dry_run=check, expects_known=True)
    except KgError as problem:
        return _page(call, sent, problem=problem)
    if pushed.warnings and not (check or name) and pushed.document and call.view.documents().of(pushed.document):
        sent = PushForm(sent.text, pushed.document, is_default_name=True)  # so that a correction can replace it
    if check or pushed.warnings:
        return _page(call, sent, pushed, _outcome(pushed, check))
    forms.kept_upload(fields.get("kept", ""), remove=True)
    return see("/push", _outcome(pushed, check))


def _outcome(pushed: Pushed, check: bool) -> str:
    added, removed = counted(pushed.added, "statement"), f"{pushed.removed:,}"
    if check:
        return f"The document is valid. A push would add {added} and remove {removed}. Nothing is stored yet."
    if pushed.commit is None:
        return "Nothing changed." if pushed.warnings else "Nothing changed: the catalog holds all of this already."
    return f"Stored as commit {pushed.commit}: {added} added, {removed} removed."


def _page(
    call: Call, sent: PushForm, pushed: Pushed | None = None, outcome: str = "", problem: KgError | None = None
) -> Response:
    fields = sent.refilled()
    violations = problem.violations if isinstance(problem, Invalid) else []
    # A shape's one message can stand for several of its constraints.
    violations = list({(each.focus, each.path, each.value, each.message): each for each in violations}.values())
    line = _LINE.search(problem.cause) if problem else None
    told = {
        "pushed": pushed,
        "outcome": outcome,
        "problem": problem,
        "would_publish": isinstance(problem, WouldPublish),
        "line": line and int(line[1]),
        "faults": [
            LocatedViolation(each, _line_of(each, str(fields["text"]))) for each in violations[:_SHOWN_VIOLATIONS]
        ],
        "total": len(violations),
        "documents": DocumentLibrary(call.view).between(0, _SHOWN_DOCUMENTS),
    }
    return render(call, "push.html", status=200, allow=None, **fields, **told)


@routes.add("GET", "/push/dbt", "write")
def dbt_form(call: Call) -> Response:
    return render(call, "dbt.html", pushed=None, problem=None)


@routes.add("POST", "/push/dbt", "write")
def push_dbt(call: Call) -> Response:
    """Read the uploaded artifacts of a dbt project, each known by its file's name."""
    try:
        check_size(request.content_length or 0, call.services.settings().push.max_mb)
        files = {(file.filename or "").removesuffix(".json"): file.read() for file in request.files.getlist("files")}
        pushed = read_artifacts(call, files, request.form.get("namespace", ""), request.form.get("folder") or None)
    except KgError as error:
        return render(call, "dbt.html", pushed=None, problem=error)
    return render(call, "dbt.html", pushed=pushed, problem=None)


def _line_of(violation: Violation, text: str) -> int | None:
    """Guess a violation's line, as parsers keep none: the first mention of its focus, or of its value after that."""
    at = _mention(violation.focus, text, 0)
    value = _mention(violation.value, text, at or 0) if violation.value not in (None, violation.focus) else None
    if (at := at if value is None else value) is None:
        return None
    return bisect(list(accumulate(len(line) + 1 for line in text.split("\n"))), at) + 1


def _mention(term: str | None, text: str, start: int) -> int | None:
    if term is None:
        return None
    if term.startswith('"'):
        quoted = term[: term.rindex('"') + 1]
        spellings = [quoted, quoted[1:-1]]
    else:
        spellings = [term[1:-1], *_LAST_NAME.findall(term)]
    for spelling in filter(None, spellings):
        if found := re.compile(rf"(?<![\w-]){re.escape(spelling)}(?![\w/#-])").search(text, start):
            return found.start()
    return None
