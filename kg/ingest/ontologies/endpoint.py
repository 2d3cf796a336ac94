"""Queries an outside SPARQL endpoint. It is imported on first use, since `urllib.request` is slow to load."""

from http.client import HTTPException
from typing import Any, cast
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from pyoxigraph import QueryResultsFormat, QuerySolution, QuerySolutions, parse_query_results

from kg.model.errors import BadInput, Forbidden, Unavailable
from kg.model.network import is_allowed
from kg.model.settings import Settings

_MAX_SIZE = 16 << 20
_ACCEPT = "application/sparql-results+json,application/json,text/javascript,application/javascript"


class _AllowedRedirects(HTTPRedirectHandler):
    def __init__(self, allowed: tuple[str, ...]) -> None:
        self._allowed = allowed

    def redirect_request(self, *arguments: Any) -> Request | None:
        if not is_allowed(target := arguments[-1], self._allowed):
            remedy = "Set `endpoint` to the new address, or add its host to `allow_hosts` in kg.toml."
            raise Forbidden(f"the endpoint redirects to {target.partition('?')[0]}, which is not allowed", remedy)
        return super().redirect_request(*arguments)


def select(endpoint: str, query: str, settings: Settings) -> list[QuerySolution]:
    """Run a SELECT query on an endpoint. Naming the endpoint in the settings allows its host."""
    allowed = (urlsplit(endpoint).netloc, *settings.network.allow_hosts)
    if not is_allowed(endpoint, allowed):
        raise BadInput("`endpoint` under [ontology] is not a plain HTTP URL", "Write it as https://HOST/PATH.")
    # Some endpoints ignore `Accept`, and each of those has its own name for the parameter that stands in for it.
    parameters = urlencode({"query": query, "format": "json", "output": "json", "results": "json"})
    request = Request(f"{endpoint}?{parameters}", headers={"Accept": _ACCEPT, "User-Agent": "lake-kg"})
    # SPARQLWrapper is not used, because it follows a redirect to any host and takes no opener that could stop it.
    opener = build_opener(ProxyHandler({}), _AllowedRedirects(allowed))
    try:
        with opener.open(request, timeout=settings.ontology.timeout) as reply:
            return list(cast(QuerySolutions, parse_query_results(reply.read(_MAX_SIZE), QueryResultsFormat.JSON)))
    except (OSError, HTTPException, SyntaxError, TypeError) as error:
        remedy = "Try again later, or check `endpoint` under [ontology] in kg.toml."
        raise Unavailable(f"{endpoint} gave no SPARQL results: {error}", remedy) from error
