import gzip
import json
import shutil
import uuid
from pathlib import Path

import fastavro
import fsspec
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog

from kg.model.errors import Unavailable

pytestmark = pytest.mark.slow
STATE = """SELECT ?path ?format ?snapshot ?rows {
    ?d kg:path ?path ; kg:current [ kg:format ?format ; kg:snapshot ?snapshot ; kg:rowCount ?rows ] }"""
LARGEST = 'SELECT ?most { ?d kg:column [ rdfs:label "id" ; kg:maximum ?most ] }'


def rows(*ids):
    return pa.table({"id": ids, "shop": [f"s{each % 2}" for each in ids], "at": [{"city": "Oslo"}] * len(ids)})


@pytest.fixture
def lake(tmp_path):
    return tmp_path.resolve() / "a lake"


@pytest.fixture
def iceberg(tmp_path):
    catalog = SqlCatalog("test", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=f"file://{tmp_path}/warehouse")
    catalog.create_namespace("shop")
    table = catalog.create_table("shop.sales", rows(1).schema)
    table.append(rows(1, 2, 99))
    table.overwrite(rows(1, 2))
    yield table
    catalog.close()


def test_a_delta_table_is_one_dataset_without_its_removed_files(read_here, client, ask, lake):
    write_deltalake(lake / "sales", rows(1, 2, 99), partition_by=["shop"])
    write_deltalake(lake / "sales", rows(1, 2), mode="overwrite")
    assert client.crawl(lake).created == 1
    assert (ask(STATE), ask(LARGEST)) == ([("sales", "delta", "1", "2")], [("2",)])
    assert ask("SELECT ?name { ?d kg:column/rdfs:label ?name }") == [("at.city",), ("id",), ("shop",)]
    assert client.crawl(lake).files_read == 0
    DeltaTable(lake / "sales").delete("id = 2")
    assert client.crawl(lake / "sales" / "shop=s1").updated == 1
    assert ask(STATE) == [("sales", "delta", "2", "1")]
    assert ask("SELECT ?was { ?d kg:current/kg:isVersionOf/kg:snapshot ?was }") == [("1",)]


def test_an_iceberg_table_is_one_dataset_without_its_removed_files(read_here, client, ask, iceberg, tmp_path):
    assert client.crawl(tmp_path / "warehouse").created == 1
    assert ask(STATE) == [("shop/sales", "iceberg", str(iceberg.current_snapshot().snapshot_id), "2")]
    assert ask(LARGEST) == [("2",)]
    with iceberg.update_schema() as update:
        update.rename_column("shop", "branch")
    assert client.crawl(tmp_path / "warehouse").updated == 1
    assert ask('SELECT ?n { ?d kg:column [ rdfs:label "branch" ; kg:distinctCount ?n ] }') == [("2",)]


def test_without_statistics_the_log_alone_gives_the_rows(read_here, client, folder, ask, iceberg, tmp_path):
    (folder.path / "kg.toml").write_text('[[rule]]\nmatch = "*"\nstatistics = false\n')
    write_deltalake(tmp_path / "warehouse/delta", rows(1, 2, 3))
    for data in (tmp_path / "warehouse").rglob("*.parquet"):
        data.unlink()
    client.crawl(tmp_path / "warehouse")
    assert [(row[1], row[3]) for row in ask(STATE)] == [("delta", "3"), ("iceberg", "2")]


@pytest.mark.thorough
def test_tables_are_read_on_s3(s3, client, ask, iceberg, tmp_path):
    warehouse = tmp_path / "warehouse"
    write_deltalake(warehouse / "delta", rows(1, 2, 99))
    write_deltalake(warehouse / "delta", rows(1), mode="overwrite")
    for file in filter(lambda path: path.is_file(), warehouse.rglob("*")):
        s3.put(str(file.relative_to(warehouse)), file.read_bytes())
    shutil.rmtree(warehouse)
    assert client.crawl(s3.root).unreadable == []
    assert [(row[1], row[3]) for row in ask(STATE)] == [("delta", "1"), ("iceberg", "2")]
    s3.sent = 0
    assert (client.crawl(s3.root).unchanged, s3.sent) == (2, 0)


def test_a_damaged_log_is_recorded_and_what_was_known_is_kept(read_here, client, ask, lake):
    write_deltalake(lake / "sales", rows(1, 2))
    client.crawl(lake)
    (lake / "sales/_delta_log" / f"{1:020}.json").write_text("{ not json")
    assert [fault.path for fault in client.crawl(lake).unreadable] == ["sales"]
    assert ask(STATE) == [("sales", "delta", "0", "2")]


def test_a_folder_named_metadata_makes_no_table(read_here, client, write):
    assert client.crawl(write({"a.csv": "id\n1\n", "metadata/2024.metadata.json": '{"a": 1}'})).created == 2


COUNTS = "SELECT ?path ?rows { ?d kg:path ?path ; kg:current/kg:rowCount ?rows }"
COLUMNS = "SELECT ?name { ?d kg:column/rdfs:label ?name }"
DOUBTS = 'SELECT ?text { ?d kg:current/(kg:assumption|kg:ambiguity) ?text FILTER(CONTAINS(?text, "uncertain")) }'


def local(location):
    return Path(location.removeprefix("file://"))


def test_an_iceberg_table_that_is_dropped_and_made_again_is_the_new_one(read_here, client, ask, iceberg, tmp_path):
    client.crawl(tmp_path / "warehouse")
    iceberg.catalog.drop_table("shop.sales")
    iceberg.catalog.create_table("shop.sales", pa.schema({"till": pa.int64()})).append(pa.table({"till": [7]}))
    local(iceberg.metadata_location).touch()
    assert client.crawl(tmp_path / "warehouse").updated == 1
    assert (ask(COUNTS), ask(COLUMNS)) == ([("shop/sales", "1")], [("till",)])


