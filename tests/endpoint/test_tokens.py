import json
from datetime import UTC, datetime, timedelta

import pytest

import kg
from kg.api.access import Grant
from kg.endpoint.app import create_app
from kg.events.dispatcher import Dispatcher
from kg.model.caller import SYSTEM_CALLER

pytestmark = pytest.mark.slow
ASK = "/sparql?query=ASK{}"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_the_first_token_closes_a_running_server_and_revoking_the_last_leaves_it_closed(serve, client):
    http = serve()
    assert http.get(ASK).status_code == 200
    token = client.create_token("analyst", read="default")
    refused = http.get(ASK)
    assert refused.status_code == 401
    assert "Basic" in refused.headers["WWW-Authenticate"]
    assert http.get("/health").status_code == 200
    assert http.get(ASK, headers=bearer(token)).status_code == 200
    assert http.get(ASK, auth=("anyone", token), headers={"Host": "kg.example.org"}).status_code == 200
    for wrong in ("Bearer", f"Bearer {token}x", "Basic !!", "Digest a=b", "Bearer a=b"):
        assert http.get(ASK, headers={"Authorization": wrong}).status_code == 401
    client.revoke_token("analyst")
    assert "revoked" in http.get(ASK, headers=bearer(token)).json()["detail"]
    assert http.get(ASK).status_code == 401


def test_a_token_expires(serve, client, eventually):
    http = serve()
    token = client.create_token("visitor", admin=True, expires=timedelta(seconds=0.5))
    eventually(lambda: "expired" in http.get(ASK, headers=bearer(token)).text)
    assert [each.status for each in client.tokens()] == ["expired"]
    assert http.get(ASK).status_code == 401


def test_a_token_outlives_its_process_and_only_its_hash_is_kept(command, folder, serve):
    token = command("token", "create", "etl", "--write", "default", "--expires", "2d").stdout.strip()
    assert not [path for path in folder.path.rglob("*") if path.is_file() and token.encode() in path.read_bytes()]
    http = serve()
    assert http.post("/sparql", data={"update": "INSERT DATA {}"}, headers=bearer(token)).status_code == 200
    [listed] = json.loads(command("token", "list", "--json").stdout)["results"]
    assert (listed["name"], listed["write"], listed["status"]) == ("etl", ["default"], "active")


def test_one_of_a_holders_tokens_can_be_replaced(serve, client):
    http = serve()
    old, new = (client.create_token("etl", write="default") for _ in range(2))
    client.revoke_token(client.tokens()[0].id)
    assert [http.get(ASK, headers=bearer(token)).status_code for token in (old, new)] == [401, 200]


def test_a_mistaken_grant_is_refused_and_leaves_the_store_open(serve, client):
    for name, rights in (
        ("a", {}),
        ("a", {"read": "sael"}),
        ("anonymous", {"admin": True}),
        ("a\nb", {"admin": True}),
        ("a", {"admin": True, "expires": datetime(2001, 1, 1, tzinfo=UTC)}),
    ):
        with pytest.raises((kg.BadInput, kg.NotFound)):
            client.create_token(name, **rights)
    assert serve().get(ASK).status_code == 200


def test_a_catalogs_administrator_grants_no_more_than_they_hold(serve, client):
    url = str(serve().base_url)
    client.create_token("root", admin=True)
    with kg.connect(url, token=client.create_token("steward", administer="default")) as steward:
        member = steward.create_token("member", write="default")
        assert [each.name for each in steward.tokens()] == ["steward", "member"]
        for rights in ({"admin": True}, {"read": "other"}):
            with pytest.raises(kg.Forbidden):
                steward.create_token("more", **rights)
        with pytest.raises(kg.Conflict):
            steward.create_token("root", read="default")
        with pytest.raises(kg.NotFound):
            steward.revoke_token("root")
    with kg.connect(url, token=member) as writer, pytest.raises(kg.Forbidden):
        writer.create_token("friend", read="default")


def statuses(client):
    return {each.name: each.status for each in client.tokens()}


@pytest.mark.parametrize("rights", [{"admin": True}, {"administer": "default"}])
def test_a_token_issues_none_that_expires_later(serve, client, rights):
    url, end = str(serve().base_url), datetime.now(UTC) + timedelta(days=3)
    with kg.connect(url, token=client.create_token("temp", expires=end, **rights)) as temp:
        renewed = temp.create_token("temp", **rights)
        temp.create_token("brief", read="default", expires=end - timedelta(days=1))
        with pytest.raises(kg.Forbidden, match="outlives"):
            temp.create_token("long", read="default", expires=end + timedelta(seconds=1))
    with kg.connect(url, token=renewed) as again:
        again.create_token("third", read="default")
    ends = [(each.name, (end - each.expires).days) for each in client.tokens()]
    assert ends == [("temp", 0), ("temp", 0), ("brief", 1), ("third", 0)]


