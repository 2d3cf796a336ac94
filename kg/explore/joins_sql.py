"""A join path as SQL: for DuckDB where the tables are files, and standard where they lie in one database."""

import re
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.rdf.locations import decoded
from kg.rdf.vocabulary import KG, RDF, XSD
from kg.store.graph.view import GraphView

_READERS = {"csv": "csv", "tsv": "csv", "json": "json", "jsonl": "json", "parquet": "parquet", "avro": "avro"}
_NUMBERS = {NamedNode(XSD.IRI + name) for name in ("integer", "decimal", "double")}


class JoinStep(NamedTuple):
    column: NamedNode
    dataset: NamedNode
    other_column: NamedNode


def join_sql(view: GraphView, start: NamedNode, steps: list[JoinStep]) -> str:
    datasets = [start, *(step.dataset for step in steps)]
    one_file = len({dataset.value.partition("#")[0] for dataset in datasets}) == 1
    sources = [_source(view, dataset, one_file) for dataset in datasets]
    lines = ["SELECT *", f"FROM {sources[0]} AS t1"]
    for number, step in enumerate(steps, 1):
        sides = [
            f"t{number}.{_field(view, datasets[number - 1], step.column)}",
            f"t{number + 1}.{_field(view, step.dataset, step.other_column)}",
        ]
        types = {kind for column in (step.column, step.other_column) for kind in view.nodes(column, KG.datatype)}
        if len(types) > 1 and not types <= _NUMBERS:
            sides = [f"CAST({side} AS VARCHAR)" for side in sides]
        lines.append(f"JOIN {sources[number]} AS t{number + 1} ON {sides[0]} = {sides[1]}")
    return "\n".join(lines)


def _source(view: GraphView, dataset: NamedNode, one_file: bool) -> str:
    file, _, table = dataset.value.partition("#table=")
    location, kind = decoded(file.removeprefix("file://")), _format(view, dataset)
    if "#member=" in file:  # DuckDB cannot look into an archive, so the member is named as if it were unpacked
        location = decoded(file.rpartition("member=")[2])
    if reader := _READERS.get(kind):
        pattern = re.sub(r"[*?\[]", r"[\g<0>]", location)
        options = ", header = true" if reader == "csv" else ""
        if view.has(dataset, RDF.type, KG.DataCollection):
            # Marker files such as _SUCCESS and .crc hold no rows.
            pattern, options = f"{pattern}/**/[!_.]*", f"{options}, union_by_name = true"
        return f"read_{reader}({_text(pattern)}{options})"
    if kind == "xlsx":
        return f"read_xlsx({_text(location)}{f', sheet = {_text(decoded(table))}' if table else ''})"
    if kind == "sqlite" and table and not one_file:
        return f"sqlite_scan({_text(location)}, {_text(decoded(table))})"
    if not table and view.has(dataset, KG.current) and kind and "." in view.label(dataset):
        return _identifier(view.label(dataset).rpartition(".")[0])
    return _identifier(decoded(table) or view.label(dataset))


def _field(view: GraphView, dataset: NamedNode, column: NamedNode) -> str:
    _, minted, name = column.value.rpartition("column=")
    name = decoded(name) if minted else view.label(column)
    nested = _READERS.get(_format(view, dataset), "csv") != "csv"
    return ".".join(map(_identifier, name.split(".") if nested else [name]))


def _format(view: GraphView, dataset: NamedNode) -> str:
    formats = (kind.value for version in view.nodes(dataset, KG.current) for kind in view.values(version, KG.format))
    return next(formats, "")


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
