import json
import pickle
from datetime import UTC, date, datetime
from xml.etree import ElementTree

import msgspec
import numpy
import pandas
import pytest
from IPython.lib.pretty import pretty

import kg
from kg.api.lineage import Lineage, LineageEdge, LineageNode
from kg.api.partitions import PartitionRecord, Partitions
from kg.display.layers import arrange

MARKUP = "<img src=x onerror=alert(1)>"
TITLE = "http://purl.org/dc/terms/title"


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    root = tmp_path_factory.mktemp("lake").resolve()
    (root / "trees.csv").write_text(f"tree_id,{MARKUP}\n" + "".join(f"T{n},{n * n}\n" for n in range(40)))
    (root / "visits.csv").write_text("visit,tree_id\n" + "".join(f"v{n},T{n % 40}\n" for n in range(90)))
    (root / "broken.parquet").write_bytes(b"PAR1 no more")
    with kg.connect(tmp_path_factory.mktemp("kg") / "store") as lake:
        yield lake, lake.crawl(root, jobs=1)


@pytest.fixture
def lake(crawled):
    return crawled[0]


def cells(record):
    """Parse a display, which must be well formed, and list the text of its cells."""
    page = ElementTree.fromstring(record._repr_html_())
    assert page.find(".//img") is None
    return [cell.text for cell in page.iter() if cell.tag in ("td", "th")]


def test_a_profile_shows_histograms_and_keeps_markup_as_text(lake):
    profile = lake.show("trees.csv")
    assert {MARKUP, "tree_id", "quartiles"} <= set(cells(profile))
    bars = ElementTree.fromstring(profile._repr_html_()).findall(".//svg/rect/title")
    assert sum(int(bar.text.split()[0]) for bar in bars) == 40
    lines = repr(profile).splitlines()
    assert lines[0] == "trees.csv" and any(line.startswith(MARKUP) and "█" in line for line in lines)


def test_a_search_a_join_path_and_a_crawl_are_tables_without_json(lake, crawled):
    hits, path, summary = lake.search("onerror"), lake.join_path("visits.csv", "trees.csv"), crawled[1]
    assert cells(hits)[-3:] == ["trees.csv", None, f"column: {MARKUP}"]
    assert cells(path)[8:11] == ["tree_id", "trees.csv", "tree_id"] and "JOIN" in repr(path)
    assert cells(path)[13:16] == ["many to one", "100%", "1.00"] and "keeps 90 of 90 rows" in path._repr_html_()
    assert {"3 new", "broken.parquet"} <= set(cells(summary))
    for record in (hits, path, summary, lake.show("trees.csv").columns, lake.find(), lake.similar("trees.csv")):
        assert not any(mark in (text or "") for text in cells(record) for mark in ("{", "[]", '["'))


def test_lists_within_a_record_are_tables_and_still_lists(lake, crawled):
    profile = lake.show("trees.csv")
    frame = profile.columns.to_pandas()
    assert frame["name"].tolist() == ["tree_id", MARKUP] and sum(frame["histogram"][1]) == 40
    assert len(profile.columns[:1].to_pandas()) == 1 and "rows" in profile.parts.to_pandas()
    assert crawled[1].unreadable.to_pandas()["path"].tolist() == ["broken.parquet"]
    assert lake.search("tree").facets["format"].to_pandas()["count"].tolist() == [2]
    assert pretty(profile.columns).endswith("\n2 rows") and pretty(lake.versions(profile)).endswith("\n1 row")
    assert profile.parts == [] and pickle.loads(pickle.dumps(profile)) == profile
    assert json.loads(msgspec.json.encode(profile))["columns"][0]["name"] == "tree_id"


