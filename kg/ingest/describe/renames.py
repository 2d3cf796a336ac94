"""Lets notes follow a renamed column, and withholds what may be a personal column under a new name."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping

from msgspec.structs import replace
from pyoxigraph import NamedNode

from kg.api.crawling import FileReport, PartGroup
from kg.infer.measures.domains.personal import is_withheld
from kg.infer.measures.versions.moved_notes import pass_notes_on, redirect_links
from kg.ingest.describe import schemas
from kg.ingest.describe.builder import ChangeBuilder
from kg.model.change import Claim, Origin
from kg.model.domains import Fit, PersonalOverride
from kg.model.parts import decode_columns, without_values
from kg.model.preview import Preview
from kg.model.reading import Column, Table
from kg.rdf import iris
from kg.rdf.locations import ancestry
from kg.rdf.vocabulary import KG
from kg.store.graph.feeds import feeds_at
from kg.store.graph.view import GraphView
from kg.values.renaming import has_like_values, in_same_place, may_hold_values_of, respelt, shares_values
from kg.values.words import spelling_of

Beside = Callable[[str], list[str]]
"""Of a feed: the columns of the newest part that has a column, in order."""
_LINKS = (KG.references, KG.joinsWith, KG.upstreamColumn, KG.influencedBy, KG.copies, KG.summarises)
_VERSIONS_SEARCHED = 50


def follow_renames(
    builder: ChangeBuilder, dataset: NamedNode, last: NamedNode, table: Table, beside: Beside | None
) -> None:
    """Compare a table with its `last` readable version. A sure pair shares notes, and a doubtful one only secrecy."""
    stored, now = schemas.columns_of(builder, last), {column.name: column for column in table.columns}
    if not (come := [name for name in now if name not in stored]):
        return
    view, facts, spelt = builder.view, builder.extracted(last), {name.casefold(): name for name in stored}
    newest = [spelt.get(name.casefold(), name) for name, _ in decode_columns(facts.text(KG.newestColumns)) or ()]
    before = [name for name in newest if name in stored] or list(stored)
    layouts = _layouts(view, dataset, list(now), come, beside)
    after = {name: names for layout, own in layouts.items() for names in [set(layout)] for name in own}
    preview, sketches = Preview.parse(facts.text(KG.preview)) or Preview(), builder.sketches(last)
    for name, column in stored.items():
        column.sketch, column.first = sketches.get(name, b""), [] if beside else _cells(preview, name)
    same_rows = _begin_alike(stored, now)
    listed = set(before)

    pairs = respelt({old for layout in layouts for old in listed.difference(layout)}, come)
    pairs = {old: new for old, new in pairs.items() if old not in after[new]}
    unpaired = {layout: set(own) - set(pairs.values()) for layout, own in layouts.items()}
    alike = [
        (old, new)
        for layout, own in unpaired.items()
        for old, new in in_same_place(before, layout)
        if new in own and old not in pairs and stored[old].datatype == now[new].datatype
        if has_like_values(stored[old], now[new], same_rows)
    ]
    ends = Counter(end for pair in alike for end in pair)
    pairs |= {old: new for old, new in alike if ends[old] == ends[new] == 1}
    heirs = {iris.column(dataset, old): iris.column(dataset, new) for old, new in pairs.items()}
    inherit(builder, heirs, keeps_old=bool(beside))

    earlier, paired = _earlier_columns(builder, last) | stored, set(pairs.values())
    for old in (name for name in earlier if is_withheld(view, iris.column(dataset, name))):
        for new in (name for name in come if old not in after[name] and name not in (old, pairs.get(old))):
            is_open = old in listed and old not in pairs and new not in paired
            if (may_hold_values_of if is_open else shares_values)(now[new], earlier[old]):
                link = iris.column(dataset, new), KG.copies, iris.column(dataset, old)
                builder.change.add.append(Claim(Origin.EXTRACTED, link))


def _layouts(
    view: GraphView, dataset: NamedNode, names: list[str], come: list[str], beside: Beside | None
) -> dict[tuple[str, ...], list[str]]:
    """Group new columns by the columns that they stand among: the table's or, in a feed, those of a part."""
    if beside is None:
        return {tuple(names): come}
    parts, layouts = defaultdict(list), defaultdict[tuple[str, ...], list[str]](list)
    for name in come:
        parts[tuple(beside(name))].append(name)
    whole, keys = {name.casefold(): name for name in names}, view.values(dataset, KG.partitionKey)
    for part, own in parts.items():
        spelt = (*(whole.get(each.casefold(), each) for each in part), *(key.value for key in keys))
        layouts[spelt if part else tuple(names)] += own
    return layouts


