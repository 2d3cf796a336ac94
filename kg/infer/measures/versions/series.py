"""Compares each file whose name numbers or dates it with the one before it."""

import re
from collections.abc import Collection

from pyoxigraph import NamedNode

from kg.index.indexes import Indexes
from kg.index.series import SeriesIndex, SeriesMember
from kg.infer.measures.links import measured_links
from kg.infer.measures.versions.changes import shared_columns, state_of
from kg.infer.measures.versions.full_copies import RepetitionMeasure
from kg.infer.rejections import Switches, switched
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.terms import Statement, decimal
from kg.rdf.vocabulary import KG, PROV, RDF
from kg.store.graph.view import GraphView
from kg.values.dated_names import in_iso_form

_NUMBERED = re.compile(
    r"(?:(?<![a-z0-9])(?i:v|ver|version|rev|revision)|(?<=[a-z])V)[ _.-]?(\d{1,9}(?:[._]\d{1,3}(?!\d)){0,2})(?!\d)"
    r"(?P<branch>[^/#.]*)"
)
_DATED = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[_.-]?(0[1-9]|1[0-2])(?:[_.-]?(0[1-9]|[12]\d|3[01])"
    r"(?:[T_ -]?([0-2]\d)[:_.-]?([0-5]\d)(?:[:_.-]?([0-5]\d))?Z?)?)?)(?!\d)"
)
_DATED_FOLDERS = re.compile(
    r"(?<=/)(?:\w+=)?((?:19|20)\d\d)/(?:\w+=)?(0?[1-9]|1[0-2])(?:/(?:\w+=)?(0?[1-9]|[12]\d|3[01])"
    r"(?:/(?:\w+=)?([01]?\d|2[0-3]))?)?(?=/|$)"
)
_RANDOM = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{32})(?![0-9a-f])", re.I)
"""What an engine adds to a name, anew for each run."""
_EXTENSION = re.compile(r"(?:\.[A-Za-z]\w{0,7}){1,2}(?=#|$)")
_SEPARATORS = "_-. "
_SECOND = f"{2:09}"
_LEAST_OF_NARROWER, _LEAST_OF_WIDER = 1 / 4, 1 / 6
"""Half of what the built-in rule asks."""


def member_of(dataset: NamedNode) -> SeriesMember:
    """The version is in the file's name or its folder's; or, for a table in a database, in the table's."""
    place = _EXTENSION.sub("", decoded(dataset.value), count=1)
    start = place.rfind("/", 0, max(place.rfind("/"), 0)) + 1
    blanked = place[:start] + _RANDOM.sub("*", place[start:])
    if not _NUMBERED.search(place, start):
        blanked = blanked[:start] + in_iso_form(blanked[start:])
    dates = [mark for pattern in (_DATED, _DATED_FOLDERS) for mark in pattern.finditer(blanked)]
    # A date may also name the folder above, as in 2024-03-01/crm/customers.csv.
    dates = [mark for mark in dates if blanked.count("/", mark.end()) <= 2]
    numbers = list(_NUMBERED.finditer(place, start))
    marks = [*numbers, *(mark for mark in dates if mark.end() > start)] or dates
    if not marks:
        return _plain(dataset)
    mark = max(marks, key=lambda mark: (mark.end(), -mark.start()))
    numbered = mark.re is _NUMBERED
    parts = re.split(r"[._]", mark[1]) if numbered else filter(None, mark.groups())
    before, after = mark.string[: mark.start()], mark.string[mark.end() :]
    for other in () if numbered else sorted(dates, key=lambda each: -each.start()):
        if other.end() <= len(before) and other[1] == mark[1]:  # the folders repeat the date of the name
            before = before[: other.start()] + "*" + before[other.end() :]
    family = f"{before.rstrip(_SEPARATORS)}\n{'v' if numbered else 'date'}\n{after}"
    branch = mark["branch"].strip(_SEPARATORS) if numbered else ""
    return SeriesMember(dataset.value, family, branch, ".".join(f"{int(part):09}" for part in parts))


def _plain(dataset: NamedNode) -> SeriesMember:
    return SeriesMember(dataset.value, f"{_EXTENSION.sub('', decoded(dataset.value), count=1)}\nv\n", "", "")


def is_dated(dataset: NamedNode) -> bool:
    return "\ndate\n" in member_of(dataset).family


