"""Tell a note or a heading among a table's rows from a record that lacks most of its values."""

from typing import Literal

from kg.ingest.wrappers.delimited.notes import COUNT, LABEL, NOTE, STAMP
from kg.ingest.wrappers.delimited.rows import Row, cell_at, filled, first_cell, kind, used
from kg.ingest.wrappers.delimited.shape import RowShape


def may_be_note(row: Row, shape: RowShape, is_apart: bool) -> bool:
    """Test whether a row is so unlike a record that the rows below it must decide."""
    places, first = used(row), first_cell(row)
    if shape.width < 2:
        is_foreign = bool(NOTE.match(first) or (shape.misfits(row) and " " in first))
        return _is_count(first, shape) or (is_apart and is_foreign)
    if len(places) == 1:
        return kind(first) == "text" or (
            is_apart and kind(first) not in ("blank", shape.typed.get(places[0], "number"))
        )
    if kind(first) != "text":
        return False
    is_cut = _is_cut_sentence(row) and not any(map(_is_cut_sentence, shape.records[:1]))
    is_unlike = _has_other_kinds(row, shape)
    if (NOTE.match(first) or LABEL.match(first)) and not shape.has_labelled_values:
        is_pair = len(places) == 2 and (
            first.endswith(":") or bool(STAMP.match(first)) or (is_apart and shape.width > 2)
        )
        return is_cut or is_unlike or is_pair
    return is_apart and (is_cut or (is_unlike and len(places) == 2 and (shape.width > 2 or " " in first)))


def is_footnote(row: Row, shape: RowShape, is_apart: bool, after_total: bool) -> bool:
    """Decide a row that may be a note, and below which the table has no record."""
    place, text = used(row)[0], first_cell(row)
    if _is_worded_as_note(text, shape) or filled(row) > 1 or _is_misfit(row, shape):
        return True
    words, is_short = len(text.split()), len(row) <= shape.last
    if LABEL.match(text) and not shape.has_labelled_values and (is_apart or is_short):
        return True
    if shape.has_lone_values:
        return False
    usual = max((len(cell_at(each, place).split()) for each in shape.records), default=0)
    stands_out = words > max(2, usual) or is_short or shape.width > 2 or after_total
    return words > max(3, 2 * usual) or (is_apart and stands_out)


def role_between(row: Row, shape: RowShape, is_apart: bool) -> Literal["note", "heading"] | None:
    """Decide a row that may be a note, and that a record follows. A record has no role."""
    if filled(row) == 2 and STAMP.match(first_cell(row)) and not (is_apart or _has_other_kinds(row, shape)):
        return None
    if _is_worded_as_note(first_cell(row), shape):
        return "note"
    if filled(row) > 1 or shape.has_lone_values:
        return None
    stands_out = bool(shape.typed) and (shape.width > 2 or len(row) <= shape.last or shape.has_sections)
    return "heading" if (is_apart and stands_out) or _is_misfit(row, shape) else None


def _has_other_kinds(row: Row, shape: RowShape) -> bool:
    return any(kind(cell_at(row, at)) not in (each, "blank") for at, each in shape.typed.items())


def _is_worded_as_note(text: str, shape: RowShape) -> bool:
    return _is_count(text, shape) or bool(NOTE.match(text) and not shape.has_labelled_values)


def _is_count(text: str, shape: RowShape) -> bool:
    """Test for a count of rows, in a table whose records do not begin with such words as `5 items`."""
    return bool(COUNT.fullmatch(text)) and not any(COUNT.fullmatch(first_cell(row)) for row in shape.records[:-1][:1])


def _is_misfit(row: Row, shape: RowShape) -> bool:
    """Test whether a lone cell has words in a column of values. A code such as `A17` may be one more value."""
    text = first_cell(row)
    return used(row)[0] in shape.typed and (" " in text or text.isalpha())


def _is_cut_sentence(row: Row) -> bool:
    """Test whether a row is a text that was cut at its commas."""
    return filled(row) > 1 and all(row[at].startswith(" ") for at in used(row)[1:])
