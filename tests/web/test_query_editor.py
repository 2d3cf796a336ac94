"""The query editor runs and saves what it shows."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

import kg.endpoint.web
from kg.api.saved import read_query
from kg.endpoint.web.formatting import url
from tests.web.navigation import follow

pytestmark = pytest.mark.slow


def type_query(page, text):
    page.locator(".CodeMirror").click()
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(text)


def run(page):
    follow(page.get_by_role("button", name="Run"))


def test_back_shows_and_runs_the_earlier_query_and_keeps_a_draft(page):
    page.goto("/query")
    for word in ("alder", "birch"):
        type_query(page, f'SELECT ("{word}" AS ?tree) {{}}')
        run(page)
    page.go_back()
    expect(page.locator(".CodeMirror")).to_contain_text("alder")
    run(page)
    expect(page.locator("#results td")).to_have_text("alder")
    type_query(page, 'SELECT ("cedar" AS ?tree) {}')
    page.get_by_role("link", name="prefixes").click()
    page.wait_for_url("**/model#prefixes")
    page.go_back()
    expect(page.locator(".CodeMirror")).to_contain_text("cedar")
    run(page)
    expect(page.locator("#results td")).to_have_text("cedar")


def test_saving_over_a_query_replaces_its_description_and_keeps_its_parameters(page, demo):
    demo.client.save_query("trees", "# Old words,\n# @param n integer = 3\n# on two lines.\nSELECT ($n AS ?trees) {}")
    for typed in ("New words.", ""):
        page.goto("/query?saved=trees&edit=1")
        page.get_by_text("Save this query").click()
        page.get_by_label("Name", exact=True).fill("trees")
        page.get_by_label("Description").fill(typed)
        page.get_by_label("Replace one of that name").check()
        follow(page.get_by_role("button", name="Save"))
        expect(page.locator("#results td")).to_have_text("3")
        assert demo.client.saved_query("trees").description == "New words."


def test_a_parameter_below_a_prefix_filters_and_its_default_of_false_stays(page):
    query = """PREFIX wood: <http://example.org/wood#>
        # @param felled boolean = False
        SELECT ?tree { VALUES (?tree ?felled_) { ("oak" false) ("ash" true) } FILTER(?felled_ = $felled) }"""
    page.goto(url("/query", query=query))
    expect(page.locator("#results td")).to_have_text(["oak"])
    expect(page.locator("[name='p.felled']")).to_have_value("false")
    run(page)
    expect(page.locator("#results td")).to_have_text(["oak"])


def test_a_term_of_another_vocabulary_is_suggested(page):
    page.goto(url("/query", query="SELECT * { ?dataset kg:keyword ?tag }"))
    expect(page.locator("#results .hint")).to_contain_text("Did you mean dcat:keyword?")


def test_a_declaration_within_a_string_is_text():
    query = read_query("", 'ASK { ?s <urn:x#@param> """\n# @param no string\n""" } # @param yes string')
    assert [each.name for each in query.parameters] == ["yes"]


def test_the_bundle_has_no_list_of_prefixes():
    bundle = Path(kg.endpoint.web.__file__).parent / "static/vendor/yasqe.min.js"
    assert bundle.read_text(encoding="utf-8").count("http://") < 20
