"""Finds the facts that a user names, to explain where they come from or to reject them."""

import re
from contextlib import suppress
from typing import cast

from pyoxigraph import Literal, NamedNode

from kg.api.explanation import ExplainedFact, FactName
from kg.backend.reading import canonical
from kg.explore.documents.listing import DocumentLibrary
from kg.explore.names import find_dataset
from kg.explore.node_names import DOT, with_names
from kg.infer.measures.documentation.step import explain_documented
from kg.infer.rejections import BINDING, is_rejected, rejected_in, rejection_of
from kg.infer.why import EVIDENCE, Explainer
from kg.model.change import Change, Claim, Origin
from kg.model.errors import BadInput, Conflict, NotFound
from kg.model.graphs import origin_of
from kg.model.notation import read_literal, read_node, read_term, written
from kg.model.personal import GROUNDS
from kg.rdf import iris
from kg.rdf.terms import Statement, Term, statement_in
from kg.rdf.vocabulary import DQV, KG, RDFS
from kg.store.graph.view import GraphView

_REJECTED = "rejected"
_COLUMN_OF = re.compile(f"([^<].*?)(?:#column=|{DOT})(.+)", re.DOTALL)
_FIGURES = EVIDENCE | {KG.versionLink, KG.domainConfidence, KG.candidateDomain, KG.namesakeDomain, KG.personalAs}
_FIGURES |= {DQV.hasQualityMeasurement, KG.openAnomaly, KG.crawlDelay}
"""Each has the same explanation as the fact whose figures it holds, so a listing leaves it out."""


def explain(view: GraphView, explainer: Explainer, name: FactName) -> list[ExplainedFact]:
    """Explain a property's facts of any origin or, with no property, what is inferred, rejected or in a document."""
    library = DocumentLibrary(view)
    if name.predicate is not None:
        return [_explained(view, explainer, library, statement) for statement in _named(view, name)]
    if name.object is not None:
        raise BadInput("an object was given without a predicate", "Give both.")
    subject = _subject(view, name)
    stated = view.statements(subject)
    inferred = [fact for fact in dict.fromkeys(stated) if _origin(view, fact) == Origin.INFERRED]
    inferred = [fact for fact in inferred if fact[1] not in _FIGURES]
    # How files were grouped is asked of the Dataset that stands for them.
    inferred += [fact for fact in stated if fact[1] == KG.groupedBecause]
    inferred += [(older, KG.supersededBy, subject) for older in view.subjects(KG.supersededBy, subject)]
    inferred += [fact for fact in stated if explain_documented(view, fact)]
    facts = {*inferred, *rejected_in(stated), *filter(library.sources_of, stated)}
    return [_explained(view, explainer, library, fact) for fact in sorted(facts, key=str)]


def rejections_about(view: GraphView, dataset: NamedNode) -> list[Statement]:
    """List the rejected facts that have a Dataset, or one of its columns or versions, at either end."""
    stated = (statement_in(quad) for quad in view.quads(None, KG.rejected))
    near = (fact for fact in stated if dataset.value in fact[0].value or dataset.value in fact[2].value)
    found = {
        fact
        for fact in rejected_in(near)
        if any(isinstance(end, NamedNode) and iris.owner_of(end) == dataset for end in (fact[0], fact[2]))
    }
    return sorted(found, key=str)


def reject(view: GraphView, name: FactName) -> Change:
    statement = named_fact(view, name)
    if statement[1] in BINDING:
        cause = f"{written(*statement)} follows from the definition of a Catalog, and cannot be rejected"
        raise Conflict(
            cause,
            "Give the Facet with `kg tag`, or have an administrator run `kg catalog change`.",
            page_remedy="Give the Facet under Edit, or have an administrator change the Catalog.",
        )
    if statement[1] in GROUNDS:
        cause = f"{written(*statement)} follows from a Domain, a mark or a copy, and cannot be rejected"
        raise Conflict(
            cause,
            "Clear the column with `kg tag DATASET --column NAME --not-personal`.",
            page_remedy="Edit the column, and mark it as not personal.",
        )
    if (origin := _origin(view, statement)) not in (Origin.INFERRED, _REJECTED):
        cause = f"{written(*statement)} is not inferred: its origin is {origin}"
        raise Conflict(cause, "Retract what was pushed, or push a value to outrank an extracted one.")
    return Change(add=[Claim(Origin.PUSHED, rejection_of(statement))])


