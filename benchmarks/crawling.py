"""Times whole `kg crawl` commands, beside DuckDB and frictionless. `speed.py` runs these."""

import shutil
import sys
from pathlib import Path
from statistics import mean

import duckdb
import frictionless
from lakes import COLUMNS, PART_ROWS, write_lake, write_large_table, write_part
from timing import KG, Cost, cost_of, milliseconds, report

import kg

SMALL, GIGABYTE = 3000, 10**9
FEEDS, DAYS = 10, 1000


def first_crawl(store: Path, root: Path) -> Cost:
    shutil.rmtree(store, ignore_errors=True)
    return cost_of(*KG, "--store", store, "crawl", root)


def second_crawl(store: Path, root: Path, first: Cost, files: int, ceiling: float) -> None:
    seconds = cost_of(*KG, "--store", store, "crawl", root).seconds
    share = seconds / first.seconds
    report(f"A second crawl of {files:,} files", f"{seconds:.1f} s, {share:.1%} of the first", share < ceiling)


def count(store: Path, pattern: str) -> int:
    with kg.connect(store) as client:
        return next(iter(client.query(f"SELECT (COUNT(*) AS ?n) {{ {pattern} }}")))["n"]


def small_files(place: Path) -> None:
    lake, store = write_lake(place / f"lake{SMALL}", SMALL), place / "small"
    sample = [str(path) for path in sorted(lake.rglob("*.csv"))[::10]]
    peer = 1000 / mean(milliseconds(lambda path: duckdb.sql(f"SUMMARIZE FROM '{path}'").fetchall(), sample))
    described = 1000 / mean(milliseconds(frictionless.describe, sample))
    first = first_crawl(store, lake)
    if (profiled := count(store, "?column kg:distinctCount ?count")) != SMALL * COLUMNS:
        sys.exit(f"only {profiled} columns were profiled")
    rate = SMALL / first.seconds
    figure = f"{rate:.1f} files/s, {rate / peer:.2f} times DuckDB's {peer:.1f}; frictionless {described:.1f}"
    report(f"A crawl of {SMALL:,} small files", figure, rate >= 4 * peer)
    second_crawl(store, lake, first, SMALL, 0.15)


def feeds(place: Path) -> None:
    """Time a crawl of feeds against DuckDB's summary of each, and then a crawl that finds one more day."""
    lake, store = place / "feeds", place / "of-feeds"
    shutil.rmtree(write_part(lake, 0, DAYS).parent)  # a run with --keep has left it
    folders = {write_part(lake, feed, day).parents[1] for feed in range(FEEDS) for day in range(DAYS)}
    peer = sum(milliseconds(lambda each: duckdb.sql(f"SUMMARIZE FROM '{each}/*/*.parquet'").fetchall(), folders)) / 1000
    first = first_crawl(store, lake)
    ratio = first.seconds / peer
    figure = f"{first.seconds:.1f} s, {ratio:.1f} times DuckDB's {peer:.1f}, in {first.megabytes:.0f} MB"
    report(f"A crawl of {FEEDS * DAYS:,} parts in {FEEDS} feeds", figure, ratio <= 3)
    write_part(lake, 0, DAYS)
    more = cost_of(*KG, "--store", store, "crawl", lake)
    if (whole := count(store, f"?feed kg:current/kg:rowCount ?rows FILTER (?rows >= {DAYS * PART_ROWS})")) != FEEDS:
        sys.exit(f"only {whole} feeds were read whole")
    share = more.cpu_seconds / first.cpu_seconds
    report("One more part", f"{more.seconds:.1f} s, with {share:.0%} of the first crawl's CPU time", share <= 0.15)


def large_files(place: Path) -> None:
    csv, parquet = place / "large.csv", place / "large.parquet"
    if not parquet.exists():
        write_large_table(csv, parquet, GIGABYTE)
    for path, most_time, most_memory in ((csv, 1, 600), (parquet, 2, 1000)):
        summarise = "import duckdb, sys; duckdb.sql(f'SUMMARIZE FROM {sys.argv[1]!r}').fetchall()"
        peer, ours = cost_of(sys.executable, "-c", summarise, path), first_crawl(place / "one", path)
        ratio = ours.seconds / peer.seconds
        figure = f"{ours.seconds:.1f} s, {ratio:.2f} times DuckDB's {peer.seconds:.1f}, in {ours.megabytes:.0f} MB"
        report(
            f"{path.name}, {path.stat().st_size / 1e6:,.0f} MB",
            figure,
            ratio <= most_time and ours.megabytes < most_memory,
        )


def many_files(place: Path, files: int) -> None:
    """Time a crawl of a large lake against one of a tenth of it, leaving the store that `serving.py` measures."""
    lake, store = write_lake(place / f"lake{files}", files), place / "large"
    tenth = first_crawl(place / "tenth", write_lake(place / f"lake{files // 10}", files // 10))
    whole = first_crawl(store, lake)
    ratio = whole.seconds / tenth.seconds
    figure = f"{whole.seconds:.0f} s, {ratio:.1f} times {tenth.seconds:.0f}, in {whole.megabytes:,.0f} MB"
    report(f"{files:,} files against {files // 10:,}", figure, ratio <= 12 and whole.megabytes < 2000)
    second_crawl(store, lake, whole, files, 0.05)
    # Users' queries have a time limit, so the triples are counted in the smaller store.
    triples = count(place / "tenth", "?s ?p ?o") / (files // 10 * COLUMNS)
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file()) / (files * COLUMNS)
    report("Each column", f"{triples:.1f} triples and {size:,.0f} bytes on disk")
