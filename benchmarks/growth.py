"""Times inputs at one size and at ten times that size: `python benchmarks/growth.py [CASE ...]`. `speed.py` runs all.

A case is judged by CPU time, that of the crawl's workers included, since other programs lengthen the time on the clock.
"""

import sys
import tempfile
import time
from pathlib import Path

import httpx
import psutil
from growth_cases import CASES, Bench, Case
from timing import report

import kg
from kg.endpoint.server import ServerOptions, serving
from kg.store.folder import StoreFolder

FACTOR, ALLOWED = 10, 15
_LEAST_SECONDS = 0.05
"""A shorter time is mostly noise, and counts as this."""


def growth(names: list[str] | None = None) -> None:
    for name in names or CASES:
        case = CASES[name]
        _cost(case, 3)  # loads the modules
        (small, small_wall), (large, large_wall) = _cost(case, case.size), _cost(case, case.size * FACTOR)
        ratio = large / max(small, _LEAST_SECONDS)
        figure = f"{small:.2f} and {large:.2f} s of CPU, {ratio:.1f} times; {small_wall:.2f} and {large_wall:.2f} s"
        report(f"{name}, {case.size:,} and {case.size * FACTOR:,}", f"{figure} on the clock", ratio <= ALLOWED)


def _cost(case: Case, size: int) -> tuple[float, float]:
    """Run a case on a new store. Returns the seconds of CPU time and on the clock."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := StoreFolder(Path(scratch, "store"))).create()
        with (
            serving(folder, ServerOptions(port=0)) as url,
            kg.connect(url) as client,
            httpx.Client(base_url=url, timeout=None, trust_env=False) as http,
        ):
            work = case.prepare(Bench(client, http, Path(scratch, "lake").resolve()), size)
            cpu, wall = _cpu_seconds(), time.perf_counter()
            work()
            return _cpu_seconds() - cpu, time.perf_counter() - wall


def _cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children(recursive=True)))


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - CASES.keys():
        sys.exit(f"There is no case {min(unknown)}; choose among {', '.join(CASES)}.")
    growth(sys.argv[1:])
