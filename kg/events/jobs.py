"""Does one scheduled crawl or backup."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event

import msgspec

from kg.api.crawling import CrawlSummary
from kg.api.schedule import JobRun
from kg.model.errors import KgError, NotFound, StoreClosing
from kg.model.plain_text import clipped
from kg.model.settings import JobSettings
from kg.store.folder import StoreFolder

_WARNINGS_KEPT = 10
_LONGEST = 500
_STOP_TIMEOUT = 10


def run_crawl(folder: StoreFolder, job: JobSettings, run: JobRun, stopped: Event) -> None:
    """Run `kg crawl` in a process of its own, which can be ended while it waits for its storage."""
    from kg.display.crawls import amount_read, dataset_counts

    words = [sys.executable, "-P", "-m", "kg", "crawl", "--json", "--store", str(folder.path), job.target]
    (summary,) = msgspec.json.decode(_output_of(words, stopped), type=dict[str, list[CrawlSummary]])["results"]
    # A root that is out of reach keeps its Datasets, with only a warning.
    if summary.warnings and not (summary.created or summary.updated or summary.unchanged or summary.deleted):
        raise NotFound(clipped(summary.warnings[0], _LONGEST))
    run.message = f"{dataset_counts(summary)}; read {amount_read(summary)}"
    _warn(run, [*summary.warnings, *(f"{each.path} is unreadable: {each.cause}" for each in summary.unreadable)])


def _output_of(words: list[str], stopped: Event) -> bytes:
    pipe, path = subprocess.PIPE, os.pathsep.join(filter(None, map(str, sys.path)))
    process = subprocess.Popen(
        words,
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        env=os.environ | {"PYTHONPATH": path},
        process_group=0,
    )
    while not stopped.is_set():
        with suppress(subprocess.TimeoutExpired):
            output, errors = process.communicate(timeout=0.2)
            if process.returncode == 0:
                return output
            _, mark, cause = ("\n" + errors.decode(errors="replace")).rpartition("\nkg: ")
            last = cause.strip().rpartition("\n")[2]
            cause = cause.strip() if mark else f"the crawl ended with status {process.returncode}. {last}"
            raise KgError(clipped(cause, _LONGEST))
    for end in (process.terminate, process.kill):
        end()
        with suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=_STOP_TIMEOUT)
            break
    raise StoreClosing


def run_backup(back_up: Callable[[Path], None], identity: str, job: JobSettings, run: JobRun, _: Event) -> None:
    """Add a backup to the job's folder, and only then remove the oldest that this job made of this store."""
    folder, store = Path(job.target), identity[-8:]
    if not folder.is_dir():
        raise NotFound(f"{folder} is not a folder", "Mount its disk, or make it for the server's user.")
    made = folder / f"{job.name}-{run.started:%Y%m%dT%H%M%SZ}-{store}"
    own = rf"{re.escape(job.name)}-\d{{8}}T\d{{6}}Z-{store}"
    _remove([each for each in folder.iterdir() if re.fullmatch(rf"\.{own}-\w+", each.name)], run)  # left by a kill
    back_up(made)
    run.message = f"wrote {made}"
    # A backup that was opened has lost its manifest, and is somebody's store.
    older = [each for each in folder.iterdir() if re.fullmatch(own, each.name) and StoreFolder(each).manifest.exists()]
    older.remove(made)
    _remove(sorted(older, reverse=True)[job.kept - 1 :], run)


def _remove(folders: list[Path], run: JobRun) -> None:
    for folder in folders:
        try:
            # Hidden first, so that what an interruption leaves is not taken for a backup.
            shutil.rmtree(folder if folder.name[0] == "." else folder.rename(folder.with_name(f".{folder.name}-old")))
        except OSError as error:
            _warn(run, [f"{folder} was not removed: {error}"])


def _warn(run: JobRun, warnings: list[str]) -> None:
    run.warnings = [clipped(each, _LONGEST) for each in (*run.warnings, *warnings)[:_WARNINGS_KEPT]]
    run.warning_count += len(warnings)
