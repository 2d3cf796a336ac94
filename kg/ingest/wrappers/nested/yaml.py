"""Read YAML from the parser's events, so that no tag constructs anything and aliases expand within a limit."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from kg.ingest.wrappers.encoding import open_text
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.wrapper import Specificity, Wrapper
from kg.model.errors import Unreadable
from kg.model.reading import Reading, Remark

_DEEPEST = 100
_FLUSH_ROWS = 2000
_MOST_HELD = 2_000_000
_FREE_COPIES = 100_000
_COPIES_PER_VALUE = 20
# As in YAML 1.2, NO is Norway and 12:30 a time. A leading zero marks a code.
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,75})")
_FLOAT = re.compile(r"[-+]?((0|[1-9][0-9]*)?\.[0-9]+([eE][-+]?[0-9]{1,3})?|[1-9][eE][-+][0-9]{1,3})")


class Yaml(Wrapper):
    name = "yaml"
    extensions = ("yaml", "yml")
    specificity = Specificity.RESEMBLANCE

    def applies(self, source: Source) -> bool:
        return source.extension in self.extensions or source.head.startswith(b"%YAML ")

    def read(self, source: Source) -> Reading:
        import yaml

        from kg.ingest.wrappers.nested.profiler import profile_documents

        remarks: list[Remark] = []

        def documents(flush: Callable[[], None]) -> Iterator[Any]:
            stream, assumed = open_text(source)
            with stream:
                events = yaml.parse(stream, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
                for number, row in enumerate(_Builder(events).rows(), 1):
                    yield row
                    if number % _FLUSH_ROWS == 0:
                        flush()
            remarks[:] = assumed

        try:
            table = profile_documents(documents, source.options)
        except yaml.MarkedYAMLError as error:
            line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise Unreadable(f"not valid YAML{line}: {error.problem}") from error
        except yaml.YAMLError as error:
            raise Unreadable("not valid YAML: it holds control characters") from error
        return Reading(format="yaml", structure="semi-structured", tables=[table], remarks=remarks)


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = ((type(event).__name__, event) for event in events)
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._written = self._copied = self._row_start = 0

    def rows(self) -> Iterator[Any]:
        """Yield each element of a top-level sequence, or else each document."""
        for kind, event in self._events:
            if kind in ("SequenceStartEvent", "SequenceEndEvent") or kind.startswith(("Stream", "Document")):
                starts = self._until("SequenceEndEvent") if kind == "SequenceStartEvent" else iter(())
            else:
                starts = iter([(kind, event)])
            for start in starts:
                self._row_start = self._written
                if (row := self._value(*start, 0)) is not None:
                    yield row

    def _until(self, end: str) -> Iterator[tuple[str, Any]]:
        while (found := next(self._events))[0] != end:
            yield found

    def _value(self, kind: str, event: Any, depth: int) -> Any:
        if kind == "AliasEvent":
            return self._copy(event)
        before = self._written + self._copied
        self._written += 1
        if depth > _DEEPEST:
            raise Unreadable(f"the YAML is nested over {_DEEPEST} levels deep")
        if self._written - self._row_start > _MOST_HELD:
            raise Unreadable(f"one YAML document holds over {_MOST_HELD:,} values", "Split it, or make it a sequence.")
        if kind == "ScalarEvent":
            value = event.value if event.style or event.tag == "tag:yaml.org,2002:str" else _typed(event.value)
        elif kind == "SequenceStartEvent":
            value = [self._value(*each, depth + 1) for each in self._until("SequenceEndEvent")]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._written + self._copied - before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for kind, event in self._until("MappingEndEvent"):
            key = self._value(kind, event, depth)
            name = event.value if kind == "ScalarEvent" else key if isinstance(key, str) else "(key)"
            value = self._value(*next(self._events), depth)
            if name != "<<":
                members[name] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                for name, member in merged.items() if isinstance(merged, dict) else ():
                    members.setdefault(name, member)
        return members

    def _copy(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise Unreadable(f"the YAML alias at line {event.start_mark.line + 1} has no finished anchor before it")
        value, size = self._anchors[event.anchor]
        self._copied += size
        if self._copied > _FREE_COPIES + _COPIES_PER_VALUE * self._written:
            raise Unreadable(f"the YAML's aliases expand to over {_COPIES_PER_VALUE} times its own values")
        return value


def _typed(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    return int(text) if _INTEGER.fullmatch(text) else float(text) if _FLOAT.fullmatch(text) else text
