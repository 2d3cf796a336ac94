"""`kg catalog`, `kg token`, `kg session` and `kg usage`: who may do what, and who did."""

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import Command, client, facet_option, kg
from kg.cli.terminal import exit_if_json, print_facts, print_table, print_text, say
from kg.model.spans import SECONDS
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.access import Token
    from kg.api.catalogs import Catalog


def _additions(command: Command) -> Command:
    forms = "A Facet that its Datasets must have: KEY, KEY=ONE,OTHER, KEY~PATTERN or KEY^^DATATYPE."
    taken = "Take data from this Catalog, even if more people then see it."
    command = click.option("--from", "take_from", multiple=True, metavar="CATALOG", help=taken)(command)
    command = facet_option("A Facet that all its data inherits.")(command)
    return click.option("--require", multiple=True, metavar="FACET", help=forms)(command)


@kg.group()
def catalog() -> None:
    """Create, list, change and remove Catalogs: the domains in which rights are granted and Facets required."""


@catalog.command()
@click.argument("name")
@click.option("--dir", "dirs", multiple=True, required=True, metavar="DIR", help="A path or URL that it claims.")
@_additions
@click.option("--public", is_flag=True, help="Let anyone read it without a token.")
def create(name: str, as_json: bool, **wanted: Any) -> None:
    """Create a Catalog, and move the metadata of its directories into it."""
    _print_catalog(client().create_catalog(name, **wanted), as_json)


@catalog.command()
@click.argument("name")
@click.option("--dir", "dirs", multiple=True, metavar="DIR", help="Claim this path or URL too.")
@_additions
@click.option("--public/--private", default=None, help="Whether anyone may read it without a token.")
@click.option("--remove-dir", "remove_dirs", multiple=True, metavar="DIR", help="Give up a directory.")
@click.option("--into", metavar="CATALOG", help="Hand the directories given up to this Catalog and its readers.")
@click.option("--remove-require", multiple=True, metavar="KEY", help="No longer require a Facet.")
@click.option("--remove-facet", "remove_facets", multiple=True, metavar="KEY", help="Take a Facet off the Catalog.")
def change(name: str, as_json: bool, **wanted: Any) -> None:
    """Add to a Catalog and take from it. Metadata follows its directory."""
    if wanted["public"] is None and not any(wanted.values()):
        raise click.UsageError("say what to change")
    _print_catalog(client().change_catalog(name, **wanted), as_json)


@catalog.command("list")
def list_catalogs(as_json: bool) -> None:
    """List the Catalogs that you may read."""
    found = client().catalogs()
    exit_if_json(found, as_json)
    for each in found:
        _print_catalog(each)


@catalog.command()
@click.argument("name")
@click.option("--into", metavar="CATALOG", help="Hand all its data to this Catalog and its readers.")
def remove(name: str, into: str | None) -> None:
    """Remove a Catalog. Without --into, its data goes to the Catalog around it, unless more people would see it."""
    client().remove_catalog(name, into=into)
    say(f"Removed the Catalog {name}.")


def _print_catalog(shown: "Catalog", as_json: bool = False) -> None:
    from kg.api.catalogs import requirement_text

    exit_if_json(shown, as_json)
    faulty = f", {shown.non_compliant:,} non-compliant (see `kg check`)" if shown.non_compliant else ""
    print_text(f"{shown.name}{' (public)' * shown.public}: {counted(shown.datasets, 'dataset')}{faulty}")
    facts = [("directory", directory) for directory in shown.directories]
    facts += [("requires", requirement_text(required)) for required in shown.requires]
    print_facts(facts + [("facet", f"{key}={value}") for key, value in shown.facets.items()])


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if span := re.fullmatch(r"(\d+)([smhdw])", text):
            return datetime.now(UTC) + timedelta(seconds=int(span[1]) * SECONDS[span[2]])
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter("give a span such as 12h or 90d, or a date such as 2031-06-30") from None


