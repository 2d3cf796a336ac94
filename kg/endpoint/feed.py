"""Writes the Atom feed of newly available data."""

import re
from datetime import UTC, datetime
from itertools import islice
from urllib.parse import urlencode
from xml.etree.ElementTree import Element, SubElement, tostring

from msgspec.structs import replace
from pyoxigraph import NamedNode

from kg.api.events import EventFilter
from kg.events.reading import events_at
from kg.store.graph.commit_log import CommitLog
from kg.store.graph.view import GraphView

ATOM = "application/atom+xml"
_ANNOUNCED = {"dataset.created": "New", "dataset.updated": "Updated", "data.available": "Available"}
_ENTRIES = 50
_SEARCHED = 20_000
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def atom_feed(view: GraphView, log: CommitLog, wanted: EventFilter, url: str, root: str) -> bytes:
    recent = range(log.last, max(log.expired, log.last - _SEARCHED), -1)
    events = list(islice(events_at(view, recent, replace(wanted, types=tuple(_ANNOUNCED))), _ENTRIES))
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    updated = events[0].time if events else datetime.fromtimestamp(0, UTC).isoformat()
    _fill(feed, id=log.source, title="New data in the lake", updated=updated)
    _fill(SubElement(feed, "author"), name="lake-kg")
    SubElement(feed, "link", rel="self", href=url)
    for event in events:
        entry, name = SubElement(feed, "entry"), event.path or view.label(NamedNode(event.subject))
        title = f"{_ANNOUNCED[event.type]}: {name}"
        _fill(entry, id=f"{log.source}#{event.seq}", title=title, updated=event.time, summary=event.subject)
        SubElement(entry, "link", href=f"{root}dataset?{urlencode({'iri': event.subject})}")
        SubElement(entry, "category", term=event.type)
    return bytes(tostring(feed, encoding="utf-8", xml_declaration=True))


def _fill(parent: Element, **children: str) -> None:
    for name, text in children.items():
        SubElement(parent, name).text = _NOT_XML.sub("\ufffd", text)
