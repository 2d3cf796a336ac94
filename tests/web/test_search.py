"""Search and the tree."""

import re
from html import unescape

import pytest
from playwright.sync_api import expect

from tests.web.navigation import follow, press

pytestmark = pytest.mark.slow


def text_of(reply):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", reply.raise_for_status().text)).split())


def test_an_empty_store_says_what_to_run(serve):
    http = serve()
    assert "kg crawl" in text_of(http.get("/"))
    assert "0 results" in text_of(http.get("/search"))
    assert "0 datasets" in text_of(http.get("/browse"))


def test_pages_of_a_search_and_of_a_folder_hold_each_dataset_once(serve, client):
    names = [f"s3://bucket/wide/t{n:03}" for n in range(105)] + ["s3://bucket/wide/deep/t999", "urn:x:t500"]
    client.update("INSERT DATA {" + "".join(f'<{name}> a kg:Dataset ; rdfs:label "t" .' for name in names) + "}")
    http = serve()

    def listed(path, pages, **where):
        replies = [http.get(path, params={"page": page + 1, **where}).text for page in range(pages)]
        assert ['rel="next"' in reply for reply in replies] == [True] * (pages - 1) + [False]
        return sorted(iri for reply in replies for iri in re.findall(r'href="/dataset\?iri=([^"]+)', reply))

    assert listed("/search", 6, q="kind:dataset") == sorted(names)
    assert listed("/browse", 2, catalog="default", folder="s3://bucket/wide") == names[:105]
    assert "default 107 datasets s3://bucket 106 datasets" in text_of(http.get("/browse"))
    assert listed("/browse", 1) == ["urn:x:t500"]


def test_a_malformed_search_is_kept_and_explained(demo):
    reply = demo.http.get("/search", params={"q": "size>lots"})
    assert reply.status_code == 400
    assert 'value="size&gt;lots"' in reply.text and "Give a number" in reply.text


def test_a_search_is_narrowed_by_a_facet_and_shared_by_its_address(page):
    page.goto("/")
    page.get_by_role("searchbox").fill("customer")
    press(page, "Enter")
    follow(page.get_by_role("region", name="Format").get_by_role("link", name="parquet"))
    page.goto(page.url)
    expect(page.get_by_role("status")).to_have_text("2 results")
    expect(page.locator("h2 mark").first).to_have_text("customers")
    follow(page.get_by_role("link", name="Remove the filter format:parquet"))
    expect(page.get_by_role("searchbox")).to_have_value("customer")
    follow(page.get_by_role("link", name="customers.parquet"))
    expect(page.get_by_role("heading", level=1)).to_have_text("customers.parquet")
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_the_tree_opens_by_keyboard_down_to_a_partition(page):
    page.goto("/browse")
    for name in ("harbor", "shop", "Parts of orders"):
        page.locator("summary:visible", has_text=name).first.press("Enter")
    expect(page.get_by_role("link", name="year=2024/month=1")).to_be_visible()


def test_a_folder_leads_up_to_its_place_in_the_tree(page):
    page.goto("/dataset?iri=landing/shop")
    page.get_by_role("navigation", name="Place").get_by_role("link", name="landing").click()
    expect(page.locator("summary", has_text="farm")).to_be_visible()
