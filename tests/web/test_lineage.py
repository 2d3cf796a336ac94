"""The impact of a change, names and dates in a lineage graph, and the pages of runs that failed."""

import pytest
from playwright.sync_api import expect

from kg.endpoint.web.formatting import url
from tests.web.navigation import follow
from tests.web.openlineage import report, run_id, table

pytestmark = pytest.mark.slow
CY = "document.querySelector('.diagram').diagram.cy"
BRONZE, SILVER, GOLD = (f"{layer}/calls" for layer in ("bronze", "silver", "gold"))
TRACE = 'Traceback (most recent call last):\n  File "<load>", line 3\nKeyError: "berth"'


@pytest.fixture(scope="module")
def port(demo):
    """Three tables of one name, linked by columns and with no schema, and one made by a job that names no columns."""
    http = demo.http
    report(http, "clean", inputs=[table(BRONZE)], outputs=[table(SILVER, ship="bronze/calls.vessel")])
    report(http, "clean", day=9, inputs=[table(BRONZE)], outputs=[table(SILVER, ship="bronze/calls.imo")])
    report(http, "sum", day=10, inputs=[table(SILVER)], outputs=[table(GOLD, ship="silver/calls.ship")])
    report(http, "export", day=10, inputs=[table(SILVER)], outputs=[table("customs")])
    demo.client.tag("s3://port/customs", owners=["Customs desk"])


def labels(page, selector=""):
    return sorted(page.evaluate(f"which => {CY}.nodes(which || undefined).map(node => node.data('label'))", selector))


def test_a_column_leads_to_its_impact_with_owners_and_what_is_not_known(page, port):
    page.goto(url("/lineage", iri=f"s3://port/{BRONZE}"))
    page.get_by_label("Column").select_option("imo")
    follow(page.get_by_role("button", name="Apply"))
    expect(page.locator("#left-out")).to_contain_text("customs (not known)")
    follow(page.get_by_role("link", name="See its impact"))
    rows = page.locator("#affected tbody tr")
    expect(rows).to_contain_text([f"{SILVER} ship none", "customs not known Customs desk", f"{GOLD} ship none"])
    assert labels(page) == [BRONZE, "customs", GOLD, SILVER]
    assert page.evaluate(f"{CY}.edges('[?dashed]').map(edge => edge.target().data('label'))") == ["customs"]
    page.goto(url("/impact", iri=f"s3://port/{GOLD}"))
    expect(page.get_by_role("heading", level=2)).to_have_text("Nothing recorded depends on it")


@pytest.mark.thorough
def test_a_date_holds_for_a_column_too(page, port):
    page.goto(url("/lineage", iri=f"s3://port/{SILVER}", column="ship"))
    assert labels(page, '[kind = "column"]') == [f"{BRONZE}.imo", f"{GOLD}.ship", f"{SILVER}.ship"]
    page.get_by_label("As of").fill("2024-01-05")
    follow(page.get_by_role("button", name="Apply"))
    assert labels(page, '[kind = "column"]') == [f"{BRONZE}.vessel", f"{SILVER}.ship"]


@pytest.mark.thorough
def test_tables_of_one_name_are_told_apart(page, port, demo, write, read_here):
    page.goto(url("/lineage", iri=f"s3://port/{SILVER}"))
    assert labels(page, '[kind = "dataset"]') == [BRONZE, "customs", GOLD, SILVER]
    root = write({"east/in/calls.csv": "id\n1\n", "west/in/calls.csv": "id\n2\n"})
    for side in ("east", "west"):
        demo.client.crawl(root / side)
    east, west = ({"namespace": "file", "name": f"{root}/{side}/in/calls.csv"} for side in ("east", "west"))
    report(demo.http, "copy", inputs=[east], outputs=[west])
    page.goto(url("/lineage", iri=west["name"]))
    assert labels(page, '[kind = "dataset"]') == ["east/in/calls.csv", "west/in/calls.csv"]
    expect(page.locator(".about > a:first-child")).to_have_text(["east/in/calls.csv", "west/in/calls.csv"])
    expect(page.locator("#runs [data-name=Read]")).to_have_text("east/in/calls.csv")
    expect(page.locator("#runs [data-name=Wrote]")).to_have_text("west/in/calls.csv")


def test_a_failed_workflow_leads_to_its_step_its_stack_trace_and_its_spoilt_output(page, demo):
    report(demo.http, "nightly", state="FAIL")
    report(demo.http, "fetch", within="nightly")
    report(demo.http, "stage", state="FAIL", within="nightly")
    error = {"message": "no berth", "stackTrace": TRACE}
    report(demo.http, "load", state="FAIL", within="stage", outputs=[table("berths")], errorMessage=error)
    page.goto(url("/run", iri=run_id("nightly")))
    expect(page.locator("#failures li")).to_contain_text(["no berth"])
    follow(page.locator("#failures").get_by_role("link", name="load"))
    assert page.locator("#stack-trace pre").inner_text() == TRACE
    expect(page.get_by_role("main")).not_to_contain_text("stackTrace")
    expect(page.get_by_role("listitem").filter(has_text="berths")).to_contain_text("left by a failed run")
    page.goto(url("/dataset", iri="s3://port/berths", tab="versions"))
    expect(page.locator("tbody tr").first).to_contain_text("left by a failed run")
    expect(page.locator("tbody tr").first).not_to_contain_text("current")


@pytest.mark.thorough
def test_a_traced_workflow_names_the_invocation_that_failed(page, demo):
    traces = [
        {"type": "lineage", "runId": "sounding", "_id": name, "name": name, "errors": errors}
        for name, errors in (("ping", ""), ("plot", "no echo"))
    ]
    demo.http.post("/workflowexecutions/insert", json=traces).raise_for_status()
    page.goto("/run?iri=sounding")
    page.locator("#failures").get_by_role("link", name="plot").click()
    expect(page.get_by_role("main")).to_contain_text("no echo")


@pytest.mark.thorough
def test_a_list_of_runs_leads_on_to_the_earlier_ones(page, demo):
    for day in range(1, 18):
        report(demo.http, "dredge", day=day, state="FAIL", inputs=[table("channel")])
    for address, item in ((url("/lineage", iri="s3://port/channel"), "tbody tr"), ("/lineage", "li")):
        page.goto(address)
        expect(page.locator(f"#runs {item}")).to_have_count(15)
        follow(page.get_by_role("link", name="Show earlier runs"))
        expect(page.locator(f"#runs {item}").filter(has_text="dredge")).to_have_count(17)
        expect(page.get_by_role("link", name="Show earlier runs")).to_have_count(0)
