import pytest

from kg.infer.reasoner.loader import parsed
from kg.model.errors import BadInput
from kg.rdf.vocabulary import KG

LARGE = """# A table of over 2 rows is large.
CONSTRUCT { ?d kg:facet [ kg:key "size" ; kg:value "large" ], [ kg:key "rows a column" ; kg:value ?ratio ] }
WHERE { ?d kg:current [ kg:rowCount ?rows ] FILTER (?rows > 2) BIND (?rows / 2 AS ?ratio) }"""


def save(folder, name, text):
    (folder.path / name).parent.mkdir(exist_ok=True)
    (folder.path / name).write_text(text)


def test_a_computed_value_follows_its_premises(lake):
    lake.rule(
        "ratio",
        """CONSTRUCT { ?c :share ?share ; :percent ?percent ; a :Seen . ?node :of ?c }
        { ?c :nulls ?n ; :rows ?rows BIND (?n / ?rows AS ?share) BIND (ROUND(?share * 100) AS ?percent)
          BIND (IRI(CONCAT(STR(?c), "-note")) AS ?node) }""",
    )
    lake.rule("join", "CONSTRUCT { ?a :twice ?b } { ?a :rows ?n BIND (?n * 2 AS ?m) ?b :rows ?m }")
    lake.add(':a :nulls 1 ; :rows 4 . :b :nulls 2 ; :rows 8 . :empty :nulls 0 ; :rows 0 . :odd :rows "x"')
    assert lake.holds(":a :share 0.25 ; :percent 25.0 ; :twice :b . :a-note :of :a . :empty a :Seen")
    assert lake.lacks(":odd :twice :a, :odd") and not lake.store.view().has(*lake.read(":empty :share 0")[0][:2])
    why = lake.store.explainer.explain(lake.store.view(), lake.read(":a :share 0.25")[0])
    assert "BIND (?n / ?rows AS ?share) gives 0.25" in why.evidence
    lake.add(":a :rows 2")
    lake.remove(":a :rows 4 . :b :rows 8")
    assert lake.holds(":a :share 0.5 . :a-note :of :a")
    assert lake.lacks(":a :share 0.25 ; :percent 25.0 ; :twice :b . :b-note :of :b")


def test_a_rule_that_feeds_its_own_bind_ends_or_is_suspended(lake):
    lake.rule("depth", "CONSTRUCT { ?b :depth ?m } { ?a :depth ?n ; :next ?b BIND (?n + 1 AS ?m) }")
    lake.rule("doubling", "CONSTRUCT { ?a :text ?u } { ?a :text ?t BIND (CONCAT(?t, ?t) AS ?u) }")
    lake.add(':a :depth 0 ; :next :b ; :text "x" . :b :next :c')
    assert lake.holds(":c :depth 2") and lake.lacks(':a :text "xx"')
    lake.add(":c :next :a")
    assert lake.holds(":c :next :a") and lake.lacks(":c :depth 2, 5")
    problems = {rule.name: rule.problem for rule in lake.store.reasoner.listed()}
    assert "100 rounds" in problems["rules/depth.rq"] and "characters" in problems["rules/doubling.rq"]


def test_a_concluded_facet_is_found_explained_and_withdrawn(client, folder, write):
    save(folder, "rules/large.rq", LARGE)
    client.crawl(write({"big.csv": "a,b\n1,2\n3,4\n5,6\n", "small.csv": "c\n1\n"}))
    facets = "SELECT ?key ?value { ?f a kg:Facet ; kg:key ?key ; kg:value ?value }"
    assert {row["key"]: str(row["value"]) for row in client.query(facets)} == {"size": "large", "rows a column": "1.5"}
    assert [each.value for each in client.group("facet:size").results] == ["large"]
    why = client.why("big.csv", "kg:facet", "size=large")[0].explanation
    assert why.rule == "rules/large.rq" and 'so the Facet "size" is "large"' in why.evidence
    client.tag("big.csv", facets={"size": "mine"})
    client.crawl(write({"big.csv": "a,b\n1,2\n"}))
    assert [row["value"] for row in client.query(facets)] == ["mine"]
    assert len(client.query("SELECT * { ?d kg:facet ?f }")) == 1


@pytest.mark.parametrize(
    ("absent", "lacking"),
    [
        ("?d dct:description ?text", "dct:description"),
        ("?d dcat:keyword 'kept'", 'dcat:keyword "kept"'),
        ("?d kg:facet/kg:key 'team'", 'kg:facet/kg:key "team"'),
        ("?d ?p ?o FILTER (?o > 1)", "kg:owner"),
    ],
)
def test_the_shape_offered_for_not_exists_finds_what_lacks_it(client, folder, absent, lacking):
    with pytest.raises(BadInput) as refusal:
        parsed("r", f"CONSTRUCT {{ ?d a <urn:x:Bare> }} {{ ?d a kg:Dataset FILTER NOT EXISTS {{ {absent} }} }}")
    save(folder, "shapes/missing.ttl", refusal.value.remedy.partition("missing.ttl: ")[2])
    client.push(f"<urn:x:bare> a <{KG.Dataset.value}> ; <http://www.w3.org/2000/01/rdf-schema#label> 'bare' .")
    assert f"has no {lacking}".replace('"', "") in str(client.check()).replace('"', "").replace("\\", "")
