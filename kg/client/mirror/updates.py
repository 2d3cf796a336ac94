"""Writes changes as SPARQL Update, in requests small enough for any triplestore."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple

from pyoxigraph import NamedNode

from kg.api.mirrors import GraphEdit
from kg.client.mirror.triplestore import Rejected, Triplestore
from kg.rdf.vocabulary import XSD

_MOST_ITEMS = 1000
"""Virtuoso's parser gives up near 5,000 triples."""
_MOST_CHARACTERS = 500_000
_NOT_A_NUMBER = tuple(f' "NaN"^^<{XSD.IRI}{name}>' for name in ("double", "float"))
"""Virtuoso can never delete these, and may crash on a later write, so they are sent as text."""


class UpdateOperation(NamedTuple):
    kind: Literal["cleared", "deleted", "inserted"]
    graph: NamedNode
    items: list[str]

    def __str__(self) -> str:
        if self.kind == "cleared":
            pairs, pattern = " ".join(f"({pair})" for pair in self.items), f"GRAPH {self.graph} {{ ?s ?p ?o }}"
            return f"DELETE {{ {pattern} }} WHERE {{ VALUES (?s ?p) {{ {pairs} }} {pattern} FILTER isLiteral(?o) }}"
        triples = " .\n".join(_as_text(each) if each.endswith(_NOT_A_NUMBER) else each for each in self.items)
        return f"{'DELETE' if self.kind == 'deleted' else 'INSERT'} DATA {{ GRAPH {self.graph} {{ {triples} }} }}"


class Updates:
    """Each request can be sent twice with no harm."""

    def __init__(self, target: Triplestore) -> None:
        self._target = target
        self.untyped: dict[str, str] = {}
        """The datatypes of which the triplestore refused a literal, each with its reason."""

    def edit(self, edits: Mapping[str, GraphEdit], closing: str) -> None:
        """Send all that goes, then all that comes, then a closing update. A small change is one request."""
        waiting: list[UpdateOperation] = []
        for kind in ("cleared", "deleted", "inserted"):
            for graph, edit in edits.items():
                for batch in batches(getattr(edit, kind)):
                    items = [item for each in waiting for item in each.items] + batch
                    if len(items) > _MOST_ITEMS or (waiting and sum(map(len, items)) > _MOST_CHARACTERS):
                        self._send(waiting)
                        waiting = []
                    waiting.append(UpdateOperation(kind, NamedNode(graph), batch))
        self._send(waiting, closing)

    def insert(self, graph: str, triples: Iterable[str]) -> int:
        count = 0
        for batch in batches(triples):
            self._send_alone(UpdateOperation("inserted", NamedNode(graph), batch))
            count += len(batch)
        return count

    def _send(self, operations: list[UpdateOperation], *closing: str) -> None:
        try:
            self._target.update(";\n".join([*map(str, operations), *closing]))
        except Rejected:
            for operation in operations:
                self._send_alone(operation)
            for text in closing:
                self._target.update(text)

    def _send_alone(self, operation: UpdateOperation) -> None:
        """Halve what is rejected, until it is small enough or the triple at fault stands alone."""
        try:
            self._target.update(str(operation))
        except Rejected as refusal:
            first, half = operation.items[0], len(operation.items) // 2
            if half:
                self._send_alone(operation._replace(items=operation.items[:half]))
                self._send_alone(operation._replace(items=operation.items[half:]))
            elif first.endswith(">") and '"^^<' in first:
                self._send_typed(operation)
            else:
                triple = " ".join(first.split(" ")[:2])
                raise Rejected(f"cannot change {triple} in {operation.graph}: {refusal.cause}") from None

    def _send_typed(self, operation: UpdateOperation) -> None:
        """Try a typed literal once more, in case the fault has passed, and then send its text."""
        try:
            self._target.update(str(operation))
        except Rejected as refusal:
            self._target.update(str(operation._replace(items=[_as_text(operation.items[0])])))
            self.untyped.setdefault(operation.items[0].rpartition("^^")[2], refusal.cause)


def batches(items: Iterable[str], most: int = _MOST_ITEMS) -> Iterator[list[str]]:
    batch, size = list[str](), 0
    for item in items:
        if batch and (len(batch) == most or size + len(item) > _MOST_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += len(item)
    if batch:
        yield batch


def _as_text(triple: str) -> str:
    return triple.rpartition("^^")[0]
