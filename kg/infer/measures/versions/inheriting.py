"""Lets what was said of a Dataset follow it to a name that a run, or an upgrade, gives it."""

from pyoxigraph import NamedNode

from kg.infer.history.columns import ColumnNames
from kg.infer.history.feeds import BETWEEN_DATA
from kg.infer.measures.versions.moved_notes import pass_marks_on, pass_notes_on
from kg.model.change import Change, Origin
from kg.rdf import iris
from kg.rdf.vocabulary import DCAT, DCT, KG
from kg.store.graph.editor import Editor

_LINEAGE = frozenset((*BETWEEN_DATA, KG.linkPeriod))


def inherit_notes(editor: Editor, old: NamedNode, new: NamedNode) -> None:
    """Copy people's notes on a Dataset and its columns, and what runs have said of it unless they say it anew."""
    for predicate in (DCT.description, KG.owner, DCAT.keyword):
        is_documented = predicate == DCT.description and editor.values(old, KG.describedIn)
        if not (is_documented or editor.values(new, predicate, Origin.EXTRACTED)):
            editor.add(Origin.EXTRACTED, new, predicate, *editor.values(old, predicate, Origin.EXTRACTED))
    before, after = ColumnNames(editor, old), ColumnNames(editor, new)
    columns = {
        iris.column(old, name): iris.column(new, next(iter(after.in_schema(name)), name))
        for name in (*before.listed, *before.unlisted)
    }
    notes = Change()
    copied = pass_notes_on(editor.view, {old: new, **columns}, notes)
    pass_marks_on(editor.view, columns.items(), notes, copied)
    editor.replace(Origin.PUSHED, (), (claim.statement for claim in notes.add if claim.statement[1] not in _LINEAGE))
    editor.change.copied += [pair for pair in notes.copied if pair[1][1] not in _LINEAGE]
