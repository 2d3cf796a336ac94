"""The root command, and the options that commands share."""

import gc
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from kg.cli.jobs import JOBS
from kg.model.spans import HOW_TO_WRITE, span_seconds
from kg.store.finding import DEFAULT_STORE, default_store
from kg.values.arrow_import import IS_OWN_PROCESS

if TYPE_CHECKING:
    from kg.client.client import Client

CHECK_FAILED = 3
"""The exit status for unfit data, a broken contract or a false ASK, since 1 means that the question was refused."""
Command = TypeVar("Command", bound=Callable[..., Any])


class _Command(click.Command):
    """Adds `--store` and `--url` to every command and group, and `--json` to each whose function takes `as_json`."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if self.callback and "as_json" in inspect.signature(self.callback).parameters:
            self.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print JSON."))
        for flag, metavar, text in (
            ("--store", "DIR", "The store's folder (KG_STORE; default: the nearest .kg)."),
            ("--url", "URL", "A running server to use instead (KG_URL, with KG_TOKEN)."),
        ):
            self.params.append(click.Option([flag], metavar=metavar, help=text, expose_value=False, callback=_remember))


class _Group(_Command, click.Group):
    command_class = _Command


class _Root(_Group):
    group_class = _Group

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        with formatter.section("Commands"):
            formatter.write_text("They are grouped by job. The first six are all that you need to begin.")
        for job, summaries in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta[f"kg.{option.name}"] = value


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="lake-kg", prog_name="kg")
def kg() -> None:
    """A catalog for a data lake. Try `kg demo`, or `kg crawl FOLDER` and then `kg serve`."""


def store_folder(found: bool = True) -> str:
    """Return the store's folder, for a command that cannot work through a URL. A new one is not to be `found`."""
    context = click.get_current_context()
    if "kg.url" in context.meta:
        raise click.UsageError(f"`kg {context.info_name}` works on a folder: use --store, not --url")
    return context.meta.get("kg.store") or (default_store() if found else os.environ.get("KG_STORE") or DEFAULT_STORE)


def state_folder() -> Path:
    """Return the folder for what a command keeps outside any store."""
    return Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "lake-kg")  # noqa: PTH111


def client() -> "Client":
    """Connect to the store until the command ends. A flag outranks both environment variables."""
    from kg.client.client import connect

    context = click.get_current_context()
    store, url = context.meta.get("kg.store"), context.meta.get("kg.url")
    if store and url:
        raise click.UsageError("give --store or --url, not both")
    url = url or (None if store else os.environ.get("KG_URL"))
    if url and not url.lower().startswith(("http://", "https://")):
        raise click.UsageError("the server's URL must start with http:// or https://")
    lake = context.with_resource(connect(url or store))
    if IS_OWN_PROCESS.get():
        context.call_on_close(gc.freeze)  # The process ends next, so the store need not search it for garbage.
    return lake


def seconds_in(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    """Parse an age such as `36h` into seconds."""
    if text is None:
        return None
    if (seconds := span_seconds(text)) is None:
        raise click.BadParameter(f"write {HOW_TO_WRITE}")
    return seconds


def facet_option(text: str) -> Callable[[Command], Command]:
    def pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
        for each in given:
            if not each.partition("=")[0].strip() or "=" not in each:
                raise click.BadParameter(f"write {each!r} as KEY=VALUE")
        return {key: value for key, _, value in (each.partition("=") for each in given)}

    return click.option("--facet", "facets", multiple=True, metavar="KEY=VALUE", callback=pairs, help=text)
