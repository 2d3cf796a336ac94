"""Scores pairs of columns, and tells foreign keys from chance overlaps."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from kg.infer.measures.joins.names import agreement
from kg.infer.measures.joins.shortlist import Shortlist
from kg.infer.measures.joins.signals import COVERS, FOREIGN, NAMED, SUBTYPE, VALUES, as_overlap, as_reference
from kg.infer.measures.joins.tables import Column, Table

CONTAINED = 0.5
"""The least share of a column's values that another must hold for the two to join."""
TRUSTED = 0.5
"""The least score that chance does not explain. The rule `join-containment` decides what is stored as a join."""
_FEW = 20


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
    def order(self) -> tuple[float, bool, bool, int, str, str]:
        """Best first. Of equal keys that with the column's very name wins, and then the tightest fit."""
        mine, theirs = self.column.facts, self.other.facts
        is_namesake = mine.name == theirs.name
        # Of namesakes that hold the same distinctive values, the smaller is a subset of the real list.
        size = -theirs.distinct if is_namesake and not theirs.dense else theirs.distinct
        return -self.score, not is_namesake, self.other.table.is_copy, size, self.other.node.value, mine.name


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
        if first := next(filter(allowed, found), None):
            best.append(_narrowed(first, found, allowed))
    best = [replace(match, foreign_key=False) if _is_explained_away(match, best) else match for match in best]
    return sorted(best, key=lambda match: (not match.foreign_key, match.order))


def _narrowed(first: JoinMatch, found: list[JoinMatch], allowed: Callable[[JoinMatch], bool]) -> JoinMatch:
    """Prefer a subtype, such as employees among persons, if the table is named after it or uses nearly all of it."""
    column, whole = first.column, first.other
    if not first.foreign_key:
        return first
    subtypes = [
        match
        for match in found
        if match.foreign_key and match.containment >= first.containment and match.other.is_primary
        if match.other.name == whole.name and match.other.name.words and match.other.table.folder == whole.table.folder
        if match.other.table.name != whole.table.name and match.other.table.header != whole.table.header
        if match.other.facts.distinct < 0.9 * whole.facts.distinct
        and match.other.sketch.containment(whole.sketch) >= 0.98
    ]
    named = [match for match in subtypes if column.table.name.includes(match.other.table.name)]
    # Small counters lie within each other whatever they count.
    used = [
        match
        for match in subtypes
        if not column.facts.unique and match.other.facts.span > match.other.facts.distinct
        if column.facts.distinct >= max(10, 0.9 * match.other.facts.distinct)
    ]
    return next((replace(match, reason=SUBTYPE) for match in (*named, *used) if allowed(match)), first)


def _is_explained_away(match: JoinMatch, best: list[JoinMatch]) -> bool:
    """Tell whether a table's other keys show that this match is none."""
    column, key = match.column, match.other
    others = [each for each in best if each.foreign_key and each is not match]
    if match.reason in (VALUES, COVERS):
        # Beside a key that is named after a table, another column from that table is a copied attribute.
        named = [each.other for each in others if each.reason in (NAMED, SUBTYPE) and each.other.table is key.table]
        if named and (match.reason == COVERS or key not in named):
            return True
    # A table whose keys lie in its own folder is part of a database, and a few small numbers elsewhere are another's.
    is_far = key.table.folder != column.table.folder and key.facts.serial and key.facts.distinct <= _FEW
    return is_far and any(each.other.table.folder == column.table.folder for each in others)


def compare(column: Column, other: Column, least: float = 0) -> JoinMatch | None:
    """Sketches are read only if counts, names and types leave a chance of scoring `least`."""
    if other.facts.distinct < CONTAINED * column.facts.distinct:
        return None
    belief, reason = as_reference(column, other)
    reference = belief >= FOREIGN
    if not reference:
        belief, reason = as_overlap(column, other)
    if column.table.folder != other.table.folder:
        belief *= 0.95
    if not belief or belief < least:
        return None
    found, tried = column.sketch.overlap(other.sketch)
    if tried < min(3, column.facts.distinct) or (containment := found / tried) < CONTAINED:
        return None
    # A name that leaves no doubt excuses orphans, as in a sample or a stale export.
    needed = 0.6 if belief >= 0.9 else 0.8 if belief > 0.8 else 0.9 if reason in (NAMED, VALUES) else 0.98
    foreign_key = reference and containment >= needed and _is_defined_by(column, other)
    match = JoinMatch(column, other, containment, belief, reason, foreign_key)
    return match if match.score >= least else None


def _is_defined_by(column: Column, key: Column) -> bool:
    """Tables of figures by country or by year join each other, but none is where countries or years are kept."""
    if column.table is key.table or key.facts.declared_key:
        return True
    if key.table.name.is_summary:
        return False
    if key.facts.is_time and key.table.name.is_calendar:
        return True
    if key.name.labels(key.table.name):
        return True
    if key.name.is_identifier or agreement(column.name, key.table.name) or agreement(key.name, key.table.name):
        return True
    if column.facts.unique and not column.name.marked:
        return False
    if column.table.folder == key.table.folder:
        return True
    return key.is_primary and set(column.name.words).isdisjoint(key.name.words)
