"""Finding the Datasets that are like one, without looking at them all."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from pyoxigraph import NamedNode

from kg.index.similarity import Signature, Signatures
from kg.infer.measures.similarity.features import SHIFT, Channel, contents_of, signature_of
from kg.infer.measures.similarity.measure import Likeness, Rarity, Vector, compare
from kg.infer.measures.versions.changes import is_measured
from kg.infer.rejections import is_rejected
from kg.infer.switches import Switches
from kg.rdf.vocabulary import KG
from kg.services import Store
from kg.store.graph.view import GraphView

_METHOD = 2
"""Raise it when features change: each store then rebuilds its index."""
_SAMPLE = 1024
_BATCH = 1000
_PROBES = {Channel.ATTRIBUTES: 2, Channel.WORDS: 2, Channel.VALUES: 4}
_POSTINGS = 100_000
_rarities: WeakKeyDictionary[Signatures, tuple[int, Rarity]] = WeakKeyDictionary()


class Entry(NamedTuple):
    number: int
    dataset: NamedNode
    signature: Signature
    vector: Vector


class Match(NamedTuple):
    entry: Entry
    likeness: Likeness


def ensure_index(store: Store) -> bool:
    """Build the index from the graph if it is missing, was cut short, or is of another method. Returns whether so."""
    if store.signatures.method == _METHOD:
        return False
    with store.lock:
        if store.signatures.method != _METHOD:
            view = store.view()
            datasets = _described(view)
            store.signatures.clear()
            for start in range(0, len(datasets), _BATCH):
                reindex(view, datasets[start : start + _BATCH])
            store.signatures.complete(_METHOD)
    return True


def stale_signatures(view: GraphView) -> list[str]:
    """The Datasets that the index lacks, should not hold, or holds at another version."""
    ensure_index(view.store)
    held, datasets = view.store.signatures.versions(), _described(view)
    batches = (_signatures(view, datasets[start : start + _BATCH]) for start in range(0, len(datasets), _BATCH))
    wanted = {signature.dataset: signature.version for batch in batches for signature in batch}
    return sorted({dataset for dataset, _ in held.items() ^ wanted.items()})


def reindex(view: GraphView, datasets: Collection[NamedNode]) -> None:
    view.store.signatures.replace([dataset.value for dataset in datasets], _signatures(view, datasets))


def _described(view: GraphView) -> list[NamedNode]:
    rows = view.select("SELECT DISTINCT ?dataset { { ?dataset kg:current [] } UNION { ?dataset kg:column [] } }")
    return [row["dataset"] for row in rows]


def _signatures(view: GraphView, datasets: Collection[NamedNode]) -> list[Signature]:
    switches = Switches(view)
    contents = contents_of(view, [dataset for dataset in datasets if switches.is_on("similarity", dataset)])
    signatures = (signature_of(view, dataset, content) for dataset, content in contents.items())
    return list(filter(None, signatures))


class Index:
    """The index as one GraphView may see it, for one commit or request: it remembers what it has read."""

    def __init__(self, view: GraphView, *, fresh: bool = True) -> None:
        """Unless `fresh`, rarity is sampled again only when a good part of the sample may have changed."""
        ensure_index(view.store)
        self._view = view
        self._signatures = signatures = view.store.signatures
        changes, (then, rarity) = signatures.changes, _rarities.get(signatures, (0, None))
        if rarity is None or changes - then > (0 if fresh else rarity.size // 2):
            rarity = Rarity(signatures.sample(_SAMPLE))
            _rarities[signatures] = changes, rarity
        self._rarity = rarity
        self._entries: dict[int, Entry | None] = {}
        self._holders: dict[tuple[int, int], list[int]] = {}
        self._rejections = view.has(None, KG.rejected)

    def named(self, datasets: Iterable[NamedNode]) -> dict[NamedNode, Entry]:
        found = self._signatures.named(dataset.value for dataset in datasets)
        entries = (self._admit(number, signature) for number, signature in found.items())
        return {entry.dataset: entry for entry in entries if entry}

    def twins(self, entry: Entry, limit: int) -> list[Entry]:
        """Datasets with the same bytes, of which `limit` are read on either side. -1 is no limit."""
        checksum = entry.signature.checksum
        found = self._numbered(self._signatures.twins(entry.number, checksum, limit)) if checksum else []
        return [twin for twin in found if not self.is_refused(entry.dataset, KG.duplicateOf, twin.dataset)]

    def near(self, entry: Entry, depth: int = 12, width: int = 6, without: Collection[int] = ()) -> list[Match]:
        """Good matches at a fixed cost: the `width` commonest among the `depth` newest holders of a few features."""
        votes: Counter[int] = Counter()
        for term in self._probes(entry):
            if (term, depth) not in self._holders:
                self._holders[term, depth] = self._signatures.holders(term, depth)
            holders = self._holders[term, depth]
            # A list that was not cut short is of a rare feature, and says more.
            votes.update(holders * 3 if len(holders) < depth else holders)
        best = [number for number, _ in votes.most_common() if number != entry.number and number not in without]
        return self.matches(entry, self._numbered(best[:width]))

    def search(self, entry: Entry, limit: int) -> list[Match]:
        """The best matches by all of a Dataset's terms; at least `limit` of them, if there are so many."""
        wanted = max(3 * limit, 200)
        found: list[Match] = []
        for numbers in self._candidates(entry, wanted):
            found += self.matches(entry, self._numbered(numbers))
            if len(found) >= wanted:
                break
        return sorted(found, key=lambda match: -match.likeness.score)

    def matches(self, entry: Entry, others: list[Entry]) -> list[Match]:
        """Best first, and without those that a person has said are not alike."""
        others = [other for other in others if not self.is_refused(entry.dataset, KG.similarTo, other.dataset)]
        found = map(Match, others, compare(entry.vector, [other.vector for other in others]))
        return sorted(found, key=lambda match: -match.likeness.score)

    def is_refused(self, one: NamedNode, predicate: NamedNode, other: NamedNode) -> bool:
        """Likeness has no direction, so a rejection holds for both."""
        return self._rejections and (
            is_rejected(self._view, (one, predicate, other)) or is_rejected(self._view, (other, predicate, one))
        )

    def _probes(self, entry: Entry) -> list[int]:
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
            blind = min(unknown, size // 2 if self._rarity.size == _SAMPLE else 0)
            probes += [*ranked[:blind], *ranked[unknown:], *ranked[blind:unknown]][:size]
        return probes

    def _candidates(self, entry: Entry, size: int) -> Iterator[list[int]]:
        """Runs of numbers, those that share the most weight first. The rarest terms are read until enough is read."""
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

    def _numbered(self, numbers: list[int]) -> list[Entry]:
        if unread := [number for number in numbers if number not in self._entries]:
            for number, signature in self._signatures.numbered(unread).items():
                self._admit(number, signature)
        return [entry for number in numbers if (entry := self._entries.get(number))]

    def _admit(self, number: int, signature: Signature) -> Entry | None:
        """The graph decides: the caller may not see a Dataset, and a power cut may leave the index ahead."""
        if number not in self._entries:
            dataset, version = NamedNode(signature.dataset), signature.version
            seen = (
                is_measured(self._view, dataset, NamedNode(version)) if version else self._view.has(dataset, KG.column)
            )
            self._entries[number] = (
                Entry(number, dataset, signature, self._rarity.vector(signature.features)) if seen else None
            )
        return self._entries[number]
