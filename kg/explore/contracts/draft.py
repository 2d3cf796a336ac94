"""Drafts an ODCS contract from a profile. It promises only what the data keeps now and is likely to go on keeping."""

import re
from typing import Any

import msgspec
from pyoxigraph import NamedNode

from kg.model.errors import BadInput
from kg.model.personal import GROUNDS
from kg.rdf import iris
from kg.rdf.vocabulary import DCT, KG, XSD
from kg.store.graph.tables import last_crawled
from kg.store.graph.view import Description, GraphView
from kg.values.secrets import MASK
from kg.values.words import words_of

_LOGICAL_TYPES = {
    **{name: name for name in ("string", "integer", "boolean", "date", "time")},
    "decimal": "number",
    "double": "number",
    "dateTime": "timestamp",
}
_KEY_WORDS = frozenset(("id", "no", "nr", "number", "key", "code", "uuid", "sku"))
_ENOUGH_ROWS = 20
_EXACT_CELLS = 8_000_000
"""Beyond about so many cells, the number of distinct values is an estimate."""
_MOST_LISTED = 10
_ROWS_PER_VALUE = 5
_LONGEST_LISTED = 40
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]*")


def draft_contract(view: GraphView, dataset: NamedNode) -> str:
    import yaml

    columns = sorted(view.nodes(dataset, KG.column), key=lambda node: view.describe(node).integer(KG.position) or 0)
    if not columns:
        raise BadInput(f"{view.label(dataset)} has no columns to write a contract for", "Name a table that is crawled.")
    version, name = last_crawled(view, dataset), _table_name(view, dataset)
    rows = view.describe(version).integer(KG.rowCount) if version else None
    is_exact = not view.has(dataset, KG.folder) and (rows or 0) * max(len(columns), 16) <= _EXACT_CELLS
    table = {
        "name": name,
        "description": view.text(dataset, DCT.description),
        "properties": [_property(view, column, rows or 0, is_exact) for column in columns],
        "quality": [{"metric": "rowCount", "mustBeGreaterThan": 0}] if rows else None,
    }
    head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": name, "version": "1.0.0", "status": "draft"}
    document = {**head, "schema": [_filled(table)]}
    return str(yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=120))


def _table_name(view: GraphView, dataset: NamedNode) -> str:
    label = view.label(dataset)
    is_file = view.has(dataset, KG.path) and not view.has(dataset, KG.partOf)
    return (label.partition(".")[0] if is_file else label.rpartition(".")[2]) or label


def _property(view: GraphView, column: NamedNode, rows: int, is_exact: bool) -> dict[str, Any]:
    facts, name = view.describe(column), view.label(column)
    distinct, is_personal = facts.integer(KG.distinctCount), any(facts[link] for link in GROUNDS)
    logical = _LOGICAL_TYPES.get((facts.text(KG.datatype) or "").removeprefix(XSD.IRI)) if distinct != 0 else None
    is_named_key = facts.integer(KG.position) == 1 or not _KEY_WORDS.isdisjoint(words_of(name)[-1:])
    is_unique = is_exact and distinct == rows >= _ENOUGH_ROWS and "[]" not in name and logical in ("integer", "string")
    is_key = facts.text(KG.primaryKey) == "true"
    lowest = None if is_personal or logical not in ("integer", "number") else facts.text(KG.minimum)
    listed = None if is_personal or logical != "string" else _all_values(facts, rows)
    return _filled(
        {
            "name": name,
            "description": facts.text(DCT.description),
            "logicalType": logical,
            "primaryKey": is_key,
            "required": bool(rows) and facts.integer(KG.nullCount) == 0,
            "unique": is_unique and is_named_key and not is_key,
            "classification": "personal" if is_personal else None,
            "logicalTypeOptions": {"minimum": 0} if lowest and not lowest.startswith("-") else None,
            "relationships": _references(view, facts),
            "quality": listed and [{"metric": "invalidValues", "arguments": {"validValues": listed}, "mustBe": 0}],
        }
    )


def _all_values(facts: Description, rows: int) -> list[str] | None:
    """List the values of a category, if the profile shows every one of them whole."""
    try:
        counts = msgspec.json.decode(facts.text(KG.frequentValues) or "[]", type=list[tuple[str, int]])
    except msgspec.DecodeError:
        return None
    present = rows - (facts.integer(KG.nullCount) or 0)
    if not 1 < len(counts) <= _MOST_LISTED or present < max(_ENOUGH_ROWS, _ROWS_PER_VALUE * len(counts)):
        return None
    if sum(count for _, count in counts) != present or any(MASK in v or len(v) > _LONGEST_LISTED for v, _ in counts):
        return None
    return sorted(value for value, _ in counts)


def _references(view: GraphView, facts: Description) -> list[dict[str, str]]:
    """List the declared foreign keys that the standard's notation can spell."""
    keys = [key for key in facts.nodes(KG.references) if view.has(None, KG.column, key)]
    names = sorted((_table_name(view, iris.owner_of(key)), view.label(key)) for key in keys)
    return [{"to": ".".join(pair)} for pair in names if all(map(_NAME.fullmatch, pair))]


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
