import json

import pandas as pd
import pytest

from kg.ingest.profile.merge import merge_readings
from kg.ingest.wrappers.nested import json_values, outline
from kg.model.reading import ReadOptions
from kg.values.gate import gate_for
from tests.ingest.wrappers.files import only_table, read, said, types

PIERS = [
    {"pier": "North", "berths": 4, "depth": 7.5},
    {"pier": "Quay", "berths": 11, "depth": None},
    {"pier": "Mole", "berths": 2, "depth": 3.25},
    {"pier": "Ferry", "berths": 6, "depth": 5.5},
]
NAMES, CELLS = list(PIERS[0]), [list(pier.values()) for pier in PIERS]
FRAME = pd.DataFrame(PIERS)
LINKS = [{"rel": "self", "href": "/a"}, {"rel": "next", "href": "/b"}]


@pytest.fixture(params=["held", "streamed"], autouse=True)
def _size(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(json_values, "WINDOW", 2)


def table_of(document, **options):
    return only_table(read("a.json", document if isinstance(document, str) else json.dumps(document), **options))


def profile(table):
    return table.rows, [(c.name, c.datatype, c.nulls, c.distinct, c.minimum, c.maximum) for c in table.columns]


@pytest.mark.parametrize(
    "document",
    [
        {"piers": PIERS},
        {"name": "Harbour survey", "piers": PIERS, "tags": ["sea", "port"]},
        {"data": PIERS, "errors": [], "links": LINKS, "included": PIERS * 2},
        {"jsonrpc": "2.0", "id": 1, "result": {"page": {"items": PIERS}}},
        {"requestId": "r1", "a": {"b": {"c": {"d": {"piers": PIERS}}}}},
        {"results": [{"series": [{"name": "piers", "columns": NAMES, "values": CELLS}]}]},
        {"meta": {"view": {"columns": [{"id": 1, "name": name} for name in NAMES]}}, "data": CELLS},
        {"range": "A1:C5", "values": [NAMES, *CELLS]},
        {"elevation": 3, "hourly": FRAME.to_dict("list")},
        {"ok": True, "data": json.loads(FRAME.to_json())},
        {"piers": PIERS, "notes": [{"text": "tidal"}], "paging": {"a": {"p": 1, "u": "x"}, "b": {"p": 2, "u": "y"}}},
        [NAMES, *CELLS],
        [PIERS[:1], [], PIERS[1:]],
        json.dumps(PIERS[:2]) + "\n" + json.dumps(PIERS[2:]),
        [json.dumps(pier) for pier in PIERS],
        json.dumps(FRAME.to_json()),
        json.dumps(json.dumps(PIERS, indent=1)),
        [{"page": 1, "pages": 1}, PIERS],
        [{"count": 4, "data": PIERS}],
        [{"next": 2, "results": PIERS[:3]}, {"next": None, "results": PIERS[3:]}],
        "\n".join(json.dumps({"Records": page}) for page in (PIERS[:1], [], PIERS[1:])),
        FRAME.to_dict("list"),
        *(FRAME.to_json(orient=orient) for orient in ("columns", "index", "split", "table", "records")),
        *(FRAME.to_json(orient=orient, index=False, indent=1) for orient in ("split", "table")),
        *(FRAME.sort_values("berths").to_json(orient=orient) for orient in ("columns", "index", "split", "table")),
        FRAME.to_json(orient="records", lines=True),
    ],
    ids=lambda document: str(document)[:30],
)
def test_a_table_has_one_profile_however_it_is_wrapped(document):
    if isinstance(document, dict):
        document = json.dumps(document).replace("NaN", "null")
    table = table_of(document)
    assert profile(table) == profile(table_of(PIERS))
    assert not any(remark.ambiguous for remark in table.remarks)


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table"])
def test_a_frame_longer_than_its_outline_is_read_whole(orient, monkeypatch):
    monkeypatch.setattr(outline, "_KEPT_CHARACTERS", 0)
    monkeypatch.setattr(json_values, "WINDOW", json_values.WINDOW * 200)
    frame = pd.DataFrame({"n": range(450), "text": "x"})
    assert profile(table_of(frame.to_json(orient=orient))) == profile(table_of(frame.to_json(orient="records")))


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_labels_of_rows_are_a_column(orient):
    table = table_of(FRAME.set_index("pier").to_json(orient=orient))
    assert (table.rows, types(table)) == (4, {"index": "string", "berths": "integer", "depth": "double"})


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_columns_of_two_levels_are_not_taken_for_rows(orient):
    table = table_of(FRAME.groupby("pier").agg({"berths": ["min", "max"]}).to_json(orient=orient))
    assert (table.rows, len(table.columns)) == (4, 3)


def test_records_under_their_keys_are_rows():
    table = table_of({"-Nx": {"berths": 4, "open": True}, "-Ny": {"berths": 2}, "-Nz": {"berths": 1, "open": False}})
    assert (table.rows, list(types(table))) == (3, ["index", "berths", "open"])


def test_rows_that_are_arrays_have_numbered_columns():
    table = table_of(FRAME.to_json(orient="values"))
    assert (table.rows, types(table)) == (4, {"column_1": "string", "column_2": "integer", "column_3": "double"})


def test_a_setting_decides_what_the_keys_cannot():
    square = {"a": {"x": 1, "y": 2}, "b": {"x": 3, "y": 4}}
    assert [remark.ambiguous for remark in table_of(square).remarks] == [True]
    assert list(types(table_of(square))) == ["index", "a", "b"]
    assert list(types(table_of(square, orient="index"))) == ["index", "x", "y"]


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("key", ["results", "piers"])
def test_a_short_last_page_is_read_like_the_others(key, rows):
    assert table_of({"next": None, key: PIERS[:rows]}).rows == rows


@pytest.mark.parametrize(
    "document",
    [
        {"order_id": 7, "status": "paid", "total": 9, "items": PIERS},
        {"name": "port", "licenses": [{"name": "CC0"}], "resources": PIERS},
        {"server": {"host": "a", "port": 1}, "log": {"level": "info"}, "plugins": []},
        {"user": "u", "home": {"x": 1, "y": 2}, "size": {"min": [1, 2], "max": [3, 4]}},
        {"scale": [1, 2], "origin": [0, 0], "kind": "grid"},
        {"user": "u", "limit": 5, "tags": []},
        {"title": "Tides", "year": 2031, "meta": {"draft": True}, "authors": [{"initials": "T"}]},
    ],
)
def test_a_record_with_lists_stays_one_row(document):
    assert table_of(document).rows == 1


def test_a_setting_names_the_rows():
    order = {"id": 7, "cart": {"items": PIERS}}
    assert 'Set `records` to "cart.items"' in said(table_of(order))
    assert table_of(order, records="cart.items").rows == 4
    assert table_of({"data": PIERS}, records=".").rows == 1
    assert 'no rows at "lines"' in read("a.json", json.dumps(order), records="lines").error


def test_several_lists_are_several_tables():
    reading = read("a.json", json.dumps({"version": 2, "piers": PIERS, "ships": [{"ship": "Ada"}, {"ship": "Bo"}]}))
    assert [(table.name, table.rows) for table in reading.tables] == [("piers", 4), ("ships", 2)]
    assert "version = 2" in said(reading)
    assert "rows are united" in said(only_table(merge_readings([reading])))


def test_the_envelope_is_kept_and_screened():
    reply = json.dumps({"status": "ok", "data": PIERS, "meta": {"password": "plum", "by": "port", "tags": [1, 2]}})
    reading = read("a.json", reply)
    gate_for(b"").screen(reading, ReadOptions())
    assert "status = ok, meta.password, meta.by, meta.tags (2 elements)." in said(only_table(reading))
    assert reading.facets == {"status": "ok", "meta.password": "***", "meta.by": "port"}
    assert "rows: status, meta.password," in said(table_of(reply, values=False))


def test_a_page_without_rows_is_counted():
    table = table_of([*[{"data": PIERS}] * 3, {"error": "slow down"}])
    assert table.rows == 12
    assert 'Skipped 1 document without "data"' in said(table)
