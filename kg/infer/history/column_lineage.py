"""Keeps what each job has said of a Dataset's columns over time. The newest account is current, and the rest history.

An account takes the place of its job's last when its run completes. Until then, or if it fails, both hold.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import NamedTuple

from msgspec import Struct, field
from pyoxigraph import Literal, NamedNode

from kg.infer.history.columns import ColumnNames, spelt_as
from kg.infer.history.feeds import COLUMN_LINKS
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.terms import moment_at
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.editor import Editor
from kg.store.graph.feeds import feeds_at
from kg.store.graph.forwarding import Forwarding
from kg.store.graph.records import column_reports_key, read_record
from kg.store.graph.view import GraphView
from kg.values.caching import cached_method

PUSHED = Origin.PUSHED
THE_DATASET = ""
"""The teller of what no job says. It speaks for all jobs, until one of them speaks again."""
_UNFINISHED_KEPT = 32
_Fact = tuple[NamedNode, NamedNode, NamedNode]
_Period = tuple[float, float]


class ColumnLink(NamedTuple):
    column: str
    """Empty for every column of the Dataset."""
    link: str
    """Empty for a column that is said to come from no other."""
    source: str
    source_column: str


class Account(Struct, order=True, array_like=True):
    time: float
    told: float
    teller: str
    links: int
    """A place in `_Reports.links`."""
    run: str = ""
    """The run, until it completes."""


class _Reports(Struct):
    links: list[list[ColumnLink]] = field(default_factory=list)
    accounts: list[Account] = field(default_factory=list)


def direct_links(column: str, source: NamedNode, source_column: str, shows: bool | None) -> list[ColumnLink]:
    """Link a column to one that it is computed from. `shows` tells whether it copies the values, if that is known."""
    links = (KG.upstreamColumn, *(() if shows is None else [KG.copies if shows else KG.summarises]))
    return [ColumnLink(column, link.value, source.value, source_column) for link in links]


def indirect_link(column: str | None, source: NamedNode, source_column: str) -> ColumnLink:
    return ColumnLink(column or "", KG.influencedBy.value, source.value, source_column)


def constant(column: str) -> ColumnLink:
    return ColumnLink(column, "", "", "")


def unreported_columns(view: GraphView, dataset: NamedNode) -> set[NamedNode]:
    """Find the columns of which jobs have said nothing, though they have reported the lineage of others."""
    bare = [each for each in view.nodes(dataset, KG.column) if not any(view.has(each, link) for link in COLUMN_LINKS)]
    reports = _stored(partial(read_record, view.unrestricted()), view.forwarding(), dataset) if bare else _Reports()
    current = [link for link, periods in _periods(reports).items() if periods[-1][1] == math.inf]
    constants = {spelt_as(link.column) for link in current if not link.link}
    return {each for each in bare if current and spelt_as(iris.column_name(each) or "") not in constants}


def _stored(
    read: Callable[[NamedNode, type[_Reports]], _Reports | None], forwarding: Forwarding, dataset: NamedNode
) -> _Reports:
    names = (dataset, *map(NamedNode, forwarding.former_names(dataset.value)))
    return next(filter(None, (read(column_reports_key(name), _Reports) for name in names)), _Reports())


class ColumnLineage:
    def __init__(self, editor: Editor, dataset: NamedNode) -> None:
        self._editor, self._dataset = editor, dataset
        self._reports = _stored(editor.record, editor.forwarding, dataset)
        self._names, self._meant = cache(partial(ColumnNames, editor)), cached_method(self._dataset_at)

    @property
    def is_told(self) -> bool:
        return bool(self._reports.accounts)

    def adopt(self, teller: str) -> None:
        """Take the links that the Dataset has, with no record of who told of them, for a teller's first account."""
        editor = self._editor
        links = [
            ColumnLink(iris.column_name(column) or "", link.value, iris.owner_of(source).value, name)
            for column in editor.nodes(self._dataset, KG.column)
            for _, link, source in editor.claimed(PUSHED, column, *COLUMN_LINKS)
            if isinstance(source, NamedNode) and (name := iris.column_name(source))
        ]
        if links:
            self.tell(teller, links, 0, 0)

    def tell(
        self, teller: str, links: Iterable[ColumnLink], time: float, told: float, run: str = "", adds: bool = False
    ) -> None:
        """Take in an account that holds from `time`, and was given at `told`. Name the run if it has not completed.

        One that its run has already followed with another is dropped, unless it `adds` to that.
        """
        reports, before, links = self._reports, _periods(self._reports), sorted(set(links))
        same = [a for a in reports.accounts if (a.teller, a.run) == (teller, run) and (run or a.time == time)]
        if later := max((account for account in same if account.told > told), default=None):
            if not adds:
                return
            links, time, told = sorted({*links, *reports.links[later.links]}), later.time, later.told
        if links not in reports.links:
            reports.links.append(links)
        new = Account(time, told, teller, reports.links.index(links), run)
        self._store([new, *(account for account in reports.accounts if account not in same)], before)

    def complete(self, run: str, end: float) -> None:
        """Let the accounts of a run take the place of those before."""
        accounts = self._reports.accounts
        if any(account.run == run for account in accounts):
            done = [Account(max(end, a.told), a.told, a.teller, a.links) if a.run == run else a for a in accounts]
            self._store(done, _periods(self._reports))

    def _store(self, accounts: list[Account], before: dict[ColumnLink, list[_Period]]) -> None:
        """Keep only the first and last of equal accounts in a row, so that the record grows with changes, not runs."""
        unfinished = sorted(account for account in accounts if account.run)
        newest = {(account.teller, account.links): account for account in unfinished}
        kept = [a for a in unfinished[:-_UNFINISHED_KEPT] if newest[a.teller, a.links] is a]
        kept += unfinished[-_UNFINISHED_KEPT:]
        rows = defaultdict[str, list[Account]](list)
        for account in sorted(account for account in accounts if not account.run):
            row = rows[account.teller]
            if len(row) > 1 and row[-2].links == row[-1].links == account.links:
                row.pop()
            row.append(account)
        self._reports.accounts = sorted([*kept, *(account for row in rows.values() for account in row)])
        self._editor.change.records[column_reports_key(self._dataset)] = self._reports
        self._write(before, _periods(self._reports))

    def _write(self, before: dict[ColumnLink, list[_Period]], after: dict[ColumnLink, list[_Period]]) -> None:
        editor, facts = self._editor, defaultdict[_Fact, list[_Period]](list)
        for link, periods in after.items():
            for fact in self._facts(link):
                facts[fact] = _joined([*facts[fact], *periods])
        current = [fact for fact, periods in facts.items() if periods[-1][1] == math.inf]
        if before != after:
            had = {fact for link in before for fact in self._facts(link, in_pairs=False)}
            editor.withdraw(had.difference(current))
            for column in {fact[0] for fact in (*had, *facts)}:
                for node in editor.nodes(column, KG.linkPeriod, PUSHED):
                    editor.erase(node, [PUSHED])
                editor.put(PUSHED, column, KG.linkPeriod)
            for fact, periods in facts.items():
                if fact[1] in (KG.upstreamColumn, KG.influencedBy) and periods != [(-math.inf, math.inf)]:
                    self._write_periods(fact, periods)
        editor.replace(PUSHED, (), current)

    def _write_periods(self, fact: _Fact, periods: list[_Period]) -> None:
        editor, (column, link, source) = self._editor, fact
        for number, period in enumerate(periods, 1):
            node = iris.link(column, f"{link.value.removeprefix(KG.IRI)}.{number}", source)
            editor.add(PUSHED, column, KG.linkPeriod, node)
            editor.add(PUSHED, node, RDF.type, KG.LinkPeriod)
            editor.add(PUSHED, node, KG.target, source)
            editor.add(PUSHED, node, KG.indirect, Literal(True) if link == KG.influencedBy else None)
            for predicate, time in zip((KG.since, KG.until), period, strict=True):
                if math.isfinite(time):
                    editor.add(PUSHED, node, predicate, moment_at(time))

    def _facts(self, link: ColumnLink, in_pairs: bool = True) -> Iterator[_Fact]:
        """Yield a link between the columns that it means. Of two nested fields, leaves of one name go together."""
        if not link.link:
            return
        dataset, source = self._dataset, self._meant(link.source)
        theirs = self._names(source).find(link.source_column)
        leaves = {spelt_as(name).removeprefix(spelt_as(link.source_column)): name for name in theirs}
        for name in self._names(dataset).find(link.column) if link.column else [""]:
            leaf = spelt_as(name).removeprefix(spelt_as(link.column))
            for other in (
                [leaves[leaf]] if in_pairs and leaf in leaves and link.link != KG.influencedBy.value else theirs
            ):
                if (dataset, name) != (source, other):
                    subject = iris.column(dataset, name) if name else dataset
                    yield subject, NamedNode(link.link), iris.column(source, other)

    def _dataset_at(self, location: str) -> NamedNode:
        """Follow a source that has since moved, or turned out to be a part or another name."""
        editor = self._editor
        node = editor.forwarding.node(NamedNode(location))
        if KG.Dataset in editor.values(node, RDF.type) and not editor.values(node, KG.foldedInto):
            return node
        return next(iter(feeds_at(editor.before, node) or editor.subjects(KG.alias, node)), node)


def _periods(reports: _Reports) -> dict[ColumnLink, list[_Period]]:
    """Work out when each link held. Those of the first account held from the beginning."""
    accounts, periods = reports.accounts, defaultdict(list)
    ends, anyone = dict[str, float](), math.inf
    for account in reversed(accounts):
        teller = account.teller
        end = anyone if teller == THE_DATASET else min(ends.get(each, math.inf) for each in (teller, THE_DATASET))
        for link in reports.links[account.links] if end > account.time else ():
            periods[link].append((-math.inf if account.time == accounts[0].time else account.time, end))
        if not account.run:
            ends[teller] = anyone = account.time
    return {link: _joined(found) for link, found in periods.items()}


def _joined(periods: list[_Period]) -> list[_Period]:
    joined: list[_Period] = []
    for start, end in sorted(periods):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined
