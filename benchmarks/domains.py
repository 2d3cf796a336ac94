"""Scores inferred domains against labels: `python benchmarks/domains.py DATA`.

DATA holds `lake/` and `domains/labels.json`, which maps the path of a file in the lake to its judged columns, and each
of those to the name of a built-in domain or to null.
"""

import argparse
import json
import tempfile
from pathlib import Path

import kg

BUILT_IN = "https://w3id.org/lake-kg/domain/"


def inferred(lake: Path, paths: list[str]) -> set[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as folder, kg.connect(Path(folder, "store")) as client:
        client.crawl(lake)
        columns = [(path, column) for path in paths for column in client.show(str(lake / path)).columns]
    return {(path, column.name, column.domain.removeprefix(BUILT_IN)) for path, column in columns if column.domain}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    files = json.loads((data / "domains/labels.json").read_text(encoding="utf-8"))
    labels = {(path, name): label for path, columns in files.items() for name, label in columns.items()}
    true = {(*column, label.replace("_", "-")) for column, label in labels.items() if label}
    # A null label says only that the column has none of the domains that the labels use.
    judged = {domain for _, _, domain in true}
    found = {claim for claim in inferred(data / "lake", list(files)) if claim[:2] in labels and claim[2] in judged}
    for word, claims in (("missed", true - found), ("wrong", found - true)):
        for claim in sorted(claims):
            print(word, *claim, sep="\t")
    right = len(found & true)
    print(f"{len(labels)} columns, {len(true)} with one of {len(judged)} domains")
    print(f"precision {right / max(len(found), 1):.3f}, recall {right / len(true):.3f}", end=", ")
    print(f"F1 {2 * right / (len(found) + len(true)):.3f}")


if __name__ == "__main__":
    main()
