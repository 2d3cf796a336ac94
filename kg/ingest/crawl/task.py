"""Read one file and return its report. This needs nothing of the crawl, so any executor can run it."""

import hashlib
import io
import re
import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from kg.api.crawling import FileReport
from kg.ingest.crawl.groups import read_group
from kg.ingest.crawl.storage import FileInfo, Storage, cause_of, log_of
from kg.ingest.crawl.table_folders import read_table
from kg.ingest.wrappers.columnar.formats import Parquet
from kg.ingest.wrappers.dispatch import read_file
from kg.ingest.wrappers.plugins import with_needs
from kg.ingest.wrappers.source import Source
from kg.ingest.wrappers.unknown_format import named_format
from kg.model.domains import PersonalOverride
from kg.model.errors import KgError
from kg.model.parts import Conventions
from kg.model.reading import Reading, ReadOptions
from kg.rdf.locations import name_of
from kg.values.gate import gate_for, mask_quoted

TRY_AGAIN = ""
"""A fingerprint that matches no file, so that the next crawl reads it again."""

_SNAPSHOT_BYTES = 16 << 20
_SPOOL_BYTES = 2 << 30
"""A remote file of up to this size is downloaded once, to disk. A larger one is streamed for each pass."""
_BLOCK_BYTES = 1 << 18
_LOGGED = ("sqlite", "duckdb")
_ATTEMPTS = 2
# Causes that lie in the machine and not in the file. Errno 22 is a seek to an offset that a corrupt file gave.
_PASSING = re.compile(r"^\w*(Memory|Timeout|Connection|Permission|Import|Module)\w*Error|\[Errno (?!22\])\d+\]")


class Task(Struct, array_like=True):
    """A file to read, as it was listed."""

    file: FileInfo
    fingerprint: str
    options: ReadOptions
    fault: str | None = None
    """How an earlier attempt ended its worker. With a fault, only size, time and checksum are taken."""
    overrides: list[PersonalOverride] = []
    feed: str | None = None
    """Set for a group of a feed's parts. Its file is then the first of them, with the size of all."""
    parts: list["Task"] = []
    conventions: Conventions = Conventions()

    def __post_init__(self) -> None:
        # A name that is not UTF-8 cannot be sent as it is.
        self.file.name = name_of(self.file.location)


class Order(Struct):
    """Files for a worker to read. It answers each with a `FileReport`, in order."""

    storage: str
    tasks: list[Task]
    domains: bytes


def examine(task: Task, storage: Storage, domains: bytes = b"") -> FileReport:
    """Read a file, and pass the reading through the gate. The Domains are given as msgpack."""
    if task.feed and not task.fault:
        reads = [partial(_examine_part, part, storage) for part in task.parts]
        report = read_group(task.feed, reads, task.options, task.conventions, gate_for(domains), task.overrides)
        return replace(report, location=task.file.location, fingerprint=task.fingerprint)
    report = _examine_table(task, storage) if task.file.is_table else _examine(task, storage)
    gate_for(domains).screen(report.reading, task.options, task.overrides)
    for column in (column for table in report.reading.tables for column in table.columns):
        if column.spread:  # Its points are half of a report, and only a feed's are merged.
            column.spread.points = b""
    if report.fingerprint != TRY_AGAIN:
        report.fingerprint = with_needs(report.fingerprint, report.reading.needs)
    return report


def _examine_part(part: Task, storage: Storage, options: ReadOptions) -> FileReport:
    report = _examine(replace(part, options=options), storage)
    return replace(report, fingerprint=TRY_AGAIN) if report.reading.needs else report


def _examine(task: Task, storage: Storage) -> FileReport:
    """Checksum and read a file, making sure that both saw the same bytes."""
    location = task.file.location
    try:
        for _ in range(_ATTEMPTS):
            file = storage.entry(location)
            if file.kind != "file":
                return failure(task.file, "it is no longer a regular file")
            checksum, snapshot, reading = _pass_over(task, file, storage)
            if task.fault:
                return failure(file, task.fault, checksum)
            if storage.entry(location) == file:
                if reading.format in _LOGGED and (log := log_of(location, storage)):
                    checksum = _with_log(checksum, log, storage)
                    file.mtime = max(file.mtime, log.mtime)
                as_listed = (file.size, file.version) == (task.file.size, task.file.version)
                is_final = as_listed and not _PASSING.search(reading.error or "")
                return _report(file, task.fingerprint if is_final else TRY_AGAIN, checksum, reading)
            if snapshot is not None:
                file.size = len(snapshot)
                return _report(file, TRY_AGAIN, checksum, _read(task, storage, snapshot, None))
    except OSError as error:
        return failure(task.file, task.fault or cause_of(error))
    return failure(file, "it kept changing while it was read")


