import io

import pytest

from kg.ingest.wrappers.dispatch import read_file
from kg.ingest.wrappers.source import Source
from kg.model.reading import ReadOptions

PROSE = (
    "The harvest of barley was late, and the barley was wet.\nRain kept the harvest waiting for the barley to dry.\n"
)


def read(name, content):
    return read_file(Source(name, lambda: io.BytesIO(content), ReadOptions()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_plain_text_gives_its_title_and_commonest_words(encoding):
    reading = read("notes.txt", f"Récolte notes\n\n{PROSE}".replace("\n", "\r\n").encode(encoding))
    assert (reading.format, reading.title, reading.keywords) == ("text", "Récolte notes", ["barley", "harvest"])
    assert reading.words[:2] == [("barley", 3), ("harvest", 2)]
    assert PROSE in reading.text


@pytest.mark.parametrize("tags", ["tags: [crops, 'wet year']", "keywords:\n  - crops\n  - wet year"])
def test_front_matter_outranks_headings_and_counts(tags):
    reading = read("a.md", f'---\ntitle: "Stated"\n{tags}\n---\n# Heading\n{PROSE}'.encode())
    assert (reading.format, reading.title, reading.keywords) == ("markdown", "Stated", ["crops", "wet year"])


def test_markup_and_addresses_are_no_words():
    reading = read("a.md", b"```\n# x\n```\n# The *real* [title](docs/page.md)\n<br> u@example.org https://example.org")
    assert (reading.title, reading.words) == ("The real title", [("real", 1), ("title", 1)])


def test_tables_and_binary_files_are_no_documents():
    assert read("table.txt", b"a\tb\n1\t2\n3\t4\n").tables
    binary = read("blob.txt", bytes(range(256)))
    assert (binary.words, binary.error) == ([], None)


def test_a_stray_nul_does_not_make_text_binary():
    assert read("notes.txt", f"{PROSE}\0{PROSE}".encode()).words[0] == ("barley", 6)
