"""Divides a listing into feeds and single files.

A file is tried with each folder at which its feed could start, from the outermost, until a candidate is accepted.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from kg.api.crawling import FeedLayout, KnownFiles, Partition, Verdict
from kg.ingest.crawl.feeds import identity
from kg.ingest.crawl.feeds.candidates import (
    Candidate,
    Member,
    by_name,
    candidates_at,
    grouped,
    is_plausible,
    names_in,
    proof_in_names,
    shown_name,
)
from kg.ingest.crawl.feeds.folders import Folders, Trail, parent_of
from kg.ingest.crawl.feeds.hudi import hudi_files
from kg.ingest.crawl.feeds.layouts import member_by_layout
from kg.ingest.crawl.feeds.names import Name, any_name, parse_name
from kg.ingest.crawl.feeds.patterns import Globber
from kg.ingest.crawl.feeds.probing import Read, further_pairs, probe, samples_of
from kg.ingest.crawl.feeds.scope import DECLARED, Scope
from kg.ingest.crawl.listing import Listing
from kg.ingest.crawl.rules import PathRules
from kg.ingest.crawl.storage import FileInfo, Storage
from kg.rdf.locations import ancestry, relative_path

_BY_RULE = "A rule in kg.toml says that its files are increments."


class Feed(Struct):
    location: str
    layout: FeedLayout
    parts: list[FileInfo]
    partitions: list[Partition]
    """Without the parts that are still being written."""
    folded: list[str]


class Run(NamedTuple):
    """Files whose names would make a feed, and why they make none."""

    folder: str
    patterns: tuple[str, ...]
    files: int
    verdict: Verdict


class Grouping(Struct):
    files: list[FileInfo] = []
    feeds: list[Feed] = []
    runs: list[Run] = []
    verdicts: dict[str, Verdict | None] = {}
    """Those to remember, and those to forget."""
    outside: set[str] = set()
    """The feeds that were seen, and are no business of this crawl."""
    shrunk: set[str] = set()
    """The known feeds that have lost a part where the crawl was asked to look, if it looked further."""
    partly_seen: set[str] = set()
    """The known feeds with a part in a folder that could not be listed."""


class Grouper:
    """Groups one listing. `read` is called only for candidates that are new, or have changed since their verdict."""

    def __init__(self, scope: Scope, listing: Listing, state: KnownFiles, rules: PathRules, read: Read) -> None:
        self._scope, self._listing, self._state, self._rules, self._read = scope, listing, state, rules, read
        self._folders = Folders(state.base, state.boundaries)
        self._known = identity.KnownFeeds(state, listing)
        self._globber = Globber(listing.entries)
        self._result = Grouping()
        self._accepted: list[Candidate] = []
        self._taken: set[str] = set()
        self._copies: set[str] = set()
        """The files that may be grouped only with others of their own date."""
        self._increments: set[str] = set()
        self._seen: set[str] = set()
        """The keys of the verdicts that still hold."""

    def run(self, storage: Storage) -> Grouping:
        files = {folder: some for folder, some in self._listing.files.items() if folder in self._listing.entries}
        free = self._follow_rules(files, storage)
        named = {
            folder: names_in(some, self._folders.trails(folder), self._state.parts) for folder, some in free.items()
        }
        level = 0
        while named := {folder: some for folder, some in named.items() if some}:
            self._decide(self._candidates(named, level))
            level += 1
            named = {
                folder: [each for each in some if each[0].location not in self._taken]
                for folder, some in named.items()
                if level <= len(self._folders.trails(folder))
            }
        self._join_the_rest(free)
        return self._finish()

    def _follow_rules(self, files: dict[str, list[FileInfo]], storage: Storage) -> dict[str, list[FileInfo]]:
        """Accept what a rule or a timeline declares, and return the files that are left to judge by their names."""
        apart, free = set(self._state.boundaries), defaultdict(list)
        declared: dict[tuple[str, str], Candidate] = {}
        for folder, file in ((folder, file) for folder, some in files.items() for file in some):
            mode, layout = self._rules.grouping(file.location)
            if mode == "off" or file.location in apart:
                continue
            if layout and mode != "copies" and (found := member_by_layout(layout, file, folder, self._folders)):
                member, table = found
                start, signature = member.trail.start, f"{DECLARED}{layout}|{table or ''}|{member.name.format}"
                reason = f'A rule in kg.toml gives its layout as "{layout}".'
                new = Candidate(start, signature, [], reason, label=table)
                declared.setdefault((start, signature), new).members.append(member)
                continue
            free[folder].append(file)
            if mode:
                (self._copies if mode == "copies" else self._increments).add(file.location)
        self._accept_all([*declared.values(), *self._hudi_tables(free, storage)])
        return {folder: [file for file in some if file.location not in self._taken] for folder, some in free.items()}

    def _hudi_tables(self, free: dict[str, list[FileInfo]], storage: Storage) -> Iterator[Candidate]:
        listed = {file.location for some in free.values() for file in some} if self._listing.hudi else set()
        for table in self._listing.hudi:
            found = hudi_files(table, self._listing.entries, storage)
            self._taken |= listed.intersection(file.location for file in found.all)
            members = []
            current = (file for file in found.current if file.location in listed)
            for folder, files in grouped(current, lambda file: parent_of(file.location)).items():
                trail = self._folders.trail(table, folder)._replace(words=())
                names = (any_name(shown_name(file), file.name.rpartition(".")[2]) for file in files)
                members += [Member(file, folder, trail, name) for file, name in zip(files, names, strict=True)]
            if found.all and not found.current:
                self._listing.warnings.append(
                    f"{relative_path(self._state.base, table)} is a Hudi table with no committed base file; skipped"
                )
            reason = "It is a Hudi table, whose timeline says which of its files are current."
            for start, some in grouped(members, lambda member: member.trail.start).items():
                yield Candidate(start, DECLARED, some, reason, uncounted=found.uncounted)

    def _candidates(self, named: dict[str, list[tuple[FileInfo, Name]]], level: int) -> list[Candidate]:
        """Sort the files by the trail of one level. After the last trail, the dates in names are taken for words."""
        members = defaultdict(list)
        for folder, some in named.items():
            trails = self._folders.trails(folder)
            trail = trails[min(level, len(trails) - 1)]
            if level == len(trails):
                dated = [file for file, name in some if name.when.date and name.is_shard]
                some = names_in(dated, trails, self._state.parts, dates=False)
            for file, name in some:
                is_dated = trail.when.date or name.when.date
                if file.location not in self._copies or not (is_dated or self._is_keyed_copy(trail, folder)):
                    members[trail.start].append(Member(file, folder, trail, name))
        candidates = []
        for folder, held in members.items():
            found = list(candidates_at(folder, held, self._known.signatures(folder)))
            for candidate in found:
                if self._increments and all(each.file.location in self._increments for each in candidate.members):
                    candidate.signature, candidate.reason = f"{candidate.signature}|rule", _BY_RULE
            self._known.match(folder, found)
            candidates += found
        return candidates

    def _is_keyed_copy(self, trail: Trail, folder: str) -> bool:
        """Tell whether a trail runs through keys that number the copies, where no folder or name dates them."""
        return bool(trail.keys) and not any(each.when.date for each in self._folders.trails(folder))

    def _decide(self, candidates: list[Candidate]) -> None:
        doubtful, partitioned = [], []
        for candidate in candidates:
            if not candidate.reason and not self._is_stray(candidate):
                candidate.reason = proof_in_names(candidate) or ""
            if self._may_be_copies(candidate):
                partitioned.append(candidate)
            elif candidate.reason:
                self._accept(candidate)
            elif is_plausible(candidate) and self._is_asked(candidate):
                doubtful.append(candidate)
        verdicts = {each: self._remembered(each) for each in (*doubtful, *partitioned)}
        unknown = [each for each, verdict in verdicts.items() if not verdict]
        for candidate, verdict in zip(unknown, probe(unknown, self._rules, self._read), strict=True):
            verdicts[candidate] = verdict = verdict and replace(verdict, evidence=self._evidence(candidate))
            if verdict and (verdict.kind != "feed" or candidate.is_partitioned):
                self._result.verdicts[_key(candidate)] = verdict
        for candidate, verdict in verdicts.items():
            self._apply(candidate, verdict or Verdict("apart", "they cannot be read just now"))

    def _may_be_copies(self, candidate: Candidate) -> bool:
        is_guessed = candidate.members[0].file.location not in self._increments
        return is_guessed and candidate.is_partitioned and len(candidate.by_arrival) > 1 and self._is_asked(candidate)

    def _apply(self, candidate: Candidate, verdict: Verdict) -> None:
        if candidate.is_partitioned and verdict.kind != "copies":
            self._seen.add(_key(candidate))
            self._accept(candidate)
            if verdict.kind == "doubtful":
                candidate.doubt = (
                    f"is taken for daily figures, though it may be full copies: {verdict.reason}. "
                    'Give it a rule with feed = "copies" or feed = "increments"'
                )
                self._listing.warnings.append(f"{relative_path(self._state.base, candidate.folder)} {candidate.doubt}")
            return
        if verdict.kind == "feed":
            candidate.reason = verdict.reason
            self._accept(candidate)
            return
        self._seen.add(_key(candidate))
        if candidate.is_mixed:
            tables = list(by_name(candidate))
            for table in tables:
                table.reason = proof_in_names(table) or ""
            self._accept_all(tables)
            return
        patterns = self._globber.patterns(candidate.folder, candidate.members)
        self._result.runs.append(Run(candidate.folder, patterns, len(candidate.members), verdict))
        if verdict.kind == "copies":
            self._copies.update(member.file.location for member in candidate.members)

    def _is_stray(self, candidate: Candidate) -> bool:
        """Tell whether it is one part among several other tables, which is more likely a file that was copied here."""
        if len(candidate.members) > 1 or candidate.is_keyed or candidate.location:
            return False
        tables = (file for file in self._listing.files[candidate.members[0].folder] if parse_name(shown_name(file)))
        return candidate.members[0].name.is_part and sum(1 for _ in tables) > 2

    def _remembered(self, candidate: Candidate) -> Verdict | None:
        verdict = self._state.verdicts.get(_key(candidate))
        return verdict if verdict and (verdict.is_lasting or verdict.evidence == self._evidence(candidate)) else None

    def _evidence(self, candidate: Candidate) -> str:
        samples = [*samples_of(candidate), *(sample for pair in further_pairs(candidate) for sample in pair)]
        files = [member.file for sample in samples for member in sample]
        facts = [(each.location, each.version, self._rules.for_part(each.location, candidate.folder)) for each in files]
        return blake2b(repr(facts).encode(), digest_size=8).hexdigest()

    def _join_the_rest(self, free: dict[str, list[FileInfo]]) -> None:
        """Make one table of what a rule calls increments in each folder, though the names have no date or counter."""
        for folder, files in free.items() if self._increments else ():
            left = [file for file in files if file.location in self._increments and file.location not in self._taken]
            names = [(file, name.format) for file in left if (name := parse_name(shown_name(file))) and name.format]
            for format, some in grouped(names, lambda each: each[1]).items():
                members = [Member(file, folder, Trail(folder), any_name(shown_name(file), format)) for file, _ in some]
                self._accept_all([Candidate(folder, f"{DECLARED}{format}", members, _BY_RULE)])

    def _accept_all(self, candidates: list[Candidate]) -> None:
        for folder, some in grouped(candidates, lambda candidate: candidate.folder).items():
            self._known.match(folder, some)
            for candidate in some:
                self._accept(candidate)

    def _accept(self, candidate: Candidate) -> None:
        self._accepted.append(candidate)
        self._taken.update(member.file.location for member in candidate.members)
        self._known.claimed.update(filter(None, [candidate.location]))

    def _is_asked(self, candidate: Candidate) -> bool:
        is_asked = self._scope.is_asked
        return any(is_asked(each.file.location) for each in candidate.members) or is_asked(candidate.location or "")

    def _note_lost_parts(self) -> None:
        listing, known = self._listing, self._known
        unlisted, is_whole = set(listing.unlisted), self._scope.is_asked(self._scope.folder)
        if is_whole and not unlisted:
            return
        lost = self._state.parts.keys() - {file.location for some in listing.files.values() for file in some}
        hidden = [part for part in lost if not unlisted.isdisjoint(ancestry(part))]
        asked = [part for part in lost if self._scope.is_asked(part)]
        self._result.partly_seen = {location for location in known.feeds if known.holds_any(location, hidden)}
        self._result.shrunk = {location for location in known.feeds if known.holds_any(location, asked)}

    def _finish(self) -> Grouping:
        result, listing = self._result, self._listing
        identity.locate(self._accepted, self._known.claimed, listing)
        self._note_lost_parts()
        for candidate in self._accepted:
            location, parts = candidate.location or "", [member.file for member in candidate.members]
            if not self._is_asked(candidate) and location not in result.shrunk:
                result.outside.add(location)
                continue
            patterns = self._globber.patterns(candidate.folder, candidate.members)
            facts = (candidate.signature, patterns, candidate.reason, candidate.uncounted, candidate.doubt)
            layout = FeedLayout(identity.label_of(candidate), candidate.folder, *facts)
            partitions = identity.partitions_of(candidate, location, listing.growing)
            result.feeds.append(Feed(location, layout, parts, partitions, self._known.taken_in(candidate)))
        takers = Counter(former for feed in result.feeds for former in feed.folded)
        for feed in result.feeds:  # a feed that is split has no one successor
            feed.folded = [former for former in feed.folded if takers[former] == 1]
        files = (file for some in listing.files.values() for file in some if file.location not in self._taken)
        result.files = [file for file in (*files, *listing.tables) if self._scope.is_asked(file.location)]
        stale = (key for key in self._state.verdicts.keys() - self._seen if self._scope.is_asked(key.partition(" ")[0]))
        result.verdicts |= dict.fromkeys(stale)
        return result


def _key(candidate: Candidate) -> str:
    return f"{candidate.folder} {candidate.signature}"
