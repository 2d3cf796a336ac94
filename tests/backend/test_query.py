import socket

import pytest
from pyoxigraph import Literal, NamedNode, Quad

from kg.backend.query import Query
from kg.index.text.function import answer
from kg.model.errors import BadInput, Forbidden, LimitExceeded
from kg.model.settings import QuerySettings

pytestmark = pytest.mark.slow
NUMBERS = " ".join(map(str, range(300)))
CROSS_PRODUCT = "".join(f"VALUES ?{name} {{ {NUMBERS} }} " for name in "abcde")


@pytest.fixture
def ask(store):
    say = NamedNode("urn:x:says")
    store.write([Quad(say, say, Literal(name), NamedNode(f"urn:g:{name}")) for name in ("open", "other", "secret")], [])

    def run(text, limits=None, readable=None, **more):
        query = Query(text=text, readable=readable, table_type="text/csv", graph_type="text/turtle", **more)
        outcome = store.workers.run(answer, query, limits or QuerySettings())
        with outcome.output as output:
            return sorted(output.read().decode().split()[1:])

    return run


def test_from_narrows_the_dataset_and_never_widens_it(ask):
    plain, named = "{ ?s <urn:x:says> ?o }", "{ GRAPH ?g { ?s <urn:x:says> ?o } }"
    mine = ["urn:g:open", "urn:g:other"]
    assert ask(f"SELECT ?o {plain}") == ["open", "other", "secret"]
    assert ask(f"PREFIX g: <urn:g:> SELECT ?o FROM g:open # FROM g:other\n {plain}") == ["open"]
    assert ask(f"SELECT ?o FROM <urn:g:open> {named}") == []
    assert ask(f"SELECT ?o FROM <urn:g:open> {plain}", default_graphs=["urn:g:other"]) == ["other"]
    assert ask('SELECT ?from { ?s <urn:x:says> ?from FILTER(?from != " FROM <urn:g:open> ") }') != ["open"]
    for pattern in (plain, named):
        assert ask(f"SELECT ?o {pattern}", readable=mine) == ["open", "other"]
        assert ask(f"SELECT ?o FROM <urn:g:secret> FROM NAMED <urn:g:secret> {pattern}", readable=mine) == []
        assert ask(f"SELECT ?o {pattern}", readable=[]) == []


def test_limits_stop_a_query_and_the_next_one_is_answered(ask, store):
    with pytest.raises(LimitExceeded, match="time limit"):
        ask(f"SELECT (COUNT(*) AS ?n) {{ {CROSS_PRODUCT} }}", QuerySettings(timeout=0.5))
    with pytest.raises(LimitExceeded, match="memory limit"):
        ask(f"SELECT * {{ {CROSS_PRODUCT} }} ORDER BY ?a", QuerySettings(memory_mb=200))
    with pytest.raises(BadInput, match="nested too deeply"):
        ask("ASK " + "{" * 50_000 + "}" * 50_000)
    assert ask("SELECT ?o { ?s <urn:x:says> ?o }")


def test_no_spelling_of_service_reaches_a_host_that_is_not_allowed(ask, unused_listener):
    url = f"http://127.0.0.1:{unused_listener.getsockname()[1]}/"
    for call in (f"SERVICE <{url}>", f"serviceSILENT<{url}>", f"SERVICE #x\n<{url}>", "SERVICE p:", "SERVICE ?s"):
        with pytest.raises(Forbidden, match="allow_hosts"):
            ask(f"PREFIX p: <{url}> SELECT * {{ BIND(p: AS ?s) {call} {{ ?a ?b ?c }} }}", allow_hosts=("127.0.0.1:1",))
    with pytest.raises(BlockingIOError):
        unused_listener.accept()
    assert ask('SELECT ?service { BIND("SERVICE" AS ?service) }') == ["SERVICE"]


@pytest.fixture
def unused_listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


def test_a_query_sees_the_latest_write_and_old_checkpoints_go(ask, store):
    for number in range(3):
        store.write([Quad(NamedNode("urn:x:n"), NamedNode("urn:x:n"), Literal(number), NamedNode("urn:g:n"))], [])
        assert len(ask("SELECT ?o { <urn:x:n> ?p ?o }")) == number + 1
    assert len(list((store.folder.run / "checkpoints").iterdir())) == 1
