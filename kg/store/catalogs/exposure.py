"""Finds out who would come to see data if the directories of Catalogs changed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from kg.api.access import Grant
from kg.api.catalogs import Catalog
from kg.model.graphs import DEFAULT_CATALOG
from kg.store.catalogs.resolver import nearest_claim

Definitions = Mapping[str, Catalog]
_NAMED = 5


class Transfer(NamedTuple):
    """Data that passes from one Catalog to another."""

    what: str
    source: Catalog
    target: Catalog


def directories_of(catalogs: Definitions) -> dict[str, str]:
    """Return the Catalog of each directory."""
    return {each.removesuffix("/"): name for name, catalog in catalogs.items() for each in catalog.directories}


def owner(catalogs: Definitions, directory: str) -> str:
    return nearest_claim(directories_of(catalogs), directory) or DEFAULT_CATALOG


def transfers(before: Definitions, after: Definitions) -> Iterator[Transfer]:
    """Yield each directory that changes Catalog. What other Catalogs claim within it stays with them."""
    old, new = ({(each, c.name) for c in side.values() for each in c.directories} for side in (before, after))
    for directory in sorted({directory for directory, _ in old ^ new}):
        if (source := owner(before, directory)) != (target := owner(after, directory)):
            yield Transfer(directory, before[source], after[target])


def new_readers(transfer: Transfer, grants: Sequence[Grant]) -> str:
    """Say who may read the target and not the source. The text is empty if nobody does."""
    _, source, target = transfer
    if source.public or target.public:
        return "" if source.public else "anyone"
    readers = (each for each in grants if not each.admin and target.name in each.catalogs)
    names = sorted({each.name for each in readers if source.name not in each.catalogs})
    return ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else "")
