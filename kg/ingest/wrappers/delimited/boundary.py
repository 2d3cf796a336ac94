"""Tell the header of another table from a record of the present one."""

from collections.abc import Sequence
from itertools import pairwise

from kg.ingest.wrappers.delimited.header import TALLEST_HEADER
from kg.ingest.wrappers.delimited.notes import NOTE
from kg.ingest.wrappers.delimited.rows import (
    Kind,
    Row,
    cell_at,
    filled,
    first_block,
    has_values,
    names_values,
    numbers_are_names,
    typed_columns,
    used,
)
from kg.ingest.wrappers.delimited.shape import RowShape

_LONGEST_NAME = 80


def begins_table(rows: Sequence[Row], shape: RowShape, is_apart: bool, has_title: bool) -> bool:
    """Test whether rows begin with a header. Directly under a record, it must be plain to see."""
    row = rows[0]
    if filled(row) < 2 or not (is_apart or shape.misfits(row)):
        return False
    first, below = row[used(row)[0]].strip(), first_block(rows[1:])
    if not below or not _is_names(row, below) or first.endswith(":") or (NOTE.match(first) and ":" in first):
        return False
    levels = next((at for at, each in enumerate(below[:TALLEST_HEADER]) if not _is_names(each, below[at + 1 :])), 0)
    header, body = [row, *below[:levels]], below[levels:]
    if (levels and not is_apart) or shape.is_heading(header[-1]):
        return False
    typed: dict[int, Kind] = {at: each for at, each in typed_columns(body, share=0.6) if each != "address"}
    places = {at for each in header for at in used(each)}
    is_unlike = _is_other_width(max(places), body, shape)
    if not typed:
        is_even = len(body) > 1 and all(set(used(each)) <= places for each in body)
        has_lost_types = len(body) > 2 and all(map(shape.misfits, body))
        others = (each for each in (*shape.records, *body) if each is not row)
        is_new = (
            has_title
            and not shape.typed
            and not any(cell_at(each, at) == row[at] for each in others for at in used(row))
        )
        return is_apart and is_even and (is_unlike or has_lost_types or is_new)
    if not any(names_values(each, body[: max(len(body) - 2, 2)]) for each in header):
        return False
    known = {at: cells for at in typed if (cells := {cell_at(each, at) for each in shape.records} - {""})}
    is_unlike = is_unlike or any(shape.typed.get(at) != typed[at] for at in known)
    if not is_apart:
        return is_unlike and len(body) > 2 and len(set(row) - {""}) == len(places) > max(places) - min(places)
    # A record may have words for its missing values, but then they are alike, or recur.
    seen = {cell_at(each, at) for each in (*shape.records, *body) for at in typed} - {""}
    names = ([cell_at(each, at) for at in typed] for each in header)
    return is_unlike or any(seen.isdisjoint(some) and (len(set(some)) > 1 or len(some) == 1) for some in names)


def _is_names(row: Row, below: Sequence[Row]) -> bool:
    if has_values(row):
        # Numbers in a record may chance to look like years, but hardly like a series of them.
        years = [int(cell) for cell in row if len(cell.strip()) == 4 and cell.strip().isdecimal()]
        steps = {abs(right - left) for left, right in pairwise(years)}
        return steps in ({1}, {5}, {10}) and bool(below) and numbers_are_names(row, below)
    return all(len(cell.strip()) < _LONGEST_NAME for cell in row)


def _is_other_width(last: int, body: Sequence[Row], shape: RowShape) -> bool:
    if last >= shape.last:
        return last > shape.last
    is_needed = all(cell_at(each, shape.last) for each in shape.records[:-2] or shape.records[:1])
    return is_needed and all(used(each)[-1] <= last for each in body)
