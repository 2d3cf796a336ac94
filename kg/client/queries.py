"""Runs SPARQL queries, and saves them."""

import os
import warnings
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, TypeAlias

import httpx

from kg.api.hints import Hint, Hints
from kg.api.saved import QUERY_NAME, RESULT_FORMATS, SavedQueries, SavedQuery, read_query
from kg.client.connection import Connection, Record, name_of, record_name
from kg.client.transport import Request
from kg.model.errors import BadInput

if TYPE_CHECKING:
    from kg.api.solutions import Results

Argument: TypeAlias = str | bool | int | float | Decimal | date | timedelta | os.PathLike[str] | Record | None


class Queries(Connection):
    def query(self, query: str, /, **parameters: Argument) -> "Results":
        """Answer a SPARQL query, or the saved query of that name. Each `$name` in it takes its parameter's value.

        Well-known prefixes such as `kg:` need no declaration. A parameter that is `None` takes its default.
        """
        from kg.api.solutions import GRAPH_TYPE, TABLE_TYPE, Results

        reply = self._ask(query, parameters, f"{TABLE_TYPE}, {GRAPH_TYPE}")
        results = Results(reply.content, reply.headers["Content-Type"], reply.headers.get("Kg-Truncated") == "true")
        self._closed = False  # a local store is opened again on use
        results._explain = partial(self._hints, query, parameters)
        return results

    def query_as(self, query: str, format: str, /, **parameters: Argument) -> bytes:
        """Answer a query in a standard format, `json`, `csv`, `tsv`, `xml` or `ttl`, or as CSV for a `spreadsheet`.

        Warns if there may be more rows.
        """
        if format == "spreadsheet":
            results = self.query(query, **parameters)
            content, truncated = results.to_csv(), results.truncated
        elif format in RESULT_FORMATS:
            reply = self._ask(query, parameters, ", ".join(filter(None, RESULT_FORMATS[format])))
            content, truncated = reply.content, reply.headers.get("Kg-Truncated") == "true"
        else:
            remedy = f"Choose one of {', '.join(RESULT_FORMATS)}, spreadsheet."
            raise BadInput(f"there is no result format {format!r}", remedy)
        if truncated:
            warnings.warn("there may be more rows: the query reached its limit, or is partial", stacklevel=2)
        return content

    def queries(self) -> SavedQueries:
        """List the saved queries, built-in ones included."""
        return self._transport.get("/api/queries", SavedQueries)

    def saved_query(self, name: str) -> SavedQuery:
        """Return the description, parameters and text of a saved query."""
        return self._transport.get(_path(name), SavedQuery)

    def save_query(self, name: str, text: str, *, replace: bool = False) -> SavedQuery:
        """Keep a query in the store, for every caller to run with their own rights."""
        request = Request(
            "PUT", _path(name), {"replace": replace}, json={"text": text}, writes=True, repeatable=replace
        )
        return self._transport.call(request, SavedQuery)

    def delete_query(self, name: str) -> SavedQuery:
        """Delete a saved query, and return it."""
        return self._transport.call(Request("DELETE", _path(name), repeatable=False), SavedQuery)

    def _ask(self, query: str, parameters: dict[str, Argument], accept: str) -> httpx.Response:
        headers = {"Accept": accept}
        given = self._given(query, parameters)
        if QUERY_NAME.fullmatch(query):
            return self._transport.send(Request("GET", f"{_path(query)}/results", given, headers=headers))
        if given or "@param" in query:
            return self._transport.send(Request("POST", "/api/query", given, headers=headers, json={"text": query}))
        headers["Content-Type"] = "application/sparql-query"
        content = query.encode(errors="surrogateescape")
        return self._transport.send(Request("POST", "/sparql", content=content, headers=headers))

    def _hints(self, query: str, parameters: dict[str, Argument], why: bool) -> list[Hint]:
        if self._closed:  # showing old results must not open the store again
            raise BadInput("the connection of these results is closed", "Ask for their hints while it is open.")
        request = Request("POST", "/api/hints", self._given(query, parameters), json={"query": query, "why": why})
        return self._transport.call(request, Hints).results

    def _given(self, query: str, parameters: dict[str, Argument]) -> dict[str, str]:
        return dict(self._argument(query, name, value) for name, value in parameters.items() if value is not None)

    def _argument(self, query: str, name: str, value: Argument) -> tuple[str, str]:
        """Encode a parameter as `NAME:TYPE` and its text. That type counts where the query declares none."""
        if isinstance(value, str) and not (os.path.lexists(value.partition("#")[0]) and self._is_dataset(query, name)):
            return name, str(value)
        if isinstance(value, str | os.PathLike) or record_name(value):
            return f"{name.partition(':')[0]}:dataset", self._name(name_of(value))
        kind, text = _typed(name, value)
        return f"{name}:{kind}", text

    def _is_dataset(self, query: str, name: str) -> bool:
        declared = (self.saved_query(query) if QUERY_NAME.fullmatch(query) else read_query("", query)).parameters
        return name.endswith(":dataset") or any((each.name, each.type) == (name, "dataset") for each in declared)


def _typed(name: str, value: object) -> tuple[str, str]:
    if isinstance(value, bool):
        return "boolean", str(value).lower()
    if isinstance(value, Integral):
        return "integer", str(value)
    if isinstance(value, Real | Decimal):
        whole, point, fraction = f"{Decimal(str(value)):f}".partition(".")
        return "decimal", whole + point + fraction[:18]
    if isinstance(value, date):
        return "dateTime" if isinstance(value, datetime) else "date", value.isoformat()
    if isinstance(value, timedelta):
        return "duration", f"{'-' if value < timedelta() else ''}PT{abs(value).total_seconds():f}S"
    remedy = "Give a text, a number, a boolean, a date, a datetime, a timedelta or a path."
    raise BadInput(f"the parameter `{name}` cannot be a {type(value).__name__}", remedy)


def _path(name: str) -> str:
    if not QUERY_NAME.fullmatch(name):
        raise BadInput(f"{name!r} cannot name a query", "Use up to 80 letters, digits, - and _.")
    return f"/api/queries/{name}"
