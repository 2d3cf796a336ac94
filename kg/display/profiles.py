"""Lays out the profile of a Dataset or of a group."""

import re
from collections.abc import Iterator, Sequence

from kg.api.blocks import Block, Facts, Grid, Histogram, Paragraph, blocks_of
from kg.api.profile import ColumnProfile, DatasetProfile, GroupProfile, Notes, Version, VersionEntry
from kg.model.plain_text import clipped
from kg.rdf.terms import short
from kg.values.amounts import counted, in_bytes, rounded

_LISTED = 20
_PREVIEWED = 8
_STALE = "a run has written a later version; these facts are of the last one crawled"


@blocks_of.register
def _dataset(profile: DatasetProfile) -> Iterator[Block]:
    yield Paragraph(profile.path or profile.name, is_heading=True)
    yield Facts(_facts(profile))
    if profile.columns:
        header = ("column", "type", "domain", "nulls", "distinct", "min", "max", "spread", "frequent")
        yield Grid(header, list(map(_row, profile.columns)))
    if graph := profile.graph:
        yield from _list(("class", "entities"), [(short(iri), count) for iri, count in graph.classes])
        yield from _list(("property", "triples"), [(short(iri), count) for iri, count in graph.properties])
        yield from _list(("vocabulary",), [(iri,) for iri in graph.vocabularies])
    if numbers := [each for each in profile.columns if each.mean is not None]:
        yield Grid(("column", "mean", "deviation", "quartiles"), list(map(_spread_row, numbers)))
    if personal := [
        (each.name, each.personal.notice, each.personal.reason) for each in profile.columns if each.personal
    ]:
        yield Grid(("column", "privacy", "reason"), personal)
        yield Paragraph("If one is not personal, clear it with: kg tag DATASET --column NAME --not-personal")
    arrays = [(each.name, each.unit, each.dimensions) for each in profile.columns if each.unit or each.dimensions]
    yield from _list(("column", "unit", "dimensions"), arrays)
    notes = [(column.name, *note) for column in profile.columns for note in _notes(column) if note[1]]
    yield from _list(("column", "note", "value"), notes)
    if profile.tests:
        tests = [(t.name, t.column, t.outcome, t.severity, t.finding) for t in profile.tests.results]
        yield Grid(("test", "column", "result", "severity", "finding"), tests)
    if (preview := profile.preview) and preview.rows:
        hidden = len(profile.columns) - len(preview.columns[:_PREVIEWED])
        yield Paragraph(f"preview, without {counted(hidden, 'column')}" if hidden > 0 else "preview", is_heading=True)
        yield Grid(preview.columns[:_PREVIEWED], [[clipped(c, 24) for c in row[:_PREVIEWED]] for row in preview.rows])
    yield from _list(("part", "rows"), [(part.name, part.rows) for part in profile.parts])
    names = {each.iri: each.number or each.iri.rpartition("=")[2] for each in profile.versions}
    if len(profile.versions) > 1:
        rows = [
            (names[v.iri], v.modified, in_bytes(v.size), v.rows, failure_mark(v) or "; ".join(v.changes))
            for v in profile.versions
        ]
        yield from _list(("version", "modified", "size", "rows", "changes"), rows)
    made = [
        (names[v.iri], "  " * (r.depth - 1) + r.name, r.transformation, "on demand" if r.on_demand else r.location)
        for v in profile.versions
        for r in v.representations
    ]
    yield from _list(("version", "representation", "transformation", "where"), made)
    if links := list(_links(profile)):
        yield Grid(("link", "dataset", "score", "on", "origin"), links)
    if profile.more:
        yield Paragraph(f"there are more {', '.join(profile.more)} than are listed")


def _links(profile: DatasetProfile) -> Iterator[tuple[object, ...]]:
    for kind, neighbours in (
        ("made from", profile.upstream),
        ("feeds", profile.downstream),
        ("duplicate", profile.duplicates),
        ("similar", profile.similar),
    ):
        yield from ((kind, each.name, each.score, None, each.origin) for each in neighbours)
    for join in profile.joins:
        kind = "references" if join.foreign_key else "referenced by" if join.referenced else "joins"
        yield kind, join.name, join.score, f"{join.column} = {join.other_column}", join.origin


@blocks_of.register
def _group(profile: GroupProfile) -> Iterator[Block]:
    yield Paragraph(f"{profile.by} {profile.value}: {counted(profile.datasets, 'dataset')}", is_heading=True)
    yield Facts(
        [
            ("size", in_bytes(profile.size)),
            ("rows", f"{profile.rows:,}"),
            ("formats", ", ".join(f"{name} ({count:,})" for name, count in profile.formats)),
            ("modified", profile.oldest and f"{profile.oldest} to {profile.newest}"),
            ("shares", "estimated from a sample" if profile.sampled else None),
        ]
    )
    for kind, traits in (("attribute", profile.attributes), ("domain", profile.domains), ("tag", profile.tags)):
        name = _local if kind == "domain" else str
        rows = [(name(each.name), f"{each.share:.0%}", f"{each.elsewhere:.0%}") for each in traits]
        yield from _list((kind, "in the group", "elsewhere"), rows)
    yield from _list(("member",), [(member.path or member.iri,) for member in profile.members])
    if profile.datasets > len(profile.members):
        yield Paragraph(f"and {profile.datasets - len(profile.members):,} more")


