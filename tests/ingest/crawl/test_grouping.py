"""Which files make a feed, what it is called, and when the crawler looks inside them."""

import itertools
import json
import shutil
import uuid
from datetime import datetime, timedelta

import duckdb
import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kg.api.crawling import KnownFiles
from kg.ingest.crawl import crawler
from kg.ingest.crawl.crawler import Crawl, PoolOptions, crawl
from kg.ingest.crawl.planning import crawl_files, preview_crawl
from kg.model.errors import BadInput
from kg.model.settings_file import SettingsFile

pytestmark = pytest.mark.usefixtures("inline_reading")
FIRST = datetime(2031, 3, 5)
MEMBERS = "member_id,name\n" + "".join(f"{n},member {n}\n" for n in range(40))


@pytest.fixture
def drop(write):
    """Write a file for each of some days, with keys that no other file has."""
    keys = itertools.count()

    def drop(layout, days=range(8), header="id,total"):
        names = []
        for n in days:
            day, token = FIRST + timedelta(n), uuid.uuid5(uuid.NAMESPACE_URL, f"{layout}{n}")
            names.append(layout.format(d=day, n=n, u=token, epoch=1930000000 + n * 86400, run=48113 + n * 977))
            write(names[-1], text=f"{header}\n" + "".join(f"{next(keys)},2.5\n" for _ in range(3)))
        return names

    return drop


@pytest.fixture
def probes(monkeypatch):
    """Collect the files that are read to reach a verdict."""
    read, pool = [], crawler.WorkerPool

    def noting(url, tasks, *more):
        read.extend(part.file.name for task in tasks if task.fingerprint == "probed" for part in task.parts)
        return pool(url, tasks, *more)

    monkeypatch.setattr(crawler, "WorkerPool", noting)
    return read


def parts_of(feed):
    return sorted(part for partition in feed.partitions for part in partition.parts)


def globbed(lake, feed):
    """List what DuckDB finds by a feed's patterns."""
    folder = feed.layout.folder.removeprefix("file://")
    found = duckdb.execute("SELECT file FROM glob(?)", [[f"{folder}/{each}" for each in feed.layout.patterns]])
    return sorted((lake / file).as_uri() for (file,) in found.fetchall())


@pytest.mark.parametrize(
    ("layout", "path", "date", "time"),
    [
        ("t/{d:%Y/%m/%d}/t.csv", "t", "2031-03-05", None),
        ("t/{d.year}/{d.month}/{d.day}/data.csv", "t", "2031-03-05", None),
        ("t/{d:%Y/%b/%d}.csv", "t", "2031-03-05", None),
        ("t/{d:%Y-%m/%Y%m%d}.csv", "t", "2031-03-05", None),
        ("t/{d:y%Y/m%m/d%d}/t.csv", "t", "2031-03-05", None),
        ("t/{d:%Y%m%d}/07/t.csv", "t", "2031-03-05", "07:00:00"),
        ("t/{d:%F}/07.csv", "t", "2031-03-05", "07:00:00"),
        ("t/{d:%F}/t_{d:%F}T0715.csv", "t", "2031-03-05", "07:15:00"),
        ("t/{d:%Y/%m/%d}/07/stream-1-{d:%F}-07-05-11-{u}.csv", "t", "2031-03-05", "07:00:00"),
        ("t/{d:%F}/{u}/part-0.csv", "t", "2031-03-05", None),
        ("t/{d:%F}/t_{run}.csv", "t", "2031-03-05", None),
        ("t/dt={d:%F}/part-0.csv", "t", "2031-03-05", None),
        ("t/region=eu/{d:year=%Y/month=%m/day=%d}/hour=7/any.csv", "t", "2031-03-05", "07:00:00"),
        ("t/region=eu/{d:%Y/%m/%d}/t.csv", "t", "2031-03-05", None),
        ("t/export_{d:%Y%m%d}/sales.csv", "t/export_*/sales.csv", "2031-03-05", None),
        ("t/{d:%F}/sales/part-00000.csv", "t/*/sales", "2031-03-05", None),
        ("t/sales_{d:%F}.csv", "t/sales_*.csv", "2031-03-05", None),
        ("t/{d:%Y_%m_%d}_sales.csv", "t/*_sales.csv", "2031-03-05", None),
        ("t/feed{d:%Y%m%d}.csv", "t/feed*.csv", "2031-03-05", None),
        ("t/sales_{d:%d-%m-%Y}.csv", "t/sales_*.csv", "2031-03-05", None),
        ("t/sales_{d:%m-%d-%Y}.csv", "t/sales_*.csv", "2031-03-05", None),
        ("t/sales {d:%d %B %Y}.csv", "t/sales *.csv", "2031-03-05", None),
        ("t/sales_{d:%Y%m%d}_233001.csv", "t/sales_*.csv", "2031-03-05", "23:30:01"),
        ("t/sales_{d:%F}_x{run}Q.csv", "t", "2031-03-05", None),
        ("t/sales_{epoch}.csv", "t/sales_*.csv", "2031-02-27", "23:06:40"),
        ("t/sales[eu]_{d:%F}.csv", "t/sales[eu]_*.csv", "2031-03-05", None),
        ("sales/Sale-{d:%F}.csv", "sales", "2031-03-05", None),
    ],
)
def test_dated_files_are_one_dataset_with_a_partition_a_day(lake, drop, ledger, layout, path, date, time):
    names = drop(layout)
    crawl(lake, ledger)
    assert ledger.paths == {path}
    feed = ledger[path]
    assert len(feed.partitions) == 8
    assert min((each.date, each.time) for each in feed.partitions) == (date, time)
    assert parts_of(feed) == globbed(lake, feed) == sorted((lake / name).as_uri() for name in names)
    assert crawl(lake, ledger).unchanged == 1


