"""Tell how many rows form a table's header, and join them into the names of its columns."""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile, zip_longest

from kg.ingest.wrappers.delimited.rows import (
    BODY_ROWS,
    Row,
    cell_at,
    filled,
    has_values,
    is_rule,
    kind,
    numbers_are_names,
    typed_columns,
    used,
)
from kg.values.domains.detectors.names import are_names_like, is_any_name, is_listed_name, may_be_a_name
from kg.values.domains.detectors.streets import is_address

TALLEST_HEADER = 5
MARGIN = "All"
"""What pandas calls the last row and the last column of a pivot table, whatever their function."""
# Text that passed through Latin-1 on its way to UTF-8 has control characters where Windows had punctuation.
_WINDOWS_PUNCTUATION = {code: bytes([code]).decode("cp1252", "ignore") for code in range(0x80, 0xA0)}
_UNIT = re.compile(
    r"\(.*\)|\[.*]|[%‰#$€£¥]|[°º] ?[CF]?|deg ?[CF]?"
    r"|[kcmµun]?[mgslVAW](?:[23²³]|h)?(?:/\w{1,3})?|ha|h|min|[hkM]?Pa|pp[mb]"
)
_NO_NAME = re.compile(r"[-–—]*|Unnamed: \d+_level_\d+")
_NUMBERED_NAME = re.compile(r"\D*0?[0-3]\D?")
"""As `Street 2` is, the second line of an address."""
_KEY_NAME = re.compile(r"(?:.*[ _.])?(?:id|no|nr|key|code|index|day|date|time|timestamp|year|name)\.?|#", re.IGNORECASE)


def count_header_rows(table: Sequence[Row]) -> int:
    """Count the rows of the header that a table without titles or blank rows begins with."""
    if height := count_pandas_rows(table):
        return height
    if _is_data(table[0], table[1:]) and not heads_groups(table[0], table[1:]):
        return 0
    height = 1
    while height < min(TALLEST_HEADER, len(table) - 1) and _continues_header(
        table[height - 1], table[height], table[height + 1 :]
    ):
        height += 1
    return height


def count_pandas_rows(table: Sequence[Row]) -> int:
    """Count levels of names down to the row that names only the index, as pandas writes them, or return 0."""
    for at in range(2, min(TALLEST_HEADER, len(table) - 1)):
        row, record = table[at], table[at + 1]
        if not row or row[-1].strip() or has_values(row):
            continue
        places, levels = used(row), table[:at]
        end = places[-1] + 1
        if (
            places != used(record)[: len(places)]
            or len(places) >= filled(record)
            or not all(filled(each[end:]) for each in levels)
        ):
            continue
        margins = sum(cell == MARGIN for each in levels[:-1] for cell in each[end:])
        if filled(levels[-1][end:]) + margins < filled(record[end:]) or len(places) < end - places[0]:
            continue
        has_corner = any(cell_at(level, end - 1) for level in levels)
        if cell_at(levels[0], end) and (not has_corner or _are_named_levels(levels, table[at + 1 :], end)):
            return at + 1
    return 0


def _are_named_levels(levels: Sequence[Row], body: Sequence[Row], end: int) -> bool:
    """Test whether the cells just left of the place `end` name levels of columns. A pivot's values have no name."""
    corner, lowest = [cell_at(level, end - 1) for level in levels], levels[-1]
    labels = [cell for cell in lowest[end:] if cell.strip()]
    is_one_group = not corner[0] and len(set(levels[0]) - {""}) == 1 < len(set(labels)) == len(labels)
    is_grouped = is_one_group or any(groups(each[end:]) for each in levels)
    if not is_grouped or any(name and kind(name) != "text" for name in corner):
        return False
    if not all(corner) and _has_sections(body, end):
        return False  # The row under the levels is the first of several headings of sections.
    recurs = 1 < len(set(labels)) <= len(labels) / 2 and any(groups(each[end:]) for each in levels[:-1])
    return is_one_group or recurs or not has_values(lowest) or numbers_are_names(lowest, body)


def _has_sections(body: Sequence[Row], end: int) -> bool:
    """Test for a row with no cell from the place `end` on, between records and above any further header."""
    own = takewhile(lambda row: filled(row[:end]), body)
    return "vhv" in "".join("v" if has_values(row[end:]) else "t" if filled(row[end:]) else "h" for row in own)


