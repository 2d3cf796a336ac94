"""What counts as an anomaly, and what does not."""

import os
import random

import pytest


def test_a_first_crawl_finds_each_kind(client, days):
    gap = days.weekday_near(-26)
    odd = {-30: {"hour": 15}, gap: None, -20: {"rows": 24}, -17: {"nulls": 0.5}, -14: {"unit": 100}}
    odd |= {-11: {"shops": "abcd"}, -8: {"shops": "ab"}, -4: {"without": "weight"}}
    client.crawl(days.fill(-48, odd=odd))
    assert days.found(client) == [
        (-30, "late", None, "mended"),
        (gap, "missing", None, "open"),
        (-20, "volume", None, "open"),
        (-17, "nulls", "weight", "open"),
        (-14, "values", "price", "open"),
        (-11, "values", "shop", "open"),
        (-8, "values", "shop", "open"),
        (-4, "schema", "weight", "mended"),
    ]
    (volume,) = client.anomalies("orders", kind="volume")
    assert (volume.path, volume.expected, volume.found) == ("orders", "46 to 78 rows", "24 rows")
    assert [each[0] for each in days.found(client, since=days[-8])] == [-8, -4]


def test_a_flip_of_sign_is_found_once_and_a_drift_through_zero_is_not(client, days):
    for day in range(-15, 0):
        days.drop(day, "cooling/dt={}/part.csv", unit=(-3.5 - day) / 10)
    client.crawl(days.fill(-15, odd={-3: {"unit": -1}}))
    assert days.found(client, "orders") == [(-3, "values", "price", "open")]
    assert [each.found for each in client.anomalies() if each.found == "negative numbers"] == ["negative numbers"]


