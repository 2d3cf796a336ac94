"""The text index. A commit of tantivy's is slow, so it follows the log at a distance and catches up before a search."""

import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pyoxigraph import NamedNode

from kg.backend.files import write_atomically
from kg.index.index import Index, RowMaker, batches
from kg.index.text.entries import LAYOUT, RESPONSIBLE, Entry, document_of, entry_at, open_index
from kg.model.errors import StoreError
from kg.rdf.ontology import ontology
from kg.rdf.vocabulary import FUNCTIONS, KG, PROV, RDF
from kg.store.graph.commit_log import CommitLog, Touched
from kg.store.graph.facets import UPWARD
from kg.store.graph.view import GraphView
from kg.values.closure import closure

if TYPE_CHECKING:
    import tantivy

_HEAP = 64 << 20
_HELD_BY = (KG.column, KG.current, KG.facet, KG.step)
_MANY_ENTITIES = 40
_LONGEST_LAG = 1000


class TextIndex(Index[tuple[Entry, str]]):
    """A row is an entry with its document's text. Rows are staged first, and searches see them once published."""

    NAME = "search"

    def __init__(
        self,
        folder: Path,
        log: CommitLog,
        view: Callable[[], GraphView],
        sync_graph: Callable[[], None],
        entities: Callable[[GraphView], set[NamedNode]],
        make_rows: RowMaker[tuple[Entry, str]],
    ) -> None:
        super().__init__(make_rows)
        self._path, self._mark = folder / "index", folder / "HELD"
        self._log, self._view, self._sync_graph, self._entities = log, view, sync_graph, entities
        self._layout = f"{LAYOUT} {ontology().digest}"
        self._lock = threading.RLock()
        self._index: tantivy.Index | None = None
        self._writer: tantivy.IndexWriter | None = None
        self._staged: int | None = None
        self._published: int | None = None
        self._rebuilding_at: int | None = None
        self._new_gists: set[int] | None = None
        with suppress(OSError, ValueError):
            layout, _, number = self._mark.read_text(encoding="ascii").rpartition(" ")
            self._published = int(number) if layout == self._layout else None
        if (self._published or 0) > log.last_commit:
            self.discard()

    @property
    def held(self) -> int | None:
        return self._published if self._staged is None else self._staged

    @property
    def needs_log_after(self) -> int:
        """The commit after which the log must still say what was touched."""
        return next((n for n in (self._rebuilding_at, self._published) if n is not None), self._log.last_commit)

    def refresh(self) -> "tantivy.Index":
        """Index every write that has been acknowledged, and return the index. Commits go on meanwhile."""
        with self._lock:
            self._open()
            self.catch_up(self._view(), self._log, self._log.last_commit)
            if (staged := self._staged) is not None:
                self._sync_graph()  # or a power cut could leave the index with words that the graph has lost
                with self._writing() as writer:
                    writer.commit()
                    self._open().reload()
                    write_atomically(self._mark, f"{self._layout} {staged}".encode())
                self._published, self._staged, self._rebuilding_at = staged, None, None
            return self._open()

    def new_gists(self) -> "tuple[tantivy.Index, set[int] | None]":
        """Refresh, and also return the keys of the gists written since the last call, or `None` if any may be new."""
        with self._lock:
            index = self.refresh()
            new, self._new_gists = self._new_gists, set()
            return index, new

    def follow(self, view: GraphView, commit: int | None, touched: Touched) -> None:
        """Index a large commit while `view` still has it in memory, and never fall very far behind."""
        with suppress(StoreError):  # the next search tries again, and reports it
            if commit is None:
                return
            if commit - self.needs_log_after > _LONGEST_LAG:
                self.refresh()
            elif len(touched) >= _MANY_ENTITIES:
                with self._lock:
                    self._open()
                    if commit == self._log.last_commit:
                        self.catch_up(view, self._log, commit)

    def folder_for(self, query: str) -> str | None:
        """Return where a worker finds the index, brought up to date, if a user's query may call on it."""
        if FUNCTIONS.textScore.value.removeprefix(KG.IRI) not in query:
            return None
        self.refresh()
        return str(self._path)

    def update(self, view: GraphView, touched: Touched, commit: int) -> None:
        nodes = _affected(view, touched)
        with self._lock, self._writing() as writer:
            for node in nodes:
                writer.delete_documents_by_term("iri", node.value)
            self._stage(view, nodes, commit)

    def rebuild(self, view: GraphView, commit: int) -> None:
        with self._lock, self._writing() as writer:
            self.discard()
            self._rebuilding_at = commit
            writer.rollback()  # what is staged would outlive the deletion
            writer.delete_all_documents()
            self._stage(view, self._entities(view), commit)

    def compact(self) -> None:
        """Make the index anew and remove its old segments, in which deleted entries are only marked."""
        with self._lock:
            if self._writer:  # a merge in progress would keep its segments
                with self._reported():
                    self._writer.wait_merging_threads()
                self._writer = None
            self.discard()
            self.refresh()
            with self._writing() as writer:
                writer.garbage_collect_files()

    def discard(self) -> None:
        """Stop trusting the index, so that it is made anew."""
        with self._lock:
            self._published = self._staged = self._rebuilding_at = self._new_gists = None
            self._mark.unlink(missing_ok=True)

    def check(self, view: GraphView) -> list[str]:
        from tantivy import Query

        searcher, held, faults = self.refresh().searcher(), defaultdict(list), list[str]()
        for _, address in searcher.search(Query.all_query(), max(searcher.num_docs, 1)).hits:
            entry = entry_at(searcher, address)
            held[entry.iri].append(entry)
        for node in self._entities(view):
            wanted, found = [entry for entry, _ in self._rows(view, [node], faults)], held.pop(node.value, [])
            if len(found) != len(wanted) or any(entry not in found for entry in wanted):
                faults.append(node.value)
        return sorted({*faults, *held})

    def close(self) -> None:
        with self._lock:
            if self._writer:
                self._writer.wait_merging_threads()
            self._index = self._writer = None

    def _stage(self, view: GraphView, nodes: set[NamedNode], commit: int) -> None:
        with self._writing() as writer:
            for batch in batches(nodes):
                for entry, text in self._rows(view, batch):
                    writer.add_document(document := document_of(entry, text))
                    if self._new_gists is not None:
                        self._new_gists.update(document.get_all("gist"))
        self._staged = commit

    def _open(self) -> "tantivy.Index":
        """One that is missing, damaged or of another release begins again."""
        if self._index is None:
            try:
                if not any(self._path.iterdir()):
                    self.discard()
                self._index = open_index(self._path)
            except (ValueError, OSError):
                with self._reported():
                    self.discard()
                    shutil.rmtree(self._path, ignore_errors=True)
                    self._path.mkdir(parents=True)
                    self._index = open_index(self._path)
        return self._index

    @contextmanager
    def _writing(self) -> Iterator["tantivy.IndexWriter"]:
        with self._reported():
            self._writer = self._writer or self._open().writer(_HEAP, 1)
            yield self._writer

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError) as error:
            self._writer = self._staged = None
            remedy = f"Check its disk. It is safe to delete {self._path.parent} while the store is closed."
            raise StoreError(f"cannot write the search index: {error}", remedy) from error


