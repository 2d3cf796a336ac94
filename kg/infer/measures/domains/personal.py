"""Keeps the values of personal columns out of the store. No rule can make a column less personal."""

from collections.abc import Collection, Iterator

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.index.column_names import NOT_PERSONAL, PERSONAL, REREAD, CrawlHint
from kg.infer.measures.domains.classifier import ColumnResult, DomainClassifier, TableResult, evidence_of
from kg.infer.rejections import personal_mark
from kg.model.caller import Caller
from kg.model.change import Change, Claim, Origin
from kg.model.delta import Delta
from kg.model.domains import Evidence, Fit, ValueTest
from kg.model.errors import WouldPublish
from kg.model.graphs import is_stated
from kg.model.parts import decode_records, encode_records, without_values
from kg.model.personal import GROUNDS, JUDGEMENTS, PERSONAL_DATA
from kg.model.preview import Preview
from kg.model.reading import Reading
from kg.rdf import iris
from kg.rdf.locations import decoded
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import DCT, KG, PROV, RDFS
from kg.store.graph.view import GraphView
from kg.store.state.crawl_state import CrawlState
from kg.values.closure import closure
from kg.values.domains.chooser import Choice
from kg.values.secrets import MASK

VALUES = (KG.minimum, KG.maximum, KG.frequentValues)
_NAMED = 5
_TELLING = (*GROUNDS, KG.domain, KG.personal)


def is_withheld(view: GraphView, column: NamedNode) -> bool:
    """Tell whether the values of a column must stay out of indexes. They need not where `personal_values` is set."""
    if not view.has_any(column, GROUNDS):
        return False
    evidence = evidence_of(view, iris.owner_of(column))
    return not (evidence and evidence.keep_personal)


def own_grounds(
    classifier: DomainClassifier, column: NamedNode, choice: Choice | None = None, suspected: Choice | None = None
) -> set[Statement]:
    """Say which personal Domain a column has, or is suspected of, whatever it is copied from."""
    domains = _given_domains(classifier, column)
    if not domains and choice and choice.domain.personal:
        domains = [NamedNode(choice.domain.iri)]
    if domains or personal_mark(classifier.view, column):
        return {(column, KG.personalAs, domain) for domain in domains or [PERSONAL_DATA]}
    if suspected and not _is_cleared(classifier.view, column):
        return {(column, KG.suspectedAs, NamedNode(suspected.domain.iri))}
    return set()


def copied_domain(classifier: DomainClassifier, column: ColumnResult) -> NamedNode | None:
    """Return the Domain of a column that is personal only as a copy. Its source's holds if its values still fit."""
    given = classifier.view.unmeasured(column.node, KG.personalAs)
    domain = classifier.chooser.domains.get(given[0].value) if len(given) == 1 else None
    fit = column.candidate.fit
    if domain and (not fit or not fit.sampled or domain.test == ValueTest() or fit.passed.get(domain.key)):
        return NamedNode(domain.iri)
    return PERSONAL_DATA if given else None


def refuse_publishing(view: GraphView, delta: Delta, caller: Caller) -> None:
    """Raise if a write clears columns whose values a crawl has withheld, since the next one would store them."""
    cleared = [
        (dataset, column)
        for column in {subject for subject, _, _ in delta.removed_with(*GROUNDS)}
        if not view.has_any(column, GROUNDS)
        for dataset in view.subjects(KG.column, column)
        if (evidence := evidence_of(view, dataset)) and not evidence.keep_personal
    ]
    if not cleared:
        return
    resolver = view.catalogs()
    names = sorted(column_title(view, each) for _, each in cleared if resolver.is_open(caller, resolver.of(each)))
    listed = [*names[:_NAMED], *([f"{len(names) - _NAMED:,} more"] if names[_NAMED:] else [])]
    listed += ["copies that you may not read"] if len(names) < len(cleared) else []
    raise WouldPublish(
        f"this would publish withheld values: the next crawl would show those of {', '.join(listed)} to every reader",
        "Nothing was changed. To confirm, add --publish; in Python publish=True, and in a URL publish=true.",
    )


