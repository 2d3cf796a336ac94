"""Reads a table for counting, and makes sure that its rows are still those that were crawled."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from kg.api.contracts import Rows
from kg.api.loading import TableFile
from kg.ingest.crawl.storage import FileInfo, cause_of, open_storage, storage_url
from kg.ingest.crawl.table_folders import read_table
from kg.ingest.crawl.task import checksum_of
from kg.ingest.load.rows import Slice, read_slices
from kg.model.errors import Conflict, Unavailable
from kg.rdf.locations import decoded, name_of


def crawled_slices(rows: Rows, names: Collection[str]) -> Iterator[Slice]:
    plan, count = rows.plan, 0
    changed = Conflict(f"{name_of(plan.iri)} has changed since it was crawled")
    for file in plan.files:
        for part in read_slices(plan, file, names):
            count += part.rows
            yield part
        if file.location in rows.checksums and _checksum(plan.format, file) != rows.checksums[file.location]:
            raise changed
    if rows.count not in (None, count):
        raise changed


def _checksum(format: str, file: TableFile) -> str:
    storage = open_storage(storage_url(file.location))
    try:
        if format in ("delta", "iceberg"):
            folder = FileInfo(file.location, name_of(file.location), "delta" if format == "delta" else "iceberg")
            return read_table(folder, storage, replace(file.options, statistics=False)).identity
        return checksum_of(file.location, format, storage)
    except OSError as error:
        raise Unavailable(f"{decoded(file.location)} cannot be opened: {cause_of(error)}") from None
