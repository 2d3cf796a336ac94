"""Measures the CPU time that capture costs the caller's thread for each invocation. Fails at 100 microseconds."""

import logging
import socket
import sys
import tempfile
import time
from pathlib import Path

from kg.capture import AccumulateFlow, ASTGrouped, Nby1Flow, Run, SingleInvocationFlow, SlideFlow

LIMIT = 100.0
CALLS = 5000
CASES = [
    (SingleInvocationFlow, {}),
    (AccumulateFlow, {}),
    (SlideFlow, {"window": 10}),
    (Nby1Flow, {}),
    (ASTGrouped, {"group_by": "station"}),
]


def source(number):
    return {"station": number % 7, "number": number}


def step(reading, gain=2.0):
    return reading["number"] * gain if reading["number"] % 2 else None


def cost(function, readings):
    start = time.thread_time()
    for reading in readings:
        function(reading)
    return (time.thread_time() - start) / len(readings) * 1e6


def measure(configuration, pattern, options):
    with Run(configuration) as run:
        readings = list(map(run.trace(source), range(CALLS)))
        traced = run.trace(step, pattern, **options)
        return sorted(cost(traced, readings) - cost(step, readings) for _ in range(3))[1]


def main():
    logging.getLogger("kg.capture").setLevel(logging.ERROR)
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder, socket.socket() as down:
        # The caller does the same work whether the service answers or not: it appends to the spool.
        down.bind(("127.0.0.1", 0))
        modes = {
            "file": {"file": Path(folder, "traces.jsonl")},
            "service": {"service": f"http://127.0.0.1:{down.getsockname()[1]}", "spool": folder},
        }
        for pattern, options in CASES:
            costs = {mode: measure(configuration, pattern, options) for mode, configuration in modes.items()}
            print(f"{pattern.__name__:22}", *(f"{mode} {spent:5.1f} µs" for mode, spent in costs.items()), sep="  ")
            worst = max(worst, *costs.values())
    return int(worst >= LIMIT)


if __name__ == "__main__":
    sys.exit(main())
