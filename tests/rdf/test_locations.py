import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyoxigraph import NamedNode

from kg.model.hosts import is_allowed
from kg.rdf.locations import normalise


@pytest.mark.parametrize(
    ("given_as", "iri"),
    [
        ("/no-such-lake/a b%20#.csv", "file:///no-such-lake/a%20b%2520%23.csv"),
        ("file:/no-such-lake/x/../a%20b.csv", "file:///no-such-lake/a%20b.csv"),
        ("S3A://key:secret@bucket/a b/", "s3://bucket/a%20b"),
        ("postgresql://me:p@ss@db:5432/shop.public.t", "postgres://db:5432/shop.public.t"),
    ],
)
def test_each_place_has_one_spelling(given_as, iri):
    assert normalise(given_as) == iri


@settings(derandomize=True)
@given(st.sampled_from(["/no-such-lake/", "s3://bucket/"]), st.text(st.characters(codec="utf-8", min_codepoint=1)))
def test_a_normalised_location_is_an_iri_and_stays_as_it_is(start, rest):
    once = normalise(start + rest.replace("%00", ""))
    assert normalise(NamedNode(once).value) == once


def test_any_host_has_one_spelling_and_loses_its_credentials():
    chance, pieces = random.Random(1), [*"/%\\ .\né\udcff", "..", "%2F", "%ff", "host"]
    for _ in range(2000):
        scheme, rest = chance.choice(("s3", "S3A", "https")), "".join(chance.choices(pieces, k=chance.randrange(6)))
        once = normalise(f"{scheme}://{rest}")
        assert normalise(NamedNode(once).value) == normalise(f"{scheme}://me:secret@{rest}") == once, ascii(rest)


def test_only_named_hosts_are_allowed():
    allowed = ["open.example", "port.example:8890"]
    assert is_allowed("https://OPEN.example:1/x", allowed) and is_allowed("http://port.example:8890/", allowed)
    for url in ("http://port.example/", "http://open.example@other.example/", "ftp://open.example/", "http://[/"):
        assert not is_allowed(url, allowed)
