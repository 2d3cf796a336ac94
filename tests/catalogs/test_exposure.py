"""A change of directories shows data to nobody new, unless the caller says so."""

import re

import pytest

import kg

pytestmark = pytest.mark.slow
PAY, TIPS, SHOP = "s3://lake/hr/pay", "s3://lake/tips", "s3://lake/shop"
TITLES = "SELECT ?title { ?d dct:description ?title }"


@pytest.fixture
def http(serve):
    return serve()


@pytest.fixture
def seen(http, client):
    """Makes Catalogs that each have a reader, and gives what the reader of one sees."""
    for name, places in (("hr", ["s3://lake/hr", TIPS]), ("pay", PAY), ("shop", SHOP)):
        client.create_catalog(name, places)
    tokens = {each.name: client.create_token(f"{each.name}-clerk", write=each.name) for each in client.catalogs()}
    for place in ("s3://lake/hr", TIPS, PAY):
        client.update(f"INSERT DATA {{ <{place}/t> a kg:Dataset ; dct:description '{place.rpartition('/')[2]}' }}")
    with kg.connect(str(http.base_url), token=tokens["pay"]) as clerk:
        clerk.update("INSERT DATA { <urn:x:model> a kg:Dataset ; dct:description 'model' }")

    def read(name):
        with kg.connect(str(http.base_url), token=tokens[name]) as reader:
            return {row["title"] for row in reader.query(TITLES)}

    return read


def test_a_change_that_shows_data_to_more_people_is_refused_and_names_them(client, seen):
    before = client.catalogs().results
    for who, change in (
        ("hr-clerk", lambda: client.remove_catalog("pay")),
        ("default-clerk", lambda: client.remove_catalog("hr")),
        ("default-clerk", lambda: client.change_catalog("hr", remove_dirs=TIPS)),
        ("default-clerk", lambda: client.change_catalog("hr", dirs=f"{TIPS}/old", remove_dirs=TIPS)),
        ("shop-clerk", lambda: client.change_catalog("shop", dirs=f"{PAY}/t")),
        ("shop-clerk", lambda: client.change_catalog("shop", dirs=f"{PAY}/t", take_from="hr")),
        ("anyone", lambda: client.create_catalog("open", f"{TIPS}/t", public=True)),
    ):
        with pytest.raises(kg.Conflict, match=f"shown to {who}"):
            change()
    assert client.catalogs().results == before
    assert seen("default") == seen("shop") == set()


def test_what_has_no_location_is_guarded_too(client, seen):
    client.revoke_token("hr-clerk")
    with pytest.raises(kg.Conflict, match=r"no location.*default-clerk"):
        client.remove_catalog("pay")


def test_the_data_goes_where_the_caller_says(client, seen):
    client.remove_catalog("pay", into="shop")
    assert [seen(name) for name in ("shop", "hr", "default", "pay")] == [{"pay", "model"}, {"hr", "tips"}, set(), set()]
    client.change_catalog("hr", remove_dirs=TIPS, into="default")
    client.change_catalog("shop", dirs="s3://lake/hr/t", take_from="hr")
    assert [seen(name) for name in ("shop", "hr", "default")] == [{"pay", "model", "hr"}, set(), {"tips"}]


def test_a_new_catalog_gets_nothing_from_a_removed_one_of_its_name(client, seen):
    client.remove_catalog("pay", into="hr")
    client.revoke_token("pay-clerk")
    assert client.create_catalog("pay", "s3://lake/other", public=True).datasets == 0
    assert "model" in seen("hr")


def test_a_change_that_shows_nobody_more_needs_no_word(client, seen):
    client.change_catalog("hr", dirs="s3://lake", remove_dirs=TIPS)
    client.revoke_token("hr-clerk")
    client.create_token("both", read=["hr", "shop"])
    client.create_token("root", admin=True)
    client.remove_catalog("shop")
    assert [each.name for each in client.catalogs()] == ["default", "hr", "pay"]
    assert seen("default") == set()


def test_a_destination_that_cannot_be_is_refused(client, seen):
    for error, into in ((kg.NotFound, "nowhere"), (kg.BadInput, "pay"), (kg.BadInput, "default")):
        with pytest.raises(error):
            client.remove_catalog("pay", into=into)
    with pytest.raises(kg.BadInput, match="no directory is given up"):
        client.change_catalog("hr", into="shop")
    assert seen("pay") == {"pay", "model"}


def test_the_command_and_the_page_ask_too(client, http, seen, command):
    refused = command("catalog", "remove", "hr")
    assert refused.returncode and "--into default" in refused.stderr
    assert command("catalog", "change", "hr", "--remove-dir", TIPS, "--into", "shop").returncode == 0
    http.headers["Authorization"] = f"Bearer {client.create_token('root', admin=True)}"
    page = http.get("/admin").text
    assert re.search(r'Its data goes to <select name="into">.*>shop: also shown to shop-clerk', page)
    form = {"action": "remove", "name": "hr", "into": ""}
    assert "default-clerk" in http.post("/admin/catalogs", data=form).text
    asked = http.post("/admin/catalogs", data=form | {"into": "shop"})
    assert asked.status_code == 409 and "shop-clerk" in asked.text
    agreed = re.search(r'name="agreed" value="(\w+)"', asked.text)[1]
    assert http.post("/admin/catalogs", data=form | {"into": "shop", "agreed": agreed}).is_redirect
    assert (seen("shop"), seen("default")) == ({"hr", "tips"}, set())


def test_a_right_on_a_removed_catalog_does_not_hinder_the_tokens_others(client, http, seen):
    token = client.create_token("etl", write=["hr", "shop"])
    client.remove_catalog("hr", into="pay")
    with kg.connect(str(http.base_url), token=token) as etl:
        etl.update("INSERT DATA { <urn:x:plan> dct:description 'plan' }")
    assert seen("shop") == {"plan"}
