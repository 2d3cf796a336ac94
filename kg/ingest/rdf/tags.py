"""Sets and removes descriptions, keywords, facets, terms, owners and other notes, for those who write no RDF."""

import difflib
import re
from collections.abc import Iterator
from itertools import chain
from typing import cast

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.writes import NoteEdit, Tags
from kg.infer.rejections import personal_mark
from kg.ingest.rdf.agents import Agents
from kg.ingest.rdf.expectations import check_expected
from kg.ingest.rdf.pushed import pushed_change, pushed_statements
from kg.ingest.rdf.stewardship import stewardship_additions, stewardship_removals, unreadable_successors
from kg.model.change import Change, Claim, Origin
from kg.model.errors import BadInput, Conflict, NotFound
from kg.model.graphs import is_stated, origin_in
from kg.model.notation import iri, read_term, written
from kg.rdf import iris
from kg.rdf.locations import normalize_iri
from kg.rdf.terms import Statement, Term, statement_in
from kg.rdf.vocabulary import DCAT, DCT, KG, PREFIXES, RDF, RDFS
from kg.store.graph.glossary import Glossary
from kg.store.graph.tables import present_place
from kg.store.graph.view import GraphView


def tag_change(view: GraphView, entity: NamedNode, tags: Tags, warnings: list[str]) -> Change:
    """Build the Change that sets and removes tags. A removal that finds nothing pushed adds to `warnings`."""
    if tags.column is not None:
        entity = find_column(view, entity, tags.column)
    check_expected(view, entity, tags)
    tagger = Tagger(view, warnings)
    tagger.tag(entity, tags)
    return tagger.change()


class Tagger:
    """Collects edits of the notes of several entities for one Change. A successor must be given by its IRI."""

    def __init__(self, view: GraphView, warnings: list[str]) -> None:
        self._view, self._warnings, self._agents = view, warnings, Agents(view)
        self._add: list[Statement] = []
        self._remove: list[Statement] = []
        self._unreadable: list[Statement] = []

    def tag(self, entity: NamedNode, tags: NoteEdit) -> None:
        view, warnings = self._view, self._warnings
        self._remove += [statement for key in tags.facets for statement in pushed_facet(view, entity, key)]
        self._unreadable += (unreadable := unreadable_successors(view, entity, tags))
        for what, statements in chain(_removals(view, entity, tags), stewardship_removals(view, entity, tags)):
            self._remove += statements
            if not statements and not (unreadable and what == "successor"):
                warnings.append(f"{entity} has no pushed {what} to remove")
        add = [*_additions(view, entity, tags), *stewardship_additions(view, self._agents, entity, tags, warnings)]
        for _, predicate, term in add:
            is_term = predicate == KG.term and isinstance(term, NamedNode)
            if is_term and view.has(node := cast(NamedNode, term), KG.termStatus, Literal("deprecated")):
                warnings.append(f"the term {view.label(node)!r} is deprecated")
        if (place := present_place(view, named := iris.owner_of(entity))) != named:
            warnings.append(f"{named} has moved to {place}, which this edit does not reach; tag that too")
        self._add += add
        self._remove += _contradicted(view, entity, tags, warnings)

    def change(self) -> Change:
        add, remove = self._add + self._agents.add, self._remove + self._agents.remove + self._unreadable
        change = pushed_change(self._view, [Quad(*each) for each in add], [Quad(*each) for each in remove])
        change.remove += [Claim(Origin.PUSHED, each) for each in self._unreadable]  # the view does not find them
        change.warnings += self._agents.warnings.values()
        return change


def _contradicted(view: GraphView, column: NamedNode, tags: NoteEdit, warnings: list[str]) -> list[Statement]:
    """Return the pushed Domain that a new mark overrules, or the mark that a new Domain does."""

    def is_personal(domain: Term) -> bool:
        return isinstance(domain, NamedNode) and view.has(domain, KG.personal, Literal(True))

    if tags.domain is not None:
        personal = is_personal(_domain(view, tags.domain))
        if tags.personal not in (None, personal):
            raise BadInput(f"the domain {tags.domain} is {'' if personal else 'not '}personal", "Give it or the mark.")
        return _mark(view, column) if tags.personal is None and personal_mark(view, column) != personal else []
    if tags.personal is None:
        return []
    stated = [quad for quad in view.quads(column, KG.domain) if is_stated(quad)]
    against = [quad for quad in stated if is_personal(statement_in(quad)[2]) != tags.personal]
    for quad in against:
        if origin_in(quad) == Origin.PUSHED:
            warnings.append(f"the mark replaces its pushed domain {written(statement_in(quad)[2])}")
        elif not tags.personal:
            raise Conflict(f"the graph {quad.graph_name} gives it a personal domain", "Take that back first.")
    return [statement_in(quad) for quad in against]


def _mark(view: GraphView, column: NamedNode) -> list[Statement]:
    return [*pushed_statements(view, column, KG.personal), *pushed_statements(view, column, KG.markedBy)]


