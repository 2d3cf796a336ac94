"""Traces what each statement of a script puts into the columns and rows of its target."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from kg.ingest.process.sql_forms import GUARD
from kg.ingest.process.sql_queries import QueryTracer
from kg.ingest.process.sql_scopes import QueryScope
from kg.ingest.process.sql_syntax import Write, clauses_of, sources_of, table_name, target_of, write_of
from kg.ingest.process.sql_tables import NONE, Effect, Origins, Relation, ScriptTables, union, weakened


class ColumnTracer(QueryTracer):
    def __init__(self, tables: ScriptTables) -> None:
        super().__init__(tables)
        self._views: dict[str, tuple[str, exp.Expr]] = {}
        self._fresh: set[str] = set()
        """The views that were traced since a table last changed."""

    def take(self, statement: exp.Expr) -> None:
        if isinstance(statement, exp.Drop | exp.TruncateTable):
            for name in filter(None, map(table_name, clauses_of(statement, "tables", "expressions"))):
                self._remove(statement, name)
        elif isinstance(statement, exp.Alter):
            self._alter(table_name(statement.this) or "", statement.args["actions"][0])
        elif isinstance(statement, exp.Copy):
            self._copy(statement)
        elif isinstance(statement, exp.Set):
            for item in statement.expressions:
                self._assign_variables(item.this, QueryScope(), NONE)
        elif isinstance(statement, exp.Select) and statement.expressions and _sets_variable(statement.expressions[0]):
            scope, rows = (
                self.enter(statement, self.declare(statement, QueryScope())),
                self.relation(statement, QueryScope()).rows,
            )
            for pair in statement.expressions:
                self._assign_variables(pair, scope, rows)
        else:
            self.change(statement, QueryScope())
        if not (isinstance(statement, exp.Create) and statement.kind == "VIEW"):
            self._fresh.clear()

    def read(self, name: str) -> Relation:
        """Read a table. A view shows its tables as they are now, not as they were when it was created."""
        self._refresh(self.tables.key(name))
        return super().read(name)

    def finish(self) -> None:
        for key in list(self._views):
            self._refresh(key)

    def _refresh(self, key: str) -> None:
        if key in self._views and key not in self._fresh:
            self._fresh.add(key)
            name, statement = self._views[key]
            table = self.tables.state(name).table
            self.change(statement, QueryScope())
            self.tables.state(name).table = table

    def change(self, statement: exp.Expr, scope: QueryScope) -> Relation:
        if write := write_of(statement):
            if write.query is statement and not write.table:
                self.tables.selections.append(self.relation(statement, scope))
                return Relation()
            scope = scope if write.query is statement else self.declare(statement, scope)
            if not write.table:
                self.tables.unknown.append("the table that a statement writes cannot be told")
                return Relation()
            store = self._insert if isinstance(statement, exp.Insert) else self._create
            store(statement, write.table, write, scope)
            table, rows = write.table, NONE
        elif isinstance(statement, exp.Update | exp.Delete | exp.Merge):
            table = table_name(target_of(statement)) or ""
            rows = self._modify(statement, table, self.enter(statement, self.declare(statement, scope)))
        else:
            return Relation()
        if not (returning := statement.args.get("returning")):
            return Relation()
        inner = QueryScope(scope.tables, scope, [(statement.this.alias_or_name.lower(), held := self.read(table))])
        return replace(self._select(exp.Select(expressions=returning.copy().expressions), inner), rows=rows | held.rows)

    def _guarded(self, relation: Relation) -> Relation:
        return replace(relation, rows=relation.rows | weakened(self.variables.get(GUARD[1:], NONE), Effect.INFLUENCES))

    def _assign_variables(self, pair: exp.Expr | None, scope: QueryScope, rows: Origins) -> None:
        if isinstance(pair, exp.EQ | exp.PropertyEQ):
            origins = self.origins(pair.expression, scope) | rows
            for variable in pair.this.expressions if isinstance(pair.this, exp.Tuple) else [pair.this]:
                self.variables[variable.name.lower()] = self.variables.get(variable.name.lower(), NONE) | origins

    def _remove(self, statement: exp.Expr, name: str) -> None:
        if isinstance(statement, exp.Drop):
            self.tables.drop(name)
            self._views.pop(self.tables.key(name), None)
        elif not statement.args.get("partition"):
            self.tables.empty(name)

    def _create(self, statement: exp.Expr, table: str, write: Write, scope: QueryScope) -> None:
        renames = statement.meta.get("renames")
        if write.query:
            content = self.renamed(self.relation(write.query, scope), write.columns)
            content = replace(content, others=NONE) if content.complete else content
        elif like := statement.find(exp.LikeProperty):
            model = self.read(table_name(like.this) or "")
            content = Relation([(name, NONE) for name, _ in model.columns], complete=model.complete)
        else:
            partitions = statement.find(exp.PartitionedByProperty)
            names = [*write.columns, *(c.name for c in (partitions.find_all(exp.ColumnDef) if partitions else ()))]
            content = Relation([(name, NONE) for name in names], complete=bool(names))
        if statement.args.get("exists") and self.tables.has(table):
            self.tables.add(table, content)
        else:
            temporary = write.temporary or bool(renames and self.tables.state(renames).table.temporary)
            self.tables.create(table, self._guarded(content), temporary)
            # A table that was there already keeps its rows.
            self.tables.state(table).table.existed = bool(statement.args.get("exists")) and not temporary
        self._views.pop(self.tables.key(table), None)
        if (
            statement.args.get("kind") == "VIEW"
            and not statement.args.get("exists")
            and not _is_materialised(statement)
        ):
            self._views[self.tables.key(table)] = table, statement
            self._fresh.add(self.tables.key(table))
        for column in statement.this.find_all(exp.ColumnDef) if isinstance(statement, exp.Create) else ():
            self._compute(table, column)

    def _compute(self, table: str, column: exp.Expr) -> None:
        """Link a generated column to those that it is computed from."""
        kinds = (exp.ComputedColumnConstraint, exp.GeneratedAsIdentityColumnConstraint)
        if (formula := column.find(*kinds)) and formula.find(exp.Column):
            self.tables.add(table, Relation([(column.name, self.origins(formula, self._alone(table)))]))
            if self.tables.state(table).table.temporary:
                self.tables.unknown.append(f"{table} has a generated column")

    def _alone(self, table: str) -> QueryScope:
        return QueryScope(sources=[(table.rpartition(".")[2].lower(), self.read(table))])

    def _insert(self, statement: exp.Expr, table: str, write: Write, scope: QueryScope) -> None:
        relation = self.relation(write.query, scope) if write.query else Relation()
        target = statement.this.this if isinstance(statement.this, exp.Schema) else statement.this
        partition = target.args.get("partition") or statement.args.get("partition")
        keys = partition.expressions if partition else []
        fixed = {key.this.name.lower() for key in keys if isinstance(key, exp.EQ)}
        dynamic = [key.name for key in keys if not isinstance(key, exp.EQ)]
        if write.columns:
            given = set(map(str.lower, write.columns))
            relation = self.renamed(relation, write.columns + [key for key in dynamic if key.lower() not in given])
        elif not statement.args.get("by_name") and not isinstance(target, exp.Directory):
            relation = self._by_position(table, relation, fixed, dynamic)
        if statement.args.get("overwrite") and not partition:
            self.tables.empty(table)
        before = self.read(table)
        self.tables.add(table, self._guarded(relation))
        conflict = statement.args.get("conflict")
        if conflict or statement.args.get("alternative") or statement.args.get("ignore"):
            own = (target.alias_or_name.lower(), before)
            inner = QueryScope(scope.tables, QueryScope(sources=[("excluded", relation)]), [own])
            keys = [
                key.name
                for each in clauses_of(conflict or target, "conflict_keys")
                for key in each.find_all(exp.Identifier)
            ]
            # Without named keys, any column may be the one that is unique.
            rows = union(relation.origins(key) for key in keys or relation.listed)
            rows = weakened(rows, Effect.INFLUENCES) | self.influence(clauses_of(conflict or target, "where"), inner)
            columns = list(self._assignments(conflict, inner)) if conflict else []
            if conflict and conflict.args.get("duplicate"):  # MySQL's VALUES(a) is the value that was to be inserted
                for pair in conflict.expressions:
                    named = union(relation.origins(each.name) for each in pair.expression.find_all(exp.Identifier))
                    columns.append((pair.this.name, named))
            self.tables.add(table, Relation(columns, rows))

    def _by_position(self, table: str, relation: Relation, fixed: set[str], dynamic: list[str]) -> Relation:
        """Name the columns of an INSERT that lists none, after those of its target."""
        held = self.tables.state(table).content
        last = fixed | set(map(str.lower, dynamic))
        names = [name for name, _ in held.columns if name.lower() not in last] + dynamic
        if held.complete and relation.complete and len(names) == len(relation.columns):
            return self.renamed(relation, names)
        if held.complete and relation.complete and relation.listed.keys() <= held.listed.keys():
            return relation  # the others fill themselves, as an identity column does
        if not relation.rows and not any(origins for _, origins in relation.columns):
            return Relation()
        if held.complete and relation.complete and len(relation.columns) < len(names):
            self.tables.unknown.append(f"fewer values are inserted than {table} has columns")
            return self.renamed(relation, names)
        if not held.complete or relation.complete:
            self.tables.unknown.append(f"the columns of {table} are not known, and are filled by position")
        return relation

    def _modify(self, statement: exp.Expr, table: str, scope: QueryScope) -> Origins:
        """Trace an UPDATE, DELETE or MERGE, and return what decides which rows it changes."""
        if not table:
            self.tables.unknown.append("the table that a statement writes cannot be told")
            return NONE
        self.match(scope, [key.name for key in clauses_of(statement, "using_cond")])
        chosen = self._guarded(Relation(rows=scope.rows)).rows
        chosen |= self.influence(clauses_of(statement, "on", "where", "order", "limit"), scope)
        if isinstance(statement, exp.Delete):
            if len(scope.sources) == 1 and not clauses_of(statement, "where", "limit", "with_"):
                self.tables.empty(table)
            self.tables.add(table, Relation(rows=chosen))
        elif isinstance(statement, exp.Update):
            tables = {source.alias_or_name.lower(): table_name(source) for source, _ in sources_of(statement)[1:]}
            for pair in statement.expressions:  # MySQL sets columns of several tables at once
                columns = self._assignments(exp.Update(expressions=[pair.copy()]), scope)
                other = tables.get(pair.this.text("table").lower()) if isinstance(pair.this, exp.Column) else None
                self.tables.add(other or table, Relation([(name, origins | chosen) for name, origins in columns]))
        else:
            whens = statement.args["whens"].expressions
            incoming = QueryScope(scope.tables, None, scope.sources[1:])
            for when in whens:  # A row takes the first branch that fits, so each depends on the conditions before it.
                inner = incoming if isinstance(when.args["then"], exp.Insert) else scope
                chosen |= self.influence(clauses_of(when, "condition"), inner)
                chosen |= self.influence(clauses_of(when.args["then"], "where"), inner)
                self.tables.add(table, self._merged(when.args["then"], table, scope, incoming, chosen))
        return chosen

    def _merged(
        self, action: exp.Expr, table: str, scope: QueryScope, incoming: QueryScope, chosen: Origins
    ) -> Relation:
        """Trace one branch of a MERGE."""
        if not isinstance(action, exp.Update | exp.Insert):
            return Relation(rows=chosen if action.name.upper() == "DELETE" else NONE)
        listed = clauses_of(action, "this", "expressions")
        by_name = any(part.is_star or part.sql().upper().endswith("AS NAME)") for part in listed)
        if by_name or not (action.expression or any(isinstance(part, exp.EQ) for part in listed)):
            found = self.star(exp.Star(), "", incoming)
            found = found if by_name else self._by_position(table, found, set(), [])
        elif isinstance(action, exp.Update):
            found = Relation(list(self._assignments(action, scope)))
        else:
            found = Relation([("", self.origins(value, incoming)) for value in action.expression.expressions])
            names = [column.name for column in action.this.expressions] if action.this else []
            found = self.renamed(found, names) if names else self._by_position(table, found, set(), [])
        if isinstance(action, exp.Insert) or not found.complete:
            return replace(found, rows=chosen)
        return Relation([(name, origins | chosen) for name, origins in found.columns])

    def _assignments(self, action: exp.Expr, scope: QueryScope) -> Iterator[tuple[str, Origins]]:
        for pair in clauses_of(action, "expressions"):
            if not isinstance(pair, exp.EQ):
                self.tables.unknown.append("an assignment is not understood")
                continue
            target, value = pair.this, pair.expression
            names = [each.name for each in target.expressions] if isinstance(target, exp.Tuple) else []
            if not names:
                yield _assigned(target.unnest(), scope), self.origins(value, scope)
            elif isinstance(value, exp.Query):
                found = self.renamed(self.relation(value, scope), names)
                yield from ((name, origins | found.rows) for name, origins in found.columns)
            elif len(value.expressions) == len(names):
                yield from zip(names, (self.origins(each, scope) for each in value.expressions), strict=True)
            else:
                yield from ((name, self.origins(value, scope)) for name in names)

    def _alter(self, table: str, action: exp.Expr) -> None:
        state = self.tables.state(table)
        held, read = state.content, self.read(table) if state.table.existed else state.content
        if isinstance(action, exp.RenameColumn):
            old, new = action.this.name, action.args["to"].name
            kept = [(name, origins) for name, origins in held.columns if name.lower() != new.lower()]
            columns = [(new, read.origins(old)) if name.lower() == old.lower() else (name, o) for name, o in kept]
            columns += [(new, read.origins(old))] * (old.lower() not in held.listed)
            self.tables.put(table, replace(held, columns=columns))
        elif isinstance(action, exp.Drop):
            dropped = {column.name.lower() for column in clauses_of(action, "tables", "this")}
            self.tables.put(table, replace(held, columns=[c for c in held.columns if c[0].lower() not in dropped]))
        elif isinstance(action, exp.AlterColumn):
            origins = union(self.origins(each, self._alone(table)) for each in clauses_of(action, "using"))
            self.tables.add(table, Relation([(action.name, origins)]))
        else:
            for column in action.find_all(exp.ColumnDef, bfs=False) if isinstance(action, exp.Schema) else [action]:
                self.tables.add(table, Relation([(column.name, NONE)]))
                self._compute(table, column)

    def _copy(self, copy: exp.Expr) -> None:
        files = [file.name for file in clauses_of(copy, "files") if isinstance(file, exp.Literal | exp.Table)]
        listed = [column.name for column in copy.this.expressions] if isinstance(copy.this, exp.Schema) else []
        table = table_name(copy.this)
        if not copy.args.get("kind"):
            found = self.read(table) if table else self.relation(copy.this, QueryScope())
            if listed:
                found = Relation([(name, found.origins(name)) for name in listed], found.rows)
            for file in files:
                self.tables.create(file, self._guarded(found), temporary=False)
        elif table:
            for source in clauses_of(copy, "files"):
                found = self.read(source.name) if source.name in files else self.relation(source, QueryScope())
                by_name = found.complete and found.listed.keys() == self.tables.state(table).content.listed.keys()
                if by_name and not listed:  # whether names or positions count depends on the format and the engine
                    self.tables.add(table, found)
                found = self.renamed(found, listed) if listed else self._by_position(table, found, set(), [])
                self.tables.add(table, self._guarded(found))


def _is_materialised(create: exp.Expr) -> bool:
    return create.find(exp.MaterializedProperty) is not None


def _sets_variable(column: exp.Expr) -> bool:
    return isinstance(column, exp.EQ | exp.PropertyEQ) and isinstance(column.this, exp.Parameter)


def _assigned(target: exp.Expr, scope: QueryScope) -> str:
    """Return the column that an assignment changes, though it may set only an element or a field of it."""
    column = target.find(exp.Column)
    parts = [part.name for part in column.parts] if column else [target.name]
    return next(
        (part for part in parts if part.lower() in scope.sources[0][1].listed and part.lower() != scope.sources[0][0]),
        parts[-1],
    )
