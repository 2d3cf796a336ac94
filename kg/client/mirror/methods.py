"""The client's methods for mirrors."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress

from kg.api.mirrors import MirrorComparison, Mirrored, Mirrors
from kg.client.connection import Connection
from kg.client.mirror.bookmark import GRAPH, Bookmark
from kg.client.mirror.follower import Pass, other_store
from kg.client.mirror.source import MirrorSource
from kg.client.mirror.triplestore import Triplestore
from kg.model.errors import KgError, NotFound, StoreError, Unauthorized, Unavailable

_INTERVAL, _LONGEST_PAUSE = 1.0, 30.0


class Mirroring(Connection):
    def mirrors(self) -> Mirrors:
        """List your mirrors, or as an administrator all, with how far each is behind."""
        return self._transport.get("/api/mirrors", Mirrors)

    def mirror(
        self,
        url: str,
        *,
        catalogs: Sequence[str] = (),
        query_url: str | None = None,
        replace: bool = False,
        progress: Callable[[str], object] = lambda text: None,
    ) -> Mirrored:
        """Bring the triplestore with this update endpoint up to date with some Catalogs, or all that you may read.

        `replace` copies everything anew, even over graphs of the same names that are not this store's. Without it,
        `catalogs` must be those that the mirror has. If the store no longer takes the mirror's token, it is emptied.
        """
        with closing(Triplestore(url, query_url)) as target:
            return Pass(MirrorSource(self._transport, catalogs), target, replace, progress).run()

    def follow_mirror(
        self,
        url: str,
        *,
        catalogs: Sequence[str] = (),
        query_url: str | None = None,
        replace: bool = False,
        progress: Callable[[str], object] = lambda text: None,
    ) -> Iterator[Mirrored]:
        """Do as `mirror` does every second, and yield each result. While either side is down, keep trying."""
        source, pause = MirrorSource(self._transport, catalogs), _INTERVAL
        with closing(Triplestore(url, query_url)) as target:
            while True:
                try:
                    done = Pass(source, target, replace, progress).run()
                except (Unavailable, StoreError) as error:
                    pause = min(2 * pause, _LONGEST_PAUSE)
                    progress(f"Trying again in {pause:g} s: {error.cause}")
                else:
                    replace, pause = False, _INTERVAL
                    yield done
                time.sleep(pause)

    def verify_mirror(
        self, url: str, *, catalogs: Sequence[str] = (), query_url: str | None = None
    ) -> MirrorComparison:
        """Compare every triple of a mirror with the graph, and change neither. `catalogs` defaults to its own."""
        from kg.client.mirror.comparison import compare

        with closing(Triplestore(url, query_url)) as target:
            bookmark = Bookmark(target)
            source = MirrorSource(self._transport, catalogs or bookmark.catalogs or ())
            if bookmark.store not in (None, source.scope().store):
                raise other_store(target)
            return compare(source, target, bookmark)

    def remove_mirror(self, url: str, *, query_url: str | None = None) -> None:
        """Stop keeping changes for a mirror, then drop its graphs. That works even once your token is revoked."""
        with closing(Triplestore(url, query_url)) as target:
            source, store, is_forgotten = MirrorSource(self._transport, ()), None, False
            with suppress(Unauthorized, NotFound):
                store = source.scope().store
                source.forget(target.name)
                is_forgotten = True
            try:
                _empty(target, store)
            except KgError as error:
                if not is_forgotten:
                    raise
                cause = (
                    f"the store no longer keeps changes for the mirror, but its graphs were not dropped: {error.cause}"
                )
                raise type(error)(cause, error.remedy) from error


def _empty(target: Triplestore, store: str | None) -> None:
    """Drop a mirror's graphs. A triplestore that holds none is sent no update."""
    bookmark = Bookmark(target)
    if store and bookmark.store not in (None, store):
        raise other_store(target)
    bookmark.drop_all()
    if target.has_graph(GRAPH.value):
        target.drop(GRAPH.value)
