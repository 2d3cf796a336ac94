"""Serves the SPARQL 1.1 Protocol and its Service Description, saved queries, and queries with parameters."""

from urllib.parse import unquote_to_bytes

from flask import Response, request
from msgspec import Struct
from pyoxigraph import BlankNode, NamedNode, QueryResultsFormat, RdfFormat, Triple
from werkzeug.datastructures import CombinedMultiDict, MultiDict
from werkzeug.wsgi import wrap_file

from kg.api.saved import RESULT_FORMATS, SavedQueries, SavedQuery, read_query
from kg.api.solutions import GRAPH_TYPE, TABLE_TYPE
from kg.api.writes import Written
from kg.backend.query import Query
from kg.backend.workers import TaskResult
from kg.endpoint import auth
from kg.endpoint.responses import GRAPH_TYPES, TABLE_TYPES, preferred, rdf_response
from kg.endpoint.routing import Call, Routes
from kg.explore.saved.arguments import Terms, arguments, example_arguments
from kg.explore.saved.library import Library
from kg.explore.saved.portability import needs_of, write_standalone
from kg.explore.saved.tasks import Argument, BoundQuery, answer_bound, check_bound
from kg.index.text.function import answer
from kg.ingest.update.applying import apply_update
from kg.ingest.update.evaluation import Update
from kg.model.errors import BadInput, UnsupportedFormat
from kg.model.graphs import RDFLIB_DEFAULT
from kg.model.notation import iri
from kg.rdf.vocabulary import RDF, Namespace

routes = Routes()
_SENT_AT_ONCE = 1 << 20
_QUERY, _UPDATE, _FORM = "application/sparql-query", "application/sparql-update", "application/x-www-form-urlencoded"
_RESULTS = (*TABLE_TYPES, *GRAPH_TYPES)
_FROM = ("default-graph-uri", "named-graph-uri")
_USING = ("using-graph-uri", "using-named-graph-uri")
_FORMATS = RESULT_FORMATS | {"spreadsheet": (TABLE_TYPE, GRAPH_TYPE)}


@routes.add("GET", "/sparql", "read", gives=_RESULTS, reads=("query", *_FROM))
def get_sparql(call: Call) -> Response:
    """Answer the SPARQL query in `query`; without one, describe the service."""
    if "update" in request.args:
        raise BadInput("an update cannot be sent with GET", "Send it with POST.")
    if "query" not in request.args:
        return rdf_response(describe_service(request.base_url))
    return _query(call, _only(request.args, "query"), request.args)


@routes.add("POST", "/sparql", "read", takes=(_QUERY, _UPDATE, _FORM), gives=_RESULTS, reads=(*_FROM, *_USING))
def post_sparql(call: Call) -> Response | Written:
    """Answer a SPARQL query or perform an update, sent as a form or as the body."""
    if request.mimetype == _QUERY:
        return _query(call, _decoded(request.get_data()), request.args)
    if request.mimetype == _UPDATE:
        return _update(call, _decoded(request.get_data()), request.args)
    if request.mimetype == _FORM:
        _decoded(unquote_to_bytes(request.get_data()))  # Werkzeug would keep an escape that is not UTF-8 as text
        parameters = CombinedMultiDict([request.args, request.form])
        if "update" not in parameters:
            return _query(call, _only(parameters, "query"), parameters)
        if "query" in parameters:
            raise BadInput("the request has both `query` and `update`", "Send one of them.")
        return _update(call, _only(parameters, "update"), parameters)
    remedy = f"Send a form with a `query` or `update` field, or the text itself as {_QUERY} or {_UPDATE}."
    raise UnsupportedFormat(f"/sparql does not take {request.mimetype or 'untyped'} content", remedy)


def _update(call: Call, text: str, parameters: MultiDict[str, str]) -> Written:
    caller = auth.admit(call.services, "write")
    using, named = (_graphs(parameters, name) for name in _USING)
    return apply_update(
        call.services.writer,
        call.services.workers,
        call.services.folder.checkpoints,
        caller,
        Update(text=text, base=request.base_url, using=using, using_named=named),
        call.account,
    )


def _query(call: Call, text: str, parameters: MultiDict[str, str]) -> Response:
    query = callers_query(call, text)
    query.default_graphs, query.named_graphs = (_graphs(parameters, name) for name in _FROM)
    return results_response(call.run(answer, query))


def _graphs(parameters: MultiDict[str, str], name: str) -> list[str]:
    """List the graphs that a parameter names. rdflib sends a name of its own when it means the default graph."""
    return [graph for graph in parameters.getlist(name) if graph not in ("", RDFLIB_DEFAULT.value)]


def callers_query(call: Call, text: str) -> Query:
    """Build a query on the graphs that the caller may read, in the format that they accept."""
    graphs = call.view.graphs
    return Query(
        text=text,
        readable=None if graphs is None else [graph.value for graph in graphs],
        table_type=preferred(TABLE_TYPES),
        graph_type=preferred(GRAPH_TYPES),
        base=f"{request.url_root}sparql",
        allow_hosts=call.services.settings().network.allow_hosts,
        text_index=call.services.indexes.text.folder_for(text),
    )


