"""Lists the counts that contracts still need, with all that a crawler needs to make them."""

from collections.abc import Callable, Iterable, Iterator

from pyoxigraph import NamedNode

from kg.api.contracts import CountTask, Rows
from kg.api.loading import LoadPlan
from kg.infer.measures.contracts.judge import Finding, Judge
from kg.model.errors import Conflict, KgError
from kg.rdf.vocabulary import KG
from kg.store.graph.contracts import contract_of
from kg.store.graph.tables import last_crawled
from kg.store.graph.view import GraphView
from kg.store.state.state import State

_LOST = "the values that it quotes are withheld, so the export did not hold them; add the contract again"


class CountPlanner:
    def __init__(self, view: GraphView, state: State, plan: Callable[[NamedNode], LoadPlan]) -> None:
        self._view, self._parts, self._clauses, self._plan = view, state.crawls.parts, state.clauses, plan

    def tasks(self, datasets: Iterable[NamedNode], retry: str | None) -> Iterator[CountTask]:
        """A count that failed is tried again only if one of its tables lies under `retry`."""
        for dataset in datasets:
            view = self._view.cached()
            contract = contract_of(view, dataset)
            findings = Judge(view, dataset, contract).findings() if contract else []
            wanted = [
                each
                for each in findings
                if each.lacks_count and (each.is_uncounted or _is_under(retry, dataset, each.referenced))
            ]
            if wanted:
                yield self._task(dataset, wanted)

    def _task(self, dataset: NamedNode, findings: list[Finding]) -> CountTask:
        task = CountTask(dataset.value, [], {})
        task.bases = {each.clause.key: each.basis for each in findings}
        for each in findings:
            if (clause := self._clauses.restored(each.clause)) is None:
                task.faults[each.clause.key] = _LOST
                continue
            task.clauses.append(clause)
            try:
                task.rows = task.rows or self._rows(dataset)
                if each.referenced:
                    task.referenced[each.clause.key] = self._rows(each.referenced)
            except KgError as error:
                task.faults[each.clause.key] = error.cause
        return task

    def _rows(self, dataset: NamedNode) -> Rows:
        view, plan = self._view, self._plan(dataset)
        if plan.warnings:
            raise Conflict(plan.warnings[0])
        facts = view.describe(last_crawled(view, dataset) or dataset)
        sums = {location: part.checksum for location, part in self._parts.parts(dataset.value).items()}
        size = facts.integer(KG.size) or 0
        if not sums and not plan.database:  # a table within a file has the bytes of that file
            file = NamedNode(plan.files[0].location)
            whole = view.describe(last_crawled(view, file) or file)
            sums, size = {file.value: whole.text(KG.checksum)}, max(size, whole.integer(KG.size) or 0)
        return Rows(plan, facts.integer(KG.rowCount), size, {place: each for place, each in sums.items() if each})


def _is_under(root: str | None, *tables: NamedNode | None) -> bool:
    return root is not None and any(each and each.value.startswith(root) for each in tables)
