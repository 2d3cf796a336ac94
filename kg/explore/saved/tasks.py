"""Binds the parameters of a query and evaluates it, in a worker."""

import io
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import IO, Any

import msgspec
from msgspec import Struct
from pyoxigraph import Literal, NamedNode, QueryBoolean, QueryResultsFormat, RdfFormat, parse, parse_query_results

from kg.api.saved import LIMIT
from kg.api.solutions import GRAPH_TYPE, TABLE_TYPE, Results
from kg.backend.query import Query
from kg.backend.reading import ScratchStore
from kg.backend.sparql_text import parse_query, refuse_undeclared_terms, scan, syntax_error
from kg.explore.saved.limits import Limit, use_of_limit
from kg.explore.saved.ordering import answer_sorted
from kg.explore.saved.relations import RELATIONS, Relations
from kg.model.errors import BadInput
from kg.rdf.terms import Term, bind, short
from kg.rdf.vocabulary import XSD

_PARAMETER = re.compile(r"\$(\w+)")
_CALL = re.compile(r"\s*\(\s*\$(\w+)\s*(?:,\s*\$(\w+)\s*)?\)")
_ABSOLUTE = re.compile(r"<[A-Za-z][\w+.-]*:")
_ROWS = 500
_LONGEST = 2000


class Argument(Struct):
    """A term, or a list of them, on its way to a worker. An IRI has no datatype."""

    value: str
    datatype: str | None
    language: str | None = None
    items: "list[Argument] | None" = None

    @classmethod
    def of(cls, term: Term | list[Term]) -> "Argument":
        if isinstance(term, list):
            return cls("", None, items=[*map(cls.of, term)])
        return (
            cls(term.value, term.datatype.value, term.language) if isinstance(term, Literal) else cls(term.value, None)
        )

    def terms(self) -> list[Term]:
        if self.items is not None:
            return [term for item in self.items for term in item.terms()]
        if self.language:
            return [Literal(self.value, language=self.language)]
        return [Literal(self.value, datatype=NamedNode(self.datatype)) if self.datatype else NamedNode(self.value)]


class BoundQuery(Struct):
    query: Query
    arguments: dict[str, Argument]
    spreadsheet: bool = False


def answer_bound(database: ScratchStore, request: BoundQuery, output: IO[bytes]) -> tuple[str, bool]:
    """Write the results. Return their media type, and whether the limit may have left rows out."""
    query, wanted, arguments = request.query, request.query.table_type, dict(request.arguments)
    limit = None
    given = arguments.get(LIMIT.name)
    if given and (use := use_of_limit(query.text)):
        limit = Limit(int(_written(LIMIT.name, given, "LIMIT")), use)
        arguments[LIMIT.name] = Argument.of(Literal(limit.asked))
    query.text = bound_text(query.text, arguments, lambda: Relations(database, query.readable))
    if not request.spreadsheet and (limit is None or wanted is None):
        return answer_sorted(database, query, output), False
    query.table_type = TABLE_TYPE
    media_type = answer_sorted(database, query, standard := io.BytesIO())
    content, is_table, is_cut = standard.getvalue(), media_type == TABLE_TYPE, False
    if limit and is_table:
        content, is_cut = limit.cut(content)
    if request.spreadsheet:
        output.write(Results(content, media_type).to_csv())
        return "text/csv", is_cut
    if is_table and wanted and wanted != TABLE_TYPE:
        parse_query_results(content, QueryResultsFormat.JSON).serialize(
            output, QueryResultsFormat.from_media_type(wanted)
        )
        return wanted, is_cut
    output.write(content)
    return media_type, is_cut


def check_bound(database: ScratchStore, request: BoundQuery, output: IO[bytes]) -> None:
    text = bound_text(request.query.text, request.arguments)
    try:
        parse_query(text, request.query.base)
    except SyntaxError as error:
        raise syntax_error(text, error) from error
    refuse_undeclared_terms(text)


