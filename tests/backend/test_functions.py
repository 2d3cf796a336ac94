"""SPARQL reads frequent values, histograms, statistics and bags of words, and finds the IRI of a location."""

import sqlite3
import statistics
from contextlib import closing

import pytest

WEIGHTS = [n * n % 97 for n in range(40)]
TABLE = "breed,weight,price,day,seen\n" + "".join(
    f"{'suri' if n % 4 else 'huacaya'},{weight},{n / 2},2024-03-0{n % 3 + 1},2024-03-01T00:{n:02}:00Z\n"
    for n, weight in enumerate(WEIGHTS)
)


@pytest.fixture
def root(client, write, read_here):
    parts = {f"sales/day={day}/part-0.csv": "sku,n\na,1\nb,2\n" for day in ("2024-01-01", "2024-01-02")}
    root = write({"herd a.csv": TABLE, "note.txt": "Wool is wool, and wool is not hay.", **parts})
    client.crawl(root)
    return root


def rows(client, name, **parameters):
    return [tuple(row.values()) for row in client.query(name, **parameters)]


def value(client, expression):
    return rows(client, f"SELECT ({expression} AS ?value) {{}}")[0][0]


def test_values_and_words_are_listed_and_looked_up(client, root):
    assert rows(client, "frequent-values", dataset="herd a.csv")[:2] == [
        ("breed", "suri", 30),
        ("breed", "huacaya", 10),
    ]
    assert rows(client, "columns-with-value", value="huacaya") == [("herd a.csv", "breed", 10)]
    assert [row[:2] for row in rows(client, "documents-with-word", word="Wool")] == [("note.txt", 3)]
    assert value(client, 'kg:valueAt(kg:locationIri("note.txt"), 1)') == "wool"
    for unknown in ('kg:countOf("[[1", "a")', "kg:countAt('[[\"a\", 1]]', 0)", "kg:mean(1)", "kg:binEnd(<urn:a>)"):
        assert value(client, unknown) is None


def test_statistics_and_bins_agree_with_the_rows(client, root):
    dataset = (root / "herd a.csv").as_uri()
    name, *figures, estimated = rows(client, "column-statistics", dataset=dataset)[0]
    exact = statistics.mean(WEIGHTS), statistics.stdev(WEIGHTS), *statistics.quantiles(WEIGHTS, method="inclusive")
    assert (name, figures, estimated) == ("weight", pytest.approx(exact), False)
    weights, prices, days, seen = (
        rows(client, "column-histogram", dataset=dataset, column=column)
        for column in ("weight", "price", "day", "seen")
    )
    assert [count for *_, count in weights] == [sum(low <= n <= high for n in WEIGHTS) for low, high, _ in weights]
    assert (len(weights), list(map(float, prices[0]))) == (10, [0, 1.95, 4])
    assert [(start.day, end.day, count) for start, end, count in days] == [(1, 1, 14), (2, 2, 13), (3, 3, 13)]
    assert (seen[0][1].minute, seen[0][1].second, seen[-1][1].minute) == (3, 54, 39)


def test_a_location_is_found_as_it_is_typed(client, root):
    partition = (root / "sales").as_uri() + "/day%3D2024-01-01"
    (root.parent / "shortcut").symlink_to(root)
    for start in (f"{root}/", f"file://{root}/", f"{root.parent}/shortcut/", "", "./"):
        assert value(client, f'kg:locationIri("{start}sales/day=2024-01-01/")') == partition
    assert value(client, 'kg:locationIri("s3a://bucket/day=X/a b.csv")') == "s3://bucket/day%3DX/a%20b.csv"
    assert value(client, 'kg:locationIri("nowhere.csv")') is None
    assert rows(client, "facts-at-location", location="nowhere.csv") == []
    assert {row[0] for row in rows(client, "facts-at-location", location="sales/day=2024-01-01")} == {partition}


def test_a_table_is_found_by_its_printed_path_and_a_file_may_have_a_hash_in_its_name(client, write, read_here):
    root = write({"no#1.csv": "a b\n1\n", "old.db#2.csv": "a\n1\n"})
    for name, tables in (("farm#2.db", ("Herd", "Hay #3")), ("one.db", ("Barn",))):
        with closing(sqlite3.connect(root / name)) as database:
            database.executescript("".join(f'CREATE TABLE "{table}" ("head count" INT);' for table in tables))
    client.crawl(root)
    for typed, iri in {
        "farm#2.db#Herd": "farm%232.db#table=Herd",
        "farm#2.db#table=Herd": "farm%232.db#table=Herd",
        "farm#2.db#Hay #3&column=head count": "farm%232.db#table=Hay%20%233&column=head%20count",
        "one.db#Barn": "one.db",
        "one.db#column=head count": "one.db#column=head%20count",
        "no#1.csv": "no%231.csv",
        "old.db#2.csv": "old.db%232.csv",
    }.items():
        for text in (typed, f"{root}/{typed}", f"file://{root}/{typed}", f"{root.as_uri()}/{iri}"):
            assert value(client, f'kg:locationIri("{text}")') == f"{root.as_uri()}/{iri}", text
    assert rows(client, "facts-at-location", location=f"{root}/farm#2.db#Herd")
    assert value(client, 'kg:locationIri("s3://b/new.xlsx#Sheet 1")') == "s3://b/new.xlsx#table=Sheet%201"
    assert value(client, 'kg:locationIri("https://zoo.example/terms#Cod")') == "https://zoo.example/terms#Cod"
    assert value(client, 'kg:locationIri("/nowhere/no#2.csv")') == "file:///nowhere/no%232.csv"


def test_an_update_can_call_them(client, root):
    client.update('INSERT { ?d dcat:keyword ?word } WHERE { BIND(kg:locationIri("herd a.csv") AS ?d) '
                  'BIND(kg:valueAt(kg:locationIri("note.txt"), 1) AS ?word) }')  # fmt: skip
    assert client.show("herd a.csv").keywords == ["wool"]


def test_they_tell_nothing_of_a_catalog_that_the_caller_cannot_read(serve, client, write, read_here):
    root = write({"closed/herd.csv": TABLE, "open/herd.csv": TABLE + "suri,1,1,2024-03-01,\n"})
    (root.parent / "shortcut").symlink_to(root)
    http = serve()
    for name in ("closed", "open"):
        client.create_catalog(name, root / name)
    client.crawl(root)
    token = client.create_token("visitor", read="open")

    def answers(name):
        column = f"<{(root / name).as_uri()}/herd.csv#column=weight>"
        calls = [f"kg:{call}({column}, 1)" for call in ("valueAt", "countAt", "binCount", "binStart", "quartile")]
        calls += [f"kg:mean({column})", f'kg:locationIri("{name}/herd.csv")']
        calls += [f'kg:locationIri("{root.parent}/shortcut/{name}/herd.csv")']
        query = f"SELECT {' '.join(f'({call} AS ?v{n})' for n, call in enumerate(calls))} {{}}"
        reply = http.get("/sparql", params={"query": query}, auth=("", token)).raise_for_status()
        return {variable: term["value"] for variable, term in reply.json()["results"]["bindings"][0].items()}

    assert len(answers("open")) == 8
    assert answers("closed") == {"v7": (root.parent / "shortcut/closed/herd.csv").as_uri()}
