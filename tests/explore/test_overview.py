import time

import pytest

import kg
from kg.explore.overview import history_of, most_used
from kg.model.caller import Caller
from kg.rdf import iris
from kg.services import Services

READER, OUTSIDER = Caller("reader", reads=frozenset({"default"})), Caller("outsider")


@pytest.fixture
def used(folder, write, read_here):
    """A store that is opened anew after a crawl, whose usage must have outlived its process."""
    with kg.connect(folder.path) as client:
        client.crawl(root := write({"a.csv": "n\n1\n"}))
    store = Services(folder)
    for caller in (READER, OUTSIDER):
        store.state.usage.record(caller, "sign-in")
        store.state.usage.record(caller, "view", iris.NamedNode((root / "a.csv").as_uri()))
        store.state.usage.record(caller, "search", "wet barley")
    yield store
    store.close()


def done(store, caller, user=None):
    return [
        (each.action, each.path or each.text)
        for each in history_of(store.view(caller), store.state.usage, user, None, 10).results
    ]


def test_one_sees_the_use_of_what_one_may_read_and_only_ones_own_history(used):
    assert done(used, READER) == [("search", "wet barley"), ("view", "a.csv"), ("sign-in", None)]
    assert done(used, OUTSIDER) == [("search", "wet barley"), ("sign-in", None)]
    assert done(used, Caller("steward", admin=True), "reader") == done(used, READER)
    assert [
        (each.views, each.changes, each.users)
        for each in most_used(used.view(READER), used.state.usage, None, 5).results
    ] == [(2, 1, 3)]
    assert not most_used(used.view(OUTSIDER), used.state.usage, None, 5).results
    with pytest.raises(kg.Forbidden):
        done(used, OUTSIDER, "reader")


def test_tracking_can_be_turned_off_and_entries_expire(used, folder):
    folder.settings.write_text("[usage]\ntrack = false\n")
    used.state.usage.record(READER, "sign-in")
    assert len(done(used, READER)) == 3
    folder.settings.write_text("[usage]\ntrack = false\nretention_days = 1e-7\n")
    time.sleep(0.02)
    assert done(used, READER) == [] and used.state.database.select("SELECT * FROM usage") == []


def test_recording_is_no_write_to_the_graph_and_reaches_the_disk_unasked(used, eventually):
    generation = used.quads.generation
    used.state.usage.record(READER, "search", "late")

    eventually(lambda: used.state.database.select("SELECT 1 FROM usage WHERE what = 'late'"))
    assert used.quads.generation == generation


def test_pushing_a_new_dataset_is_a_creation_and_saying_more_of_it_a_change(client):
    client.push('<urn:x:a> a <http://www.w3.org/ns/dcat#Dataset> ; <http://purl.org/dc/terms/title> "A" .')
    client.push('<urn:x:a> <http://purl.org/dc/terms/description> "More" .')
    assert [each.action for each in client.usage_history().results] == ["change", "create"]
