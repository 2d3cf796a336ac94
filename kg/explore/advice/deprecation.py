"""Says whether a Dataset is deprecated, as a reason for or against its fitness."""

from pyoxigraph import NamedNode

from kg.api.advice import Reason
from kg.explore.lineage.readers import readers_of
from kg.explore.stewardship import Stewards
from kg.store.graph.view import GraphView

_NAMED = 10


def status_reasons(view: GraphView, dataset: NamedNode) -> list[Reason]:
    """Give no reason for a Dataset that has no status."""
    found = Stewards(view).of(dataset)
    if not found.status:
        return []
    findings = [f"it is {found.status}" + f", as is all in {found.status_from}" * bool(found.status_from)]
    if found.status == "deprecated":
        findings += [f"use {found.successor.name}"] if found.successor else []
        findings += [f"ask {', '.join(map(str, found.owners))}"] if found.owners else []
        readers = readers_of(view, dataset, _NAMED)
        more = f" and {readers.total - _NAMED:,} more" * (readers.total > _NAMED)
        names = ", ".join(each.name for each in readers)
        findings.append(f"still read by {names}{more}" if names else "no reader is recorded")
    return [Reason(aspect="status", holds=found.status != "deprecated", text="; ".join(findings))]
