"""The page of a Dataset, its explanations, and editing."""

import re
import zipfile
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.web.navigation import follow

pytestmark = pytest.mark.thorough
MARKUP = "<img src=x onerror=alert(1)>"
MEMBERS = "contact,badge\n" + "".join(f"m{n}@example.org,{n}\n" for n in range(30))


@pytest.fixture(scope="module")
def own(demo, tmp_path_factory):
    """Files beside the demo's, for tests that change what is said of them."""
    root = tmp_path_factory.mktemp("own").resolve()
    wide = [",".join(f"c{n}" for n in range(1000)), *(",".join([str(row)] * 1000) for row in range(2))]
    files = {
        "members.csv": MEMBERS,
        "marked.csv": f"{MARKUP},b\n{MARKUP},1\n{MARKUP},2\n",
        "wide.csv": "\n".join(wide),
        "notes.txt": "The glacier melts. A glacier flows, and the glacier carves a valley.\n",
        "pier.geojson": '{"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[-1.5, 2], [3, 4]]}}',
    }
    for name, text in files.items():
        (root / name).write_text(text)
    with zipfile.ZipFile(root / "bundle.zip", "w") as archive:
        archive.writestr("tides.csv", "hour,height\n1,2\n")
    demo.client.crawl(root, jobs=1)
    demo.client.update('INSERT DATA { <urn:x:club> a skos:Concept ; skos:prefLabel "Rowing club" }')
    return root


def post(demo, path, data, **params):
    csrf = re.search(r'name="csrf-token" content="(\w+)"', demo.http.get("/sign-in").text)[1]
    return demo.http.post(path, params=params, data={"csrf": csrf, **data})


def test_every_dataset_has_its_three_tabs(demo):
    hits = demo.client.search("kind:dataset", limit=200).results
    assert len(hits) > 20
    for hit in hits:
        for tab in ("overview", "related", "versions"):
            assert demo.http.get("/dataset", params={"iri": hit.iri, "tab": tab}).status_code == 200, hit.iri


def test_related_tables_come_with_their_evidence(demo):
    page = demo.http.get("/dataset", params={"iri": "orders.csv.gz", "tab": "related"}).text
    assert "customer_id → customer_id" in page and "foreign key" in page and "columns align" in page


def test_a_version_that_a_failed_run_left_says_so(demo):
    page = demo.http.get("/dataset", params={"iri": "harbor/shop/orders", "tab": "versions"}).text
    assert page.count("left by a failed run") == 1


def test_a_text_has_a_word_cloud(demo, own):
    page = demo.http.get("/dataset", params={"iri": "notes.txt"}).text
    assert re.search(r'class="size-6"[^>]*>glacier<', page) and re.search(r'class="size-1"[^>]*>valley<', page)


def test_a_map_shows_its_place(demo, own):
    assert "-1.5 2 to 3 4" in demo.http.get("/dataset", params={"iri": "pier.geojson"}).text


def test_a_member_of_an_archive_leads_to_its_own_page(demo, own):
    page = demo.http.get("/dataset", params={"iri": "bundle.zip"}).text
    assert re.search(r'href="/dataset\?iri=[^"]*member%3Dtides.csv"', page)


def test_text_from_files_and_pushes_stays_text(demo, own):
    script = "javascript:alert(1)"
    demo.client.tag("marked.csv", description=MARKUP, keywords=MARKUP, facets={MARKUP: MARKUP}, terms=f"<{script}>")
    demo.client.update(f'INSERT DATA {{ <{script}> a kg:Dataset ; rdfs:label "onerror" }}')
    why = f"/why?subject=marked.csv&predicate=dcat:keyword&on={quote(MARKUP)}"
    for path in ("/dataset?iri=marked.csv", "/edit?iri=marked.csv", "/search?q=onerror", why):
        page = demo.http.get(path).raise_for_status().text
        assert "onerror" in page and "<img src=x" not in page and 'href="javascript' not in page, path


def test_a_refused_edit_keeps_what_was_typed_and_stores_none_of_it(demo, own):
    reply = post(demo, "/edit", {"description": "Half done", "term": "no such term"}, iri="notes.txt")
    assert reply.status_code == 404
    assert ">Half done</textarea>" in reply.text and "No loaded ontology has the term" in reply.text
    assert demo.client.show("notes.txt").description is None


def test_the_form_refuses_an_unknown_prefix_and_warns_of_a_misspelt_term(demo, own):
    reply = post(demo, "/edit", {"term": "dbx:Lyon"}, iri="pier.geojson")
    assert reply.status_code == 400 and "Did you mean db" in reply.text
    demo.client.update("INSERT DATA { <urn:coast:Jetty> a owl:Class }")
    reply = post(demo, "/edit", {"term": "urn:coast:Jety"}, iri="pier.geojson")
    reply = demo.http.get(reply.headers["Location"])
    assert "Saved." in reply.text and "did you mean &lt;urn:coast:Jetty&gt;?" in reply.text


def test_a_form_without_its_token_changes_nothing(demo, own):
    assert demo.http.post("/edit", params={"iri": "notes.txt"}, data={"keywords": "forged"}).status_code == 403
    assert "forged" not in demo.client.show("notes.txt").keywords


