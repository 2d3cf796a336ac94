"""Each saved query gives a mirror's users the same rows, unless it is marked as needing what the mirror lacks."""

import json
from contextlib import closing, suppress
from datetime import datetime

import httpx
import pytest

import kg
from kg.backend.graph_filter import READABLE, with_graph_filters
from kg.cli.sample_lake import date_sample_lake, push_sample_lineage, write_sample_lake
from kg.rdf.ontology import shipped

pytestmark = pytest.mark.thorough
ORDERS, CUSTOMERS = "harbor/shop/orders", "landing/shop/customers.csv"
ARGUMENTS = {
    "area": "landing",
    "cluster": "farm:Acquisition",
    "column": "country",
    "dataset": "access/shop/revenue_by_country.csv",
    "domain": "domain:email",
    "key": "month",
    "keyword": "sales",
    "location": CUSTOMERS,
    "max": 8,
    "min": 5,
    "operator": "kg:JOIN",
    "process": "Sum revenue by country",
    "project": "shop",
    "run": "rain-check-2024-04-01",
    "since": "2024-01-01",
    "term": "dbo:Country",
    "value": "2",
    "word": "rain",
}
OTHER_ARGUMENTS = {
    **{name: {"dataset": ORDERS} for name in ("co-parents", "partitions", "joinable-columns", "version-history")},
    **{
        name: {"dataset": CUSTOMERS}
        for name in ("descendants", "similar-datasets", "sparse-columns", "processes-reading")
    },
    "quality-history": {"dataset": "discovery/farm/rain_by_station.csv"},
    "workflow-data-in-range": {"term": "farm:rain_mm"},
}
NAMES = sorted(path.stem for path in shipped("queries").glob("*.rq"))


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    root = tmp_path_factory.mktemp("demo") / "lake"
    write_sample_lake(root)
    date_sample_lake(root)
    with kg.connect(root.parent / "store") as client:
        client.crawl(root, jobs=1)
        push_sample_lineage(client, root)
        yield client


@pytest.fixture(scope="module")
def mirrored(lake, running):
    assert not lake.mirror(running.url).problems
    with closing(
        httpx.Client(trust_env=False, timeout=120, headers={"Accept": "application/sparql-results+json"})
    ) as http:
        yield lambda text: http.post(running.query_url, data={"query": text})


def cell(binding):
    """A value, whichever way the triplestore writes it."""
    text = {"true": "1", "false": "0"}.get(binding["value"], binding["value"])
    with suppress(ValueError):
        return f"{float(text):.5g}"
    with suppress(ValueError):
        return datetime.fromisoformat(text).isoformat()
    return text


def rows(answer):
    if "boolean" in answer:
        return answer["boolean"]
    if answer["head"]["vars"] == ["__ASK_RETVAL"]:  # Virtuoso's answer to an ASK
        return [row["__ASK_RETVAL"]["value"] for row in answer["results"]["bindings"]] == ["1"]
    return sorted(sorted((name, cell(each)) for name, each in row.items()) for row in answer["results"]["bindings"])


def test_the_demo_is_mirrored_exactly(lake, running, mirrored):
    found = lake.verify_mirror(running.url)
    assert found.triples > 5000 and found.differences == []


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_query_gives_the_same_rows_or_is_marked(lake, running, mirrored, name):
    saved = lake.saved_query(name)
    given = {each.name: ARGUMENTS[each.name] for each in saved.parameters if each.default is None}
    text = lake.query_sparql(name, **given | OTHER_ARGUMENTS.get(name, {}))
    reply, ours = mirrored(text), rows(json.loads(lake.query_as(text, "json")))
    if "our functions" in saved.needs or ("Oxigraph" in saved.needs and running.kind != "oxigraph"):
        assert not reply.is_success or rows(reply.json()) != ours
    else:
        assert reply.is_success, reply.text[:300]
        assert rows(reply.json()) == ours


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_query_gives_the_same_rows_with_graph_filters(lake, name):
    given = {each.name: ARGUMENTS[each.name] for each in lake.saved_query(name).parameters if each.default is None}
    text = lake.query_sparql(name, **given | OTHER_ARGUMENTS.get(name, {}))
    answer = json.loads(lake.query_as(text, "json"))
    rewritten = with_graph_filters(text, lambda: [f"?{each}" for each in answer["head"]["vars"]]) or text
    assert rows(json.loads(lake.query_as(rewritten.replace(str(READABLE), "isIRI"), "json"))) == rows(answer)