def count_scattered_notes(table: Sequence[Row]) -> int:
    """Count the rows with gaps above a whole header, if their cells do not nest as the names of groups do."""
    at = next((at for at, row in enumerate(table[:10]) if filled(row) == len(row) or has_values(row)), 0)
    if at < 2 or len(set(table[at])) < len(table[at]) or has_values(table[at]):
        return 0
    is_nested = all(set(used(upper)[1:]) <= set(used(lower)) for upper, lower in pairwise(table[:at]))
    return at if not is_nested and has_values([cell for row in table[at + 1 : at + 2] for cell in row]) else 0


def groups(row: Row) -> bool:
    """Test whether a row names groups of columns, in merged cells or once for each column."""
    return spans(row) or any(left.strip() and left == right for left, right in pairwise(row))


def heads_groups(row: Row, below: Sequence[Row]) -> bool:
    """Test whether a row is an upper level of the header that follows it, and no title."""
    places, lower = used(row), below[0] if below else []
    if len(row) != len(lower) or not places or (has_values(lower) and not numbers_are_names(lower, below[1:])):
        return False
    if len(places) == 1:  # A title may stand in any one cell, so the names below must need it.
        names = [cell.strip() for cell in lower[places[0] :] if cell.strip()]
        return bool(used(lower)) and places[0] > used(lower)[0] and len(set(names)) < len(names)
    is_merged_down = not lower[places[0]].strip() and sum(bool(cell_at(each, places[0])) for each in below) > 1
    return (groups(row) or is_merged_down) and any(typed_columns(below[1:]))


def has_row_names(names: Row, body: Sequence[Row]) -> bool:
    """Test whether each row begins with a name of its own that the header has no cell for, as R writes them."""
    rows = [row for row in body if len(row) > 1]
    if not rows or not names[-1] or any(len(row) != len(names) + 1 for row in rows):
        return False
    keys = [row[0].strip() for row in rows]
    if not any(row[-1].strip() for row in rows) or not all(keys) or len(set(keys)) < len(keys):
        return False
    if not _KEY_NAME.fullmatch(names[0]):
        return len(rows) > 2 or has_values(rows[0])
    # The first name suits the first cells, unless the next ones suit it as well.
    wanted = (
        "time" if re.search("day|date|time", names[0], re.IGNORECASE) else "text" if "name" in names[0].lower() else ""
    )
    if wanted:
        return kind(keys[0]) != wanted
    seconds = [row[1].strip() for row in rows]
    return keys[0].isdecimal() and all(re.search(r"\d", cell) and "." not in cell for cell in seconds)


def _is_of_a_person(row: Row, body: Sequence[Row]) -> bool:
    """Test for a name or an address above others. As a column's name, it could not be withheld."""
    cells = [cell.strip() for cell in row[:200]]

    def below(at: int) -> list[str]:
        return [text for each in body[:BODY_ROWS] if (text := cell_at(each, at))]

    streets = (below(at) for at, cell in enumerate(cells) if is_address(cell) and not _NUMBERED_NAME.fullmatch(cell))
    if any(2 * sum(map(is_address, each)) > len(each) for each in streets):
        return True
    names = [cell for at, cell in enumerate(cells) if may_be_a_name(cell) and are_names_like(cell, below(at))]
    listed = list(filter(is_listed_name, names))
    # In a rota, `Domingo` is one heading among others. So is any name that no list has, without a second sign.
    if any(" " in name for name in listed) or (listed and all(map(is_any_name, names))):
        return True
    return bool(names) and any(below(at).count(cell) > 1 for at, cell in enumerate(cells))


def _is_data(row: Row, body: Sequence[Row]) -> bool:
    if not has_values(row):
        # Among texts, only names that come back as values give a missing header away.
        others = [each for each in body if each != row]
        if not others or has_values(others[0]):
            return False
        if _is_of_a_person(row, others):
            return True
        repeats = [sum(each[at : at + 1] == [cell] for each in others) for at, cell in enumerate(row) if cell.strip()]
        return len(row) > 1 and 2 * sum(count > 1 for count in repeats) >= len(row)
    if numbers_are_names(row, body):
        return False
    if not body:
        return 2 * sum(kind(cell) == "text" for cell in row) <= len(row)
    pairs = [(kind(row[at]), below) for at, below in typed_columns(body) if at < len(row)]
    alike = sum(above == below for above, below in pairs)
    unlike = sum(above not in (below, "blank") for above, below in pairs)
    corner = not row[0].strip() and filled(row) == len(row) - 1 and all(each[0].strip() for each in body)
    return alike > 0 and unlike <= alike / 20 and not corner


