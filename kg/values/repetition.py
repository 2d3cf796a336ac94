"""Measures how far a table repeats the keys of an earlier one, which tells full copies from increments.

Only each column's counts and sketch are known, and the hashes of some first rows. A unique column is therefore a guess
at the key, which the other columns can refute.
"""

from collections import Counter
from typing import NamedTuple

from kg.model.reading import Column, Table
from kg.values.words import words_of

MOST = 0.5
"""A full copy repeats more than this share. In a store, the rule `full-copy` holds the threshold."""

_UNIQUE = 0.98
_NEARLY_ALL = 0.9
"""Two draws from one pool of values share less, if half of the values in each are distinct."""
_FEW_ROWS, _MANY_VALUES = 5, 20
_MOMENTS, _FRACTIONS = ("date", "dateTime"), ("decimal", "double")
_IDENTIFIERS = frozenset("id key no nr num number code uuid guid sku ref pk".split())  # noqa: SIM905
_POSITIONS = frozenset("unnamed index idx row rownum rowid rn line seq sequence n rank level hour minute".split())  # noqa: SIM905
_BOOKKEEPING = frozenset(
    "snapshot snap asof export exported extract extracted extraction dump dumped load loaded ingest ingested "  # noqa: SIM905
    "ingestion sync synced etl batch updated modified refreshed checksum etag".split()
)


class Repetition(NamedTuple):
    key: tuple[str, ...]
    """The columns that were compared. There are none if the bytes are the same."""
    share: float
    """Of the earlier table's keys, the share that the later one has too."""
    is_of_rows: bool = False
    """Whether whole rows were compared, for want of a key."""

    @property
    def is_copy(self) -> bool:
        return self.share > MOST


def repetition(earlier: Table, later: Table, *, same_bytes: bool = False) -> Repetition | None:
    """Find the key of two tables, and how much of it the later one repeats. Return None if no key can tell.

    Of a Table it reads `rows`, and each column's `name`, `datatype`, `distinct`, `sketch`, `row_hashes` and
    `primary_key`.
    """
    if not earlier.rows or not later.rows:
        return None
    if same_bytes:
        return Repetition((), 1.0)
    pairs = _pairs(earlier, later)
    key = _key(pairs)
    if key is None:
        return _without_key(pairs)
    others = [pair for pair in pairs if pair is not key]
    rival = _refutation(key, others, earlier.rows) if key.share > MOST else None
    return Repetition((key.name, rival.name), rival.share) if rival else Repetition((key.name,), key.share)


def keeps_rows(earlier: Table, later: Table, found: Repetition) -> bool:
    """Tell whether the other cells repeat with the keys. In daily totals by store, only the stores do."""
    if not found.key:  # on a quiet day, there is nothing but constants beside the key
        return sum((column.distinct or 0) > 1 for column in earlier.columns) > 1
    if found.is_of_rows:
        return True
    pairs = _pairs(earlier, later)
    key = next(pair for pair in pairs if pair.name == found.key[0])
    # A column with one value to a file, such as the date of the export, says nothing of a row.
    kept = Counter(_is_kept(pair, key) for pair in pairs if pair is not key and pair.distinct > 1)
    return found.share >= _NEARLY_ALL and not kept[False] and kept[True] > kept[None]


def in_words(found: Repetition | None, later: str = "it", earlier: str = "the one before") -> str:
    """Word a finding as a clause: `it repeats 98% of the values of "id" in the one before`."""
    if found is None:
        return f"{later} has no key by which to tell whether it repeats {earlier}"
    if not found.key:
        return f"{later} has the same bytes as {earlier}"
    what = "rows" if found.is_of_rows else "values of " + " with ".join(f'"{name}"' for name in found.key)
    amount = "none" if found.share == 0 else "all" if found.share == 1 else f"{min(max(found.share, 0.01), 0.99):.0%}"
    return f"{later} repeats {amount} of the {what} in {earlier}"


class _Pair(NamedTuple):
    """One column, as both tables have it."""

    name: str
    datatype: str
    share: float
    distinct: int
    variety: float
    """Distinct values for each row, in the table that has fewer."""
    is_declared: bool
    cells: tuple[list[int], list[int]]
    """The hashes of its first cells in each table, if they were kept."""

    @property
    def is_identifier(self) -> bool:
        return not _IDENTIFIERS.isdisjoint(words_of(self.name)[-1:] + words_of(self.name)[:1])

    @property
    def is_distinctive(self) -> bool:
        """Tell whether it has so many values that chance does not repeat them."""
        return self.variety >= 1 / 2

    @property
    def is_measure(self) -> bool:
        return self.datatype in ("integer", *_FRACTIONS) and not self.is_identifier


