"""A data contract as the store keeps it: the clauses on one table, and nothing else of its document."""

from decimal import Decimal
from hashlib import blake2b
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

Kind = Literal[
    "table",
    "column",
    "type",
    "required",
    "missing",
    "unique",
    "key",
    "reference",
    "range",
    "length",
    "multiple",
    "pattern",
    "values",
    "rows",
    "freshness",
    "other",
]
Operator = Literal["=", "!=", "<", "<=", ">", ">=", "between", "outside"]
_WORDS: dict[Operator, str] = {
    "=": "{}",
    "!=": "not {}",
    "<": "less than {}",
    "<=": "at most {}",
    ">": "more than {}",
    ">=": "at least {}",
    "between": "more than {} and less than {}",
    "outside": "at most {} or at least {}",
}


class Limit(Struct, frozen=True, omit_defaults=True):
    """What a count must be."""

    operator: Operator = "="
    bounds: tuple[Decimal, ...] = (Decimal(0),)
    percent: bool = False

    def __str__(self) -> str:
        return in_words(self.operator, *(f"{bound:,f}" + "%" * self.percent for bound in self.bounds))


class Clause(Struct, frozen=True, omit_defaults=True):
    """One promise about a table. Most count the rows that go against it, and hold that count to `limit`."""

    kind: Kind
    columns: tuple[str, ...] = ()
    line: int = 0
    limit: Limit = Limit()
    logical_type: str | None = None
    """What the contract says that its column is."""
    operator: Operator = "="
    bound: str = ""
    """Of a range or a length, with `operator`; the factor of a multiple; the seconds of freshness."""
    values: tuple[str, ...] | None = None
    """The valid values, those that count as missing, or the columns that a reference points to."""
    pattern: str | None = None
    table: str | None = None
    """The name of the table that a reference points to."""
    in_optional: bool = False
    """Whether its column is a field of an object that may itself be null."""
    text: str = ""
    """What it asks, where its other fields do not say."""
    unchecked: str = ""
    """Why it can never be checked."""
    withheld: str = ""
    """The key under which its values, bound and pattern are kept beside the graph, since its column is personal."""

    @property
    def quotes_values(self) -> bool:
        """Tell whether it holds something that may have come from the data."""
        return self.kind in ("values", "missing", "range", "pattern") and not (self.withheld or self.text)

    @property
    def key(self) -> str:
        """Identify the clause, wherever it stands in its document."""
        return self.withheld or digest_of(replace(self, line=0))


class Contract(Struct, frozen=True, omit_defaults=True):
    id: str
    version: str
    table: str
    """The name that the contract gives the table."""
    clauses: tuple[Clause, ...]


def in_words(operator: Operator, *bounds: str) -> str:
    return _WORDS[operator].format(*bounds)


def digest_of(*facts: object) -> str:
    return blake2b(msgspec.msgpack.encode(facts), digest_size=8).hexdigest()
