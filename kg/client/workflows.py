"""Workflow runs in S-PROV."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from kg.api.traces import Inserted, Trace
from kg.client.connection import Connection
from kg.client.link import Request, decode


class Workflows(Connection):
    def _insert_traces(self, documents: Iterable[Trace | Mapping[str, Any] | msgspec.Raw]) -> Inserted:
        """Store run and lineage documents, whole or not at all. Sending them again changes nothing."""
        content, headers = msgspec.json.encode(list(documents)), {"Content-Type": "application/json"}
        request = Request("POST", "/workflowexecutions/insert", content=content, headers=headers, writes=True)
        return decode(self._link.send(request), Inserted)
