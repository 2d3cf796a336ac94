"""Finding processes to reuse."""

import os
from collections.abc import Iterable

from kg.api.processes import Processes, ProcessProfile, Products
from kg.client.connection import Connection, DatasetName

DatasetNames = DatasetName | Iterable[DatasetName]


class Reusing(Connection):
    def processes(
        self,
        words: str = "",
        *,
        operators: str | Iterable[str] = (),
        reads: DatasetNames = (),
        writes: DatasetNames = (),
        joins: DatasetNames = (),
        limit: int = 100,
    ) -> Processes:
        """The processes that have all the words and Operators, and that read, write and join all the Datasets named."""
        datasets = {
            key: [self._name(name) for name in ([names] if isinstance(names, str | os.PathLike) else names)]
            for key, names in (("reads", reads), ("writes", writes), ("joins", joins))
        }
        wanted = [operators] if isinstance(operators, str) else list(operators)
        return self._link.get("/api/processes", Processes, q=words, operator=wanted, limit=limit, **datasets)

    def process(self, process: str, *, limit: int = 20) -> ProcessProfile:
        """A process, named by IRI or by name, with its Steps, code, authors, Datasets and its latest `limit` runs."""
        return self._link.get("/api/process", ProcessProfile, process=process, limit=limit)

    def made_from(self, dataset: DatasetName) -> Products:
        """The Datasets made directly from a Dataset or Source, each with the processes that make it."""
        return self._link.get("/api/processes/made-from", Products, dataset=self._name(dataset))
