"""The `kg` command: parses, calls the client, prints. Nothing heavy is imported until a command runs."""

import os
import signal
import sys

import click

from kg.cli.advise import advise
from kg.cli.catalog import catalog
from kg.cli.crawl import crawl
from kg.cli.demo import demo
from kg.cli.events import events
from kg.cli.inference import group, reject, rules, why
from kg.cli.joins import joins
from kg.cli.lineage import lineage
from kg.cli.mcp import mcp
from kg.cli.options import store_options
from kg.cli.process import process
from kg.cli.push import push, tag
from kg.cli.query import queries, query
from kg.cli.registry import check, find, register, unregister
from kg.cli.run import run
from kg.cli.search import search
from kg.cli.serve import serve
from kg.cli.show import represent, show
from kg.cli.similar import clusters, similar
from kg.cli.term import term
from kg.cli.terminal import say
from kg.cli.token import token
from kg.cli.trigger import subscriber, trigger
from kg.cli.upkeep import backup, export, prune, restore
from kg.cli.usage import usage
from kg.cli.versions import diff, versions
from kg.model.errors import KgError

COMMANDS = (
    demo,
    crawl,
    serve,
    token,
    query,
    queries,
    mcp,
    search,
    term,
    show,
    represent,
    usage,
    push,
    tag,
    catalog,
    register,
    unregister,
    find,
    check,
    joins,
    lineage,
    run,
    process,
    similar,
    clusters,
    diff,
    events,
    trigger,
    subscriber,
    advise,
    backup,
    restore,
    export,
    prune,
    versions,
    why,
    reject,
    rules,
    group,
)


@click.group(commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="lake-kg", prog_name="kg")
@store_options
def kg() -> None:
    """A catalog for a data lake. Try `kg demo`, or `kg crawl FOLDER` and then `kg serve`."""


def main() -> None:
    # Both signals unwind the stack, which stops the workers and closes the store.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        kg(prog_name="kg")
    except KgError as error:
        say(f"kg: {error}")
        sys.exit(1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