@pytest.mark.parametrize(
    "layout",
    [
        "data_{n}.csv",
        "data_0_{n}_0.csv",
        "sales_0_{n}_0.csv",
        "{u.hex}-0.csv",
        "00000-{n}-{u}-00001.csv",
        "sales-{n:012}.csv",
        "sales_{n:04}_part_00",
        "sales.csv{n:03}",
        "sales-{n:05}-of-00003.csv",
        "20310305_101500_00007_k3xq9_{u}",
        "20310305_101500_00007_k3xq9_bucket-{n:05}",
        "run-1930000000000-part-r-{n:05}",
        "topic+{n}+0000004711.csv",
        "LOAD{n:08}.csv",
        "{n:05}.csv",
        "sales_chunk{n}.csv",
    ],
)
def test_shards_alone_in_their_folder_are_that_folder(lake, drop, write, ledger, layout):
    drop(f"t/{layout}", range(3))
    write("t/_SUCCESS", "t/README.md")
    crawl(lake, ledger)
    assert ledger.paths == {"t", "t/README.md"}
    assert len(parts_of(ledger["t"])) == 3
    assert globbed(lake, ledger["t"]) == parts_of(ledger["t"])


@pytest.mark.parametrize(
    ("layout", "days"),
    [
        ("t/sales_{d:%F}.csv", range(6)),
        ("t/{d:%F}/sales.csv", range(6)),
        ("t/sales_v{n}.csv", range(9)),
        ("t/t{n:02}.csv", range(9)),
        ("t/store_{n:03}.csv", range(1, 9)),
        ("t/chapter_{n}.csv", range(9)),
        ("t/{n}.csv", range(9)),
        ("t/census_20{n}.csv", range(10, 20)),
        ("t/20{n}/census.csv", range(10, 20)),
        ("t/league_20{n:02}-{n:02}.csv", range(1, 12)),
        ("t/customer_{run}.csv", range(9)),
        ("t/report_{d:%F}.pdf", range(9)),
        ("t/move_2031-03-05/table{n}.csv", range(9)),
    ],
)
def test_ordinary_names_versions_and_few_dates_stay_apart(lake, drop, ledger, probes, layout, days):
    names = drop(layout, days)
    crawl(lake, ledger)
    assert (ledger.paths, probes) == (set(names), [])


@pytest.mark.parametrize("layout", ["t/{u}.csv", "t/upload_{d:%F}.csv"])
def test_unlike_tables_stay_apart_and_are_compared_once(lake, drop, ledger, probes, layout):
    names = [drop(layout, [n], header=f"a{n},b{n}")[0] for n in range(8)]
    crawl(lake, ledger)
    assert (ledger.paths, bool(probes)) == (set(names), True)
    probes.clear()
    assert (crawl(lake, ledger).unchanged, probes) == (8, [])


@pytest.mark.parametrize(
    ("layout", "paths"),
    [
        ("t/NAME_{d:%F}.csv", "t/NAME_*.csv"),
        ("t/{d:%F}/NAME.csv", "t/*/NAME.csv"),
        ("t/dt={d:%F}/NAME.csv", "t/dt=*/NAME.csv"),
        ("t/dt={d:%F}/NAME/part-0.csv", "t/dt=*/NAME"),
        ("t/NAME-{n:012}.csv", "t/NAME-*.csv"),
    ],
)
def test_feeds_side_by_side_share_no_file_and_no_partition(lake, drop, ledger, layout, paths):
    names = ("sales", "sales_eu", "store_001")
    for name in names:
        drop(layout.replace("NAME", name))
    crawl(lake, ledger)
    assert ledger.paths == {paths.replace("NAME", name) for name in names}
    feeds = list(ledger.datasets.values())
    assert sorted(feed.layout.name for feed in feeds) == list(names)
    assert all(globbed(lake, feed) == parts_of(feed) and len(parts_of(feed)) == 8 for feed in feeds)
    units = [unit.location for feed in feeds for unit in feed.partitions]
    assert len(set(units)) == len(units)
    assert crawl(lake, ledger).unchanged == 3


