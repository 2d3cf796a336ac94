"""Keeps the values of personal columns out of the store. No rule can make a column less personal."""

from collections.abc import Collection, Iterator

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.api.crawling import FileReport
from kg.index.column_names import NOT_PERSONAL, PERSONAL, REREAD, CrawlHint
from kg.infer.measures.domains.classifier import ColumnResult, DomainClassifier, TableResult, evidence_of
from kg.infer.measures.domains.definitions import domains_in
from kg.model.change import Change, Claim, Origin
from kg.model.domains import Evidence, Fit
from kg.model.graphs import is_stated
from kg.model.preview import Preview
from kg.rdf import iris
from kg.rdf.vocabulary import KG, PROV
from kg.store.graph.view import GraphView
from kg.store.state.crawl_state import CrawlState
from kg.values.domains.chooser import Chooser

VALUES = (KG.minimum, KG.maximum, KG.frequentValues)


def is_withheld(view: GraphView, column: NamedNode) -> bool:
    """Tell whether the values of a column must stay out of indexes. They need not where `personal_values` is set."""
    evidence = evidence_of(view, iris.owner_of(column))
    return not (evidence and evidence.keep_personal) and bool(_by_domain(view, domains_in(view), column))


def withhold_table(classifier: DomainClassifier, crawls: CrawlState, table: TableResult, change: Change) -> None:
    evidence = table.evidence
    if evidence and evidence.keep_personal:
        return
    personal = [column for column in table.columns if _is_personal(classifier, column)]
    _withhold(classifier.view, table.dataset, [column.node for column in personal], change)
    stored = [_name(each.node) for each in personal if not (each.candidate.fit and each.candidate.fit.withheld)]
    if evidence and stored:
        _note_withheld(classifier.view, crawls, table.dataset, evidence, stored, change)


def withhold_loose(classifier: DomainClassifier, column: NamedNode, change: Change) -> None:
    """A column outside every current schema has no measured Domain, but a stated one still makes it personal."""
    if is_withheld(classifier.view, column):
        _withhold(classifier.view, iris.owner_of(column), [column], change)


def crawl_hints(classifier: DomainClassifier, table: TableResult) -> Iterator[CrawlHint]:
    """List the columns that a reader would misjudge, and those that reading again could give another Domain."""
    for column in table.columns:
        personal, fit, hints = _is_personal(classifier, column), column.candidate.fit, set()
        if personal != column.seems_personal:
            hints.add(PERSONAL if personal else NOT_PERSONAL)
        if fit and fit.withheld and not personal:
            hints.add(REREAD)
        if column.undecided and table.is_on and not classifier.stated_domain(column.node):
            hinted = frozenset().union(*classifier.chooser.hinted(column.candidate.name))
            hints |= {d.iri if d.name_required and d.iri not in hinted else REREAD for d in column.undecided}
        yield from (CrawlHint(table.dataset.value, column.node.value, hint, *column.name) for hint in hints)


def loose_hints(classifier: DomainClassifier, column: NamedNode) -> list[CrawlHint]:
    personal = _by_domain(classifier.view, classifier.chooser, column)
    return [] if personal is None else [CrawlHint(column.value, column.value, PERSONAL if personal else NOT_PERSONAL)]


def crawl_hint_rows(view: GraphView, nodes: Collection[NamedNode]) -> Iterator[CrawlHint]:
    classifier = DomainClassifier(view)
    for node in nodes:
        yield from crawl_hints(classifier, classifier.classify(node))
        if view.has(node, KG.domain) and not view.has(None, KG.column, node):
            yield from loose_hints(classifier, node)


def _is_personal(classifier: DomainClassifier, column: ColumnResult) -> bool:
    personal = _by_domain(classifier.view, classifier.chooser, column.node)
    return column.is_personal_by_test if personal is None else personal


def _by_domain(view: GraphView, chooser: Chooser, column: NamedNode) -> bool | None:
    """Any personal Domain makes a column personal, but only a stated one can clear it. Otherwise this is `None`."""
    if not (quads := view.quads(column, KG.domain)):
        return None
    domains = (chooser.domains.get(node.value) for node in view.nodes(column, KG.domain))
    return any(domain and domain.personal for domain in domains) or (False if any(map(is_stated, quads)) else None)


def _name(column: NamedNode) -> str:
    return iris.column_name(column) or column.value


def _withhold(view: GraphView, dataset: NamedNode, columns: list[NamedNode], change: Change) -> None:
    """Withdraw the values of some columns, and of their copies in every superseded version and preview."""
    every = set(view.subjects(PROV.specializationOf, dataset)) if columns else set()
    for version in every:
        _redact_preview(view, version, set(map(_name, columns)), change)
    versions = every.difference(view.nodes(dataset, KG.current))
    for column in (*columns, *(iris.column(version, _name(column)) for version in versions for column in columns)):
        change.remove += view.claims(column, *VALUES)


def _note_withheld(
    view: GraphView, crawls: CrawlState, dataset: NamedNode, evidence: Evidence, names: Collection[str], change: Change
) -> None:
    """For values that a crawl did store: clear its part readings, and record that only a new reading has them."""

    def clear(part: FileReport) -> None:
        for table in part.reading.tables:
            for column in table.columns:
                if column.name in names:
                    column.withhold()
            if table.evidence:
                _mark(table.evidence, names)

    crawls.amend_parts(dataset.value, clear)
    _mark(evidence, names)
    after = (dataset, KG.domainEvidence, Literal(msgspec.json.encode(evidence).decode()))
    change.replace(Origin.EXTRACTED, set(view.claimed(Origin.EXTRACTED, dataset, KG.domainEvidence)), {after})


def _redact_preview(view: GraphView, version: NamedNode, names: set[str], change: Change) -> None:
    for claim in view.claims(version, KG.preview):
        preview = Preview.parse(claim.statement[2].value)
        if preview is None or preview.without(names) == preview:
            continue
        # This Change may already have taken other columns out.
        if claim in change.remove:
            redacted = [c for c in change.add if c.origin == claim.origin and c.statement[:2] == (version, KG.preview)]
            change.add = [each for each in change.add if each not in redacted]
            preview = next((Preview.parse(each.statement[2].value) for each in redacted), None)
        change.remove.append(claim)
        if preview and (text := preview.without(names).text()):
            change.add.append(Claim(claim.origin, (version, KG.preview, Literal(text))))


def _mark(evidence: Evidence, names: Collection[str]) -> None:
    for name in names:
        evidence.columns.setdefault(name, Fit()).withheld = True
