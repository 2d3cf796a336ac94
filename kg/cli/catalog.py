"""`kg catalog`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from kg.cli.options import Command, client, json_option, store_options
from kg.cli.terminal import counted, print_facts, print_json, print_text, say

if TYPE_CHECKING:
    from kg.api.catalogs import Catalog, Requirement


def facet_option(text: str) -> Callable[[Command], Command]:
    def pairs(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
        for each in given:
            if not each.partition("=")[0].strip() or "=" not in each:
                raise click.BadParameter(f"write {each!r} as KEY=VALUE")
        return {key: value for key, _, value in (each.partition("=") for each in given)}

    return click.option("--facet", "facets", multiple=True, metavar="KEY=VALUE", callback=pairs, help=text)


def _additions(command: Command) -> Command:
    forms = "A Facet that its Datasets must have: KEY, KEY=ONE,OTHER, KEY~PATTERN or KEY^^DATATYPE."
    command = facet_option("A Facet that all its data inherits.")(command)
    return click.option("--require", multiple=True, metavar="FACET", help=forms)(command)


@click.group()
@store_options
def catalog() -> None:
    """Create, list, change and remove Catalogs: the domains in which rights are granted and Facets required."""


@catalog.command()
@click.argument("name")
@click.option("--dir", "dirs", multiple=True, required=True, metavar="DIR", help="A path or URL that it claims.")
@_additions
@click.option("--public", is_flag=True, help="Let anyone read it without a token.")
@json_option
@store_options
def create(name: str, as_json: bool, **wanted: Any) -> None:
    """Create a Catalog, and move the metadata of its directories into it."""
    _show(client().create_catalog(name, **wanted), as_json)


@catalog.command()
@click.argument("name")
@click.option("--dir", "dirs", multiple=True, metavar="DIR", help="Claim this path or URL too.")
@_additions
@click.option("--public/--private", default=None, help="Whether anyone may read it without a token.")
@click.option("--remove-dir", "remove_dirs", multiple=True, metavar="DIR", help="Give up a directory.")
@click.option("--remove-require", multiple=True, metavar="KEY", help="No longer require a Facet.")
@click.option("--remove-facet", "remove_facets", multiple=True, metavar="KEY", help="Take a Facet off the Catalog.")
@json_option
@store_options
def change(name: str, as_json: bool, **wanted: Any) -> None:
    """Add to a Catalog and take from it. Metadata follows its directory."""
    if wanted["public"] is None and not any(wanted.values()):
        raise click.UsageError("say what to change")
    _show(client().change_catalog(name, **wanted), as_json)


@catalog.command("list")
@json_option
@store_options
def list_catalogs(as_json: bool) -> None:
    """List the Catalogs that you may read."""
    found = client().catalogs()
    if as_json:
        print_json(found)
    for each in () if as_json else found:
        _show(each, as_json=False)


@catalog.command()
@click.argument("name")
@store_options
def remove(name: str) -> None:
    """Remove a Catalog. Its metadata goes to the Catalog around it, or to `default`, whose readers then see it."""
    client().remove_catalog(name)
    say(f"Removed the Catalog {name}.")


def _show(shown: "Catalog", as_json: bool) -> None:
    if as_json:
        print_json(shown)
        return
    faulty = f", {shown.non_compliant:,} non-compliant (see `kg check`)" if shown.non_compliant else ""
    print_text(f"{shown.name}{' (public)' * shown.public}: {counted(shown.datasets, 'dataset')}{faulty}")
    print_facts(
        [
            *(("directory", directory) for directory in shown.directories),
            *(("requires", _written(required)) for required in shown.requires),
            *(("facet", f"{key}={value}") for key, value in shown.facets.items()),
        ]
    )


def _written(required: "Requirement") -> str:
    limits = (("=", ",".join(required.values)), ("~", required.pattern), ("^^", required.datatype))
    return required.key + " ".join(sign + limit for sign, limit in limits if limit)
