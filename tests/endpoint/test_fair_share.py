"""One caller's queries leave workers and threads for the others."""

import socket
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

import kg

pytestmark = pytest.mark.slow
EMPTY = b'{"head": {"vars": []}, "results": {"bindings": []}}'
REPLY = b"HTTP/1.0 200 OK\r\nContent-Type: application/sparql-results+json\r\nContent-Length: %d\r\n\r\n%s"


def test_a_caller_waits_behind_their_own_queries_while_others_are_answered(serve, folder, monkeypatch):
    monkeypatch.setattr("kg.backend.workers.MOST_WAITING", 1)
    with socket.create_server(("127.0.0.1", 0)) as slow, ThreadPoolExecutor() as pool:
        slow.settimeout(60)
        host = f"127.0.0.1:{slow.getsockname()[1]}"
        folder.settings.write_text(f'[query]\nworkers = 2\ntimeout = 50\n[network]\nallow_hosts = ["{host}"]\n')
        http = serve()
        with kg.connect(folder.path) as admin:
            first, second, other = (admin.create_token(name, admin=True) for name in ("greedy", "greedy", "other"))

        def ask(token, **form):
            return http.post("/sparql", data=form, headers={"Authorization": f"Bearer {token}"})

        held = pool.submit(ask, first, query=f"SELECT * {{ SERVICE <http://{host}/> {{ ?s ?p ?o }} }}")
        with slow.accept()[0] as line:
            update = "INSERT DATA { <urn:x:a> <urn:x:b> 1 }"
            more = [pool.submit(ask, second, query="ASK {}"), pool.submit(ask, second, update=update)]
            more.remove(refused := next(as_completed(more)))
            assert (refused.result().status_code, refused.result().headers["Retry-After"]) == (429, "1")
            assert "per_caller" in refused.result().json()["remedy"]
            assert ask(other, query="ASK {}").json()["boolean"] and not more[0].done()
            line.recv(65536)
            line.sendall(REPLY % (len(EMPTY), EMPTY))
            assert held.result().is_success and more[0].result().is_success
        assert ask(first, query="ASK {}").is_success
