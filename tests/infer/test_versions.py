from contextlib import closing
from datetime import timedelta

import pytest
from click.testing import CliRunner
from pyoxigraph import NamedNode

import kg
from kg.cli import kg as command_line
from kg.infer.measures.versions.series import member_of
from kg.rdf.terms import moment
from kg.services import Services

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]

BASE, WIDER, NARROWER = "a,b,c\n1,x,2\n", "a,b,c,d\n1,x,2,y\n", "a,b\n1,x\n"


def numbers(client, dataset):
    return [version.semantic_version for version in client.versions(dataset)]


def series(client):
    query = "SELECT * { ?d rdfs:label ?name ; kg:semanticVersion ?n ; dcat:previousVersion/rdfs:label ?before }"
    return {row["name"]: (row["before"], row["n"]) for row in client.query(query)}


def push(client, tmp_path, turtle):
    prefixes = "@prefix kg: <https://w3id.org/lake-kg#> . @prefix dct: <http://purl.org/dc/terms/> . "
    (tmp_path / "said.ttl").write_text(prefixes + turtle)
    client.push(tmp_path / "said.ttl")


def test_changes_in_place_are_numbered_by_what_they_do_to_readers(client, write, folder):
    for content in (BASE, BASE + "3,z,4\n", WIDER, "a,name,c,d\n1.5,x,2,y\n"):
        client.crawl(write({"t.csv": content}))
    assert numbers(client, "t.csv") == ["2.0.0", "1.1.0", "1.0.1", "1.0.0"]
    query = "SELECT ?c { ?v kg:semanticVersion '2.0.0' ; kg:versionLink [ kg:breaking true ; kg:schemaChange ?c ] }"
    assert {row["c"] for row in client.query(query)} == {"retyped a from integer to decimal", "renamed from b to name"}
    assert not client.diff("t.csv@1.0.0", "t.csv@1.1.0").breaking

    def run(*words):
        return CliRunner().invoke(command_line, ["--store", str(folder.path), *words]).output

    assert "stable" in run("versions", "t.csv", "--stable", "1.0.1")
    shown = run("diff", "t.csv@stable", "t.csv")
    assert "t.csv 1.0.1 (stable) -> t.csv 2.0.0" in shown
    assert "This breaks readers." in shown
    client.mark_stable("t.csv@stable", False)
    with pytest.raises(kg.NotFound, match="no version 'stable'"):
        client.diff("t.csv@stable")


@pytest.mark.parametrize("arrival_first", [False, True])
def test_a_moved_file_keeps_its_history_and_annotations(client, write, tmp_path, arrival_first):
    for content in (BASE, WIDER):
        root = write({"in/t.csv": content, "keep.txt": "x"})
        client.crawl(root)
    old, new = (root / "in/t.csv").as_uri(), (root / "out/u.csv").as_uri()
    push(client, tmp_path, f'<{old}> kg:facet [ kg:key "k" ; kg:value "v" ] . <{old}#column=b> dct:description "B" .')
    steps = [(root / "in/t.csv").unlink, lambda: write({"out/u.csv": WIDER})]
    for step in reversed(steps) if arrival_first else steps:
        step()
        client.crawl(root)
    assert client.query(
        f'ASK {{ <{new}> dct:replaces <{old}> ; kg:facet/kg:value "v" ; kg:column/dct:description "B" }}'
    )
    client.crawl(write({"out/u.csv": NARROWER}))
    assert numbers(client, "u.csv") == ["2.0.0", "1.1.0", "1.1.0", "1.0.0"]


def test_a_file_that_moves_back_replaces_its_other_place_and_makes_no_cycle(client, write):
    root = write({"a.csv": BASE})
    client.crawl(root)
    for source, target in ("ab", "ba"):
        (root / f"{source}.csv").rename(root / f"{target}.csv")
        client.crawl(root)
    rows = client.query("SELECT ?new ?old { [ rdfs:label ?new ] dct:replaces [ rdfs:label ?old ] }")
    assert [(row["new"], row["old"]) for row in rows] == [("a.csv", "b.csv")]


def test_an_old_copy_is_no_move_and_twins_pair_off_by_name(client, write):
    root = write({"a.csv": BASE, "backup/a.csv": BASE, "x/one.csv": WIDER, "x/two.csv": WIDER})
    client.crawl(root)
    (root / "a.csv").unlink()
    (root / "x").rename(root / "y")
    client.crawl(root)
    rows = client.query("SELECT ?new ?old { [ kg:path ?new ] dct:replaces [ kg:path ?old ] }")
    assert {(row["new"], row["old"]) for row in rows} == {("y/one.csv", "x/one.csv"), ("y/two.csv", "x/two.csv")}


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 3, 0, 1)])
def test_a_series_and_its_branch_are_the_same_in_any_order(client, write, order):
    files = [("s.csv", BASE), ("s_v2.csv", WIDER), ("s_v10.csv", NARROWER), ("s_v2_eu.csv", WIDER + "5,e,6,u\n")]
    for at in order:
        root = write(dict([files[at]]))
        client.crawl(root)
    assert series(client) == {
        "s_v2.csv": ("s.csv", "1.1.0"),
        "s_v10.csv": ("s_v2.csv", "2.0.0"),
        "s_v2_eu.csv": ("s_v2.csv", "1.1.1+eu"),
    }
    assert [str(change) for change in client.diff("s_v10.csv").changes] == ["removed c", "removed d"]
    (root / "s_v2.csv").unlink()
    client.crawl(root)
    assert series(client) == {"s_v10.csv": ("s.csv", "2.0.0"), "s_v2_eu.csv": ("s.csv", "1.1.0+eu")}


