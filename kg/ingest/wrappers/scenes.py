"""What tells one picture from another. Their bands cannot, since nearly all have the same."""

from typing import Any

import numpy as np

from kg.model.reading import Reading, ReadOptions
from kg.values.term_hashes import hashed

SIDE = 64
"""Of the thumbnail, in pixels."""
_CELLS = 8


def scene_tokens(reading: Reading, thumbnail: Any, options: ReadOptions) -> bytes:
    """Of its size, its place and, given a thumbnail of one band, where that grows lighter along each row and column."""
    tokens = [f"size {reading.facets['width']} {reading.facets['height']}"]
    if options.values:
        tokens += [f"place {each}" for each in (reading.crs, reading.bounds) if each]
    if options.values and thumbnail is not None:
        pixels = np.nan_to_num(np.asarray(thumbnail, np.float64)).clip(-1e30, 1e30)
        cells = pixels.reshape(_CELLS, SIDE // _CELLS, _CELLS, -1).mean((1, 3))
        lines = np.diff(np.concatenate([cells, cells.T])) > 0
        tokens += [f"light {at} {line.tolist()}" for at, line in enumerate(lines) if line.any()]
    return hashed(tokens)
