"""Links files whose names number or date them, each to the one before it."""

import re
import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.infer.measures.versions.changes import schemas_agree, state_of
from kg.infer.rejections import reconsidered
from kg.infer.switches import Switches, switched
from kg.model.change import Change, Claim, Delta, Origin
from kg.rdf.locations import decoded
from kg.rdf.vocabulary import DCAT, KG
from kg.store.graph.view import GraphView

_NUMBERED = re.compile(
    r"(?:(?<![a-z0-9])(?i:v|ver|version|rev|revision)|(?<=[a-z])V)[ _.-]?(\d{1,9}(?:[._]\d{1,3}(?!\d)){0,2})(?!\d)"
    r"(?P<branch>[^/#.]*)"
)
_DATED = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[_.-]?(0[1-9]|1[0-2])(?:[_.-]?(0[1-9]|[12]\d|3[01])"
    r"(?:[T_ -]?([0-2]\d)[:_.-]?([0-5]\d)(?:[:_.-]?([0-5]\d))?Z?)?)?)(?!\d)"
)
_EXTENSION = re.compile(r"(?:\.[A-Za-z]\w{0,7}){1,2}(?=#|$)")
_SEPARATORS = "_-. "
_SECOND = f"{2:09}"


class Member(NamedTuple):
    family: str
    branch: str
    rank: str
    """Sorts as the versions do. It is empty for a name without a version, such as `sales` beside `sales_v2`."""
    dataset: str


def member_of(dataset: NamedNode) -> Member:
    """The version is in the file's name or its folder's; or, for a table in a database, in the table's."""
    place = _EXTENSION.sub("", decoded(dataset.value), count=1)
    start = place.rfind("/", 0, max(place.rfind("/"), 0)) + 1
    marks = [*_NUMBERED.finditer(place, start), *_DATED.finditer(place, start)]
    if not marks:
        return Member(f"{place}\nv\n", "", "", dataset.value)
    mark = max(marks, key=lambda mark: (mark.end(), -mark.start()))
    numbered = mark.re is _NUMBERED
    parts = re.split(r"[._]", mark[1]) if numbered else filter(None, mark.groups())
    family = f"{place[: mark.start()].rstrip(_SEPARATORS)}\n{'v' if numbered else 'date'}\n{place[mark.end() :]}"
    branch = mark["branch"].strip(_SEPARATORS) if numbered else ""
    return Member(family, branch, ".".join(f"{int(part):09}" for part in parts), dataset.value)


def link_series(view: GraphView, delta: Delta) -> Change:
    touched = {subject for subject, _, _ in delta.changed_with(KG.current, KG.column)}
    touched |= {subject for subject, predicate, _ in reconsidered(delta) if predicate == DCAT.previousVersion}
    touched |= switched(delta, "versions")
    change = Change()
    if not touched:
        return change
    switches = Switches(view)

    def counts(dataset: NamedNode) -> bool:
        return view.has(dataset, KG.current) and switches.is_on("versions", dataset)

    members = [member_of(dataset) for dataset in touched]
    with view.store.sidecar.transaction() as sql:
        if not sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'series'").fetchone():
            _create(view, sql, switches)
        _record(sql, members, {m for m in members if m.rank and counts(NamedNode(m.dataset))})
        stale = {member for member in members if member.rank} | _followers(sql, members)
        earlier = {member: _before(sql, member) for member in stale}
    for member, before in earlier.items():
        dataset, wanted = NamedNode(member.dataset), set()
        if counts(dataset):
            previous = before or _unnumbered(member)
            if previous and counts(previous) and _agree(view, previous, dataset):
                wanted.add(previous)
        had = set(view.describe(dataset, Origin.INFERRED).nodes(DCAT.previousVersion))
        change.add += [Claim(Origin.INFERRED, (dataset, DCAT.previousVersion, each)) for each in wanted - had]
        change.remove += [Claim(Origin.INFERRED, (dataset, DCAT.previousVersion, each)) for each in had - wanted]
    return change


def _create(view: GraphView, sql: sqlite3.Connection, switches: Switches) -> None:
    """The table is derived from the graph, and is made again if it is missing."""
    sql.execute("BEGIN")
    sql.execute("CREATE TABLE series (family, branch, rank, dataset, PRIMARY KEY (family, branch, rank, dataset))")
    datasets = {quad.subject for quad in view.quads(None, KG.current)}
    members = [member_of(each) for each in datasets if isinstance(each, NamedNode) and switches.is_on("versions", each)]
    _record(sql, [], [member for member in members if member.rank])


def _record(sql: sqlite3.Connection, touched: list[Member], present: Collection[Member]) -> None:
    gone = [member for member in touched if member.rank]
    sql.executemany("DELETE FROM series WHERE (family, branch, rank, dataset) = (?, ?, ?, ?)", gone)
    sql.executemany("INSERT INTO series VALUES (?, ?, ?, ?)", present)


def _followers(sql: sqlite3.Connection, members: list[Member]) -> set[Member]:
    """Those whose predecessor may have changed: the next in a member's branch, and the first of each branch."""
    rows: set[tuple[str, str, str, str]] = set()
    for family in {member.family for member in members}:
        firsts = (
            "SELECT family, branch, MIN(rank), dataset FROM series WHERE family = ? AND branch > '' GROUP BY branch"
        )
        rows.update(sql.execute(firsts, (family,)))
    for family, branch, rank, _ in members:
        following = """SELECT * FROM series WHERE family = ?1 AND branch = ?2
            AND rank = (SELECT MIN(rank) FROM series WHERE family = ?1 AND branch = ?2 AND rank > ?3)"""
        rows.update(sql.execute(following, (family, branch, rank)))
    return {Member(*row) for row in rows}


def _before(sql: sqlite3.Connection, member: Member) -> NamedNode | None:
    """A branch starts from the main line's version with its number, or the last before that."""
    query = """SELECT dataset FROM series WHERE family = ? AND branch = ? AND rank {} ?
        ORDER BY rank DESC, dataset DESC LIMIT 1"""
    row = sql.execute(query.format("<"), member[:3]).fetchone()
    if row is None and member.branch:
        row = sql.execute(query.format("<="), (member.family, "", member.rank)).fetchone()
    return NamedNode(row[0]) if row else None


def _unnumbered(member: Member) -> NamedNode | None:
    """`sales.csv` for `sales_v2.csv`. Beside `sales_v1.csv` it is more likely the latest, and is left alone."""
    folder, _, name = member.dataset.rpartition("/")
    if member.rank < _SECOND or not member.family.endswith("\nv\n") or not (mark := _NUMBERED.search(name)):
        return None
    try:
        return NamedNode(f"{folder}/{name[: mark.start()].rstrip(_SEPARATORS)}{name[mark.end() :]}")
    except ValueError:
        return None


def _agree(view: GraphView, old: NamedNode, new: NamedNode) -> bool:
    return old != new and schemas_agree(*(state_of(view, view.nodes(each, KG.current)[0]) for each in (old, new)))
