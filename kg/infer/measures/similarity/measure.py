"""Scores two Datasets by the cosine of their features, where the rare ones weigh more."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kg.infer.measures.similarity.features import SHIFT, Channel, Features

DATASET_METRIC = "schema-and-values-cosine"
SCHEMA_METRIC = "schema-cosine"

Numbers = NDArray[np.float64]

_SHARES = np.array([0.12, 0.36, 0.52])
"""Of the score, by channel."""
_POWERS = np.array([0.5, 0.5, 1.0])
"""How much rarity counts, by channel: a common name still says that two columns align, and a common word little."""
_PRIOR = 10
"""Imagined further Datasets, without which all that the only two of a store share would look commonplace."""


class Vector(NamedTuple):
    features: Features
    weights: Numbers
    """Of length one within each channel."""
    shares: Numbers
    """The share of each channel, or 0 where the Dataset has nothing in it."""
    counts: NDArray[np.int64]
    """How many sampled Datasets have each feature; 1 stands for none too."""


class Score(NamedTuple):
    score: float
    schema: float
    values: float


class Idf:
    """How common each feature is, in a sample of the Datasets."""

    def __init__(self, sample: list[bytes]) -> None:
        self.size = len(sample)
        features, counts = np.unique(np.frombuffer(b"".join(sample), "<u4"), return_counts=True)
        self._features = np.append(features[counts > 1], np.uint32(2**32 - 1))
        self._counts = np.append(counts[counts > 1], 1)
        rarity = np.log1p((self.size + _PRIOR) / np.maximum(np.arange(self.size + 2), 1))
        self._weights = rarity ** _POWERS[:, None]

    def counts(self, features: Features) -> NDArray[np.int64]:
        places = self._features.searchsorted(features)
        return np.where(self._features[places] == features, self._counts[places], 1)

    def vector(self, packed: bytes) -> Vector:
        features = np.frombuffer(packed, "<u4")
        channels, counts = (features >> SHIFT).astype(np.intp), self.counts(features)
        weights = self._weights[channels, counts]
        lengths = np.sqrt(np.bincount(channels, weights * weights, len(_SHARES)))
        return Vector(features, weights / lengths[channels], _SHARES * (lengths > 0), counts)


def compare(one: Vector, others: list[Vector]) -> list[Score]:
    if not others or not len(one.features):
        return [Score(0.0, 0.0, 0.0)] * len(others)
    features = np.concatenate([other.features for other in others])
    places = one.features.searchsorted(features)
    shared = (one.features.take(places, mode="clip") == features).nonzero()[0]
    owners = np.cumsum([len(other.features) for other in others]).searchsorted(shared, "right")
    products = one.weights[places[shared]] * np.concatenate([other.weights for other in others])[shared]
    width = len(_SHARES)
    cosines = np.bincount(owners * width + (features[shared] >> SHIFT), products, len(others) * width).reshape(
        -1, width
    )
    # A channel that both lack is left out, so that two documents can be as alike as two tables.
    parts = np.array([[1, 1, 0] if channel != Channel.VALUES else [1, 0, 1] for channel in range(width)])
    scales = np.sqrt((one.shares @ parts) * (np.array([other.shares for other in others]) @ parts))
    scores = (cosines * _SHARES) @ parts / np.maximum(scales, 1e-9)
    return [Score(*row) for row in scores.round(3).tolist()]
