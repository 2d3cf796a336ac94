"""The pages for lineage, processes, queries, resources, pushes, the model and administration."""

import hashlib
import json
import re
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect
from pyoxigraph import RdfFormat, parse

import kg.endpoint.web
from kg.endpoint.server import ServerOptions, serving
from kg.endpoint.web.formatting import url
from kg.explore.reference import regions
from kg.rdf.vocabulary import PREFIXES
from kg.store.folder import StoreFolder
from tests.web.navigation import follow, press

pytestmark = pytest.mark.thorough
PROLOGUE = "".join(f"@prefix {name}: <{PREFIXES[name]}> . " for name in ("kg", "rdfs", "dcat"))
TRAP = "javascript:alert(1)"
MARKUP = "<img src=x onerror=alert(1)>"
CY = "document.querySelector('.diagram').diagram.cy"


@pytest.fixture(scope="module")
def web(demo):
    """A hub with 120 readers, one of which feeds a chain of 80, and a name that looks like markup."""
    links = [(f"fan{n:03}", "hub") for n in range(120)] + [("chain0", "fan000"), ("hub", "origin")]
    links += [(f"chain{n + 1}", f"chain{n}") for n in range(80)]
    names = {name for link in links for name in link}
    lines = [f'<s3://web/{name}> a kg:Dataset ; rdfs:label "{name}" .' for name in names]
    lines += [f"<s3://web/{child}> kg:upstream <s3://web/{parent}> ." for child, parent in links]
    lines += [f'<{TRAP}> a kg:Dataset ; rdfs:label "{MARKUP}" . <s3://web/origin> kg:upstream <{TRAP}> .']
    demo.client.push("\n".join([PROLOGUE, *lines]))


def labels(page):
    return page.evaluate(f"{CY}.nodes().map(node => node.data('label'))")


def click_box(page, label):
    at = page.evaluate(f"label => {CY}.nodes().filter(n => n.data('label') === label).renderedPosition()", label)
    page.locator(".canvas").click(position=at)


def post(http, path, **fields):
    csrf = re.search(r'name="csrf-token" content="(\w+)"', http.get("/model").text)[1]
    return http.post(path, data={"csrf": csrf, **fields}, follow_redirects=True)


