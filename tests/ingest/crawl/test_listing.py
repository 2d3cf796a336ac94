import os
import shutil
import sys

import pytest

from kg.ingest.crawl.crawler import crawl
from kg.ingest.crawl.storage import LocalStorage

pytestmark = pytest.mark.usefixtures("inline_reading")


def test_housekeeping_files_are_left_out(lake, write, ledger):
    kept = {"_notes.csv", "_staging/a.csv", "trade-journal", "app.db", "project/kg.toml"}
    write(*kept, "_SUCCESS", "a.csv.crc", "a.MD5", "_temporary/0/a.csv", ".DS_Store", "~$book.xlsx", "a.csv~")
    write("app.db-wal", "app.db-shm", ".git/config", "store/kg.toml", "store/FORMAT", "store/graph/1.sst")
    crawl(lake, ledger)
    assert ledger.paths == kept


def test_a_hidden_folder_crawled_as_a_root_survives_a_crawl_from_above(lake, write, ledger):
    write(".data/a.csv", "b.csv")
    crawl(lake / ".data", ledger)
    assert (crawl(lake, ledger).deleted, len(ledger.datasets)) == (0, 2)


def test_links_within_the_root_and_loops_add_nothing(lake, write, ledger):
    write("x/a.csv")
    for link, target in {"b.csv": "x/a.csv", "alias": "x", "x/loop": "..", "x/above": "../..", "self": "self"}.items():
        (lake / link).symlink_to(target)
    summary = crawl(lake, ledger)
    assert (ledger.paths, summary.files_read) == ({"x/a.csv"}, 1)
    assert [warning.split()[0] for warning in summary.warnings] == ["self", "x/above"]


def test_data_outside_the_root_is_catalogued_once_under_its_link(lake, write, ledger):
    write("../disk/a.csv", ".objects/ab12", "own.csv")
    (lake.parent / "disk/loop").symlink_to(".")
    for link, target in {"first": "../disk", "second": "../disk", "annexed.csv": ".objects/ab12"}.items():
        (lake / link).symlink_to(target)
    crawl(lake, ledger)
    assert ledger.paths == {"first/a.csv", "annexed.csv", "own.csv"}
    again = crawl(lake, ledger)
    assert (again.files_read, again.deleted) == (0, 0)


def test_a_lost_folder_behind_a_link_is_kept_and_a_lost_file_is_not(lake, write, ledger):
    write("../disk/a.csv", "../disk2/b.csv", "own.csv")
    (lake / "mount").symlink_to("../disk")
    (lake / "b.csv").symlink_to("../disk2/b.csv")
    crawl(lake, ledger)
    shutil.rmtree(lake.parent / "disk")
    shutil.rmtree(lake.parent / "disk2")
    assert len(crawl(lake, ledger).warnings) == 2
    assert ledger.paths == {"mount/a.csv", "own.csv"}


def test_a_root_that_is_a_link_goes_by_its_target(lake, write, ledger):
    write("a b.csv")
    (lake.parent / "shortcut").symlink_to(lake)
    crawl(lake.parent / "shortcut", ledger)
    assert list(ledger.datasets) == [(lake / "a b.csv").as_uri()]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_pipe_is_skipped_and_a_name_that_is_not_utf8_is_escaped(lake, write, ledger):
    write(os.fsdecode(b"caf\xe9.csv"))
    os.mkfifo(lake / "pipe")
    assert len(crawl(lake, ledger).warnings) == 2
    assert ledger.paths == {r"caf\xe9.csv"}
    assert ledger[r"caf\xe9.csv"].file.reading.tables[0].rows == 1


def test_a_folder_that_cannot_be_listed_loses_nothing(lake, write, ledger, monkeypatch):
    write("locked/a.csv", "t/y=1/part-0.csv", "t/y=locked/part-0.csv", "u/y=locked/part-0.csv", "b.csv")
    crawl(lake, ledger)
    entries = LocalStorage.entries

    # File modes do not bind the superuser, who runs the tests in many containers.
    def refuse(self, folder):
        if folder.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return entries(self, folder)

    monkeypatch.setattr(LocalStorage, "entries", refuse)
    (lake / "b.csv").unlink()
    summary = crawl(lake, ledger)
    assert (ledger.paths, len(ledger["t"].partitions)) == ({"locked/a.csv", "t", "u"}, 2)
    assert summary.warnings[0].startswith("locked cannot be listed (Permission denied)")
