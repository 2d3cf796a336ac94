"""Weighs what names and counts say of two columns: the belief that they mean the same thing, and its reason."""

from kg.infer.measures.joins.names import agreement
from kg.infer.measures.joins.tables import Column

FOREIGN = 0.55
"""The least belief that one column references another."""
NAMED = "the column is named after the key or its table"
SUBTYPE = "the key is of a subtype, which the table is named after or uses nearly all of"
VALUES = "the values are too distinctive to lie in the key by chance"
COVERS = "the column is named as an identifier and uses nearly every value of the key"
_CHANCE = 1e-4

Signal = tuple[float, str]
_NONE: Signal = 0, ""


def as_reference(column: Column, key: Column) -> Signal:
    """Weigh whether a column references a key, given that its values lie there."""
    mine, theirs, name = column.facts, key.facts, column.name
    if key not in key.table.keys or mine.is_time != theirs.is_time:
        return _NONE
    within = column.table is key.table
    if within and (column.is_primary or not key.is_primary or _is_copy(column, key)):
        return _NONE
    if mine.is_time and key.table.name.is_calendar and not column.table.name.is_calendar:
        return 0.75 * (1 if _is_kin(column, key) else 0.8), "the column holds dates, and the table is a calendar"
    if mine.unique and not within and not _is_lesser(column, key):
        return (0.6, VALUES) if _is_subtype(column, key) else _NONE
    named = _named_after(column, key)
    if mine.serial and theirs.serial and not within:
        named = _among_counters(column, key, named)
    if named >= FOREIGN:
        return named, NAMED
    if mine.is_time or name.is_measure:
        return _NONE
    return (0.6, VALUES) if _is_subtype(column, key) and mine.distinct < 3 else _without_name(column, key)


def _is_copy(column: Column, key: Column) -> bool:
    """Tell whether a column mostly repeats the key of its own row, as an older identifier does."""
    if 2 * column.facts.distinct < key.facts.distinct or not (size := min(len(column.cells), len(key.cells))):
        return False
    return 2 * int((column.cells[:size] == key.cells[:size]).sum()) > size


def _is_kin(column: Column, key: Column) -> bool:
    """Tell whether two tables may be of one database: they lie together, and write their names alike."""
    return column.table.folder == key.table.folder and not _differ_in_style(column, key)


def _differ_in_style(column: Column, key: Column) -> bool:
    return len({column.table.record.style, key.table.record.style} - {""}) > 1


def _is_lesser(column: Column, key: Column) -> bool:
    """Of two unique columns, the one with the lesser claim to be its table's key refers to the other."""
    mine, theirs = column.facts, key.facts
    if column.key_score == 1 or column.table.name == key.table.name:
        return False
    if mine.name == theirs.name and column.name.marked and not theirs.dense and mine.distinct < theirs.distinct:
        return True
    return (column.key_score, mine.distinct) < (key.key_score, theirs.distinct)


def _is_subtype(column: Column, key: Column) -> bool:
    """Tell whether a table's own key, under a name of its own, takes its values from a larger table's."""
    mine, theirs = column.facts, key.facts
    if not (column.is_primary and key.is_primary and column.name.words and column.name.marked and key.name.marked):
        return False
    if column.table.name == key.table.name or not _is_kin(column, key) or not 2 <= mine.distinct < theirs.distinct:
        return False
    return _is_scattered(column, key) if mine.datatype == "integer" else mine.distinct >= 10 and not mine.terse


def _is_scattered(column: Column, key: Column) -> bool:
    """Tell whether a key has such gaps that integers from all over its range would not lie in it by chance."""
    mine, theirs = column.facts, key.facts
    if not theirs.span or not mine.span or (theirs.dense and 2 * mine.span < theirs.span):
        return False
    density = theirs.distinct / theirs.span
    return density <= 0.6 and 2 * mine.distinct <= mine.span and density ** min(mine.distinct, 99) < _CHANCE


