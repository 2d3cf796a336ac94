"""Orders one Dataset's Objects, and works out which of them each run read and wrote.

A run names Datasets, by `kg:input` and `kg:output`. The Objects follow from those, the runs' times and what the crawler
found, so the result does not depend on which report came first. Only the part of the history that a report can affect
is read.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator

from pyoxigraph import NamedNode

from kg.infer.history.quality import move_tests
from kg.infer.history.runs import Past, Run, match, run_of, snapshot_of, time_of
from kg.model.change import Origin
from kg.rdf import iris
from kg.rdf.terms import moment_at
from kg.rdf.vocabulary import DCT, KG, PROV, RDF
from kg.store.graph.editor import Editor

PUSHED, EXTRACTED = Origin.PUSHED, Origin.EXTRACTED
EARLIEST = "earliest"
_IDENTITY = (RDF.type, PROV.specializationOf, KG.isVersionOf, KG.schema, KG.size, KG.rowCount, KG.checksum)


class Timeline:
    def __init__(self, editor: Editor, dataset: NamedNode, slack: float) -> None:
        self._editor = editor
        self._dataset = dataset
        self._slack = slack
        self._unknown = iris.version(dataset, EARLIEST)
        """Stands for whatever a run read before any known version."""

    def place(self, head: NamedNode | None, writers: Iterable[NamedNode], fresh: Iterable[NamedNode]) -> None:
        """Take in runs that write the Dataset, or no longer do, and Objects that are new or have changed."""
        editor = self._editor
        runs = {node: run_of(editor, node) for node in writers}
        fresh = [*fresh, *(version for node in runs for version in self.written_by(node))]
        times = [*(run.start for run in runs.values()), *(time_of(editor, version) for version in fresh)]
        moved = {*fresh, head} if head and any(map(self._is_undated, fresh)) else set(fresh)
        anchor, tail = self._unwind(head, min(times, default=math.inf) - self._slack, moved)
        tail = list(dict.fromkeys([*tail, *fresh]))
        runs |= {node: run_of(editor, node) for version in tail for node in editor.subjects(KG.writesTo, version)}
        readers = {node for version in filter(None, (anchor, *tail)) for node in editor.subjects(KG.readsFrom, version)}
        tail = self._assign_outputs(list(runs.values()), tail)
        newest = self._link(anchor, tail)
        self._set_current(newest)
        self.resolve_reads(newest, readers)

    def resolve_reads(self, head: NamedNode | None, readers: Iterable[NamedNode]) -> None:
        """Give each run the version that was there when it started."""
        editor, taker = self._editor, None
        past = Past(editor, ((each, self._readable_from(each)) for each in self.chain(head) if each != self._unknown))
        for node in sorted(readers, key=str):
            before = editor.versions(node, KG.readsFrom, self._dataset, EXTRACTED)
            for version in before:
                editor.discard(EXTRACTED, node, KG.readsFrom, version)
            if editor.has(node, KG.input, self._dataset):
                found = past.read_by(run_of(editor, node), self.written_by(node), self._slack)
                version = found or self._earliest(head)
                head = head or version
                taker = version if self._unknown in before and version != self._unknown else taker
                editor.add(EXTRACTED, node, KG.readsFrom, version)
                for earlier in before:
                    move_tests(editor, earlier, version, node)
        if editor.values(self._unknown, RDF.type) and not self._is_read(self._unknown):
            self._drop_earliest(taker or head)

    def present(self) -> NamedNode | None:
        """Return the current Object, for a report that comes with no run. One is made if none is known."""
        self._set_current(self.head() or self._earliest(None))
        return self._editor.node(self._dataset, KG.current, EXTRACTED)

    def refresh(self) -> None:
        """Work out the current Object again, as after a deletion."""
        self._set_current(self.head())

    def hand_over(self, old: NamedNode, new: NamedNode) -> None:
        """Let what was pushed about one Object hold for another. A snapshot that a crawl has read stands."""
        editor = self._editor
        move_tests(editor, old, new)
        editor.redirect(old, new, PUSHED)
        for predicate in {each for _, each, _ in editor.claimed(PUSHED, old) if each not in _IDENTITY}:
            if predicate != KG.snapshot or not editor.values(new, KG.snapshot, EXTRACTED):
                editor.hand_over(old, new, predicate)

    def written_by(self, run: NamedNode) -> list[NamedNode]:
        return self._editor.versions(run, KG.writesTo, self._dataset)

    def read_by(self, run: NamedNode) -> list[NamedNode]:
        return self._editor.versions(run, KG.readsFrom, self._dataset)

    def chain(self, head: NamedNode | None) -> Iterator[NamedNode]:
        seen = set()
        while head is not None and head not in seen:
            seen.add(head)
            yield head
            head = self._editor.node(head, KG.isVersionOf, EXTRACTED)

    def head(self) -> NamedNode | None:
        """Return the newest Object, even of a deleted Dataset."""
        editor = self._editor
        if current := editor.node(self._dataset, KG.current, EXTRACTED):
            return current
        versions = [each for each in editor.subjects(PROV.specializationOf, self._dataset) if self._counts(each, False)]
        followed = {earlier for each in versions for earlier in editor.nodes(each, KG.isVersionOf, EXTRACTED)}
        return max((each for each in versions if each not in followed), key=lambda v: time_of(editor, v), default=None)

    def is_crawled(self, version: NamedNode) -> bool:
        return bool(self._editor.values(version, KG.storage, EXTRACTED))

    def _is_undated(self, version: NamedNode) -> bool:
        """Tell whether a crawl knows only that a version was written by some time, as of a table in a database."""
        storage = self._editor.text(version, KG.storage, EXTRACTED)
        return storage is not None and (storage == "postgres" or "#table=" in self._dataset.value)

    def _latest_time(self, version: NamedNode) -> float:
        seen = self._editor.time(version, DCT.modified) if self._is_undated(version) else None
        return max(time_of(self._editor, version), seen or -math.inf)

    def _snapshot(self, version: NamedNode) -> str | None:
        """Return the number that a table's log gives a crawled version."""
        is_logged = self._editor.text(version, KG.format, EXTRACTED) in ("delta", "iceberg")
        return self._editor.text(version, KG.snapshot, EXTRACTED) if is_logged else None

    def _own(self, versions: list[NamedNode]) -> list[NamedNode]:
        return [each for each in versions if self._dataset in self._editor.nodes(each, PROV.specializationOf)]

    def _is_read(self, version: NamedNode) -> bool:
        return self._editor.is_linked(KG.readsFrom, version)

    def _unwind(
        self, head: NamedNode | None, since: float, moved: set[NamedNode]
    ) -> tuple[NamedNode | None, list[NamedNode]]:
        """Return the last Object that stays where it is, and those after it with their side branches, oldest first."""
        editor, tail, anchor = self._editor, list[NamedNode](), None
        # An Object whose time has just changed may lie further back than its new time suggests.
        awaited = {version for version in moved if editor.before.has(None, KG.isVersionOf, version)}
        for version in self.chain(head):
            if not awaited and version not in moved and self._latest_time(version) < since:
                anchor = version
                break
            awaited.discard(version)
            tail.append(version)
        tail.reverse()
        if anchor is None:
            return None, [*tail, *editor.subjects(PROV.specializationOf, self._dataset)]
        branches = [later for version in (anchor, *tail) for later in editor.subjects(KG.isVersionOf, version)]
        return anchor, [*tail, *self._own(branches)]

    def _assign_outputs(self, runs: list[Run], tail: list[NamedNode]) -> list[NamedNode]:
        """Give each run its crawled Object, or else one of its own. Returns the Objects that remain."""
        editor, dataset = self._editor, self._dataset
        named = {run.node: editor.versions(run.node, KG.writesTo, dataset, PUSHED) for run in runs}
        taken = {version for versions in named.values() for version in versions}
        crawled = {v: editor.time(v, DCT.modified) or 0.0 for v in tail if self.is_crawled(v) and v not in taken}
        writing = dict.fromkeys(run for run in runs if named[run.node] or editor.has(run.node, KG.output, dataset))
        seeking = [run for run in writing if not any(map(self.is_crawled, named[run.node]))]
        also_read = {run.node for run in runs if editor.has(run.node, KG.input, dataset) or self.read_by(run.node)}
        snapshots = {version: snapshot for version in crawled if (snapshot := self._snapshot(version))}
        if snapshots:
            snapshots |= {run.node: told for run in seeking if (told := snapshot_of(editor, run.node, dataset))}
        undated = any(map(self._is_undated, crawled))
        matched, remaining = match(seeking, crawled, also_read, self._slack, snapshots, undated), dict.fromkeys(tail)
        for run in runs:
            minted = iris.version(dataset, hashlib.sha256(run.node.value.encode()).hexdigest()[:12])
            before = editor.versions(run.node, KG.writesTo, dataset, EXTRACTED)
            for version in before:
                editor.discard(EXTRACTED, run.node, KG.writesTo, version)
            found = next(filter(self.is_crawled, named[run.node]), matched.get(run.node))
            if run in writing and not named[run.node]:
                found = found or self._mint(minted, run.moment)
                remaining[found] = None
                editor.add(EXTRACTED, run.node, KG.writesTo, found)
                for version in before:
                    self._hand_over_writing_type(version, found)
                    move_tests(editor, version, found, run.node)
            for version in {*before, *(named[run.node] if found else ())} - {found}:
                if not self.is_crawled(version):
                    self._merge(version, found)
                    remaining.pop(version, None)
        for version in set(remaining) - set(self._own(list(remaining))):
            editor.erase(version)
            del remaining[version]
        return list(remaining)

    def _hand_over_writing_type(self, old: NamedNode, new: NamedNode) -> None:
        if old != new:
            self._editor.hand_over(old, new, KG.writingType)

    def _mint(self, version: NamedNode, time: float | None) -> NamedNode:
        self._editor.add(EXTRACTED, version, RDF.type, KG.Object)
        self._editor.add(EXTRACTED, version, PROV.specializationOf, self._dataset)
        self._editor.put(EXTRACTED, version, DCT.modified, moment_at(time) if time else None)
        return version

    def _merge(self, old: NamedNode, new: NamedNode | None) -> None:
        """The two are one Object: what was pushed about the old now holds for the new."""
        editor = self._editor
        for schema in editor.nodes(old, KG.schema, EXTRACTED):
            for column in editor.nodes(schema, KG.attribute):
                if column.value.startswith(old.value):
                    editor.erase(column)
            editor.erase(schema)
        if new:
            self.hand_over(old, new)
        else:
            move_tests(editor, old, None)
        editor.erase(old, (PUSHED, EXTRACTED))

    def _counts(self, version: NamedNode, among_crawled: bool) -> bool:
        """What a failed run wrote is a side branch, and so is a file still being written, until a crawl sees it."""
        if self.is_crawled(version):
            return True
        statuses = {run_of(self._editor, node).status for node in self._editor.subjects(KG.writesTo, version)}
        return not statuses or "completed" in statuses or ("running" in statuses and not among_crawled)

    def _link(self, anchor: NamedNode | None, tail: list[NamedNode]) -> NamedNode | None:
        """Chain the Objects by time, and return the newest. Crawled ones keep the order in which they were found."""
        editor, times, floor = self._editor, {}, -math.inf
        for version in tail:
            times[version] = time_of(editor, version)
            if self.is_crawled(version):
                floor = times[version] = max(floor, times[version])
        logged = {
            v: int(n)
            for v in tail
            if editor.text(v, KG.format) == "delta" and (n := self._snapshot(v) or "").isdecimal()
        }
        for version in (each for each in tail if logged and not self.is_crawled(each)):
            for told in filter(
                None, (snapshot_of(editor, run, self._dataset) for run in editor.subjects(KG.writesTo, version))
            ):
                later = (
                    math.nextafter(times[each], -math.inf) for each, number in logged.items() if number > int(told)
                )
                times[version] = min([times[version], *later])
        among_crawled = bool(editor.values(self._dataset, KG.path, EXTRACTED))
        order = {
            version: (0, at) if self.is_crawled(version) else (1, version.value) for at, version in enumerate(tail)
        }
        newest = anchor
        for version in sorted(tail, key=lambda each: (times[each], each != self._unknown, order[each])):
            editor.put(EXTRACTED, version, KG.isVersionOf, newest)
            creates = newest is None and editor.subjects(KG.writesTo, version)
            editor.put(EXTRACTED, version, KG.writingType, "create" if creates else None)
            if self._counts(version, among_crawled):
                newest = version
        return newest

    def _set_current(self, newest: NamedNode | None) -> None:
        editor, dataset = self._editor, self._dataset
        deleted = editor.time(dataset, PROV.invalidatedAtTime)
        if newest and deleted is not None:
            if self.is_crawled(newest) or time_of(editor, newest) <= deleted:
                newest = None
            else:
                editor.put(EXTRACTED, dataset, PROV.invalidatedAtTime)
        editor.put(EXTRACTED, dataset, KG.current, newest)

    def _readable_from(self, version: NamedNode) -> float:
        """Return when an Object came to be. The first of a table in a database may have been there at any time."""
        editor = self._editor
        is_unexplained = self._is_undated(version) and not editor.is_linked(KG.writesTo, version)
        if is_unexplained and editor.node(version, KG.isVersionOf, EXTRACTED) in (None, self._unknown):
            return -math.inf
        return time_of(editor, version)

    def _earliest(self, head: NamedNode | None) -> NamedNode:
        editor, unknown = self._editor, self._unknown
        if not editor.values(unknown, RDF.type, EXTRACTED):
            self._mint(unknown, None)
            for version in editor.subjects(PROV.specializationOf, self._dataset):
                if version != unknown and not editor.values(version, KG.isVersionOf, EXTRACTED):
                    editor.put(EXTRACTED, version, KG.isVersionOf, unknown)
                    editor.put(EXTRACTED, version, KG.writingType)
            if head is None:
                self._set_current(unknown)
        return unknown

    def _drop_earliest(self, taker: NamedNode | None) -> None:
        editor = self._editor
        if editor.node(self._dataset, KG.current, EXTRACTED) == self._unknown:
            if editor.values(self._unknown, KG.schema):
                return
            taker = None
            editor.put(EXTRACTED, self._dataset, KG.current)
        for later in editor.subjects(KG.isVersionOf, self._unknown):
            editor.discard(EXTRACTED, later, KG.isVersionOf, self._unknown)
            if editor.subjects(KG.writesTo, later):
                editor.put(EXTRACTED, later, KG.writingType, "create")
        self._merge(self._unknown, taker)
