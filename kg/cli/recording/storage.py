"""Catalogs a run's files and stores its record. Nothing that goes wrong here may end the command."""

import shlex
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kg.cli.options import state_folder
from kg.cli.terminal import say
from kg.client.client import Client
from kg.model.errors import Forbidden, KgError, NotFound, StoreError
from kg.rdf.locations import holds, normalise


def catalog(lake: Client, files: Iterable[Path]) -> dict[Path, str]:
    """Crawl the files, and return the Dataset of each. For a part file that is its folder."""
    present = sorted(file for file in files if file.exists())
    datasets: dict[Path, str] = {}
    folders: list[str] = []
    # Without a store the record cannot be pushed either, which is reported then.
    with suppress(StoreError):
        if faults := _crawl(lake, present):
            file, cause = min(faults.items())
            others = f" (nor were {len(faults) - 1} more)" if len(faults) > 1 else ""
            say(f"kg: {file} was not crawled{others}: {cause}")
        for file in present:
            location = normalise(file)
            if not (folder := next((each for each in folders if holds(each, location)), None)):
                folder = _folder_of(lake, file)
                folders += [folder] if folder else []
            datasets[file] = folder or location
    return datasets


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


def _folder_of(lake: Client, file: Path) -> str | None:
    """Find the partitioned Dataset that holds a file which is no Dataset itself."""
    for path in (file, file.parent):
        with suppress(NotFound, Forbidden):
            found = lake._resolve(normalise(path))
            return found if found != normalise(file) else None
    return None
