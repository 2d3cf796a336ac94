"""`kg demo`."""

import shlex
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kg.cli.crawl import crawl_roots
from kg.cli.serve import port_option, serve_until_stopped
from kg.cli.terminal import say

if TYPE_CHECKING:
    from kg.client.client import Client

_QUERY = "SELECT ?path ?rows { ?d kg:path ?path ; kg:current/kg:rowCount ?rows } ORDER BY DESC(?rows)"
_TO_TRY = (
    ["show", "customers.csv"],
    ["query", _QUERY],
    ["lineage", "revenue_by_country.csv"],
    ["lineage", "rain_by_station.csv", "--quality"],
    ["lineage", "--failed"],
)


@click.command()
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
    from kg.cli.sample_lake import write_sample_lake
    from kg.cli.sample_lineage import date_sample_lake, push_sample_lineage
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
