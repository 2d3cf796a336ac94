"""Finds the Datasets that are like one, without looking at them all, and aligns their columns."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from pyoxigraph import NamedNode

from kg.api.related import Alignment
from kg.index.similarity import Signature, SimilarityIndex
from kg.infer.measures.similarity.features import (
    SHIFT,
    Attribute,
    Channel,
    Idf,
    Score,
    Vector,
    compare,
    content_of,
    name_features,
)
from kg.infer.measures.versions.changes import is_measured
from kg.infer.rejections import is_rejected
from kg.rdf.vocabulary import KG, XSD
from kg.store.catalogs.resolver import CatalogResolver
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.values.term_hashes import unpacked

_SAMPLE = 1024
_PROBES = {Channel.ATTRIBUTES: 2, Channel.WORDS: 2, Channel.VALUES: 4}
_POSTINGS = 100_000
_LEAST = 0.3
_COMMONPLACE = 50
"""What more columns of one table than this have in common cannot tell them apart."""
_TRUST = {"name": 1.0, "words": 0.85, "domain": 0.6, "text": 0.95, "other values": 0.5}
_COMMON = frozenset({"words", "other values"})
"""Unrelated columns share a word such as `name`, or a few numbers, so a part in common counts for less."""


class IndexedDataset(NamedTuple):
    number: int
    dataset: NamedNode
    signature: Signature
    vector: Vector


class SimilarityMatch(NamedTuple):
    entry: IndexedDataset
    likeness: Score


class _Sample:
    """Tells how common features are. Each Catalog is weighed apart, or a score would tell what a hidden one holds."""

    def __init__(self, index: SimilarityIndex, catalogs: CatalogResolver) -> None:
        self.changes, self.directories, drawn = index.changes, catalogs.directories, index.sample(_SAMPLE)
        self.whole, self._members = Idf(list(drawn.values())), defaultdict[str, list[bytes]](list)
        self._idfs = dict[str, Idf]()
        for name, features in drawn.items() if self.directories else ():
            self._members[catalogs.of(NamedNode(name))].append(features)

    def vector(self, features: bytes, catalog: str) -> Vector:
        if not self.directories:
            return self.whole.vector(features)
        if catalog not in self._idfs:
            self._idfs[catalog] = Idf(self._members[catalog])
        own = self._idfs[catalog].vector(features)
        return own._replace(counts=self.whole.counts(own.features))  # they only choose the candidates


_samples: WeakKeyDictionary[SimilarityIndex, _Sample] = WeakKeyDictionary()


class SimilaritySearch:
    """The index as one view may see it, for one commit or request: it remembers what it has read."""

    def __init__(self, view: GraphView, index: SimilarityIndex, *, fresh: bool = True) -> None:
        """Unless `fresh`, rarity is sampled again only when a good part of the sample may have changed."""
        self._view = view
        self._signatures = index
        self._catalogs, sample = view.catalogs(), _samples.get(index)
        if (
            sample is None
            or index.changes - sample.changes > (0 if fresh else sample.whole.size // 2)
            or sample.directories != self._catalogs.directories
        ):
            sample = _samples[index] = _Sample(index, self._catalogs)
        self._sample = sample
        self._entries: dict[int, IndexedDataset | None] = {}
        self._holders: dict[tuple[int, int], list[int]] = {}
        self._rejections = view.has(None, KG.rejected)

    def named(self, datasets: Iterable[NamedNode]) -> dict[NamedNode, IndexedDataset]:
        found = self._signatures.named(dataset.value for dataset in datasets)
        entries = (self._admit(number, signature) for number, signature in found.items())
        return {entry.dataset: entry for entry in entries if entry}

    def with_signature(self, entry: IndexedDataset, signature: Signature) -> IndexedDataset:
        """Give an older copy the features that the index leaves out."""
        return entry._replace(signature=signature, vector=self._vector(signature))

    def duplicates(self, entry: IndexedDataset, limit: int) -> list[IndexedDataset]:
        """Find Datasets with the same bytes, of which `limit` are read on either side. -1 is no limit."""
        checksum = entry.signature.checksum
        found = self._numbered(self._signatures.duplicates(entry.number, checksum, limit)) if checksum else []
        return [copy for copy in found if not self.is_refused(entry.dataset, KG.duplicateOf, copy.dataset)]

    def near(
        self, entry: IndexedDataset, depth: int = 12, width: int = 6, without: Collection[int] = ()
    ) -> list[SimilarityMatch]:
        """Find matches at a fixed cost: the `width` commonest among the `depth` newest holders of a few features."""
        votes: Counter[int] = Counter()
        for term in self._probes(entry):
            if (term, depth) not in self._holders:
                self._holders[term, depth] = self._signatures.holders(term, depth)
            holders = self._holders[term, depth]
            # A list that was not cut short is of a rare feature, and says more.
            votes.update(holders * 3 if len(holders) < depth else holders)
        best = [number for number, _ in votes.most_common() if number != entry.number and number not in without]
        return self.matches(entry, self._numbered(best[:width]))

    def search(self, entry: IndexedDataset, limit: int) -> list[SimilarityMatch]:
        """Find the best matches by all of a Dataset's terms; at least `limit` of them, if there are so many."""
        wanted = max(3 * limit, 200)
        found: list[SimilarityMatch] = []
        for numbers in self._candidates(entry, wanted):
            found += self.matches(entry, self._numbered(numbers))
            if len(found) >= wanted:
                break
        return sorted(found, key=lambda match: -match.likeness.score)

    def matches(self, entry: IndexedDataset, others: list[IndexedDataset]) -> list[SimilarityMatch]:
        """Score others, best first, and without those that a person has said are not alike."""
        others = [other for other in others if not self.is_refused(entry.dataset, KG.similarTo, other.dataset)]
        found = map(SimilarityMatch, others, compare(entry.vector, [other.vector for other in others]))
        return sorted(found, key=lambda match: -match.likeness.score)

    def is_refused(self, one: NamedNode, predicate: NamedNode, other: NamedNode) -> bool:
        """Score has no direction, so a rejection holds for both."""
        return self._rejections and (
            is_rejected(self._view, (one, predicate, other)) or is_rejected(self._view, (other, predicate, one))
        )

    def _vector(self, signature: Signature) -> Vector:
        return self._sample.vector(signature.features, self._catalogs.of(NamedNode(signature.dataset)))

    def _probes(self, entry: IndexedDataset) -> list[int]:
        """In each channel, half are the rarest features known to be shared, and half are unknown to the sample."""
        terms = np.frombuffer(entry.signature.terms, "<u4")
        if not len(terms):
            return []
        probes = [int(terms[0])] if terms[0] >> SHIFT == Channel.HEADER else []
        terms = terms[len(probes) :]
        counts = entry.vector.counts[entry.vector.features.searchsorted(terms)]
        ends = terms.searchsorted(np.array([(channel + 1) << SHIFT for channel in _PROBES], np.uint32)).tolist()
        for size, start, end in zip(_PROBES.values(), [0, *ends], ends, strict=False):
            ranked = terms[start:end][counts[start:end].argsort(kind="stable")].tolist()
            unknown = int(np.count_nonzero(counts[start:end] == 1))
            # Where the sample is the whole store, what it does not know is shared with nobody.
            blind = min(unknown, size // 2 if self._sample.whole.size == _SAMPLE else 0)
            probes += [*ranked[:blind], *ranked[unknown:], *ranked[blind:unknown]][:size]
        return probes

    def _candidates(self, entry: IndexedDataset, size: int) -> Iterator[list[int]]:
        """Yield runs of numbers, those that share the most weight first. The rarest terms are read first."""
        vector = entry.vector
        terms = np.isin(vector.features, np.frombuffer(entry.signature.terms, "<u4")).nonzero()[0]
        terms = terms[vector.counts[terms].argsort(kind="stable")]
        weights = vector.weights[terms] ** 2 * vector.shares[vector.features[terms] >> SHIFT]
        # For a caller who may not read everything, the newest holders could all be hidden.
        depth = max(size, 2000) if self._view.graphs is None else -1
        holders: list[int] = []
        gains: list[float] = []
        for term, weight in zip(vector.features[terms].tolist(), weights.tolist(), strict=True):
            found = self._signatures.holders(term, depth)
            holders += found
            gains += [weight] * len(found)
            if len(holders) > max(_POSTINGS, 10 * size):
                break
        numbers, places = np.unique(np.array(holders, np.int64), return_inverse=True)
        ranked = numbers[np.argsort(-np.bincount(places, gains), kind="stable")]
        ranked = ranked[ranked != entry.number]
        return (ranked[start : start + size].tolist() for start in range(0, len(ranked), size))

    def _numbered(self, numbers: list[int]) -> list[IndexedDataset]:
        if unread := [number for number in numbers if number not in self._entries]:
            for number, signature in self._signatures.numbered(unread).items():
                self._admit(number, signature)
        return [entry for number in numbers if (entry := self._entries.get(number))]

    def _admit(self, number: int, signature: Signature) -> IndexedDataset | None:
        """Let the graph decide, since the caller may not see a Dataset."""
        if number not in self._entries:
            dataset, version = NamedNode(signature.dataset), signature.version
            seen = (
                is_measured(self._view, dataset, NamedNode(version)) if version else self._view.has(dataset, KG.column)
            )
            self._entries[number] = (
                IndexedDataset(number, dataset, signature, self._vector(signature)) if seen else None
            )
        return self._entries[number]


class Columns:
    """A Dataset's columns, in order, each with its evidence of every kind."""

    def __init__(self, view: GraphView, contents: ContentStore, dataset: NamedNode) -> None:
        described = [(each, view.describe(each.node)) for each in content_of(view, contents, dataset).attributes]
        described.sort(key=lambda pair: (pair[1].integer(KG.position) or 0, pair[0].name))
        self.names = [attribute.name for attribute, _ in described]
        self._evidence = [_evidence(each, facts.node(KG.datatype) == XSD.string) for each, facts in described]

    def align(self, other: "Columns") -> list[Alignment]:
        """Pair columns one to one, the likeliest pairs first; returned in the order of this Dataset's columns."""
        doubts: dict[tuple[int, int], float] = defaultdict(lambda: 1.0)
        for kind, trust in _TRUST.items():
            mine, theirs = ([each.get(kind, ()) for each in side._evidence] for side in (self, other))
            for pair, cosine in _cosines(mine, theirs).items():
                doubts[pair] *= 1 - trust * (cosine**2 if kind in _COMMON else cosine)
        chosen: dict[int, Alignment] = {}
        taken = set()
        for (at, to), doubt in sorted(doubts.items(), key=lambda each: (each[1], abs(each[0][0] - each[0][1]))):
            if 1 - doubt >= _LEAST and at not in chosen and to not in taken:
                chosen[at] = Alignment(self.names[at], other.names[to], round(1 - doubt, 3))
                taken.add(to)
        return [chosen[at] for at in sorted(chosen)]


def _evidence(attribute: Attribute, is_text: bool) -> dict[str, Collection[Hashable]]:
    features = name_features(attribute.name)
    return {
        "name": features[:1],
        "words": features[1:],
        "domain": [attribute.domain] if attribute.domain else [],
        "text" if is_text else "other values": unpacked(attribute.hashes),
    }


def _cosines(
    mine: Sequence[Collection[Hashable]], theirs: Sequence[Collection[Hashable]]
) -> dict[tuple[int, int], float]:
    """Return those of the pairs that share anything."""
    holders = defaultdict(list)
    for to, features in enumerate(theirs):
        for feature in features:
            holders[feature].append(to)
    shared = Counter(
        (at, to)
        for at, features in enumerate(mine)
        for feature in features
        if len(found := holders.get(feature, ())) <= _COMMONPLACE
        for to in found
    )
    return {(at, to): count / math.sqrt(len(mine[at]) * len(theirs[to])) for (at, to), count in shared.items()}
