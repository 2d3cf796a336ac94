import pytest

from kg.values import cells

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
    ("3,50 R$|R$ 10,00", "decimal", "3.5", "10"),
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
    (" $1,200.00 | $(12.00)| $-   | $   35.50 ", "decimal", "-12", "1200"),
    ("1.200,00 €|-   €|(7,50) €|-  € 3,00", "decimal", "-7.5", "1200"),
    ("USD 4.50|$9|-2.25 USD|US$ 1", "decimal", "-2.25", "9"),
    ("$4.50 CAD|CAD 9", "decimal", "4.5", "9"),
    ("CHF 1'200.–|CHF 7.50", "decimal", "7.5", "1200"),
    ("12,- kr|1 300,50 kr", "decimal", "12", "1300.5"),
    ("100EUR|€5|7- EUR", "integer", "-7", "100"),
    ("Rs. 1,20,000.50|Rs.75.00", "decimal", "75", "120000.5"),
    ("R$ 1e3|R$ 5", "double", "5.0", "1000.0"),
    ("01-FEB-24 12.30.00.000000000 AM|28-MAR-24 11.00.00 PM", "dateTime", "2024-02-01T00:30:00", "2024-03-28T23:00:00"),
    (
        "01-JUL-24 10.30.00.5 AM EUROPE/ROME|01-JUL-24 10.30.00 AM -05:00",
        "dateTime",
        "2024-07-01T08:30:00.5Z",
        "2024-07-01T15:30:00Z",
    ),
    ("2024-02-01-10.30.00.000001|2024-02-01 11.00.00", "dateTime", "2024-02-01T10:30:00.000001", "2024-02-01T11:00:00"),
    (
        "20240201T103000Z|20240201T1030+0100|20240202T000000.25Z",
        "dateTime",
        "2024-02-01T09:30:00Z",
        "2024-02-02T00:00:00.25Z",
    ),
    ("Thu Feb  1 10:30:00 2024|20240202 01:00:00", "dateTime", "2024-02-01T10:30:00", "2024-02-02T01:00:00"),
    (
        "0001-01-01 00:00:00|9999-12-31 23:59:59|0000-01-01 00:00:00",
        "dateTime",
        "0000-01-01T00:00:00",
        "9999-12-31T23:59:59",
    ),
    ("PT7H30M|P1DT0.5S|-PT1M", "duration", "-PT1M", "P1DT0.5S"),
    ("0 days 07:30:00|-1 days +23:00:00|1 day, 2:00:00", "duration", "-PT1H", "P1DT2H"),
    ("7:30:00|40:15:00", "duration", "PT7H30M", "P1DT16H15M"),
    ("P1M|P30D", "duration", None, None),
    ("9:30|11:15:01 PM", "time", "09:30:00", "23:15:01"),
]
LOOK_ALIKES = [
    "01234|12345", "00.5|1", "0x10|1", "1\n2|3", "1,5|2.5", "+390612345678|+441234567890", "192.168.100.200",
    "1.2.10|1.3.11", "2024-02-30|2024-01-01", "13/01/2024|01/13/2024", "25:00|10:00", "NO|NO", "F|F", "٣|4", "(1|2",
    "$5|€7", "USD 5|CAD 7", "$5|7%", "TOP 10|TOP 40", "PHP 7.4|PHP 8.1", "CAD1001|CAD1002", "ABC 1.50|ABC 2.50",
    "R1|R2", "20241301T103000", "01-FEB-24 10.30.00 AM MARS/BASE", "PT|P1", "P1H|P2H", "1.50 INF",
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
    [
        ("01/02/2024", None, "day_first", False, "2024-01-02"),
        ("13-Feb-49", None, "last_year", 2030, "1949-02-13"),
        ("1.234", "1.234", "decimal", ",", "1234"),
    ],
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
