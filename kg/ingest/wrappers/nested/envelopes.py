"""Find the tables in JSON documents that are no rows themselves, such as the replies of an API."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import Struct

from kg.ingest.wrappers.nested.frames import Frame, counts_rows, frame_of, names_in
from kg.ingest.wrappers.nested.outline import Outline, Steps, parts_of
from kg.model.errors import Unreadable
from kg.model.reading import ReadOptions, Remark
from kg.values.amounts import counted

WHOLE_DOCUMENT = "."
_ROWS = re.compile(r"data|records|rows|results|hits|docs|edges|values?", re.IGNORECASE)
_LIKELY_ROWS = re.compile(r"result|items|entries|elements|content|objects|list|payload|response", re.IGNORECASE)
_NAMES = re.compile(r"col(umn)?s|column_?(names|headers)|fields|headers?|schema", re.IGNORECASE)
_ASIDES = re.compile(r"_?(errors|warnings|included|includes|facets|aggregations|meta|metadata|sort)", re.IGNORECASE)
_PAGING = re.compile(
    r"(@odata\.|_)?(count|context|meta|links|ok|success|jsonrpc|offset|limit|cursor|took|pag(e|ing|ination)\w*"
    r"|(next|prev|has_?more|has_?next|per_?page|num_?found)\w*|total_?(count|results|pages|records|items|size|rows))",
    re.IGNORECASE,
)
_HARMLESS = re.compile(r"status|count|total|pages?|per_page|limit|offset|version|ok|success", re.IGNORECASE)
_IDENTITY = re.compile(r"(?!(?i:request|trace|correlation|query|page))((\w*_)?(?i:id|uuid|no|number)|\w+I[dD])")
_FEW_VALUES = 50
_MANY_ROWS = 100
_MOST_TABLES = 20
_SHOWN = 12


class Found(Struct):
    """A table in a document, and the way to it."""

    steps: Steps
    node: Outline
    frame: Frame
    is_file: bool = False
    """Whether the file's documents are its rows."""

    @property
    def name(self) -> str:
        return _spelt(self.steps)

    @property
    def key(self) -> str:
        return str(self.steps[-1]) if self.steps else ""


def follow(value: Any, steps: Steps) -> Iterator[Any]:
    """Yield the value that the steps lead to, if there is one."""
    if not steps:
        yield value
        return
    for key, part in parts_of(value):
        if key == steps[0]:
            yield from follow(part, steps[1:])


def find_tables(document: Outline, options: ReadOptions) -> tuple[list[Found], list[Remark]]:
    """Choose the tables that a document stands for. With none it is a row, and a remark may name the alternative."""
    if options.records:
        return [_named_table(document, options)], []
    found = list(_candidates(document, (), document, options))
    if found and not found[0].steps:
        return found, []
    if not (found := _likeliest(document, found)):
        return [], []
    if tables := _enveloped(document, found):
        return tables, []
    largest = max(found, key=_weight)
    note = f'The document is one row. Set `records` to "{largest.name}" for the rows that it holds there.'
    is_open = len(found) == 1 and _holds_most(found, document)
    return [], [Remark(note, ambiguous=is_open)] if largest.frame.size > 1 else []


def _likeliest(document: Outline, found: list[Found]) -> list[Found]:
    """Leave out the lists that only accompany others."""
    found = [each for each in found if not _is_aside(each)] or [each for each in found if _holds_most([each], document)]
    named = [each for each in found if is_named_for_rows(each)]
    # The `edges` of a graph are one of its two tables.
    if named and not (len(found) > 1 and named[0].key == "edges"):
        best = max(named, key=_weight)
        peers = [each for each in named if each.key == best.key]
        if is_page(document, best) or 2 * sum(map(_weight, peers)) >= sum(map(_weight, found)):
            return peers
    found = [each for each in found if each.frame.size] or found
    arrays = [each for each in found if each.node.kind == "array"]
    return arrays if _holds_most(arrays, document) else found


def _enveloped(document: Outline, found: list[Found]) -> list[Found]:
    """Return the tables, unless the document is a record that has lists, as an order has items."""
    largest = max(found, key=_weight)
    keys = _keys_around(document, largest)
    is_short = max(each.frame.size for each in found) < _MANY_ROWS
    is_record = is_short and any(map(_IDENTITY.fullmatch, keys))
    if len(found) == 1:
        return found if _is_envelope(document, largest, is_record) else []
    if is_record or (is_short and ("name" in keys or "title" in keys)):
        return []
    tables = [each for each in found if each.frame.size > 1]
    if len(tables) == 1 or (is_page(document, largest) and _holds_most([largest], document, 2 / 3)):
        return [largest] if _is_envelope(document, largest, is_record) else []
    are_lists = tables and all(each.node.kind == "array" or each.frame.names for each in found)
    return found if are_lists and len(found) <= _MOST_TABLES and _holds_most(found, document, 0.75) else []


def _is_envelope(document: Outline, table: Found, is_record: bool) -> bool:
    """Judge by names before sizes, so that the short last page of a feed is read like the others."""
    frame, is_most = table.frame, _holds_most([table], document)
    if frame.orient in ("index", "columns"):
        is_sure = frame.size > 2 and not any(remark.ambiguous for remark in frame.remarks)
        return is_most and not is_record and (is_named_for_rows(table) or frame.size >= _MANY_ROWS or is_sure)
    if frame.names:
        return True
    if not is_most and document.weight - table.node.weight > _FEW_VALUES:
        return False
    if is_named_for_rows(table):
        return not is_record or is_page(document, table) or bool(_ROWS.fullmatch(table.key) and frame.size)
    is_reply = all(_PAGING.fullmatch(key) or _HARMLESS.fullmatch(key) for key in _keys_around(document, table))
    return is_reply or (is_most and frame.size > 1 and (not is_record or is_page(document, table)))


