"""Finds processes to reuse, and advises orchestrators on running them."""

from collections.abc import Iterable

from kg.api import processes as api
from kg.api.advice import Fitness, Resources, UsualProcesses
from kg.api.processes import ProcessProfile, Products
from kg.client.connection import Connection, DatasetName, listed

DatasetNames = DatasetName | Iterable[DatasetName]


class Processes(Connection):
    def processes(
        self,
        words: str = "",
        *,
        operators: str | Iterable[str] = (),
        reads: DatasetNames = (),
        writes: DatasetNames = (),
        joins: DatasetNames = (),
        limit: int = 100,
    ) -> api.Processes:
        """Find the processes that have all the words and Operators, and read, write and join all the Datasets named."""
        named = {"reads": reads, "writes": writes, "joins": joins}
        datasets = {key: list(map(self._name, listed(names))) for key, names in named.items()}
        return self._transport.get(
            "/api/processes", api.Processes, q=words, operator=listed(operators), limit=limit, **datasets
        )

    def process(self, process: str, *, limit: int = 20) -> ProcessProfile:
        """Describe a process, named by IRI or by name: its Steps, code, authors, Datasets and latest `limit` runs."""
        return self._transport.get("/api/process", ProcessProfile, process=process, limit=limit)

    def made_from(self, dataset: DatasetName) -> Products:
        """List the Datasets made directly from a Dataset or Source, each with the processes that make it."""
        return self._transport.get("/api/processes/made-from", Products, dataset=self._name(dataset))

    def usual_processes(self, dataset: DatasetName) -> UsualProcesses:
        """List the processes most used on data of this Dataset's object type, with their usual parameters."""
        return self._transport.get("/api/orchestration/operation_type", UsualProcesses, dataset=self._version(dataset))

    def fitness(
        self,
        dataset: DatasetName,
        *,
        min_trust: float | None = None,
        min_quality: float | None = None,
        max_age: float | None = None,
    ) -> Fitness:
        """Tell whether a Dataset, or `DATASET@VERSION`, is fit to process, and why. `max_age` is in seconds."""
        limits = {"min_trust": min_trust, "min_quality": min_quality, "max_age": max_age}
        return self._transport.get("/api/orchestration/scope", Fitness, dataset=self._version(dataset), **limits)

    def resources(self, process: str, *inputs: DatasetName, size: int | None = None) -> Resources:
        """Estimate what a run of a process will need, for these inputs or for `size` bytes of input."""
        named = [self._version(dataset) for dataset in inputs]
        return self._transport.get("/api/orchestration/resources", Resources, process=process, dataset=named, size=size)
