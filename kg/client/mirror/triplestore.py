"""Speaks the SPARQL 1.1 Protocol to the triplestore that holds a mirror."""

import os
from collections.abc import Iterator
from typing import Any

import httpx
from pyoxigraph import Literal, NamedNode

from kg.model.errors import BadInput, Forbidden, Unavailable
from kg.model.hosts import is_loopback
from kg.model.plain_text import clipped
from kg.rdf.terms import Term

_CREDENTIALS = "Set KG_MIRROR_USER and KG_MIRROR_PASSWORD, or KG_MIRROR_TOKEN, for an account that may update it."
_RESULTS = "application/sparql-results+json"
_QUERY_PATHS = {"update": "/query", "statements": ""}
"""How the query endpoint's path ends, where the update endpoint's has this last segment."""
_PAGE = 10_000


class Rejected(Unavailable):
    """The triplestore read the request and would not carry it out, perhaps for what it holds."""


class Triplestore:
    def __init__(self, update_url: str, query_url: str | None = None) -> None:
        self._update_url = url = _endpoint(update_url)
        parent, _, last = url.path.rstrip("/").rpartition("/")
        beside = url.copy_with(path=parent + _QUERY_PATHS[last] or "/") if last in _QUERY_PATHS else url
        self._query_url = _endpoint(query_url) if query_url else beside
        self.name = _shown(url)
        self._user, self._password, token = (
            os.environ.get(f"KG_MIRROR_{n}", "") for n in ("USER", "PASSWORD", "TOKEN")
        )
        if not ((token := token.strip()).isascii() and token.isprintable()):
            raise BadInput("KG_MIRROR_TOKEN has characters that no token has", "Set it again.")
        parameters = (value for each in (url, self._query_url) for _, value in each.params.multi_items())
        self._secrets = [each for each in (self._password, token) if each] + [v for v in parameters if len(v) > 7]
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            timeout=httpx.Timeout(600, connect=10),
            trust_env=not is_loopback(url.host),
        )

    def close(self) -> None:
        self._http.close()

    def update(self, text: str) -> None:
        self._post(self._update_url, content=text.encode(), headers={"Content-Type": "application/sparql-update"})

    def select(self, query: str) -> list[dict[str, Term]]:
        reply = self._post(self._query_url, data={"query": query}, headers={"Accept": _RESULTS})
        try:
            return [{name: _term(each) for name, each in row.items()} for row in reply.json()["results"]["bindings"]]
        except (ValueError, KeyError, TypeError) as error:
            remedy = "Give the triplestore's query endpoint with --query-url."
            raise BadInput(f"{_shown(self._query_url)} did not answer with SPARQL results", remedy) from error

    def count(self, pattern: str) -> int:
        return sum(int(row["n"].value) for row in self.select(f"SELECT (COUNT(*) AS ?n) {{ {pattern} }}"))

    def has_graph(self, graph: str) -> bool:
        return bool(self.select(f"SELECT ?s {{ GRAPH {NamedNode(graph)} {{ ?s ?p ?o }} }} LIMIT 1"))

    def drop(self, graph: str) -> None:
        """Drop a graph. Triplestores differ on a graph that does not exist, so it takes SILENT, which hides faults."""
        self.update(f"DROP SILENT GRAPH {NamedNode(graph)}")
        if self.has_graph(graph):
            raise Unavailable(f"{self.name} did not drop <{graph}>", "Drop it with the triplestore's own tools.")

    def triples(self, pattern: str) -> Iterator[dict[str, Term]]:
        """Yield every `?s ?p ?o` of a pattern, and `?text` for the value, even where answers are cut at some rows."""
        query = f"SELECT ?s ?p ?o (STR(?o) AS ?text) {{ {pattern} }}"
        total, rows = self.count(pattern), self.select(query)
        if len(rows) >= total:
            yield from rows
            return
        read = 0
        # Virtuoso cuts answers in silence, and sorts only so many rows unless that is done in a sub-select.
        while rows := self.select(f"SELECT * {{ {{ {query} ORDER BY ?s ?p ?o }} }} OFFSET {read} LIMIT {_PAGE}"):
            yield from rows
            read += len(rows)

    def _post(self, url: httpx.URL, **request: Any) -> httpx.Response:
        try:
            reply = self._http.post(url, **request)
            if reply.status_code == httpx.codes.UNAUTHORIZED and self._user and self._http.auth is None:
                is_digest = "digest" in reply.headers.get("WWW-Authenticate", "").lower()
                self._http.auth = (httpx.DigestAuth if is_digest else httpx.BasicAuth)(self._user, self._password)
                reply = self._http.post(url, **request)
        except httpx.RequestError as error:
            cause = f"cannot reach {_shown(url)}: {self._masked(str(error))}"
            raise Unavailable(cause, "Check the URL, and that the triplestore is running.") from None
        if reply.is_success:
            return reply
        cause = f"{_shown(url)} answered {reply.status_code}"
        if reply.status_code in (401, 403):
            raise Forbidden(f"{cause}: it does not take these credentials", _CREDENTIALS)
        if reply.status_code in (404, 405, 415) or reply.is_redirect:
            remedy = "Give the update endpoint as the URL, and the query endpoint, if it differs, with --query-url."
            raise BadInput(f"{cause}, so it is no such SPARQL endpoint", remedy)
        said = clipped(self._masked(reply.text).strip().partition("\n")[0], 200)
        raise (Rejected if reply.status_code in (400, 413, 422, 500) else Unavailable)(f"{cause}: {said}")

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text


def _endpoint(text: str) -> httpx.URL:
    malformed = BadInput("the triplestore's URL is malformed", "Write it like https://host:7878/update")
    try:
        url = httpx.URL(text.strip())
    except httpx.InvalidURL:
        raise malformed from None
    if url.userinfo:
        raise BadInput("the triplestore's URL holds credentials, which others on this machine can see", _CREDENTIALS)
    if url.scheme not in ("http", "https") or not url.host:
        raise malformed
    return url


def _shown(url: httpx.URL) -> str:
    """Leave out the parameters, which may hold a key."""
    return str(url.copy_with(query=None, fragment=None))


def _term(binding: dict[str, str]) -> Term:
    value = binding["value"]
    if binding["type"] == "uri":
        return NamedNode(value)
    if language := binding.get("xml:lang"):
        return Literal(value, language=language)
    return Literal(value, datatype=NamedNode(binding["datatype"])) if "datatype" in binding else Literal(value)
