"""Writes the few best scores of each Dataset as evidence, for the rules on similarity and duplicates."""

from datetime import UTC, datetime

from pyoxigraph import Literal, NamedNode

from kg.index.indexes import Indexes
from kg.infer.measures.links import measured_links
from kg.infer.measures.similarity.features import DATASET_METRIC, SCHEMA_METRIC, compare
from kg.infer.measures.similarity.search import Columns, IndexedDataset, SimilarityMatch, SimilaritySearch
from kg.model.change import Change, Origin
from kg.rdf import iris
from kg.rdf.terms import Statement, decimal, moment
from kg.rdf.vocabulary import DCT, KG, RDF
from kg.store.graph.view import GraphView

LINKS_KEPT = 2
_LEAST_SCORE, _LEAST_SCHEMA_SCORE = 0.1, 0.15
"""Half of what the built-in rules ask, so that lowering a threshold has an effect."""
_WORTH_REPLACING = 0.05
_KINDS = {KG.similarTo: ("similar", Literal(DATASET_METRIC)), KG.similarSchema: ("schema", Literal(SCHEMA_METRIC))}


def link_of(subject: NamedNode, predicate: NamedNode, target: NamedNode) -> NamedNode:
    return iris.link(subject, _KINDS[predicate][0], target)


def relink(view: GraphView, indexes: Indexes, changed: set[NamedNode], ended: set[NamedNode]) -> Change:
    """Measure some Datasets again, and those that link to them. `ended` Schemas are current no more."""
    linker = _Linker(view, indexes)
    for schema in ended:
        linker.restate(schema, KG.similarSchema, [])
    targets = {*ended, *changed, *(schema for dataset in changed for schema in linker.schemas(dataset))}
    links = (link for target in targets for link in view.subjects(KG.target, target))
    done = changed | {iris.owner_of(link) for link in links if view.has(link, RDF.type, KG.SimilarityLink)}
    done.update(source for dataset in changed for source in view.subjects(KG.checksumMatch, dataset))
    chosen = linker.link(done)
    # An older Dataset learns of a newcomer that beats what it has.
    linker.link({target for target, score in chosen.items() if target not in done and linker.gains(target, score)})
    return linker.change