def test_a_reader_is_offered_no_editing(serve, client, write):
    client.crawl(write({"a.csv": MEMBERS}), jobs=1)
    http = serve()
    for rights, offered in (("read", False), ("write", True)):
        http.headers["Authorization"] = f"Bearer {client.create_token(rights, **{rights: 'default'})}"
        column = client.show("a.csv").columns[0].iri
        assert ("/edit?" in http.get("/dataset", params={"iri": "a.csv"}).text) == offered
        assert (">Reject<" in http.get("/why", params={"subject": column}).text) == offered


def test_a_writer_edits_with_completion_and_removes_again(page, demo, own):
    page.goto("/search?q=members")
    follow(page.get_by_role("link", name="members.csv"))
    follow(page.get_by_role("link", name="Edit", exact=True))
    page.get_by_label("Description").fill("Who rows.\nUpdated weekly.")
    page.get_by_label("Add tags").fill("sport, people")
    page.get_by_label("Key of new facet 1").fill("owner")
    page.get_by_label("Value of new facet 1").fill("secretary")
    page.get_by_label("Add a term").fill("rowi")
    expect(page.locator("datalist option").first).to_have_attribute("value", "urn:x:club")
    page.get_by_label("Add a term").fill("Rowing club")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Rowing club")).to_be_visible()
    said = demo.client.show("members.csv")
    assert (said.description, said.keywords) == ("Who rows.\nUpdated weekly.", ["people", "sport"])
    assert ("owner", "secretary") in said.facets and said.terms == ["urn:x:club"]

    follow(page.get_by_role("link", name="Edit", exact=True))
    page.get_by_label("Description").clear()
    for name in ("sport", "owner", "Rowing club"):
        page.get_by_label(f"Remove {name}").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    said = demo.client.show("members.csv")
    assert (said.description, said.keywords, said.terms, dict(said.facets).get("owner")) == (None, ["people"], [], None)


def test_an_inference_is_explained_rejected_restored_and_accepted(page, demo, own):
    def judge(link, button):
        link.click()
        follow(page.get_by_role("dialog").get_by_role("button", name=button))
        expect(page.get_by_role("dialog")).to_be_hidden()
        return demo.client.show("members.csv").columns[0].origins.get("domain")

    page.goto("/dataset?iri=members.csv")
    why = page.get_by_role("row", name="contact").get_by_role("link", name="why?").first
    why.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("list", name="Evidence")).to_contain_text("30")
    page.keyboard.press("Escape")
    assert judge(why, "Reject") == "inferred"
    page.errors.clear()  # the question comes with the status 409
    follow(page.get_by_role("button", name="Publish the values"))
    assert demo.client.show("members.csv").columns[0].domain is None
    assert judge(page.get_by_role("link", name="contact · kg:domain"), "Lift the rejection") == "inferred"
    assert judge(why, "Accept") == "pushed"
    assert judge(page.get_by_role("row", name="contact").get_by_role("link", name="pushed"), "Take") == "inferred"


def test_a_thousand_columns_are_paged_and_found_at_phone_width(page, own):
    page.set_viewport_size({"width": 375, "height": 700})
    for path in ("/", "/search?q=customer", "/dataset?iri=customers.csv&tab=related", "/dataset?iri=wide.csv&page=10"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
    names = page.locator(".columns tbody .mono")
    expect(names).to_have_count(100)
    expect(names.last).to_have_text("c999")
    page.get_by_label("Find a column").fill("C742")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["c742"])


def test_any_two_versions_are_compared_and_representations_are_listed(serve, client, write, read_here):
    for text in ("id\n1\n", "id,town\n1,Oslo\n", "id,town,year\n1,Oslo,1999\n2,Bern,2001\n"):
        client.crawl(write({"a.csv": text}))
    http = serve()
    made = {"dataset": "a.csv", "name": "by town", "transformation": "sorted by town", "script": "sort <a.csv"}
    http.post("/api/representations", json=made).raise_for_status()
    last, _, first = (version.iri for version in client.show("a.csv").versions)
    latest, whole = (
        http.get("/dataset", params={"iri": "a.csv", "tab": "versions", **ends}).text
        for ends in ({}, {"old": first, "new": last})
    )
    assert "<code>year</code>" in latest and "<code>town</code>" not in latest
    assert "<code>year</code>" in whole and "<code>town</code>" in whole
    assert "sorted by town" in latest and "sort &lt;a.csv" in latest


def test_a_suggested_term_is_dismissed_restored_and_accepted(page, demo, own):
    demo.client.update('INSERT DATA { <urn:x:badge> a skos:Concept ; skos:prefLabel "Badge" }')
    page.goto(f"/dataset?iri={quote(demo.iri('members.csv'), safe='')}")
    page.get_by_role("link", name="Suggested terms").click()
    evidence = page.get_by_text("the name “badge” is its label “Badge”")
    expect(evidence).to_be_visible()
    follow(page.get_by_role("button", name="Dismiss: Badge for badge"))
    expect(evidence).to_have_count(0)
    follow(page.get_by_role("button", name="Restore: Badge for badge"))
    page.get_by_role("button", name="Accept for all namesakes: Badge for badge").click()
    expect(page.get_by_role("status")).to_contain_text("Accepted in 1 place")
    assert demo.client.show("members.csv").columns[1].terms == ["urn:x:badge"]