def named_fact(view: GraphView, name: FactName) -> Statement:
    """Find one fact. A join is named from either end, and need not be stored: most are measured on request."""
    if name.object is None or read_term(name.predicate or "", view.mentions) != KG.joinsWith:
        return _named(view, name)[0]
    column = _subject(view, name)
    others = [each for each in _readings(view, name.object) if isinstance(each, NamedNode) and each != column]
    for other in others:
        for join in ((column, KG.joinsWith, other), (other, KG.joinsWith, column)):
            if view.has(*join) or is_rejected(view, join):
                return join
    for other in others:
        if view.has(None, KG.column, column) and view.has(None, KG.column, other):
            return column, KG.joinsWith, other
    remedy = "Name two columns, as in: kg reject a.csv code kg:joinsWith b.csv#column=id"
    raise NotFound(f"the catalog has no join of {written(column)} with {name.object}", remedy)


def lift_rejection(view: GraphView, name: FactName) -> Change:
    statement = named_fact(view, name)
    if not is_rejected(view, statement):
        raise NotFound(f"{written(*statement)} is not rejected", "`kg why` lists the rejected facts of a subject.")
    return Change(remove=[Claim(Origin.PUSHED, rejection_of(statement))])


def _explained(view: GraphView, explainer: Explainer, library: DocumentLibrary, statement: Statement) -> ExplainedFact:
    subject, predicate, value = map(written, statement)
    fact = ExplainedFact(subject=subject, predicate=predicate, object=value, origin=_origin(view, statement))
    if fact.origin == Origin.INFERRED or statement[1] == KG.groupedBecause:
        fact.explanation = explainer.explain(view, statement)
    else:
        fact.explanation = explain_documented(view, statement)
    fact.documents = library.sources_of(statement)
    lines = (written(*statement), *(fact.explanation.evidence if fact.explanation else ()))
    fact.in_words = [with_names(view, line) for line in lines]
    return fact


def _origin(view: GraphView, statement: Statement) -> str:
    graphs = [cast(NamedNode, quad.graph_name) for quad in view.quads(*statement)]
    origins = [origin.shown for graph in graphs if (origin := origin_of(graph))]
    return min(origins or [graph.value for graph in graphs] or [_REJECTED])


def _named(view: GraphView, name: FactName) -> list[Statement]:
    subject, predicate = _subject(view, name), read_term(name.predicate or "", view.mentions)
    rejected = rejected_in(map(statement_in, view.quads(subject, KG.rejected)))
    values = {*view.values(subject, predicate), *(value for _, by, value in rejected if by == predicate)}
    found = sorted(values, key=str)
    if name.object is not None:
        facets = [each for each in found if predicate == KG.facet and _as_pair(view, each) == name.object]
        found = [value for value in (*_readings(view, name.object), *facets) if value in values][:1]
    if not found:
        cause = f"the catalog does not hold {written(subject, predicate)} {name.object or 'with any value'}"
        raise NotFound(cause, "`kg why` with the subject alone lists what is inferred of it.")
    return [(subject, predicate, value) for value in found]


def _as_pair(view: GraphView, facet: Term) -> str | None:
    return f"{view.text(facet, KG.key)}={view.text(facet, KG.value)}" if isinstance(facet, NamedNode) else None


def _readings(view: GraphView, text: str) -> list[Term]:
    readings: list[Term] = []
    with suppress(BadInput):
        readings.append(view.forwarding().node(read_node(text)))
    readings += [canonical(read_literal(text)), Literal(text)]
    with suppress(NotFound, Conflict):
        readings.append(find_dataset(view, text))
    if named := _COLUMN_OF.fullmatch(text):
        with suppress(NotFound):
            readings.append(_subject(view, FactName(subject=named[1], column=named[2])))
    return readings


def _subject(view: GraphView, name: FactName) -> NamedNode:
    node = None
    with suppress(BadInput):
        node = view.forwarding().node(read_node(name.subject))
    if node is None or not view.has(node):
        node = find_dataset(view, name.subject)
    if name.column is None:
        return node
    for column in view.nodes(node, KG.column):
        if view.has(column, RDFS.label, Literal(name.column)):
            return column
    if not view.has(column := iris.column(node, name.column)):
        raise NotFound(f"{name.subject} has no column {name.column!r}", "`kg show` lists its columns.")
    return column
