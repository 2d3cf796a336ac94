"""Shows the forms that edit a Dataset or a column, and that explain, accept and reject a fact."""

from functools import partial
from typing import Literal

from flask import Response, request
from msgspec import Struct
from pyoxigraph import NamedNode, Quad
from werkzeug.datastructures import MultiDict

from kg.api.explanation import ExplainedFact, FactName
from kg.endpoint.routes.push import with_successor
from kg.endpoint.routing import Call, Routes
from kg.endpoint.web.formatting import url
from kg.endpoint.web.forms import Notice
from kg.endpoint.web.naming import named, named_in
from kg.endpoint.web.note_form import edits_in_form, form_state
from kg.endpoint.web.rendering import render, see
from kg.explore.facts import explain, lift_rejection, named_fact, reject
from kg.explore.names import find_to_edit
from kg.explore.profile.folders import profile_place
from kg.ingest.rdf.pushed import pushed_change
from kg.ingest.rdf.tags import tag_change
from kg.model.change import Change
from kg.model.errors import BadInput, Conflict, Forbidden, Invalid, KgError, NotFound
from kg.model.notation import read_node
from kg.model.personal import GROUNDS
from kg.rdf.iris import owner_of
from kg.rdf.vocabulary import KG, PROV, RDF
from kg.store.graph.view import GraphView

routes = Routes()
_OFFERED = 20
_DONE = {
    "accept": "Accepted. It now stands as pushed.",
    "reject": "Rejected. It will not be inferred again.",
    "restore": "The rejection is lifted.",
    "retract": "Taken back.",
}
_LINKS = (KG.similarTo, KG.duplicateOf, KG.joinsWith, KG.references)
_COMPUTED = frozenset(
    (KG.catalog, KG.missingFacet, KG.facetInForce, KG.inheritsFrom, KG.current, KG.semanticVersion)
) | {KG.versionCount, KG.representationCount, KG.totalSize, PROV.invalidatedAtTime, *GROUNDS}
"""These are kept up to date, not guessed, so accepting one would only freeze it."""


class TermSuggestion(Struct):
    iri: str
    label: str


def may_edit(view: GraphView, node: NamedNode) -> bool:
    """Tell whether to offer the caller an edit. `commit` checks the rights again."""
    return view.caller.may_write(view.catalogs().of(node))


@routes.add("GET", "/edit", "write")
def form(call: Call, iri: str, column: str | None = None) -> Response:
    return _form(call, find_to_edit(call.view, call.services.indexes.paths, iri), column, None)


@routes.add("POST", "/edit", "write")
def save(call: Call, iri: str, column: str | None = None) -> Response:
    node = find_to_edit(call.view, call.services.indexes.paths, iri)

    def build(view: GraphView) -> Change:
        tags = with_successor(view, call.services.indexes.paths, edits_in_form(call, node, column))
        change = tag_change(view, node, tags, warnings := list[str]())
        change.warnings += warnings
        return change

    try:
        receipt = call.commit(build)
    except (BadInput, Conflict, Forbidden, Invalid, NotFound) as refusal:
        return _form(call, node, column, refusal)
    warnings = (Notice(warning, "warn") for warning in receipt.warnings)
    return see(url("/dataset", iri=node.value, find=column if "wide" in request.form else None), "Saved.", *warnings)


@routes.add("GET", "/terms", "read")
def terms(call: Call, q: str = "") -> list[TermSuggestion]:
    """Suggest classes and concepts of the loaded ontologies, by a part of any of their labels."""
    from kg.explore.search.hits import matcher_for

    return [
        TermSuggestion(each.iri, each.name)
        for each in matcher_for(call.view, call.services.indexes).concepts_holding(q)[:_OFFERED]
    ]


def _form(call: Call, node: NamedNode, column: str | None, refusal: KgError | None) -> Response:
    """Render the edit form, with what was typed if it was refused."""
    view = call.view
    profile = profile_place(view, call.services.explainer, call.services.indexes.paths, node)
    notes = profile if column is None else next((each for each in profile.columns if each.name == column), None)
    if notes is None:
        raise NotFound(f"{profile.name} has no column {column!r}", "Its page lists the columns.")
    domains = view.subjects(RDF.type, KG.Domain) if column is not None else []
    return render(
        call,
        "edit.html",
        status=refusal.status if refusal else 200,
        d=profile,
        notes=notes,
        column=column,
        refusal=refusal,
        mark="" if column is None else view.text(NamedNode(notes.iri), KG.personal) or "",
        typed=request.form if refusal else MultiDict(),
        state=form_state(view, NamedNode(notes.iri), refusal),
        missing=view.describe(node).texts(KG.missingFacet) if column is None else [],
        domains=sorted({(view.label(each).capitalize(), each.value) for each in domains}),
        label=lambda iri: view.label(NamedNode(iri)),
    )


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
        named=partial(named, view),
        named_in=partial(named_in, view),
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

    def build(view: GraphView) -> Change:
        if verdict in ("reject", "restore"):
            return reject(view, name) if verdict == "reject" else lift_rejection(view, name)
        fact = [Quad(*named_fact(view, name))]
        return pushed_change(view, fact, []) if verdict == "accept" else pushed_change(view, [], fact)

    call.commit(build)
    owner = owner_of(statement[0])
    if not on and not call.view.has(owner, RDF.type, KG.Dataset):
        return see(url("/resource", iri=owner.value), _DONE[verdict])
    tab = "related" if statement[1] in _LINKS and verdict != "restore" else None
    return see(url("/dataset", iri=on or owner.value, tab=tab), _DONE[verdict])


def _may_review(view: GraphView, fact: ExplainedFact) -> bool:
    return read_node(fact.predicate) not in _COMPUTED and may_edit(view, read_node(fact.subject))
