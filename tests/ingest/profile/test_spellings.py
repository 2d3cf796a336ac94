import pytest

from kg.ingest.profile import cells

TYPED = [
    ("0|7|-12", "integer", "-12", "7"),
    (" 3|4 |+5", "integer", "3", "5"),
    ("0|0.5|-2.25", "decimal", "-2.25", "0.5"),
    (".5|0.0000001", "decimal", "0.0000001", "0.5"),
    ("1e3|2.5E-2|-inf", "double", "-INF", "1000.0"),
    ("1|123456789012345678901234567890", "integer", "1", "123456789012345678901234567890"),
    ("1,5|-2,25", "decimal", "-2.25", "1.5"),
    ("1,234,567|12", "integer", "12", "1234567"),
    ("1.234,50|7", "decimal", "7", "1234.5"),
    ("1\u00a0234,5|1'000", "decimal", "1000", "1234.5"),
    ("12,34,567.5|1", "decimal", "1", "1234567.5"),
    ("$1,200.50|($3.00)|$-1|2-", "decimal", "-3", "1200.5"),
    ("12%|7.5 %|−1", "decimal", "-1", "12"),
    ("3,50 €|R$ 10,00", "decimal", "3.5", "10"),
    ("1|１２．５", "decimal", "1", "12.5"),
    ("TRUE|false", "boolean", "false", "true"),
    ("Yes|no", "boolean", "false", "true"),
    ("2024-02-29|1999-12-31", "date", "1999-12-31", "2024-02-29"),
    ("2024/2/9|2024-03-01", "date", "2024-02-09", "2024-03-01"),
    ("01/02/2024|13/02/2024", "date", "2024-02-01", "2024-02-13"),
    ("01/02/2024|2/13/2024", "date", "2024-01-02", "2024-02-13"),
    ("31.12.99|01.01.05", "date", "1999-12-31", "2005-01-01"),
    ("5-Jan-24|March 3rd, 2021|Tue, 1 Sept 2020|02JAN2024", "date", "2020-09-01", "2024-01-05"),
    ("2024-01-02T03:04:05.5|2024-01-01", "dateTime", "2024-01-01T00:00:00", "2024-01-02T03:04:05.5"),
    ("2024-01-02T03:00:00+02:00|2024-01-02T02:00:00Z", "dateTime", "2024-01-02T01:00:00Z", "2024-01-02T02:00:00Z"),
    ("1/13/2024 12:05 AM|1/13/2024 1:05:09 pm", "dateTime", "2024-01-13T00:05:00", "2024-01-13T13:05:09"),
    ("10/Oct/2000:13:55:36 -0700", "dateTime", "2000-10-10T20:55:36Z", "2000-10-10T20:55:36Z"),
    ("9:30|11:15:01 PM", "time", "09:30:00", "23:15:01"),
]
LOOK_ALIKES = [
    "01234|12345", "00.5|1", "0x10|1", "1\n2|3", "1,5|2.5", "+390612345678|+441234567890", "192.168.100.200",
    "1.2.10|1.3.11", "2024-02-30|2024-01-01", "13/01/2024|01/13/2024", "25:00|10:00", "NO|NO", "F|F", "٣|4", "(1|2",
]  # fmt: skip


@pytest.fixture(params=[1000, 0], ids=["python", "arrow"], autouse=True)
def both_engines(request, monkeypatch):
    monkeypatch.setattr(cells, "FEW", request.param)


@pytest.mark.parametrize(("text", "datatype", "minimum", "maximum"), TYPED)
def test_spellings_are_typed_and_placeholders_are_null(profile, text, datatype, minimum, maximum):
    (column,) = profile({"c": [*text.split("|"), "", " N/A", None]}).columns
    assert (column.datatype, column.minimum, column.maximum, column.nulls) == (datatype, minimum, maximum, 3)


@pytest.mark.parametrize("text", LOOK_ALIKES)
def test_look_alikes_stay_strings(profile, text):
    assert profile({"c": text.split("|")}).columns[0].datatype == "string"


def test_na_among_strings_is_a_value(profile):
    (column,) = profile({"c": ["NA", "FR", "NA ", ""]}).columns
    assert (column.nulls, column.distinct, column.frequent) == (1, 2, [("NA", 2)])


def test_spellings_of_one_value_count_together(profile):
    (column,) = profile({"c": ["1.5", "1.50", " 1.5", "2"]}).columns
    assert (column.distinct, column.frequent) == (2, [("1.5", 3)])


def test_a_clean_table_has_no_remarks(profile):
    assert profile({"a": ["1", ""], "b": ["2.5", "3"], "c": ["2024-01-02", ""], "d": ["x", "y"]}).remarks == []


@pytest.mark.parametrize(
    ("cell", "default", "setting", "value", "other"),
    [("01/02/2024", "2024-02-01", "day_first", False, "2024-01-02"), ("1.234", "1.234", "decimal", ",", "1234")],
)
def test_a_guess_names_the_setting_that_overrides_it(profile, cell, default, setting, value, other):
    guessed = profile({"a": [cell], "b": [cell]})
    (remark,) = guessed.remarks
    assert guessed.columns[0].minimum == default
    assert remark.ambiguous and setting in remark.text and '"a", "b"' in remark.text and cell not in remark.text
    told = profile({"a": [cell]}, **{setting: value})
    assert told.columns[0].minimum == other
    assert not any(remark.ambiguous for remark in told.remarks)


def test_another_column_settles_an_ambiguity(profile):
    table = profile({"a": ["01/02/2024"], "b": ["12/31/2024"], "c": ["1,234"], "d": ["0,5"]})
    assert [column.minimum for column in table.columns] == ["2024-01-02", "2024-12-31", "1.234", "0.5"]
    assert not any(remark.ambiguous for remark in table.remarks)


def test_semicolons_suggest_decimal_commas(profile):
    assert [profile({"a": ["1,234"]}, delimiter=each).columns[0].minimum for each in ";,"] == ["1.234", "1234"]


@pytest.mark.parametrize(
    ("strings", "datatypes"),
    [("text", ["integer", "date"]), ("dates", ["string", "date"]), ("opaque", ["string", "string"])],
)
def test_the_format_limits_what_a_string_may_become(profile, strings, datatypes):
    assert [c.datatype for c in profile({"a": ["7"], "b": ["2024-01-02"]}, strings).columns] == datatypes
