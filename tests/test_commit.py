from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyoxigraph import Literal, NamedNode, Quad

from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.change import Change, Claim, Event, Origin
from kg.model.errors import Forbidden
from kg.model.graphs import SYSTEM, graph
from kg.rdf.vocabulary import DCAT, KG, PROV, RDF, RDFS, XSD

PUSHED, EXTRACTED = Origin.PUSHED, Origin.EXTRACTED
CLAIMING = (PUSHED, EXTRACTED, Origin.MEASURED)
A, B = NamedNode("urn:x:a"), NamedNode("urn:x:b")
NOTE = NamedNode("urn:x:note")
DCAT_DATASET, REVISION_OF = NamedNode(DCAT.IRI + "Dataset"), NamedNode(PROV.IRI + "wasRevisionOf")


def claim(store, origin, *statements, caller=SYSTEM_CALLER, events=()):
    change = Change(add=[Claim(origin, each) for each in statements], events=list(events))
    return store.writer.commit(caller, lambda view: change)


def withdraw(store, origin, *statements):
    return store.writer.commit(SYSTEM_CALLER, lambda view: Change(remove=[Claim(origin, each) for each in statements]))


def test_a_pushed_value_outranks_an_extracted_one_until_it_is_withdrawn(store):
    claim(store, EXTRACTED, (A, KG.format, Literal("csv")))
    claim(store, PUSHED, (A, KG.format, Literal("tsv")))
    withdraw(store, EXTRACTED, (A, KG.format, Literal("csv")))
    claim(store, EXTRACTED, (A, KG.format, Literal('"odd"\n')))
    assert store.view().values(A, KG.format) == [Literal("tsv")]
    withdraw(store, PUSHED, (A, KG.format, Literal("tsv")))
    assert store.view().values(A, KG.format) == [Literal('"odd"\n')]
    assert not store.view().has(A, KG.outranked)


def test_labels_compete_within_one_language_only(store):
    claim(store, EXTRACTED, (A, RDFS.label, Literal("file")))
    claim(store, PUSHED, (A, RDFS.label, Literal("Datei", language="de")))
    assert len(store.view().values(A, RDFS.label)) == 2


def test_another_spelling_of_a_stored_number_changes_nothing(store):
    claim(store, EXTRACTED, (A, KG.size, Literal(1)))
    assert claim(store, EXTRACTED, (A, KG.size, Literal("01", datatype=XSD.integer))).number is None


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.tuples(st.booleans(), st.sampled_from(CLAIMING), st.sampled_from("xy")), max_size=8))
def test_readers_see_each_claimed_triple_once_and_the_best_single_value(store, steps):
    node, held = NamedNode(f"urn:x:{store.quads.generation}"), set()
    for adds, origin, value in steps:
        (claim if adds else withdraw)(store, origin, (node, NOTE, Literal(value)), (node, KG.storage, Literal(origin)))
        (held.add if adds else held.discard)((origin, value))
        (held.add if adds else held.discard)((origin, None))
    seen = store.view().describe(node)
    assert seen.texts(NOTE) == sorted({value for _, value in held if value})
    assert seen.texts(KG.storage) == [origin for origin in CLAIMING if (origin, None) in held][:1]


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.text() | st.sampled_from(["\\u0022 } ; DROP ALL ; #", '"""', "\\"]))
def test_any_text_is_stored_and_removed_as_text(store, text):
    claim(store, PUSHED, (A, NOTE, Literal(text)))
    assert store.view().values(A, NOTE) == [Literal(text)]
    withdraw(store, PUSHED, (A, NOTE, Literal(text)))
    assert not store.view().has(A)


def test_aligned_facts_come_and_go_with_their_support(store):
    claim(store, EXTRACTED, (A, RDF.type, KG.Dataset), (A, KG.isVersionOf, B))
    assert store.view().has(A, RDF.type, DCAT_DATASET) and store.view().has(A, REVISION_OF, B)
    withdraw(store, EXTRACTED, (A, RDF.type, KG.Dataset), (A, KG.isVersionOf, B))
    assert not store.view().has(A)


def test_concurrent_commits_lose_nothing_and_number_their_events_in_order(store):
    def increment(view):
        old = view.values(A, NOTE)
        new = Claim(PUSHED, (A, NOTE, Literal(int(old[0].value) + 1 if old else 1)))
        return Change([new], [Claim(PUSHED, (A, NOTE, value)) for value in old], events=[Event("test.counted", A)])

    with ThreadPoolExecutor(8) as pool:
        receipts = list(pool.map(lambda _: store.writer.commit(SYSTEM_CALLER, increment), range(40)))
    assert store.view().values(A, NOTE) == [Literal(40)]
    assert sorted(receipt.number for receipt in receipts) == list(range(1, 41))
    rows = store.view().select('SELECT ?n { [] kg:eventType "test.counted" ; kg:sequence ?n } ORDER BY ?n')
    assert len({row["n"] for row in rows}) == 40


def test_rights_and_graphs_follow_catalogs(store):
    staff, pay = NamedNode("s3://lake/open/staff"), NamedNode("s3://lake/hr/pay")
    directories = [(NamedNode(f"urn:kg:catalog:{name}"), NamedNode(f"s3://lake/{name}")) for name in ("open", "hr")]
    store.write([Quad(catalog, KG.directory, place, SYSTEM) for catalog, place in directories], [])
    member = Caller("member", reads=frozenset({"open"}), writes=frozenset({"open"}))
    claim(store, PUSHED, (staff, NOTE, Literal("mine")), caller=member)
    with pytest.raises(Forbidden):
        claim(store, PUSHED, (staff, NOTE, Literal("more")), (pay, NOTE, Literal("theirs")), caller=member)
    claim(store, PUSHED, (staff, NOTE, pay))
    assert store.view().quads(staff, NOTE, pay)[0].graph_name == graph(PUSHED, "hr", "open")
    assert store.view(member).values(staff, NOTE) == [Literal("mine")]
    assert not store.view(member).select("SELECT * { { ?s ?p $pay } UNION { GRAPH ?g { ?s ?p $pay } } }", pay=pay)
