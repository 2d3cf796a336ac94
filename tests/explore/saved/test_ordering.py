"""Sorting after a query has run gives what Oxigraph's own ORDER BY gives."""

import io
from itertools import product

import pytest
from pyoxigraph import RdfFormat, parse

from kg.backend.query import Query
from kg.backend.reading import ScratchStore
from kg.explore.saved.ordering import answer_sorted, split_order
from kg.index.text.function import answer

JSON = "application/sparql-results+json"
KINDS = {
    "texts": ['"b"', '"a"', '"a b"', '"a\\tb"', '"a\\nb"', '"a\\""', '""', '"é"', '"Z"', '"10"', '"9"', '"\U0001f600"'],
    "nodes": ["<urn:a>", "<urn:a!>", "<urn:a/b>", '"urn:a"', "_:x"],
    "numbers": ["10", "9", "-1", "9.0", "9.5", "1e1"],
    "times": ['"2024-01-01T12:00:00+02:00"^^xsd:dateTime', '"2024-01-01T11:00:00Z"^^xsd:dateTime'],
    "labels": ['"b"@en', '"a"@en', "<urn:a>"],
    "blanks and numbers": ["_:x", "10", "9"],
}


def store_of(values):
    pairs = enumerate(product([*values, None], repeat=2))
    facts = (
        f"<urn:row:{at}> <urn:at> {at} {''.join(f'; <urn:{p}> {v} ' for p, v in zip('ab', pair, strict=True) if v)}."
        for at, pair in pairs
    )
    text = f"@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . <urn:g> {{ {' '.join(facts)} }}"
    (store := ScratchStore()).write(parse(text, RdfFormat.TRIG))
    return store


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("order", ["?a DESC(?b) ?row", "desc(?a) ASC(?b) DESC(?at)"])
@pytest.mark.parametrize("media_type", [JSON, "text/csv"])
def test_rows_come_in_oxigraphs_order(kind, order, media_type):
    store = store_of(KINDS[kind])
    pattern = "?row <urn:at> ?at OPTIONAL { ?row <urn:a> ?a } OPTIONAL { ?row <urn:b> ?b }"
    text = f"SELECT ?a ?row ?at ?b {{ {pattern} }} ORDER BY {order} # last"
    request = Query(text=text, readable=None, table_type=media_type, graph_type=None)
    assert split_order(text)
    assert answer_sorted(store, request, ours := io.BytesIO()) == answer(store, request, theirs := io.BytesIO())
    assert ours.getvalue() == theirs.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "SELECT ?a { ?a ?b ?c } ORDER BY ?c",
        "SELECT (STR(?c) AS ?a) { ?s ?b ?c } ORDER BY ?c",
        "SELECT ?a { ?a ?b ?c } ORDER BY ?a LIMIT 1",
        "SELECT ?a { ?a ?b ?c } ORDER BY STRLEN(?a)",
        "SELECT ?a { ?a ?b ?c } ORDER BY ?a VALUES ?b { 1 }",
        "SELECT ?a { { SELECT ?a { ?a ?b ?c } ORDER BY ?a } }",
        "CONSTRUCT { ?a ?b ?c } { { SELECT ?a { ?a ?b ?c } } } ORDER BY ?a",
        "SELECT ?a { ?a ?b ?c } # ORDER BY ?a",
    ],
)
def test_any_other_order_is_left_to_oxigraph(text):
    assert split_order(text) is None
