"""The mean, the deviation and the quartiles are numpy's, however the numbers arrive."""

import numpy as np
import pyarrow as pa
import pytest

from kg.ingest.profile import table as table_module
from kg.ingest.profile.merge import merge_tables
from kg.ingest.profile.value_counts import Budget

RANDOM = np.random.default_rng(7)
SHAPES = {
    "skewed": RANDOM.lognormal(3, 3, 30_000),
    "sorted, far from zero": 1e9 + np.sort(RANDOM.normal(0, 1, 30_000)),
    "mostly zero": np.where(RANDOM.random(30_000) < 0.6, 0, RANDOM.random(30_000)),
}


def assert_close(spread, numbers):
    assert spread.mean == pytest.approx(numbers.mean(), rel=1e-12)
    assert spread.deviation == pytest.approx(numbers.std(ddof=1), rel=1e-6)
    for share, found in zip((0.25, 0.5, 0.75), spread.quartiles, strict=True):
        assert np.quantile(numbers, share - 0.01) <= found <= np.quantile(numbers, share + 0.01)


def test_the_figures_are_exact_and_leave_out_nulls(profile):
    spread = profile({"c": ["1", "2.0", "2", "n/a", "", "$10"]}).columns[0].spread
    assert (spread.mean, spread.quartiles, spread.is_estimate) == (3.75, [1.75, 2, 4], False)
    assert spread.deviation == pytest.approx(np.std([1, 2, 2, 10], ddof=1))


def test_only_finite_numbers_have_them(profile):
    columns = {"one": pa.array([3.0, np.nan]), "inf": pa.array([1.0, np.inf]), "text": ["a", "b"]}
    one, infinite, text = profile(columns).columns
    assert (one.spread.mean, one.spread.deviation, infinite.spread, text.spread) == (3, None, None, None)


@pytest.mark.parametrize("numbers", SHAPES.values(), ids=SHAPES)
def test_more_numbers_than_memory_holds_give_estimated_quartiles(profile, monkeypatch, numbers):
    monkeypatch.setattr(table_module, "_PENDING_BYTES", 0)
    monkeypatch.setattr(Budget, "shared_by", lambda columns: Budget(1000, 10**6, 1024))
    spread = profile({"c": pa.array(numbers)}, step=1500).columns[0].spread
    assert spread.is_estimate
    assert_close(spread, numbers)


@pytest.mark.parametrize("numbers", SHAPES.values(), ids=SHAPES)
def test_parts_merge_in_groups(profile, numbers):
    parts = [profile({"c": pa.array(part)}) for part in np.split(numbers, 30)]
    assert not parts[0].columns[0].spread.is_estimate
    spread = merge_tables(merge_tables(parts[at : at + 10]) for at in (0, 10, 20)).columns[0].spread
    assert spread.is_estimate
    assert_close(spread, numbers)
