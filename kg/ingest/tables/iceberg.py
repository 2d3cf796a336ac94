"""Reads Apache Iceberg tables through `pyiceberg`, from their metadata file and with no catalog."""

from collections.abc import Iterator
from typing import NoReturn, cast

import pyarrow as pa
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io import FileIO, InputFile, InputStream
from pyiceberg.io.pyarrow import ArrowScan
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent
from pyiceberg.table import StaticTable
from pyiceberg.table.metadata import TableMetadataUtil

from kg.ingest.tables.iceberg_commits import Commit, Opener, read_metadata
from kg.ingest.tables.old_timestamps import without_int96
from kg.ingest.tables.snapshot import Snapshot, columns_only, profile_rows
from kg.model.errors import Unreadable
from kg.model.reading import ReadOptions
from kg.rdf.locations import child, holds, normalise

_EQUALITY = "its rows cannot be counted, as pyiceberg cannot apply equality deletes"


def read_iceberg(folder: str, commit: Commit, opener: Opener, options: ReadOptions) -> Snapshot:
    metadata = TableMetadataUtil.parse_raw(read_metadata(commit.location, opener).decode())
    files = _Files(folder, metadata.location, opener)
    table = StaticTable(("table",), metadata, commit.location, files, NoopCatalog("none"))
    schema, snapshot = table.schema(), table.current_snapshot()
    manifests = snapshot.manifests(files) if snapshot else []

    def listed(content: ManifestContent) -> Iterator[DataFile]:
        for manifest in manifests:
            if manifest.content == content:
                yield from (entry.data_file for entry in manifest.fetch_manifest_entry(files))

    is_countable = all(file.content != DataFileContent.EQUALITY_DELETES for file in listed(ManifestContent.DELETES))
    tasks = list(table.scan().plan_files()) if is_countable else []
    data = (task.file for task in tasks) if is_countable else listed(ManifestContent.DATA)
    rows = None
    if not options.statistics and not any(task.delete_files for task in tasks):
        rows = sum(task.file.record_count for task in tasks)

    def batches() -> Iterator[pa.RecordBatch]:
        # File by file, since a scan of them all would hold them all in memory.
        has_times = "timestamp" in str(schema)
        for task in tasks:
            may_wrap = has_times and task.file.file_format == FileFormat.PARQUET
            own = _Files(folder, metadata.location, opener, task.file.file_path if may_wrap else None)
            yield from ArrowScan(metadata, own, schema, AlwaysTrue()).to_record_batches([task])

    columns = schema.as_arrow()
    profile = profile_rows(columns, batches(), rows, options) if is_countable else columns_only(columns, options)
    profile.remarks += commit.remarks
    return Snapshot(
        name=str(snapshot.snapshot_id) if snapshot else None,
        identity=f"{commit.table_uuid} {metadata.current_snapshot_id} {metadata.current_schema_id}",
        seconds=(
            snapshot.timestamp_ms if snapshot and snapshot.schema_id == schema.schema_id else metadata.last_updated_ms
        )
        / 1000,
        size=sum(file.file_size_in_bytes for file in data),
        table=profile,
        error=None if is_countable else _EQUALITY,
    )


class _File(InputFile):
    def __init__(self, location: str, opener: Opener) -> None:
        super().__init__(location)
        self._opener = opener

    def __len__(self) -> int:
        with self._opener(self.location) as stream:
            return stream.seek(0, 2)

    def exists(self) -> bool:
        try:
            self._opener(self.location).close()
        except FileNotFoundError:
            return False
        return True

    def open(self, seekable: bool = True) -> InputStream:
        return cast("InputStream", self._opener(self.location))


class _Files(FileIO):
    """Reads through the crawl's storage. The library's own would let a table's properties choose a host and a class."""

    def __init__(self, folder: str, written_at: str, opener: Opener, with_times: str | None = None) -> None:
        super().__init__()
        self._with_times = with_times
        self._folder = folder
        self._written_at = written_at.rstrip("/") + "/"
        self._opener = opener

    def new_input(self, location: str) -> InputFile:
        opener = (lambda place: without_int96(self._opener(place))) if location == self._with_times else self._opener
        # Paths are absolute, so those of a table that was copied or is mounted elsewhere still name its first home.
        if location.startswith(self._written_at):
            return _File(child(self._folder, location.removeprefix(self._written_at)), opener)
        outside = normalise(location.replace("%", "%25") if ":/" in location else location)
        if not holds("/".join(self._folder.split("/")[:3]) + "/", outside):
            raise Unreadable(f"it has a file on another storage: {outside}")
        return _File(outside, opener)

    def new_output(self, location: str) -> NoReturn:
        raise PermissionError("a crawl only reads")

    def delete(self, location: object) -> NoReturn:
        raise PermissionError("a crawl only reads")
