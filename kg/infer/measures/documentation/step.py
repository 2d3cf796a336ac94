"""Keeps the descriptions that are read from documentation level with it and with the tables, as either changes."""

import posixpath
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import chain, islice
from weakref import proxy

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.api.explanation import Explanation
from kg.index.paths import PathIndex
from kg.infer.measures.documentation.matching import NEAR, Candidate, Matcher
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.model.documentation import Passage
from kg.model.personal import GROUNDS
from kg.rdf import iris
from kg.rdf.locations import child, decoded, shown
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import DCT, KG
from kg.store.graph.tables import last_crawled
from kg.store.graph.view import GraphView

MOST_COMPARED = 200
"""Among more tables than this, each is matched by itself, so that a new one costs the same in a folder of any size."""
_READ = Origin.EXTRACTED


def apply_documentation(view: GraphView, delta: Delta, paths: PathIndex) -> Change:
    change, versions = Change(), delta.subjects_with(KG.documentation)
    if not versions and not view.has(None, KG.documentation):
        return change
    library = _Library(view, paths, delta)
    rewritten = {iris.owner_of(each) for each in versions} | library.withhold(change)
    tables = set[NamedNode]()
    for node in rewritten:
        document = library.document(node)
        links = {(node, KG.documents, document.anchor)} if document.passages else set()
        change.replace(_READ, set(view.claimed(_READ, node, KG.documents)), set(links))
        tables.update([node], document.tables(), map(iris.owner_of, view.subjects(KG.describedIn, node)))
    library.rewritten = rewritten
    reshaped = delta.subjects_with(KG.column, KG.filePattern)
    most = MOST_COMPARED + len(reshaped)
    for document in {each for table in reshaped | rewritten for each in library.around(table)}:
        # A table that comes or goes may take a list of columns from its neighbours, or leave it to them.
        if len(some := list(islice(document.tables(), most + 1))) <= most:
            tables.update(some)
    noted = {iris.owner_of(each) for each in delta.subjects_with(DCT.description, KG.describedIn)}
    for table in tables | {each for each in reshaped | noted if library.around(each)}:
        library.describe(table, change)
    return change


def documentation_to_revisit(view: GraphView) -> Delta:
    """Return a Delta that has every document matched again, as after a move or a change to a Catalog."""
    return Delta(restated=[statement_in(quad) for quad in view.quads(None, KG.documentation)])


def explain_documented(view: GraphView, statement: Statement) -> Explanation | None:
    node, predicate, _ = statement
    sources = view.nodes(node, KG.describedIn) if predicate == DCT.description else []
    if (
        not sources
        or statement not in view.claimed(_READ, node, predicate)
        or view.claimed(Origin.PUSHED, node, predicate)
    ):
        return None
    evidence = [f"it is read from {view.text(each, KG.path) or shown(each.value)}" for each in sources]
    summary = "A README, a sidecar or a data dictionary describes the tables beside it."
    return Explanation(rule="documentation", summary=summary, evidence=evidence)


def _passages(texts: Iterable[str]) -> list[Passage]:
    try:
        return [each for text in texts for each in msgspec.json.decode(text, type=list[Passage])]
    except msgspec.DecodeError:
        return []


def _texts(passages: Iterable[Passage]) -> set[str]:
    return {text for each in passages for text in (each.text, *each.columns.values())}


def _path(node: NamedNode) -> str:
    """Spell the place of a table's file, with an archive as if it were a folder."""
    location, fragment = iris.fragment_of(node)
    return "/".join((decoded(location), *(name for key, name in fragment if key == "member")))


