"""All that is known of a place follows it, once, whatever happens on the way."""

import io
import json
import shutil
import signal
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest
from pyoxigraph import NamedNode

import kg
from kg.model.errors import BadInput, Conflict, Forbidden, NotFound
from kg.rdf import vocabulary
from kg.rdf.ids import id_of
from kg.rdf.vocabulary import DCT
from tests.ingest.places.conftest import s3, s3_server  # noqa: F401

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]
ROWS = "".join(f"c{n * 7919},kind{n % 7}\n" for n in range(60))
PREFIXES = "".join(f"PREFIX {name}: <{iri}> " for name, iri in vocabulary.PREFIXES.items())
NOTES = """<hr/pay%20%231.csv#column=band> dct:description "Pay band" ; kg:datatype xsd:token .
    <shop/orders.csv> dcat:keyword "walnut" ; kg:facet [ kg:key "tier" ; kg:value "gold" ] .
    <shop> kg:facet [ kg:key "team" ; kg:value "sales" ] ."""
PAY = "hr/pay #1.csv"
TABLES = "SELECT name FROM sqlite_schema WHERE type = 'table'"


def archive():
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as made:
        made.writestr(zipfile.ZipInfo("in/a.csv"), "a,b\n1,2\n")
    return packed.getvalue()


FILES = {
    PAY: "staff,band\n1,a\n2,b\n",
    "shop/customers.csv": "customer_id,kind\n" + ROWS,
    "shop/copy.csv": "customer_id,kind\n" + ROWS,
    "shop/orders.csv": "customer_id,sort\n" + ROWS + "c0,x\n",
    "shop/sales_v1.csv": "item,price\n1,2\n",
    "shop/sales_v2.csv": "item,price\n1,3\n",
    "docs/readme.txt": "The quince harvest is weighed on Mondays.",
    "packed.zip": archive(),
    **{f"visits/dt=2031-01-0{day}/part-0.csv": f"page,hits\np{day},{day}\n" for day in (1, 2, 3)},
}


def run_event(number, read, written):
    named = [[{"namespace": "file", "name": str(path)}] for path in (read, written)]
    event = {"eventType": "COMPLETE", "eventTime": f"2040-01-0{number}T00:00:00Z", "producer": "urn:x:test"}
    event |= {"run": {"runId": f"00000000-0000-4000-8000-00000000000{number}"}, "job": {"namespace": "n", "name": "j"}}
    return json.dumps(event | {"inputs": named[0], "outputs": named[1]})


def fill(client, write):
    old = write(FILES)
    client.create_catalog("hr", old / "hr")
    client.crawl(old)
    client.crawl(write({"shop/orders.csv": FILES["shop/orders.csv"] + "c0,y\n"}))
    (notes := old.parent / "notes.ttl").write_text(f"@base <{old.as_uri()}/> .\n{PREFIXES}{NOTES}")
    client.push(notes)
    client.push(run_event(1, old / PAY, old / "report.csv"))
    client.reject("copy.csv", "kg:similarTo", str(old / "shop/customers.csv"))
    return old


@pytest.fixture
def old(client, write):
    return fill(client, write)


def moved(old, name="mounted é"):
    """Copy, so that every file has another time."""
    new = shutil.copytree(old, old.with_name(name), copy_function=shutil.copy)
    shutil.rmtree(old)
    return new


def facts(client, root):
    """Every statement with its graph, with the root's name taken out."""
    client.export(output := io.BytesIO())
    text, iri = output.getvalue().decode(), root if isinstance(root, str) else root.as_uri()
    lines = text.replace(iri, "ROOT").replace(quote(iri, safe=""), "ROOT").splitlines()
    return {line for line in lines if line.endswith((":extracted> .", ":pushed> .", ":inferred> .", ":measured> ."))}


def news(client, act):
    cursor = client.events(limit=1000).cursor
    act()
    return [event.type for event in client.events(cursor, limit=1000).results]


def current(client):
    return sorted(row["path"] for row in client.query("SELECT ?path { ?d kg:path ?path ; kg:current ?o }"))


