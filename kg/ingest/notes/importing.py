"""Builds the Change for the edited cells of a sheet. One that someone else has changed meanwhile is a conflict."""

from collections.abc import Callable, Sequence
from functools import cache

from pyoxigraph import Literal, NamedNode

from kg.api.writes import NoteEdit
from kg.ingest.notes.damage import refuse_damage, refuse_misreading
from kg.ingest.notes.rows import EditedRow
from kg.ingest.rdf.agents import name_and_contact
from kg.ingest.rdf.expectations import edit_conflict
from kg.ingest.rdf.tags import Tagger, find_column, find_term
from kg.ingest.sheets import naming
from kg.model.change import Change
from kg.model.errors import BadInput, Forbidden, NoteConflict
from kg.rdf import iris
from kg.rdf.vocabulary import KG
from kg.store.graph.glossary import Glossary, name_key
from kg.store.graph.note_cells import cells_of
from kg.store.graph.notes import FACET, Notes, comparable
from kg.store.graph.tables import present_place
from kg.store.graph.view import GraphView

_REMEDY = "Nothing was imported. Export again and redo these cells; or add --overwrite to replace theirs."


class SheetImport:
    def __init__(self, view: GraphView, find: Callable[[str], NamedNode], overwrite: bool, guessed: str | None) -> None:
        """`find` gives the Dataset or the folder that a name means. `guessed` is the encoding, if not Unicode."""
        self._view, self._find, self._overwrite, self._guessed = view, cache(find), overwrite, guessed
        self._glossary, self._catalogs = Glossary(view), view.catalogs()
        self._conflicts: list[NoteConflict] = []
        self._written: dict[tuple[NamedNode, str], tuple[int, list[str]]] = {}
        self.rows: dict[NamedNode, int] = {}
        """The row of each node that has an edited cell."""

    def change(self, rows: Sequence[EditedRow]) -> Change:
        warnings, noted, doubted = list[str](), list[str](), list[int]()
        tagger = Tagger(self._view, noted)
        for row in rows:
            with naming(f"row {row.number}"):
                if row.cells:
                    node = self._node(row)
                    now = cells_of(self._view, self._glossary, node)
                    if wanted := self._to_write(row, node, now):
                        if not self._view.caller.may_write(self._catalogs.of(node)):
                            raise Forbidden(
                                f"{self._view.caller.name} may not write to {row.dataset}", "Undo the edit."
                            )
                        tagger.tag(node, self._edit(now, wanted))
                        self.rows[node] = row.number
                        if self._guessed and not all(text.isascii() for each in wanted.values() for text in each):
                            doubted.append(row.number)
            warnings += [f"row {row.number}: {text}" for text in noted]
            noted.clear()
        if self._conflicts:
            raise edit_conflict(self._conflicts, _REMEDY)
        change = tagger.change()
        change.warnings += warnings
        if doubted:
            rows_named = ", ".join(map(str, doubted[:20]))
            change.warnings.append(
                f"the file is not Unicode, and was read as {self._guessed}: check the letters of row {rows_named}"
            )
        return change

    def _node(self, row: EditedRow) -> NamedNode:
        dataset = present_place(self._view, named := self._find(row.dataset))
        if not self._catalogs.may_tell(named, dataset):  # notes stay in their Catalog
            dataset = named
        if not row.column:
            return dataset
        if self._view.has(exact := iris.column(dataset, row.column)):
            return exact
        columns = self._view.nodes(dataset, KG.column)
        alike = [each for each in columns if name_key(self._view.label(each)) == name_key(row.column)]
        return alike[0] if len(alike) == 1 else find_column(self._view, dataset, row.column)

    def _to_write(self, row: EditedRow, node: NamedNode, now: Notes) -> Notes:
        wanted = {}
        for heading, values in row.cells.items():
            earlier, said = self._written.setdefault((node, heading), (row.number, values))
            if comparable(said) != comparable(values):
                raise BadInput(f"row {earlier} gives the same {heading} otherwise", "Merge the two rows.")
            theirs = now.get(heading, [])
            if earlier != row.number or _same(heading, theirs, values):
                continue
            self._check_text(heading, now, "; ".join(values))
            only_contacts = heading == "owners" and _same(heading, theirs, [name_and_contact(v)[0] for v in values])
            if self._overwrite or only_contacts or row.baseline.had(heading, theirs):
                wanted[heading] = values
            else:
                conflict = NoteConflict(entity=node.value, note=heading, theirs=theirs, yours=values, row=row.number)
                self._conflicts.append(conflict)
        return wanted

    def _check_text(self, heading: str, now: Notes, new: str) -> None:
        old = "; ".join(now.get(heading, []))
        refuse_damage(heading, old, new)
        if self._guessed:
            refuse_misreading(heading, old, new, self._guessed)
            for name in () if old else now:  # a Facet's key is in its heading
                refuse_misreading(f"heading {name}", name, heading, self._guessed)

    def _edit(self, now: Notes, wanted: Notes) -> NoteEdit:
        def difference(heading: str, key: Callable[[str], object]) -> tuple[list[str], list[str]]:
            old = now.get(heading, [])
            new = wanted.get(heading, old)
            if new == old:
                return [], []
            kept = set(map(key, new))
            return [each for each in new if each not in old], [each for each in old if key(each) not in kept]

        edit = NoteEdit()
        edit.owners, edit.remove_owners = difference("owners", lambda text: name_key(name_and_contact(text)[0]))
        edit.keywords, edit.remove_keywords = difference("keywords", str)
        edit.terms, edit.remove_terms = difference("terms", lambda text: find_term(self._view, text))
        single = {heading: values[0] for heading, values in wanted.items() if values}
        cleared = wanted.keys() - single.keys()
        edit.description, edit.remove_description = single.get("description"), "description" in cleared
        edit.status, edit.remove_status = single.get("status"), "status" in cleared
        edit.successor = self._find(single["successor"]).value if "successor" in single else None
        edit.remove_successor = "successor" in cleared
        edit.facets = {name[len(FACET) :]: text for name, text in single.items() if name.startswith(FACET)}
        edit.remove_facets = [name[len(FACET) :] for name in sorted(cleared) if name.startswith(FACET)]
        return edit


def facet_key(view: GraphView, typed: str) -> str:
    """Return the key in use that a heading spells in some letter case, or else the heading's own spelling."""
    if view.has(None, KG.key, Literal(typed)):
        return typed
    query = "SELECT DISTINCT ?key { [] kg:key|kg:missingFacet ?key }"
    return min((row[0].value for row in view.select(query) if name_key(row[0].value) == name_key(typed)), default=typed)


def _same(heading: str, theirs: list[str], yours: list[str]) -> bool:
    fold = name_key if heading in ("owners", "status", "terms") else str
    return comparable(map(fold, theirs)) == comparable(map(fold, yours))
