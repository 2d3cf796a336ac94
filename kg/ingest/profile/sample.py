"""A few of a column's distinct values, on which Domains are tried."""

import numpy as np

from kg.ingest.profile.tally import Counted

SAMPLE_SIZE = 50


def sample_of(runs: list[Counted]) -> list[str | int | float]:
    """Those of least hash, which is a uniform choice that the order of the rows cannot change."""
    if not runs:
        return []
    values = max(runs, key=lambda run: len(run.counts)).values
    places = values.hashes().argsort()[:SAMPLE_SIZE]
    if values.datatype == "string":
        listed = values.data.listed
        return [listed[at] for at in places.tolist()] if listed else list(values.data.array.take(places).to_pylist())
    if values.datatype in ("integer", "decimal", "double"):
        chosen = values.data[places].tolist()
        return list(map(str, chosen) if values.data.dtype == object else chosen)
    if values.datatype == "date":
        return list(values.data[places].astype("datetime64[D]").astype(str).tolist())
    if values.datatype == "dateTime":
        seconds = np.floor(values.data[places].astype(np.float64) * (values.tick / 1e9)).astype(np.int64)
        return list(seconds.astype("datetime64[s]").astype(str).tolist())
    return []
