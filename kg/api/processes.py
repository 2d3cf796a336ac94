"""Processes, with their Steps, code and runs."""

from collections.abc import Iterable
from urllib.parse import unquote

from msgspec import Struct

from kg.api.tabular import Listing, Moment

OPERATORS = ("FL", "FMT", "AGGR", "CALC", "CNSLD", "MERGE", "JOIN")
EXTENSIONS = (".csv", ".tsv", ".parquet", ".orc", ".avro", ".json", ".jsonl", ".ndjson", ".xml", ".xlsx", ".txt")
"""What the name of a file may have beyond the name that a process knows it by."""


class Named(Struct, frozen=True, order=True):
    name: str
    iri: str


class ProcessStep(Struct):
    position: int
    operator: str
    inputs: list[str]
    """Names of datasets, and `#N` for the result of the Step at position N."""
    argument: str | None
    output: str | None
    structure: str | None


class ProcessRun(Struct):
    iri: str
    process: Named | None
    status: str | None
    started: Moment | None
    ended: Moment | None
    agents: list[str]
    inputs: list[Named]
    outputs: list[Named]


class ProcessRuns(Listing[ProcessRun]):
    total: int


class ProcessSummary(Struct):
    iri: str
    name: str
    description: str | None
    keywords: list[str]
    authors: list[str]
    operators: list[str]
    part_of: list[Named]


class Processes(Listing[ProcessSummary]):
    total: int


class ProcessCode(Struct):
    location: str | None
    revision: str | None
    language: str | None
    source: str | None
    sql: str | None
    expression: str | None


class ProcessProfile(ProcessSummary):
    """A process in full. `inputs` and `outputs` include those of its runs and of its sub-processes."""

    created: Moment | None
    owners: list[str]
    code: ProcessCode
    parameters: dict[str, str]
    resources: dict[str, str]
    environment: dict[str, str]
    steps: list[ProcessStep]
    sub_processes: list[Named]
    inputs: list[Named]
    outputs: list[Named]
    runs: ProcessRuns


class Product(Struct):
    dataset: Named
    processes: list[Named]


class Products(Listing[Product]):
    pass


def answers_to(name: str, iri: str, names: Iterable[str]) -> bool:
    """Tell whether a table `name` in a process's text may mean the Dataset with this IRI, labels and paths."""
    wanted = name.lower()
    for known in (unquote(iri).lower(), *map(str.lower, names)):
        stems = {known, *(known.removesuffix(extension) for extension in EXTENSIONS)}
        if any(
            f"/{stem}".endswith(tuple(mark + wanted for mark in "/.:=#")) or wanted.endswith(f".{stem}")
            for stem in stems
        ):
            return True
    return name == iri
