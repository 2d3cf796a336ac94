"""Reads traces into records, and their times into moments."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from kg.api.traces import LineageDocument, RunDocument, Time, Trace
from kg.ingest.json_documents import json_documents
from kg.model.errors import BadInput
from kg.rdf.terms import zoned

_SPEC = 'A document has a `runId` and the `type` "workflow_run" or "lineage". Nothing was stored.'
_DEEPEST = 40
_SURROGATE = re.compile("[\ud800-\udfff]")


def parse_traces(content: bytes) -> list[Trace]:
    """Parse one document, an array of them, or one after another as in JSON Lines."""
    try:
        return [_trace(document, number) for number, document in enumerate(json_documents(content), 1)]
    except (ValueError, RecursionError) as error:
        raise BadInput(f"the traces are not JSON: {error}", "Send an array of documents, or one to a line.") from error


def looks_like_traces(content: bytes) -> bool:
    """Tell whether the first JSON document is a trace. JSON-LD and OpenLineage events may use the same words."""
    encoding = json.detect_encoding(content[:4])
    if not content[:64].decode(encoding, "ignore").lstrip("\ufeff \t\r\n[").startswith("{"):
        return False
    with suppress(ValueError, RecursionError):
        text = content.decode(encoding)
        if '"workflow_run"' in text or '"lineage"' in text:
            first = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
            return first.get("type") in ("workflow_run", "lineage") and not {"@context", "eventTime"} & first.keys()
    return False


def time_of(time: Time) -> datetime | None:
    if time == "":
        return None
    try:
        when = datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time, UTC)
        return zoned(when).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"{time!r} is neither an ISO 8601 time nor seconds since 1970") from None


def _trace(document: Any, number: int) -> Trace:
    try:
        trace: Trace = msgspec.convert(_cleaned(document, 0), RunDocument | LineageDocument, strict=False)
        time_of(trace.start_time), time_of(trace.end_time)
        if isinstance(trace, RunDocument):
            trace.run_id = trace.run_id or trace.id
        elif not (trace.iteration_id or trace.id):
            raise ValueError("it has no `iterationId`")
        elif not all(stream.id for stream in trace.streams):
            raise ValueError("one of its `streams` has an empty `id`")
        else:
            _localise(trace)
        if not trace.run_id:
            raise ValueError("it has no `runId`")
    except (msgspec.ValidationError, ValueError) as error:
        raise BadInput(f"trace document {number} is malformed: {error}", _SPEC) from error
    return trace


def _localise(document: LineageDocument) -> None:
    """Rewrite `file://HOST/path`, as dispel4py writes it, to `file:///path`, as a crawl on that host does."""
    here = f"file://{document.worker}/"
    for stream in document.streams:
        places = [stream.location] if isinstance(stream.location, str) else stream.location
        stream.location = [f"file:///{each[len(here) :]}" if each.startswith(here) else each for each in places]


def _cleaned(value: Any, depth: int) -> Any:
    """Drop nulls, and replace the lone surrogates that stand for a file name's stray bytes."""
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if depth > _DEEPEST:
        raise ValueError(f"it is nested deeper than {_DEEPEST} levels")
    if isinstance(value, dict):
        return {_cleaned(key, 0): _cleaned(item, depth + 1) for key, item in value.items() if item is not None}
    return [_cleaned(item, depth + 1) for item in value] if isinstance(value, list) else value
