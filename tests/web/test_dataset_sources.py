"""The pages of a Dataset that lies in S3, in PostgreSQL or in Delta Lake."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake
from playwright.sync_api import expect

from kg.endpoint.web.formatting import url
from tests.ingest.places.conftest import s3, s3_server  # noqa: F401
from tests.ingest.places.test_postgres import PASSWORD, port, shop  # noqa: F401
from tests.web import snippets
from tests.web.navigation import follow

pytestmark = [pytest.mark.slow, pytest.mark.thorough]
ROWS = [(1, "north"), (2, "south")]


@pytest.fixture
def in_s3(s3, client):  # noqa: F811
    s3.put("quays/new cranes.csv", b"crane,quay\n1,north\n2,south\n")
    client.crawl(s3.root, jobs=1)
    return f"{s3.root}/quays/new%20cranes.csv", s3.secret


@pytest.fixture
def in_postgres(shop, client, monkeypatch):  # noqa: F811
    shop.run("CREATE TABLE cranes (crane int, quay text); INSERT INTO cranes VALUES (1, 'north'), (2, 'south')")
    client.crawl(shop.url, jobs=1)
    monkeypatch.setenv("PGUSER", "owner")
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    return f"{shop.iri}.public.cranes", PASSWORD


@pytest.fixture
def in_delta(client, tmp_path):
    table = tmp_path.resolve() / "lake/cranes"
    for cranes, quays in (([9], ["removed"]), ([1, 2], ["north", "south"])):
        write_deltalake(table, pa.table({"crane": cranes, "quay": quays}), mode="overwrite")
        client.crawl(table.parent, jobs=1)
    return table.as_uri(), "_delta_log"


@pytest.mark.parametrize("source", ["in_s3", "in_postgres", "in_delta"])
def test_every_page_shows_it_and_its_snippets_load_it(source, request, tabs, serve, client):
    iri, hidden = request.getfixturevalue(source)
    server = str(serve().base_url)
    page = tabs(server + url("/dataset", iri=iri))
    expect(page.get_by_role("region", name="At a glance")).to_contain_text("2 rows")
    expect(page.locator(".columns tbody .mono")).to_have_text(["crane", "quay"])
    assert snippets.rows_by_pandas(page) == snippets.rows_by_duckdb(page) == ROWS
    assert snippets.columns_by_sparql(page, client) == ["crane", "quay"]

    page.get_by_label("Describe quay").click()
    page.get_by_label("What quay holds").fill("Where it stands")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row", name="quay").first).to_contain_text("Saved.")
    assert client.show(iri).columns[1].description == "Where it stands"

    links = page.locator(".page-head a, .tabs a").evaluate_all("links => links.map(link => link.href)")
    assert len(links) > 8
    for address in links:
        assert page.goto(address).status == 200 and hidden not in page.content(), address
    page.goto(f"{server}/search?q=cranes")
    follow(page.locator(".hits").get_by_role("link", name="cranes").first)
    follow(page.locator(".crumbs a").last)
    expect(page.get_by_role("link", name="cranes").first).to_be_visible()
