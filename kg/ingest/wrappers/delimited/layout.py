"""Find where a table begins among rows of cells: its titles, its header and its first row of data."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter

from msgspec import Struct

from kg.ingest.wrappers.delimited.header import (
    TALLEST_HEADER,
    count_header_rows,
    count_pandas_rows,
    count_scattered_notes,
    groups,
    has_row_names,
    heads_groups,
    join_names,
    resembles_body,
    spans,
)
from kg.ingest.wrappers.delimited.notes import HEADER_RECORD, SETTING, quoted
from kg.ingest.wrappers.delimited.rows import (
    BODY_ROWS,
    Row,
    cell_at,
    filled,
    first_cell,
    has_values,
    is_blank,
    is_rule,
    kind,
    names_values,
    numbers_are_names,
    typed_columns,
    used,
)
from kg.model.reading import NO_HEADER, ReadOptions, Remark
from kg.values.amounts import counted

SAMPLE_ROWS = 120
_MOST_SETTINGS = 60
_MOST_TITLES = 10
_LONG_BODY = 10


class Layout(Struct):
    """The data begins at row `start`. A column without a name has an empty string in `header`."""

    start: int
    header: list[str]
    remarks: list[Remark]
    written: list[Row] = []
    """The rows that the header was made of."""
    titles: list[Row] = []


def find_layout(rows: Sequence[Row], options: ReadOptions, titles: Sequence[Row] = ()) -> Layout:
    """Find the titles and the header among the first rows. The caller has already applied `skip_rows`."""
    if options.header_rows is None and not titles and _begins_plainly(rows):
        return Layout(1, join_names(rows[:1]), [], [rows[0]])
    places = [at for at, row in enumerate(rows[: 10 * SAMPLE_ROWS]) if not is_blank(row)]
    if not places:
        return Layout(len(rows), [], [])
    if options.skip_rows is None:
        count = _count_rows_above(rows, places)
        titles, places = [*titles, *(rows[at] for at in places[:count])], places[count:]
    remarks = [_remark_on(titles)] if titles else []
    table = [rows[at] for at in _first_table(rows, places)[: BODY_ROWS + 5]]
    height = options.header_rows
    if height is None:
        height = count_header_rows(table)
        if height > 2 and count_pandas_rows(table):  # Its last row may head a section, as one below a gap would tell.
            height = count_header_rows([rows[at] for at in places[: BODY_ROWS + 5]])
        if height > 1:
            note = f"The first {height} rows were joined as the header. Set `header_rows` if that is wrong."
            remarks.append(Remark(note, ambiguous=True))
        elif not height:
            remarks.append(NO_HEADER)
        elif resembles_body(table[0], table[1:]):
            note = "The first row was taken as the header, but it resembles the rows below."
            remarks.append(Remark(f"{note} Set `header_rows` to 0 if it is data.", ambiguous=True))
    written = [rows[at] for at in places[:height]]
    names = join_names(written)
    if 0 < height < len(table) and _underlines(table[height], table[height - 1]):
        remarks.append(Remark("Skipped the line drawn under the header."))
        height += 1
    if options.header_rows is None and len(written) == 1 and has_row_names(names, table[height:]):
        names = ["", *names]
        note = "The header is one name short, so the first column is taken to hold row names, as R writes them."
        is_counting = all(row[0].strip() == str(number) for number, row in enumerate(table[height:], 1))
        remarks.append(Remark(f"{note} Set `header_rows` to 1 if it is the last that has no name.", not is_counting))
    return Layout(places[height] if height < len(places) else places[-1] + 1, names, remarks, written, list(titles))


def _begins_plainly(rows: Sequence[Row]) -> bool:
    """Test for three or more distinct names above full rows of like values, which leave nothing to search for."""
    if len(rows) < 5 or len(names := rows[0]) < 3 or len(set(names)) < len(names):
        return False
    kinds = list(map(kind, rows[1]))
    return (
        all(name[:1].isalpha() and kind(name) == "text" for name in names)
        and ("number" in kinds or "time" in kinds)
        and "blank" not in kinds
        and all(list(map(kind, row)) == kinds for row in rows[2:5])
        and set(map(len, body := rows[1:SAMPLE_ROWS])) == {len(names)}
        and all(map(itemgetter(0), body))
        and all(map(itemgetter(-1), body))
        and not numbers_are_names(rows[1], rows[2:BODY_ROWS])
    )


def _underlines(row: Row, names: Row) -> bool:
    return is_rule(row) or (filled(row) > 1 and list(row) == ["-" * len(name) for name in names])


def _remark_on(titles: Sequence[Row]) -> Remark:
    plain = all(filled(row) == 1 or _is_comment(row) or is_rule(row) for row in titles)
    note = f"Skipped {counted(len(titles), 'row')} of titles or comments above the table."
    return Remark(note if plain else f"{note} Set `skip_rows` if that is wrong.", not plain, quoted(titles))


def _blocks(places: list[int]) -> list[list[int]]:
    """Group the places of rows into the runs that blank rows set apart."""
    cuts = [at for at, (above, below) in enumerate(pairwise(places), 1) if below - above > 1]
    return [places[start:end] for start, end in pairwise([0, *cuts, len(places)])]


def _first_table(rows: Sequence[Row], places: list[int]) -> list[int]:
    """Stop at the first blank row under a header and its values, so that the next table says nothing about this one."""
    count = 0
    for block in _blocks(places[:SAMPLE_ROWS])[:-1]:
        count += len(block)
        if _is_table(some := [rows[at] for at in block]) and (_has_header(some) or len(block) > _MOST_TITLES):
            return places[:count]
    return places


def _has_header(block: Sequence[Row]) -> bool:
    if any(count_pandas_rows(block[at : at + BODY_ROWS]) for at in range(3)):
        return True
    block = [row for row in block[: BODY_ROWS + 5] if filled(row) > 1 and not is_rule(row)]
    levels = range(min(len(block) - 1, TALLEST_HEADER))
    return any(names_values(block[at], block[at + 1 : max(len(block) - 2, at + 3)]) for at in levels)


def _is_table(block: Sequence[Row]) -> bool:
    """Test whether some rows are a table, and no list of settings, whose values are of mixed kinds."""
    block = [row for row in block if filled(row) > 1 and not is_rule(row) and not _is_comment(row)]
    if len(block) < 2 or _are_settings(block[1:]):
        return False
    width = max(map(filled, block))
    body = block[next((at for at, row in enumerate(block) if at and has_values(row)), 1) :]
    if any(typed_columns(body[: max(len(body) - 2, 3)], share=0.9)):
        return len(body) > 1 or (
            width > 2 and filled(block[-2]) == filled(block[-1]) == width and not has_values(block[-2])
        )
    is_long = len(block) > _MOST_SETTINGS or (
        len(block) > 5 and not any(map(_is_setting, block)) and not any(map(has_values, block))
    )
    return is_long or (width > 2 and len(block) > 2 and all(filled(row) > 2 for row in block))


def _is_setting(row: Row) -> bool:
    return SETTING.fullmatch(first_cell(row)) is not None


def _are_settings(rows: Sequence[Row]) -> bool:
    return 2 * sum(map(_is_setting, rows)) > len(rows)


def _count_rows_above(rows: Sequence[Row], places: list[int]) -> int:
    """Count the settings, titles and lines above the header, among the rows that are not blank (`places`)."""
    count = _count_settings(rows, places) or _count_adjoining_settings(rows, places)
    first = _first_table(rows, places[count:])
    count += 1 if _has_header_record([rows[at] for at in first[:BODY_ROWS]]) else _count_titles(rows, first)
    while count < len(places) - 1 and is_rule(rows[places[count]]):
        count += 1
    while count and places[count] - places[count - 1] == 1:
        if not heads_groups(
            rows[places[count - 1]], [rows[at] for at in _first_table(rows, places[count:])[:BODY_ROWS]]
        ):
            break
        count -= 1
    table = [rows[at] for at in places[count : count + BODY_ROWS]]
    return count + (
        count_scattered_notes(table) if filled(table[0]) < len(table[0]) and not count_pandas_rows(table) else 0
    )


def _count_settings(rows: Sequence[Row], places: list[int]) -> int:
    """Count the rows of labels and values that a blank row sets apart from the first table."""
    count = 0
    for above, block in pairwise(_blocks(places[: 2 * SAMPLE_ROWS])):
        settings, below = [rows[at] for at in above], [rows[at] for at in block]
        if count > _MOST_SETTINGS or _is_table(settings) or max(map(filled, settings)) > 2:
            break
        count += len(above)
        is_wider = len(below) > 1 and min(map(filled, below[:3])) > 2 and not has_values(below[0])
        is_labelled = len(below) > len(above) > 1 and filled(below[0]) > 1 and not has_values(below[0])
        is_labelled = (
            is_labelled
            and _is_setting(settings[0])
            and any(map(_is_setting, settings[1:]))
            and not any(map(_is_setting, below[1:]))
        )
        if is_wider or is_labelled or (_is_table(below) and _has_header(below)):
            return count
    return 0


def _count_adjoining_settings(rows: Sequence[Row], places: list[int]) -> int:
    """Count the rows of labels and values directly above a header. Their labels must tell, or else a long body."""
    table = [rows[at] for at in places[: 2 * BODY_ROWS]]
    if filled(table[0]) > 2:
        return 0
    if filled(table[0]) == 2 and _is_setting(table[0]) and (count := _count_known_settings(table)):
        return count
    end = next((at for at, row in enumerate(table[:BODY_ROWS]) if kind(row[0]) != "text" or filled(row) > 2), 0)
    at = end if kind(table[end][0]) == "text" else end - 1
    if at < 2 or len(table) - at <= _LONG_BODY or has_values(table[at]):
        return 0
    pairs, names, body = [row for row in table[:at] if filled(row) > 1], table[at], table[at + 1 :]
    # Rows of words alone may be levels of the header, and a blank row or a total ends a small table.
    if len(pairs) < 2 or not any(map(has_values, pairs)) or any(used(row) != [0, 1] for row in pairs):
        return 0
    if places[at] - places[at - len(pairs)] > len(pairs) or table[at - len(pairs) : at] != pairs:
        return 0
    if "total" in pairs[-1][0].lower().split() or (len(pairs) > _MOST_TITLES and _is_table(pairs)):
        return 0
    typed = dict(typed_columns(body[:-2], share=1))
    is_whole = all(filled(row) == filled(names) for row in body[:3])
    return at if is_whole and (0 in typed or max(typed, default=0) > 1) and names_values(names, body) else 0


def _count_known_settings(table: Sequence[Row]) -> int:
    for at in range(2, min(_MOST_TITLES, len(table) - 2)):
        row, body = table[at], table[at + 1 :]
        is_header = filled(row) == 2 and not has_values(row) and has_values(body[0]) and not _is_setting(body[0])
        if is_header and _are_settings(table[:at]) and any(typed_columns(body, share=1)) and names_values(row, body):
            return at
    return 0


def _is_comment(row: Row) -> bool:
    return row[0].startswith(("#", "//", "```"))


def _count_titles(rows: Sequence[Row], places: list[int]) -> int:
    """Count the rows above the header, among those that are not blank (`places`)."""
    if len(places) < 2:
        return 0
    first, second = rows[places[0]], rows[places[1]]
    full = (
        1 < filled(first) == len(first) == len(second) == len(rows[places[-1]]) == len(rows[places[len(places) // 2]])
    )
    if full and not _is_sentence(first, second) and has_values(second) and not has_values(first):
        return 0
    table = [rows[at] for at in places]
    lone = next((at for at, row in enumerate(table[:_MOST_TITLES]) if filled(row) > 1), 0)
    if starts := [at for at in range(lone + 1) if count_pandas_rows(table[at : at + BODY_ROWS])]:
        return starts[0]
    comments = next((at for at, row in enumerate(table) if not _is_comment(row)), 0)
    if comments and _is_commented_header(table, comments - 1):
        comments = comments - 1 if table[comments - 1][0][1:2] in ("", " ") or not _all_data(table) else 0
    table, places = table[comments : comments + SAMPLE_ROWS], places[comments:]
    length = Counter(map(len, table)).most_common(1)[0][0]
    counts = [filled(row) for row in table]
    usual = sorted(counts)[len(counts) * 3 // 4]
    if usual == 1 and counts.count(1) > 0.9 * len(counts):
        apart = len(table) > 3 and places[1] - places[0] > 1 and places[3] - places[1] == 2
        return comments + int(apart and kind(table[1][0]) == "text" and names_values(table[1], table[2:]))
    lone = 0
    while lone < len(table) - 1 and counts[lone] == 1 and not _is_index_header(table[lone], table[lone + 1 :]):
        lone += 1
    for at in range(lone + 1, min(len(table) - 1, SAMPLE_ROWS // 2)):
        if len(table[at]) < length or counts[at] < 0.6 * usual:
            continue
        above = range(lone, at)
        apart = places[at] - places[at - 1] > 1
        narrow = all(2 * counts[each] <= counts[at] for each in above)
        unlike = len(table[at]) == length and all(len(table[each]) != length for each in above)
        # A delimiter at the end of each record does not make a title of the names above.
        unlike = unlike and not (has_values(table[at]) and counts[at - 1] == counts[at] == len(table[at - 1]))
        if names_values(table[at], table[at + 1 :]):
            if apart or unlike or (at == 1 and _is_sentence(table[0], table[1])):
                return comments + at
            if narrow:
                return comments + at - int(spans(table[at - 1]))
        elif (apart or narrow) and max(counts[lone:at]) < min(3, counts[at]) and not has_values(table[at]):
            return comments + at
        if all(len(table[each]) == length for each in above) and at > lone + 5:
            break
    return comments + lone


def _has_header_record(table: Sequence[Row]) -> bool:
    """Test whether a first row with a code or a date stamps the file, above a whole row of names."""
    if len(table) < 3 or not has_values(table[0]):
        return False
    row, names, *body = table
    if any(kind(name) != "text" for name in names) or not filled(body[0]) <= len(set(names)) == len(names) > 1:
        return False
    if HEADER_RECORD.fullmatch(row[0].strip()):
        return all(each[0] != row[0] for each in body)
    typed = dict(typed_columns(body[:-1], share=1))
    values = [cell.strip() for cell in row if has_values([cell])]
    is_dated = len(values) == 1 and (kind(values[0]) == "time" or (values[0].isdecimal() and len(values[0]) >= 8))
    is_record = all(kind(cell_at(row, at)) in (each, "blank") for at, each in typed.items())
    return is_dated and len(typed) > 1 and not (is_record or groups(row)) and names_values(names, body)


def _is_sentence(row: Row, below: Row) -> bool:
    """Test whether a row is a title cut at its commas: spaces follow them here, and not in the next row."""
    return all(cell.startswith(" ") for cell in row[1:]) and not any(cell.startswith(" ") for cell in below)


def _all_data(table: Sequence[Row]) -> bool:
    return count_header_rows(table[: BODY_ROWS + 1]) == 0


def _is_commented_header(table: Sequence[Row], at: int) -> bool:
    """Test whether a row that begins like a comment names the columns, as `#id,name` and `# of items,name` do."""
    row, below = table[at], table[at + 1 :]
    if len(row) != len(below[0]) or 2 * filled(row) <= len(row) or names_values(below[0], below[1:]):
        return False
    return has_values(below[0]) or not row[0].startswith("# ")


def _is_index_header(row: Row, below: Sequence[Row]) -> bool:
    """Test whether a row with one cell is the header of two columns, of which one has no name."""
    if len(row) == 1 and " " not in row[0] and all(len(each) == 2 for each in below[:3]):
        return [each[0] for each in below[:3]] == ["1", "2", "3"]  # as R writes a vector
    return len(row) == 2 == len(below[0]) and has_values(below[0]) and not names_values(below[0], below[1:])