def is_page(document: Outline, table: Found) -> bool:
    """Tell whether all that surrounds a table is about the reply, such as its count or its next page."""
    keys = _keys_around(document, table)
    beside = [str(key)[:100] for node in _enclosing(document, table.steps)[-1:] for key in node.parts]
    is_named = _ROWS.fullmatch(table.key) or not any(map(_IDENTITY.fullmatch, beside))
    return bool(table.steps and is_named) and (not keys or any(map(_PAGING.fullmatch, keys)))


def is_named_for_rows(table: Found) -> bool:
    return bool(_ROWS.fullmatch(table.key) or _LIKELY_ROWS.fullmatch(table.key))


def rest_of(document: Outline, tables: list[Found]) -> dict[str, Any]:
    """Name the scalars and the arrays that lie around the tables."""
    return dict(_rest(document, (), {each.steps for each in tables}))


def describe_rest(rest: dict[str, Any], options: ReadOptions) -> list[Remark]:
    """List what was set aside. Only counts and the like are quoted, since a remark is not screened for names."""
    listed = [
        f"{name} = {_encodable(str(value))}"
        if options.values and value is not None and _HARMLESS.fullmatch(name.rpartition(".")[2])
        else name
        for name, value in islice(rest.items(), _SHOWN)
    ]
    more = f", and {len(rest) - _SHOWN:,} more" if len(rest) > _SHOWN else ""
    return [Remark(f"Set aside around the rows: {', '.join(listed)}{more}.")] if rest else []


def _rest(node: Outline, steps: Steps, taken: set[Steps]) -> Iterator[tuple[str, Any]]:
    if steps in taken:
        return
    if node.kind == "object" or any(each[: len(steps)] == steps for each in taken):
        for key, part in node.parts.items():
            yield from _rest(part, (*steps, key), taken)
    elif node.kind == "array":
        yield f"{_spelt(steps)} ({counted(node.size, 'element')})", None
    else:
        yield _spelt(steps), node.value


def _named_table(document: Outline, options: ReadOptions) -> Found:
    for steps, node in _places(document, ()):
        if _spelt(steps) == options.records:
            frame = frame_of(node, _name_lists(document, steps), options)
            if frame or node.kind == "array":
                return Found(steps, node, frame or Frame("records", node.size))
    remedy = f'Set `records` to the path of an array, such as "data.items", or to "{WHOLE_DOCUMENT}".'
    raise Unreadable(f'the document has no rows at "{options.records}"', remedy)


def _places(node: Outline, steps: Steps) -> Iterator[tuple[Steps, Outline]]:
    yield steps, node
    for key, part in node.parts.items() if node.kind == "object" or node.size == 1 else ():
        yield from _places(part, (*steps, key))


def _candidates(node: Outline, steps: Steps, document: Outline, options: ReadOptions) -> Iterator[Found]:
    if node.kind == "array" and node.size == 1 and node.holds("object"):
        # A lone result may be a further envelope.
        inner = list(_candidates(node.parts[0], (*steps, 0), document, options))
        inner = [each for each in inner if _ROWS.fullmatch(each.key) and each.frame.size]
        if inner and not any(map(_IDENTITY.fullmatch, node.parts[0].parts)):
            yield from inner
            return
    if frame := frame_of(node, _name_lists(document, steps), options):
        if frame.orient == "records" and "pandas_version" in document.parts.get("schema", Outline("scalar")).parts:
            numbers = [row.parts["index"].value for row in node.parts.values() if "index" in row.parts]
            frame.numbered_by = "index" if numbers and counts_rows(numbers, None, len(numbers)) else None
        yield Found(steps, node, frame)
    elif node.kind == "array":
        plain = Found(steps, node, Frame("records", node.size))
        if not node.size or (node.holds("scalar") and _ROWS.fullmatch(plain.key) and is_page(document, plain)):
            yield plain
    elif node.kind == "object":
        for key, part in node.parts.items():
            yield from _candidates(part, (*steps, key), document, options) if part.kind != "scalar" else ()


def _name_lists(document: Outline, steps: Steps) -> Iterator[list[str]]:
    """Yield the lists that may name the columns of the table at `steps`, the nearest first."""
    for around in reversed(_enclosing(document, steps)):
        lists = (node for way, node in islice(around.walk(), 1000) if way and _NAMES.fullmatch(str(way[-1])))
        yield from map(names_in, lists)


def _enclosing(document: Outline, steps: Steps) -> list[Outline]:
    nodes = [document]
    for step in steps:
        nodes.append(nodes[-1].parts[step])
    return nodes[:-1]


def _keys_around(document: Outline, table: Found) -> list[str]:
    levels = zip(_enclosing(document, table.steps), table.steps, strict=True)
    return [key[:100] for node, step in levels for key in node.parts if key != step]


def _is_aside(table: Found) -> bool:
    """Tell whether a list is about the rows, as their links or the names of their columns are."""
    first = next(iter(table.node.parts.values()), table.node)
    is_links = table.key.endswith("links") and ("href" in first.parts or "url" in first.parts or not first.parts)
    return is_links or any(_ASIDES.fullmatch(str(step)) or _NAMES.fullmatch(str(step)) for step in table.steps)


def _holds_most(tables: list[Found], document: Outline, share: float = 0.5) -> bool:
    return sum(map(_weight, tables)) > share * document.weight


def _weight(table: Found) -> int:
    return table.node.weight


def _spelt(steps: Steps) -> str:
    return _encodable(".".join(step for step in steps if isinstance(step, str)))


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
