"""Owners and status: where they are inherited, where they show, and who may set and see them."""

import json

import pytest

import kg

pytestmark = pytest.mark.slow
NAMES = ("sea/north/tides_a.csv", "sea/north/tides_b.csv", "sea/tides_c.csv", "seaside/huts.csv")


@pytest.fixture
def root(client, write, read_here):
    made = write({name: f"hour,height\n{n},{n}.5\n" for n, name in enumerate(NAMES)})
    client.crawl(made)
    return made


def found(client, text):
    return [hit.name for hit in client.search(f"kind:dataset {text}").results]


def report_run(http, root, job, day, source):
    event = {
        "eventTime": f"2001-01-0{day}T00:00:00Z",
        "eventType": "COMPLETE",
        "producer": "https://tools.example/scheduler",
        "run": {"runId": f"{job}-{day}"},
        "job": {"namespace": "jobs", "name": job},
        "inputs": [{"namespace": "file", "name": str(root / source)}],
        "outputs": [{"namespace": "file", "name": str(root / NAMES[3])}],
    }
    http.post("/api/v1/lineage", json=event).raise_for_status()


def test_the_nearest_owner_and_status_hold_and_filters_find_them(client, root):
    client.tag(str(root / "sea"), owners="Harbour office <desk@example.org>", status="certified")
    client.tag("tides_b.csv", owners="Pilots", status="deprecated", successor="tides_c.csv")
    inherited = client.show("tides_a.csv").stewardship
    assert ([each.contact for each in inherited.owners], inherited.status) == (["desk@example.org"], "certified")
    assert inherited.owners_from == (root / "sea").as_uri()
    for text in ('owner:"harbour OFFICE"', "owner:desk@example.org", "status:certified"):
        assert found(client, text) == ["tides_a.csv", "tides_c.csv"]
    assert found(client, "owner:pilots status:deprecated") == ["tides_b.csv"]
    assert client.search("tides_b").results[0].stewardship.successor.name == "sea/tides_c.csv"

    client.tag("tides_b.csv", remove_owners="pilots", remove_status=True)
    assert client.show("tides_b.csv").stewardship == inherited


def test_certified_tables_rise_and_deprecated_ones_sink(client, root):
    first, middle, last = found(client, "tides")
    client.tag(first, status="deprecated")
    client.tag(last, status="certified")
    assert found(client, "tides") == [last, middle, first]


def test_deprecated_data_is_unfit_and_names_who_still_reads_it(client, root, serve, command):
    http = serve()
    for job, day, source in (("stays", 1, NAMES[0]), ("leaves", 1, NAMES[0]), ("leaves", 2, NAMES[1])):
        report_run(http, root, job, day, source)
    client.tag("huts.csv", owners="Wardens")
    client.tag("tides_a.csv", status="deprecated", successor="tides_b.csv", owners="Pilots")
    assert [(each.name, each.owners[0].name) for each in client.readers("tides_a.csv")] == [("stays", "Wardens")]
    held = {node.path: node.stewardship.remarks for node in client.lineage("huts.csv").nodes}
    assert held[NAMES[0]] == [f"deprecated: use {NAMES[1]}", "owned by Pilots"]
    verdict = command("advise", "fit", "tides_a.csv")
    assert verdict.returncode == 3 and "still read by stays" in " ".join(verdict.stdout.split())


def test_what_cannot_be_meant_is_refused(client, root):
    client.tag("tides_a.csv", status="deprecated", successor="tides_b.csv")
    for cause, notes in {
        "certified or deprecated": {"status": "gold"},
        "only deprecated data": {"successor": "huts.csv"},
        "its own successor": {"status": "deprecated", "successor": "tides_a.csv"},
        "no owner or status of its own": {"column": "hour", "owners": "Pilots"},
        "name is empty": {"owners": " "},
    }.items():
        with pytest.raises(kg.BadInput, match=cause):
            client.tag("tides_b.csv", **notes)


def test_every_hit_is_tagged_but_not_in_a_dry_run(client, root, command):
    planned = json.loads(command("tag", "--search", "tides", "--owner", "Pilots", "--dry-run", "--json").stdout)
    assert [each["name"] for each in planned["results"]] == list(NAMES[:3])
    assert not found(client, "owner:Pilots") and not client.note_changes("tides_a.csv").results
    client.tag("tides_c.csv", owners="Pilots")
    done = client.tag_hits("tides", owners="pilots")
    assert (len(done), done.unchanged, len(found(client, "owner:Pilots"))) == (2, 1, 3)
    assert not client.tag_hits("tides huts", keywords="partly").results
    client.tag_hits("tides", column="HEIGHT", description="In metres")
    assert client.show("tides_b.csv").columns[1].description == "In metres"


def test_a_hit_that_may_not_be_written_stops_all_and_changes_name_their_user(client, root, serve):
    client.create_catalog("north", root / "sea/north")
    client.tag(str(root / "sea"), owners="Outer office")
    url, token = str(serve().base_url), client.create_token("clerk", write="north", read="default")
    with kg.connect(url, token=token) as clerk:
        with pytest.raises(kg.Forbidden, match="tides_c"):
            clerk.tag_hits("tides", keywords="wet")
        assert not clerk.show("tides_a.csv").keywords and not clerk.show("tides_a.csv").owners
        for text in ("Local", "UTC"):
            clerk.tag("tides_a.csv", column="hour", description=text)
        clerk.tag("tides_a.csv", owners="Pilots <vhf 12>")
        assert [(each.user, each.column, each.note, each.action) for each in clerk.note_changes("tides_a.csv")] == [
            ("clerk", None, "owners", "added"),
            ("clerk", "hour", "description", "changed"),
            ("clerk", "hour", "description", "added"),
        ]


def test_a_dataset_lists_the_changes_of_the_notes_that_it_inherits(client, root, serve):
    server, north = serve(), root / "sea/north"
    client.tag(str(root / "sea"), owners="Outer office", description="Salt")
    client.tag(str(north), owners="Pilots", status="certified")
    client.tag("tides_b.csv", status="deprecated")

    def changes(name):
        return [(each.note, each.inherited_from) for each in client.note_changes(name)]

    assert changes("tides_b.csv") == [("status", None), ("owners", north.as_uri())]
    assert changes("tides_c.csv") == [("owners", north.parent.as_uri())]
    page = server.get("/dataset", params={"iri": (north / "tides_a.csv").as_uri()}).text
    assert "north</a>" in page.partition("added status, inherited")[2].partition("</li>")[0]


def test_a_pushed_status_is_marked_on_its_page(client, serve, write, read_here):
    server = serve()
    client.crawl(root := write({"kilns.csv": "n\n1\n"}))
    client.tag("kilns.csv", status="certified")
    page = server.get("/dataset", params={"iri": (root / "kilns.csv").as_uri()}).text
    assert 'aria-label="pushed"' in page.partition("<dt>Status</dt>")[2].partition("</dd>")[0]
