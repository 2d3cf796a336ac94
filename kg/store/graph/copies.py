"""Records which pushed statements a move or a merge copied, so that retracting one takes its copies back too.

A record lies under a hash of the original and holds only IRIs, so it keeps no text of a note.
"""

from collections import defaultdict
from collections.abc import Iterable

from pyoxigraph import NamedNode, Quad

from kg.backend.reading import QuadSource, as_stored, canonical
from kg.model.change import Change, Claim, Edit, Origin
from kg.model.graphs import origin_in
from kg.rdf.moves import Rename, renamed_quad
from kg.rdf.terms import Statement, n_triples, statement_in
from kg.store.catalogs.resolver import CatalogResolver
from kg.store.graph.documents import is_said
from kg.store.graph.precedence import slot_of
from kg.store.graph.records import read_record, record_edit, record_key

_Ends = list[tuple[str, ...]]
"""The subject of each copy, its value if that is another node than the original's, and its property if that differs."""


def copy_edit(source: QuadSource, copied: Iterable[tuple[Statement, Statement]]) -> Edit:
    """Return the Edit that records originals and their copies."""
    records: dict[NamedNode, _Ends] = defaultdict(list)
    for original, (subject, predicate, value) in copied:
        other = () if predicate == original[1] else (predicate.value,)
        records[_key(original)].append((subject.value, "" if value == original[2] else value.value, *other))
    return record_edit(source, {key: sorted({*_read(source, key), *ends}) for key, ends in records.items()})


def take_back_copies(source: QuadSource, change: Change) -> None:
    """Extend a Change to the copies of what it retracts, and to theirs, unless a document says one itself.

    Where it gives a single-valued property another value instead, the copy takes that value too.
    """
    if not change.retracted:
        return
    resolver, waiting, seen = CatalogResolver(source), list(change.retracted), set(change.retracted)
    pushed = [claim.statement for claim in change.add if claim.origin == Origin.PUSHED]
    successors = {(each[0], slot): each for each in pushed if (slot := slot_of(each))}
    said_now = set(map(as_stored, change.document.added if change.document else ()))
    said_now |= {Quad(*copy) for _, copy in change.copied}
    for original in waiting:
        slot = slot_of(original)
        for end in _read(source, key := _key(original)):
            change.records[key] = None
            copy = _copy_of(original, end)
            if copy in seen or Quad(*copy) in said_now or is_said(source, copy):
                continue
            seen.add(copy)
            waiting.append(copy)
            held = [statement_in(quad) for quad in source.match(*copy) if origin_in(quad) == Origin.PUSHED]
            change.remove += [Claim(Origin.PUSHED, each) for each in held]
            if not (held and slot) or (copy[0], slot) in successors:
                continue
            if (successor := successors.get((original[0], slot))) and resolver.may_tell(original[0], copy[0]):
                successors[copy[0], slot] = renewed = copy[0], copy[1], successor[2]
                change.add.append(Claim(Origin.PUSHED, renewed))
                change.copied.append((successor, renewed))


def was_copied(source: QuadSource, original: Statement) -> bool:
    return bool(_read(source, _key(original)))


def rename_copies(source: QuadSource, said: list[Quad], rename: Rename) -> Edit:
    """Return the Edit that gives other names to the records of what was copied from some quads, and from the copies."""
    records: dict[NamedNode, _Ends | None] = {}
    waiting, seen = list(map(statement_in, said)), set[Statement]()
    for original in waiting:
        if original in seen or not (ends := _read(source, key := _key(original))):
            continue
        seen.add(original)
        waiting += [_copy_of(original, end) for end in ends]
        new = _key(statement_in(renamed_quad(Quad(*original), rename)))
        records.setdefault(key, None)
        records[new] = sorted({tuple(map(rename, end)) for end in (*ends, *_read(source, new))})
    return record_edit(source, records)


def _copy_of(original: Statement, end: tuple[str, ...]) -> Statement:
    subject, value, *other = end
    return NamedNode(subject), NamedNode(other[0]) if other else original[1], NamedNode(value) if value else original[2]


def _key(original: Statement) -> NamedNode:
    return record_key("copied", n_triples([(*original[:2], canonical(original[2]))]))


def _read(source: QuadSource, key: NamedNode) -> _Ends:
    return read_record(source, key, _Ends) or []
