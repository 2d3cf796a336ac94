"""Opens a store's folder and wires the parts together. Only the endpoint holds them all."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from kg.admin.backup import back_up
from kg.admin.migrations import prepare_store
from kg.admin.moving.job import finish_move
from kg.backend.oxigraph import OxigraphStore
from kg.backend.workers import Checkpoints, Workers
from kg.commit import Committer
from kg.events.jobs import run_backup, run_crawl
from kg.events.schedule import Schedule
from kg.explore.search.documents import searchable, text_rows
from kg.index.indexes import Indexes, RowMakers
from kg.index.meaning.index import MeaningIndex
from kg.index.meaning.model import StoreModel
from kg.index.meaning.term_vectors import TermVectors
from kg.index.text.index import TextIndex
from kg.infer.inference import Inference
from kg.infer.measures.compliance import path_rows
from kg.infer.measures.domains.classifier import column_name_rows
from kg.infer.measures.domains.personal import crawl_hint_rows
from kg.infer.measures.joins.search import join_rows
from kg.infer.measures.similarity.step import similarity_rows
from kg.infer.measures.versions.series import series_rows
from kg.infer.reasoner.reasoner import Reasoner
from kg.infer.why import Explainer
from kg.ingest.describe.batches import CrawlReceiver
from kg.ingest.domain_files import DomainFiles
from kg.ingest.records.elements import OpenTransactions
from kg.model.settings import Settings
from kg.model.settings_file import SettingsFile
from kg.store.folder import StoreFolder
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.view import ReadableGraphsCache
from kg.store.state.change_log import ChangeLog
from kg.validate.validator import Validator
from kg.writer import Writer


class Services:
    """One process at a time can open a folder. Opening runs no inference: that waits for `Writer.catch_up`."""

    def __init__(self, folder: StoreFolder, adjust: Callable[[Settings], Settings] | None = None) -> None:
        folder.require()
        self.folder = folder
        self.settings = settings = SettingsFile(folder.settings, adjust)
        with ExitStack() as opened:
            self.changes = ChangeLog(folder.mirrors)
            opened.callback(self.changes.close)
            self.quads = quads = OxigraphStore(folder.graph, self.changes.record)
            opened.callback(quads.close)
            self.state = state = prepare_store(folder, quads, settings)
            opened.callback(state.close)
            folder.hide_from_git()
            self.log = log = CommitLog(quads, state.identity)
            self.views = views = ReadableGraphsCache(quads)
            self.view = views.view
            rows = RowMakers(
                similarity=partial(similarity_rows, contents=state.contents),
                joins=partial(join_rows, contents=state.contents),
                column_names=column_name_rows,
                crawl_hints=crawl_hint_rows,
                series=series_rows,
                paths=path_rows,
            )
            self.model = StoreModel(folder.model)
            self.term_vectors = TermVectors(folder.index / "terms.npz")
            entries = partial(text_rows, contents=state.contents)
            text = TextIndex(folder.search, log, views.view, quads.sync, searchable, entries)
            meaning = MeaningIndex(folder.vectors, self.model, text)
            self.indexes = indexes = Indexes(folder.index, log, state.contents, rows, text, meaning)
            opened.callback(indexes.close)
            self.workers = workers = Workers(Checkpoints(quads, folder.checkpoints))
            self.reasoner = reasoner = Reasoner(folder, views.view, workers, settings)
            self.explainer = Explainer(reasoner, indexes, views.view)
            self.validator = Validator(folder, workers, settings, indexes.paths)
            self.inference = Inference(reasoner, indexes, state.crawls, state.clauses)
            committer = Committer(quads, views, log, state, indexes, self.validator, self.inference, settings)
            self.writer = writer = Writer(committer, reasoner, finish_move)
            self.domain_files = DomainFiles(folder, writer)
            self.crawls = CrawlReceiver(writer, state.crawls, indexes, self.domain_files)
            self.transactions = OpenTransactions(writer)
            self.schedule = Schedule(
                settings,
                state,
                {"crawl": partial(run_crawl, folder), "backup": partial(run_backup, self.back_up, state.identity)},
            )
            self._opened = opened.pop_all()

    def back_up(self, target: Path) -> None:
        back_up(self.folder, self.workers, self.state.database, self.writer.lock, target)

    def close(self) -> None:
        self.workers.close()
        with self.writer.lock:
            self._opened.close()