def column_title(view: GraphView, column: NamedNode) -> str:
    """Name a column for people, with its Dataset."""
    dataset = next(iter(view.subjects(KG.column, column)), iris.owner_of(column))
    name = view.text(column, RDFS.label) or _name(column)
    return f"{name} in {view.text(dataset, KG.path) or view.label(dataset)}"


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
    """A column outside every current schema has no measured Domain, but a person or a rule can make it personal."""
    if is_withheld(classifier.view, column):
        _withhold(classifier.view, iris.owner_of(column), [column], change)


def crawl_hints(classifier: DomainClassifier, table: TableResult) -> Iterator[CrawlHint]:
    """List the columns that a reader would misjudge, and those that reading again could give another Domain."""
    for column in table.columns:
        personal, fit, hints = _is_personal(classifier, column), column.candidate.fit, set()
        if personal != column.seems_personal or personal_mark(classifier.view, column.node) is not None:
            hints.add(PERSONAL if personal else NOT_PERSONAL)
        if fit and fit.withheld and not personal:
            hints.add(REREAD)
        if column.undecided and table.is_on and not classifier.stated_domain(column.node):
            hinted = frozenset().union(*classifier.chooser.hinted(column.candidate.name))
            hints |= {d.iri if d.name_required and d.iri not in hinted else REREAD for d in column.undecided}
        yield from (CrawlHint(table.dataset.value, column.node.value, hint, *column.name) for hint in hints)


def loose_hints(classifier: DomainClassifier, column: NamedNode) -> list[CrawlHint]:
    personal = classifier.view.has_any(column, GROUNDS)
    if not personal and not _is_cleared(classifier.view, column):
        return []
    return [CrawlHint(column.value, column.value, PERSONAL if personal else NOT_PERSONAL)]


def crawl_hint_rows(view: GraphView, nodes: Collection[NamedNode]) -> Iterator[CrawlHint]:
    classifier = DomainClassifier(view)
    for node in nodes:
        yield from crawl_hints(classifier, classifier.classify(node))
        if view.has_any(node, JUDGEMENTS) and not view.has(None, KG.column, node):
            yield from loose_hints(classifier, node)


def _is_personal(classifier: DomainClassifier, column: ColumnResult) -> bool:
    view, node = classifier.view, column.node
    if not (column.suspected or view.has_any(node, _TELLING)):
        return False
    return view.has_any(node, GROUNDS) or bool(own_grounds(classifier, node, None, column.suspected))


def _given_domains(classifier: DomainClassifier, column: NamedNode) -> list[NamedNode]:
    """Return the personal Domains that a person, a source or a rule gave a column."""
    domains = map(
        classifier.chooser.domains.get, (node.value for node in classifier.view.unmeasured(column, KG.domain))
    )
    return [NamedNode(domain.iri) for domain in domains if domain and domain.personal]


def _is_cleared(view: GraphView, column: NamedNode) -> bool:
    """Tell whether a mark or a stated Domain overrules the evidence. A rule's Domain does not."""
    return personal_mark(view, column) is False or any(map(is_stated, view.quads(column, KG.domain)))


def _name(column: NamedNode) -> str:
    return iris.column_name(column) or column.value


def _withhold(view: GraphView, dataset: NamedNode, columns: list[NamedNode], change: Change) -> None:
    """Withdraw the values of some columns, and of their copies in every superseded version, preview and partition."""
    if not columns:
        return
    places = closure([dataset], lambda place: view.nodes(place, DCT.replaces))
    every = {version for place in places for version in view.subjects(PROV.specializationOf, place)}
    for place in places:
        _redact_partitions(view, place, set(map(_name, columns)), change)
    for version in every:
        _redact_preview(view, version, set(map(_name, columns)), change)
        _redact_metrics(view, version, {_name(column).casefold() for column in columns}, change)
    versions = every.difference(view.nodes(dataset, KG.current))
    for column in (*columns, *(iris.column(version, _name(column)) for version in versions for column in columns)):
        change.remove += view.claims(column, *VALUES)