def catalog_of(client, name):
    return client.query(f"SELECT ?c {{ <{client.show(name).iri}> kg:catalog/rdfs:label ?c }}")[0]["c"]


def test_everything_follows_and_the_next_crawl_finds_nothing_new(client, old, folder):
    before, new = facts(client, old), moved(old)
    assert news(client, lambda: client.move(old, new)) == ["catalog.changed", "location.moved"]
    assert facts(client, new) == before
    assert [hit.path for hit in client.search("quince").results] == ["docs/readme.txt"]
    assert [each.directories for each in client.catalogs().results if each.name == "hr"] == [[f"{new.as_uri()}/hr"]]
    assert news(client, lambda: client.crawl(new)) == []
    assert facts(client, new) == before
    assert client.check().faults == 0
    client.export(output := io.BytesIO())
    assert old.as_uri().encode() not in output.getvalue()
    with closing(sqlite3.connect(folder.path / "sidecar.sqlite")) as state:
        rows = (row for (table,) in state.execute(TABLES).fetchall() for row in state.execute(f"SELECT * FROM {table}"))
        assert [row for row in rows if old.as_uri() in repr(row)] == []


def test_feeds_that_share_a_folder_and_full_copies_stay_as_they_were(client, write):
    def days(numbers):
        rows = {day: "".join(f"k{day}x{n},{n}\n" for n in range(30)) for day in numbers}
        files = {f"web/{name}_2031-01-{day:02}.csv": f"{name}_id,n\n{rows[day]}" for name in "ab" for day in numbers}
        return files | {f"web/all_2031-01-{day:02}.csv": f"id,kind\n{ROWS}z{day},x\n" for day in numbers}

    client.crawl(old := write(days(range(1, 4))))
    client.tag("a_2031-01-02.csv", description="A short day")
    client.crawl(write(days(range(4, 10))))
    before, new = facts(client, old), moved(old)
    client.move(old, new)
    assert news(client, lambda: client.crawl(new)) == []
    assert facts(client, new) == before
    client.push(run_event(1, old / "web/a_2031-01-02.csv", old / "web/b_2031-01-09.csv"))
    assert client.show(old / "web/a_2031-01-02.csv").path == "web/a_*.csv"
    assert not any(old.as_uri() in line for line in facts(client, new))
    assert client.check().faults == 0


def test_a_mount_point_is_known_at_its_new_place(client, write, monkeypatch):
    monkeypatch.setattr("os.path.ismount", lambda path: Path(path).name == "disk" and any(Path(path).iterdir()))
    client.crawl(old := write({"disk/a.csv": "x\n1\n", "b.csv": "y\n2\n"}))
    client.move(old, new := old.rename(old.with_name("new")))
    assert client.crawl(new).files_read == 0
    (new / "disk/a.csv").unlink()
    assert "no longer a mount point" in client.crawl(new).warnings[0]


def test_named_graphs_and_the_properties_of_relationships_follow(client, old, serve):
    server, ends = serve(), [(old / "shop" / name).as_uri() for name in ("orders.csv", "copy.csv")]
    client.push(f"{PREFIXES}<{ends[0]}> rdfs:seeAlso <{ends[1]}> .", graph="urn:x:mine")
    link = {"source": ends[0], "target": ends[1], "type": "dct:relation", "properties": {"why": "audit"}}
    server.post("/api/relationship", json=link).raise_for_status()
    client.move(old, new := moved(old))
    now = [NamedNode(end.replace(old.as_uri(), new.as_uri())) for end in ends]
    assert client.query(f"ASK {{ GRAPH <urn:x:mine> {{ {now[0]} rdfs:seeAlso {now[1]} }} }}")
    for one, other in (now, map(NamedNode, ends)):
        assert "audit" in server.get(f"/api/relationship/id/{id_of(one, NamedNode(DCT.IRI + 'relation'), other)}").text


