import pickle
import sqlite3
from contextlib import closing

import pytest

import kg
from kg.api.hints import is_empty
from kg.backend.sparql_text import undeclared_terms
from kg.explore.hints.patterns import read_scopes
from kg.explore.saved.arguments import example_arguments
from kg.explore.saved.tasks import Argument, bound_text
from kg.infer.reasoner.loader import RuleSet, UsersRule, release_digest, shipped_rules
from kg.model.caller import SYSTEM_CALLER
from kg.model.change import Change
from kg.model.errors import BadInput
from kg.store.graph.records import APPLIED

TYPO = "SELECT * { ?d kg:colum ?c }"
RULE = "CONSTRUCT { ?d kg:term <urn:t:wide> } { ?d kg:colum ?c }"


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    root = tmp_path_factory.mktemp("hints") / "lake"
    (root / "landing").mkdir(parents=True)
    (root / "landing/birds.csv").write_text("id,email\n" + "".join(f"{n},b{n}@example.org\n" for n in range(30)))
    with closing(sqlite3.connect(root / "nests.db")) as database:
        database.executescript("CREATE TABLE Nest (twigs INT); CREATE TABLE Egg (hue TEXT)")
    with kg.connect(root.parent / "store") as client:
        client.crawl(root, jobs=1)
        yield client


def select(patterns):
    return f"SELECT * {{ {patterns} }}"


@pytest.mark.parametrize(
    ("patterns", "hint"),
    [
        ("?d kg:colum ?c", "Did you mean kg:column?"),
        ("?d <https://w3id.org/lake-kg#colum>/rdfs:label ?c", "Did you mean kg:column?"),
        ("?d a <https://w3id.org/lake-kg/Dataset>", "Did you mean kg:Dataset?"),
        ('VALUES ?name { "emial" } ?c rdfs:label ?name', 'Did you mean "email"?'),
        ("?d a kg:Table", "Did you mean kg:Dataset?"),
        ("?d a kg:dataset", "Did you mean kg:Dataset"),
        ("?d a dcat:DataSet", "Did you mean dcat:Dataset?"),
        ("?d a dcat:dataset", "is a property, not a class. Did you mean dcat:Dataset?"),
        ("?d dcat:Distributon ?o", "Did you mean dcat:distribution?"),
        ("?d kg:name ?n", "Did you mean rdfs:label"),
        ("?d kg:description ?n", "Did you mean dct:description?"),
        ("?d rdfs:description ?n", "Did you mean dct:description?"),
        ("?d rdfs:lable ?n", "Did you mean rdfs:label?"),
        ('?d a kg:Dataset ; kg:format "csv"', "Write kg:current/kg:format."),
        ("?d kg:rowCount ?n ; kg:path ?p", "Write kg:current/kg:rowCount."),
        ("?d a kg:Dataset LATERAL { ?d kg:nullCount ?n }", "Write kg:column/kg:nullCount."),
        ("?d kg:column [ kg:path ?p ]", "Write ^kg:column/kg:path."),
        ("?d a kg:Dataset ; kg:checksum ?m", "Write kg:current/kg:checksum."),
        ("?r kg:writesTo ?d . ?d a kg:Dataset", "by kg:current."),
        ('?d kg:area "landing"', 'Write kg:area/rdfs:label "landing".'),
        ('?d kg:area ?a FILTER(?a IN ("landing"))', 'Write ?a rdfs:label "landing"'),
        ('?c kg:domain "Emails"', "Write kg:domain domain:email."),
        ("?c kg:domain domain:emial", "Did you mean domain:email?"),
        ('?o kg:format "CSV"', 'Did you mean "csv"?'),
        ('?o dct:modified ?m FILTER(?m > "2001-02-03"^^xsd:date)', 'Write "2001-02-03T00:00:00Z"^^xsd:dateTime.'),
        ('?r prov:endedAtTime ?m FILTER("2001-02-03" < ?m)', 'Write "2001-02-03T00:00:00Z"^^xsd:dateTime.'),
        ('?o kg:rowCount ?n FILTER(?n > "10")', "Write 10, without quotes."),
        ('?d a kg:Dataset FILTER CONTAINS(?d, "birds")', "Write STR(?d)."),
        ("?d kg:path ?p FILTER(?p = $path)", "$path was never given"),
        ('?d kg:path ?path FILTER(?pth = "x")', "Did you mean ?path?"),
    ],
)
def test_a_mistake_gets_one_hint_with_its_remedy(lake, patterns, hint):
    results = lake.query(select(patterns))
    assert len(results) == 0
    assert [hint in each.message for each in results.hints] == [True], results.hints


