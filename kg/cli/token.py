"""`kg token`."""

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import counted, print_json, print_table, print_text, say

if TYPE_CHECKING:
    from kg.api.access import Token

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _moment(context: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if span := re.fullmatch(r"(\d+)([smhdw])", text):
            return datetime.now(UTC) + timedelta(**{_UNITS[span[2]]: int(span[1])})
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise click.BadParameter("give a span such as 12h or 90d, or a date such as 2031-06-30") from None


@click.group()
@store_options
def token() -> None:
    """Issue, list and revoke the tokens that the server asks for."""


@token.command()
@click.argument("name")
@click.option("--read", multiple=True, metavar="CATALOG", help="May read this Catalog. Repeatable.")
@click.option("--write", multiple=True, metavar="CATALOG", help="May read and write it. Repeatable.")
@click.option("--administer", multiple=True, metavar="CATALOG", help="May also manage its tokens. Repeatable.")
@click.option("--admin", is_flag=True, help="May do anything in the store.")
@click.option("--expires", callback=_moment, metavar="WHEN", help="A span such as 90d, or a date or time.")
@store_options
def create(
    name: str,
    read: tuple[str, ...],
    write: tuple[str, ...],
    administer: tuple[str, ...],
    admin: bool,
    expires: datetime | None,
) -> None:
    """Print a new token for the user or service account NAME. It cannot be shown again."""
    print_text(client().create_token(name, read=read, write=write, administer=administer, admin=admin, expires=expires))


@token.command("list")
@json_option
@store_options
def list_tokens(as_json: bool) -> None:
    """List tokens, without their secrets."""
    tokens = client().tokens()
    if as_json:
        print_json(tokens)
        return
    rows = [(t.id, t.name, _rights(t), t.status, t.expires and f"{t.expires:%Y-%m-%d %H:%M %Z}") for t in tokens]
    print_table(("id", "name", "rights", "status", "expires"), rows)


@token.command()
@click.argument("name", metavar="NAME|ID")
@store_options
def revoke(name: str) -> None:
    """Revoke all the tokens of NAME, or the one with this ID."""
    say(f"Revoked {counted(len(client().revoke_token(name)), 'token')}.")


def _rights(held: "Token") -> str:
    rights = (("read", held.read), ("write", held.write), ("administer", held.administer))
    return "admin" if held.admin else "; ".join(f"{right} {', '.join(names)}" for right, names in rights if names)
