"""`kg diff` and `kg versions`."""

from typing import TYPE_CHECKING

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import in_bytes, print_facts, print_json, print_table, print_text

if TYPE_CHECKING:
    from kg.api.versions import VersionEntry


@click.command()
@click.argument("version")
@click.argument("to", required=False)
@json_option
@store_options
def diff(version: str, to: str | None, as_json: bool) -> None:
    """Show what changed in VERSION, or from VERSION to TO. Each is a DATASET, DATASET@1.2.0 or DATASET@stable."""
    found = client().diff(version, to)
    if as_json:
        print_json(found)
        return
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


@click.command()
@click.argument("dataset")
@click.option("--stable", metavar="VERSION", help="First mark this version stable: a number, a key, or `current`.")
@click.option("--unstable", metavar="VERSION", help="First take that mark away.")
@json_option
@store_options
def versions(dataset: str, stable: str | None, unstable: str | None, as_json: bool) -> None:
    """List the versions of a DATASET, with those of its earlier places, its series and its branches."""
    lake = client()
    for version, mark in ((unstable, False), (stable, True)):
        if version is not None:
            lake.mark_stable(dataset if version == "current" else f"{dataset}@{version}", mark)
    found = lake.versions(dataset)
    if as_json:
        print_json(found)
        return
    rows = [
        (
            v.semantic_version,
            "stable" * v.stable,
            v.path or v.dataset,
            v.modified,
            v.rows,
            _key(v.iri),
            _key(v.previous),
        )
        for v in found
    ]
    print_table(("version", "mark", "dataset", "modified", "rows", "key", "follows"), rows)


def _title(version: "VersionEntry") -> str:
    words = (version.path or version.dataset, version.semantic_version, "(stable)" * version.stable)
    return " ".join(filter(None, words))


def _key(version: str | None) -> str | None:
    return version and version.rpartition("=")[2]
