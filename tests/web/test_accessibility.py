"""Every kind of page, by axe-core in light and dark and on a phone, and by keyboard alone."""

from types import SimpleNamespace
from typing import get_args, get_type_hints
from urllib.parse import parse_qs, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe

from kg.endpoint.web import PAGES
from kg.endpoint.web.formatting import url
from tests.demo import served_demo
from tests.web.navigation import click, press
from tests.web.openlineage import report, run_id, table
from tests.web.test_home import CONTRACT, checked

pytestmark = pytest.mark.slow
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}
TERM = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:x:berth> a skos:Concept ; skos:prefLabel "Berth" ; skos:definition "Where a ship lies" ."""
ADDRESSES = [
    *(
        "/",
        "/attention",
        "/search?q=customer",
        "/search?q=size>lots",
        "/browse",
        "/browse?dataset=landing/shop/payments",
    ),
    *(url("/dataset", iri="customers.csv", tab=tab) for tab in ("overview", "health", "related", "terms", "versions")),
    *(url("/dataset", iri="landing/shop/payments", tab=tab) for tab in ("health", "partitions")),
    *("/dataset?iri=README.md", "/dataset?iri=landing/shop", "/dataset?iri=s3://port/quays&tab=health"),
    *("/edit?iri=customers.csv", "/edit?iri=customers.csv&column=email", "/why?subject=s3://port/berths"),
    *("/lineage", "/lineage?iri=revenue_by_country.csv", "/lineage?iri=s3://port/quays&column=id"),
    *("/impact?iri=s3://port/quays&column=id", "/processes", "/process?iri=https://hospital.example/lake/SP1-3"),
    *(url("/run", iri=name) for name in ("rain-check-2024-04-01", run_id("nightly"), run_id("load"))),
    *("/glossary", "/glossary/term?iri=urn:x:berth", "/notes", "/personal", "/resource?iri=urn:x:berth&format=html"),
    *("/query", "/query?saved=dataset-columns&p.dataset=customers.csv", "/model", "/model?term=kg:Dataset"),
    *(
        "/push",
        "/push/dbt",
        "/documents",
        "/document?name=hospital/hospital.ttl",
        "/account",
        "/sign-in",
        "/no-such-page",
    ),
    *(url("/admin", tab=tab) for tab in ("catalogs", "tokens", "triggers", "schedule", "mirrors", "move")),
]
NO_PAGES = {"/static/<path:name>", "/sign-in/sso", "/sign-in/callback", "/query/download", "/terms"}
UNFOLD = "document.querySelectorAll('details:not([data-level])').forEach(each => each.open = true)"
WATCH_FOCUS = """() => {
  const marked = (each) => each && getComputedStyle(each).outlineStyle !== 'none' && getComputedStyle(each).opacity > 0;
  window.missed = new Set([...document.querySelectorAll('a[href], button, input, select, textarea, summary')]
    .filter((each) => each.checkVisibility({ visibilityProperty: true }) && !each.disabled && each.type !== 'radio'));
  window.unmarked = new Set();
  document.addEventListener('keyup', () => {
    const focused = document.activeElement;
    missed.delete(focused);
    if (focused !== document.body && focused.type !== 'date' && !marked(focused.closest('.CodeMirror') || focused)) {
      unmarked.add(focused);
    }
  });
  return missed.size;
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A guarded demo with some of each fault, so that the pages show every colour."""
    home = tmp_path_factory.mktemp("accessible")
    with served_demo(home) as (address, _, client, http):
        (home / "contract.yaml").write_text(CONTRACT)
        client.add_contract("customers.csv", home / "contract.yaml")
        client.push(TERM)
        client.tag("customers.csv", column="country", terms=["urn:x:berth"])
        report(http, "plan", inputs=[checked("quays", False)], outputs=[table("berths", quay="quays.id")])
        report(http, "export", inputs=[table("berths")], outputs=[table("customs")])
        report(http, "nightly", state="FAIL")
        error = {"message": "no berth", "stackTrace": "at a.long.name" * 30}
        report(http, "load", state="FAIL", within="nightly", outputs=[table("berths")], errorMessage=error)
        yield SimpleNamespace(url=address, token=client.create_token("steward", admin=True))


def visit_each(browser, site, **options):
    """Yield one tab at each kind of page in turn, beginning with those that a form leads to."""
    with browser.new_context(base_url=site.url, **options) as context:
        page = context.new_page()

        def sign_in():
            page.get_by_label("token").fill(site.token)
            press(page, "Enter")

        page.goto("/edit?iri=customers.csv")
        yield page
        sign_in()
        page.get_by_label("Description").fill("Those who buy")
        context.clear_cookies()
        click(page, "Save")
        sign_in()
        assert "/resume" in page.url
        yield page
        for address in ADDRESSES:
            assert page.goto(address).ok != (address in ("/search?q=size>lots", "/no-such-page")), address
            page.evaluate(UNFOLD)
            yield page


def test_every_page_and_tab_is_visited():
    visited = [urlsplit(address) for address in (*ADDRESSES, "/resume")]
    for route in (each for each in PAGES if each.method == "GET" and each.path not in NO_PAGES):
        queries = [parse_qs(each.query) for each in visited if each.path == route.path]
        hint = get_type_hints(route.handler).get("tab")
        tabs = {name for each in (hint, *get_args(hint)) for name in get_args(each) if isinstance(name, str)}
        assert queries and tabs <= {tab for query in queries for tab in query.get("tab", ())}, route.path


@pytest.mark.thorough
@pytest.mark.parametrize(("colours", "viewport"), [("light", DESKTOP), ("dark", DESKTOP), ("light", PHONE)])
def test_axe_finds_nothing_serious_and_no_page_is_wider_than_the_screen(browser, site, colours, viewport):
    found = []
    for page in visit_each(browser, site, color_scheme=colours, viewport=viewport):
        found += [
            f"{page.url} {violation['id']}: {node['html'][:150]}"
            for violation in Axe().run(page).response["violations"]
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"][:3]
        ]
        if page.evaluate("document.documentElement.scrollWidth") > viewport["width"]:
            found.append(f"{page.url} scrolls sideways")
    assert not found, "\n".join(found)


@pytest.mark.thorough
def test_tab_reaches_every_control_and_shows_where_it_is(browser, site):
    found = []
    for page in visit_each(browser, site, viewport=DESKTOP):
        # Some stops are no controls: a date's parts, a table that scrolls, the browser's own bar.
        for _ in range(page.evaluate(WATCH_FOCUS) + 30):
            page.keyboard.press("Tab")
        for fault in ("missed", "unmarked"):
            controls = page.evaluate(f"[...{fault}].slice(0, 3).map(each => each.outerHTML.slice(0, 150))")
            found += [f"{page.url} {fault}: {each}" for each in controls]
    assert not found, "\n".join(found)