def test_moving_twice_and_back_keeps_every_name(client, old):
    before, second = facts(client, old), moved(old, "second")
    client.move(old, second)
    client.move(second, third := moved(second, "third"))
    assert {client.show(root / PAY).iri for root in (old, second, third)} == {(third / PAY).as_uri()}
    assert client.show(old / "visits/dt=2031-01-02/part-0.csv").iri == (third / "visits").as_uri()
    client.move(third, moved(third, old.name))
    assert {client.show(root / PAY).iri for root in (old, second, third)} == {(old / PAY).as_uri()}
    assert news(client, lambda: client.crawl(old)) == []
    assert facts(client, old) == before


def test_what_still_names_the_old_place_lands_on_the_new(client, old):
    client.move(old, new := moved(old))
    client.push(run_event(2, old / "shop/orders.csv", old / "hr/fresh.csv"))
    client.push(f'{PREFIXES}<{old.as_uri()}/shop/copy.csv#column=kind> dct:description "Sort" .')
    assert client.push(old.parent / "notes.ttl", replace=True).added == 0
    client.unreject(old / "shop/copy.csv", "kg:similarTo", (old / "shop/customers.csv").as_uri())
    assert not any(old.as_uri() in line or "#rejected" in line for line in facts(client, new))
    assert catalog_of(client, new / "hr/fresh.csv") == "hr"
    assert client.query(f"ASK {{ <{new.as_uri()}/hr/fresh.csv> kg:upstream <{new.as_uri()}/shop/orders.csv> }}")


def test_a_document_is_retracted_with_its_copies(client, old):
    (old / "shop/orders.csv").rename(old / "shop/bought.csv")
    client.crawl(old)
    client.move(old, new := moved(old))
    assert sum("walnut" in line for line in facts(client, new)) == 2
    client.push(old.parent / "notes.ttl", retract=True)
    assert not any(word in line for line in facts(client, new) for word in ("walnut", "Pay band", "gold"))


def test_a_document_that_moved_with_the_lake_goes_by_either_name(client, old):
    (old / ".notes.ttl").write_text(f'{PREFIXES}<shop/copy.csv> dcat:keyword "hazel" .')
    client.push(old / ".notes.ttl")
    client.move(old, new := moved(old))
    assert client.push(new / ".notes.ttl", retract=True).removed == 1


def test_a_file_that_leaves_its_directory_keeps_its_catalog(client, old):
    (old / PAY).rename(old / "shop/pay.csv")
    assert client.move(old / PAY, old / "shop/pay.csv").directories == {f"{old.as_uri()}/shop/pay.csv": "hr"}
    assert client.crawl(old).created == 0
    assert (client.show("pay.csv").path, catalog_of(client, "pay.csv")) == ("shop/pay.csv", "hr")


def test_a_new_file_at_an_old_place_is_a_dataset_of_its_own(client, old, write):
    (old / "docs").rename(old / "hr/docs")
    client.move(old / "docs", old / "hr/docs")
    assert catalog_of(client, old / "docs/readme.txt") == "hr"
    client.crawl(write({"docs/readme.txt": "Medlars come later."}))
    assert client.show(old / "docs/readme.txt").path == "docs/readme.txt"


def test_a_folder_that_leaves_its_root_becomes_one_and_its_copy_is_not_exposed(client, old):
    new = shutil.copytree(old / "hr", old.with_name("people"))
    client.move(old / "hr", new)
    assert client.show(old / PAY).path == "pay #1.csv"
    summary = client.crawl(old)
    assert (summary.created, summary.deleted, client.crawl(new).unchanged) == (0, 0, 1)
    assert "Left out: 1 file of the Catalog hr" in summary.warnings[0]


def test_a_link_may_lie_at_the_old_place(client, old):
    old.symlink_to(new := moved(old))
    assert client.move(old, new).old == old.as_uri()


def test_a_trigger_does_not_fire_again(client, old, write, eventually):
    client.add_trigger("all", "SELECT ?d ?path { ?d kg:path ?path }")
    (old / "shop").rename(old / "store")
    client.move(old / "shop", old / "store")
    client.crawl(write({"late.csv": "x\n1\n"}))
    fired = eventually(lambda: client.events(types=["trigger"]).results)
    assert [event.match["path"] for event in fired] == ["late.csv"]


