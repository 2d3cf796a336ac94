"""The store's side of a crawl: say what is known, then commit each batch."""

from collections import Counter

from kg.api.crawling import BatchOutcome, CrawlBatch, CrawlState
from kg.commit import commit
from kg.infer.measures.domains.definitions import defined
from kg.infer.measures.domains.judge import register_of
from kg.ingest.describe.datasets import describe_file, mark_deleted
from kg.ingest.describe.draft import Draft
from kg.ingest.describe.folders import describe_folder
from kg.ingest.describe.schemas import withheld_by
from kg.ingest.domain_files import load_domain_files
from kg.ingest.process.relinking import link_arrivals
from kg.model.caller import Caller
from kg.model.change import Change, Event
from kg.model.errors import BadInput
from kg.model.notation import iri
from kg.services import Store
from kg.store.graph.view import GraphView


def crawl_state(view: GraphView, root: str) -> CrawlState:
    store = view.store
    load_domain_files(store)
    datasets = store.ledger.stamps(root)
    # A root inside a partitioned folder needs the parts of that whole folder.
    outermost = min([root, *datasets], key=len)
    state = CrawlState(store.ledger.base_of(root), store.settings, datasets, store.ledger.part_stamps(outermost))
    for row in view.select("SELECT ?dataset ?cause { ?state kg:readError ?cause . ?dataset kg:current ?state }"):
        if row["dataset"].value in datasets:
            state.unreadable[row["dataset"].value] = row["cause"].value
    _add_domains(store, state, outermost)
    return state


def _add_domains(store: Store, state: CrawlState, root: str) -> None:
    """A blank stamp has a file read again, here because only its values can settle a Domain."""
    state.domains, state.rulings = list(defined(store).domains.values()), register_of(store).rulings(root)
    for location in register_of(store).doubted(root) & state.datasets.keys():
        state.datasets[location] = ""
        state.parts |= dict.fromkeys(store.ledger.part_stamps(location), "")


def commit_batch(store: Store, caller: Caller, batch: CrawlBatch) -> BatchOutcome:
    stamps = {found.file.location: found.file.stamp for found in batch.files}
    stamps |= {folder.location: folder.stamp for folder in batch.folders}
    gone = [location for location in batch.gone if location not in stamps]
    _check(batch, [*stamps, *gone])
    fates: Counter[str] = Counter()
    news: list[Event] = []

    def describe(view: GraphView) -> Change:
        draft = Draft(view)
        fates["deleted"] = sum(mark_deleted(draft, iri(location)) for location in gone)
        for found in batch.files:
            fates[describe_file(draft, found.file, found.placement, withheld_by(found.statistics, found.values))] += 1
        fates.update(describe_folder(draft, folder) for folder in batch.folders)
        news.extend(draft.change.events)
        return draft.change

    with store.ledger.lock:
        store.ledger.expect(batch.root, [*stamps, *gone], batch.parts)
        commit(store, caller, describe, trusted=True)
        store.ledger.confirm(stamps, gone, _dropped_parts(store, batch))
    link_arrivals(store, caller, news)
    return BatchOutcome(fates["created"], fates["updated"], fates["unchanged"], fates["deleted"])


def _check(batch: CrawlBatch, locations: list[str]) -> None:
    for location in (*locations, *(unit.location for folder in batch.folders for unit in folder.partitions)):
        iri(location)
    if not all(any(unit.parts for unit in folder.partitions) for folder in batch.folders):
        raise BadInput("a partitioned folder was reported with no part files", "Report it as gone instead.")


def _dropped_parts(store: Store, batch: CrawlBatch) -> set[str]:
    held = {part for location in batch.gone for part in store.ledger.part_stamps(location)}
    held |= {part for folder in batch.folders for part in store.ledger.part_stamps(folder.location)}
    used = {part for folder in batch.folders for unit in folder.partitions for part in unit.parts}
    return held - used - {part.location for part in batch.parts}
