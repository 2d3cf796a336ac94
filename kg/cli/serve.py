"""`kg serve`, `kg demo` and `kg mcp`: the commands that run a server."""

import logging
import shlex
import tempfile
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kg.cli.crawl import closing_line, crawl_roots, succeed_when_stopped, watch_roots
from kg.cli.options import client, kg, store_folder
from kg.cli.terminal import say
from kg.model.errors import KgError

if TYPE_CHECKING:
    from kg.client.client import Client
    from kg.endpoint.server import ServerOptions

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=7878, show_default=True, metavar="N", help="0 takes any free port."
)
_QUERY = "SELECT ?path ?rows { ?d kg:path ?path ; kg:current/kg:rowCount ?rows } ORDER BY DESC(?rows)"
_TO_TRY = (
    ["show", "customers.csv"],
    ["query", _QUERY],
    ["lineage", "revenue_by_country.csv"],
    ["lineage", "rain_by_station.csv", "--quality"],
    ["lineage", "--failed"],
)


@kg.command()
@click.argument("roots", metavar="[ROOT...]", nargs=-1)
@click.option("--host", default="127.0.0.1", show_default=True, metavar="H", help="The address to listen on.")
@port_option
@click.option("--cors", multiple=True, metavar="ORIGIN", help="Let web pages of this origin read. Repeatable.")
@click.option("--allow-host", "allow_hosts", multiple=True, metavar="HOST", help="Let SERVICE call it. Repeatable.")
@click.option(
    "--query-timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Stop a query after this long."
)
def serve(roots: tuple[str, ...], **options: Any) -> None:
    """Serve the store over HTTP until stopped, crawling and watching any ROOT."""
    from kg.endpoint.server import ServerOptions

    def keep_up(lake: "Client", url: str) -> None:
        if roots:
            watch_roots(lake, roots, lambda summary: say(closing_line(summary)))

    serve_until_stopped(store_folder(), ServerOptions(**options), keep_up)


def serve_until_stopped(folder: str, options: "ServerOptions", started: Callable[["Client", str], object]) -> None:
    from kg.client.client import connect
    from kg.endpoint.server import serving
    from kg.store.folder import StoreFolder

    store = StoreFolder(folder)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    for name in ("kg.requests", "kg.schedule"):
        logging.getLogger(name).setLevel(logging.INFO)
    succeed_when_stopped()
    with serving(store, options) as url:
        say(f"Serving {store.path} at {url} (SPARQL at {url}/sparql). Ctrl-C stops it.")
        with connect(store.path) as lake:
            started(lake, url)
        # A signal may land on another thread, and then only waking up lets its handler run.
        while not threading.Event().wait(0.2):
            pass


@kg.command(cls=click.Command)  # it has a store of its own, so it takes no --store
@port_option
@click.option(
    "--dir",
    "keep",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Keep the lake in DIR/lake and its store in DIR/store (default: a temporary folder).",
)
def demo(port: int, keep: Path | None) -> None:
    """Write a small sample lake, crawl it, add its lineage and serve it. Your own store is left alone."""
    from kg.cli.sample_lake import date_sample_lake, push_sample_lineage, write_sample_lake
    from kg.endpoint.server import ServerOptions

    folder = keep or Path(click.get_current_context().with_resource(tempfile.TemporaryDirectory(prefix="kg-demo-")))

    def fill(lake: "Client", url: str) -> None:
        write_sample_lake(folder / "lake")
        date_sample_lake(folder / "lake")
        crawl_roots(lake, [str(folder / "lake")], None, say)
        push_sample_lineage(lake, folder / "lake")
        say(f"The demo is ready. Open {url}/ in a browser or, in another terminal, try:")
        for words in _TO_TRY:
            say("  " + shlex.join(["kg", "--url", url, *words]))

    serve_until_stopped(str(folder / "store"), ServerOptions(port=port), fill)


@kg.command()
def mcp() -> None:
    """Offer the catalog to an agent, read-only, by the Model Context Protocol on standard input and output."""
    if find_spec("mcp") is None:
        raise KgError("the MCP SDK is not installed", "Install it with: pip install 'lake-kg[mcp]'")
    from kg.cli.mcp_tools import agent_server

    agent_server(client()).run("stdio")
