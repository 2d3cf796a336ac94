"""Search and `kg find` take ranges of a Facet and of the date of creation, and search finds Data Units."""

import os
from datetime import UTC, date, datetime

import pytest

from kg.api.ranges import parse_facet_range
from kg.model.errors import BadInput

ROOT = "s3://depot/parcels"
UNITS = {"a": ("2031-01-31", "9"), "b": ("2031-02-01", "10"), "c": ("2031-02-28T23:30:00-02:00", "100")}


@pytest.fixture
def depot(client):
    client.create_catalog("depot", ["s3://depot"])
    client.register(ROOT, partitioned_by=["day"], facets={"tier": "gold", "age": ">65"})
    for rows, (name, (day, dock)) in enumerate(UNITS.items()):
        client.register(f"{ROOT}/{name}", facets={"day": day, "dock": dock}, rows=rows)
    return client


def searched(client, text):
    """Return the last names of the hits, having checked that the same search in SPARQL agrees."""
    hits = {hit.iri for hit in client.search(text, limit=100)}
    assert {str(row["entity"]) for row in client.query(client.search_sparql(text))} == hits
    return sorted(iri.rpartition("/")[2] for iri in hits)


def test_search_and_find_agree_on_ranges(depot):
    for asked, names in {
        "dock>9": "bc",
        "dock<=10": "ab",
        "dock=9.5..1e2": "bc",
        "dock=..9": "a",
        "day=2031-02..2031-02": "b",
        "day>2031-01": "bc",
        "day<2032": "abc",
        "day>=2040": "",
        "dock=10": "b",
    }.items():
        assert searched(depot, f"facet:{asked}") == list(names), asked
        assert [each.iri[-1] for each in depot.find(facets=[asked])] == list(names), asked


def test_units_are_hits_only_where_they_are_asked_for(depot):
    for text in ("parcels", "facet:tier=gold", "", "facet:age=>65"):
        assert searched(depot, text) == ["parcels"]
    assert searched(depot, "parcels kind:unit rows>0") == ["b", "c"]
    assert searched(depot, "dock 100") == ["c"]
    assert searched(depot, "catalog:depot facet:dock -facet:dock>9") == ["a"]
    depot.unregister(f"{ROOT}/a")
    assert searched(depot, "facet:dock") == ["b", "c"]


def test_a_range_that_makes_no_sense_is_an_error(depot):
    for asked in ("dock>many", "dock>", "day>=2031-13", "dock=10..9", "dock=1..x", "tier>3", "day>5", "dock!=9"):
        with pytest.raises(BadInput):
            depot.search(f"facet:{asked}")
        with pytest.raises(BadInput):
            depot.find(facets=[asked])
    for text in ("dock>9", "facet:dock > 9", "dock=9..10"):
        with pytest.raises(BadInput, match="Write facet:dock"):
            depot.search(text)
    for created in ("soon", "=>2031", "2032..2031", ">"):
        with pytest.raises(BadInput):
            depot.find(created=created)
    assert searched(depot, '"dock>9"') == ["a"]


def test_times_of_day_and_compact_dates_have_an_order():
    assert [parse_facet_range("at=09:00..09:30").holds(v) for v in ("09:30:59", "09:31", "x")] == [True, False, None]
    assert [parse_facet_range("day>=2031-02").holds(v) for v in ("20310131", "2031/2/1")] == [False, True]
    assert parse_facet_range("path=../up") is None


def test_creation_is_the_earliest_time_known(depot, write):
    def crawl(name, text, year):
        lake = write({name: text})
        os.utime(lake / name, (datetime(year, 6, 1, tzinfo=UTC).timestamp(),) * 2)
        depot.crawl(lake)

    crawl("tolls.csv", "id\n1\n", 2011)
    crawl("tolls.csv", "id\n1\n2\n", 2013)
    depot.update(f"INSERT DATA {{ <{ROOT}/a> dct:created '2012-03-04'^^xsd:date }}")
    assert searched(depot, "created:2011") == ["tolls.csv"]
    assert searched(depot, "created:2012-03-04..2013") == ["a"]
    assert searched(depot, "created>2013") == ["b", "c", "parcels"]
    assert [each.iri for each in depot.find(created=[">2011", "<2014"])] == [f"{ROOT}/a"]
    assert [each.iri for each in depot.find(created=date(2012, 3, 4))] == [f"{ROOT}/a"]


def test_the_page_finds_the_partitions_of_a_feed(client, write, serve):
    client.crawl(write({f"trips/day=2031-01-0{n}/part-0.csv": f"id,km\n{n},4\n" for n in range(1, 5)}))
    assert len(searched(client, "trips under:trips facet:day>2031-01-02")) == 2
    client.close()
    page = serve().get("/search", params={"q": "facet:day>2031-01-02"}).text
    assert "2 results" in page
    assert "day=2031-01-04" in page
