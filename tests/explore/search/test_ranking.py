"""Questions in plain words, the filters that go with them, and what an agent gets to write SQL."""

import duckdb
import pytest

import kg
from kg.api.filters import parse_search

FILES = {
    "reports/revenue_by_country.csv": "country,revenue\nNorway,5\nChile,7\n",
    "reports/it_budget.csv": "year,budget\n2024,5\n",
    "reports/travel_budget.csv": "year,budget\n2025,6\n",
    "reports/unempl.csv": "quarter,share\nQ1,0.5\n",
    "a/stock.csv": "shelf,boxes\nA,1\n",
    "b/stock.csv": "shelf,boxes\nB,2\n",
    "c/stock.csv": "shelf,boxes\nC,3\n",
    "shop/members.csv": "member_id,email,town\n" + "".join(f"M{n:03},m{n}@example.org,Oslo\n" for n in range(30)),
    "shop/titles.csv": "title_id,genre\n" + "".join(f"T{n:03},{('poetry', 'crime')[n % 2]}\n" for n in range(20)),
    "shop/loans.csv": "member_id,title_id\n" + "".join(f"M{n % 30:03},T{n % 20:03}\n" for n in range(90)),
}
NOTES = """
@prefix prov: <http://www.w3.org/ns/prov#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix kg: <https://w3id.org/lake-kg#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix dcat: <http://www.w3.org/ns/dcat#> . @prefix dct: <http://purl.org/dc/terms/> . @prefix : <urn:x:> .
<shop/members.csv#column=town> dcat:keyword "CRM" ; kg:facet [ kg:key "source" ; kg:value "form" ] .
<shop/titles.csv> dct:description "What the library is lending" .
:tally a kg:OperationType ; rdfs:label "Tally" ; kg:owner :desk ; kg:input <reports/unempl.csv> .
:desk a kg:Agent ; rdfs:label "Treasury" . :refill a kg:OperationType ; rdfs:label "Refill" .
:run a kg:Operation ; kg:operationType :refill ; kg:status "completed" ; kg:input <c/stock.csv> ;
    kg:output <reports/travel_budget.csv> ; prov:endedAtTime "2099-01-01T00:00:00Z"^^xsd:dateTime .
"""


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    root = tmp_path_factory.mktemp("ranking").resolve() / "lake"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    with kg.connect(root.parent / "store") as client:
        client.crawl(root, jobs=1)
        client.push(f"@base <{root.as_uri()}/> .{NOTES}")
        yield client


def strictly(lake, text):
    """The names of what has every word, which the search's SPARQL must find too."""
    hits = lake.search(text, match="all")
    assert {row["entity"] for row in lake.query(lake.search_sparql(text))} == {hit.iri for hit in hits}
    return " ".join(sorted(hit.name.removesuffix(".csv") for hit in hits))


def test_words_that_all_match_give_only_those_tables(lake):
    for text, name in [
        ("revenue per country", "revenue_by_country.csv"),
        ("countires", "revenue_by_country.csv"),
        ("libraries lend", "titles.csv"),
        ("IT budget", "it_budget.csv"),
    ]:
        hits = lake.search(text)
        assert ([hit.name for hit in hits], hits.partial, hits[0].missing) == ([name], False, [])
        assert hits[0].why
    assert lake.search("lend")[0].description == "What the library is lending"


def test_a_sentence_or_unmatched_words_give_partial_matches(lake):
    hits = lake.search("Which countries had the most revenue from exports?")
    first = hits[0]
    assert (hits.partial, first.partial, first.name) == (True, True, "revenue_by_country.csv")
    assert (first.matched, first.missing) == (["countries", "revenue"], ["exports"])
    assert {hit.name for hit in lake.search("genre revenue")} == {"titles.csv", "revenue_by_country.csv"}
    assert lake.search("unemployment history kind:dataset")[0].why[0].way == "abbreviation"
    assert strictly(lake, "genre revenue") == ""
    found = [(hit.name, hit.matched, hit.joins) for hit in lake.search("Which genre is the most popular?")]
    assert found == [("titles.csv", ["genre"], None), ("loans.csv", [], "shop/titles.csv")]


