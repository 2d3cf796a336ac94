"""Scores pairs of columns, and tells foreign keys from chance overlaps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from kg.infer.measures.joins.names import agreement
from kg.infer.measures.joins.shortlist import Shortlist
from kg.infer.measures.joins.tables import Column, Table

CONTAINED = 0.5
"""The least share of a column's values that another must hold for the two to join."""
TRUSTED = 0.5
"""The least score that chance does not explain. The rule `join-containment` decides what is stored as a join."""
_FOREIGN = 0.55


@dataclass(frozen=True)
class JoinMatch:
    """The values of `column` lie within those of `other`."""

    column: Column
    other: Column
    containment: float
    belief: float
    """That the two mean the same thing."""
    reason: str
    foreign_key: bool = False

    @property
    def score(self) -> float:
        return round(self.containment * self.belief, 3)

    @property
    def order(self) -> tuple[float, int, str, str]:
        """Best first. Of equal keys the tightest fit wins, and names settle the rest."""
        return -self.score, self.other.facts.distinct, self.other.node.value, self.column.facts.name


def best_keys(table: Table, others: list[Table], allowed: Callable[[JoinMatch], bool], least: float) -> list[JoinMatch]:
    """Find for each column the one key that it most likely joins, best first."""
    # Tables of one folder, or with one header, are often candidates and seldom share a value.
    keys = [key for other in others if other is not table for key in other.keys if key.sketch.meets(table.hashes)]
    own = [key for key in table.keys if key.is_primary] if table in others else []
    foreign, inward = Shortlist(table.columns, keys), Shortlist(table.columns, own)
    has_distinctive_key = any(not key.facts.dense for key in own)
    best = []
    for column in table.columns:
        # Only a name or distinctive values make a column refer to its own table.
        looks_inward = not column.is_primary and (column.name.marked or column.name.is_hierarchy or has_distinctive_key)
        candidates = (*foreign.of(column), *(inward.of(column) if looks_inward else ()))
        found = [match for key in candidates if (match := compare(column, key, least))]
        if not found:
            continue
        found.sort(key=lambda match: (match.score < TRUSTED, not match.foreign_key, match.order))
        best += [match for match in [next(filter(allowed, found), None)] if match]
    # Beside a key that is named after a table, another column from that table is a copied attribute.
    named = {match.other.table for match in best if match.foreign_key and match.reason == _NAMED}
    best = [
        replace(match, foreign_key=False)
        if match.reason in (_VALUES, _COVERS) and match.other.table in named
        else match
        for match in best
    ]
    return sorted(best, key=lambda match: (not match.foreign_key, match.order))


def compare(column: Column, other: Column, least: float = 0) -> JoinMatch | None:
    """Sketches are read only if counts, names and types leave a chance of scoring `least`."""
    if other.facts.distinct < CONTAINED * column.facts.distinct:
        return None
    belief, reason = _as_reference(column, other)
    reference = belief >= _FOREIGN
    if not reference:
        belief, reason = _as_overlap(column, other)
    if column.table.folder != other.table.folder:
        belief *= 0.95
    if not belief or belief < least:
        return None
    found, tried = column.sketch.overlap(other.sketch)
    if tried < min(3, column.facts.distinct) or (containment := found / tried) < CONTAINED:
        return None
    # A name that leaves no doubt excuses orphans, as in a sample or a stale export.
    needed = 0.6 if belief >= 0.9 else 0.8 if belief > 0.8 else 0.9 if reason in (_NAMED, _VALUES) else 0.98
    foreign_key = reference and containment >= needed and _is_defined_by(column, other)
    match = JoinMatch(column, other, containment, belief, reason, foreign_key)
    return match if match.score >= least else None


def _is_defined_by(column: Column, key: Column) -> bool:
    """Tables of figures by country or by year join each other, but none is where countries or years are kept."""
    if column.table is key.table or key.facts.declared_key:
        return True
    if key.table.name.is_summary:
        return False
    if key.name.is_identifier or agreement(column.name, key.table.name) or agreement(key.name, key.table.name):
        return True
    if column.facts.unique and not column.name.marked:
        return False
    if column.table.folder == key.table.folder:
        return True
    return key.is_primary and set(column.name.words).isdisjoint(key.name.words)


