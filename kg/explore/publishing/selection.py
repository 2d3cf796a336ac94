"""Chooses the Datasets to publish, and gives their locations the addresses that the public uses."""

from urllib.parse import urlencode

from pyoxigraph import NamedNode

from kg.explore.catalogs import open_definition
from kg.explore.names import find_dataset
from kg.explore.stewardship import Stewards
from kg.model.errors import NotFound
from kg.model.settings import Settings
from kg.rdf import iris
from kg.rdf.locations import holds, normalise
from kg.rdf.vocabulary import DCT, KG, PROV, RDF
from kg.store.graph.view import GraphView
from kg.values.amounts import counted


class Selection:
    """The readable Datasets that are not deleted: all, those of a Catalog, or one with the tables that it holds."""

    def __init__(
        self, view: GraphView, settings: Settings, identity: str, dataset: str | None = None, catalog: str | None = None
    ) -> None:
        self.view, self.settings, self.catalog = view, settings.publish, catalog
        self.stewards = Stewards(view)
        self.only = None if dataset is None else find_dataset(view, dataset)
        self._server = (settings.network.public_url or "").rstrip("/")
        self._resolver = view.catalogs()
        self._public = {name for name, each in self._resolver.definitions().items() if each.public}
        urls = ((normalise(place), url.rstrip("/")) for place, url in self.settings.urls.items())
        self._urls = sorted(urls, key=lambda pair: -len(pair[0]))
        self.node = NamedNode(self._server + "/" if self._server else identity)
        found = set(view.subjects(RDF.type, KG.Dataset)) if self.only is None else self._with_parts(self.only)
        if catalog is not None:
            open_definition(view, catalog)
            found = {node for node in found if self._resolver.of(node) == catalog}
            self.node = iris.within(self.node, "catalog", catalog)
        self.datasets = sorted((node for node in found if not view.has(node, PROV.invalidatedAtTime)), key=str)
        self.members = set(self.datasets)
        if self.only and self.only not in self.members:
            why = "is deleted" if self.only in found else f"is not in the Catalog {catalog}"
            raise NotFound(f"{dataset} {why}", "Name another Dataset.")

    def _with_parts(self, dataset: NamedNode) -> set[NamedNode]:
        found, waiting = {dataset}, [dataset]
        while waiting:
            parts = set(self.view.subjects(DCT.isPartOf, waiting.pop())) - found
            inner = [part for part in parts if self.view.has(part, RDF.type, KG.Dataset)]
            found.update(inner)
            waiting += inner
        return found

    @property
    def title(self) -> str:
        title = self.settings.title or "Data lake"
        return title if self.catalog is None else f"{title}: {self.catalog}"

    @property
    def description(self) -> str:
        return self.settings.description or f"A catalog of {counted(len(self.datasets), 'dataset')}."

    def leaves_out(self, node: NamedNode) -> bool:
        """Tell whether a node is part of a Dataset that was not chosen, whose name must then not be given away."""
        owner = iris.owner_of(node)
        return (
            bool(self.only or self.catalog) and owner not in self.members and self.view.has(owner, RDF.type, KG.Dataset)
        )

    def address(self, node: NamedNode) -> NamedNode:
        """Map a location, or a node within one, by the longest entry of `urls` that holds it."""
        place = iris.location_of(node)
        for folder, url in self._urls:
            if holds(folder, place):
                return NamedNode(url + node.value.removeprefix(folder.removesuffix("/")))
        return node

    def page(self, dataset: NamedNode) -> str | None:
        """Return the address of a Dataset's page, if anyone can open it."""
        if self._server and self._resolver.of(dataset) in self._public:
            return f"{self._server}/dataset?{urlencode({'iri': dataset.value})}"
        return None
