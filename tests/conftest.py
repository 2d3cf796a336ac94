"""Real parts for tests: a store on disk, a client that owns one, a server on a socket, and the command."""

import gc
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace

import httpx
import msgspec
import pytest

import kg
from kg.backend.pending import PendingQuads
from kg.endpoint.server import ServerOptions, serving
from kg.infer.inference import Inference
from kg.ingest.crawl.storage import open_storage
from kg.ingest.crawl.task import examine
from kg.rdf.terms import rows_of
from kg.services import Services
from kg.store.folder import StoreFolder
from tests.days import Days


@pytest.fixture(autouse=True, scope="module")
def spare_the_collector():
    """Closing a store collects garbage, which would walk every library that the suite has loaded."""
    gc.freeze()


@pytest.fixture(autouse=True)
def no_outside_store(monkeypatch):
    for name in ("KG_STORE", "KG_URL", "KG_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def folder(tmp_path):
    """The folder that `store`, `client`, `serve` and `command` all use."""
    made = StoreFolder(tmp_path / "store")
    made.create()
    return made


class OpenStore(Services):
    def write(self, insert, delete):
        """Put quads in place as they are, with no commit."""
        self.quads.apply(PendingQuads(rows_of(insert)), delete)


@pytest.fixture
def store(folder):
    opened = OpenStore(folder)
    opened.writer.catch_up()
    yield opened
    opened.close()


@pytest.fixture
def client(folder):
    with kg.connect(folder.path) as connected:
        yield connected


@pytest.fixture
def write(tmp_path):
    """Writes files, given as text or bytes, into a lake and returns its root."""
    root = tmp_path.resolve() / "lake"

    def write_files(files):
        for name, content in files.items():
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    return write_files


@pytest.fixture
def serve(folder):
    """Serves the store on a free port, with any ServerOptions, and returns an HTTP client for it."""
    with ExitStack() as running:

        def start(**options):
            url = running.enter_context(serving(folder, ServerOptions(port=0, **options)))
            return running.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False))

        yield start


@pytest.fixture
def command(folder, tmp_path):
    return Command(folder.path, tmp_path)


class Command:
    """The `kg` command, in a process of its own."""

    def __init__(self, store, cwd):
        self.options = {"env": {**os.environ, "KG_STORE": str(store)}, "cwd": cwd, "text": True}

    def __call__(self, *words, **options):
        words = [sys.executable, "-m", "kg", *map(str, words)]
        return subprocess.run(words, capture_output=True, timeout=120, **self.options | options)

    def start(self, *words):
        words = [sys.executable, "-m", "kg", *map(str, words)]
        return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **self.options)


@pytest.fixture(scope="session")
def program():
    """Finds a program that a test needs. Without it the test is skipped, except in CI, where it fails."""

    def find(name, *folders):
        if found := shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders])):
            return found
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def java(program):
    # HermiT starts many times and runs briefly, so an optimising compiler only slows it.
    os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
    return program("java")


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def eventually():
    """Waits until a function gives something true, and returns that."""

    def wait(condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "it did not happen in time"
            time.sleep(0.02)
        return result

    return wait


@pytest.fixture
def with_steps(monkeypatch):
    """Has inference run other steps, which a function makes from the usual list of names and steps."""
    usual = Inference.steps

    def patch(change, patcher=monkeypatch):
        patcher.setattr(Inference, "steps", lambda self, rules: change(usual(self, rules)))

    return patch


@pytest.fixture
def days(tmp_path, read_here):
    return Days(tmp_path.resolve() / "lake")


@pytest.fixture
def read_here(monkeypatch):
    """Crawls read in this process, for tests of many small crawls: starting a worker costs more than each of them."""

    def pool(url, tasks, limits, jobs, domains=()):
        reports = ((examine(task, open_storage(url), msgspec.msgpack.encode(domains)), 0) for task in tasks)
        return nullcontext(SimpleNamespace(reports=lambda: reports))

    monkeypatch.setattr("kg.ingest.crawl.crawler.WorkerPool", pool)
