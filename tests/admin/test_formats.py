"""A store of each released format opens whole. `scripts/freeze_store.py` made the archives, which never change."""

import io
import tarfile
from pathlib import Path

import pytest
from pyoxigraph import RdfFormat, parse

import kg
from kg.endpoint.server import ServerOptions, serving
from kg.model.graphs import ONTOLOGY, SYSTEM
from kg.store.folder import FORMAT, StoreFolder


def facts(content):
    """The ontology and the store's own counters belong to the release that has it open."""
    return {quad for quad in parse(content, RdfFormat.N_QUADS) if quad.graph_name not in (ONTOLOGY, SYSTEM)}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_store_of_this_format_opens_whole(number, tmp_path):
    with tarfile.open(Path(__file__).with_name("formats") / f"{number}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    stored = facts((tmp_path / "graph.nq").read_bytes())
    with kg.connect(tmp_path / "store") as client:
        client.export(export := io.BytesIO())
        assert len(stored) > 4000 and facts(export.getvalue()) >= stored
        assert client.check().faults == 0
        assert client.search("ordered keyword:people").results[0].path == "landing/shop/customers.csv"
        assert client.similar("landing/shop/products_v1.csv").results[0].path == "landing/shop/products_v2.csv"
        assert any(join.other_column == "customer_id" for join in client.joins("orders.csv.gz"))
        assert len(client.lineage("revenue_by_country.csv").nodes) > 2
        assert len(client.versions("stations.csv")) == 2
        assert [each.name for each in client.triggers()] == ["surveys"] and client.query("mine")
        last = client.events(limit=1000).results[-1].seq
        client.push("", name="survey", retract=True)
        assert not client.query("ASK { <urn:example:survey> ?p ?o }") and client.events(after=last).results
    token = (tmp_path / "token.txt").read_text()
    with serving(StoreFolder(tmp_path / "store"), ServerOptions(port=0)) as url, kg.connect(url, token=token) as reader:
        paths = [row["path"] for row in reader.query("mine")]
        assert paths and all(path.startswith("landing/farm/") for path in paths)
