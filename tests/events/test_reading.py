import json
import time
from contextlib import ExitStack

import feedparser
import pytest

import kg
from kg.api.events import EventFilter
from kg.events.dispatcher import Dispatcher
from kg.events.reading import read_events
from kg.model.change import Event
from kg.rdf import iris

STREAM = {"Accept": "text/event-stream"}


def test_events_are_paged_filtered_and_announced_in_the_feed(serve, client, write, read_here):
    http = serve()
    root = write({"landing/shop/<a>\x01&.csv": "n\n1\n", "landing/shopping/b.csv": "n\n2\n"})
    client.crawl(root)
    client.crawl(write({"landing/shopping/b.csv": "n,m\n2,3\n"}))
    first = client.events(limit=1)
    assert [event.seq for event in (*first, *client.events(first.cursor))] == [1, 2, 3, 4]
    assert [event.type for event in client.events(types=["schema"])] == ["schema.changed"]
    for wanted in ({"project": "shop"}, {"path": "landing/shop"}, {"path": str(root / "landing/shop")}):
        assert [event.path for event in client.events(**wanted)] == ["landing/shop/<a>\x01&.csv"]
    assert not client.events(catalog="other") and len(client.events(catalog="default")) == 4
    feed = feedparser.parse(http.get("/feed.atom").content)
    assert not feed.bozo and feed.version == "atom10"
    assert [entry.title for entry in feed.entries][::2] == [
        "Updated: landing/shopping/b.csv",
        "New: landing/shop/<a>\ufffd&.csv",
    ]


def test_fifty_idle_followers_starve_nothing_and_all_hear_the_next_event(serve, client, note):
    http = serve()
    note(client, "earlier")
    with ExitStack() as streams:
        followers = [streams.enter_context(http.stream("GET", "/api/events", headers=STREAM)) for _ in range(50)]
        resumed = streams.enter_context(http.stream("GET", "/api/events", headers=STREAM | {"Last-Event-ID": "0"}))
        assert http.get("/sparql", params={"query": "ASK {}"}).json()["boolean"]
        note(client, "later")

        def subject(stream):
            return json.loads(next(line for line in stream.iter_lines() if line.startswith("data:"))[5:])["subject"]

        assert set(map(subject, followers)) == {"urn:x:later"}
        assert subject(resumed) == "urn:x:earlier"


def test_a_cursor_outside_the_kept_log_is_an_error_and_no_gap(store, folder):
    for name in "abc":
        store.writer.emit_events([Event("test.made", iris.named("test", name))])
    folder.settings.write_text("[events]\nretention_days = 1e-8\n")
    time.sleep(0.01)
    Dispatcher(store.writer, store.views, store.log, store.state, store.workers, store.indexes).expire()
    store.writer.emit_events([Event("test.made", iris.named("test", "d"))])
    assert len(store.view().select("SELECT * { ?commit a kg:Commit }")) == 1
    assert [event.seq for event in read_events(store.view(), store.log, None, 10, EventFilter())] == [4]
    with pytest.raises(kg.Expired, match="after 3"):
        read_events(store.view(), store.log, 2, 10, EventFilter())
    with pytest.raises(kg.BadInput, match="beyond"):
        read_events(store.view(), store.log, 5, 10, EventFilter())
