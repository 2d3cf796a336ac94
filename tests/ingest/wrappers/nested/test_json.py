import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from kg.ingest.wrappers.nested import json_values
from kg.model.reading import Shape
from tests.ingest.wrappers.files import nulls, only_table, read, read_path, said, types

ORDERS = [
    {"id": 1, "address": {"city": "Tromsø"}, "items": [{"sku": "007", "qty": 2}, {"sku": "010"}], "on": "2024-03-01"},
    {"id": 2, "address": None, "items": []},
]


def lines(documents):
    return "".join(json.dumps(document, ensure_ascii=False) + "\n" for document in documents)


def test_nested_fields_are_leaves_and_missing_ones_are_null():
    table = only_table(read("a.json", json.dumps(ORDERS)))
    assert [(column.name, column.datatype, column.nulls) for column in table.columns] == [
        ("id", "integer", 0),
        ("address.city", "string", 1),
        ("items[].sku", "string", 0),
        ("items[].qty", "integer", 1),
        ("on", "date", 1),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a"])
@pytest.mark.parametrize(
    ("text", "format_name"),
    [
        (json.dumps(ORDERS, indent=2, ensure_ascii=False), "json"),
        (lines(ORDERS).replace("\n", "\r\n\r\n"), "jsonl"),
        ("".join(json.dumps(order, indent=1) for order in ORDERS), "jsonl"),
    ],
    ids=["array", "lines", "concatenated"],
)
def test_every_way_of_saving_documents_reads_the_same(text, format_name, name, encoding):
    reading = read(name, text.encode(encoding))
    assert reading.format == format_name
    plain = only_table(read("a.json", json.dumps(ORDERS)))
    assert replace(only_table(reading), layout=plain.layout) == plain


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ('{"a": 1, "b": {}}', 1, {"a": "integer", "b": "string"}),
        ("[1, 2.5, null]", 3, {"value": "double"}),
        ("[[1, 2], [3]]", 2, {"value[]": "integer"}),
        ("[1, 2]\n[3]\n", 2, {"value[]": "integer"}),
        ("[]", 0, {}),
        ("42", 1, {"value": "integer"}),
        ('[{"a": 1}, {"a": "x"}, {"a": true}]', 3, {"a": "string"}),
        ('[{"a": 1}, {"a": {"b": true}}]', 2, {"a": "integer", "a.b": "boolean"}),
        ('{"a.b": 1, "a": {"b": "x"}, "": 1}', 1, {"a.b": "integer", "a.b_2": "string", "(blank)": "integer"}),
        ('[{"a": NaN, "\\ud800": "\\ud800"}]', 1, {"a": "double", "?": "string"}),
    ],
)
def test_any_json_value_has_rows_and_columns(text, rows, columns):
    table = only_table(read("a.json", text))
    assert (table.rows, types(table)) == (rows, columns)


@pytest.mark.parametrize("huge", [2**64 + 1, 10**50 + 1])
def test_a_huge_integer_keeps_its_digits(huge):
    [column] = only_table(read("a.json", f"[1, {huge}]")).columns
    assert (column.datatype, column.maximum) == ("integer", str(huge))


def test_shapes_are_listed_only_where_documents_differ():
    assert only_table(read("a.jsonl", lines([{"a": 1, "b": 2}, {"b": None, "a": 1}]))).shapes == []
    table = only_table(read("a.jsonl", lines([{"a": 1}, {"a": 1, "b": {"c": 1}}, {"a": 2, "b": {"c": 2}}])))
    assert table.shapes == [Shape(("a", "b.c"), 2), Shape(("a",), 1)]


def test_shapes_beyond_the_cap_are_a_remark():
    table = only_table(read("a.jsonl", lines({f"field{at}": 1} for at in range(20))))
    assert len(table.shapes) == 16
    assert "cover 16 of 20" in said(table)


@pytest.mark.parametrize("spelling", ["{}", "user-{}"])
def test_an_object_used_as_a_map_is_keys_and_values(spelling):
    table = only_table(read("a.jsonl", lines({"id": at, "votes": {spelling.format(at): 1}} for at in range(6000))))
    assert types(table) == {"id": "integer", "votes[].key": "string", "votes[].value": "integer"}
    assert table.rows == 6000
    assert "keys and values: votes" in said(table)


def test_a_wide_record_is_no_map():
    record = {"country": "Peru"} | {str(year): 1.5 for year in range(1700, 2020)}
    assert list(types(only_table(read("a.json", json.dumps([record, record]))))) == list(record)


