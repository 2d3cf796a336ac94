"""`kg mirror`."""

from typing import TYPE_CHECKING

import click

from kg.cli.options import client, kg
from kg.cli.terminal import clipped, exit_if_json, print_json, print_table_or, print_text, say, warn
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.mirrors import MirrorComparison, Mirrored


@kg.command()
@click.argument("target", metavar="[UPDATE_URL]", required=False)
@click.option("--catalog", "catalogs", multiple=True, metavar="NAME", help="Copy only this Catalog. Repeatable.")
@click.option("--query-url", metavar="URL", help="The triplestore's query endpoint, if it is not in the usual place.")
@click.option("--once", is_flag=True, help="Catch up, then end.")
@click.option("--verify", is_flag=True, help="Compare the two and change nothing. Exits with 1 if they differ.")
@click.option("--replace", is_flag=True, help="Copy everything anew, even over others' graphs of the same names.")
@click.option("--remove", is_flag=True, help="Drop the mirror's graphs, and stop keeping changes for it.")
def mirror(
    target: str | None,
    catalogs: tuple[str, ...],
    query_url: str | None,
    once: bool,
    verify: bool,
    replace: bool,
    remove: bool,
    as_json: bool,
) -> None:
    """Keep another triplestore equal to the graph, by SPARQL Update. Without UPDATE_URL, list the mirrors.

    Its credentials come from KG_MIRROR_USER and KG_MIRROR_PASSWORD, or from KG_MIRROR_TOKEN.
    """
    if target is None:
        if catalogs or query_url or once or verify or replace or remove:
            raise click.UsageError("give the triplestore's update endpoint, as in `kg mirror http://host/update`")
        _print_mirrors(as_json)
    elif verify + remove + (once or replace) > 1 or (remove and catalogs):
        raise click.UsageError("--verify goes only with --catalog and --query-url, and --remove only with --query-url")
    elif verify:
        _print_comparison(client().verify_mirror(target, catalogs=catalogs, query_url=query_url), as_json)
    elif remove:
        client().remove_mirror(target, query_url=query_url)
        say("Removed the mirror")
    elif once:
        done = client().mirror(target, catalogs=catalogs, query_url=query_url, replace=replace, progress=say)
        _print_pass(done, as_json)
        if done.problems:
            raise click.exceptions.Exit(1)
    else:
        told = None
        for done in client().follow_mirror(
            target, catalogs=catalogs, query_url=query_url, replace=replace, progress=say
        ):
            if done.copied or done.changes or (done.graphs, done.problems) != told:
                _print_pass(done, as_json)
            told = done.graphs, done.problems


def _print_pass(done: "Mirrored", as_json: bool) -> None:
    if as_json:
        print_json(done)
    else:
        sent = f"copied {counted(done.copied, 'triple')} and sent {counted(done.changes, 'change')}"
        print_text(f"The mirror has {counted(done.graphs, 'graph')}: {sent}")
    warn((*done.problems, *done.warnings))


def _print_comparison(found: "MirrorComparison", as_json: bool) -> None:
    if as_json:
        print_json(found)
    else:
        for each in found.differences:
            print_text(f"{each.graph}: {each.missing:,} missing, {each.extra:,} extra")
            for example in each.examples:
                print_text(f"  {clipped(example, 300)}")
        verdict = f"{len(found.differences):,} differ" if found.differences else "all equal"
        as_text = f", with {counted(found.as_text, 'typed value')} held as plain text" if found.as_text else ""
        print_text(
            f"Compared {counted(found.triples, 'triple')} in {counted(found.graphs, 'graph')}: {verdict}{as_text}"
        )
    if found.differences:
        say("Catch up with --once and compare again. If they still differ, copy anew with --replace and its --catalog.")
        raise click.exceptions.Exit(1)


def _print_mirrors(as_json: bool) -> None:
    listed = client().mirrors()
    exit_if_json(listed, as_json)
    rows = [
        (each.name, each.user, "copying" if each.copying else each.lag, round(each.lag_seconds), each.seen)
        for each in listed
    ]
    empty = "There is no mirror. Make one with: kg mirror UPDATE_URL"
    print_table_or(("mirror", "user", "writes behind", "seconds behind", "last seen"), rows, empty)