def _additions(view: GraphView, entity: NamedNode, tags: NoteEdit) -> Iterator[Statement]:
    if (
        any(not text.strip() for text in (*tags.keywords, *tags.facets, tags.description or "."))
        or tags.description == ""
    ):
        raise BadInput("a keyword, a description or a facet's key is empty", "Give it some text, or remove it instead.")
    if tags.description is not None:
        yield entity, DCT.description, Literal(tags.description)
    if tags.domain is not None:
        if not view.has(entity, RDF.type, KG.Attribute):
            raise BadInput(f"only a column has a domain, and {entity} is none", "Name the column as well.")
        yield entity, KG.domain, _domain(view, tags.domain)
    if tags.personal is not None:
        if not view.has(entity, RDF.type, KG.Attribute) and iris.column_name(entity) is None:
            raise BadInput(f"only a column is marked as personal or not, and {entity} is none", "Name the column too.")
        yield from ((entity, KG.personal, Literal(tags.personal)), (entity, KG.markedBy, Literal(view.caller.name)))
    yield from ((entity, DCAT.keyword, Literal(keyword)) for keyword in tags.keywords)
    yield from ((entity, KG.term, find_term(view, term)) for term in tags.terms)
    for key, value in tags.facets.items():
        yield from facet_statements(entity, key, value)


def facet_statements(entity: NamedNode, key: str, value: str | float) -> Iterator[Statement]:
    facet = iris.within(entity, "facet", key)
    yield entity, KG.facet, facet
    yield from ((facet, RDF.type, KG.Facet), (facet, KG.key, Literal(key)), (facet, KG.value, Literal(value)))


def _removals(view: GraphView, entity: NamedNode, tags: NoteEdit) -> Iterator[tuple[str, list[Statement]]]:
    if tags.remove_description:
        yield "description", pushed_statements(view, entity, DCT.description)
    if tags.remove_domain:
        yield "domain", pushed_statements(view, entity, KG.domain)
    if tags.remove_personal:
        yield "personal mark", _mark(view, entity)
    for keyword in tags.remove_keywords:
        in_any_language = [s for s in pushed_statements(view, entity, DCAT.keyword) if s[2].value == keyword]
        yield f"keyword {keyword!r}", in_any_language
    for term in tags.remove_terms:
        yield f"term {term}", _pushed_term(view, entity, term)
    for key in tags.remove_facets:
        yield f"facet {key!r}", pushed_facet(view, entity, key)


def pushed_facet(view: GraphView, entity: NamedNode, key: str) -> list[Statement]:
    """Return what was pushed of the entity's facets with a key. A facet that others share is only unlinked."""
    statements = []
    for facet in view.nodes(entity, KG.facet):
        if any(value.value == key for value in view.values(facet, KG.key)):
            statements += pushed_statements(view, entity, KG.facet, facet)
            if all(quad.subject == entity for quad in view.quads(None, None, facet)):
                statements += pushed_statements(view, facet)
    return statements


def find_column(view: GraphView, dataset: NamedNode, name: str) -> NamedNode:
    columns = {label.value: node for node in view.nodes(dataset, KG.column) for label in view.values(node, RDFS.label)}
    # A column that has left the file keeps its notes, which may still be changed.
    if view.has(lasting := iris.column(dataset, name)):
        return lasting
    if name not in columns:
        raise NotFound(f"{dataset} has no column {name!r}", _suggestion(name, list(columns), "`kg show` lists them."))
    return columns[name]


def _domain(view: GraphView, name: str) -> NamedNode:
    if ":" in name:
        return _node(view, name)
    known = {re.split("[/#:]", node.value)[-1]: node for node in view.subjects(RDF.type, KG.Domain)}
    for local, node in known.items():
        if name.casefold() in {local.casefold(), *(label.value.casefold() for label in view.values(node, RDFS.label))}:
            return node
    raise NotFound(f"no domain is called {name!r}", _suggestion(name, list(known), "Give its name or its IRI."))


def find_term(view: GraphView, text: str) -> NamedNode:
    if ":" not in text:
        remedy = "Give an IRI or a name such as dbo:City, or add it to the glossary; `kg glossary add` does so."
        return Glossary(view).require(text, remedy)
    return Glossary(view).typed(text) or _node(view, text)


def _node(view: GraphView, text: str) -> NamedNode:
    bare = text.removeprefix("<").removesuffix(">")
    return iri(normalize_iri(read_term(bare if bare.partition(":")[0] in PREFIXES else text, view.has).value))


def _pushed_term(view: GraphView, entity: NamedNode, text: str) -> list[Statement]:
    """Return the statements that give a term: as it is spelt, which a document may have done, or as it expands."""
    spelt = [each for each in pushed_statements(view, entity, KG.term) if each[2].value == text.strip("<>")]
    return spelt or pushed_statements(view, entity, KG.term, find_term(view, text))


def _suggestion(name: str, known: list[str], otherwise: str) -> str:
    close = difflib.get_close_matches(name, known, 1)
    return f"Did you mean {close[0]!r}?" if close else otherwise
