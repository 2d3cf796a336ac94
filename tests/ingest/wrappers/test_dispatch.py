import io
import re
import sys
import tomllib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kg.ingest.wrappers.dispatch import read_file
from kg.ingest.wrappers.plugins import load_plugins, wrapper_faults, wrapper_names
from kg.ingest.wrappers.source import Source
from kg.model.reading import ReadOptions
from tests.ingest.wrappers.files import only_table, read, said, types

CSV = "id,city,total\n1,Oslo,2.5\n2,Lima,3.5\n3,Rome,4.5\n"
PROSE = "Dear reader,\n\nThe files here come from the harbour, the ferry and the depot.\nAsk before you move them.\n"
MANUAL = Path(__file__).parents[3] / "docs" / "formats.md"
PLUGINS = """
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.reading import Column, Reading, Table

class Features(Wrapper):
    name, specificity = "features", Specificity.REFINEMENT
    def applies(self, source):
        return b"FeatureCollection" in source.head
    def read(self, source):
        if b"bbox" not in source.head:
            raise ValueError("no box")
        return Reading(format="features", tables=[Table(columns=[Column(name="box")])])

class Narrow(Wrapper):
    name, width = "narrow", 1
    def applies(self, source):
        return source.head.startswith(b"\\0WAVE")
    def read(self, source):
        return Reading(format=self.name, tables=[Table(columns=[Column(name=f"c{at}") for at in range(self.width)])])

class Wide(Narrow):
    name, width = "wide", 3

class Anything(Wrapper):
    name, specificity = "anything", Specificity.FALLBACK
    def applies(self, source):
        return True
    def read(self, source):
        return Reading(format="anything")

class Moody(Narrow):
    name = "moody"
    def applies(self, source):
        raise RuntimeError("not today")
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a module as a distribution with wrapper entry points."""

    def install(code, **classes):
        (tmp_path / "extra_wrappers.py").write_text(code)
        metadata = tmp_path / "extra_wrappers-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text("Name: extra-wrappers\nVersion: 1\n")
        entries = "".join(f"{name} = extra_wrappers:{target}\n" for name, target in classes.items())
        (metadata / "entry_points.txt").write_text(f"[lake_kg.wrappers]\n{entries}")
        monkeypatch.syspath_prepend(tmp_path)
        load_plugins.cache_clear()

    yield install
    sys.modules.pop("extra_wrappers", None)
    load_plugins.cache_clear()


def parquet():
    stream = io.BytesIO()
    pq.write_table(pa.table({"id": [1, 2, 3]}), stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("a.csv", parquet(), "parquet"),
        ("a.txt", '[{"id": 1}, {"id": 2}, {"id": 3}]', "json"),
        ("a.csv", '{"id": 1, "b": 1}\n{"id": 2, "b": 1}\n{"id": 3, "b": 1}\n', "jsonl"),
        ("a.xls", CSV, "csv"),
        ("a.json", CSV, "csv"),
        ("a", CSV, "csv"),
    ],
)
def test_content_decides_when_the_extension_is_absent_or_wrong(name, content, format_name):
    reading = read(name, content)
    assert (reading.format, only_table(reading).rows) == (format_name, 3)
    assert f"Taken for {format_name} by its content" in said(reading)


@pytest.mark.parametrize("first", ["ORCID", "ID3", "PAR1", "[id]", "[1]", "{id}", "BZh9"])
def test_a_header_that_starts_like_another_format_is_still_a_header(first):
    reading = read("a.csv", CSV.replace("id", first, 1))
    assert (reading.format, list(types(only_table(reading))), said(reading)) == ("csv", [first, "city", "total"], "")


@pytest.mark.parametrize("extension", ["parquet", "json", "jsonl", "xlsx", "avro", "orc", "sqlite"])
@pytest.mark.parametrize("content", [b"upload failed\ntry again\nlater\n", bytes(range(256))])
def test_a_file_that_is_not_what_its_name_promises_is_an_error(extension, content):
    reading = read(f"a.{extension}", content)
    assert reading.error
    assert (reading.format, reading.tables) == (extension, [])


def test_a_corrupt_file_under_a_wrong_name_is_reported_as_what_it_is():
    reading = read("a.csv", parquet()[:-20])
    assert reading.format == "parquet"
    assert "not a readable Parquet file" in reading.error


