"""Scores the recovery of foreign keys: `python benchmarks/joins.py FOLDER`.

The folder, or each of its subfolders, has `tables/` and a `truth.json`. There, `joinable` lists the declared keys as
[table, column, table, column], and `composite` those of several columns, with lists of columns. Keys under `same_key`,
`declared_without_overlap` or `composite_unjudged` count neither way. Tables in subfolders are also crawled all in one.
"""

import argparse
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kg

Key = frozenset[frozenset[str]]
"""Pairs of columns, without a direction."""


def undirected(rows: list[Any]) -> set[Key]:
    def pairs(table: str, columns: str | list[str], other: str, keys: str | list[str]) -> Iterator[frozenset[str]]:
        for column, key in [(columns, keys)] if isinstance(columns, str) else zip(columns, keys, strict=True):
            yield frozenset({f"{table}.{column}", f"{other}.{key}"})

    return {frozenset(pairs(*row)) for row in rows}


def claimed(root: Path, names: dict[str, str]) -> tuple[set[Key], set[Key]]:
    """Crawl the tables, and return the single and the composite keys. `names` gives each path's name in the truth."""
    single, composite = list[Any](), list[Any]()
    with TemporaryDirectory() as store, kg.connect(Path(store) / "store") as lake:
        lake.crawl(root)
        for path, name in names.items():
            found = lake.joins(root / path, limit=200)
            single += [[name, j.column, names[j.path or ""], j.other_column] for j in found if j.foreign_key]
            composite += [[name, k.columns, names[k.path or ""], k.other_columns] for k in found.composite_keys]
    return undirected(single), undirected(composite)


def report(title: str, found: set[Key], true: set[Key], neutral: set[Key]) -> None:
    found, true = found - neutral, true - neutral
    score = 2 * len(found & true) / (len(found) + len(true) or 1)
    print(f"{title}: F1 {score:.3f}; {len(found & true)} of {len(true)}, {len(found - true)} wrong")
    for verdict, keys in (("missed", true - found), ("wrong ", found - true)):
        for text in sorted(", ".join(sorted(" = ".join(sorted(pair)) for pair in key)) for key in keys):
            print(f"  {verdict} {text}")


def score(folder: Path, truth: dict[str, Any]) -> None:
    root = folder / "tables"
    tables = sorted(path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    true = undirected(truth["joinable"])
    neutral = undirected(truth.get("same_key", []) + truth.get("declared_without_overlap", []))
    single, composite = claimed(root, {table: table for table in tables})
    report(folder.name, single, true, neutral)
    if composite or "composite" in truth:
        keys = (undirected(truth.get(part, [])) for part in ("composite", "composite_unjudged"))
        report(f"{folder.name}, of several columns", composite, *keys)
    if any("/" in table for table in tables):
        with TemporaryDirectory() as flat:
            names: dict[str, str] = {}
            for table in tables:
                name = Path(Path(table).name)
                while name.name.lower() in map(str.lower, names):
                    name = name.with_stem(f"{name.stem}_")
                names[name.name] = table
                shutil.copyfile(root / table, flat / name)
            report(f"{folder.name}, in one folder", claimed(Path(flat), names)[0], true, neutral)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    files = sorted((*folder.glob("truth.json"), *folder.glob("*/truth.json")))
    truths = {file.parent: json.loads(file.read_text(encoding="utf-8")) for file in files}
    if not (truths := {place: truth for place, truth in truths.items() if "joinable" in truth}):
        parser.error("neither the folder nor a subfolder has a truth.json that lists `joinable` columns")
    for place, truth in truths.items():
        score(place, truth)


if __name__ == "__main__":
    main()
