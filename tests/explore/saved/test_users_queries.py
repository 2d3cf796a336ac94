import csv
import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import httpx
import pytest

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
    assert "its limit" not in http.get("/query?saved=few&p.limit=4").text
