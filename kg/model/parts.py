"""What is recorded of a feed's part files, and what holds for all of them."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime

import msgspec
from msgspec import Struct

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
MOST_CATEGORIES = 20
_ROWS_A_CATEGORY = 3


class ColumnRecord(Struct, array_like=True):
    """One column of one part or partition. Bounds are given for numbers and dates, and the mean for numbers."""

    datatype: str | None
    """`None` where it has no value to tell by."""
    nulls: int | None = None
    minimum: str | None = None
    maximum: str | None = None
    mean: float | None = None
    categories: list[str] | None = None
    """All the values of a column of text that has only a few, each many times."""


ColumnRecords = dict[str, ColumnRecord]
"""By name, in the order of the file."""


class PartRecord(Struct, array_like=True):
    """One part file as it was read. It has no rows if they were not counted."""

    location: str
    fingerprint: str
    size: int
    modified: datetime
    checksum: str | None
    snapshot: str | None
    rows: int | None
    error: str | None
    columns: ColumnRecords


class Conventions(Struct, frozen=True, omit_defaults=True):
    """How all parts of a table are read where one part leaves it open. `None` leaves the choice to each part."""

    day_first: bool | None = None
    decimal: str | None = None
    header: tuple[str, ...] | None = None
    """The names for a part that has no header. It is empty where no part has one, so that the columns are numbered."""
    truths: tuple[str, ...] | None = None
    """The marks of the columns in which a lone `no` is a boolean, since some part has `yes` beside it."""


class Header(Struct, frozen=True, array_like=True):
    """The first row of a delimited part, which was taken for names."""

    names: tuple[str, ...]
    is_sure: bool
    """Whether it is text above numbers or dates, and so cannot be a row of data."""


class ConventionEvidence(Struct, omit_defaults=True):
    """What some parts show of their table's conventions."""

    proven: set[str] = set()
    """The notations, such as `day first` or `,`, that alone fit some column."""
    open: set[str] = set()
    """The notations that were chosen for a column which also fits their rival."""
    headers: list[tuple[Header, int]] = []
    """With the number of parts that have each."""
    headerless: list[tuple[int, int]] = []
    """Numbers of columns, with the number of parts without a header that have so many."""


def is_categorical(distinct: int | None, filled: int) -> bool:
    return 0 < (distinct or 0) <= min(MOST_CATEGORIES, filled // _ROWS_A_CATEGORY)


def encode_records(columns: ColumnRecords) -> str | None:
    """Write the literal of `kg:columnSummary`."""
    return msgspec.json.encode(columns).decode() if columns else None


def decode_records(text: str | None) -> ColumnRecords:
    """Read that literal. One that was pushed in some other form says nothing."""
    try:
        return msgspec.json.decode(text or "{}", type=ColumnRecords)
    except (msgspec.DecodeError, RecursionError):
        return {}


def without_values(columns: ColumnRecords, names: Collection[str] | None = None) -> ColumnRecords:
    """Keep only the type and the nulls of some columns, or of all. Letter case does not tell a feed's columns apart."""
    folded = {name.casefold() for name in (columns if names is None else names)}
    return {
        name: ColumnRecord(column.datatype, column.nulls) if name.casefold() in folded else column
        for name, column in columns.items()
    }


def encode_columns(columns: Iterable[tuple[str, str]]) -> str:
    """Write the literal of `kg:newestColumns`: names and types, in order."""
    return msgspec.json.encode(dict(columns)).decode()


def decode_columns(text: str | None) -> list[tuple[str, str]] | None:
    try:
        return list(msgspec.json.decode(text, type=dict[str, str]).items()) if text else None
    except (msgspec.DecodeError, RecursionError):
        return None


def date_of_key(value: str | None, date: str | None) -> str | None:
    """Return a partition's date if a key such as `03-04-2031` spells it, since the whole feed decided its order."""
    found = re.fullmatch(r"(\d\d)[-.](\d\d)[-.](\d{4})", value or "")
    return date if found and date in (found.expand(r"\3-\2-\1"), found.expand(r"\3-\1-\2")) else None
