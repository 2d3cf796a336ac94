"""Hints, which say why a query has no rows, or a column with no values."""

from contextlib import suppress
from typing import Literal

from msgspec import Struct

from kg.api.tabular import Listing

_LONGEST_EMPTY = 20_000


class Hint(Struct, frozen=True):
    kind: Literal["term", "class", "value", "parameter", "pattern"]
    message: str

    def __str__(self) -> str:
        return self.message


class Hints(Listing[Hint]):
    pass


def is_empty(content: bytes, format: str) -> bool:
    """Tell whether an answer in one of the result formats has no rows or triples, or is the answer `false`."""
    from pyoxigraph import QueryBoolean, QueryResultsFormat, RdfFormat, parse, parse_query_results

    if len(content) > _LONGEST_EMPTY:
        return False
    if format in ("csv", "tsv", "spreadsheet"):
        lines = content.decode("utf-8-sig").splitlines()
        return lines == ['"answer"', '"false"'] or (len(lines) <= 1 and lines != ["true"])
    if format != "ttl":
        with suppress(SyntaxError):
            results = parse_query_results(content, QueryResultsFormat.from_extension(format))
            return not results if isinstance(results, QueryBoolean) else next(results, None) is None
    graph_format = {"json": RdfFormat.JSON_LD, "xml": RdfFormat.RDF_XML}.get(format, RdfFormat.TURTLE)
    with suppress(SyntaxError):
        return next(parse(content, graph_format), None) is None
    return False
