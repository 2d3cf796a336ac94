"""Carries out a move. It is noted in the graph first, and each step can be done twice, so a kill costs only time."""

from functools import partial

from pyoxigraph import NamedNode

from kg.admin.direct import direct_write
from kg.admin.moving.merging import doubles, dropped_versions, give_way, reconciliation
from kg.admin.moving.planning import MoveJob
from kg.admin.moving.renaming import carry, renamer
from kg.admin.moving.state import move_state
from kg.admin.moving.survey import Survey, surveyed
from kg.commit import BuildChange, Committer
from kg.index.index import batches
from kg.infer.reasoner.loader import applied_rules
from kg.model.batching import batched
from kg.model.caller import Caller
from kg.model.change import Change, Contents, Event
from kg.model.delta import Delta
from kg.model.graphs import DEFAULT_CATALOG
from kg.rdf.locations import ancestry, holds
from kg.rdf.moves import renamed_quad
from kg.rdf.vocabulary import KG
from kg.store.catalogs.definitions import FACETS, HOMES, catalog_node
from kg.store.catalogs.resolver import moved_anchors
from kg.store.graph.copies import rename_copies
from kg.store.graph.documents import rename_said, said_pairs
from kg.store.graph.records import MOUNTS, MOVES, MOVING, ROOTS, read_record
from kg.store.graph.transaction import batch_mode
from kg.store.graph.view import GraphView
from kg.writer import Writer

MOVED = "location.moved"
NODES_AT_ONCE = 2000


def start_move(writer: Writer, caller: Caller, job: MoveJob) -> None:
    """Note a move and finish it. Until then, both the old and the new directories belong to their Catalogs."""

    def build(view: GraphView) -> Change:
        moves = view.forwarding().moves
        for move in moves:  # a place that is in use again is no longer guarded
            for directory in [each for each in move.vacated if holds(job.move.new, each)]:
                del move.vacated[directory]
        change = Change(records={MOVING: job, MOVES: [*moves, job.move]})
        change.define = [(catalog_node(name), KG.directory, NamedNode(each)) for each, name in job.directories.items()]
        change.events = [Event("catalog.changed", catalog_node(name)) for name in sorted({*job.directories.values()})]
        return change

    with writer.lock:
        writer.commit(caller, build, trusted=True)
        writer.catch_up()


def finish_move(committer: Committer) -> None:
    """Do what is left of the move that is noted. Call it under the write lock."""
    if job := read_record(committer.quads, MOVING, MoveJob):
        _Mover(committer, job).run()


class _Mover:
    def __init__(self, committer: Committer, job: MoveJob) -> None:
        self._committer, self._job, self._move = committer, job, job.move
        self._quads, self._state, self._indexes = committer.quads, committer.state, committer.indexes
        self._roots = set(job.roots)

    def run(self) -> None:
        with surveyed(self._quads, self._move) as survey:
            self._merge(survey)
            self._state.usage.flush()
            move_state(self._state.database, self._move)
            self._rename_documents()
            self._rename_nodes(survey)
        for edits in batched(moved_anchors(self._quads, self._move.iri), NODES_AT_ONCE):
            with direct_write(self._quads) as tx:
                for edit in edits:
                    tx.write(edit)
        self._indexes.rebuild(self._committer.views.view())
        self._measure_again()
        self._commit(self._conclusion)

    def _merge(self, survey: Survey) -> None:
        view, crawls = GraphView(self._quads), self._state.crawls
        for double in doubles(view, survey, self._move) if self._job.merges else ():
            contents = Contents()
            for version in dropped_versions(view, double):
                contents.discard(version)
            with self._state.database.transaction():
                self._state.contents.discard(contents)
                crawls.mark_done({}, [double.location])
            with direct_write(self._quads) as tx:
                give_way(tx, double)

    def _rename_documents(self) -> None:
        rename = renamer(self._quads, self._move)
        for pairs in batched(said_pairs(self._quads), NODES_AT_ONCE):
            with direct_write(self._quads) as tx:
                for pair in pairs:
                    said, edit = rename_said(tx.view, pair, partial(renamed_quad, rename=rename))
                    tx.write(edit)
                    tx.write(rename_copies(tx.view, said, rename))

    def _rename_nodes(self, survey: Survey) -> None:
        """Each write holds whole Datasets."""
        waiting: list[NamedNode] = []
        for _, nodes in survey.wholes():
            waiting += nodes
            if len(waiting) >= NODES_AT_ONCE:
                self._carry(waiting)
                waiting = []
        self._carry(waiting)

    def _carry(self, nodes: list[NamedNode]) -> None:
        with batch_mode(), direct_write(self._quads) as tx:
            carry(tx, nodes, self._move, self._base_of)

    def _base_of(self, location: str) -> str:
        return next((each for each in reversed(ancestry(location)) if each in self._roots), location)

    def _measure_again(self) -> None:
        """Look again at what depends on names: the series, and all of a Dataset that was merged."""
        view, slack = self._committer.views.view(), self._committer.settings().lineage.slack
        moved = (
            node for some in ([NamedNode(self._move.new)], self._indexes.paths.under(self._move.new)) for node in some
        )
        for nodes in batched(moved, 500):
            self._commit(partial(reconciliation, nodes, slack) if self._job.merges else partial(_series, nodes))
        for nodes in batches(set(view.subjects(KG.seriesLink))):
            self._commit(partial(_series, nodes))

    def _conclusion(self, view: GraphView) -> Change:
        """Give up the old directories. The marker has the Writer place and assess every Dataset again."""
        resolver, move = view.catalogs(), self._move
        mounts = [each for each in read_record(view, MOUNTS, list[str]) or () if not holds(move.old, each)]
        change = Change(records={MOVING: None, ROOTS: self._job.roots, MOUNTS: mounts or None})
        change.events = [Event(MOVED, NamedNode(move.new))]
        change.rederive = self._job.merges or bool(applied_rules(view).users)
        change.define = [(catalog_node(DEFAULT_CATALOG), KG.pending, HOMES if resolver.has_catalogs else FACETS)]
        change.undefine = [(catalog_node(name), KG.directory, NamedNode(each)) for each, name in move.vacated.items()]
        return change

    def _commit(self, build: BuildChange) -> None:
        self._committer.commit(Caller(self._job.user, admin=True), build, trusted=True, lenient=True)


def _series(nodes: list[NamedNode], _: GraphView) -> Change:
    return Change(revisit=Delta(restated=[(node, KG.seriesLink, node) for node in nodes]))
