"""The use cases of the Owl paper, and its list of requirements, through a server."""

import json
from datetime import UTC, date, datetime
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

import kg
from kg.cli import kg as command_line

pytestmark = pytest.mark.slow
CLICKS = "hdfs://east/web/clicks"


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def grid(server):
    with kg.connect(str(server.base_url)) as lake:
        lake.create_catalog("web", ["hdfs://east/web", "hdfs://west/web"], require="priority", facets={"team": "web"})
        lake.create_catalog("ads", "hdfs://east/ads")
        schema = [{"name": "url"}, {"name": "ms", "datatype": "integer", "nulls": 4, "distinct": 90}]
        facets = {"priority": "high", "feed": "clicks"}
        lake.register(CLICKS, partitioned_by=["day", "region"], facets=facets, columns=schema, loader="TabLoader")
        lake.register(f"{CLICKS}/day=01", partitioned_by="region", expires=date(2009, 7, 1))
        lake.register(f"{CLICKS}/day=01/eu", facets={"region": "eu", "priority": "low"}, rows=70, size=900)
        lake.register("hdfs://east/ads/bids", facets={"feed": "bids", "priority": "high"})
        yield lake


def places(found):
    return [unquote(each.iri).removeprefix("hdfs://east/") for each in found]


def events(lake, kind):
    query = f"SELECT ?s {{ ?e kg:eventType '{kind}' ; kg:subject ?s ; kg:sequence ?n }} ORDER BY ?n"
    return [unquote(row["s"]) for row in lake.query(query)]


def test_browsing_leads_from_the_grids_down_to_one_dataset(grid):
    web = next(each for each in grid.catalogs() if each.name == "web")
    assert [len(grid.find(directory)) for directory in web.directories] == [3, 0]
    assert [(each.kind, each.part_of) for each in grid.find(web.directories[0])] == [
        ("collection", None),
        ("unit", CLICKS),
        ("unit", f"{CLICKS}/day%3D01"),
    ]
    assert [column.name for column in grid.show(CLICKS).columns] == ["url", "ms"]


def test_a_user_searches_by_what_data_is_tagged_with(grid):
    grid.tag("hdfs://east/ads/bids", facets={"created": "2009-06-01"})
    assert places(grid.search("facet:created=2009-06-01")) == ["ads/bids"]
    assert CLICKS in [hit.iri for hit in grid.search("facet:team=web")]


def test_a_reader_searches_by_path_or_facets_in_part_of_the_hierarchy(grid, server):
    assert places(grid.find(facets={"priority": "high"})) == ["ads/bids", "web/clicks", "web/clicks/day=01"]
    assert places(grid.find(facets={"priority": "high"}, catalog="ads")) == ["ads/bids"]
    assert places(grid.find(CLICKS, facets={"day": "01", "team": "web", "region": None})) == ["web/clicks/day=01/eu"]
    assert not grid.find("hdfs://east/we")
    first = server.get("/api/data", params={"limit": 3}).json()
    rest = server.get("/api/data", params={"after": first["next"]}).json()
    assert [each["iri"] for each in first["results"] + rest["results"]] == [each.iri for each in grid.find()]


def test_a_creator_registers_each_unit_or_only_the_top_directory(grid):
    with pytest.raises(kg.Invalid, match='no facet "region", by which'):
        grid.register(f"{CLICKS}/day=02")
    grid.register(f"{CLICKS}/day=02/region=us")
    assert places(grid.find(facets={"region": "us"})) == ["web/clicks/day=02/region=us"]
    assert not grid.find("hdfs://west/web/logs/a/part-0")
    with pytest.raises(kg.Invalid, match='no facet "priority"'):
        grid.register("hdfs://west/web/logs")
    grid.register("hdfs://west/web/logs", facets={"priority": "low"})
    assert places(grid.find("hdfs://west/web/logs/a/part-0")) == ["hdfs://west/web/logs"]
    assert grid.check().results == []


def test_subscribers_to_the_feed_discover_available_data(grid, server):
    entries = ElementTree.fromstring(server.get("/feed.atom", params={"catalog": "web"}).content).findall("{*}entry")
    assert unquote(entries[0].findtext("{*}summary")) == f"{CLICKS}/day=01/eu"
    assert events(grid, "data.available") == [CLICKS, f"{CLICKS}/day=01", f"{CLICKS}/day=01/eu", "hdfs://east/ads/bids"]


