"""When each reported fact was reported, so that the latest report wins in whatever order reports arrive."""

import msgspec
from pyoxigraph import NamedNode

from kg.store.state.database import Sidecar

SCHEMA = "CREATE TABLE IF NOT EXISTS clocks (node TEXT PRIMARY KEY, times BLOB NOT NULL)"


class Clocks:
    """For one commit, and saved after it. If a crash loses them, the next report to arrive wins."""

    def __init__(self, sidecar: Sidecar) -> None:
        self._sidecar = sidecar
        self._times: dict[str, dict[str, float]] = {}

    def advance(self, node: NamedNode, fact: str, time: float) -> bool:
        """Whether a report of this time is the latest about one fact of a node."""
        if node.value not in self._times:
            with self._sidecar.transaction() as sql:
                row = sql.execute("SELECT times FROM clocks WHERE node = ?", (node.value,)).fetchone()
            self._times[node.value] = msgspec.msgpack.decode(row[0], type=dict[str, float]) if row else {}
        times = self._times[node.value]
        times[fact] = max(time, times.get(fact, time))
        return times[fact] == time

    def save(self) -> None:
        rows = [(node, msgspec.msgpack.encode(times)) for node, times in self._times.items()]
        with self._sidecar.transaction() as sql:
            sql.executemany("INSERT OR REPLACE INTO clocks VALUES (?, ?)", rows)
