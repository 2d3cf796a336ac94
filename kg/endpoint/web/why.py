"""Why the catalog holds a fact, and a writer's verdict on it."""

from typing import Literal

from flask import Response
from pyoxigraph import NamedNode, Quad

from kg.api.explanation import ExplainedFact, FactName
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.editing import may_edit
from kg.endpoint.web.rendering import render, see
from kg.endpoint.web.wording import url
from kg.explore.facts import explain, lift_rejection, named_fact, reject
from kg.explore.overview import summarise
from kg.ingest.rdf.pushed import pushed_change
from kg.model.change import Change
from kg.model.notation import read_literal, read_node
from kg.rdf.iris import owner_of
from kg.rdf.vocabulary import KG, PROV, RDF
from kg.store.graph.view import GraphView

routes = Routes()
_LINKS = (KG.similarTo, KG.duplicateOf, KG.joinsWith, KG.references)
_COMPUTED = frozenset(
    (KG.catalog, KG.missingFacet, KG.facetInForce, KG.inheritsFrom, KG.current, KG.semanticVersion)
) | {KG.versionCount, KG.representationCount, KG.totalSize, PROV.invalidatedAtTime}
"""These are kept up to date, not guessed, so accepting one would only freeze it."""


@routes.add("GET", "/why", "read")
def why(call: Call, subject: str, predicate: str | None = None, object: str | None = None, on: str = "") -> Response:
    """Show why the catalog holds a fact. `on` is the Dataset whose page to return to."""
    view = call.view
    facts = explain(view, call.services.explainer, FactName(subject=subject, predicate=predicate, object=object))
    return render(
        call,
        "why.html",
        facts=[(fact, _may_review(view, fact)) for fact in facts],
        on=on,
        named=lambda written: _named(view, written),
    )


@routes.add("POST", "/why", "write")
def review(
    call: Call,
    subject: str,
    predicate: str,
    object: str,
    verdict: Literal["accept", "reject", "restore", "retract"],
    on: str = "",
) -> Response:
    """Accept, reject, restore or retract a fact. Accepting pushes it, so that it stays when its evidence goes."""
    name = FactName(subject=subject, predicate=predicate, object=object)
    statement = named_fact(call.view, name)

    def draft(view: GraphView) -> Change:
        if verdict in ("reject", "restore"):
            return reject(view, name) if verdict == "reject" else lift_rejection(view, name)
        fact = [Quad(*named_fact(view, name))]
        return pushed_change(view, fact, []) if verdict == "accept" else pushed_change(view, [], fact)

    call.services.writer.commit(call.caller, draft)
    owner = owner_of(statement[0])
    if not on and not call.view.has(owner, RDF.type, KG.Dataset):
        return see(url("/resource", iri=owner.value))
    tab = "related" if statement[1] in _LINKS and verdict != "restore" else None
    return see(url("/dataset", iri=on or owner.value, tab=tab, done=verdict))


def _may_review(view: GraphView, fact: ExplainedFact) -> bool:
    return read_node(fact.predicate) not in _COMPUTED and may_edit(view, read_node(fact.subject))


def _named(view: GraphView, written: str) -> tuple[str | None, str]:
    """Return the IRI, if any, and the display name of a term written in Turtle."""
    if written.startswith('"') or ":" not in written:
        return None, read_literal(written).value
    node: NamedNode = read_node(written)
    if view.has(node, RDF.type, KG.Attribute):
        return node.value, f"{view.label(owner_of(node))} \N{MIDDLE DOT} {view.label(node)}"
    name = summarise(view, node).name
    return node.value, written.strip("<>") if name == node.value else name