_NAMED = "the column is named after the key or its table"
_VALUES = "the values are too distinctive to lie in the key by chance"
_COVERS = "the column is named as an identifier and uses nearly every value of the key"


def _as_reference(column: Column, key: Column) -> tuple[float, str]:
    mine, theirs, name = column.facts, key.facts, column.name
    if not theirs.unique or (mine.datatype == "date") != (theirs.datatype == "date"):
        return 0, ""
    within = column.table is key.table
    if mine.unique and not within:
        # Of two unique columns, the one with the lesser claim to be its table's key refers to the other.
        lesser = (column.key_score, mine.distinct) < (key.key_score, theirs.distinct)
        if not lesser or column.key_score == 1 or column.table.name == key.table.name:
            return 0, ""
    if within and (column.is_primary or not key.is_primary):
        return 0, ""
    if (named := _named_after(column, key)) >= _FOREIGN:
        return named, _NAMED
    return (0, "") if mine.datatype == "date" or name.is_measure else _without_name(column, key)


def _without_name(column: Column, key: Column) -> tuple[float, str]:
    mine, theirs, name, within = column.facts, key.facts, column.name, column.table is key.table
    if within and name.is_hierarchy and not mine.unique:
        return (
            0.58 if name.is_role and not key.table.name.is_people else 0.7,
            "the name suggests a hierarchy within the table",
        )
    near = column.table.folder == key.table.folder
    if near and key.is_primary and name.is_role and key.table.name.is_people:
        return 0.6 + 0.05 * mine.distinct / theirs.distinct, "the column names a role, and the table holds people"
    if not theirs.dense and not mine.serial:
        if key.is_primary and mine.distinct >= 3 and (name.marked or not mine.unique):
            return 0.8, _VALUES
        if mine.distinct >= 10 and not mine.unique:
            return 0.7, _VALUES
    elif key.is_primary and not mine.unique and mine.distinct >= 12 and not within:
        if not theirs.serial and name.marked:
            return 0.65, _VALUES
        if near and name.marked and mine.distinct >= 0.9 * theirs.distinct:
            return 0.56, _COVERS
    return 0, ""


def _named_after(column: Column, key: Column) -> float:
    name = column.name
    by_table, by_key = agreement(name, key.table.name), agreement(name, key.name)
    if not key.is_primary:
        if key.facts.dense or column.facts.unique:
            # A unique integer that is not its table's key is most often a foreign key itself.
            return 0
        return 0.85 * by_table if key.name.marked or by_key == 1 else 0.7 * by_key * key.name.marked
    if not key.name.marked and (key.facts.dense or key.facts.datatype == "date"):
        by_key *= 0.7 if by_key == 1 and key.facts.dense and not name.is_measure else 0
    if column.table is key.table and not (name.marked and name.stem.endswith(key.name.stem or key.table.name.stem)):
        return 0
    return max(by_table, 0.95 * by_key) * (0.6 + 0.4 * key.key_score)


def _as_overlap(column: Column, other: Column) -> tuple[float, str]:
    mine, theirs = column.facts, other.facts
    if column.table is other.table or mine.distinct < 2:
        return 0, ""
    alike = max(agreement(column.name, other.name), agreement(other.name, column.name))
    if mine.dense or theirs.dense or mine.datatype == "date":
        if alike >= 0.8 and column.name.marked and other.name.marked:
            return 0.54 * alike, "both columns are named as the same identifier"
        if not mine.serial and not theirs.serial and alike:
            return 0.54 if mine.distinct >= 10 else 0.3, "names and values agree"
        if other.is_primary and not column.is_primary and not column.name.is_measure:
            return 0.2, "the values lie in a key, but may do so by chance"
        return 0, ""
    variety = min(1, mine.distinct / 10)
    return (0.3 + 0.24 * variety if alike or variety == 1 else 0.3 * variety), "the columns share distinctive values"
