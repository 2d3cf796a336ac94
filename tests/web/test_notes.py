"""Editing notes in a browser: owners and status, edits that cross, extracted Facets and the sheet."""

import json

import pytest
from playwright.sync_api import expect

from tests.web.navigation import follow

pytestmark = pytest.mark.slow
MARKUP = '</textarea><b id="x">\'"'


@pytest.fixture(scope="module", autouse=True)
def own(demo, tmp_path_factory):
    root = tmp_path_factory.mktemp("notes").resolve()
    for n, name in enumerate(("kilns", "looms", "forges", "querns", "presses")):
        (root / f"{name}.csv").write_text(f"{name}_no\n{n}\n")
    (root / "wells.json").write_text(json.dumps({"basin": "upper", "data": [{"well": n, "m": n} for n in range(9)]}))
    demo.client.crawl(root, jobs=1)


def save(page):
    follow(page.get_by_role("button", name="Save"))


def forgive_conflicts(page):
    page.errors[:] = [error for error in page.errors if "409" not in error]


def test_owners_and_status_are_set_on_the_page_and_show_with_who_set_them(page, demo):
    page.goto("/edit?iri=kilns.csv")
    page.get_by_label("Add an owner").fill("Potters")
    page.get_by_label("Contact of that owner").fill("#clay")
    page.get_by_label("Status").select_option("deprecated")
    page.get_by_label("Successor").fill("forges.csv")
    save(page)
    expect(page.get_by_text("This is deprecated.")).to_contain_text("Use forges.csv instead")
    expect(page.locator("#readers")).to_contain_text("No reader is recorded")
    expect(page.locator("#changes")).to_contain_text(f"{demo.client.note_changes('kilns.csv')[0].user} added owners")
    page.get_by_role("link", name="Potters").click()
    expect(page.get_by_text("Owned by Potters")).to_be_visible()

    page.goto("/edit?iri=kilns.csv")
    page.get_by_label("Remove Potters").check()
    page.get_by_label("Status").select_option("certified")
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert demo.client.show("kilns.csv").stewardship.remarks == ["certified"]


def test_two_people_edit_one_description_and_both_texts_stay_in_view(page, demo):
    demo.client.tag("looms.csv", description="First\nlines")
    page.goto("/edit?iri=looms.csv")
    page.get_by_label("Description").fill("Mine")
    page.get_by_label("Add tags").fill("cloth")
    for theirs in (MARKUP, "Theirs again"):
        demo.client.tag("looms.csv", description=theirs)
        save(page)
        expect(page.get_by_label("Their description")).to_have_value(theirs)
        expect(page.locator("[name=description]")).to_have_value("Mine")
        assert demo.client.show("looms.csv").description == theirs
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert (demo.client.show("looms.csv").description, demo.client.show("looms.csv").keywords) == ("Mine", ["cloth"])
    forgive_conflicts(page)


def test_a_form_leaves_alone_what_it_did_not_change_even_after_a_refusal(page, demo):
    demo.client.tag("querns.csv", description="Old", facets={"grit": "fine", "stone": "basalt", "use": "rye"})
    page.goto("/edit?iri=querns.csv")
    page.get_by_label("Value of stone").fill("granite")
    page.get_by_label("Value of use").fill("oats")
    demo.client.tag("querns.csv", description="New", facets={"age": "9", "grit": "coarse"}, remove_facets="use")
    save(page)
    expect(page.get_by_role("alert")).to_contain_text("They removed the facet use")
    save(page)
    expect(page.get_by_role("status")).to_have_text("Saved.")
    now = demo.client.show("querns.csv")
    assert (now.description, dict(now.facets)) == (
        "New",
        {"age": "9", "grit": "coarse", "stone": "granite", "use": "oats"},
    )
    forgive_conflicts(page)


def test_changing_an_extracted_facet_replaces_it_until_the_change_is_removed(page, demo):
    page.goto("/edit?iri=wells.json")
    page.get_by_label("Value of basin").fill("lower")
    save(page)
    expect(page.get_by_title("Facet", exact=True)).to_have_text(["basin: lower"])
    page.goto("/edit?iri=wells.json")
    page.get_by_label("Remove basin").check()
    save(page)
    expect(page.get_by_title("Facet", exact=True)).to_have_text(["basin: upper"])
    assert demo.client.show("wells.json").origins["facets:basin"] == "extracted"


def test_the_sheet_of_a_search_is_downloaded_and_imported(page, demo):
    page.goto("/search?q=presses")
    follow(page.get_by_role("link", name="Edit notes in a spreadsheet"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the notes").click()
    sheet = download.value.path().read_bytes().replace(b'presses.csv","",""', b'presses.csv","","For apples"')
    page.get_by_label("Edited sheet").set_input_files({"name": "notes.csv", "mimeType": "text/csv", "buffer": sheet})
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_role("status")).to_contain_text("1 row changed")
    assert demo.client.show("presses.csv").description == "For apples"
