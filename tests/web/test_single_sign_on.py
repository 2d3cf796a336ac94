"""Single sign-on against a provider on loopback: in a browser, and with its bearer tokens."""

import base64
import re
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import OctKey
from playwright.sync_api import expect

import kg
from kg.endpoint import oidc
from kg.endpoint.server import ServerOptions, serving
from kg.model.settings_file import load_settings
from kg.store.folder import StoreFolder
from tests.web.navigation import follow
from tests.web.provider import new_key, running_provider

pytestmark = [pytest.mark.slow, pytest.mark.thorough, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
GROUPS = """
[sso.groups]
analysts = { read = ["shop"] }
engineers = { write = ["shop"], read = ["default"] }
platform = { admin = true }
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = StoreFolder(tmp_path_factory.mktemp("sso") / "store")
    with (
        running_provider() as provider,
        serving(folder, ServerOptions(port=0)) as url,
        kg.connect(folder.path) as client,
        httpx.Client(base_url=url, trust_env=False, timeout=60) as http,
    ):
        provider.register(f"{url}/sign-in/callback")
        client.create_catalog("shop", "s3://lake/shop")
        client.create_catalog("hr", "s3://lake/hr")

        def configure(more="", groups=GROUPS, issuer=provider.url):
            folder.settings.write_text(
                f'[sso]\nissuer = "{issuer}"\nclient_id = "{provider.client_id}"\n{more}{groups}'
            )

        yield SimpleNamespace(url=url, provider=provider, client=client, http=http, configure=configure, folder=folder)


@pytest.fixture
def site(running, monkeypatch):
    monkeypatch.setenv("KG_SSO_CLIENT_SECRET", running.provider.secret)
    monkeypatch.setenv("NO_PROXY", "localhost")
    running.provider.claims, running.provider.forged = {}, None
    running.configure()
    return running


def sign_on(site, tabs, who, *groups, start="/account", **claims):
    site.provider.add_user(who, email=f"{who}@example.org", groups=groups, **claims)
    tab = tabs(site.url + start)
    authorize(tab, who)
    return tab


def authorize(tab, who):
    follow(tab.get_by_role("link", name="single sign-on"))
    tab.get_by_placeholder("sub").fill(who)
    follow(tab.get_by_role("button", name="Authorize"))


def get(site, token, path="/api/catalogs"):
    return site.http.get(path, headers={"Authorization": f"Bearer {token}"})


def readable(site, token):
    return [each["name"] for each in get(site, token).raise_for_status().json()["results"]]


def issue(tab, right):
    tab.get_by_label("Right on shop").select_option(right)
    follow(tab.get_by_role("button", name="Issue"))
    return tab.locator("#secret").inner_text()


def test_the_setting_alone_guards_a_store_and_a_fault_in_it_opens_nothing(folder, serve):
    folder.settings.write_text('[sso]\nissuer = "http://127.0.0.1:1"\nclient_id = "kg"\n')
    http = serve()
    assert http.get("/api/catalogs").status_code == 401
    for fault, named in (('client_secret = "hunter2"', "client_secret"), ("[sso.groups]\na = { reed = [] }", "reed")):
        folder.settings.write_text(f'[sso]\nissuer = "http://127.0.0.1:1"\nclient_id = "kg"\n{fault}\n')
        refused = http.get("/api/catalogs")
        assert refused.status_code == 400 and named in refused.text and "hunter2" not in refused.text
    folder.settings.write_text('[sso]\nissuer = "http://login.example.org"\nclient_id = "kg"\n')
    assert "https://" in http.get("/api/catalogs").json()["detail"]
    assert http.get("/health").is_success


def test_a_person_signs_in_with_the_rights_of_their_groups_and_out_again(site, tabs):
    tab = sign_on(site, tabs, "reader", "analysts", "unmapped", start="/browse?catalog=shop")
    expect(tab).to_have_url(f"{site.url}/browse?catalog=shop")
    expect(tab.get_by_role("banner")).to_contain_text("reader@example.org")
    assert [each["name"] for each in tab.request.get(f"{site.url}/api/catalogs").json()["results"]] == ["shop"]
    assert tab.request.get(f"{site.url}/push").status == 403
    site.configure(groups=GROUPS.replace('analysts = { read = ["shop"]', 'analysts = { write = ["hr"]'))
    assert [each["name"] for each in tab.request.get(f"{site.url}/api/catalogs").json()["results"]] == ["hr"]
    copied = {each["name"]: each["value"] for each in tab.context.cookies(site.url)}
    assert httpx.get(f"{site.url}/api/catalogs", cookies=copied, trust_env=False).is_success
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_role("status")).to_have_text("You are signed out.")
    assert httpx.get(f"{site.url}/api/catalogs", cookies=copied, trust_env=False).status_code == 401


@pytest.mark.parametrize(
    ("claims", "named"),
    [
        ({"iss": "https://other.example"}, "iss"),
        ({"aud": "another-client"}, "aud"),
        ({"nonce": "replayed"}, "nonce"),
        ({"nonce": None}, "nonce"),
        ({"exp": 1_000_000_000}, "expired"),
        (None, "signature"),
    ],
)
def test_a_wrong_id_token_signs_nobody_in(site, tabs, claims, named):
    site.provider.claims, site.provider.forged = claims or {}, None if claims else new_key(site.provider.key.kid)
    tab = sign_on(site, tabs, "impostor", "platform")
    expect(tab.get_by_role("alert")).to_contain_text(re.compile(f"single sign-on failed.*{named}"))
    assert tab.request.get(f"{site.url}/api/catalogs").status == 401
    assert "impostor@example.org" not in [each.name for each in site.client.tokens()]


def test_each_other_refusal_names_its_cause(site, tabs, monkeypatch, free_port):
    tab = sign_on(site, tabs, "guest", "visitors")
    expect(tab.get_by_role("alert")).to_contain_text("The provider named these groups: visitors")
    follow(tab.get_by_role("link", name="single sign-on"))
    follow(tab.get_by_role("button", name="Deny"))
    expect(tab.get_by_role("alert")).to_contain_text("The provider did not sign you in")
    tab.goto(f"{site.url}/sign-in/callback?state=of-another-browser&code=theirs")
    expect(tab.get_by_role("alert")).to_contain_text("did not start in this browser")
    monkeypatch.setenv("KG_SSO_CLIENT_SECRET", "wrong")
    authorize(tab, "guest")
    expect(tab.get_by_role("alert")).to_contain_text("KG_SSO_CLIENT_SECRET")
    site.configure(issuer=site.provider.url + "/")
    follow(tab.get_by_role("link", name="single sign-on"))
    expect(tab.get_by_role("alert")).to_contain_text("does not match")
    site.configure(issuer=f"http://127.0.0.1:{free_port}")
    follow(tab.get_by_role("link", name="single sign-on"))
    expect(tab.get_by_role("alert")).to_contain_text("gave no usable answer")
    tab.get_by_label("Token").fill(site.client.create_token("fallback", read="shop"))
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("banner")).to_contain_text("fallback")


def test_groups_may_come_from_userinfo_or_a_nested_claim(site, tabs):
    site.configure('groups_claim = "realm_access.roles"\n')
    site.provider.claims = {"realm_access": None}
    tab = sign_on(site, tabs, "nested", realm_access={"roles": ["engineers"]})
    expect(tab.get_by_role("main")).to_contain_text("write shop")


def test_rotated_keys_are_fetched_and_withdrawn_ones_stop_counting(site, tabs, monkeypatch, eventually):
    provider = site.provider
    old = provider.bearer("job", groups=["analysts"])
    assert readable(site, old) == ["shop"]
    provider.key = new_key("second")
    assert readable(site, provider.bearer("job", groups=["analysts"])) == ["shop"]
    assert get(site, old).status_code == 401
    provider.key = new_key("second")  # a new key under the old name
    expect(sign_on(site, tabs, "rotated", "analysts").get_by_role("banner")).to_contain_text("rotated@example.org")
    last, provider.key = provider.bearer("job", groups=["analysts"]), new_key("third")
    monkeypatch.setattr(oidc, "_KEYS_KEPT", 0.05)
    eventually(lambda: get(site, last).status_code == 401)


def test_two_tabs_sign_on_at_once_and_a_form_survives_the_trip(site, tabs):
    tab = sign_on(site, tabs, "writer", "engineers", start="/push")
    tab.locator("#document").fill('<s3://lake/shop/a> <http://purl.org/dc/terms/description> "Written slowly" .')
    site.client.end_session("writer@example.org")
    follow(tab.get_by_role("button", name="Push"))
    other = tabs(f"{site.url}/browse")
    follow(tab.get_by_role("link", name="single sign-on"))
    authorize(other, "writer")
    expect(other).to_have_url(f"{site.url}/browse")
    tab.get_by_placeholder("sub").fill("writer")
    follow(tab.get_by_role("button", name="Authorize"))
    follow(tab.get_by_role("button", name="Send it now"))
    expect(tab.get_by_role("status")).to_be_visible()
    assert site.client.query('ASK { ?s dct:description "Written slowly" }')


def test_a_session_expires_and_an_administrator_can_end_one(site, tabs, eventually):
    tab = sign_on(site, tabs, "chief", "platform", start="/admin?tab=tokens")
    tab.locator("#sessions li", has_text="this browser").get_by_role("button", name="End").click()
    expect(tab.get_by_role("alert")).to_contain_text("Your session has ended")
    site.configure(groups=GROUPS + "[sessions]\nhours = 0.0003\n")
    authorize(tab, "chief")
    eventually(lambda: "your session has ended" in tab.request.get(f"{site.url}/api/catalogs").text())
    assert "chief@example.org" not in [each.name for each in site.client.sessions()]


def test_a_self_issued_token_follows_its_person(site, tabs):
    tab = sign_on(site, tabs, "maker", "engineers")
    expect(tab.get_by_label("Right on shop").locator("option")).to_have_text(["none", "read", "write"])
    token = issue(tab, "write")
    with kg.connect(site.url, token=token) as own:
        for more in ({"read": "hr"}, {"read": "default"}, {"administer": "shop"}, {"admin": True}):
            with pytest.raises(kg.Forbidden, match="may not grant"):
                own.create_token("maker@example.org", **more)
        with pytest.raises(kg.Forbidden, match="may not grant"):
            own.create_token("somebody else", read="shop")
        with pytest.raises(kg.Forbidden, match="outlives"):
            own.create_token("maker@example.org", read="shop", expires=timedelta(days=31))
        child = own.create_token("maker@example.org", write="shop")
        assert [round((each.expires - datetime.now(UTC)) / timedelta(days=1)) for each in own.tokens()] == [30, 30]
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_role("status")).to_be_visible()
    assert get(site, child, "/push").is_success
    expect(sign_on(site, tabs, "maker", "analysts").get_by_role("main")).to_contain_text("Your groups: analysts")
    assert (readable(site, child), get(site, child, "/push").status_code) == (["shop"], 403)
    site.folder.settings.write_text("")
    assert get(site, child).status_code == site.http.get("/api/catalogs").status_code == 401
    site.configure()
    site.client.revoke_token("maker@example.org")
    assert get(site, token).status_code == get(site, child).status_code == 401
    assert tab.request.get(f"{site.url}/api/catalogs").status == 401


def test_the_id_token_of_a_real_sign_in_works_on_the_api(site):
    site.provider.add_user("scripted", email="scripted@example.org", groups=["engineers"])
    with httpx.Client(trust_env=False) as browser:
        sso = load_settings(site.folder.settings).sso
        address, attempt = oidc.begin(sso, f"{site.url}/sign-in/callback", "/")
        code = httpx.URL(browser.post(address, data={"sub": "scripted"}).headers["Location"]).params["code"]
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": attempt.code_verifier}
        form["redirect_uri"], auth = attempt.redirect_uri, (site.provider.client_id, site.provider.secret)
        tokens = browser.post(f"{site.provider.url}/oauth2/token", data=form, auth=auth).json()
    assert readable(site, tokens["id_token"]) == ["default", "shop"]
    opaque = get(site, tokens["access_token"])  # its audience cannot be known
    assert opaque.status_code == 401 and "nor a JSON Web Token" in opaque.text


def test_wrong_bearer_tokens_are_refused(site):
    provider, claims = site.provider, {"groups": ["platform"]}
    good = provider.bearer("robot", **claims)
    payload = good.split(".")[1]
    unsigned = base64.urlsafe_b64encode(b'{"alg":"none"}').decode().rstrip("=")
    shared = OctKey.import_key(provider.secret * 2)
    wrong = [
        *(provider.bearer("robot", **claims, **{name: None}) for name in ("iss", "aud", "exp", "iat")),
        provider.bearer(None, **claims),
        provider.bearer("robot", **claims, iss="https://other.example"),
        provider.bearer("robot", **claims, aud="another-service"),
        provider.bearer("robot", **claims, exp=int(time.time()) - 120),
        provider.bearer("robot", **claims, nbf=int(time.time()) + 120),
        provider.bearer("robot", **claims, exp=10**30),
        provider.bearer("robot", new_key(provider.key.kid), **claims),
        jwt.encode({"alg": "HS256", "kid": provider.key.kid}, jwt.decode(good, provider.key).claims, shared),
        f"{unsigned}.{payload}.",
        "a.b.c",
        "..",
        "W10.W10.W10",
    ]
    assert [get(site, token).status_code for token in wrong] == [401] * len(wrong)
    stranger, before = provider.bearer("robot", new_key("unknown"), **claims), provider.key_requests
    assert {get(site, stranger).status_code for _ in range(20)} == {401}
    assert provider.key_requests - before < 10
    assert len(readable(site, good)) == 3
    site.configure('audience = "api://catalog"\n')
    assert get(site, good).status_code == 401
    assert get(site, provider.bearer("robot", **claims, aud=["account", "api://catalog"])).is_success


def test_a_bearer_token_gives_nothing_that_lasts_longer_or_was_taken_away(site):
    now = int(time.time())
    early = site.provider.bearer("mover", groups=["platform", "analysts"], iat=now - 20)
    with kg.connect(site.url, token=early) as api:
        made = api.create_token("mover", admin=True)
        assert [each.expires.timestamp() <= now + 305 for each in api.tokens() if each.created_by == "mover"] == [True]
    assert get(site, site.provider.bearer("mover", iat=now - 15)).status_code == 403
    assert len(readable(site, early)) == 3
    assert readable(site, site.provider.bearer("mover", groups="analysts", iat=now - 10)) == ["shop"]
    assert readable(site, early) == readable(site, made) == ["shop"]
    site.client.revoke_token("mover")
    assert readable(site, site.provider.bearer("mover", groups="analysts", iat=int(time.time()) + 2)) == ["shop"]
    assert get(site, early).status_code == get(site, made).status_code == 401


def test_nobody_takes_the_name_of_another(site):
    def name(subject, **claims):
        token = site.provider.bearer(subject, groups=["analysts"], **claims)
        return get(site, token, "/api/tokens").json()["results"][0]["name"]

    assert name("u1", email="one@example.org") == "one@example.org"
    assert name("u2", email="one@example.org") == "u2"
    assert name("u3", email="three@example.org", email_verified=False) == "u3"
    assert name("anonymous", email="lake-kg").startswith("person ")
    steward = site.client.create_token("steward", administer="shop")
    with kg.connect(site.url, token=steward) as api, pytest.raises(kg.Conflict, match="taken"):
        api.create_token("one@example.org", read="shop")


def test_groups_count_as_readers_before_anyone_has_signed_in(site):
    site.configure(groups='[sso.groups]\nauditors = { read = ["default"] }\n')
    with pytest.raises(kg.Conflict, match="the group auditors"):
        site.client.remove_catalog("hr")
