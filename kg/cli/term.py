"""`kg term`."""

import click

from kg.cli.options import client, json_option, store_options
from kg.cli.terminal import print_facts, print_json


@click.command()
@click.argument("name", metavar="TERM")
@json_option
@store_options
def term(name: str, as_json: bool) -> None:
    """Fetch a TERM's label and superclasses from the endpoint in kg.toml, and keep them."""
    fetched = client().fetch_term(name)
    if as_json:
        print_json(fetched)
        return
    labels = fetched.labels
    label = labels.get("en") or labels.get("") or next(iter(labels.values()), None)
    above = [("subclass of", each) for each in fetched.superclasses]
    print_facts([("IRI", fetched.iri), ("label", label), *above, ("kept in", fetched.graph)])
