"""A user's SPARQL query, as a worker evaluates it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any

import msgspec
import pyoxigraph
from pyoxigraph import Literal, NamedNode, QueryResultsFormat, QueryTriples, RdfFormat

from kg.backend.functions import functions_for
from kg.backend.graph_filter import READABLE, with_graph_filters
from kg.backend.reading import ScratchStore
from kg.backend.sparql_text import dataset_clauses, parse_query, refuse_services, syntax_error
from kg.model.errors import BadInput, KgError, NotAcceptable
from kg.model.notation import iri
from kg.rdf.vocabulary import PREFIXES

MANY_GRAPHS = 12
"""From so many, filtering one lookup in all graphs tends to be cheaper than a lookup in each."""


class Query(msgspec.Struct, kw_only=True):
    text: str
    readable: list[str] | None
    """The caller's graphs, or `None` for all."""
    table_type: str | None
    """The media type for SELECT and ASK, or `None` if the caller takes none."""
    graph_type: str | None
    base: str | None = None
    default_graphs: list[str] = []
    named_graphs: list[str] = []
    allow_hosts: tuple[str, ...] = ()
    text_index: str | None = None
    """The folder of the text index, if the query may call on it."""


def evaluate(database: ScratchStore, request: Query, output: IO[bytes], functions: Mapping[NamedNode, Any]) -> str:
    """Write the results and return their media type."""
    try:
        refuse_services(request.text, request.allow_hosts, lambda text: parse_query(text, request.base))
        options = {**_dataset(request), "base_iri": request.base, "prefixes": PREFIXES}
        options["custom_functions"] = {**functions_for(database, request.readable), **functions}
        results = _results(database, request.text, options)
        if isinstance(results, QueryTriples):
            if request.graph_type is None:
                raise NotAcceptable("this query gives a graph, which that format cannot hold", "Ask for Turtle.")
            rdf_format = RdfFormat.from_media_type(request.graph_type)
            pyoxigraph.serialize(results, output, rdf_format, prefixes=PREFIXES)
            return request.graph_type
        if request.table_type is None:
            remedy = "Ask for SPARQL results as JSON, XML, CSV or TSV."
            raise NotAcceptable("this query gives a table or a boolean, which that format cannot hold", remedy)
        results.serialize(output, QueryResultsFormat.from_media_type(request.table_type))
        return request.table_type
    except SyntaxError as error:
        raise syntax_error(request.text, error) from error
    except RuntimeError as error:
        raise BadInput(f"the query cannot be evaluated: {error}") from error
    except OSError as error:
        raise KgError(f"the query failed: {error}", "If it calls a SERVICE, check that endpoint.") from error


def _results(database: ScratchStore, text: str, options: dict[str, Any]) -> Any:
    graphs = frozenset(options.get("default_graph", ()))
    if len(graphs) >= MANY_GRAPHS:
        parse_query(text, options["base_iri"])
        rewritten = with_graph_filters(text, lambda: list(map(str, ScratchStore().query(text, **options).variables)))
        if rewritten is not None:
            verdicts = Literal(False), Literal(True)
            functions = {**options["custom_functions"], READABLE: lambda graph: verdicts[graph in graphs]}
            with suppress(SyntaxError):
                return database.query(rewritten, **options | {"named_graphs": None, "custom_functions": functions})
    return database.query(text, **options)


def _dataset(request: Query) -> dict[str, Any]:
    default, named = list(map(iri, request.default_graphs)), list(map(iri, request.named_graphs))
    if not default and not named:
        default, named = dataset_clauses(request.text, request.base)
    return dataset(None if request.readable is None else list(map(iri, request.readable)), default, named)


def dataset(readable: list[NamedNode] | None, default: list[NamedNode], named: list[NamedNode]) -> dict[str, Any]:
    """Oxigraph's options for the graphs asked for, or for all that are readable if none is.

    Both lists are always given: either alone lets the other half of a query see every graph.
    """
    if readable is not None:
        if not default and not named:
            default = named = readable
        default, named = ([name for name in readable if name in asked] for asked in (set(default), set(named)))
    elif not default and not named:
        return {"use_default_graph_as_union": True}
    return {"default_graph": list(dict.fromkeys(default)), "named_graphs": list(dict.fromkeys(named))}