def inherit(builder: ChangeBuilder, heirs: Mapping[NamedNode, NamedNode], *, keeps_old: bool = False) -> None:
    """Make some columns the heirs of others, which in a feed stay columns too."""
    if not heirs:
        return
    change = builder.change
    change.add += [Claim(Origin.EXTRACTED, (new, KG.renamedFrom, old)) for old, new in heirs.items()]
    pass_notes_on(builder.view, heirs, change)
    redirect_links(builder.view, heirs, change, _LINKS)
    for old in () if keeps_old else heirs:
        change.remove += [Claim(Origin.PUSHED, each) for each in builder.view.claimed(Origin.PUSHED, old, *_LINKS)]


def screen_group(view: GraphView, report: FileReport, overrides: Mapping[str, list[PersonalOverride]]) -> None:
    """Withhold what may be personal under a name that the reader did not know, before some parts' summary is kept."""
    if (group := report.group) is None:
        return
    feed = NamedNode(group.feed)
    known = {name: each for each in view.nodes(feed, KG.column) if (name := iris.column_name(each))}
    personal = [
        Column(name=name, datatype=schemas.datatype_of(view.describe(node)), distinct=1)
        for name, node in known.items()
        if is_withheld(view, node)
    ]
    ruled = set[str]()
    if overrides:  # the parts may have been Datasets, or parts of another feed
        places = {place for part in group.parts for place in ancestry(part.location)}
        places |= {each.value for each in feeds_at(view, NamedNode(group.parts[0].location))} - {group.feed}
        ruled = {spelling_of(each.column) for at in places for each in overrides.get(at, ()) if each.personal}
    for table in report.reading.tables if personal or ruled else ():
        if table.evidence is None or table.evidence.keep_personal:
            continue
        for column in (each for each in table.columns if each.name not in known):
            if spelling_of(column.name) in ruled or any(_suspects(column, personal, known, group)):
                column.withhold()
                table.evidence.columns[column.name] = replace(
                    table.evidence.columns.get(column.name, Fit()), withheld=True
                )
                for part in group.parts:
                    part.columns = without_values(part.columns, [column.name])


def _suspects(column: Column, personal: list[Column], known: Mapping[str, object], group: PartGroup) -> Iterator[bool]:
    """Say of each personal column whether a new one may stand in for it. A change of case makes no new column."""
    own, layouts = column.name.casefold(), [set(map(str.casefold, part.columns)) for part in group.parts]
    is_new = all(name.casefold() != own for name in known)
    for old in personal:
        is_missing = any(own in names and old.name.casefold() not in names for names in layouts)
        yield old.name.casefold() == own or (is_new and is_missing and may_hold_values_of(column, old))


def _cells(preview: Preview, name: str) -> list[str | None]:
    return [row[preview.columns.index(name)] for row in preview.rows] if name in preview.columns else []


def _begin_alike(old: Mapping[str, Column], new: Mapping[str, Column]) -> bool:
    """Tell whether the columns that both tables have show the same first rows."""
    cells = [pair for name in old.keys() & new.keys() for pair in zip(old[name].first, new[name].first, strict=False)]
    return bool(cells) and all(one == other for one, other in cells)


def _earlier_columns(builder: ChangeBuilder, last: NamedNode) -> dict[str, Column]:
    """Find the columns that went in the versions before."""
    distinct, version = {}, builder.extracted(last).node(KG.isVersionOf)
    for _ in range(_VERSIONS_SEARCHED):
        if version:
            facts = builder.extracted(version)
            distinct[facts.node(KG.schema)], version = version, facts.node(KG.isVersionOf)
    return {name: each for holder in distinct.values() for name, each in schemas.columns_of(builder, holder).items()}
