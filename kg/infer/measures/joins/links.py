"""Keeps each Dataset's best joins in the graph, and explains them."""

from collections import defaultdict
from collections.abc import Iterator, Set

from pyoxigraph import Literal, NamedNode

from kg.api.explanation import Explanation
from kg.infer.measures.joins.index import JoinIndex
from kg.infer.measures.joins.measure import Match, best_keys, compare
from kg.infer.measures.joins.tables import COLUMN_FACTS, Table, read_table
from kg.infer.measures.versions.changes import is_measured
from kg.infer.rejections import is_rejected, reconsidered
from kg.infer.switches import Switches, switched
from kg.model.change import Change, Claim, Delta, Origin
from kg.rdf import iris
from kg.rdf.terms import Statement, Term, canonical
from kg.rdf.vocabulary import KG, RDF, XSD
from kg.store.graph.view import GraphView

MEASURED, DECLARED = "containment", "declared"
_MOST_FOREIGN_KEYS, _MOST_OTHERS = 16, 2
_STRUCTURE = frozenset({KG.current, KG.column, KG.rowCount, KG.references})


def link_joins(view: GraphView, delta: Delta) -> Change:
    touched, fresh = _touched(view, delta)
    change = Change()
    if not touched:
        return change
    index, switches = JoinIndex(view, touched), Switches(view)
    tables = {
        dataset.value: read_table(view, dataset, fresh) if switches.is_on("joins", dataset) else None
        for dataset in touched
    }
    any_declared, any_linked = view.has(None, KG.references), view.has(None, KG.joinLink)
    lost: dict[NamedNode, list[NamedNode]] = defaultdict(list)
    for dataset, _, column in delta.removed_with(KG.column):
        if isinstance(column, NamedNode):
            lost[dataset].append(column)
    stale = set(map(NamedNode, index.update(tables)))
    if any_declared:
        keys = (column for dataset in touched for column in (*view.nodes(dataset, KG.column), *lost[dataset]))
        stale |= {iris.owner_of(column) for key in keys for column in view.subjects(KG.references, key)}
    for dataset in stale:
        columns = view.nodes(dataset, KG.column) if any_declared or any_linked else []
        declared = declared_keys(view, columns) if any_declared else []
        wanted = {fact for column, key in declared for fact in _link(column, key, 1, DECLARED, foreign_key=True)}
        had = set(_inferred(view, [*columns, *lost[dataset]])) if any_linked else set()
        # A table that joined nothing, and has not changed, can only have found a key among the newcomers.
        among = tables.keys() if index.only_added and not had and dataset not in touched else None
        if table := index.table(dataset.value):
            for match in _stored(measured_keys(view, index, table, among), {column for column, _ in declared}):
                wanted.update(_link(match.column.node, match.other.node, match.score, MEASURED, match.foreign_key))
        change.add += [Claim(Origin.INFERRED, fact) for fact in wanted - had]
        change.remove += [Claim(Origin.INFERRED, fact) for fact in had - wanted]
    return change


def declared_keys(view: GraphView, columns: list[NamedNode]) -> list[tuple[NamedNode, NamedNode]]:
    """Each of these columns that `kg:references` a column of today, with that column."""
    pairs = [(column, key) for column in columns for key in view.nodes(column, KG.references)]
    switches = Switches(view)
    return [
        (column, key)
        for column, key in pairs
        if view.has(None, KG.column, key)
        and switches.is_on("joins", column)
        and switches.is_on("joins", key)
        and not is_rejected(view, (column, KG.joinsWith, key))
    ]


def measured_keys(view: GraphView, index: JoinIndex, table: Table, among: Set[str] | None = None) -> list[Match]:
    """The best key for each column, among the tables that the caller sees."""
    others = [other for other in index.key_holders(table, among) if view.graphs is None or is_visible(view, other)]
    return best_keys(table, others, lambda match: not is_refused(view, match))


def is_visible(view: GraphView, table: Table) -> bool:
    return is_measured(view, table.node, NamedNode(table.record.version))


def is_refused(view: GraphView, match: Match) -> bool:
    one, other = match.column.node, match.other.node
    return is_rejected(view, (one, KG.joinsWith, other)) or is_rejected(view, (other, KG.joinsWith, one))


