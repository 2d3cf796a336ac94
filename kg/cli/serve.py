"""`kg serve`."""

import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from kg.cli.crawl import closing_line, succeed_when_stopped, watch_roots
from kg.cli.options import store_folder, store_options
from kg.cli.terminal import say

if TYPE_CHECKING:
    from kg.client.client import Client
    from kg.endpoint.server import ServerOptions

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=7878, show_default=True, metavar="N", help="0 takes any free port."
)


@click.command()
@click.argument("roots", metavar="[ROOT...]", nargs=-1)
@click.option("--host", default="127.0.0.1", show_default=True, metavar="H", help="The address to listen on.")
@port_option
@click.option("--cors", multiple=True, metavar="ORIGIN", help="Let web pages of this origin read. Repeatable.")
@click.option("--allow-host", multiple=True, metavar="HOST", help="Let SERVICE call this host. Repeatable.")
@click.option(
    "--query-timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="Stop a query after this long."
)
@store_options
def serve(
    roots: tuple[str, ...],
    host: str,
    port: int,
    cors: tuple[str, ...],
    allow_host: tuple[str, ...],
    query_timeout: float | None,
) -> None:
    """Serve the store over HTTP until stopped, crawling and watching any ROOT."""
    from kg.endpoint.server import ServerOptions

    options = ServerOptions(host, port, cors, allow_host, query_timeout)

    def keep_up(lake: "Client", url: str) -> None:
        if roots:
            watch_roots(lake, roots, lambda summary: say(closing_line(summary)))

    serve_until_stopped(store_folder(), options, keep_up)


def serve_until_stopped(folder: str, options: "ServerOptions", started: Callable[["Client", str], object]) -> None:
    from kg.client.client import connect
    from kg.endpoint.server import serving
    from kg.store.folder import StoreFolder

    store = StoreFolder(folder)
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    logging.getLogger("kg.requests").setLevel(logging.INFO)
    succeed_when_stopped()
    with serving(store, options) as url:
        say(f"Serving {store.path} at {url} (SPARQL at {url}/sparql). Ctrl-C stops it.")
        with connect(store.path) as lake:
            started(lake, url)
        # A signal may land on another thread, and then only waking up lets its handler run.
        while not threading.Event().wait(0.2):
            pass
