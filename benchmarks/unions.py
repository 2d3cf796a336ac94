"""Scores the search for unionable tables: `python benchmarks/unions.py FOLDER`.

FOLDER is a set, or holds sets. A set has `tables/` and a `truth.json` whose `unionable` maps each query's file to its
answers, and whose `borderline`, if present, maps it to files that count neither way.
"""

import hashlib
import json
import shutil
import tempfile
import time
from pathlib import Path
from statistics import mean, median

import click

import kg

DEPTH = 10


def masked(name: str) -> str:
    """Hash a file's name, which must not give its answer away."""
    return hashlib.sha256(name.encode()).hexdigest()[:16] + Path(name).suffix


def precision(ranking: list[str | None], answers: set[str]) -> float:
    """Compute the average precision at DEPTH."""
    found, total = 0, 0.0
    for rank, name in enumerate(ranking[:DEPTH], 1):
        if name in answers:
            found += 1
            total += found / rank
    return total / min(DEPTH, len(answers))


def score(tables: Path, unionable: dict[str, list[str]], borderline: dict[str, list[str]]) -> str:
    precisions, seconds = [], []
    with tempfile.TemporaryDirectory() as scratch, kg.connect(Path(scratch, "store")) as client:
        (lake := Path(scratch, "lake")).mkdir()
        for table in tables.iterdir():
            shutil.copyfile(table, lake / masked(table.name))
        crawled = client.crawl(lake).created
        for query, answers in unionable.items():
            if answers:
                ignored, started = {masked(name) for name in borderline.get(query, [])}, time.perf_counter()
                results = client.similar(lake / masked(query), limit=DEPTH + len(ignored)).results
                seconds.append(time.perf_counter() - started)
                ranking = [result.path for result in results if result.path not in ignored]
                precisions.append(precision(ranking, {masked(name) for name in answers}))
    timing = f"{1000 * median(seconds):.0f} ms a query"
    return f"MAP@{DEPTH} {mean(precisions):.3f}; {crawled} tables, {len(precisions)} queries, {timing}"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    truths = {path.parent: json.loads(path.read_bytes()) for path in sorted(folder.rglob("truth.json"))}
    sets = {place: truth for place, truth in truths.items() if any(truth.get("unionable", {}).values())}
    if not sets:
        raise click.ClickException(f"no truth.json under {folder} lists unionable tables")
    for place, truth in sets.items():
        click.echo(f"{place.name}: {score(place / 'tables', truth['unionable'], truth.get('borderline', {}))}")


if __name__ == "__main__":
    main()
