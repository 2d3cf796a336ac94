import json

import pytest
from click.testing import CliRunner

import kg
from kg.cli import kg as root_command
from kg.cli.sample_lake import date_sample_lake, push_sample_lineage, write_sample_lake

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lineage(tmp_path_factory):
    """`kg lineage` on the demo, which is loaded twice, as when its folder is kept."""
    folder = tmp_path_factory.mktemp("demo")
    with kg.connect(folder / "store") as lake:
        for _ in range(2):
            write_sample_lake(folder / "lake")
            date_sample_lake(folder / "lake")
            lake.crawl(folder / "lake", jobs=1)
            push_sample_lineage(lake, folder / "lake")
        yield lambda *words: CliRunner().invoke(root_command, ["--store", str(folder / "store"), "lineage", *words])


def test_the_tree_names_processes_and_failures(lineage):
    assert lineage("revenue_by_country.csv", "--depth", "1").stdout.splitlines() == [
        "access/shop/revenue_by_country.csv (quality 0.98, owned by Finance team)",
        "├─ harbor/shop/customers.parquet (quality 0.98, owned by Platform team)  [Sum revenue by country] …",
        "└─ harbor/shop/orders (failed, quality 0.99, owned by Platform team)  [Sum revenue by country] …",
    ]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("revenue_by_country.csv --column revenue", "orders.csv.gz.total"),
        ("revenue_by_country.csv@current", "Export the shop (run"),
        ("harbor/shop/orders --direction both", "Made into:"),
        ("revenue_by_country.csv --reruns", "its last run failed"),
        ("revenue_by_country.csv --format prov-n", "wasDerivedFrom("),
        ("rain_by_station.csv --quality", "dropped"),
        ("rain_by_station.csv --trust", "0.5  weakest link"),
        ("orders.csv.gz --impact --column total", "Finance team"),
        ("--failed", "No space left on device"),
        ("--run application_1600_0042", "GDAL = 3.2"),
        ("--canonical", "dependents"),
        ("omop_person", "extracted_patient"),
    ],
)
def test_the_demo_answers_each_question(lineage, words, expected):
    assert expected in (printed := lineage(*words.split()).stdout), printed


def test_each_run_of_the_demo_wrote_the_version_that_was_crawled(lineage):
    nodes = json.loads(lineage("revenue_by_country.csv@current", "--json").stdout)["nodes"]
    assert [node["version"] for node in nodes if node["kind"] == "object"] == ["1.0.0"] * 5


@pytest.mark.parametrize(
    "words", ["", "a --trust --quality", "a --reruns --depth 1", "a --json --format dot", "a --canonical"]
)
def test_options_that_do_not_go_together_are_wrong_usage(lineage, words):
    assert lineage(*words.split()).exit_code == 2


def test_an_impact_tells_tables_of_one_name_apart(tmp_path):
    made = (
        f'<s3://b/{area}/events> a kg:Dataset; rdfs:label "events"; kg:upstream <s3://b/in> .'
        for area in ("mart", "raw")
    )
    with kg.connect(tmp_path / "store") as lake:
        lake.update(f"INSERT DATA {{ <s3://b/in> a kg:Dataset . {' '.join(made)} }}")
        words = ["--store", str(tmp_path / "store"), "lineage", "s3://b/in", "--impact"]
        lines = CliRunner().invoke(root_command, words).stdout.splitlines()
    assert sorted(line.split()[0] for line in lines[2:]) == ["mart/events", "raw/events"]
