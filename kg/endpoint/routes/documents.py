"""Serves the routes that list and print pushed documents."""

import re

from msgspec.structs import asdict
from pyoxigraph import DefaultGraph, RdfFormat, serialize

from kg.api.documents import Documents, DocumentText
from kg.api.registry import Count
from kg.endpoint.routing import Call, Routes
from kg.explore.documents.listing import DocumentLibrary
from kg.ingest.rdf.skolem import unskolemise
from kg.rdf.vocabulary import PREFIXES

routes = Routes()
_CONTROL = re.compile("[\x7f-\x9f]")


@routes.add("GET", "/api/documents", "read")
def list_documents(call: Call, limit: Count | None = None) -> Documents:
    """List the pushed documents, the newest first, with who pushed each and when."""
    return DocumentLibrary(call.view).listed(limit)


@routes.add("GET", "/api/document", "read")
def get_document(call: Call, name: str, user: str | None = None) -> DocumentText:
    """Return what one document says, as Turtle or TriG. `user` chooses among documents of one name."""
    document, quads, replaced = DocumentLibrary(call.view).read(name, user)
    quads = sorted(unskolemise(quads), key=lambda quad: (str(quad.graph_name), str(quad)))
    form = RdfFormat.TURTLE if all(quad.graph_name == DefaultGraph() for quad in quads) else RdfFormat.TRIG
    plain = serialize(quads, format=RdfFormat.N_QUADS) or b""
    prefixes = {prefix: iri for prefix, iri in PREFIXES.items() if f"<{iri}".encode() in plain}
    text = (serialize(quads, format=form, prefixes=prefixes) or b"").decode()
    # A terminal is shown no control character, and its escapes would not be Turtle's.
    text = _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04X}", text.replace("\t", "    "))
    return DocumentText(**asdict(document), replaced=replaced, text=text)
