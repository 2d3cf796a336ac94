"""A pushed Facet outranks an extracted one with the same key."""

import json

import pytest

pytestmark = pytest.mark.slow
VALUES = 'SELECT ?value { ?dataset a kg:Dataset ; kg:facet [ kg:key "region" ; kg:value ?value ] }'


def reply(region):
    return {"reply.json": json.dumps({"region": region, "data": [{"id": n, "depth": n * 2} for n in range(9)]})}


def test_a_pushed_facet_hides_the_extracted_one_until_it_is_removed(client, write, read_here):
    def values():
        return [row["value"] for row in client.query(VALUES)]

    client.crawl(write(reply("north")))
    client.tag("reply.json", facets={"region": "east"})
    assert values() == ["east"] and not client.search("facet:region=north").results
    client.crawl(write(reply("far south")))
    assert values() == ["east"] and not client.check().results
    client.tag("reply.json", remove_facets="region")
    assert values() == ["far south"] and client.show("reply.json").origins["facets:region"] == "extracted"
    assert client.search('facet:region="far south"').results


def test_it_also_hides_one_that_is_extracted_later_and_follows_a_move(client, write, read_here):
    root = write({"reply.json": '[{"id": 1}]'})
    client.crawl(root)
    client.tag("reply.json", facets={"region": "east"})
    client.crawl(write(reply("north")))
    assert client.show("reply.json").facets == [("region", "east")]
    (root / "reply.json").rename(root / "moved.json")
    client.crawl(root)
    assert client.show("moved.json").facets == [("region", "east")]
    client.tag("moved.json", remove_facets="region")
    assert client.show("moved.json").facets == [("region", "north")] and not client.check().results