def explain(view: GraphView, statement: Statement) -> Explanation | None:
    column, predicate, key = statement
    if predicate == KG.joinLink and isinstance(key, NamedNode):
        key = iris.link_target(key) or key
    elif predicate != KG.joinsWith:
        owners = view.subjects(KG.joinLink, column)
        return explain(view, (owners[0], KG.joinLink, column)) if owners else None
    if not isinstance(key, NamedNode):
        return None
    if view.has(column, KG.references, key):
        summary = "A declared foreign key joins the key that it references."
        return Explanation(rule="declared-key", summary=summary, evidence=[f"{column} kg:references {key}"])
    tables = [read_table(view, iris.owner_of(end), {}) for end in (column, key)]
    if iris.owner_of(column) == iris.owner_of(key):
        tables[1] = tables[0]
    ends = [c for end, t in zip((column, key), tables, strict=True) if t for c in t.columns if c.node == end]
    if len(ends) < 2 or (match := compare(ends[0], ends[1])) is None:
        return None
    mine, theirs = match.column.facts, match.other.facts
    return Explanation(
        rule="join-containment",
        summary="A column joins the key that holds its values, where names, types and uniqueness rule out chance.",
        evidence=[
            f"{match.containment:.0%} of the {mine.distinct:,} distinct values of {column} lie in {key}",
            f"{key} is unique, with {theirs.distinct:,} values",
            f"the types are {mine.datatype} and {theirs.datatype}",
            match.reason,
            f"the score is {match.score}",
        ],
    )


def _touched(view: GraphView, delta: Delta) -> tuple[set[NamedNode], dict[NamedNode, dict[NamedNode, Term]]]:
    """The Datasets to read again, and what the Delta says of their columns."""
    fresh: dict[NamedNode, dict[NamedNode, Term]] = defaultdict(dict)
    for subject, predicate, value in delta.added_with(*COLUMN_FACTS):
        fresh[subject][predicate] = value
    datasets = {subject for subject, _, _ in delta.changed_with(KG.column)}
    known = {dataset.value for dataset in datasets}
    structural = {subject for subject, _, _ in delta.changed_with(*_STRUCTURE)}
    for subject in {*fresh, *structural, *(subject for subject, _, _ in delta.removed_with(*COLUMN_FACTS))}:
        if subject.value.partition("#column=")[0] not in known:
            # A label or a position is of no concern on anything but a column.
            owners = view.subjects(KG.column, subject)
            datasets.update(owners or ([iris.owner_of(subject)] if subject in structural else []))
    if datasets and view.has(None, KG.primaryKey):
        for column, facts in fresh.items():
            facts.update((KG.primaryKey, value) for value in view.values(column, KG.primaryKey))
    for column, predicate, key in reconsidered(delta):
        if predicate == KG.joinsWith and isinstance(key, NamedNode):
            datasets |= {iris.owner_of(column), iris.owner_of(key)}
    return datasets | switched(delta, "joins"), fresh


def _stored(matches: list[Match], declared: set[NamedNode]) -> list[Match]:
    matches = [match for match in matches if match.column.node not in declared]
    foreign = [match for match in matches if match.foreign_key]
    return foreign[:_MOST_FOREIGN_KEYS] + [match for match in matches if not match.foreign_key][:_MOST_OTHERS]


def _link(column: NamedNode, key: NamedNode, score: float, metric: str, foreign_key: bool) -> list[Statement]:
    link = iris.link(column, "join", key)
    return [
        (column, KG.joinsWith, key),
        (column, KG.joinLink, link),
        (link, RDF.type, KG.JoinLink),
        (link, KG.target, key),
        (link, KG.score, canonical(Literal(f"{score:.3f}", datatype=XSD.decimal))),
        (link, KG.metric, Literal(metric)),
        (link, KG.foreignKey, Literal(foreign_key)),
    ]


def _inferred(view: GraphView, columns: list[NamedNode]) -> Iterator[Statement]:
    for column in columns:
        for link in view.nodes(column, KG.joinLink):
            facts = [claim.statement for claim in view.claims(link) if claim.origin == Origin.INFERRED]
            if (link, RDF.type, KG.JoinLink) in facts and (key := iris.link_target(link)):
                yield from (*facts, (column, KG.joinLink, link), (column, KG.joinsWith, key))
