"""JSON and JSON Lines. A row is an element of a top-level array, or else a top-level value."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from kg.ingest.wrappers.nested.fields import Field, FieldPath, FieldTree, find_maps
from kg.ingest.wrappers.nested.json_values import MalformedJson, Scanner
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading, Remark

_LINE_EXTENSIONS = ("jsonl", "ndjson", "jsonlines", "ldjson")
_OPENING = re.compile(r'[\s\x1e\ufeff]*(\{\s*("|\})|\[\s*([\[\]{"\d-]|true|false|null|NaN))')
_ARRAY_OR_INDENTED = re.compile(r"\s*(\[|\{\s*\n)")
_SAMPLED_LINES = 20
_MAX_PASSES = 6
_TOLERATED_BAD_LINES = 1000


class Json(Wrapper):
    name = "json"
    extensions = ("json", "jsn", "geojson", *_LINE_EXTENSIONS)
    specificity = Specificity.SIGNATURE

    def applies(self, source: Source) -> bool:
        text = _head_text(source)
        named = source.extension in self.extensions
        if named and text.lstrip().startswith("{"):
            return True
        if not _OPENING.match(text):
            # The first of many lines may be the tail of one that a rotation cut in two.
            return (named or "\n{" in text[:4096]) and _has_a_document_a_line(text)
        return named or _has_a_document_a_line(text) or _starts_well_formed(text)

    def read(self, source: Source) -> Reading:
        text = _head_text(source)
        named_lines = source.extension in _LINE_EXTENSIONS and not _ARRAY_OR_INDENTED.match(text)
        by_line = named_lines or _has_a_document_a_line(text)
        # What is profiled cannot be merged, so finding a map starts the reading again. That is usually early on.
        maps: dict[FieldPath, str] = {}
        for _ in range(_MAX_PASSES - 1):
            try:
                return _Pass(source, by_line, maps, seek_maps=True).read()
            except _MapsFound as found:
                maps |= {field.path: field.name for field in found.fields}
        return _Pass(source, by_line, maps, seek_maps=False).read()


class _MapsFound(Exception):
    def __init__(self, fields: list[Field]) -> None:
        self.fields = fields


class _Pass:
    """One reading of a file from its start."""

    def __init__(self, source: Source, by_line: bool, maps: dict[FieldPath, str], seek_maps: bool) -> None:
        from kg.ingest.wrappers.nested.profiler import FieldProfiler

        self._source = source
        self._by_line = by_line
        self._maps = maps
        self._seek_maps = seek_maps
        self._tree = FieldTree(maps)
        self._profiler = FieldProfiler(self._tree, source.options)
        self._top_level_values = 0
        self._bad_lines = 0
        self._first_fault = ""

    def read(self) -> Reading:
        from kg.ingest.wrappers.encoding import open_text

        stream, remarks = open_text(self._source)
        with stream:
            scanner = Scanner(stream, self._flush)
            for document in self._lines(scanner) if self._by_line else self._documents(scanner):
                self._tree.add(document)
        self._flush()
        if self._bad_lines > self._tree.documents:
            raise Unreadable(f"most lines are not JSON; the first is {self._first_fault}")
        table = self._profiler.finish(self._tree.documents)
        self._profiler.add_shapes(table)
        if self._bad_lines:
            count = "1 line" if self._bad_lines == 1 else f"{self._bad_lines:,} lines"
            table.remarks.append(Remark(f"Skipped {count}; the first is {self._first_fault}."))
        if self._maps:
            names = ", ".join(list(self._maps.values())[:5]) + (", ..." if len(self._maps) > 5 else "")
            table.remarks.append(Remark(f"Objects whose keys look like data are read as keys and values: {names}."))
        is_lines = self._by_line or self._top_level_values > 1
        return Reading(
            format="jsonl" if is_lines else "json", structure="semi-structured", tables=[table], remarks=list(remarks)
        )

    def _documents(self, scanner: Scanner) -> Iterator[Any]:
        while first := scanner.peek():
            self._top_level_values += 1
            if first == "[":
                yield from scanner.elements()
            else:
                yield scanner.value(whole_line=first != "{")

    def _lines(self, scanner: Scanner) -> Iterator[Any]:
        while scanner.peek() and self._bad_lines <= self._tree.documents + _TOLERATED_BAD_LINES:
            try:
                yield scanner.value(whole_line=True)
            except MalformedJson as error:
                self._bad_lines += 1
                self._first_fault = self._first_fault or f"not valid JSON at line {scanner.line}: {error.fault}"
                scanner.skip_line()

    def _flush(self) -> None:
        if self._seek_maps and (fields := list(find_maps(self._tree.root))):
            raise _MapsFound(fields)
        self._profiler.flush()


def _head_text(source: Source) -> str:
    return source.head.decode(json.detect_encoding(source.head), errors="replace")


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
    """Whether the text is JSON as far as it goes, unlike a log or a header that merely opens with a bracket."""
    scanner = Scanner(io.StringIO(text), lambda: None)
    try:
        while scanner.peek():
            scanner.value(whole_line=True)
    except MalformedJson as error:
        return error.cut_short
    return True
