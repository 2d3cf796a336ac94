"""`kg mcp`."""

from importlib.util import find_spec

import click

from kg.cli.options import client, store_options
from kg.model.errors import KgError


@click.command()
@store_options
def mcp() -> None:
    """Offer the catalog to an agent, read-only, by the Model Context Protocol on standard input and output."""
    if find_spec("mcp") is None:
        raise KgError("the MCP SDK is not installed", "Install it with: pip install 'lake-kg[mcp]'")
    from kg.cli.mcp_tools import agent_server

    agent_server(client()).run("stdio")
