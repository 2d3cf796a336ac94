"""What every form does, and the forms for tokens and Catalogs, as people use them: twice, late, or in two tabs."""

import re
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from tests.web.navigation import click, follow

pytestmark = [pytest.mark.slow, pytest.mark.thorough]
SALES = "s3://lake/shop/sales"


@pytest.fixture
def site(serve, client):
    http = serve()
    client.create_catalog("shop", "s3://lake/shop")
    client.update(f"INSERT DATA {{ <{SALES}> a kg:Dataset ; rdfs:label 'sales' }}")
    return SimpleNamespace(url=str(http.base_url), http=http, client=client)


def sign_in(tab, token):
    tab.get_by_label("Token").fill(token)
    click(tab, "Sign in")
    expect(tab.get_by_role("button", name="Sign out")).to_be_visible()


def send_twice(tab, button):
    """Click twice, as a person does whose first click has reached the server, but whose page has not changed yet."""
    button.evaluate(
        """async (button) => {
            const body = new URLSearchParams(new FormData(button.form, button));
            const action = button.getAttribute("formaction") || button.form.getAttribute("action") || "";
            await fetch(action, { method: "POST", body, credentials: "same-origin" });
        }"""
    )
    follow(button)


def live(site):
    return [each.name for each in site.client.tokens() if each.status == "active"]


def catalog_form(site, tabs, name="shop"):
    card = tabs(f"{site.url}/admin").get_by_role("region", name=f"Catalog {name}")
    card.get_by_text("Change", exact=True).click()
    return card


def shop(site):
    return next(each for each in site.client.catalogs() if each.name == "shop")


def test_the_first_token_signs_its_maker_in_and_no_reload_or_second_click_makes_another(site, tabs):
    tab, other = tabs(f"{site.url}/admin?tab=tokens"), tabs(f"{site.url}/admin?tab=tokens")
    tab.get_by_label("Holder").fill("root")
    send_twice(tab, tab.get_by_role("button", name="Issue"))
    secret = tab.locator("#secret").inner_text()
    expect(tab.get_by_role("banner")).to_contain_text("root")
    assert site.http.get("/api/tokens", headers={"Authorization": f"Bearer {secret}"}).is_success
    tab.reload()
    assert secret not in tab.content()
    for each, name in ((tab, "second"), (other, "third")):
        each.get_by_label("Holder").fill(name)
        each.get_by_label("Right on shop").select_option("read")
        each.get_by_role("button", name="Issue").dblclick()
        expect(each.locator("#secret")).to_contain_text("kg_")
        each.reload()
    assert live(site) == ["root", "second", "third"]


def test_signing_in_from_the_reply_to_a_form_ends_on_a_page(site, tabs):
    token = site.client.create_token("root", admin=True)
    tab = tabs(f"{site.url}/sign-in?next=/admin/tokens")
    sign_in(tab, token)
    expect(tab.get_by_role("heading", level=1)).to_have_text("Admin")


def test_leaving_the_store_with_no_administrator_is_asked_about(site, tabs):
    tab = tabs(f"{site.url}/admin?tab=tokens")
    tab.get_by_label("Holder").fill("reader")
    tab.get_by_label("Every right").uncheck()
    tab.get_by_label("Right on shop").select_option("read")
    click(tab, "Issue")
    expect(tab.get_by_role("alert")).to_contain_text("would have no administrator")
    assert not live(site)
    click(tab, "Issue it anyway")
    expect(tab.locator("#secret")).to_contain_text("kg_")

    site.client.create_token("deputy", admin=True)
    click(tab, "Sign out")
    sign_in(tab, site.client.create_token("root", admin=True))
    tab.goto(f"{site.url}/admin?tab=tokens")
    for name in ("deputy", "root"):
        row = tab.locator("#tokens li").filter(has=tab.locator("b", has_text=name))
        row.get_by_text("Revoke", exact=True).click()
        click(row, "Revoke for good")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Revoke the last administrator?")
    assert live(site) == ["reader", "root"]
    click(tab, "Revoke it anyway")
    expect(tab.get_by_role("status")).to_have_text("Revoked 1 token.")
    assert live(site) == ["reader"]