def _among_counters(column: Column, key: Column, named: float) -> float:
    """Small integers lie in any counter, so the name alone must prove the key."""
    is_plain = max(agreement(column.name, key.table.name), agreement(column.name, key.name)) >= 0.85
    is_own_key = column.is_primary and (len(column.name.stem) < 3 or agreement(column.name, column.table.name) >= 0.8)
    if not is_plain and (is_own_key or column.table.record.rows == 1 or (named < 0.7 and not _is_kin(column, key))):
        return 0
    return named * (0.97 if _differ_in_style(column, key) else 1)


def _without_name(column: Column, key: Column) -> Signal:
    mine, theirs, name, within = column.facts, key.facts, column.name, column.table is key.table
    if within and name.is_hierarchy and not mine.unique:
        belief = 0.58 if name.is_role and not key.table.name.is_people else 0.7
        return belief, "the name suggests a hierarchy within the table"
    kin = _is_kin(column, key)
    if kin and key.is_primary and name.is_role and key.table.name.is_people:
        return 0.6 + 0.05 * mine.distinct / theirs.distinct, "the column names a role, and the table holds people"
    if not theirs.dense and not mine.serial:
        if mine.terse and mine.distinct < 10 and not (kin and 2 * mine.distinct >= theirs.distinct):
            return _NONE
        is_mentioned = kin and key.table.name.stem in name.words
        if key.is_primary and mine.distinct >= 3 and (name.marked or not mine.unique or is_mentioned):
            return 0.8, VALUES
        if mine.distinct >= 10 and not mine.unique:
            return 0.7, VALUES
    elif key.is_primary and name.marked and not within:
        if kin and not column.is_primary and _is_scattered(column, key):
            return 0.65, VALUES
        if not mine.unique and mine.distinct >= 12:
            if not theirs.serial:
                return 0.65, VALUES
            if kin and 0.9 * theirs.distinct <= mine.distinct <= 1.1 * theirs.distinct:
                return 0.56, COVERS
    return _NONE


def _named_after(column: Column, key: Column) -> float:
    name = column.name
    by_table, by_key = agreement(name, key.table.name), agreement(name, key.name)
    if not key.is_primary:
        # A unique integer that is not its table's key is most often a foreign key itself.
        if key.facts.dense:
            return 0
        if name.marked and name.words and column.facts.name == key.facts.name:
            # It has the claim of a key that merely stands first, which is more than values give a near copy of it.
            return max(0.85 * by_table, 0.836)
        if column.facts.unique:
            return 0
        return 0.85 * by_table if key.name.marked or by_key == 1 else 0.7 * by_key * key.name.marked
    if not key.name.marked and (key.facts.dense or key.facts.is_time):
        by_key *= 0.7 if by_key == 1 and key.facts.dense and not name.is_measure else 0
    if column.table is key.table and not (name.marked and name.stem.endswith(key.name.stem or key.table.name.stem)):
        return 0
    return max(by_table, 0.95 * by_key) * (0.6 + 0.4 * key.key_score)


def as_overlap(column: Column, other: Column) -> Signal:
    """Weigh whether two columns that share values mean the same thing, though neither references the other."""
    mine, theirs = column.facts, other.facts
    if column.table is other.table or mine.distinct < 2 or "dateTime" in (mine.datatype, theirs.datatype):
        return _NONE
    alike = max(agreement(column.name, other.name), agreement(other.name, column.name))
    if mine.dense or theirs.dense or mine.datatype == "date":
        if alike >= 0.8 and column.name.marked and other.name.marked:
            return 0.54 * alike, "both columns are named as the same identifier"
        if not mine.serial and not theirs.serial and alike:
            return 0.54 if mine.distinct >= 10 else 0.3, "names and values agree"
        if other.is_primary and not column.is_primary and not column.name.is_measure:
            return 0.2, "the values lie in a key, but may do so by chance"
        return _NONE
    variety = min(1, mine.distinct / 10)
    return (0.3 + 0.24 * variety if alike or variety == 1 else 0.3 * variety), "the columns share distinctive values"
