import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pyiceberg.catalog.sql import SqlCatalog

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