def test_tokens_and_pushed_documents_fit_a_phone(site, tabs):
    name = "a_holder_with_a_very_long_name_of_the_platform_team@example.org"
    site.client.push(f"<{SALES}> <http://purl.org/dc/terms/title> 'Sales' .", name=name)
    token = site.client.create_token(name, admin=True)
    tab = tabs(f"{site.url}/sign-in")
    tab.set_viewport_size({"width": 360, "height": 700})
    sign_in(tab, token)
    for path, last in [("/admin?tab=tokens", "Revoke"), ("/account", "End"), ("/push", "Retract")]:
        tab.goto(site.url + path)
        box = tab.get_by_text(last, exact=True).first.bounding_box()
        assert box["x"] + box["width"] <= tab.evaluate("document.documentElement.scrollWidth") == 360, path


def test_a_reload_of_the_account_page_makes_no_second_token(site, tabs):
    token = site.client.create_token("reader", read="shop")
    tab = tabs(f"{site.url}/account")
    sign_in(tab, token)
    tab.get_by_label("Right on shop").select_option("read")
    click(tab, "Issue")
    expect(tab.locator("#secret")).to_contain_text("kg_")
    tab.reload()
    assert len(live(site)) == 2 and not tab.locator("#secret").count()


def test_a_catalog_form_sends_only_what_was_changed(site, tabs):
    site.client.change_catalog("shop", public=True)
    first, second = catalog_form(site, tabs), catalog_form(site, tabs)
    second.get_by_label("Anyone may read it").uncheck()
    click(second, "Save")
    expect(second.page.get_by_role("status")).to_have_text("Saved.")
    first.get_by_label("Facets that its data inherits").fill("no sign")
    click(first, "Save")
    expect(first.page.get_by_role("alert")).to_contain_text("is no Facet")
    first.get_by_label("Facets that its data inherits").fill("kept=7y")
    click(first, "Save")
    expect(first.page.get_by_role("status")).to_have_text("Saved.")
    assert (shop(site).public, shop(site).facets) == (False, {"kept": "7y"})


def test_a_conflict_in_a_catalog_form_shows_both_sides(site, tabs):
    card = catalog_form(site, tabs)
    site.client.change_catalog("shop", facets={"kept": "1y"}, dirs="s3://lake/payroll")
    card.get_by_label("Facets that its data inherits").fill("kept=7y")
    card.get_by_label("Anyone may read it").check()
    click(card, "Save")
    expect(card.page.get_by_role("alert")).to_contain_text("kept is now '1y', and you wrote '7y'")
    expect(card.page.get_by_role("alert")).to_contain_text("s3://lake/payroll, which you would make public")
    assert (shop(site).public, shop(site).facets) == (False, {"kept": "1y"})
    click(card, "Save")
    expect(card.page.get_by_role("status")).to_have_text("Saved.")
    assert (shop(site).public, shop(site).facets) == (True, {"kept": "7y"})


def test_removing_a_catalog_says_who_would_see_its_data(site, tabs):
    site.client.create_catalog("press", "s3://lake/press")
    site.client.create_token("intern", read="default")
    tab = tabs(f"{site.url}/admin")
    sign_in(tab, site.client.create_token("root", admin=True))
    card = tab.get_by_role("region", name="Catalog shop")
    card.get_by_text("Remove", exact=True).click()
    expect(card).to_contain_text("its data goes to default (also shown to intern)")
    card.get_by_label("Its data goes to").select_option(label="press: shown to nobody new")
    site.client.change_catalog("press", public=True)
    click(card, "Remove the Catalog")
    expect(tab.get_by_role("alert")).to_contain_text("would go to press, and be shown to anyone")
    assert shop(site)
    click(tab, "Remove and show it")
    expect(tab.get_by_role("status")).to_have_text("Removed the Catalog shop.")


