"""Registers data as available, and finds what is available."""

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from typing import Any

from kg.api.registry import Holding, Holdings, Registered
from kg.client.connection import Connection, Place, listed, location_of
from kg.client.transport import Request

_PAGE = 1000


class Registry(Connection):
    def register(
        self,
        location: Place,
        *,
        facets: Mapping[str, str] | None = None,
        partitioned_by: Iterable[str] = (),
        columns: Mapping[str, str] | Iterable[Mapping[str, Any]] = (),
        loader: str | None = None,
        format: str | None = None,
        rows: int | None = None,
        size: int | None = None,
        expires: date | None = None,
    ) -> Registered:
        """Say that a file or a whole directory is available. Within a Data Collection it becomes a Data Unit.

        `partitioned_by` makes a Data Collection. `columns` maps names to datatypes, or lists mappings with a `name`
        and any of `datatype`, `nulls` and `distinct`.
        """
        if isinstance(columns, Mapping):
            columns = [{"name": name, "datatype": datatype} for name, datatype in columns.items()]
        body = {
            "location": location_of(location),
            "facets": dict(facets or {}),
            "partitioned_by": listed(partitioned_by),
            "columns": list(map(dict, columns)),
            "loader": loader,
            "format": format,
            "rows": rows,
            "size": size,
            "expires": _moment(expires),
        }
        return self._transport.call(Request("POST", "/api/data", json=body, writes=True), Registered)

    def unregister(self, location: Place) -> None:
        """Say that registered data is gone, with its units."""
        self._transport.send(Request("DELETE", "/api/data", {"location": location_of(location)}))

    def find(
        self,
        path: Place | None = None,
        *,
        catalog: str | None = None,
        facets: Mapping[str, str | None] | None = None,
        expired: bool | date = False,
        limit: int | None = None,
    ) -> Holdings:
        """Find Datasets and Data Units at or under a path, with all of some Facets; a value of `None` matches any.

        `expired` keeps those that have expired by now, or by a given time.
        """
        is_local = path is not None and (not isinstance(path, str) or os.path.lexists(path) or path.startswith("."))
        asked = {
            "path": location_of(path) if path is not None and is_local else path,
            "catalog": catalog,
            "facet": [key if value is None else f"{key}={value}" for key, value in (facets or {}).items()],
            "expired": _moment(datetime.now(UTC) if expired is True else expired or None),
        }
        found: list[Holding] = []
        after: str | None = ""
        while after is not None and (wanted := _PAGE if limit is None else min(_PAGE, limit - len(found))):
            page = self._transport.get("/api/data", Holdings, limit=wanted, after=after, **asked)
            found += page.results
            after = page.next
        return Holdings(found)


def _moment(when: date | None) -> str | None:
    if isinstance(when, date):
        return (when if isinstance(when, datetime) else datetime.combine(when, time())).isoformat()
    return when
