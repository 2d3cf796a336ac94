"""The health tab of a Dataset: its charts, its anomalies and their verdicts, and its contract."""

import pytest
from playwright.sync_api import expect

from tests.days import Days
from tests.web.navigation import follow

pytestmark = pytest.mark.slow
HEALTH = "/dataset?iri=catches&tab=health"
CONTRACT = """apiVersion: v3.1.0
kind: DataContract
id: catches
version: 1.2.0
status: active
schema:
  - name: catches
    properties:
      - {name: price, logicalType: number}
      - {name: weight, required: true}
    quality:
      - {type: sql, query: SELECT 1, mustBe: 1}
"""


@pytest.fixture(scope="module")
def days(demo, tmp_path_factory):
    made = Days(tmp_path_factory.mktemp("watched").resolve())
    odd = {-9: {"rows": 20}, -7: None, -5: {"hour": 15}, -3: {"nulls": 0.8}}
    made.fill(-30, 0, odd, name="catches/dt={}/part.csv", hour=0)
    made.fill(-14, 0, name="steady/dt={}/part.csv", hour=0)
    (made.root / "young.csv").write_text("pier,depth\nnorth,4\n")
    demo.client.crawl(made.root, jobs=1)
    (contract := made.root.parent / "catches.odcs.yaml").write_text(CONTRACT)
    demo.client.add_contract("catches", contract)
    return made


@pytest.fixture
def statuses(demo, days):
    yield lambda: {each.kind: (each.status, each.note) for each in demo.client.anomalies("catches")}
    demo.client.review_anomalies("catches", "open")


def test_each_anomaly_is_marked_on_its_chart_outside_the_band(page, days):
    page.goto(HEALTH)
    charts = page.get_by_role("figure")
    expect(charts.locator("figcaption")).to_contain_text(["Rows", "Arrival", "Nulls in weight"])
    expect(charts.nth(0).locator(".open")).to_contain_text([f"volume on {days[-9]}", f"missing on {days[-7]}"])
    expect(charts.nth(1).locator(".closed")).to_contain_text([f"late on {days[-5]}"])
    expect(charts.nth(2).locator(".open")).to_contain_text([f"nulls of weight on {days[-3]}"])
    in_band = """mark => mark.ownerSVGElement.querySelector('.band')
        .isPointInFill(new DOMPoint(parseFloat(mark.getAttribute('cx')) - 0.1, mark.cy.baseVal.value - 0.1))"""
    for chart in charts.all():
        assert not chart.locator("circle:not(.usual)").evaluate(in_band)
        assert chart.locator("circle.usual").last.evaluate(in_band)


@pytest.mark.thorough
def test_another_column_and_span_are_chosen(page, days):
    page.goto(HEALTH)
    page.get_by_label("Nulls in", exact=False).first.select_option("price")
    page.get_by_label("Newest").select_option("30")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("figcaption").last).to_have_text("Nulls in price")
    page.goto(f"{HEALTH}&span=4")
    expect(page.locator(".history .open")).to_contain_text(["nulls of weight"])
    expect(page.locator(".history .open")).to_have_count(1)


def test_anomalies_are_acknowledged_expected_and_reopened(page, days, statuses):
    page.goto(HEALTH)
    page.get_by_label(f"{days[-9]}: volume").check()
    page.get_by_label(f"{days[-7]}: missing").check()
    page.get_by_label("Note", exact=True).fill("<b>Storm</b>")
    page.get_by_role("button", name="Mark as expected").dblclick()
    expect(page.get_by_role("status")).to_have_text("Marked 2 anomalies as expected.")
    expect(page.get_by_role("row", name="volume")).to_contain_text("<b>Storm</b>")
    expect(page.locator(".history").first.locator(".closed")).to_have_count(2)
    page.get_by_role("checkbox", name="nulls of weight").check()
    follow(page.get_by_role("button", name="Acknowledge"))
    page.get_by_role("button", name=f"Reopen {days[-7]}: missing").click()
    expect(page.get_by_role("status")).to_have_text("Reopened 1 anomaly.")
    assert [statuses()[kind] for kind in ("volume", "missing", "nulls")] == [
        ("expected", "<b>Storm</b>"),
        ("open", None),
        ("acknowledged", None),
    ]
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#health")).to_contain_text("1 acknowledged fault")


@pytest.mark.thorough
def test_a_verdict_on_nothing_or_over_another_is_refused_and_keeps_its_note(page, demo, days, statuses):
    page.goto(HEALTH)
    page.get_by_label("Note", exact=True).fill("Mine")
    follow(page.get_by_role("button", name="Acknowledge"))
    expect(page.get_by_role("alert")).to_contain_text("No anomaly was chosen")
    demo.client.review_anomalies("catches", "expected", kind="volume", note="Theirs")
    page.get_by_label(f"{days[-9]}: volume").check()
    follow(page.get_by_role("button", name="Acknowledge"))
    expect(page.get_by_role("alert")).to_contain_text("1 anomaly has changed")
    expect(page.get_by_role("row", name="volume")).to_contain_text("Theirs")
    expect(page.get_by_label("Note", exact=True)).to_have_value("Mine")
    assert statuses()["volume"] == ("expected", "Theirs")
    page.errors.clear()  # refusals come with the statuses 400 and 409


def test_every_clause_is_listed_worst_first_and_fits_a_phone(page, days):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(HEALTH)
    expect(page.locator("#contract .badge")).to_have_text(["broken", "not checked", *["passed"] * 4])
    expect(page.locator("#contract tbody tr").first).to_contain_text("required of weight")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


@pytest.mark.parametrize(
    ("name", "verdict", "detail"),
    [
        ("catches", "Not fit to use", "open anomalies"),
        ("steady", "Healthy", "The next is due"),
        ("young.csv", "No fault is known", "Too little history"),
    ],
)
def test_the_overview_and_the_tab_agree_and_call_only_judged_data_healthy(page, days, name, verdict, detail):
    page.goto(f"/dataset?iri={name}")
    expect(page.get_by_role("region", name="At a glance")).to_contain_text(detail)
    page.get_by_role("link", name=verdict).click()
    expect(page.get_by_role("region", name="Verdict").get_by_role("heading")).to_have_text(verdict)


@pytest.mark.thorough
def test_a_table_made_from_a_faulty_one_leads_to_it(page, demo, days):
    demo.client.update(f"INSERT DATA {{ <urn:x:landings> a kg:Dataset ; kg:upstream <{demo.iri('catches')}> }}")
    page.goto("/dataset?iri=urn:x:landings")
    page.get_by_role("link", name="Not fit to use").click()
    page.get_by_role("region", name="Verdict").get_by_role("link", name="catches").click()
    expect(page.locator("#contract")).to_contain_text("1 broken")
