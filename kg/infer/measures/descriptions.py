"""Makes Datasets of pushed DCAT, schema.org and Croissant descriptions, and ties them to the files they describe."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import cast

from pyoxigraph import Literal, NamedNode

from kg.api.explanation import Explanation
from kg.model.change import Change, Claim, Origin
from kg.model.delta import Delta
from kg.model.graphs import is_stated, origin_in
from kg.rdf.locations import normalise, normalize_iri
from kg.rdf.terms import Statement, Term, short
from kg.rdf.vocabulary import DCAT, DCT, KG, PROV, RDF, RDFS, SCHEMA
from kg.store.graph.restated import is_restated
from kg.store.graph.view import GraphView

_KINDS = frozenset((DCAT.Dataset, DCAT.DatasetSeries, SCHEMA.Dataset))
_DISTRIBUTIONS = (DCAT.distribution, SCHEMA.distribution)
_LOCATIONS = (DCAT.downloadURL, DCAT.accessURL, SCHEMA.contentUrl)
_SINGLE_TEXTS = {
    RDFS.label: (DCT.title, SCHEMA.name),
    DCT.title: (SCHEMA.name,),
    DCT.description: (SCHEMA.description,),
}
_OF_DATASETS = frozenset((*_DISTRIBUTIONS, DCT.title, SCHEMA.name, SCHEMA.description, SCHEMA.keywords))


def adopt_descriptions(view: GraphView, delta: Delta) -> Change:
    """Claim what follows now, and withdraw what followed only before the Delta."""
    if not (affected := _affected(view, delta)):
        return Change()
    now, ever = _Evidence(view, ()), _Evidence(view, delta.removed)
    follows: set[Statement] = set()
    earlier: set[Statement] = set()
    for node in affected:
        follows.update(now.conclusions(node))
        if delta.removed or view.has(node, RDFS.label):
            earlier.update(ever.conclusions(node, every=True))
    lapsed = earlier - follows
    return Change(
        add=[Claim(Origin.MEASURED, fact) for fact in follows], remove=[Claim(Origin.MEASURED, fact) for fact in lapsed]
    )


def explain_description(view: GraphView, statement: Statement) -> Explanation | None:
    evidence, node = _Evidence(view, ()), statement[0]
    if statement not in evidence.conclusions(node):
        return None
    holders = [node, *(each for link in _DISTRIBUTIONS for each in view.nodes(node, link))]
    read = (RDF.type, *_OF_DATASETS, *_LOCATIONS)
    facts = [(holder, link, value) for holder in holders for link in read for value in evidence.values(holder, link)]
    return Explanation(
        rule="descriptions",
        summary="A pushed DCAT or schema.org dataset is a Dataset, and describes the files at its download locations.",
        evidence=sorted(f"{subject} {short(predicate.value)} {value}" for subject, predicate, value in facts),
    )


def _affected(view: GraphView, delta: Delta) -> set[NamedNode]:
    nodes, typed = delta.subjects_with(*_OF_DATASETS), delta.typed(*_KINDS)
    places, crawled = delta.subjects_with(*_LOCATIONS), delta.subjects_with(KG.path)
    untyped = {subject for subject, _, _ in delta.removed_with(RDF.type)}
    nodes = {node for node in nodes | typed if node in untyped or _has_stated_kind(view, node)}
    in_use = [predicate for predicate in _LOCATIONS if crawled and view.has(None, predicate)]
    places.update(place for file in crawled for link in in_use for place in view.subjects(link, file))
    # Rules give an Object the location of its own Dataset, which describes nothing.
    places = {place for place in places if not view.has(place, RDF.type, KG.Object)}
    return nodes | places | {node for place in places for link in _DISTRIBUTIONS for node in view.subjects(link, place)}


def _has_stated_kind(view: GraphView, node: NamedNode) -> bool:
    return any(is_stated(quad) for quad in view.quads(node, RDF.type) if quad.object in _KINDS)


class _Evidence:
    """What was pushed, extracted or concluded, together with some statements that have just gone."""

    def __init__(self, view: GraphView, gone: Iterable[Statement]) -> None:
        self.view = view
        self._said: dict[NamedNode, dict[NamedNode, list[Term]]] = {}
        self._gone: dict[tuple[NamedNode, NamedNode], list[Term]] = defaultdict(list)
        for subject, predicate, value in gone:
            self._gone[subject, predicate].append(value)

    def conclusions(self, node: NamedNode, every: bool = False) -> Iterator[Statement]:
        """`every` gives all that may have been concluded, such as the texts that lose to another in their language."""
        # As an IRI, a location given in text can be found from its file when that is crawled later.
        for place in self.values(node, *_LOCATIONS):
            if isinstance(place, Literal) and (location := _location(self.view, place)):
                yield node, DCAT.downloadURL, location
        kinds = self.values(node, RDF.type)
        if not _KINDS.isdisjoint(kinds):
            # An inferred copy of a pushed type would take its place when it goes, and hide that from the Delta.
            implied = (KG.Dataset, DCAT.Dataset, PROV.Entity)
            yield from ((node, RDF.type, kind) for kind in implied if every or kind not in kinds)
        elif not (every and KG.Dataset in kinds):
            return
        for predicate, sources in _SINGLE_TEXTS.items():
            texts = [text for source in sources for text in sorted(self._texts(node, source), key=str)]
            chosen = texts if every else {text.language: text for text in reversed(texts)}.values()
            yield from ((node, predicate, text) for text in chosen)
        for text in self._texts(node, SCHEMA.keywords):
            words = filter(None, map(str.strip, text.value.split(",")))
            yield from ((node, DCAT.keyword, Literal(word, language=text.language)) for word in words)
        for holder in (node, *self.values(node, *_DISTRIBUTIONS)):
            for place in self.values(holder, *_LOCATIONS) if isinstance(holder, NamedNode) else ():
                if (file := _location(self.view, place)) and file != node and self._is_crawled(file):
                    yield node, KG.describes, file

    def _is_crawled(self, file: NamedNode) -> bool:
        return (file, KG.path) in self._gone or self.view.has(file, KG.path)

    def _texts(self, node: NamedNode, predicate: NamedNode) -> list[Literal]:
        texts = (value for value in self.values(node, predicate) if isinstance(value, Literal))
        return [Literal(text.value, language=text.language) for text in texts]

    def values(self, node: NamedNode, *predicates: NamedNode) -> list[Term]:
        if (said := self._said.get(node)) is None:
            said = self._said[node] = defaultdict(list)
            for quad in self.view.quads(node):
                if is_restated(self.view, quad):
                    continue
                # Rules give every Dataset the DCAT type, so a concluded type would keep itself alive.
                if is_stated(quad) or (origin_in(quad) == Origin.INFERRED and quad.predicate != RDF.type):
                    said[quad.predicate].append(cast(Term, quad.object))
        found = [value for predicate in predicates for value in said.get(predicate, ())]
        return (
            found + [value for each in predicates for value in self._gone.get((node, each), ())]
            if self._gone
            else found
        )


def _location(view: GraphView, place: Term) -> NamedNode | None:
    if isinstance(place, NamedNode):
        return place
    with suppress(ValueError):
        text = place.value.strip()
        return view.forwarding().node(NamedNode(normalise(text) if text.startswith("/") else normalize_iri(text)))
    return None
