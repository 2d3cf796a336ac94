"""Declare the leaves of an Avro schema, so that a field has its column and type even where it has no value."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from kg.ingest.wrappers.nested.fields import Field, FieldTree
from kg.ingest.wrappers.nested.profiler import FieldProfiler

_PRIMITIVES = {
    "boolean": pa.bool_(),
    "int": pa.int64(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "bytes": pa.binary(),
    "fixed": pa.binary(),
    "string": pa.string(),
    "enum": pa.string(),
}
_LOGICAL_TYPES = {
    "date": pa.date32(),
    "time-millis": pa.time32("ms"),
    "time-micros": pa.time64("us"),
    "timestamp-millis": pa.timestamp("ms", "UTC"),
    "timestamp-micros": pa.timestamp("us", "UTC"),
    "timestamp-nanos": pa.timestamp("ns", "UTC"),
    "local-timestamp-millis": pa.timestamp("ms"),
    "local-timestamp-micros": pa.timestamp("us"),
    "local-timestamp-nanos": pa.timestamp("ns"),
}


def declare_fields(schema: Any, tree: FieldTree, profiler: FieldProfiler) -> None:
    """Declare the leaves of a schema as fastavro parses it, and change its times to be read as integers."""
    leaves: dict[Field, list[dict[str, Any]]] = {}
    named: dict[str, Any] = {}

    def visit(schema: Any, field: Field | None, within: tuple[str, ...]) -> None:
        if field is None:
            return
        if isinstance(schema, list):
            for branch in schema:
                visit(branch, field, within)
            return
        if isinstance(schema, str):
            # A record that holds itself has no end of leaves.
            field.is_opaque |= schema in within
            schema = {"type": "null"} if schema in within else named.get(schema, {"type": schema})
        if "name" in schema:
            named[schema["name"]] = schema
        if schema["type"] in ("record", "error"):
            for member in schema["fields"]:
                visit(member["type"], tree.child(field, member["name"]), (*within, schema["name"]))
        elif schema["type"] == "array":
            visit(schema["items"], tree.child(field, None), within)
        elif schema["type"] == "map" and (entry := tree.child(field, None)):
            field.is_map = True
            visit("string", tree.child(entry, "key"), within)
            visit(schema["values"], tree.child(entry, "value"), within)
        elif schema["type"] in _PRIMITIVES:
            leaves.setdefault(field, []).append(schema)

    visit(schema, tree.root, ())
    for field, branches in leaves.items():
        profiler.declare(field, _union_type({_arrow_type(branch) for branch in branches}))
    _keep_times_raw(leaves.values())


def _keep_times_raw(leaves: Iterable[list[dict[str, Any]]]) -> None:
    """Have times read as the integers that they are stored as. Arrow takes those; Python's types may overflow."""
    for first, *others in leaves:
        if not others and first.get("logicalType") in _LOGICAL_TYPES:
            del first["logicalType"]


def _arrow_type(schema: dict[str, Any]) -> pa.DataType:
    logical = schema.get("logicalType")
    if logical == "decimal" and schema["precision"] <= 76:
        return (pa.decimal128 if schema["precision"] <= 38 else pa.decimal256)(
            schema["precision"], schema.get("scale", 0)
        )
    return _LOGICAL_TYPES.get(str(logical), _PRIMITIVES[schema["type"]])


def _union_type(branches: set[pa.DataType]) -> pa.DataType:
    if len(branches) == 1:
        return next(iter(branches))
    return pa.float64() if branches <= {pa.int64(), pa.float32(), pa.float64()} else pa.string()
