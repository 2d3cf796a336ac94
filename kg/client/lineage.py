"""Follows lineage, and asks the questions that it answers."""

import warnings
from datetime import date

from kg.api import lineage as api
from kg.client.connection import Connection, DatasetName
from kg.client.transport import Request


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