def resembles_body(row: Row, body: Sequence[Row]) -> bool:
    """Test whether a row of texts has a cell that recurs in its column, or is spelt like the codes below it."""
    body = [each for each in body if each != row]
    if len(body) < 2 or has_values(row) or any(typed_columns(body)):
        return False
    for at, cell in enumerate(row[:200]):
        below = [each[at] for each in body if at < len(each) and each[at].strip()]
        pattern = _pattern(cell)
        if cell in below or ("9" in pattern and len(below) > 1 and all(_pattern(each) == pattern for each in below)):
            return True
    return False


def _pattern(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell.strip()[:200]))


def spans(row: Row) -> bool:
    """Test whether a row looks like merged cells that name groups of columns."""
    return any(right - left > 1 for left, right in pairwise(used(row)))


def _continues_header(above: Row, row: Row, body: Sequence[Row]) -> bool:
    if any(_UNIT.fullmatch(cell) for cell in row) and all(
        cell in ("", "-", "1") or _UNIT.fullmatch(cell) for cell in row
    ):
        row = ["-" if cell == "1" else cell for cell in row]  # the unit of a count
    if has_values(row):
        return (groups(above) or heads_groups(above, [row, *body])) and numbers_are_names(row, body)
    if row == above:
        return True
    if is_rule(row):
        return False
    following = list(body[0])
    # The header may go on for a few more rows.
    body = body[next((at for at, each in enumerate(body[: TALLEST_HEADER - 1]) if has_values(each)), 0) :]
    typed = dict(typed_columns([each for each in body if filled(each) > 1 and has_values(each)] or body, share=0.9))
    # A word that recurs down its column is a placeholder for a value, not a name.
    named = sum(at < len(row) and kind(row[at]) == "text" and [row[at]] != following[at : at + 1] for at in typed)
    words = [cell.strip() for cell in row if kind(cell) == "text"]
    are_units = len(body) > 1 and bool(words) and all(map(_UNIT.fullmatch, words))
    if named and len(row) > 1 and (are_units or (named == len(words) and len(body) > 2)):
        # A lone word under the first name heads a section.
        return are_units or filled(row) > 1 or used(row)[0] > used(above)[0]
    if named and set(used(row)) - set(used(above)) and set(used(above)) - set(used(row)) and filled(row) > 1:
        return named > len(typed) / 2 or spans(above) or not cell_at(row, used(above)[0])
    if filled(above) < filled(row) or len(set(above)) < len(above):
        return named > len(typed) / 2 or (named > 0 and groups(above) and filled(row) > 1)
    return len(body) > 2 and named >= 2 and named >= len(typed) - 2


def join_names(rows: Sequence[Row]) -> list[str]:
    """Join header rows into one name per column. An upper name also covers the blank cells to its right."""
    if len(rows) == 1:
        return [_name(cell).translate(_WINDOWS_PUNCTUATION) for cell in rows[0]]
    index = used(rows[-1])[-1] + 1 if len(rows) > 2 and count_pandas_rows([*rows, _overlaid(rows)]) else 0
    names = []
    covering = [""] * len(rows)
    for at, column in enumerate(zip_longest(*rows, fillvalue="")):
        parts = list(map(_name, column))
        parts = parts[-1:] if at < index else ["" if _NO_NAME.fullmatch(part) else part for part in parts]
        for level, part in enumerate(parts[:-1]):
            if part:
                covering[level:] = [part] + [""] * (len(rows) - level - 1)
            elif any(parts[level + 1 :]):
                parts[level] = covering[level]
        names.append(" ".join(dict.fromkeys(part for part in parts if part)).translate(_WINDOWS_PUNCTUATION))
    return names


def _name(cell: str) -> str:
    return " ".join(cell.split()) if "\n" in cell else cell.strip()


def _overlaid(rows: Sequence[Row]) -> Row:
    """Make a row that has a cell wherever one of these has."""
    return ["".join(column) for column in zip_longest(*rows, fillvalue="")]
