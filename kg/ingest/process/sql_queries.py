"""Traces where the columns and the rows of a query come from.

sqlglot's own `lineage` takes one column of one query at a time, folds the case of names and has no bound on its work.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from sqlglot import exp

from kg.ingest.process.sql_scopes import QueryScope, column_origins
from kg.ingest.process.sql_syntax import (
    aggregates,
    clauses_of,
    common_tables,
    files_read,
    is_bracketed_join,
    own_nodes,
    sources_of,
    table_name,
)
from kg.ingest.process.sql_tables import (
    NONE,
    Effect,
    Origins,
    Relation,
    ScriptTables,
    all_origins,
    union,
    weakened,
)

_SUMMARIES = (exp.Count, exp.CountIf, exp.ApproxDistinct, exp.Length)
_ORDERED_SETS = (exp.PercentileCont, exp.PercentileDisc, exp.Mode, exp.Quantile)
"""Aggregates whose values are those of their WITHIN GROUP clause."""
_MULTIPLYING = (exp.Explode, exp.Unnest, exp.Inline, exp.GenerateSeries)
_GENERATORS = re.compile(r"range|generate_\w+|generator|sequence|explode\w*|stack|repeat|values", re.IGNORECASE)
_BEFORE_COLUMNS = ("where", "prewhere", "connect")
_AFTER_COLUMNS = ("group", "having", "qualify", "order", "sort", "cluster", "distribute", "limit", "offset")


class QueryTracer(ABC):
    def __init__(self, tables: ScriptTables) -> None:
        self.tables = tables
        self.variables: dict[str, Origins] = {}

    def read(self, name: str) -> Relation:
        return self.tables.read(name)

    @abstractmethod
    def change(self, statement: exp.Expr, scope: QueryScope) -> Relation:
        """Trace a statement that changes a table within a query, and return the rows that it gives back."""

    def declare(self, node: exp.Expr, scope: QueryScope) -> QueryScope:
        if not (tables := common_tables(node)):
            return scope
        scope = QueryScope(dict(scope.tables), scope)
        for table in tables:
            query, name, names = table.this.unnest(), table.alias.lower(), table.alias_column_names
            recursive = table.parent and table.parent.args.get("recursive") and isinstance(query, exp.Union)
            first = query
            while recursive and isinstance(first, exp.Union):
                first = first.this
            found = self.renamed(self.relation(first if recursive else table.this, scope), names)
            # A recursive part may move values from column to column, so it is traced until nothing is added.
            while recursive and scope.tables.get(name) != found:
                scope.tables[name] = found
                found = self.renamed(self.relation(query, scope), names)
            scope.tables[name] = found
        return scope

    def renamed(self, relation: Relation, names: Sequence[str]) -> Relation:
        """Name a relation's columns by position."""
        if not names:
            return relation
        if not relation.complete:
            self.tables.unknown.append("columns are taken by position from a table whose columns are not known")
            return Relation([(name, relation.origins(name)) for name in names], relation.rows)
        columns = [(name, origins) for name, (_, origins) in zip(names, relation.columns, strict=False)]
        return replace(relation, columns=columns + relation.columns[len(names) :])

    def enter(self, node: exp.Expr, outer: QueryScope) -> QueryScope:
        """Bring a statement's sources into scope, and trace the conditions that join them."""
        scope = QueryScope(outer.tables, outer)
        scope.windows = {window.name.lower(): window for window in clauses_of(node, "windows")}
        joins, hidden = [], []
        for source, join in sources_of(node):
            relation = self.relation(source, scope)
            if not isinstance(source, exp.UDTF) or isinstance(source.this, exp.Query) or isinstance(source, exp.Values):
                relation = self.renamed(relation, source.alias_column_names)
            for pivot in clauses_of(source, "pivots"):
                relation = self._pivot(pivot, _alias(source, pivoted=False), relation, scope)
            scope.sources.append((_alias(source), relation))
            scope.rows |= relation.rows
            if join:
                joins.append(join)
                scope.keeps_right_rows |= join.side in ("RIGHT", "FULL")
                self.match(scope, [column.name for column in clauses_of(join, "using")], join.method == "NATURAL")
                hidden += [scope.sources[-1]] * (join.kind in ("SEMI", "ANTI"))
        scope.rows |= self.influence([c for join in joins for c in clauses_of(join, "on", "match_condition")], scope)
        scope.sources = [source for source in scope.sources if not any(source is each for each in hidden)]
        return scope

    def match(self, scope: QueryScope, names: list[str], natural: bool = False) -> None:
        """Join the last source of a scope to the others on columns of the same name."""
        *earlier, last = (relation for _, relation in scope.sources)
        if natural:
            names = [name for name in last.listed if any(name in relation.listed for relation in earlier)]
            if not all(relation.complete for relation in (*earlier, last)):
                self.tables.unknown.append("a NATURAL JOIN has a table whose columns are not known")
        for name in names:
            scope.shared.add(name.lower())
            holders = [r for r in earlier if name.lower() in r.listed] or [r for r in earlier if not r.complete]
            scope.rows |= weakened(union(each.origins(name) for each in (*holders, last)), Effect.INFLUENCES)

    def relation(self, node: exp.Expr, scope: QueryScope) -> Relation:
        self.tables.spend(1)
        if isinstance(node, exp.DML):
            return self.change(node, scope)
        scope = self.declare(node, scope)
        if len(files := files_read(node)) > 1:
            return self._united([self.read(file) for file in files], by_name=True)
        if name := table_name(node):
            return scope.tables[name.lower()] if name.lower() in scope.tables else self._table(node, name, scope)
        if isinstance(node, exp.Select):
            return self._select(node, self.enter(node, scope))
        if isinstance(node, exp.SetOperation):
            return self._ordered(node, self._set(node, scope), scope)
        if is_bracketed_join(node):
            inner = self.enter(node, scope)
            return replace(self.star(exp.Star(), "", inner), rows=inner.rows)
        if isinstance(node, exp.Subquery | exp.Lateral) and isinstance(node.this, exp.Query | exp.Pivot | exp.Values):
            return self._ordered(node, self.relation(node.this, scope), scope)
        if isinstance(node, exp.Pivot):
            return self._pivot(node, _alias(node.this), self.relation(node.this, scope), scope)
        if isinstance(node, exp.Values):
            rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
            return self._united([Relation([("", self.origins(value, scope)) for value in row]) for row in rows])
        return self._function(node, scope)

    def _table(self, node: exp.Expr, name: str, scope: QueryScope) -> Relation:
        # Redshift and BigQuery join an array of an earlier source as if it were a table.
        parts = name.split(".")
        for alias, source in scope.sources if len(parts) > 1 else ():
            if alias == parts[0].lower() and parts[1].lower() in source.listed:
                origins = source.origins(parts[1])
                return Relation([(node.alias, origins)], weakened(origins, Effect.INFLUENCES), origins)
        return self.read(name)

    def _function(self, node: exp.Expr, scope: QueryScope) -> Relation:
        """Trace a table function, such as UNNEST: whatever it gives comes from its arguments."""
        parts = clauses_of(node, "this", "expressions")
        origins = union(self.origins(part, scope) for part in parts)
        call = parts[0] if parts and not isinstance(node, exp.Unnest) else node
        call = call.expression if isinstance(call, exp.Dot) else call
        is_opaque = isinstance(call, exp.Anonymous | exp.DynamicIdentifier | exp.ReadCSV | exp.ReadParquet)
        is_opaque = (is_opaque and not _GENERATORS.fullmatch(call.name)) or not isinstance(call, exp.Func)
        if is_opaque and not (origins and re.search("json|split|regexp|unnest|each|explode", call.name, re.IGNORECASE)):
            self.tables.unknown.append(f"what {call.name[:60] or 'a table function'} reads cannot be told")
        names = node.alias_column_names or [node.alias]
        return Relation([(name, origins) for name in names], weakened(origins, Effect.INFLUENCES), origins)

    def _pivot(self, pivot: exp.Expr, alias: str, source: Relation, outer: QueryScope) -> Relation:
        scope = QueryScope(outer.tables, outer, [(alias, source)])
        fields, into = clauses_of(pivot, "fields"), pivot.args.get("into")
        if pivot.args.get("unpivot"):
            used = [value for each in fields for value in each.expressions] if fields else pivot.expressions
            values = union(self.origins(value, scope) for value in used)
            labels = [each.this for each in fields] if fields else [into.this if into else exp.column("name")]
            named = pivot.expressions if fields else into.expressions if into else [exp.column("value")]
            made = [(label.name, NONE) for label in labels]
            made += [(name.name, values) for each in named for name in each.find_all(exp.Identifier)]
            rows, others, complete = values, source.others, source.complete
        else:
            keys, sums = (fields, pivot.expressions) if fields else (pivot.expressions, clauses_of(pivot, "using"))
            used = [*(each.this if isinstance(each, exp.In) else each for each in keys), *sums]
            values = union(self.origins(each, scope) for each in sums) | self.influence(used[: len(keys)], scope)
            made = [(name.name, values) for name in clauses_of(pivot, "columns")]
            rows, others, complete = NONE, values | (NONE if source.complete else source.others), False
            complete = bool(made) and source.complete
        taken = {column.name.lower() for each in used for column in each.find_all(exp.Column)}
        kept = [(name, origins) for name, origins in source.columns if name.lower() not in taken]
        if not pivot.args.get("unpivot"):
            if group := pivot.args.get("group"):
                kept = [(_output_name(key), self.origins(key, scope)) for key in group.expressions]
            rows = all_origins(replace(source, columns=kept))
        found = Relation(kept + made, source.rows | weakened(rows, Effect.INFLUENCES), others, complete)
        return self.renamed(found, pivot.alias_column_names)

    def _united(self, parts: list[Relation], by_name: bool = False) -> Relation:
        complete = all(part.complete for part in parts)
        if by_name or not complete:
            spelled = {name.lower(): name for part in reversed(parts) for name, _ in part.columns}
            names = [spelled[key] for key in dict.fromkeys(n.lower() for part in parts for n, _ in part.columns)]
            columns = [
                (name, union(p.origins(name) for p in parts if name.lower() in p.listed or not p.complete))
                for name in names
            ]
        else:
            columns = [
                (name, union(part.columns[index][1] for part in parts if index < len(part.columns)))
                for index, (name, _) in enumerate(parts[0].columns)
            ]
        self.tables.spend(sum(len(parts) + len(origins) for _, origins in columns))
        return Relation(columns, union(p.rows for p in parts), union(p.others for p in parts), complete)

    def _set(self, node: exp.SetOperation, scope: QueryScope) -> Relation:
        left, right = self.relation(node.this, scope), self.relation(node.expression, scope)
        if left.complete != right.complete and not node.args.get("by_name"):
            self.tables.unknown.append("a set operation has a table whose columns are not known")
        both = self._united([left, right], bool(node.args.get("by_name")))
        compares = node.args.get("distinct") or not isinstance(node, exp.Union)
        rows = both.rows | (weakened(all_origins(both), Effect.INFLUENCES) if compares else NONE)
        return replace(left if isinstance(node, exp.Except) else both, rows=rows)

    def _ordered(self, node: exp.Expr, relation: Relation, outer: QueryScope) -> Relation:
        """Apply the ORDER BY and LIMIT that follow a set operation or a query in brackets."""
        scope = QueryScope(outer.tables, outer, [("", relation)])
        return replace(relation, rows=relation.rows | self._arranging(node, relation, scope))

    def _select(self, select: exp.Select, scope: QueryScope) -> Relation:
        columns: list[tuple[str, Origins]] = []
        rows, others, complete = scope.rows, NONE, True
        for column in select.expressions:
            star = column.this if isinstance(column, exp.Column) else column
            if isinstance(star, exp.Star):
                found = self.star(star, column.text("table"), scope)
                if not found.complete and not complete and others != found.others:
                    self.tables.unknown.append("`*` has several tables whose columns are not known")
                others = (
                    others | found.others if found.complete == complete else others if found.complete else found.others
                )
                columns, complete = columns + found.columns, complete and found.complete
            elif picked := column.find(exp.Columns):
                rest = self.origins(column, scope, skip=picked)
                alone = column.unalias() is picked or not picked.args.get("unpack")
                chosen = [(name, origins | rest) for name, origins in self._picked(picked, scope)]
                columns += chosen if alone and not column.alias else [(column.alias, union(o for _, o in chosen))]
            else:
                origins = self.origins(column, scope)
                names = [each.name for each in column.aliases] if isinstance(column, exp.Aliases) else None
                columns += [(name, origins) for name in names or [_output_name(column)]]
                if column.alias:
                    scope.aliases[column.alias.lower()] = origins
            rows |= self.influence([node for node in own_nodes(column) if isinstance(node, _MULTIPLYING)], scope)
        if select.args.get("match"):
            self.tables.unknown.append("MATCH_RECOGNIZE is not analysed")
        relation = Relation(columns, NONE, others, complete)
        rows |= self.influence(clauses_of(select, *_BEFORE_COLUMNS), scope)
        scope.prefers_aliases = True
        return replace(relation, rows=rows | self._arranging(select, relation, scope))

    def _arranging(self, node: exp.Expr, result: Relation, scope: QueryScope) -> Origins:
        """Trace what groups, sorts and thins out the rows of a query, where a key may be a position or ALL."""
        clauses = clauses_of(node, *_AFTER_COLUMNS, "distinct")
        found = self.influence(clauses, scope)
        for clause in clauses:
            if isinstance(clause, exp.Distinct) and not clause.args.get("on"):
                found |= all_origins(result)
            elif isinstance(clause, exp.Group) and clause.args.get("all") and not clause.expressions:
                keys = [column for column in node.expressions if not aggregates(column)]
                found |= union(all_origins(result) if key.is_star else self.origins(key, scope) for key in keys)
            elif isinstance(clause, exp.Group | exp.Order | exp.Cluster | exp.Distinct):
                for key in clause.walk(prune=lambda inner: isinstance(inner, exp.Condition | exp.Query)):
                    if key.is_int and result.complete and 0 < int(key.to_py()) <= len(result.columns):
                        found |= result.columns[int(key.to_py()) - 1][1]
                    elif key.is_int or (isinstance(key, exp.Var | exp.Column) and key.name.upper() == "ALL"):
                        found |= all_origins(result)
        return weakened(found, Effect.INFLUENCES)

    def star(self, star: exp.Expr, table: str, scope: QueryScope) -> Relation:
        """Expand `*` or `table.*`."""
        sources = [source for alias, source in scope.sources if table.lower() in ("", alias)]
        if table and not sources:  # the fields of a structured column
            return Relation([], NONE, self._column([table], scope), complete=False)
        dropped = {(c.text("table").lower(), c.name.lower()) for c in clauses_of(star, "except_")}
        replaced = {new.alias.lower(): self.origins(new, scope) for new in clauses_of(star, "replace")}
        renamed = {new.this.name.lower(): new.alias for new in clauses_of(star, "rename")}
        columns: list[tuple[str, Origins]] = []
        merged: set[str] = set()
        for alias, source in scope.sources:
            self.tables.spend(1 + len(source.columns))
            for name, origins in source.columns if table.lower() in ("", alias) else ():
                key = name.lower()
                if key in merged or not dropped.isdisjoint([("", key), (alias, key)]):
                    continue
                if key in scope.shared and not table:
                    merged.add(key)
                    origins = self._column([name], scope) if scope.keeps_right_rows else origins
                columns.append((renamed.get(key, name), replaced.pop(key, origins)))
        columns += replaced.items()
        partial = [source for source in sources if not source.complete]
        if len(partial) > 1:
            self.tables.unknown.append("`*` has several tables whose columns are not known")
        likely = partial or sources
        return Relation(columns, NONE, likely[0].others if len(likely) == 1 else NONE, not partial)

    def _picked(self, call: exp.Expr, scope: QueryScope) -> list[tuple[str, Origins]]:
        """Expand DuckDB's COLUMNS. A pattern is never run as a regular expression, which could take without end."""
        given = call.this
        found = self.star(given if isinstance(given, exp.Star) else exp.Star(), "", scope)
        pattern = given.name.lower().replace(".*", "*") if given.is_string else "*"
        is_plain = isinstance(given, exp.Star) or (given.is_string and re.fullmatch(r"[\w*|^$]+", pattern))
        if not is_plain or not found.complete:
            self.tables.unknown.append("which columns COLUMNS picks cannot be told")
            return []
        globs = [f"*{each}*".replace("*^", "").replace("$*", "") for each in pattern.split("|")]
        return [(name, origins) for name, origins in found.columns if any(fnmatchcase(name.lower(), g) for g in globs)]

    def influence(self, clauses: Iterable[exp.Expr], scope: QueryScope) -> Origins:
        return weakened(union(self.origins(clause, scope) for clause in clauses), Effect.INFLUENCES)

    def origins(self, expression: exp.Expr, scope: QueryScope, skip: exp.Expr | None = None) -> Origins:
        found: set[Origins] = set()
        waiting = [(expression, Effect.SHOWS)]
        while waiting:
            node, effect = waiting.pop()
            own = None if node is skip else self._leaf(node, scope)
            self.tables.spend(1 + len(own or ()))
            if own is not None:
                found.add(weakened(own, effect))
            elif node is not skip:
                waiting += [(child, min(effect, _effect(child, node))) for child in node.iter_expressions()]
                if isinstance(node, exp.Window) and (named := scope.windows.get(node.text("alias").lower())):
                    waiting += [(named, Effect.INFLUENCES)] * (named is not node)
        return union(found)

    def _leaf(self, node: exp.Expr, scope: QueryScope) -> Origins | None:
        """Return the origins of a node that is not merely computed from its children."""
        if isinstance(node, exp.Column) and node.is_star:
            return all_origins(self.star(node.this, node.table, scope))
        if isinstance(node, exp.Column):
            return self._column([part.name for part in node.parts], scope)
        if isinstance(node, exp.Star):
            return NONE if isinstance(node.parent, exp.Count) else all_origins(self.star(node, "", scope))
        if isinstance(node, exp.Columns):
            return union(origins for _, origins in self._picked(node, scope))
        if isinstance(node, exp.Query):
            relation = self.relation(node, scope)
            return relation.rows | (NONE if isinstance(node.parent, exp.Exists) else all_origins(relation))
        if isinstance(node, exp.PositionalColumn | exp.Parameter) and node.name.isdigit():
            whole = self.star(exp.Star(), "", scope)
            if whole.complete and 0 < int(node.name) <= len(whole.columns):
                return whole.columns[int(node.name) - 1][1]
            return all_origins(whole) if isinstance(node.parent, exp.Alias | exp.Select | exp.Cast) else NONE
        if isinstance(node, exp.Parameter | exp.Placeholder):
            return self.variables.get(node.name.lower(), NONE)
        if isinstance(node, exp.Anonymous) and node.name.lower() == "getvariable" and node.expressions:
            return self.variables.get(node.expressions[0].name.lower(), NONE)
        return None

    def _column(self, parts: list[str], scope: QueryScope) -> Origins:
        return column_origins(parts, scope, self.tables, self.variables)


