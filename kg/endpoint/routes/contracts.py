"""Drafts, binds and tests data contracts, and takes the crawler's counts for them."""

from pyoxigraph import NamedNode

from kg.api.contracts import (
    AddedContract,
    ContractDraft,
    ContractReport,
    ContractReports,
    CountTasks,
    NewContract,
    Tallies,
)
from kg.endpoint.routing import Call, Routes
from kg.explore.contracts.draft import draft_contract
from kg.explore.contracts.reports import contract_report, contract_reports
from kg.explore.names import find_dataset
from kg.ingest.contracts.tasks import CountPlanner
from kg.ingest.load.plan import plan_load
from kg.model.errors import NotFound
from kg.store.graph.contracts import holder_of, under_contract
from kg.store.graph.view import GraphView

routes = Routes()


@routes.add("GET", "/api/contracts", "read")
def contracts(call: Call, dataset: str | None = None) -> ContractReports:
    """Give the outcome of each clause of a Dataset's contract, or of every contract, the broken ones first."""
    if dataset is None:
        return contract_reports(call.view)
    return ContractReports([_report(call.view, _find(call.view, dataset))])


@routes.add("GET", "/api/contracts/draft", "read")
def draft(call: Call, dataset: str) -> ContractDraft:
    """Write an ODCS contract that a Dataset keeps now, from its profile."""
    return ContractDraft(draft_contract(call.view, find_dataset(call.view, dataset)))


@routes.add("POST", "/api/contracts", "write")
def add(call: Call, body: NewContract) -> AddedContract:
    """Bind an ODCS contract to a Dataset, in the place of its last. Clauses that need a count wait for a crawl."""
    from kg.ingest.contracts.binding import bind
    from kg.ingest.contracts.document import parse_document

    dataset, warnings = _find(call.view, body.dataset), list[str]()
    document, everything = parse_document(body.text, body.name), call.services.writer.view
    call.commit(lambda view: bind(view, everything(), dataset, document, body.table, warnings))
    view = call.services.view(call.caller)
    return AddedContract(_report(view, holder_of(view, dataset)), warnings)


@routes.add("DELETE", "/api/contracts", "write")
def remove(call: Call, dataset: str) -> None:
    """Take a Dataset's contract off it."""
    from kg.ingest.contracts.binding import unbind

    node = _find(call.view, dataset)
    call.commit(lambda view: unbind(view, call.services.writer.view(), node))


@routes.add("GET", "/internal/counts", "write")
def counts_needed(call: Call, dataset: str | None = None, retry: str | None = None) -> CountTasks:
    """List the counts that the caller may record. Those that failed under the location `retry` are listed again."""
    view, caller, writer, state = call.view, call.caller, call.services.writer, call.services.state
    datasets, settings = under_contract(view) if dataset is None else [_find(view, dataset)], writer.settings()
    own = (each for each in datasets if caller.admin or view.catalogs().of(each) in caller.writes)
    parts = state.crawls.parts
    planner = CountPlanner(view, state, lambda node: plan_load(view, writer.view(), parts, settings, node, None))
    return CountTasks(list(planner.tasks(own, retry)), settings.crawl)


@routes.add("POST", "/internal/counts", "write")
def record_counts(call: Call, body: Tallies) -> None:
    """Record how many rows go against the clauses of a Dataset's contract."""
    from kg.ingest.contracts.binding import record_tallies

    dataset = find_dataset(call.view, body.iri)
    call.services.writer.commit(call.caller, lambda view: record_tallies(view, body, dataset), trusted=True)


def _find(view: GraphView, name: str) -> NamedNode:
    return holder_of(view, find_dataset(view, name))


def _report(view: GraphView, dataset: NamedNode) -> ContractReport:
    if (report := contract_report(view, dataset)) is None:
        raise NotFound(f"{view.label(dataset)} has no contract", "`kg contract add FILE DATASET` binds one.")
    return report
