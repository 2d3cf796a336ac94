"""Gives a folder that has a note the type `kg:Folder`, by which it is shown and found."""

from pyoxigraph import NamedNode

from kg.api.explanation import Explanation
from kg.index.paths import PathIndex
from kg.model.change import Change, Origin
from kg.model.delta import Delta
from kg.rdf import iris
from kg.rdf.terms import Statement, statement_in
from kg.rdf.vocabulary import DCAT, DCT, KG, RDF, RDFS
from kg.store.catalogs.resolver import is_location
from kg.store.graph.view import GraphView

_NOTES = (DCT.description, DCT.title, RDFS.comment, DCAT.keyword, KG.term, KG.facet, KG.owner, KG.dataStatus)


def mark_folders(view: GraphView, delta: Delta, paths: PathIndex) -> Change:
    """A note may come before the first crawl, so the folders around a new Dataset are looked at too."""
    typed = delta.typed(KG.Dataset, KG.DataUnit)
    above = {
        folder
        for one in {each.value.rpartition("/")[0]: each for each in typed}.values()
        for folder in iris.enclosing(one)
    }
    change = Change()
    for node in filter(_is_place, delta.subjects_with(*_NOTES) | typed | above):
        fact, kinds = (node, RDF.type, KG.Folder), view.nodes(node, RDF.type)
        is_noted = KG.Dataset not in kinds and KG.DataUnit not in kinds and any(view.has(node, each) for each in _NOTES)
        is_folder = is_noted and any(view.has(each, RDF.type, KG.Dataset) for each in paths.under(node.value))
        change.replace(Origin.MEASURED, {fact} if KG.Folder in kinds else set(), {fact} if is_folder else set())
    return change


def folder_notes(view: GraphView) -> list[Statement]:
    """Return what a Delta must restate for all such folders to be found, as after an upgrade."""
    notes = (statement_in(quad) for link in _NOTES for quad in view.quads(None, link))
    return [note for note in notes if _is_place(note[0]) and not view.has(note[0], RDF.type)]


def explain_folder(view: GraphView, statement: Statement) -> Explanation | None:
    if statement[1:] != (RDF.type, KG.Folder):
        return None
    summary = "A location that has a note, and Datasets under it, is a Folder."
    return Explanation(rule="folders", summary=summary, evidence=[f"{view.label(statement[0])} has a note"])


def _is_place(node: NamedNode) -> bool:
    return "#" not in node.value and is_location(node)
