import pytest
import yaml

from kg.api.contracts import Tallies
from kg.ingest.contracts import worker
from kg.ingest.contracts.counting import count_rows


@pytest.fixture
def count_here(monkeypatch, read_here):
    """Counts are made in this process, since starting a worker costs more than each of them."""

    def run_counts(work):
        return [Tallies(task.iri, count_rows(task, work.limits.memory_mb)) for task in work.tasks]

    monkeypatch.setattr(worker, "run_counts", run_counts)


@pytest.fixture
def contract_file(tmp_path):
    """Writes a contract on one table, from its properties and any further fields."""

    def write(*properties, root=None, **table):
        head = {"apiVersion": "v3.1.0", "kind": "DataContract", "id": "deal", "version": "1.0.0", "status": "active"}
        document = head | {"schema": [{"name": "t", "properties": list(properties), **table}]} | (root or {})
        (file := tmp_path / "deal.yaml").write_text(yaml.safe_dump(document, sort_keys=False))
        return file

    return write
