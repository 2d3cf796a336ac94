import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kg.ingest.profile import table as table_module
from kg.ingest.profile.table import TableProfiler
from kg.ingest.profile.value_counts import Budget
from kg.model.reading import Column, ReadOptions
from kg.values.row_hashes import KEY_ROWS
from kg.values.sketch import Sketch

pytestmark = pytest.mark.slow
UNION = pa.UnionArray.from_sparse(pa.array([0, 1], "int8"), [pa.array([1, 9]), pa.array([9, 2.5])])
ARROW = [
    (pa.array([float("nan"), float("inf"), -0.0]), "double", "0.0", "INF"),
    (pa.array([float("nan")]), "double", None, None),
    (pa.array([0.1, 2], pa.float32()), "double", "0.1", "2.0"),
    (pa.array(np.array([1.5], np.float16)), "double", "1.5", "1.5"),
    (pa.array([1, 2**64 - 1], pa.uint64()), "integer", "1", "18446744073709551615"),
    (pa.array([-3, 4], pa.int8()), "integer", "-3", "4"),
    (pa.array([Decimal("1.50"), Decimal("-20")]), "decimal", "-20", "1.5"),
    (pa.array([Decimal("1E-10")], pa.decimal256(50, 10)), "decimal", "0.0000000001", "0.0000000001"),
    (pa.array([Decimal("12345678901234567890.12")]), "decimal", "12345678901234567890.12", "12345678901234567890.12"),
    (pa.array([-(10**11), 10**12], pa.timestamp("s")), "dateTime", "-1199-02-15T14:13:20", "33658-09-27T01:46:40"),
    (pa.array([1], pa.timestamp("ns", "Asia/Tokyo")), "dateTime", *["1970-01-01T00:00:00.000000001Z"] * 2),
    (pa.array([0, 86_400_000], pa.date64()), "date", "1970-01-01", "1970-01-02"),
    (pa.array([1, 3600], pa.time32("s")), "time", "00:00:01", "01:00:00"),
    (pa.array([-1500, 60_000], pa.duration("ms")), "duration", "-PT1.5S", "PT1M"),
    (pa.array([b"\xff", b"\xff"], pa.binary(1)), "base64Binary", None, None),
    (pa.array([b"a\xff", b"a\x00"]).view(pa.string()), "string", "a\ufffd", "a\ufffd"),
    (pa.array(["x" * 5000], pa.large_string()), "string", *["x" * 999 + "…"] * 2),
    (pa.array(["b", None, "a"], pa.string_view()), "string", "a", "b"),
    (pa.array(["b", None, "a"]).dictionary_encode(), "string", "a", "b"),
    (pc.run_end_encode(pa.array([5, 5, 6])), "integer", "5", "6"),
    (pa.array([bytes(16)], pa.uuid()), "string", *["00000000-0000-0000-0000-000000000000"] * 2),
    (UNION, "double", "1.0", "2.5"),
    (pa.nulls(2), "string", None, None),
    (pa.nulls(2, pa.int32()), "integer", None, None),
]  # fmt: skip


def mixed(*pieces, rows=None):
    profiler = TableProfiler(ReadOptions())
    for piece in pieces:
        profiler.add("c", pa.array(piece))
    return profiler.finish(rows or sum(map(len, pieces))).columns


@pytest.fixture
def cramped(monkeypatch):
    """Limits so low that a few thousand rows overflow them all."""
    monkeypatch.setattr(table_module, "_PENDING_BYTES", 0)
    monkeypatch.setattr(table_module, "_THREADED_BYTES", 0)
    monkeypatch.setattr(Budget, "shared_by", lambda columns: Budget(256, 10**6, 2048))


@pytest.mark.parametrize(("array", "datatype", "minimum", "maximum"), ARROW, ids=[str(a[0].type) for a in ARROW])
def test_every_arrow_type_gets_valid_bounds(profile, array, datatype, minimum, maximum):
    (column,) = profile({"c": array}, "dates").columns
    assert (column.datatype, column.minimum, column.maximum) == (datatype, minimum, maximum)
    assert profile({"c": array}, "dates", statistics=False).columns == [Column(name="c", datatype=datatype)]
    declared = TableProfiler(ReadOptions())
    declared.declare("c", array.type)
    assert declared.finish(0).columns == [Column(name="c", datatype=datatype, nulls=0, distinct=0)]


def test_nested_values_become_leaves_whether_read_or_declared(profile):
    columns = {
        "address": pa.array([{"city": "Oslo"}, None]),
        "items": pa.array([[{"sku": 1}, {"sku": 2}, {"sku": None}], None]),
        "tags": pa.array([[("k", 1.5)], []], pa.map_(pa.string(), pa.float64())),
    }
    read = profile(columns, "dates").columns
    assert [(c.name, c.datatype, c.nulls, c.distinct) for c in read] == [
        ("address.city", "string", 1, 1),
        ("items[].sku", "integer", 1, 2),
        ("tags[].key", "string", 0, 1),
        ("tags[].value", "double", 0, 1),
    ]
    profiler = TableProfiler(ReadOptions())
    for name, array in columns.items():
        profiler.declare(name, array.type)
    assert profiler.finish(2).columns == [Column(name=c.name, datatype=c.datatype) for c in read]


