"""Find tables that stand side by side, with an empty column between them."""

from collections.abc import Sequence
from itertools import pairwise

from kg.ingest.wrappers.delimited.rows import Row, cell_at, filled, has_values, is_blank, kind, names_values, used

_MOST_BESIDE = 20


def find_edges(rows: Sequence[Row]) -> list[int]:
    """List the columns in which a table begins to the right of another."""
    if all(cell.strip() for row in rows[:2] for cell in row) and all(len(row) > 1 for row in rows[:2]):
        return []
    rows = [row for row in rows if filled(row) > 1]
    places = sorted({at for row in rows for at in used(row)})
    starts = [right for left, right in pairwise(places) if right - left > 1]
    edges: list[int] = []
    for start, end in pairwise([*starts[:_MOST_BESIDE], None]):
        left = [row[edges[-1] if edges else 0 : start] for row in rows]
        if start and _are_two_tables(left, [row[start:end] for row in rows]):
            edges.append(start)
    return edges


def _are_two_tables(left: Sequence[Row], right: Sequence[Row]) -> bool:
    """Tell two tables from one with a gap, whose rows go on to the right with more of their values."""
    spans = [[at for at, row in enumerate(side) if filled(row) > 1] for side in (left, right)]
    if not all(len(span) > 2 for span in spans):
        return False
    (names, *body), (other_names, *other_body) = (
        [side[at] for at in span] for side, span in zip((left, right), spans, strict=True)
    )
    is_solid = spans[1][-1] - spans[1][0] < 1.2 * len(spans[1])
    if not is_solid or has_values(other_names) or not used(other_names) or used(other_names)[0]:
        return False
    if not (names_values(other_names, other_body) or names_values(names, body)):
        return False
    keys = [cell_at(row, 0) for row in other_body]
    if abs(spans[0][-1] - spans[1][-1]) > 0 and all(keys):
        return all(map(is_blank, right[spans[1][-1] + 2 :])) or spans[1][-1] > spans[0][-1]
    has_key = len(set(keys)) == len(keys) and all(kind(key) in ("text", "time") for key in keys)
    return has_key and names_values(other_names, other_body)
