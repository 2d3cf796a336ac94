"""`kg events`, `kg trigger` and `kg subscriber`."""

import hashlib
import subprocess
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import Command, client, kg, state_folder
from kg.cli.query import query_text
from kg.cli.terminal import clipped, exit_if_json, one_line, print_table, print_text, say, warn
from kg.model.errors import BadInput, StoreError
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.events import Events, LoggedEvent
    from kg.client.client import Client

_LONGEST_PAUSE = 60.0


def filter_options(command: Command) -> Command:
    for option in (
        click.option("--trigger", metavar="NAME", help="Only the firings of this trigger."),
        click.option("--owner", metavar="NAME", help="Only what this person or team owns."),
        click.option("--path", metavar="PATH", help="Only under this path or location."),
        click.option("--project", metavar="NAME", help="Only in this project."),
        click.option("--catalog", metavar="NAME", help="Only in this Catalog."),
        click.option("--type", "types", multiple=True, metavar="TYPE", help="Only this type or family. Repeatable."),
    ):
        command = option(command)
    return command


@kg.command()
@click.option("--after", type=click.IntRange(0), metavar="SEQ", help="Start after this event.")
@click.option("--limit", type=click.IntRange(1, 10_000), default=100, show_default=True, help="Events to list.")
@click.option("--follow", is_flag=True, help="Print events as they happen, until stopped.")
@click.option("--exec", "command", metavar="COMMAND", help="Run this for each event, given on standard input.")
@click.option(
    "--cursor", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Where --exec keeps its place."
)
@filter_options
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

        for event in chain.from_iterable(_follow_pages(lake, lake._now().cursor if after is None else after, filters)):
            if as_json:
                click.echo(msgspec.json.encode(event))
            else:
                print_text("  ".join(one_line(str(cell)) for cell in _row(event)))
    else:
        page = lake.events(after, limit=limit, **filters)
        exit_if_json(page, as_json)
        print_table(("seq", "time", "type", "user", "subject"), map(_row, page))
        if len(page) == limit:
            say(f"There may be more: add --after {page.cursor}")


def _row(event: "LoggedEvent") -> tuple[object, ...]:
    kind = f"{event.type} {event.trigger}" if event.trigger else event.type
    subject = (event.path or event.subject) + (f" ({'; '.join(event.changes)})" if event.changes else "")
    return event.seq, event.time[:19], kind, event.user, subject


def _follow_pages(lake: "Client", after: int, filters: dict[str, Any]) -> Iterator["Events"]:
    """Yield pages of events, and try again after a failure, so as to outlive a restart of the server."""
    pause = 0.5
    while True:
        try:
            for page in lake._pages(after, filters):
                yield page
                after, pause = page.cursor, 0.5
        except StoreError as error:
            say(f"warning: {error.cause}; trying again in {pause:g} s")
            time.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)


def _execute(lake: "Client", command: str, cursor: Path | None, after: int | None, filters: dict[str, Any]) -> None:
    """Run the command for each event, and move the cursor once it has succeeded.

    The event goes to standard input, so that no part of it ever enters the command line.
    """
    import msgspec

    from kg.api.events import cloud_event

    now = lake._now()
    if cursor is None:
        # The key of a command's cursor must stay the same when a filter that it does not use is added.
        named = {name: value for name, value in filters.items() if value or name != "owner"}
        key = hashlib.sha256(msgspec.json.encode([now.source, command, sorted(named.items())])).hexdigest()[:16]
        cursor = state_folder() / f"{key}.cursor"
    after = next(each for each in (after, _read_cursor(cursor), now.cursor) if each is not None)
    _write_cursor(cursor, after)
    say(f"Running the command for each event after {after}; its place is kept in {cursor}")
    for page in _follow_pages(lake, after, filters):
        for event in page:
            envelope, pause = msgspec.json.encode(cloud_event(event, now.source)) + b"\n", 0.5
            while status := subprocess.run(command, shell=True, input=envelope, check=False).returncode:
                say(f"warning: the command exited {status} on event {event.seq}; trying again in {pause:g} s")
                time.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)
            _write_cursor(cursor, after := event.seq)
        # Past what the filters left out too, or the place of a rare event's command would expire.
        if page.cursor != after:
            _write_cursor(cursor, after := page.cursor)


