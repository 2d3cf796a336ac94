from concurrent.futures import ThreadPoolExecutor

import pytest

import kg
from kg.api.events import Condition, EventFilter, NewTrigger
from kg.events import dispatcher
from kg.events.reading import read_events
from kg.events.triggers import Triggers
from kg.model.change import Event
from kg.rdf import iris

pytestmark = pytest.mark.slow
SLOW = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"
TITLED = 'SELECT ?thing { ?thing dct:title [] FILTER STRSTARTS(STR(?thing), "urn:x:") }'


def test_a_trigger_fires_once_for_each_new_match_even_with_no_server(folder, note):
    with kg.connect(folder.path) as client:
        note(client, "old")
        client.add_trigger("new", TITLED)
        client.add_trigger("all", TITLED, existing=True)
        note(client, "fresh")
    with kg.connect(folder.path) as client:
        assert [(e.subject, e.match) for e in client.events(trigger="new")] == [
            ("urn:x:fresh", {"thing": "urn:x:fresh"})
        ]
        assert len(client.test_trigger("new")) == 2
        client.remove_trigger("new")
        note(client, "last")
    with kg.connect(folder.path) as client:
        assert [(trigger.name, trigger.fired) for trigger in client.triggers()] == [("all", 3)]
        assert len(client.events(types="trigger")) == 4


def test_conditions_are_searches_or_combine_events(client, write, read_here, eventually):
    arrived = """SELECT ?day { [] kg:eventType "dataset.created" ; kg:subject/kg:path ?path
        BIND(STRBEFORE(?path, "/") AS ?day) } GROUP BY ?day HAVING (COUNT(*) = 3)"""
    client.add_trigger("day", arrived)
    client.add_trigger("json", search="format:json")
    client.crawl(write({"mon/a.csv": "n\n1\n", "mon/b.csv": "n\n2\n", "tue/a.csv": "n\n3\n"}))
    root = write({"mon/c.json": '[{"n": 4}]'})
    client.crawl(root)
    assert [event.match for event in eventually(lambda: client.events(trigger="day"))] == [{"day": "mon"}]
    assert [event.path for event in eventually(lambda: client.events(trigger="json"))] == ["mon/c.json"]


@pytest.mark.thorough
def test_a_match_that_the_next_write_undoes_fires_or_is_counted_as_skipped(client, monkeypatch, eventually):
    def flicker(name):
        for verb in ("INSERT", "DELETE"):
            client.update(f'{verb} DATA {{ <urn:x:{name}> dct:title "Brief" }}')

    monkeypatch.setattr(dispatcher, "_WAITING_SHARE", 1e6)
    monkeypatch.setattr(dispatcher, "_LONGEST_WAIT", 60)
    client.add_trigger("brief", TITLED)
    client.add_trigger("twin", TITLED)
    for name in "abc":
        flicker(name)
    assert [event.subject for event in client.events(trigger="brief")] == ["urn:x:a", "urn:x:b", "urn:x:c"]
    assert [trigger.skipped for trigger in client.triggers()] == [0, 0]
    monkeypatch.setattr(dispatcher, "_LONGEST_WAIT", 0)
    for number in range(20):
        flicker(number)
    eventually(lambda: (trigger := client.triggers()[0]).fired + trigger.skipped >= 23)


def test_a_slow_condition_shows_as_failing(client, folder):
    with pytest.raises(kg.BadInput, match="syntax"):
        client.add_trigger("broken", "SELEC")
    folder.settings.write_text("[events]\ntrigger_timeout = 0.3\n")
    slow = client.add_trigger("slow", SLOW)
    assert "trigger_timeout" in slow.error
    assert client.triggers()[0].error


def test_a_commit_returns_while_a_condition_is_running(store, folder, eventually):
    folder.settings.write_text("[events]\ntrigger_timeout = 0.3\n")
    triggers = Triggers(store.writer, store.log, store.state, store.workers, store.indexes)
    triggers.add(NewTrigger(name="slow", condition=Condition(query=SLOW)))
    triggers._registry.update(1, lambda entry: setattr(entry, "rests_until", 0))
    folder.settings.write_text("[events]\ntrigger_timeout = 20\n")
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(triggers.check)
        try:
            eventually(lambda: store.workers._busy)
            store.writer.emit_events([Event("x.y", iris.named("test", "a"))])
            assert store.log.last == 1 and store.workers._busy and not checking.done()
        finally:
            store.workers.interrupt()


def test_a_crash_just_after_firing_does_not_fire_again(store, monkeypatch):
    triggers = Triggers(store.writer, store.log, store.state, store.workers, store.indexes)
    triggers.add(NewTrigger(name="t", condition=Condition(query='SELECT ?s { [] kg:eventType "x.y" ; kg:subject ?s }')))
    store.writer.emit_events([Event("x.y", iris.named("test", "a"))])
    with monkeypatch.context() as crashing, pytest.raises(ZeroDivisionError):
        crashing.setattr(Triggers, "_remember", lambda *_, **__: 1 / 0)
        triggers.check()
    Triggers(store.writer, store.log, store.state, store.workers, store.indexes).check()
    assert len(read_events(store.view(), store.log, None, 10, EventFilter(trigger="t"))) == triggers.get("t").fired == 1


def test_triggers_their_matches_and_subscribers_convert_to_tables(folder, note):
    with kg.connect(folder.path) as client:
        assert "url" in client.subscribers().to_pandas()
        assert b'"url"' in client.subscribers().to_csv()
        note(client, "old")
        client.add_trigger("titled", TITLED)
        assert client.triggers().to_pandas()["name"].tolist() == ["titled"]
        assert b'"titled"' in client.triggers().to_csv()
        assert client.test_trigger("titled").to_pandas()["thing"].tolist() == ["urn:x:old"]


def test_a_misspelt_value_is_named_to_whoever_acts_on_a_search(client, write, read_here, command):
    client.crawl(write({"landing/tides/a.csv": "n\n1\n"}))
    notice = "Nothing has area:landng. Did you mean area:landing?"
    assert client.add_trigger("typo", search="area:landng").notice == notice
    assert client.test_trigger("typo").notice == client.triggers()[0].notice == notice
    assert client.add_trigger("right", search="area:landing").notice is None
    assert client.tag_hits("-area:landng", keywords="old", dry_run=True).warnings == [notice]
    assert "no filter" in client.tag_hits("formt:csv", keywords="old").warnings[0]
    for words in (("trigger", "list"), ("trigger", "test", "typo"), ("notes", "export", "--search", "area:landng")):
        assert notice in command(*words).stderr
