"""The few best links of each Dataset, as facts."""

from datetime import UTC, datetime

from pyoxigraph import Literal, NamedNode

from kg.infer.measures.similarity.index import Entry, Index, Match, ensure_index, reindex
from kg.infer.measures.similarity.measure import DATASET_METRIC, SCHEMA_METRIC
from kg.model.change import Change, Claim, Origin
from kg.rdf import iris
from kg.rdf.terms import Statement, moment
from kg.rdf.vocabulary import DCT, KG, RDF, XSD
from kg.store.graph.view import GraphView

LINKS_KEPT = 2
LEAST_SCORE = 0.2
LEAST_SCHEMA_SCORE = 0.3
_WORTH_REPLACING = 0.05
_FIGURES = frozenset({RDF.type, KG.target, KG.score, KG.metric, DCT.created})
_KINDS = {KG.similarTo: ("similar", DATASET_METRIC), KG.similarSchema: ("schema", SCHEMA_METRIC)}


def link_of(subject: NamedNode, predicate: NamedNode, target: NamedNode) -> NamedNode:
    return iris.link(subject, _KINDS[predicate][0], target)


def relink(view: GraphView, changed: set[NamedNode], judged: set[NamedNode], ended: set[NamedNode]) -> Change:
    """`changed` Datasets have new evidence, `judged` ones a new rejection, and `ended` Schemas are current no more."""
    if not ensure_index(view.store):
        reindex(view, changed)
    linker = _Linker(view)
    for schema in ended:
        linker.restate(schema, KG.similarSchema, [])
    sources = {iris.owner_of(source) for schema in ended for source in view.subjects(KG.similarSchema, schema)}
    for dataset in changed | judged:
        sources.update(view.subjects(KG.similarTo, dataset), view.subjects(KG.duplicateOf, dataset))
        for schema in linker.schemas(dataset):
            sources.update(map(iris.owner_of, view.subjects(KG.similarSchema, schema)))
    done = changed | judged | sources
    targets = linker.link(done)
    # An older Dataset learns of a newcomer that beats what it has.
    linker.link({target for target, score in targets.items() if target not in done and linker.gains(target, score)})
    return linker.change


class _Linker:
    def __init__(self, view: GraphView) -> None:
        self._view = view
        self._index = Index(view, fresh=False)
        self._now = moment(datetime.now(UTC).replace(microsecond=0))
        self._schemas: dict[NamedNode, list[NamedNode]] = {}
        self._suitors: dict[NamedNode, list[Entry]] = {}
        self._stored: dict[NamedNode, dict[NamedNode, NamedNode]] = {}
        self.change = Change()

    def schemas(self, dataset: NamedNode) -> list[NamedNode]:
        if dataset not in self._schemas:
            versions = self._view.nodes(dataset, KG.current)
            self._schemas[dataset] = [each for version in versions for each in self._view.nodes(version, KG.schema)][:1]
        return self._schemas[dataset]

    def link(self, datasets: set[NamedNode]) -> dict[NamedNode, float]:
        """Restate the links of some Datasets, and return the best score with which each target was chosen."""
        entries, chosen = self._index.named(datasets), dict[NamedNode, float]()
        for dataset in datasets:
            entry = entries.get(dataset)
            matches = self._matches(entry) if entry else []
            best = [(other.dataset, like.score) for other, like in matches[:LINKS_KEPT] if like.score >= LEAST_SCORE]
            self.restate(dataset, KG.similarTo, best)
            for schema in self.schemas(dataset):
                self.restate(schema, KG.similarSchema, self._best_schema(schema, matches))
            self._restate_duplicate(dataset, self._index.twins(entry, 4)[:1] if entry else [])
            for target, score in best if entry else ():
                chosen[target] = max(score, chosen.get(target, 0))
                if entry and len(suitors := self._suitors.setdefault(target, [])) < 2 * LINKS_KEPT:
                    suitors.append(entry)
        return chosen

    def gains(self, dataset: NamedNode, score: float) -> bool:
        links = self._links(dataset)
        scores = [float(each.value) for link in links for each in self._view.values(link, KG.score)]
        return len(scores) < LINKS_KEPT or score > min(scores) + _WORTH_REPLACING

    def restate(self, subject: NamedNode, predicate: NamedNode, targets: list[tuple[NamedNode, float]]) -> None:
        """Make these the subject's inferred links. One whose score stands keeps its date."""
        had: set[Statement] = set()
        dated = {}
        for link, target in self._links(subject).items():
            own = self._view.describe(link, Origin.INFERRED)
            had |= {(link, p, value) for p, values in own.items() if p in _FIGURES for value in values}
            had |= {(subject, predicate, target), (subject, KG.similarityLink, link)}
            dated[link, own.one(KG.score)] = own.one(DCT.created)
        wanted: set[Statement] = set()
        for target, score in targets:
            link, figure = link_of(subject, predicate, target), Literal(f"{score:g}", datatype=XSD.decimal)
            wanted |= {
                (subject, predicate, target),
                (subject, KG.similarityLink, link),
                (link, RDF.type, KG.SimilarityLink),
                (link, KG.target, target),
                (link, KG.score, figure),
                (link, KG.metric, Literal(_KINDS[predicate][1])),
                (link, DCT.created, dated.get((link, figure)) or self._now),
            }
        self._replace(had, wanted)

    def _matches(self, entry: Entry) -> list[Match]:
        """The probes read only the newest Datasets, so the present targets and those that chose it compete too."""
        matches = self._index.near(entry)
        present = self._links(entry.dataset).values()
        known = [*self._suitors.get(entry.dataset, ()), *(self._index.named(present).values() if present else ())]
        seen = {match.entry.number for match in matches}
        if others := {other.number: other for other in known if other.number not in seen}:
            matches += self._index.matches(entry, list(others.values()))
        return sorted(matches, key=lambda match: (-match.likeness.score, abs(match.entry.number - entry.number)))

    def _best_schema(self, schema: NamedNode, matches: list[Match]) -> list[tuple[NamedNode, float]]:
        for other, likeness in sorted(matches, key=lambda match: -match.likeness.schema):
            for target in self.schemas(other.dataset) if likeness.schema >= LEAST_SCHEMA_SCORE else ():
                if not self._index.is_refused(schema, KG.similarSchema, target):
                    return [(target, likeness.schema)]
        return []

    def _restate_duplicate(self, dataset: NamedNode, twins: list[Entry]) -> None:
        """Copies form a chain, so that deleting one disturbs two others rather than all."""
        wanted: set[Statement] = {(dataset, KG.duplicateOf, twin.dataset) for twin in twins}
        had: set[Statement] = {(dataset, KG.duplicateOf, twin) for twin in self._view.nodes(dataset, KG.duplicateOf)}
        # A statement that a person pushed too is claimed again, so that it outlives their claim.
        self._replace(had - wanted, wanted)

    def _links(self, subject: NamedNode) -> dict[NamedNode, NamedNode]:
        if subject not in self._stored:
            links = self._view.nodes(subject, KG.similarityLink)
            self._stored[subject] = {link: target for link in links if (target := iris.link_target(link))}
        return self._stored[subject]

    def _replace(self, had: set[Statement], wanted: set[Statement]) -> None:
        self.change.add += [Claim(Origin.INFERRED, statement) for statement in wanted - had]
        self.change.remove += [Claim(Origin.INFERRED, statement) for statement in had - wanted]