def test_times_are_real_in_a_dataframe(lake):
    versions = lake.versions("trees.csv")
    assert versions.to_pandas()["modified"][0] == datetime.fromisoformat(versions[0].modified)
    assert lake.events().to_pandas()["time"].dt.tz is not None
    assert lake.query('SELECT ("2030-01-31"^^xsd:date AS ?day) {}').to_pandas()["day"].dt.day[0] == 31

    def frame(*pairs):
        rest = {"iri": "", "name": "", "time": None, "rows": 0, "size": 0, "read_error": None, "columns": []}
        return Partitions([PartitionRecord(date=d, arrived=a, changes=[], **rest) for d, a in pairs], 0).to_pandas()

    dated = frame(("2030-02", "2030-02-01T02:00:00+02:00"), ("2030-02-03", "2030-02-03T00:00:00"), (None, None))
    assert dated["date"].dt.day.tolist()[:2] == [1, 3] and dated["date"][2] is pandas.NaT
    assert dated["arrived"].tolist()[:2] == [datetime(2030, 2, day, tzinfo=UTC) for day in (1, 3)]
    assert frame((None, "soon"))["arrived"].tolist() == ["soon"]


def test_any_record_of_a_dataset_names_it(lake):
    hits = lake.search("name:trees")
    hit, version = hits[0], lake.versions("trees.csv")[0]
    profile, row = lake.show(hit), lake.query("SELECT ?d { ?d kg:path 'trees.csv' }")[0]
    records = [hit, profile, version, profile.versions[0], lake.joins("visits.csv")[0], lake.lineage(hit), row]
    records += [lake.lineage(version).nodes[0], hits.to_pandas().iloc[0], next(hits.to_pandas().itertuples())]
    assert [lake.show(record).path for record in records] == ["trees.csv"] * len(records)
    assert lake.lineage(version).root == version.iri
    assert lake.load(hit).num_rows == lake.find(hit)[0].rows == 40
    assert len(lake.query("SELECT ?c { $d kg:column ?c }", d=hit)) == 2
    assert lake.processes(reads=hit).total == lake.processes(reads=hits).total == 0
    with pytest.raises(kg.BadInput, match=r"hits\[0\]"):
        lake.show(hits)


def test_a_note_on_the_record_of_a_column_lands_on_the_column(lake):
    lake.tag(lake.lineage("visits.csv", column="visit").nodes[0], description="Its number")
    profile = lake.show("visits.csv")
    assert (profile.description, profile.columns[0].description) == (None, "Its number")


def test_a_dict_is_pushed_as_json_ld(lake):
    hit = lake.search("name:visits")[0]
    said = {TITLE: "Visits", "urn:x:day": date(2030, 1, 31), "urn:x:n": numpy.int64(3), "urn:x:see": hit}
    assert lake.push({"@id": hit.iri, **said}).added == 4
    found = lake.query("SELECT ?day ?n { ?d <urn:x:day> ?day ; <urn:x:n> ?n ; <urn:x:see> ?d }")
    assert (list(found), lake.show(hit).title) == ([{"day": date(2030, 1, 31), "n": 3}], "Visits")
    assert lake.push([{"@id": hit, "urn:x:n": 4}]).added == 1
    for value in (float("nan"), object()):
        with pytest.raises(kg.BadInput, match="JSON-LD"):
            lake.push({"@id": hit.iri, TITLE: value})


def test_lineage_is_drawn_with_its_runs_and_its_cycles():
    nodes = [LineageNode(iri=name, id=name, kind="dataset", label=name) for name in ("a", "b", MARKUP + "\x1b")]
    pairs = [(0, 1, "urn:p"), (1, 2, None), (2, 0, None), (1, 1, None)]
    edges = [
        LineageEdge(source=nodes[a].iri, target=nodes[b].iri, kind="upstream", process=by, process_label=by and "fit")
        for a, b, by in pairs
    ]
    graph = Lineage(root="a", direction="down", nodes=nodes, edges=edges, truncated=True)
    page = ElementTree.fromstring(graph._repr_html_())
    assert [text.text for text in page.findall(".//{*}text")][:2] == ["a", "b"]
    assert [title.text for title in page.findall(".//{*}title")][2:] == [MARKUP + "\\x1b", "fit"]
    assert len(page.findall(".//{*}path")) == 2 * 5
    assert "└─ b  [fit]" in repr(graph) and "left out" in repr(graph)


def test_layers_run_from_left_to_right_and_long_edges_pass_between_boxes():
    layers, routes = arrange("abcde", [("a", "b"), ("b", "c"), ("a", "c"), ("d", "c"), ("a", "e")])
    assert [set(layer) for layer in layers] == [{"a"}, {"b", "d", "e", ("a", "c", 1)}, {"c"}]
    assert routes[2] == ["a", ("a", "c", 1), "c"]
