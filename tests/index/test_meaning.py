"""Search by meaning, with the model that the manual recommends."""

import os
import shutil
import sqlite3
import threading
from contextlib import closing

import pytest

import kg
from kg.client.models import model_folder
from kg.index.meaning.encoder import Encoder
from kg.model.errors import BadInput, Unavailable

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("read_here")]
_DATASET = '<{}> a kg:Dataset ; rdfs:label "physicians {}" . '
LAKE = {
    "clinic/physicians.csv": "physician,specialty,hospital\nx1,heart,north\nx2,skin,south\n",
    "fleet/automobiles.csv": "maker,horsepower,mileage\nm1,90,1200\nm2,150,800\n",
    "fleet/lorries.tsv": "lorry\tcargo\tdriver_licence\nl1\tsand\tc\nl2\twood\tc\n",
    "sky/rainfall.csv": "station,precipitation,humidity\ns1,4,80\ns2,0,55\n",
}


@pytest.fixture(scope="module")
def model():
    try:
        return model_folder("Xenova/all-MiniLM-L6-v2")
    except Unavailable as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(error.cause)


@pytest.fixture
def lake(client, write, model):
    client.crawl(root := write(LAKE))
    client.embed(model)
    return root


@pytest.fixture
def read(monkeypatch):
    """Collects the texts that are made into vectors."""
    texts, encode = [], Encoder.encode

    def noting(self, some):
        texts.extend(some if threading.current_thread().name == "kg-embedding" else ())
        return encode(self, some)

    monkeypatch.setattr(Encoder, "encode", noting)
    return texts


def names(hits):
    return [hit.name for hit in hits]


def count_vectors(folder):
    with closing(sqlite3.connect(folder.vectors / "gists.sqlite")) as database:
        return database.execute("SELECT count(*) FROM vectors").fetchone()[0]


def test_meaning_widens_a_search_only_where_words_need_not_all_match(client, lake, folder):
    hits = client.search("doctors")
    assert (hits[0].name, hits[0].by_meaning, hits.partial, hits.notice) == ("physicians.csv", True, True, None)
    assert "rainfall.csv" not in names(hits)
    marks = {hit.name: hit.by_meaning for hit in client.search("which trucks and cars have the most horsepower?")}
    assert next(iter(marks)) == "automobiles.csv"
    assert (marks["automobiles.csv"], marks["lorries.tsv"]) == (False, True)
    assert names(client.search("horsepower")) == ["automobiles.csv"]
    assert names(client.search("trucks format:tsv")) == ["lorries.tsv"]
    assert names(client.search('which cars and trucks have "cargo"?')) == ["lorries.tsv"]
    assert [client.search(text).total for text in ('"doctors"', "doctors format:tsv")] == [0, 0]
    assert client.search("doctors", match="all").total == 0
    client.embed(None)
    assert (client.search("doctors").total, client.embedding().model, list(folder.vectors.iterdir())) == (0, None, [])


def test_vectors_follow_writes_hold_no_value_and_are_erased(client, lake, write, folder, read):
    client.crawl(write({"staff/payroll.csv": "employee_email,wage,team\nann@example.org,5,zebras\n"}))
    assert read == ["payroll (staff): employee email, team, wage"]
    assert names(client.search("salaries"))[0] == "payroll.csv"
    before, rain = count_vectors(folder), (lake / "sky/rainfall.csv").as_uri()
    client.push(f'<{rain}> <http://purl.org/dc/terms/description> "Eruptions of volcanoes" .')
    assert names(client.search("lava and magma"))[0] == "rainfall.csv"
    assert count_vectors(folder) == before + 1
    client.prune()
    assert count_vectors(folder) == before
    (lake / "staff/payroll.csv").unlink()
    client.crawl(lake)
    assert "payroll.csv" not in names(client.search("salaries"))


