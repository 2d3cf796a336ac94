"""Tells one Change of many OpenLineage events, in the order in which they are given."""

from datetime import UTC, datetime
from typing import Any

from pyoxigraph import NamedNode

from kg.index.paths import PathIndex
from kg.infer.history.reconciling import HistoryEditor
from kg.ingest.dbt.project import LineageName
from kg.ingest.openlineage.events import JobOrDataset, LineageEvent
from kg.ingest.openlineage.names import resolve
from kg.ingest.openlineage.report import Report, ReportTimes
from kg.ingest.openlineage.runs import declare, describe_event
from kg.model.caller import Caller
from kg.model.change import Origin
from kg.model.errors import BadInput
from kg.rdf import iris
from kg.rdf.vocabulary import KG


class Reporter:
    def __init__(self, editor: HistoryEditor, caller: Caller, paths: PathIndex) -> None:
        self.editor, self._paths = editor, paths
        self.warnings: list[str] = []
        self._subjects = editor.change.authorized_subjects = list[NamedNode]()
        self._caller, self._times = caller, ReportTimes(editor.before, editor.change)
        rights = self._report(datetime.now(UTC))
        self.may_read, self.may_write = rights.may_read, rights.may_write

    def tell(self, time: datetime, **fields: Any) -> None:
        try:
            event = LineageEvent(time.isoformat(), producer="dbt", **fields)
        except ValueError as error:
            raise BadInput(
                f"the artifacts have a time that is out of range: {time}", "Have dbt write them again."
            ) from error
        self._subjects += describe_event(self._report(event.time), event, self._paths)

    def retire(self, time: datetime, named: JobOrDataset) -> None:
        """Withdraw what a job declared, which an event with no Datasets leaves as it is."""
        self.tell(time, job=named)
        declare(self._report(time), job := self.job(named), {KG.input: [], KG.output: []})
        self.editor.put(Origin.EXTRACTED, job, KG.unknownLineage)

    def dataset(self, name: LineageName) -> NamedNode:
        return resolve(self.editor, *name)

    def job(self, named: JobOrDataset) -> NamedNode:
        return iris.named("job", named.namespace, named.name)

    def is_crawled(self, name: LineageName) -> bool:
        return self.may_read(dataset := self.dataset(name)) and bool(self.editor.values(dataset, KG.path))

    def _report(self, time: datetime) -> Report:
        return Report(self.editor, self._caller, self._times, time, self.warnings)