@pytest.mark.parametrize("bad", ['{"a": ', '{"a": "cut', "2024-01-02 restarted", "[" * 5000])
@pytest.mark.parametrize("at", [0, 1, 3])
def test_a_bad_line_is_skipped_with_a_remark(bad, at):
    rows = ['{"a": 1}'] * 3
    rows.insert(at, bad)
    table = only_table(read("a.json", "\n".join(rows)))
    assert (table.rows, nulls(table)) == (3, {"a": 0})
    assert f"Skipped 1 line; the first is not valid JSON at line {at + 1}" in said(table)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[\n{"a": 1, "b": 2},\n{"a": 2, "b": 3},\n{"a": ', "line 4: the file ends in the middle"),
        ("{'a': 1, 'b': 2}\n{'a': 3, 'b': 4}\n{'a': 5, 'b': 6}\n", "line 1: expecting property name"),
        ("[" * 100_000, "nested too deeply"),
        ('[{"a": 1}, {"a": 2}]\n// done\n', "line 2: expecting value, found a comment"),
        ('[{"a": 1},\n]', "JSON allows no comments or trailing commas"),
    ],
    ids=["cut", "python", "deep", "comment", "comma"],
)
def test_malformed_json_is_an_error_that_says_where(text, cause):
    assert cause in read("a.json", text).error


def test_deep_nesting_is_cut_off_with_a_remark():
    table = only_table(read("a.json", '{"top": 1, "a":' + '{"a":' * 200 + "1" + "}" * 201))
    assert list(types(table)) == ["top", ".".join("a" * 32)]
    assert "deeper than 32" in said(table)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-999, 999) | st.text('x"\\\né', max_size=40),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=30,
)


@settings(max_examples=40, deadline=None, database=None)
@given(st.lists(VALUES, max_size=4))
def test_values_larger_than_the_window_read_the_same(documents):
    def summary():
        table = only_table(read("a.json", json.dumps(documents, indent=1)))
        return table.rows, types(table), nulls(table), table.shapes

    whole = summary()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_values, "WINDOW", 8)
        assert summary() == whole


def test_one_large_document_is_not_held_in_memory(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(json.dumps({"data": [{"text": "x" * 4000}] * 5000, "done": True}))
    read("warm.json", '{"a": "x"}')
    tracemalloc.start()
    table = only_table(read_path(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert types(table) == {"text": "string"}
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize("window", [1, 2, 3, 5])
def test_a_streamed_file_may_hold_what_python_writes(window, monkeypatch):
    texts = ['say "NaN"\\', "a: NaN, Infinity", "\udc80", "😀", "tab\there"]
    numbers = [float("nan"), float("inf"), -float("inf"), 1.5, 0.0]
    documents = [{"text": text, "x": x, "big": 2**70} for text, x in zip(texts, numbers, strict=True)]
    content = "\x1e" + json.dumps(documents).replace("\\t", "\t")
    whole = only_table(read("a.json", content))
    monkeypatch.setattr(json_values, "WINDOW", window)
    streamed = only_table(read("a.json", content))
    assert [(c.name, c.datatype, c.nulls, c.minimum, c.maximum, c.sketch) for c in streamed.columns] == [
        (c.name, c.datatype, c.nulls, c.minimum, c.maximum, c.sketch) for c in whole.columns
    ]


def test_an_error_in_a_streamed_file_gives_its_line_and_quotes_nothing(monkeypatch):
    monkeypatch.setattr(json_values, "WINDOW", 20)
    error = read("a.json", "[\n" + '{"a": 1},\n' * 99 + '{"a": secret}]').error
    assert error == "not valid JSON within line 101: invalid char in json text"


def test_a_document_of_json_lines_may_span_lines_and_windows(monkeypatch):
    monkeypatch.setattr(json_values, "WINDOW", 4)
    table = only_table(read("a.jsonl", '{"a": 1}\n{"a":\n\n\n\n\n\n 2}\n{"a": 3}{"a": 4}\nnoise\n'))
    assert table.rows == 4
    assert "Skipped 1 line; the first is not valid JSON at line 10" in said(table)


def test_the_preview_keeps_the_place_of_a_null_in_a_list():
    table = only_table(read("tides.jsonl", '{"depths": [1, null, 3]}\n{"depths": [null, null]}\n'))
    assert table.columns[0].first == ["1, null, 3", None]
