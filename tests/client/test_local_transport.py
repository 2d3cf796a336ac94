import datetime
import weakref
from decimal import Decimal

import pytest

import kg
from kg.client.transport import Request
from kg.store.graph.transaction import batch_mode

pytestmark = pytest.mark.slow


def test_a_client_takes_over_when_the_owner_leaves(folder, write):
    with kg.connect(folder.path) as second:
        with kg.connect(folder.path) as first:
            assert first.query("ASK {}")
            second.crawl(write({"a.csv": "n\n1\n"}))
            assert first.show("a.csv").rows == 1
        assert second.show("a.csv").rows == 1


def test_an_owner_hands_the_store_to_a_server_and_carries_on(client, serve, write):
    client.crawl(write({"a.csv": "n\n1\n"}))
    http = serve()
    client.crawl(write({"b.csv": "n\n2\n"}))
    with kg.connect(str(http.base_url)) as remote:
        assert len(remote.query("SELECT ?d { ?d a kg:Dataset }")) == 2


def test_a_store_too_deep_for_a_socket_path_is_still_shared(tmp_path, write):
    deep = tmp_path / ("d" * 120)
    with kg.connect(deep) as first, kg.connect(deep) as second:
        first.crawl(write({"a.csv": "n\n1\n"}))
        assert second.show("a.csv").rows == 1


def test_results_are_python_values(client):
    (row,) = client.query('SELECT * { VALUES (?a ?b ?c ?d) { (1 2.5 "2024-02-29"^^xsd:date UNDEF) } }')
    assert row == {"a": 1, "b": Decimal("2.5"), "c": datetime.date(2024, 2, 29), "d": None}
    assert not client.query("ASK { FILTER(false) }")


def test_every_public_name_loads():
    assert [getattr(kg, name).__name__ for name in kg.__all__] == kg.__all__


def test_a_request_is_freed_without_the_cycle_collector(client):
    client.query("ASK {}")
    with batch_mode():
        sent = weakref.ref(client._transport.send(Request("POST", "/internal/index", content=b"body")).request)
        assert sent() is None
