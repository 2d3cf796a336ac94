"""Serves the hints that say why a query has no rows. They are asked for apart, so no answer waits for them."""

from collections.abc import Callable

import msgspec
from msgspec import Struct, structs

from kg.api.hints import Hint, Hints
from kg.api.saved import QUERY_NAME, read_query
from kg.endpoint.routes.sparql import bound_query, url_arguments
from kg.endpoint.routing import Call, Routes
from kg.explore.hints.tasks import find_empty_pattern, find_mistakes
from kg.explore.saved.library import Library
from kg.explore.saved.tasks import BoundQuery
from kg.model.errors import KgError

routes = Routes()
_SECONDS = 10


class HintRequest(Struct, forbid_unknown_fields=True):
    query: str
    """SPARQL, or the name of a saved query."""
    why: bool = False
    """Whether to run parts of the query too, to find the first pattern that leaves no row."""


@routes.add("POST", "/api/hints", "read")
def explain_query(call: Call, body: HintRequest) -> Hints:
    """Say why a query may have no rows. Its parameters are those of the URL."""
    is_name = QUERY_NAME.fullmatch(body.query)
    query = Library(call.services.folder).named(body.query) if is_name else read_query("", body.query)
    return Hints(hints_for(call, bound_query(call, query, url_arguments(call, query), None), body.why))


def hints_for(call: Call, query: BoundQuery, why: bool) -> list[Hint]:
    limits = call.services.settings().query

    def run(task: Callable[..., list[Hint]], seconds: float) -> list[Hint]:
        outcome = call.run(task, query, structs.replace(limits, timeout=seconds))
        outcome.output.close()
        return msgspec.convert(outcome.result, list[Hint])

    hints: list[Hint] = []
    try:
        hints += run(find_mistakes, min(limits.timeout, _SECONDS))
        if why:
            hints += run(find_empty_pattern, limits.timeout)
    except KgError as error:
        if why:
            hints.append(Hint("pattern", f"The reason is not known, since {error.cause}."))
    return hints
