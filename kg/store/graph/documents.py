"""Records which document said each pushed quad, so that retracting one leaves what others say too.

There is a record for each pair of a subject and a document, and a link between their keys by which either finds it.
A named document also has a header, which says who pushed it last and when.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import cast

from msgspec import Struct
from pyoxigraph import NamedNode, Quad, RdfFormat, parse, serialize

from kg.backend.reading import QuadSource, as_stored, exists
from kg.model.caller import Caller
from kg.model.change import DocumentChange, Edit
from kg.model.graphs import SYSTEM
from kg.rdf.terms import Statement
from kg.store.graph.records import RECORD, read_record, record_edit, record_key, record_quad

_DESCRIBED_BY = NamedNode("urn:kg:system:described-by")
_DOCUMENTS = NamedNode("urn:kg:system:documents")
_LISTS = NamedNode("urn:kg:system:lists")


class DocumentHeader(Struct, array_like=True, frozen=True):
    filed_as: str
    """What `Caller.document` made of its name."""
    user: str | None
    time: int | None
    """In nanoseconds since 1970."""

    @property
    def name(self) -> str:
        return self.filed_as.split("\n", 1)[-1]

    @property
    def owner(self) -> str | None:
        """The user among whose names it is filed, or `None` for the administrators."""
        return self.filed_as.partition("\n")[0] if "\n" in self.filed_as else None


class _Said(Struct, array_like=True):
    sequence: int
    """Greater for a later push."""
    quads: bytes


class DocumentStatements:
    """Reads what documents say, whatever the caller may read. A name is one of the caller's own."""

    def __init__(self, source: QuadSource, caller: Caller) -> None:
        self._source = source
        self._caller = caller

    def of(self, document: str) -> list[Quad]:
        """Return all that a document says, spelt as the store spells it."""
        return list(self.filed_as(self._caller.document(document)))

    def filed_as(self, filed: str) -> Iterator[Quad]:
        """Yield all that anyone's document says."""
        key = record_key("document", filed)
        subjects = [cast(NamedNode, link.subject) for link in self._source.match(None, _DESCRIBED_BY, key, SYSTEM)]
        return (quad for subject in subjects for quad in _read(self._source, subject, key)[1])

    def headers(self) -> list[DocumentHeader]:
        keys = [cast(NamedNode, link.object) for link in self._source.match(_DOCUMENTS, _LISTS, None, SYSTEM)]
        return [header for key in keys if (header := read_record(self._source, key, DocumentHeader))]

    def about(self, subject: NamedNode) -> dict[DocumentHeader, list[Quad]]:
        """Return what each named document says of a subject."""
        key = record_key("subject", subject.value)
        return {
            header: _read(self._source, key, document)[1]
            for document in _documents_about(self._source, key)
            if (header := read_record(self._source, document, DocumentHeader))
        }

    def by_others(self, document: str | None, subject: NamedNode) -> list[list[Quad]]:
        """Return what each other document says of a subject, the latest first; with `None`, every document."""
        key = record_key("subject", subject.value)
        own = None if document is None else record_key("document", self._caller.document(document))
        said = (_read(self._source, key, other) for other in _documents_about(self._source, key) if other != own)
        return [quads for _, quads in sorted(said, key=lambda each: -each[0])]


def is_said(source: QuadSource, statement: Statement) -> bool:
    """Tell whether anyone's document says a statement in its default graph."""
    key, quad = record_key("subject", statement[0].value), as_stored(Quad(*statement))
    return any(quad in _read(source, key, document)[1] for document in _documents_about(source, key))


def document_edit(source: QuadSource, change: DocumentChange, sequence: int) -> Edit:
    """Return the Edit that makes the records say what a DocumentChange does."""
    edit, document = Edit(), record_key("document", change.document)
    added, removed, deleted = map(_by_subject, (change.added, change.removed, change.deleted))
    for node in added | removed | deleted:
        subject = record_key("subject", node.value)
        others = _documents_about(source, subject) if node in deleted else []
        for speaker in dict.fromkeys((document, *others)):
            earlier, old = _read(source, subject, speaker)
            gone = {*deleted.get(node, ()), *(removed.get(node, ()) if speaker == document else ())}
            fresh = added.get(node, []) if speaker == document else []
            new = list(dict.fromkeys([quad for quad in old if quad not in gone] + fresh))
            if set(new) != set(old) or (fresh and len(_documents_about(source, subject, 2)) > 1):
                _write(source, edit, subject, speaker, _Said(sequence if fresh else earlier, _text(new)), bool(old))
    if edit.insert or edit.delete:
        edit.extend(_header_edit(source, change, sequence, edit))
    return edit


