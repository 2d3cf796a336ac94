"""A mirror in Oxigraph and in Virtuoso follows the graph, whatever happens to either."""

import shutil

import pytest

import kg
from kg.client.mirror.triplestore import Triplestore
from kg.model.errors import Unavailable
from kg.rdf.ontology import Ontology, shipped

pytestmark = pytest.mark.thorough
TOWNS = "id,town\n" + "".join(f"{n},{'Quillhaven' if n % 2 else 'Oslo'}\n" for n in range(40))
NOTES = "SELECT ?o { GRAPH ?g { <urn:x:a> <urn:x:note> ?o } }"


def note(client, text):
    client.update(f'DELETE WHERE {{ <urn:x:a> <urn:x:note> ?o }}; INSERT DATA {{ <urn:x:a> <urn:x:note> "{text}" }}')


def many(client, count):
    client.push("".join(f'<urn:x:n{n}> <urn:x:note> "note {n}" .' for n in range(count)), name="many")


def catch_up(client, other, **options):
    done = client.mirror(other.url, **options)
    assert client.verify_mirror(other.url, **options).differences == []
    return done


@pytest.fixture
def updates(monkeypatch):
    sent, update = [], Triplestore.update
    monkeypatch.setattr(Triplestore, "update", lambda self, text: (sent.append(text), update(self, text)))
    return sent


def test_it_follows_crawls_notes_moves_and_deletions_without_copying_again(client, other, write, read_here):
    root = write({"towns.csv": TOWNS, "old é.csv": "a,b\n1,2.5\n"})
    client.crawl(root)
    client.tag("towns.csv", description="First")
    assert catch_up(client, other).copied > 1000
    assert "urn:kg:system" not in other.graphs()
    for step in (
        lambda: client.tag("towns.csv", description='A "second"\n\\u0041 text, é 😀'),
        lambda: client.crawl(write({"towns.csv": TOWNS + "40,Bergen\n"})),
        lambda: ((root / "old é.csv").unlink(), client.crawl(root)),
        lambda: client.move(root, root.with_name("elsewhere")),
    ):
        step()
        assert client.verify_mirror(other.url).differences
        done = catch_up(client, other)
        assert done.changes and not done.copied
    assert not other.mentions("lake/towns.csv#column")


def test_a_small_change_is_one_small_request_and_none_is_no_request(client, other, updates):
    many(client, 3000)
    client.mirror(other.url)
    updates.clear()
    client.mirror(other.url)
    assert updates == []
    note(client, "new")
    client.mirror(other.url)
    assert len(updates) == 1 and len(updates[0]) < 5000
    assert other.values(NOTES) == ["new"]


def test_literals_that_a_triplestore_respells_or_refuses_come_and_go(client, other):
    note(client, "kept")
    client.mirror(other.url)
    values = ["true", "0.123456789012345678", "1.2345678901234e6", '"x"@en-GB', '""', "123456789012345678901234"]
    values += ['"P1D"^^xsd:duration', '"NaN"^^xsd:double', '"2024-01-01T10:00:00.1234567+02:00"^^xsd:dateTime']
    values += ['"POINT(1 2)"^^<http://www.opengis.net/ont/geosparql#wktLiteral>', '"INF"^^xsd:double']
    triples = " ".join(f"<urn:x:odd> <urn:x:p{n}> {value} ." for n, value in enumerate(values))
    client.update(f"INSERT DATA {{ {triples} }}")
    done = catch_up(client, other)
    assert (len(done.warnings), client.verify_mirror(other.url).as_text) == ((0, 1), (2, 3))[other.kind == "virtuoso"]
    client.update("DELETE WHERE { <urn:x:odd> ?p ?o }")
    catch_up(client, other)
    assert not other.values("SELECT ?p { GRAPH ?g { <urn:x:odd> ?p ?o } }")


def test_verify_finds_each_kind_of_difference_beyond_the_row_limit_and_replace_mends_it(client, other):
    client.push("<urn:x:a> <urn:x:note> " + ", ".join(map(str, range(700))) + "; <urn:x:size> 1.2345678e0 .")
    catch_up(client, other)
    graph = "urn:kg:graph:default:pushed"
    other.update(f"DELETE DATA {{ GRAPH <{graph}> {{ <urn:x:a> <urn:x:note> 699 }} }}")
    other.update(f"DELETE WHERE {{ GRAPH <{graph}> {{ <urn:x:a> <urn:x:size> ?size }} }}")
    other.update(f"INSERT DATA {{ GRAPH <{graph}> {{ <urn:x:a> <urn:x:size> 1.2345679e0 . <urn:x:b> <urn:x:p> 1 }} }}")
    (found,) = client.verify_mirror(other.url).differences
    assert (found.graph, found.missing, found.extra) == (graph, 2, 2)
    client.mirror(other.url, replace=True)
    assert not client.verify_mirror(other.url).differences


