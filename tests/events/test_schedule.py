"""A server runs the crawls and backups of `kg.toml`, and tells how they went."""

import sys
import threading
import time
from datetime import UTC, datetime

import httpx
import pytest

import kg
from kg.admin.restore import restore
from kg.api.schedule import JobRun
from kg.endpoint.server import ServerOptions, serving
from kg.events.jobs import _output_of, run_backup
from kg.events.schedule import next_due
from kg.model.errors import BadInput, KgError, StoreClosing
from kg.model.settings import JobSettings
from kg.model.settings_file import load_settings
from kg.store.folder import StoreFolder


def job(name, **keys):
    return f'[[schedule]]\nname = "{name}"\n' + "".join(f"{key} = {value!r}\n" for key, value in keys.items())


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


@pytest.fixture
def in_berlin(monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("when", "started", "failed", "due"),
    [
        ({"every": "6h"}, "2031-03-04 10:00", False, "2031-03-04 16:00"),
        ({"every": "6h"}, "2031-03-04 10:00", True, "2031-03-04 10:10"),
        ({"every": "1m"}, "2031-03-04 10:00", True, "2031-03-04 10:01"),
        ({"every": "6h"}, "2099-01-01 00:00", False, "2032-01-01 00:00"),
        ({"at": "2:30"}, "2031-03-04 01:00", False, "2031-03-04 01:30"),
        ({"at": "02:30"}, "2031-03-04 01:30", False, "2031-03-05 01:30"),
        ({"at": "04:00"}, "2031-03-29 03:00", False, "2031-03-30 02:00"),  # summer time begins
        ({"at": "02:30"}, "2031-10-26 00:30", False, "2031-10-27 01:30"),  # that night has 02:30 twice
    ],
)
def test_when_a_job_is_due(in_berlin, when, started, failed, due):
    settings, last = JobSettings(name="a", crawl="/lake", **when), JobRun(started=utc(started), failed=failed)
    assert next_due(settings, last, utc("2032-01-01 00:00")) == utc(due)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (job("a", crawl="/lake"), "either every or at"),
        (job("a", crawl="/lake", backup="/b", every="1h"), "either crawl or backup"),
        (job("a", crawl="/lake", every="hourly"), "such as 36h"),
        (job("a", crawl="/lake", at="24:00"), "time of day"),
        (job("a", crawl="lake", every="1h"), "absolute path"),
        (job("a", backup="s3://bucket", every="1h"), "absolute path"),
        (job("a", backup="/b", every="1h", keep=0), "keep"),
        (job("../a", backup="/b", every="1h"), "name must"),
        (job("a", crawl="/lake", every="1h") * 2, "same name"),
        (job("a", crawl="postgresql://me:hun/ter2@db/shop", every="1h"), "PGPASSWORD"),
        (job("a", crawl="postgresql://db/shop?password=hunter2", every="1h"), "PGPASSWORD"),
    ],
)
def test_a_faulty_job_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "kg.toml").write_text(text)
    with pytest.raises(BadInput, match=cause) as refused:
        load_settings(tmp_path / "kg.toml")
    assert "ter2" not in str(refused.value)


@pytest.mark.slow
def test_only_a_jobs_own_old_backups_go_and_only_after_a_new_one_is_whole(store, tmp_path):
    (folder := tmp_path / "backups").mkdir()

    def back_up(day, name="a", identity="urn:uuid:11111111", write=store.back_up):
        settings = JobSettings(name=name, backup=str(folder), every="1d", keep=2)
        run_backup(write, identity, settings, JobRun(started=datetime(2031, 3, day, tzinfo=UTC)), threading.Event())
        return {each.name.replace("T000000Z", "").replace("203103", "") for each in folder.iterdir()}

    (folder / ".a-20310301T000000Z-11111111-killed").mkdir()
    back_up(1, name="a-b"), back_up(1, identity="urn:uuid:22222222"), back_up(1)
    (folder / "a-20310301T000000Z-11111111/MANIFEST.json").unlink()  # as when it is opened as a store
    back_up(2), back_up(3)
    kept = {"a-b-01-11111111", "a-01-22222222", "a-01-11111111", "a-03-11111111", "a-04-11111111"}
    assert back_up(4) == kept
    with pytest.raises(BadInput):
        back_up(5, write=lambda _: store.back_up(store.folder.path / "inside"))
    assert len(list(folder.iterdir())) == len(kept)


def test_a_crawl_that_hangs_ends_with_the_server_and_one_that_dies_is_named():
    (stopped := threading.Event()).set()
    with pytest.raises(StoreClosing):
        _output_of([sys.executable, "-c", "import time; time.sleep(600)"], stopped)
    with pytest.raises(KgError, match="status -9"):
        _output_of([sys.executable, "-c", "import os; os.kill(os.getpid(), 9)"], threading.Event())


@pytest.mark.slow
def test_results_show_everywhere_and_outlast_a_restart_but_not_a_restore(
    folder, write, tmp_path, eventually, command, monkeypatch
):
    monkeypatch.setattr("kg.events.schedule.CHECK_EVERY", 0.05)
    root = write({"a.csv": "n\n1\n", "<b>.parquet": b"PAR1 cut short"})
    (backups := tmp_path / "backups").mkdir()
    good = job("nightly", backup=str(backups), at="02:30") + job("lake", crawl=str(root), every="1w")
    with serving(folder, ServerOptions(port=0)) as url, kg.connect(url) as lake:
        assert "Nothing is scheduled" in httpx.get(f"{url}/admin?tab=schedule", trust_env=False).text
        folder.settings.write_text(good + job("away", backup=str(tmp_path / "unmounted"), every="1d"))
        eventually(lambda: all(each.last and not each.running for each in lake.schedule()), 90)
        nightly, crawl, away = before = lake.schedule()
        assert lake.show("a.csv").rows == 1 and (crawl.last.failed, crawl.last.warning_count) == (False, 1)
        assert away.last.failed and not away.last_success and not (tmp_path / "unmounted").exists()
        page, metrics = (httpx.get(url + path, trust_env=False).text for path in ("/admin?tab=schedule", "/metrics"))
        assert "2 new" in page and "&lt;b&gt;.parquet is unreadable" in page and "unmounted is not a folder" in page
        assert 'kg_job_failed{kind="backup",name="away"} 1.0' in metrics
        (line,) = (each for each in metrics.splitlines() if "success" in each and "nightly" in each)
        assert float(line.split()[-1]) == nightly.last.started.timestamp()
        lake.backup(tmp_path / "whole")
    listed = command("schedule")
    assert listed.returncode == 1 and "no server" in listed.stdout and "Mount its disk" in listed.stdout

    root.rename(root.with_name("elsewhere"))
    with serving(folder, ServerOptions(port=0)) as url, kg.connect(url) as lake:
        assert [each.last for each in lake.schedule()] == [each.last for each in before]
        folder.settings.write_text(good.replace("1w", "1s"))
        gone = eventually(lambda: (found := lake.schedule()[1]).last.failed and found, 90)
        assert "does not exist" in gone.last.message and gone.last_success == crawl.last_success

    restore(tmp_path / "whole", StoreFolder(tmp_path / "restored"))
    with kg.connect(tmp_path / "restored") as lake:
        assert [each.last for each in lake.schedule()] == [None] * 3
