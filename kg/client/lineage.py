"""Follows lineage, finds processes to reuse, and advises orchestrators on running them."""

import warnings
from collections.abc import Iterable
from datetime import date

from kg.api import lineage as api
from kg.api import processes as processes_api
from kg.api.advice import Fitness, Resources, UsualProcesses
from kg.api.processes import ProcessProfile, Products
from kg.client.connection import Connection, DatasetName, listed
from kg.client.transport import Request

DatasetNames = DatasetName | Iterable[DatasetName]


class Lineage(Connection):
    def lineage(
        self,
        dataset: DatasetName,
        *,
        direction: api.Direction = "up",
        depth: int | None = None,
        column: str | None = None,
        as_of: date | str | None = None,
        limit: int | None = None,
    ) -> api.Lineage:
        """Trace what a Dataset, `DATASET@VERSION` or a column was made from, or what was made from it."""
        asked = {"direction": direction, "depth": depth, "column": column, "as_of": as_of, "limit": limit}
        return self._transport.get("/api/lineage", api.Lineage, dataset=self._version(dataset), **asked)

    def lineage_as(
        self,
        dataset: DatasetName,
        format: api.LineageFormat,
        *,
        direction: api.Direction = "up",
        depth: int | None = None,
        column: str | None = None,
        as_of: date | str | None = None,
        limit: int | None = None,
    ) -> bytes:
        """Export the graph of `lineage` as a document. Warns if the limit left something out."""
        asked = {"direction": direction, "depth": depth, "column": column, "as_of": as_of, "limit": limit}
        request = Request("GET", "/api/lineage/export", asked | {"dataset": self._version(dataset), "format": format})
        reply = self._transport.send(request)
        if reply.headers.get("Kg-Truncated") == "true":
            warnings.warn("the limit left part of this lineage out; raise it to export more", stacklevel=2)
        return reply.content

    def quality(self, dataset: DatasetName, *, limit: int | None = None) -> api.QualityReport:
        """Find where quality dropped, along the pipeline behind a Dataset and over its versions."""
        return self._transport.get(
            "/api/lineage/quality", api.QualityReport, dataset=self._version(dataset), limit=limit
        )

    def trust(self, dataset: DatasetName, *, limit: int | None = None) -> api.TrustReport:
        """List the Sources and Agents behind a version, and name the least trusted of them."""
        return self._transport.get("/api/lineage/trust", api.TrustReport, dataset=self._version(dataset), limit=limit)

    def reruns(self, dataset: DatasetName) -> api.Reruns:
        """List the Operations that must run again, in order, to bring a Dataset up to date."""
        return self._transport.get("/api/lineage/reruns", api.Reruns, dataset=self._name(dataset))

    def impact(self, dataset: DatasetName, *, column: str | None = None, limit: int | None = None) -> api.Impact:
        """List what a change to a Dataset or to one column affects, with the owners."""
        return self._transport.get(
            "/api/lineage/impact", api.Impact, dataset=self._name(dataset), column=column, limit=limit
        )

    def canonical(self, *, limit: int | None = None) -> api.CanonicalDatasets:
        """List the Datasets that the most others are directly made from."""
        return self._transport.get("/api/lineage/canonical", api.CanonicalDatasets, limit=limit)

    def operations(
        self,
        id: str | None = None,
        *,
        dataset: DatasetName | None = None,
        failed: bool = False,
        limit: int | None = None,
    ) -> api.OperationReports:
        """Find runs by outside id, by a Dataset that they read or wrote, or by failure; newest first."""
        name = None if dataset is None else self._version(dataset)
        return self._transport.get(
            "/api/lineage/operations", api.OperationReports, id=id, dataset=name, failed=failed, limit=limit
        )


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
    ) -> processes_api.Processes:
        """Find the processes that have all the words and Operators, and read, write and join all the Datasets named."""
        named = {"reads": reads, "writes": writes, "joins": joins}
        datasets = {key: list(map(self._name, listed(names))) for key, names in named.items()}
        return self._transport.get(
            "/api/processes", processes_api.Processes, q=words, operator=listed(operators), limit=limit, **datasets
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
