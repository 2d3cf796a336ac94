"""Scores the recovery of foreign keys: `python benchmarks/joins.py FOLDER`.

Each database is a subfolder with `tables/` and a `truth.json`, whose `joinable` lists the declared keys as
[table, column, table, column]. Pairs under `same_key` or `declared_without_overlap` count neither way.
"""

import argparse
import json
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import kg

Pairs = set[frozenset[tuple[str, str]]]


def undirected(rows: list[list[str]]) -> Pairs:
    return {frozenset({(row[0], row[1]), (row[2], row[3])}) for row in rows}


def claimed(tables: Path) -> Pairs:
    with TemporaryDirectory() as store, kg.connect(Path(store) / "store") as lake:
        lake.crawl(tables)
        joins = [(table.name, join) for table in tables.iterdir() for join in lake.joins(table, limit=200)]
    return undirected([[name, j.column, j.path or j.iri, j.other_column] for name, j in joins if j.foreign_key])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    scores = []
    for file in sorted(parser.parse_args().folder.resolve().glob("*/truth.json")):
        truth = json.loads(file.read_text(encoding="utf-8"))
        if "joinable" not in truth:
            continue
        neutral = undirected(truth.get("same_key", []) + truth.get("declared_without_overlap", []))
        found, true = claimed(file.parent / "tables") - neutral, undirected(truth["joinable"]) - neutral
        scores.append(2 * len(found & true) / (len(found) + len(true) or 1))
        print(f"{file.parent.name}: F1 {scores[-1]:.3f}; {len(found & true)} of {len(true)}, {len(found - true)} wrong")
        for pair in sorted(map(sorted, found ^ true)):
            print("  missed" if frozenset(pair) in true else "  wrong ", *(".".join(end) for end in pair))
    if not scores:
        parser.error("no subfolder has a truth.json that lists `joinable` columns")
    print(f"mean F1 {mean(scores):.3f}")


if __name__ == "__main__":
    main()
