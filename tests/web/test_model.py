"""The model page shows examples that run and the properties that we borrow."""

import html
import re
from itertools import combinations

import pytest
from playwright.sync_api import expect

from kg.endpoint.web.formatting import url
from kg.explore.reference import regions
from kg.rdf.terms import short
from tests.web.navigation import follow

pytestmark = pytest.mark.slow


def test_an_example_is_tried_from_the_overview(page):
    page.goto("/model")
    expect(page.locator("#examples details")).to_have_count(3)
    follow(page.get_by_role("link", name="Try datasets-with-column"))
    page.locator("[name^='p.']").first.fill("email")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#results")).to_contain_text("customers")


def test_the_examples_of_a_region_use_its_terms(demo):
    lacking = []
    for region in regions():
        examples = re.findall(
            r"<pre[^>]*>(.*?)</pre>", demo.http.get(url("/model", region=region.title)).text, re.DOTALL
        )
        assert all(any(term.name in html.unescape(text) for term in region.terms) for text in examples)
        lacking += [] if examples else [region.title]
    assert not lacking


def test_the_outside_properties_of_the_data_are_shown(page, demo):
    page.goto("/model?term=rdfs:label")
    query = "SELECT DISTINCT ?p { ?d a kg:Dataset ; (kg:current|kg:column)? ?s . ?s ?p ?o }"
    used = {
        row["p"]["value"]
        for row in demo.http.get(url("/sparql", query=query), headers={"Accept": "application/json"}).json()["results"][
            "bindings"
        ]
    }
    outside = {name for iri in used if (name := short(iri)) != iri and not name.startswith("kg:")}
    assert {"rdfs:label", "dct:modified"} <= outside <= set(page.locator("#borrowed :is(dt, a)").all_inner_texts())
    page.get_by_role("link", name="Uses of rdfs:label").click()
    expect(page.locator("#results h2")).to_contain_text("100 rows")


def test_no_label_of_the_overview_covers_another(page):
    page.goto("/model")
    page.wait_for_function("() => document.querySelector('.diagram').diagram")
    boxes = page.evaluate("""() => document.querySelector('.diagram').diagram.cy.elements()
        .map((each) => each.boundingBox({ includeEdges: false, includeOverlays: false }))""")
    assert len(boxes) > 15
    for one, other in combinations(boxes, 2):
        assert any(one[f"{axis}2"] <= other[f"{axis}1"] or other[f"{axis}2"] <= one[f"{axis}1"] for axis in "xy")