def test_patterns_pass_over_strays_twins_and_ignored_files(lake, drop, write, ledger):
    ledger.configure('crawl.ignore = ["sales_2031-03-06.csv"]')
    drop("t/sales_{d:%F}.csv", range(9))
    write("t/sales_2031-03-07_v2.csv", "t/sales_notes.csv", "t/sales_2031-03-08.csv.gz")
    crawl(lake, ledger)
    feed = ledger["t/sales_*.csv"]
    assert (len(parts_of(feed)), globbed(lake, feed)) == (8, parts_of(feed))


@pytest.mark.parametrize("layout", ["t/NAME-{n:012}.csv", "t/dt={d:%F}/NAME.csv"])
def test_a_feed_keeps_its_iri_when_another_joins_its_folder(lake, drop, ledger, layout):
    drop(layout.replace("NAME", "sales"))
    crawl(lake, ledger)
    before = parts_of(ledger["t"])
    drop(layout.replace("NAME", "t"), range(9))
    summary = crawl(lake, ledger)
    assert (summary.created, summary.deleted, parts_of(ledger["t"])) == (1, 0, before)


def test_single_days_fold_at_the_seventh_and_the_feed_outlives_retention(lake, drop, ledger, probes):
    names = drop("t/sales_{d:%F}.csv", range(6))
    crawl(lake, ledger)
    drop("t/sales_{d:%F}.csv", [6])
    summary = crawl(lake, ledger)
    assert (summary.created, summary.folded, summary.deleted, ledger.paths) == (1, 6, 0, {"t/sales_*.csv"})
    reason = ledger["t/sales_*.csv"].layout.reason
    assert 'repeats none of the values of "id"' in reason
    probes.clear()
    for name in names:
        (lake / name).unlink()
    crawl(lake, ledger)
    assert (ledger.paths, ledger["t/sales_*.csv"].layout.reason, probes) == ({"t/sales_*.csv"}, reason, [])


def test_a_folder_that_is_known_without_its_layout_keeps_its_iri(lake, drop, write, ledger):
    drop("t/dt={d:%F}/sales.csv")
    crawl(lake, ledger)
    write("t/lookup/codes.csv")
    known = {(lake / "t").as_uri(): ""}
    ledger.crawl_state = lambda root: KnownFiles(root, ledger.settings, known, {})
    crawl(lake, ledger)
    assert ledger.paths == {"t", "t/lookup/codes.csv"}


def test_the_folder_of_a_first_day_folds_at_the_second(lake, drop, ledger):
    drop("t/{d:%Y/%m/%d}/part-00000.csv", [0])
    crawl(lake, ledger)
    drop("t/{d:%Y/%m/%d}/part-00000.csv", [1])
    assert (crawl(lake, ledger).folded, ledger.paths) == (1, {"t"})


@pytest.mark.parametrize(
    ("layout", "path"),
    [("t/members_2031-03-{:02}.csv",) * 2, ("t/2031-03-{:02}/part-0.csv", "t/2031-03-{:02}")],
)
def test_full_copies_stay_datasets_and_are_compared_once(lake, write, ledger, probes, layout, path):
    for days in (range(1, 9), [9]):
        probes.clear()
        for day in days:
            write(layout.format(day), text=f"{MEMBERS}{100 + day},newcomer\n")
        crawl(lake, ledger)
    assert (ledger.paths, probes) == ({path.format(day) for day in range(1, 10)}, [])


@pytest.mark.parametrize("partition", ["snapshot_date=2031-03-0{}", "version={}", "dt=2031-03-0{}"])
def test_snapshots_in_key_value_folders_are_no_feed(lake, write, ledger, partition):
    for day in (1, 2, 3):
        write(f"t/{partition.format(day)}/members.csv", text=f"{MEMBERS}{100 + day},newcomer\n")
        crawl(lake, ledger)
    assert ledger.paths == {f"t/{partition.format(day)}/members.csv" for day in (1, 2, 3)}