@pytest.fixture
def chain(serve, client):
    """Gives a server, and the secrets of three tokens of which each issued the next."""
    http, secrets = serve(), [client.create_token("lead", administer="default")]
    for name in ("deputy", "intern"):
        with kg.connect(str(http.base_url), token=secrets[-1]) as issuer:
            secrets.append(issuer.create_token(name, administer="default"))
    return http, secrets


def test_revoking_a_token_revokes_all_that_stem_from_it(chain, client):
    http, secrets = chain
    client.create_token("other", read="default")
    assert [each.name for each in client.revoke_token("lead")] == ["lead", "deputy", "intern"]
    assert [http.get(ASK, headers=bearer(secret)).status_code for secret in secrets] == [401] * 3
    assert statuses(client)["other"] == "active"


def test_issued_tokens_can_be_taken_over_but_not_by_one_of_them(chain, client):
    http, secrets = chain
    with kg.connect(str(http.base_url), token=secrets[2]) as intern, pytest.raises(kg.Forbidden, match="your own"):
        intern.revoke_token("lead", keep_issued=True)
    successor = client.create_token("successor", administer="default", expires=timedelta(days=1))
    with kg.connect(str(http.base_url), token=successor) as new:
        assert [each.name for each in new.revoke_token("lead", keep_issued=True)] == ["lead"]
    assert [http.get(ASK, headers=bearer(secret)).status_code for secret in secrets] == [401, 200, 200]
    assert len({each.expires for each in client.tokens()[1:]}) == 1
    client.revoke_token("successor")
    assert set(statuses(client).values()) == {"revoked"}


def test_a_subscriber_ends_with_the_token_that_added_it(serve, client, eventually):
    url = str(serve().base_url)
    for name in ("ended", "kept"):
        with kg.connect(url, token=client.create_token(name, admin=True)) as holder:
            holder.add_subscriber(name, f"{url}/hook", types="data.withdrawn")
        client.revoke_token(name, keep_issued=name == "kept")
    client.register("s3://lake/late")
    eventually(lambda: client.subscribers()[0].error and client.subscribers()[1].cursor)
    ended, kept = client.subscribers()
    assert "token that added it has ended" in ended.error
    assert (ended.cursor, kept.error) == (0, None)


def test_a_page_of_another_origin_cannot_write_with_a_remembered_password(serve, client):
    http, token = serve(), client.create_token("etl", write="default")
    update, foreign = {"update": "INSERT DATA {}"}, {"Origin": "https://elsewhere.example"}
    assert http.post("/sparql", data=update, auth=("", token), headers=foreign).status_code == 403
    assert http.post("/sparql", data=update, headers=foreign | bearer(token)).status_code == 200


def test_an_address_beyond_loopback_needs_tokens(serve, client, monkeypatch):
    monkeypatch.setattr("kg.endpoint.server.is_loopback", lambda host: False)
    with pytest.raises(kg.Forbidden, match="kg token create"):
        serve()
    client.create_token("root", admin=True)
    assert serve().get(ASK).status_code == 401


def test_a_visit_is_one_sign_in(store):
    token = store.state.tokens.issue(SYSTEM_CALLER, Grant(name="analyst", admin=True), frozenset()).token
    http = create_app(
        store, Dispatcher(store.writer, store.views, store.log, store.state, store.workers, store.indexes)
    ).test_client()
    for _ in range(3):
        http.get("/ontology", headers=bearer(token))
    assert [action for _, action, _ in store.state.usage.history("analyst", None)] == ["sign-in"]


def test_behind_a_proxy_the_address_comes_from_the_settings_and_not_from_headers(serve, client, folder):
    folder.settings.write_text('[network]\npublic_url = "https://kg.example.org"\n')
    http, token = serve(), client.create_token("etl", write="default")
    headers = {
        "X-Forwarded-Host": "elsewhere.example",
        "Origin": "https://kg.example.org",
        "Content-Type": "text/turtle",
    }
    made = http.post("/store", content="<urn:x:a> <urn:x:p> 1 .", auth=("", token), headers=headers)
    assert made.headers["Location"].startswith("https://kg.example.org/store/")


def test_a_check_warns_of_a_sign_on_group_that_names_an_unknown_catalog(client, folder):
    client.create_catalog("hr", "s3://lake/hr")
    sso = '[sso]\nissuer = "http://127.0.0.1:1"\nclient_id = "kg"\n'
    folder.settings.write_text(sso + '[sso.groups]\nstaff = { read = ["default", "hr", "hrr"] }\n')
    (warning,) = client.check().results
    assert (warning.severity, warning.focus) == ("Warning", "<urn:kg:catalog:hrr>") and "'staff'" in warning.message
