"""Asks an outside SPARQL endpoint."""

from http.client import HTTPException
from typing import Any, cast
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from pyoxigraph import QueryResultsFormat, QuerySolution, QuerySolutions, parse_query_results

from kg.model.errors import BadInput, Forbidden, Unavailable
from kg.model.network import is_allowed
from kg.model.settings import Settings

_MAX_SIZE = 16 << 20


class _AllowedRedirects(HTTPRedirectHandler):
    def __init__(self, allowed: tuple[str, ...]) -> None:
        self._allowed = allowed

    def redirect_request(self, *arguments: Any) -> Request | None:
        if not is_allowed(target := arguments[-1], self._allowed):
            remedy = "Set `endpoint` to the new address, or add its host to `allow_hosts` in kg.toml."
            raise Forbidden(f"the endpoint redirects to {target.partition('?')[0]}, which is not allowed", remedy)
        return super().redirect_request(*arguments)


def select(endpoint: str, query: str, settings: Settings) -> list[QuerySolution]:
    """Naming an endpoint in the settings allows its host."""
    try:
        from SPARQLWrapper import JSON, SPARQLWrapper
    except ImportError as error:
        raise BadInput("fetching terms needs SPARQLWrapper", "Run: pip install 'lake-kg[owl]'") from error

    allowed = (urlsplit(endpoint).netloc, *settings.network.allow_hosts)
    if not is_allowed(endpoint, allowed):
        raise BadInput("`endpoint` under [ontology] is not a plain HTTP URL", "Write it as https://HOST/PATH.")
    wrapper = SPARQLWrapper(endpoint, returnFormat=JSON, agent="lake-kg")
    wrapper.setQuery(query)
    # The wrapper's own `query` would follow a redirect to any host, so its request goes through this opener.
    opener = build_opener(ProxyHandler({}), _AllowedRedirects(allowed))
    try:
        with opener.open(wrapper._createRequest(), timeout=settings.ontology.timeout) as reply:
            return list(cast(QuerySolutions, parse_query_results(reply.read(_MAX_SIZE), QueryResultsFormat.JSON)))
    except (OSError, HTTPException, SyntaxError, TypeError) as error:
        remedy = "Try again later, or check `endpoint` under [ontology] in kg.toml."
        raise Unavailable(f"{endpoint} gave no SPARQL results: {error}", remedy) from error
