"""Workflow traces come in where dispel4py posts them."""

from typing import Annotated
from urllib.parse import unquote_to_bytes

from flask import request
from msgspec import Meta

from kg.api.traces import Inserted
from kg.api.workflows import WorkflowRun
from kg.endpoint.routing import Call, Routes
from kg.explore.workflows import workflow_run
from kg.ingest.rdf.syntax import check_size
from kg.ingest.traces.documents import parse_traces
from kg.ingest.traces.runs import commit_traces
from kg.model.errors import BadInput

routes = Routes()
_FORM = "application/x-www-form-urlencoded"


@routes.add("POST", "/workflowexecutions/insert", "write", takes=(_FORM, "multipart/form-data", "application/json"))
def insert_traces(call: Call) -> Inserted:
    """Take S-PROV traces: a JSON array, as the body or as the form field `prov`."""
    limit = call.services.settings().push.max_mb
    check_size(request.content_length or 0, limit)
    traces = parse_traces(_content(limit))
    return Inserted(len(traces), commit_traces(call.services.writer, call.caller, traces).warnings)


@routes.add("GET", "/api/workflow-run", "read")
def get_workflow_run(call: Call, run: str, limit: Annotated[int, Meta(ge=1, le=100_000)] = 200) -> WorkflowRun:
    """A workflow run's Components and instances, and up to `limit` of its outputs with their derivations."""
    return workflow_run(call.view, run, limit)


def _content(max_mb: int) -> bytes:
    if request.mimetype == "multipart/form-data":
        request.max_form_memory_size = max_mb << 20
        content = request.files["prov"].read() if "prov" in request.files else request.form.get("prov", "").encode()
    else:
        content = request.get_data()
        # Several clients call any body a form.
        if request.mimetype == _FORM and not content.lstrip().startswith((b"[", b"{")):
            field = next((pair[5:] for pair in content.split(b"&") if pair.startswith(b"prov=")), b"")
            content = unquote_to_bytes(field.replace(b"+", b" "))
    if not content.strip():
        raise BadInput("the request holds no traces", "Send a JSON array as the body, or as the form field `prov`.")
    return content