def bound_text(text: str, arguments: Mapping[str, Argument], relations: Callable[[], Relations] | None = None) -> str:
    """Replace each `$name` outside strings, IRIs and comments with its term, so that the planner sees a constant.

    A call such as `ancestors($name)` becomes its rows; without `relations`, none.
    """
    pieces, end, previous, unused = [], 0, "", arguments.keys() - {LIMIT.name}
    opened, in_values = [""], False
    for token in scan(text):
        if token.start() < end:
            continue
        if token[0] in RELATIONS and (call := _CALL.match(text, token.end())):
            pieces += [
                text[end : token.start()],
                _rows(token[0], call, arguments, relations),
                "\n" * call[0].count("\n"),
            ]
            end = call.end()
            unused -= set(call.groups())
        elif (found := _PARAMETER.match(token[0])) and (name := found[1]) in arguments:
            pieces += [text[end : token.start()], " ", _written(name, arguments[name], previous, opened[-1]), " "]
            end = token.start() + found.end()
            unused.discard(name)
        elif token[0][0] == "<" and not _ABSOLUTE.match(token[0]) and arguments.keys() & _PARAMETER.findall(token[0]):
            raise BadInput(f"{token[0]} may be an IRI or a comparison with a parameter", "Put spaces around < and >.")
        elif token[0] in "({":
            is_values = in_values and token[0] == "{"
            opened.append("VALUES" if is_values else "IN" if previous == "IN" else "")
            in_values &= not is_values
        elif token[0] in ")}" and opened[1:]:
            opened.pop()
        previous = token[0].upper()
        in_values |= previous == "VALUES"
    if unused:
        name = min(unused)
        raise BadInput(f"the query does not use the parameter `{name}`", f"Write ${name}, without quotes around it.")
    return "".join(pieces) + text[end:]


def _rows(
    name: str, call: re.Match[str], arguments: Mapping[str, Argument], relations: Callable[[], Relations] | None
) -> str:
    dataset, limit = call.groups()
    given = arguments[dataset].terms() if {dataset, limit or dataset} <= arguments.keys() else [None]
    nodes = [node for node in given if isinstance(node, NamedNode)]
    if len(nodes) < len(given):
        remedy = f"Write {name}($dataset) or {name}($dataset, $limit), and declare each with @param."
        raise BadInput(f"{name} takes a parameter of type dataset, and then may take an integer", remedy)
    most = int(_written(limit, arguments[limit], "LIMIT")) if limit else None
    known = relations() if relations else None
    found = (row for node in nodes for row in islice(RELATIONS[name](known, node), most)) if known else ()
    rows = islice(dict.fromkeys(found), most)
    return " ".join(bind("($row)" if row[1:] else "$row", row=row) for row in rows)


def _written(name: str, argument: Argument, previous: str, within: str = "") -> str:
    if previous not in ("LIMIT", "OFFSET"):
        if argument.items is not None and not within:
            remedy = f"Write VALUES ?each {{ ${name} }}, or FILTER(?each IN (${name}))."
            raise BadInput(f"the parameter `{name}` is a list, where the query needs one value", remedy)
        return (", " if within == "IN" else " ").join(map(str, argument.terms()))
    # The grammar takes bare digits here, and no term.
    if argument.datatype != XSD.integer.value or int(argument.value) < 0:
        raise BadInput(f"the parameter `{name}` counts rows, so it must be an integer of 0 or more")
    return str(int(argument.value))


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
    is_cut: bool = False
    answer: bool | None = None
    """To an ASK."""


def first_rows(database: ScratchStore, request: BoundQuery, output: IO[bytes]) -> None:
    """Write the start of the answer as MessagePack. A worker cuts it, so the server never parses a large answer."""
    request.query.table_type, request.query.graph_type = TABLE_TYPE, GRAPH_TYPE
    media_type, is_cut = answer_bound(database, request, whole := io.BytesIO())
    is_graph = media_type == GRAPH_TYPE
    whole.seek(0)
    if is_graph:
        first = _cut(["subject", "predicate", "object"], (quad.triple for quad in parse(whole, RdfFormat.N_TRIPLES)))
    elif isinstance(results := parse_query_results(whole, QueryResultsFormat.JSON), QueryBoolean):
        first = ResultPreview([], [], 0, answer=bool(results))
    else:
        first = _cut([variable.value for variable in results.variables], results)
    first.is_graph, first.is_cut = is_graph, is_cut
    output.write(msgspec.msgpack.encode(first))


def _cut(columns: list[str], solutions: Iterator[Any]) -> ResultPreview:
    rows = [[Cell.of(term) for term in solution] for solution in islice(solutions, _ROWS)]
    for cell in (cell for row in rows for cell in row if not cell.is_iri and len(cell.text) > _LONGEST):
        cell.text = f"{cell.text[:_LONGEST]}…"
    return ResultPreview(columns, rows, len(rows) + sum(1 for _ in solutions))