def _note_withheld(
    view: GraphView, crawls: CrawlState, dataset: NamedNode, evidence: Evidence, names: Collection[str], change: Change
) -> None:
    """For values that a crawl did store: clear what is kept of its parts, and note that they must be read again."""
    folded = {name.casefold() for name in names}

    def clear(reading: Reading) -> None:
        for table in reading.tables:
            for column in (cleared := [column for column in table.columns if column.name.casefold() in folded]):
                column.withhold()
            if table.evidence:
                _mark(table.evidence, [column.name for column in cleared])

    crawls.parts.amend(dataset.value, clear, lambda records: without_values(records, names))
    for unit in view.subjects(KG.partOf, dataset):
        had = set(view.claimed(Origin.EXTRACTED, unit, KG.columnSummary))
        texts = (encode_records(without_values(decode_records(text.value), names)) for _, _, text in had)
        change.replace(Origin.EXTRACTED, had, {(unit, KG.columnSummary, Literal(text)) for text in texts if text})
    _mark(evidence, names)
    after = (dataset, KG.domainEvidence, Literal(msgspec.json.encode(evidence).decode()))
    change.replace(Origin.EXTRACTED, set(view.claimed(Origin.EXTRACTED, dataset, KG.domainEvidence)), {after})


def _redact_metrics(view: GraphView, version: NamedNode, names: set[str], change: Change) -> None:
    """Withdraw the extremes that a run has reported, under keys such as `salary: max`."""
    for claim in view.claims(version, KG.qualityMeasure):
        if isinstance(facet := claim.statement[2], NamedNode):
            column, _, metric = (view.text(facet, KG.key) or "").rpartition(": ")
            if column.casefold() in names and metric in ("min", "max", "quantiles"):
                change.remove += [claim, *view.claims(facet)]


def _redact_preview(view: GraphView, version: NamedNode, names: set[str], change: Change) -> None:
    for claim in view.claims(version, KG.preview):
        preview = Preview.parse(claim.statement[2].value)
        if preview is None or names.isdisjoint((*preview.columns, *preview.histograms, *preview.spreads)):
            continue
        # This Change may already have taken other columns out.
        if claim in change.remove:
            redacted = [c for c in change.add if c.origin == claim.origin and c.statement[:2] == (version, KG.preview)]
            change.add = [each for each in change.add if each not in redacted]
            preview = next((Preview.parse(each.statement[2].value) for each in redacted), None)
        change.remove.append(claim)
        if preview and (text := preview.without(names).text()):
            change.add.append(Claim(claim.origin, (version, KG.preview, Literal(text))))


def _redact_partitions(view: GraphView, dataset: NamedNode, names: set[str], change: Change) -> None:
    keys = names.intersection(key.value for key in view.values(dataset, KG.partitionKey))
    for unit in view.subjects(KG.partOf, dataset) if keys else ():
        for facet in (iris.within(unit, "facet", key) for key in keys):
            had = set(view.claimed(Origin.EXTRACTED, facet, KG.value))
            change.replace(Origin.EXTRACTED, had, {(facet, KG.value, Literal(MASK))} if had else set())
        for old in view.claimed(Origin.EXTRACTED, unit, RDFS.label):
            pairs = (segment.partition("=") for segment in old[2].value.split("/"))
            label = "/".join(
                key + sign + (MASK if value and decoded(key) in keys else value) for key, sign, value in pairs
            )
            change.replace(Origin.EXTRACTED, {old}, {(unit, RDFS.label, Literal(label))})


def _mark(evidence: Evidence, names: Collection[str]) -> None:
    for name in names:
        evidence.columns.setdefault(name, Fit()).withheld = True
