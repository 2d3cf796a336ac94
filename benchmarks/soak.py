"""Runs eight mixed readers and writers against a server of its own: `python benchmarks/soak.py [SECONDS]`.

The writers go round a fixed set of Datasets, so only the history grows. Growth is the median of the last quarter of
the run against that of the second, by when caches are warm. Exits 1 on an error, a lost write, a fault or growth.
The default is an hour, since RocksDB's two block caches take up to twenty minutes to reach their 160 MB.
"""

import argparse
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
from timing import served

import kg

FILES = 20
PREFIXES = "PREFIX dcat: <http://www.w3.org/ns/dcat#> PREFIX dct: <http://purl.org/dc/terms/>"
ALLOWED_GROWTH = {"server MB": 32, "workers MB": 96, "open files": 24, "checkpoints": 2}
"""Workers come and go, and RocksDB's files rise and fall between its compactions."""
Action = Callable[[], object]


def write_table(lake: Path, number: int, draw: random.Random) -> None:
    rows = (f"{n},{draw.randrange(100)},{draw.choice(('FR', 'DE', 'JP'))}\n" for n in range(100))
    (lake / f"t{number}.csv").write_text(f"t{number}_id,t{(number + 1) % FILES}_id,country\n" + "".join(rows))


def reads(client: kg.Client, draw: random.Random) -> dict[str, Action]:
    def table() -> str:
        return f"t{draw.randrange(FILES)}.csv"

    return {
        "query": lambda: client.query("SELECT ?path ?rows { ?d kg:path ?path ; kg:current/kg:rowCount ?rows }"),
        "search": lambda: client.search("country"),
        "show": lambda: client.show(table()),
        "similar": lambda: client.similar(table()),
        "joins": lambda: client.joins(table()),
        "lineage": lambda: client.lineage(table()),
    }


def writes(client: kg.Client, draw: random.Random, name: str) -> dict[str, Action]:
    def push() -> None:
        node, title = f"<urn:soak:{name}:{draw.randrange(10)}>", f'"title {draw.randrange(50)}"'
        client.push(f"{PREFIXES} {node} a dcat:Dataset ; dct:title {title} .")
        if not client.query(f"ASK {{ {node} dct:title {title} }}"):
            raise LookupError("an acknowledged push is not there")

    def update() -> None:
        fact = f"<urn:soak:{name}> rdfs:comment"
        client.update(f"DELETE WHERE {{ {fact} ?old }} ; INSERT DATA {{ {fact} 'note {draw.randrange(50)}' }}")

    def tag() -> None:
        client.tag(f"t{draw.randrange(FILES)}.csv", description=f"Table {draw.randrange(50)}")

    return {"push": push, "update": update, "tag": tag}


def work(url: str, lake: Path, number: int, until: float) -> tuple[Counter[str], Counter[str]]:
    """Run one client, and return what it did and what went wrong. One client crawls, three write and four read."""
    draw, done, errors = random.Random(number), Counter[str](), Counter[str]()
    with kg.connect(url) as client:

        def crawl() -> None:
            write_table(lake, draw.randrange(FILES), draw)
            client.crawl(lake, jobs=1)

        mix = {"crawl": crawl} if number == 0 else writes(client, draw, f"w{number}")
        actions = list((mix if number < 4 else reads(client, draw)).items())
        while time.monotonic() < until:
            name, action = draw.choice(actions)
            try:
                action()
                done[name] += 1
            except Exception as error:  # noqa: BLE001 (every kind is counted and reported)
                errors[f"{name}: {error!r}"] += 1
    return done, errors


def measure(server: psutil.Process, store: Path) -> dict[str, float]:
    workers = 0
    for child in server.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            workers += child.memory_info().rss
    checkpoints = len(list(store.glob("run/checkpoints/*")))
    figures = (server.memory_info().rss / 1e6, workers / 1e6, server.num_fds(), checkpoints)
    return dict(zip(ALLOWED_GROWTH, figures, strict=True))


def growth(samples: list[dict[str, float]]) -> Iterator[str]:
    quarter = max(len(samples) // 4, 1)
    for name, allowed in ALLOWED_GROWTH.items():
        values = [sample[name] for sample in samples]
        early, late = median(values[quarter : 2 * quarter] or values), median(values[-quarter:])
        eighths = (values[len(values) * n // 8 :][: max(quarter // 2, 1)] for n in range(8))
        course = " ".join(f"{median(each):.0f}" for each in eighths)
        print(f"{name}: {early:.0f} early, {late:.0f} late, {max(values):.0f} at most; by eighths {course}")
        if late - early > allowed:
            yield f"{name} grew by more than {allowed}"


def soak(scratch: Path, seconds: float) -> list[str]:
    lake, store, log = scratch / "lake", scratch / "store", scratch / "log"
    lake.mkdir()
    for number in range(FILES):
        write_table(lake, number, random.Random(-number))
    with served(store, log) as (url, server), kg.connect(url) as client, ThreadPoolExecutor(8) as pool:
        client.crawl(lake)
        until, samples = time.monotonic() + seconds, [measure(server, store)]
        running = [pool.submit(work, url, lake, number, until) for number in range(8)]
        while time.monotonic() < until:
            time.sleep(0.5)
            samples.append(measure(server, store))
        done, errors = (sum(counts, Counter()) for counts in zip(*(each.result() for each in running), strict=True))
        print(f"{done.total()} calls and {errors.total()} errors in {seconds:g} s:", dict(done.most_common()))
        faults = [*(f"{count} times {error}" for error, count in errors.items()), *growth(samples)]
        faults += map(str, client.check().results)
        if (left := measure(server, store)["checkpoints"]) > 1:
            faults.append(f"{left} checkpoints are left")
    return faults + re.findall(r"Traceback.*\n(?: .*\n)*.*", log.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, nargs="?", default=3600)
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as scratch:
        faults = soak(Path(scratch).resolve(), seconds)
    print(*faults or ["no fault"], sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
