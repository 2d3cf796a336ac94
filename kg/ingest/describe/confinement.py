"""Confines the crawl of a run's files to the Catalogs that its caller may write.

The store describes a batch with the whole graph in view, as it does any crawl's. So every location in the batch is
checked first, and the crawler is told nothing of other Catalogs.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import TypeVar
from urllib.parse import quote, unquote_to_bytes

from msgspec.structs import replace

from kg.api.crawling import CrawlBatch, FeedDataset, FileReport, KnownFiles
from kg.infer.measures.domains.definitions import domains_in
from kg.ingest.crawl.rules import PathRules
from kg.model.errors import BadInput, Forbidden
from kg.model.graphs import DEFAULT_CATALOG
from kg.model.notation import iri
from kg.model.parts import without_values
from kg.model.reading import ReadOptions
from kg.model.settings import Settings
from kg.rdf.globs import overlap
from kg.rdf.locations import base_among, child, decoded, holds, name_of, normalise, relative_path, shown
from kg.store.catalogs.exposure import directories_of
from kg.store.graph.view import GraphView
from kg.values.gate import Gate

Value = TypeVar("Value")
_UNSCREENED = "unscreened "
"""Put before a fingerprint, it has the next crawl read the file again."""


class Confinement:
    """Takes the caller's view, that of the whole store, its settings, and the roots that patterns start from."""

    def __init__(self, view: GraphView, whole: GraphView, settings: Settings, bases: list[str]) -> None:
        self._view, self._caller, self._resolver, self._bases = view, view.caller, view.catalogs(), bases
        self._whole, directories = whole, directories_of(self._resolver.definitions())
        self._hidden = [place for place, name in directories.items() if name not in self._caller.reads]
        self._directories = {place: name for place, name in directories.items() if name in self._caller.writes}
        self._told, self._untold = (
            Settings(
                areas=settings.areas,
                crawl=replace(
                    settings.crawl, ignore=tuple(p for p in settings.crawl.ignore if self._may_see(p) == seen)
                ),
                rule=tuple(rule for rule in settings.rule if self._may_see(rule.match) == seen),
            )
            for seen in (True, False)
        )

    def require(self, location: str) -> None:
        if not location.startswith("file:///") or "#" in location or {".", ".."} & set(location.split("/")):
            raise BadInput(f"{location} is not the location of a local file", "Have an administrator crawl it.")
        if not (self._may_write(location) and self._may_write(quote(unquote_to_bytes(location), safe=":/"))):
            raise self._forbidden(location)

    def _forbidden(self, location: str) -> Forbidden:
        cause = f"{self._caller.name} may not write to the Catalog of {shown(location)}"
        return Forbidden(cause, "Ask an administrator for write rights.")

    def narrow(self, root: str, state: KnownFiles) -> KnownFiles:
        """Keep what concerns the caller's Catalogs."""
        return KnownFiles(
            base=state.base,
            settings=self._told,
            datasets=self._own(state.datasets),
            parts=self._own(state.parts),
            feeds=self._own(state.feeds),
            domains=[each for each in state.domains if self._view.has(iri(each.iri))],
            overrides=self._own(state.overrides),
            unreadable=self._own(state.unreadable),
            bases=[each for each in state.bases if holds(each, root)],
            mounts=[each for each in state.mounts if holds(each, root) or self._may_write(each)],
            boundaries=[each for each in state.boundaries if self._may_write(each)],
            verdicts={key: each for key, each in state.verdicts.items() if self._may_write(key.partition(" ")[0])},
            directories=self._directories,
        )

    def admit(self, batch: CrawlBatch) -> CrawlBatch:
        """Refuse a batch that reaches elsewhere. Roots and mount points are the store's, so it records none."""
        for location in {*_locations(batch), *(key.partition(" ")[0] for key in batch.verdicts)}:
            self.require(location)
        for feed in batch.feeds:
            self._refuse_wide_patterns(feed)
        self._refuse_vacated(batch)
        if self._untold.rule or self._untold.crawl.ignore:
            self._refuse_untold(batch)
        if any(
            each.personal and not self._view.has(iri(each.iri)) for each in domains_in(self._whole).domains.values()
        ):
            _withhold_values(batch)
        return replace(batch, root="", mounts={})

    def _refuse_wide_patterns(self, feed: FeedDataset) -> None:
        """Refuse a feed that would claim files of a Catalog within its folder, and so the runs that use them."""
        folder, patterns = feed.layout.folder, [each.split("/") for each in feed.layout.patterns] or [["**"]]
        for place in self._resolver.boundaries():
            if holds(folder, place) and not self._may_write(place):
                names = relative_path(folder, place).split("/")
                if any("**" in pattern or overlap(names, pattern[: len(names)]) for pattern in patterns):
                    cause = f"the files of {shown(feed.location)} may reach into another Catalog"
                    raise Forbidden(cause, "Have an administrator crawl it.")

    def _refuse_vacated(self, batch: CrawlBatch) -> None:
        """Refuse a place that a Catalog has left, without saying where it went."""
        directories = directories_of(self._resolver.definitions())
        for move in (each for each in self._whole.forwarding().moves if each.vacated):
            for location in _locations(batch):
                if move.lost_catalog(location, directories) and not self._whole.has(iri(location)):
                    raise self._forbidden(location)

    def _refuse_untold(self, batch: CrawlBatch) -> None:
        """Refuse a file that was read without a rule which reaches it, and which may withhold its values."""
        parts = (part.location for report in batch.groups if report.group for part in report.group.parts)
        rules: dict[str, PathRules] = {}
        for location in (*(found.file.location for found in batch.files), *parts):
            base = base_among(self._bases, location) or location
            if base not in rules:
                rules[base] = PathRules(self._untold, base, bases=self._bases)
            if rules[base].covering(location, ()) or rules[base].ignores(location, folder=False):
                cause = f"a rule for another Catalog also covers {shown(location)}"
                raise Forbidden(cause, "Have an administrator crawl it.")

    def _may_write(self, location: str) -> bool:
        return self._resolver.of(iri(location)) in self._caller.writes

    def _own(self, by_location: dict[str, Value]) -> dict[str, Value]:
        return {location: value for location, value in by_location.items() if self._may_write(location)}

    def _may_see(self, pattern: str) -> bool:
        """Tell whether a pattern of `kg.toml` names no place in a Catalog that is hidden from the caller."""
        names = pattern.removeprefix("./").rstrip("/").split("/")
        own_names = {name for place in self._directories for name in decoded(place).split("/")}
        if any(name_of(place) in set(names) - own_names for place in self._hidden):
            return False
        if not (fixed := "/".join(takewhile(lambda name: not re.search(r"[*?[]", name), names))):
            return True
        is_absolute = pattern.startswith("/") or "://" in fixed
        starts = [normalise(fixed)] if is_absolute else [child(base, fixed) for base in self._bases]
        hidden = [
            name
            for start in starts
            if (name := self._resolver.of(iri(start))) not in self._caller.reads
            and not any(holds(start, own) for own in self._directories)
        ]
        # A single name matches in any folder, and a path under any root.
        may_be_own = len(names) == 1 or len(hidden) < len(starts)
        return not hidden or (may_be_own and set(hidden) == {DEFAULT_CATALOG})


