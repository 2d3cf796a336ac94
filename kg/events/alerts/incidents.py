"""Groups events by their cause, so that one cause makes one message."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from msgspec import Struct
from msgspec.structs import replace
from pyoxigraph import NamedNode

from kg.api.events import LoggedEvent
from kg.explore.advice.upstream import NODES_WALKED, upstream_of
from kg.explore.contracts.reports import contract_report
from kg.explore.health.anomalies import read_anomaly
from kg.explore.lineage.reader import instant
from kg.explore.lineage.reports import history_of
from kg.infer.measures.anomalies.findings import named_by
from kg.infer.measures.contracts.judge import Judge
from kg.infer.measures.domains.personal import is_withheld
from kg.rdf import iris
from kg.store.graph.anomaly_events import ANOMALY_CLOSED, ANOMALY_OPENED
from kg.store.graph.contract_events import CONTRACT_BROKEN, CONTRACT_MENDED
from kg.store.graph.contracts import contract_of
from kg.store.graph.view import GraphView

USUAL_TYPES = ("anomaly", "contract")
_SAME_INCIDENT = timedelta(days=1)
_ARRIVALS = ("late", "missing")
_FOLLOW_FROM_ARRIVALS = (*_ARRIVALS, "volume", "contract")
_REVIEWED = {"acknowledged": "acknowledged", "expected": "marked as expected"}


class Notice(Struct, kw_only=True):
    """One thing to tell. That of a fault is kept until the fault ends, so that its end is told too."""

    dataset: str
    name: str
    kind: str
    text: str
    gist: str = ""
    """A fault's name. Only this is kept, since the values in its text may be withheld before it ends."""
    time: str
    root: str
    """The Dataset whose message tells of it."""
    sequence: int


@dataclass
class Incident:
    root: str
    view: GraphView
    """What its message may name."""
    began: dict[str, Notice] = field(default_factory=dict)
    ended: dict[str, Notice] = field(default_factory=dict)
    other: list[Notice] = field(default_factory=list)
    cause: str | None = None
    """A fault upstream that this subscriber has not just been told of."""

    @property
    def is_news(self) -> bool:
        """Tell whether it says more than that a known fault has spread."""
        return bool(self.ended or self.other) or any(each.dataset == self.root for each in self.began.values())


def incidents(
    events: Iterable[LoggedEvent], told: dict[str, Notice], view_of: Callable[[str | None], GraphView]
) -> list[Incident]:
    """Group what is news to a subscriber. `told` has the faults that it knows of, and `view_of` takes a Catalog."""
    found: dict[str, Incident] = {}
    began: dict[str, tuple[Notice, GraphView]] = {}

    def incident(root: str, view: GraphView) -> Incident:
        return found.setdefault(root, Incident(root, view))

    for event in (each for each in events if not each.history):
        view, key = view_of(event.catalog), event.about or event.subject
        if event.type in (ANOMALY_CLOSED, CONTRACT_MENDED):
            began.pop(key, None)
            if key in told and not _fault(view, event):
                incident(told[key].root, view).ended[key] = _ending(view, event, told[key])
        elif event.type not in (ANOMALY_OPENED, CONTRACT_BROKEN):
            notice = _notice(view, event, event.type, _in_words(event))
            incident(notice.root, view).other.append(notice)
        elif (key not in told or told[key].sequence < event.seq) and (fault := _fault(view, event)):
            began[key] = fault, view
    ended = {key for each in found.values() for key in each.ended}
    known: dict[str, list[Notice]] = {}
    for notice in (*(each for each, _ in began.values()), *(told[key] for key in told.keys() - ended)):
        known.setdefault(notice.dataset, []).append(notice)
    upstreams = {
        dataset: upstream_of(view, history_of(view, NamedNode(dataset), NODES_WALKED)).causes
        for dataset, view in {notice.dataset: view for notice, view in began.values()}.items()
    }
    for key, (notice, view) in began.items():
        causes = upstreams[notice.dataset]
        explaining = (cause for cause in causes if any(_explains(each, notice) for each in known.get(cause.iri, ())))
        notice.root = next((cause.iri for cause in explaining), notice.dataset)
        whole = incident(notice.root, view)
        whole.began[key] = notice
        if notice.root == notice.dataset:
            whole.view, whole.cause = view, f"{causes[0].name}, with {causes[0].text}" if causes else None
    return list(found.values())


def awaits_counts(view: GraphView, events: Iterable[LoggedEvent]) -> bool:
    """Tell whether a table whose anomaly began or ended is still being counted, so that its contract may follow."""
    turns = (each for each in events if each.type in (ANOMALY_OPENED, ANOMALY_CLOSED) and not each.history)
    tables = {NamedNode(each.subject) for each in turns}
    judges = (Judge(view.cached(), each, contract) for each in tables if (contract := contract_of(view, each)))
    return any(finding.is_uncounted for judge in judges for finding in judge.findings())


def _explains(upstream: Notice, fault: Notice) -> bool:
    """Tell whether a fault upstream is recent enough, and of the kind, to have caused another."""
    is_recent = instant(fault.time) - instant(upstream.time) < _SAME_INCIDENT
    return is_recent and (upstream.kind not in _ARRIVALS or fault.kind in _FOLLOW_FROM_ARRIVALS)


def _fault(view: GraphView, event: LoggedEvent) -> Notice | None:
    """Describe an event's anomaly or contract as it is now, unless all is well with it."""
    if event.about:
        anomaly = read_anomaly(view, NamedNode(event.about))
        if anomaly is None or anomaly.status != "open":
            return None
        return replace(_notice(view, event, anomaly.kind, str(anomaly)), gist=anomaly.title)
    report = contract_report(view, NamedNode(event.subject))
    if not (broken := report.having("broken") if report else []):
        return None
    clauses = "; ".join(f"{each.title}: expected {each.expected}, but {each.found}" for each in broken)
    gist = f"contract broken: {'; '.join(each.title for each in broken)}"
    return replace(_notice(view, event, "contract", f"contract broken: {clauses}"), gist=gist)


def _ending(view: GraphView, event: LoggedEvent, fault: Notice) -> Notice:
    """Say why a fault has ended, where that is not because its data was mended."""
    if not event.about:
        return fault
    node = NamedNode(event.about)
    anomaly, (kind, _, column) = read_anomaly(view, node), named_by(node)
    if anomaly and anomaly.status in _REVIEWED:
        return replace(fault, text=f"{fault.text}, which was {_REVIEWED[anomaly.status]} and not mended")
    if kind == "values" and column and is_withheld(view, iris.column(iris.owner_of(node), column)):
        return replace(fault, text=f"{fault.text}, as the column is now withheld and not watched")
    return fault


def _notice(view: GraphView, event: LoggedEvent, kind: str, text: str) -> Notice:
    node = iris.owner_of(NamedNode(event.subject))
    name = event.path or view.label(node)
    return Notice(
        dataset=node.value, name=name, kind=kind, text=text, time=event.time, root=node.value, sequence=event.seq
    )


def _in_words(event: LoggedEvent) -> str:
    if event.trigger:
        return f"trigger {event.trigger} fired: " + ", ".join(" = ".join(each) for each in (event.match or {}).items())
    return event.type.replace(".", " ") + (f": {'; '.join(event.changes)}" if event.changes else "")
