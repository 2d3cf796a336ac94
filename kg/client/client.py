"""One client for a store, whether it is a folder or a server."""

import os

from kg.client.access import Catalogs, Tokens
from kg.client.anomalies import Anomalies
from kg.client.contracts import Contracts
from kg.client.crawls import Crawls, Registry
from kg.client.datasets import Datasets, Joins, Search
from kg.client.events import Events
from kg.client.glossary import Glossary
from kg.client.inference import Inference
from kg.client.lineage import Lineage, Processes
from kg.client.maintenance import Maintenance
from kg.client.metadata import Metadata
from kg.client.mirror.methods import Mirroring
from kg.client.notes import Notes
from kg.client.projects import Projects
from kg.client.queries import Queries
from kg.client.suggestions import Suggestions
from kg.client.transport import RemoteTransport

# Importing a module registers its layouts, by which records show themselves.
from kg.display import anomalies, contracts, crawls, discovery, lineage, profiles, suggestions  # noqa: F401
from kg.store.finding import default_store


class Client(
    Crawls,
    Metadata,
    Glossary,
    Notes,
    Catalogs,
    Tokens,
    Registry,
    Queries,
    Datasets,
    Anomalies,
    Joins,
    Contracts,
    Search,
    Suggestions,
    Lineage,
    Processes,
    Inference,
    Events,
    Maintenance,
    Mirroring,
    Projects,
):
    """Reads and writes a store. `connect` makes one; it may be shared between threads, and used in `with`."""


def connect(target: str | os.PathLike[str] | None = None, *, token: str | None = None) -> Client:
    """Connect to a server's URL or a store's folder. The first write makes the folder.

    The target defaults to `KG_URL`, then `KG_STORE`, then the nearest `.kg`; the token to `KG_TOKEN`.
    """
    target = os.fspath(target or os.environ.get("KG_URL") or default_store())
    if target.lower().startswith(("http://", "https://")):
        return Client(RemoteTransport(target, token or os.environ.get("KG_TOKEN")))
    from kg.client.local_transport import LocalTransport

    return Client(LocalTransport(target))
