"""`kg contract`."""

import click

from kg.cli.options import CHECK_FAILED, client, kg
from kg.cli.terminal import exit_if_json, print_json, print_record, print_text, warn
from kg.model.errors import KgError, NotFound


@kg.group()
def contract() -> None:
    """Hold Datasets to contracts in the Open Data Contract Standard."""


@contract.command()
@click.argument("dataset")
def draft(dataset: str) -> None:
    """Print a contract that DATASET keeps now, to edit and add."""
    click.echo(client().draft_contract(dataset).encode(), nl=False)  # YAML escapes control characters


@contract.command()
@click.argument("file")
@click.argument("dataset")
@click.option("--table", metavar="NAME", help="Which of the contract's tables DATASET is, if the names do not tell.")
def add(file: str, dataset: str, table: str | None, as_json: bool) -> None:
    """Bind the contract in FILE to DATASET, in the place of any other. Each crawl then tests it."""
    added = client().add_contract(dataset, file, table=table)
    exit_if_json(added, as_json)
    print_record(added.report)
    warn(added.warnings)


@contract.command()
@click.argument("dataset", required=False)
@click.option("--strict", is_flag=True, help="Exit with 1 also for a clause that can never be checked, such as SQL.")
def test(dataset: str | None, strict: bool, as_json: bool) -> None:
    """Test DATASET, or every Dataset with a contract, as last crawled. Exits with 3 if a clause is broken."""
    if not (reports := client().test_contracts(dataset)):
        raise NotFound("no Dataset has a contract", "`kg contract add FILE DATASET` binds one.")
    if as_json:
        print_json(reports)
    for report in () if as_json else reports:
        print_record(report)
    if any(report.outcome == "broken" for report in reports):
        raise click.exceptions.Exit(CHECK_FAILED)
    if any(strict or clause.pending for report in reports for clause in report.having("not checked")):
        raise KgError("not every clause could be checked", "Each one says why.")


@contract.command("list")
def list_contracts(as_json: bool) -> None:
    """List the Datasets that have a contract, the broken ones first."""
    exit_if_json(reports := client().contracts(), as_json)
    print_record(reports)


@contract.command()
@click.argument("dataset")
def remove(dataset: str) -> None:
    """Take DATASET's contract off it."""
    client().remove_contract(dataset)
    print_text(f"{dataset} has no contract now.")
