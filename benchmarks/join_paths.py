"""Compares the estimates of join paths with the counts that their SQL gives in DuckDB.

python benchmarks/join_paths.py FOLDER... [--pairs 40]

Each folder is crawled alone, and paths are asked for between random pairs of its tables.
"""

import argparse
import random
import re
import statistics
import tempfile
from itertools import permutations
from pathlib import Path

import duckdb

import kg

MOST_ROWS = 50_000_000


def true_counts(sql: str) -> tuple[int, int]:
    """Count the rows that a path's SQL gives, and the rows of its first table among them."""
    numbered = r"SELECT count(*), count(DISTINCT t1.row_) FROM (SELECT *, row_number() OVER () AS row_ FROM \1) AS t1"
    counting = re.sub(r"SELECT \*\nFROM (.*?) AS t1(?=\nJOIN)", numbered, sql, count=1, flags=re.DOTALL)
    with duckdb.connect() as database:
        return database.execute(counting).fetchall()[0]


def errors_in(folder: Path, pairs: int) -> list[tuple[str, float, float]]:
    """Give each path's kind, the error of its share kept, and the factor by which its rows are off."""
    found = []
    with tempfile.TemporaryDirectory() as scratch, kg.connect(Path(scratch) / "store") as lake:
        lake.crawl(folder, jobs=1)
        ends = list(permutations(sorted(folder.resolve().glob("*.csv")), 2))
        for start, goal in random.Random(0).sample(ends, min(pairs, len(ends))):
            try:
                path = lake.join_path(start, goal)
            except kg.NotFound:
                continue
            if path.sql and path.rows is not None and path.rows < MOST_ROWS:
                rows, kept = true_counts(path.sql)
                kind = "one step" if len(path.steps) == 1 else "several steps"
                kind = "a composite key" if any(step.columns[1:] for step in path.steps) else kind
                low, high = sorted((max(rows, 1), max(path.rows, 1)))
                found.append((kind, abs(path.kept - kept / path.start_rows), high / low))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--pairs", type=int, default=40)
    arguments = parser.parse_args()
    errors = [error for folder in arguments.folders for error in errors_in(folder, arguments.pairs)]
    for kind in sorted({kind for kind, *_ in errors}):
        kept, rows = (sorted(error[at] for error in errors if error[0] == kind) for at in (1, 2))
        tenth = len(kept) * 9 // 10
        print(
            f"{kind}: {len(kept)} paths; median, 90th percentile and worst error: "
            f"share kept {statistics.median(kept):.3f}, {kept[tenth]:.3f}, {kept[-1]:.3f}; "
            f"rows by a factor of {statistics.median(rows):.2f}, {rows[tenth]:.2f}, {rows[-1]:.2f}"
        )


if __name__ == "__main__":
    main()