def _header_edit(source: QuadSource, change: DocumentChange, time: int, edit: Edit) -> Edit:
    """Return the Edit that dates the document, and drops the header of each that an Edit leaves with nothing to say."""
    unlinked = {quad for quad in edit.delete if quad.predicate == _DESCRIBED_BY}
    speaking = {quad.object for quad in edit.insert if quad.predicate == _DESCRIBED_BY}
    headers: dict[NamedNode, DocumentHeader | None] = {}
    if (header := DocumentHeader(change.document, change.user, time if change.user else None)).name:
        headers[record_key("document", change.document)] = header
    for key in {cast(NamedNode, link.object) for link in unlinked}.union(headers) - speaking:
        if all(link in unlinked for link in source.match(None, _DESCRIBED_BY, key, SYSTEM)):
            headers[key] = None
    result = record_edit(source, headers)
    for key, kept in headers.items():
        if exists(source, *(entry := Quad(_DOCUMENTS, _LISTS, key, SYSTEM))) != bool(kept):
            (result.insert if kept else result.delete).append(entry)
    return result


def said_pairs(source: QuadSource) -> Iterator[tuple[NamedNode, NamedNode]]:
    """Yield the keys of each subject and document of which there is a record."""
    links = source.match(None, _DESCRIBED_BY, None, SYSTEM)
    return ((cast(NamedNode, link.subject), cast(NamedNode, link.object)) for link in links)


def rename_said(
    source: QuadSource, pair: tuple[NamedNode, NamedNode], rename: Callable[[Quad], Quad]
) -> tuple[list[Quad], Edit]:
    """Return what a document says of one subject, and the Edit that has it say the same with other names."""
    edit, (subject, document), (sequence, old) = Edit(), pair, _read(source, *pair)
    if (new := list(map(rename, old))) != old:
        if (key := record_key("subject", cast(NamedNode, new[0].subject).value)) != subject:
            _write(source, edit, subject, document, _Said(sequence, b""), had=True)
            later, there = _read(source, key, document)
            sequence, new = max(sequence, later), [*new, *there]
        _write(source, edit, key, document, _Said(sequence, _text(list(dict.fromkeys(new)))), had=True)
    return old, edit


def _write(source: QuadSource, edit: Edit, subject: NamedNode, document: NamedNode, said: _Said, had: bool) -> None:
    key, link = _pair_key(subject, document), Quad(subject, _DESCRIBED_BY, document, SYSTEM)
    if had:
        edit.delete += [link, *source.match(key, RECORD, None, SYSTEM)]
    if said.quads:
        edit.insert += [link, record_quad(key, said)]


def _read(source: QuadSource, subject: NamedNode, document: NamedNode) -> tuple[int, list[Quad]]:
    said = read_record(source, _pair_key(subject, document), _Said)
    return (said.sequence, list(parse(said.quads, RdfFormat.N_QUADS, lenient=True))) if said else (0, [])


def _documents_about(source: QuadSource, subject: NamedNode, limit: int | None = None) -> list[NamedNode]:
    return [cast(NamedNode, link.object) for link in islice(source.match(subject, _DESCRIBED_BY, None, SYSTEM), limit)]


def _pair_key(subject: NamedNode, document: NamedNode) -> NamedNode:
    return record_key("said", subject.value, document.value)


def _text(quads: list[Quad]) -> bytes:
    return serialize(quads, format=RdfFormat.N_QUADS) or b""


def _by_subject(quads: Iterable[Quad]) -> dict[NamedNode, list[Quad]]:
    grouped = defaultdict(list)
    for quad in quads:
        grouped[cast(NamedNode, quad.subject)].append(as_stored(quad))
    return grouped
