"""Profiles of Datasets and groups: the profiling row of MOSES Table 2."""

import io
import json
import os
import sqlite3

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import kg
from kg.cli import kg as root_command
from kg.model.reading import ReadOptions

PEOPLE = "customer_id,email,ward,age\n" + "".join(f"C{n:03},u{n}@example.org,w{n % 3}x,{n}\n" for n in range(40))
ORDERS = "order_no,customer_id,day\n" + "".join(f"{n},C{n % 40:03},2030-01-{n % 2 + 1:02}\n" for n in range(80))
HEAD = """@prefix kg: <https://w3id.org/lake-kg#> . @prefix prov: <http://www.w3.org/ns/prov#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . """
pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]


def previews(client):
    return " ".join(row["text"] for row in client.query("SELECT ?text { ?version kg:preview ?text }"))


def test_a_profile_has_properties_neighbours_lineage_and_the_origin_of_each(client, write, folder):
    root = write({"landing/people.csv": PEOPLE, "working/copy.csv": PEOPLE, "harbor/orders.csv": ORDERS})
    write({"landing/more.csv": PEOPLE[:600].rpartition("\n")[0]})
    client.crawl(root)
    people, orders = (root / "landing/people.csv").as_uri(), (root / "harbor/orders.csv").as_uri()
    assert ("customer_id", "customer_id") in [(join.column, join.other_column) for join in client.show(orders).joins]
    client.tag(people, description="Who buys", keywords=["crm"])
    client.push(f"""{HEAD} <{people}> kg:owner [ a kg:Agent ; rdfs:label "sales team" ] .
        <urn:run> a kg:Operation ; rdfs:label "load" ; kg:status "completed" ; kg:input <{people}> ;
        kg:output <{orders}> ; prov:endedAtTime "2999-01-01T00:00:00Z"^^xsd:dateTime .""")

    profile = client.show(people)
    assert (profile.rows, profile.owners, profile.stale) == (40, ["sales team"], False)
    fields = ("rows", "description", "keywords:crm", "owners:sales team", "total_size")
    assert [profile.origins[each] for each in fields] == ["extracted", "pushed", "pushed", "pushed", "inferred"]
    assert profile.columns[1].origins["domain"] == "inferred"
    assert profile.columns[3].histogram == [4] * 10
    assert profile.preview.columns == ["customer_id", "ward", "age"]
    assert profile.preview.rows[1] == ["C001", "w1x", "1"]
    assert [each.name for each in profile.duplicates] == ["working/copy.csv"]
    assert "landing/more.csv" in [each.name for each in profile.similar]
    assert [each.iri for each in profile.downstream] == [orders]

    made = client.show(orders)
    assert (made.stale, made.rows, made.version_count, made.profiled) == (True, 80, 2, made.versions[1].iri)
    assert ([each.iri for each in made.upstream], made.last_run.name) == ([people], "load")
    assert made.columns[2].histogram == [40, 40]
    printed = CliRunner().invoke(root_command, ["--store", str(folder.path), "show", orders]).output
    assert all(text in printed for text in ("last one crawled", "made from", "preview", "2030-01-02", "load"))


def test_a_group_is_characterised_by_what_is_common_in_it_and_rare_elsewhere(client, write, folder):
    folder.settings.write_text('[[rule]]\nmatch = "landing"\nobject_type = "Register"\nprojects = ["crm"]\n')
    root = write({"landing/a.csv": PEOPLE, "landing/b.csv": PEOPLE.replace("ward", "zone"), "harbor/o.csv": ORDERS})
    client.crawl(root)
    members = ", ".join(f"<{(root / 'landing' / name).as_uri()}>" for name in ("a.csv", "b.csv"))
    client.push(f'{HEAD} <urn:picked> a kg:Grouping ; rdfs:label "picked" ; kg:member {members} .')
    for by, value in (("area", "landing"), ("type", "register"), ("project", "crm"), ("grouping", "picked")):
        group = client.show_group(by, value)
        assert (group.datasets, group.rows, group.formats) == (2, 80, [("csv", 2)])
        assert [each.name for each in group.attributes] == ["age", "email", "ward", "zone", "customer_id"]
        assert any("email" in each.name.lower() and each.share == 1 for each in group.domains)
    words = ["--store", str(folder.path), "show", "landing", "--group", "area"]
    assert "area landing: 2 datasets" in CliRunner().invoke(root_command, words).output
    with pytest.raises(kg.NotFound, match="harbor, landing"):
        client.show_group("area", "moon")