@pytest.mark.parametrize(
    ("name", "content", "format_name", "structure"),
    [
        ("notes.txt", PROSE, "text", "unstructured"),
        ("guide.md", "# Stops\n\n" + CSV.replace(",", " | "), "markdown", "unstructured"),
        ("README", PROSE, "text", "unstructured"),
        ("app.log", "[2024-01-02 10:00] started\n[2024-01-02 10:01] now stopping\n", "log", "unstructured"),
        ("song.csv", b"fLaC\0\0\0\x22", "flac", "unstructured"),
        ("slides.pptx", b"PK\x03\x04\0\0", "pptx", "unstructured"),
        ("logo.svg", '<?xml version="1.0"?><svg />', "svg", "unstructured"),
        ("Thumbs.db", bytes(range(256)), "binary", "unstructured"),
        ("empty.parquet", "", "parquet", "structured"),
        ("blank.json", "\ufeff \n", "json", "semi-structured"),
    ],
)
def test_a_file_that_no_wrapper_reads_still_has_a_format(name, content, format_name, structure):
    reading = read(name, content)
    assert (reading.format, reading.structure, reading.tables, reading.error) == (format_name, structure, [], None)


def test_a_file_that_cannot_be_opened_is_an_error(tmp_path):
    reading = read_file(Source("gone.csv", lambda: (tmp_path / "gone.csv").open("rb"), ReadOptions()))
    assert (reading.format, reading.error.partition(":")[0]) == ("csv", "FileNotFoundError")


def test_a_rule_outranks_the_content():
    assert read("a.json", '{"a": 1}\n{"a": 2}\n', wrapper="delimited").wrapper == "delimited"
    assert "not valid JSON" in read("a.csv", CSV, wrapper="json").error
    assert "avro, delimited" in read("a.csv", CSV, wrapper="cvs").error


def test_a_refinement_outranks_the_general_wrapper_and_falls_back_on_it(install):
    install(PLUGINS, features="Features")
    assert read("a.json", '{"type": "FeatureCollection", "bbox": 1}').wrapper == "features"
    general = read("a.json", '{"type": "FeatureCollection"}')
    assert general.wrapper == "json"
    assert "no box" in said(general)


def test_the_most_informative_of_equals_is_kept(install):
    install(PLUGINS, narrow="Narrow", wide="Wide")
    assert read("a", b"\0WAVE").wrapper == "wide"


def test_a_fallback_takes_neither_tables_nor_corrupt_files(install):
    install(PLUGINS, anything="Anything")
    assert read("a.txt", PROSE).wrapper == "anything"
    assert read("a.txt", CSV).wrapper == "delimited"
    assert read("a.parquet", PROSE).error


def test_a_large_file_is_opened_once_for_its_head_and_once_to_be_read(install):
    install(PLUGINS, anything="Anything")
    opened = []
    content = b'{"a": 1, "b": 2}\n' * 10_000
    reading = read_file(Source("a", lambda: opened.append(1) or io.BytesIO(content), ReadOptions()))
    assert (only_table(reading).rows, len(opened)) == (10_000, 2)


def test_a_broken_plugin_is_reported_and_stops_nothing(install):
    install(PLUGINS, missing="Missing", moody="Moody")
    reading = read("a.csv", CSV)
    assert only_table(reading).rows == 3
    assert "not today" in said(reading)
    [fault] = wrapper_faults()
    assert fault.startswith('wrapper "missing" (extra_wrappers:Missing) cannot be loaded: AttributeError')
    assert fault in said(read("a.xyz", b"\0\1"))
    assert read("a.csv", CSV, wrapper="missing").error == fault


def test_the_manual_names_every_wrapper():
    assert [name for name in wrapper_names() if f"| `{name}` |" not in MANUAL.read_text()] == []


def test_the_plugin_in_the_manual_works(install):
    install(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1], fasta="Fasta")
    table = only_table(read("genes.fa", ">one\nACGT\nAC\n>two\nGG\n"))
    assert (table.rows, types(table)) == (2, {"id": "string", "sequence": "string"})


def test_the_example_package_works(install):
    package = MANUAL.parents[1] / "examples" / "fasta-wrapper"
    entries = tomllib.loads((package / "pyproject.toml").read_text())["project"]["entry-points"]["lake_kg.wrappers"]
    module, target = entries["fasta"].split(":")
    install((package / f"{module}.py").read_text(), fasta=target)
    table = only_table(read("genes.fa", ">one first\nACGT\nAC\n>two\nGG\n"))
    assert [(c.name, c.minimum, c.maximum) for c in table.columns] == [("id", "one", "two"), ("length", "2", "6")]
    assert "not FASTA" in read("genes.fa", "ACGT\n").error
