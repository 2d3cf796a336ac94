"""What each built-in query answers on the demo lake."""

import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

import kg
from kg.cli.sample_lake import date_sample_lake, push_sample_lineage, write_sample_lake
from kg.rdf.ontology import shipped

pytestmark = pytest.mark.slow
CUSTOMERS, COPY = "landing/shop/customers.csv", "working/shop/customers_copy.csv"
LOADED, ORDERS = "harbor/shop/customers.parquet", "harbor/shop/orders"
REVENUE, RAIN = "access/shop/revenue_by_country.csv", "discovery/farm/rain_by_station.csv"
WARDS = ["access/hospital/admissions_by_ward.csv", "landing/hospital/records.sqlite#wards"]
COUNTRIES = [REVENUE, RAIN, LOADED, "landing/farm/stations.csv", "landing/hospital/records.sqlite#patients"]
COUNTRIES += [CUSTOMERS, COPY]
SUMMING, KG = "Sum revenue by country", "https://w3id.org/lake-kg#"

# A query, its parameters, the columns that are compared, and all their rows in any order.
ANSWERS = [
    ("ancestors", {"dataset": REVENUE}, "path", [None, LOADED, ORDERS, CUSTOMERS, "landing/shop/orders.csv.gz"]),
    ("co-parents", {"dataset": ORDERS}, "path child", [(LOADED, REVENUE)]),
    ("columns-of-domain", {"domain": "domain:email", "min_confidence": 0.9}, "path", [*WARDS, LOADED, CUSTOMERS, COPY]),
    ("columns-of-domain", {"domain": "domain:email", "min_confidence": 1.1}, "path", []),
    ("compare-runs", {"name": "REVENUE"}, "parameters score", [("quarter=2024-Q1", None)]),
    ("dataset-columns", {"dataset": REVENUE}, "column distinct missing", [("country", 8, 0), ("revenue", 8, 0)]),
    ("datasets-about", {"term": "dbo:Country"}, "path", [*COUNTRIES, "landing/shop/shipments.json"]),
    (
        "datasets-in-area",
        {"area": "landing", "name": "PRODUCTS", "max_size": 1200},
        "path format",
        [("landing/shop/products_v1.csv", "csv")],
    ),
    ("datasets-with-column", {"column": "country"}, "path", COUNTRIES),
    ("datasets-with-keyword", {"keyword": "sales"}, "path", [ORDERS, REVENUE]),
    ("descendants", {"dataset": CUSTOMERS}, "path", [LOADED, REVENUE]),
    ("duplicates", {}, "path copy size", [(CUSTOMERS, COPY, 7958)]),
    ("expired-data", {}, "path", [COPY]),
    (
        "failed-runs",
        {"since": "2024-01-01"},
        "process error",
        [("Load orders", "No space left on device"), ("Read", "The gauge gave no reading")],
    ),
    ("partitions", {"dataset": ORDERS}, "rows", [207, 193, 200]),
    (
        "personal-data",
        {},
        "path column",
        [(path, column) for path in (LOADED, CUSTOMERS, COPY) for column in ("email", "phone")]
        + [(path, "email") for path in WARDS]
        + [("landing/hospital/records.sqlite#patients", "born")],
    ),
    ("process-steps", {"process": SUMMING}, "position operator", [(1, KG + "JOIN"), (2, KG + "AGGR")]),
    ("processes-reading", {"dataset": "landing/shop/orders.csv.gz"}, "process runs", [("Load orders", 2)]),
    ("project-columns", {"project": "shop", "limit": 2}, "column datasets", [("customer_id", 6), ("sku", 5)]),
    ("run-durations", {"process": "Load orders"}, "duration", ["PT20M"]),
    ("run-settings", {"dataset": REVENUE}, "kind value", [("parameter", "2024-Q1"), ("resource", 2)]),
    ("schema-drift", {}, "path change breaking", [("landing/shop/products_v2.csv", "added in_stock (boolean)", False)]),
    ("similar-datasets", {"dataset": CUSTOMERS, "min_score": 0.95}, "path score", [(LOADED, 1), (COPY, 1)]),
    ("sparse-columns", {"dataset": CUSTOMERS}, "column missing rows", [("phone", 9, 120)]),
    ("stale-data", {"age": timedelta(days=36500)}, "path", []),
    ("unreadable-files", {}, "path", ["landing/farm/interrupted_upload.parquet"]),
    ("version-history", {"dataset": ORDERS}, "rows current", [(600, True), (None, False)]),
    ("written-since", {"since": datetime(2024, 4, 1, 5, tzinfo=UTC)}, "path", [WARDS[0], REVENUE]),
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("demo") / "lake"


@pytest.fixture(scope="module")
def lake(root):
    write_sample_lake(root)
    date_sample_lake(root)
    with kg.connect(root.parent / "store") as client:
        client.crawl(root, jobs=1)
        push_sample_lineage(client, root)
        yield client


def cells(results, columns):
    names = columns.split()
    return [tuple(row[name] for name in names) if names[1:] else row[columns] for row in results]


@pytest.mark.parametrize(("name", "parameters", "columns", "rows"), ANSWERS, ids=[each[0] for each in ANSWERS])
def test_the_whole_answer(lake, name, parameters, columns, rows):
    assert sorted(cells(lake.query(name, **parameters), columns), key=repr) == sorted(rows, key=repr)


@pytest.mark.parametrize(("name", "parameters"), [each[:2] for each in ANSWERS], ids=[each[0] for each in ANSWERS])
def test_a_built_in_query_gets_no_hint(lake, name, parameters):
    assert lake._hints(name, parameters, False) == []


def test_no_query_of_the_manual_gets_a_hint(lake):
    pages = "".join(page.read_text() for page in sorted(shipped("docs").glob("*.md")))
    blocks = re.findall(r"```sparql\n(.*?)```", pages, re.DOTALL)
    inline = re.findall(r"kg query '([^']+)'", pages) + re.findall(r'query\(\s*"((?:SELECT|ASK)[^"$]+)"', pages)
    queries = [text for text in blocks + inline if "@param" not in text and "$" not in text]
    hinted = {text: hints for text in queries if (hints := lake._hints(text, {}, False))}
    assert len(queries) > 20
    assert list(hinted) == ['SELECT ?d { ?d a kg:Dataset ; kg:format "csv" }'], hinted


def test_conditions_hold_or_fail_with_their_threshold(lake):
    assert [bool(lake.query("has-rows", dataset=ORDERS, min_rows=rows)) for rows in (600, 601)] == [True, False]
    assert [bool(lake.query("is-trusted", dataset=path, min_trust=0.8)) for path in (REVENUE, RAIN)] == [True, False]


def test_quality_and_trust_are_read_from_runs_and_sources(lake):
    assert [float(value) for value in cells(lake.query("quality-history", dataset=RAIN), "quality")] == [0.7]
    assert cells(lake.query("source-trust", dataset=RAIN), "name trust") == [("Partner's weather feed", 0.5)]


def test_the_score_of_a_join_is_the_one_that_the_api_gives(lake):
    best = lake.query("joinable-columns", dataset=ORDERS)[0]
    assert (best["column"], best["path"], best["foreign_key"]) == ("customer_id", LOADED, True)
    assert float(best["score"]) == next(join.score for join in lake.joins(ORDERS) if join.path == LOADED)


def test_a_join_shows_from_the_key_too(lake):
    joins = cells(lake.query("joinable-columns", dataset=LOADED), "path column foreign_key referenced")
    assert (ORDERS, "customer_id", False, True) in joins[:3]
    assert len(joins) == len(set(joins))


@pytest.mark.parametrize("threshold", [0.2, 0.4])
def test_clusters_are_what_the_similarities_connect(lake, threshold):
    parts = {dataset: {dataset} for dataset in cells(lake.query("SELECT DISTINCT ?d { ?d kg:column [] }"), "d")}
    for dataset in parts:
        for other in lake.similar(dataset, limit=50):
            if other.score >= threshold:
                joined = parts[dataset] | parts[other.iri]
                parts.update(dict.fromkeys(joined, joined))
    found = {frozenset(member.iri for member in cluster.members) for cluster in lake.clusters(threshold=threshold)}
    assert found == {frozenset(part) for part in parts.values() if len(part) > 1}


def test_pushed_projects_and_owners_group_by_their_labels(lake):
    assert {"shop", "EHDEN"} <= {group.value for group in lake.group("project")}
    assert [group.value for group in lake.group("owner")] == ["Platform team", "Analyst", "Finance team"]


def test_orphans_have_neither_owner_nor_run(lake):
    orphans = set(cells(lake.query("orphans"), "path"))
    assert {COPY, "landing/hospital/records.sqlite", "landing/shop/products_v1.csv"} <= orphans
    assert not orphans & {ORDERS, CUSTOMERS, "landing/farm/stations.csv", WARDS[1]}


def test_stale_data_is_what_was_written_before_the_age(lake):
    age = datetime.now(UTC) - datetime(2024, 4, 1, 2, tzinfo=UTC)
    stale = set(filter(None, cells(lake.query("stale-data", age=age), "path")))
    assert CUSTOMERS in stale
    assert {path.partition("/")[0] for path in stale} == {"landing"}
    assert len(lake.query("stale-data", limit=3)) == 3


def test_storage_adds_up_to_the_bytes_on_disk(lake, root):
    on_disk = {
        project: sum(path.stat().st_size for path in root.glob(f"*/{project}/**/*") if path.is_file())
        for project in ("shop", "farm", "hospital")
    }
    unmeasured = {"EHDEN": 0, "EBERS": 0, "Agro.Big.Data.Science": 0}
    assert dict(cells(lake.query("storage-by-project"), "project bytes")) == on_disk | unmeasured


def test_an_area_holds_the_datasets_of_its_group_whether_or_not_they_have_a_size(lake):
    for area in lake.group("area", members=100):
        listed = cells(lake.query("datasets-in-area", area=area.value), "dataset")
        assert sorted(listed) == sorted(member.iri for member in area.members)


def test_a_facet_finds_its_partition_and_an_operator_its_process(lake, root):
    february = (root / ORDERS / "year=2024/month=2").as_uri()
    assert cells(lake.query("data-with-facet", key="month", value="2"), "data") == [february]
    joining = cells(lake.query("processes-with-operator", operator="kg:JOIN"), "process argument")
    assert [argument for process, argument in joining if process == SUMMING] == ["o.customer_id = c.customer_id"]


def test_the_sample_workflow_is_monitored_and_its_data_found(lake):
    run = "rain-check-2024-04-01"
    assert cells(lake.query("workflow-runs"), "run") == [run]
    assert [row["invocations"] for row in lake.query("workflow-progress", run=run)] == [2, 3]
    assert [row["value"] for row in lake.query("workflow-data-in-range", term="farm:rain_mm", min=5, max=8)] == [6, 7.5]
    assert len(list(lake.query("workflow-data-in-cluster", cluster="farm:Acquisition"))) == 2
    assert [row["component"] for row in lake.query("workflow-errors")] == ["Read"]


def test_copies_deletions_and_pushed_links_are_answered(client, write, read_here):
    copies = [f"{name}.csv" for name in "bcde"]
    root = write({**dict.fromkeys(copies, "n\n1\n2\n"), "gone.csv": "k\nx\n", "other.csv": "w\ny\n"})
    with closing(sqlite3.connect(root / "owned.sqlite")) as database:
        database.executescript("CREATE TABLE t (p); CREATE TABLE u (q);")
    client.crawl(root)
    client.tag("gone.csv", keywords=["old"], terms=["dbo:Country"], facets={"state": "old"})
    (root / "gone.csv").unlink()
    client.crawl(write({"a.csv": "n\n1\n2\n"}))
    client.push(f"""@base <{root.as_uri()}/> . @prefix kg: <{KG}> .
        <urn:x:team> a kg:Agent . <owned.sqlite#table=t> kg:owner <urn:x:team> . <other.csv> kg:similarTo <a.csv> .""")

    pairs = cells(client.query("duplicates"), "path copy")
    assert len({copy for _, copy in pairs}) == len(pairs) == 4
    assert {path for pair in pairs for path in pair} == {"a.csv", *copies}
    assert not client.query("datasets-with-keyword", keyword="old")
    assert not client.query("datasets-about", term="dbo:Country")
    assert not client.query("data-with-facet", key="state", value="old")
    assert cells(client.query("orphans"), "path") == ["a.csv", *copies, "other.csv"]
    assert cells(client.query("similar-datasets", dataset="other.csv"), "path score") == [("a.csv", 1)]
    assert ("other.csv", 1) in cells(client.query("similar-datasets", dataset="a.csv"), "path score")


def test_every_built_in_query_is_described_listed_in_the_manual_and_tested(lake, request):
    manual = (shipped("docs") / "reference.md").read_text()
    tests = request.path.read_text() + request.path.with_name("test_standard.py").read_text()
    for other in ("backend/test_functions.py", "ingest/wrappers/test_graphs.py"):
        tests += (request.path.parents[2] / other).read_text()
    assert len(lake.queries()) >= 25
    for query in lake.queries():
        assert query.description
        assert all(parameter.description for parameter in query.parameters)
        assert f"`{query.name}`" in manual
        assert f'"{query.name}"' in tests


def test_a_query_with_parameters_can_use_the_text_index(lake):
    query = "SELECT ?path { ?dataset kg:path ?path FILTER(kg:textScore(?dataset, $words) > 0) }"
    assert "landing/farm/harvest_export.csv" in cells(lake.query(query, words="harvest"), "path")