def test_rows_line_up_in_every_kind_of_table(client, write):
    parquet = io.BytesIO()
    pq.write_table(pa.table({"n": [1, None], "tags": [["a", "b"], ["c"]], "raw": [b"xy", None]}), parquet)
    root = write(
        {
            "nested.parquet": parquet.getvalue(),
            "sparse.jsonl": '{"a": 1}\n{"a": "x", "b": {"c": [true, false]}}\n' + json.dumps({"a": "y" * 99}),
            "parts/k=1/part-0.csv": "n,word\n1,one\n2,two\n",
            "parts/k=2/part-0.csv": "n,extra\n3,x\n4,y\n",
        }
    )
    database = sqlite3.connect(root / "mixed.sqlite")
    database.executescript("CREATE TABLE t (a, b); INSERT INTO t VALUES ('x', 1), (2, NULL), (0.5, 3)")
    database.close()
    client.crawl(root)
    assert client.show("nested.parquet").preview.rows == [["1", "a, b", "(2 bytes)"], [None, "c", None]]
    assert client.show("sparse.jsonl").preview.rows == [["1", None], ["x", "true, false"], ["y" * 39 + "…", None]]
    assert client.show("mixed.sqlite").preview.rows == [["x", "1"], ["2", None], ["0.5", "3"]]
    parts = client.show("parts")
    assert parts.preview.rows[1:3] == [["2", "two", None, "1"], ["3", None, "x", "2"]]
    assert parts.columns[0].histogram == [1, 1, 1, 1]


def test_a_histogram_counts_values_that_memory_could_not_hold():
    profiler = kg.TableProfiler(ReadOptions(), strings="text")
    for start in range(0, 200_000, 100_000):
        profiler.add("n", pa.array([*map(str, range(start, start + 100_000)), "N/A"]))
        profiler.add("padding", pa.array(["x" * (25 << 20)]))
    assert profiler.finish(200_002).columns[0].histogram == pytest.approx([20_000] * 10, rel=0.03)


@pytest.mark.parametrize("name", ["people.csv", "people/part-0.csv"])
def test_a_column_that_becomes_personal_leaves_every_preview(client, write, name):
    client.crawl(write({name: PEOPLE}))
    root = write({name: PEOPLE + "C999,z@example.org,w0x,7\n"})
    client.crawl(root)
    assert "w1x" in previews(client)
    assert "example.org" not in previews(client)
    for column in ("ward", "age"):
        client.tag(name.partition("/")[0], column=column, domain="email")
    assert json.loads(previews(client)) == {"columns": ["customer_id"], "rows": [[f"C00{n}"] for n in range(5)]}
    client.crawl(write({name.replace("-0", "-1"): PEOPLE}))
    assert "w1x" not in previews(client)


def test_without_values_no_preview_or_word_is_kept(client, write, folder):
    client.crawl(write({"orders.csv": ORDERS, "note.md": "# Secret\n\nSecret plans."}))
    root = write({"note.md": "# Secret\n\nOther secret plans."})
    client.crawl(root)
    asked = """ASK { ?s kg:preview|kg:bagOfWords|dct:title|dcat:keyword ?o
      FILTER STRSTARTS(STR(?s), 'file:') MINUS { ?s rdfs:label ?o } }"""
    assert client.query(asked)
    folder.settings.write_text('[[rule]]\nmatch = "**"\nvalues = false\n')
    client.crawl(root)
    assert not client.query(asked)


def test_a_long_history_is_cut_to_its_newest_versions(client, write):
    for number in range(23):
        root = write({"a.bin": b"\0" * (number + 1)})
        os.utime(root / "a.bin", (1000 + number, 1000 + number))
        client.crawl(root)
    for _ in ("present", "deleted"):
        profile = client.show("a.bin")
        assert [version.size for version in profile.versions] == list(range(23, 3, -1))
        assert (profile.more, profile.version_count, profile.total_size) == (["versions"], 23, 276)
        (root / "a.bin").unlink(missing_ok=True)
        client.crawl(write({"other.bin": b"\1"}))