def test_writes_and_searches_go_on_while_the_model_works(client, lake, monkeypatch):
    began, go_on, encode = threading.Event(), threading.Event(), Encoder.encode

    def held(self, texts):
        began.set()
        assert go_on.wait(60)
        return encode(self, texts)

    monkeypatch.setattr(Encoder, "encode", held)
    monkeypatch.setattr("kg.index.meaning.index._FEW", 0)
    note = "<{}> <http://purl.org/dc/terms/description> 'Eruptions of volcanoes' ."
    try:
        client.push(note.format((lake / "sky/rainfall.csv").as_uri()))
        assert "still being indexed" in client.search("doctors").notice
        assert began.wait(60)
        client.push(note.format((lake / "fleet/lorries.tsv").as_uri()))
        assert client.search("volcanoes").total == 2
    finally:
        go_on.set()


def test_a_lost_index_is_made_anew_and_a_lost_model_leaves_words(folder, write, model, tmp_path, monkeypatch):
    copy = shutil.copytree(model, tmp_path / "model")
    monkeypatch.setattr("kg.client.models._download", None)
    with kg.connect(folder.path) as client:
        client.crawl(write(LAKE))
        client.embed(copy)
    (folder.vectors / "gists.sqlite").write_bytes(b"damaged" * 999)
    with kg.connect(folder.path) as client:
        assert names(client.search("doctors"))[0] == "physicians.csv"
    shutil.rmtree(copy)
    with kg.connect(folder.path) as client:
        client.crawl(write({"sky/wind.csv": "station,speed\ns1,4\n"}))
        for text in ("speed", "what is the speed of a gale?"):
            hits = client.search(text)
            assert (hits[0].name, any(hit.by_meaning for hit in hits)) == ("wind.csv", False)
            assert "by words alone" in hits.notice
        assert str(copy) in client.embedding().fault


def test_what_is_no_model_is_refused_and_changes_nothing(client, lake, model, tmp_path):
    broken = tmp_path / "broken"
    broken.mkdir()
    for given, cause in ((broken, "no model in"), ("./absent", "no folder"), ("not a name!", "neither a folder")):
        with pytest.raises(BadInput, match=cause):
            client.embed(given)
    shutil.copy(model / "tokenizer.json", broken)
    (broken / "model.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(BadInput, match="cannot be run"):
        client.embed(broken)
    assert names(client.search("doctors"))[0] == "physicians.csv"


def test_hidden_tables_are_no_hits_and_change_no_score(client, lake, serve):
    client.create_catalog("open", [lake / "clinic", lake / "fleet"])
    client.create_catalog("closed", lake / "secret")
    reader = {"Authorization": f"Bearer {client.create_token('reader', read='open')}"}
    server = serve()

    def ask():
        return server.get("/api/search", params={"q": "doctors"}, headers=reader).raise_for_status().json()

    before = ask()
    assert [hit["name"] for hit in before["results"]] == ["physicians.csv"]
    hidden = {(lake / "secret" / a / b).as_uri(): a + b for a in "abcdefghijk" for b in "abcdefghijk"}
    client.update("INSERT DATA {" + "".join(_DATASET.format(*each) for each in hidden.items()) + "}")
    assert client.search("doctors").total == 50
    assert ask() == before
    assert "by meaning" in server.get("/search?q=doctors", headers=reader).text
    assert server.get("/api/embedding", headers=reader).status_code == 403


def test_hits_that_join_each_other_are_still_marked_as_found_by_meaning(client, write, model):
    files = {"physicians.csv": "physician_id,specialty\n" + "".join(f"{n},s{n % 3}\n" for n in range(1, 31))}
    files["surgeons.csv"] = "operation,physician_id\n" + "".join(f"o{n % 7},{n % 30 + 1}\n" for n in range(90))
    client.crawl(write(files))
    client.embed(model)
    first = client.search("who are the doctors here?")[0]
    assert first.joins and first.by_meaning
