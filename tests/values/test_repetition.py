"""Full copies are told from increments by what the crawler reads of real files."""

import csv
import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pytest

from kg.ingest.wrappers.dispatch import read_file
from kg.ingest.wrappers.source import Source
from kg.model.reading import ReadOptions, Table
from kg.values.repetition import Repetition, in_words, keeps_rows, repetition

Row = Callable[[int, int], dict[str, object]]
"""Gives a row from its day and its number."""


def one_of(count: int, *seed: int) -> int:
    return random.Random(str(seed)).randrange(count)


def amount(*seed: int) -> float:
    return round(random.Random(str(seed)).uniform(1, 900), 2)


def day(number: int) -> str:
    return f"2024-03-{number + 1:02}"


COPIES: dict[str, Row] = {
    "plain": lambda d, n: {"customer_id": n, "name": f"name {n}"},
    "new measures": lambda d, n: {"sku": f"S{n}", "price": amount(d, n)},
    "snapshot date": lambda d, n: {"account_id": n, "snapshot_date": day(d), "balance": amount(d, n)},
    "plain date": lambda d, n: {"account_id": n, "dt": day(d), "limit": amount(n)},
    "updated at": lambda d, n: {"email": f"u{n}@example.org", "updated_at": f"{day(d)}T10:{n:02}:00"},
    "loader's id": lambda d, n: {"_raw_id": f"r{d}-{n}", "id": n, "city": f"city {n}"},
    "history": lambda d, n: {"day": f"20{n + 10}-01-01", "rate": amount(n)},
    "two-column key": lambda d, n: {"order_id": n // 2, "item": n % 2, "total": amount(n // 2)},
    "no varied column": lambda d, n: {"order_id": n // 3, "item": f"p{n * n % 7}", "units": n % 4},
}
INCREMENTS: dict[str, Row] = {
    "plain": lambda d, n: {"order_id": d * 100 + n, "total": amount(d, n)},
    "data frame index": lambda d, n: {"Unnamed: 0": n, "order_id": d * 100 + n},
    "nameless index": lambda d, n: {"": n, "total": amount(d, n)},
    "row number alone": lambda d, n: {"row_number": n, "total": amount(d, n)},
    "restarting id": lambda d, n: {"id": n, "message": f"text {d} {n}"},
    "unique foreign key": lambda d, n: {"customer_id": n, "order_id": d * 100 + n},
    "totals": lambda d, n: {"store_id": n, "store": f"shop {n}", "date": day(d), "revenue": amount(d, n)},
    "counts": lambda d, n: {"store_id": n, "date": day(d), "visits": (n + d) % 7},
    "readings": lambda d, n: {"sensor": f"s{n}", "at": f"{day(d)}T10:{n:02}:00", "value": amount(d, n)},
    "no key": lambda d, n: {"channel": "ab"[n % 2], "items": n % 5},
}


@pytest.fixture
def tables(tmp_path: Path) -> Callable[..., list[Table]]:
    def read(row: Row, count: int = 50) -> list[Table]:
        found = []
        for number in range(2):
            rows = [row(number, n) for n in range(count)]
            with (path := tmp_path / f"{number}.csv").open("w", newline="") as file:
                writer = csv.DictWriter(file, list(rows[0]))
                writer.writeheader()
                writer.writerows(rows)
            found.append(read_file(Source(path.name, partial(path.open, "rb"), ReadOptions(), path)).tables[0])
        return found

    return read


@pytest.mark.parametrize("case", COPIES)
def test_a_full_copy_repeats_its_keys(tables, case):
    assert repetition(*tables(COPIES[case])).is_copy


@pytest.mark.parametrize("count", [3, 50])
@pytest.mark.parametrize("case", INCREMENTS)
def test_an_increment_does_not(tables, case, count):
    found = repetition(*tables(INCREMENTS[case], count))
    assert found is None or not found.is_copy


def test_the_share_is_of_the_earlier_keys(tables):
    found = repetition(*tables(lambda d, n: {"id": n + 10 * d, "kind": "a"}))
    assert found == Repetition(("id",), 0.8)
    assert in_words(found) == 'it repeats 80% of the values of "id" in the one before'


def test_the_same_bytes_are_a_copy_unless_they_hold_no_rows(tables):
    assert repetition(*tables(INCREMENTS["no key"]), same_bytes=True) == Repetition((), 1)
    assert repetition(Table(rows=0), Table(rows=0), same_bytes=True) is None


@pytest.mark.parametrize(
    ("row", "kept"),
    [
        (lambda d, n: {"id": n, "name": f"firm {n}", "on": day(d), "tier": one_of(4, n, d * (n % 9 == 0))}, True),
        (lambda d, n: {"id": (k := (n * 7 + d * 3) % 50), "tier": one_of(4, k), "limit": amount(k)}, True),
        (COPIES["no varied column"], True),
        (lambda d, n: {"store_id": n, "store": f"shop {n}", "revenue": amount(d, n)}, False),
        (lambda d, n: {"store_id": n, "store": f"shop {n}", "visits": one_of(5, d, n)}, False),
        (lambda d, n: {"store_id": n, "store": f"shop {n}", "refunds": int(one_of(12, d, n) == 0)}, False),
        (lambda d, n: {"pupil_id": n, "desk": f"desk {n}", "present": one_of(5, d, n) > 0}, False),
        (lambda d, n: {"visitor_id": n + 15 * d, "town": f"town {n + 15 * d}"}, False),
    ],
)
def test_a_copy_keeps_its_rows_and_daily_figures_only_their_keys(tables, row, kept):
    found = repetition(*(both := tables(row)))
    assert (found.is_copy, keeps_rows(*both, found)) == (True, kept)
