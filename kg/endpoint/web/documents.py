"""Shows the pushed documents and what each says, and takes the form that retracts one."""

from typing import Annotated

from flask import Response, request
from msgspec import Meta

from kg.endpoint.routes.documents import get_document
from kg.endpoint.routes.push import push_document
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.forms import Notice
from kg.endpoint.web.rendering import render, see
from kg.explore.documents.listing import DocumentLibrary
from kg.model.errors import BadInput
from kg.values.amounts import counted

routes = Routes()
_PER_PAGE = 50
_SHOWN_CHARACTERS = 200_000


@routes.add("GET", "/documents", "read")
def documents(call: Call, page: Annotated[int, Meta(ge=1)] = 1) -> Response:
    library, stop = DocumentLibrary(call.view), page * _PER_PAGE
    listed = library.between(stop - _PER_PAGE, stop)
    return render(call, "documents.html", documents=listed, page=page, more=library.has_more_than(stop))


@routes.add("GET", "/document", "read")
def document(call: Call, name: str, user: str | None = None) -> Response:
    return render(call, "document.html", document=get_document(call, name, user), most=_SHOWN_CHARACTERS)


@routes.add("POST", "/documents/retract", "write")
def retract(call: Call) -> Response:
    if not (shown := request.form.get("name")):
        raise BadInput("no document is named", "Choose one from the list.")
    done = push_document(call, b"", None, None, DocumentLibrary(call.view).own_name(shown), retract=True)
    warnings = (Notice(warning, "warn") for warning in done.warnings)
    return see("/documents", f"Retracted {shown}: {counted(done.removed, 'statement')} removed.", *warnings)
