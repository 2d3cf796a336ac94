import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kg.ingest.crawl import task
from kg.model.errors import BadInput, NotFound

pytestmark = pytest.mark.thorough
CURRENT = "SELECT ?path ?rows { ?d kg:path ?path ; kg:current/kg:rowCount ?rows }"


def parquet(rows, seed=0):
    numbers, stream = random.Random(seed), io.BytesIO()
    pq.write_table(pa.table({"x": [numbers.random() for _ in range(rows)]}), stream)
    return stream.getvalue()


def test_a_second_crawl_downloads_nothing_and_a_third_only_what_changed(s3, client, ask, stored_bytes):
    tag = s3.put("in/a b+c.csv", b"id\n1\n")
    s3.put("in/deep/gone.csv", b"id\n1\n2\n")
    s3.put("in/deep/", b"")
    s3.put("inner/other.csv", b"id\n1\n")
    assert client.crawl(f"{s3.root}/in", jobs=1).created == 2
    assert ask(f"SELECT ?tag {{ <{s3.root}/in/a%20b%2Bc.csv> kg:current/kg:snapshot ?tag }}") == [(tag,)]
    s3.sent = 0
    assert (client.crawl(f"{s3.root}/in/").unchanged, s3.sent) == (2, 0)
    s3.delete("in/deep/gone.csv")
    assert (client.crawl(f"{s3.root}/in").deleted, s3.sent) == (1, 0)
    assert s3.secret.encode() not in stored_bytes()


def test_a_prefix_that_loses_everything_is_kept_and_a_dropped_partition_is_not(s3, client, read_here):
    going = [f"{prefix}/part-{number}.csv" for prefix in ("old", "t/day=1") for number in range(3)]
    for key in (*going, "t/day=2/part-0.csv"):
        s3.put(key, b"id\n1\n")
    client.crawl(s3.root)
    for key in going:
        s3.delete(key)
    summary = client.crawl(s3.root)
    assert (summary.deleted, summary.updated) == (0, 1)
    assert [warning.rpartition("run: ")[2] for warning in summary.warnings] == [
        f"kg crawl --confirm-deleted {s3.root}/old"
    ]
    assert client.crawl(f"{s3.root}/old", confirm_deleted=True).deleted == 1


def test_a_listing_is_paged_and_one_that_breaks_off_deletes_nothing(s3, client, ask, read_here):
    for number in range(5):
        s3.put(f"in/{number}.csv", b"id\n1\n")
    s3.put("top.csv", b"id\n1\n")
    s3.page = 2
    assert client.crawl(s3.root).created == 6
    s3.fault = lambda request: "continuation-token" in request.args and (403, "AccessDenied")
    summary = client.crawl(s3.root)
    assert (summary.deleted, len(ask(CURRENT))) == (0, 6)
    assert "in cannot be listed" in summary.warnings[0]
    s3.fault = lambda request: (403, "AccessDenied")
    assert "nothing was marked" in client.crawl(f"{s3.root}/in").warnings[0]
    assert len(ask(CURRENT)) == 6


def test_passing_errors_are_tried_again(s3, client, ask, read_here):
    s3.put("a.csv", b"id\n1\n")
    faults = {"list": (503, "SlowDown"), "get": (500, "InternalError")}
    s3.fault = lambda request: request.method == "GET" and faults.pop("list" if request.args else "get", None)
    summary = client.crawl(s3.root)
    assert (summary.warnings, faults, ask(CURRENT)) == ([], {}, [("a.csv", "1")])


def test_without_statistics_only_the_footer_of_parquet_is_fetched(s3, client, folder, ask, read_here):
    (folder.path / "kg.toml").write_text('[[rule]]\nmatch = "*"\nstatistics = false\n')
    body = parquet(200_000)
    s3.put("big.parquet", body)
    s3.put("parts/part-0.parquet", parquet(10))
    s3.sent = 0
    client.crawl(s3.root)
    assert s3.sent < len(body) / 5
    assert ask(CURRENT) == [("big.parquet", "200000"), ("parts", "10")]
    s3.put("parts/part-0.parquet", parquet(10, seed=1))
    assert client.crawl(s3.root).updated == 1
    (folder.path / "kg.toml").write_text("")
    assert client.crawl(s3.root).unchanged == 2


