"""One client for a store, whether it is a folder or a server."""

import os

from kg.client.advising import Advising
from kg.client.cataloguing import Cataloguing
from kg.client.crawling import Crawling
from kg.client.exploring import Exploring
from kg.client.following import Following
from kg.client.granting import Granting
from kg.client.joining import Joining
from kg.client.lineage import Tracing
from kg.client.link import RemoteLink
from kg.client.processes import Reusing
from kg.client.pushing import Pushing
from kg.client.querying import Querying
from kg.client.reasoning import Reasoning
from kg.client.registering import Registering
from kg.client.searching import Searching
from kg.client.similarity import Similarity
from kg.client.updating import Updating
from kg.client.upkeep import Upkeep
from kg.client.versioning import Versioning
from kg.client.workflows import Workflows


class Client(
    Crawling,
    Pushing,
    Cataloguing,
    Registering,
    Querying,
    Updating,
    Granting,
    Exploring,
    Following,
    Upkeep,
    Advising,
    Joining,
    Tracing,
    Reusing,
    Searching,
    Similarity,
    Versioning,
    Reasoning,
    Workflows,
):
    """Made by `connect`. It may be shared between threads, and used in a `with` statement."""


def connect(target: str | os.PathLike[str] | None = None, *, token: str | None = None) -> Client:
    """Connect to a server's URL or a store's folder. The first write makes the folder.

    The target defaults to `KG_URL`, then `KG_STORE`, then `.kg`; the token to `KG_TOKEN`.
    """
    target = os.fspath(target or os.environ.get("KG_URL") or os.environ.get("KG_STORE") or ".kg")
    if target.lower().startswith(("http://", "https://")):
        return Client(RemoteLink(target, token or os.environ.get("KG_TOKEN")))
    from kg.client.folder_link import FolderLink

    return Client(FolderLink(target))
