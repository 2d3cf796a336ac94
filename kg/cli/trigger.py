"""`kg trigger` and `kg subscriber`."""

from typing import Any

import click

from kg.cli.events import filter_options
from kg.cli.options import Command, client, json_option, store_options
from kg.cli.query import query_text
from kg.cli.terminal import clipped, counted, print_json, print_table, print_text, say


def _condition_options(command: Command) -> Command:
    command = click.option("--search", metavar="WORDS", help="The words and filters of a search.")(command)
    return click.option("--query", metavar="TEXT|FILE", help="A SPARQL SELECT; each row is a match.")(command)


@click.group()
def trigger() -> None:
    """Conditions that raise an event for each new match."""


@trigger.command("add")
@click.argument("name")
@_condition_options
@click.option("--existing", is_flag=True, help="Fire for what matches already, too.")
@store_options
def add_trigger(name: str, query: str | None, search: str | None, existing: bool) -> None:
    """Add a trigger, with either --query or --search."""
    if (query is None) == (search is None):
        raise click.UsageError("give either --query or --search")
    added = client().add_trigger(name, query and query_text(query), search=search, existing=existing)
    say(f"warning: it is failing: {added.error}" if added.error else f"Follow it with: kg events --trigger {name}")


@trigger.command("list")
@json_option
@store_options
def list_triggers(as_json: bool) -> None:
    """List the triggers, and say which are failing."""
    found = client().triggers()
    if as_json:
        print_json(found)
        return
    conditions = (
        clipped(" ".join((each.condition.query or each.condition.search or "").split()), 60) for each in found
    )
    rows = ((each.name, each.fired, text, _state(each.error)) for each, text in zip(found, conditions, strict=True))
    print_table(("trigger", "fired", "condition", "state"), rows)


@trigger.command("test")
@click.argument("name", required=False)
@_condition_options
@json_option
@store_options
def test_trigger(name: str | None, query: str | None, search: str | None, as_json: bool) -> None:
    """Show what a trigger, or a condition, matches now. Nothing fires."""
    if [name, query, search].count(None) != 2:
        raise click.UsageError("give one of NAME, --query and --search")
    found = client().test_trigger(name, query=query and query_text(query), search=search)
    if as_json:
        print_json(found)
        return
    if columns := list(dict.fromkeys(column for match in found for column in match)):
        print_table(columns, ([match.get(column) for column in columns] for match in found))
    say(counted(len(found), "result"))


@trigger.command("remove")
@click.argument("name")
@store_options
def remove_trigger(name: str) -> None:
    """Remove a trigger."""
    client().remove_trigger(name)


@click.group()
def subscriber() -> None:
    """Webhooks and NATS subjects to which the server delivers events."""


@subscriber.command("add")
@click.argument("name")
@click.argument("address")
@click.option("--after", type=click.IntRange(0), metavar="SEQ", help="Start after this event, not from now.")
@filter_options
@store_options
def add_subscriber(name: str, address: str, after: int | None, **filters: Any) -> None:
    """Deliver events to an ADDRESS: http://, https:// or nats://. Prints a webhook's signing key."""
    if secret := client().add_subscriber(name, address, after=after, **filters).secret:
        print_text(secret)
    say("Events are delivered while `kg serve` runs.")


@subscriber.command("list")
@json_option
@store_options
def list_subscribers(as_json: bool) -> None:
    """List the subscribers, and say which are failing."""
    found = client().subscribers()
    if as_json:
        print_json(found)
        return
    rows = ((each.name, each.url, each.cursor, each.failures, _state(each.error)) for each in found)
    print_table(("subscriber", "address", "cursor", "failures", "state"), rows)


@subscriber.command("remove")
@click.argument("name")
@store_options
def remove_subscriber(name: str) -> None:
    """Stop delivering to a subscriber."""
    client().remove_subscriber(name)


def _state(error: str | None) -> str:
    return f"failing: {error}" if error else "ok"