@pytest.mark.parametrize(
    "query",
    [
        select('?d a kg:Dataset ; kg:current/kg:format "avro"'),
        select("?u a kg:DataUnit ; kg:path ?p ; kg:format ?f"),
        select("?d kg:path ?p ; dct:license ?l"),
        select("{ ?x a kg:Operation } UNION { ?x kg:readError ?e } UNION { ?x kg:alias ?a }"),
        select('?d kg:path "kg:colum" # kg:colum\n'),
        select('?d a kg:Dataset FILTER(kg:textScore(?d, "zebra") > 0)'),
        select("?d kg:upstream* ?e . ?e kg:alias ?a FILTER NOT EXISTS { ?d kg:format [] }"),
        select("?d <urn:t:own> <<( ?a ?b ?c )>>"),
        "SELECT $d { $d kg:alias $a }",
        "SELECT ?k (COUNT(?d) AS ?n) ?v { ?d kg:alias ?a } GROUP BY (STR(?a) AS ?k) ?v HAVING (?n > 0) VALUES ?v { 1 }",
        select("?d kg:alias ?a OPTIONAL { ?d dct:description ?text }"),
        "PREFIX kg: <urn:t:> SELECT * { ?d kg:colum ?c }",
    ],
)
def test_a_right_query_without_rows_gets_no_hint(lake, query):
    assert not lake.query(query)
    assert lake._hints(query, {}, False) == []


@pytest.mark.parametrize(
    ("query", "meant"),
    [
        ("SELECT * { <ROOT/landing/brids.csv> ?p ?o }", "landing/birds.csv"),
        ("SELECT * { ?s ?p <ROOT/landing/brids.csv> }", "landing/birds.csv"),
        ("SELECT * { <landing/birds.csv> ?p ?o }", "landing/birds.csv"),
        ("SELECT * { <birds.csv> kg:column ?c }", "landing/birds.csv"),
        ("BASE <ROOT/> DESCRIBE <landing/brids.csv>", "landing/birds.csv"),
        ("SELECT * { <ROOT/landing/birds.csv#column=emial> ?p ?o }", "landing/birds.csv#column=email"),
        ("SELECT * { <ROOT/nests.db#Egg> ?p ?o }", "nests.db#table=Egg"),
        ("SELECT * { <ROOT/nests.db#Egg> kg:column ?c }", "nests.db#table=Egg"),
    ],
)
def test_an_iri_that_names_nothing_gets_the_likely_one(lake, query, meant):
    root = lake.show("birds.csv").iri.removesuffix("/landing/birds.csv")
    (hint,) = lake.query(query.replace("ROOT", root)).hints
    assert hint.message.endswith(f"Did you mean <{root}/{meant}>?")


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("SELECT ?pth { ?d kg:path ?path } ORDER BY ?pth", "so it stays empty. Did you mean ?path?"),
        (select("?d a kg:Dataset OPTIONAL { ?d kg:format ?f }"), "Write kg:current/kg:format."),
    ],
)
def test_a_column_with_no_value_shows_its_hint(lake, query, hint):
    results = lake.query(query)
    assert len(results) > 0 and repr(results).endswith(hint)


def test_a_parameter_that_names_nothing(lake):
    (hint,) = lake.query(select("?d kg:area/rdfs:label $area"), area="landng").hints
    assert hint.message == 'Nothing has rdfs:label "landng", which was given as $area. Did you mean "landing"?'
    assert "is a literal" in lake.query(select("$d kg:column ?c"), d="owls.csv").hints[0].message


@pytest.mark.parametrize(
    ("query", "ending"),
    [
        (select("?d kg:alias ?a . ?d kg:path ?p"), "Nothing matches line 1: ?d kg:alias ?a"),
        (select("?d kg:path ?p ;\n kg:alias ?a ; kg:current ?o"), "line 2: kg:alias ?a"),
        (select("?d kg:current ?o FILTER(?n > 99) ?o kg:rowCount ?n LATERAL { ?d a ?t }"), "FILTER(?n > 99)"),
        (select("?d a ?t { SELECT ?d { ?d kg:path ?p. ?d kg:alias ?a } }"), ": ?d kg:alias ?a"),
        ("CONSTRUCT { ?d a ?p } { ?d kg:path ?p MINUS { ?d a [] } }", "MINUS { ?d a [] }"),
        (select("?d kg:path ?p") + " OFFSET 9", "look at OFFSET."),
    ],
)
def test_on_request_the_first_pattern_that_leaves_no_row_is_named(lake, query, ending):
    (hint,) = lake.query(query).why()
    assert hint.message.endswith(ending)


