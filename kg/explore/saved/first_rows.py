"""The start of a query's answer, for a page. A worker cuts it, so the server never parses a large answer."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import msgspec
from msgspec import Struct
from pyoxigraph import Literal, NamedNode, QueryBoolean, QueryResultsFormat, RdfFormat, parse, parse_query_results

from kg.api.solutions import GRAPH_TYPE, TABLE_TYPE
from kg.backend.reading import ScratchStore
from kg.explore.saved.tasks import BoundQuery, answer_bound
from kg.rdf.terms import short
from kg.rdf.vocabulary import XSD

_ROWS = 500
_LONGEST = 2000


class Cell(Struct):
    text: str
    is_iri: bool = False
    note: str = ""
    """A literal's language, or its datatype unless that is plain text."""

    @classmethod
    def of(cls, term: object) -> "Cell":
        if isinstance(term, NamedNode):
            return cls(term.value, is_iri=True)
        if not isinstance(term, Literal):
            return cls("" if term is None else str(term))
        datatype = "" if term.datatype == XSD.string else short(term.datatype.value)
        return cls(term.value, note=f"@{term.language}" if term.language else datatype)


class ResultPreview(Struct):
    columns: list[str]
    rows: list[list[Cell]]
    total: int
    is_graph: bool = False
    answer: bool | None = None
    """To an ASK."""


def first_rows(database: ScratchStore, request: BoundQuery, output: IO[bytes]) -> None:
    """Write the ResultPreview as MessagePack."""
    request.query.table_type, request.query.graph_type = TABLE_TYPE, GRAPH_TYPE
    whole = io.BytesIO()
    is_graph = answer_bound(database, request, whole) == GRAPH_TYPE
    whole.seek(0)
    if is_graph:
        first = _cut(["subject", "predicate", "object"], (quad.triple for quad in parse(whole, RdfFormat.N_TRIPLES)))
    elif isinstance(results := parse_query_results(whole, QueryResultsFormat.JSON), QueryBoolean):
        first = ResultPreview([], [], 0, answer=bool(results))
    else:
        first = _cut([variable.value for variable in results.variables], results)
    first.is_graph = is_graph
    output.write(msgspec.msgpack.encode(first))


def _cut(columns: list[str], solutions: Iterator[Any]) -> ResultPreview:
    rows = [[Cell.of(term) for term in solution] for solution in islice(solutions, _ROWS)]
    for cell in (cell for row in rows for cell in row if not cell.is_iri and len(cell.text) > _LONGEST):
        cell.text = f"{cell.text[:_LONGEST]}…"
    return ResultPreview(columns, rows, len(rows) + sum(1 for _ in solutions))