def test_filters_and_phrases_stay_strict(lake):
    assert [hit.name for hit in lake.search("genre revenue under:shop")] == ["titles.csv"]
    assert [hit.name for hit in lake.search('What is the budget of "revenue by country"?')] == [
        "revenue_by_country.csv"
    ]
    assert lake.search('"country by revenue" budget').total == 0
    assert lake.search('What is the revenue of "Upper Volta"?')[0].missing == ["Upper Volta"]


def test_used_and_canonical_tables_are_lifted_on_every_page(lake):
    lake.show("b/stock.csv")
    pages = [lake.search("shelf", limit=1, offset=offset)[0].path for offset in range(3)]
    assert pages == ["c/stock.csv", "b/stock.csv", "a/stock.csv"]


def test_filters_are_understood_as_people_write_them(lake):
    for text in ("domain:Email", "tag:crm", "Keyword:crm", "facet:source=form", "facet:source"):
        assert strictly(lake, text) == "members"
    assert strictly(lake, "rows > 50") == "loans"
    assert parse_search("big size >= 1 MB files").filters[0].bounds("1 MB") == (10**6, None)
    with pytest.raises(kg.BadInput, match="Write domain:email"):
        lake.search("domain:emial")


def test_sparql_finds_what_a_run_has_written_since_the_crawl(lake):
    assert lake.show("travel_budget.csv").stale
    assert strictly(lake, "budget format:csv size<1kB rows:1") == "it_budget travel_budget"


def test_a_trigger_needs_every_word_and_its_matches_have_no_score(lake):
    lake.add_trigger("budgets", search="travel budget format:csv")
    assert [list(match) for match in lake.test_trigger("budgets")] == [["entity"]]


def test_processes_are_found_by_their_tables_and_owner(lake):
    for word, name in (("treasury", "Tally"), ("unempl", "Tally"), ("stock", "Refill"), ("travel", "Refill")):
        assert [hit.name for hit in lake.search(f"{word} kind:process")] == [name]
        assert [process.name for process in lake.processes(word)] == [name]


def test_the_context_of_a_question_makes_sql_that_runs(lake):
    context = lake.sql_context("Which genres are read in each town?", limit=2)
    tables = {table.alias: table for table in context.tables}
    assert {alias: table.matched for alias, table in tables.items()} == {
        "titles": ["genres"],
        "members": ["town"],
        "loans": [],
    }
    assert [key.columns for key in tables["titles"].keys] == [["title_id"]]
    assert {(join.table, join.cardinality) for join in context.joins} == {("loans", "many-to-one")}
    sources = ", ".join(f'{table.source} AS "{alias}"' for alias, table in tables.items())
    on = " AND ".join(join.condition for join in context.joins)
    rows = duckdb.sql(f"SELECT genre, count(*) FROM {sources} WHERE {on} GROUP BY 1 ORDER BY 1").fetchall()
    assert rows == [("crime", 45), ("poetry", 45)]
    assert any(each.table == "members" and "personal" in each.message for each in context.warnings)
    assert "example.org" not in repr(context)
    assert "No table matches" in lake.sql_context("zeppelins").warnings[0].message


def test_a_minus_leaves_out_what_a_word_finds(lake):
    assert strictly(lake, "budget -travelling kind:dataset") == "it_budget"
    assert strictly(lake, 'budget -"it budget" kind:dataset') == "travel_budget"
    assert [hit.name for hit in lake.search("genre revenue -countries")] == ["titles.csv"]
    assert parse_search("below -5 --fast e-mail").filters == ()


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("format:.csv", "Nothing has format:.csv. Did you mean format:csv?"),
        ("stock -tag:crms", "Nothing has keyword:crms. Did you mean keyword:crm?"),
        ("column:genre,gnere", "Nothing has column:gnere."),
        ("term:Turnover", "Nothing has term:Turnover."),
        ("colum:genre", "colum:genre is no filter, and was taken as words. Write column:VALUE."),
        ("rows=>5", "rows=>5 is no filter, and was taken as words. Write rows>=VALUE."),
        ("budget NOT travel", "NOT was taken as a word. Write -WORD to leave a word out."),
        ("column:genre column:shelf", None),
        ('dc:title "formt:csv"', None),
    ],
)
def test_a_search_that_was_misread_says_so(lake, text, notice):
    assert lake.search(text).notice == notice
    assert not notice or notice in [each.message for each in lake.sql_context(text).warnings]
