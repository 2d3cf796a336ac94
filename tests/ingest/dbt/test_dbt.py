"""Reads what real dbt-duckdb wrote for the project beside this file."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kg
from kg.ingest.dbt.columns import selected_columns
from kg.model.errors import BadInput, Forbidden, NotFound

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
LATER = "2099-01-01T00:00:00Z"


@pytest.fixture(scope="session")
def project(tmp_path_factory, program):
    """Builds the project once for all workers."""
    python = Path(program("dbt", f"{sys.prefix}/dbt/bin")).resolve().with_name("python")
    shared = tmp_path_factory.getbasetemp()
    shared = (shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared).resolve()
    folder = shared / "orchard"
    with (shared / "orchard.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "events.jsonl").exists():
            shutil.copytree(HERE / "project", folder, dirs_exist_ok=True)
            environment = os.environ | {"LAKE": str(folder / "lake"), "DO_NOT_TRACK": "1"}
            subprocess.run([python, HERE / "build.py"], cwd=folder, env=environment, check=True, timeout=300)
    return folder


@pytest.fixture
def namespace(project):
    return f"duckdb://{project}/lake/farm.duckdb"


@pytest.fixture
def edited(project, tmp_path):
    """Writes a target folder with some artifacts, after a function has changed the manifest."""

    def edited(change=lambda manifest: None, others=("catalog",)):
        shutil.rmtree(target := tmp_path / "target", ignore_errors=True)
        target.mkdir()
        manifest = json.loads((project / "target/manifest.json").read_text())
        manifest["metadata"]["generated_at"] = LATER
        change(manifest)
        (target / "manifest.json").write_text(json.dumps(manifest))
        for name in others:
            shutil.copy(project / f"target/{name}.json", target)
        return target

    return edited


def rows(client, pattern):
    names = " ".join(dict.fromkeys(re.findall(r"\?\w+", pattern)))
    return {tuple(row.values()) for row in client.query(f"SELECT {names} {{ {pattern} }}")}


def results_of(client, dataset):
    return rows(client, f"[] {dataset} ; kg:current/kg:testResult [ kg:testName ?name ; kg:outcome ?outcome ]")


def affected(client, dataset, column=None):
    return {each.label: each for each in client.impact(dataset, column=column).results}


HARVEST, PICKS = 'rdfs:label "farm.main.harvest"', 'kg:path "landing/picks.csv"'
KEYS = "[] rdfs:label ?table ; kg:column [ kg:references [ ^kg:column/rdfs:label ?parent ; rdfs:label ?key ] ]"


@pytest.mark.thorough
@pytest.mark.parametrize("order", ["crawl dbt events", "events dbt crawl"])
def test_artifacts_events_and_crawls_tell_of_the_same_datasets(client, read_here, project, namespace, order):
    steps = {
        "crawl": lambda: client.crawl(project / "lake"),
        "dbt": lambda: client.dbt(project / "target", namespace),
        "events": lambda: client.push(project / "events.jsonl"),
    }
    for step in order.split():
        steps[step]()
    tables = {f"farm.main.{name}" for name in ("trees", "tree_history", "harvest", "report")}
    files = {"farm.duckdb", "picks.csv", "yields.parquet"}
    labels = [row["label"] for row in client.query("SELECT ?label { ?d a kg:Dataset ; rdfs:label ?label }")]
    assert sorted(labels) == sorted({*tables, *files, "exposure.orchard.cider_plan"})
    assert len(rows(client, f"?run a kg:Operation ; kg:output [ {HARVEST} ]")) == 1
    assert rows(client, "[] kg:path ?path ; dct:description ?text") == {
        ("farm.duckdb#harvest", "One row for each apple"),
        ("landing/picks.csv", "What the scales weighed"),
        ("yields.parquet", "Kilograms by variety"),
    }
    assert rows(client, "[] kg:column [ rdfs:label ?name ; dct:description ?text ]") >= {
        ("kilos", "Weight in kilograms"),
        ("grams", "Net weight"),
    }
    assert rows(client, KEYS) == {(table, "farm.main.trees", "tree_id") for table in ("picks.csv", "farm.main.harvest")}
    assert {("known_grades", "failed"), ("no_pumpkins", "passed")} < results_of(client, HARVEST)
    assert len(results_of(client, HARVEST)) == 4
    assert ("freshness", "failed") in results_of(client, PICKS)
    assert affected(client, "picks.csv", "grams")["farm.main.report"].columns.count("kilos") == 1


def test_a_project_is_read_once_and_what_it_drops_is_withdrawn(client, read_here, project, namespace, edited):
    client.crawl(project / "lake/landing")
    assert client.dbt(project / "target", namespace).warnings == []
    assert client.dbt(project / "target", namespace).commit is None
    assert rows(client, f"[] {HARVEST} ; kg:owner/rdfs:label ?who ; dcat:keyword ?tag") == {("pickers", "daily")}
    assert rows(client, '[] rdfs:label "yields.parquet" ; kg:owner/rdfs:label ?who') == {("Growers",)}
    assert rows(client, "[] kg:column [ rdfs:label ?name ; dcat:keyword ?tag ]") == {("grams", "measured")}
    assert rows(client, f"[] {HARVEST} ; kg:upstream/rdfs:label ?parent") == {("picks.csv",)}
    assert set(affected(client, "farm.main.trees")) >= {"farm.main.tree_history", "yields.parquet"}
    assert affected(client, "picks.csv", "grams")["exposure.orchard.cider_plan"].owners == [
        "Press house <press@example.org>"
    ]
    assert affected(client, "farm.main.trees", "variety")["farm.main.report"].columns.count("variety") == 1

    client.tag("farm.main.harvest", column="kilos", description="Mine")

    def drop(manifest):
        manifest["exposures"].clear()
        gone = ("known_grades", "relationships_harvest", "model.orchard.report", "model.orchard.yields")
        manifest["nodes"] = {key: node for key, node in manifest["nodes"].items() if not any(g in key for g in gone)}
        manifest["sources"]["source.orchard.scales.picks"]["columns"].clear()

    client.dbt(target := edited(drop), namespace)
    assert client.dbt(target, namespace).commit is None
    assert results_of(client, HARVEST) == {("no_pumpkins", "passed"), ("unique_harvest_pick_id", "passed")}
    assert rows(client, f"[] {HARVEST} ; kg:current/kg:quality ?quality") == {(1,)}
    assert rows(client, KEYS) == {("picks.csv", "farm.main.trees", "tree_id")}
    assert rows(client, "[] kg:column/dct:description ?text") == {("Mine",)}
    assert not rows(client, '[] rdfs:label "yields.parquet" ; dct:description ?text')
    assert "exposure.orchard.cider_plan" not in affected(client, "picks.csv")

    assert "newer manifest" in client.dbt(project / "target", namespace).warnings[0]
    assert "exposure.orchard.cider_plan" not in affected(client, "picks.csv")
    assert len(results_of(client, HARVEST)) == 2


def test_a_manifest_alone_gives_lineage_or_says_what_is_unknown(client, read_here, project, namespace, edited):
    def uncompile(manifest):
        del manifest["nodes"]["model.orchard.report"]["compiled_code"]

    client.crawl(project / "lake/landing")
    warnings = "\n".join(client.dbt(edited(uncompile, others=()), namespace).warnings)
    assert "run_results.json is missing" in warnings
    assert "model.orchard.report: its column lineage is unknown: it is not compiled" in warnings
    assert "the columns of trees are not known" in warnings
    assert not rows(client, "?run a kg:Operation")
    found = affected(client, "picks.csv", "grade")
    assert (found["farm.main.harvest"].columns, found["farm.main.harvest"].certain) == (["grade"], True)
    assert not affected(client, "picks.csv", "grams")["farm.main.report"].certain
    client.dbt(edited(), namespace)
    assert not rows(client, "?process kg:unknownLineage ?cause")
    assert client.dbt(edited(uncompile), namespace).commit is None


def test_a_failed_model_and_a_test_that_could_not_run_are_recorded(client, namespace, edited):
    path = (target := edited(others=("catalog", "run_results"))) / "run_results.json"
    results = json.loads(path.read_text())
    for result in results["results"]:
        if result["unique_id"] in ("model.orchard.report", "test.orchard.no_pumpkins"):
            result.update(status="error", message="Disk full", failures=None)
    path.write_text(json.dumps(results))
    client.dbt(target, namespace)
    failed = '[] kg:status "failed" ; rdfs:label ?job ; kg:errorMessage ?cause'
    assert rows(client, failed) == {("model.orchard.report", "Disk full")}
    assert ("no_pumpkins", "error") in results_of(client, HARVEST)
    assert client.dbt(target, namespace).commit is None


@pytest.mark.parametrize(
    ("namespace", "iri"),
    [
        ("postgres://db.example.org:5432", "postgres://db.example.org:5432/farm.scales.weighings"),
        ("duckdb://lake/farm.duckdb", "/lake/farm.duckdb#table=scales.weighings"),
    ],
)
def test_a_source_is_the_table_of_its_identifier_also_for_dbt_ol(client, edited, namespace, iri):
    def in_warehouse(manifest):
        source, model = manifest["sources"]["source.orchard.scales.picks"], manifest["nodes"]["model.orchard.harvest"]
        model["compiled_code"] = model["compiled_code"].replace(source["relation_name"], "farm.scales.weighings")
        source.update(identifier="weighings", relation_name="farm.scales.weighings")

    client.dbt(edited(in_warehouse), namespace)
    named = {"namespace": namespace, "name": "farm.scales.picks"}
    client.push(json.dumps({"eventTime": LATER, "job": {"namespace": "n", "name": "load"}, "outputs": [named]}))
    [(source,)] = rows(client, f'[] {HARVEST} ; kg:upstream ?source . [] rdfs:label "load" ; kg:output ?source')
    assert str(source).endswith(iri)


def test_the_results_of_compiling_are_no_runs(client, namespace, edited):
    results = (target := edited(others=("catalog", "run_results"))) / "run_results.json"
    results.write_text(json.dumps(json.loads(results.read_text()) | {"args": {"which": "generate"}}))
    assert "a command that runs nothing" in client.dbt(target, namespace).warnings[0]
    assert not rows(client, "?run a kg:Operation")


def test_artifacts_that_cannot_be_read_are_refused_by_name(client, namespace, edited, tmp_path):
    with pytest.raises(NotFound, match=r"no manifest\.json in"):
        client.dbt(tmp_path, namespace)
    schema = {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v99.json", "dbt_version": "9.0"}
    with pytest.raises(BadInput, match=r"manifest v99, from dbt 9\.0, which is not supported"):
        client.dbt(edited(lambda manifest: manifest.update(metadata=schema, nodes=None)), namespace)
    ((target := edited()) / "run_results.json").write_text('{"metadata": {')
    with pytest.raises(BadInput, match=r"run_results\.json is not as dbt writes it"):
        client.dbt(target, namespace)


def test_a_token_must_be_allowed_to_write_the_models(client, serve, project, namespace):
    reader, writer = (client.create_token(right, **{right: "default"}) for right in ("read", "write"))
    url = str(serve().base_url)
    with kg.connect(url, token=reader) as remote, pytest.raises(Forbidden):
        remote.dbt(project / "target", namespace)
    with kg.connect(url, token=writer) as remote:
        remote.dbt(project / "target", namespace)
        assert ("known_grades", "failed") in results_of(remote, HARVEST)
        assert remote.dbt(project / "target", namespace).commit is None


def test_the_page_the_route_and_the_command_read_alike(serve, command, project, namespace):
    http, paths = serve(), sorted((project / "target").glob("*.json"))
    page = http.get("/push/dbt").text
    fields = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', page)) | {"namespace": namespace}
    files = [("files", (path.name, path.read_bytes())) for path in paths]
    assert "Stored as commit" in http.post("/push/dbt", data=fields, files=files).text
    body = {path.stem: json.loads(path.read_text()) for path in paths}
    assert http.post("/api/dbt", params={"namespace": namespace}, json=body).json()["commit"] is None
    assert "nothing changed" in command("dbt", project / "target", "--namespace", namespace).stdout


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ('with t as (select * exclude (b) from "d"."s"."t") select *, 1 as One from t', ["A", "One"]),
        ('select * from "d"."s"."t" join other using (b)', None),
        ('select a + 1 from "d"."s"."t"', None),
        ("select from where", None),
    ],
)
def test_columns_are_taken_from_sql_only_when_all_are_sure(sql, columns):
    assert selected_columns(sql, "duckdb", {'"d"."s"."t"': ["A", "b"]}) == columns
