import json
from collections import defaultdict

import pytest

from kg.api.traces import STATE_PORT
from kg.capture import Run, process


class Recording:
    """A run that stores to a file, and what that file says."""

    def __init__(self, path, configuration):
        self.path = path
        self.run = Run({"file": path, **configuration})

    def documents(self, kind="lineage"):
        return [found for found in map(json.loads, self.path.read_text().splitlines()) if found["type"] == kind]

    def data(self):
        return {stream["id"]: stream for document in self.documents() for stream in document.get("streams", [])}

    def outputs(self, component):
        own = [document for document in self.documents() if document["actedOnBehalfOf"] == component]
        return [stream for document in own for stream in document.get("streams", []) if stream["port"] != STATE_PORT]

    def sources(self, component):
        """For each output, the values that it derives from by flow and by state, seen through the state's own Data."""
        data = self.data()

        def walk(stream, found, kind=None):
            for derivation in stream["derivationIds"]:
                source = data[derivation["DerivedFromDatasetID"]]
                way = kind or ("state" if derivation["port"] == STATE_PORT else "flow")
                if source["port"] == STATE_PORT:
                    walk(source, found, way)
                else:
                    found[way].add(source["content"][0]["value"])
            return found

        return [dict(walk(stream, defaultdict(set))) for stream in self.outputs(component)]


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    folder, made = tmp_path_factory.mktemp("traces"), []

    def begin(configuration=None):
        if made:
            made[-1].run.close()
        made.append(Recording(folder / f"{len(made)}.jsonl", configuration or {}))
        return made[-1]

    yield begin
    for each in made:
        each.run.close()


@pytest.fixture(autouse=True)
def own_spool_and_fresh_warnings(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    process._warned.clear()
