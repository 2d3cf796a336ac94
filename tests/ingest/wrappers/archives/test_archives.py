import gzip
import io
import tarfile
import tempfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kg.ingest.wrappers.archives import members
from tests.ingest.wrappers.files import only_table, read, said

CSV = b"id,email\n1,a@example.org\n2,b@example.org\n"


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(files, mode="w:gz"):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode=mode) as archive:
        link = tarfile.TarInfo("link.csv")
        link.type, link.linkname = tarfile.SYMTYPE, "../elsewhere.csv"
        archive.addfile(link)
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


@pytest.mark.parametrize("held", [10, members.HELD_BYTES])
@pytest.mark.parametrize(("name", "pack"), [("a.zip", zipped), ("a.tgz", tarred), ("a", lambda f: tarred(f, "w"))])
def test_members_are_read_by_the_ordinary_wrappers_without_the_disk(name, pack, held, monkeypatch):
    stream = io.BytesIO()
    pq.write_table(pa.table({"id": [1, 2]}), stream)
    files = {"../a.csv": CSV, "b/b.parquet": stream.getvalue(), "c.csv.gz": gzip.compress(CSV)}
    monkeypatch.setattr(members, "HELD_BYTES", held)
    monkeypatch.delattr(tempfile, "mkdtemp")
    reading = read(name, pack(files | {"__MACOSX/._a.csv": b"\0"}))
    assert {member.name: only_table(member.reading).rows for member in reading.members} == dict.fromkeys(files, 2)


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("limit", "value", "content", "cause"),
    [
        ("MOST_MEMBERS", 1, CSV, "over 1 members"),
        ("MOST_BYTES", 2000, CSV * 100, "expands to over"),
        ("HELD_BYTES", 2000, bytes(2_000_000), "200 times its size"),
        ("HELD_BYTES", 2000, gzip.compress(bytes(2_000_000)), "200 times its size"),
    ],
    ids=["members", "size", "ratio", "ratio within"],
)
def test_reading_stops_at_a_limit_and_says_so(pack, limit, value, content, cause, monkeypatch):
    monkeypatch.setattr(members, limit, value)
    reading = read("export", pack({"a.csv": CSV, "b.csv": content}))
    assert ([member.name for member in reading.members], cause in said(reading)) == (["a.csv"], True)


def test_nesting_is_limited():
    content = zipped({"a.csv": CSV})
    for _ in range(5):
        content = zipped({"in.zip": content})
    *_, (names, deepest) = read("a.zip", content).with_members()
    assert (len(names), "within 3 other archives" in said(deepest)) == (3, True)


def test_a_damaged_member_spares_the_others():
    content = bytearray(zipped({"a.csv": CSV, "b.csv": CSV}))
    content[40] ^= 0xFF
    damaged, whole = read("a.zip", bytes(content)).members
    assert ("cannot be unpacked" in damaged.reading.error, only_table(whole.reading).rows) == (True, 2)
    assert "not a readable zip" in read("a.zip", bytes(content[:60])).error


def test_members_are_parts_with_versions_of_their_own(client, write, read_here):
    inner = tarred({"deep.csv": CSV})
    root = write({"a.zip": zipped({"x/kept.csv": CSV, "changed.csv": CSV, "gone.tgz": inner, "bad.json": b"{"})})
    assert [fault.path for fault in client.crawl(root).unreadable] == ["a.zip#bad.json"]
    deep = client.show("a.zip#gone.tgz#deep.csv")
    assert deep.part_of == f"{(root / 'a.zip').as_uri()}#member=gone.tgz"
    assert (deep.columns[1].domain.endswith("email"), deep.columns[1].maximum) == (True, None)
    client.crawl(write({"a.zip": zipped({"x/kept.csv": CSV, "changed.csv": CSV + b"3,c@example.org\n"})}))
    assert [(part.name, part.rows) for part in client.show("a.zip").parts] == [("changed.csv", 3), ("kept.csv", 2)]
    assert [len(client.show(f"a.zip#{name}").versions) for name in ("x/kept.csv", "changed.csv")] == [1, 2]
    assert client.show(deep.iri).deleted
