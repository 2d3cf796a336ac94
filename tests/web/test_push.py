"""The push page stores the document that it shows, under the name that it shows, and takes it back."""

from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from kg.endpoint.web import forms
from tests.web.navigation import click, follow

pytestmark = [pytest.mark.slow, pytest.mark.thorough]
MILL = "s3://lake/mill"
KEYWORD = "<http://www.w3.org/ns/dcat#keyword>"
PADDING = "# a long comment\n" * 70_000


@pytest.fixture
def site(serve, client, tabs):
    address = str(serve().base_url)
    client.update(f"INSERT DATA {{ <{MILL}> a kg:Dataset ; rdfs:label 'mill' }}")
    return SimpleNamespace(url=address, tab=tabs(f"{address}/push"), tags=lambda: sorted(client.show(MILL).keywords))


def note(word, subject=MILL):
    return f'<{subject}> {KEYWORD} "{word}" .\n'


def choose(tab, name, text):
    tab.locator("[name=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


@pytest.mark.parametrize("between", ["nothing", "a check"])
def test_a_second_file_does_not_take_the_name_of_the_first(site, client, between):
    for word, action in [("rye", "Push"), *[("rye", "Check")] * (between != "nothing"), ("oats", "Push")]:
        choose(site.tab, f"{word}.ttl", note(word))
        site.tab.get_by_label("Replace the document").check()
        click(site.tab, action)
    assert site.tags() == ["oats", "rye"]
    assert [each.name for each in client.documents()] == ["oats.ttl", "rye.ttl"]
    expect(site.tab.get_by_label("Name", exact=True)).to_have_value("")
    expect(site.tab.get_by_label("Replace the document")).not_to_be_checked()


def test_a_typed_name_stays_and_is_replaced(site, client):
    client.push(note("old"), name="grain")
    site.tab.get_by_label("Name", exact=True).fill("grain")
    site.tab.get_by_label("Replace the document").check()
    for word, action in (("rye", "Check"), ("oats", "Push")):
        choose(site.tab, f"{word}.ttl", note(word))
        click(site.tab, action)
    assert site.tags() == ["oats"]


def test_a_large_file_is_checked_and_then_pushed(site, client):
    choose(site.tab, "big.ttl", PADDING + note("spelt"))
    click(site.tab, "Check")
    assert site.tags() == []
    click(site.tab, "Push")
    expect(site.tab.get_by_role("status")).to_contain_text("1 statement added")
    assert (site.tags(), [each.name for each in client.documents()]) == (["spelt"], ["big.ttl"])


def test_a_lost_file_or_an_empty_form_is_no_success(site, monkeypatch):
    choose(site.tab, "big.ttl", PADDING + note("spelt"))
    click(site.tab, "Check")
    monkeypatch.setattr(forms._uploads, "_entries", {})
    for told in ("no longer kept", "There is no document"):
        click(site.tab, "Push")
        expect(site.tab.get_by_role("alert")).to_contain_text(told)


@pytest.mark.parametrize("wanted", ["pasted", "uploaded"])
def test_a_text_and_a_file_are_both_kept_until_one_is_chosen(site, client, wanted):
    site.tab.locator("#document").fill(note("pasted"))
    choose(site.tab, "file.ttl", note("uploaded"))
    click(site.tab, "Push")
    expect(site.tab.get_by_role("alert")).to_contain_text("both a text and the file file.ttl")
    assert site.tags() == []
    site.tab.get_by_label("Use file.ttl").uncheck() if wanted == "pasted" else site.tab.locator("#document").clear()
    click(site.tab, "Push")
    assert site.tags() == [wanted]
    assert [each.name == "file.ttl" for each in client.documents()] == [wanted == "uploaded"]


def test_notes_that_reach_no_dataset_are_not_shown_in_green(site):
    lost = [note("a", "mill"), note("b", "s3://lake/mlil") + note("b"), note("c", "https://lake.example/mill")]
    for text in lost:
        site.tab.locator("#document").fill(text)
        for action in ("Check", "Push"):
            click(site.tab, action)
            expect(site.tab.locator("#verdict")).to_contain_text("is not in the catalog")
            expect(site.tab.locator(".notice.good")).to_have_count(0)
            expect(site.tab.locator("#document")).to_have_value(text)
    site.tab.locator("#document").fill(
        note("d", "s3://lake/new") + "<s3://lake/new> a <https://w3id.org/lake-kg#Dataset> ."
    )
    click(site.tab, "Push")
    expect(site.tab.locator(".notice.good")).to_contain_text("Stored as commit")


def test_a_pasted_slip_is_corrected_in_place(site, client):
    site.tab.locator("#document").fill(note("rye", "s3://lake/mlil"))
    click(site.tab, "Push")
    site.tab.locator("#document").fill(note("rye"))
    site.tab.get_by_label("Replace the document").check()
    click(site.tab, "Push")
    assert site.tags() == ["rye"] and not client.query("ASK { <s3://lake/mlil> ?p ?o }")


def test_documents_are_listed_read_and_retracted(site, client):
    for number in range(51):
        client.push(note(f"lot {number}"), name=f"<b>{number}</b>")
    site.tab.reload()
    follow(site.tab.get_by_role("link", name="All documents"))
    follow(site.tab.get_by_role("link", name="Older"))
    follow(site.tab.get_by_role("link", name="<b>0</b>"))
    expect(site.tab.locator("pre")).to_contain_text('dcat:keyword "lot 0"')
    site.tab.go_back()
    site.tab.get_by_text("Retract", exact=True).click()
    click(site.tab, "Take back what it says")
    expect(site.tab.get_by_role("status")).to_have_text("Retracted <b>0</b>: 1 statement removed.")
    assert len(site.tags()) == 50 and "lot 0" not in site.tags()


def test_a_writer_is_offered_to_retract_only_their_own_document(site, client):
    client.push(note("theirs"), name="notes.ttl")
    token = client.create_token("miller", write="default")
    site.tab.reload()
    site.tab.get_by_label("Token").fill(token)
    click(site.tab, "Sign in")
    choose(site.tab, "notes.ttl", note("mine"))
    click(site.tab, "Push")
    expect(site.tab.locator("#documents li")).to_have_count(2)
    site.tab.get_by_text("Retract", exact=True).click()
    click(site.tab, "Take back what it says")
    assert site.tags() == ["theirs"]
