"""Builds the Change that adds, changes or removes terms of the glossary."""

import re
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import get_args

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.glossary import NewTerm, TermChange, TermStatus
from kg.ingest.rdf.agents import Agents
from kg.ingest.rdf.pushed import pushed_change, pushed_statements
from kg.model.change import Change, Origin
from kg.model.errors import BadInput, Conflict, NotFound
from kg.model.graphs import DEFAULT_CATALOG, origin_in
from kg.rdf import iris
from kg.rdf.terms import Statement, Term, statement_in
from kg.rdf.vocabulary import KG, RDF, SKOS
from kg.store.graph.glossary import Glossary, name_key, preferred
from kg.store.graph.view import GraphView
from kg.values.amounts import counted
from kg.values.closure import closure

_LONGEST_NAME = 200
_STATUSES: dict[str, TermStatus] = {
    **{status: status for status in get_args(TermStatus)},
    **dict.fromkeys(("proposed", "candidate", "pending", "in review", "under review"), "draft"),
    **dict.fromkeys(("accepted", "active", "certified", "published"), "approved"),
    **dict.fromkeys(("retired", "obsolete", "expired", "inactive"), "deprecated"),
}


class GlossaryEditor:
    """Collects edits of several terms. Reads show the glossary as it was before them."""

    def __init__(self, view: GraphView) -> None:
        self.view, self.glossary = view, Glossary(view)
        self.created: dict[NamedNode, str] = {}
        """The new terms, with their labels."""
        self.changed: set[NamedNode] = set()
        self._agents = Agents(view)
        self._add: list[Statement] = []
        self._remove: list[Statement] = []
        self._broader: dict[NamedNode, list[NamedNode]] = {}

    def add(self, term: NewTerm) -> NamedNode:
        self._refuse_taken(term.label, None)
        node = self.create(term.label)
        self.describe(node, term.definition, term.owner, term.status)
        self.set_synonyms(node, term.synonyms)
        self.set_broader(node, map(self.glossary.require, term.broader))
        return node

    def change(self, name: str, change: TermChange) -> NamedNode:
        node = self.glossary.require(name)
        if change.label is not None:
            self._refuse_taken(change.label, node)
            self._set_text(node, SKOS.prefLabel, _name(change.label))
        self.describe(node, change.definition, change.owner, change.status)
        held = {name_key(each.value): each.value for each in self.view.values(node, SKOS.altLabel)}
        above = self.glossary.broader(node)
        below = {
            text: next((n for n in above if n.value == text), None) or self.glossary.require(text)
            for text in change.remove_broader
        }
        absent = [f"synonym {each!r}" for each in change.remove_synonyms if name_key(each) not in held]
        if absent := absent + [f"broader term {text!r}" for text, each in below.items() if each not in above]:
            raise NotFound(f"{self.glossary.labels[node]!r} has no {absent[0]}", "`kg glossary show` lists them.")
        if change.synonyms or change.remove_synonyms:
            dropped = set(map(name_key, change.remove_synonyms))
            self.set_synonyms(node, [*(held[key] for key in held if key not in dropped), *change.synonyms])
        if change.broader or change.remove_broader:
            kept = [each for each in above if each not in below.values()]
            self.set_broader(node, [*kept, *map(self.glossary.require, change.broader)])
        return node

    def remove(self, name: str, force: bool) -> None:
        """Remove a term with the links to it. Only `force` takes it off what carries it."""
        node = self.glossary.require(name)
        links = [statement_in(quad) for quad in self.view.quads(None, None, node) if origin_in(quad) == Origin.PUSHED]
        if (tags := sum(link == KG.term for _, link, _ in links)) and not force:
            cause = f"{self.glossary.labels[node]!r} is in use, as {counted(tags, 'tag')}"
            raise Conflict(cause, "Give it the status deprecated, or use --force to remove those tags too.")
        self._remove += [*pushed_statements(self.view, node), *links]

    def create(self, label: str) -> NamedNode:
        """Add a term under an IRI made from its label, which it keeps if it is renamed."""
        label, caller = _name(label), self.view.caller
        slug = "-".join(re.findall(r"\w+", name_key(label))) or "term"
        # A clash with the IRI of a term that the writer cannot read would tell of that term.
        home = () if caller.may_write(DEFAULT_CATALOG) else sorted(caller.writes)[:1]
        nodes = (iris.named("glossary", *home, slug if n == 1 else f"{slug}-{n}") for n in count(1))
        node = next(each for each in nodes if each not in self.created and not self.view.mentions(each))
        self.created[node] = label
        self._add += [(node, RDF.type, SKOS.Concept), (node, SKOS.prefLabel, Literal(label))]
        return node

    def describe(self, node: NamedNode, definition: str | None, owner: str | None, status: str | None) -> None:
        """Set those that are given. An empty text clears one."""
        if definition is not None:
            self._set_text(node, SKOS.definition, definition.strip())
        if owner is not None:
            self.put(node, KG.owner, [self._agents.named(owner)] if owner.strip() else [])
        if status is not None:
            self.put(node, KG.termStatus, [Literal(_status(status))] if status.strip() else [])

    def set_synonyms(self, node: NamedNode, names: Iterable[str]) -> None:
        """Make these the synonyms. One that is there already keeps its language."""
        label = self.created.get(node) or self.glossary.labels[node]
        wanted = {name_key(name): _name(name) for name in names}
        kept = [
            each for each in self.view.values(node, SKOS.altLabel) if wanted.get(name_key(each.value)) == each.value
        ]
        known = {name_key(label), *(name_key(each.value) for each in kept)}
        self.put(node, SKOS.altLabel, [*kept, *(Literal(wanted[key]) for key in wanted if key not in known)])

    def set_broader(self, node: NamedNode, broader: Iterable[NamedNode]) -> None:
        self._broader[node] = list(dict.fromkeys(broader))
        self.put(node, SKOS.broader, self._broader[node])
        for other in self.view.subjects(SKOS.narrower, node):
            self._remove += pushed_statements(self.view, other, SKOS.narrower, node)

    def put(self, node: NamedNode, predicate: NamedNode, values: Iterable[Term]) -> None:
        """Make these the pushed values of a property."""
        old, new = set(pushed_statements(self.view, node, predicate)), {(node, predicate, each) for each in values}
        self._add += new - old
        self._remove += old - new
        if old != new:
            self.changed.add(node)

    def state(self, statements: Iterable[Statement]) -> None:
        self._add += statements

    def finish(self, places: Mapping[NamedNode, str] | None = None) -> Change:
        """Build the Change. `places` say where in a file each term stands."""
        self._refuse_cycle(places or {})
        add, remove = self._add + self._agents.add, self._remove + self._agents.remove
        return pushed_change(self.view, [Quad(*each) for each in add], [Quad(*each) for each in remove])

    def _set_text(self, node: NamedNode, predicate: NamedNode, text: str) -> None:
        """Replace the text that is shown, and keep those in other languages. An empty one clears them all."""
        held = [each for each in self.view.values(node, predicate) if isinstance(each, Literal)]
        language = shown.language if (shown := preferred(held)) else None
        others = [each for each in held if each.language != language]
        self.put(node, predicate, [*others, Literal(text, language=language)] if text else [])

    def _refuse_taken(self, label: str, node: NamedNode | None) -> None:
        if others := [each for each in self.glossary.labelled(label) if each != node]:
            cause = f"the glossary already has the term {self.glossary.labels[others[0]]!r}"
            raise Conflict(cause, "Change it with `kg glossary change`, or choose another label.")

    def _refuse_cycle(self, places: Mapping[NamedNode, str]) -> None:
        def above(node: NamedNode) -> list[NamedNode]:
            return self._broader[node] if node in self._broader else self.glossary.broader(node)

        try:
            TopologicalSorter({node: above(node) for node in closure(self._broader, above)}).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            place = next((f"{places[node]}: " for node in cycle if node in places), "")
            chain = " < ".join(self.created.get(node) or self.glossary.label(node) for node in cycle[:20])
            raise BadInput(f"{place}a term would be broader than itself: {chain}", "Drop one of these links.") from None


def _name(text: str) -> str:
    if not 0 < len(name := " ".join(text.split())) <= _LONGEST_NAME:
        cause = f"the name {name[:40]!r}... is too long" if name else "a name is empty"
        raise BadInput(cause, f"Give a label or a synonym 1 to {_LONGEST_NAME} characters.")
    return name


def _status(text: str) -> TermStatus:
    if status := _STATUSES.get(name_key(text).rstrip(".")):
        return status
    raise BadInput(f"{text[:40]!r} is no status", f"Use one of {', '.join(get_args(TermStatus))}.")
