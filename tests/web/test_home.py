"""The home page, what needs attention, and the counts that pages must agree on."""

import re
from datetime import date, timedelta
from io import BytesIO

import pytest
from openpyxl import Workbook
from playwright.sync_api import expect

from tests.web.navigation import follow
from tests.web.openlineage import report, table

pytestmark = pytest.mark.slow
CONTRACT = """apiVersion: v3.1.0
kind: DataContract
id: berths
version: 1.0.0
status: active
schema: [{name: berths, properties: [{name: depth}]}]
"""


def checked(name, passed, severity="error"):
    assertion = {"name": "one_per_id", "assertion": "unique", "success": passed, "severity": severity}
    return table(name) | {"inputFacets": {"dataQualityAssertions": {"assertions": [assertion]}}}


def tides(short_day):
    days = [date(2023, 5, 1) + timedelta(n) for n in range(20)]
    return {
        f"tides/day={day}/part.csv": "height\n"
        + "".join(f"{(n + at) % 7}.5\n" for n in range(5 if at == short_day else 200))
        for at, day in enumerate(days)
    }


def test_what_is_unhealthy_comes_worst_first_until_it_is_mended(serve, client, write, read_here, tabs):
    http, root = serve(), write({"berths.csv": "id\n1\n", "a.csv": "id,name\n1,x\n", "b.parquet": b"PAR1 cut"})
    client.crawl(write(tides(short_day=16)))
    client.crawl(write({"a.csv": "id\n1\n2\n"}))
    client.add_contract("berths.csv", write({"berths.yaml": CONTRACT}) / "berths.yaml")
    client.tag("berths.csv", owners=["Harbour office"])
    report(http, "check", inputs=[checked("aprons", False, "warn"), checked("quays", False)])
    page = tabs(http.base_url)
    worst = page.locator(".ailing > li")
    expect(worst.locator(".spread a")).to_have_text(["berths.csv", "quays", "aprons", "b.parquet", "a.csv", "tides"])
    expect(worst.first).to_contain_text(re.compile("Harbour office.*column of depth", re.S))
    expect(worst.last).to_contain_text("volume on 2023-05-17")
    worst.last.get_by_role("link").click()
    expect(page.locator("#anomalies")).to_contain_text("2023-05-17")

    page.get_by_role("navigation", name="Main").get_by_role("link", name="Attention").click()
    expect(page.locator(".tabs .badge")).to_have_text(["1", "2", "1", "1", "1", "0"])
    expect(page.locator(".tabs [aria-current]")).to_contain_text("Broken contracts")
    client.remove_contract("berths.csv")
    report(http, "check", day=2, inputs=[checked("aprons", True), checked("quays", True)])
    page.reload()
    expect(page.locator(".tabs [aria-current]")).to_contain_text("Unreadable files")

    (root / "b.parquet").unlink()
    client.crawl(write({"a.csv": "id,name\n1,x\n2,y\n"} | tides(short_day=None)))
    page.reload()
    expect(page.locator(".tabs .badge")).to_have_text(["0"] * 6)
    expect(page.locator(".empty")).to_contain_text("No broken contract")


@pytest.mark.thorough
def test_a_long_list_of_faults_has_pages(serve, client, tabs):
    http = serve()
    report(http, "fill", outputs=[table(f"t{n}") for n in range(53)])
    client.create_catalog("port", "s3://port", require="tier")
    page = tabs(http.base_url)
    follow(page.get_by_role("link", name="The worst 6 of 53 datasets"))
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".fault")).to_contain_text(["lacks tier"] * 3)
    page.goto(str(http.base_url))
    page.get_by_role("link", name="Show earlier changes").click()
    expect(page.locator(".changes li")).to_have_count(50)


def test_sheets_and_pushed_datasets_are_counted_everywhere(serve, client, write, read_here, tabs):
    book, saved = Workbook(), BytesIO()
    for sheet in (book.active, book.create_sheet("fees")):
        for row in (("id", "amount"), (1, 5), (2, 6)):
            sheet.append(row)
    book.save(saved)
    http = serve()
    client.crawl(write({"office/books/ledger.xlsx": saved.getvalue(), "office/a.csv": "id\n1\n"}))
    client.update('INSERT DATA { <s3://port/cranes> a kg:Dataset ; rdfs:label "cranes" }')
    page = tabs(http.base_url)
    page.get_by_role("link", name="5 datasets").click()
    counts = page.locator("summary:visible .figures")
    expect(counts).to_have_text(["5 datasets", "4 datasets", "1 dataset"])
    page.goto(f"{http.base_url}/browse?catalog=default&folder=office/books")
    expect(counts).to_have_text(["2 datasets"])
    assert [each.datasets for each in client.catalogs()] == [5]
    asked = {"q": "kind:dataset catalog:default"}
    assert http.get("/api/search", params=asked).json()["total"] == 5
    assert len(client.query(client.search_sparql(asked["q"]))) == 5


def test_older_full_copies_are_counted_nowhere(serve, client, write, read_here, tabs):
    http = serve()
    rows = ["berth,depth", *(f"b{n},{n % 9}" for n in range(60))]
    client.crawl(write({f"port/berths_2031-01-0{day}.csv": "\n".join(rows[: 50 + day]) for day in range(1, 6)}))
    assert len(client.query("SELECT ?d { ?d kg:supersededBy [] }")) == 4
    assert [each.datasets for each in client.catalogs()] == [1]
    expect(tabs(http.base_url).get_by_role("link", name="1 dataset", exact=True)).to_be_visible()


def test_only_a_table_whose_notes_changed_is_called_edited(serve, client, write, read_here, tabs):
    http, root = serve(), write({"a.csv": "id\n1\n", "b.csv": "key\nx\n"})
    client.crawl(root)
    client.tag("a.csv", description="Arrivals")
    client.create_catalog("all", root, require="tier")
    report(http, "read", inputs=[{"namespace": "file", "name": str(root / "b.csv")}])
    expect(tabs(http.base_url).locator(".changes li")).to_contain_text(["editeda.csv", "newb.csv"])


@pytest.mark.thorough
def test_two_roots_with_one_relative_path_look_different(serve, client, write, read_here, tabs):
    http, root = serve(), write({"north/in/log.csv": "id\n1\n", "south/in/log.csv": "id\n2\n"})
    for side in ("north", "south"):
        client.crawl(root / side)
    for address in ("/", "/browse?catalog=default&folder=in", "/search?q=log"):
        page = tabs(f"{http.base_url}{address}")
        for side in ("north", "south"):
            expect(page.get_by_role("main")).to_contain_text(f"{side}/in/log.csv")
