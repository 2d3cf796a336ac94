"""Times a query for restricted readers, beside an administrator: `python benchmarks/access.py`.

The lake has 20 Catalogs whose tables resemble those of their neighbours, so that there are graphs of links too.
One more file lies outside them, so that no reader sees everything.
"""

import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from timeit import timeit

import click
import httpx
import psutil

import kg
from kg.endpoint.server import ServerOptions, serving
from kg.model.settings import Settings
from kg.store.folder import StoreFolder
from kg.store.state.state import open_state
from kg.store.state.tokens import TokenStore

CATALOGS = [f"team{number:02}" for number in range(20)]


def fill(root: Path, tables: int) -> None:
    for number, catalog in enumerate(CATALOGS):
        (root / catalog).mkdir(parents=True)
        for table in range(tables):
            topic = f"topic{(number + table % 2) // 2}_{table}"
            rows = (f"{row},{topic}-{row},{row * 1.5},p{row}@example.org\n" for row in range(number, number + 20))
            (root / catalog / f"t{table}.csv").write_text(f"{topic}_id,{topic}_code,amount,email\n{''.join(rows)}")


def timed(calls: list[Callable[[], object]], repeats: int) -> list[float]:
    """Return the median CPU seconds of each, in this process and its query workers."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats + 1):
        for call, taken in zip(calls, times, strict=True):
            # Linux has a clock for each process, which is finer than the ticks that psutil gives.
            clocks = [~each.pid << 3 | 2 for each in (psutil.Process(), *psutil.Process().children(recursive=True))]
            start = sum(map(time.clock_gettime, clocks))
            call()
            taken.append(sum(map(time.clock_gettime, clocks)) - start)
    return [median(taken[1:]) for taken in times]


@click.command()
@click.option("--tables", default=25, show_default=True, help="Tables in each Catalog.")
@click.option("--repeats", default=15, show_default=True)
def main(tables: int, repeats: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, folder = Path(scratch).resolve() / "lake", StoreFolder(Path(scratch) / "store")
        fill(root, tables)
        dataset = (root / CATALOGS[0] / "t0.csv").as_uri()
        queries = {
            "One Dataset's columns": f"SELECT ?name {{ <{dataset}> kg:column/rdfs:label ?name }}",
            "Datasets with a column": 'SELECT ?path { ?c rdfs:label "email" . ?d kg:column ?c ; kg:path ?path }',
            "Long columns, with their Domains": """SELECT ?path ?name ?domain {
                ?d a kg:Dataset ; kg:path ?path ; kg:column ?c . ?c rdfs:label ?name FILTER (STRLEN(?name) > 5)
                OPTIONAL { ?c kg:domain ?domain } }""",
            "Count all triples": "SELECT (COUNT(*) AS ?n) { ?s ?p ?o }",
        }
        with serving(folder, ServerOptions(port=0)) as url, kg.connect(folder.path) as lake:
            for catalog in CATALOGS:
                lake.create_catalog(catalog, root / catalog)
            (root / "unread.csv").write_text("email\nnobody@example.org\n")
            lake.crawl(root)
            tokens = {
                "Administrator": lake.create_token("root", admin=True),
                "Reads 1": lake.create_token("one", read=CATALOGS[:1]),
                "Reads 5": lake.create_token("five", read=CATALOGS[:5]),
                "Reads 20": lake.create_token("all", read=CATALOGS),
            }
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:

                def ask(token: str, query: str) -> httpx.Response:
                    return http.get("/sparql", params={"query": query}, auth=("", token)).raise_for_status()

                click.echo(f"| | {' | '.join(tokens)} |")
                for name, pattern in (("Graphs", "GRAPH ?g {}"), ("Triples", "?s ?p ?o")):
                    replies = (ask(token, f"SELECT (COUNT(*) AS ?n) {{ {pattern} }}") for token in tokens.values())
                    counts = (reply.json()["results"]["bindings"][0]["n"]["value"] for reply in replies)
                    click.echo(f"| {name} | {' | '.join(counts)} |")
                for name, query in queries.items():
                    seconds = timed([partial(ask, token, query) for token in tokens.values()], repeats)
                    click.echo(f"| {name}, ms | {' | '.join(f'{each * 1000:.1f}' for each in seconds)} |")
        with closing(open_state(folder.sidecar)) as state:
            check = timeit(partial(TokenStore(state, Settings).authenticate, tokens["Reads 20"]), number=1000) / 1000
        click.echo(f"Checking a token takes {check * 1e6:.0f} microseconds.")


if __name__ == "__main__":
    main()