def test_the_browser_builds_are_the_pinned_ones():
    vendor = Path(kg.endpoint.web.__file__).parent / "static/vendor"
    pinned = dict(line.split()[::-1] for line in (vendor / "SHA256SUMS").read_text().splitlines())
    files = [path for path in vendor.rglob("*.*") if path.name != "pins.toml"]
    assert {str(path.relative_to(vendor)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files} == pinned


def test_a_dataset_leads_to_its_lineage_with_runs_and_columns(page, demo):
    page.goto(url("/dataset", iri=demo.iri("revenue_by_country.csv")))
    follow(page.get_by_role("main").get_by_role("link", name="Lineage", exact=True))
    assert {"customers.parquet", "Sum revenue by country"} <= set(labels(page))
    page.locator("[name=column]").select_option(index=1)
    follow(page.get_by_role("button", name="Apply"))
    assert page.evaluate(f"{CY}.nodes('[kind = \"column\"]').length") > 1


def test_lineage_expands_by_click_and_by_keyboard_and_keeps_its_state_in_the_url(page, web):
    page.goto(url("/lineage", iri="s3://web/chain5", depth=1))
    assert sorted(labels(page)) == ["chain4", "chain5", "chain6"]
    click_box(page, "chain6")
    page.get_by_role("link", name="Expand chain7").wait_for()
    page.locator("#lineage-list").get_by_role("link", name="Expand chain4").press("Enter")
    page.get_by_role("link", name="Expand chain3").wait_for()
    grown = sorted(labels(page))
    page.reload()
    assert sorted(labels(page)) == grown == [f"chain{n}" for n in range(3, 8)]


def test_lineage_stays_readable_at_200_nodes(page, web):
    page.goto(url("/lineage", iri="s3://web/hub", depth=0))
    assert page.locator("[data-node]").count() == 200
    assert "109 more" in labels(page)
    page.evaluate(f"void {CY}.nodes('[label = \"109 more\"]').emit('tap')")
    page.wait_for_url(re.compile("open="))
    assert len(labels(page)) == 200
    page.get_by_label("Find in the graph").fill("hub")
    assert page.evaluate(f"{CY}.zoom()") * 13 >= 10
    boxes = page.evaluate(f"{CY}.nodes().map(node => node.boundingBox({{includeUnderlays: false}}))")
    for at, one in enumerate(boxes):
        assert not [
            b
            for b in boxes[:at]
            if one["x1"] < b["x2"] and b["x1"] < one["x2"] and one["y1"] < b["y2"] and b["y1"] < one["y2"]
        ]
    assert page.evaluate(f"{CY}.edges().every(edge => edge.source().position('x') < edge.target().position('x'))")


def test_a_failed_run_leads_to_its_error_and_its_process(page, demo):
    failed = demo.http.get("/api/lineage/operations?failed=true").json()["results"]
    run = next(run for run in failed if run["error"] and run["process"])
    page.goto(url("/run", iri=run["iri"]))
    expect(page.locator(".notice.bad")).to_have_text(run["error"])
    follow(page.get_by_role("main").get_by_role("link", name="Lineage"))
    assert page.evaluate(f"{CY}.nodes('[?failed]').length")
    page.goto(url("/resource", iri=run["process"]))
    expect(page.get_by_role("heading", name="History")).to_be_visible()
    assert page.locator(".badge.bad").count()


def test_a_workflow_run_shows_components_and_derivations(page, demo):
    def invocation(name, *used):
        derived = [{"DerivedFromDatasetID": each, "port": "input"} for each in used]
        told = {"runId": "paged", "_id": name, "name": name, "derivationIds": derived}
        return {"type": "lineage", **told, "streams": [{"id": f"{name}-out", "content": {"station": MARKUP}}]}

    traces = [invocation("read"), invocation("taper", "read-out")]
    demo.http.post("/workflowexecutions/insert", json=traces).raise_for_status()
    page.goto("/run?iri=paged")
    assert page.evaluate(f"{CY}.edges().map(e => [e.source(), e.target()].map(n => n.data('label')))") == [
        ["read", "taper"]
    ]
    expect(page.get_by_role("row").filter(has_text="flow")).to_contain_text(MARKUP)


def test_the_editor_completes_terms_runs_and_saves_without_leaving_the_server(page, demo):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/query")
    page.locator(".CodeMirror").click()
    page.keyboard.press("Control+A")
    page.keyboard.type("SELECT ?d { ?d kg:rowC")
    expect(page.locator(".CodeMirror-hint")).to_have_text(["kg:rowCount"])
    page.keyboard.press("Enter")
    page.keyboard.type(" [] } LIMIT 2")
    press(page, "Control+Enter")
    expect(page.locator("#results h2")).to_have_text("2 rows")
    head, cell = (page.locator(f"#results {tag}").first.bounding_box() for tag in ("th", "td"))
    assert head["x"] == cell["x"] and head["y"] < cell["y"]
    page.get_by_text("Save this query").click()
    page.get_by_label("Name", exact=True).fill("two-tables")
    follow(page.get_by_role("button", name="Save"))
    expect(page.get_by_role("heading", level=1)).to_have_text("two-tables")
    page.locator("#results td a").first.click()
    expect(page.get_by_role("row").filter(has_text="kg:rowCount")).to_contain_text("extracted")
    assert not [each for each in asked if not each.startswith((demo.url, "data:"))]


def test_a_blank_column_in_the_editor_says_why(page, demo):
    page.goto(url("/query", query="SELECT ?pth { ?d kg:path ?path }"))
    expect(page.locator("#results .hint")).to_contain_text("Did you mean ?path?")


def test_an_empty_answer_in_the_editor_says_why(page, demo):
    page.goto(url("/query", query='SELECT * { ?d a kg:Dataset ; kg:format "csv" }', edit=1))
    follow(page.get_by_role("button", name="Run"))
    expect(page.locator("#results h2")).to_have_text("0 rows")
    expect(page.locator("#results .hint")).to_contain_text("Write kg:current/kg:format.")
    page.goto(url("/query", query='SELECT * { ?d kg:path ?p FILTER(?p = "<img src=x>") }'))
    expect(page.locator("#results .hint")).to_have_count(0)
    follow(page.get_by_role("link", name="Find the first pattern"))
    expect(page.locator("#results .hint")).to_contain_text('FILTER(?p = "<img src=x>")')
    assert page.locator("main img").count() == 0


def test_a_saved_query_is_a_form_with_downloads(page, demo):
    page.goto("/query?saved=dataset-columns")
    page.locator("[name='p.dataset']").fill("customers.csv")
    follow(page.get_by_role("button", name="Run"))
    expect(page.locator("#results")).to_contain_text("email")
    download = demo.http.get(page.get_by_role("link", name="CSV").get_attribute("href"))
    assert "dataset-columns.csv" in download.headers["Content-Disposition"]
    assert "email" in download.text


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("ASK { ?s kg:path ?p }", "Yes"),
        ("CONSTRUCT WHERE { ?s kg:path ?p } LIMIT 1", "1 triple"),
        ("SELECT * { ?s ?p ?o } LIMIT 1200", "1,200 rows"),
        ("SELECT * { ?s ?p ?o", 'role="alert"'),
    ],
)
def test_each_kind_of_answer_is_shown(demo, query, shown):
    text = demo.http.get(url("/query", query=query)).text
    assert shown in text
    assert text.count("<tr>") <= 501


