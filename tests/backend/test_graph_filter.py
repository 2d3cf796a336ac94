"""A query that is rewritten for many graphs gives the rows that it gave, and none of its parts meets a hidden row."""

import io
import random

import pytest
from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.graph_filter import READABLE
from kg.backend.query import MANY_GRAPHS, Query, evaluate
from kg.backend.reading import ScratchStore

GRAPHS = [f"urn:g:{n}" for n in range(MANY_GRAPHS)]
SPY = NamedNode("urn:x:spy")
REWRITTEN = [
    "SELECT * { ?a :p ?b . ?b :q ?c }",
    "select distinct * where{?a :p?b.?b :q[:n $n],_:x. _:x a?t;;}order by ?a",
    'SELECT ?a { ?a :p/^:q/:n 1, 2 ; :label "n1"@en, "n2"@en }',
    "SELECT ?a { [ :p ?a ] . ?a :n '1'^^xsd:integer ; :n 1.}",
    "SELECT * { ?a :p+/:n ?n ; (:p|:q)/:q? ?c ; !(:p|^:q)/a ?t ; :p/:q|:q ?d }",
    "SELECT * { ?a :p ?b OPTIONAL { ?b :n ?n FILTER (?n > 1 && ?a != :n2) } FILTER (!BOUND(?n) || ?n-1 < 2) }",
    "SELECT * { ?a :p ?b MINUS { ?b :n 1 ; :q [] } MINUS { ?x :q ?y } }",
    "SELECT * { { ?a :p ?b } UNION { ?a :q ?b } FILTER NOT EXISTS { ?b :n ?n FILTER (?n = 1) } }",
    "SELECT ?a (EXISTS { ?a :q ?c } AS ?has) { ?a :p ?b . BIND (STR(?b) AS ?s) FILTER regex(?s, '[1-4]#?') }",
    "SELECT ?a (COUNT(*) AS ?k) { ?a ?p ?b . ?b :n ?n } GROUP BY ?a HAVING (COUNT(*) > 1)",
    "SELECT * { ?a :p ?b { SELECT ?b (MAX(?n) AS ?m) { ?b :n ?n } GROUP BY ?b } { SELECT * { ?a a [] } } FILTER (?m) }",
    "SELECT * { ?a :p ?b { SELECT ?b { ?b :n ?a } } FILTER (isIRI(?a) && !BOUND(?z)) }",
    "SELECT * { ?a :p ?b LATERAL { SELECT ?b ?n { ?b :n ?n FILTER (?n > 0) } ORDER BY ?n LIMIT 1 } }",
    "SELECT * { VALUES (?a ?z) { (:n1 UNDEF) (:n2 'GRAPH }') (:hidden 1) } ?a ?p ?o # GRAPH ?g {\n}",
    "CONSTRUCT { ?a :r ?c } WHERE { ?a :p ?b . ?b :q ?c }",
    "ASK { ?a :p ?b . ?b :n 'hidden' }",
    "SELECT * { ?a :p ?b . ?b :n ?n FILTER :spy(?n) }",
    "SELECT * { ?a :p ?b . ?c :q ?b . FILTER (:spy(?a, ?c)) FILTER (:spy(?b)) }",
    "SELECT * { ?a :p ?b OPTIONAL { ?b :n ?n FILTER (:spy(?a, ?n)) } FILTER (:spy(COALESCE(?z, ?b))) }",
    "SELECT * { { ?a :p ?b } UNION { SELECT ?b { ?a :n ?b } } FILTER (:spy(?b)) BIND (:spy(?b) AS ?c) }",
    "SELECT * { ?a :p ?b FILTER EXISTS { ?b :n ?n FILTER (:spy(?n)) } }",
]
LEFT_ALONE = [
    "SELECT * { ?a :p ?b }",
    "SELECT * { ?a :p ?b . ?b :q ?c GRAPH ?g { ?c :n ?n } }",
    "SELECT * { ?a :p ?b . ?b :q ?c.GRAPH?g{ ?c :n ?n } }",
    "PREFIX g: <urn:g:> SELECT * { ?a :p ?b . ?b :q ?c . GRAPHg:hidden { ?x :n ?n } }",
    "SELECT * { ?a :p ?b . ?b :n ?n FILTER (?n<'a>'||true) GRAPH ?g { ?x :n ?m } FILTER (?n<'a>'||true) }",
    "SELECT * { ?a :p ?b . ?b :n ?n FILTER (?n<2&&?n>0) }",
    "SELECT * { ?a :p ?b . ?b :n ?n FILTER:spy(?n) }",
    "SELECT ?n { ?a :p ?b . ?b :n ?n } HAVING (:spy(?n))",
    f"SELECT * {' '.join(f'FROM <{name}>' for name in GRAPHS)} {{ ?a :p ?b . ?b :q ?c }}",
    "SELECT (COUNT(DISTINCT *) AS ?k) { ?a :p ?b . ?b :q ?c }",
    "SELECT ?a { { SELECT DISTINCT * { ?a :p [] ; :q [] } } }",
    "SELECT * { ?a :p ?b . ?b :n ?_kg_0 }",
    "SELECT * { [] :p [ :q [] ] }",
    "CONSTRUCT WHERE { ?a :p ?b . ?b :q ?c }",
    "DESCRIBE ?a { ?a :p ?b . ?b :q ?c }",
]


