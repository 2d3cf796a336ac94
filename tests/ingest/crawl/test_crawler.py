import hashlib
import os
import shutil

import pytest

from kg.api.crawling import BatchOutcome
from kg.ingest.crawl import batches, crawler, task
from kg.ingest.crawl.crawler import crawl
from kg.ingest.crawl.planning import crawl_files
from kg.ingest.crawl.storage import LocalStorage
from kg.model.errors import BadInput, NotFound

pytestmark = pytest.mark.usefixtures("inline_reading")


def test_a_second_crawl_reads_only_what_changed_and_sends_deletions_first(lake, write, ledger):
    write("same.csv", "changed.csv", "removed.csv")
    crawl(lake, ledger)
    write("changed.csv", "new.csv", text="id\n1\n")
    (lake / "removed.csv").unlink()
    steps, before = [], len(ledger.batches)
    summary = crawl(lake, ledger, progress=lambda *step: steps.append(step))
    assert (summary.created, summary.updated, summary.unchanged, summary.deleted) == (1, 1, 1, 1)
    assert (summary.files_read, summary.bytes_read, steps[-1]) == (2, 10, (2, 2))
    assert ledger.batches[before].gone == [(lake / "removed.csv").as_uri()]
    assert ledger["new.csv"].file.checksum == "sha256:" + hashlib.sha256(b"id\n1\n").hexdigest()


def test_a_new_wrapper_has_files_read_again(lake, write, ledger, monkeypatch):
    write("a.csv")
    crawl(lake, ledger)
    names = [*crawler.wrapper_names(), "new"]
    monkeypatch.setattr(crawler, "wrapper_names", lambda: names)
    assert crawl(lake, ledger).files_read == 1


def test_a_root_inside_a_crawled_one_keeps_its_paths_and_spares_the_rest(lake, write, ledger):
    write("landing/shop/a.csv", "landing/shop2/b.csv")
    crawl(lake, ledger)
    for root in ("landing/shop", "landing/shop/a.csv"):
        summary = crawl(lake / root, ledger)
        assert (summary.unchanged, summary.files_read, summary.deleted) == (1, 0, 0)


def test_a_root_can_be_one_file(lake, write, ledger):
    write("part-0.csv", "part-1.csv")
    crawl(lake / "part-0.csv", ledger)
    assert ledger.paths == {"part-0.csv"}


@pytest.mark.parametrize("leave_folder", [True, False])
def test_a_missing_or_emptied_root_deletes_nothing(lake, write, ledger, leave_folder):
    write("x/a.csv")
    crawl(lake, ledger)
    shutil.rmtree(lake)
    if leave_folder:
        write("x/.keep")
    assert "nothing was marked as deleted" in crawl(lake, ledger).warnings[0]
    assert ledger.paths == {"x/a.csv"}


def test_wrong_arguments_are_refused(lake, ledger):
    with pytest.raises(NotFound, match="typo does not exist"):
        crawl(lake / "typo", ledger)
    for root, jobs in [(lake, 0), ("", None), ("nosuchscheme://x", None), ("zip://::a.zip", None)]:
        with pytest.raises(BadInput):
            crawl(root, ledger, jobs=jobs)