def _read_cursor(cursor: Path) -> int | None:
    try:
        return int(cursor.read_text())
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise BadInput(f"{cursor} is not a cursor: {error}", "Name a new file with --cursor.") from error


def _write_cursor(cursor: Path, seq: int) -> None:
    from kg.backend.files import write_atomically

    try:
        cursor.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(cursor, b"%d\n" % seq)
    except OSError as error:
        raise BadInput(f"cannot write {cursor}: {error.strerror}", "Name another file with --cursor.") from error


def _condition_options(command: Command) -> Command:
    command = click.option("--search", metavar="WORDS", help="The words and filters of a search.")(command)
    return click.option("--query", metavar="TEXT|FILE", help="A SPARQL SELECT; each row is a match.")(command)


@kg.group()
def trigger() -> None:
    """Conditions that raise an event for each new match."""


@trigger.command("add")
@click.argument("name")
@_condition_options
@click.option("--existing", is_flag=True, help="Fire for what matches already, too.")
def add_trigger(name: str, query: str | None, search: str | None, existing: bool) -> None:
    """Add a trigger, with either --query or --search."""
    if (query is None) == (search is None):
        raise click.UsageError("give either --query or --search")
    added = client().add_trigger(name, query and query_text(query), search=search, existing=existing)
    warn([added.notice] if added.notice else [])
    say(f"warning: it is failing: {added.error}" if added.error else f"Follow it with: kg events --trigger {name}")


@trigger.command("list")
def list_triggers(as_json: bool) -> None:
    """List the triggers, and say which are failing."""
    found = client().triggers()
    exit_if_json(found, as_json)
    rows = []
    for each in found:
        condition = " ".join((each.condition.query or each.condition.search or "").split())
        rows.append((each.name, each.fired, each.skipped, clipped(condition, 60), _state(each.error)))
    print_table(("trigger", "fired", "commits skipped", "condition", "state"), rows)
    warn([f"{each.name}: {each.notice}" for each in found if each.notice])


@trigger.command("test")
@click.argument("name", required=False)
@_condition_options
def test_trigger(name: str | None, query: str | None, search: str | None, as_json: bool) -> None:
    """Show what a trigger, or a condition, matches now. Nothing fires."""
    if [name, query, search].count(None) != 2:
        raise click.UsageError("give one of NAME, --query and --search")
    found = client().test_trigger(name, query=query and query_text(query), search=search)
    warn([found.notice] if found.notice else [])
    exit_if_json(found, as_json)
    if columns := list(dict.fromkeys(column for match in found for column in match)):
        print_table(columns, ([match.get(column) for column in columns] for match in found))
    say(counted(len(found), "result"))


@trigger.command("remove")
@click.argument("name")
def remove_trigger(name: str) -> None:
    """Remove a trigger."""
    client().remove_trigger(name)


@kg.group()
def subscriber() -> None:
    """Webhooks, NATS subjects, chats and mailboxes to which the server delivers events."""


@subscriber.command("add")
@click.argument("name")
@click.argument("address")
@click.option("--after", type=click.IntRange(0), metavar="SEQ", help="Start after this event, not from now.")
@click.option("--format", type=click.Choice(["cloudevents", "slack", "teams"]), help="What a webhook is sent.")
@filter_options
def add_subscriber(name: str, address: str, **options: Any) -> None:
    """Deliver events to an ADDRESS: http://, https://, nats:// or mailto:. Prints a webhook's signing key."""
    added = client().add_subscriber(name, address, **options)
    if added.secret:
        print_text(added.secret)
    if added.warning:
        say(f"warning: {added.warning}")
    say("Events are delivered while `kg serve` runs.")


@subscriber.command("list")
def list_subscribers(as_json: bool) -> None:
    """List the subscribers, and say which are failing."""
    found = client().subscribers()
    exit_if_json(found, as_json)
    rows = ((each.name, each.url, each.cursor, each.failures, _state(each.error)) for each in found)
    print_table(("subscriber", "address", "cursor", "failures", "state"), rows)


@subscriber.command("remove")
@click.argument("name")
def remove_subscriber(name: str) -> None:
    """Stop delivering to a subscriber."""
    client().remove_subscriber(name)


def _state(error: str | None) -> str:
    return f"failing: {error}" if error else "ok"
