import pytest

import kg
from kg.model.errors import BadInput, Conflict, NotFound

SHEET = """Term,Definition,Synonyms,Parent term,Owner,Status
Net revenue,"Revenue less refunds, à la caisse",Net sales; Takings,Revenue,Finance,Approved
Revenue,Money earned from customers,,,finance,in review
"""
SKOS = b"""@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <urn:x:> .
:party a skos:Concept ; skos:prefLabel "Partei"@de, "Party"@en ; skos:narrower :buyer .
:buyer a skos:Concept ; skos:prefLabel "Buyer"@en ; skos:altLabel "Client"@en ; skos:definition "Who pays"@en ."""


@pytest.fixture
def lake(client, write, read_here):
    root = write({"shop/orders.csv": "id,amt\n1,20\n2,35\n", "staff/bonus.csv": "grade,base\na,7\nb,9\n"})
    client.crawl(root)
    client.import_terms(SHEET.encode())
    client.tag("orders.csv", column="amt", terms="takings")
    client.tag("bonus.csv", column="base", terms="Revenue")
    return root


def carriers(client, term):
    return [(each.path, each.column, each.term.label) for each in client.glossary_term(term).carriers]


def test_a_term_is_carried_by_label_and_keeps_its_columns_under_a_new_one(client, lake):
    both = [("shop/orders.csv", "amt", "Net revenue"), ("staff/bonus.csv", "base", "Income")]
    changed = client.change_term("revenue", label="Income", synonyms="Turnover", owner="", status="deprecated")
    assert (changed.synonyms, changed.owner, changed.definition) == (["Turnover"], None, "Money earned from customers")
    assert carriers(client, "turnover") == both
    assert client.search("term:Turnover").total == len(client.query("datasets-about", term="Turnover")) == 2
    assert client.add_term("Revenue").carriers == []
    assert client.tag("orders.csv", terms="Income").warnings == ["the term 'Income' is deprecated"]
    client.tag("orders.csv", remove_terms="Turnover")
    with pytest.raises(NotFound, match="Did you mean 'Income'"):
        client.tag("orders.csv", terms="Incom")
    with pytest.raises(BadInput, match="Income < Net revenue < Income"):
        client.change_term("Income", broader="Takings")
    with pytest.raises(Conflict, match="already has"):
        client.add_term("INCOME")
    with pytest.raises(Conflict, match="in use, as 1 tag"):
        client.remove_term("Income")
    client.remove_term("Income", force=True)
    assert [(term.label, term.broader) for term in client.glossary()] == [("Net revenue", []), ("Revenue", [])]
    assert client.show("bonus.csv").columns[1].terms == []


def test_definitions_are_searched(client, lake):
    (hit,) = client.search("refunded")
    assert (hit.path, hit.why[0].text) == ("shop/orders.csv", "Net revenue")
    assert client.search("how much money do we earn from a customer?")[0].path == "staff/bonus.csv"
    client.change_term("Takings", definition="What is left after returns")
    assert (client.search("refunded").total, client.search("returns").total) == (0, 1)
    assert [term.label for term in client.glossary("the returned")] == ["Net revenue"]
    assert [term.label for term in client.glossary("revenue")] == ["Revenue", "Net revenue"]


def test_a_reader_is_shown_only_the_columns_that_they_may_read(client, lake, serve):
    client.create_catalog("shop", lake / "shop")
    client.create_catalog("staff", lake / "staff")
    client.change_term("Revenue", definition="<script>x</script>")
    web, token = serve(), client.create_token("clerk", read="default", write="shop")
    headers = {"Authorization": f"Bearer {token}", "Accept": "text/html"}
    page = web.get("/resource", params={"iri": "urn:kg:glossary:revenue"}, headers=headers, follow_redirects=True).text
    assert "shop/orders.csv" in page and "bonus" not in page and "&lt;script&gt;x" in page
    assert "Net sales; Takings" in web.get("/glossary", headers=headers).text
    with kg.connect(str(web.base_url), token=token) as clerk:
        clerk.tag("orders.csv", terms="Revenue")
        assert clerk.glossary_term("Revenue").total == 2
        assert [hit.path for hit in clerk.search("script")] == ["shop/orders.csv"]
    with kg.connect(str(web.base_url), token=client.create_token("outsider", write="staff")) as outsider:
        assert outsider.glossary().total == outsider.search("script").total == 0
        assert outsider.add_term("Revenue", owner="Finance").definition is None


def test_a_sheet_reads_the_same_however_it_was_saved(client):
    assert client.import_terms(SHEET.encode()).added == 2
    net = client.glossary_term("net sales")
    assert (net.owner, net.status, net.broader[0].label) == ("Finance", "approved", "Revenue")
    european = (
        "Our glossary;;\r\n\r\nNotes;Name;Description;Synonym(s);Broader\r\n"
        ";Net revenue ;Revenue less refunds, à la caisse;Takings, Net sales;revenue\r\n;;;;\r\nold;Revenue;;-\r\n"
    )
    for content in (european.encode("cp1252"), european.replace(";", "\t").encode("utf-16")):
        result = client.import_terms(content)
        assert (result.added, result.changed, result.unchanged) == (0, 0, 2)
        assert result.warnings == ["these columns were not imported: 'Notes'"]
    assert client.import_terms(b"term,synonyms\nNet revenue,Net\n").changed == 1
    assert client.glossary_term("Net revenue").synonyms == ["Net"]


def test_a_faulty_row_is_named_and_nothing_is_imported(client):
    for row, cause in {
        "Cost,,,Outlay": "the glossary has no term 'Outlay'",
        "Cost,,,Cost": "a term would be broader than itself",
        "Cost,,,,,maybe": "'maybe' is no status",
        "Cost,a,b,,c,draft,e": "it has more cells",
        'Cost,"open\nTax,owed': "a quote is not closed",
        'Cost,"open\nTax,"owed"': "a quote is not closed",
        ",Spent": "it names no term",
        "revenue,Other": "'revenue' is also in row 3",
    }.items():
        with pytest.raises(BadInput, match=f"row 4: {cause}"):
            client.import_terms(f"{SHEET}{row}\n".encode())
    assert client.import_terms(SHEET.encode(), dry_run=True).added == 2
    assert client.glossary().total == 0


def test_skos_keeps_its_iris_and_languages(client):
    assert client.import_terms(SKOS).added == 2
    assert client.import_terms(SKOS.replace(b"Who pays", b"Who orders")).changed == 1
    buyer = client.glossary_term("client")
    assert (buyer.iri, buyer.definition, buyer.broader[0].label) == ("urn:x:buyer", "Who orders", "Party")
    client.change_term("Party", label="Actor")
    assert client.glossary_term("Partei").label == "Actor"
    client.add_term("Patron", synonyms="Client")
    with pytest.raises(Conflict, match="2 terms are called 'client'"):
        client.glossary_term("client")
    with pytest.raises(BadInput, match="<urn:x:bare>: the concept has no label"):
        client.import_terms(SKOS + b":bare a skos:Concept .")


def test_a_definition_finds_what_has_a_narrower_term(client, write, read_here):
    client.crawl(write({"tills.csv": "till,sum\n1,5\n"}))
    client.add_term("Takings", definition="Money earned")
    client.add_term("Cash", broader="Takings")
    client.tag("tills.csv", terms=["Cash"])
    assert [hit.path for hit in client.search("earned")] == ["tills.csv"]
