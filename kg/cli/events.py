"""`kg events`."""

import hashlib
import os
import subprocess
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import Command, client, json_option, store_options
from kg.cli.terminal import print_json, print_table, print_text, say
from kg.model.errors import BadInput, StoreError

if TYPE_CHECKING:
    from kg.api.events import Events, LoggedEvent
    from kg.client.client import Client

_LONGEST_REST = 60.0


def filter_options(command: Command) -> Command:
    for option in (
        click.option("--trigger", metavar="NAME", help="Only the firings of this trigger."),
        click.option("--path", metavar="PATH", help="Only under this path or location."),
        click.option("--project", metavar="NAME", help="Only in this project."),
        click.option("--catalog", metavar="NAME", help="Only in this Catalog."),
        click.option("--type", "types", multiple=True, metavar="TYPE", help="Only this type or family. Repeatable."),
    ):
        command = option(command)
    return command


@click.command()
@click.option("--after", type=click.IntRange(0), metavar="SEQ", help="Start after this event.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=100, show_default=True, help="Events to list.")
@click.option("--follow", is_flag=True, help="Print events as they happen, until stopped.")
@click.option("--exec", "command", metavar="COMMAND", help="Run this for each event, given on standard input.")
@click.option(
    "--cursor", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Where --exec keeps its place."
)
@filter_options
@json_option
@store_options
def events(
    after: int | None, limit: int, follow: bool, command: str | None, cursor: Path | None, as_json: bool, **filters: Any
) -> None:
    """List the changes to the catalog, oldest first, or follow them."""
    if cursor and not command:
        raise click.UsageError("--cursor goes with --exec")
    lake = client()
    if command:
        _execute(lake, command, cursor, after, filters)
    elif follow:
        import msgspec

        for event in chain.from_iterable(_followed(lake, lake._now().cursor if after is None else after, filters)):
            if as_json:
                click.echo(msgspec.json.encode(event))
            else:
                print_text("  ".join(str(cell).replace("\n", "\\n") for cell in _row(event)))
    else:
        page = lake.events(after, limit=limit, **filters)
        if as_json:
            print_json(page)
            return
        print_table(("seq", "time", "type", "user", "subject"), map(_row, page))
        if len(page) == limit:
            say(f"There may be more: add --after {page.cursor}")


def _row(event: "LoggedEvent") -> tuple[object, ...]:
    kind = f"{event.type} {event.trigger}" if event.trigger else event.type
    return event.seq, event.time[:19], kind, event.user, event.path or event.subject


def _followed(lake: "Client", after: int, filters: dict[str, Any]) -> Iterator["Events"]:
    """Outlives a restart of the server."""
    rest = 0.5
    while True:
        try:
            for page in lake._pages(after, filters):
                yield page
                after, rest = page.cursor, 0.5
        except StoreError as error:
            say(f"warning: {error.cause}; trying again in {rest:g} s")
            time.sleep(rest)
            rest = min(2 * rest, _LONGEST_REST)


def _execute(lake: "Client", command: str, cursor: Path | None, after: int | None, filters: dict[str, Any]) -> None:
    """The cursor moves only once the command has succeeded. No part of an event ever enters the command line."""
    import msgspec

    from kg.api.events import cloud_event

    now = lake._now()
    if cursor is None:
        key = hashlib.sha256(msgspec.json.encode([now.source, command, sorted(filters.items())])).hexdigest()[:16]
        cursor = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "lake-kg" / f"{key}.cursor"
    after = next(each for each in (after, _saved(cursor), now.cursor) if each is not None)
    _save(cursor, after)
    say(f"Running the command for each event after {after}; its place is kept in {cursor}")
    for page in _followed(lake, after, filters):
        for event in page:
            envelope, rest = msgspec.json.encode(cloud_event(event, now.source)) + b"\n", 0.5
            while status := subprocess.run(command, shell=True, input=envelope, check=False).returncode:
                say(f"warning: the command exited {status} on event {event.seq}; trying again in {rest:g} s")
                time.sleep(rest)
                rest = min(2 * rest, _LONGEST_REST)
            _save(cursor, after := event.seq)
        # Past what the filters left out too, or the place of a rare event's command would expire.
        if page.cursor != after:
            _save(cursor, after := page.cursor)


def _saved(cursor: Path) -> int | None:
    try:
        return int(cursor.read_text())
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise BadInput(f"{cursor} is not a cursor: {error}", "Name a new file with --cursor.") from error


def _save(cursor: Path, seq: int) -> None:
    from kg.store.folder import write_atomically

    try:
        cursor.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(cursor, b"%d\n" % seq)
    except OSError as error:
        raise BadInput(f"cannot write {cursor}: {error.strerror}", "Name another file with --cursor.") from error
