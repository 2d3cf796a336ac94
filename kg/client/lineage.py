"""Lineage, and the questions that it answers."""

import warnings
from datetime import date

from kg.api.lineage import (
    CanonicalDatasets,
    Direction,
    Impact,
    Lineage,
    LineageFormat,
    OperationReports,
    QualityReport,
    Reruns,
    TrustReport,
)
from kg.client.connection import Connection, DatasetName
from kg.client.link import Request


class Tracing(Connection):
    def lineage(
        self,
        dataset: DatasetName,
        *,
        direction: Direction = "up",
        depth: int | None = None,
        column: str | None = None,
        as_of: date | str | None = None,
        limit: int | None = None,
    ) -> Lineage:
        """What a Dataset, `DATASET@VERSION` or a column was made from, or what was made from it."""
        asked = {"direction": direction, "depth": depth, "column": column, "as_of": as_of, "limit": limit}
        return self._link.get("/api/lineage", Lineage, dataset=self._version(dataset), **asked)

    def lineage_as(
        self,
        dataset: DatasetName,
        format: LineageFormat,
        *,
        direction: Direction = "up",
        depth: int | None = None,
        column: str | None = None,
        as_of: date | str | None = None,
        limit: int | None = None,
    ) -> bytes:
        """The same graph as a document. It warns if the limit left something out."""
        asked = {"direction": direction, "depth": depth, "column": column, "as_of": as_of, "limit": limit}
        request = Request("GET", "/api/lineage/export", asked | {"dataset": self._version(dataset), "format": format})
        reply = self._link.send(request)
        if reply.headers.get("Kg-Truncated") == "true":
            warnings.warn("the limit left part of this lineage out; raise it to export more", stacklevel=2)
        return reply.content

    def quality(self, dataset: DatasetName, *, limit: int | None = None) -> QualityReport:
        """Where quality dropped, along the pipeline behind a Dataset and over its versions."""
        return self._link.get("/api/lineage/quality", QualityReport, dataset=self._version(dataset), limit=limit)

    def trust(self, dataset: DatasetName, *, limit: int | None = None) -> TrustReport:
        """The Sources and Agents behind a version, and the least trusted of them."""
        return self._link.get("/api/lineage/trust", TrustReport, dataset=self._version(dataset), limit=limit)

    def reruns(self, dataset: DatasetName) -> Reruns:
        """The Operations that must run again, in order, to bring a Dataset up to date."""
        return self._link.get("/api/lineage/reruns", Reruns, dataset=self._name(dataset))

    def impact(self, dataset: DatasetName, *, column: str | None = None, limit: int | None = None) -> Impact:
        """What a change to a Dataset or to one column affects, with the owners."""
        return self._link.get("/api/lineage/impact", Impact, dataset=self._name(dataset), column=column, limit=limit)

    def canonical(self, *, limit: int | None = None) -> CanonicalDatasets:
        """The Datasets that the most others are directly made from."""
        return self._link.get("/api/lineage/canonical", CanonicalDatasets, limit=limit)

    def operations(
        self,
        id: str | None = None,
        *,
        dataset: DatasetName | None = None,
        failed: bool = False,
        limit: int | None = None,
    ) -> OperationReports:
        """Runs by outside id, by a Dataset that they read or wrote, or by failure; newest first."""
        name = None if dataset is None else self._version(dataset)
        return self._link.get(
            "/api/lineage/operations", OperationReports, id=id, dataset=name, failed=failed, limit=limit
        )
