"""The options that commands share."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from kg.client.client import Client

Command = TypeVar("Command", bound=Callable[..., Any])

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def store_options(command: Command) -> Command:
    """`--store` and `--url`, which may stand before or after the command's name."""

    def remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
        if value is not None:
            context.meta[f"kg.{option.name}"] = value

    for flag, metavar, text in (
        ("--url", "URL", "A running server to use instead (KG_URL, with KG_TOKEN)."),
        ("--store", "DIR", "The store's folder (KG_STORE; default .kg)."),
    ):
        command = click.option(flag, metavar=metavar, help=text, expose_value=False, callback=remember)(command)
    return command


def flagged_store() -> str | None:
    """The folder of `--store`, for a command that cannot work through a URL."""
    context = click.get_current_context()
    if "kg.url" in context.meta:
        raise click.UsageError(f"`kg {context.info_name}` works on a folder: use --store, not --url")
    return context.meta.get("kg.store")


def store_folder() -> str:
    return flagged_store() or os.environ.get("KG_STORE") or ".kg"


def client() -> "Client":
    """A client that is closed when the command ends. A flag outranks both variables."""
    from kg.client.client import connect

    context = click.get_current_context()
    store, url = context.meta.get("kg.store"), context.meta.get("kg.url")
    if store and url:
        raise click.UsageError("give --store or --url, not both")
    url = url or (None if store else os.environ.get("KG_URL"))
    if url and not url.lower().startswith(("http://", "https://")):
        raise click.UsageError("the server's URL must start with http:// or https://")
    return context.with_resource(connect(url or store))


def seconds_in(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    """An age such as `36h`."""
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text)):
        raise click.BadParameter("write a number and one of s, m, h, d or w, such as 36h")
    return float(found[1]) * _SECONDS[found[2]]
