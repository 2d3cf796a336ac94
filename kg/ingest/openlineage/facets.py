"""Reads OpenLineage's facets. Producers bend the specification, so a part of the wrong type counts as absent."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pyoxigraph import NamedNode

from kg.ingest.openlineage.columns import Fields
from kg.rdf.vocabulary import XSD

_SECRET = re.compile(r"secret|passw|pwd|token|credential|(api|access|private|account)[._-]?key", re.IGNORECASE)
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s:]*:[^/\s]*@|(?<=[?&;]password=)[^&;\s]*", re.IGNORECASE)
_DEEPEST = 40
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


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text(value: Any, *keys: str) -> str | None:
    found = at(value, *keys)
    return str(found) if isinstance(found, str | int | float) and found != "" else None


def items(value: Any, *keys: str) -> list[Any]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def pairs(value: Any, *keys: str) -> dict[str, Any]:
    found = at(value, *keys)
    return {key: item for key, item in found.items() if not key.startswith("_")} if isinstance(found, dict) else {}


def stored_text(key: str, value: Any) -> str:
    """A value as it is kept: text as it is and anything else as JSON, without what looks like a credential."""
    kept = _redacted(key, value, 0)
    return kept if isinstance(kept, str) else json.dumps(kept, ensure_ascii=False, sort_keys=True)


def _redacted(key: str, value: Any, depth: int) -> Any:
    if depth > _DEEPEST:
        return "..."
    if isinstance(value, dict):
        named = text(value, "name") or text(value, "key") or ""
        return {name: _redacted(named if name == "value" else name, item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_redacted(key, item, depth + 1) for item in value]
    if isinstance(value, str):
        return "***" if _SECRET.search(key) else _URL_PASSWORD.sub("", value)
    return value


def fields_of(facet: Any) -> Fields:
    """The leaves of a schema facet, named as the crawler names them."""
    return dict(_leaves(items(facet, "fields"), "", 0))


def _leaves(fields: list[Any], prefix: str, depth: int) -> Iterator[tuple[str, tuple[NamedNode | None, str | None]]]:
    for field in fields:
        if (name := text(field, "name")) is None:
            continue
        kind = re.split(r"[^a-z0-9_]", (text(field, "type") or "").lower())[0]
        path = prefix.removesuffix(".") if name == "_element" else prefix + name
        if items(field, "fields") and depth < _DEEPEST:
            yield from _leaves(items(field, "fields"), path + ("[]." if kind == "array" else "."), depth + 1)
        else:
            datatype = next((xsd for xsd, spelt in _TYPES.items() if re.fullmatch(spelt, kind)), None)
            yield path, (NamedNode(XSD.IRI + datatype) if datatype else None, text(field, "description"))
