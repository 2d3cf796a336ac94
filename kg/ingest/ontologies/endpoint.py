"""Queries an outside SPARQL endpoint. It is imported on first use, since `urllib.request` is slow to load."""

import math
from http.client import HTTPException
from typing import IO, Any, cast
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener, install_opener

from msgspec import Struct, structs
from pyoxigraph import QueryResultsFormat, QuerySolution, QuerySolutions, parse_query_results

from kg.backend.workers import Workers
from kg.model.errors import BadInput, Forbidden, Unavailable
from kg.model.hosts import is_allowed
from kg.model.settings import Settings

_MAX_SIZE = 16 << 20
_REMEDY = "Try again later, or check `endpoint` under [ontology] in kg.toml."


class _AllowedRedirects(HTTPRedirectHandler):
    def __init__(self, allowed: tuple[str, ...]) -> None:
        self._allowed = allowed

    def redirect_request(self, *arguments: Any) -> Request | None:
        if not is_allowed(target := arguments[-1], self._allowed):
            remedy = "Set `endpoint` to the new address, or add its host to `allow_hosts` in kg.toml."
            raise Forbidden(f"the endpoint redirects to {target.partition('?')[0]}, which is not allowed", remedy)
        return super().redirect_request(*arguments)


class _Request(Struct):
    endpoint: str
    query: str
    allowed: tuple[str, ...]
    timeout: int


def select(workers: Workers, endpoint: str, query: str, settings: Settings) -> list[QuerySolution]:
    """Run a SELECT query on an endpoint. Naming the endpoint in the settings allows its host."""
    allowed = (urlsplit(endpoint).netloc, *settings.network.allow_hosts)
    if not is_allowed(endpoint, allowed):
        raise BadInput("`endpoint` under [ontology] is not a plain HTTP URL", "Write it as https://HOST/PATH.")
    request = _Request(endpoint, query, allowed, math.ceil(settings.ontology.timeout))
    limits = structs.replace(settings.query, timeout=request.timeout + settings.query.timeout)
    with workers.run(fetch, request, limits, reads=False).output as reply:
        try:
            return list(cast(QuerySolutions, parse_query_results(reply.read(), QueryResultsFormat.JSON)))
        except (SyntaxError, TypeError) as error:
            raise Unavailable(f"{endpoint} gave no SPARQL results: {error}", _REMEDY) from error


def fetch(_database: object, request: _Request, output: IO[bytes]) -> None:
    """Run in a worker, since SPARQLWrapper's redirects can be limited only through the whole process's opener."""
    from SPARQLWrapper import JSON, SPARQLWrapper
    from SPARQLWrapper.SPARQLExceptions import SPARQLWrapperException

    install_opener(build_opener(ProxyHandler({}), _AllowedRedirects(request.allowed)))
    wrapper = SPARQLWrapper(request.endpoint, returnFormat=JSON, agent="lake-kg")
    wrapper.setQuery(request.query)
    wrapper.setTimeout(request.timeout)
    try:
        with wrapper.query().response as reply:
            output.write(reply.read(_MAX_SIZE))
    except (OSError, HTTPException, SPARQLWrapperException) as error:
        cause = str(error).partition("\n")[0]
        raise Unavailable(f"{request.endpoint} gave no SPARQL results: {cause}", _REMEDY) from error
