import json

import pytest
from pyoxigraph import NamedNode, Quad

import kg
from kg.api.explanation import FactName
from kg.explore.facts import explain, reject
from kg.model.caller import SYSTEM_CALLER, Caller
from kg.model.change import Change, Claim, Origin
from kg.model.graphs import SYSTEM
from kg.rdf.vocabulary import KG, OWL, RDFS

pytestmark = pytest.mark.slow


@pytest.fixture
def tagged(client, write):
    root = write({"sea/fish.csv": "kind,fins\ncod,7\n"})
    client.crawl(root, jobs=1)
    client.push("<urn:x:Cod> <http://www.w3.org/2000/01/rdf-schema#subClassOf> <urn:x:Fish> .")
    client.tag("fish.csv", column="kind", terms=["urn:x:Cod"])
    return root


def origins(client):
    return {fact.object: fact.origin for fact in client.why("fish.csv", "kg:term", column="kind")}


def test_a_fact_is_explained_and_stays_rejected_until_that_is_lifted(client, tagged, write, command):
    printed = command("why", "fish.csv", "kind").stdout
    assert "by wider-term" in printed and "<urn:x:Cod> rdfs:subClassOf <urn:x:Fish>" in printed
    assert "sea/fish.csv · kind kg:term <urn:x:Fish>" in printed and "file:" not in printed
    assert client.why("fish.csv", "kg:path", "sea/fish.csv")[0].origin == "extracted"
    with pytest.raises(kg.Conflict, match="pushed"):
        client.reject("fish.csv", "kg:term", "urn:x:Cod", column="kind")
    assert command("reject", "fish.csv", "kind", "kg:term", "<urn:x:Fish>").returncode == 0
    client.crawl(write({"sea/fish.csv": "kind,fins\neel,3\n"}), jobs=1)
    assert not json.loads(command("rules", "--rebuild", "--json").stdout)["results"][0]["problem"]
    assert origins(client) == {"<urn:x:Cod>": "pushed", "<urn:x:Fish>": "rejected"}
    client.unreject("fish.csv", "kg:term", "urn:x:Fish", column="kind")
    assert origins(client)["<urn:x:Fish>"] == "inferred"


def test_a_switch_takes_effect_at_the_next_crawl_and_spares_the_alignments(client, tagged, folder):
    folder.settings.write_text('[[rule]]\nmatch = "sea"\ninfer = { rules = false }')
    client.crawl(tagged, jobs=1)
    assert origins(client) == {"<urn:x:Cod>": "pushed"}
    assert client.why("fish.csv", "a", "dcat:Dataset")[0].origin == "inferred"
    folder.settings.write_text(folder.settings.read_text() + '\n[[rule]]\nmatch = "fish.csv"\ninfer = { rules = true }')
    client.crawl(tagged, jobs=1)
    assert origins(client)["<urn:x:Fish>"] == "inferred"


def test_neither_evidence_nor_a_rejection_shows_what_the_caller_may_not_read(store):
    staff, pay, term = map(NamedNode, ("s3://lake/open/staff", "s3://lake/hr/pay", "urn:x:People"))
    places = [(NamedNode(f"urn:kg:catalog:{name}"), NamedNode(f"s3://lake/{name}")) for name in ("open", "hr")]
    store.write([Quad(catalog, KG.directory, place, SYSTEM) for catalog, place in places], [])
    facts = (pay, OWL.sameAs, staff), (staff, KG.term, term), (term, RDFS.subClassOf, NamedNode("urn:x:Agents"))
    said = Change(add=[Claim(Origin.PUSHED, fact) for fact in facts])
    store.writer.commit(SYSTEM_CALLER, lambda view: said, trusted=True)
    link = FactName(subject=staff.value, predicate="owl:sameAs", object=pay.value)
    store.writer.commit(SYSTEM_CALLER, lambda view: reject(view, link))
    name, member = FactName(subject=staff.value), Caller("member", reads=frozenset({"open"}))
    assert "hr/pay" in repr(explain(store.view(), store.explainer, name))
    shown = explain(store.view(member), store.explainer, name)
    assert "hr/pay" not in repr(shown)
    assert [fact.explanation.evidence for fact in shown if fact.origin == "inferred"] == [[]]


def test_all_that_measures_infer_has_a_reason_and_a_rejected_domain_takes_its_term(client, write):
    table = "email,visits\n" + "".join(f"user{n}@example.org,{n * 7}\n" for n in range(30))
    client.crawl(write({"east.csv": table, "west.csv": table + "late@example.org,3\n"}), jobs=1)
    facts = [*client.why("east.csv"), *client.why("east.csv", column="email")]
    assert {"kg:similarTo", "kg:domain", "kg:term"} <= {fact.predicate for fact in facts}
    assert not [fact for fact in facts if not (fact.explanation and fact.explanation.evidence)]
    client.reject("east.csv", "kg:domain", "domain:email", column="email", publish=True)
    assert "kg:term" not in {fact.predicate for fact in client.why("east.csv", column="email")}
    client.unreject("east.csv", "kg:domain", "domain:email", column="email")
    assert client.why("east.csv", "kg:term", column="email")[0].explanation.rule == "domain-term"
