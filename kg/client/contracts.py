"""Drafts, binds and tests data contracts. Rows are counted here, with this process's credentials."""

import os
from contextlib import suppress
from pathlib import Path

from kg.api import contracts as api
from kg.client.connection import Connection, DatasetName
from kg.client.transport import Request, Transport
from kg.model.errors import BadInput, Forbidden, TooLarge
from kg.values.encodings import detect_encoding

_LARGEST_FILE = 4_000_000


class Contracts(Connection):
    def draft_contract(self, dataset: DatasetName) -> str:
        """Write an ODCS contract in YAML that a Dataset keeps now."""
        return self._transport.get("/api/contracts/draft", api.ContractDraft, dataset=self._name(dataset)).text

    def add_contract(
        self, dataset: DatasetName, file: str | os.PathLike[str], *, table: str | None = None
    ) -> api.AddedContract:
        """Bind the ODCS contract in a file to a Dataset, and test it. `table` chooses among those that it describes."""
        body = api.NewContract(dataset=self._name(dataset), text=_read(Path(file)), table=table, name=Path(file).name)
        added = self._transport.call(Request("POST", "/api/contracts", json=body, writes=True), api.AddedContract)
        return api.AddedContract(self.test_contracts(added.report)[0], added.warnings)

    def remove_contract(self, dataset: DatasetName) -> None:
        self._transport.send(Request("DELETE", "/api/contracts", {"dataset": self._name(dataset)}))

    def contracts(self, dataset: DatasetName | None = None) -> api.ContractReports:
        """Give the outcome of each clause of a Dataset's contract, or of every contract, without reading any rows."""
        name = None if dataset is None else self._name(dataset)
        return self._transport.get("/api/contracts", api.ContractReports, dataset=name)

    def test_contracts(self, dataset: DatasetName | None = None) -> api.ContractReports:
        """As `contracts`, but first count the rows for the clauses that lack a count, if you may write."""
        reports = self.contracts(dataset)
        if not any(clause.pending for report in reports for clause in report.clauses):
            return reports
        with suppress(Forbidden):
            count_for_contracts(self._transport, None if dataset is None else reports[0].iri, retry="")
        return self.contracts(dataset)


def count_for_contracts(transport: Transport, dataset: str | None = None, retry: str | None = None) -> None:
    """Make the counts that contracts lack. Those that failed are made again if they are under the location `retry`."""
    if (work := transport.get("/internal/counts", api.CountTasks, dataset=dataset, retry=retry)).tasks:
        from kg.ingest.contracts.worker import run_counts

        for counted in run_counts(work):
            transport.send(Request("POST", "/internal/counts", json=counted, writes=True, repeatable=True))


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            content = stream.read(_LARGEST_FILE + 1)
        if len(content) > _LARGEST_FILE:
            raise TooLarge(f"{file} is too large to be a contract", "Name the contract first, and then the Dataset.")
        return content.decode(detect_encoding(content)).removeprefix("\ufeff")
    except OSError as error:
        raise BadInput(f"{file} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{file}, line {line}: it is not in UTF-8", "Save it as UTF-8.") from None