def test_users_text_stays_text(page, web):
    pages = [
        url("/query", query=f"SELECT * {{ ?s rdfs:label ?label VALUES ?s {{ <{TRAP}> }} }}"),
        url("/resource", iri=TRAP, format="html"),
        url("/lineage", iri=TRAP),
    ]
    for address in pages:
        page.goto(address)
        expect(page.get_by_role("main")).to_contain_text(MARKUP)
        assert page.locator("main img, a[href^='javascript']").count() == 0


@pytest.mark.parametrize("form", [RdfFormat.TURTLE, RdfFormat.JSON_LD])
def test_a_resource_is_rdf_by_negotiation(demo, form):
    iri, accept = demo.iri("customers.csv"), {"Accept": form.media_type}
    for path in ("/resource", "/dataset"):
        reply = demo.http.get(url(path, iri=iri), headers=accept)
        assert "Accept" in reply.headers["Vary"]
        assert "customers.csv" in [q.object.value for q in parse(reply.content, form) if q.subject.value == iri]
        assert demo.http.get(url(path, iri="urn:x:unheard-of"), headers=accept).status_code == 404


def test_a_push_shows_violations_beside_the_document_until_it_is_mended(page, demo):
    document = PROLOGUE + '\n<s3://web/pushed> a kg:Dataset ;\n  rdfs:label "pushed" ;\n  kg:area "not an area" .'
    page.goto("/push")
    page.locator("#document").fill(document)
    follow(page.get_by_role("button", name="Push"))
    page.get_by_role("button", name="Near line 4").first.click()
    assert "not an area" in page.evaluate("getSelection().toString()")
    mended = document.replace('kg:area "not an area"', 'dcat:keyword "mended"')
    page.locator("#document").clear()
    page.get_by_label("Or a file").set_input_files(
        {"name": "a.ttl", "mimeType": "text/plain", "buffer": mended.encode()}
    )
    follow(page.get_by_role("button", name="Check"))
    expect(page.locator("#verdict")).to_contain_text("Nothing is stored yet")
    assert not demo.client.query("ASK { <s3://web/pushed> ?p ?o }")
    follow(page.get_by_role("button", name="Push"))
    expect(page.get_by_role("status")).to_contain_text("Stored as commit")
    assert demo.client.query("ASK { <s3://web/pushed> dcat:keyword 'mended' }")


def test_the_model_shows_every_term_and_draws_its_classes(page, demo):
    for region in regions():
        text = demo.http.get(url("/model", region=region.title)).text
        assert not [term.name for term in region.terms if f'id="{term.name}"' not in text]
    page.goto("/model?term=kg:Dataset")
    assert "kg:Dataset" in labels(page)


def test_an_administrator_manages_catalogs_triggers_and_tokens(tmp_path):
    with (
        serving(StoreFolder(tmp_path / "store"), ServerOptions(port=0)) as address,
        httpx.Client(base_url=address, trust_env=False, headers={"Accept": "text/html"}) as http,
    ):
        post(http, "/admin/catalogs", action="create", name="finance", directories="s3://lake/pay", requires="tier=a,b")
        changed = post(http, "/admin/catalogs", action="change", name="finance", facets="kept=7y")
        assert "tier=a,b" in changed.text and "kept=7y" in changed.text and "s3://lake/pay" in changed.text
        refused = post(http, "/admin/triggers", action="create", name="no good", condition="invoices")
        assert refused.status_code == 400 and ">invoices</textarea>" in refused.text
        assert "0 matches" in post(http, "/admin/triggers", action="test", condition="invoices").text
        assert "fired 0 times" in post(http, "/admin/triggers", action="create", name="new", condition="invoices").text
        added = post(http, "/admin/subscribers", name="hook", url=f"{address}/health", types="transfer")
        assert "whsec_" in added.text
        assert "Delivered up to" not in post(http, "/admin/subscribers", action="remove", name="hook").text
        assert "fired 0 times" not in post(http, "/admin/triggers", action="remove", name="new").text

        post(http, "/admin/tokens", name="root", admin="on")
        issued = post(http, "/admin/tokens", name="analyst", expires="2999-01-01", **{"right.finance": "read"})
        secret = re.search(r'id="secret">([^<]+)', issued.text)[1]
        assert secret not in http.get("/admin?tab=tokens").text
        analyst = {"Authorization": f"Bearer {secret}"}
        assert [each["name"] for each in json.loads(http.get("/api/catalogs", headers=analyst).text)["results"]] == [
            "finance"
        ]
        assert http.get("/admin", headers=analyst).status_code == 403
        post(http, "/admin/tokens", action="revoke", name="analyst")
        assert http.get("/api/catalogs", headers=analyst).status_code == 401
        assert "s3://lake/pay" not in post(http, "/admin/catalogs", action="remove", name="finance").text
