"""Open a Delta table wherever it lies. `deltalake` has its own storage clients, which reach less than ours."""

import re
import shutil
import tempfile
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from deltalake import DeltaTable
from deltalake.exceptions import DeltaError

from kg.ingest.crawl.storage import FileInfo, Storage
from kg.ingest.tables.delta import read_delta
from kg.ingest.tables.snapshot import Snapshot
from kg.model.reading import ReadOptions
from kg.rdf.locations import decoded

_LOG = "_delta_log"
_SCHEMES = ("file", "s3", "gs", "az", "adl", "abfs", "abfss", "hdfs")
# The library decodes a path twice, and so may even open another table. It refuses or rewrites the others.
_MISREAD = re.compile(r"%[0-9A-Fa-f]{2}|[\\\x00-\x1f\x7f]|//")


def read_delta_folder(folder: str, storage: Storage, options: ReadOptions) -> Snapshot:
    """Read a table in place, or else through a temporary folder of links to its files or of copies."""
    scheme, _, path = folder.partition("://")
    refusal = None
    if scheme in _SCHEMES and not _MISREAD.search(decoded(path)):
        try:
            delta = DeltaTable(folder, storage_options=storage.s3_settings(folder))
        except (DeltaError, OSError) as error:  # it may lack a setting that only fsspec has
            refusal = error
        else:
            return read_delta(delta, options)
    entries = list(storage.entries(folder))
    with tempfile.TemporaryDirectory(prefix="lake-kg-") as name:
        mirror = Path(name)
        _mirror([entry for entry in entries if entry.name == _LOG], storage, mirror)
        try:
            delta = DeltaTable(mirror)
        except DeltaError as error:
            raise refusal or DeltaError(str(error).replace(name, decoded(path))) from None
        data = [entry for entry in entries if entry.name != _LOG]
        return read_delta(delta, options, partial(_mirror, data, storage, mirror))


def _mirror(entries: Iterable[FileInfo], storage: Storage, folder: Path) -> None:
    for entry in entries:
        target = folder / entry.name
        if entry.kind not in ("file", "folder") or entry.name in ("", ".", ".."):
            continue
        if path := storage.local_path(entry.location):
            target.symlink_to(path)
        elif entry.kind == "folder":
            target.mkdir()
            _mirror(storage.entries(entry.location), storage, target)
        else:
            with storage.open(entry.location) as source, target.open("wb") as copy:
                shutil.copyfileobj(source, copy)
