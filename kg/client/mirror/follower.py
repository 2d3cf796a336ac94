"""Brings a mirror up to date: drops what it may no longer hold, sends changes, and copies the graphs that it lacks."""

from collections.abc import Callable
from contextlib import suppress

from kg.api.mirrors import MirrorChanges, Mirrored, MirrorPosition, MirrorScope
from kg.client.mirror.bookmark import PARTS, Bookmark
from kg.client.mirror.source import MirrorSource
from kg.client.mirror.triplestore import Triplestore
from kg.client.mirror.updates import Updates
from kg.model.errors import Conflict, KgError, NotFound, Unauthorized, Unavailable
from kg.rdf.terms import short

_BATCHED = 1000
_ATTEMPTS = 3


class Pass:
    """One catching up. It can be broken off anywhere, since the Bookmark is written after what it vouches for."""

    def __init__(
        self, source: MirrorSource, target: Triplestore, replace: bool, progress: Callable[[str], object]
    ) -> None:
        self._source, self._target, self._replace, self._progress = source, target, replace, progress
        self._updates, self._bookmark = Updates(target), Bookmark(target)
        self._done, self._taken = Mirrored(), set[str]()

    def run(self) -> Mirrored:
        """Catch up; or empty the mirror if its own token has ended, since nothing could be withdrawn from it later."""
        try:
            return self._update()
        except Unauthorized as refusal:
            if self._bookmark.reader != self._source.fingerprint:  # a mistyped token or address must drop nothing
                raise
            self._bookmark.drop_all()
            remedy = "Run it again with a new token, which copies it anew."
            raise Unauthorized(f"{refusal.cause}, so the mirror was emptied", remedy) from refusal

    def _update(self) -> Mirrored:
        self._check_scope()
        try:
            return self._catch_up()
        except KgError:
            if self._bookmark.store is None:  # it has nothing to resume from, so no changes need to be kept
                with suppress(KgError):
                    self._source.forget(self._target.name)
            raise

    def _check_scope(self) -> None:
        """Refuse what would publish or drop graphs by a slip. A Catalog that has gone since must still be withdrawn."""
        scope, bookmark = self._source.scope(), self._bookmark
        is_resumed = bookmark.store is not None and not self._replace
        if is_resumed and bookmark.store != scope.store:
            raise other_store(self._target)
        held = (bookmark.catalogs or []) if is_resumed else []
        if unknown := [name for name in scope.unreadable if name not in held]:
            raise NotFound(_unreadable(unknown[0]), "`kg catalog list` shows those that you may read.")
        if is_resumed and bookmark.catalogs != self._source.catalogs:
            raise _other_scope(self._target, bookmark.catalogs, self._source.catalogs)

    def _catch_up(self) -> Mirrored:
        if self._replace:
            self._bookmark.cursor = None
        for _ in range(_ATTEMPTS):
            changes = self._follow()
            if self._copy_missing(changes.scope):
                changes = self._follow()  # what was withdrawn during the copy
            if self._is_kept():
                return self._summary(changes.scope)
        raise Unavailable(f"{self._target.name} does not keep what it is sent", "Check that --query-url is its own.")

    def _follow(self) -> MirrorChanges:
        """Send the changes that are waiting, and not those that come meanwhile, so that a busy store lets it end."""
        waiting = None
        while True:
            changes = self._confirm()
            for graph in self._bookmark.copied.keys() - changes.scope.graphs:
                self._bookmark.drop(graph)
            self._apply(changes)
            self._bookmark.note_reader(self._source.fingerprint)
            if not changes.remaining or (waiting is not None and changes.remaining >= waiting):
                return changes
            waiting = changes.remaining

    def _confirm(self) -> MirrorChanges:
        bookmark, copying = self._bookmark, bool(self._bookmark.unfinished)
        return self._source.changes(MirrorPosition(name=self._target.name, cursor=bookmark.cursor, copying=copying))

    def _apply(self, changes: MirrorChanges) -> None:
        bookmark = self._bookmark
        if changes.edits is None:
            if bookmark.cursor:
                self._progress("The store no longer has the changes since this mirror's last. Copying anew")
            bookmark.begin(changes.scope.store, self._source.catalogs, changes.cursor)
        elif changes.cursor != bookmark.cursor:
            edits = {graph: edit for graph, edit in changes.edits.items() if graph in bookmark.copied}
            self._updates.edit(edits, bookmark.advance(changes.cursor))
            self._done.changes += sum(len(e.cleared) + len(e.deleted) + len(e.inserted) for e in edits.values())

    def _copy_missing(self, scope: MirrorScope) -> bool:
        for graph in scope.graphs:
            if graph not in self._bookmark.copied:
                if self._replace or not self._target.has_graph(graph):
                    self._bookmark.claim(graph)
                else:
                    self._taken.add(graph)
        unfinished = self._bookmark.unfinished
        for graph in unfinished:
            self._copy(graph)
        return bool(unfinished)

    def _copy(self, graph: str) -> None:
        """Copy the parts that are not there yet. Small parts wait for each other, to fill a request."""
        start, waiting = self._bookmark.copied[graph], list[str]()
        self._progress(f"Copying {graph}" + (f" from part {start + 1} of {PARTS}" if start else ""))
        if not start:
            self._target.drop(graph)
        for number, part in enumerate(self._source.parts(graph), 1):
            if number > start:
                waiting += part
                if len(waiting) >= _BATCHED or number == PARTS:
                    self._done.copied += self._updates.insert(graph, waiting)
                    self._bookmark.note_copied(graph, number)
                    waiting = []

    def _is_kept(self) -> bool:
        """Tell whether the triplestore holds what was sent, and if so tell the store."""
        if not self._bookmark.is_changed:
            return True
        written, self._bookmark = self._bookmark, Bookmark(self._target)
        if (self._bookmark.cursor, self._bookmark.copied) != (written.cursor, written.copied) or written.unfinished:
            return False
        self._confirm()
        return True

    def _summary(self, scope: MirrorScope) -> Mirrored:
        done = self._done
        done.graphs = len(self._bookmark.copied)
        done.problems = [f"{_unreadable(name)}, so it is not in the mirror" for name in scope.unreadable]
        done.problems += (
            f"<{graph}> is not copied, since the triplestore has a graph of that name already; --replace overwrites it"
            for graph in sorted(self._taken)
        )
        done.warnings = [
            f"some values of {short(datatype[1:-1])} are held as plain text, since {cause}"
            for datatype, cause in self._updates.untyped.items()
        ]
        return done


def other_store(target: Triplestore) -> Conflict:
    remedy = "Check --store or --url. If this store takes that one's place, as a restored one does, add --replace."
    return Conflict(f"{target.name} holds the mirror of another store", remedy)


def _other_scope(target: Triplestore, held: list[str] | None, asked: list[str]) -> Conflict:
    def listed(catalogs: list[str]) -> str:
        return ", ".join(catalogs) or "every Catalog that you may read"

    change = f"add --replace to have it hold {listed(asked)}."
    if held is None:
        return Conflict(f"{target.name} does not say which Catalogs it mirrors", f"Check --catalog, and {change}")
    same = " ".join(f"--catalog {name}" for name in held) or "no --catalog"
    return Conflict(f"{target.name} is a mirror of {listed(held)}", f"Give {same} to go on as before, or {change}")


def _unreadable(catalog: str) -> str:
    return f"there is no Catalog {catalog!r} that you may read"