@kg.group()
def token() -> None:
    """Issue, list and revoke the tokens that the server asks for."""


@token.command("create")
@click.argument("name")
@click.option("--read", multiple=True, metavar="CATALOG", help="May read this Catalog. Repeatable.")
@click.option("--write", multiple=True, metavar="CATALOG", help="May read and write it. Repeatable.")
@click.option("--administer", multiple=True, metavar="CATALOG", help="May also manage its tokens. Repeatable.")
@click.option("--admin", is_flag=True, help="May do anything in the store.")
@click.option("--expires", callback=_moment, metavar="WHEN", help="A span such as 90d, or a date or time.")
def create_token(name: str, **grant: Any) -> None:
    """Print a new token for the user or service account NAME. It is shown once, and ends no later than yours."""
    print_text(client().create_token(name, **grant))


@token.command("list")
def list_tokens(as_json: bool) -> None:
    """List tokens, without their secrets."""
    tokens = client().tokens()
    exit_if_json(tokens, as_json)
    rows = [
        (t.id, t.name, _rights(t), t.status, t.expires and f"{t.expires:%Y-%m-%d %H:%M %Z}", t.issuer) for t in tokens
    ]
    print_table(("id", "name", "rights", "status", "expires", "ends with"), rows)


@token.command()
@click.argument("name", metavar="NAME|ID")
@click.option("--keep-issued", is_flag=True, help="Take over the tokens and subscribers that they made.")
def revoke(name: str, keep_issued: bool) -> None:
    """Revoke all the tokens of NAME, or the one with this ID, and those that they issued."""
    revoked = client().revoke_token(name, keep_issued=keep_issued)
    say(f"Revoked {counted(len(revoked), 'token')}, of {', '.join(dict.fromkeys(each.name for each in revoked))}.")


def _rights(held: "Token") -> str:
    rights = (("read", held.read), ("write", held.write), ("administer", held.administer))
    text = "admin" if held.admin else "; ".join(f"{right} {', '.join(names)}" for right, names in rights if names)
    return (text or "none") + (" (single sign-on)" if held.subject else "")


@kg.group()
def session() -> None:
    """List and end the sessions of signed-in browsers."""


@session.command("list")
def list_sessions(as_json: bool) -> None:
    """List who is signed in."""
    sessions = client().sessions()
    exit_if_json(sessions, as_json)
    rows = [(s.id, s.name, f"{s.started:%Y-%m-%d %H:%M %Z}", f"{s.expires:%Y-%m-%d %H:%M %Z}") for s in sessions]
    print_table(("id", "name", "started", "expires"), rows)


@session.command("end")
@click.argument("name", metavar="NAME|ID")
def end_session(name: str) -> None:
    """Sign out all the browsers of NAME, or the one with this ID. Their tokens stay."""
    ended = client().end_session(name)
    say(f"Ended {counted(len(ended), 'session')} of {ended[0].name}.")


@kg.command()
@click.option("--user", metavar="NAME", help="List what this user did instead.")
@click.option("--mine", is_flag=True, help="List what you did instead.")
@click.option("--days", type=click.FloatRange(min=0, min_open=True), help="Look back only this far.")
@click.option("--limit", type=click.IntRange(1, 100_000), default=20, show_default=True, help="Lines to list.")
def usage(user: str | None, mine: bool, days: float | None, limit: int, as_json: bool) -> None:
    """List the most-used datasets, or one user's history."""
    if user and mine:
        raise click.UsageError("give --user or --mine, not both")
    if user or mine:
        history = client().usage_history(user, days=days, limit=limit)
        exit_if_json(history, as_json)
        done = [(each.time, each.action, each.path or each.iri or each.text) for each in history]
        print_table(("time", "action", "what"), done)
    else:
        used = client().most_used(days=days, limit=limit)
        exit_if_json(used, as_json)
        rows = [(each.path or each.iri, each.views, each.changes, each.users, each.last_used) for each in used]
        print_table(("dataset", "views", "changes", "users", "last used"), rows)
