"""Times searches over many Datasets, and the indexing of them: `python benchmarks/search.py`."""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from pyoxigraph import Quad, RdfFormat, parse

import kg
from kg.backend.pending import PendingQuads
from kg.model.change import Origin
from kg.model.graphs import graph
from kg.rdf.terms import rows_of
from kg.rdf.vocabulary import KG, PREFIXES
from kg.services import Services
from kg.store.folder import StoreFolder

CHANCE = random.Random(1)
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aeiou"]
WORDS = ["".join(CHANCE.choices(SYLLABLES, k=3)) for _ in range(5000)]
ZIPF = [1 / rank for rank in range(1, len(WORDS) + 1)]
DRAWN = iter(CHANCE.choices(WORDS, ZIPF, k=2_000_000))
AREAS, FORMATS = ("landing", "working", "access"), ("csv", "parquet", "json")


def turtle(count: int) -> Iterator[str]:
    """Yield only what search reads. It is loaded without a commit, since a crawl of this many files takes minutes."""
    yield from (f"@prefix {prefix}: <{iri}> ." for prefix, iri in PREFIXES.items())
    for number in range(count):
        area, name = CHANCE.choice(AREAS), f"{next(DRAWN)}_{next(DRAWN)}_{number}.csv"
        path = f"{area}/{next(DRAWN)}/{name}"
        iri = f"s3://lake/{path}"
        yield f"""<{iri}> a kg:Dataset ; rdfs:label "{name}" ; kg:path "{path}" ; kg:area <urn:kg:area:{area}> ;
            kg:project <urn:kg:project:p{number % 40}> ; kg:current <{iri}#version=1> .
            <{iri}#version=1> kg:format "{CHANCE.choice(FORMATS)}" ; kg:size {CHANCE.randrange(10**7)} ."""
        for position in range(12):
            label = next(DRAWN) + next(DRAWN).title()
            values = f"""; kg:frequentValues '[["{next(DRAWN)}",9],["{next(DRAWN)}",4]]'""" if position < 4 else ""
            yield f'<{iri}> kg:column <{iri}#column={label}> . <{iri}#column={label}> rdfs:label "{label}" {values} .'


def searches() -> dict[str, list[str]]:
    forms = {
        "one word": lambda: next(DRAWN),
        "two words": lambda: f"{next(DRAWN)} {next(DRAWN)}",
        "a typo": lambda: "x" + next(DRAWN)[1:],
        "word and filters": lambda: f"{next(DRAWN)} area:{CHANCE.choice(AREAS)} size>1MB",
        "filters alone": lambda: f"project:p{CHANCE.randrange(40)} format:{CHANCE.choice(FORMATS)}",
    }
    return {name: [form() for _ in range(100)] for name, form in forms.items()}


def report(name: str, times: list[tuple[float, float]]) -> None:
    cuts = [statistics.quantiles(each, n=20) for each in zip(*times, strict=True)]
    print(
        f"{name:18}", *(f"{c} p50 {q[9]:5.1f} p95 {q[18]:5.1f} ms " for c, q in zip(("CPU", "wall"), cuts, strict=True))
    )


def measure(client: kg.Client) -> None:
    everything = []
    for name, texts in searches().items():
        times = []
        for text in texts:
            cpu, wall = time.process_time(), time.perf_counter()
            client.search(text)
            times.append(((time.process_time() - cpu) * 1000, (time.perf_counter() - wall) * 1000))
        report(name, times)
        everything += times
    report("all", everything)


def prepare(folder: StoreFolder, count: int, reindex: bool) -> None:
    # Written even for a kept store, so that the same words are left for the searches.
    text = "\n".join(turtle(count))
    folder.create()
    store = Services(folder)
    try:
        if new := not store.view().has(None, KG.path):
            into = graph(Origin.EXTRACTED, "default")
            quads = (Quad(*quad.triple, into) for quad in parse(text, RdfFormat.TURTLE))
            store.quads.apply(PendingQuads(rows_of(quads)))
        if new or reindex:
            started = time.process_time()
            store.writer.rebuild(indexes=True)
            print(f"indexing {count:,} Datasets: {(time.process_time() - started) / count * 1000:.2f} ms of CPU each")
    finally:
        store.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--datasets", type=int, default=20_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the store for the next run")
    parser.add_argument("--reindex", action="store_true", help="time the indexing of a kept store too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = StoreFolder(options.keep or scratch)
        prepare(folder, options.datasets, options.reindex)
        with kg.connect(folder.path) as client:
            assert client.search(WORDS[0]).total > options.datasets / 2
            measure(client)


if __name__ == "__main__":
    main()
