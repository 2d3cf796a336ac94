"""Times a server on the large store, over HTTP, beside `oxigraph serve` and an empty store. `speed.py` runs this."""

import json
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from itertools import count, cycle, takewhile
from pathlib import Path
from random import Random
from statistics import median
from threading import Event
from urllib.parse import urlencode
from uuid import uuid4

import pyoxigraph
from lakes import AREAS, WORDS, linked_tables, path_of, run_events
from pushing import document
from timing import KG, milliseconds, p95, report, served

import kg
from kg.api.saved import SavedQuery, read_query
from kg.explore.saved.arguments import example_arguments
from kg.explore.saved.portability import needs_of
from kg.explore.saved.tasks import Argument, bound_text
from kg.rdf.ontology import shipped
from kg.rdf.vocabulary import PREFIXES

VALUES = {"area": "landing", "column": "currency", "domain": "domain:email", "project": "project1", "keyword": "pushed"}
VALUES |= {
    "since": "2024-01-05T00:00:00Z",
    "operator": "kg:JOIN",
    "term": "dbo:Currency",
}
PUSHING_SECONDS = 15
PROLOGUE = "".join(f"PREFIX {prefix}: <{iri}>\n" for prefix, iri in PREFIXES.items())


class Line:
    """One kept connection, with as little of a client as will do."""

    def __init__(self, url: str) -> None:
        self._connection = HTTPConnection(url.removeprefix("http://"))

    def send(self, method: str, target: str, body: str | None = None, **headers: str) -> bytes:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self._connection.request(method, target, body and body.encode(), named)
        response = self._connection.getresponse()
        content = response.read()
        if response.status >= 300:
            sys.exit(f"{method} {target}: {response.status} {content[:500]!r}")
        return content

    def get(self, target: str) -> bytes:
        return self.send("GET", target)

    def query(self, text: str) -> bytes:
        accept = "application/sparql-results+json, text/turtle"
        return self.send("POST", "/sparql", text, Content_Type="application/sparql-query", Accept=accept)

    def push(self, text: str) -> bytes:
        return self.send("POST", "/api/push", text)


def at(path: str, **parameters: object) -> str:
    return f"{path}?{urlencode(parameters)}"


def saved_queries() -> list[SavedQuery]:
    queries = [read_query(path.stem, path.read_text()) for path in sorted(shipped("queries").glob("*.rq"))]
    for parameter in (parameter for query in queries for parameter in query.parameters):
        parameter.default = VALUES.get(parameter.name, parameter.default)
    return queries


def plain_sparql(query: SavedQuery, dataset: str) -> str:
    terms = example_arguments(query)
    terms |= {"dataset": pyoxigraph.NamedNode(dataset)} if "dataset" in terms else {}
    return PROLOGUE + bound_text(query.text, {name: Argument.of(term) for name, term in terms.items()})


@contextmanager
def oxigraph_on(store: Path, copy: Path) -> Iterator[str]:
    shutil.rmtree(copy, ignore_errors=True)
    pyoxigraph.Store(store / "graph").backup(copy)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    program, place = Path(sys.executable).with_name("oxigraph"), f"{address[0]}:{address[1]}"
    words = [program, "serve", "--location", copy, "--bind", place, "--union-default-graph"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionError), socket.create_connection(address):
                    break
                time.sleep(0.1)
            yield f"http://{place}"
        finally:
            server.terminate()
    shutil.rmtree(copy)


def starts(store: Path, log: Path) -> None:
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        with served(store, log) as (url, _server):
            Line(url).get("/health")
            seconds.append(time.perf_counter() - began)
    report("A server starting", f"{median(seconds):.2f} s", median(seconds) < 3)
    helped = median(milliseconds(lambda _: subprocess.check_output([*KG, "--help"]), range(9))) / 1000
    report("kg --help", f"{helped:.2f} s", helped < 0.3)