class Recording(ScratchStore):
    def query(self, text, **options):
        results = super().query(text, **options)
        self.was_rewritten = str(READABLE) in text
        return results


@pytest.fixture(scope="module")
def stores():
    """One with a hidden graph, and one without."""
    chance, nodes = random.Random(1), [NamedNode(f"urn:x:n{n}") for n in range(6)]
    values = {
        "urn:x:p": nodes,
        "urn:x:q": nodes,
        "urn:x:n": [Literal(n) for n in range(4)],
        "urn:x:label": [Literal(f"n{n}", language="en") for n in range(3)],
        "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": nodes[:2],
    }
    shown, hidden = [], []
    for predicate, choices in ((NamedNode(name), each) for name, each in values.items()):
        for _ in range(14):
            shown.append(
                Quad(chance.choice(nodes), predicate, chance.choice(choices), NamedNode(chance.choice(GRAPHS)))
            )
        for node in nodes:
            secret = NamedNode("urn:x:hidden")
            triples = [(node, predicate, each) for each in (*choices, secret, Literal("hidden"))]
            hidden += [Quad(*each, NamedNode("urn:g:hidden")) for each in (*triples, (secret, predicate, node))]
    whole, clean = Recording(), Recording()
    whole.write(shown + hidden)
    clean.write(shown)
    return whole, clean


def ask(store, text, readable):
    """Return the rows, and all that the query's own function was given."""
    request = Query(
        text=f"PREFIX : <urn:x:> {text}", readable=readable, table_type="text/csv", graph_type="application/n-triples"
    )
    seen = []
    evaluate(store, request, output := io.BytesIO(), {SPY: lambda *terms: seen.append(terms) or Literal(True)})
    return sorted(output.getvalue().splitlines()), seen


@pytest.mark.parametrize("text", REWRITTEN + LEFT_ALONE)
def test_a_reader_gets_what_a_store_without_the_hidden_graph_gives(stores, text):
    whole, clean = stores
    rows, seen = ask(whole, text, GRAPHS)
    assert rows == ask(clean, text, None)[0]
    assert whole.was_rewritten == (text in REWRITTEN)
    assert "hidden" not in str(seen) and bool(seen) == ("spy" in text)
    assert len(rows) > 1 or text.startswith("ASK") or "GRAPHg" in text or text == "SELECT * { [] :p [ :q [] ] }"


@pytest.mark.parametrize("test", [":spy()", ":spy(?a)", ":spy(COALESCE(?z, 1))", "EXISTS { FILTER (:spy(1)) }"])
def test_a_filter_cannot_tell_that_a_hidden_row_matched(stores, test):
    for number in range(8):  # Oxigraph orders conditions by their hashes
        text = f"SELECT * {{ ?a :p ?b{number} . ?b{number} :n 'hidden' FILTER ({test}) }}"
        assert len(ask(stores[0], text, GRAPHS)[1]) == len(ask(stores[1], text, GRAPHS)[1])


def test_a_filter_still_drops_rows_before_the_join(stores):
    rows, seen = ask(stores[0], "SELECT * { ?a :n 1 ; ?p ?b . ?b ?q ?c FILTER (:spy(?a)) }", GRAPHS)
    assert 0 < len(seen) < len(rows) / 10