def test_partitions_that_repeat_only_their_keys_are_warned_of_and_compared_once(lake, drop, write, ledger, probes):
    drop("sales/as_of={d:%F}/part-0.csv")
    for days in (range(1, 8), [8]):
        probes.clear()
        for day in days:
            rows = "".join(f"{n},member {n},{(n * n + n * day + day) % 7}\n" for n in range(40))
            write(f"t/dt=2031-03-0{day}/part-0.csv", text=f"member_id,name,visits\n{rows}")
        (warning,) = crawl(lake, ledger).warnings
        assert warning.startswith("t is taken for daily figures")
    assert (ledger.paths, probes) == ({"sales", "t"}, [])


@pytest.mark.parametrize("how", ["root", "watch", "run", "glob"])
@pytest.mark.parametrize("layout", ["sales_{d:%F}.csv", "{d:%Y/%m/%d}/sales.csv", "dt={d:%F}/sales/part-0.csv"])
def test_one_file_stands_for_its_feed_and_for_nothing_else(lake, drop, write, ledger, layout, how):
    other = layout.replace("sales", "refunds")
    drop(layout), drop(other), write("old.csv", "more/old.csv")
    crawl(lake, ledger)
    paths = ledger.paths
    new = [lake / name for name in drop(layout, [8, 9])]
    drop(other, [8]), write("new.csv"), (lake / "old.csv").unlink(), shutil.rmtree(lake / "more")
    if how == "root":
        crawl(new[0], ledger)
    elif how == "glob":
        crawl(lake / next(path for path in paths if "sales" in path), ledger)
    elif how == "watch":
        Crawl(lake, ledger, PoolOptions()).run_within([each.as_uri() for each in new])
    else:
        assert crawl_files(new, ledger) == {}
    sizes = {each.layout.name: len(each.partitions) for each in ledger.datasets.values() if hasattr(each, "layout")}
    assert (ledger.paths, sizes) == (paths, {"sales": 10, "refunds": 8})


def test_a_watch_sees_a_part_go_and_then_the_whole_feed(lake, drop, write, ledger):
    names = drop("t/sales_{d:%F}.csv")
    write("t/other.csv")
    crawl(lake, ledger)
    for gone, left in ((names[:1], [7]), (names[1:], [])):
        for name in gone:
            (lake / name).unlink()
        Crawl(lake, ledger, PoolOptions()).run_within([(lake / name).as_uri() for name in gone])
        assert [len(each.partitions) for each in ledger.datasets.values() if hasattr(each, "layout")] == left


def test_a_feed_that_goes_by_a_glob_is_placed_as_its_files_are(lake, drop, ledger):
    ledger.configure(
        '[[rule]]\nmatch = "sales.csv"\nobject_type = "sale"\n[[rule]]\nmatch = "2031-03-06"\nvalues = false'
    )
    drop("landing/{d:%F}/sales.csv")
    crawl(lake, ledger)
    feed = ledger["landing/*/sales.csv"]
    placed = feed.placement
    assert (placed.area, placed.projects, placed.object_type, feed.values) == ("landing", (), "sale", False)


@pytest.mark.parametrize(
    ("rule", "names", "paths"),
    [
        ('feed = "off"', "t/part-0.csv t/y=1/a.csv", "t/part-0.csv t/y=1/a.csv"),
        ('feed = "increments"', "t/a_2031-03-05.csv t/a_2031-03-06.csv", "t/a_*.csv"),
        ('feed = "increments"', "t/berlin.csv t/seoul.csv", "t"),
        ('feed = "increments"', "t/2030/t.csv t/2031/t.csv", "t"),
        ('feed = "copies"', "t/dt=2031-03-05/part-0.csv t/dt=2031-03-06/part-0.csv", "t/dt=2031-03-05 t/dt=2031-03-06"),
        (
            'layout = "{city}/{table}.csv"',
            "t/rome/a.csv t/oslo/a.csv t/oslo/b.csv t/c.tsv",
            "t/*/a.csv t/*/b.csv t/c.tsv",
        ),
        ('layout = "{table}/{city}/*"', "t/a/rome/x.csv t/a/oslo/y.csv t/b/oslo/x.csv", "t/a t/b"),
    ],
)
def test_a_rule_overrules_the_crawler_until_it_is_removed(lake, write, ledger, rule, names, paths):
    write(*names.split(), text=MEMBERS)
    crawl(lake, ledger)
    before = ledger.paths
    ledger.configure(f'[[rule]]\nmatch = "t"\n{rule}')
    crawl(lake, ledger)
    assert ledger.paths == set(paths.split())
    ledger.configure("")
    crawl(lake, ledger)
    assert ledger.paths == before


