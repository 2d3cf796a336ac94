import gc
import io
import socket
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import httpx

from kg.backend.query import Query, evaluate
from kg.backend.reading import ScratchStore
from kg.endpoint.owner import Listener
from kg.store.graph.read_cache import ReadCache
from kg.store.graph.transaction import batch_mode


def caches():
    return sum(type(each) is ReadCache for each in gc.get_objects())


def test_a_commit_and_a_profile_free_what_they_read_without_the_collector(client, write, read_here):
    people = "id,email\n" + "".join(f"{n},p{n}@example.com\n" for n in range(30))
    lake = write({"people.csv": people, "README.md": "# people.csv\n\nThose who have written to us.\n"})
    with batch_mode():
        before = caches()
        client.crawl(lake)
        client.tag("people.csv", description="Readers")
        assert client.show("people.csv").columns[1].personal
        assert caches() == before


def test_a_query_lets_go_of_its_checkpoint_without_the_collector():
    database = ScratchStore()
    held = weakref.ref(database)
    with batch_mode():
        evaluate(
            database, Query(text="ASK {}", readable=None, table_type="text/csv", graph_type=None), io.BytesIO(), {}
        )
        del database
        assert held() is None


def test_a_listener_starts_threads_as_requests_need_them():
    together, used = threading.Barrier(6, timeout=30), set()

    def app(environ, start_response):
        used.add(threading.get_ident())
        if environ["PATH_INFO"] == "/together":
            together.wait()
        start_response("200 OK", [])
        return [b""]

    bound, before = socket.create_server(("127.0.0.1", 0)), threading.active_count()
    listener = Listener(app, bound)
    with httpx.Client(base_url=f"http://127.0.0.1:{bound.getsockname()[1]}", trust_env=False, timeout=60) as http:
        try:
            assert threading.active_count() <= before + 1
            with ThreadPoolExecutor(6) as pool:
                assert all(answer.is_success for answer in pool.map(http.get, ["/together"] * 6))
            for _ in range(40):
                http.get("/")
            assert 6 <= len(used) < 20
        finally:
            listener.stop()
