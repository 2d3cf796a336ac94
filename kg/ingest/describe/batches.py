"""Receives a crawl in the store: says what is known, then commits each batch."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import replace

from kg.api.crawling import BatchOutcome, CrawlBatch, KnownFeed, KnownFiles, Reread
from kg.index.indexes import Indexes
from kg.infer.measures.domains.definitions import domains_in
from kg.infer.measures.versions.changes import is_measured
from kg.infer.reasoner.loader import applied_rules
from kg.ingest.describe.builder import ChangeBuilder
from kg.ingest.describe.confinement import Confinement
from kg.ingest.describe.datasets import mark_deleted
from kg.ingest.describe.feeds import describe_feed
from kg.ingest.describe.files import describe_file
from kg.ingest.describe.folding import Folding, FormerFeeds
from kg.ingest.describe.partitions import UnitChanges
from kg.ingest.describe.renames import screen_group
from kg.ingest.describe.schemas import withheld_by
from kg.ingest.describe.summaries import FeedSummary, summarise
from kg.ingest.describe.withholding import LakeRules, bases_of, enforce_rules, limit_within, unmatched_rules
from kg.ingest.domain_files import DomainFiles
from kg.ingest.process.derivation import relink_processes
from kg.model.caller import Caller
from kg.model.change import Change
from kg.model.delta import Delta
from kg.model.errors import BadInput, Conflict, KgError, StoreError
from kg.model.notation import iri
from kg.rdf import iris
from kg.rdf.locations import holds
from kg.rdf.vocabulary import KG
from kg.store.catalogs.exposure import directories_of
from kg.store.graph.records import MOUNTS, ROOTS, read_record
from kg.store.graph.view import GraphView
from kg.store.state.crawl_state import CrawlState
from kg.writer import Writer

_COUNTED = ("created", "updated", "unchanged", "deleted", "folded")


@dataclass
class _Received:
    """What is worked out for one batch, however it is split."""

    interrupted: set[str]
    """The Datasets whose last commit may have been cut short."""
    summaries: dict[str, FeedSummary]
    units: dict[str, UnitChanges] = field(default_factory=dict)


class CrawlReceiver:
    def __init__(self, writer: Writer, crawls: CrawlState, indexes: Indexes, domains: DomainFiles) -> None:
        self._writer, self._crawls, self._domain_files = writer, crawls, domains
        self._hints, self._contents = indexes.crawl_hints, indexes.contents
        self._began: dict[str, int] = {}
        """By root, the last event before its latest crawl."""

    def known(self, root: str) -> KnownFiles:
        """Say what the store knows under a root."""
        self._writer.catch_up()
        self._began[root] = self._writer.last_event
        self._domain_files.load()
        view, crawls = self._writer.view(), self._crawls
        for rule in applied_rules(view).about_domains:
            if rule.problem:
                remedy = "Mend or remove it. Without it, a crawl could store the values of personal columns."
                raise BadInput(f"{rule.name} cannot be used: {rule.problem}", remedy)
        self.enforce_rules()
        view, datasets = self._writer.view(), crawls.fingerprints(root)
        # A root inside a partitioned folder needs the parts of that whole folder.
        outermost = min([root, *datasets], key=len)
        base = min((known for known in _roots(view) if holds(known, root)), key=len, default=root)
        state = KnownFiles(base, self._writer.settings(), datasets, crawls.parts.fingerprints(outermost))
        state.feeds = crawls.parts.feeds(root)
        state.feeds |= _feeds_in_graph(view, root, state.feeds)
        state.boundaries, state.verdicts = view.catalogs().boundaries(), crawls.verdicts(root)
        state.mounts = _mounts(view)
        for row in view.select("SELECT ?dataset ?cause { ?state kg:readError ?cause . ?dataset kg:current ?state }"):
            if row["dataset"].value in datasets:
                state.unreadable[row["dataset"].value] = row["cause"].value
        state.bases, state.moves = bases_of(view), view.forwarding().moves
        state.directories = directories_of(view.catalogs().definitions())
        state.domains, state.overrides = list(domains_in(view).domains.values()), self._hints.overrides(outermost)
        # A blank fingerprint has a file read again, here because only its values can settle a Domain.
        for location in self._hints.needs_reread(outermost) & datasets.keys():
            datasets[location] = ""
            state.parts |= dict.fromkeys(crawls.parts.locations(location), "")
        return state

    def known_to(self, caller: Caller, root: str) -> KnownFiles:
        """Say what a writer needs to know to crawl a run's files."""
        if caller.admin:
            return self.known(root)
        (confinement := self._confinement(caller)).require(root)
        try:
            return confinement.narrow(root, self.known(root))
        except BadInput as error:  # its cause may quote a rule or a Domain that the caller cannot read
            cause = "the store's rules or domains have a fault, so nothing can be crawled"
            raise BadInput(cause, "Tell an administrator, whose `kg crawl` names it.") from error

    def receive_from(self, caller: Caller, batch: CrawlBatch) -> BatchOutcome:
        """Commit a batch of a run's files, if all of it lies where the caller may write."""
        if caller.admin:
            return self.receive(caller, batch)
        return self.receive(Caller(caller.name, admin=True), self._confinement(caller).admit(batch))

    def _confinement(self, caller: Caller) -> Confinement:
        self._writer.catch_up()
        whole = self._writer.view()
        return Confinement(self._writer.view(caller), whole, self._writer.settings(), bases_of(whole))

    def enforce_rules(self) -> None:
        """Take from the store the values that `kg.toml` has come to withhold or ignore."""
        enforce_rules(self._writer, self._crawls, self._contents)

    def unmatched_rules(self) -> list[str]:
        view = self._writer.view()
        return unmatched_rules(view, self._crawls, self._writer.settings())

    def receive(self, caller: Caller, batch: CrawlBatch) -> BatchOutcome:
        """Commit a batch. If that fails it is split, so that a bad file is reported and the rest go in."""
        fingerprints = _fingerprints(batch)
        batch = replace(batch, gone=[location for location in batch.gone if location not in fingerprints])
        _check(batch, [*fingerprints, *batch.gone, *_folded(batch)])
        outcome = BatchOutcome()
        with self._crawls.lock:
            self._crawls.save_verdicts(batch.verdicts)
            _refuse_vacated(self._writer.view(), batch)
            summaries = self._summarise(batch, outcome)
            batch = replace(batch, feeds=[feed for feed in batch.feeds if feed.location in summaries])
            interrupted = self._crawls.mark_pending([*_fingerprints(batch), *batch.gone, *_folded(batch)])
            self._commit(caller, batch, _Received(interrupted, summaries), outcome)
        return outcome

    def _summarise(self, batch: CrawlBatch, outcome: BatchOutcome) -> dict[str, FeedSummary]:
        """Keep the groups of parts, and merge each feed's, before the write lock is taken."""
        summaries = {}
        if batch.groups:
            view, overrides = self._writer.view().cached(), self._hints.overrides(batch.root)
            for report in batch.groups:
                screen_group(view, report, overrides)
        self._crawls.parts.save_groups((report, report.group) for report in batch.groups if report.group)
        for feed in batch.feeds:
            if isinstance(summary := summarise(self._crawls.parts, feed), Reread):
                outcome.unsettled[feed.location] = summary
                continue
            summaries[feed.location], reading = summary, summary.reading
            remarks = (*reading.remarks, *(remark for table in reading.tables for remark in table.remarks))
            outcome.ambiguous[feed.location] = [remark.text for remark in remarks if remark.ambiguous]
        return summaries

    def _commit(self, caller: Caller, batch: CrawlBatch, received: _Received, outcome: BatchOutcome) -> None:
        statuses, changes = Counter[str](), list[Change]()

        def build(view: GraphView) -> Change:
            changes.append(self._describe(view, batch, received, statuses))
            return changes[0]

        try:
            self._writer.commit(caller, build, trusted=True)
        except (StoreError, Conflict):
            raise
        except Exception as error:
            if len(locations := [*batch.gone, *_fingerprints(batch)]) > 1:
                for half in (locations[: len(locations) // 2], locations[len(locations) // 2 :]):
                    self._commit(caller, _part_of(batch, set(half)), received, outcome)
            elif locations:
                cause = error.cause if isinstance(error, KgError) else f"{type(error).__name__}: {error}"
                outcome.refused[locations[0]] = f"the catalog could not take it in: {cause}"
            else:
                raise
            return
        for feed in batch.feeds:
            layout, conventions = feed.layout, received.summaries[feed.location].conventions
            known = KnownFeed(layout.folder, layout.signature, conventions, layout.patterns, layout.reason)
            self._crawls.parts.save_feed(feed.location, known, *received.units[feed.location])
        self._crawls.mark_done(_fingerprints(batch), [*batch.gone, *_folded(batch)])
        for status in _COUNTED:
            setattr(outcome, status, getattr(outcome, status) + statuses[status])
        relink_processes(self._writer, caller, changes[0].events)

    def _describe(self, view: GraphView, batch: CrawlBatch, received: _Received, statuses: Counter[str]) -> Change:
        interrupted = received.interrupted
        builder = ChangeBuilder(view, self._contents.sketches)
        rules, former = LakeRules(self._writer.settings(), [*bases_of(view), batch.root]), FormerFeeds(builder)
        statuses["deleted"] = sum(mark_deleted(builder, iri(location)) for location in batch.gone)
        for found in batch.files:
            file, withheld = found.file, withheld_by(found.statistics, found.values)
            has_names = file.reading.members or any(table.name for table in file.reading.tables)
            inner = limit_within(rules.at(file.location), file.location, file.reading) if has_names else {}
            statuses[status := describe_file(builder, file, found.placement, withheld, inner)] += 1
            if status == "created":
                former.pass_marks_on(file.location, file.location, file.reading.tables)
        for feed in batch.feeds:
            summary, afresh = received.summaries[feed.location], feed.location in interrupted
            folding = Folding(builder, feed)
            status, received.units[feed.location] = describe_feed(
                builder, feed, summary, self._crawls.parts, afresh=afresh or bool(folding.datasets)
            )
            folding.finish(summary.reading.tables)
            if status == "created":
                former.pass_marks_on(feed.location, min(summary.parts), summary.reading.tables)
            statuses.update({status: 1, "folded": len(folding.datasets)})
        change, contents = builder.change, builder.change.contents
        change.crawl_began = self._began.get(batch.root)
        if batch.root not in (roots := _roots(view)):
            change.records[ROOTS] = [*roots, batch.root]
        if batch.mounts:
            mounts = dict.fromkeys(_mounts(view), True) | batch.mounts
            change.records[MOUNTS] = sorted(folder for folder, is_mount in mounts.items() if is_mount) or None
        # Bytes that are read again may give other sketches, or the first since a restore, and yet the same facts.
        again = [
            version
            for version in builder.read_again
            if iris.location_of(version) in interrupted or self._contents.would_change(contents, version)
        ]
        change.revisit = Delta(restated=[(iris.owner_of(version), KG.current, version) for version in again])
        change.always_logged |= bool(again)
        # A commit that was cut short may have saved contents for an Object that never came to be.
        for location in interrupted.intersection([*batch.gone, *_fingerprints(batch)]):
            for version in self._contents.versions_at(location) - contents.sketches.keys() - contents.texts.keys():
                if version not in contents.term_hashes and not is_measured(view, iris.owner_of(version), version):
                    contents.discard(version)
        return change


def _feeds_in_graph(view: GraphView, root: str, in_state: dict[str, KnownFeed]) -> dict[str, KnownFeed]:
    """Find the feeds around a root that the state lacks, as it does after a restore."""
    found = {}
    for feed in (each for each in view.subjects(KG.folder) if each.value not in in_state):
        folder = view.nodes(feed, KG.folder)[0].value
        if (holds(root, folder) or holds(folder, root)) and view.has(feed, KG.current):
            facts = view.describe(feed)
            patterns, reason = tuple(facts.texts(KG.filePattern)), facts.text(KG.groupedBecause) or ""
            found[feed.value] = KnownFeed(folder, "", patterns=patterns, reason=reason)
    return found


def _refuse_vacated(view: GraphView, batch: CrawlBatch) -> None:
    """Stop a crawl that began before a move, which would store files where their Catalog no longer reaches."""
    for move in view.forwarding().moves:
        directories = directories_of(view.catalogs().definitions()) if move.vacated else {}
        if any(move.lost_catalog(each, directories) for each in _fingerprints(batch) if not view.has(iri(each))):
            raise Conflict(f"{move.old} was moved to {move.new} during this crawl", "Crawl the new place.")


def _roots(view: GraphView) -> list[str]:
    return read_record(view, ROOTS, list[str]) or []


def _mounts(view: GraphView) -> list[str]:
    return read_record(view, MOUNTS, list[str]) or []


def _fingerprints(batch: CrawlBatch) -> dict[str, str]:
    files = {found.file.location: found.file.fingerprint for found in batch.files}
    return files | {feed.location: feed.fingerprint for feed in batch.feeds}


def _folded(batch: CrawlBatch) -> list[str]:
    return [location for feed in batch.feeds for location in feed.folded if location != feed.location]


def _part_of(batch: CrawlBatch, locations: set[str]) -> CrawlBatch:
    return replace(
        batch,
        files=[found for found in batch.files if found.file.location in locations],
        feeds=[feed for feed in batch.feeds if feed.location in locations],
        gone=[location for location in batch.gone if location in locations],
    )


def _check(batch: CrawlBatch, locations: list[str]) -> None:
    for location in (*locations, *(unit.location for feed in batch.feeds for unit in feed.partitions)):
        iri(location)
    if not all(any(unit.parts for unit in feed.partitions) for feed in batch.feeds):
        raise BadInput("a feed was reported with no part files", "Report it as gone instead.")
