"""Works out the hints for a query, in a worker. Only workers load rdflib's parser, which is slow to import."""

import io
from typing import IO

from msgspec import structs

from kg.api.hints import Hint
from kg.api.solutions import TABLE_TYPE, Results
from kg.backend.reading import ScratchStore
from kg.backend.sparql_text import parse_query, syntax_error, undeclared_terms
from kg.explore.hints.probing import first_empty_pattern
from kg.explore.saved.relations import Relations
from kg.explore.saved.tasks import BoundQuery, bound_text
from kg.index.text.function import answer
from kg.rdf.spelling import describe_undeclared

_LONGEST_QUERY = 20_000
_MOST_HINTS = 10


def find_mistakes(database: ScratchStore, request: BoundQuery, _output: IO[bytes]) -> list[Hint]:
    from kg.explore.hints.classes import class_hints
    from kg.explore.hints.evidence import ReadableQuads
    from kg.explore.hints.names import name_hints, variable_hints
    from kg.explore.hints.patterns import read_scopes
    from kg.explore.hints.values import value_hints

    text = bound_text(request.query.text, request.arguments)
    unknown = map(describe_undeclared, undeclared_terms(text)[:_MOST_HINTS])
    hints = [Hint("term", f"{cause}. {remedy}") for cause, remedy in unknown]
    if len(text) <= _LONGEST_QUERY and (scopes := read_scopes(text, request.query.base)):
        evidence = ReadableQuads(database, request.query.readable)
        parameters = {term: name for name, argument in request.arguments.items() for term in argument.terms()}
        hints += variable_hints(text, scopes)
        for scope in scopes:
            hints += class_hints(scope, evidence)
            hints += value_hints(scope, evidence)
            hints += name_hints(scope, parameters, evidence)
    return list(dict.fromkeys(hints))[:_MOST_HINTS]


def find_empty_pattern(database: ScratchStore, request: BoundQuery, _output: IO[bytes]) -> list[Hint]:
    def has_rows(text: str) -> bool:
        query = structs.replace(request.query, text=text, table_type=TABLE_TYPE)
        media_type = answer(database, query, output := io.BytesIO())
        return bool(Results(output.getvalue(), media_type))

    text = bound_text(request.query.text, request.arguments, lambda: Relations(database, request.query.readable))
    try:
        parse_query(text, request.query.base)
    except SyntaxError as error:
        raise syntax_error(text, error) from error
    return first_empty_pattern(text, has_rows)