def test_it_touches_no_graph_but_its_own(client, other, tmp_path):
    theirs = "SELECT ?o { GRAPH <urn:x:theirs> { ?s ?p ?o } }"
    other.update('INSERT DATA { GRAPH <urn:x:theirs> { <urn:x:a> <urn:x:note> "theirs" } }')
    client.update('INSERT DATA { GRAPH <urn:x:theirs> { <urn:x:a> <urn:x:note> "ours" } }')
    assert "<urn:x:theirs> is not copied" in client.mirror(other.url).problems[0]
    client.update("DROP GRAPH <urn:x:theirs>")
    client.mirror(other.url)
    with kg.connect(tmp_path / "second") as second:
        note(second, "second")
        for method in (second.mirror, second.verify_mirror, second.remove_mirror):
            with pytest.raises(kg.Conflict, match="another store"):
                method(other.url)
    client.remove_mirror(other.url)
    assert (other.graphs(), other.values(theirs), list(client.mirrors())) == ({"urn:x:theirs"}, ["theirs"], [])


def test_a_new_release_replaces_the_ontology_with_its_blank_nodes(client, other, folder, monkeypatch):
    note(client, "kept")
    client.mirror(other.url)
    client.close()
    added = b"<urn:x:Either> <http://www.w3.org/2002/07/owl#unionOf> (<urn:x:One> <urn:x:Other>) ."
    newer = Ontology([*(path.read_bytes() for path in shipped("ontology").glob("*.ttl")), added])
    monkeypatch.setattr("kg.admin.ontology.ontology", lambda: newer)
    with kg.connect(folder.path) as upgraded:
        assert not catch_up(upgraded, other).copied
    assert other.values("SELECT ?o { GRAPH ?g { <urn:x:Either> ?p [ ?q ?o ] FILTER (?o = <urn:x:One>) } }")


def test_a_withheld_value_leaves_the_mirror(client, other, write, read_here):
    root = write({"towns.csv": TOWNS})
    client.crawl(root)
    client.mirror(other.url)
    assert other.mentions("Quillhaven")
    client.update(f"INSERT DATA {{ <{(root / 'towns.csv').as_uri()}#column=town> kg:domain domain:email }}")
    catch_up(client, other)
    assert not other.mentions("Quillhaven")


def test_a_mirror_that_missed_a_prune_is_copied_anew(client, other, monkeypatch):
    monkeypatch.setattr("kg.store.state.change_log._SEEN_EVERY", 0)
    note(client, "Quillhaven")
    client.mirror(other.url)
    client.prune()
    assert not catch_up(client, other).copied
    note(client, "other")
    client.prune()
    assert catch_up(client, other).copied
    assert not other.mentions("Quillhaven")


def test_it_holds_what_a_reader_of_its_catalogs_sees_and_no_longer(client, other, write, read_here, folder):
    folder.settings.write_text('[[rule]]\nmatch = "**"\nprojects = ["joint"]\n')
    root = write({"open/towns.csv": TOWNS, "zanzibar/towns.csv": TOWNS, "third/a.csv": "a\n1\n"})
    for name in ("open", "zanzibar", "third"):
        client.create_catalog(name, root / name)
    client.crawl(root)
    with pytest.raises(kg.NotFound, match="'opne'"):
        client.mirror(other.url, catalogs=["opne"])
    catch_up(client, other, catalogs=["open", "zanzibar"])
    assert any("open+zanzibar" in name for name in other.graphs()) and not other.mentions("/third/")
    graphs = other.graphs()
    for slip in ([], ["open"], ["open", "third", "zanzibar"]):
        with pytest.raises(kg.Conflict, match="is a mirror of open, zanzibar"):
            client.mirror(other.url, catalogs=slip)
    for replace in (False, True):
        with pytest.raises(kg.NotFound, match="'opne'"):
            client.mirror(other.url, catalogs=["opne"], replace=replace)
    assert other.graphs() == graphs and not client.verify_mirror(other.url).differences
    assert not client.mirror(other.url, catalogs=["zanzibar", "open"]).copied
    client.mirror(other.url, catalogs=["open"], replace=True)
    catch_up(client, other, catalogs=["open"])
    assert not other.mentions("zanzibar")
    assert other.values(
        "SELECT ?o { GRAPH ?g { <urn:kg:project:joint> <http://www.w3.org/2000/01/rdf-schema#label> ?o } }"
    )
    client.remove_catalog("open", into="zanzibar")
    assert "no Catalog 'open'" in catch_up(client, other, catalogs=["open"]).problems[0]
    assert not other.mentions("towns.csv")


