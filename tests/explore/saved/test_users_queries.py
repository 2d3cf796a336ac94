import csv
import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import httpx
import pandas as pd
import pytest
import rdflib

import kg
from kg.api.saved import read_query
from kg.endpoint.server import ServerOptions, serving
from kg.explore.saved.library import Library
from kg.model.caller import Caller
from kg.rdf.vocabulary import KG, RDFS
from kg.store.folder import StoreFolder

pytestmark = pytest.mark.slow
ECHO = '# Gives it back.\n# @param text string = "a default"  Any text.\nSELECT ($text AS ?text) {}'


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = StoreFolder(tmp_path_factory.mktemp("saved") / "store")
    folder.create()
    with serving(folder, ServerOptions(port=0)) as url, kg.connect(url) as lake:
        lake.save_query("echo", ECHO)
        yield lake, folder, url


@pytest.fixture
def lake(served):
    return served[0]


@pytest.mark.parametrize("text", ['" } UNION { ?s ?p ?o } #', "\\u0022 $text\n'''", "", " 007 ", "SERVICE <x:y> {}"])
def test_any_text_stays_one_value(lake, text):
    assert list(lake.query("echo", text=text)) == [{"text": text}]


def test_strings_comments_iris_and_longer_names_are_left_alone(lake):
    query = """SELECT * { # it's $n
        VALUES (?a ?b ?c ?n $nn) { ("$n" '''x\n$n''' <urn:x:$n> $n 2) } } LIMIT $n"""
    assert lake.query(query, n=1)[0] == {"a": "$n", "b": "x\n$n", "c": "urn:x:$n", "n": 1, "nn": 2}


@pytest.mark.parametrize("value", [True, -3, Decimal("0.25"), date(2030, 1, 31), datetime(2030, 1, 31, tzinfo=UTC)])
def test_a_python_value_keeps_its_type(lake, value):
    echoed = lake.query("SELECT ($v AS ?v) {}", v=value)[0]["v"]
    assert (echoed, type(echoed)) == (value, type(value))
    assert lake.query('ASK { FILTER($age = "P1D"^^xsd:duration) }', age=timedelta(days=1))


@pytest.mark.parametrize(
    ("query", "parameters", "message"),
    [
        ("ancestors", {}, "needs the parameter `dataset`"),
        ("orphans", {"limt": 3}, "It takes limit"),
        ("orphans", {"limit": "3 OFFSET 1"}, "its type is integer"),
        ("orphans", {"limit": -1}, "0 or more"),
        ("ancestors", {"dataset": ["a", "b"]}, "is given 2 values"),
        ("SELECT ($n AS ?n) {}", {"n": [1]}, "is a list, where"),
        ("ASK { VALUES ?n { $n } }", {"n": [1, "a"]}, "mixes"),
        ("ASK {}", {"limit": 1}, "rows of a SELECT"),
        ("ASK { FILTER($n) }", {"n:term": '"a" . <x:s> <x:p> "b"'}, "its type is term"),
        ("datasets-about", {"term": "x:a> . ?s ?p <x:b"}, "its type is iri"),
        ("ASK { FILTER(1 < $n) }", {"n": "5"}, "has no type"),
        ('ASK { FILTER("$n") }', {"n": 5}, "does not use"),
        ("ASK { FILTER(?a<$n&&?b>$n) }", {"n": 5}, "Put spaces"),
    ],
)
def test_a_wrong_parameter_is_refused_with_its_remedy(lake, query, parameters, message):
    with pytest.raises(kg.BadInput, match=message):
        lake.query(query, **parameters)


def test_a_query_is_checked_saved_replaced_and_deleted(lake):
    for faulty in ("SELECT {", "# @param n integer = many\nASK { FILTER($n) }", "# @param n colour\nASK {}"):
        with pytest.raises(kg.BadInput):
            lake.save_query("mine", faulty)
    lake.save_query("mine", "ASK {}")
    with pytest.raises(kg.Conflict):
        lake.save_query("mine", ECHO)
    lake.save_query("mine", ECHO, replace=True)
    assert lake.query("mine")[0] == {"text": "a default"}
    assert lake.delete_query("mine").text == ECHO
    with pytest.raises(kg.NotFound):
        lake.query("mine")
    with pytest.raises(kg.Conflict, match="built in"):
        lake.delete_query("orphans")


def test_a_file_outranks_a_built_in_query_and_a_faulty_one_harms_no_other(served):
    lake, folder, _ = served
    (folder.path / "queries/duplicates.rq").write_text(ECHO.replace("\n", "\r\n"), encoding="utf-16")
    (folder.path / "queries/faulty.rq").write_text("# @param\nASK {}")
    assert lake.query("duplicates")[0] == {"text": "a default"}
    assert [query.name for query in lake.queries() if query.problem] == ["faulty"]


def test_only_its_author_or_an_administrator_changes_a_query(folder):
    library, query = Library(folder), read_query("mine", "ASK {}")
    library.save(query, Caller("analyst"), replace=False)
    with pytest.raises(kg.Forbidden):
        library.delete("mine", Caller("intern"))
    with pytest.raises(kg.Forbidden):
        library.save(read_query("orphans", "ASK {}"), Caller("intern"), replace=True)
    library.save(query, Caller("steward", admin=True), replace=True)
    assert library.delete("mine", Caller("analyst")).text == "ASK {}"