def searches(line: Line) -> None:
    draw = Random(4)
    forms = (
        lambda: draw.choice(WORDS),
        lambda: " ".join(draw.sample(WORDS, 2)),
        lambda: "x" + draw.choice(WORDS)[1:],
        lambda: f"{draw.choice(WORDS)} area:{draw.choice(AREAS)} size>10kB",
        lambda: f"project:project{draw.randrange(50)} format:csv",
    )
    targets = [at("/api/search", q=form()) for _ in range(100) for form in forms]
    times = milliseconds(line.get, targets)[len(targets) // 10 :]
    report("Search", f"p50 {median(times):.1f} ms, p95 {p95(times):.1f}", p95(times) < 15)


def slowest(line: Line, work: str, targets: dict[str, str]) -> None:
    times = {name: median(milliseconds(line.get, [target] * 3)) for name, target in targets.items()}
    worst = sorted(times, key=times.__getitem__, reverse=True)
    figure = ", ".join(f"{name} {times[name]:,.0f} ms" for name in worst[:5])
    report(f"The slowest of {len(times)} {work}", figure, times[worst[0]] < 1000)


def made_by(line: Line, dataset: str) -> dict[str, str]:
    """Find the `run` and the `process` that wrote a Dataset."""
    text = f"SELECT * {{ ?run kg:output <{dataset}> ; kg:operationType ?process }}"
    return {name: term["value"] for name, term in json.loads(line.query(text))["results"]["bindings"][0].items()}


def every_saved_query(line: Line, dataset: str) -> None:
    real = {"dataset": dataset, "process": made_by(line, dataset)["process"]}

    def given(query: SavedQuery) -> dict[str, str]:
        terms = example_arguments(query)
        values = {name: (term[0] if isinstance(term, list) else term).value for name, term in terms.items()}
        values |= {each.name: f"<{values[each.name]}>" for each in query.parameters if each.type == "iri"}
        return values | {name: value for name, value in real.items() if name in values}

    targets = {query.name: at(f"/api/queries/{query.name}/results", **given(query)) for query in saved_queries()}
    slowest(line, "saved queries", targets)


def every_page(line: Line, dataset: str) -> None:
    pages = {name: name for name in ("/", "/browse", "/search", "/processes", "/query", "/push", "/model", "/admin")}
    pages |= {f"/attention {kind}": at("/attention", kind=kind) for kind in ("unreadable", "facets", "breaking")}
    pages |= {f"/dataset {tab}": at("/dataset", iri=dataset, tab=tab) for tab in ("overview", "related", "versions")}
    pages |= {name: at(name, iri=dataset) for name in ("/lineage", "/edit")}
    pages["/resource"] = at("/resource", iri=dataset, format="html")
    pages |= {f"/{name}": at(f"/{name}", iri=iri) for name, iri in made_by(line, dataset).items()}
    pages |= {
        f"/resource {node}": at("/resource", iri=node) for node in ("urn:kg:area:landing", PREFIXES["kg"] + "Attribute")
    }
    pages["/search of a word in every table"] = at("/search", q="currency")
    pages["/browse a folder"] = at("/browse", catalog="default", folder="landing/project0")
    pages["/why"] = at("/why", subject=f"{dataset}#column=contact")
    slowest(line, "pages", pages)


def portable_queries() -> list[SavedQuery]:
    """Another server has neither our functions nor our lineage, and cannot find a process by its name."""
    plain = (query for query in saved_queries() if set(needs_of(query.text)) <= {"Oxigraph"})
    return [query for query in plain if all(each.type != "process" for each in query.parameters)]


def beside(work: Callable[[str], object], items: list[str], peer: Line, texts: list[str]) -> tuple[list[float], float]:
    """Time some work and the peer's queries in turns, as the machine's speed varies. Return ours, and its p95."""
    pairs = [milliseconds(work, [item]) + milliseconds(peer.query, [text]) for item, text in zip(items, cycle(texts))]
    ours, theirs = zip(*pairs[len(pairs) // 10 :], strict=True)
    return list(ours), p95(list(theirs))


def report_ratio(work: str, times: list[float], peer: float, aim: float) -> None:
    ours = p95(times)
    figure = f"p50 {median(times):.1f} ms, p95 {ours:.1f}, {ours / peer:.2f} times oxigraph serve's {peer:.1f}"
    report(work, figure, ours <= aim * peer)


def point_reads(url: str, peer_url: str, anywhere: list[str], linked: list[str]) -> None:
    """Time reads against point queries to `oxigraph serve`, which are the saved queries about one Dataset."""
    ours, peer, draw = Line(url), Line(peer_url), Random(5)
    narrow = [query for query in portable_queries() if any(each.type == "dataset" for each in query.parameters)] * 50
    points = [plain_sparql(query, draw.choice(linked)) for query in draw.sample(narrow, len(narrow))]
    profiles = [at("/api/dataset", dataset=dataset) for dataset in anywhere]
    graphs = [at("/api/lineage", dataset=each, direction=way, depth=3) for each in linked for way in ("up", "down")]
    report_ratio("A profile", *beside(ours.get, profiles, peer, points), 2)
    report_ratio("Three hops of lineage", *beside(ours.get, graphs, peer, points), 2)
    times, alone = beside(ours.query, points, peer, points)
    report_ratio("A point query by SPARQL", times, alone, 1.5)
    # The peer takes no pushes, so it is not timed while ours load the machine.
    with steady_pushes(url):
        until = time.monotonic() + PUSHING_SECONDS
        times = milliseconds(ours.query, takewhile(lambda _: time.monotonic() < until, cycle(points)))
    report_ratio("A point query during five pushes a second", times, alone, 5)


def mixed_queries(url: str, peer_url: str, linked: list[str]) -> None:
    draw, mix = Random(5), portable_queries() * 3
    texts = [plain_sparql(query, draw.choice(linked)) for query in draw.sample(mix, len(mix))]
    report_ratio("SPARQL, all saved queries", *beside(Line(url).query, texts, Line(peer_url), texts), 2)


@contextmanager
def steady_pushes(url: str) -> Iterator[None]:
    def push() -> None:
        line, began = Line(url), time.monotonic()
        for number in count(1):
            line.push(document(30, uuid4().hex))
            if done.wait(began + number / 5 - time.monotonic()):
                return

    done = Event()
    with ThreadPoolExecutor(1) as pool:
        pushing = pool.submit(push)
        try:
            yield
        finally:
            done.set()
    pushing.result()


def small_pushes(url: str, place: Path) -> None:
    shutil.rmtree(place / "empty", ignore_errors=True)
    with served(place / "empty", place / "empty.log") as (empty_url, _):
        lines = Line(url), Line(empty_url)
        texts = (document(30, uuid4().hex) for _ in range(45))
        pairs = [[milliseconds(line.push, [text])[0] for line in lines] for text in texts][5:]
    large, empty = map(median, zip(*pairs, strict=True))
    report("A push of 30 triples", f"{large:.0f} ms, {large / empty:.2f} times an empty store's", large <= 2 * empty)


def large_store(place: Path, files: int) -> None:
    lake, store, log, draw = place / f"lake{files}", place / "large", place / "large.log", Random(6)
    with kg.connect(store) as client:
        if not client.query("ASK { ?run a kg:Operation }"):
            client.push("\n".join(map(json.dumps, run_events(lake, files))))
    anywhere = [(lake / path_of(draw.randrange(files))).as_uri() for _ in range(500)]
    linked = [(lake / path_of(number)).as_uri() for number in linked_tables(files)]
    middle, some = linked[len(linked) // 2 + 1], draw.choices(linked, k=250)
    starts(store, log)
    with oxigraph_on(store, place / "peer") as peer_url, served(store, log) as (url, _):
        searches(Line(url))
        every_saved_query(Line(url), middle)
        every_page(Line(url), middle)
        mixed_queries(url, peer_url, some)
        point_reads(url, peer_url, anywhere, some)
        small_pushes(url, place)
