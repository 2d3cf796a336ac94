import csv
import gzip
import subprocess
import sys
from functools import partial

import pytest

from kg.cli.sample_lake import write_sample_lake
from kg.ingest.wrappers.dispatch import read_file
from kg.ingest.wrappers.source import Source
from kg.model.reading import ReadOptions
from kg.model.settings import AREAS


@pytest.fixture
def lake(tmp_path):
    write_sample_lake(tmp_path / "lake")
    return tmp_path / "lake"


def each_file(root, fact):
    return {path.relative_to(root).as_posix(): fact(path) for path in root.rglob("*") if path.is_file()}


def test_another_process_writes_the_same_bytes(lake, tmp_path):
    program = "import sys, pathlib, kg.cli.sample_lake as s; s.write_sample_lake(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", program, tmp_path / "again"], check=True)
    assert each_file(lake, lambda path: path.read_bytes()) == each_file(tmp_path / "again", lambda p: p.read_bytes())


def test_only_files_that_differ_are_written_again(lake):
    (lake / "landing/farm/stations.csv").write_text("edited")
    before = each_file(lake, lambda path: (path.stat().st_mtime_ns, path.stat().st_size))
    write_sample_lake(lake)
    after = each_file(lake, lambda path: (path.stat().st_mtime_ns, path.stat().st_size))
    assert [name for name in before if before[name] != after[name]] == ["landing/farm/stations.csv"]


def test_every_area_has_data_and_only_the_broken_upload_is_unreadable(lake):
    readings = each_file(lake, lambda path: read_file(Source(path.name, partial(path.open, "rb"), ReadOptions(), path)))
    assert {name.partition("/")[0] for name in readings} == set(AREAS)
    assert [name for name, reading in readings.items() if reading.error] == ["landing/farm/interrupted_upload.parquet"]
    formats = {reading.format for reading in readings.values() if reading.tables}
    assert formats >= {"csv", "json", "jsonl", "parquet", "avro", "sqlite"}


def test_orders_join_customers_and_products(lake):
    def values(text, column):
        return {row[column] for row in csv.DictReader(text.splitlines())}

    shop = lake / "landing/shop"
    orders = gzip.decompress((shop / "orders.csv.gz").read_bytes()).decode()
    assert set() < values(orders, "customer_id") <= values((shop / "customers.csv").read_text(), "customer_id")
    assert set() < values(orders, "sku") <= values((shop / "products_v1.csv").read_text(), "sku")
