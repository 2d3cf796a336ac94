"""Data contracts, and the outcome of each of their clauses."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from kg.api.loading import LoadPlan
from kg.api.tabular import Listing, Moment, Tabular
from kg.model.contracts import Clause, Kind
from kg.model.settings import CrawlSettings

Outcome = Literal["passed", "broken", "not checked"]
WORST_FIRST: tuple[Outcome, ...] = ("broken", "not checked", "passed")


class ClauseResult(Struct, kw_only=True):
    clause: Kind
    column: str | None
    """Several are joined by commas. A clause on the whole table has none."""
    outcome: Outcome
    expected: str
    found: str
    """What the data showed, or why the clause was not checked. It never quotes a personal value."""
    line: int
    """Where the clause stands in the contract's document."""
    pending: bool = False
    """Whether it was not checked although a clause of its kind can be, unlike SQL."""

    @property
    def title(self) -> str:
        return f"{self.clause} of {self.column}" if self.column else self.clause


class ContractReport(Tabular, Struct, kw_only=True):
    """How a Dataset keeps its contract."""

    iri: str
    path: str
    contract: str
    """The contract's `id`."""
    version: str
    outcome: Outcome
    """`broken` if any clause is, and `passed` only if all are."""
    modified: Moment | None
    """When the version that was tested was written."""
    clauses: list[ClauseResult]

    def having(self, outcome: Outcome) -> list[ClauseResult]:
        return [clause for clause in self.clauses if clause.outcome == outcome]

    def summary(self) -> str:
        """Say how many clauses have each outcome, as in `1 broken, 7 passed`."""
        return ", ".join(f"{count:,} {each}" for each in WORST_FIRST if (count := len(self.having(each))))

    def _records(self) -> tuple[type, Sequence[Any]]:
        return ClauseResult, self.clauses


class ContractReports(Listing[ContractReport]):
    """The broken ones come first."""


class NewContract(Struct, kw_only=True, forbid_unknown_fields=True):
    dataset: str
    text: str
    """An ODCS document, in YAML or JSON."""
    table: str | None = None
    """Which object of its `schema` describes the Dataset, where the names do not tell."""
    name: str = "the contract"
    """What errors call the document."""


class AddedContract(Struct):
    report: ContractReport
    warnings: list[str] = []


class ContractDraft(Struct):
    text: str


class Rows(Struct):
    """The rows of a Dataset's last crawled version, with what shows that its files are still that version."""

    plan: LoadPlan
    count: int | None
    size: int
    checksums: dict[str, str]


class CountTask(Struct):
    """The clauses of one Dataset whose counts are not known."""

    iri: str
    clauses: list[Clause]
    bases: dict[str, str]
    """By the key of each clause: what its count will be true of."""
    rows: Rows | None = None
    referenced: dict[str, Rows] = {}
    """By the key of each reference."""
    faults: dict[str, str] = {}
    """By the key of each clause whose rows cannot be read: why."""


class CountTasks(Struct):
    tasks: list[CountTask]
    limits: CrawlSettings


class Tally(Struct, omit_defaults=True):
    """The number of rows that go against one clause, or else why that is not known."""

    key: str
    basis: str
    count: int | None = None
    fault: str | None = None


class Tallies(Struct):
    iri: str
    tallies: list[Tally]
