"""Signing in, CSRF and error pages."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.navigation import click, press

pytestmark = pytest.mark.slow
HTML = {"Accept": "text/html"}
NOTE = {"content": '<urn:x:a> <urn:x:note> "b" .'}


def csrf(http):
    return re.search(r'name="csrf-token" content="(\w+)"', http.get("/sign-in").text)[1]


def sign_in(http, token, **more):
    return http.post("/sign-in", data={"token": token, "csrf": csrf(http), **more}, headers=HTML)


@pytest.fixture
def guarded(serve, client):
    return serve(), client.create_token("steward", admin=True)


def test_the_cookie_is_hidden_from_scripts_and_stops_counting_on_revocation(guarded, client):
    http, token = guarded
    cookie = sign_in(http, token).headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=Lax" in cookie
    assert http.get("/api/search").status_code == 200
    client.revoke_token("steward")
    refused = http.get("/api/search")
    assert refused.status_code == 401
    assert "Basic" not in refused.headers["WWW-Authenticate"]
    assert "The token is revoked" in http.get("/", headers=HTML).text
    client.change_catalog("default", public=True)
    assert ">Sign in</a>" in http.get("/", headers=HTML).raise_for_status().text


def test_a_cookie_writes_only_with_the_token_of_the_page(guarded):
    http, token = guarded
    sign_in(http, token)
    turtle = {"Content-Type": "text/turtle"}
    for proof in ({}, {"X-CSRF-Token": "0" * 80}, {"X-CSRF-Token": csrf(http), "Origin": "https://other.example"}):
        assert http.post("/api/push", headers=turtle | proof, **NOTE).status_code == 403
    assert http.post("/sparql", data={"update": "CLEAR ALL"}).status_code == 403
    assert http.post("/api/push", headers=turtle | {"X-CSRF-Token": csrf(http)}, **NOTE).is_success


def test_signing_in_needs_the_form_and_a_known_token_and_leads_only_to_this_server(guarded):
    http, token = guarded
    assert http.post("/sign-in", data={"token": token}).status_code == 403
    assert "not known to this store" in sign_in(http, "kg_wrong").text
    assert sign_in(http, token, next="/search?q=a").headers["Location"] == "/search?q=a"
    for elsewhere in ("//other.example", "/\\other.example", "https://other.example", "/\t/other.example"):
        assert sign_in(http, token, next=elsewhere).headers["Location"] == "/"


def test_browsers_get_errors_as_pages_and_programs_as_problems(demo):
    page = demo.http.get("/<b>nowhere")
    assert (page.status_code, page.headers["Content-Type"]) == (404, "text/html; charset=utf-8")
    assert "<b>" not in page.text
    assert "script-src 'self';" in page.headers["Content-Security-Policy"]
    assert demo.http.get("/nowhere", headers={"Accept": "*/*"}).json()["status"] == 404


def test_a_person_signs_in_and_out(guarded, page):
    http, token = guarded
    page.goto(f"{http.base_url}/sign-in?next=/sign-in")
    page.get_by_label("Token").fill(token)
    press(page, "Enter")
    expect(page.get_by_role("banner")).to_contain_text("steward")
    assert page.evaluate("document.cookie") == ""
    click(page, "Sign out")
    expect(page.get_by_role("banner")).not_to_contain_text("steward")