def test_only_an_empty_result_shows_hints_and_it_can_be_pickled(lake):
    empty, full = lake.query(select('?d kg:area "<b>"')), lake.query(select("?d kg:path ?p OPTIONAL { ?d kg:no [] }"))
    assert "&lt;b&gt;" in empty._repr_html_() and "<b>" not in empty._repr_html_()
    assert "Hint: " in repr(empty) and "Hint" not in repr(full) + full._repr_html_()
    assert "hints" not in vars(full)
    assert pickle.loads(pickle.dumps(empty)).hints == empty.hints


def test_showing_results_does_not_reopen_a_closed_store(client):
    client.push('<urn:t:a> <urn:t:b> "a" .')
    results = client.query(TYPO)
    client.close()
    assert "Hint" not in repr(results)
    with pytest.raises(BadInput, match="closed"):
        results.why()


@pytest.mark.parametrize("format", ["json", "csv", "tsv", "xml", "spreadsheet", "ttl"])
def test_an_empty_answer_is_known_in_every_format(lake, format):
    tables = [] if format == "ttl" else ["SELECT ?d", "ASK"]
    graphs = ["CONSTRUCT { ?d a ?d }"] if format in ("json", "xml", "ttl") else []
    for form in tables + graphs:
        answers = (lake.query_as(f"{form} {{ ?d {each} [] }}", format) for each in ("kg:alias", "kg:path"))
        assert [is_empty(each, format) for each in answers] == [True, False], form


@pytest.mark.slow
def test_the_command_keeps_hints_out_of_the_result(command, serve):
    serve()
    done = command("query", TYPO, "--format", "csv")
    assert (done.returncode, done.stdout.split()) == (0, ["c,d"]) and "kg:column?" in done.stderr
    assert "Nothing matches line 1" in command("query", select("?d kg:alias ?a"), "--why").stderr


def test_a_hint_tells_nothing_of_a_catalog_that_the_caller_cannot_read(serve, client, write, read_here):
    root, url = write({"open/a.csv": "x\n1\n", "staff/salaries.csv": "x\n1\n"}), str(serve().base_url)
    client.create_catalog("open", root / "open")
    client.crawl(root)
    near, exact = select('?d kg:path "staff/salarie.csv"'), select('?d kg:path "staff/salaries.csv"')
    assert "salaries" in client.query(near).hints[0].message
    with kg.connect(url, token=client.create_token("guest", read="open")) as guest:
        assert [hint.message[:15] for hint in guest.query(near).why() + guest.query(exact).why()] == [
            "Nothing matches"
        ] * 2


def test_every_built_in_query_can_be_read_and_no_built_in_has_an_undeclared_term(lake):
    for query in lake.queries():
        text = bound_text(query.text, {name: Argument.of(term) for name, term in example_arguments(query).items()})
        assert read_scopes(text) and not undeclared_terms(text), query.name
    assert not any(map(undeclared_terms, shipped_rules().values()))


def test_a_query_with_an_undeclared_term_is_not_saved_but_one_that_is_there_runs(client, folder):
    with pytest.raises(BadInput, match="Did you mean kg:column"):
        client.save_query("typo", TYPO)
    assert "typo" not in [query.name for query in client.queries()]
    (folder.path / "queries").mkdir(exist_ok=True)
    (folder.path / "queries/typo.rq").write_text(TYPO)
    assert "kg:column?" in client.query("typo").hints[0].message


def test_a_rule_with_an_undeclared_term_is_refused_unless_it_is_in_force(store, folder):
    (folder.path / "rules").mkdir(exist_ok=True)
    for name in ("new", "old"):
        (folder.path / f"rules/{name}.rq").write_text(RULE)
    held = RuleSet(release_digest(), (UsersRule("rules/old.rq", RULE),))
    store.writer._committer.commit(SYSTEM_CALLER, lambda _: Change(records={APPLIED: held}))
    new, old = store.reasoner.load().users
    assert "Did you mean kg:column?" in new.problem and old.problem is None


def test_a_saved_query_with_a_blank_column_gets_hints_unless_it_is_built_in(lake):
    lake.save_query("slip", "SELECT ?path ?rows { ?d kg:path ?path OPTIONAL { ?d kg:rowCount ?rows } }")
    assert "kg:current/kg:rowCount" in repr(lake.query("slip"))
    built_in = lake.query("dataset-columns", dataset="nests.db#Egg")
    assert None in built_in[0].values() and not built_in._needs_hints()
