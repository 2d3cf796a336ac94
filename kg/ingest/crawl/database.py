"""Crawl a database on a server. This runs in the caller, so the password goes nowhere else."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import msgspec

from kg.api.crawling import FileReport, KnownFiles
from kg.ingest.crawl.addresses import without_secrets
from kg.ingest.crawl.plan import Plan, fingerprint_of
from kg.ingest.crawl.rules import PathRules
from kg.ingest.crawl.storage import FileInfo
from kg.ingest.crawl.task import TRY_AGAIN, Task
from kg.ingest.wrappers.plugins import wrapper_names
from kg.model.errors import BadInput, Interrupted, Unavailable, Unreadable
from kg.model.reading import Reading, Table
from kg.rdf.locations import name_of
from kg.values.gate import gate_for, mask_quoted

if TYPE_CHECKING:
    from kg.ingest.databases import PostgresDatabase, ServerTable

_FORMAT = "postgresql"
_WHOLE = "database "
"""Starts the fingerprint of a database, which tells the database `shop.old` from a part of `shop`."""


@contextmanager
def open_database(url: str) -> Iterator["PostgresDatabase"]:
    try:
        from kg.ingest.databases import connect

        with connect(url) as database:
            yield database
    except ImportError as error:
        remedy = "Install it with: pip install 'lake-kg[postgres]'"
        raise BadInput(f"Crawling a database needs {error.name or 'psycopg'}.", remedy) from None
    except ConnectionError as error:
        raise Unavailable(
            f"The database cannot be read: {without_secrets(str(error), url)}",
            "Check its address, the user and the password. Nothing was marked as deleted.",
        ) from None


class DatabaseCrawl:
    def __init__(self, database: "PostgresDatabase", state: KnownFiles) -> None:
        self._database = database
        self._state = state
        self._rules = PathRules(state.settings, database.server, wrapper_names())
        self.plan = Plan()
        whole, moment = database.location, database.moment()
        declared = database.relations(state.settings.crawl.timeout)
        listed = [each for each in declared if not self._rules.ignores(each.location, folder=False)]
        self._relations = {relation.location: relation for relation in listed}
        self._expect(whole, _WHOLE, sorted(self._relations))
        for relation in listed:
            for field in relation.fields:
                field.references = sorted({key for key in field.references if key[0] in self._relations})
            reads_rows = self._rules.for_dataset(relation.location, within=whole)[1].statistics
            self._expect(relation.location, "", relation.fields, reads_rows and moment)
        others = tuple(
            f"{at}." for at, fingerprint in state.datasets.items() if fingerprint.startswith(_WHOLE) and at > whole
        )
        self.plan.gone = sorted(
            location
            for location in state.datasets.keys() - self._relations.keys()
            if location.startswith(f"{whole}.") and not f"{location}.".startswith(others)
        )

    def reports(self) -> Iterator[tuple[FileReport, int]]:
        domains = msgspec.msgpack.encode(self._state.domains)
        for task in self.plan.tasks:
            relation = self._relations.get(task.file.location)
            report = self._read(task, relation) if relation else self._whole(task)
            gate_for(domains).screen(report.reading, task.options, task.overrides)
            yield report, len(msgspec.msgpack.encode(report))

    def _expect(self, location: str, mark: str, *facts: object) -> None:
        placement, options = self._rules.for_dataset(location, within=self._database.location)
        fingerprint = mark + fingerprint_of(placement, options, *facts)
        if fingerprint == self._state.datasets.get(location):
            self.plan.unchanged.append(location)
            return
        overrides = self._state.overrides.get(location, [])
        self.plan.tasks.append(
            Task(FileInfo(location, name_of(location), "file"), fingerprint, options, overrides=overrides)
        )
        self.plan.placements[location] = placement, options

    def _whole(self, task: Task) -> FileReport:
        members = sorted(self._relations)
        report = _report(task, members, Reading(format=_FORMAT, structure="structured", category="database"))
        report.members = members
        return report

    def _read(self, task: Task, relation: "ServerTable") -> FileReport:
        table, digest, cause = Table(columns=[field.column() for field in relation.fields]), "", None
        interrupted = False
        if task.options.statistics and relation.fields:
            try:
                table, digest = self._database.read(relation, task.options, self._state.settings.crawl.timeout)
            except Unreadable as error:
                interrupted = isinstance(error, Interrupted)
                # The server's words may quote a value.
                cause = "its rows cannot be read" + (f": {mask_quoted(str(error))}" if task.options.values else "")
        reading = Reading(format=_FORMAT, structure="structured", category="table", tables=[table], error=cause)
        report = _report(task, (relation.fields, digest), reading)
        report.whole = self._database.location
        if cause:
            report.fingerprint = TRY_AGAIN
        if interrupted:
            report.checksum = None
        return report


def _report(task: Task, content: object, reading: Reading) -> FileReport:
    checksum = f"sha256:{hashlib.sha256(msgspec.msgpack.encode(content)).hexdigest()}"
    now = datetime.now(UTC)
    return FileReport(
        location=task.file.location,
        fingerprint=task.fingerprint,
        size=0,
        modified=now,
        checksum=checksum,
        reading=reading,
    )
