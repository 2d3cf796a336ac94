"""Tells where each kind of inference is switched off.

A crawl records the `infer` key of kg.toml's rules as `kg:inferenceOff` on each Dataset, so a changed switch arrives in
a Delta like any other fact.
"""

from pyoxigraph import NamedNode

from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView


class Switches:
    """Make one for each step: it remembers what it has read."""

    def __init__(self, view: GraphView) -> None:
        self._view = view
        self._any = view.has(None, KG.inferenceOff)
        self._off: dict[NamedNode, set[str]] = {}

    def is_on(self, kind: str, node: NamedNode) -> bool:
        """Tell whether `domains`, `similarity`, `joins`, `versions` or `rules` apply to a Dataset, column or Object."""
        if not self._any:
            return True
        dataset = iris.owner_of(node)
        if dataset not in self._off:
            self._off[dataset] = {off.value for off in self._view.values(dataset, KG.inferenceOff)}
        return kind not in self._off[dataset]


def switched(delta: Delta, kind: str) -> set[NamedNode]:
    """Return the Datasets for which a kind of inference has just gone on or off. Its measure looks at them afresh."""
    return {subject for subject, _, value in delta.changed_with(KG.inferenceOff) if value.value == kind}