def test_a_token_limits_the_mirror_and_its_lag_is_a_metric(serve, other, write, read_here, folder):
    server, root = serve(), write({"open/towns.csv": TOWNS, "open/inner/pay.csv": TOWNS, "zanzibar/a.csv": TOWNS})
    with kg.connect(folder.path) as admin:
        admin.create_catalog("open", root / "open")
        admin.crawl(root)
        headers = {"Authorization": f"Bearer {admin.create_token('root', admin=True)}"}
        with kg.connect(str(server.base_url), token=admin.create_token("copier", read="open")) as reader:
            catch_up(reader, other)
            assert other.mentions("pay.csv") and not other.mentions("zanzibar")
            metric = f'kg_mirror_lag{{mirror="{other.url}",user="copier"}} '
            assert metric + "0.0" in server.get("/metrics", headers=headers).text
            admin.tag("open/towns.csv", description="New")
            assert metric + "1.0" in server.get("/metrics", headers=headers).text
            assert "Behind by 1 write" in server.get("/admin?tab=mirrors", headers=headers).text
            admin.create_catalog("closed", root / "open/inner")
            catch_up(reader, other)
            assert not other.mentions("pay.csv")
            admin.revoke_token("copier")
            with pytest.raises(kg.Forbidden):
                reader.mirror(other.url)
            reader.remove_mirror(other.url)
            assert not other.graphs()


def test_a_mirror_is_emptied_when_its_own_token_ends_and_by_no_other(serve, other, write, read_here, folder):
    url, root = str(serve().base_url), write({"towns.csv": TOWNS})
    with kg.connect(folder.path) as admin:
        admin.create_catalog("open", root)
        admin.crawl(root)
        old, own, new = (admin.create_token(name, read="open") for name in ("old", "own", "new"))

        def mirror(token, catalogs=("open",)):
            with kg.connect(url, token=token) as reader:
                return reader.mirror(other.url, catalogs=catalogs)

        mirror(old)
        with kg.connect(url, token=own) as reader:
            passes = reader.follow_mirror(other.url, catalogs=["open"])
            assert not next(passes).copied
            admin.revoke_token("old")
            for stranger in (old, own[:-1], None):
                with pytest.raises(kg.Forbidden):
                    mirror(stranger)
            assert other.mentions("towns.csv") and not other.mentions(own)
            admin.revoke_token("own")
            with pytest.raises(kg.Forbidden, match="revoked, so the mirror was emptied"):
                next(passes)
        assert other.graphs() == {"urn:kg:mirror"}
        with pytest.raises(kg.Conflict, match="is a mirror of open"):
            mirror(new, ())
        assert mirror(new).copied and other.mentions("towns.csv")


def test_a_mirror_that_never_worked_is_not_kept_and_is_removed_without_an_update(client, other, monkeypatch):
    def refuse(self, text):
        raise kg.Forbidden("read-only")

    note(client, "kept")
    with monkeypatch.context() as patch:
        patch.setattr(Triplestore, "update", refuse)
        with pytest.raises(kg.Forbidden):
            client.mirror(other.url)
        assert list(client.mirrors()) == []
        client.remove_mirror(other.url)
    client.mirror(other.url)
    monkeypatch.setattr(Triplestore, "update", refuse)
    with pytest.raises(kg.Forbidden, match=r"no longer keeps changes .* not dropped: read-only"):
        client.remove_mirror(other.url)


def test_it_resumes_from_a_break_before_any_request(client, other, monkeypatch):
    many(client, 4000)
    update, allowed, inserted = Triplestore.update, [0], []

    def breaking(self, text):
        allowed[0] -= 1
        if allowed[0] < 0:
            raise Unavailable("broken off")
        inserted.append(text.count('"note '))
        update(self, text)

    monkeypatch.setattr(Triplestore, "update", breaking)
    for attempt in range(100):
        allowed[0] = 1 + attempt % 6
        note(client, f"attempt {attempt}")
        try:
            client.mirror(other.url)
            break
        except Unavailable:
            continue
    assert 5 < attempt < 99
    assert not client.verify_mirror(other.url).differences
    assert other.values(NOTES) == [f"attempt {attempt}"]


def test_a_store_that_is_put_back_to_an_earlier_state_takes_its_mirror_along(client, other, folder, tmp_path):
    note(client, "early")
    client.mirror(other.url)
    client.close()
    shutil.copytree(folder.path, tmp_path / "early", ignore=shutil.ignore_patterns("run"))
    client.push("<urn:x:late> <urn:x:note> 1 .")
    client.mirror(other.url)
    with kg.connect(tmp_path / "early") as early:
        note(early, "another future")
        catch_up(early, other)
    assert not other.mentions("urn:x:late")


def test_the_command_outlives_kills_of_itself_the_store_and_the_triplestore(other, command, folder, eventually):
    def write(text):
        with kg.connect(folder.path) as client:
            note(client, text)

    write("zero")
    assert command("mirror", other.url, "--once").returncode == 0  # A kill within the first copy would repeat a part.
    write("one")
    follower = command.start("mirror", other.url)
    try:
        eventually(lambda: other.values(NOTES) == ["one"], 120)
        other.kill()
        write("two")
        other.start()
        eventually(lambda: other.values(NOTES) == ["two"], 120)
    finally:
        follower.kill()  # it has the store open, too
        follower.communicate()
    write("three")
    assert command("mirror", other.url, "--verify").returncode == 1
    assert "copied 0 triples" in command("mirror", other.url, "--once").stdout
    assert "all equal" in command("mirror", other.url, "--verify").stdout
    assert other.url in command("mirror").stdout