@pytest.mark.parametrize("ending", [".gz.metadata.json", ".metadata.json.gz"])
def test_compressed_metadata_is_read(read_here, client, ask, iceberg, tmp_path, ending):
    for path in list(local(iceberg.location()).glob("metadata/*.metadata.json")):
        path.write_bytes(gzip.compress(path.read_bytes()))
        path.rename(path.with_name(path.name.partition(".")[0] + ending))
    client.crawl(tmp_path / "warehouse")
    assert ask(COUNTS) == [("shop/sales", "2")]


def test_a_commit_is_uncertain_unless_the_files_show_that_it_succeeded(read_here, client, ask, iceberg, tmp_path):
    root, current = tmp_path / "warehouse", local(iceberg.metadata_location)
    assert (client.crawl(root).ambiguous, len(ask(DOUBTS))) == ([], 1)
    shutil.copy(current, current.with_name(f"{current.name[:5]}-{uuid.uuid4()}.metadata.json"))
    assert "may be current instead" in client.crawl(root).ambiguous[0].cause
    current.with_name("version-hint.text").write_text(current.name)
    assert (client.crawl(root).ambiguous, ask(DOUBTS)) == ([], [])
    shutil.copy(current, current.with_name(f"00009-{uuid.uuid4()}.metadata.json"))
    assert f"{current.name} may be current" in client.crawl(root).ambiguous[0].cause
    shutil.copy(current, current.with_name("v10.metadata.json"))
    assert (client.crawl(root).ambiguous, ask(DOUBTS)) == ([], [])
    current.with_name("v11.metadata.json").write_text("{")
    assert client.crawl(root).unreadable[0].cause == "v11.metadata.json is damaged"
    assert ask(COUNTS) == [("shop/sales", "2")]


def test_equality_deletes_leave_the_columns_and_no_count(read_here, client, ask, iceberg, tmp_path):
    def rewrite(path, change):
        with path.open("rb") as stream:
            reader = fastavro.reader(stream)
            records = list(reader)
        change(records)
        with path.open("wb") as stream:
            fastavro.writer(stream, json.loads(reader.metadata["avro.schema"]), records)

    iceberg.append(rows(1))
    snapshot = iceberg.current_snapshot()
    manifest = local(snapshot.manifests(iceberg.io)[0].manifest_path)
    rewrite(manifest, lambda entries: entries[0]["data_file"].update(content=2, equality_ids=[1]))
    deletes = manifest.rename(manifest.with_name("deletes.avro"))
    rewrite(local(snapshot.manifest_list), lambda listed: listed[0].update(content=1, manifest_path=str(deletes)))
    assert "equality deletes" in client.crawl(tmp_path / "warehouse").unreadable[0].cause
    assert (ask(COUNTS), ask(COLUMNS)) == ([], [("at.city",), ("id",), ("shop",)])
    assert client.crawl(tmp_path / "warehouse").files_read == 0


def test_type_widening_leaves_the_columns(read_here, client, ask, lake):
    write_deltalake(lake / "sales", rows(1, 2))
    features = {"readerFeatures": ["typeWidening"], "writerFeatures": ["typeWidening"]}
    protocol = {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}
    (lake / "sales/_delta_log" / f"{1:020}.json").write_text(json.dumps(protocol))
    assert "TypeWidening" in client.crawl(lake).unreadable[0].cause
    assert (ask(COUNTS), ask(COLUMNS)) == ([], [("at.city",), ("id",), ("shop",)])
    with pytest.raises(Unavailable, match="TypeWidening"):
        client.load((lake / "sales").as_uri())


@pytest.mark.thorough
@pytest.mark.parametrize("storage", ["local", "s3", "memory"])
def test_delta_opens_under_any_path(read_here, client, ask, lake, storage, request):
    names = ["a#b?c ", "back\\slash", "p%41", "pA"]
    for count, name in enumerate(names, 1):
        write_deltalake(lake / "new", rows(*range(count)), partition_by=["shop"])
        (lake / "new").rename(lake / name)
    files = {str(path.relative_to(lake)): path.read_bytes() for path in lake.rglob("*") if path.is_file()}
    root = lake
    if storage == "s3":
        s3 = request.getfixturevalue("s3")
        root = s3.root
        for key, content in files.items():
            s3.put(key, content)
    elif storage == "memory":
        root = f"memory://{uuid.uuid4().hex}"
        for key, content in files.items():
            fsspec.filesystem("memory").pipe_file(f"{root}/{key}", content)
    assert client.crawl(root).unreadable == []
    assert ask(COUNTS) == [(name, str(count)) for count, name in enumerate(names, 1)]


def test_delta_follows_a_bucket_to_its_region(s3, read_here, client, ask, lake, monkeypatch):
    monkeypatch.setattr("kg.ingest.crawl.delta_folders._mirror", None)  # it must be read in place
    write_deltalake(lake, rows(1, 2))
    for path in filter(Path.is_file, lake.rglob("*")):
        s3.put(f"sales/{path.relative_to(lake)}", path.read_bytes())
    elsewhere = (400, "AuthorizationHeaderMalformed", "ap-south-1")
    s3.fault = lambda request: "/ap-south-1/" not in request.headers["Authorization"] and elsewhere
    assert (client.crawl(s3.root).unreadable, ask(COUNTS)) == ([], [("sales", "2")])
