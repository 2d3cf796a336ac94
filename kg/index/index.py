"""The one protocol of every index: it catches up when it is behind the graph, and is otherwise made anew."""

import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, ClassVar, Generic, TypeVar

from pyoxigraph import NamedNode

from kg.model.batching import batched
from kg.model.errors import StoreError
from kg.model.personal import JUDGEMENTS
from kg.rdf.vocabulary import DCAT, KG, RDF, SCHEMA
from kg.store.graph.commit_log import CommitLog, Touched
from kg.store.graph.view import GraphView
from kg.store.state.database import Database

Row = TypeVar("Row")
TableRow = TypeVar("TableRow", bound=tuple[Any, ...])
RowMaker = Callable[[GraphView, Collection[NamedNode]], Iterable[Row]]
"""Makes what an index should hold of some entities, from a view of all graphs."""

_BATCH = 500
_DATA_CLASSES = (KG.Dataset, KG.DataUnit, DCAT.Dataset, DCAT.DatasetSeries, SCHEMA.Dataset)


class Index(ABC, Generic[Row]):
    NAME: ClassVar[str]

    def __init__(self, make_rows: RowMaker[Row]) -> None:
        self._make_rows = make_rows

    @property
    @abstractmethod
    def held(self) -> int | None:
        """The last commit that it holds, or `None` if it holds nothing that can be trusted."""

    @abstractmethod
    def update(self, view: GraphView, touched: Touched, commit: int) -> None:
        """Make the rows of some entities again, after which the index holds this commit."""

    @abstractmethod
    def rebuild(self, view: GraphView, commit: int) -> None: ...

    @abstractmethod
    def check(self, view: GraphView) -> list[str]:
        """List the IRIs of which the index says something other than the graph does."""

    def catch_up(self, view: GraphView, log: CommitLog, commit: int) -> None:
        if (held := self.held) != commit:
            touched = None if held is None or held > commit else log.touched(held, commit)
            self.rebuild(view, commit) if touched is None else self.update(view, touched, commit)

    def _rows(self, view: GraphView, nodes: list[NamedNode], failed: list[str] | None = None) -> list[Row]:
        """Make rows, but leave out an entity that this fails for, or the store could never be used again."""
        try:
            return list(self._make_rows(view.cached(), nodes))
        except StoreError:
            raise
        except Exception as error:  # noqa: BLE001 (`check` reports the entity)
            if len(nodes) > 1:
                return [row for node in nodes for row in self._rows(view, [node], failed)]
            logging.getLogger(__name__).warning("%s is left out of the index of %s: %r", nodes[0], self.NAME, error)
            if failed is not None:
                failed.append(nodes[0].value)
            return []


class TableIndex(Index[TableRow]):
    """An index in SQLite. The steps of inference keep it current with `replace`, inside each commit."""

    TABLE: ClassVar[str]
    SCHEMA: ClassVar[str]
    """The first column of the table is `entity`, and a row has its columns in order."""

    def __init__(self, database: Database, make_rows: RowMaker[TableRow]) -> None:
        super().__init__(make_rows)
        self._database = database

    @property
    def held(self) -> int | None:
        held: int | None = self._database.value("SELECT held FROM progress WHERE name = ?", self.NAME)
        return held

    def replace(self, nodes: Collection[NamedNode], rows: list[TableRow]) -> object:
        """Make these the only rows of some entities."""
        with self._database.transaction():
            self._database.execute_many(f"DELETE FROM {self.TABLE} WHERE entity = ?", [(n.value,) for n in nodes])
            if rows:
                marks = ", ".join("?" * len(rows[0]))
                self._database.execute_many(f"INSERT OR REPLACE INTO {self.TABLE} VALUES ({marks})", rows)
        return None

    def update(self, view: GraphView, touched: Touched, commit: int) -> None:
        holders = (holder for node in touched for holder in view.subjects(KG.column, node))
        self._fill(view, {*touched, *holders}, commit)

    def rebuild(self, view: GraphView, commit: int) -> None:
        with self._database.transaction():
            self._clear()
            self._fill(view, _entities(view), commit)

    def check(self, view: GraphView) -> list[str]:
        faults: list[str] = []
        held = {NamedNode(entity) for (entity,) in self._database.select(f"SELECT DISTINCT entity FROM {self.TABLE}")}
        for nodes in batches(held | _entities(view)):
            wanted = defaultdict(set)
            for row in self._rows(view, nodes, faults):
                wanted[row[0]].add(tuple(row))
            faults += [node.value for node in nodes if set(self._stored(node.value)) != wanted[node.value]]
        return sorted(set(faults))

    def _fill(self, view: GraphView, nodes: set[NamedNode], commit: int) -> None:
        with self._database.transaction():
            for batch in batches(nodes):
                self.replace(batch, self._rows(view, batch))
            self._database.execute("INSERT OR REPLACE INTO progress VALUES (?, ?)", self.NAME, commit)

    def _stored(self, entity: str) -> list[tuple[Any, ...]]:
        return self._database.select(f"SELECT * FROM {self.TABLE} WHERE entity = ?", entity)

    def _clear(self) -> None:
        self._database.execute(f"DELETE FROM {self.TABLE}")


def batches(nodes: Iterable[NamedNode]) -> Iterator[list[NamedNode]]:
    return batched(sorted(nodes, key=str), _BATCH)


def _entities(view: GraphView) -> set[NamedNode]:
    """Find every node of which a table may have rows."""
    typed = (node for kind in _DATA_CLASSES for node in view.subjects(RDF.type, kind))
    return {*typed, *(node for link in (KG.current, KG.column, KG.facet, *JUDGEMENTS) for node in view.subjects(link))}
