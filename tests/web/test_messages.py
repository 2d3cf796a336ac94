"""What a page says when something is wrong or missing fits the page, and keeps what was typed."""

import re
import shlex
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from kg.endpoint.web.messages import remedy
from kg.model.errors import BadInput, StoreError
from tests.web.navigation import click

pytestmark = pytest.mark.thorough
COMMAND_LINE = re.compile(r"--[a-z]|\bkg [a-z]")
PREFIXES = """@prefix kg: <https://w3id.org/lake-kg#> . @prefix dct: <http://purl.org/dc/terms/> .
    @prefix xsd: <http://www.w3.org/2001/XMLSchema#> . """


def test_a_refused_form_names_its_own_controls(tabs, demo):
    tab = tabs(f"{demo.url}/query")
    tab.get_by_text("Save this query").click()
    tab.get_by_label("Name", exact=True).fill("orphans")
    click(tab, "Save")
    expect(tab.get_by_role("alert")).to_contain_text("Choose another name, or tick Replace.")
    tab.goto(f"{demo.url}/admin")
    tab.get_by_role("form", name="New Catalog").get_by_label("Name").fill("nowhere")
    click(tab, "Create")
    expect(tab.get_by_role("alert")).to_contain_text("Add one, or remove the Catalog.")


@pytest.mark.parametrize(
    "address", ["/query?saved=orphan", "/personal?catalog=no", "/process?iri=none", "/document?name=no"]
)
def test_an_error_page_gives_no_commands(demo, address):
    shown = demo.http.get(address)
    assert shown.status_code == 404
    alert = shown.text.partition('role="alert"')[2].partition("</div>")[0]
    assert not COMMAND_LINE.search(alert)
    assert "The page" in alert
    assert COMMAND_LINE.search(demo.http.get(address, headers={"Accept": "application/json"}).json()["remedy"])


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (BadInput("", "Did you mean a--b? `kg mirror` lists them."), "Did you mean a--b?"),
        (BadInput("", "`kg show` lists its columns."), "The Dataset's page lists its columns."),
        (BadInput("", "Redo it; or add --overwrite."), "Redo it."),
        (BadInput("", "Raise `timeout` in kg.toml (or `kg serve --query-timeout`)."), "Raise `timeout` in kg.toml."),
        (StoreError("", "Run `kg restore`."), "Run `kg restore`."),
    ],
)
def test_the_rest_of_a_remedy_stays(error, shown):
    assert remedy(error) == shown


def test_an_error_keeps_the_case_of_what_it_opens_with(tabs, demo):
    tab = tabs(f"{demo.url}/admin")
    form = tab.get_by_role("form", name="New Catalog")
    form.get_by_label("Name").fill("cased")
    form.get_by_label("Directories to add").fill("iPhone/Photos")
    click(form, "Create")
    assert tab.get_by_role("alert").inner_text().startswith("'iPhone/Photos' is not")
    tab.goto(f"{demo.url}/push")
    tab.locator("#document").fill(f'{PREFIXES} <s3://told/Nowhere> dct:title "Lost" .')
    click(tab, "Check")
    assert "\n<s3://told/Nowhere> is not in the catalog" in tab.locator("#verdict").inner_text()


@pytest.mark.parametrize(
    ("statement", "told"),
    [
        ('kg:keyword "rye"', "did you mean dcat:keyword?"),
        ('dct:modified "2031-13-05T10:00:00Z"^^xsd:dateTime', "needs a date that exists as dct:modified"),
    ],
)
def test_a_push_is_refused_with_what_to_write(page, demo, statement, told):
    page.goto("/push")
    page.locator("#document").fill(f"{PREFIXES} <s3://told/mill> a kg:Dataset ; {statement} .")
    click(page, "Push")
    expect(page.locator("#verdict")).to_contain_text(told)
    assert not demo.client.query("ASK { <s3://told/mill> ?p ?o }")


def test_the_empty_pages_command_fills_the_served_store(serve, tabs, write, tmp_path):
    tab, lake = tabs(serve().base_url), write({"kilns.csv": "kiln,heat\nold,900\n"})
    _, *words = shlex.split(tab.locator(".welcome pre").inner_text().replace("/path/to/your/lake", str(lake)))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    subprocess.run([sys.executable, "-m", "kg", *words], cwd=elsewhere, check=True)
    tab.reload()
    expect(tab.get_by_role("main")).to_contain_text("1 dataset")
    assert not list(elsewhere.iterdir())


def test_only_an_administrator_is_told_where_the_store_lies(serve, client, folder):
    http, token = serve(), client.create_token("miller", write="default")
    text = http.get("/search", headers={"Authorization": f"Bearer {token}"}).text
    assert f"kg crawl FOLDER --url {http.base_url}" in text and str(folder.path) not in text
