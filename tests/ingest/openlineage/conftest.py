import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


@pytest.fixture
def event():
    """An event of a run, some minutes after noon. A dataset is a name in s3://lake, a Path, or a whole record."""

    def dataset(given):
        if isinstance(given, dict):
            return {"namespace": "s3://lake"} | given
        return {"namespace": "s3://lake" if isinstance(given, str) else "file", "name": str(given)}

    def make(run, kind, minutes, reads=(), writes=(), facets=None, job=None):
        return {
            "eventType": kind,
            "eventTime": (NOON + timedelta(minutes=minutes)).isoformat(),
            "run": {"runId": str(uuid.uuid5(uuid.NAMESPACE_URL, run)), "facets": facets},
            "job": {"namespace": "works", "name": run.partition(" ")[0], "facets": job},
            "inputs": list(map(dataset, reads)),
            "outputs": list(map(dataset, writes)),
        }

    return make


@pytest.fixture
def send(client, tmp_path):
    def push(*events, to=client):
        path = tmp_path / "events.jsonl"
        path.write_text("\n".join(map(json.dumps, events)))
        return to.push(path)

    return push


@pytest.fixture
def ask(client):
    return lambda query: sorted((tuple(row.values()) for row in client.query(query)), key=str)
