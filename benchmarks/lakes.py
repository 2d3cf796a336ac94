"""Generates seeded data to measure on: small tables, runs that link them, feeds, and one large table."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from random import Random
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

ROWS, COLUMNS, FAMILY = 200, 12, 25
PART_ROWS = 1000
AREAS = ("landing", "working", "access")
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aeiou"]
WORDS = ["".join(Random(number).choices(_SYLLABLES, k=3)) for number in range(5000)]
_DAYS = [str(date(2022, 1, 1) + timedelta(days)) for days in range(1000)]
_AMOUNTS = [f"{cents / 100:.2f}" for cents in range(100_000)]
_LAYERS = 8


@cache
def _family(number: int) -> tuple[str, list[str], list[str]]:
    """Return the subject, the column names and the vocabulary that 25 tables share."""
    draw = Random(f"family {number}")
    subject, *words = draw.sample(WORDS, 10)
    names = [f"{subject}_id", "created", "contact", "currency", *(f"{word}_amount" for word in words[:4])]
    return subject, [*names, f"{words[4]}_count", *words[5:8]], draw.sample(WORDS, 300)


def path_of(number: int) -> str:
    family = number // FAMILY
    return f"{AREAS[family % 3]}/project{family % 50}/{_family(family)[0]}_{WORDS[number % len(WORDS)]}{number}.csv"


def small_table(number: int) -> str:
    draw, (_, names, vocabulary) = Random(number), _family(number // FAMILY)
    columns = [
        map(str, range(number * ROWS, (number + 1) * ROWS)),
        draw.choices(_DAYS, k=ROWS),
        map("{}.{}@example.com".format, draw.choices(WORDS, k=ROWS), draw.choices(WORDS, k=ROWS)),
        draw.choices(("EUR", "USD", "CHF", "JPY", "BRL"), k=ROWS),
        *(draw.choices(_AMOUNTS, k=ROWS) for _ in range(4)),
        map(str, draw.choices(range(1000), k=ROWS)),
        *(draw.choices(vocabulary, k=ROWS) for _ in range(3)),
    ]
    return "\n".join(map(",".join, (names, *zip(*columns, strict=True)))) + "\n"


def write_lake(root: Path, files: int) -> Path:
    """Write CSV files of 200 rows and 12 columns. Those that are there already stay."""
    for number in range(files):
        if not (path := root / path_of(number)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(small_table(number))
    return root


def write_part(root: Path, feed: int, day: int) -> Path:
    """Write one day of a feed as Parquet, unless it is there already."""
    subject, draw = _family(feed)[0], np.random.default_rng([feed, day])
    path = root / f"{subject}{feed}" / f"day={date(2022, 1, 1) + timedelta(day)}" / "part-00000.parquet"
    if not path.exists():
        columns = {
            f"{subject}_id": np.arange(day * PART_ROWS, (day + 1) * PART_ROWS),
            "weight": draw.gamma(4, 12, PART_ROWS).round(1),
            "parcels": pa.array(draw.poisson(6, PART_ROWS), mask=draw.random(PART_ROWS) < 0.05),
            "depot": pa.array(WORDS[feed : feed + 8]).take(draw.integers(0, 8, PART_ROWS)),
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        pa.parquet.write_table(pa.table(columns), path)
    return path


def write_large_table(csv: Path, parquet: Path, size: int) -> None:
    """Write the same rows in both formats, until the CSV has `size` bytes."""
    draw, rows, words = np.random.default_rng(1), 500_000, pa.array(WORDS)

    def batch(start: int) -> pa.RecordBatch:
        columns = {"order_id": np.arange(start, start + rows), "customer_id": draw.integers(0, 10**6, rows)}
        columns["created"] = pa.array(_DAYS).cast(pa.date32()).take(draw.integers(0, len(_DAYS), rows))
        columns |= {f"amount_{at}": draw.normal(500, 100, rows).round(2) for at in range(4)}
        columns |= {"quantity": draw.integers(0, 50, rows)}
        return pa.record_batch(columns | {f"tag_{at}": words.take(draw.integers(0, 5000, rows)) for at in range(4)})

    schema, plain = batch(0).schema, pa.csv.WriteOptions(quoting_style="none")
    with (
        pa.csv.CSVWriter(csv, schema, write_options=plain) as text,
        pa.parquet.ParquetWriter(parquet, schema) as columnar,
    ):
        start = 0
        while csv.stat().st_size < size:
            text.write_batch(made := batch(start))
            columnar.write_batch(made)
            start += rows


def linked_tables(files: int) -> range:
    return range(0, files, 20)


def run_events(root: Path, files: int) -> Iterator[dict[str, object]]:
    """Make OpenLineage events that write one table in twenty from two of the layer before. One run in 50 fails."""
    draw, linked = Random(3), linked_tables(files)
    width = len(linked) // _LAYERS

    def dataset(at: int) -> dict[str, str]:
        return {"namespace": "file", "name": str(root / path_of(linked[at]))}

    for at in range(width, width * _LAYERS):
        before = at - at % width - width
        yield {
            "eventType": "COMPLETE" if at % 50 else "FAIL",
            "eventTime": f"2024-01-{1 + at // width:02}T12:00:00Z",
            "producer": "urn:lake-kg:benchmarks",
            "run": {"runId": str(UUID(int=draw.getrandbits(128)))},
            "job": {"namespace": "nightly", "name": f"make_{WORDS[at % 500]}"},
            "inputs": [dataset(before + (at + step) % width) for step in draw.sample(range(3), 2)],
            "outputs": [dataset(at)],
        }
