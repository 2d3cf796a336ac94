"""Lists and prints the pushed documents that a caller may see."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice

from msgspec.structs import asdict
from pyoxigraph import DefaultGraph, NamedNode, Quad

from kg.api.documents import Document, Documents, DocumentSource
from kg.backend.reading import canonical, exists
from kg.explore.names import as_iri, is_location
from kg.model.change import Origin
from kg.model.errors import Conflict, NotFound
from kg.model.graphs import DEFAULT_CATALOG, catalogs_of
from kg.rdf.locations import decoded
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import KG
from kg.store.graph.documents import DocumentHeader
from kg.store.graph.masking import masked_quads
from kg.store.graph.view import GraphView
from kg.values.secrets import mask_secrets

_VALUES = frozenset((KG.minimum, KG.maximum, KG.frequentValues, KG.preview, KG.bagOfWords, KG.documentation))
"""Withholding takes these out of the graph, and does not reach those that had been replaced."""
_CANDIDATES_SHOWN = 20


class DocumentLibrary:
    """A caller sees their own documents, and those of others if they may read every statement in them."""

    def __init__(self, view: GraphView) -> None:
        self._view, self._caller = view, view.caller
        self._documents, self._resolver = view.documents(), view.catalogs()
        self._open: dict[DocumentHeader, bool] = {}
        self._said: dict[NamedNode, dict[Statement, list[DocumentHeader]]] = {}

    def listed(self, limit: int | None) -> Documents:
        found = [document for document, _ in self.between(0, limit)]
        return Documents(found, more=limit is not None and self.has_more_than(limit))

    def between(self, start: int, stop: int | None) -> list[tuple[Document, bool]]:
        """List some of the documents, the newest first, each with whether the caller can retract it."""
        return [(self._described(each), self._is_own(each)) for each in islice(self._visible(), start, stop)]

    def has_more_than(self, count: int) -> bool:
        return next(islice(self._visible(), count, None), None) is not None

    def own_name(self, shown: str) -> str:
        """Return the name of the caller's document that is listed as `shown`, in which a secret may be masked."""
        own = (each.name for each in self._documents.headers() if self._is_own(each))
        masked = [name for name in own if mask_secrets(name) == shown]
        return masked[0] if len(masked) == 1 else shown

    def read(self, name: str, user: str | None) -> tuple[Document, list[Quad], int]:
        """Return a document, what it says with secrets masked, and how much of that has been replaced."""
        quads = self._quads(header := self._find(name, user))
        document = Document(**asdict(_source(header)), statements=len(quads))
        return document, masked_quads(self._view, quads), sum(not self._stands(quad) for quad in quads)

    def sources_of(self, statement: Statement) -> list[DocumentSource]:
        """List the documents that say a statement, the newest first."""
        subject, predicate, value = statement
        if subject not in self._said:
            self._said[subject] = {}
            for header, quads in sorted(self._documents.about(subject).items(), key=lambda each: _age(each[0])):
                for said in set(map(statement_in, quads)) if self._is_open(header) else ():
                    self._said[subject].setdefault(said, []).append(header)
        return list(map(_source, self._said[subject].get((subject, predicate, canonical(value)), ())))

    def _described(self, header: DocumentHeader) -> Document:
        return Document(**asdict(_source(header)), statements=len(self._quads(header)))

    def _visible(self) -> Iterator[DocumentHeader]:
        return filter(self._is_open, self._newest_first())

    def _newest_first(self) -> list[DocumentHeader]:
        return sorted(self._documents.headers(), key=_age)

    def _find(self, name: str, user: str | None) -> DocumentHeader:
        """Find a document by its name or the end of its path. Of several with one name, the caller's own is meant."""
        headers = [each for each in self._newest_first() if user in (None, each.user or each.owner)]
        names = {name, *self._view.forwarding().former_names(name)}
        exact = [each for each in headers if not names.isdisjoint((each.name, mask_secrets(each.name)))]
        ends = (each for each in headers if decoded(each.name).endswith("/" + name.removeprefix("./")))
        found = list(filter(self._is_open, exact)) or list(filter(self._is_open, ends))
        if len({each.name for each in found}) == 1:
            found = list(filter(self._is_own, found)) or found
        if not found:
            raise NotFound(f"no document is called {name!r}", "`kg documents` lists them.")
        if len(found) > 1:
            lines = (f"{each.name}  by {each.user}" for each in map(_source, found[:_CANDIDATES_SHOWN]))
            remedy = "\n    ".join(["Give its whole name, and if need be its user:", *lines])
            raise Conflict(f"{len(found)} documents are called {name!r}", remedy)
        return found[0]

    def _is_own(self, header: DocumentHeader) -> bool:
        return header.filed_as == self._caller.document(header.name)

    def _is_open(self, header: DocumentHeader) -> bool:
        if self._caller.admin or self._is_own(header):
            return True
        if header not in self._open:
            homes = {self._resolver.of(place) for place in as_iri(header.name) if is_location(header.name)}
            is_named_openly = homes <= {DEFAULT_CATALOG, *self._caller.reads}
            self._open[header] = is_named_openly and all(map(self._may_read, self._stated(header)))
        return self._open[header]

    def _stated(self, header: DocumentHeader) -> Iterator[Quad]:
        return self._documents.filed_as(header.filed_as)

    def _quads(self, header: DocumentHeader) -> list[Quad]:
        readable = filter(self._may_read, self._stated(header))
        return [quad for quad in readable if quad.predicate not in _VALUES or self._stands(quad)]

    def _stands(self, quad: Quad) -> bool:
        if quad.graph_name == DefaultGraph():
            return self._view.has(*statement_in(quad))
        return exists(self._view, *quad)

    def _may_read(self, quad: Quad) -> bool:
        if self._caller.admin or self._stands(quad):
            return True
        if quad.graph_name != DefaultGraph():
            return False
        catalogs = catalogs_of(self._resolver.graph_for(Origin.PUSHED, statement_in(quad)))
        return bool(catalogs and catalogs <= self._caller.reads)


def _age(header: DocumentHeader) -> tuple[int, str]:
    return -(header.time or 0), header.filed_as


def _source(header: DocumentHeader) -> DocumentSource:
    pushed = datetime.fromtimestamp(header.time // 10**9, UTC) if header.time else None
    return DocumentSource(name=mask_secrets(header.name), user=header.user or header.owner, pushed=pushed)