def _inherited(text: str | None, source: str | None) -> str | None:
    return f"{text} (from {source})" if source else text


def _facts(profile: DatasetProfile) -> list[tuple[str, object]]:
    kind = (profile.format, profile.compression, profile.category, profile.structure)
    run, held = profile.last_run, profile.stewardship
    return [
        ("IRI", profile.iri),
        ("note", _STALE if profile.stale else None),
        ("title", profile.title),
        *_notes(profile),
        ("status", _inherited(held.standing, held.status_from)),
        ("owners", _inherited(", ".join(map(str, held.owners)), held.owners_from)),
        ("creators", ", ".join(profile.creators)),
        ("licence", ", ".join(profile.licenses)),
        *(("describes", iri) for iri in profile.describes),
        *(("described by", iri) for iri in profile.described_by),
        ("deleted", profile.deleted),
        ("newest copy", profile.newest_copy),
        ("older copies", f"{profile.older_copies:,}; `kg versions` lists them" if profile.older_copies else None),
        ("part of", profile.part_of),
        ("catalog", profile.catalog),
        ("area", profile.area),
        ("projects", ", ".join(profile.projects)),
        ("object type", profile.object_type),
        ("format", ", ".join(filter(None, kind))),
        ("size", in_bytes(profile.size)),
        ("rows", None if profile.rows is None else f"{profile.rows:,}"),
        ("triples", profile.graph and f"{profile.graph.triples:,}"),
        ("classes", profile.graph and profile.graph.class_count),
        ("properties", profile.graph and profile.graph.property_count),
        ("document shapes", profile.shapes or None),
        ("CRS", clipped(profile.crs, 100)),
        ("bounding box", profile.bounding_box),
        ("modified", profile.modified),
        ("checksum", profile.checksum),
        ("versions", profile.version_count),
        ("representations", profile.representation_count or None),
        ("total size", in_bytes(profile.total_size) if profile.total_size != profile.size else None),
        ("last run", run and ", ".join(filter(None, (run.name, run.status, run.ended or run.started, run.error)))),
        *(("parameter", f"{key} = {clipped(value, 200)}") for key, value in (run.parameters if run else {}).items()),
        *(("measure", f"{key} = {clipped(value, 200)}") for key, value in (run.measures if run else {}).items()),
        ("quality", None if profile.quality is None else f"{profile.quality:g}"),
        ("tests", profile.tests and profile.tests.summary),
        ("words", ", ".join(f"{word} ({count:,})" for word, count in profile.words[:12])),
        ("excerpt", clipped(profile.excerpt, 300)),
        ("unreadable", profile.read_error),
        *(("assumed", text) for text in profile.assumptions),
        *(("ambiguous", text) for text in profile.ambiguities),
    ]


def _notes(notes: Notes) -> list[tuple[str, object]]:
    return [
        ("description", notes.description),
        ("keywords", ", ".join(notes.keywords)),
        *(("facet", f"{key} = {value}") for key, value in notes.facets),
        *(("term", term) for term in notes.terms),
    ]


def _row(column: ColumnProfile) -> tuple[object, ...]:
    frequent = ", ".join(f"{clipped(value, 16)} ({count:,})" for value, count in column.frequent[:3])
    bounds = clipped(column.minimum, 25), clipped(column.maximum, 25)
    domain = column.domain and _local(column.domain)
    histogram = Histogram(column.histogram, column.minimum, column.maximum) if column.histogram else None
    return column.name, column.datatype, domain, column.nulls, column.distinct, *bounds, histogram, frequent


def _spread_row(column: ColumnProfile) -> tuple[object, ...]:
    quartiles = "; ".join(map(rounded, column.quartiles)) + " (estimated)" * column.quartiles_estimated
    return column.name, rounded(column.mean), rounded(column.deviation), quartiles


def _local(iri: str) -> str:
    return re.split("[/#:]", iri)[-1]


def failure_mark(version: Version | VersionEntry) -> str:
    return f"{version.status} run" if version.status in ("failed", "aborted") else ""


def _list(header: tuple[str, ...], rows: Sequence[tuple[object, ...]]) -> Iterator[Block]:
    if rows:
        yield Grid(header, rows[:_LISTED])
    if len(rows) > _LISTED:
        yield Paragraph(f"and {len(rows) - _LISTED:,} more; --json, or the record in Python, lists them")
