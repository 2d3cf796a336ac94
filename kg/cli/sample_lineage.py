"""The runs behind the sample lake, and the examples from the papers, as `kg demo` loads them."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from kg.cli.sample_lake import sample_files
from kg.model.settings import AREAS
from kg.rdf.locations import normalise
from kg.rdf.shipped import shipped

if TYPE_CHECKING:
    from kg.client.client import Client

_EXAMPLES = ("moses/satellite.ttl", "hospital/hospital.ttl")


def date_sample_lake(root: Path) -> None:
    """Each Area's files are an hour younger than those of the one before, as the example's runs have it."""
    for name in sample_files():
        hour = AREAS.index(name.partition("/")[0]) + 1
        written = datetime(2024, 4, 1, hour, 10, tzinfo=UTC).timestamp()
        os.utime(root / name, (written, written))


def push_sample_lineage(lake: "Client", root: Path) -> None:
    """A kept folder that has them is left as its user has changed it."""
    if lake.query("ASK { <https://sample-lake.example/scheduler> a kg:Agent }"):
        return
    examples = shipped("examples")
    runs = (examples / "sample-lake/lineage.ttl").read_text(encoding="utf-8")
    lake.push(f"@base <{normalise(root)}/> .\n{runs}", name="sample-lake/lineage.ttl")
    traces = (examples / "sample-lake/workflow.jsonl").read_text(encoding="utf-8")
    lake.push(traces.replace("LAKE/", f"{normalise(root)}/"))
    for name in _EXAMPLES:
        lake.push((examples / name).read_text(encoding="utf-8"), name=name)
