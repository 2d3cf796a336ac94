import csv
import io
from datetime import date

import pyarrow
import pyoxigraph

from kg.api.related import Join, Joins
from kg.api.solutions import TABLE_TYPE, Results
from kg.rdf.vocabulary import PREFIXES

MARKUP = "<img src=x onerror=alert(1)>"


def results(query):
    answer = pyoxigraph.Store().query(query, prefixes=PREFIXES)
    return Results(answer.serialize(format=pyoxigraph.QueryResultsFormat.JSON), TABLE_TYPE)


def test_columns_keep_their_types_and_mixed_ones_become_text():
    found = results("""SELECT ?count ?day ?mixed ?score ?when { VALUES (?count ?day ?mixed ?score ?when) {
        (9007199254740993 "2030-01-31"^^xsd:date 1 1 "2030-01-31"^^xsd:date)
        (UNDEF UNDEF "a" 0.5 "2030-01-31T12:00:00"^^xsd:dateTime) } }""")
    assert found.to_arrow().to_pydict() == {
        "count": [9007199254740993, None],
        "day": [date(2030, 1, 31), None],
        "mixed": ["1", "a"],
        "score": [1, 0.5],
        "when": ["2030-01-31", "2030-01-31T12:00:00"],
    }
    assert found.to_arrow()["score"].type == pyarrow.float64()
    assert found.to_pandas()["count"][0] == 9007199254740993


def test_a_listing_is_a_sequence_and_a_table_even_when_empty():
    join = Join(column=MARKUP, iri="urn:a", path=None, other_column="id", score=0.5, foreign_key=True)
    assert (list(Joins([join])), Joins([join])[0], len(Joins([]))) == ([join], join, 0)
    assert Joins([join]).to_pandas()["column"].tolist() == [MARKUP]
    assert "other_column" in Joins([]).to_pandas()


def test_a_notebook_shows_markup_as_text():
    page = results(f'SELECT ("{MARKUP}" AS ?name) {{}}')._repr_html_()
    assert ">&lt;img src=x" in page
    assert "<img" not in page


def test_a_spreadsheet_keeps_formulas_as_text_and_numbers_as_numbers():
    content = results('SELECT * { VALUES ?v { "=A1" " @x" "-2" "\\tx" -2 "a;=b" } }').to_csv()
    cells = [row[0] for row in csv.reader(io.StringIO(content.decode("utf-8-sig")))]
    assert cells == ["v", "'=A1", "' @x", "'-2", "'\tx", "-2", "a;=b"]
    assert b'"a;=b"' in content
