"""Feeds with a real store behind the crawler: on S3, across Catalogs, after a restore, and from the command line."""

import json
import sqlite3

import pytest

pytestmark = [pytest.mark.usefixtures("read_here"), pytest.mark.thorough]
TABLES = "SELECT ?path ?rows { ?d kg:path ?path ; kg:current/kg:rowCount ?rows }"


def days(layout, numbers=range(1, 9)):
    return {layout.format(day): f"id,total\n{day},2.5\n" for day in numbers}


def test_a_dated_prefix_on_s3_is_a_partition_that_can_be_added_and_dropped(client, s3, ask):
    layouts = [f"erp/2031/03/{{:02}}/{name}.csv" for name in ("sales", "refunds", "fees")]
    for key, text in (each for layout in layouts for each in days(layout).items()):
        s3.put(key, text)
    client.crawl(s3.root)
    s3.put("erp/2031/03/09/sales.csv", "id,total\n9,1\n")
    client.crawl(f"{s3.root}/erp/2031/03/09/sales.csv")
    for layout in layouts:
        s3.delete(layout.format(1))
    assert client.crawl(s3.root).warnings == []
    assert ask(TABLES) == [("erp/*/*/*/fees.csv", "7"), ("erp/*/*/*/refunds.csv", "7"), ("erp/*/*/*/sales.csv", "8")]


def test_no_feed_reaches_into_another_catalog(client, write, ask):
    lake = write({"t/site=a/part-0.csv": "id\n1\n", "t/site=b/part-0.csv": "id\n2\n3\n"})
    client.crawl(lake)
    client.create_catalog("secret", [lake / "t/site=b"])
    client.crawl(lake)
    assert ask(TABLES) == [("t", "1"), ("t/site=b", "2")]
    assert ask('SELECT ?glob { ?d kg:path "t" ; kg:filePattern ?glob }') == [("site=a/part-0.csv",)]
    assert ask("SELECT ?path { ?d kg:path ?path ; kg:catalog <urn:kg:catalog:secret> }") == [("t/site=b",)]


def test_a_feed_is_known_by_the_graph_when_the_state_has_lost_it(client, write, ask, folder):
    lake = write(days("t/sales_2031-03-{:02}.csv") | days("u/fees-0000000000{:02}.csv"))
    client.crawl(lake)
    with sqlite3.connect(folder.path / "sidecar.sqlite") as state:
        state.executescript("DELETE FROM feeds; DELETE FROM stamps; DELETE FROM part_files; DELETE FROM part_groups")
    state.close()
    for name in days("t/sales_2031-03-{:02}.csv", range(1, 6)):
        (lake / name).unlink()
    client.crawl(write(days("u/u-0000000000{:02}.csv", [1, 2])))
    assert ask(TABLES) == [("t/sales_*.csv", "3"), ("u", "8"), ("u/u-*.csv", "2")]


@pytest.mark.slow
def test_the_command_previews_a_fold_and_then_reports_it(command, write):
    lake = write(days("t/sales_2031-03-{:02}.csv", range(1, 4)))
    command("crawl", lake)
    write(days("t/sales_2031-03-{:02}.csv", range(4, 8)))
    shown = command("crawl", "--dry-run", lake).stdout
    assert "feed    t/sales_*.csv: 7 files in 7 partitions; 2031-03-01 to 2031-03-07; takes in 3 datasets" in shown
    (preview,) = json.loads(command("crawl", "--dry-run", "--json", lake).stdout)["results"]
    assert [(group["kind"], group["folded"]) for group in preview["groups"]] == [("feed", 3)]
    assert "1 new, 3 folded into feeds" in command("crawl", lake).stdout
