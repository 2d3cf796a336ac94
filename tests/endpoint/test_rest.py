"""The REST API and its OpenAPI description."""

import re
import time

import pytest
from openapi_spec_validator import validate

from kg.endpoint.routes import ROUTES

pytestmark = pytest.mark.slow


@pytest.fixture
def http(serve):
    return serve()


def post(http, path, status=201, **body):
    reply = http.post(f"/api/{path}", json=body)
    assert reply.status_code == status, reply.text
    return reply.json()


def holds(http, pattern):
    return http.post("/sparql", data={"query": f"ASK {{ {pattern} }}"}).json()["boolean"]


def test_the_description_is_valid_openapi_and_has_every_public_route(http):
    description = http.get("/api/openapi.json").json()
    validate(description)
    public = [route for route in ROUTES if not route.path.startswith("/internal/")]
    assert sum(map(len, description["paths"].values())) == len(public) < len(ROUTES)
    assert description["components"]["schemas"]["NewRelationship"]["required"] == ["source", "type", "target"]


def test_a_node_comes_back_by_id_and_by_name(http):
    properties = {
        "trust": 0.9,
        "my licence": "open",
        "dcat:keyword": ["a", "b"],
        "skos:note": {"value": "é", "language": "fr"},
    }
    made = post(http, "node", type="Source", name="met/office?", properties=properties)
    node = http.get(f"/api/node/id/{made['id']}").json()
    assert (node["name"], node["properties"]) == ("met/office?", properties | {"rdfs:label": "met/office?"})
    assert "kg:Source" in node["type"]
    assert http.get("/api/node/name/met%2Foffice%3F").json() == {"results": [node], "total": 1}
    assert http.get("/api/node/id/nonsense").status_code == 404
    post(http, "node", 422, type="Sorce", name="x")
    post(http, "node", 400, nmae="x")


def test_a_relationship_has_properties_and_an_id_fit_for_a_path(http):
    source = post(http, "node", iri="http://example.org/a?b=/c#é", name="a")["id"]
    properties = {"weight": 2, "checked": True}
    made = post(http, "relationship", source=source, type="dct:relation", target="urn:x:b", properties=properties)
    assert re.fullmatch(r"[\w-]+", source + made["id"], re.ASCII)
    link = http.get(f"/api/relationship/id/{made['id']}").json()
    assert (link["source"], link["type"], link["properties"]) == (source, "dct:relation", properties)
    assert http.get(f"/api/node/id/{source}").json()["relationships"] == [link]
    assert holds(http, "?a dct:relation <urn:x:b>")


def test_a_transaction_is_unseen_until_it_commits_whole(http):
    key = post(http, "transaction")["id"]
    facet = post(http, f"node/{key}", 202, type="Facet", properties={"value": "high"})["id"]
    post(http, f"relationship/{key}", 202, source="urn:x:a", type="facet", target=facet)
    post(http, f"transaction/commit/{key}", 422)
    assert not holds(http, "<urn:x:a> ?p ?o")
    post(http, f"node/{key}", 202, iri=facet, properties={"key": "priority"})
    post(http, f"transaction/commit/{key}", 200)
    assert holds(http, '<urn:x:a> kg:facet/kg:key "priority"')
    post(http, f"transaction/commit/{key}", 404)


def test_a_transaction_is_rolled_back_or_expires(http, folder):
    key = post(http, "transaction")["id"]
    post(http, f"node/{key}", 202, name="never")
    assert http.delete(f"/api/transaction/{key}").status_code == 204
    post(http, f"transaction/commit/{key}", 404)
    folder.settings.write_text("[api]\ntransaction_timeout = 0.01")
    key = post(http, "transaction")["id"]
    time.sleep(0.02)
    post(http, f"node/{key}", 404, name="never")
    assert http.get("/api/node/name/never").json()["total"] == 0


def test_regions_build_versions_schemas_and_lineage(http):
    first = post(http, "metadata/object", location="s3a://lake/rain", size=5, checksum="sha256:1", area="landing")
    post(http, "metadata/schema", dataset=first["dataset"], attributes=[{"name": "mm", "properties": {"unit": "mm"}}])
    post(http, "metadata/schema", 409, dataset="s3://lake/rain", attributes=[{"name": "other"}])
    assert post(http, "metadata/object", location="s3://lake/rain", checksum="sha256:1")["id"] == first["id"]
    second = post(http, "metadata/object", location="s3://lake/rain", checksum="sha256:2", properties={"tier": 1})
    post(http, "metadata/schema", dataset="s3://lake/rain", attributes=[{"name": "cm", "datatype": "decimal"}])
    post(
        http,
        "metadata/operation",
        operation_type="convert",
        agent="nightly",
        inputs=[first["id"]],
        outputs=["s3://lake/rain"],
    )
    assert holds(
        http,
        f"""<s3://lake/rain> kg:current <{second["iri"]}> ; kg:area/rdfs:label "landing" ; kg:column/rdfs:label "cm" .
        ?run kg:writesTo <{second["iri"]}> ; kg:readsFrom/kg:schema/kg:attribute/rdfs:label "mm" """,
    )
    post(http, "metadata/operation", 404, inputs=["s3://lake/absent"])
    post(http, "metadata/object", 400, location="s3://lake/rain", size=-1)


def test_an_operation_makes_a_new_output(http):
    post(http, "metadata/object", location="s3://lake/rain")
    run = post(http, "metadata/operation", inputs=["s3://lake/rain"], outputs=["s3a://lake/dry"])
    assert holds(
        http,
        f"""<s3://lake/dry> a kg:Dataset ; kg:upstream <s3://lake/rain> ; kg:current ?made .
        <{run["iri"]}> kg:writesTo ?made . ?made kg:writingType "create" """,
    )
    post(http, "metadata/operation", 404, outputs=["rian"])
    post(http, "metadata/operation", 422, started="2031-05-02T00:00:00Z", ended="2031-05-01T00:00:00Z")


def test_a_crawl_takes_over_from_a_reported_object(http, client, write):
    root = write({"a.csv": "id\n1\n"})
    reported = post(http, "metadata/object", location=str(root / "a.csv"), checksum="sha256:old")
    client.crawl(root, jobs=1)
    assert holds(http, f'?d kg:path "a.csv" ; kg:current [ kg:rowCount 1 ; kg:isVersionOf <{reported["iri"]}> ]')
    assert len(list(client.query('SELECT ?event { ?event kg:eventType "dataset.created" }'))) == 1
    post(http, "metadata/object", 409, location=str(root / "a.csv"))
