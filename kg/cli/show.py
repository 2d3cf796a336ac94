"""`kg show`."""

import re
from typing import TYPE_CHECKING

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import clipped, in_bytes, print_facts, print_json, print_table, print_text

if TYPE_CHECKING:
    from kg.model.profile import ColumnProfile, DatasetProfile, Notes

_LISTED = 20


@click.command()
@click.argument("dataset")
@json_option
@store_options
def show(dataset: str, as_json: bool) -> None:
    """Describe a DATASET: an IRI, a file path, or a path under the crawled root."""
    profile = client().show(dataset)
    if as_json:
        print_json(profile)
        return
    print_text(profile.path or profile.name)
    print_facts(_facts(profile))
    if profile.columns:
        print_text()
        header = ("column", "type", "domain", "nulls", "distinct", "min", "max", "frequent")
        print_table(header, map(_row, profile.columns))
    notes = [(column.name, *note) for column in profile.columns for note in _notes(column) if note[1]]
    _print_list(("column", "note", "value"), list(notes))
    _print_list(("part", "rows"), [(part.name, part.rows) for part in profile.parts])
    if len(profile.versions) > 1:
        rows = [(v.iri.rpartition("=")[2], v.modified, in_bytes(v.size), v.rows) for v in profile.versions]
        _print_list(("version", "modified", "size", "rows"), list(rows))


def _facts(profile: "DatasetProfile") -> list[tuple[str, object]]:
    kind = (profile.format, profile.compression, profile.category, profile.structure)
    return [
        ("IRI", profile.iri),
        *_notes(profile),
        *(("describes", iri) for iri in profile.describes),
        *(("described by", iri) for iri in profile.described_by),
        ("deleted", profile.deleted),
        ("part of", profile.part_of),
        ("catalog", profile.catalog),
        ("area", profile.area),
        ("projects", ", ".join(profile.projects)),
        ("object type", profile.object_type),
        ("format", ", ".join(filter(None, kind))),
        ("size", in_bytes(profile.size)),
        ("rows", None if profile.rows is None else f"{profile.rows:,}"),
        ("document shapes", profile.shapes or None),
        ("modified", profile.modified),
        ("checksum", profile.checksum),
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
    domain = column.domain and re.split("[/#:]", column.domain)[-1]
    return column.name, column.datatype, domain, column.nulls, column.distinct, *bounds, frequent


def _print_list(header: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    if rows:
        print_text()
        print_table(header, rows[:_LISTED])
    if len(rows) > _LISTED:
        print_text(f"and {len(rows) - _LISTED:,} more; --json lists them all")
