"""Writes the keys of several columns as evidence, for the rule `composite-key`, and explains them."""

import hashlib
from collections.abc import Iterable

from pyoxigraph import Literal, NamedNode

from kg.infer.measures.joins.composite import CompositeMatch, composite_keys
from kg.infer.measures.joins.declared import Pair
from kg.infer.measures.joins.search import JoinSearch
from kg.infer.measures.joins.tables import Table, read_table
from kg.infer.measures.links import measured_links
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.terms import Statement, decimal
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.values.row_hashes import KEY_ROWS, ROWS_OF_LARGE

_BY_ROWS, _BY_COLUMNS, _DECLARED = "row containment", "column containment", "declared"


def stored_composite_links(view: GraphView, dataset: NamedNode) -> set[Statement]:
    facts = measured_links(view, dataset, KG.compositeKeyLink)
    pairs = [pair for _, link, pair in facts if link == KG.columnPair and isinstance(pair, NamedNode)]
    return facts.union(*(view.claimed(Origin.MEASURED, pair) for pair in pairs))


def composite_links(dataset: NamedNode, declared: list[list[Pair]], matches: list[CompositeMatch]) -> set[Statement]:
    """Describe a Dataset's keys. A declared one replaces the guesses for its columns."""
    facts = {fact for pairs in declared for fact in _link(dataset, pairs, 1, _DECLARED)}
    for match in matches:
        columns = {column.node for column in match.columns}
        if all(len(columns.intersection(column for column, _ in pairs)) < 2 for pairs in declared):
            facts.update(_link(dataset, pairs_of(match), match.score, _BY_ROWS if match.compared else _BY_COLUMNS))
    return facts


def kept_composite_links(view: GraphView, search: JoinSearch, table: Table) -> set[Statement]:
    """Return the links that cannot be measured again, since an end is restored from an export and has no sketches."""
    facts: set[Statement] = set()
    for link in view.nodes(table.node, KG.compositeKeyLink):
        figures, target = view.describe(link, Origin.MEASURED), iris.link_target(link)
        other, metric = target and search.table(target.value), figures.text(KG.metric)
        if other and metric in (_BY_ROWS, _BY_COLUMNS) and (table.is_unread or other.is_unread):
            pairs, current = _stored_pairs(view, link), {column.node for column in (*table.columns, *other.columns)}
            if current.issuperset(end for pair in pairs for end in pair):
                facts.update(_link(table.node, pairs, float(figures.text(KG.score) or 0), str(metric)))
    return facts


def pairs_of(match: CompositeMatch) -> list[Pair]:
    return [(column.node, key.node) for column, key in zip(match.columns, match.keys, strict=True)]


def composite_evidence(view: GraphView, contents: ContentStore, dataset: NamedNode, link: NamedNode) -> list[str]:
    """Say in words what was measured of a key."""
    pairs, target = _stored_pairs(view, link), iris.link_target(link)
    if view.text(link, KG.metric) == _DECLARED:
        return [f"{column} kg:references {key}" for column, key in pairs]
    table, other = read_table(view, contents, dataset), target and read_table(view, contents, target)
    matches = composite_keys(table, [other], 0) if table and other else []
    if (match := next((each for each in matches if sorted(pairs_of(each), key=str) == pairs), None)) is None:
        return []
    columns, keys = (", ".join(each.facts.name for each in end) for end in (match.columns, match.keys))
    if match.compared:
        together = f"so do at least {match.containment:.0%} of {match.compared:,} combinations from the first rows"
    else:
        together = "rows could not be compared, so it is not known that the values occur there together"
    rows = match.other.record.rows
    seen = f"all {rows:,}" if rows <= KEY_ROWS else f"the first {ROWS_OF_LARGE:,} of {rows:,}"
    return [
        f"at least {match.containment:.0%} of the values of each of ({columns}) lie in ({keys}) of {target}",
        together,
        f"({keys}) is unique, or nearly so, in {seen} rows, and none of these columns is alone",
        f"the score is {view.text(link, KG.score)}",
    ]


def _stored_pairs(view: GraphView, link: NamedNode) -> list[Pair]:
    described = map(view.describe, view.nodes(link, KG.columnPair))
    ends = ((facts.node(KG.fromColumn), facts.node(KG.toColumn)) for facts in described)
    return sorted(((column, key) for column, key in ends if column and key), key=str)


def _link(dataset: NamedNode, pairs: list[Pair], score: float, metric: str) -> Iterable[Statement]:
    target = iris.owner_of(pairs[0][1])
    # Names alone make the digest, so that a rejection outlives a move.
    names = sorted((iris.column_name(column) or "", iris.column_name(key) or "") for column, key in pairs)
    link = iris.link(dataset, f"key-{hashlib.sha256(ascii(names).encode()).hexdigest()[:8]}", target)
    yield dataset, KG.compositeKeyLink, link
    yield link, RDF.type, KG.CompositeKeyLink
    yield link, KG.target, target
    yield link, KG.score, decimal(score)
    yield link, KG.metric, Literal(metric)
    for column, key in pairs:
        pair = iris.link(column, "pair", key)
        yield link, KG.columnPair, pair
        yield pair, RDF.type, KG.ColumnPair
        yield pair, KG.fromColumn, column
        yield pair, KG.toColumn, key
