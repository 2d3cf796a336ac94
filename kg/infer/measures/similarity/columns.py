"""Aligns the columns of two Datasets."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence

from pyoxigraph import NamedNode

from kg.api.related import Alignment
from kg.infer.measures.similarity.features import Attribute, content_of, name_features
from kg.rdf.vocabulary import KG, XSD
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.values.term_hashes import unpacked

_LEAST = 0.3
_COMMONPLACE = 50
"""What more columns of one table than this have in common cannot tell them apart."""
_TRUST = {"name": 1.0, "words": 0.85, "domain": 0.6, "text": 0.95, "other values": 0.5}
_COMMON = frozenset({"words", "other values"})
"""Unrelated columns share a word such as `name`, or a few numbers, so a part in common counts for less."""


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