def test_an_interrupted_crawl_resumes(lake, write, ledger, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_FILES", 2)
    monkeypatch.setattr("kg.ingest.crawl.plan.GROUP_PARTS", 1)
    write(*(f"t/part-{number}.csv" for number in range(5)))

    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        crawl(lake, ledger, progress=interrupt)
    assert not ledger.paths
    assert (crawl(lake, ledger).files_read, ledger.paths) == (3, {"t"})


@pytest.mark.parametrize(("limit", "value"), [("BATCH_BYTES", 1), ("BATCH_SECONDS", 0)])
def test_batches_are_capped_in_bytes_and_time(lake, write, ledger, monkeypatch, limit, value):
    monkeypatch.setattr(batches, limit, value)
    write("a.csv", "b.csv")
    crawl(lake, ledger)
    assert [len(batch.files) for batch in ledger.batches] == [1, 1]


@pytest.mark.parametrize(("slow", "sizes"), [(1e6, [4, 4, 1]), (0, [4, 2, 2, 1])])
def test_batches_shrink_after_a_slow_commit(lake, write, ledger, monkeypatch, slow, sizes):
    for name, value in {"BATCH_FILES": 4, "_FEWEST_FILES": 2, "_SLOW_COMMIT": slow, "BATCH_SECONDS": 600}.items():
        monkeypatch.setattr(batches, name, value)
    write(*(f"{name}.csv" for name in "abcdefghi"))
    crawl(lake, ledger)
    assert [len(batch.files) for batch in ledger.batches] == sizes


def test_a_corrupt_file_is_reported_once_and_a_forbidden_one_is_tried_again(lake, write, ledger, monkeypatch):
    write("t/part-0.csv", "a.csv")
    write("corrupt.parquet", text="PAR1 cut short")
    opened = LocalStorage.open

    def refuse(self, location):
        if location.endswith(".csv"):
            raise PermissionError(13, "Permission denied")
        return opened(self, location)

    with monkeypatch.context() as patch:
        patch.setattr(LocalStorage, "open", refuse)
        assert [fault.path for fault in crawl(lake, ledger).unreadable] == ["a.csv", "corrupt.parquet", "t/part-0.csv"]
    assert (ledger["a.csv"].file.checksum, ledger["a.csv"].file.reading.error) == (None, "Permission denied")
    again = crawl(lake, ledger)
    assert (again.files_read, again.updated, again.unreadable) == (2, 2, [])


def test_ambiguous_readings_reach_the_summary(lake, write, ledger):
    write("a.csv", text="id,day\n1,01/02/2024\n2,03/04/2024\n")
    assert [fault.path for fault in crawl(lake, ledger).ambiguous] == ["a.csv"]


@pytest.mark.parametrize(("snapshot_bytes", "changes"), [(1000, 9), (0, 1), (0, 9)])
def test_a_file_that_grows_while_read_never_mixes_two_states(lake, write, ledger, monkeypatch, snapshot_bytes, changes):
    write("log.csv")
    read_file, appends = task.read_file, iter(range(changes))

    def read_while_growing(source):
        if next(appends, None) is not None:
            with (lake / "log.csv").open("a") as log:
                log.write("2,3.5\n")
        return read_file(source)

    monkeypatch.setattr(task, "read_file", read_while_growing)
    monkeypatch.setattr(task, "_SNAPSHOT_BYTES", snapshot_bytes)
    crawl(lake, ledger)
    report = ledger["log.csv"].file
    assert report.fingerprint == ""
    if (snapshot_bytes, changes) == (0, 9):
        assert (report.checksum, report.reading.tables) == (None, [])
    else:
        content = (lake / "log.csv").read_bytes()[: report.size]
        assert report.checksum == "sha256:" + hashlib.sha256(content).hexdigest()
        assert report.reading.tables[0].rows == content.count(b"\n") - 1


def test_a_change_of_one_nanosecond_in_time_is_noticed(lake, write, ledger):
    write("a.csv")
    os.utime(lake / "a.csv", ns=(0, 1_700_000_000_000_000_000))
    crawl(lake, ledger)
    os.utime(lake / "a.csv", ns=(0, 1_700_000_000_000_000_001))
    assert crawl(lake, ledger).files_read == 1


def test_a_file_that_the_store_refuses_is_listed_as_refused(lake, write, ledger):
    write("a.csv", "x/b.csv")
    refused = {(lake / "x/b.csv").as_uri(): "its commit failed"}
    ledger.post_batch = lambda batch: BatchOutcome(created=1, refused=refused)
    assert [(fault.path, fault.cause) for fault in crawl(lake, ledger).refused] == [("x/b.csv", "its commit failed")]
    faults = crawl_files([lake / "a.csv", lake / "x/b.csv"], ledger)
    assert {file.name: str(error) for file, error in faults.items()} == {"b.csv": "its commit failed"}
