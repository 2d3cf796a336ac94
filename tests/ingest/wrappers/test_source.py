import bz2
import gzip
import io
import lzma

import pyarrow as pa
import pytest

from kg.ingest.wrappers.source import HEAD_BYTES, Source
from kg.model.reading import ReadOptions
from tests.ingest.wrappers.files import only_table, read, said

COMPRESSORS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda content: pa.compress(content, "zstd", asbytes=True),
}


def source(name, content):
    return Source(name, lambda: io.BytesIO(content), ReadOptions())


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_every_member_of_a_compressed_file_is_read_whatever_its_name(compression):
    compress = COMPRESSORS[compression]
    reading = read("log.jsonl", compress(b'{"a": 1}\n') + compress(b'{"a": 2}\n'))
    assert (reading.format, reading.compression, only_table(reading).rows) == ("jsonl", compression, 2)


@pytest.mark.parametrize("compression", COMPRESSORS)
@pytest.mark.parametrize("lines", [50, 9000])
def test_a_compressed_file_cut_short_is_an_error(compression, lines):
    content = b"".join(b'{"number": %d}\n' % number for number in range(lines))
    reading = read("log.jsonl.gz", COMPRESSORS[compression](content)[:-9])
    assert f"the {compression} stream is damaged or cut short" in reading.error
    assert reading.format == "jsonl"


def test_a_file_that_was_unpacked_but_not_renamed_is_read():
    reading = read("a.json.gz", '[{"a": 1}]')
    assert only_table(reading).rows == 1
    assert "not compressed" in said(reading)


@pytest.mark.parametrize(
    ("name", "extension"), [("A.CSV.GZ", "csv"), ("a.snappy.parquet", "parquet"), ("a.zst", ""), ("v1.2/data", "")]
)
def test_the_extension_leaves_out_the_compression(name, extension):
    assert source(name, b"").extension == extension


def test_the_head_knows_whether_it_is_the_whole_file():
    assert source("a", b"x" * HEAD_BYTES).complete
    longer = source("a", gzip.compress(b"x" * (HEAD_BYTES + 1)))
    assert (longer.head, longer.complete) == (b"x" * HEAD_BYTES, False)


def test_a_spooled_copy_is_decompressed_and_then_removed():
    with source("a.bin.gz", gzip.compress(b"content")).on_disk() as path:
        assert path.read_bytes() == b"content"
    assert not path.exists()