def test_a_layout_gives_keys_and_dates_and_one_file_stands_for_its_table(lake, write, ledger):
    ledger.configure('[[rule]]\nmatch = "t"\nlayout = "{city}/{table}_{year}{month}{day}_*.csv"')
    write("t/rome/net_sales_310305_a.csv", "t/rome/net_sales_310305_b.csv")
    crawl(lake, ledger)
    write("t/oslo/net_sales_310306_a.csv")
    crawl(lake / "t/oslo/net_sales_310306_a.csv", ledger)
    (feed,) = ledger.datasets.values()
    assert (feed.layout.name, globbed(lake, feed)) == ("net_sales", parts_of(feed))
    assert [(each.keys, each.date, len(each.parts)) for each in feed.partitions] == [
        ([("city", "oslo")], "2031-03-06", 1),
        ([("city", "rome")], "2031-03-05", 2),
    ]


@pytest.mark.parametrize("rule", ['layout = "{a}/{a}.csv"', 'layout = "{a/*.csv"', 'layout = "**/x"', 'feed = "daily"'])
def test_a_bad_rule_is_refused(tmp_path, rule):
    (tmp_path / "kg.toml").write_text(f'[[rule]]\nmatch = "t"\n{rule}')
    with pytest.raises(BadInput, match=r"layout|feed"):
        SettingsFile(tmp_path / "kg.toml")()


def test_a_dry_run_tells_feeds_from_copies_and_posts_nothing(lake, drop, write, ledger):
    drop("t/sales_{d:%F}.csv")
    write(*(f"t/members_2031-03-{day:02}.csv" for day in range(1, 8)), text=MEMBERS)
    preview = preview_crawl(lake, ledger, PoolOptions())
    assert [(each.kind, each.path, each.files, each.last_date) for each in preview.groups] == [
        ("copies", "t/members_*.csv", 7, None),
        ("feed", "t/sales_*.csv", 8, "2031-03-12"),
    ]
    assert (preview.single, ledger.batches) == (7, [])


@pytest.fixture(params=["0.x", "1.x"])
def hudi(request, lake):
    """Write base files into `t/eu`, and their instant into the timeline."""
    is_new = request.param == "1.x"
    timeline = lake / "t/.hoodie" / ("timeline" * is_new)
    timeline.mkdir(parents=True), (lake / "t/eu").mkdir()

    def commit(instant, groups, action="commit", replaced=()):
        for group in groups:
            pq.write_table(pa.table({"id": [instant]}), lake / f"t/eu/{group}-0_0-1-2_{instant}.parquet")
        metadata = {"partitionToReplaceFileIds": {"eu": [f"{group}-0" for group in replaced]}}
        completed = f"_{instant + 1}" if is_new and "." not in action else ""
        with (timeline / f"{instant}{completed}.{action}").open("wb") as file:
            if is_new:
                lists = {"type": "map", "values": {"type": "array", "items": "string"}}
                fields = [{"name": "partitionToReplaceFileIds", "type": ["null", lists]}]
                fastavro.writer(file, {"type": "record", "name": "Commit", "fields": fields}, [metadata])
            else:
                file.write(json.dumps(metadata).encode())
        return timeline / f"{instant}{completed}.{action}"

    return commit


def test_a_hudi_table_is_its_current_files(lake, hudi, ledger):
    hudi(10, "abc").unlink()  # archived
    hudi(20, "a"), hudi(30, "d", "replacecommit", replaced="b"), hudi(40, "ce", "commit.inflight")
    crawl(lake, ledger)
    names = ["a-0_0-1-2_20.parquet", "c-0_0-1-2_10.parquet", "d-0_0-1-2_30.parquet"]
    feed = ledger["t"]
    assert (ledger.paths, feed.layout.uncounted) == ({"t"}, None)
    assert parts_of(feed) == globbed(lake, feed) == [(lake / "t/eu" / name).as_uri() for name in names]
    hudi(50, "a")
    crawl(lake / "t/eu/a-0_0-1-2_50.parquet", ledger)
    assert (ledger.paths, parts_of(ledger["t"])[0][-11:]) == ({"t"}, "_50.parquet")


def test_a_hudi_table_is_not_counted_while_it_has_logs_or_a_broken_timeline(lake, hudi, write, ledger):
    def uncounted():
        crawl(lake, ledger)
        return ledger["t"].layout.uncounted

    hudi(10, "a", "deltacommit")
    write("t/eu/.a-0_10.log.1_0-1-2")
    assert "log files" in uncounted()
    hudi(20, "a")
    assert uncounted() is None
    hudi(30, "b", "replacecommit").write_text("{")
    assert "cannot be read" in uncounted()