def test_snapshots_form_a_chain_where_schemas_agree_and_bare_numbers_do_not(client, write):
    files = {f"m_2024-{month:02}.csv": f"{BASE}{month},y,3\n" for month in (1, 2, 3)}
    client.crawl(write(files | {"m_2024-04.csv": "p,q\n1,2\n", "t1.csv": BASE, "t2.csv": WIDER}))
    assert series(client) == {"m_2024-02.csv": ("m_2024-01.csv", "1.0.1"), "m_2024-03.csv": ("m_2024-02.csv", "1.0.2")}
    client.crawl(write({"m_2024-01.csv": WIDER}))
    assert series(client)["m_2024-03.csv"] == ("m_2024-02.csv", "2.0.1")


def test_later_versions_count_on_from_a_pushed_number(client, write, tmp_path):
    for content in (BASE, WIDER):
        client.crawl(write({"t.csv": content}))
    push(client, tmp_path, f'<{client.versions("t.csv")[1].iri}> kg:semanticVersion "4.2.0" .')
    assert numbers(client, "t.csv") == ["4.3.0", "4.2.0"]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("SalesV1.csv", "SalesV2.parquet"),
        ("s-v1.9.csv.gz", "s-v1.10.csv.gz"),
        ("2024-01-31/s.csv", "2024-02-01/s.csv"),
        ("s_20240131T0900.csv", "s_20240131T1000.csv"),
        ("db.sqlite#table=s_v1", "db.sqlite#table=s_v2"),
    ],
)
def test_names_give_a_family_and_an_order(earlier, later):
    one, other = (member_of(NamedNode(f"file:///lake/{name}")) for name in (earlier, later))
    assert one.family == other.family
    assert "" < one.rank < other.rank


def moves(client):
    rows = client.query("SELECT ?new ?old { [ kg:path ?new ] dct:replaces [ kg:path ?old ] }")
    return {(row["new"], row["old"]) for row in rows}


def test_a_renamed_file_is_followed_rather_than_its_backup(client, write):
    root = write({"a.csv": BASE})
    client.crawl(root)
    (root / "a.csv").unlink()
    client.crawl(write({"b.csv": BASE, "Backup/a.csv": BASE}))
    assert moves(client) == {("b.csv", "a.csv")}


def test_a_copy_that_lay_long_beside_its_original_is_no_move(client, write, monkeypatch):
    client.crawl(write({"a.csv": BASE}))
    with monkeypatch.context() as earlier:
        earlier.setattr("kg.store.graph.log_entry.moment", lambda now: moment(now - timedelta(days=9)))
        root = write({"mirror/a.csv": BASE})
        client.crawl(root)
    (root / "a.csv").unlink()
    client.crawl(root)
    assert not moves(client)


def test_a_copy_older_than_the_event_log_is_no_move(folder, write):
    with kg.connect(folder.path) as client:
        client.crawl(write({"a.csv": BASE}))
        client.crawl(root := write({"mirror/a.csv": BASE}))
    with closing(Services(folder)) as store:
        store.writer.expire_events(store.log.last)
    (root / "a.csv").unlink()
    with kg.connect(folder.path) as client:
        client.crawl(root)
        assert not moves(client)


def test_a_move_is_explained_and_stays_rejected_until_that_is_lifted(client, write):
    root = write({"a.csv": BASE})
    client.crawl(root)
    (root / "a.csv").rename(root / "b.csv")
    client.crawl(root)
    fact = "b.csv", "dct:replaces", (root / "a.csv").as_uri()
    assert client.why(*fact)[0].explanation.rule == "moved-file"
    client.reject(*fact)
    client.crawl(write({"c.csv": WIDER}))
    assert (moves(client), numbers(client, "b.csv")) == (set(), ["1.0.0"])
    client.unreject(*fact)
    assert moves(client) == {("b.csv", "a.csv")}


def test_a_series_link_is_explained_and_stays_rejected_until_that_is_lifted(client, write):
    client.crawl(write({"s_v1.csv": BASE, "s_v2.csv": NARROWER}))
    reasons = {fact.predicate: fact.explanation for fact in client.why("s_v2.csv")}
    assert "they share 2 of their 3 and 2 columns" in reasons["dcat:previousVersion"].evidence
    assert "removed c, which breaks readers" in reasons["kg:semanticVersion"].evidence
    assert all(reasons.values())
    assert not {"kg:versionLink", "kg:similarityLink"} & reasons.keys()
    client.reject("s_v2.csv", "dcat:previousVersion", "s_v1.csv")
    client.crawl(write({"s_v2.csv": WIDER}))
    assert not client.query("ASK { ?d a kg:Dataset ; kg:semanticVersion|dcat:previousVersion ?x }")
    client.unreject("s_v2.csv", "dcat:previousVersion", "s_v1.csv")
    assert series(client) == {"s_v2.csv": ("s_v1.csv", "1.1.0")}


def test_versions_can_be_switched_off_and_on(client, write, folder):
    root = write({"s_v1.csv": BASE, "s_v2.csv": WIDER})
    client.crawl(root)
    folder.settings.write_text('[[rule]]\nmatch = "**"\ninfer = { versions = false }')
    client.crawl(root)
    assert not client.query("ASK { ?d kg:semanticVersion|kg:versionLink|dcat:previousVersion ?x }")
    folder.settings.write_text("")
    client.crawl(root)
    assert series(client) == {"s_v2.csv": ("s_v1.csv", "1.1.0")}
    assert client.query("ASK { ?d kg:path 's_v1.csv' ; kg:current/kg:semanticVersion '1.0.0' }")
