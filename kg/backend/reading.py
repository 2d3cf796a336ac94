"""Reads quads: the interface that every part reads through, scratch stores, and literals as Oxigraph returns them."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, Protocol, cast

import pyoxigraph
from pyoxigraph import Literal, NamedNode, Quad, RdfFormat, Store

from kg.rdf.terms import Term
from kg.rdf.vocabulary import XSD

_SHORT_FRACTION = re.compile(r"(?=.{,15}$)(?!-0$)-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?")
_AS_STORED = {
    NamedNode(XSD.IRI + "integer"): re.compile("0|-?[1-9][0-9]*"),
    XSD.decimal: _SHORT_FRACTION,
    NamedNode(XSD.IRI + "double"): _SHORT_FRACTION,
    NamedNode(XSD.IRI + "date"): re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}"),
}
"""Spellings that Oxigraph leaves as they are."""


class QuadSource(Protocol):
    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterator[Quad]:
        """Find the quads that fit a pattern, in which `None` is any term.

        Never keep the iterator: one of Oxigraph's that reaches another thread aborts the process.
        """

    def graph_names(self) -> list[NamedNode]: ...


class Queryable(QuadSource, Protocol):
    @property
    def generation(self) -> int:
        """Counts writes, so that whatever was worked out from the quads can tell that it is out of date."""

    def query(self, text: str, **options: Any) -> Any:
        """Run SPARQL, with the options of Oxigraph's `Store.query`."""


def exists(source: QuadSource, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None) -> bool:
    return next(source.match(subject, predicate, value, graph), None) is not None


class ScratchStore:
    """Holds quads that need not last: in memory by default, or in a checkpoint of a catalog's graph."""

    def __init__(self, store: pyoxigraph.Store | None = None) -> None:
        self._store = pyoxigraph.Store() if store is None else store

    @classmethod
    def read_only(cls, checkpoint: str | Path) -> "ScratchStore":
        return cls(pyoxigraph.Store.read_only(str(checkpoint)))

    def writable_copy(self, folder: Path) -> "ScratchStore":
        """Copy a checkpoint by hard links."""
        self._store.backup(folder)
        return ScratchStore(pyoxigraph.Store(folder))

    def __contains__(self, quad: Quad) -> bool:
        return quad in self._store

    def match(self, subject: Any, predicate: Any = None, value: Any = None, graph: Any = None, /) -> Iterator[Quad]:
        return self._store.quads_for_pattern(subject, predicate, value, graph)

    def graph_names(self) -> list[NamedNode]:
        return [name for name in self._store.named_graphs() if isinstance(name, NamedNode)]

    def query(self, text: str, **options: Any) -> Any:
        return self._store.query(text, **options)

    def update(self, text: str, **options: Any) -> None:
        self._store.update(text, **options)

    def write(self, insert: Iterable[Quad], delete: Iterable[Quad] = ()) -> None:
        for quad in delete:
            self._store.remove(quad)
        self._store.extend(insert)

    def dump(self, output: IO[bytes] | None = None) -> bytes:
        """Write all as N-Quads, or with no output return them."""
        return cast(bytes, self._store.dump(output, RdfFormat.N_QUADS))


def canonical(value: Term) -> Term:
    """Return a term as Oxigraph will give it back: it turns "01" into "1" and `xsd:int` into `xsd:integer`."""
    if isinstance(value, NamedNode) or (datatype := value.datatype) == XSD.string:
        return value
    if ((plain := _AS_STORED.get(datatype)) and plain.fullmatch(value.value)) or value.language:
        return value
    return _stored_form(value)


def as_stored(quad: Quad) -> Quad:
    value = quad.object
    stored = canonical(cast(Term, value))
    return quad if stored is value else Quad(quad.subject, quad.predicate, stored, quad.graph_name)


@lru_cache(4096)
def _stored_form(value: Literal) -> Term:
    scratch = Store()
    scratch.add(Quad(XSD.string, XSD.string, value))
    return cast(Term, next(iter(scratch)).object)
