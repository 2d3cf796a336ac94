"""Measures write evidence, and rules that a user can replace draw the conclusions."""

import io

import pytest

import kg
from kg.infer.reasoner.loader import shipped_rules

pytestmark = pytest.mark.slow
ROWS = "".join(f"{n},{['barley', 'spelt', 'millet'][n % 3]},p{n}@example.org\n" for n in range(60))
FILES = {
    "yield_v1.csv": "field_id,crop,mail\n" + ROWS,
    "yield_v2.csv": "field_id,crop,mail\n" + ROWS + "60,rye,q@example.org\n",
    "copy.csv": "field_id,crop,mail\n" + ROWS,
    "visits.csv": "field_id,badge\n" + "".join(f"{n % 50},zq{n * 7919}k\n" for n in range(150)),
}
PERSONAL = (
    'CONSTRUCT { ?column kg:domain <https://w3id.org/lake-kg/domain/email> } WHERE { ?column rdfs:label "badge" }'
)


@pytest.fixture
def rule(folder):
    def save(name, text):
        (folder.path / "rules").mkdir(exist_ok=True)
        (path := folder.path / f"rules/{name}.rq").write_text(text)
        return path

    return save


def pairs(client, predicate):
    return {(row["a"], row["b"]) for row in client.query(f"SELECT ?a ?b {{ ?a {predicate} ?b }}")}


def test_the_threshold_of_similarity_is_a_one_line_edit(client, command, write, read_here, rule):
    faint = "field_id,silo,depth,lid\n" + "".join(f"{n},s{n},d{n},l{n}\n" for n in range(30))
    client.crawl(write(FILES | {"silos.csv": faint}))
    scored = """SELECT ?a ?b ?score {
        ?a kg:similarityLink [ kg:metric "schema-and-values-cosine" ; kg:target ?b ; kg:score ?score ] }"""
    scores = {(row["a"], row["b"]): float(row["score"]) for row in client.query(scored)}
    usual, text = pairs(client, "kg:similarTo"), command("rules", "--show", "similarity").stdout
    assert text.count("?score >= 0.2") == 1
    for threshold in (0.1, 0.999):
        path = rule("similarity", text.replace("?score >= 0.2", f"?score >= {threshold}"))
        assert pairs(client, "kg:similarTo") == {pair for pair, score in scores.items() if score >= threshold} != usual
    assert not client.search("like:yield_v2.csv").total
    path.unlink()
    assert client.search("like:yield_v2.csv").total
    assert pairs(client, "kg:similarTo") == usual


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "predicate"),
    [
        ("domains", "kg:domain"),
        ("similarity", "kg:similarTo"),
        ("same-checksum", "kg:duplicateOf"),
        ("join-containment", "kg:joinsWith"),
        ("version-series", "dcat:previousVersion"),
    ],
)
def test_a_rule_decides_and_why_shows_it_with_its_evidence(client, write, read_here, rule, name, predicate):
    client.crawl(write(FILES))
    subject, value = min(usual := pairs(client, predicate))
    [fact] = client.why(subject, predicate, value).results
    assert fact.explanation.rule == name and fact.explanation.evidence
    head, _, _ = shipped_rules()[name].rpartition("}")
    path = rule(name, head + " FILTER (1 = 2) }" if name != "domains" else head.replace(">= 0.", ">= 2.") + "}")
    assert pairs(client, predicate) == set()
    if name == "join-containment":
        assert not any(join.foreign_key for join in client.joins("visits.csv"))
        with pytest.raises(kg.NotFound):
            client.join_path("visits.csv", "copy.csv")
    path.unlink()
    assert pairs(client, predicate) == usual


def test_a_rule_that_concludes_a_domain_settles_and_withholds_personal_values(client, write, read_here, rule):
    client.crawl(root := write({"visits.csv": FILES["visits.csv"]}))
    client.export(before := io.BytesIO())
    rule("badges", PERSONAL)
    client.crawl(write({"more.csv": FILES["visits.csv"].replace("zq", "zqq")}))
    assert [each.problem for each in client.rules().results if not each.built_in] == [None]
    assert len(pairs(client, "kg:domain")) == 2
    client.export(after := io.BytesIO())
    assert b"zq" in before.getvalue() and b"zq0k" not in after.getvalue() and b"zqq0k" not in after.getvalue()
    last = client.events(limit=1000).results[-1].seq
    client.crawl(root)
    assert not client.events(after=last).results


def test_the_built_in_rule_applies_again_when_its_replacement_fails(client, write, read_here, rule):
    client.crawl(write(FILES))
    usual = pairs(client, "kg:similarTo")
    rule("similarity", "CONSTRUCT { ?a kg:similarTo ?b } WHERE { ?a kg:similarityLink")
    assert pairs(client, "kg:similarTo") == usual != set()
    assert [each.name for each in client.rules().results if each.problem] == ["rules/similarity.rq"]


def holds(client, text):
    client.export(output := io.BytesIO())
    return text.encode() in output.getvalue()


@pytest.mark.parametrize("rule_first", [True, False])
def test_a_rule_may_call_a_column_personal_by_its_values(client, write, read_here, rule, rule_first):
    root = write({"visits.csv": FILES["visits.csv"]})
    if not rule_first:
        client.crawl(root)
    path = rule(
        "badges", PERSONAL.replace('rdfs:label "badge"', 'kg:minimum ?least FILTER (STRSTARTS(STR(?least), "zq"))')
    )
    client.crawl(root)
    assert client.crawl(root).files_read == 0
    client.rules(rebuild=True)
    assert len(pairs(client, "kg:domain")) == 1 and not holds(client, "zq0k") and not client.check().results
    path.unlink()
    client.crawl(root)
    assert not pairs(client, "kg:domain") and holds(client, "zq0k")


def test_a_rule_refines_a_domain_from_the_candidate_and_not_from_the_domain_itself(client, write, read_here, rule):
    text = "CONSTRUCT { ?c kg:domain domain:url } WHERE { ?c kg:domain domain:email }"
    rule("refine", text)
    with pytest.raises(kg.BadInput, match=r"rules/refine.rq.*kg:candidateDomain"):
        client.crawl(root := write({"copy.csv": FILES["copy.csv"]}))
    rule("refine", text.replace("kg:domain domain:email", "kg:candidateDomain domain:email"))
    assert client.crawl(root).created == 1
    assert [domain.rpartition("/")[2] for _, domain in pairs(client, "kg:domain")] == ["url"]


def test_a_slip_in_a_rule_about_domains_stops_the_crawl_before_it_stores_values(client, write, read_here, rule):
    rule("badges", PERSONAL)
    client.crawl(root := write({"visits.csv": FILES["visits.csv"]}))
    rule("badges", PERSONAL + "}")
    with pytest.raises(kg.BadInput, match=r"rules/badges.rq cannot be used"):
        client.crawl(root)
    assert not holds(client, "zq0k")


def test_a_replacement_is_found_however_it_was_named_and_saved(client, write, read_here, rule):
    client.crawl(write(FILES))
    text = shipped_rules()["similarity"].replace(">= 0.2", ">= 1.5").replace("\n", "\r\n")
    path = rule("other", "")
    path.rename(path.with_name("Similarity.RQ")).write_bytes(text.encode("utf-16"))
    assert not pairs(client, "kg:similarTo")
