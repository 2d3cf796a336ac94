"""Read the currency of a number format, and write it beside the numbers of a column that mixes several."""

import re
from collections.abc import Iterable, Iterator

from kg.ingest.profile.currencies import SYMBOLS, common_symbol

Currencies = dict[int, dict[int, str]]
"""The currency of a sheet's cells, by column and then by row, both counted from 0."""
_BUILT_IN = dict.fromkeys((5, 6, 7, 8, 42, 44), "$")
"""The currency of each numbered format that a workbook need not spell out."""

# In a format, `[$€-407]` names a currency, other brackets hold colours, and `_€` only leaves room for a sign.
_TOKEN = re.compile(r'\[\$([^\]-]*+)[^\]]*+\]|\[[^\]]*+\]|[_*].|"([^"]*+)"|\\?(.)', re.DOTALL)
_LONGEST_FORMAT = 255


def currency_of(code: str) -> str | None:
    shown = "".join(map("".join, _TOKEN.findall(code[:_LONGEST_FORMAT])))
    words = (word.strip(".") for word in re.split(r"[-+0#?,;()\s]+", shown))
    return next((word for word in words if word in SYMBOLS), None)


def currencies_of_styles(formats: Iterable[int], codes: dict[int, str]) -> dict[int, str]:
    """Map the place of each style that shows a currency to it, given each style's format and the formats' codes."""
    shown = _BUILT_IN | {number: currency_of(code) for number, code in codes.items()}
    return {at: currency for at, number in enumerate(formats) if (currency := shown.get(number))}


def are_several(symbols: Iterable[str]) -> bool:
    return len(distinct := set(symbols)) > 1 and common_symbol(distinct) is None


def with_currencies(rows: Iterable[list[str]], currencies: Currencies, margin: int = 0) -> Iterator[list[str]]:
    """Add its currency to each cell of a column that shows several. The rows lack the first `margin` columns."""
    mixed = {column - margin: cells for column, cells in currencies.items() if are_several(cells.values())}
    for number, row in enumerate(rows):
        for at, shown in mixed.items():
            if number in shown and 0 <= at < len(row) and row[at]:
                row[at] += f" {shown[number]}"
        yield row
