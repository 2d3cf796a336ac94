"""A served demo and a Chromium for each module of the tests of the pages."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.demo import served_demo

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What `kg demo` serves: its `url`, `root`, a `client`, `http`, and `iri(name)`. A module may add to it."""
    home = tmp_path_factory.mktemp("demo")
    with served_demo(home, jobs=1, headers={"Accept": "text/html"}) as (url, root, client, http):

        def iri(name):
            return http.get("/api/resolve", params={"dataset": name}).json()["iri"]

        yield SimpleNamespace(url=url, root=root, client=client, http=http, iri=iri)


@pytest.fixture(scope="module")
def browser(program):
    """Closed with each module, since Playwright's event loop would stand in the way of others."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=FLAGS)


@pytest.fixture
def page(browser, demo):
    """A tab whose relative addresses lead to the demo. The test fails if anything is left in `page.errors`."""
    context = browser.new_context(base_url=demo.url, viewport={"width": 1280, "height": 800})
    tab = context.new_page()
    tab.errors = []
    tab.on("console", lambda message: message.type == "error" and tab.errors.append(message.text))
    tab.on("pageerror", lambda error: tab.errors.append(str(error)))
    yield tab
    context.close()
    assert not tab.errors


@pytest.fixture
def tabs(browser):
    """Opens tabs of one browser, which reach this machine only."""
    context = browser.new_context(viewport={"width": 1280, "height": 800})
    context.route(re.compile(r"^https?://(?!(127\.0\.0\.1|localhost):)"), lambda route: route.abort())

    def open_tab(address):
        tab = context.new_page()
        tab.goto(str(address))
        return tab

    yield open_tab
    context.close()
