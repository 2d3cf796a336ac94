"""A part file, a partition or a wildcard over them names its feed."""

import pytest

from kg.model.errors import BadInput, NotFound
from kg.rdf.globs import overlap

pytestmark = pytest.mark.usefixtures("read_here")


@pytest.fixture
def lake(client, write):
    files = {f"raw/orders/year=2031/day={n}/part-0.csv": f"order_no,size\n{n},4\n" for n in (1, 2, 3)}
    client.crawl(root := write(files | {"raw/orders/README.md": "# Orders\n", "raw/shops.csv": "shop\nx\n"}))
    return root


@pytest.mark.parametrize(
    "name",
    [
        "year=2031/day=2/part-0.csv",
        "year=2031/day=9/part-0.csv",
        "year=2031/day=2",
        "year=2031",
        "year=2031/day=[12]",
        "*/*/*.csv",
        "**/*.csv",
        "year=2031/day={1,2}/*",
    ],
)
def test_every_spelling_of_a_part_gives_the_feed(client, lake, name):
    feed = lake / "raw/orders"
    spellings = [feed / name, (feed / name).as_uri(), f"raw/orders/{name}", f"orders/{name}"]

    assert {client.show(each).iri for each in spellings} == {feed.as_uri()}


def test_the_end_of_a_parts_path_is_enough(client, lake):
    assert client.show("year=2031/day=2/part-0.csv").iri == (lake / "raw/orders").as_uri()


def test_other_names_do_not_pass_for_parts(client, lake, monkeypatch):
    assert client.show(lake / "raw/orders/README.md").path == "raw/orders/README.md"
    for name in ("nothing.csv", "raw/orders/notes.txt", lake / "raw/orders/misc", lake / "raw/other/part-0.csv"):
        with pytest.raises(NotFound):
            client.show(name)
    monkeypatch.chdir(lake / "raw/orders/year=2031/day=1")
    assert client.show("shops.csv").path == "raw/shops.csv"
    assert client.show("part-0.csv").path == "raw/orders"


def test_the_notes_of_a_part_never_pass_for_those_of_its_feed(client, lake, monkeypatch):
    monkeypatch.chdir(lake.parent)
    for name in ("year=2031/day=2", "year=2031/day=9", "year=2031/day=2/part-0.csv", "year=2031/day=[12]"):
        for spelling in (f"{lake.name}/raw/orders/{name}", lake / "raw/orders" / name, f"orders/{name}"):
            with pytest.raises(BadInput, match=r"files of the feed raw/orders|only a Dataset or a folder has a status"):
                client.tag(spelling, status="deprecated", description="A bad day")
    with pytest.raises(BadInput, match="files of the feed"):
        client.import_notes(b"dataset,description\norders/year=2031/day=2,A bad day\n")
    day = f"{lake.name}/raw/orders/year=2031/day=2"
    client.tag(day, description="A bad day")
    assert [row["d"] for row in client.query('SELECT ?d { ?d a kg:DataUnit; dct:description "A bad day" }')]
    assert (client.show("orders").description, client.show("orders").stewardship.status) == (None, None)
    assert "whole feed" in client.tag(day, column="size", description="In boxes").warnings[0]
    for whole in ("orders", f"{lake.name}/raw/orders/", lake / "raw/orders"):
        assert client.tag(whole, keywords="sales").tagged == "raw/orders"


def test_a_partition_is_no_successor(client, lake, write):
    client.crawl(write({"old.csv": "n\n1\n"}))
    for name in ("orders/year=2031/day=2", lake / "raw/orders/year=2031/day=2/part-0.csv"):
        with pytest.raises(BadInput, match="a successor is a whole Dataset"):
            client.tag("old.csv", status="deprecated", successor=name)
    client.tag("old.csv", status="deprecated", successor="orders")
    assert client.show("old.csv").stewardship.successor.name == "raw/orders"


def test_a_part_gives_the_versions_of_its_feed(client, lake, write):
    part = lake / "raw/orders/year=2031/day=2/part-0.csv"
    client.crawl(write({"raw/orders/year=2031/day=4/part-0.csv": "order_no,size\n4,4\n"}))

    first = client.versions(part).results[-1]
    assert client.mark_stable(f"{part}@{first.iri.rpartition('=')[2]}").iri == first.iri


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("visits_2031-01-*.csv", True),
        ("*.csv", True),
        ("*_2031-01-05.csv", True),
        ("*", True),
        ("*_orders.csv", False),
        ("clicks_*.csv", False),
        ("*.json", False),
        ("*/*.csv", False),
    ],
)
def test_a_wildcard_meets_the_pattern_of_the_files_that_it_speaks_of(path, expected):
    assert overlap(path.split("/"), ["visits_[0-9]*.csv"]) is expected
