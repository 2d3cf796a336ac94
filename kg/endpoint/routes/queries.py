"""Saved queries, and queries with parameters."""

from flask import Response, request
from msgspec import Struct

from kg.api.saved import RESULT_FORMATS, SavedQueries, SavedQuery, read_query
from kg.api.solutions import GRAPH_TYPE, TABLE_TYPE
from kg.endpoint.negotiation import GRAPH_TYPES, TABLE_TYPES
from kg.endpoint.routes.sparql import callers_query, results_response
from kg.endpoint.routing import Call, Routes
from kg.explore.saved.arguments import arguments, example_arguments
from kg.explore.saved.library import Library
from kg.explore.saved.tasks import Argument, BoundQuery, answer_bound, check_bound
from kg.model.errors import BadInput
from kg.rdf.terms import Term

routes = Routes()
_RESULTS = (*TABLE_TYPES, *GRAPH_TYPES)
_FORMATS = RESULT_FORMATS | {"spreadsheet": (TABLE_TYPE, GRAPH_TYPE)}


class QueryText(Struct, forbid_unknown_fields=True):
    text: str


@routes.add("GET", "/api/queries", "read")
def list_queries(call: Call) -> SavedQueries:
    """List the saved queries, each with its parameters and its text."""
    return SavedQueries(Library(call.services.folder).all())


@routes.add("GET", "/api/queries/<name>", "read")
def get_query(call: Call, name: str) -> SavedQuery:
    """Return one saved query."""
    return Library(call.services.folder).named(name)


@routes.add("PUT", "/api/queries/<name>", "write")
def save_query(call: Call, name: str, body: QueryText, replace: bool = False) -> SavedQuery:
    """Save a query, once its syntax and its parameters are found sound."""
    saved = read_query(name, body.text)
    trial = bound_query(call, saved, example_arguments(saved), None)
    call.services.workers.run(check_bound, trial, call.services.settings().query).output.close()
    Library(call.services.folder).save(saved, call.caller, replace)
    return saved


@routes.add("DELETE", "/api/queries/<name>", "write")
def delete_query(call: Call, name: str) -> SavedQuery:
    """Delete a saved query, and return it."""
    return Library(call.services.folder).delete(name, call.caller)


@routes.add("GET", "/api/queries/<name>/results", "read", gives=_RESULTS, reads=("_format",))
def run_saved(call: Call, name: str) -> Response:
    """Answer a saved query. Its parameters are those of the URL."""
    return _run(call, Library(call.services.folder).named(name))


@routes.add("POST", "/api/query", "read", gives=_RESULTS, reads=("_format",))
def run_unsaved(call: Call, body: QueryText) -> Response:
    """Answer a query without saving it. Its parameters are those of the URL."""
    return _run(call, read_query("", body.text))


def _run(call: Call, query: SavedQuery) -> Response:
    if repeated := [key for key, values in request.args.lists() if len(values) > 1]:
        raise BadInput(f"the parameter `{repeated[0]}` is given more than once", "Give it one value.")
    given = request.args.to_dict()
    form = given.pop("_format", None)
    if form is not None and form not in _FORMATS:
        raise BadInput(f"there is no result format {form!r}", f"Choose one of {', '.join(_FORMATS)}.")
    bound = bound_query(call, query, arguments(call.view, query, given), form)
    response = results_response(call.services.workers.run(answer_bound, bound, call.services.settings().query))
    if bound.spreadsheet:
        name = query.name if query.name and query.name.isascii() else "results"
        response.headers.set("Content-Disposition", "attachment", filename=f"{name}.csv")
    return response


def bound_query(call: Call, saved: SavedQuery, terms: dict[str, Term], form: str | None) -> BoundQuery:
    query = callers_query(call, saved.text)
    if form:
        query.table_type, query.graph_type = _FORMATS[form]
    return BoundQuery(query, {name: Argument.of(term) for name, term in terms.items()}, form == "spreadsheet")
