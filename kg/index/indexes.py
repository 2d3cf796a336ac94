"""Opens a store's indexes, and keeps them in step with its commits."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kg.index.column_names import ColumnNameIndex, CrawlHint, CrawlHintIndex, NamedColumn
from kg.index.index import RowMaker, TableIndex
from kg.index.joins import JoinIndex, JoinRow
from kg.index.meaning.index import MeaningIndex
from kg.index.paths import PathIndex
from kg.index.series import SeriesIndex, SeriesMember
from kg.index.similarity import Signature, SimilarityIndex
from kg.index.text.index import TextIndex
from kg.model.errors import DISK_REMEDY, StoreError
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.store.state.database import Database

_LAYOUT = 3
"""Raise it with any change to how rows are made: each store then makes its indexes anew."""
_PROGRESS = "CREATE TABLE progress (name TEXT PRIMARY KEY, held INTEGER)"


@dataclass(frozen=True)
class RowMakers:
    similarity: RowMaker[Signature]
    joins: RowMaker[JoinRow]
    column_names: RowMaker[NamedColumn]
    crawl_hints: RowMaker[CrawlHint]
    series: RowMaker[SeriesMember]
    paths: RowMaker[tuple[str]]


class Indexes:
    """All are made from the graph and `contents`. Those in SQLite share a file, and a transaction in each commit."""

    def __init__(
        self,
        folder: Path,
        log: CommitLog,
        contents: ContentStore,
        rows: RowMakers,
        text: TextIndex,
        meaning: MeaningIndex,
    ) -> None:
        self.contents = contents
        self.text = text
        self.meaning = meaning
        self._log = log
        remedy = "It is an index, and is made anew at the next request. Try again."
        self._database = database = Database(folder / "index.sqlite", remedy, durable=False)
        self.similarity = SimilarityIndex(database, rows.similarity)
        self.joins = JoinIndex(database, rows.joins)
        self.column_names = ColumnNameIndex(database, rows.column_names)
        self.crawl_hints = CrawlHintIndex(database, rows.crawl_hints)
        self.series = SeriesIndex(database, rows.series)
        self.paths = PathIndex(database, rows.paths)
        self._tables: tuple[TableIndex[Any], ...] = (
            *(self.similarity, self.joins, self.column_names, self.crawl_hints, self.series, self.paths),
        )
        self._is_level = False
        self._open()

    @property
    def is_behind(self) -> bool:
        return not self._is_level or self._database.is_damaged

    def catch_up(self, view: GraphView) -> None:
        """Bring the indexes in SQLite level with the graph. Call it under the write lock."""
        if self._database.is_damaged:
            self._create()
        for index in self._tables:
            index.catch_up(view, self._log, self._log.last_commit)
        self._is_level = True

    def mark_behind(self) -> None:
        self._is_level = False

    def rebuild(self, view: GraphView) -> None:
        """Make all anew. Call it under the write lock."""
        for index in self._tables:
            index.rebuild(view, self._log.last_commit)
        self.text.discard()
        self.text.refresh()

    def compact(self) -> None:
        """Rewrite the files so that they hold nothing that was deleted."""
        self._database.vacuum()
        self.text.compact()
        self.meaning.compact()

    def check(self, view: GraphView) -> Iterator[tuple[str, str]]:
        """Yield the name of an index and an IRI wherever they disagree with the graph. Call it under the write lock."""
        for index in (self.text, *self._tables):
            yield from ((index.NAME, node) for node in index.check(view))

    def pending(self) -> AbstractContextManager[None]:
        """Open the transaction of a commit, which is rolled back unless `commit` is called."""
        return self._database.pending()

    def commit(self, number: int | None) -> None:
        """Keep what the steps of inference wrote. The graph has the commit already, so a failure only delays this."""
        try:
            if number is not None:
                self._database.execute("UPDATE progress SET held = ?1 WHERE held = ?1 - 1", number)
            self._database.commit()
        except StoreError:
            self.mark_behind()

    def close(self) -> None:
        self.meaning.close()
        self.text.close()
        self._database.close()

    def _open(self) -> None:
        with suppress(StoreError):
            self._database.open()
            if self._database.value("PRAGMA user_version") == self._version():
                # After a power cut an index may hold a commit that the graph has lost.
                self._database.execute("DELETE FROM progress WHERE held > ?", self._log.last_commit)
                return
        self._create()

    def _create(self) -> None:
        self._is_level, folder = False, self._database.path.parent
        self._database.close()
        shutil.rmtree(folder, ignore_errors=True)
        try:
            folder.mkdir(exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot make {folder}: {error.strerror}", DISK_REMEDY) from error
        self._database.open()
        self._database.execute_script(f"{self._schema()}; PRAGMA user_version = {self._version()}")

    def _schema(self) -> str:
        return "; ".join((_PROGRESS, *(index.SCHEMA for index in self._tables)))

    def _version(self) -> int:
        return zlib.crc32(f"{_LAYOUT} {self._schema()}".encode()) >> 1
