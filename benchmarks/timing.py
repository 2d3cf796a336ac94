"""Measures time and memory, and starts servers, for all the benchmarks."""

import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import quantiles
from typing import NamedTuple, TypeVar

import psutil

Item = TypeVar("Item")
KG = [sys.executable, "-m", "kg"]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The most that the command and its children held together."""
    cpu_seconds: float


def cost_of(*words: str | Path) -> Cost:
    started, used, peak = time.perf_counter(), _children_cpu(), 0
    with psutil.Popen(words, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, words))} ended with status {process.returncode}")
    return Cost(time.perf_counter() - started, peak / 1e6, _children_cpu() - used)


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def milliseconds(work: Callable[[Item], object], items: Iterable[Item]) -> list[float]:
    times = []
    for item in items:
        started = time.perf_counter()
        work(item)
        times.append((time.perf_counter() - started) * 1000)
    return times


def p95(times: list[float]) -> float:
    return quantiles(times, n=20)[-1]


def report(work: str, figure: str, reached: bool | None = None) -> None:
    print(f"{'' if reached is None else 'met' if reached else 'SHORT':6}{work}: {figure}", flush=True)


@contextmanager
def served(store: Path, log: Path) -> Iterator[tuple[str, psutil.Process]]:
    with (
        log.open("w") as output,
        subprocess.Popen([*KG, "--store", store, "serve", "--port", "0"], stderr=output) as server,
    ):
        try:
            while not (url := re.search(r"http://127\.0\.0\.1:\d+", log.read_text())):
                if server.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.02)
            yield url[0], psutil.Process(server.pid)
        finally:
            server.terminate()
