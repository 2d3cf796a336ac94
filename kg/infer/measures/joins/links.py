"""Writes each column's best key as evidence, for the rules `join-containment` and `declared-key`."""

from collections import defaultdict
from dataclasses import replace

from pyoxigraph import Literal, NamedNode

from kg.index.indexes import Indexes
from kg.infer.measures.joins.composite import CompositeMatch, composite_keys
from kg.infer.measures.joins.composite_links import (
    composite_links,
    kept_composite_links,
    pairs_of,
    stored_composite_links,
)
from kg.infer.measures.joins.declared import declared_composite_keys, declared_keys
from kg.infer.measures.joins.measure import TRUSTED, JoinMatch, best_keys, compare
from kg.infer.measures.joins.search import JoinSearch
from kg.infer.measures.joins.tables import COLUMN_FACTS, Table, read_table
from kg.infer.measures.links import measured_links
from kg.infer.measures.versions.changes import is_measured
from kg.infer.measures.versions.full_copies import is_superseded
from kg.infer.rejections import is_rejected, reconsidered, switched
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.terms import Statement, decimal
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore

MEASURED, DECLARED = "containment", "declared"
_LEAST_SCORE = TRUSTED / 2
_MOST_FOREIGN_KEYS, _MOST_OTHERS = 16, 2


def measure_joins(view: GraphView, delta: Delta, indexes: Indexes) -> Change:
    change = Change()
    if not (touched := _touched(view, delta)):
        return change
    search = JoinSearch(indexes)
    any_declared, any_linked = view.has(None, KG.references), view.has(None, KG.joinLink)
    any_composite = view.has(None, KG.compositeKeyLink)
    lost: dict[NamedNode, list[NamedNode]] = defaultdict(list)
    for dataset, _, column in delta.removed_with(KG.column):
        if isinstance(column, NamedNode):
            lost[dataset].append(column)
    update = search.update(view, touched)
    stale = touched | set(map(NamedNode, update.affected))
    for dataset in touched if any_declared or (any_linked and not update.only_added) else ():
        for key in (*view.nodes(dataset, KG.column), *lost[dataset]):
            stale.update(map(iris.owner_of, (*view.subjects(KG.references, key), *view.subjects(KG.target, key))))
    for dataset in touched if any_composite and not update.only_added else ():
        links = view.subjects(KG.target, dataset)
        stale.update(source for link in links for source in view.subjects(KG.compositeKeyLink, link))
    for dataset in stale:
        columns = view.nodes(dataset, KG.column) if any_declared or any_linked else []
        declaring = columns if any_declared and not is_superseded(view, dataset) else []
        declared = declared_keys(view, declaring) if declaring else []
        wanted = {fact for column, key in declared for fact in _link(column, key, 1, DECLARED, foreign_key=True)}
        had = {fact for column in (*columns, *lost[dataset]) for fact in measured_links(view, column, KG.joinLink)}
        had |= stored_composite_links(view, dataset) if any_composite else set()
        composite: list[CompositeMatch] = []
        # A table that joined nothing, and has not changed, can only have found a key among the newcomers.
        only_updated = update.only_added and not had and dataset not in touched
        if table := search.table(dataset.value):
            taken = {column for column, _ in declared}
            kept = _kept(view, search, table, taken) if had else []
            kept_links = {link for _, link in kept}
            wanted |= {fact for fact in had if not kept_links.isdisjoint(fact)}
            taken |= {column for column, _ in kept}
            wanted |= kept_composite_links(view, search, table) if had and any_composite else set()
            single, composite = _all_keys(view, search, table, _LEAST_SCORE, only_updated)
            for match in _stored(single, taken):
                wanted.update(_link(match.column.node, match.other.node, match.score, MEASURED, match.foreign_key))
        wanted |= composite_links(dataset, declared_composite_keys(view, declaring) if declaring else [], composite)
        change.replace(Origin.MEASURED, had, wanted)
    search.close()
    return change


def measured_keys(view: GraphView, search: JoinSearch, table: Table, least: float) -> list[JoinMatch]:
    """Find the best key for each column, among the tables that the caller sees."""
    return _all_keys(view, search, table, least)[0]


