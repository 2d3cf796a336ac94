import json
import re
import shutil
import signal
import threading
import time
from contextlib import closing, contextmanager
from itertools import repeat

import httpx
import pytest

from kg.ingest.crawl import network_mounts, watching
from kg.ingest.crawl.storage import LocalStorage
from kg.ingest.crawl.watching import scopes_of

pytestmark = pytest.mark.slow
CURRENT = "SELECT ?path ?rows { ?d kg:path ?path ; kg:current/kg:rowCount ?rows }"
ONE = "id\n1\n"


@pytest.fixture
def watched(client, read_here, monkeypatch):
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0.3)

    @contextmanager
    def watch(root):
        stop = threading.Event()
        (limit := threading.Timer(60, stop.set)).start()
        try:
            with closing(client.watch(root, stop=stop)) as summaries:
                next(summaries)
                yield summaries
        finally:
            limit.cancel()
        assert not [thread for thread in threading.enumerate() if thread.name == "kg-watch"]

    return watch


def test_one_change_lists_no_other_folder(watched, write, ask, monkeypatch):
    lake = write({"a/one.csv": ONE, "b/two.csv": ONE, "t/day=1/part-0.csv": ONE})
    listed, entries = [], LocalStorage.entries
    with watched(lake) as summaries:
        monkeypatch.setattr(
            LocalStorage, "entries", lambda self, folder: listed.append(folder) or entries(self, folder)
        )
        write({"a/new.csv": ONE, "a/.hidden.csv": ONE, "a/half.csv.part": ONE})
        assert next(summaries).created == 1
        write({"t/day=2/part-0.csv": ONE})
        assert next(summaries).updated == 1
        assert not {lake.as_uri(), (lake / "a").as_uri()} & set(listed)
        (lake / "b").rename(lake / "c")
        moved = next(summaries)
        assert (moved.created, moved.deleted) == (1, 1)
    assert ask(CURRENT) == [("a/new.csv", "1"), ("a/one.csv", "1"), ("c/two.csv", "1"), ("t", "2")]


@pytest.mark.thorough
@pytest.mark.parametrize("mount", ["", "/far away"])
def test_a_root_with_a_network_mount_is_polled(watched, write, folder, monkeypatch, tmp_path, mount):
    lake = write({"far away/a.csv": ONE})
    point = f"{lake}{mount}".replace(" ", r"\040")
    (table := tmp_path / "mounts").write_text(f"/dev/sda / ext4 rw 0 0\nfiler:/data {point} nfs4 rw 0 0\n")
    monkeypatch.setattr(network_mounts, "MOUNT_TABLE", table)
    monkeypatch.setattr("watchfiles.watch", lambda *_, **__: (time.sleep(0.05) or set() for _ in repeat(None)))
    folder.settings.write_text("[crawl]\npoll_interval = 1")
    assert not network_mounts.reaches_network(tmp_path / "beside")
    with watched(lake) as summaries:
        write({"far away/b.csv": ONE})
        assert next(summaries).created == 1


def test_a_file_is_read_once_it_has_stopped_growing(watched, write, ask, monkeypatch):
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0.8)
    lake = write({})
    lake.mkdir()
    with watched(lake) as summaries:
        (lake / "new").mkdir()
        with (lake / "new/log.csv").open("w", buffering=1) as log:
            for line in ("id", *range(36)):
                log.write(f"{line}\n")
                time.sleep(0.05)
        assert next(summaries).created == 1
    assert ask("SELECT ?path ?n { ?o kg:rowCount ?n ; prov:specializationOf/kg:path ?path }") == [("new/log.csv", "36")]


