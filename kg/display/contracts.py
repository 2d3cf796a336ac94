"""Lays out how Datasets keep their contracts."""

from collections.abc import Iterator

from kg.api.blocks import Block, Grid, Paragraph, blocks_of
from kg.api.contracts import AddedContract, ContractReport, ContractReports


@blocks_of.register
def _report(report: ContractReport) -> Iterator[Block]:
    yield Paragraph(f"{report.path}: contract {report.contract} {report.version}: {report.summary()}")
    rows = [
        (each.outcome, each.clause, each.column, each.expected, each.found, each.line)
        for each in (*report.having("broken"), *report.having("not checked"))
    ]
    if rows:
        yield Grid(("outcome", "clause", "column", "expected", "found", "line"), rows)


@blocks_of.register
def _added(added: AddedContract) -> Iterator[Block]:
    yield from _report(added.report)
    yield from map(Paragraph, added.warnings)


@blocks_of.register
def _reports(reports: ContractReports) -> Iterator[Block]:
    rows = [(each.path, each.contract, each.version, each.summary()) for each in reports]
    yield Grid(("dataset", "contract", "version", "clauses"), rows) if rows else Paragraph("No Dataset has a contract.")
