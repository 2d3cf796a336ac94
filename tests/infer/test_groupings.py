"""Groupings that are kept in the graph stay current, and tell no reader of another Catalog."""

import pytest

from kg.model.errors import NotFound

FRENCH = "Le bac quitte le port chaque matin, et les voyageurs attendent sur le quai avec leurs bagages."
ENGLISH = "The ferry leaves the harbour every morning, and the travellers wait on the quay with their luggage."
MEMBERS = "SELECT ?v ?d { ?g a kg:Grouping ; kg:value ?v OPTIONAL { ?g kg:member ?d } }"


def members(client):
    return sorted((row["v"], str(row["d"]).rpartition("/")[2]) for row in client.query(MEMBERS))


def test_a_grouping_by_language_follows_the_lake(client, write, read_here):
    lake = write({"bac.txt": FRENCH, "ferry.md": ENGLISH, "short.txt": "ok then"})
    client.crawl(lake)
    assert {each.value: each.size for each in client.group("language").results} == {"fr": 1, "en": 1}

    client.keep_grouping("language")
    assert members(client) == [("en", "ferry.md"), ("fr", "bac.txt")]
    client.crawl(write({"bac.txt": ENGLISH + " It is late again."}))
    assert members(client) == [("en", "bac.txt"), ("en", "ferry.md")]
    (lake / "ferry.md").unlink()
    client.crawl(lake)
    assert members(client) == [("en", "bac.txt")]

    assert client.drop_grouping("dct:language") == []
    assert members(client) == []
    with pytest.raises(NotFound):
        client.drop_grouping("language")


def test_each_catalog_has_its_own_groupings(client, serve):
    client.keep_grouping("facet:tier")
    client.register("s3://vault/pay", facets={"tier": "zanzibar"})
    client.create_catalog("vault", ["s3://vault"])
    client.create_catalog("shop", ["s3://shop"], facets={"tier": "gold"})
    client.register("s3://shop/sales")
    assert members(client) == [("gold", "sales"), ("zanzibar", "pay")]
    client.change_catalog("shop", facets={"tier": "tin"})
    assert client.show_group("grouping", "facet:tier=tin").datasets == 1
    client.create_token("root", admin=True)
    token = client.create_token("clerk", read=["shop", "default"])
    client.close()

    headers = {"Authorization": f"Bearer {getattr(token, 'secret', token)}"}
    seen = serve().get("/sparql", params={"query": "SELECT * { ?s ?p ?o }"}, headers=headers).text
    assert "facet:tier=tin" in seen
    assert "zanzibar" not in seen
