"""Tell what a cell or a row roughly is, before any column has a type."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import Literal

Row = Sequence[str]
Kind = Literal["blank", "number", "time", "address", "truth", "text"]

BODY_ROWS = 25
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_KINDS = re.compile(
    r"(?P<blank>|[-–—.*?:_]+|tb[acd]|n/?a|#n/a|nan|null|none|nil|unknown|missing|\\N)"
    r"|(?P<time>\d{1,4}([-/.])\d\d?\3\d{2,4}(?:[ T]\d\d?:.*)?|\d{4}-\d\d|\d\d?:\d\d[\d:.]*(?: ?[ap]m)?"
    rf"|\d\d?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    r"|(?P<number>[-+−(]?[$€£¥]? {0,20}[-(]?[.,]?\d(?:[\d.,'\xa0]| \d{3})*(?:e[-+]?\d+)? ?[%€)]?)"
    r"|(?P<address>https?://\S+|[^@\s]+@[^@\s]+\.\w+)"
    r"|(?P<truth>true|false)",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:1[89]|2[01])\d\d")
_NO_VALUES = frozenset(("text", "blank"))
_DRAWN = "-=:+|_─═ "
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]{1,99}(?:\.[0-9]{1,99}|)\n)++")
_STROKE = re.compile(r"[-=_─═]{3}")


def kind(cell: str) -> Kind:
    """Guess a cell's rough type, which is enough to tell a name from a value."""
    cell = cell.strip()[:200]
    # Plain numbers are the commonest, seldom repeat, and are slow for the pattern to reach.
    return "number" if cell.removeprefix("-").replace(".", "", 1).isdecimal() else _kind(cell)


@lru_cache(4096)
def _kind(cell: str) -> Kind:
    match = _KINDS.fullmatch(cell)
    return match.lastgroup if match else "text"  # type: ignore[return-value]


def cell_at(row: Row, at: int) -> str:
    return row[at].strip() if at < len(row) else ""


def first_cell(row: Row) -> str:
    return next((cell.strip() for cell in row if cell.strip()), "")


def used(row: Row) -> list[int]:
    """List the places of a row's cells that are not empty."""
    return [at for at, cell in enumerate(row) if cell.strip()]


def is_rule(row: Row) -> bool:
    """Test whether a row is a line drawn with dashes. Single dashes are nulls."""
    return bool(row) and row[0][:1] in _DRAWN and not "".join(row).strip(_DRAWN) and any(map(_STROKE.search, row))


def is_blank(row: Row) -> bool:
    return not (row and (row[0].strip() or "".join(row).strip()))


def filled(row: Row) -> int:
    return len([*filter(str.strip, row)])


def has_values(row: Row) -> bool:
    return bool(row and row[0].isdecimal()) or not _NO_VALUES.issuperset(map(kind, row))


def typed_columns(body: Sequence[Row], share: float = 0.8) -> Iterator[tuple[int, Kind]]:
    """Yield the columns in which at least `share` of the values are of one kind other than text."""
    for at, column in zip(range(200), zip_longest(*body[:BODY_ROWS], fillvalue=""), strict=False):
        if (usual := _usual_kind(column, share)) != "text":
            yield at, usual


def _usual_kind(column: Sequence[str], share: float) -> Kind:
    if _PLAIN_NUMBERS.fullmatch(lines := "\n".join(column) + "\n") and lines.count("\n") == len(column):
        return "number"
    kinds: list[Kind] = []
    most = len(column)
    for each in map(kind, column):
        if each != "blank":
            kinds.append(each)
        if each == "text" and (most := most - 1) < share * len(column):  # too few are left for any other kind
            return "text"
    commonest: Kind = max(dict.fromkeys(kinds), key=kinds.count) if kinds else "text"
    return commonest if kinds.count(commonest) >= share * len(kinds) else "text"


def names_values(row: Row, body: Sequence[Row]) -> bool:
    """Test whether most typed columns of the body have a name in this row."""
    if numbers_are_names(row, body):
        return True
    pairs = [(kind(row[at]), below) for at, below in typed_columns(body) if at < len(row)]
    named = sum(above not in (below, "blank") for above, below in pairs)
    return named > sum(above == below for above, below in pairs) and 2 * named >= len(pairs)


def numbers_are_names(row: Row, body: Sequence[Row]) -> bool:
    """Test whether a row's numbers are names: years above columns that hold none, or columns numbered in order."""
    numbers = {at: cell.strip() for at, cell in enumerate(row) if kind(cell) == "number"}
    if not numbers or not all(cell.isdecimal() and len(cell) < 9 for cell in numbers.values()):
        return False
    steps = {int(right) - int(left) for left, right in pairwise(numbers.values())}
    below = [each[at].strip() for each in body[:BODY_ROWS] for at in numbers if at < len(each)]
    if all(_YEAR.fullmatch(cell) for cell in numbers.values()):
        years = sum(1 for cell in below if _YEAR.fullmatch(cell))
        in_order = len(numbers) > 1 and (min(steps) > 0 or max(steps) < 0)
        return years < len(below) / 2 or not below if in_order else not years
    if steps != {1} or len(numbers) < 3 or min(map(int, numbers.values())) > 1:
        return False
    # A first row of 1, 2, 3 above 4, 5, 6 is data.
    counting = bool(body) and all(cell.isdecimal() and len(cell) < 3 for cell in below[: len(numbers)])
    return not counting or len(numbers) <= used(row)[-1]


def first_block(rows: Sequence[Row]) -> list[Row]:
    """List the first rows of several cells, down to the blank row below them."""
    block: list[Row] = []
    for row in rows[: BODY_ROWS + 5]:
        if block and is_blank(row):
            break
        if filled(row) > 1 and not is_rule(row):
            block.append(row)
    return block
