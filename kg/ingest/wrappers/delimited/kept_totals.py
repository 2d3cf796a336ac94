"""Point out the totals that count as data, from what a table's profile shows of them."""

import math

from kg.ingest.wrappers.delimited.totals import is_bare_label, is_sum_label, is_telling
from kg.model.reading import Column, Remark, Table

_LEAST_NUMBERS, _LEAST_DIGITS = 6, 3
"""Among fewer or smaller numbers, one is the sum of the rest by chance, so a second column must show it too."""
_ROUNDING = 1e-4


def categories_of_totals(table: Table) -> list[Remark]:
    """Point out the columns in which a total is one of the categories, as in statistics in long format."""
    return [
        Remark(f'Rows with a total for their category in "{column.name}" count as data, so a sum may count twice.')
        for column in table.columns
        if column.datatype == "string"
        and any(count > 1 and is_bare_label(value) and is_sum_label(value) for value, count in column.frequent)
    ]


def named_totals(table: Table) -> list[Remark]:
    """Point out a row that sums up the others under a name, as a country's does its regions'."""
    columns = [column for column in table.columns if _holds_its_own_sum(column)]
    digits = sum(each.isdigit() for column in columns for each in column.maximum or "")
    if digits < _LEAST_DIGITS or sum(column.distinct or 0 for column in columns) < _LEAST_NUMBERS:
        return []
    note = (
        f'The largest number in "{columns[0].name}" is the sum of the others, so its row may be a total, but it counts '
        "as data. If it is one, label it `Total` and put it last; if not, set `footer_rows` to 0."
    )
    return [Remark(note, ambiguous=True)]


def _holds_its_own_sum(column: Column) -> bool:
    spread = column.spread
    if column.datatype not in ("integer", "decimal") or not (spread and column.maximum) or (column.distinct or 0) < 3:
        return False
    largest = float(column.maximum)
    if not math.isclose(2 * largest, spread.mean * spread.count, rel_tol=_ROUNDING):
        return False
    # Where each number doubles the one before, as block sizes do, the last is near the sum of the rest.
    return is_telling(column.maximum) and largest != float(column.minimum or 0) * 2 ** min(spread.count - 1, 99)
