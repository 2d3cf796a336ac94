"""Chooses what a Dataset's page shows of its versions."""

from contextlib import suppress
from typing import Any

from pyoxigraph import NamedNode

from kg.api.lineage import FAILED
from kg.api.profile import DatasetProfile, Diff
from kg.explore.profile.dataset import list_versions
from kg.explore.profile.origins import Sourced
from kg.explore.profile.versions import diff
from kg.model.errors import NotFound
from kg.rdf.vocabulary import DCAT, KG, PROV
from kg.store.graph.view import GraphView

_VERSIONS = 20


def versions_tab(
    view: GraphView, profile: DatasetProfile, old: str | None, new: str | None, page: int
) -> dict[str, Any]:
    node = NamedNode(profile.iri)
    count = len(view.subjects(PROV.specializationOf, node))
    pages = -(-count // _VERSIONS)
    page = max(min(page, pages), 1)
    versions, is_cut = list_versions(view, node, _VERSIONS, (page - 1) * _VERSIONS)
    newest = profile.iri if page == 1 else versions[0].iri
    compared = diff(view, old, new) if old and new else _since_earlier(view, newest)
    facts = {each.iri: Sourced(view, NamedNode(each.iri)) for each in versions}
    breaking = {
        iri
        for iri, version in facts.items()
        if any(view.describe(link).text(KG.breaking) == "true" for link in version.nodes(KG.versionLink))
    }
    numbers = {iri: (iri, each.origin(KG.semanticVersion)) for iri, each in facts.items() if each[KG.semanticVersion]}
    in_series = (about := Sourced(view, node)).text(KG.semanticVersion)
    if in_series and count == 1:  # as in `kg versions`, a member with one version takes its number in the series
        only = versions[0]
        only.number, numbers[only.iri] = in_series, (node.value, about.origin(KG.semanticVersion))
        if step := _since_earlier(view, only.iri):
            only.changes = list(map(str, step.changes))
            breaking |= {only.iri} if step.breaking else set()
    return {
        "versions": versions,
        "page": page,
        "pages": pages,
        "representations_cut": is_cut,
        "compared": compared,
        "breaking": breaking,
        "current": about.texts(KG.current),
        "failed": {
            iri
            for iri, version in facts.items()
            if any(view.describe(run).text(KG.status) in FAILED for run in version.nodes(PROV.wasGeneratedBy))
        },
        "stable": {iri for iri, version in facts.items() if version.text(KG.stable) == "true"},
        "numbers": numbers,
        "in_series": in_series if count > 1 else None,
        "series": {
            "Earlier": [each.value for each in view.nodes(node, DCAT.previousVersion)],
            "Later": [each.value for each in view.subjects(DCAT.previousVersion, node)],
        },
    }


def _since_earlier(view: GraphView, version: str) -> Diff | None:
    with suppress(NotFound):  # it is the first
        return diff(view, version, None)
    return None
