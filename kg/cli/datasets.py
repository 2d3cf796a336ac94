"""`kg show`, `kg represent`, `kg partitions`, `kg versions` and `kg diff`."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import client, kg
from kg.cli.terminal import clipped, exit_if_json, print_facts, print_table, print_text, say
from kg.model.errors import NotFound
from kg.values.amounts import counted, in_bytes, rounded

if TYPE_CHECKING:
    from kg.api.profile import ColumnProfile, DatasetProfile, GroupProfile, Notes, Version, VersionEntry

_LISTED = 20
_PREVIEWED = 8
_BARS = " ▁▂▃▄▅▆▇█"
_STALE = "a run has written a later version; these facts are of the last one crawled"


@kg.command()
@click.argument("dataset")
@click.option("--group", metavar="BY", help="Describe a group instead: DATASET names a type, project, area, tag...")
def show(dataset: str, group: str | None, as_json: bool) -> None:
    """Describe a DATASET or a folder: an IRI, a file path, or a path under the crawled root."""
    from kg.api.profile import GroupProfile

    profile = client().show(dataset) if group is None else client().show_group(group, dataset)
    exit_if_json(profile, as_json)
    if isinstance(profile, GroupProfile):
        _print_group(profile)
    else:
        _print_dataset(profile)


@kg.command()
@click.argument("dataset")
@click.argument("name")
@click.option("--transformation", required=True, metavar="TEXT", help="How it is made.")
@click.option("--from", "made_from", metavar="NAME", help="The representation it is made from, if not the version.")
@click.option("--script", metavar="CODE", help="The code that makes it.")
@click.option("--location", metavar="PATH|URL", help="Where it is stored. Without one it is computed on demand.")
@click.option("--format", metavar="FORMAT", help="Its format.")
@click.option("--size", type=click.IntRange(min=0), help="Its bytes; by default those of a local file.")
def represent(dataset: str, name: str, transformation: str, **more: Any) -> None:
    """Record a representation of the current version of a DATASET, under a NAME."""
    pushed = client().represent(dataset, name, transformation, **more)
    for warning in pushed.warnings:
        say(f"warning: {warning}")
    say(f"recorded {name}" if pushed.added or pushed.removed else f"{name} was recorded already")


def _print_dataset(profile: "DatasetProfile") -> None:
    print_text(profile.path or profile.name)
    print_facts(_facts(profile))
    if profile.columns:
        print_text()
        header = ("column", "type", "domain", "nulls", "distinct", "min", "max", "spread", "frequent")
        print_table(header, map(_row, profile.columns))
    if numbers := [each for each in profile.columns if each.mean is not None]:
        print_text()
        print_table(("column", "mean", "deviation", "quartiles"), map(_spread_row, numbers))
    if personal := [
        (each.name, each.personal.notice, each.personal.reason) for each in profile.columns if each.personal
    ]:
        print_text()
        print_table(("column", "privacy", "reason"), personal)
        print_text("If one is not personal, clear it with: kg tag DATASET --column NAME --not-personal")
    arrays = [(each.name, each.unit, each.dimensions) for each in profile.columns if each.unit or each.dimensions]
    _print_list(("column", "unit", "dimensions"), arrays)
    notes = [(column.name, *note) for column in profile.columns for note in _notes(column) if note[1]]
    _print_list(("column", "note", "value"), notes)
    if profile.tests:
        print_text()
        tests = [(t.name, t.column, t.outcome, t.severity, t.finding) for t in profile.tests.results]
        print_table(("test", "column", "result", "severity", "finding"), tests)
    if (preview := profile.preview) and preview.rows:
        hidden = len(profile.columns) - len(preview.columns[:_PREVIEWED])
        print_text(f"\npreview, without {counted(hidden, 'column')}" if hidden > 0 else "\npreview")
        print_table(preview.columns[:_PREVIEWED], [[clipped(c, 24) for c in row[:_PREVIEWED]] for row in preview.rows])
    _print_list(("part", "rows"), [(part.name, part.rows) for part in profile.parts])
    names = {each.iri: each.number or each.iri.rpartition("=")[2] for each in profile.versions}
    if len(profile.versions) > 1:
        rows = [
            (names[v.iri], v.modified, in_bytes(v.size), v.rows, _mark(v) or "; ".join(v.changes))
            for v in profile.versions
        ]
        _print_list(("version", "modified", "size", "rows", "changes"), rows)
    made = [
        (names[v.iri], "  " * (r.depth - 1) + r.name, r.transformation, "on demand" if r.on_demand else r.location)
        for v in profile.versions
        for r in v.representations
    ]
    _print_list(("version", "representation", "transformation", "where"), made)
    if links := list(_links(profile)):
        print_text()
        print_table(("link", "dataset", "score", "on", "origin"), links)
    if profile.more:
        print_text(f"\nthere are more {', '.join(profile.more)} than are listed")


def _links(profile: "DatasetProfile") -> Iterator[tuple[object, ...]]:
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


def _print_group(profile: "GroupProfile") -> None:
    print_text(f"{profile.by} {profile.value}: {counted(profile.datasets, 'dataset')}")
    print_facts(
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
        _print_list((kind, "in the group", "elsewhere"), rows)
    _print_list(("member",), [(member.path or member.iri,) for member in profile.members])
    if profile.datasets > len(profile.members):
        print_text(f"and {profile.datasets - len(profile.members):,} more")


def _facts(profile: "DatasetProfile") -> list[tuple[str, object]]:
    kind = (profile.format, profile.compression, profile.category, profile.structure)
    run = profile.last_run
    return [
        ("IRI", profile.iri),
        ("note", _STALE if profile.stale else None),
        ("title", profile.title),
        *_notes(profile),
        ("owners", ", ".join(profile.owners)),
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
        ("document shapes", profile.shapes or None),
        ("CRS", clipped(profile.crs, 100)),
        ("bounding box", profile.bounding_box),
        ("modified", profile.modified),
        ("checksum", profile.checksum),
        ("versions", profile.version_count),
        ("representations", profile.representation_count or None),
        ("total size", in_bytes(profile.total_size) if profile.total_size != profile.size else None),
        ("last run", run and ", ".join(filter(None, (run.name, run.status, run.ended or run.started, run.error)))),
        ("quality", None if profile.quality is None else f"{profile.quality:g}"),
        ("tests", profile.tests and profile.tests.summary),
        ("words", ", ".join(f"{word} ({count:,})" for word, count in profile.words[:12])),
        ("excerpt", clipped(profile.excerpt, 300)),
        ("unreadable", profile.read_error),
        *(("assumed", text) for text in profile.assumptions),
        *(("ambiguous", text) for text in profile.ambiguities),
    ]


def _notes(notes: "Notes") -> list[tuple[str, object]]:
    return [
        ("description", notes.description),
        ("keywords", ", ".join(notes.keywords)),
        *(("facet", f"{key} = {value}") for key, value in notes.facets),
        *(("term", term) for term in notes.terms),
    ]


def _row(column: "ColumnProfile") -> tuple[object, ...]:
    frequent = ", ".join(f"{clipped(value, 16)} ({count:,})" for value, count in column.frequent[:3])
    bounds = clipped(column.minimum, 25), clipped(column.maximum, 25)
    domain = column.domain and _local(column.domain)
    most = max(column.histogram, default=0) or 1
    histogram = "".join(_BARS[-(-max(count, 0) * 8 // most)] for count in column.histogram) if most > 0 else None
    return column.name, column.datatype, domain, column.nulls, column.distinct, *bounds, histogram, frequent


def _spread_row(column: "ColumnProfile") -> tuple[object, ...]:
    quartiles = "; ".join(map(rounded, column.quartiles)) + " (estimated)" * column.quartiles_estimated
    return column.name, rounded(column.mean), rounded(column.deviation), quartiles


def _local(iri: str) -> str:
    return re.split("[/#:]", iri)[-1]


def _print_list(header: tuple[str, ...], rows: Sequence[tuple[object, ...]]) -> None:
    if rows:
        print_text()
        print_table(header, rows[:_LISTED])
    if len(rows) > _LISTED:
        print_text(f"and {len(rows) - _LISTED:,} more; --json lists them")


@kg.command()
@click.argument("dataset")
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, show_default=True, help="Partitions to list.")
@click.option("--offset", type=click.IntRange(0), default=0, help="Newer partitions to skip.")
@click.option("--column", metavar="NAME", help="Show this column's type, nulls and range in each.")
def partitions(dataset: str, limit: int, offset: int, column: str | None, as_json: bool) -> None:
    """List the partitions of a DATASET that comes in many files, newest first."""
    found = client().partitions(dataset, limit=limit, offset=offset)
    exit_if_json(found, as_json)
    if column is None:
        header = ("partition", "date", "arrived", "rows", "size", "changes")
        rows: list[tuple[object, ...]] = [
            (
                p.name,
                p.date,
                p.arrived and p.arrived[:19],
                p.rows,
                in_bytes(p.size),
                p.read_error or "; ".join(p.changes),
            )
            for p in found
        ]
        print_table(header, rows)
    else:
        named = [(p, next((each for each in p.columns if each.name == column), None)) for p in found]
        if named and not any(each for _, each in named):
            raise NotFound(f"none of these partitions has a column {column!r}", "`kg show` lists the columns.")
        figures = [
            (c.datatype, c.nulls, c.minimum, c.maximum, c.mean) if c else ("absent", *[None] * 4) for _, c in named
        ]
        rows = [(p.name, p.rows, *each) for (p, _), each in zip(named, figures, strict=True)]
        print_table(("partition", "rows", "type", "nulls", "min", "max", "mean"), rows)
    if not found.total:
        say("It has no partitions.")
    elif (shown := offset + len(found)) < found.total:
        say(f"There are {found.total - shown:,} older: add --offset {shown}")


@kg.command()
@click.argument("version")
@click.argument("to", required=False)
def diff(version: str, to: str | None, as_json: bool) -> None:
    """Show what changed in VERSION, or from VERSION to TO. Each is DATASET[@1.2.0|@stable], or a partition."""
    found = client().diff(version, to)
    exit_if_json(found, as_json)
    old, new = found.old, found.new
    print_text(f"{_title(old)} -> {_title(new)}")
    print_facts(
        [
            ("rows", None if old.rows is None or new.rows is None else f"{old.rows:,} -> {new.rows:,}"),
            ("size", None if old.size is None or new.size is None else f"{in_bytes(old.size)} -> {in_bytes(new.size)}"),
            *(("breaking" if change.breaking else "compatible", change) for change in found.changes),
        ]
    )
    if found.changes:
        print_text("This breaks readers." if found.breaking else "Readers that find columns by name are safe.")
    else:
        print_text("The bytes are the same." if found.same_bytes else "The schema is the same.")


@kg.command()
@click.argument("dataset")
@click.option("--stable", metavar="VERSION", help="First mark this version stable: a number, a key, or `current`.")
@click.option("--unstable", metavar="VERSION", help="First take that mark away.")
def versions(dataset: str, stable: str | None, unstable: str | None, as_json: bool) -> None:
    """List the versions of a DATASET, with those of its earlier places, its series and its branches."""
    lake = client()
    for version, mark in ((unstable, False), (stable, True)):
        if version is not None:
            lake.mark_stable(dataset if version == "current" else f"{dataset}@{version}", mark)
    found = lake.versions(dataset)
    exit_if_json(found, as_json)
    rows = []
    for v in found:
        keys = _key(v.iri), _key(v.previous)
        rows.append(
            (v.semantic_version, _mark(v) or "stable" * v.stable, v.path or v.dataset, v.modified, v.rows, *keys)
        )
    print_table(("version", "mark", "dataset", "modified", "rows", "key", "follows"), rows)


def _mark(version: "Version | VersionEntry") -> str:
    return f"{version.status} run" if version.status in ("failed", "aborted") else ""


def _title(version: "VersionEntry") -> str:
    words = (version.path or version.dataset, version.semantic_version, "(stable)" * version.stable)
    return " ".join(filter(None, words))


def _key(version: str | None) -> str | None:
    return version and version.rpartition("=")[2]
