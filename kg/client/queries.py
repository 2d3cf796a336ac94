"""Runs SPARQL queries, and saves them."""

import os
import warnings
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import httpx

from kg.api.hints import Hint, Hints
from kg.api.saved import QUERY_NAME, RESULT_FORMATS, SavedQueries, SavedQuery, read_query
from kg.client.connection import Connection
from kg.client.parameters import Argument, encoded
from kg.client.transport import Request
from kg.model.errors import BadInput
from kg.values.encodings import detect_encoding

if TYPE_CHECKING:
    from kg.api.solutions import Results

QuerySource: TypeAlias = str | os.PathLike[str]
"""SPARQL, the name of a saved query, or the `Path` of a file."""
_LONGEST_IN_URL = 2000
_MORE = "there may be more rows: the query reached its limit, or is partial"


class Queries(Connection):
    def query(self, query: QuerySource, /, **parameters: Argument) -> "Results":
        """Answer a SPARQL query, a saved one by its name, or a `Path`. Each `$name` takes its parameter's value.

        Well-known prefixes such as `kg:` need no declaration. A parameter that is `None` takes its default.
        Warns if there may be more rows.
        """
        results = self._results(_text(query), parameters)
        if results.truncated:
            warnings.warn(_MORE, stacklevel=2)
        return results

    def _results(self, query: str, parameters: Mapping[str, Argument]) -> "Results":
        from kg.api.solutions import GRAPH_TYPE, TABLE_TYPE, Results

        reply = self._ask(query, parameters, f"{TABLE_TYPE}, {GRAPH_TYPE}")
        results = Results(reply.content, reply.headers["Content-Type"], reply.headers.get("Kg-Truncated") == "true")
        self._closed = False  # a local store is opened again on use
        results._explain = partial(self._hints, query, parameters)
        results._is_built_in = "Kg-Built-In" in reply.headers
        return results

    def query_as(self, query: QuerySource, format: str, /, **parameters: Argument) -> bytes:
        """Answer a query in a standard format, `json`, `csv`, `tsv`, `xml` or `ttl`, or as CSV for a `spreadsheet`.

        Warns if there may be more rows.
        """
        if format == "spreadsheet":
            results = self._results(_text(query), parameters)
            content, truncated = results.to_csv(), results.truncated
        elif format in RESULT_FORMATS:
            reply = self._ask(_text(query), parameters, ", ".join(filter(None, RESULT_FORMATS[format])))
            content, truncated = reply.content, reply.headers.get("Kg-Truncated") == "true"
        else:
            remedy = f"Choose one of {', '.join(RESULT_FORMATS)}, spreadsheet."
            raise BadInput(f"there is no result format {format!r}", remedy)
        if truncated:
            warnings.warn(_MORE, stacklevel=2)
        return content

    def queries(self) -> SavedQueries:
        """List the saved queries, built-in ones included."""
        return self._transport.get("/api/queries", SavedQueries)

    def saved_query(self, name: str) -> SavedQuery:
        """Return the description, parameters and text of a saved query."""
        return self._transport.get(_path(name), SavedQuery)

    def query_sparql(self, name: str, /, **parameters: Argument) -> str:
        """Return a saved query with its prefixes and parameters filled in, to send to another triplestore."""
        request = Request("GET", f"{_path(name)}/sparql", self._given(name, parameters))
        return self._transport.send(request).content.decode()

    def save_query(self, name: str, text: QuerySource, *, replace: bool = False) -> SavedQuery:
        """Keep a query in the store, for every caller to run with their own rights."""
        request = Request(
            "PUT", _path(name), {"replace": replace}, json={"text": _text(text)}, writes=True, repeatable=replace
        )
        return self._transport.call(request, SavedQuery)

    def delete_query(self, name: str) -> SavedQuery:
        """Delete a saved query, and return it."""
        return self._transport.call(Request("DELETE", _path(name), repeatable=False), SavedQuery)

    def _ask(self, query: str, parameters: Mapping[str, Argument], accept: str) -> httpx.Response:
        headers = {"Accept": accept}
        given = self._given(query, parameters)
        if sum(map(len, given.values())) > _LONGEST_IN_URL:
            body = {"text": self._declared(query).text, "parameters": given}
            return self._transport.send(Request("POST", "/api/query", headers=headers, json=body))
        if QUERY_NAME.fullmatch(query):
            return self._transport.send(Request("GET", f"{_path(query)}/results", given, headers=headers))
        if given or "@param" in query:
            return self._transport.send(Request("POST", "/api/query", given, headers=headers, json={"text": query}))
        headers["Content-Type"] = "application/sparql-query"
        content = query.encode(errors="surrogateescape")
        return self._transport.send(Request("POST", "/sparql", content=content, headers=headers))

    def _hints(self, query: str, parameters: Mapping[str, Argument], why: bool) -> list[Hint]:
        if self._closed:  # showing old results must not open the store again
            raise BadInput("the connection of these results is closed", "Ask for their hints while it is open.")
        request = Request("POST", "/api/hints", self._given(query, parameters), json={"query": query, "why": why})
        return self._transport.call(request, Hints).results

    def _given(self, query: str, parameters: Mapping[str, Argument]) -> dict[str, str]:
        declared = cache(lambda: {each.name: each.type for each in self._declared(query).parameters})

        def is_dataset(key: str) -> bool:
            return key.endswith(":dataset") or declared().get(key) == "dataset"

        given = ((key, value) for key, value in parameters.items() if value is not None)
        return dict(encoded(key, value, self._name, partial(is_dataset, key)) for key, value in given)

    def _declared(self, query: str) -> SavedQuery:
        return self.saved_query(query) if QUERY_NAME.fullmatch(query) else read_query("", query)


def decoded_query(content: bytes, name: object) -> str:
    try:
        return content.decode(detect_encoding(content))
    except UnicodeDecodeError as error:
        raise BadInput(f"{name} is not UTF-8 at byte {error.start}", "Save it as UTF-8.") from error


def read_query_file(path: str | os.PathLike[str]) -> str:
    try:
        return decoded_query(Path(path).read_bytes(), path)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error


def _text(query: QuerySource) -> str:
    return query if isinstance(query, str) else read_query_file(query)


def _path(name: str) -> str:
    if not QUERY_NAME.fullmatch(name):
        raise BadInput(f"{name!r} cannot name a query", "Use up to 80 letters, digits, - and _.")
    return f"/api/queries/{name}"
