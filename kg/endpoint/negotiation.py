"""Chooses the format of an answer from the `Accept` header."""

from collections.abc import Iterable

from flask import Response, request
from pyoxigraph import Quad, RdfFormat, Triple, serialize
from werkzeug.datastructures import MIMEAccept

from kg.model.errors import NotAcceptable
from kg.rdf.vocabulary import PREFIXES

TABLE_TYPES = (
    "application/sparql-results+json",
    "application/sparql-results+xml",
    "text/csv",
    "text/tab-separated-values",
)
GRAPH_TYPES = (
    "text/turtle",
    "application/n-triples",
    "application/ld+json",
    "application/rdf+xml",
    "application/n-quads",
    "application/trig",
    "text/n3",
)
_ALSO_KNOWN_AS = {
    "application/sparql-results+json": ("application/json",),
    "application/sparql-results+xml": ("application/xml", "text/xml"),
    "text/turtle": ("application/turtle", "application/x-turtle"),
    "application/n-triples": ("text/plain",),
    "application/ld+json": ("application/json",),
    "application/rdf+xml": ("application/xml", "text/xml"),
}


def preferred(offered: tuple[str, ...]) -> str | None:
    """Return the offered media type that `Accept` ranks highest, or the first if there is no such header."""
    if not request.accept_mimetypes:
        return offered[0]
    # Werkzeug would let a parameter such as `charset` or `profile` spoil a match.
    accept = MIMEAccept([(value.partition(";")[0], quality) for value, quality in request.accept_mimetypes])
    meant = {media: media for media in offered}
    meant |= {alias: media for media in offered for alias in _ALSO_KNOWN_AS.get(media, ())}
    return meant.get(accept.best_match(meant) or "")


def rdf_response(triples: Iterable[Triple] | Iterable[Quad], status: int = 200) -> Response:
    media = preferred(GRAPH_TYPES)
    if media is None:
        raise NotAcceptable("this is RDF, and `Accept` names no RDF format", f"Accept one of {', '.join(GRAPH_TYPES)}.")
    content = serialize(triples, format=RdfFormat.from_media_type(media), prefixes=PREFIXES)
    return Response(content, status, {"Vary": "Accept"}, mimetype=media)
