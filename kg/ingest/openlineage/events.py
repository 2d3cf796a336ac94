"""Parses OpenLineage events and reads their facets.

Producers bend the specification, so only what lineage needs is required, and a part of the wrong type counts as absent.
"""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct
from pyoxigraph import NamedNode

from kg.infer.history.schemas import Fields
from kg.ingest.json_documents import json_documents
from kg.model.errors import BadInput
from kg.rdf.addresses import standard_address, table_location
from kg.rdf.locations import normalise
from kg.rdf.terms import zoned
from kg.rdf.vocabulary import XSD
from kg.values.duckdb_locations import reported_location
from kg.values.masking import mask_value, without_credentials

Facets = dict[str, Any] | None
_SPEC = "An event has `eventTime`, and a `job` or a `dataset` with `namespace` and `name`."
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://|file:/")
_DEEPEST = 40
_REPEATED = ("array", "list", "map")
_TYPES = {
    "boolean": r"bool(ean)?|bit",
    "integer": r"u?(tiny|small|medium|big|huge)?int(eger)?\d*|long|short|byte|(big|small)?serial",
    "decimal": r"(big)?(decimal|numeric)\d*|number|money",
    "double": r"double|float\d*|real",
    "dateTime": r"timestamp\w*|(small)?datetime\w*",
    "date": r"date\d*",
    "time": r"time(tz)?",
    "duration": r"interval|duration",
    "base64Binary": r"(var)?binary|bytes|bytea|blob",
    "string": r"n?(var)?char\d*|character|str(ing)?|\w*text|uuid|enum|utf8|jsonb?",
}


class JobOrDataset(Struct, rename="camel"):
    """A job or a dataset."""

    namespace: str
    name: str
    facets: Facets = None
    input_facets: Facets = None
    output_facets: Facets = None


class RunReference(Struct, rename="camel"):
    run_id: str | int
    facets: Facets = None


class LineageEvent(Struct, rename="camel"):
    """A run event; without `run` a job event; with `dataset` a dataset event."""

    event_time: str
    event_type: str | None = None
    producer: str | None = None
    run: RunReference | None = None
    job: JobOrDataset | None = None
    dataset: JobOrDataset | None = None
    inputs: list[JobOrDataset] | None = None
    outputs: list[JobOrDataset] | None = None

    def __post_init__(self) -> None:
        if self.job is None and (self.run or not self.dataset):
            raise ValueError("it has no `job`")
        if not 1 < self.time.year < 9999:
            raise ValueError(f"`eventTime` is out of range: {self.event_time!r}")

    @property
    def time(self) -> datetime:
        try:
            time = datetime.fromisoformat(self.event_time)
        except ValueError:
            raise ValueError(f"`eventTime` is not an ISO 8601 time: {self.event_time!r}") from None
        return zoned(time)


def parse_events(content: bytes) -> list[LineageEvent]:
    """Parse one event, an array of them, or one after another as in JSON Lines."""
    events = []
    for number, document in enumerate(_documents(content), 1):
        try:
            events.append(msgspec.json.decode(msgspec.json.encode(document), type=LineageEvent))
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise BadInput(f"OpenLineage event {number} is malformed: {error}", _SPEC) from error
    if not events:
        raise BadInput("there is no OpenLineage event here", _SPEC)
    return events


def looks_like_events(content: bytes) -> bool:
    """Tell whether the first JSON document is an event. A search would not do: JSON-LD may use the same words."""
    head = content[:64].decode(json.detect_encoding(content[:4]), "ignore").lstrip("\ufeff \t\r\n")
    if head and head[0] not in "[{":
        return False
    try:
        if "eventTime" not in content.decode(json.detect_encoding(content)):
            return False
        first = next(_documents(content), None)
    except (BadInput, UnicodeDecodeError):
        return False
    return isinstance(first, dict) and "eventTime" in first and "@context" not in first


def _documents(content: bytes) -> Iterator[Any]:
    try:
        yield from json_documents(content)
    except RecursionError as error:
        raise BadInput("the events are nested too deeply", "Flatten the facet that is.") from error
    except ValueError as error:
        raise BadInput(f"the events are not JSON: {error}", "Send one event, an array, or one to a line.") from error


def location_of(namespace: str, name: str) -> NamedNode:
    """Return the Dataset that a namespace and name stand for. A partition or a part file stands for its folder."""
    return NamedNode(table_location(exact_location(namespace, name).value))


def exact_location(namespace: str, name: str) -> NamedNode:
    """Return the IRI that a namespace and name spell."""
    namespace = "file://" if namespace in ("file", "file:") else without_credentials(namespace)
    namespace, name = standard_address(namespace, without_credentials(name))
    if in_duckdb := reported_location(namespace, name):
        return in_duckdb
    if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:", namespace):
        joined = f"{namespace if namespace.endswith('://') else namespace.rstrip('/')}/{quote(name.lstrip('/'))}"
        try:
            if _URL.match(namespace):
                return NamedNode(normalise(joined))
            return NamedNode(joined)
        except ValueError:
            pass
    return NamedNode(f"urn:openlineage:{quote(namespace, safe='')}:{quote(name, safe='')}")


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        is_there = isinstance(value, dict) and (key == "_deleted" or value.get("_deleted") is not True)
        value = value.get(key) if is_there else None
    return value


def text(value: Any, *keys: str) -> str | None:
    found = at(value, *keys)
    return str(found) if isinstance(found, str | int | float) and found != "" else None


def items(value: Any, *keys: str) -> list[Any]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def pairs(value: Any, *keys: str, private: bool = False) -> dict[str, Any]:
    """Return a mapping, and only if asked its keys that begin with `_`, as those of the specification do."""
    found = at(value, *keys)
    return {key: item for key, item in found.items() if private or key[:1] != "_"} if isinstance(found, dict) else {}


def is_given(facets: Any, name: str) -> bool:
    """Tell whether there is a facet to take the place of the last. One that is `_deleted` has nothing in it."""
    return isinstance(at(facets, name), dict)


def stored_text(key: str, value: Any) -> str:
    """Return a value as it is stored: text as it is and anything else as JSON, with credentials hidden."""
    kept = mask_value(key, value)
    return kept if isinstance(kept, str) else json.dumps(kept, ensure_ascii=False, sort_keys=True)


def fields_of(facet: Any) -> Fields:
    """Return the leaves of a schema facet, named as the crawler names them."""
    return dict(_leaves(items(facet, "fields"), "", 0))


def _leaves(fields: list[Any], prefix: str, depth: int) -> Iterator[tuple[str, tuple[NamedNode | None, str | None]]]:
    for field in fields:
        if (name := text(field, "name")) is None:
            continue
        kind = re.split(r"[^a-z0-9_]", (text(field, "type") or "").lower())[0]
        path = prefix.removesuffix(".") if name == "_element" else prefix + name
        if items(field, "fields") and depth < _DEEPEST:
            yield from _leaves(items(field, "fields"), path + ("[]." if kind in _REPEATED else "."), depth + 1)
        else:
            datatype = next((xsd for xsd, spelt in _TYPES.items() if re.fullmatch(spelt, kind)), None)
            yield path, (NamedNode(XSD.IRI + datatype) if datatype else None, text(field, "description"))
