"""Real triplestores on loopback: `oxigraph serve`, and Virtuoso with its answers cut at 300 rows."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx
import pytest

from kg.client.mirror.triplestore import Triplestore

VIRTUOSO = """
[Database]
DatabaseFile = v.db
ErrorLogFile = v.log
LockFile = v.lck
TransactionFile = v.trx
xa_persistent_file = v.pxa
[TempDatabase]
DatabaseFile = t.db
TransactionFile = t.trx
[Parameters]
ServerPort = 127.0.0.1:{sql}
DisableUnixSocket = 1
[HTTPServer]
ServerPort = 127.0.0.1:{http}
ServerThreads = 8
[SPARQL]
ResultSetMaxRows = 300
"""


class Server:
    def __init__(self, kind, folder, program):
        with ExitStack() as held:
            http, sql = (held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in "ab")
        self.kind, self.folder, self.root = kind, folder, f"http://127.0.0.1:{http}"
        if kind == "virtuoso":
            (folder / "virtuoso.ini").write_text(VIRTUOSO.format(http=http, sql=sql))
            self.words = [program("virtuoso-t"), "-f", "-c", "virtuoso.ini"]
            self.url, self.query_url = f"{self.root}/sparql-auth", f"{self.root}/sparql"
        else:
            oxigraph = program("oxigraph", str(Path(sys.executable).parent))
            self.words = [oxigraph, "serve", "--location", "db", "--union-default-graph", "--bind", f"127.0.0.1:{http}"]
            self.url, self.query_url = f"{self.root}/update", f"{self.root}/query"

    def start(self):
        (self.folder / "v.lck").unlink(missing_ok=True)
        self.process = subprocess.Popen(
            self.words, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT
        )
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                if httpx.get(self.query_url, params={"query": "ASK {}"}, trust_env=False, verify=False).is_success:
                    return
            time.sleep(0.1)
        self.kill()
        pytest.fail(f"{self.kind} did not start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def update(self, text):
        with closing(Triplestore(self.url)) as target:
            target.update(text)

    def values(self, query):
        """The first column of an answer."""
        with closing(Triplestore(self.url)) as target:
            return sorted(next(iter(row.values())).value for row in target.select(query))

    def graphs(self):
        found = self.values("SELECT DISTINCT ?g { GRAPH ?g { ?s ?p ?o } }")
        return {name for name in found if name.startswith(("urn:kg:", "urn:x:", "https://w3id.org/"))}

    def mentions(self, word):
        test = " || ".join(f'CONTAINS(STR(?{each}), "{word}")' for each in "gspo")
        return self.values(f"SELECT ?s {{ GRAPH ?g {{ ?s ?p ?o }} FILTER ({test}) }}")


@pytest.fixture(scope="module", params=["oxigraph", "virtuoso"])
def running(request, tmp_path_factory, program):
    server = Server(request.param, tmp_path_factory.mktemp(request.param), program)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("KG_MIRROR_USER", "KG_MIRROR_PASSWORD"):  # the account that a new Virtuoso comes with
            patch.setenv(name, "dba")
        yield server
    server.kill()


@pytest.fixture
def other(running):
    """A triplestore that holds nothing of ours."""
    for graph in running.graphs():
        running.update(f"DROP SILENT GRAPH <{graph}>")
    return running
