"""A data lake catalog whose only database is an RDF graph. The names in `__all__` are its Python API."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kg.api.catalogs import Requirement
    from kg.api.solutions import Results
    from kg.client.client import Client, connect
    from kg.ingest.profile.table import TableProfiler
    from kg.ingest.wrappers.source import Source
    from kg.ingest.wrappers.wrapper import Specificity, Wrapper
    from kg.model.errors import (
        BadInput,
        Conflict,
        EditConflict,
        Expired,
        Forbidden,
        Invalid,
        KgError,
        LimitExceeded,
        NotFound,
        StoreError,
        Unreadable,
        Violation,
        WouldPublish,
    )
    from kg.model.reading import Column, Reading, Remark, Table

__all__ = [
    "BadInput",
    "Client",
    "Column",
    "Conflict",
    "EditConflict",
    "Expired",
    "Forbidden",
    "Invalid",
    "KgError",
    "LimitExceeded",
    "NotFound",
    "Reading",
    "Remark",
    "Requirement",
    "Results",
    "Source",
    "Specificity",
    "StoreError",
    "Table",
    "TableProfiler",
    "Unreadable",
    "Violation",
    "WouldPublish",
    "Wrapper",
    "connect",
]

# A name is loaded on first use, so that the command and the workers start quickly.
_MODULES = {
    "model.errors": "BadInput Conflict EditConflict Expired Forbidden Invalid KgError LimitExceeded NotFound "
    "StoreError Unreadable Violation WouldPublish",
    "api.catalogs": "Requirement",
    "model.reading": "Column Reading Remark Table",
    "client.client": "Client connect",
    "api.solutions": "Results",
    "ingest.wrappers.source": "Source",
    "ingest.wrappers.wrapper": "Specificity Wrapper",
    "ingest.profile.table": "TableProfiler",
}


def __getattr__(name: str) -> object:
    for module, names in _MODULES.items():
        if name in names.split():
            return getattr(import_module(f"kg.{module}"), name)
    raise AttributeError(f"module 'kg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
