"""Measures the false alarms of the watch for anomalies, and what it adds to a crawl.

    python benchmarks/anomalies.py alarms seattle-weather.csv brent-daily.csv
    python benchmarks/anomalies.py cost

`alarms` cuts real time series into monthly files, and counts every anomaly in them as false. `cost` makes daily feeds,
crawls them, and crawls again with one more day.
"""

import argparse
import csv
import os
import random
import re
import resource
import tempfile
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

import kg
from kg.infer import inference
from kg.infer.measures.anomalies.baseline import LEAST_HISTORY
from kg.store.folder import StoreFolder

MONTH = re.compile(r"([12]\d{3})[-/](\d\d?)\b")


def cut(source, folder, newest):
    """Write the newest months of a table, by its first column of dates. Return how many there are."""
    with source.open(newline="", encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    at, months = next(at for at, cell in enumerate(rows[0]) if MONTH.match(cell)), defaultdict(list)
    for row in rows:
        year, month = MONTH.match(row[at]).groups()
        months[f"{year}-{month:0>2}"].append(row)
    for month in sorted(months)[-newest:]:
        (folder / f"month={month}").mkdir(parents=True)
        with (folder / f"month={month}" / "part.csv").open("w", newline="") as file:
            csv.writer(file).writerows([header, *months[month]])
    return min(len(months), newest)


def alarms(home, options):
    judged = {each.stem: cut(each, home / "lake" / each.stem, options.months) - LEAST_HISTORY for each in options.csv}
    with kg.connect(home / "store") as lake:
        lake.crawl(home / "lake")
        found = lake.anomalies(limit=100_000)
    for each in sorted(found, key=lambda each: (each.path, each.date)):
        print(f"  {each.path}: {each}")
    alarmed = Counter(path for path, _ in {(each.path, each.date) for each in found})
    for name, count in judged.items():
        print(f"{name}: {alarmed[name]} of {count} months")
    print(f"{alarmed.total()} of {sum(judged.values())} months ({alarmed.total() / sum(judged.values()):.1%})")


def write_day(root, options, back):
    start = datetime.now(UTC).replace(hour=0, minute=0, second=0) - timedelta(back)
    rows = options.rows
    for feed in range(options.tables):
        draw, path = random.Random(f"{feed} {back}"), root / f"feed{feed}" / f"dt={start.date()}" / "part.csv"
        path = root / f"table{feed}/now.csv" if options.overwrite else path
        lines = [f"key{feed}," + ",".join(f"{name}{n}" for name in ("price", "count", "kind") for n in range(4))]
        for row in range(int(rows * draw.gauss(1, 0.05) * (0.3 if draw.random() < 0.02 else 1))):
            cells = [f"{draw.lognormvariate(3, 0.5):.2f}" for _ in range(4)]
            cells += ["" if draw.random() < 0.05 else str(draw.randrange(500)) for _ in range(4)]
            lines.append(",".join([str(back * 10 * rows + row), *cells, *draw.choices(("red", "green", "blue"), k=4)]))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
        os.utime(path, (start.timestamp() + draw.gauss(3, 0.2) * 3600,) * 2)


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def cost(home, options):
    """Time the watch's own steps: two crawls of one lake differ by more than they take."""
    spent, root = [], home / "lake"

    def timed(step):
        def run(view, delta):
            start = time.thread_time()
            try:
                return step(view, delta)
            finally:
                spent.append(time.thread_time() - start)

        return run

    inference.measure_anomalies, inference.list_open = timed(inference.measure_anomalies), timed(inference.list_open)
    with kg.connect(home / "store") as lake:
        for back in range(options.days, 0, -1):
            write_day(root, options, back)
            if back > 2 and not options.overwrite:
                continue
            spent.clear()
            start = cpu_seconds()
            lake.crawl(root)
            rest = cpu_seconds() - start - sum(spent)
            day, watching = options.days + 1 - back, sum(spent)
            print(f"day {day}: {rest:.2f} s of CPU, and {watching:.2f} s to watch ({watching / rest:.1%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    (real := commands.add_parser("alarms")).set_defaults(run=alarms)
    real.add_argument("csv", type=Path, nargs="+")
    real.add_argument("--months", type=int, default=240, help="how many of each table's newest to take")
    (made := commands.add_parser("cost")).set_defaults(run=cost)
    for name, default in (("--tables", 4), ("--days", 150), ("--rows", 300)):
        made.add_argument(name, type=int, default=default)
    made.add_argument("--overwrite", action="store_true", help="write each day over the last, and crawl daily")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        StoreFolder(Path(home) / "store").create()
        options.run(Path(home).resolve(), options)


if __name__ == "__main__":
    main()
