import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from kg.ingest.crawl import batches, pool
from kg.ingest.crawl.crawler import crawl
from kg.ingest.crawl.launch import early_launch
from kg.model.errors import KgError

pytestmark = pytest.mark.slow
PLUGIN = """
import ctypes, os, signal, sys, time
from fsspec.implementations.local import LocalFileSystem
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.reading import Reading

class Moody(Wrapper):
    name, extensions, specificity = "moody", ("moody",), Specificity.SIGNATURE

    def applies(self, source):
        return source.extension == "moody"

    def read(self, source):
        print("noise"), os.write(1, b"noise"), os.write(2, b"noise")
        mood, _, note = source.head.decode().partition(" ")
        if note:
            open(note, "w").close()
        if mood == "segfault":
            os.kill(os.getpid(), signal.SIGSEGV)
        if mood == "exit":
            os._exit(3)
        if mood == "interrupt":
            os.kill(os.getpid(), signal.SIGINT)
        if mood == "greedy":
            hoard = b"x" * (300 << 20)
        if mood in ("hang", "greedy"):
            ctypes.PyDLL(None).sleep(60)  # Holds the GIL.
        return Reading(format=7 if mood == "malformed" else "moody")

class Depot(LocalFileSystem):
    protocol = "depot"

    @classmethod
    def _strip_protocol(cls, path):
        return LocalFileSystem._strip_protocol(path.removeprefix("depot://").removeprefix("key:secret@").removeprefix("host"))
"""
SCRIPT = """
import sys
from kg.ingest.crawl.crawler import crawl
from kg.api.crawling import BatchOutcome, KnownFiles
from kg.model.settings import Settings

class Stamps(dict):
    def crawl_state(self, root):
        return KnownFiles(root, Settings(), self, {})

    def post_batch(self, batch):
        self.update({dataset.file.location: dataset.file.fingerprint for dataset in batch.files})
        return BatchOutcome()

stamps = Stamps()
print(crawl(sys.argv[1], stamps).files_read)
sys.executable = "no worker can start"
print(crawl(sys.argv[1], stamps).unchanged, {"pyarrow", "numpy"} & set(sys.modules))
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "moody-1.dist-info").mkdir(parents=True)
    (site / "moody-1.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: moody\nVersion: 1\n")
    (site / "moody-1.dist-info/entry_points.txt").write_text(
        "[lake_kg.wrappers]\nmoody = moody:Moody\n[fsspec.specs]\ndepot = moody:Depot\n"
    )
    (site / "moody.py").write_text(PLUGIN)
    (site / "script.py").write_text(SCRIPT)
    monkeypatch.syspath_prepend(site)
    return site


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def workers_of(process):
    return [child for child in process.children() if "kg.ingest.crawl.worker" in child.cmdline()]


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("mood", "limit", "cause"),
    [
        ("segfault", "", "crashed (Segmentation fault"),
        ("exit", "", "crashed (exit status 3)"),
        ("hang", "timeout = 1.5", "crawl.timeout"),
        ("greedy", "memory_mb = 250", "crawl.memory_mb"),
    ],
)
def test_a_file_that_ends_its_worker_is_recorded_and_the_crawl_goes_on(site, lake, write, ledger, mood, limit, cause):
    write("a.moody", text=mood)
    write(*(f"b{number}.moody" for number in range(8)), text="calm")
    ledger.configure(f"[crawl]\n{limit}")
    summary = crawl(lake, ledger, jobs=1)
    assert [(fault.path, cause in fault.cause) for fault in summary.unreadable] == [("a.moody", True)]
    report = ledger["a.moody"].file
    assert (summary.created, report.fingerprint, report.size, len(report.checksum)) == (9, "", len(mood), 71)
    assert not workers_of(psutil.Process())


def test_prints_interrupts_and_malformed_readings_do_not_disturb_a_worker(site, lake, write, ledger, capfd):
    write("a.moody", text="interrupt")
    write("b.moody", text="malformed")
    write("c.moody", text="calm")
    assert [fault.path for fault in crawl(lake, ledger).unreadable] == ["b.moody"]
    assert capfd.readouterr() == ("", "")


def test_workers_read_while_a_batch_is_posted_until_the_backlog_is_full(site, lake, write, ledger, monkeypatch):
    notes = lake.parent / "notes"
    notes.mkdir()
    for number in range(200):
        write(f"{number}.moody", text=f"calm {notes}/{number}")
    monkeypatch.setattr(batches, "BATCH_FILES", 1)
    monkeypatch.setattr(pool, "_BACKLOG_BYTES", 15_000)
    post, read_meanwhile = ledger.post_batch, []

    def post_slowly(batch):
        if not read_meanwhile:
            wait_for(lambda: len(list(notes.iterdir())) > 40)
            time.sleep(0.3)
            read_meanwhile.append(len(list(notes.iterdir())))
        return post(batch)

    ledger.post_batch = post_slowly
    assert crawl(lake, ledger, jobs=2).created == 200
    assert read_meanwhile[0] < 200


def test_another_file_system_is_read_with_credentials_that_are_not_recorded(site, lake, write, ledger):
    import fsspec

    fsspec.register_implementation("depot", "moody.Depot", clobber=True)
    write("landing/shop/a b.csv", "t/y=1/part-0.csv")
    assert not crawl(f"depot://key:secret@host{lake}", ledger).unreadable
    assert set(ledger.datasets) == {f"depot://host{lake}/landing/shop/a%20b.csv", f"depot://host{lake}/t"}
    assert ledger["landing/shop/a b.csv"].file.reading.tables[0].rows == 1
    assert crawl(f"depot://host{lake}", ledger).unchanged == 2


def test_a_worker_that_cannot_start_stops_the_crawl_with_its_reason(site, lake, write, ledger):
    (site / "pyarrow.py").write_text("raise ImportError('built for another machine')")
    write("a.csv")
    with pytest.raises(KgError, match="built for another machine"):
        crawl(lake, ledger)


def test_an_unguarded_script_can_crawl_and_needs_no_worker_or_arrow_the_second_time(site, lake, write):
    write("a.csv")
    done = subprocess.run([sys.executable, site / "script.py", lake], capture_output=True, text=True, check=True)
    assert done.stdout == "1\n1 set()\n"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a reader that holds the GIL delays its worker's end")
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_survives_its_caller(site, lake, write, tmp_path, ending):
    def has_ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    write("a.moody", text=f"hang {tmp_path}/started")
    # A shell's background jobs inherit an ignored SIGINT.
    program = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import script"
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": str(site)}
    with psutil.Popen([sys.executable, "-c", program, lake], stderr=subprocess.DEVNULL, env=environment) as caller:
        wait_for((tmp_path / "started").exists)
        (worker,) = workers_of(caller)
        caller.send_signal(ending)
        caller.wait(10)
    wait_for(lambda: has_ended(worker))


@pytest.mark.parametrize("names", [["a.csv"], []])
def test_a_worker_that_started_early_reads_the_files_or_is_ended(lake, write, ledger, tmp_path, monkeypatch, names):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    write(*names)
    with early_launch():
        (early,) = workers_of(psutil.Process())
        crawl(lake, ledger)
        assert early.is_running() != bool(names)
    assert (ledger.paths, early.is_running(), list(scratch.iterdir())) == (set(names), False, [])


def test_no_file_is_blamed_for_an_early_worker_that_died(lake, write, ledger):
    write("a.csv")
    with early_launch():
        (early,) = workers_of(psutil.Process())
        early.kill()
        wait_for(lambda: early.status() == psutil.STATUS_ZOMBIE)
        assert (crawl(lake, ledger).unreadable, ledger.paths) == ([], {"a.csv"})
