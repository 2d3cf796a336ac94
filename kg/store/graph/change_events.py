"""Emits a `metadata.changed` event for each entity that a commit changed, unless it already has one."""

from collections.abc import Iterable, Sequence

from pyoxigraph import NamedNode

from kg.model.change import Change, Event
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.vocabulary import KG
from kg.store.catalogs.resolver import is_shared

METADATA_CHANGED = "metadata.changed"
_ANNOUNCED = (KG.domain, KG.missingFacet, KG.catalog)
"""What inference decides of a Dataset that others act upon. Links are left out, since each new file changes many."""


class ChangeEvents:
    def __init__(self, events: Sequence[Event]) -> None:
        self._told = {iris.owner_of(event.subject) for event in events}
        self._wholes = {event.subject for event in events if event.type.startswith("dataset.")}

    def for_writes(self, change: Change, delta: Delta) -> list[Event]:
        """A named graph's event stands for all that it says, and a Dataset's for its partitions."""
        in_named_graphs = {quad.subject for quad in (*change.add_quads, *change.remove_quads)}
        subjects = dict.fromkeys(statement[0] for statement in (*delta.added, *delta.removed))
        return self._for(node for node in subjects if node not in in_named_graphs and not _is_name(node))

    def for_inferences(self, delta: Delta) -> list[Event]:
        return self._for(
            subject for subject, _, _ in (*delta.added_with(*_ANNOUNCED), *delta.removed_with(*_ANNOUNCED))
        )

    def _for(self, changed: Iterable[NamedNode]) -> list[Event]:
        entities = dict.fromkeys(map(iris.owner_of, changed))
        untold = [each for each in entities if each not in self._told and self._wholes.isdisjoint(iris.enclosing(each))]
        self._told.update(untold)
        return [Event(METADATA_CHANGED, entity) for entity in untold]


def _is_name(node: NamedNode) -> bool:
    """Crawls and runs bring a Project or the default Catalog into being in passing, by using its name."""
    return is_shared(node) or node.value.startswith("urn:kg:catalog:")
