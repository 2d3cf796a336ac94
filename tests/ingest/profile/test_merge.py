import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kg.ingest.profile.merge import key_column, merge_tables
from kg.model.reading import Column, ReadOptions, Remark, Shape, Table

KINDS = [
    (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
    (pa.float64(), st.floats()),
    (pa.string(), st.text("abé0 ", max_size=12)),
    (pa.timestamp("ms", "UTC"), st.integers(-(10**15), 10**15)),
    (pa.date32(), st.integers(-(10**6), 10**7)),
    (pa.duration("ns"), st.integers(-(10**18), 10**18)),
    (pa.bool_(), st.booleans()),
]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data())
def test_merged_parts_agree_with_a_whole_read(profile, data):
    kind, values = data.draw(st.sampled_from(KINDS))
    parts = data.draw(st.lists(st.lists(st.none() | values, max_size=6), min_size=1, max_size=4))
    arrays = [pa.array(part, kind) for part in parts]
    merged = merge_tables(profile({"c": array}, "opaque") for array in arrays)
    whole = profile({"c": pa.concat_arrays(arrays)}, "opaque")
    merged.columns[0].frequent = whole.columns[0].frequent = []
    assert set(merged.columns[0].sample) == set(whole.columns[0].sample)
    whole.columns[0].sample = merged.columns[0].sample
    if (ours := merged.columns[0].spread) and (theirs := whole.columns[0].spread):
        assert (ours.count, ours.quartiles) == (theirs.count, theirs.quartiles)
        whole.columns[0].spread = ours  # its last digits depend on the order of the sums
    estimate, exact = merged.columns[0].histogram, whole.columns[0].histogram
    assert not estimate or (len(estimate) == len(exact) and abs(sum(estimate) - sum(exact)) <= len(exact) / 2)
    merged.columns[0].histogram = exact
    assert merged == whole


def test_types_widen_and_a_missing_column_is_null(profile):
    parts = [{"a": ["9", "9"]}, {"a": ["9.0", "9", "10.5"], "b": ["x", "", "y"]}, {"a": [""]}]
    merged = merge_tables(map(profile, parts))
    a, b = merged.columns
    assert (a.datatype, a.minimum, a.maximum, a.nulls, a.frequent) == ("decimal", "9", "10.5", 1, [("9", 4)])
    assert (merged.rows, b.nulls, b.distinct) == (6, 4, 2)


def test_unrelated_types_make_a_string_without_bounds(profile):
    (column,) = merge_tables(profile({"a": [cell]}) for cell in ("1", "x", "y")).columns
    assert (column.datatype, column.minimum, column.distinct) == ("string", None, 3)


def test_overlapping_parts_are_not_counted_twice(profile):
    parts = (profile({"a": pa.array(np.arange(start, start + 20_000).repeat(3))}) for start in (0, 10_000))
    assert merge_tables(parts).columns[0].distinct == pytest.approx(30_000, rel=0.1)


def test_parts_without_statistics_give_none_and_remarks_are_not_repeated():
    part = Table(rows=2, columns=[Column(name="a", datatype="date")], shapes=[Shape(("a",), 2)], remarks=[Remark("x")])
    assert merge_tables([part, part]) == Table(
        rows=4, columns=part.columns, shapes=[Shape(("a",), 4)], remarks=part.remarks
    )


def test_a_partition_key_is_profiled_from_its_counts():
    key = key_column("year", {"2023": 10**10, "2024": 5, None: 2}, ReadOptions())
    assert (key.datatype, key.nulls, key.distinct, key.maximum) == ("integer", 2, 2, "2024")
    assert key.frequent == [("2023", 10**10), ("2024", 5)]
    assert key_column("k", {"1": 0}, ReadOptions(statistics=False)) == Column(name="k", datatype="integer")
    assert key_column("k", {None: 3}, ReadOptions()).nulls == 3


def test_merging_does_not_load_arrow():
    code = "import sys, kg.ingest.profile.merge; sys.exit('pyarrow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
