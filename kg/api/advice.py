"""Advice for orchestrators."""

from typing import Literal

from msgspec import Struct

from kg.api.tabular import Day, Listing


class UsualProcess(Struct, kw_only=True):
    iri: str
    name: str
    runs: int
    parameters: dict[str, str]
    """The commonest value of each parameter that at least half of the runs had."""


class UsualProcesses(Listing[UsualProcess]):
    object_type: str | None
    """Where the Dataset has none, its own history is all there is to go by."""


class Reason(Struct, kw_only=True):
    aspect: Literal["state", "status", "trust", "quality", "tests", "contract", "anomalies", "upstream", "freshness"]
    holds: bool
    text: str


class Cause(Struct, kw_only=True):
    """A faulty Dataset upstream."""

    iri: str
    name: str
    text: str
    since: Day | None


class Fitness(Struct, kw_only=True):
    object: str
    fit: bool
    reasons: list[Reason]
    cause: Cause | None = None
    """The likely first cause, if anything that it was made from is faulty."""


class Estimate(Struct, kw_only=True):
    expected: float
    low: float
    high: float
    """What to request: no earlier run, scaled to this input, needed more."""
    runs: int
    scaled: bool
    """Whether the size of the input was taken into account."""


class Resources(Struct, kw_only=True):
    """What a run will need. An estimate is `None` where there is not enough history."""

    process: str
    input_bytes: int | None
    runs: int
    memory_bytes: Estimate | None
    cpu_seconds: Estimate | None
    seconds: Estimate | None
    cores: int | None
    note: str | None
