"""Finds the faults in what a version was made from, and the likely first cause among them."""

from collections import defaultdict
from itertools import islice
from typing import NamedTuple

from pyoxigraph import NamedNode

from kg.api.advice import Cause, Reason
from kg.api.lineage import Lineage
from kg.explore.advice.faults import faults_of
from kg.explore.lineage.datasets import DatasetLinks
from kg.explore.lineage.reader import Reader, instant
from kg.explore.lineage.roots import present_state
from kg.explore.lineage.unknown import gaps
from kg.explore.names import path_of
from kg.store.graph.view import GraphView
from kg.values.amounts import counted
from kg.values.closure import closure

NODES_WALKED = 5000
_NAMED = 5


class Upstream(NamedTuple):
    causes: list[Cause]
    """The faulty Datasets, the likely first cause first."""
    judged: int
    unknown: list[str]
    """Why there may be more behind it."""


def upstream_of(view: GraphView, graph: Lineage) -> Upstream:
    """Judge each ancestor by the version that was read or, where no run says which, by its present one."""
    read, links = Reader(view), DatasetLinks(view)
    dataset = read.dataset_of(NamedNode(graph.root))
    ancestors = list(islice(links.reachable([dataset], up=True), NODES_WALKED + 1))
    by_age = sorted(graph.nodes, key=lambda node: instant(node.time))
    used = {NamedNode(node.dataset): NamedNode(node.iri) for node in by_age if node.kind == "object" and node.dataset}
    causes = {}
    for ancestor in ancestors:
        # A run that reads a file reads its tables too, but only the version of the file is recorded.
        for each in (ancestor, *links.sharing_bytes(ancestor)):
            if faults := faults_of(read, each, used.get(each) or present_state(view, each)):
                text = faults[0].text + f", and {len(faults) - 1:,} more" * (len(faults) > 1)
                name = path_of(view, each) or read.label(each)
                causes[ancestor] = Cause(iri=each.value, name=name, text=text, since=faults[0].since or None)
                break
    caused = _descendants(links, list(causes), ancestors) if len(causes) > 1 else set()
    order = sorted(causes, key=lambda each: (each in caused, causes[each].since or "", each.value))
    behind = {dataset, *ancestors}
    unknown = [f"the lineage of {gap.told.label} is not known" for gap in gaps(links) if gap.outputs & behind][:_NAMED]
    unknown += ["only its nearer history was read"] * (graph.truncated or len(ancestors) > NODES_WALKED)
    return Upstream([causes[each] for each in order], len(ancestors), unknown)


def upstream_reason(view: GraphView, upstream: Upstream) -> Reason:
    if upstream.causes:
        first, *others = upstream.causes
        findings = [f"the likely first cause is {first.name}, with {first.text}"]
        more = f" and {len(others) - _NAMED:,} more" * (len(others) > _NAMED)
        findings += [f"also faulty: {', '.join(each.name for each in others[:_NAMED])}{more}"] if others else []
    elif upstream.judged:
        findings = [f"no fault is known in the {counted(upstream.judged, 'Dataset')} behind it"]
    else:
        findings = ["nothing is recorded behind it"]
    findings += upstream.unknown + ["only your Catalogs were read"] * (view.graphs is not None)
    return Reason(aspect="upstream", holds=not upstream.causes, text="; ".join(findings))


def _descendants(links: DatasetLinks, starts: list[NamedNode], among: list[NamedNode]) -> set[NamedNode]:
    children = defaultdict[NamedNode, list[NamedNode]](list)
    for child in among:
        for parent in links.neighbours(child, up=True):
            children[parent].append(child)
    return set(closure([child for start in starts for child in children[start]], lambda node: children[node]))
