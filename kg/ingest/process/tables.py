"""From a name in the text of a process to the Dataset or Source that it stands for."""

from collections.abc import Iterable
from contextlib import suppress

from pyoxigraph import Literal, NamedNode

from kg.api.processes import EXTENSIONS, answers_to
from kg.rdf.locations import normalise
from kg.rdf.vocabulary import DCT, KG, PROV, RDF, RDFS
from kg.store.graph.editor import Editor

_DATASET_CLASSES = {KG.Dataset, KG.Source}
_NAMING = (KG.path, RDFS.label, DCT.title)


class Tables:
    """The Datasets that a process declares come first. A name that fits several stands for none."""

    def __init__(self, graph: Editor, declared: Iterable[NamedNode], *, search: bool = True) -> None:
        self._graph = graph
        self._search = search
        self._declared = {
            node: [text.value for link in _NAMING for text in graph.values(node, link)] for node in declared
        }
        self._found: dict[str, NamedNode | None] = {}
        self.ambiguous: list[str] = []

    def resolve(self, name: str) -> NamedNode | None:
        if name not in self._found:
            found = [node for node, names in self._declared.items() if answers_to(name, node.value, names)]
            if len(found) > 1:
                found = [node for node in found if name in (node.value, *self._declared[node])] or found
            if not found and self._search:
                found = self._at_location(name) or self._called([name]) or self._called(name + e for e in EXTENSIONS)
                found = [node for node in found if not self._is_deleted(node)] or found
            self._found[name] = found[0] if len(found) == 1 else None
            self.ambiguous += [name] * (len(found) > 1)
        return self._found[name]

    def dataset(self, name: str) -> NamedNode | None:
        """Like `resolve`, for what is written to: that cannot be a Source."""
        node = self.resolve(name)
        return None if node is None or KG.Source in self._graph.values(node, RDF.type) else node

    def columns(self, name: str) -> dict[str, NamedNode]:
        """The lasting columns of a table by name, in order."""
        graph, dataset = self._graph, self.resolve(name)
        columns = graph.nodes(dataset, KG.column) if dataset else []
        columns.sort(key=lambda column: (graph.text(column, KG.position) or "").zfill(9))
        return {label: column for column in columns if (label := graph.text(column, RDFS.label))}

    def _is_deleted(self, node: NamedNode) -> bool:
        return bool(self._graph.values(node, PROV.invalidatedAtTime)) and not self._graph.values(node, KG.current)

    def _at_location(self, name: str) -> list[NamedNode]:
        nodes = []
        with suppress(ValueError):
            nodes.append(NamedNode(name))
        if name.startswith("/") or "://" in name:
            with suppress(ValueError):
                nodes.append(NamedNode(normalise(name)))
        return self._datasets(nodes)[:1]

    def _called(self, names: Iterable[str]) -> list[NamedNode]:
        spellings = {Literal(spelling) for name in names for spelling in (name, name.lower())}
        return self._datasets(n for text in spellings for link in _NAMING for n in self._graph.subjects(link, text))

    def _datasets(self, nodes: Iterable[NamedNode]) -> list[NamedNode]:
        return [node for node in dict.fromkeys(nodes) if _DATASET_CLASSES & set(self._graph.values(node, RDF.type))]
