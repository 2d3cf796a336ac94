"""Copies what people said of a file or a column to its heir, as far as the readers there may know it.

An heir is the place that a file has moved to, the feed that took it in, or the new name of a column.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import cast

from pyoxigraph import Literal, NamedNode

from kg.infer.rejections import rejected_in, rejection_of
from kg.model.change import Change, Claim, Origin
from kg.model.graphs import claim_in, origin_in
from kg.model.personal import JUDGEMENTS
from kg.rdf import iris
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDF, RDFS
from kg.store.catalogs.resolver import CatalogResolver
from kg.store.graph.documents import is_said
from kg.store.graph.precedence import slot_of
from kg.store.graph.view import GraphView
from kg.values.closure import closure

_OF_THE_PLACE = frozenset(
    {KG.current, KG.column, KG.path, KG.catalog, KG.partOf, KG.rejected, DCT.replaces, DCAT.previousVersion}
    | {PROV.invalidatedAtTime}
)
_OF_THE_NAME = frozenset(
    {RDFS.label, KG.position, KG.minimum, KG.maximum, KG.frequentValues, KG.nullCount, KG.distinctCount}
    | {KG.semanticVersion}
)
"""These stay behind too, unless the heir has the same bytes."""
_TRUE, _FALSE = Literal(True), Literal(False)
_Place = tuple[NamedNode, NamedNode]
Heirs = Mapping[NamedNode, NamedNode]
"""The heir of each node. Where several nodes with one heir disagree, the first wins."""
_Copies = Iterable[tuple[Statement, Statement]]


def copy_notes(view: GraphView, source: _Place, target: _Place, change: Change) -> None:
    """Copy the notes on a moved Dataset and its last Object. They stay pushed, so they outrank a crawl."""
    (old, last), (new, first) = source, target
    stable = [((last, KG.stable, mark), (first, KG.stable, mark)) for mark in view.values(last, KG.stable)]
    columns = _columns(view, old, new)
    personal, joins = _personal_heirs(view, columns.items()), _rejections(view, columns, KG.joinsWith)
    _mark(view, personal, _copy(view, [*_of_a_move(view, old, new), *stable, *joins], personal, change), change)


def pass_notes_on(view: GraphView, heirs: Heirs, change: Change) -> set[Statement]:
    """Copy the notes on some nodes to their heirs, with the rejections by them and of them. Return the copies."""
    notes = [note for note in _counterparts(view, heirs) if note[0][1] not in _OF_THE_NAME]
    return _copy(view, [*notes, *_rejections(view, heirs)], _personal_heirs(view, heirs.items()), change)


def pass_marks_on(
    view: GraphView, columns: Collection[tuple[NamedNode, NamedNode]], change: Change, copied: Iterable[Statement] = ()
) -> None:
    """Keep the heirs of personal columns personal, where the notes that were `copied` do not see to that."""
    marked, heirs = _marked(view, copied), _personal_heirs(view, columns)
    notes = [
        (note, (heir, *note[1:]))
        for column, heir in columns
        if heir in heirs and heir not in marked
        for note in view.claimed(Origin.PUSHED, column, KG.personal, KG.markedBy, KG.domain)
    ]
    _mark(view, heirs - marked, _copy(view, notes, heirs, change), change)


def redirect_links(view: GraphView, heirs: Heirs, change: Change, predicates: Collection[NamedNode] = ()) -> None:
    """Point the pushed links to some nodes at their heirs: those of some properties, or all."""
    for link in _links_to(view, heirs, predicates):
        carry(view, link, (*link[:2], heirs[cast(NamedNode, link[2])]), change)


def carry(view: GraphView, original: Statement, copy: Statement, change: Change) -> None:
    """Put a copy in the place of a pushed statement. It is retracted with its original."""
    change.remove.append(Claim(Origin.PUSHED, original))
    if copy[0] != copy[2] and copy not in view.claimed(Origin.PUSHED, *copy[:2]):
        change.add.append(Claim(Origin.PUSHED, copy))
        change.copied.append((original, copy))


def _copy(view: GraphView, notes: _Copies, personal: set[NamedNode], change: Change) -> set[Statement]:
    """Make the copies that have room. What protects a column goes first, and a second description becomes a comment."""
    copies, taken, resolver = set[Statement](), set[object](), view.catalogs()
    for original, copy in sorted(notes, key=lambda note: not _protects(view, note[0])):
        if copy[0] == copy[2] or (copy[0] in personal and _clears(view, original)):
            continue
        if copy in copies or copy in (held := view.claimed(Origin.PUSHED, *copy[:2])):
            continue
        if (slot := slot_of(copy)) and ((copy[0], slot) in taken or slot in map(slot_of, held)):
            comment = copy[0], RDFS.comment, copy[2]
            if copy[1] != DCT.description or comment in copies or view.has(*comment):
                continue
            copy = comment
        if _may_follow(resolver, original, copy):
            copies.add(copy)
            taken.add((copy[0], slot))
            is_reworded = copy[1] == KG.rejected and copy[2] != original[2]
            change.copied += [] if is_reworded else [(original, copy)]
    change.add += [Claim(Origin.PUSHED, copy) for copy in copies]
    return copies


def _mark(view: GraphView, columns: set[NamedNode], copies: set[Statement], change: Change) -> None:
    """That a column is personal holds in any Catalog. Only the bare mark crosses, with no Domain and no author."""
    for column in columns - _marked(view, copies):
        if view.has(column, KG.personal, _FALSE):
            change.remove += view.claims(column, KG.personal, KG.markedBy)
        elif view.has(column, KG.personal):
            continue
        change.add.append(Claim(Origin.PUSHED, (column, KG.personal, _TRUE)))


def _marked(view: GraphView, notes: Iterable[Statement]) -> set[NamedNode]:
    return {note[0] for note in notes if _protects(view, note) and not view.has(note[0], KG.personal, _FALSE)}


def _personal_heirs(view: GraphView, columns: Iterable[tuple[NamedNode, NamedNode]]) -> set[NamedNode]:
    """Find the heirs of the columns that are personal by more than their own values."""
    return {
        heir
        for column, heir in columns
        for link in JUDGEMENTS
        for quad in view.quads(column, link)
        if origin_in(quad) != Origin.MEASURED and _protects(view, statement_in(quad))
    }


def _clears(view: GraphView, note: Statement) -> bool:
    """Tell whether a note says that a column is not personal, or who said so."""
    if note[1] in (KG.personal, KG.markedBy):
        return view.has(note[0], KG.personal, _FALSE)
    return note[1] == KG.domain and not _protects(view, note) and not _personal_heirs(view, [(note[0], note[0])])


def adopt_old_copies(view: GraphView, change: Change) -> None:
    """Record the copies that moves made in a store of format 1, and withdraw those that should not have crossed.

    A copy is known by its original, which must still be there. One that keeps values withheld always stays.
    """
    copies, crossed, resolver = defaultdict(list), [], view.catalogs()
    for link in view.quads(None, DCT.replaces):
        new, old = cast(NamedNode, link.subject), cast(NamedNode, link.object)
        for original, copy in _of_a_move(view, old, new) if origin_in(link) == Origin.MEASURED else ():
            if copy in view.claimed(Origin.PUSHED, *copy[:2]) and not is_said(view, copy):
                if not _protects(view, copy):
                    copies[original].append(copy)
                    crossed += [] if _may_follow(resolver, original, copy) else [copy]
                elif resolver.may_tell(old, new):
                    change.copied.append((original, copy))
    gone = set(closure(crossed, lambda original: copies.get(original, ())))
    change.remove += [Claim(Origin.PUSHED, copy) for copy in gone]
    change.copied += [(original, copy) for original, made in copies.items() for copy in made if copy not in gone]


def _columns(view: GraphView, old: NamedNode, new: NamedNode) -> dict[NamedNode, NamedNode]:
    own = (column for column in view.nodes(new, KG.column) if column.value.startswith(new.value))
    return {NamedNode(old.value + column.value.removeprefix(new.value)): column for column in own}


def _of_a_move(view: GraphView, old: NamedNode, new: NamedNode) -> Iterator[tuple[Statement, Statement]]:
    heirs = {old: new} | _columns(view, old, new)
    yield from _counterparts(view, heirs)
    for link in _links_to(view, heirs, [KG.references]):
        yield link, (*link[:2], heirs[cast(NamedNode, link[2])])


def _counterparts(view: GraphView, heirs: Heirs) -> Iterator[tuple[Statement, Statement]]:
    """Yield what was pushed of some nodes and their Facets, with what it would say of their heirs."""
    moved, pending = dict(heirs), list(heirs)
    for node in pending:
        for note in view.claimed(Origin.PUSHED, node):
            _, predicate, value = note
            if predicate in _OF_THE_PLACE or (predicate, value) == (RDF.type, KG.Dataset):
                continue
            if isinstance(value, NamedNode):
                if predicate == KG.facet and value not in moved:
                    owner = node if value.value.startswith(f"{node.value}&") else iris.owner_of(value)
                    if owner in heirs:
                        moved[value] = NamedNode(moved[owner].value + value.value.removeprefix(owner.value))
                        pending.append(value)
                value = moved.get(value, value)
            yield note, (moved[node], predicate, value)


def _links_to(view: GraphView, nodes: Collection[NamedNode], predicates: Collection[NamedNode]) -> list[Statement]:
    """List the pushed links from other nodes."""
    links: Collection[NamedNode | None] = predicates
    quads = (quad for node in nodes for link in links or [None] for quad in view.quads(None, link, node))
    claims = filter(None, map(claim_in, quads))
    return [link for origin, link in claims if origin == Origin.PUSHED and link[0] not in nodes]


def _rejections(view: GraphView, heirs: Heirs, only: NamedNode | None = None) -> Iterator[tuple[Statement, Statement]]:
    """Yield the rejections that name one of some nodes at either end, with those that name its heir."""
    for origin, note in filter(None, map(claim_in, view.quads(None, KG.rejected))):
        for refused in rejected_in([note]) if origin == Origin.PUSHED else ():
            subject, predicate, value = refused
            heir = heirs.get(subject, subject), predicate, heirs.get(cast(NamedNode, value), value)
            if only in (None, predicate) and heir != refused and heir[0] != heir[2]:
                yield note, rejection_of(heir)


def _may_follow(resolver: CatalogResolver, original: Statement, copy: Statement) -> bool:
    return resolver.may_tell(original[0], copy[0]) and resolver.may_copy(original, copy)


def _protects(view: GraphView, note: Statement) -> bool:
    """Tell whether a note makes a column personal."""
    _, predicate, value = note
    if predicate in JUDGEMENTS and isinstance(value, NamedNode):
        return view.has(value, KG.personal, _TRUE)
    return (predicate, value) == (KG.personal, _TRUE)