def test_a_crawl_suggests_the_move_and_a_doubled_lake_is_merged(client, old):
    paths, versions, new = current(client), len(client.versions("orders.csv").results), moved(old)
    (warning,) = client.crawl(new).warnings
    assert f"kg move {old} '{new}'" in warning
    assert not any("ROOT/hr" in line for line in facts(client, new))
    client.tag(new / "shop/orders.csv", keywords=["later"])
    client.tag(new / "shop/copy.csv", column="kind", personal=True)
    client.push(run_event(2, new / "shop/orders.csv", new / "report.csv"))
    assert client.move(old, new).merged == 9
    assert news(client, lambda: client.crawl(new)) == []
    assert current(client) == paths
    assert len(client.versions("orders.csv").results) == versions
    assert len(client.versions(new / "report.csv").results) == 2
    assert client.query('ASK { ?d dcat:keyword "later", "walnut" ; kg:current/^kg:readsFrom ?run }')
    assert not client.query("ASK { ?d kg:similarTo|kg:duplicateOf|kg:joinsWith ?d }")
    assert client.show("copy.csv").columns[1].minimum is None
    assert client.check().faults == 0


def test_other_bytes_at_the_new_place_need_a_word(client, old):
    new = moved(old)
    (new / "shop/copy.csv").write_text("customer_id,kind,more\nc1,a,b\n")
    (new / "visits/dt=2031-01-04").mkdir()
    (new / "visits/dt=2031-01-04/part-0.csv").write_text("page,hits\np4,4\n")
    client.crawl(new)
    with pytest.raises(Conflict, match=r"(?s)shop/copy\.csv, visits.*--overwrite"):
        client.move(old, new)
    client.move(old, new, overwrite=True)
    summary = client.crawl(new)
    assert (summary.created, summary.updated, client.show("visits").rows) == (0, 2, 4)
    assert len(client.versions("copy.csv").results) == 2
    assert client.check().faults == 0


def test_a_move_that_a_crawl_has_seen_is_merged(client, old):
    (old / "hr").rename(old / "people")
    client.crawl(old)
    client.move(old / "hr", old / "people")
    client.crawl(old)
    assert (catalog_of(client, "pay #1.csv"), len(client.versions("pay #1.csv").results)) == ("hr", 1)
    assert client.check().faults == 0


@pytest.mark.parametrize(
    ("text", "folder_name"),
    [
        ('[[rule]]\nmatch = "{old}/shop/*.csv"\nvalues = false', ""),
        ('[crawl]\nignore = ["{old}/**/*.bak"]', ""),
        ('[[rule]]\nmatch = "shop/ord*.csv"\nstatistics = false', "shop"),
        ('[crawl]\nignore = ["shop/secret"]', "shop"),
    ],
)
def test_a_rule_that_would_stop_holding_refuses_the_move_with_its_remedy(client, old, folder, text, folder_name):
    folder.settings.write_text(text := text.format(old=old))
    with pytest.raises(Conflict, match=r"kg\.toml") as refusal:
        client.move(old / folder_name, old.with_name("new"))
    proposal = next(each for each in refusal.value.remedy.split('"') if each.startswith(str(old.with_name("new"))))
    folder.settings.write_text(text.replace(text.split('"')[1], proposal))
    assert client.move(old / folder_name, old.with_name("new")).warnings == []


def test_queries_and_triggers_that_spell_out_the_old_place_are_warned_of(client, old):
    for name, place in (("here", f"{old.as_uri()}/shop/orders.csv"), ("beside", f"{old.as_uri()}-2/orders.csv")):
        client.save_query(name, text := f"SELECT ?size {{ <{place}> kg:current/kg:size ?size }}")
        client.add_trigger(name, text)
    trigger, query = client.move(old, new := old.with_name("new"), dry_run=True).warnings
    assert trigger.startswith("the trigger here names")
    assert query == f"queries/here.rq names {old.as_uri()}; change it to {new.as_uri()}"


def test_relative_rules_hold_and_others_are_warned_of(client, old, folder):
    rules = f'[[rule]]\nmatch = "hr"\nvalues = false\n[[rule]]\nmatch = "{old}/shop"\narea = "harbor"'
    folder.settings.write_text(f'[crawl]\nignore = ["*.bak", "shop/tmp"]\n{rules}')
    (warning,) = client.move(old, old.with_name("new"), dry_run=True).warnings
    assert f'match = "{old.with_name("new")}/shop"' in warning
    assert client.show(PAY).iri == (old / PAY).as_uri()