def test_a_large_file_is_downloaded_once(s3, client, ask, read_here, monkeypatch):
    monkeypatch.setattr(task, "_SNAPSHOT_BYTES", 100)
    s3.put("a.parquet", body := parquet(1000))
    s3.sent = 0
    client.crawl(s3.root)
    assert (s3.sent, ask(CURRENT)) == (len(body), [("a.parquet", "1000")])


def test_a_prefix_that_does_not_exist_is_refused(s3, client):
    with pytest.raises(NotFound, match="does not exist"):
        client.crawl(f"{s3.root}/nothing")


@pytest.mark.parametrize(
    "root",
    [
        "s3://key:hunter2@bucket/a",
        "s3://key:hunter2/x@bucket",
        "memory://user:hunter2/x@host/a",
        "memory://box/a?sig=hunter2",
        "postgresql://user:a@hunter2@127.0.0.1:1/db",
        "postgresql://user:hunter2/x@127.0.0.1:1/db",
    ],
)
def test_a_url_whose_secret_could_pass_for_a_location_is_refused_and_not_repeated(s3, client, root):
    with pytest.raises(BadInput) as refusal:
        client.crawl(root)
    assert "hunter2" not in str(refusal.value)


def test_another_scheme_takes_the_same_path(client, ask, read_here):
    import fsspec

    fsspec.filesystem("memory").pipe("/elsewhere/in/a.csv", b"id\n1\n")
    client.crawl("memory://elsewhere")
    assert (ask(CURRENT), client.crawl("memory://elsewhere").files_read) == ([("in/a.csv", "1")], 0)


def test_a_watched_bucket_is_polled(s3, client, folder, read_here, monkeypatch):
    monkeypatch.setattr("kg.ingest.crawl.watching._REST_PER_SECOND", 0)
    (folder.path / "kg.toml").write_text("[crawl]\npoll_interval = 0.1\n")
    s3.put("a.csv", b"id\n1\n")
    watch = client.watch(s3.root)
    assert next(watch).created == 1
    s3.put("a.csv", b"id\n2\n")
    assert next(watch).updated == 1
    watch.close()


def test_every_key_is_catalogued_or_reported_on_whichever_page(s3, client, ask, read_here):
    plain = ["a/1.csv", "b/c.csv", "k", "z #?%20.csv"]
    odd = ["./dot.csv", "/top.csv", "a//2.csv", "a//deep/3.csv", "a/../up.csv", "b", "full/", "k?versionId=7"]
    for number, key in enumerate(plain + odd):
        s3.put(key, b"id%d\n1\n" % number)
    for marker in ("a", "a/", "a//"):
        s3.put(marker, b"")
    s3.page = 2
    warnings = client.crawl(s3.root).warnings
    assert [path for (path,) in ask("SELECT ?path { ?d kg:path ?path ; kg:current [] }")] == plain
    assert sorted(warning.partition(" has a key")[0] for warning in warnings) == sorted(odd)
    assert client.crawl(f"{s3.root}/a//2.csv").created == 1
    assert client.crawl(s3.root).deleted == 0
    summary = client.crawl(f"{s3.root}/b")
    assert (summary.unchanged, summary.created, summary.deleted, len(summary.warnings)) == (1, 0, 0, 1)


def test_many_keys_that_are_no_paths_are_reported_by_their_prefix(s3, client, read_here, monkeypatch):
    monkeypatch.setattr("kg.ingest.crawl.storage._PATHLESS_KEYS", 2)
    for key in ("a.csv", "t//1.csv", "t//2.csv", "t//3.csv"):
        s3.put(key, b"id\n1\n")
    assert [each.split()[0] for each in client.crawl(s3.root).warnings] == ["t//1.csv", "t//2.csv", "t//"]
