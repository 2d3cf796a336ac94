THESAURUS = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:x:car> skos:prefLabel "Car"@en ; skos:altLabel "auto", "motor" ; skos:exactMatch <urn:x:voiture> .
<urn:x:engine> skos:altLabel "motor" .
"""


def test_datasets_group_by_property_facet_and_merged_tag(client, write, command):
    root = write({"a.csv": "x\n1\n", "b.csv": "y\n2\n", "c.json": '[{"z": 3}]', "gone.csv": "w\n4\n"})
    client.crawl(root, jobs=1)
    (root / "gone.csv").unlink()
    client.crawl(root, jobs=1)
    client.push(THESAURUS, graph="urn:x:thesaurus")
    client.tag("a.csv", keywords=["Auto"], facets={"priority": "high"})
    client.tag("b.csv", terms=["urn:x:voiture"])
    client.tag("c.json", keywords=["motor"])

    def grouped(by):
        return {group.value: [member.path for member in group.members] for group in client.group(by).results}

    assert grouped("tag") == {"Car": ["a.csv", "b.csv"], "motor": ["c.json"]}
    assert grouped("format") == grouped("kg:format") == {"csv": ["a.csv", "b.csv"], "json": ["c.json"]}
    assert grouped("priority") == grouped("facet:priority") == {"high": ["a.csv"]}
    assert client.group("priority").ungrouped == 2
    assert command("group", "format", "--limit", 1, "--members", 1).stdout == "csv: 2 datasets\n  a.csv\n  and 1 more\n"