def _all_keys(
    view: GraphView, search: JoinSearch, table: Table, least: float, only_updated: bool = False
) -> tuple[list[JoinMatch], list[CompositeMatch]]:
    holders = search.key_holders(table, only_updated)
    others = [other for other in holders if view.graphs is None or is_visible(view, other)]
    single = best_keys(table, others, lambda match: not is_refused(view, match.column.node, match.other.node), least)
    composite = composite_keys(table, others, _LEAST_SCORE)
    # A part of a key may be nearly unique, and yet does not name one row.
    parts = {pair for match in composite if match.score >= TRUSTED for pair in pairs_of(match)}
    single = [replace(m, foreign_key=False) if (m.column.node, m.other.node) in parts else m for m in single]
    return single, composite


def is_visible(view: GraphView, table: Table) -> bool:
    return is_measured(view, table.node, NamedNode(table.record.version))


def is_refused(view: GraphView, one: NamedNode, other: NamedNode) -> bool:
    return is_rejected(view, (one, KG.joinsWith, other)) or is_rejected(view, (other, KG.joinsWith, one))


def join_evidence(view: GraphView, contents: ContentStore, column: NamedNode, key: NamedNode) -> list[str]:
    """Say in words what was measured of a join."""
    if view.has(column, KG.references, key):
        return [f"{column} kg:references {key}"]
    tables = {owner: read_table(view, contents, owner) for owner in map(iris.owner_of, (column, key))}
    ends = [c for end in (column, key) if (t := tables[iris.owner_of(end)]) for c in t.columns if c.node == end]
    if len(ends) < 2 or (match := compare(ends[0], ends[1])) is None:
        return []
    mine, theirs = match.column.facts, match.other.facts
    return [
        f"{match.containment:.0%} of the {mine.distinct:,} distinct values of {column} lie in {key}",
        f"{key} is unique, with {theirs.distinct:,} values",
        f"the types are {mine.datatype} and {theirs.datatype}",
        match.reason,
        f"the score is {match.score}",
    ]


def _touched(view: GraphView, delta: Delta) -> set[NamedNode]:
    """Find the Datasets to read again."""
    datasets = delta.subjects_with(KG.column, KG.supersededBy)
    linked = {column for _, _, column in delta.added_with(KG.column)}
    structural = delta.subjects_with(KG.current, KG.rowCount, KG.references, KG.keyNumber)
    for subject in (structural | delta.subjects_with(*COLUMN_FACTS)) - linked:
        if (owner := iris.owner_of(subject)) not in datasets:
            # A position or a type is of no concern on anything but a column.
            datasets.update(view.subjects(KG.column, subject) or [owner] * (subject in structural))
    for column, predicate, key in reconsidered(delta):
        if predicate == KG.joinsWith and isinstance(key, NamedNode):
            datasets |= {iris.owner_of(column), iris.owner_of(key)}
    return datasets | switched(delta, "joins")


def _kept(
    view: GraphView, search: JoinSearch, table: Table, taken: set[NamedNode]
) -> list[tuple[NamedNode, NamedNode]]:
    """List the links that cannot be measured again, since an end is restored from an export and has no sketches."""
    return [
        (column.node, link)
        for column in table.columns
        if column.node not in taken
        for link in view.nodes(column.node, KG.joinLink)
        if (key := iris.link_target(link)) and view.text(link, KG.metric) == MEASURED
        if (other := search.table(iris.owner_of(key).value)) and (table.is_unread or other.is_unread)
        if any(each.node == key for each in other.keys) and not is_refused(view, column.node, key)
    ]


def _stored(matches: list[JoinMatch], taken: set[NamedNode]) -> list[JoinMatch]:
    matches = [match for match in matches if match.column.node not in taken]
    foreign = [match for match in matches if match.foreign_key]
    return foreign[:_MOST_FOREIGN_KEYS] + [match for match in matches if not match.foreign_key][:_MOST_OTHERS]


def _link(column: NamedNode, key: NamedNode, score: float, metric: str, foreign_key: bool) -> list[Statement]:
    link = iris.link(column, "join", key)
    return [
        (column, KG.joinLink, link),
        (link, RDF.type, KG.JoinLink),
        (link, KG.target, key),
        (link, KG.score, decimal(score)),
        (link, KG.metric, Literal(metric)),
        (link, KG.foreignKey, Literal(foreign_key)),
    ]
