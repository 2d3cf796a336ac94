"""What is needed to write SQL for a question."""

from msgspec import Struct

from kg.api.related import Cardinality
from kg.api.stewardship import Stewardship


class ContextColumn(Struct, kw_only=True, omit_defaults=True):
    name: str
    sql: str | None = None
    """What follows the table's alias and a dot."""
    datatype: str | None = None
    description: str | None = None
    unit: str | None = None
    domain: str | None = None
    terms: list[str] = []
    nulls: int | None = None
    distinct: int | None = None
    minimum: str | None = None
    maximum: str | None = None
    values: list[str] = []
    """Some of the most frequent, as they are spelt."""
    personal: bool = False


class Key(Struct):
    columns: list[str]
    declared: bool
    """False for a column that had as many distinct values as the table had rows, or several that a key refers to."""


class ContextTable(Struct, kw_only=True):
    iri: str
    path: str | None
    alias: str
    """Its name in the conditions of joins."""
    description: str | None
    rows: int | None
    stewardship: Stewardship = Stewardship()
    matched: list[str]
    """The words of the question that found it; none if it is here for its joins or its meaning."""
    engine: str | None
    """`duckdb` for files; otherwise the kind of the database."""
    database: str | None
    source: str | None
    """What to write after FROM or JOIN, before the alias. If there is none, a warning says why."""
    keys: list[Key]
    columns: list[ContextColumn]


class ContextJoin(Struct, kw_only=True):
    table: str
    other_table: str
    condition: str
    cardinality: Cardinality
    foreign_key: bool
    """Whether the columns of `table` reference those of `other_table`."""
    evidence: str
    kept: float | None = None
    """The estimated share of the rows of `table` that find a partner; `None` if it cannot be estimated."""
    kept_is_upper_bound: bool = False
    """Whether far fewer may find one, because a key of several columns was compared only column by column."""
    fan_out: float | None = None
    """The partners that each of those finds, on average."""


class ContextWarning(Struct):
    table: str | None
    message: str


class SqlContext(Struct):
    tables: list[ContextTable]
    joins: list[ContextJoin]
    warnings: list[ContextWarning]
