"""`kg backup`, `kg schedule`, `kg restore`, `kg export`, `kg prune`, `kg move`, `kg embed` and `kg check`."""

import os
import sys
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import click

from kg.api.maintenance import ExportFormat, Prunable
from kg.cli.options import client, kg, seconds_in, store_folder
from kg.cli.terminal import exit_if_json, print_json, print_table_or, print_text, say, warn
from kg.model.errors import StoreError
from kg.values.amounts import counted


@kg.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def backup(folder: Path) -> None:
    """Copy the store to a new folder, even while it is being served."""
    client().backup(folder)
    say(f"Backed up to {folder}")


@kg.command()
def schedule(as_json: bool) -> None:
    """List the crawls and backups that kg.toml schedules, with their last results. Exit with 1 if one failed."""
    jobs, rows = client().schedule(), []
    for job in jobs:
        result, started = "not yet run", None
        if last := job.last:
            started = _local(last.started)
            warnings = f"; {counted(last.warning_count, 'warning')}" if last.warning_count else ""
            result = f"{'failed' if last.failed else 'ok'}: {' '.join(last.message.split())}{warnings}"
        due = "running" if job.running else _local(job.due) or "no server"
        rows.append((job.name, f"{job.kind} {job.target}", job.when, due, started, result))
    if as_json:
        print_json(jobs)
    else:
        header = ("job", "does", "when", "next", "last", "result")
        print_table_or(header, rows, "Nothing is scheduled. Add a [[schedule]] to kg.toml.")
    if any(job.last and job.last.failed for job in jobs):
        sys.exit(1)


def _local(time: datetime | None) -> str | None:
    return f"{time.astimezone():%Y-%m-%d %H:%M}" if time else None


@kg.command()
@click.argument("source", metavar="DIR|FILE", type=click.Path(path_type=Path))
@click.option(
    "--graph-only", is_flag=True, help="Take only the graph and your files, from a store that lost its state."
)
def restore(source: Path, graph_only: bool) -> None:
    """Make a new store from a backup, or from an export in N-Quads."""
    from kg.admin.restore import restore
    from kg.store.folder import StoreFolder

    target = StoreFolder(store_folder(found=False))
    restore(source, target, graph_only=graph_only)
    say(f"Restored to {target.path}")
    if source.is_file() or graph_only:
        say("It has no tokens, triggers or sketches: set those up again, and crawl.")


@kg.command()
@click.option("--format", "form", type=click.Choice(get_args(ExportFormat)), default="nquads", show_default=True)
@click.option("--dataset", metavar="DATASET", help="Describe only this one, with the tables that it holds.")
@click.option("--catalog", metavar="NAME", help="Describe only the Datasets of this Catalog.")
def export(form: Any, dataset: str | None, catalog: str | None) -> None:
    """Write the whole graph as N-Quads, or describe the Datasets for a portal or a loader, to standard output."""
    client().export(sys.stdout.buffer, form, dataset=dataset, catalog=catalog)
    sys.stdout.buffer.flush()


@kg.command()
@click.option("--older-than", callback=seconds_in, metavar="AGE", help="Such as 90d or 52w.")
@click.option("--only", multiple=True, type=click.Choice(get_args(Prunable)), help="Repeatable.")
@click.option("--dry-run", is_flag=True, help="Count what would go, and change nothing.")
def prune(older_than: float | None, only: tuple[Any, ...], dry_run: bool, as_json: bool) -> None:
    """Erase withdrawn values and notes from the disk, and with --older-than forget old history."""
    pruned = client().prune(older_than, only=only, dry_run=dry_run)
    exit_if_json(pruned, as_json)
    counts = (
        f"{counted(pruned.runs, 'run')}, {counted(pruned.versions, 'version')} and {counted(pruned.events, 'event')}"
    )
    if older_than is not None:
        print_text(f"{'Would remove' if dry_run else 'Removed'} {counts}")
    say(f"{'Would erase' if dry_run else 'Erased'} withdrawn values and notes from the store's files")


@kg.command()
@click.argument("old")
@click.argument("new")
@click.option("--overwrite", is_flag=True, help="Forget the versions that were crawled only at NEW.")
@click.option("--dry-run", is_flag=True, help="Say what would move, and change nothing.")
def move(old: str, new: str, overwrite: bool, dry_run: bool, as_json: bool) -> None:
    """Say that a root, folder or file now lies at NEW. Its history, notes and rights follow; no file is touched."""
    from kg.rdf.locations import shown

    moved = client().move(old, new, overwrite=overwrite, dry_run=dry_run)
    if moved.new.startswith("file:///") and not os.path.lexists(shown(moved.new)):
        moved.warnings.append(f"{shown(moved.new)} does not exist here")
    exit_if_json(moved, as_json)
    warn(moved.warnings)
    merged = f", merging {moved.merged:,} with what was known there" if moved.merged else ""
    count = counted(moved.datasets, "dataset")
    print_text(f"{'Would move' if dry_run else 'Moved'} {count} from {shown(moved.old)} to {shown(moved.new)}{merged}")
    for directory, name in moved.directories.items():
        print_text(f"The Catalog {name} {'would get' if dry_run else 'now has'} {shown(directory)}")


@kg.command()
@click.argument("model", required=False)
@click.option("--off", is_flag=True, help="Search by words alone again, and delete the vectors.")
def embed(model: str | None, off: bool, as_json: bool) -> None:
    """Search by meaning too, with MODEL: a folder, or a name on the Hugging Face hub such as Xenova/all-MiniLM-L6-v2.

    Without MODEL, tell which one is in use.
    """
    if off and model is not None:
        raise click.UsageError("give MODEL or --off, not both")

    def progress(waiting: int) -> None:
        if sys.stderr.isatty():
            click.echo(f"{counted(waiting, 'vector')} to make\x1b[K\r", nl=False, err=True)

    found = client().embed(model, progress) if off or model is not None else client().embedding()
    exit_if_json(found, as_json)
    if found.fault:
        raise StoreError(f"search is by words alone, since {found.fault}", "Run `kg embed MODEL` or `kg embed --off`.")
    if found.model is None:
        print_text("Search is by words alone. To search by meaning too: kg embed Xenova/all-MiniLM-L6-v2")
    else:
        waiting = f"; {counted(found.waiting, 'vector')} yet to be made" if found.waiting else ""
        print_text(f"Search is by words and by meaning, with {found.model}{waiting}")


@kg.command()
@click.option("--limit", type=click.IntRange(min=0), help="List at most so many; all are counted.")
@click.option("--rebuild", is_flag=True, help="First make the indexes anew from the graph.")
def check(limit: int | None, rebuild: bool, as_json: bool) -> None:
    """List every fault, such as a dataset without a Facet that its Catalog requires. Exits with 1 if there is one."""
    lake = client()
    if rebuild:
        lake.rebuild_indexes()
    found = lake.check(limit=limit)
    if as_json:
        print_json(found)
    for result in () if as_json else found.results:
        kind = f"{result.severity.lower()}: " if result.severity in ("Warning", "Info") else ""
        print_text(f"{kind}{result.focus}  " + result.message.replace("\n", "\n  "))
    say(f"{counted(found.faults, 'fault')}, {counted(found.warnings, 'warning')}")
    if found.faults:
        raise click.exceptions.Exit(1)
