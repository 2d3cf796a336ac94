"""Builds the Change that accepts a suggested term, dismisses it, or takes the dismissal back."""

from pyoxigraph import NamedNode, Quad

from kg.api.suggestions import Reviewed, Verdict
from kg.infer.rejections import is_rejected
from kg.ingest.rdf.pushed import pushed_change, pushed_statements
from kg.model.change import Change
from kg.model.errors import Conflict, NotFound
from kg.model.notation import written
from kg.rdf.vocabulary import KG
from kg.store.graph.view import GraphView
from kg.values.amounts import counted


def review_change(
    view: GraphView, node: NamedNode, namesakes: list[NamedNode], term: NamedNode, verdict: Verdict, done: Reviewed
) -> Change:
    """Pass a verdict on a node and its namesakes, and note in `done` what it changes.

    A namesake keeps a verdict of its own to the contrary.
    """
    if verdict == "dismiss" and view.has(node, KG.term, term):
        remedy = "Take it back with `kg tag --remove-term`, or if it is inferred, with `kg reject`."
        raise Conflict(f"{node} already has the term {written(term)}", remedy)
    writable = [each for each in namesakes if view.caller.may_write(view.catalogs().of(each))]
    willing = [each for each in writable if not _is_contrary(view, each, term, verdict)]
    for left, reason in (
        (len(namesakes) - len(writable), "in a Catalog that you may not write"),
        (len(writable) - len(willing), f"where the term was {'dismissed' if verdict == 'accept' else 'given'}"),
    ):
        done.warnings += [f"left alone: {counted(left, 'namesake')} {reason}"] * bool(left)
    link = KG.term if verdict == "accept" else KG.dismissedTerm
    nodes = [node, *willing]
    add = [] if verdict == "restore" else [each for each in nodes if not pushed_statements(view, each, link, term)]
    remove = [] if verdict == "dismiss" else [each for each in nodes if view.has(each, KG.dismissedTerm, term)]
    if verdict == "restore" and not remove:
        raise NotFound(f"{written(term)} is not dismissed for {node}", "`kg suggest` lists what is.")
    done.changed = [each.value for each in dict.fromkeys((*add, *remove))]
    return pushed_change(
        view, [Quad(each, link, term) for each in add], [Quad(each, KG.dismissedTerm, term) for each in remove]
    )


def _is_contrary(view: GraphView, node: NamedNode, term: NamedNode, verdict: Verdict) -> bool:
    if verdict == "accept":
        return view.has(node, KG.dismissedTerm, term) or is_rejected(view, (node, KG.term, term))
    return verdict == "dismiss" and view.has(node, KG.term, term)
