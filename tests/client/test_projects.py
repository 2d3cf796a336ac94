import subprocess

import pytest

import kg
from kg.model.errors import BadInput, Conflict, Forbidden
from kg.store.finding import default_store

KG = "@prefix kg: <https://w3id.org/lake-kg#> . @prefix sh: <http://www.w3.org/ns/shacl#> .\n"
PROJECT = {
    "queries/marked.rq": "SELECT ?d { ?d dcat:keyword 'marked' }",
    "rules/mark.rq": "CONSTRUCT { ?d dcat:keyword 'marked' } { ?d a <urn:x:Thing> }",
    "shapes/team/named.ttl": KG + "<urn:x:S> a sh:NodeShape ; sh:targetClass <urn:x:Bad> ; sh:nodeKind sh:Literal .",
    "domains/code.ttl": KG + '<urn:x:code> a kg:Domain ; kg:pattern "Q[0-9]{4}" .',
}


def assert_in_force(client):
    client.push("<urn:x:a> a <urn:x:Thing> .")
    assert len(client.query("marked")) == 1 and client.query("ASK { <urn:x:code> a kg:Domain }")
    with pytest.raises(kg.Invalid):
        client.push("<urn:x:b> a <urn:x:Bad> .")


def saved(folder):
    return [name for name in PROJECT if (folder.path / name).exists()]


@pytest.mark.parametrize("settings", ["[query", '[project]\nfolder = "../gone"'])
def test_a_fault_in_the_settings_keeps_no_data_in(client, folder, tmp_path, settings):
    client.push('<urn:x:a> <urn:x:b> "kept" .')
    client.close()
    folder.settings.write_text(settings)
    with kg.connect(folder.path) as broken, (tmp_path / "all.nq").open("wb") as file:
        broken.backup(tmp_path / "backup")
        broken.export(file)
    assert '"kept"' in (tmp_path / "all.nq").read_text()
    (tmp_path / "backup/kg.toml").unlink()
    with kg.connect(tmp_path / "backup") as restored:
        assert restored.query('ASK { ?s ?p "kept" }')


def test_a_setting_names_a_folder_whose_files_apply(client, folder, write, tmp_path):
    root = write(PROJECT)
    folder.settings.write_text('[project]\nfolder = "../lake"')
    assert_in_force(client)
    with pytest.raises(Conflict, match="project"):
        client.delete_query("marked")
    client.backup(tmp_path / "backup")
    assert (tmp_path / "backup/rules/mark.rq").exists() and not saved(folder)
    root.rename(tmp_path / "elsewhere")
    with pytest.raises(BadInput, match="missing"):
        client.push("<urn:x:c> a <urn:x:Thing> .")
    assert client.query("ASK { <urn:x:a> dcat:keyword 'marked' }")


def test_a_folder_is_saved_only_if_all_of_it_is_sound(client, folder, write):
    faulty = {"queries/q.rq": "SELECT {", "rules/r.rq": "ASK {}", "shapes/s.ttl": "<", "domains/d.ttl": "<"}
    root = write(PROJECT | faulty)
    with pytest.raises(BadInput) as refusal:
        client.save_project(root)
    for name in faulty:
        assert name in refusal.value.cause
        (root / name).unlink()
    assert {file.change for file in client.save_project(root, dry_run=True)} == {"added"} and not saved(folder)
    client.save_project(root)
    assert_in_force(client)
    (root / "rules/mark.rq").unlink()
    assert {file.change for file in client.save_project(root)} == {"unchanged"}
    assert client.save_project(root, delete=True)[-1].change == "deleted" and not client.query("marked")


def test_saving_needs_the_rights_of_each_kind(client, folder, write, serve):
    root = write(PROJECT)
    ann, bob = (client.create_token(name, write=["default"]) for name in ("ann", "bob"))
    url = str(serve().base_url)
    with kg.connect(url, token=ann) as lake:
        with pytest.raises(Forbidden, match="administrator"):
            lake.save_project(root)
        assert not saved(folder)
        lake.save_project(root, only="queries")
    write({"queries/marked.rq": "ASK {}", "queries/another.rq": "ASK {}"})
    with kg.connect(url, token=bob) as lake, pytest.raises(Forbidden, match="author"):
        lake.save_project(root, only="queries")
    assert saved(folder) == ["queries/marked.rq"] and not (folder.path / "queries/another.rq").exists()


def test_nothing_is_written_outside_the_four_folders(folder, serve, tmp_path):
    (tmp_path / "out").mkdir()
    (folder.path / "domains").symlink_to(tmp_path / "out")
    http = serve()
    names = ("kg.toml", "shapes/../../out/a.ttl", f"{tmp_path}/out/a.ttl", "queries/.a.author", "domains/a.ttl")
    for name in (*names, "shapes//a.ttl", "shapes/a\0.ttl"):
        assert http.post("/api/project", json={"files": {name: ""}}).status_code in (400, 409)
    assert not list((tmp_path / "out").iterdir())


def test_the_store_is_found_from_below_and_git_ignores_it(tmp_path, monkeypatch):
    top = tmp_path.resolve() / "project"
    for name in ("notes/deep", "own/.kg", "vendored/.git"):
        (top / name).mkdir(parents=True)
    subprocess.run(["git", "init", "-q", top], check=True)
    monkeypatch.chdir(top)
    with kg.connect() as lake:
        lake.push("<urn:x:a> a <urn:x:Thing> .")
    assert not subprocess.run(["git", "status", "--porcelain"], check=True, capture_output=True).stdout
    for below, found in (("own", ".kg"), ("vendored", ".kg"), ("notes/deep", str(top / ".kg"))):
        monkeypatch.chdir(top / below)
        assert default_store() == found
    monkeypatch.setenv("HOME", str(top))
    assert default_store() == ".kg"


def test_a_clones_document_is_aimed_at_the_shared_lake(client, write):
    note = '<../data/a%20b.csv> <http://www.w3.org/ns/dcat#keyword> "{}" .'
    root = write({f"{who}/notes/n.ttl": note.format(who) for who in ("ann", "bob")})

    def notes():
        return [(str(row["d"]), row["k"]) for row in client.query("SELECT ?d ?k { ?d dcat:keyword ?k }")]

    client.push(root / "ann/notes/n.ttl", base="s3://lake/churn/notes")
    assert notes() == [("s3://lake/churn/data/a%20b.csv", "ann")]
    client.push(root / "ann/notes/n.ttl", retract=True)
    write({f"{who}/kg-project.toml": 'base = "s3://lake/churn/"' for who in ("ann", "bob")})
    client.push(root / "ann/notes/n.ttl")
    client.push(root / "bob/notes/n.ttl", replace=True)
    assert notes() == [("s3://lake/churn/data/a%20b.csv", "bob")]


def test_a_clones_document_reaches_the_clones_data_in_a_store_that_has_only_that(client, write, read_here):
    note = '<../data/a.csv> <http://www.w3.org/ns/dcat#keyword> "wet" .'
    root = write({"kg-project.toml": 'base = "s3://lake/churn"', "notes/n.ttl": note, "data/a.csv": "n\n1\n"})
    assert "nothing is catalogued under the project's base" in client.push(root / "notes/n.ttl").warnings[0]
    client.crawl(root / "data")
    assert not client.push(root / "notes/n.ttl", replace=True).warnings
    assert client.show(root / "data/a.csv").keywords == ["wet"]
    client.register("s3://lake/churn/data/a.csv")
    client.push(root / "notes/n.ttl", replace=True)
    assert [client.show(each).keywords for each in (root / "data/a.csv", "s3://lake/churn/data/a.csv")] == [[], ["wet"]]