def _alias(source: exp.Expr, pivoted: bool = True) -> str:
    pivots = [pivot.alias for pivot in clauses_of(source, "pivots") if pivoted and pivot.alias]
    if name := pivots[-1] if pivots else source.alias:
        return name.lower()
    files = files_read(source) or [source.name]
    return PurePosixPath(files[0]).name.partition(".")[0].lower() if isinstance(source, exp.Table) else ""


def _effect(node: exp.Expr, parent: exp.Expr) -> Effect:
    """Tell whether an operand picks and orders the rows of a function, or is only counted or tested for NULL."""
    is_aside = node.arg_key != "this"
    if isinstance(parent, exp.WithinGroup):
        return Effect.INFLUENCES if is_aside and not isinstance(parent.this, _ORDERED_SETS) else Effect.SHOWS
    if isinstance(parent, exp.Window | exp.Filter) or (isinstance(parent, exp.Order) and parent.this):
        return Effect.INFLUENCES if is_aside else Effect.SHOWS
    if isinstance(parent, _SUMMARIES) or (isinstance(parent, exp.Is) and isinstance(parent.expression, exp.Null)):
        return Effect.SUMMARISES
    return Effect.SHOWS


def _output_name(column: exp.Expr) -> str:
    """Return a result column's name, or "" for an expression with no alias, which each engine names differently."""
    column = column.unnest() if isinstance(column, exp.Paren) else column
    return column.alias or (column.output_name if isinstance(column, exp.Column | exp.Cast | exp.Dot) else "")