def test_a_job_loads_with_the_schema_loader_and_statistics_and_records_what_it_stores(grid):
    (unit,) = grid.find(f"{CLICKS}/day=01/eu")
    assert (unit.loader, unit.rows, unit.size) == ("TabLoader", 70, 900)
    assert [(each.name, each.datatype, each.nulls) for each in unit.columns] == [
        ("url", "string", None),
        ("ms", "integer", None),
    ]
    assert grid.find(CLICKS)[0].columns[1].distinct == 90
    for location in ("hdfs://east/ads/slow", unit.iri):
        grid.register(location, columns={"url": "string", "gone": "date"}, rows=5)
        grid.register(location, columns={"url": "string", "mean": "double"}, rows=6)
        grid.register(location, loader="BinStorage")
        (stored,) = grid.find(location)
        assert ([each.name for each in stored.columns], stored.rows, stored.loader) == (
            ["url", "mean"],
            6,
            "BinStorage",
        )
    assert grid.check().results == []


def test_a_cleaning_tool_asks_what_has_expired_and_reports_it_gone(grid):
    grid.register("hdfs://east/ads/bids", expires=datetime(2999, 1, 1, tzinfo=UTC))
    assert places(grid.find(expired=True)) == ["web/clicks/day=01", "web/clicks/day=01/eu"]
    assert len(grid.find(expired=date(2999, 1, 1))) == 3
    grid.unregister(f"{CLICKS}/day=01")
    grid.unregister("hdfs://east/ads/bids")
    assert places(grid.find()) == ["web/clicks"]
    assert len(events(grid, "data.withdrawn")) == 2
    grid.register("hdfs://east/ads/bids")
    assert places(grid.find(catalog="ads")) == ["ads/bids"]


def test_each_team_finds_and_registers_only_where_it_has_rights(grid, server, client):
    url, token = str(server.base_url), client.create_token("ads-team", write="ads")
    client.change_catalog("web", require="owner")
    with kg.connect(url, token=token) as ads:
        assert [each.name for each in ads.catalogs()] == ["ads"]
        assert places(ads.find(facets={"priority": "high"})) == ["ads/bids"]
        assert not ads.find(f"{CLICKS}/day=01/eu")
        assert (ads.check().faults, client.check().faults) == (0, 1)
        ads.register("hdfs://east/ads/wins", partitioned_by="day", columns={"n": "integer"}, rows=1)
        ads.register("hdfs://east/ads/wins/day=01", columns={"n": "integer"})
        ads.unregister("hdfs://east/ads/wins")
        with pytest.raises(kg.Forbidden):
            ads.register(f"{CLICKS}/day=03")
        with pytest.raises(kg.Forbidden):
            ads.change_catalog("ads", dirs="hdfs://east/web/clicks")
    assert (
        "catalog:web" not in server.get("/shapes", headers={"Authorization": f"Bearer {token}"}).raise_for_status().text
    )
    client.remove_catalog("ads")
    with pytest.raises(kg.Conflict, match="kg token revoke"):
        client.create_catalog("ads", "hdfs://east/secret")


def test_a_crawl_corrects_what_was_registered_and_keeps_the_notes(client, write, read_here):
    root = write({"sales/day=1/part-0.csv": "n\n1\n2\n", "logs/a.csv": "m\n1\n"})
    client.register(root / "sales", partitioned_by="day", loader="Csv", columns={"guess": "string"})
    client.register(root / "sales/day=1", rows=99, facets={"checked": "yes"})
    client.register(root / "logs", partitioned_by="host")
    client.register(root / "logs/a.csv", facets={"host": "a"})
    client.crawl(root)
    (unit,) = client.find(root / "sales/day=1")
    assert (unit.rows, unit.loader, unit.facets) == (2, "Csv", {"checked": ["yes"], "day": ["1"]})
    assert [each.name for each in unit.columns] == ["n", "day"]
    assert [each.rows for each in client.find(facets={"host": "a"})] == [1]
    assert "crawled" in client.register(root / "sales", rows=5).warnings[0]
    with pytest.raises(kg.Conflict):
        client.unregister(root / "sales/day=1")
    assert client.check().results == []


def test_a_script_does_it_all_by_commands(client, folder):
    def run(line):
        result = CliRunner().invoke(command_line, ["--store", str(folder.path), *line.split()], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    run("catalog create web --dir s3://web --require priority=low,high")
    run("catalog change web --facet priority=low --public")
    run("register s3://web/a --column url --column ms:integer --rows 3 --expires 2009-07-01")
    assert "web (public): 1 dataset" in run("catalog list")
    assert "priority=low" in run("find s3://web --expired")
    assert json.loads(run("find --facet priority --json"))["results"][0]["columns"][1]["datatype"] == "integer"
    run("unregister s3://web/a")
    run("catalog remove web")
    assert json.loads(run("find --json"))["results"] == []