def test_growth_weekends_skipped_days_and_noise_are_no_anomalies(client, days):
    draw = random.Random(1)
    for day in range(-42, 0):
        rows, hour = int(60 * 1.02 ** (day + 42) * draw.gauss(1, 0.05)), draw.gauss(4, 0.3)
        days.drop(day, "quiet/dt={}/part.csv", rows=rows // 3 if days.is_weekend(day) else rows, hour=hour)
        if not days.is_weekend(day):
            days.drop(day, "workdays/dt={}/part.csv", rows=rows, hour=hour)
    client.crawl(days.root)
    assert days.found(client) == []
    assert all(client.health(name).rows[-1].low for name in ("quiet", "workdays"))


def test_files_that_were_copied_at_once_are_not_late_and_it_says_so(client, days):
    client.crawl(days.fill(-20, hour=None, odd={-3: {"rows": 10}}))
    assert days.found(client) == [(-3, "volume", None, "open")]
    assert "copied together" in client.anomalies("orders").notices[0]


def test_a_lasting_change_is_reported_once_and_then_is_normal(client, days):
    days.fill(-45, -26)
    client.crawl(days.fill(-25, rows=200, hour=12))
    assert [each[:2] for each in days.found(client)] == [(-25, "late"), (-25, "volume")]
    newest = client.health("orders").rows[-1]
    assert newest.low < newest.expected == 200 < newest.high


def test_a_bad_day_does_not_hide_the_next_one(client, days):
    client.crawl(days.fill(-25, odd={-8: {"rows": 600}, -5: {"rows": 130}}))
    assert [each[:2] for each in days.found(client)] == [(-8, "volume"), (-5, "volume")]


def test_too_little_history_is_said(client, days):
    client.crawl(days.fill(-5, odd={-2: {"rows": 6}}))
    found = client.anomalies("orders")
    assert not found and found.notices[0].startswith("Too little history: it takes 11 partitions, and there are 5")
    assert "too little history" in client.anomalies().notices[0]


def test_the_series_hold_each_figure_with_its_band(client, days):
    client.crawl(days.fill(-16, odd={-2: {"rows": 20, "nulls": 0.8, "hour": 20}}))
    health = client.health("orders", limit=8)
    assert [point.date for point in health.rows] == [days[day] for day in range(-8, 0)]
    for points, odd in ((health.rows, 20), (health.arrival, 20), (health.nulls["weight"], 0.8)):
        assert points[0].low is None and points[-2].value == odd
        assert [point.low <= point.value <= point.high for point in points[-3:]] == [True, False, True]
    assert list(client.health("orders", column="shop").nulls) == ["shop"]


def test_days_that_come_one_by_one_are_judged_like_a_first_crawl(client, days):
    odd = {-5: {"rows": 20}, -3: {"nulls": 0.6}}
    client.crawl(days.fill(-20, -7))
    for day in range(-6, 0):
        client.crawl(days.fill(day, day, odd))
    assert days.found(client) == [(-5, "volume", None, "open"), (-3, "nulls", "weight", "open")]


def test_a_file_that_is_overwritten_is_judged_by_its_versions(client, days):
    for day in range(-13, -1):
        client.crawl(days.fill(day, day, {-2: {"rows": 15}}, name="stock.csv"))
    assert days.found(client) == [(-2, "volume", None, "open")]
    client.crawl(days.fill(-1, name="stock.csv"))
    assert days.found(client) == [(-2, "volume", None, "mended")]
    assert client.health("stock.csv").basis == "versions"


def test_full_copies_are_judged_as_one_table(client, days, folder):
    folder.settings.write_text('[[rule]]\nmatch = "stock/**"\nfeed = "copies"\n')
    client.crawl(days.fill(-14, name="stock/stock_{}.csv", odd={-2: {"nulls": 0.7}}))
    assert days.found(client, f"stock/stock_{days[-1]}.csv") == [(-2, "nulls", "weight", "mended")]


def test_a_setting_changes_the_sensitivity_or_ends_the_watch(client, days, folder):
    client.crawl(days.fill(-16, odd={-2: {"rows": 52}}))
    assert days.found(client) == []
    folder.settings.write_text('[[rule]]\nmatch = "orders/**"\nsensitivity = 3\n')
    client.crawl(days.root)
    assert days.found(client) == [(-2, "volume", None, "open")]
    folder.settings.write_text('[[rule]]\nmatch = "orders/**"\nsensitivity = 3\ninfer = { anomalies = false }\n')
    client.crawl(days.root)
    found = client.anomalies("orders")
    assert not found and "switched anomalies off" in found.notices[0]


def test_a_rule_decides_and_why_explains(client, days, folder):
    client.crawl(days.fill(-16, odd={-5: {"rows": 10}, -2: {"rows": 48}}))
    (anomaly,) = client.anomalies(kind="volume")
    explained = str(client.why("orders", "kg:anomaly", anomaly.id))
    assert "expected 46 to 78 rows, found 10 rows" in explained
    assert client.query(f"ASK {{ <{anomaly.id}> dqv:isMeasurementOf/dqv:inDimension kg:Completeness ; dqv:value 1e1 }}")
    (folder.path / "rules").mkdir(exist_ok=True)
    (folder.path / "rules" / "anomaly.rq").write_text(
        "CONSTRUCT { ?d kg:anomaly ?m } WHERE { ?m kg:anomalyScore ?s ; dqv:computedOn ?d . FILTER (?s >= 0.7) }"
    )
    client.crawl(days.root)
    assert [each[0] for each in days.found(client)] == [-5, -2]
    assert all(event.history for event in client.events(types=["anomaly"]))


@pytest.mark.parametrize("column", ["price", "shop"])
def test_values_leave_an_anomaly_when_their_column_becomes_personal(client, days, column):
    client.crawl(days.fill(-14, odd={-2: {"unit": 100, "shops": "abz"}}))
    assert len(client.anomalies(kind="values")) == 2
    iri = client.anomalies(kind="values")[0].iri
    client.push(f"<{iri}#column={column}> <https://w3id.org/lake-kg#domain> <https://w3id.org/lake-kg/domain/email> .")
    assert column not in [each.column for each in client.anomalies(kind="values")]
    assert column == "price" or not client.query('ASK { ?s ?p ?o FILTER (CONTAINS(STR(?o), "shop z")) }')


def test_an_archive_is_not_awaited(client, days):
    client.crawl(days.fill(-414, -400))
    found = client.anomalies("orders")
    assert not found and "No more data is awaited" in found.notices[0]


def test_writing_an_old_partition_again_does_not_make_it_late(client, days):
    client.crawl(days.fill(-16))
    os.utime(days.drop(-3, rows=61))
    client.crawl(days.root)
    assert days.found(client) == []


def test_every_lost_column_of_a_wide_table_is_reported(client, write):
    for day, width in ((1, 30), (2, 16)):
        text = "".join(",".join(f"{mark}{n}" for n in range(width)) + "\n" for mark in ("gauge", day))
        client.crawl(write({f"wide/dt=2024-03-0{day}/part.csv": text}))
    assert {each.column for each in client.anomalies(kind="schema")} == {f"gauge{n}" for n in range(16, 30)}


def test_a_day_that_is_delivered_twice_is_a_duplicate_until_it_is_written_again(client, days):
    root = days.fill(-16)
    for day in (-4, -3):
        (root / f"orders/dt={days[day]}/part.csv").write_bytes((root / f"orders/dt={days[-5]}/part.csv").read_bytes())
    client.crawl(root)
    assert days.found(client, kind="duplicate") == [(day, "duplicate", None, "open") for day in (-4, -3)]
    assert {each.found for each in client.anomalies(kind="duplicate")} == {
        f"60 rows with the size and the figures of {days[-5]}"
    }
    client.crawl(days.fill(-4, -3))
    assert days.found(client, kind="duplicate") == []


@pytest.mark.parametrize("levels", [range(1, 90), (1,)], ids=["dry days", "few figures"])
def test_days_that_are_alike_by_nature_are_no_duplicates(client, days, write, levels):
    draw = random.Random(3)

    def rain(day):
        is_dry = len(levels) > 1 and day in (-3, -2)
        return "".join(f"{n},{0 if is_dry else draw.choice((0, *levels))}\n" for n in range(8))

    client.crawl(write({f"rain/dt={days[day]}/part.csv": "gauge,mm\n" + rain(day) for day in range(-30, 0)}))
    assert client.show("rain").rows == 240 and days.found(client, kind="duplicate") == []