def test_back_after_signing_out_shows_nothing_protected(site, tabs):
    token = site.client.create_token("reader", read="shop")
    tab = tabs(f"{site.url}/dataset?iri={SALES}")
    sign_in(tab, token)
    tab.goto(f"{site.url}/browse")
    click(tab, "Sign out")
    expect(tab.get_by_role("status")).to_have_text("You are signed out.")
    for _ in range(2):
        tab.go_back()
        expect(tab.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_two_tabs_sign_in_one_after_the_other(site, tabs):
    token = site.client.create_token("reader", read="shop")
    for tab in [tabs(f"{site.url}/browse"), tabs(f"{site.url}/browse")]:
        sign_in(tab, token)
        expect(tab).to_have_url(f"{site.url}/browse")
    assert len(site.client.sessions()) == 1


@pytest.mark.parametrize("lost", ["session", "cookies", "session, and signed in elsewhere"])
def test_text_survives_a_sign_in(site, tabs, lost):
    token = site.client.create_token("writer", write="shop")
    tab = tabs(f"{site.url}/edit?iri={SALES}")
    sign_in(tab, token)
    tab.get_by_label("Description").fill("An <b>hour</b>\nof work")
    tab.context.clear_cookies() if lost == "cookies" else site.client.end_session("writer")
    if "elsewhere" in lost:
        sign_in(tabs(f"{site.url}/browse"), token)
    click(tab, "Save")
    if "elsewhere" not in lost:
        sign_in(tab, token)
        expect(tab.get_by_role("main")).to_contain_text("An <b>hour</b>")
        click(tab, "Send it now")
    expect(tab.get_by_role("status")).to_have_text("Saved.")
    assert site.client.query(r'ASK { ?s dct:description "An <b>hour</b>\nof work" }')


def test_the_link_to_sign_in_leaves_typed_text_alone(site, tabs):
    token = site.client.create_token("reader", read="shop")
    site.client.change_catalog("default", public=True)
    tab = tabs(f"{site.url}/query")
    tab.locator(".CodeMirror").click()
    tab.keyboard.type("# half a thought")
    with tab.context.expect_page() as opened:
        tab.get_by_role("link", name="Sign in").click()
    opened.value.wait_for_load_state()
    sign_in(opened.value, token)
    expect(tab.locator(".CodeMirror")).to_contain_text("half a thought")


def test_a_second_click_is_harmless_and_a_notice_shows_once(site, tabs):
    site.client.tag(SALES, facets={"tier": "gold"})
    tab = tabs(f"{site.url}/edit?iri={SALES}")
    tab.locator("[name=remove_facet]").check()
    send_twice(tab, tab.get_by_role("button", name="Save"))
    expect(tab.get_by_role("status")).to_have_text("Saved.")
    tab.reload()
    expect(tab.get_by_role("status")).to_have_count(0)
    tab.goto(f"{site.url}/browse")
    tab.go_back()
    expect(tab.get_by_role("status")).to_have_count(0)


def test_a_rejection_is_lifted_by_a_double_click(site, tabs):
    site.client.reject(SALES, "rdf:type", "prov:Entity")
    tab = tabs(f"{site.url}/dataset?iri={SALES}")
    tab.get_by_role("link", name="sales · rdf:type").click()
    send_twice(tab, tab.get_by_role("button", name="Lift the rejection"))
    expect(tab.get_by_role("status")).to_have_text("The rejection is lifted.")


def test_submits_at_the_same_moment_act_once_and_a_fresh_form_acts_again(site):
    def form():
        csrf = re.search(r'name="csrf" value="(\w+)"', site.http.get("/admin").text)[1]
        return {"csrf": csrf, "action": "create", "name": "root", "admin": "on"}

    def send(fields):
        return httpx.post(f"{site.url}/admin/tokens", data=fields, cookies=site.http.cookies, trust_env=False)

    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(send, [form()] * 6))
    assert ({each.status_code for each in replies}, live(site)) == ({303}, ["root"])
    site.http.cookies.update(replies[0].cookies)
    send(form())
    assert live(site) == ["root", "root"]


def test_a_form_of_another_site_is_neither_taken_nor_held(site):
    site.client.create_token("root", admin=True)
    headers = {"Origin": "http://127.0.0.1:1", "Accept": "text/html"}
    reply = site.http.post("/admin/tokens", data={"name": "planted", "admin": "on"}, headers=headers)
    assert reply.status_code == 401 and "/resume" not in reply.text