@pytest.mark.thorough
@pytest.mark.parametrize("is_polled", [False, True])
def test_a_file_that_never_rests_is_read_as_it_is(watched, write, folder, monkeypatch, is_polled):
    monkeypatch.setattr(watching, "RESTLESS_SECONDS", 1)
    monkeypatch.setattr(watching, "reaches_network", lambda _: is_polled)
    folder.settings.write_text("[crawl]\npoll_interval = 1")
    lake, stop = write({"log.csv": ONE}), threading.Event()

    def append():
        with (lake / "log.csv").open("a", buffering=1) as log:
            while not stop.wait(0.02):
                log.write("2\n")

    with watched(lake) as summaries:
        threading.Thread(target=append).start()
        try:
            assert [next(summaries).updated, next(summaries).updated] == [1, 1]
        finally:
            stop.set()


@pytest.mark.thorough
def test_a_new_rule_reaches_the_files_that_have_not_changed(watched, write, folder, ask, eventually):
    lake = write({"a/old.csv": ONE, "b/other.csv": ONE})
    with watched(lake):
        folder.settings.write_text('[[rule]]\nmatch = "old.csv"\nheader_rows = 0')
        write({"b/new.csv": ONE})
        eventually(lambda: ("a/old.csv", "2") in ask(CURRENT))


def test_a_root_that_goes_deletes_nothing_and_is_followed_when_it_is_back(watched, write, ask):
    lake = write({"a.csv": ONE})
    with watched(lake) as summaries:
        shutil.rmtree(lake)
        assert "nothing was marked" in next(summaries).warnings[0]
        write({"a.csv": ONE, "b.csv": ONE})
        assert next(summary for summary in summaries if summary.created).deleted == 0
    assert len(ask(CURRENT)) == 2


def test_a_folder_that_is_emptied_at_once_is_kept_and_a_last_file_is_deleted(watched, write, ask, tmp_path):
    files = {f"disk/{name}.csv": ONE for name in "abc"}
    lake = write({**files, "small/last.csv": ONE, "stays.csv": ONE})
    with watched(lake) as summaries:
        for name in files:
            (lake / name).unlink()
        assert "disk is empty, but held 3 files" in next(summaries).warnings[0]
        (lake / "small/last.csv").unlink()
        assert next(summaries).deleted == 1
    assert [path for path, _ in ask(CURRENT)] == [*files, "stays.csv"]


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (["d/_delta_log/00000000000000000001.json"], ["d"]),
        (["d/part-0.parquet", "store/graph/1.log", ".kg/x"], []),
        (["t/.hoodie/1.commit"], ["t"]),
        (["a.db-wal"], ["a.db"]),
        (["x", "x y", "x/1.csv"], ["x", "x%20y"]),
        ([f"many/{n}.csv" for n in range(60)], ["many"]),
    ],
)
def test_a_change_stands_for_its_dataset(write, changed, expected):
    lake = write({"d/_delta_log/00000000000000000000.json": "", "store/kg.toml": "", "store/FORMAT": ""})
    found = scopes_of([(lake / name).as_uri() for name in changed], lake.as_uri())
    assert found == [f"{lake.as_uri()}/{name}" for name in expected]


def test_the_command_reports_each_change_and_ends_well_on_a_signal(command, write):
    lake = write({"a.csv": ONE})
    with command.start("crawl", "--watch", "--json", lake) as process:
        try:
            assert json.loads(process.stdout.readline())["created"] == 1
            (lake / "a.csv").unlink()
            assert json.loads(process.stdout.readline())["deleted"] == 1
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.wait(30), "Traceback" in process.stderr.read()) == (0, False)


@pytest.mark.thorough
def test_a_server_crawls_its_root_and_keeps_up_with_it(command, write, eventually):
    lake = write({"a.csv": ONE})
    with command.start("serve", "--port", "0", lake) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            with httpx.Client(base_url=url, trust_env=False, timeout=30) as http:
                eventually(lambda: http.get("/api/resolve?dataset=a.csv").is_success)
                (lake / "a.csv").rename(lake / "b.csv")
                eventually(lambda: http.get("/api/resolve?dataset=b.csv").is_success)
        finally:
            server.send_signal(signal.SIGTERM)
        assert (server.wait(30), "Traceback" in server.stderr.read()) == (0, False)
