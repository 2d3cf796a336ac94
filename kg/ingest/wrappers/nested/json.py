"""Read JSON and JSON Lines. A document is an element of a top-level array, or else a top-level value."""

import json
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from typing import Any

from msgspec.structs import replace

from kg.ingest.wrappers.encoding import decode_head, open_text
from kg.ingest.wrappers.nested.envelopes import (
    WHOLE_DOCUMENT,
    Found,
    describe_rest,
    find_tables,
    follow,
    is_named_for_rows,
    is_page,
    rest_of,
)
from kg.ingest.wrappers.nested.fields import Elements, elements_of
from kg.ingest.wrappers.nested.frames import Frame, frame_of
from kg.ingest.wrappers.nested.json_values import MalformedJson, parse_lines, parse_text, parse_values
from kg.ingest.wrappers.nested.outline import Outline, Outliner, kind_of
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading, ReadOptions, Remark, Table
from kg.values.amounts import counted

_LINE_EXTENSIONS = ("jsonl", "ndjson", "jsonlines", "ldjson")
_OPENING = re.compile(r'[\s\x1e]*(\{\s*("|\})|\[\s*([\[\]{"\d-]|true|false|null|NaN))')
_ARRAY_OR_INDENTED = re.compile(r"\s*(\[|\{\s*\n)")
# An array that is a document, follows one, or has objects or arrays in it.
_HOLDS_ROWS = re.compile(r"\A\s*+\[(?!\s*+\{)|\}\s*+,\s*+\[|:\s*+\[\s*+[{\[]")
_QUOTED = re.compile(r'\s*+(\[\s*+)?"[\[{]+(\\n| )*+(\{(\\n| )*+)?\\"')
"""JSON that was encoded twice, as by `json.dump(frame.to_json())`."""
_OBJECT = re.compile(r'\s*+"?\{')
_SAMPLED_LINES = 20
_SAMPLED_OBJECTS = 3
_SAMPLED_ARRAYS = 200
_TOLERATED_BAD_LINES = 1000


class Json(Wrapper):
    name = "json"
    extensions = ("json", "jsn", "geojson", *_LINE_EXTENSIONS)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        text = decode_head(source.head)
        named = source.extension in self.extensions
        if named and (text.lstrip().startswith("{") or _QUOTED.match(text)):
            return True
        if not _OPENING.match(text):
            # The first of many lines may be the tail of one that a rotation cut in two.
            return (named or "\n{" in text[:4096]) and _has_a_document_a_line(text)
        return named or _has_a_document_a_line(text) or _starts_well_formed(text)

    def read(self, source: Source) -> Reading:
        text = decode_head(source.head)
        named_lines = source.extension in _LINE_EXTENSIONS and not _ARRAY_OR_INDENTED.match(text)
        documents = _Documents(source, by_line=named_lines or _has_a_document_a_line(text))
        found, remarks, rest = _find_tables(documents, text, source.options)
        remarks += describe_rest(rest, source.options)
        if len(found) > 1:
            tables = [
                replace(_profile(documents, each, source), name=each.name)
                for each in found
                if not source.options.skips(each.name)
            ]
        else:
            tables = [_profile(documents, found[0] if found else None, source)]
            tables[0].remarks, remarks = [*tables[0].remarks, *remarks], []
        format_name = "jsonl" if documents.by_line or documents.values > 1 else "json"
        remarks = [*documents.remarks, *remarks]
        reading = Reading(format=format_name, structure="semi-structured", tables=tables, remarks=remarks)
        if rest:
            from kg.ingest.wrappers.arrays.statistics import facets_of

            reading.facets = facets_of({key: value for key, value in rest.items() if value is not None}, source.options)
        return reading


def _find_tables(
    documents: "_Documents", head: str, options: ReadOptions
) -> tuple[list[Found], list[Remark], dict[str, Any]]:
    """Look at the first documents for tables, and for what lies around them. With none, each document is a row."""
    is_one = not documents.by_line and _OBJECT.match(head)
    has_arrays = (documents.by_line and head.startswith("[")) or _HOLDS_ROWS.search(head, 0, 4096)
    may_hold_rows = is_one or has_arrays or documents.is_quoted or options.records
    if options.records == WHOLE_DOCUMENT or not may_hold_rows:
        return [], [], {}
    first = documents.outline()
    if first.holds("array"):
        frame = frame_of(first, (), options)
        return [Found((), first, frame, is_file=True)] if frame else [], [], {}
    if not first.parts:
        return [], [], {}
    document = first.parts[0]
    # Some APIs reply with a pair: the counts of a page, and its rows.
    if (
        first.size == 2
        and document.holds("scalar")
        and (last := first.parts[1]).kind == "array"
        and last.holds("object")
    ):
        return [Found((), last, Frame("records", 0))], [], rest_of(document, [])
    found, remarks = find_tables(document, options)
    if not options.records and not (is_one and first.size == 1):
        pages = (find_tables(each, options)[0] for each in first.parts.values())
        are_pages = len(found) == 1 and all([each.steps for each in page] == [found[0].steps] for page in pages)
        if not (are_pages and is_page(document, found[0]) and is_named_for_rows(found[0])):
            return [], [], {}
    return found, remarks, rest_of(document, found) if found else {}