def measure_series(view: GraphView, delta: Delta, indexes: Indexes) -> Change:
    """Write how far each file agrees with the one before it, for the rules `version-series` and `full-copy`."""
    touched = delta.subjects_with(
        KG.current, KG.column, KG.seriesLink, KG.arrivesAs, KG.catalog, PROV.invalidatedAtTime
    )
    counted = map(iris.owner_of, delta.subjects_with(KG.rowCount))  # partitions have rows too, and are in no series
    touched |= {*(each for each in counted if view.has(each, KG.current)), *switched(delta, "versions")}
    change, index = Change(), indexes.series
    if not touched:
        return change
    members, switches = list(map(member_of, touched)), Switches(view)
    numbered = {member for member in members if member.rank}
    index.replace(nodes := [NamedNode(member.dataset) for member in numbered], series_rows(view, nodes))
    plain = [_plain(each) for each in touched]  # `sales.csv` may come before `sales_v2.csv`
    following, repeats = index.followers([*numbered, *plain]), RepetitionMeasure(view, indexes.contents)
    following |= index.followers([each for each in following - numbered if is_dated(NamedNode(each.dataset))])
    for member in sorted(numbered | following):
        dataset, wanted = NamedNode(member.dataset), set[Statement]()
        previous = NamedNode(found) if (found := index.predecessor(member)) else _unnumbered(member)
        if previous and previous != dataset and all(_counts(view, switches, each) for each in (previous, dataset)):
            wanted = _evidence(view, previous, dataset)
            if is_dated(dataset):
                wanted |= repeats.evidence(previous, dataset) if wanted else set()
                wanted |= _bypass(view, index, repeats, previous, dataset)
        change.replace(Origin.MEASURED, measured_links(view, dataset, KG.seriesLink), wanted)
    return change


def series_rows(view: GraphView, nodes: Collection[NamedNode]) -> list[SeriesMember]:
    switches = Switches(view)
    rows = [member for node in nodes if _counts(view, switches, node) and (member := member_of(node)).rank]
    deleted = (node for node in nodes if view.has(node, PROV.invalidatedAtTime) and not view.has(node, KG.current))
    return rows + [_among_deleted(node) for node in deleted if is_dated(node)]


def last_deleted(index: SeriesIndex, dataset: NamedNode) -> NamedNode | None:
    """Find the last of the deleted files that a dated one would follow."""
    return NamedNode(found) if (found := index.predecessor(_among_deleted(dataset))) else None


def _among_deleted(dataset: NamedNode) -> SeriesMember:
    member = member_of(dataset)
    return member._replace(family=f"deleted\n{member.family}")


def _counts(view: GraphView, switches: Switches, dataset: NamedNode) -> bool:
    return view.has(dataset, KG.current) and switches.is_on("versions", dataset)


def _evidence(view: GraphView, old: NamedNode, new: NamedNode) -> set[Statement]:
    of_narrower, of_wider = shared_columns(*(state_of(view, view.nodes(each, KG.current)[0]) for each in (old, new)))
    if of_narrower < _LEAST_OF_NARROWER or of_wider < _LEAST_OF_WIDER:
        return set()
    link = iris.link(new, "series", old)
    figures = {(link, KG.share, decimal(of_narrower)), (link, KG.score, decimal(of_wider))}
    return {(new, KG.seriesLink, link), (link, RDF.type, KG.SeriesLink), (link, KG.target, old), *figures}


def _bypass(
    view: GraphView, index: SeriesIndex, repeats: RepetitionMeasure, previous: NamedNode, new: NamedNode
) -> set[Statement]:
    """Compare a file with the last but one, if the last went wrong: one bad day must not end a run of copies."""
    found = index.predecessor(member_of(previous))
    if not found or not repeats.is_faulty(previous, old := NamedNode(found)) or not _evidence(view, old, new):
        return set()
    link, figures = iris.link(new, "series", old), repeats.evidence(old, new)
    ends = {(new, KG.seriesLink, link), (link, KG.target, old), (link, KG.passesOver, previous)}
    return figures and {(link, RDF.type, KG.SeriesLink), *ends, *figures}


def _unnumbered(member: SeriesMember) -> NamedNode | None:
    """Return `sales.csv` for `sales_v2.csv`. Beside `sales_v1.csv` it is more likely the latest, and is left alone."""
    folder, _, name = member.dataset.rpartition("/")
    if member.rank < _SECOND or not member.family.endswith("\nv\n") or not (mark := _NUMBERED.search(name)):
        return None
    try:
        return NamedNode(f"{folder}/{name[: mark.start()].rstrip(_SEPARATORS)}{name[mark.end() :]}")
    except ValueError:
        return None
