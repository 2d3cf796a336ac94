"""Compares each file whose name numbers or dates it with the one before it."""

import re
from collections.abc import Collection

from pyoxigraph import NamedNode

from kg.index.series import SeriesIndex, SeriesMember
from kg.infer.measures.links import measured_links
from kg.infer.measures.versions.changes import shared_columns, state_of
from kg.infer.rejections import Switches, switched
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.terms import Statement, decimal
from kg.rdf.vocabulary import KG, RDF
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
_LEAST_OF_NARROWER, _LEAST_OF_WIDER = 1 / 4, 1 / 6
"""Half of what the built-in rule asks."""


def member_of(dataset: NamedNode) -> SeriesMember:
    """The version is in the file's name or its folder's; or, for a table in a database, in the table's."""
    place = _EXTENSION.sub("", decoded(dataset.value), count=1)
    start = place.rfind("/", 0, max(place.rfind("/"), 0)) + 1
    marks = [*_NUMBERED.finditer(place, start), *_DATED.finditer(place, start)]
    if not marks:
        return SeriesMember(dataset.value, f"{place}\nv\n", "", "")
    mark = max(marks, key=lambda mark: (mark.end(), -mark.start()))
    numbered = mark.re is _NUMBERED
    parts = re.split(r"[._]", mark[1]) if numbered else filter(None, mark.groups())
    family = f"{place[: mark.start()].rstrip(_SEPARATORS)}\n{'v' if numbered else 'date'}\n{place[mark.end() :]}"
    branch = mark["branch"].strip(_SEPARATORS) if numbered else ""
    return SeriesMember(dataset.value, family, branch, ".".join(f"{int(part):09}" for part in parts))


def measure_series(view: GraphView, delta: Delta, index: SeriesIndex) -> Change:
    """Write how far each file agrees with the one before it, for the rule `version-series`."""
    touched = delta.subjects_with(KG.current, KG.column, KG.seriesLink) | switched(delta, "versions")
    change = Change()
    if not touched:
        return change
    members, switches = list(map(member_of, touched)), Switches(view)
    numbered = {member for member in members if member.rank}
    index.replace(nodes := [NamedNode(member.dataset) for member in numbered], series_rows(view, nodes))
    for member in numbered | index.followers(members):
        dataset, wanted = NamedNode(member.dataset), set[Statement]()
        previous = NamedNode(found) if (found := index.predecessor(member)) else _unnumbered(member)
        if previous and previous != dataset and all(_counts(view, switches, each) for each in (previous, dataset)):
            wanted = _evidence(view, previous, dataset)
        change.replace(Origin.MEASURED, measured_links(view, dataset, KG.seriesLink), wanted)
    return change


def series_rows(view: GraphView, nodes: Collection[NamedNode]) -> list[SeriesMember]:
    switches = Switches(view)
    return [member for node in nodes if _counts(view, switches, node) and (member := member_of(node)).rank]


def _counts(view: GraphView, switches: Switches, dataset: NamedNode) -> bool:
    return view.has(dataset, KG.current) and switches.is_on("versions", dataset)


def _evidence(view: GraphView, old: NamedNode, new: NamedNode) -> set[Statement]:
    of_narrower, of_wider = shared_columns(*(state_of(view, view.nodes(each, KG.current)[0]) for each in (old, new)))
    if of_narrower < _LEAST_OF_NARROWER or of_wider < _LEAST_OF_WIDER:
        return set()
    link = iris.link(new, "series", old)
    figures = {(link, KG.share, decimal(of_narrower)), (link, KG.score, decimal(of_wider))}
    return {(new, KG.seriesLink, link), (link, RDF.type, KG.SeriesLink), (link, KG.target, old), *figures}


def _unnumbered(member: SeriesMember) -> NamedNode | None:
    """Return `sales.csv` for `sales_v2.csv`. Beside `sales_v1.csv` it is more likely the latest, and is left alone."""
    folder, _, name = member.dataset.rpartition("/")
    if member.rank < _SECOND or not member.family.endswith("\nv\n") or not (mark := _NUMBERED.search(name)):
        return None
    try:
        return NamedNode(f"{folder}/{name[: mark.start()].rstrip(_SEPARATORS)}{name[mark.end() :]}")
    except ValueError:
        return None