def _affected(view: GraphView, touched: Touched) -> set[NamedNode]:
    """Add the holders of columns, Objects and Facets that are named apart from them, and the parts that inherit."""
    nodes, waiting = set(touched), [node for node, inherited in touched.items() if inherited]
    for node, inherited in touched.items():
        if not view.has(node, KG.path):
            if view.has(node, KG.partOf) and not view.has(None, None, node):  # this settles it for most partitions
                nodes.update(view.nodes(node, PROV.specializationOf), view.nodes(node, KG.operationType))
                continue
            holders = [holder for link in _HELD_BY for holder in view.subjects(link, node)]
            nodes.update(holders, view.nodes(node, PROV.specializationOf))
            nodes.update(table for holder in holders for table in view.subjects(KG.column, holder))
            nodes.update(_processes_naming(view, node))
            waiting += holders if inherited else ()
    return nodes.union(closure(waiting, lambda whole: (p for link in UPWARD for p in view.subjects(link, whole))))


def _processes_naming(view: GraphView, node: NamedNode) -> list[NamedNode]:
    """Find the process of a run, or those that an Agent answers for."""
    held = (each for link in RESPONSIBLE for each in view.subjects(link, node))
    return view.nodes(node, KG.operationType) + [each for each in held if view.has(each, RDF.type, KG.OperationType)]
