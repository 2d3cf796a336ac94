"""The events that no door has to remember: whatever a write changes without a word is still logged."""

from collections.abc import Iterable, Sequence

from pyoxigraph import NamedNode

from kg.index.paths import enclosing
from kg.model.change import Change, Delta, Event
from kg.rdf import iris
from kg.rdf.vocabulary import KG
from kg.store.catalogs.resolver import is_shared

METADATA_CHANGED = "metadata.changed"
_VERDICTS = (KG.domain, KG.missingFacet)
"""What inference decides of a Dataset that others act upon. Links are left out, since each new file changes many."""


class News:
    """Gives each entity one event in a commit, unless it has one already."""

    def __init__(self, events: Sequence[Event] = ()) -> None:
        self._told = {iris.owner_of(event.subject) for event in events}
        self._wholes = {event.subject for event in events if event.type.startswith("dataset.")}

    def of_claims(self, change: Change, delta: Delta) -> list[Event]:
        """A named graph's event stands for all that it says, and a Dataset's for its partitions."""
        in_named_graphs = {quad.subject for quad in (*change.add_quads, *change.remove_quads)}
        subjects = dict.fromkeys(statement[0] for statement in (*delta.added, *delta.removed))
        return self._of(node for node in subjects if node not in in_named_graphs and not _is_name(node))

    def of_verdicts(self, delta: Delta, *others: NamedNode) -> list[Event]:
        return self._of(subject for subject, _, _ in delta.changed_with(*_VERDICTS, *others))

    def _of(self, changed: Iterable[NamedNode]) -> list[Event]:
        entities = dict.fromkeys(map(iris.owner_of, changed))
        untold = [each for each in entities if each not in self._told and self._wholes.isdisjoint(enclosing(each))]
        self._told.update(untold)
        return [Event(METADATA_CHANGED, entity) for entity in untold]


def _is_name(node: NamedNode) -> bool:
    """Crawls and runs bring a Project or the default Catalog into being in passing, by using its name."""
    return is_shared(node) or node.value.startswith("urn:kg:catalog:")