def _pass_over(task: Task, file: FileInfo, storage: Storage) -> tuple[str | None, bytes | None, Reading]:
    """Return the checksum, a small file's bytes, and the reading, downloading no more than those need."""
    path = storage.local_path(file.location)
    if path is None and file.tagged and not task.options.statistics and not task.fault:
        source = Source(file.name, partial(storage.open_piecemeal, file.location), task.options)
        if source.extension in (*Parquet.extensions, "") and not source.compression and Parquet().applies(source):
            return None, None, read_file(source)
    spooled = path is None and _SNAPSHOT_BYTES < file.size <= _SPOOL_BYTES and not task.fault
    with tempfile.TemporaryDirectory(prefix="lake-kg-") if spooled else nullcontext() as folder:
        copy = Path(folder, "content" + Path(file.name).suffix[:16]) if folder else None
        with copy.open("wb") if copy else nullcontext() as spool:
            checksum, snapshot = _checksum(file, storage, spool)
        if task.fault:
            return checksum, snapshot, Reading(format="binary")
        if copy:
            return checksum, None, read_file(Source(file.name, lambda: copy.open("rb"), task.options, copy))
        return checksum, snapshot, _read(task, storage, snapshot, path)


def _examine_table(task: Task, storage: Storage) -> FileReport:
    """Read a Delta or Iceberg table. A commit made since the listing is included, and read again next time."""
    if task.fault:
        return failure(task.file, task.fault)
    try:
        snapshot = read_table(task.file, storage, task.options)
    except Exception as error:  # noqa: BLE001 (each library has errors of its own)
        cause = str(error) if isinstance(error, KgError) else f"{type(error).__name__}: {mask_quoted(str(error))}"
        return failure(task.file, " ".join(cause.split())[:400])
    reading = Reading(format=task.file.kind, structure="structured", category="folder", tables=[snapshot.table])
    reading.error = snapshot.error
    file = FileInfo(task.file.location, task.file.name, task.file.kind, snapshot.size, snapshot.seconds)
    report = _report(file, task.fingerprint, snapshot.identity, reading)
    report.snapshot = snapshot.name
    return report


def failure(file: FileInfo, cause: str, checksum: str | None = None) -> FileReport:
    """Make the report of a file that could not be read this time."""
    if file.is_table:
        return _report(file, TRY_AGAIN, None, Reading(format=file.kind, category="folder", error=cause))
    extension = Source(name_of(file.location), io.BytesIO, ReadOptions()).extension
    return _report(file, TRY_AGAIN, checksum, Reading(format=named_format(extension) or "binary", error=cause))


def checksum_of(location: str, format: str, storage: Storage) -> str:
    """Compute the checksum that a crawl would give a file now."""
    checksum = _checksum(storage.entry(location), storage)[0]
    log = log_of(location, storage) if format in _LOGGED else None
    return _with_log(checksum, log, storage) if log else checksum


def _with_log(checksum: str | None, log: FileInfo, storage: Storage) -> str:
    """The rows in a database's log are read too, so they are part of its version."""
    return f"sha256:{hashlib.sha256(f'{checksum} {_checksum(log, storage)[0]}'.encode()).hexdigest()}"


def _checksum(file: FileInfo, storage: Storage, spool: IO[bytes] | None = None) -> tuple[str, bytes | None]:
    """Compute the checksum, and return the bytes too if they are few."""
    digest = hashlib.sha256()
    blocks: list[bytes] = []
    size = 0
    with storage.open(file.location) as stream:
        while block := stream.read(_BLOCK_BYTES):
            digest.update(block)
            size += len(block)
            if spool:
                spool.write(block)
            if size <= _SNAPSHOT_BYTES:
                blocks.append(block)
    return f"sha256:{digest.hexdigest()}", b"".join(blocks) if size <= _SNAPSHOT_BYTES else None


def _read(task: Task, storage: Storage, snapshot: bytes | None, path: str | None) -> Reading:
    opener = partial(storage.open, task.file.location) if snapshot is None else partial(io.BytesIO, snapshot)
    return read_file(Source(task.file.name, opener, task.options, local_path=path or None))


def _report(file: FileInfo, fingerprint: str, checksum: str | None, reading: Reading) -> FileReport:
    return FileReport(
        location=file.location,
        fingerprint=fingerprint,
        size=file.size,
        modified=file.modified,
        checksum=checksum,
        reading=reading,
        snapshot=file.version if file.tagged else None,
    )