def _profile(documents: "_Documents", found: Found | None, source: Source) -> Table:
    from kg.ingest.wrappers.nested.profiler import profile_documents

    table = profile_documents(partial(documents.rows, found) if found else documents.read, source.options)
    documents.check(tolerated=0)
    if documents.skipped:
        skipped = counted(documents.skipped, "line")
        table.remarks.append(Remark(f"Skipped {skipped}; the first is {documents.first_fault}."))
    if documents.skipped or documents.is_odd:
        table.layout = replace(table.layout, obstacle="it is not plain JSON throughout")
    if documents.is_quoted:
        table.remarks.append(Remark("The file's strings are JSON themselves, and were read as such."))
    if found or documents.is_quoted:
        table.layout = replace(table.layout, obstacle="its rows are not whole JSON objects; use `lake.load`")
    if found:
        table.remarks += [Remark(f'The rows are those of "{found.name}".')] * bool(found.steps) + found.frame.remarks
    if found and found.steps and documents.rowless:
        table.remarks.append(Remark(f'Skipped {counted(documents.rowless, "document")} without "{found.name}".'))
    table.layout = source.completed(table.layout, is_json=True)
    return table


class _Documents:
    """Yields the documents of a file, and counts the top-level values and bad lines of the latest pass."""

    def __init__(self, source: Source, by_line: bool) -> None:
        self._source = source
        self.by_line = by_line
        self.is_quoted = bool(_QUOTED.match(decode_head(source.head)))
        self.first_fault = ""
        self._arrays = self.values = self.skipped = self.rowless = 0
        self.remarks: list[Remark] = []

    @property
    def is_odd(self) -> bool:
        """Whether it has arrays one after another, or marks that JSON does not allow."""
        return (self._arrays > 0 and self.values > 1) or self._source.head.startswith((b"\x1e", b"\xef\xbb\xbf"))

    def read(self, flush: Callable[[], None]) -> Generator[Any, None, None]:
        self.values = self.skipped = 0
        stream, self.remarks = open_text(self._source)
        with stream:
            for value in parse_lines(stream, flush, self._skip) if self.by_line else parse_values(stream, flush):
                self.values += 1
                document = _unquoted(value) if self.is_quoted else value
                if self.by_line or not isinstance(document, list | Elements):
                    yield document
                else:
                    self._arrays += 1
                    yield from map(_unquoted, elements_of(document)) if self.is_quoted else elements_of(document)

    def outline(self) -> Outline:
        """Outline the first documents, as an array. It takes more of them to judge rows that are arrays."""

        def first(documents: Iterator[Any]) -> Iterator[Any]:
            for number, document in enumerate(documents, 1):
                yield document
                if number >= (_SAMPLED_ARRAYS if kind_of(document) == "array" else _SAMPLED_OBJECTS):
                    return

        with closing(self.read(lambda: None)) as documents:
            return Outliner().outline(Elements(first(documents)))

    def rows(self, table: Found, flush: Callable[[], None]) -> Iterator[Any]:
        """Yield the rows that the documents hold, and count those documents that lack the table."""
        self.rowless = 0
        for document in [Elements(self.read(flush))] if table.is_file else self.read(flush):
            self.rowless += 1
            for value in follow(document, table.steps):
                if kind_of(value) == table.node.kind:
                    self.rowless -= 1
                    yield from table.frame.rows(value, flush)

    def check(self, tolerated: int) -> None:
        if self.skipped > self.values + tolerated:
            raise Unreadable(f"most lines are not JSON; the first is {self.first_fault}")

    def _skip(self, error: MalformedJson) -> None:
        self.skipped += 1
        self.first_fault = self.first_fault or error.cause
        self.check(_TOLERATED_BAD_LINES)


def _unquoted(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) and _is_document(value) else value


def _has_a_document_a_line(text: str) -> bool:
    lines = [line for line in text.split("\n", _SAMPLED_LINES)[:_SAMPLED_LINES] if line.strip()]
    whole = [_is_document(line) for line in lines]
    # In a top-level array, lines are broken by commas, and its last element alone looks like a document.
    return len(lines) > 1 and ((whole[0] and lines[0].startswith("{")) or sum(whole) * 2 > len(lines))


def _is_document(line: str) -> bool:
    try:
        return line.lstrip().startswith(("{", "[")) and json.loads(line) is not None
    except (ValueError, RecursionError):
        return False


def _starts_well_formed(text: str) -> bool:
    """Test whether the text is JSON as far as it goes, unlike a log or a header that merely opens with a bracket."""
    try:
        list(parse_text(text, by_line=True))
    except MalformedJson as error:
        return error.cut_short
    return True
