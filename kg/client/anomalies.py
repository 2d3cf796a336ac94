"""Asks for anomalies and for a table's history, and passes verdicts on anomalies."""

import datetime

from kg.api import anomalies as api
from kg.client.connection import Connection, DatasetName
from kg.client.transport import Request

Date = str | datetime.date | None


class Anomalies(Connection):
    def anomalies(
        self,
        dataset: DatasetName | None = None,
        *,
        since: Date = None,
        kind: api.AnomalyKind | None = None,
        status: api.AnomalyStatus | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> api.Anomalies:
        """List the anomalies of a Dataset or of all, the open and the worst first."""
        asked = {"dataset": None if dataset is None else self._name(dataset), "since": since and str(since)}
        return self._transport.get(
            "/api/anomalies", api.Anomalies, **asked, kind=kind, status=status, limit=limit, offset=offset
        )

    def review_anomalies(
        self,
        dataset: DatasetName,
        verdict: api.AnomalyVerdict = "acknowledged",
        *,
        date: Date = None,
        kind: api.AnomalyKind | None = None,
        column: str | None = None,
        note: str | None = None,
    ) -> api.Anomalies:
        """Mark a Dataset's anomalies as `acknowledged`, `expected` or `open` again. Returns those that changed."""
        day = None if date is None else str(date)
        body = api.AnomalyReview(
            dataset=self._name(dataset), verdict=verdict, date=day, kind=kind, column=column, note=note
        )
        return self._transport.call(Request("POST", "/api/anomalies", json=body, repeatable=True), api.Anomalies)

    def health(self, dataset: DatasetName, *, column: str | None = None, limit: int = 90) -> api.Health:
        """Give a Dataset's rows, arrival times and nulls over its newest arrivals, with the expected bands."""
        asked = {"dataset": self._name(dataset), "column": column, "limit": limit}
        return self._transport.get("/api/anomalies/history", api.Health, **asked)