def _withhold_values(batch: CrawlBatch) -> None:
    """Keep no value of files that were read without some personal Domain, until an administrator's crawl reads them."""
    for found in batch.files:
        found.values = False
        _strip(found.file)
    for report in batch.groups:
        _strip(report)
        for part in report.group.parts if report.group else ():
            part.fingerprint, part.columns = _UNSCREENED + part.fingerprint, without_values(part.columns)
    for feed in batch.feeds:
        feed.fingerprint, feed.values = _UNSCREENED + feed.fingerprint, False


def _strip(report: FileReport) -> None:
    # The gate would measure the evidence for Domains again, from the few values that were sent.
    measured = [(table, table.evidence) for _, each in report.reading.with_members() for table in each.tables]
    Gate([]).screen(report.reading, ReadOptions(values=False))
    for table, evidence in measured:
        table.evidence = evidence
    report.fingerprint = _UNSCREENED + report.fingerprint


def _locations(batch: CrawlBatch) -> Iterator[str]:
    yield from batch.gone
    for report in (*(found.file for found in batch.files), *batch.groups):
        yield from filter(None, (report.location, report.whole, *(report.members or ())))
        if report.group:
            yield from (report.group.feed, *(part.location for part in report.group.parts))
    for feed in batch.feeds:
        yield from (feed.location, feed.layout.folder, *feed.folded)
        for partition in feed.partitions:
            yield from (partition.location, *partition.parts)
