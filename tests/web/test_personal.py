"""The pages say what is personal and why, ask before they publish it, and report it."""

import csv

import pytest
from playwright.sync_api import expect

from tests.web.navigation import follow

pytestmark = pytest.mark.slow
ODD = "=<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def own(demo, tmp_path_factory):
    root = tmp_path_factory.mktemp("personal").resolve()
    (root / "lockers.csv").write_text(f"n,{ODD}\n1,quokka\n2,quokka\n")
    (root / "moved.csv").write_text("n,held\n1,numbat\n2,numbat\n")
    (root / "tenants.csv").write_text("n,reach\n1,one@example.org\n2,two@example.org\n")
    demo.client.crawl(root, jobs=1)
    copy, source = (demo.client.show(name).columns[1].iri for name in ("moved.csv", "lockers.csv"))
    demo.client.update(f"INSERT DATA {{ <{copy}> kg:upstreamColumn <{source}> }}")


def test_a_column_is_marked_reported_with_its_copy_and_cleared_after_a_question(page, demo, own):
    page.goto("/dataset?iri=lockers.csv")
    follow(page.get_by_label(f"Edit {ODD}"))
    page.locator("select[name=personal]").select_option("true")
    follow(page.get_by_role("button", name="Save"))
    expect(page.locator(".personal")).to_contain_text("personal, values withheld")
    expect(page.locator(".personal")).to_contain_text("marked it as personal")
    expect(page.locator("main")).not_to_contain_text("quokka")

    follow(page.get_by_role("link", name="Personal data", exact=True))
    row = page.get_by_role("row").filter(has=page.get_by_role("link", name="lockers.csv"))
    expect(row.get_by_role("rowheader")).to_have_text(ODD)
    expect(row).to_contain_text("held in moved.csv")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = {row["path"]: row for row in csv.DictReader(file)}
    assert (rows["lockers.csv"]["column"], rows["lockers.csv"]["flows_to"]) == (f"'{ODD}", "held in moved.csv")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    follow(row.get_by_role("link", name="lockers.csv"))
    follow(page.get_by_role("link", name="Not personal?"))
    page.locator("select[name=personal]").select_option("false")
    page.get_by_label("Description").fill('Two "lines"\nof text')
    follow(page.get_by_role("button", name="Save"))
    expect(page.get_by_role("alert")).to_contain_text(f"{ODD} in lockers.csv, held in moved.csv")
    assert demo.client.show("moved.csv").columns[1].personal
    assert "409" in page.errors.pop()
    page.get_by_role("button", name="Publish the values").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert demo.client.show("moved.csv").columns[1].personal is None
    assert demo.client.show("lockers.csv").columns[1].description == 'Two "lines"\nof text'


def test_the_push_page_asks_before_it_publishes(page, demo, own):
    column = demo.client.show("tenants.csv").columns[1].iri
    page.goto("/push")
    page.get_by_label("Document").first.fill(f"<{column}> <https://w3id.org/lake-kg#personal> false .")
    follow(page.get_by_role("button", name="Push", exact=True))
    expect(page.get_by_role("alert")).to_contain_text("reach in tenants.csv")
    assert demo.client.show("tenants.csv").columns[1].personal
    page.get_by_role("button", name="Push, and publish").click()
    expect(page.get_by_role("status")).to_contain_text("Stored")
    assert demo.client.show("tenants.csv").columns[1].personal is None
