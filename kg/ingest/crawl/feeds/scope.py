"""Widens a root that may be a piece of a feed, since no feed can be brought up to date without the rest."""

from collections.abc import Iterable

from kg.api.crawling import KnownFiles
from kg.ingest.crawl.feeds.folders import Folders, is_partition_folder, parent_of
from kg.ingest.crawl.feeds.names import parse_name
from kg.ingest.crawl.listing import is_hidden, is_housekeeping
from kg.ingest.crawl.rules import PathRules
from kg.ingest.crawl.storage import FileInfo
from kg.rdf.locations import ancestry, holds, name_of

DECLARED = "!"
"""Starts the signature of a feed that a rule or a timeline declares, whose folders may have any name."""


class Scope:
    """What a crawl was asked to look at, and the folders around it that it must list for the feeds' sake.

    Of what it finds there, only the Datasets with a file in `asked` are its business.
    """

    def __init__(self, root: FileInfo, state: KnownFiles, rules: PathRules, *, widen: bool = True) -> None:
        self.asked = {root.location}
        widen = widen and root.location != state.base and not rules.ignores(root.location, folder=root.kind == "folder")
        starts = [_start_by_names(root, state), *_declared_starts(root, state, rules)] if widen else []
        by_names, *declared = [each if _is_reached(root, each) else root.location for each in starts or [root.location]]
        self._starts, self._whole = {by_names}, {root.location, *declared}
        self._above = set(ancestry(root.location))
        self.folder = min(*self._starts, *self._whole, key=len)

    def include(self, other: "Scope") -> None:
        """Take in a scope whose folder lies within this one's."""
        self.asked |= other.asked
        self._starts |= other._starts
        self._whole |= other._whole
        self._above |= other._above

    def is_asked(self, location: str) -> bool:
        return self.folder in self.asked or not self.asked.isdisjoint(ancestry(location))

    def opens(self, folder: str) -> bool:
        if self.folder in self._whole or folder in self._above or not self._whole.isdisjoint(above := ancestry(folder)):
            return True
        return any(parent_of(each) in self._starts and is_partition_folder(name_of(each)) for each in above)


def joined(scopes: Iterable[Scope]) -> list[Scope]:
    """Join the scopes that one listing serves."""
    kept: list[Scope] = []
    for scope in sorted(scopes, key=lambda scope: scope.folder.split("/")):
        if kept and holds(kept[-1].folder, scope.folder):
            kept[-1].include(scope)
        else:
            kept.append(scope)
    return kept


def _is_reached(root: FileInfo, start: str) -> bool:
    """Tell whether a listing of a folder above the root would come to it."""
    if "//" in root.location[len(start) - 1 :]:  # in a key of an object store
        return False
    names = [name_of(each) for each in ancestry(root.location) if len(each) > len(start)]
    return not any(map(is_hidden, names)) and not (root.kind == "file" and is_housekeeping(root.name))


def _start_by_names(root: FileInfo, state: KnownFiles) -> str:
    """Find the outermost folder at which a feed that holds the root could start. What has gone may have been either."""
    if root.location in state.feeds and root.kind == "broken" and "%2A" in root.location:
        return state.feeds[root.location].folder
    folders, starts = Folders(state.base, state.boundaries), [root.location]
    if root.kind != "file":
        starts.append(folders.trails(root.location)[0].start)
    if root.kind != "folder" and (name := parse_name(name_of(root.location))):
        trail = folders.trails(parent_of(root.location))[0]
        starts += [trail.start] if trail.segments or trail.is_keyed or name.is_shard or name.when.date else []
    return min(starts, key=len)


def _declared_starts(root: FileInfo, state: KnownFiles, rules: PathRules) -> list[str]:
    location = root.location
    starts = [
        feed.folder
        for feed in state.feeds.values()
        if holds(feed.folder, location)
        and (feed.signature == DECLARED or (feed.signature.startswith(DECLARED) and root.kind != "file"))
    ]
    mode, layout = rules.grouping(location, folder=root.kind == "folder")
    if layout or mode == "increments":
        steps = (layout or "").count("/") + (root.kind != "folder")
        starts += [each for each in ancestry(location)[: steps + 1] if holds(state.base, each)][-1:]
    return starts
