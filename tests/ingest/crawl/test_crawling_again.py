"""Later crawls of one lake into a real store."""

import sqlite3
from contextlib import closing

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("inline_reading")]


def test_a_file_is_reported_for_as_long_as_it_is_unreadable(client, lake, write):
    write("shop/a.parquet", "shop/b.parquet", "shop/c.parquet", "farm/d.parquet", text="junk")
    first = client.crawl(lake)
    again = client.crawl(lake)
    assert (again.files_read, len(again.unreadable), again.unreadable) == (0, 4, first.unreadable)
    (lake / "shop/a.parquet").unlink()
    write("shop/b.parquet", text="id,total\n1,2\n3,4\n")
    assert [fault.path for fault in client.crawl(lake / "shop").unreadable] == ["shop/c.parquet"]


@pytest.mark.parametrize("root", ["", "shop.db"])
def test_a_change_that_is_only_in_the_log_of_a_database_makes_a_version(client, lake, root):
    with closing(sqlite3.connect(lake / "shop.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE sales (id); INSERT INTO sales VALUES (1)")
        client.crawl(lake / root)
        assert client.crawl(lake / root).files_read == 0
        database.execute("INSERT INTO sales VALUES (2)")
        assert client.crawl(lake / root).updated == 1
    assert sorted(version.rows for version in client.show(str(lake / "shop.db")).versions) == [1, 2]


def test_datasets_come_back_with_an_emptied_folder(client, lake, write):
    write("a.csv", "disk/b.csv")
    client.crawl(lake)
    (lake / "disk/b.csv").rename(lake.parent / "b.csv")
    assert client.crawl(lake).deleted == 1
    (lake.parent / "b.csv").rename(lake / "disk/b.csv")
    client.crawl(lake)
    back = client.show("disk/b.csv")
    assert not back.deleted and back.rows == 1
