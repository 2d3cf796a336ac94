"""Finds the owners and the status that hold for a Dataset. The nearest ones win, and none crosses a Catalog's edge."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import cast, get_args

from pyoxigraph import Literal, NamedNode

from kg.api.stewardship import Owner, Status, Stewardship, Successor
from kg.explore.traversal import reachable
from kg.index.paths import PathIndex
from kg.infer.measures.versions.full_copies import newest_copy
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF
from kg.store.catalogs.resolver import CatalogResolver
from kg.store.graph.glossary import name_key
from kg.store.graph.notes import agent_name
from kg.store.graph.tables import moved_to
from kg.store.graph.view import GraphView


class Stewards:
    """Answers for many Datasets and reads each folder once, so make one for each question.

    A column, a version or a partition has the answer of its Dataset.
    """

    def __init__(self, view: GraphView) -> None:
        self._view = view
        self._in_use = {link for link in (KG.owner, KG.dataStatus) if view.has(None, link)}
        self._stated: dict[tuple[NamedNode, NamedNode], bool] = {}

    def of(self, node: NamedNode) -> Stewardship:
        node = iris.owner_of(node)
        owned, rated = self._holder(node, KG.owner), self._holder(node, KG.dataStatus)
        status = self._status_at(rated)
        return Stewardship(
            owners=self._owners_at(owned),
            owners_from=owned.value if owned and owned != node else None,
            status=status,
            status_from=rated.value if rated and rated != node else None,
            successor=self._successor(rated) if rated and status == "deprecated" else None,
        )

    def owners(self, node: NamedNode) -> list[Owner]:
        return self._owners_at(self._holder(iris.owner_of(node), KG.owner))

    def status(self, node: NamedNode) -> Status | None:
        return self._status_at(self._holder(iris.owner_of(node), KG.dataStatus))

    def agents_named(self, name: str) -> set[NamedNode]:
        """Find the owners that a name, a contact or an IRI means, in any letter case."""
        view, key = self._view, name_key(name)
        agents = {quad.object for quad in view.quads(None, KG.owner) if isinstance(quad.object, NamedNode)}
        names = ((each, (each.value, agent_name(view, each), view.text(each, KG.contact) or "")) for each in agents)
        return {agent for agent, known in names if key in map(name_key, known)}

    def owned_by(self, paths: PathIndex, name: str) -> set[NamedNode]:
        agents = self.agents_named(name)
        return self._governed(paths, KG.owner, {at for each in agents for at in self._view.subjects(KG.owner, each)})

    def with_status(self, paths: PathIndex, status: str) -> set[NamedNode]:
        return self._governed(paths, KG.dataStatus, set(self._view.subjects(KG.dataStatus, Literal(status))))

    def _governed(self, paths: PathIndex, link: NamedNode, holders: set[NamedNode]) -> set[NamedNode]:
        """Find the holders of a note, and the Datasets and Folders that inherit it from them."""
        view = self._view
        if (key := ("governed", link, frozenset(holders))) not in view.memo:
            inside = {each for at in holders for each in (*paths.under(at.value), *view.subjects(KG.project, at))}
            inside.update(reachable([*holders, *inside], lambda whole: view.subjects(KG.partOf, whole)))
            heirs = (each for each in inside if any(view.has(each, RDF.type, kind) for kind in (KG.Dataset, KG.Folder)))
            view.memo[key] = holders | {each for each in heirs if self._holder(each, link) in holders}
        return cast(set[NamedNode], view.memo[key])

    def _holder(self, node: NamedNode, link: NamedNode) -> NamedNode | None:
        if link not in self._in_use:
            return None
        return next((each for each in self._holders(node, link) if self._states(each, link)), None)

    def _holders(self, node: NamedNode, link: NamedNode) -> Iterator[NamedNode]:
        """Yield a node and what it inherits from, nearest first."""
        yield node
        wholes = reachable([node], lambda part: self._view.nodes(part, KG.partOf))
        for around in (*wholes[1:], *iris.enclosing(node)):
            # Whoever reads the node must get the same answer, and only its writers may decide it.
            if self._states(around, link) and self._catalogs.of(around) == self._catalogs.of(node):
                yield around
        if link == KG.owner:
            yield from (project for whole in wholes for project in sorted(self._view.nodes(whole, KG.project), key=str))

    def _states(self, node: NamedNode, link: NamedNode) -> bool:
        if (node, link) not in self._stated:
            self._stated[node, link] = self._view.has(node, link)
        return self._stated[node, link]

    @cached_property
    def _catalogs(self) -> CatalogResolver:
        return self._view.catalogs()

    def _owners_at(self, holder: NamedNode | None) -> list[Owner]:
        return owners_named(self._view, self._view.nodes(holder, KG.owner)) if holder else []

    def _status_at(self, holder: NamedNode | None) -> Status | None:
        """Users' named graphs may disagree, and then `deprecated` wins."""
        said = (each.value for each in (self._view.values(holder, KG.dataStatus) if holder else ()))
        return cast(Status | None, max((each for each in said if each in get_args(Status)), default=None))

    def _successor(self, holder: NamedNode) -> Successor | None:
        """Name the successor where it lies now, if it has moved or a newer copy stands for it."""
        view = self._view
        if not (named := view.nodes(holder, KG.successor)):
            return None
        moves = reachable(named[:1], lambda old: moved_to(view, old))
        node = newest_copy(view, moves[-1]) or moves[-1]
        return Successor(iri=node.value, name=view.text(node, KG.path) or view.label(node))


def owners_named(view: GraphView, agents: Iterable[NamedNode]) -> list[Owner]:
    owners = (Owner(iri=at.value, name=agent_name(view, at), contact=view.text(at, KG.contact)) for at in set(agents))
    return sorted(owners, key=lambda owner: (owner.name, owner.iri))
