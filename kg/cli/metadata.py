"""`kg push`, `kg dbt`, `kg tag` and `kg term`."""

import sys
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from kg.cli.notes import print_edits
from kg.cli.options import client, kg
from kg.cli.personal import asking_first, publish_option
from kg.cli.terminal import exit_if_json, print_facts, print_json, print_text, say
from kg.model.errors import Invalid, KgError, StoreError
from kg.values.amounts import counted

if TYPE_CHECKING:
    from kg.api.writes import Pushed


@kg.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--graph", metavar="IRI", help="Put the whole document into this named graph.")
@click.option("--name", metavar="NAME", help="Know the document by this name instead of its location.")
@click.option("--base", metavar="FOLDER", help="Read relative paths as if the document lay in this folder or URL.")
@click.option("--replace", is_flag=True, help="Swap what the document said before for its new text.")
@click.option("--retract", is_flag=True, help="Take back what the document said.")
@click.option("--dry-run", is_flag=True, help="Validate, and store nothing.")
@click.option("--report", type=click.File("w", "utf-8"), help="Write a refusal's SHACL report here; - prints it.")
@publish_option
def push(files: tuple[str, ...], report: IO[str] | None, publish: bool, as_json: bool, **options: Any) -> None:
    """Validate and store each RDF or PROV FILE, whole or not at all; - is standard input."""
    if options["replace"] and options["retract"]:
        raise click.UsageError("give --replace or --retract, not both")
    if options["name"] and len(files) > 1:
        raise click.UsageError("--name names one document, so give one FILE")
    lake, results = client(), []
    for file in files:
        try:
            document = sys.stdin.buffer.read() if file == "-" else Path(file)
            results.append(asking_first(partial(lake.push, document, **options), publish))
        except StoreError:
            raise
        except KgError as error:
            say(f"{file}: {error}")
            if report and isinstance(error, Invalid):
                report.write(error.report)
        else:
            _report(file, results[-1], as_json, options["dry_run"])
    if as_json:
        print_json(results)
    if len(results) < len(files):
        raise click.exceptions.Exit(1)


@kg.command()
@click.argument("target")
@click.option(
    "--namespace", required=True, help="The warehouse as dbt-ol names it, such as duckdb:///lake/shop.duckdb."
)
def dbt(target: str, namespace: str, as_json: bool) -> None:
    """Read the models, tests, runs and lineage of a dbt project from its TARGET folder."""
    result = client().dbt(target, namespace)
    _report(target, result, as_json)
    if as_json:
        print_json(result)


@kg.command()
@click.argument("dataset", required=False)
@click.option("--search", metavar="TEXT", help="Tag every Dataset that has all these words and passes these filters.")
@click.option("--dry-run", is_flag=True, help="Say what would change, and store nothing.")
@click.option("--column", metavar="NAME", help="Tag this column of the Dataset.")
@click.option("--description", metavar="TEXT", help="Set the description.")
@click.option("--keyword", "keywords", metavar="WORD", multiple=True, help="Add a keyword.")
@click.option("--facet", "facets", metavar="KEY=VALUE", multiple=True, help="Set the value of a facet.")
@click.option("--domain", metavar="NAME", help="Set a column's domain, by name or IRI.")
@click.option("--term", "terms", metavar="TERM", multiple=True, help="Add a term, such as Revenue or dbo:Person.")
@click.option("--personal/--not-personal", default=None, help="Withhold a column's values, or let them be published.")
@click.option("--owner", "owners", metavar="NAME", multiple=True, help="Add an owner: a name, or 'NAME <CONTACT>'.")
@click.option("--status", type=click.Choice(["certified", "deprecated"], case_sensitive=False), help="Set the status.")
@click.option("--successor", metavar="DATASET", help="Say what to use in place of deprecated data.")
@click.option("--remove-description", is_flag=True, help="Remove the pushed description.")
@click.option("--remove-keyword", "remove_keywords", metavar="WORD", multiple=True, help="Remove a keyword.")
@click.option("--remove-facet", "remove_facets", metavar="KEY", multiple=True, help="Remove a facet.")
@click.option("--remove-domain", is_flag=True, help="Remove the pushed domain.")
@click.option("--remove-term", "remove_terms", metavar="TERM", multiple=True, help="Remove a term.")
@click.option("--remove-personal", is_flag=True, help="Remove either mark, so that inference decides.")
@click.option("--remove-owner", "remove_owners", metavar="NAME", multiple=True, help="Remove an owner.")
@click.option("--remove-status", is_flag=True, help="Remove the status, and any successor.")
@click.option("--remove-successor", is_flag=True, help="Remove the successor.")
@publish_option
def tag(dataset: str | None, search: str | None, dry_run: bool, publish: bool, as_json: bool, **tags: Any) -> None:
    """Set and remove notes on a DATASET, on one of its columns, on a folder, or on any entity named by its IRI."""
    if (dataset is None) == (search is None):
        raise click.UsageError("give either a DATASET or --search")
    column, facets = tags.pop("column"), tags.pop("facets")
    if not facets and tags["personal"] is None and all(value in (None, False, ()) for value in tags.values()):
        raise click.UsageError("say what to set or remove, such as --keyword WORD; `kg show` lists the tags")
    if malformed := [facet for facet in facets if "=" not in facet]:
        raise click.UsageError(f"--facet takes KEY=VALUE, not {malformed[0]!r}")
    pairs = dict(facet.split("=", 1) for facet in facets)
    tags |= {"column": column, "facets": pairs, "dry_run": dry_run}
    if dataset is None:
        print_edits(asking_first(partial(client().tag_hits, search or "", **tags), publish), dry_run, as_json)
        return
    result = asking_first(partial(client().tag, dataset, **tags), publish)
    _report(result.tagged or dataset, result, as_json, dry_run)
    if tags["personal"] is False and not dry_run:
        say("The next crawl publishes its values, and those of columns that are personal only as its copies.")
    if as_json:
        print_json(result)


def _report(what: str, result: "Pushed", as_json: bool, dry_run: bool = False) -> None:
    for warning in result.warnings:
        say(f"{what}: warning: {warning}")
    if as_json:
        return
    added = counted(result.added, "statement")
    if dry_run:
        print_text(f"{what}: valid; would add {added} and remove {result.removed:,}")
    elif result.commit is None:
        print_text(f"{what}: nothing changed")
    else:
        print_text(f"{what}: {added} added, {result.removed:,} removed")


@kg.command()
@click.argument("name", metavar="TERM")
def term(name: str, as_json: bool) -> None:
    """Fetch a TERM's label and superclasses from the endpoint in kg.toml, and keep them."""
    fetched = client().fetch_term(name)
    exit_if_json(fetched, as_json)
    labels = fetched.labels
    label = labels.get("en") or labels.get("") or next(iter(labels.values()), None)
    above = [("subclass of", each) for each in fetched.superclasses]
    print_facts([("IRI", fetched.iri), ("label", label), *above, ("kept in", fetched.graph)])
