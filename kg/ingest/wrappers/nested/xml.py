"""Read XML as one table with a column for each path, in two passes: its outline, then its values."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from kg.ingest.wrappers.encoding import decode_head, open_text
from kg.ingest.wrappers.nested.fields import MAX_DEPTH, MAX_FIELDS
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.unknown_format import format_of
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.ingest.wrappers.xml_parsing import is_workbook, parse_xml
from kg.model.preview import ROWS, cell, joined
from kg.model.reading import Reading, ReadOptions, Remark
from kg.values.encodings import xml_encoding

_DECLARATION = re.compile(r"\s*<\?xml\s")
_DRAWN = re.compile(r"<(html|svg)[\s>]")
_DIALECTS = ("kml", "gml", "gpx", "xsd", "rdf")
_LONGEST_VALUE = 100_000
_PENDING_CHARACTERS = 4 << 20


class Xml(Wrapper):
    name = "xml"
    extensions = ("xml", *_DIALECTS)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        text = decode_head(source.head)
        if is_workbook(source.head):
            return False
        if source.extension in self.extensions:
            return text.lstrip().startswith("<")
        return bool(_DECLARATION.match(text)) and not _DRAWN.search(text, 0, 2048)

    def read(self, source: Source) -> Reading:

        remarks: list[Remark] = []

        def chunks() -> Iterator[str]:
            stream, assumed = open_text(source, xml_encoding(source.head))
            with stream:
                yield stream.read(1 << 16).lstrip()
                yield from iter(lambda: stream.read(1 << 16), "")
            remarks[:] = assumed

        named = format_of(b"", source.extension)
        reading = _read_paths(chunks, named if named in _DIALECTS else "xml", source.options)
        reading.remarks += remarks
        return reading


class _Path:
    """All the elements, or attributes, that one path leads to."""

    def __init__(self, step: str, parent: "_Path | None") -> None:
        self.step, self.parent = step, parent
        self.children: dict[str, _Path] = {}
        self.count = self.values = 0
        self.repeats = False
        self.last_parent = -1

    def below(self) -> Iterator["_Path"]:
        yield self
        for child in self.children.values():
            yield from child.below()

    def leaves(self) -> list["_Path"]:
        return [path for path in self.below() if path.values or not path.children]

    def name(self, top: "_Path") -> str:
        if self is top or self.parent is None:
            return self.step
        own = self.step + "[]" * self.repeats
        return own if self.parent is top else f"{self.parent.name(top)}.{own}"


class _Outline:
    def __init__(self, chunks: Callable[[], Iterable[str]]) -> None:
        self._chunks = chunks
        self.document = _Path("", None)
        self.size = 0
        self.is_cut = False

    def walk(self, on_value: Callable[[_Path, str], None]) -> None:
        for path in self.document.below():
            path.count, path.last_parent = 0, -1
        paths: list[_Path | None] = [self.document]
        texts = [""]

        def start(name: str, attributes: dict[str, str]) -> None:
            path = self._enter(paths[-1] if len(paths) <= MAX_DEPTH else None, name)
            paths.append(path)
            texts.append("")
            for key, value in attributes.items():
                is_plumbing = key.partition(":")[0] in ("xmlns", "xsi")
                if not is_plumbing and (attribute := self._enter(path, f"@{key}")) and value.strip():
                    on_value(attribute, value[:_LONGEST_VALUE])

        def text(more: str) -> None:
            if len(texts[-1]) < _LONGEST_VALUE and (texts[-1] or not more.isspace()):
                texts[-1] += more

        def end(_: str) -> None:
            path, value = paths.pop(), texts.pop().strip()
            if path and value:
                on_value(path, value)

        parse_xml(self._chunks(), start, text, end)

    def _enter(self, parent: _Path | None, step: str) -> _Path | None:
        if parent is None or (step not in parent.children and self.size >= MAX_FIELDS):
            self.is_cut = True
            return None
        if (path := parent.children.get(step)) is None:
            path = parent.children[step] = _Path(step, parent)
            self.size += 1
        path.count += 1
        path.repeats |= path.last_parent == parent.count
        path.last_parent = parent.count
        return path


def _read_paths(chunks: Callable[[], Iterable[str]], format: str, options: ReadOptions) -> Reading:
    import pyarrow as pa

    from kg.ingest.profile.table import TableProfiler
    from kg.ingest.wrappers.arrays.statistics import facets_of

    def count(path: _Path, _: str) -> None:
        path.values += 1

    outline = _Outline(chunks)
    outline.walk(count)
    [root] = outline.document.children.values()
    record = _record(root)
    names = {leaf: leaf.name(record) for leaf in record.leaves()}
    profiler = TableProfiler(options, strings="text")
    for name in names.values():
        profiler.declare(name)
    pending, first = defaultdict[str, list[str]](list), defaultdict[tuple[str, int], list[str | None]](list)
    around: dict[str, str] = {}
    held = 0

    def flush() -> None:
        for name, values in pending.items():
            profiler.add(name, pa.array(values, pa.string()))
        pending.clear()

    def keep(path: _Path, value: str) -> None:
        nonlocal held
        if (name := names.get(path)) is None:
            around[path.name(root)] = value
            return
        pending[name].append(value)
        if record.count <= ROWS and len(shown := first[name, record.count]) < 20:
            shown.append(cell(value))
        held += len(value) + 50
        if held > _PENDING_CHARACTERS:
            held = 0
            flush()

    outline.walk(keep)
    flush()
    table = profiler.finish(record.count)
    shown = range(1, min(record.count, ROWS) + 1) if options.values and options.statistics else ()
    for column in table.columns:
        column.first = [joined(first[column.name, row]) for row in shown]
    if record is not root:
        table.remarks.append(Remark(f"A row is an element <{record.step}>."))
    if outline.is_cut:
        table.remarks.append(Remark(f"Only {MAX_FIELDS:,} paths are described, down to {MAX_DEPTH} levels."))
    return Reading(format=format, structure="semi-structured", tables=[table], facets=facets_of(around, options))


def _record(root: _Path) -> _Path:
    """Choose the row element: the one outermost that repeats, if it holds most values. Otherwise the root."""

    def outermost(path: _Path) -> list[_Path]:
        return [path] if path.repeats else [each for child in path.children.values() for each in outermost(child)]

    repeated = outermost(root)
    inside, total = (sum(path.values for top in tops for path in top.below()) for tops in (repeated, [root]))
    return repeated[0] if len(repeated) == 1 and 2 * inside > total else root