def test_types_widen_between_calls():
    (number,) = mixed([7, 1], [7.0, 2.5], ["n/a"], rows=6)
    assert (number.datatype, number.distinct, number.nulls, number.frequent) == ("double", 3, 2, [("7.0", 2)])
    assert mixed([datetime.date(2024, 1, 1)], ["2024-01-02 10:00"])[0].datatype == "dateTime"
    (text,) = mixed([7, 7], ["x", "n/a"])
    assert (text.datatype, text.distinct, text.nulls, text.frequent) == ("string", 3, 0, [("7", 2)])
    assert [column.name for column in mixed([None], [{"a": 1}])] == ["c.a"]


def test_blank_and_repeated_names_are_made_unique():
    profiler = TableProfiler(ReadOptions())
    profiler.add_batch(pa.table([[1]] * 4, names=["a", "a", "", "a_2"]))
    assert [column.name for column in profiler.finish(1).columns] == ["a", "a_3", "column_3", "a_2"]


def test_without_values_only_counts_and_the_sketch_remain(profile):
    (column,) = profile({"c": ["a", "a", "b"]}, values=False).columns
    assert (column.distinct, column.minimum, column.maximum, column.frequent) == (2, None, None, [])
    assert column.sketch


def test_equal_values_hash_alike_in_every_format(profile):
    sevens = [["7"], ["7.0"], pa.array([7], "int8"), pa.array([7.0]), pa.array([Decimal("7.00")])]
    days = [["2024-01-02"], pa.array([datetime.date(2024, 1, 2)]), pa.array([datetime.datetime(2024, 1, 2)])]
    for spellings in (sevens, days):
        sketches = {profile({"c": each}).columns[0].sketch for each in spellings}
        assert sketches == {profile({"c": spellings[0]}, "opaque").columns[0].sketch}


def test_stored_sketches_stay_comparable_between_releases(profile):
    table = profile({"a": ["7"], "b": ["0.5"], "c": ["2024-01-02"], "d": ["crème brûlée"], "e": ["x" * 200]})
    assert [column.sketch[-4:].hex() for column in table.columns] == [
        "da8e9ccc",
        "717a1e72",
        "37c131ad",
        "975a7e28",
        "1cfddae7",
    ]


@pytest.mark.parametrize(
    ("last", "datatype", "maximum"), [("5", "integer", "19999"), ("0,5", "decimal", "19999"), ("x", "string", "x")]
)
def test_the_last_row_decides_the_type_of_an_overflowing_column(profile, cramped, last, datatype, maximum):
    cells = [cell for n in range(20_000) for cell in ([str(n)] if n % 10 else [str(n), "3", "NA"])]
    (column,) = profile({"c": [*cells, last]}, step=1500).columns
    assert (column.datatype, column.maximum, column.frequent[0]) == (datatype, maximum, ("3", 2001))
    assert column.nulls == (0 if datatype == "string" else 2000)
    assert column.distinct == pytest.approx(20_000, rel=0.08)
    assert Sketch.from_bytes(column.sketch).distinct() == pytest.approx(20_000, rel=0.08)


def test_memory_does_not_grow_with_the_rows(cramped):
    profiler, held = TableProfiler(ReadOptions(), strings="text"), []
    for start in range(0, 100_000, 5000):
        profiler.add("c", pa.array([f"key {n}" for n in range(start, start + 5000)]))
        held.append(pa.total_allocated_bytes())
    assert max(held) - held[KEY_ROWS // 5000] < 20_000  # The first rows are kept, to find keys in.


def test_a_small_column_is_found_in_a_large_key(profile):
    (large,) = profile({"c": pa.array(np.arange(300_000))}).columns
    (small,) = profile({"c": [str(n * 7001) for n in range(30)]}).columns
    assert large.distinct == 300_000
    found, tried = Sketch.from_bytes(small.sketch).overlap(Sketch.from_bytes(large.sketch))
    assert found == tried >= 20


FAMILIES = [
    ["1", "-20", "1.234", "1,234", "0.5", "0,5", "1e3", "$5", "007", "NA", "", " 1", None],
    ["01/02/2024", "13/02/2024", "02/13/2024", "01/01/2024", "2024-01-02", "2024-01-02 10:00:00", "-", None],
    ["yes", "no", "true", "null", "é", ""],
]
COLUMNS = st.one_of(
    *(st.lists(st.sampled_from(family), min_size=1, max_size=6) for family in FAMILIES),
    st.lists(st.text("0129.,-/: e%(T", max_size=10), min_size=1, max_size=4),
)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(COLUMNS, st.integers(1, 3))
def test_the_profile_does_not_depend_on_batches_or_on_running_out_of_room(profile, cells, step):
    whole = profile({"c": cells})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table_module, "_PENDING_BYTES", 0)
        turned = profile({"c": cells[::-1]}, step=step)
        turned.columns[0].first = whole.columns[0].first
        turned.columns[0].spread = whole.columns[0].spread  # its last digits depend on the order of the sums
        assert turned == whole
        patch.setattr(Budget, "shared_by", lambda columns: Budget(1, 10**6, 1024))
        cramped = profile({"c": cells}, step=step)
    whole.columns[0].frequent = cramped.columns[0].frequent = []
    whole.columns[0].tokens = cramped.columns[0].tokens = b""  # They too come from the values that were held.
    if (ours := cramped.columns[0].spread) and (theirs := whole.columns[0].spread):
        assert (ours.count, ours.quartiles) == (theirs.count, theirs.quartiles)
        cramped.columns[0].spread = theirs
    cramped.columns[0].sample = whole.columns[0].sample  # with no budget, a smaller one
    assert cramped == whole
