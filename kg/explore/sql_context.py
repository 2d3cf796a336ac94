"""Gathers what is needed to write SQL for a question: tables, columns, keys, join conditions and warnings."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import combinations

from msgspec.structs import replace
from pyoxigraph import NamedNode

from kg.api.filters import Filter, Search
from kg.api.profile import ColumnProfile, DatasetProfile
from kg.api.sql_context import ContextColumn, ContextJoin, ContextTable, ContextWarning, Key, SqlContext
from kg.explore.profile.dataset import profile_dataset
from kg.explore.related.composite_keys import composite_edges
from kg.explore.related.counts import JoinCounts
from kg.explore.related.estimates import NoEstimate, estimate, is_upper_bound
from kg.explore.related.sql import NoSql, SqlTable, condition, identifier
from kg.explore.related.steps import JoinGraph, Step
from kg.explore.search.hits import find
from kg.index.indexes import Indexes
from kg.infer.why import Explainer
from kg.model.errors import BadInput
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView

_HITS_READ = 100
_MOST_BRIDGES, _MOST_COLUMNS, _MOST_VALUES = 3, 200, 5
_MEASURES = ("decimal", "double")


def sql_context(
    view: GraphView, indexes: Indexes, explainer: Explainer, search: Search, limit: int, views: Mapping[str, int]
) -> SqlContext:
    """Describe the best tables for a question, and a few that connect two of them."""
    if not (search.words or search.filters):
        raise BadInput("there is no question", "Give one in `q`, such as: What is the revenue per country?")
    search = replace(search, filters=(*search.filters, Filter("kind", ("dataset",))))
    found = find(view, indexes, search, _HITS_READ, views=views)
    notices = [ContextWarning(None, found.notice)] if found.notice else []
    hits = [hit for hit in found.results if view.has(NamedNode(hit.iri), KG.column)][:limit]
    if not hits:
        return SqlContext(
            [], [], [ContextWarning(None, "No table matches. Try other words, or fewer filters."), *notices]
        )
    graph, counts = JoinGraph(view, indexes, [NamedNode(hit.iri) for hit in hits]), JoinCounts(view, indexes.contents)
    joins = {hit.iri: graph.steps(NamedNode(hit.iri)) for hit in hits}
    tables: dict[str, _Table] = {}
    for iri, matched in [*((hit.iri, hit.matched) for hit in hits), *((iri, list[str]()) for iri in _bridges(joins))]:
        profile = profile_dataset(view, explainer, NamedNode(iri))
        tables[iri] = _Table(view, profile, _alias(profile.name, {each.alias for each in tables.values()}), matched)
    described = [table.described() for table in tables.values()]
    steps = (step.reversed() if step.referenced else step for some in joins.values() for step in some)
    between = {frozenset((*step.columns, *step.other_columns)): step for step in steps}.values()
    conditions = [
        tables[step.source.value].joined(step, tables[step.target.value], counts)
        for step in between
        if step.source.value in tables and step.target.value in tables
    ]
    warnings = [ContextWarning(table.alias, text) for table in tables.values() for text in table.warnings]
    if missing := [word for word in hits[0].missing if all(word in hit.missing for hit in hits)]:
        message = f"None of these tables is known to hold: {', '.join(missing)}. Only frequent values are indexed."
        warnings.append(ContextWarning(None, message))
    if len({table.database for table in described if table.source}) > 1:
        warnings.append(ContextWarning(None, "The tables lie in different places. One query must attach them all."))
    return SqlContext(described, list(filter(None, conditions)), warnings + notices)


def _bridges(joins: dict[str, list[Step]]) -> list[str]:
    """Find a table between each two that have no join, nor one of the others between them."""
    near = {iri: dict.fromkeys(step.target.value for step in found) for iri, found in joins.items()}
    bridges: list[str] = []
    for one, other in combinations(near, 2):
        between = [iri for iri in near[one] if iri in near[other]]
        if other not in near[one] and one not in near[other] and {*near, *bridges}.isdisjoint(between):
            bridges += between[:1]
    return bridges[:_MOST_BRIDGES]


def _alias(name: str, taken: set[str]) -> str:
    base = re.sub(r"\W+", "_", name.partition(".")[0]).strip("_").lower() or "t"
    return next(each for each in (base, *(f"{base}_{n + 2}" for n in range(len(taken)))) if each not in taken)


class _Table:
    """One table of the answer, which gathers its warnings as it is described and joined."""

    def __init__(self, view: GraphView, profile: DatasetProfile, alias: str, matched: list[str]) -> None:
        self._view, self._profile, self.alias, self._matched = view, profile, alias, matched
        self._columns = {column.iri: column for column in profile.columns}
        self.warnings = list(_doubts(profile))
        self._sql: SqlTable | None = None
        self._source: str | None = None
        try:
            self._sql = sql = SqlTable(view, NamedNode(profile.iri))
            self._source = sql.name_in_database() if sql.database else sql.source()
        except NoSql as refusal:
            self.warnings.append(f"{refusal}.")
        self._keys = list(self._find_keys())

    def described(self) -> ContextTable:
        profile, database = self._profile, self._sql.database if self._sql else None
        return ContextTable(
            iri=profile.iri,
            path=profile.path,
            alias=self.alias,
            description=profile.description or profile.title,
            rows=profile.rows,
            stewardship=profile.stewardship,
            matched=self._matched,
            engine=profile.format if database else self._source and "duckdb",
            database=database,
            source=self._source,
            keys=self._keys,
            columns=[self._column(column) for column in profile.columns[:_MOST_COLUMNS]],
        )

    def joined(self, step: Step, other: "_Table", counts: JoinCounts) -> ContextJoin | None:
        """State a join that starts at this table."""
        equalities = []
        for column, other_column in zip(step.columns, step.other_columns, strict=True):
            if not ((mine := self._side(column)) and (theirs := other._side(other_column))):
                return None
            equalities.append(condition(mine, theirs))
        on, cardinality = " AND ".join(equalities), counts.cardinality(step)
        if cardinality == "many-to-many":
            self._warn(f"{on} repeats the rows of both tables. Aggregate one of them first.")
        join = ContextJoin(
            table=self.alias,
            other_table=other.alias,
            condition=on,
            cardinality=cardinality,
            foreign_key=step.is_key,
            evidence=step.reason,
        )
        with suppress(NoEstimate):
            link = counts.link(step)
            rows, (kept, _) = estimate([link])
            join.kept, join.fan_out = round(kept / max(link[0].rows, 1), 4), round(rows / kept, 2) if kept else 0
            join.kept_is_upper_bound = is_upper_bound([link])
            if step.is_key and (lost := link[0].rows - round(kept)):
                share = f"{'at least' if join.kept_is_upper_bound else 'about'} {lost:,} of its {link[0].rows:,} rows"
                self._warn(f"{on} finds no partner for {share}. An inner join drops them.")
        return join

    def _warn(self, message: str) -> None:
        self.warnings += [message] * (message not in self.warnings)

    def _side(self, node: NamedNode) -> tuple[str, str, str] | None:
        column = self._columns.get(node.value)
        field = column and self._field(column)
        return (identifier(self.alias), *field) if field else None

    def _field(self, column: ColumnProfile) -> tuple[str, str] | None:
        if not (self._sql and self._source):
            return identifier(column.name), column.datatype or "string"
        try:
            return self._sql.key(NamedNode(column.iri))
        except NoSql as refusal:
            self._warn(f"{refusal}.")
            return None

    def _find_keys(self) -> Iterator[Key]:
        columns, rows = self._profile.columns, self._profile.rows or 0
        declared = [each.name for each in columns if self._view.text(NamedNode(each.iri), KG.primaryKey) == "true"]
        if declared:
            yield Key(declared, True)
        elif rows > 1:
            unique = (each for each in columns if each.distinct == rows and not each.nulls)
            yield from (Key([each.name], False) for each in unique if each.datatype not in _MEASURES)
            edges = composite_edges(self._view, NamedNode(self._profile.iri))
            for key in dict.fromkeys(edge.columns for edge in edges if not edge.outward):
                yield Key(list(map(self._view.label, key)), False)

    def _column(self, column: ColumnProfile) -> ContextColumn:
        field = self._field(column)
        return ContextColumn(
            name=column.name,
            sql=field[0] if field else None,
            datatype=column.datatype,
            description=column.description,
            unit=column.unit,
            domain=column.domain,
            terms=column.terms,
            nulls=column.nulls,
            distinct=column.distinct,
            minimum=column.minimum,
            maximum=column.maximum,
            values=[value for value, _ in column.frequent[:_MOST_VALUES]],
            personal=column.personal is not None,
        )


def _doubts(profile: DatasetProfile) -> Iterator[str]:
    """Yield what could make a query of a table wrong, or its result unfit to share."""
    if profile.deleted:
        yield "It has been deleted."
    if profile.stewardship.status == "deprecated":
        yield f"It is {profile.stewardship.standing}."
    if profile.newest_copy:
        yield f"It is an older copy of {profile.newest_copy}."
    if profile.older_copies:
        yield "It is the newest of several full copies. Adding the others would count rows twice."
    if profile.stale:
        yield "A run has written it since the last crawl, so its columns and figures may have changed."
    if profile.last_run and profile.last_run.status in ("failed", "aborted"):
        yield f"The last run that wrote it, {profile.last_run.name}, has the status {profile.last_run.status}."
    if profile.read_error:
        yield f"It could not be read in full: {profile.read_error}"
    yield from profile.ambiguities
    for test in profile.tests.results if profile.tests else ():
        if test.fails:
            yield f"The test {test.name} did not pass" + (f": {test.finding}." if test.finding else ".")
    for column in profile.columns:
        if column.personal:
            yield f"{column.name}: {column.personal.notice}."
    if len(profile.columns) > _MOST_COLUMNS:
        yield f"Only the first {_MOST_COLUMNS} of its {len(profile.columns):,} columns are listed."
