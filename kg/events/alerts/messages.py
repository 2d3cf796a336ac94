"""Words an incident for people: what happened, what was expected, what it affects and who owns it."""

from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlencode

from pyoxigraph import NamedNode

from kg.events.alerts.incidents import Incident, Notice
from kg.explore.lineage.impact import impact
from kg.explore.names import path_of
from kg.explore.stewardship import Stewards
from kg.rdf.vocabulary import KG, RDF

_MOST_MESSAGES = 5
_LISTED = 8
_LONGEST_LINE = 300
_AFFECTED = 200


class Message(NamedTuple):
    """Plain text, with no line break inside a title or a line."""

    title: str
    lines: list[str]
    link: str


def messages(incidents: list[Incident], server: str) -> list[tuple[Message | None, list[Incident]]]:
    """Pair each message with what it tells of. Many incidents at once likely share a cause, and make one digest."""
    news = [each for each in incidents if each.is_news]
    silent = [(None, [each for each in incidents if not each.is_news])]
    if len(news) <= _MOST_MESSAGES:
        return [*((_message(each, server), [each]) for each in news), *silent]
    lines = _listed(f"{_name(each)}: {_first(each)}. {_owners(each)}" for each in news)
    return [(Message(f"{len(news):,} changes at once", list(map(_line, lines)), f"{server}/"), news), *silent]


def _message(incident: Incident, server: str) -> Message:
    began = sorted(incident.began.values(), key=lambda each: each.dataset != incident.root)

    def told(notice: Notice) -> str:
        return notice.text if notice.dataset == incident.root else f"in {notice.name}, {notice.text}"

    lines = _listed(_capitalised(told(each)) for each in (*began, *incident.other))
    lines += _listed(f"Ended: {told(each)}" for each in incident.ended.values())
    lines += [f"Likely cause: {incident.cause}"] if incident.cause else []
    is_dataset = incident.view.has(NamedNode(incident.root), RDF.type, KG.Dataset)
    lines += [_downstream(incident)] if is_dataset and (began or incident.other) else []
    lines.append(_owners(incident))
    kinds = dict.fromkeys(each.kind for each in (*began, *incident.other) if each.dataset == incident.root)
    title = f"{_name(incident)}: {', '.join(kinds) or 'ended'}"
    page = f"{server}/dataset?{urlencode({'iri': incident.root})}"
    return Message(_line(title), list(map(_line, lines)), page)


def _name(incident: Incident) -> str:
    node = NamedNode(incident.root)
    return path_of(incident.view, node) or incident.view.label(node)


def _first(incident: Incident) -> str:
    news = [*(each for each in incident.began.values() if each.dataset == incident.root), *incident.other]
    return news[0].text if news else f"ended: {next(iter(incident.ended.values())).text}"


def _downstream(incident: Incident) -> str:
    found = impact(incident.view, NamedNode(incident.root), _AFFECTED)
    names = [*(each.path or each.label for each in found), *found.readers]
    if not names:
        return "Downstream: nothing is recorded"
    more = f" and {'over ' * found.truncated}{len(names) - 3:,} more" * (len(names) > 3)
    return f"Downstream: {', '.join(names[:3])}{more}" + f", of {', '.join(found.owners)}" * bool(found.owners)


def _owners(incident: Incident) -> str:
    owners = Stewards(incident.view).owners(NamedNode(incident.root))
    return f"Owner: {', '.join(map(str, owners)) or 'none is set'}"


def _listed(lines: Iterable[str]) -> list[str]:
    every = list(dict.fromkeys(lines))
    return every[:_LISTED] + [f"And {len(every) - _LISTED:,} more"] * (len(every) > _LISTED)


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _line(text: str) -> str:
    text = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 1] + "…"
