"""Catalogs a run's files and stores its record. Nothing that goes wrong here may end the command."""

import shlex
import tempfile
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from kg.cli.options import state_folder
from kg.cli.recording.files import files_in
from kg.cli.terminal import say
from kg.client.client import Client
from kg.model.errors import Forbidden, KgError, StoreError
from kg.rdf.locations import normalise


def catalog(lake: Client, read: Iterable[Path], written: Collection[Path] = ()) -> None:
    """Crawl the files. When the run is recorded, the store counts each part file for its table."""
    # Without a store the record cannot be pushed either, which is reported then.
    with suppress(StoreError):
        faults = _crawl(lake, sorted(file for file in {*read, *written} if file.exists()))
        # An input in another's Catalog is theirs to crawl, and is recorded by name.
        if faults := {file: why for file, why in faults.items() if file in written or not _is_anothers(why)}:
            file, cause = min(faults.items())
            others = f" (nor were {len(faults) - 1} more)" if len(faults) > 1 else ""
            say(f"kg: {file} was not crawled{others}: {cause}")


def whole_tables(lake: Client, written: set[Path]) -> set[Path]:
    """Put a table's folder in the place of its files, where a run wrote them all and so did not just append."""
    folders = {next(each for each in file.parents if "=" not in each.name) for file in written}
    for folder in folders:
        with suppress(KgError):
            if all(file in written for file in files_in(folder)) and lake._resolve(at := normalise(folder)) == at:
                written = {folder, *written.difference(files_in(folder))}
    return written


def save_for_later(record: str, cause: object) -> None:
    """Save a record that could not be stored, or failing that print it."""
    state = state_folder()
    say(f"kg: the run was not recorded: {cause}")
    try:
        state.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=state, suffix=".nt", delete=False) as file:
            file.write(record)
        say(f"kg: record it later with: kg push {shlex.quote(file.name)}")
    except OSError:
        say(f"kg: save these lines to a file, and `kg push` it later:\n{record}")


def _crawl(lake: Client, files: list[Path]) -> dict[Path, Exception]:
    try:
        return lake._crawl_files(files) if files else {}
    except StoreError:
        raise
    except (KgError, OSError) as error:
        return dict.fromkeys(files, error)


def _is_anothers(fault: Exception) -> bool:
    return isinstance(fault, Forbidden) and "may not write to the Catalog" in fault.cause
