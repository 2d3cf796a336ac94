"""Works out the columns of each model, from `catalog.json` and from the compiled SQL."""

from collections.abc import Callable, Mapping

from kg.api.dbt import Node
from kg.ingest.dbt.project import Project

Types = dict[str, str | None]
"""The warehouse's type of each column, in order."""


class ModelColumns:
    """Takes nodes in the order of their making, since `select *` needs the columns of what a model reads."""

    def __init__(self, project: Project, crawled: Callable[[Node], list[str]]) -> None:
        self._project, self._crawled = project, crawled
        self._complete: dict[str, list[str]] = {}

    def of(self, node: Node, sql: str | None, is_rebuilt: bool) -> Types:
        """Return all of a node's columns if they are known, and else those that are documented, without types."""
        catalog = self._project.artifacts.catalog
        table = catalog and (catalog.nodes.get(node.unique_id) or catalog.sources.get(node.unique_id))
        listed = sorted(table.columns.values(), key=lambda column: column.index) if table else []
        types: Types = {column.name: column.type for column in listed}
        if sql and (is_rebuilt or not types) and (selected := self._selected(node, sql)):
            spelt = {name.lower(): name for name in types}
            names = [spelt.get(name.lower(), name) for name in selected]
            # These keep columns that their query does not select.
            names += types if node.config.materialized in ("incremental", "snapshot") else ()
            types = {name: types.get(name) for name in names}
        if names := list(types) or self._crawled(node):
            self._complete[node.unique_id] = names
            return types
        return dict.fromkeys(unquoted(column.name) for column in node.columns.values())

    def unknown_inputs(self, node: Node, sql: str) -> list[str]:
        """Name the inputs whose columns are not all known, if a model's own cannot be told without them."""
        unknown = [parent.name for parent in self._project.parents(node) if parent.unique_id not in self._complete]
        return unknown if unknown and "*" in sql and not self._selected(node, sql) else []

    def _selected(self, node: Node, sql: str) -> list[str] | None:
        tables = {
            parent.relation_name: self._complete[parent.unique_id]
            for parent in self._project.parents(node)
            if parent.relation_name and parent.unique_id in self._complete
        }
        return selected_columns(sql, self._project.dialect, tables)


def unquoted(name: str) -> str:
    return name[1:-1] if len(name) > 2 and name[0] + name[-1] in ('""', "``", "[]") else name


def selected_columns(sql: str, dialect: str | None, tables: Mapping[str, list[str]]) -> list[str] | None:
    """Name the columns of a query, or return `None` if not all are sure. `tables` are spelt as in the query."""
    import sqlglot
    from sqlglot import exp
    from sqlglot.optimizer.qualify import qualify

    schema: dict[str, object] = {}
    for number, relation in enumerate(sorted(tables, key=len, reverse=True)):
        sql = sql.replace(relation, name := f"dbt_input_{number}")
        schema[name] = dict.fromkeys(tables[relation], "unknown")
    dialect = dialect if dialect and sqlglot.Dialect.get(dialect) else None
    try:
        query = sqlglot.parse_one(sql, dialect=dialect)
        if not isinstance(query, exp.Query) or query.find(exp.Pivot, exp.Columns):
            return None
        written = [
            *(name for names in tables.values() for name in names),
            *(i.name for i in query.find_all(exp.Identifier)),
        ]
        names = qualify(query, schema=schema, dialect=dialect, validate_qualify_columns=False).named_selects
    except Exception:  # noqa: BLE001 - the analysis of the same SQL reports what is wrong with it
        return None
    if any(not name or name == "*" or name.startswith("_col_") for name in names):
        return None
    spelt = {name.lower(): name for name in written}
    return [spelt.get(name.lower(), name) for name in names]
