"""Adds what was read and what was committed to the summary of a crawl."""

from kg.api.crawling import BatchOutcome, CrawlSummary, Fault, FileReport
from kg.ingest.crawl.plan import Plan
from kg.ingest.wrappers.plugins import install_command
from kg.model.reading import Reading
from kg.rdf.locations import relative_path


def note_report(report: FileReport, base: str, summary: CrawlSummary) -> None:
    files = report.group.parts if report.group else [report]
    summary.files_read += len(files)
    summary.bytes_read += sum(file.size for file in files if file.checksum)
    for part in report.group.parts if report.group else ():
        summary.unreadable += [Fault(relative_path(base, part.location), part.error)] if part.error else []
    for members, reading in () if report.group else report.reading.with_members():
        _note_faults(reading, "#".join((relative_path(base, report.location), *members)), summary)
    for module in report.reading.needs:
        warning = f"some files were not read in full for want of {module}: {install_command([module])}, and crawl again"
        summary.warnings += [] if warning in summary.warnings else [warning]


def _note_faults(reading: Reading, path: str, summary: CrawlSummary) -> None:
    if reading.error:
        summary.unreadable.append(Fault(path, reading.error))
    summary.ambiguous += [Fault(path, remark.text) for remark in reading.remarks if remark.ambiguous]
    for table in reading.tables:
        where = f"{path}#{table.name}" if len(reading.tables) > 1 else path
        summary.ambiguous += [Fault(where, remark.text) for remark in table.remarks if remark.ambiguous]


def note_outcomes(outcomes: list[BatchOutcome], plan: Plan, summary: CrawlSummary) -> None:
    summary.created = sum(outcome.created for outcome in outcomes)
    summary.updated = sum(outcome.updated for outcome in outcomes)
    summary.unchanged = sum(outcome.unchanged for outcome in outcomes) + len(plan.unchanged)
    summary.deleted = sum(outcome.deleted for outcome in outcomes)
    summary.folded = sum(outcome.folded for outcome in outcomes)
    for faults in (summary.unreadable, summary.ambiguous, summary.refused):
        faults[:] = sorted(dict.fromkeys(faults), key=lambda fault: fault.path)