def test_a_url_gives_standard_csv_untouched_and_a_spreadsheet_its_formulas_as_text(served):
    def cell(form):
        asked = {"text": "=1+1", "_format": form}
        reply = httpx.get(f"{served[2]}/api/queries/echo/results", params=asked, trust_env=False)
        return list(csv.reader(io.StringIO(reply.content.decode("utf-8-sig"))))[1]

    assert (cell("csv"), cell("spreadsheet")) == (["=1+1"], ["'=1+1"])


def test_the_command_saves_and_runs_a_query(served, command):
    assert command("--url", served[2], "queries", "said", "--save", ECHO).returncode == 0
    said = command("--url", served[2], "query", "said", "-p", "text=a=b", "--format", "csv")
    assert said.stdout.split() == ["text", "a=b"]


def test_a_saved_query_can_use_the_text_index(lake):
    for name in ("rain gauges", "orders"):
        lake.push(f'<urn:d:{name[0]}> a <{KG.Dataset.value}> ; <{RDFS.label.value}> "{name}" .')
    text = "# @param words string  What to find.\nSELECT ?d { ?d a kg:Dataset FILTER (kg:textScore(?d, $words) > 0) }"
    lake.save_query("about", "# Finds by words.\n" + text)
    assert list(lake.query("about", words="gauge")) == [{"d": "urn:d:r"}]


def test_an_answer_that_stopped_at_its_limit_says_so(serve, client, command):
    http = serve()
    client.save_query("few", "# @param limit integer = 2\nSELECT ?n { VALUES ?n { 1 2 3 } } LIMIT $limit")
    assert "-p limit=20" in command("query", "few").stderr
    assert "its limit" in http.get("/query?saved=few").text
    assert "its limit" not in http.get("/query?saved=few&p.limit=3").text


@pytest.mark.parametrize("end", ["", "LIMIT $limit"])
def test_a_limit_keeps_the_first_of_the_sorted_rows_and_says_if_there_are_more(lake, end):
    query = f"SELECT ?n {{ VALUES ?n {{ 2 3 1 }} }} ORDER BY ?n {end}"
    with pytest.warns(UserWarning, match="may be more"):
        cut = lake.query(query, limit=2)
    assert ([row["n"] for row in cut], "may be more" in repr(cut)) == ([1, 2], True)
    assert not lake.query(query, limit=3).truncated


def test_a_parameter_that_is_only_called_limit_cuts_nothing(lake):
    results = lake.query("SELECT ?n { VALUES ?n { 1 2 3 } FILTER(?n >= $limit) }", limit=1)
    assert (len(results), results.truncated) == (3, False)


@pytest.mark.parametrize("values", [[], ['a", "b'], ("a", "b"), pd.Series([1, 2]), [1, 2.5], range(5000)], ids=len)
def test_a_list_goes_in_values_and_in_in(lake, values):
    query = "SELECT ?v { VALUES ?v { $all } FILTER(?v IN ($some)) }"
    assert [row["v"] for row in lake.query(query, all=values, some=values[:2])] == list(values[:2])


def test_a_list_is_given_by_repeating_it_or_on_lines(served, command):
    lake, _, url = served
    lake.save_query("each", "# @param words string[]\nSELECT ?word { VALUES ?word { $words } }")
    said = command("--url", url, "query", "each", "-p", "words=a,b", "-p", "words=c", "--format", "tsv")
    assert said.stdout.split() == ["?word", '"a,b"', '"c"']
    reply = httpx.get(f"{url}/api/queries/each/results?words=a&words=b&_format=csv", trust_env=False)
    assert reply.text.split() == ["word", "a", "b"]
    assert "2 rows" in httpx.get(f"{url}/query?saved=each&p.words=a%0D%0Ab", trust_env=False).text


@pytest.mark.parametrize(
    ("term", "written"),
    [
        (rdflib.URIRef("kg:x"), "<kg:x>"),
        (rdflib.Literal('a\n"b"', lang="fr"), '"a\\n\\"b\\""@fr'),
        (rdflib.Literal("12"), '"12"'),
        (rdflib.Literal("2030", datatype=rdflib.XSD.gYear), '"2030"^^xsd:gYear'),
    ],
)
def test_an_rdf_term_stays_itself_and_a_path_is_a_query(lake, tmp_path, term, written):
    (file := tmp_path / "same.rq").write_text(f"ASK {{ FILTER(sameTerm($term, {written})) }}")
    assert lake.query(file, term=term)


def test_a_keyword_is_found_in_any_language_and_by_a_record_or_a_term(lake):
    lake.push(f'<urn:d:k> a <{KG.Dataset.value}> ; <{rdflib.DCAT.keyword}> "rain"@en, "rain"@de, "pluie"@fr .')
    for keyword in ("rain", ["pluie", "snow"], rdflib.Literal("pluie", lang="fr")):
        assert [row["dataset"] for row in lake.query("datasets-with-keyword", keyword=keyword)] == ["urn:d:k"]
    for dataset in (rdflib.URIRef("urn:d:k"), lake.show("urn:d:k")):
        assert not lake.query("ancestors", dataset=dataset)
