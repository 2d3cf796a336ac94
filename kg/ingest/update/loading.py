"""Fetches a document from an allowed host, for LOAD."""

import httpx

from kg.ingest.rdf.documents import ParsedDocument, parse_document
from kg.ingest.rdf.syntax import check_size
from kg.model.errors import BadInput, Forbidden
from kg.model.hosts import is_allowed
from kg.model.settings import Settings

_ACCEPT = "text/turtle, application/n-triples, application/rdf+xml;q=0.9, application/ld+json;q=0.8, */*;q=0.1"


def load(url: str, settings: Settings) -> ParsedDocument:
    def refuse_others(address: str) -> None:
        if not is_allowed(address, settings.network.allow_hosts):
            remedy = "Add its host to `allow_hosts` under [network] in kg.toml, or send the file with `kg push`."
            raise Forbidden(f"LOAD may not fetch <{address}>", remedy)

    refuse_others(url)
    hooks = {"request": [lambda request: refuse_others(str(request.url))]}  # called for each redirect too
    content = bytearray()
    try:
        with (
            httpx.Client(event_hooks=hooks, follow_redirects=True, timeout=None, trust_env=False) as client,
            client.stream("GET", url, headers={"Accept": _ACCEPT}) as reply,
        ):
            if not reply.is_success:
                raise BadInput(f"<{url}> answered {reply.status_code} {reply.reason_phrase}", "Check the address.")
            for piece in reply.iter_bytes():
                content += piece
                check_size(len(content), settings.push.max_mb)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise BadInput(f"cannot fetch <{url}>: {error}", "Check the address, and that its server is up.") from error
    media = reply.headers.get("Content-Type")
    return parse_document(bytes(content), media, name=url, base=str(reply.url), settings=settings)
