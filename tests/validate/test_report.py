import pytest
import rdflib
from rdflib import SH

import kg

BAD = '@prefix kg: <https://w3id.org/lake-kg#> . <urn:x:bad> kg:size "large" .'


def test_the_report_is_the_body_only_when_rdf_is_preferred(serve):
    http = serve()

    def push(accept):
        reply = http.post("/api/push", content=BAD, headers={"Content-Type": "text/turtle", "Accept": accept})
        assert reply.status_code == 422
        return reply

    for accept in ("*/*", "application/json", "text/turtle;q=0.5, application/problem+json"):
        assert push(accept).json()["violations"][0]["focus"] == "<urn:x:bad>"
    for accept in ("text/turtle", "application/ld+json, */*;q=0.1"):
        reply = push(accept)
        report = rdflib.Graph().parse(data=reply.text, format=reply.headers["Content-Type"].partition(";")[0])
        assert set(report.objects(None, SH.result / SH.focusNode)) == {rdflib.URIRef("urn:x:bad")}
        assert list(report.objects(None, SH.conforms)) == [rdflib.Literal(False)]


def test_violations_and_the_report_reach_the_client(client, write):
    root = write({"bad.ttl": BAD + ' <urn:x:d> kg:facet [ kg:key 7 ; kg:value "v" ] .'})
    with pytest.raises(kg.Invalid) as raised:
        client.push(root / "bad.ttl")
    assert {each.path for each in raised.value.violations} == {"kg:size", "kg:key"}
    assert all(isinstance(each, kg.Violation) for each in raised.value.violations)
    assert "<urn:x:d> kg:facet [ ]  needs one string as kg:key" in raised.value.cause
    assert (None, SH.result, None) in rdflib.Graph().parse(data=raised.value.report)
