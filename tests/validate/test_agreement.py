"""The fast engine agrees with stock pySHACL, and judging a change agrees with judging everything twice."""

import os
from pathlib import Path
from types import SimpleNamespace

import pyoxigraph
import pyshacl
import pytest
import rdflib
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyoxigraph import Quad, RdfFormat, parse

from benchmarks.w3c_shacl import fast_results, gist, outcomes
from kg.backend.reading import ScratchStore
from kg.rdf.vocabulary import PREFIXES
from kg.store.graph.view import GraphView
from kg.validate.compiler import Shapes
from kg.validate.effect import Effect
from kg.validate.fallback import PyShacl, results_in
from kg.validate.graph import Stored, facts_in
from kg.validate.reference import from_rdflib
from kg.validate.validator import new_results

HEAD = (
    "".join(f"@prefix {name}: <{PREFIXES[name]}> . " for name in ("sh", "rdf", "rdfs", "xsd")) + "@prefix : <urn:x:> ."
)
EXAMPLES = int(os.environ.get("KG_TEST_EXAMPLES", "50"))
steadily = settings(max_examples=EXAMPLES, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


def among(words):
    return st.sampled_from(words.split())


def text(template, *parts):
    return st.builds(template.format, *parts)


nodes, links, classes, counts = among(":a :b :c"), among(":p :q"), among(":A :B"), among("0 1 2")
numbers = among("-1 0 2 1.5")
literals = numbers | among(
    '"a" "Ab" "a"@en "b"@en "a"@de-ch true "x"^^xsd:integer "2030-02-30"^^xsd:date "2030-02-03"^^xsd:date'
)
# Only numbers are ordered: pySHACL orders a number against a date, which the Recommendation does not.
triples = st.one_of(
    text("{} {} {} .", nodes, links, nodes),
    text("{} {} {} .", nodes, links, nodes | literals),
    text("{} {} {} .", nodes, among(":n :m"), numbers),
    text("{} a {} .", nodes, classes),
    text("{} rdfs:subClassOf {} .", classes, classes),
)
# Only a predicate is inverted: pySHACL does not reverse the order of an inverted sequence.
steps = links | text("[ sh:inversePath {} ]", links)
paths = links | st.recursive(
    steps,
    lambda inner: (
        text("( {} {} )", inner, inner)
        | text("[ sh:alternativePath ( {} {} ) ]", inner, inner)
        | text("[ sh:{}Path {} ]", among("zeroOrMore oneOrMore zeroOrOne"), inner)
    ),
    max_leaves=3,
)
on_values = st.one_of(
    text("sh:class {}", classes),
    text("sh:datatype {}", among("xsd:integer xsd:string xsd:decimal xsd:date xsd:boolean rdf:langString")),
    text("sh:nodeKind sh:{}", among("IRI Literal BlankNode BlankNodeOrIRI IRIOrLiteral BlankNodeOrLiteral")),
    text("sh:{}Length {}", among("min max"), counts),
    text('sh:pattern "{}" {}', among("^a b$ [0-9]"), st.sampled_from(["", '; sh:flags "i"'])),
    text('sh:languageIn ( "{}" )', among("en de de-CH")),
    text("sh:in ( {} {} )", nodes, literals),
    text("sh:hasValue {}", nodes | literals),
    text("sh:closed true ; sh:ignoredProperties ( rdf:type {} )", links),
)
on_sets = st.one_of(
    text("sh:{}Count {}", among("min max"), counts),
    text("sh:{} {}", among("equals disjoint"), links),
    st.just("sh:uniqueLang true"),
)
on_numbers = text("sh:{}{}clusive {}", among("min max"), among("In Ex"), numbers)
exclusive = text(
    "[ sh:path :p ; sh:qualifiedValueShape [ {} ] ; sh:qualifiedMinCount 1 ; sh:qualifiedValueShapesDisjoint true ]",
    on_values,
)
constraints = st.recursive(
    on_values
    | text("sh:property [ sh:path {} ; {} ]", paths, on_sets)
    | text("sh:property [ sh:path :n ; {} ]", on_numbers | text("sh:{} :m", among("lessThan lessThanOrEquals")))
    | text("sh:property {}, {}", exclusive, exclusive),
    lambda inner: st.one_of(
        text("sh:property [ sh:path {} ; {} ]", paths, inner),
        text("sh:{} [ {} ]", among("not node"), inner),
        text("sh:{} ( [ {} ] [ {} ] )", among("and or xone"), inner, inner),
        text(
            "sh:property [ sh:path {} ; sh:qualifiedValueShape [ {} ] ; sh:qualified{}Count 1 ]",
            paths,
            inner,
            among("Min Max"),
        ),
    ),
    max_leaves=3,
)
targets = (
    text("sh:targetClass {}", classes)
    | text("sh:target{}Of {}", among("Subjects Objects"), links)
    | text("sh:targetNode {}", nodes)
)
shapes = st.lists(text("[] a sh:NodeShape ; {} ; {} .", targets, constraints), min_size=3, max_size=5).map(" ".join)
graphs = st.lists(triples, min_size=6, max_size=16, unique=True)


def facts(*turtle):
    return facts_in(parse(HEAD + " ".join(turtle), RdfFormat.TURTLE))


@steadily
@given(shapes, graphs)
def test_the_fast_engine_gives_the_results_of_pyshacl(shapes, data):
    rules, graph = (rdflib.Graph().parse(data=HEAD + turtle) for turtle in (shapes, " ".join(data)))
    _, report, _ = pyshacl.validate(graph, shacl_graph=rules)
    expected = results_in([tuple(map(from_rdflib, triple)) for triple in report])
    assert set(gist(fast_results(Shapes(facts(shapes)), facts(*data)))) == set(gist(expected))


@steadily
@given(shapes, graphs, st.lists(triples, max_size=3), st.integers(0, 3))
def test_judging_a_change_finds_every_new_fault_and_no_false_one(shapes, data, added, dropped):
    compiled, before = Shapes(facts(shapes)), facts(*data)
    new = [fact for fact in facts(*added) if fact not in before]
    database = pyoxigraph.Store()
    database.extend(Quad(*fact) for fact in before)
    view = SimpleNamespace(graphs=None)
    effect, stored = Effect(new, before[:dropped]), Stored(GraphView(ScratchStore(database)).cached())
    found = {result[:5] for result in new_results(view, compiled, effect, PyShacl(None, None), stored)}
    was, now = ({result[:5] for result in fast_results(compiled, state)} for state in (before, before[dropped:] + new))
    assert now - was <= found <= now


@pytest.mark.skipif("KG_W3C_SHACL" not in os.environ, reason="KG_W3C_SHACL names no copy of the W3C suite")
def test_the_w3c_suite():
    found = dict(outcomes(Path(os.environ["KG_W3C_SHACL"])))
    assert found
    assert [path for path, effect in found.items() if effect == "failed"] == []