def test_nonsense_is_refused(client, old):
    client.create_catalog("open", old.with_name("open"), public=True)
    before = facts(client, old)
    for error, words, source, target in (
        (NotFound, "knows nothing", old / "sho", old / "x"),
        (BadInput, "inside", old, old / "shop/x"),
        (BadInput, "same place", old, old),
        (BadInput, "piece of the feed", old / "visits/dt=2031-01-01", old / "x"),
        (BadInput, "in full", old / "packed.zip", old / "shop"),
        (BadInput, "is a file", old / "shop", old / "packed.zip"),
        (BadInput, "database", old, "postgres://db.invalid/x"),
        (Conflict, "would pass from the Catalog 'hr'", old / "hr", old.with_name("open")),
    ):
        with pytest.raises(error, match=words):
            client.move(source, target)
    assert facts(client, old) == before


def test_to_an_object_store_and_back(client, old, s3):  # noqa: F811
    before = facts(client, old)
    for file in filter(Path.is_file, old.rglob("*")):
        s3.put(f"lake/{file.relative_to(old)}", file.read_bytes())
    client.move(old, f"{s3.root}/lake")
    assert news(client, lambda: client.crawl(f"{s3.root}/lake")) == []
    assert client.query('ASK { ?d kg:path "packed.zip" ; kg:current [ kg:storage "s3" ; kg:snapshot ?tag ] }')
    client.move(f"{s3.root}/lake", new := moved(old))
    assert news(client, lambda: client.crawl(new)) == []
    assert facts(client, new) == before


def test_only_an_administrator_moves_by_command_route_or_page(client, old, command, serve):
    done = command("move", old, "new", "--dry-run")
    assert done.stdout.startswith("Would move 11 datasets")
    assert "does not exist" in done.stderr
    tokens = [client.create_token("a", admin=True), client.create_token("w", write=["default", "hr"])]
    server, asked = serve(), {"old": str(old), "new": str(old.with_name("<b>"))}
    with kg.connect(str(server.base_url), token=tokens[1]) as writer, pytest.raises(Forbidden):
        writer.move(**asked)
    page = server.post(
        "/admin/move",
        data=asked | {"action": "move"},
        headers={"Authorization": f"Bearer {tokens[0]}"},
        follow_redirects=True,
    )
    assert "Moved 11 datasets" in page.text
    assert "/%3Cb%3E" in page.text


@pytest.mark.parametrize(
    "function",
    [
        "kg.commit:Committer.commit",
        "kg.admin.moving.job:give_way",
        "kg.admin.moving.job:move_state",
        "kg.admin.moving.job:_Mover._rename_documents",
        "kg.admin.moving.job:_Mover._carry",
        "kg.admin.moving.job:_Mover._rename_nodes",
        "kg.index.indexes:Indexes.rebuild",
        "kg.admin.moving.job:_Mover.run",
    ],
)
@pytest.mark.thorough
def test_a_killed_move_is_finished_by_the_next_command(folder, write, function):
    with kg.connect(folder.path) as client:
        old = fill(client, write)
        paths, new = current(client), moved(old, "moved")
        client.crawl(new)
    words = [sys.executable, Path(__file__).with_name("dying.py"), folder.path, old, "move", function]
    assert subprocess.run(words, timeout=120).returncode == -signal.SIGKILL
    with kg.connect(folder.path) as client:
        lines = facts(client, "nowhere")  # an export shows the store as it lies
        assert not any("/hr/" in line and ":default:" in line for line in lines)
        assert len({line.partition("/hr/")[0] for line in lines if "/hr/" in line.split()[0]}) == 1
        assert current(client) == paths
        assert not any(old.as_uri() in line for line in facts(client, new))
        assert news(client, lambda: client.crawl(new)) == []
        assert client.push(old.parent / "notes.ttl", retract=True).removed == 9
        assert client.check().faults == 0
