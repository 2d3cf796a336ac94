"""Sorts a query's rows after it has run.

Oxigraph reads both texts from the disk at every comparison, which makes ORDER BY four fifths of a large answer's cost.
"""

import io
import re
from typing import IO, Any, NamedTuple

import msgspec
from pyoxigraph import BlankNode, Literal, NamedNode, QueryResultsFormat, parse_query_results

from kg.backend.query import Query
from kg.backend.reading import ScratchStore
from kg.backend.sparql_text import scan
from kg.index.text.function import answer
from kg.rdf.vocabulary import XSD

_KEY = re.compile(r"(?:(ASC|DESC) \( )?\?(\w+)(?(1) \)) ", re.IGNORECASE)
_ORDER = re.compile(r"ORDER BY (?:(?:ASC|DESC) \( \?\w+ \) |\?\w+ )+", re.IGNORECASE)
_KINDS: dict[type, str] = {BlankNode: "1", NamedNode: "2", Literal: "3"}
"""In the order of SPARQL, where no value comes first."""


class SortKey(NamedTuple):
    variable: str
    is_descending: bool


def split_order(text: str) -> tuple[str, list[SortKey]] | None:
    """Part a SELECT from its ORDER BY, if that comes last and names nothing but variables that it returns."""
    found = list(scan(text))
    words = [token[0] for token in found]
    keywords = [word.upper() for word in words]
    if "SELECT" not in keywords or "{" not in words or "ORDER" not in keywords:
        return None
    start = len(words) - 1 - keywords[::-1].index("ORDER")
    if not _ORDER.fullmatch(clause := " ".join(words[start:]) + " "):
        return None
    keys = [SortKey(name, direction.upper() == "DESC") for direction, name in _KEY.findall(clause)]
    returned = _returned(words[keywords.index("SELECT") : words.index("{")])
    return (text[: found[start].start()], keys) if all(f"?{key.variable}" in returned for key in keys) else None


def _returned(head: list[str]) -> set[str]:
    depth, names = 0, set()
    for previous, word in zip(["", *head], head, strict=False):
        depth += (word == "(") - (word == ")")
        if not depth or previous.upper() == "AS":
            names.add(word)
    return names


def answer_sorted(database: ScratchStore, request: Query, output: IO[bytes]) -> str:
    """Give what `answer` gives, sooner."""
    if request.table_type is None or (parts := split_order(request.text)) is None:
        return answer(database, request, output)
    text, keys = parts
    tsv = QueryResultsFormat.TSV
    answer(database, msgspec.structs.replace(request, text=text, table_type=tsv.media_type), table := io.BytesIO())
    head, *lines = table.getvalue().split(b"\n")[:-1]
    table.close()
    order = list(range(len(lines)))
    for key in reversed(keys) if lines[1:] else ():
        at = head.split(b"\t").index(f"?{key.variable}".encode())
        column = b"\n".join([b"?value", *(lines[row].split(b"\t", at + 1)[at] for row in order), b""])
        values = [row[0] for row in parse_query_results(column, tsv)]  # type: ignore[union-attr]
        try:
            order = [order[row] for row in _stable_order(values, key.is_descending)]
        except SyntaxError:  # VALUES cannot hold a blank node
            return answer(database, request, output)
    rows = parse_query_results(b"\n".join([head, *map(lines.__getitem__, order), b""]), tsv)
    rows.serialize(output, QueryResultsFormat.from_media_type(request.table_type))
    return request.table_type


def _stable_order(values: list[Any], is_descending: bool) -> list[int]:
    """Return the positions of some terms, sorted. Oxigraph itself compares all but IRIs and plain texts, in memory."""
    distinct = set(values) - {None}
    if len(distinct) <= 1 or all(map(_is_text, distinct)):
        texts = ["" if each is None else _KINDS.get(type(each), "4") + getattr(each, "value", "") for each in values]
        return sorted(range(len(values)), key=texts.__getitem__, reverse=is_descending)
    rows = " ".join(f"({at} {'UNDEF' if value is None else value})" for at, value in enumerate(values))
    direction = "DESC" if is_descending else "ASC"
    query = f"SELECT ?at {{ VALUES (?at ?value) {{ {rows} }} }} ORDER BY {direction}(?value) ?at"
    return [int(row[0].value) for row in ScratchStore().query(query)]


def _is_text(term: object) -> bool:
    return isinstance(term, NamedNode | BlankNode) or (isinstance(term, Literal) and term.datatype == XSD.string)