class _Linker:
    def __init__(self, view: GraphView, indexes: Indexes) -> None:
        self._view = view
        self._search = SimilaritySearch(view, indexes.similarity, fresh=False)
        self._contents = indexes.contents if indexes.contents.has_unread() else None
        self._now = moment(datetime.now(UTC).replace(microsecond=0))
        self._schemas: dict[NamedNode, list[NamedNode]] = {}
        self._reverse_neighbours: dict[NamedNode, list[IndexedDataset]] = {}
        self.change = Change()

    def schemas(self, dataset: NamedNode) -> list[NamedNode]:
        if dataset not in self._schemas:
            versions = self._view.nodes(dataset, KG.current)
            self._schemas[dataset] = [each for version in versions for each in self._view.nodes(version, KG.schema)][:1]
        return self._schemas[dataset]

    def link(self, datasets: set[NamedNode]) -> dict[NamedNode, float]:
        """Restate the links of some Datasets, and return the best score with which each target was chosen."""
        entries, chosen = self._search.named(datasets), dict[NamedNode, float]()
        for dataset in sorted(datasets, key=str):
            entry = entries.get(dataset)
            matches = self._matches(entry) if entry else []
            best = self._best(entry, matches) if entry else []
            self.restate(dataset, KG.similarTo, best)
            for schema in self.schemas(dataset):
                self.restate(schema, KG.similarSchema, self._best_schema(schema, matches))
            # Copies form a chain, so that deleting one disturbs two others rather than all.
            copies = self._search.duplicates(entry, 4)[:1] if entry else []
            had = set(self._view.claimed(Origin.MEASURED, dataset, KG.checksumMatch))
            self.change.replace(Origin.MEASURED, had, {(dataset, KG.checksumMatch, each.dataset) for each in copies})
            for target, score in best:
                chosen[target] = max(score, chosen.get(target, 0))
                if entry and len(choosers := self._reverse_neighbours.setdefault(target, [])) < 2 * LINKS_KEPT:
                    choosers.append(entry)
        return chosen

    def gains(self, dataset: NamedNode, score: float) -> bool:
        scores = self._scores(dataset).values()
        return len(scores) < LINKS_KEPT or score > min(scores) + _WORTH_REPLACING

    def restate(self, subject: NamedNode, predicate: NamedNode, targets: list[tuple[NamedNode, float]]) -> None:
        """Make these the subject's measured links. One whose score stands keeps its date."""
        had, wanted = measured_links(self._view, subject, KG.similarityLink), set[Statement]()
        dates = {link: date for link, by, date in had if by == DCT.created}
        for target, score in targets:
            link, figure = link_of(subject, predicate, target), decimal(score)
            wanted |= {
                (subject, KG.similarityLink, link),
                (link, RDF.type, KG.SimilarityLink),
                (link, KG.target, target),
                (link, KG.score, figure),
                (link, KG.metric, _KINDS[predicate][1]),
                (link, DCT.created, dates.get(link, self._now) if (link, KG.score, figure) in had else self._now),
            }
        self.change.replace(Origin.MEASURED, had, wanted)

    def _matches(self, entry: IndexedDataset) -> list[SimilarityMatch]:
        """The probes read only the newest Datasets, so the present targets and those that chose it compete too."""
        matches, present = self._search.near(entry), self._scores(entry.dataset)
        known = [
            *self._reverse_neighbours.get(entry.dataset, ()),
            *(self._search.named(present).values() if present else ()),
        ]
        seen = {match.entry.number for match in matches}
        if others := {other.number: other for other in known if other.number not in seen}:
            matches += self._search.matches(entry, list(others.values()))
        return sorted(matches, key=lambda match: (-match.likeness.score, abs(match.entry.number - entry.number)))

    def _best(self, entry: IndexedDataset, matches: list[SimilarityMatch]) -> list[tuple[NamedNode, float]]:
        scores = [(other.dataset, likeness.score) for other, likeness in matches]
        if self._contents:
            # Without the values of both a score would be too low, so a restored store keeps the one that it has.
            stored, unread = self._scores(entry.dataset), self._is_unread(entry)
            kept = {other.dataset for other, _ in matches if unread or self._is_unread(other)}
            scores = [(other, stored.get(other, 0) if other in kept else score) for other, score in scores]
            scores.sort(key=lambda pair: -pair[1])
        return [pair for pair in scores[:LINKS_KEPT] if pair[1] >= _LEAST_SCORE]

    def _is_unread(self, entry: IndexedDataset) -> bool:
        version = entry.signature.version
        return bool(self._contents and version and self._contents.is_unread(NamedNode(version)))

    def _best_schema(self, schema: NamedNode, matches: list[SimilarityMatch]) -> list[tuple[NamedNode, float]]:
        for other, likeness in sorted(matches, key=lambda match: -match.likeness.schema):
            for target in self.schemas(other.dataset) if likeness.schema >= _LEAST_SCHEMA_SCORE else ():
                if not self._search.is_refused(schema, KG.similarSchema, target):
                    return [(target, likeness.schema)]
        return []

    def _scores(self, dataset: NamedNode) -> dict[NamedNode, float]:
        """Return the measured score of each present link, by its target."""
        links = [(link, iris.link_target(link)) for link in self._view.nodes(dataset, KG.similarityLink)]
        figures = ((target, self._view.claimed(Origin.MEASURED, link, KG.score)) for link, target in links)
        return {target: float(scores[0][2].value) for target, scores in figures if target and scores}


def similarity_evidence(
    view: GraphView, indexes: Indexes, subject: NamedNode, predicate: NamedNode, target: NamedNode
) -> list[str]:
    ends = [iris.owner_of(subject), iris.owner_of(target)]
    entries = SimilaritySearch(view, indexes.similarity).named(ends)
    if len(entries) < 2:
        return []
    one, other = (entries[end] for end in ends)
    if predicate == KG.duplicateOf:
        checksum = one.signature.checksum
        is_same = checksum is not None and checksum == other.signature.checksum
        return [f"{end.value} has the checksum {checksum}" for end in ends if is_same]
    link = view.describe(link_of(subject, predicate, target))
    if link.one(KG.score) is None:
        return []
    now = compare(one.vector, [other.vector])[0]
    mine, theirs = (Columns(view, indexes.contents, end) for end in ends)
    aligned = mine.align(theirs)
    same = [repr(each.column) for each in aligned if each.column == each.other_column]
    return [
        f"the score was {link.text(KG.score)} at {link.text(DCT.created)}",
        f"the schemas now score {now.schema}" + (f" and the values {now.values}" if predicate == KG.similarTo else ""),
        *([f"both have the columns {', '.join(same)}"] if same else []),
        *(
            f"column {each.column!r} aligns with {each.other_column!r} ({each.score})"
            for each in aligned
            if each.column != each.other_column
        ),
    ]
