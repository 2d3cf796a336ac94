import io
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from tests.ingest.wrappers.files import nulls, only_table, read, types

ROWS = [
    {"id": 1, "price": Decimal("2.50"), "day": date(2024, 3, 1), "home": {"zip": "01234"}, "tags": ["a", "b"]},
    {"id": 7, "price": None, "day": date(2024, 3, 2), "home": {"zip": "00100"}, "tags": []},
]
TYPES = {"id": "integer", "price": "decimal", "day": "date", "home.zip": "string", "tags[]": "string"}


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": type_} for key, type_ in fields.items()]}


SCHEMA = record(
    "Row",
    id="long",
    price=["null", {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2}],
    day={"type": "int", "logicalType": "date"},
    home=record("Home", zip="string"),
    tags={"type": "array", "items": "string"},
)


def as_avro(rows, schema=SCHEMA, **options):
    stream = io.BytesIO()
    fastavro.writer(stream, schema, rows, **options)
    return stream.getvalue()


def as_columnar(write, rows, **options):
    stream = io.BytesIO()
    write(pa.Table.from_pylist(rows, pa.Table.from_pylist(ROWS).schema), stream, **options)
    return stream.getvalue()


WRITERS = {
    "avro": as_avro,
    "orc": lambda rows: as_columnar(orc.write_table, rows),
    "parquet": lambda rows: as_columnar(pq.write_table, rows, row_group_size=1),
}


@pytest.mark.parametrize("format_name", WRITERS)
def test_types_and_statistics_are_read(format_name):
    reading = read("export", WRITERS[format_name](ROWS))
    table = only_table(reading)
    assert (reading.format, reading.structure, table.rows, types(table)) == (format_name, "structured", 2, TYPES)
    assert (table.columns[0].minimum, table.columns[0].maximum, nulls(table)["price"]) == ("1", "7", 1)


@pytest.mark.parametrize("format_name", WRITERS)
def test_a_file_without_rows_keeps_its_schema(format_name):
    table = only_table(read("export", WRITERS[format_name]([])))
    assert (table.rows, types(table)) == (0, TYPES)


@pytest.mark.parametrize("format_name", WRITERS)
def test_without_statistics_there_are_names_types_and_rows(format_name):
    table = only_table(read("export", WRITERS[format_name](ROWS), statistics=False))
    assert (table.rows, types(table), set(nulls(table).values())) == (2, TYPES, {None})


@pytest.mark.parametrize("format_name", WRITERS)
def test_a_file_cut_short_is_an_error(format_name):
    reading = read(f"a.{format_name}", WRITERS[format_name](ROWS)[:-25])
    assert format_name in reading.error.lower()


def test_without_statistics_only_the_parquet_footer_is_read():
    content = WRITERS["parquet"](ROWS)
    damaged = content[:4] + bytes(40) + content[44:]
    assert read("a.parquet", damaged).error
    assert only_table(read("a.parquet", damaged, statistics=False)).rows == 2


def test_repeated_and_blank_parquet_names_stay_apart():
    stream = io.BytesIO()
    pq.write_table(pa.table([[1], ["x"], [True]], names=["a", "a", ""]), stream)
    table = only_table(read("a.parquet", stream.getvalue()))
    assert list(types(table).values()) == ["integer", "string", "boolean"]


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "xz", "snappy", "zstandard", "lz4"])
def test_every_avro_codec_is_read(codec):
    assert only_table(read("a.avro", as_avro(ROWS, codec=codec))).columns[0].maximum == "7"


def test_avro_unions_maps_named_and_recursive_types_have_leaves():
    schema = record(
        "shop.Node",
        size=["int", "double"],
        label=["null", "long", "string"],
        key={"type": "string", "logicalType": "uuid"},
        at={"type": "long", "logicalType": "timestamp-micros"},
        counts={"type": "map", "values": "int"},
        start=record("Point", x="int"),
        end=["null", "Point"],
        next=["null", "Node"],
    )
    last = {"size": 1, "label": 5, "key": UUID(int=1), "at": datetime(2024, 1, 1, tzinfo=UTC), "counts": {"a": 1}}
    last |= {"start": {"x": 1}, "end": None, "next": None}
    table = only_table(read("a.avro", as_avro([last, last | {"size": 2.5, "label": "x", "next": last}], schema)))
    assert types(table) == {
        "size": "double",
        "label": "string",
        "key": "string",
        "at": "dateTime",
        "counts[].key": "string",
        "counts[].value": "integer",
        "start.x": "integer",
        "end.x": "integer",
        "next": "string",
    }
    assert nulls(table)["end.x"] == 2


def test_an_avro_file_of_scalars_has_one_column():
    assert types(only_table(read("a.avro", as_avro([], "long")))) == {"value": "integer"}


def test_an_avro_date_before_the_year_one_is_read():
    day = {"type": "int", "logicalType": "date"}
    schema = record("Span", start=record("Point", day=day), end=["null", "Point"])
    table = only_table(read("a.avro", as_avro([{"start": {"day": -719_164}, "end": {"day": -719_164}}], schema)))
    assert types(table) == {"start.day": "date", "end.day": "date"}
