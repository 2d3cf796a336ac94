"""Hands what people said of a full copy on to the later ones, so that it outlasts the file that it was said of."""

from collections.abc import Iterator

from pyoxigraph import Literal, NamedNode

from kg.index.series import SeriesIndex
from kg.infer.measures.versions.series import is_dated, last_deleted
from kg.model.change import Change, Claim, Origin
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import DCAT, DCT, KG
from kg.store.graph.precedence import single_valued
from kg.store.graph.view import GraphView

_STEWARDSHIP = (KG.owner, KG.dataStatus, KG.successor, KG.contract, KG.contractRefers)
_NOTES = (DCT.title, DCT.description, DCAT.keyword, KG.term, KG.dismissedTerm, KG.project, KG.facet, *_STEWARDSHIP)
_OF_COLUMNS = (*_NOTES, KG.domain, KG.personal, KG.unit, KG.references, KG.rejected)
_TRUE = Literal(True)


def hand_on_notes(view: GraphView, delta: Delta, index: SeriesIndex) -> Change:
    """Copy notes as pushed facts: all of a file's when another follows it, and afterwards each new one."""
    carrier = _Carrier(view)
    grown = {dataset for dataset, _, _ in delta.added_with(KG.column)}
    for dataset in filter(is_dated, grown):
        if not view.has(dataset, DCAT.previousVersion) and (deleted := last_deleted(index, dataset)):
            carrier.protect(deleted, dataset)
    if not view.has(None, KG.seriesLink):
        return carrier.change
    followed = {old for old, _, _ in delta.added_with(KG.supersededBy)}
    followed |= {old for _, _, old in delta.added_with(DCAT.previousVersion) if isinstance(old, NamedNode)}
    # A copy that was unreadable, or lacked a column, takes the notes when it is written again.
    followed.update(old for dataset in grown for old in view.nodes(dataset, DCAT.previousVersion))
    for dataset in sorted(followed, key=str, reverse=True):
        for node in (dataset, *view.nodes(dataset, KG.column)):
            for note in view.claimed(Origin.PUSHED, node, *_OF_COLUMNS):
                carrier.carry(note)
    for note in delta.added_with(*_OF_COLUMNS):
        if _is_in_series(view, iris.owner_of(note[0])) and note in view.claimed(Origin.PUSHED, *note[:2]):
            carrier.carry(note)
    return carrier.change


def _is_in_series(view: GraphView, dataset: NamedNode) -> bool:
    return view.has(dataset, KG.seriesLink) or view.has(None, KG.target, dataset)


class _Carrier:
    def __init__(self, view: GraphView) -> None:
        self._view, self._catalogs, self.change = view, view.catalogs(), Change()
        self._filled: set[tuple[object, ...]] = set()

    def carry(self, note: Statement) -> None:
        """Copy a note from file to file, as far as one that has it, or has another in its place."""
        is_of_column = iris.column_name(note[0]) is not None
        if not is_of_column and (note[1] not in _NOTES or iris.owner_of(note[0]) != note[0]):
            return
        protects, waiting = is_of_column and self._protects(note), [note]
        for original in waiting:
            old = iris.owner_of(original[0])
            for new in self._heirs(old, protects):
                copy = self._said_of(original, old, new)
                if copy and protects and not self._catalogs.may_tell(old, new):
                    copy = copy[0], KG.personal, _TRUE  # only the bare mark leaves a closed Catalog
                elif copy and not (self._catalogs.may_tell(old, new) and self._catalogs.may_copy(note, copy)):
                    continue
                if copy and self._fill(copy):
                    self._add(original, copy)
                    waiting.append(copy)
                    if copy[1] == KG.facet and isinstance(note[2], NamedNode) and copy[2] != note[2]:
                        self._copy_facet(note[2], original, copy)

    def protect(self, deleted: NamedNode, dataset: NamedNode) -> None:
        """Keep columns personal where each day's file takes the place of the last, so that no two can be compared."""
        for column in self._view.nodes(dataset, KG.column):
            notes = self._view.claimed(Origin.PUSHED, iris.column(deleted, iris.column_name(column) or ""))
            if any(map(self._protects, notes)) and self._fill(mark := (column, KG.personal, _TRUE)):
                self.change.add.append(Claim(Origin.PUSHED, mark))
                self.carry(mark)

    def _heirs(self, dataset: NamedNode, protects: bool) -> Iterator[NamedNode]:
        """Yield the next copy. That a column is personal holds in the older copies too, and in any next dated file."""
        view = self._view
        yield from view.nodes(dataset, KG.supersededBy)
        if protects:
            yield from view.subjects(KG.supersededBy, dataset)
            yield from filter(is_dated, view.subjects(DCAT.previousVersion, dataset))

    def _said_of(self, note: Statement, old: NamedNode, new: NamedNode) -> Statement | None:
        """Restate a note for another file, unless that lacks its column."""
        subject, predicate, value = note
        if (name := iris.column_name(subject)) is None:
            heir = new
        else:
            columns = self._view.nodes(new, KG.column)
            namesakes = (each for each in columns if (iris.column_name(each) or "").casefold() == name.casefold())
            heir = same if (same := iris.column(new, name)) in columns else next(namesakes, same)
            if heir not in columns and not self._protects(note):
                return None
        if isinstance(value, NamedNode) and iris.owner_of(value) == old:
            value = NamedNode(new.value + value.value.removeprefix(old.value))
        return heir, predicate, value

    def _fill(self, copy: Statement) -> bool:
        """Take the place of a copy, and tell whether that was vacant."""
        is_single = copy[1] in single_valued()
        place, held = copy[:2] if is_single else copy, self._view.claimed(Origin.PUSHED, *copy[:2])
        is_vacant = place not in self._filled and not (held if is_single else copy in held)
        self._filled.add(place)
        return is_vacant

    def _copy_facet(self, first: NamedNode, original: Statement, copy: Statement) -> None:
        source, target = original[2], copy[2]
        if isinstance(source, NamedNode) and isinstance(target, NamedNode):
            for _, predicate, value in self._view.claimed(Origin.PUSHED, first):
                self._add((source, predicate, value), (target, predicate, value))

    def _add(self, original: Statement, copy: Statement) -> None:
        self.change.add.append(Claim(Origin.PUSHED, copy))
        if copy[1] == original[1]:
            self.change.copied.append((original, copy))

    def _protects(self, note: Statement) -> bool:
        _, predicate, value = note
        if predicate == KG.domain and isinstance(value, NamedNode):
            return self._view.has(value, KG.personal, _TRUE)
        return (predicate, value) == (KG.personal, _TRUE)