def _pairs(earlier: Table, later: Table) -> list[_Pair]:
    theirs = {column.name.casefold(): column for column in later.columns}
    if "column_2" not in theirs:  # a header that names all but the first column is that of a data frame with its index
        theirs.pop("column_1", None)
    pairs = []
    for old in earlier.columns:
        new = theirs.get(old.name.casefold())
        if new is None or not old.distinct or not new.distinct or _says_nothing(new):
            continue
        # These load NumPy, which a crawl that finds nothing new can do without.
        from kg.values.row_hashes import SAMPLE_ROWS, unpacked
        from kg.values.sketch import Sketch

        found, tried = Sketch.from_bytes(old.sketch).overlap(Sketch.from_bytes(new.sketch))
        if tried and new.sketch:
            variety = min(old.distinct / (earlier.rows or 1), new.distinct / (later.rows or 1))
            before, after = (unpacked(each.row_hashes)[:SAMPLE_ROWS].tolist() for each in (old, new))
            share, cells = round(found / tried, 3), (before, after) if before and after else ([], [])
            pairs.append(_Pair(new.name, new.datatype, share, old.distinct, variety, new.primary_key, cells))
    return pairs


def _says_nothing(column: Column) -> bool:
    """Tell whether a column numbers the rows of its file, or records the export, and so is alike in both kinds."""
    words = words_of(column.name)
    named = {word for word in words if not word.isdigit() and word not in _IDENTIFIERS}
    if column.primary_key or not named:
        return False
    if column.name.startswith("_") or words[:2] == ("as", "of"):
        return True
    if named & _BOOKKEEPING:  # but `load_id` may be the key of a table of loads
        return column.distinct == 1 or len(words) != 2 or words[1] != "id"
    return column.datatype == "integer" and named <= _POSITIONS


def _key(pairs: list[_Pair]) -> _Pair | None:
    """Choose, among the likeliest kind of unique column, the least repeated: the others are unique by chance."""
    unique = [pair for pair in pairs if pair.variety >= _UNIQUE]
    kinds = (
        [pair for pair in unique if pair.is_declared],
        [pair for pair in unique if pair.is_identifier],
        [pair for pair in unique if pair.datatype in ("string", *_MOMENTS)][:1],
        [pair for pair in unique if pair.datatype == "integer" and pair is pairs[0]],
    )
    return next((min(kind, key=lambda pair: pair.share) for kind in kinds if kind), None)


def _refutation(key: _Pair, others: list[_Pair], rows: int) -> _Pair | None:
    """Find a column which shows that the rows are new, though their key repeats."""
    new = sorted((pair for pair in others if pair.share <= MOST), key=lambda pair: pair.share)
    kept = [pair for pair in others if pair.share > MOST and pair.is_distinctive]
    if dates := [pair for pair in new if pair.datatype in _MOMENTS]:
        # Daily totals have new measures, beside the same stores. A copy that is stamped with its day keeps them.
        measured = [pair for pair in new if pair.is_measure]
        witnesses = [pair for pair in kept if pair.datatype != "integer"]
        if measured:
            witnesses = [pair for pair in witnesses if pair.datatype != "string"]
        return None if witnesses else dates[0]
    if key.datatype == "integer" and not [pair for pair in kept if pair.datatype != "integer"]:
        # A number that starts again in each file repeats, while all that it numbers is new.
        texts = [pair for pair in new if pair.datatype == "string" and pair.is_distinctive]
        return next(iter(new if rows < _FEW_ROWS else texts), None)
    return None


def _without_key(pairs: list[_Pair]) -> Repetition | None:
    """Take a table whose key has several columns for a copy, if every column repeats, and not by chance."""
    telling = [
        pair for pair in pairs if pair.distinct >= _MANY_VALUES and (pair.is_distinctive or pair.datatype in _MOMENTS)
    ]
    if any(pair.share < _NEARLY_ALL for pair in pairs):
        return None
    best = max(telling, key=lambda pair: pair.distinct, default=None)
    return Repetition((best.name,), best.share) if best else _by_rows(pairs)


def _by_rows(pairs: list[_Pair]) -> Repetition | None:
    """Compare the first rows. Two columns alone may be the stores and products of a measure that has no hashes."""
    hashed = [pair for pair in pairs if pair.cells[0]]
    if len(hashed) <= 2 * (len(pairs) - len(hashed)):
        return None
    before, after = (list(zip(*(pair.cells[side] for pair in hashed), strict=False)) for side in (0, 1))
    if len(rows := set(before)) < max(_MANY_VALUES, len(before) / 2):
        return None
    share = round(len(rows.intersection(after)) / len(rows), 3)
    return Repetition(tuple(pair.name for pair in hashed), share, is_of_rows=True) if share >= _UNIQUE else None


def _is_kept(pair: _Pair, key: _Pair) -> bool | None:
    """Tell whether most keys keep their value in a column, and not by chance. Return None if nothing shows it."""
    before, after = (dict(zip(keys, cells, strict=False)) for keys, cells in zip(key.cells, pair.cells, strict=True))
    shared = before.keys() & after.keys()
    if len(shared) >= max(_FEW_ROWS, min(_MANY_VALUES, len(before) / 2)):
        same = sum(before[each] == after[each] for each in shared) / len(shared)
        old, new = (Counter(cells[each] for each in shared) for cells in (before, after))
        chance = sum(count * new[cell] for cell, count in old.items()) / len(shared) ** 2
        return None if chance == 1 else same - chance > MOST * (1 - chance)  # Cohen's kappa
    if pair.share <= MOST:
        return False
    return pair.variety >= _NEARLY_ALL or (pair.is_distinctive and pair.share >= _NEARLY_ALL) or None
