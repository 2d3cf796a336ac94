"""From the paths that changed under a local root to the least that must be listed again."""

import os
from collections.abc import Iterable
from functools import cache

from kg.ingest.crawl.listing import STORE_FILES, is_hidden, is_housekeeping
from kg.ingest.crawl.partitions import enclosing_dataset
from kg.ingest.crawl.storage import LOG_SUFFIX, Entry, LocalStorage
from kg.ingest.crawl.table_folders import LOG_FOLDERS, table_at
from kg.rdf.locations import child, holds, name_of, normalise

_MOST_SCOPES = 50
"""Each costs a question to the store, so beyond this many their folders are listed instead."""


def scopes_of(changed: Iterable[str], root: str) -> list[str]:
    """Locations, none within another, that hold every Dataset which these changes can touch."""
    storage = LocalStorage()

    @cache
    def is_table(folder: str) -> bool:
        try:
            return table_at(folder, storage) is not None
        except OSError:
            return False

    @cache
    def is_store(folder: str) -> bool:
        return all(os.path.lexists(storage.local_path(child(folder, name))) for name in STORE_FILES)

    def scope_of(location: str) -> str | None:
        reached = root
        for segment in filter(None, location.removeprefix(root).split("/")):
            # A log that has gone turns a table back into files.
            if is_table(reached) or (segment == "_delta_log"):
                return reached if segment in LOG_FOLDERS else None
            if is_hidden(name_of(segment)) or is_store(reached):
                return None
            reached = f"{reached.removesuffix('/')}/{segment}"
        if os.path.isdir(storage.local_path(location)):  # noqa: PTH112
            return enclosing_dataset(Entry(location, name_of(location), "folder"), root)
        if location != root and is_housekeeping(name_of(location)):
            return None
        # What has gone may have been a file or a folder.
        as_file = enclosing_dataset(Entry(location, name_of(location), "file"), root)
        if os.path.lexists(storage.local_path(location)):
            return as_file
        return min(as_file, enclosing_dataset(Entry(location, name_of(location), "folder"), root), key=len)

    locations = set(changed)
    locations |= {location.removesuffix(LOG_SUFFIX) for location in locations}
    # A folder that a link also leads to is reported under only one of its names.
    locations |= set(map(normalise, locations))
    scopes = _outermost(scope_of(location) for location in locations if holds(root, location))
    while len(scopes) > _MOST_SCOPES:
        depth = max(scope.count("/") for scope in scopes)
        scopes = _outermost(scope_of(each.rpartition("/")[0]) if each.count("/") == depth else each for each in scopes)
    return scopes


def _outermost(locations: Iterable[str | None]) -> list[str]:
    kept: list[str] = []
    for location in sorted(set(filter(None, locations)), key=lambda location: location.split("/")):
        if not kept or not holds(kept[-1], location):
            kept.append(location)
    return kept
