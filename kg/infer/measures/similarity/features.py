"""Turns a Dataset into hashed features, and scores two by their cosine, where the rare features weigh more."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from pyoxigraph import NamedNode

from kg.index.similarity import Signature
from kg.infer.measures.versions.changes import measured_version
from kg.rdf import iris
from kg.rdf.vocabulary import KG, PROV, RDFS
from kg.store.graph.view import GraphView
from kg.store.state.contents import ContentStore
from kg.values.sketch import sorted_set
from kg.values.term_hashes import PER_DOCUMENT
from kg.values.words import stems, words_of

Features = NDArray[np.uint32]
SHIFT = 30

_TERMS = 160
"""How many features of each channel a Dataset can be found by."""
_PLACEHOLDER = re.compile(r"column_\d+")
DATASET_METRIC = "schema-and-values-cosine"
SCHEMA_METRIC = "schema-cosine"

Numbers = NDArray[np.float64]

_SHARES = np.array([0.12, 0.36, 0.52])
"""Of the score, by channel."""
_POWERS = np.array([0.5, 0.5, 1.0])
"""How much rarity counts, by channel: a common name still says that two columns align, and a common word little."""
_PARTS = np.array([[1.0, 1, 0], [1, 1, 0], [1, 0, 1]])
"""By channel, whether it counts for each figure of a Score."""
_PRIOR = 10
"""Imagined further Datasets, without which all that the only two of a store share would look commonplace."""


class Channel(IntEnum):
    ATTRIBUTES = 0
    """Whole names of columns, and their Domains."""
    WORDS = 1
    """The words in those names."""
    VALUES = 2
    HEADER = 3
    """All the names as one. It finds candidates, and is no part of a score."""


class Attribute(NamedTuple):
    node: NamedNode
    name: str
    domain: str | None
    hashes: bytes


class Content(NamedTuple):
    version: NamedNode | None
    attributes: list[Attribute]
    hashes: bytes
    """Of all the columns, and of the text outside them."""


def content_of(view: GraphView, contents: ContentStore, dataset: NamedNode) -> Content:
    """Read what the graph and the term hashes hold of a Dataset now."""
    version = measured_version(view, dataset)
    if version is None and view.has(dataset, PROV.invalidatedAtTime):
        return Content(None, [], b"")
    hashes = contents.term_hashes(version) if version else {}
    prefix, attributes = iris.column(dataset, "").value, []
    for column in dict.fromkeys(view.nodes(dataset, KG.column)):
        if column.value.startswith(prefix):
            name = unquote(column.value.removeprefix(prefix))
        else:
            name = min((label.value for label in view.values(column, RDFS.label)), default=column.value)
        attributes.append(
            Attribute(
                column,
                name,
                min((each.value for each in view.values(column, KG.domain)), default=None),
                hashes.get(name, b""),
            )
        )
    return Content(version, attributes, b"".join(hashes.values()))


def signature_of(view: GraphView, dataset: NamedNode, content: Content) -> Signature | None:
    """Return `None` where there is nothing to compare."""
    version, attributes, hashes = content
    checksum = next((each.value for each in view.values(version, KG.checksum)), None) if version else None
    if checksum and not view.has(dataset, KG.current, version):
        checksum = None  # A run has written other bytes since.
    if checksum and not attributes and any(size.value == "0" for size in view.values(version or dataset, KG.size)):
        checksum = None  # Empty files are no copies of each other.
    if not (attributes or hashes or checksum):
        return None
    names = {feature for attribute in attributes for feature in name_features(attribute.name)}
    header = [_feature(Channel.HEADER, str(sorted(names)))] if names else []
    names |= {_feature(Channel.ATTRIBUTES, f"<{each.domain}>") for each in attributes if each.domain}
    schema = sorted(names)
    values = sorted_set(np.frombuffer(hashes, "<u4") >> 2 | np.uint32(Channel.VALUES << SHIFT))[:PER_DOCUMENT]
    words = sum(feature >> SHIFT == Channel.ATTRIBUTES for feature in schema)
    terms = [*header, *schema[:words][:_TERMS], *schema[words:][:_TERMS]]
    return Signature(
        dataset.value,
        version.value if version else None,
        checksum,
        np.array(schema, "<u4").tobytes() + values.astype("<u4").tobytes(),
        np.array(terms, "<u4").tobytes() + values[:_TERMS].astype("<u4").tobytes(),
    )


@lru_cache(4096)
def name_features(name: str) -> tuple[int, ...]:
    """The whole name, then its words. A name that the reader made up for a column without one says nothing."""
    if _PLACEHOLDER.fullmatch(name):
        return ()
    words = words_of(name)
    whole = _feature(Channel.ATTRIBUTES, "".join(words) or name)
    return whole, *(_feature(Channel.WORDS, word) for word in stems(" ".join(words)))


def _feature(channel: Channel, text: str) -> int:
    return channel << SHIFT | crc32(text.encode()) >> 2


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
    owners = np.array([len(other.features) for other in others]).cumsum().searchsorted(shared, "right")
    products = one.weights[places[shared]] * np.concatenate([other.weights for other in others])[shared]
    width = len(_SHARES)
    cosines = np.bincount(owners * width + (features[shared] >> SHIFT), products, len(others) * width).reshape(
        -1, width
    )
    # A channel that both lack is left out, so that two documents can be as alike as two tables.
    scales = np.sqrt((one.shares @ _PARTS) * (np.array([other.shares for other in others]) @ _PARTS))
    scores = (cosines * _SHARES) @ _PARTS / np.maximum(scales, 1e-9)
    return [Score(*row) for row in scores.round(3).tolist()]
