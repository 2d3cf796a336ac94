"""`kg show`, `kg represent`, `kg partitions`, `kg versions` and `kg diff`."""

from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import client, kg
from kg.cli.terminal import exit_if_json, print_facts, print_record, print_table, print_text, say, warn
from kg.model.errors import NotFound
from kg.values.amounts import in_bytes

if TYPE_CHECKING:
    from kg.api.profile import VersionEntry


@kg.command()
@click.argument("dataset")
@click.option("--group", metavar="BY", help="Describe a group instead: DATASET names a type, project, area, tag...")
def show(dataset: str, group: str | None, as_json: bool) -> None:
    """Describe a DATASET or a folder: an IRI, a file path, or a path under the crawled root."""
    profile = client().show(dataset) if group is None else client().show_group(group, dataset)
    exit_if_json(profile, as_json)
    print_record(profile)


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
    warn(pushed.warnings)
    say(f"recorded {name}" if pushed.added or pushed.removed else f"{name} was recorded already")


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
    from kg.display.profiles import failure_mark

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
            (v.semantic_version, failure_mark(v) or "stable" * v.stable, v.path or v.dataset, v.modified, v.rows, *keys)
        )
    print_table(("version", "mark", "dataset", "modified", "rows", "key", "follows"), rows)


def _title(version: "VersionEntry") -> str:
    words = (version.path or version.dataset, version.semantic_version, "(stable)" * version.stable)
    return " ".join(filter(None, words))


def _key(version: str | None) -> str | None:
    return version and version.rpartition("=")[2]
