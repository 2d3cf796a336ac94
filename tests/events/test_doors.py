"""Every way to change an entity leaves an event about it."""

import pytest

pytestmark = pytest.mark.slow
PARTS = {"parts.csv": "widget\nQZ-1\nQZ-2\nQZ-3\n"}
DOMAIN = 'INSERT DATA { <urn:x:part> a kg:Domain ; rdfs:label "part" ; kg:nameHint "widget" }'


@pytest.fixture
def news(client):
    """The types and the last words of the subjects of the events that a call causes."""

    def of(call, *arguments, **options):
        before = client._now().cursor
        call(*arguments, **options)
        return [(event.type, event.subject.replace(":", "/").rpartition("/")[2]) for event in client.events(before)]

    return of


def test_notes_and_rejections_are_logged(client, write, read_here, news):
    client.update(DOMAIN)
    client.crawl(write(PARTS))
    changed = [("metadata.changed", "parts.csv")]
    assert news(client.reject, "parts.csv", "kg:domain", "urn:x:part", column="widget") == changed
    assert news(client.unreject, "parts.csv", "kg:domain", "urn:x:part", column="widget") == changed
    assert news(client.mark_stable, "parts.csv") == changed
    assert news(client.mark_stable, "parts.csv") == []


def test_a_catalog_logs_its_own_life_and_what_it_does_to_datasets(client, write, read_here, news):
    root = write({"hr/pay.csv": "n\n1\n", "other.csv": "n\n2\n"})
    client.crawl(root)
    pay = ("metadata.changed", "pay.csv")
    assert news(client.create_catalog, "hr", root / "hr") == [("catalog.created", "hr"), pay]
    assert news(client.change_catalog, "hr", require=["team"]) == [("catalog.changed", "hr"), pay]
    assert news(client.change_catalog, "hr", require=["team"]) == []
    assert news(client.change_catalog, "hr", facets={"team": "payroll"}) == [("catalog.changed", "hr"), pay]
    assert news(client.remove_catalog, "hr") == [("catalog.removed", "hr"), pay]
    assert {event.catalog for event in client.events(types="catalog")} == {"hr"}


def test_a_domain_that_changes_by_inference_alone_is_logged(client, write, read_here, news):
    client.crawl(write(PARTS))
    assert news(client.update, DOMAIN) == [("metadata.changed", "part"), ("metadata.changed", "parts.csv")]


def test_a_datasets_event_stands_for_its_partitions(client, write, read_here, news):
    client.crawl(write({"sales/day=1/a.csv": "n\n1\n", "sales/day=2/a.csv": "n\n2\n"}))
    told = news(client.crawl, write({"sales/day=1/a.csv": "n\n1\n11\n"}))
    assert told == [("dataset.updated", "sales")]