class _Document:
    def __init__(self, library: "_Library", node: NamedNode) -> None:
        self._library, self._view, self.node = library, library.view, node
        self.version = last_crawled(self._view, node)
        stored = self._view.claimed(_READ, self.version, KG.documentation) if self.version else []
        self.passages = _passages(text.value for _, _, text in stored)
        self.folder = posixpath.dirname(_path(node))
        location, fragment = iris.fragment_of(node)
        self._is_member = any(key == "member" for key, _ in fragment)
        self.anchor = NamedNode(location if self._is_member else location.rpartition("/")[0] or location)
        """Its folder, or the archive that holds it."""

    @cached_property
    def texts(self) -> set[str]:
        return _texts(self.passages)

    @cached_property
    def matcher(self) -> Matcher:
        some = list(islice(self.tables(), MOST_COMPARED + 1))
        return Matcher(self.passages, list(map(self.candidate, some)) if len(some) <= MOST_COMPARED else None)

    @cached_property
    def _catalog(self) -> str:
        return self._library.catalogs.of(self.node)

    @cached_property
    def _folders(self) -> set[str]:
        files = (posixpath.normpath(file.replace("\\", "/")) for each in self.passages for file in each.files)
        named = {posixpath.dirname(file) for file in files if not file.startswith(("/", "../"))}
        return {*NEAR, *named}

    def tables(self) -> Iterator[NamedNode]:
        """Yield the tables within its reach. A feed may be the very folder in which it lies."""
        paths = self._library.paths
        if self._is_member:
            found = paths.under(self.anchor.value)
        else:
            folders = [child(self.anchor.value, each).removesuffix("/") for each in sorted(self._folders)]
            found = chain.from_iterable(chain([NamedNode(each)], paths.beside(each)) for each in folders)
        seen = set[NamedNode]()
        for node in found if self.passages else ():
            if node not in seen and self.reaches(node):
                seen.add(node)
                yield node

    def reaches(self, table: NamedNode) -> bool:
        library = self._library
        return self.covers(table) and library.is_table(table) and library.catalogs.of(table) == self._catalog

    def covers(self, node: NamedNode) -> bool:
        path = self._relative(node)
        return (
            bool(self.passages) and path is not None and not self._folders.isdisjoint((path, posixpath.dirname(path)))
        )

    def candidate(self, table: NamedNode) -> Candidate:
        view, relative = self._view, self._relative(table) or ""
        paths = [relative or posixpath.basename(self.folder)]
        for folder in view.nodes(table, KG.folder):
            base = self._relative(folder) or ""
            paths += (posixpath.join(base, each.value) for each in view.values(table, KG.filePattern))
        fragment = iris.fragment_of(table)[1]
        paths += (
            posixpath.join(posixpath.dirname(relative), posixpath.basename(name))
            for key, name in fragment
            if key == "member"
        )
        return Candidate(
            paths=tuple(each.lower() for each in paths),
            sheet=fragment[-1][1] if fragment else "",
            columns=tuple(sorted(filter(None, map(iris.column_name, view.nodes(table, KG.column))))),
            is_near=posixpath.dirname(relative) in NEAR,
            is_in_same_file=_path(table) == _path(self.node),
        )

    def _relative(self, node: NamedNode) -> str | None:
        path = _path(node) if self._is_member else decoded(node.value.partition("#")[0])
        return path[len(self.folder) + 1 :] if f"{path}/".startswith(f"{self.folder}/") else None


class _Library:
    """The documents of the store, each read at most once."""

    def __init__(self, view: GraphView, paths: PathIndex, delta: Delta) -> None:
        self.view, self.paths, self.catalogs, self._delta = view, paths, view.catalogs(), delta
        self.rewritten = set[NamedNode]()
        library = proxy(self)  # a reference cycle would keep the Transaction in memory
        self.document = cache(lambda node: _Document(library, node))
        self._linked = cache(lambda place: view.subjects(KG.documents, place))
        self._former = _texts(_passages(text.value for _, _, text in delta.removed_with(KG.documentation)))

    @cached_property
    def _anchored(self) -> dict[NamedNode, list[NamedNode]]:
        found: dict[NamedNode, list[NamedNode]] = {}
        for node in self.rewritten:
            found.setdefault(self.document(node).anchor, []).append(node)
        return found

    def around(self, table: NamedNode) -> list[_Document]:
        """List the documents that cover a table's place."""
        places = [table, *iris.enclosing(table)]
        nodes = {node for place in places for node in (*self._linked(place), *self._anchored.get(place, ()))}
        return [document for document in map(self.document, nodes) if document.covers(table)]

    def is_table(self, node: NamedNode) -> bool:
        view = self.view
        is_read = view.has(node, KG.column) and view.has(node, KG.path) and view.has(node, KG.current)
        return is_read and not self.document(node).passages

    def withhold(self, change: Change) -> set[NamedNode]:
        """Forget what dictionaries say once their column of descriptions is personal, and return them."""
        found = set()
        for column, _, _ in self._delta.added_with(*GROUNDS):
            document = self.document(owner := iris.owner_of(column))
            if document.version and any(each.read_from == iris.column_name(column) for each in document.passages):
                change.remove += self.view.claims(document.version, KG.documentation)
                self._former |= _texts(document.passages)
                document.passages = []
                found.add(owner)
        return found

    def describe(self, table: NamedNode, change: Change) -> None:
        """Restate the descriptions of a table and its columns. One that the file or a run gives is left in place."""
        view, best = self.view, dict[NamedNode, tuple[str, NamedNode]]()
        offers = [
            (offer.rank[:2], len(each.folder), offer.rank[2], each.node.value, offer)
            for each in self.around(table)
            if each.reaches(table)
            for offer in each.matcher.offers(each.candidate(table))
        ]
        for *_, source, offer in sorted(offers, key=lambda each: each[:4]):
            best[table if offer.column is None else iris.column(table, offer.column)] = offer.text, NamedNode(source)
        for node in (table, *view.nodes(table, KG.column)):
            if node not in best and not view.has(node, KG.describedIn):
                continue
            links, said = (set(view.claimed(_READ, node, each)) for each in (KG.describedIn, DCT.description))
            sources = [self.document(source) for _, _, source in links if isinstance(source, NamedNode)]
            own = {each for each in said for source in sources if self._is_from(source, each[2].value)}
            wanted = set[Statement]()
            if node in best and own == said:
                wanted = {(node, DCT.description, Literal(best[node][0])), (node, KG.describedIn, best[node][1])}
            change.replace(_READ, own | links, wanted)

    def _is_from(self, document: _Document, text: str) -> bool:
        return text in self._former or text in document.texts