def results_response(outcome: TaskResult, media_type: str | None = None) -> Response:
    media_type = media_type or outcome.result
    headers = {"Vary": "Accept", "Content-Length": str(outcome.size)}
    if outcome.size > _SENT_AT_ONCE:
        stream = wrap_file(request.environ, outcome.output, _SENT_AT_ONCE)
        return Response(stream, headers=headers, mimetype=media_type, direct_passthrough=True)
    with outcome.output:
        return Response(outcome.output.read(), headers=headers, mimetype=media_type)


def _only(parameters: MultiDict[str, str], name: str) -> str:
    given = parameters.getlist(name)
    if len(given) != 1:
        raise BadInput(f"the request has {len(given)} `{name}` parameters", "Send exactly one.")
    return given[0]


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadInput(f"the request's body is not UTF-8 at byte {error.start}", "Send SPARQL as UTF-8.") from error


class QueryText(Struct, forbid_unknown_fields=True):
    text: str


class UnsavedQuery(QueryText):
    parameters: dict[str, str] | None = None
    """Parameters that are too long for the URL."""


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
    saved = checked_query(call, name, body.text)
    Library(call.services.folder).save(saved, call.caller, replace)
    return saved


def checked_query(call: Call, name: str, text: str) -> SavedQuery:
    saved = read_query(name, text)
    saved.needs = needs_of(text)
    trial = bound_query(call, saved, example_arguments(saved), None)
    call.run(check_bound, trial).output.close()
    return saved


@routes.add("DELETE", "/api/queries/<name>", "write")
def delete_query(call: Call, name: str) -> SavedQuery:
    """Delete a saved query, and return it."""
    return Library(call.services.folder).delete(name, call.caller)


@routes.add("GET", "/api/queries/<name>/results", "read", gives=_RESULTS, reads=("_format",))
def run_saved(call: Call, name: str) -> Response:
    """Answer a saved query. Its parameters are those of the URL."""
    return _run(call, Library(call.services.folder).named(name))


@routes.add("GET", "/api/queries/<name>/sparql", "read", gives=("application/sparql-query",))
def standalone_query(call: Call, name: str) -> Response:
    """Write out a saved query for another triplestore. Its parameters are those of the URL."""
    saved = Library(call.services.folder).named(name)
    bound = bound_query(call, saved, url_arguments(call, saved), None)
    outcome = call.services.workers.run(write_standalone, bound, call.services.settings().query)
    return results_response(outcome, "application/sparql-query")


@routes.add("POST", "/api/query", "read", gives=_RESULTS, reads=("_format",))
def run_unsaved(call: Call, body: UnsavedQuery) -> Response:
    """Answer a query without saving it. Its parameters are those of the URL and of the body."""
    return _run(call, read_query("", body.text), body.parameters)


def url_arguments(call: Call, query: SavedQuery, more: dict[str, str] | None = None) -> Terms:
    given = {key: values for key, values in request.args.lists() if key != "_format"}
    return arguments(call.view, query, {**given, **(more or {})})


def _run(call: Call, query: SavedQuery, more: dict[str, str] | None = None) -> Response:
    form = request.args.get("_format")
    if form is not None and form not in _FORMATS:
        raise BadInput(f"there is no result format {form!r}", f"Choose one of {', '.join(_FORMATS)}.")
    bound = bound_query(call, query, url_arguments(call, query, more), form)
    response = bound_response(call, query, bound)
    if bound.spreadsheet:
        name = query.name if query.name and query.name.isascii() else "results"
        response.headers.set("Content-Disposition", "attachment", filename=f"{name}.csv")
    return response


def bound_query(call: Call, saved: SavedQuery, terms: Terms, form: str | None) -> BoundQuery:
    query = callers_query(call, saved.text)
    if form:
        query.table_type, query.graph_type = _FORMATS[form]
    return BoundQuery(query, {name: Argument.of(term) for name, term in terms.items()}, form == "spreadsheet")


def bound_response(call: Call, saved: SavedQuery, bound: BoundQuery) -> Response:
    """Answer a query. The header `Kg-Truncated` says whether there may be more rows than it gives."""
    outcome = call.run(answer_bound, bound)
    media_type, is_cut = outcome.result
    response = results_response(outcome, media_type)
    response.headers["Kg-Truncated"] = "true" if is_cut or saved.partial else "false"
    if saved.built_in:
        response.headers["Kg-Built-In"] = "true"
    return response


class SD(Namespace, iri="http://www.w3.org/ns/sparql-service-description#"):
    Service: NamedNode
    endpoint: NamedNode
    feature: NamedNode
    resultFormat: NamedNode
    supportedLanguage: NamedNode
    SPARQL11Query: NamedNode
    SPARQL11Update: NamedNode
    UnionDefaultGraph: NamedNode


def describe_service(url: str) -> list[Triple]:
    formats: list[QueryResultsFormat | RdfFormat | None]
    formats = [*map(QueryResultsFormat.from_media_type, TABLE_TYPES), *map(RdfFormat.from_media_type, GRAPH_TYPES)]
    facts = [
        (RDF.type, SD.Service),
        (SD.endpoint, iri(url)),
        (SD.supportedLanguage, SD.SPARQL11Query),
        (SD.supportedLanguage, SD.SPARQL11Update),
        (SD.feature, SD.UnionDefaultGraph),
        *((SD.resultFormat, NamedNode(each.iri)) for each in formats if each),
    ]
    service = BlankNode("service")
    return [Triple(service, predicate, value) for predicate, value in facts]
