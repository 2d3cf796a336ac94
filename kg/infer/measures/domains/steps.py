"""The three steps of inference for Domains: write the evidence, pick among the rules' candidates, and withhold."""

from collections.abc import Iterable, Iterator

from pyoxigraph import Literal, NamedNode, Quad

from kg.index.column_names import ColumnNameIndex, Role
from kg.index.indexes import Indexes
from kg.infer.measures.domains.classifier import ColumnResult, DomainClassifier, TableResult
from kg.infer.measures.domains.personal import (
    VALUES,
    copied_domain,
    crawl_hints,
    is_withheld,
    loose_hints,
    own_grounds,
    withhold_loose,
    withhold_table,
)
from kg.infer.measures.links import measured_links
from kg.infer.rejections import is_rejected, personal_mark, reconsidered
from kg.model.change import Change, Claim, DocumentChange, Origin
from kg.model.delta import Delta
from kg.model.domains import ValueTest
from kg.model.personal import GROUNDS, JUDGEMENTS, PERSONAL_DATA
from kg.rdf import iris
from kg.rdf.terms import Statement, decimal, short
from kg.rdf.vocabulary import KG, PROV, RDF, RDFS
from kg.store.graph.view import GraphView
from kg.store.state.crawl_state import CrawlState
from kg.values.domains.chooser import Choice, distinctive_count

_OF_TABLES = (KG.column, KG.domainEvidence, KG.inferenceOff, KG.catalog)
_TRUE = Literal(True)
_PICKED = (KG.domain, KG.domainConfidence)
_ABOUT_DOMAINS = frozenset((*_PICKED, *GROUNDS, KG.personal, KG.candidateDomain, KG.namesakeFit))
"""Most columns have none of these, and so nothing to choose from or to withdraw."""


class DomainSteps:
    """For one commit. Each step hands the tables that it has classified on to the next."""

    def __init__(self, indexes: Indexes, crawls: CrawlState) -> None:
        self._names, self._hints, self._crawls = indexes.column_names, indexes.crawl_hints, crawls
        self._tables: dict[NamedNode, TableResult] = {}
        self._to_choose: set[NamedNode] = set()
        self._to_withhold: set[NamedNode] = set()
        self._withheld_for: set[Statement] = set()

    def measure(self, view: GraphView, delta: Delta) -> Change:
        """Write how well each column fits each Domain that it might have, for the rule `domains`."""
        columns = delta.subjects_with(RDFS.label, KG.datatype, KG.distinctCount, *VALUES)
        columns.update(column for column, predicate, _ in reconsidered(delta) if predicate == KG.domain)
        columns -= {column for _, _, column in delta.added_with(KG.column)}
        datasets, change = _holders(view, columns, delta.subjects_with(*_OF_TABLES))[0], Change()
        for node in _dropped(view, delta):
            had = measured_links(view, node, KG.domainFit, KG.namesakeFit)
            had.update(view.claimed(Origin.MEASURED, node, KG.withheldAs, *_PICKED))
            # Its copies still hold the values.
            had.update(() if view.has(None, KG.copies, node) else view.claimed(Origin.MEASURED, node, *GROUNDS))
            change.replace(Origin.MEASURED, had, set())
        if datasets:
            classifier = DomainClassifier(view)
            self._tables |= {dataset: classifier.classify(dataset) for dataset in datasets}
            self._to_choose |= datasets
        for column in (column for dataset in datasets for column in self._tables[dataset].columns):
            if column.options or view.has(column.node, KG.domainFit):
                had = measured_links(view, column.node, KG.domainFit)
                change.replace(Origin.MEASURED, had, _evidence(column.node, KG.domainFit, column.options))
        return change

    def choose(self, view: GraphView, delta: Delta) -> Change:
        """Give each column the best of its candidates, since a rule cannot say that there is none better."""
        concerned = delta.subjects_with(*JUDGEMENTS, KG.candidateDomain, KG.namesakeDomain)
        (datasets, loose), self._to_choose, change = _holders(view, concerned, self._to_choose), set(), Change()
        if not (datasets or loose):
            return change
        classifier = DomainClassifier(view)
        for node in _columns_among(view, loose):
            had, wanted = set(view.claimed(Origin.MEASURED, node, *GROUNDS)), own_grounds(classifier, node)
            if wanted or not view.has(None, KG.copies, node) or personal_mark(view, node) is False:
                change.replace(Origin.MEASURED, had, wanted)
        rows = [row for dataset in datasets for row in classifier.named_columns(self._table(classifier, dataset))]
        datasets |= self._names.replace(datasets, rows)
        for dataset in datasets:
            table = self._table(classifier, dataset)
            for column in table.columns:
                self._choose(classifier, table, column, change)
        self._to_withhold |= datasets
        return change

    def withhold(self, view: GraphView, delta: Delta) -> Change:
        """Take the values of personal columns out of the graph, and note what the next crawl must be told."""
        for version, _, _ in delta.added_with(KG.qualityMeasure):
            self._to_withhold.update(view.nodes(version, PROV.specializationOf))
        datasets, loose = _holders(view, delta.subjects_with(*JUDGEMENTS), self._to_withhold)
        loose, self._to_withhold, change = _columns_among(view, loose) | _dropped(view, delta), set(), Change()
        if not (datasets or loose):
            return change
        classifier = DomainClassifier(view)
        tables = [self._table(classifier, dataset) for dataset in datasets]
        hints = [hint for table in tables for hint in crawl_hints(classifier, table)]
        hints += [hint for column in loose for hint in loose_hints(classifier, column)]
        self._hints.replace({*datasets, *loose, *(c.node for table in tables for c in table.columns)}, hints)
        for table in tables:
            withhold_table(classifier, self._crawls, table, change)
        for column in loose:
            withhold_loose(classifier, column, change)
        self._keep_concluded(view, [column.node for table in tables for column in table.columns], change)
        if pushed := [Quad(*claim.statement) for claim in change.remove if claim.origin == Origin.PUSHED]:
            change.document = DocumentChange("", [], deleted=pushed)
        return change

    def _keep_concluded(self, view: GraphView, columns: list[NamedNode], change: Change) -> None:
        """A rule may call a column personal by its values. Withholding them must not undo that conclusion."""
        for column in columns if view.has(None, KG.withheldAs) else ():
            change.remove += [] if is_withheld(view, column) else view.claims(column, KG.withheldAs)
        undone = {fact for fact in self._withheld_for if not view.has(*fact)}
        change.add += [Claim(Origin.MEASURED, (column, KG.withheldAs, domain)) for column, _, domain in undone]
        for column in {claim.statement[0] for claim in change.remove if claim.statement[1] in VALUES}:
            self._withheld_for.update(view.claimed(Origin.INFERRED, column, KG.domain))

    def _table(self, classifier: DomainClassifier, dataset: NamedNode) -> TableResult:
        if dataset not in self._tables:
            self._tables[dataset] = classifier.classify(dataset)
        return self._tables[dataset]

    def _choose(self, classifier: DomainClassifier, table: TableResult, column: ColumnResult, change: Change) -> None:
        view, node = classifier.view, column.node
        if not (column.suspected or view.has_any(node, _ABOUT_DOMAINS) or classifier.known(column.name, self._names)):
            return
        is_open = table.is_on and not classifier.stated_domain(node)
        own = classifier.own_domain(column) if is_open else None
        options = (
            classifier.namesake_options(column, self._names) if is_open and (not own or own.basis == "name") else []
        )
        if options or view.has(node, KG.namesakeFit):
            had, wanted = measured_links(view, node, KG.namesakeFit), _evidence(node, KG.namesakeFit, options)
            change.replace(Origin.MEASURED, had, wanted)
            if any(not is_rejected(view, fact) for fact in wanted - had):
                self._to_choose.add(table.dataset)  # once the rules have seen the new evidence
                return
        picked = set[Statement]()
        if choice := classifier.namesake_domain(column, options, self._names) or own:
            confidence = decimal(round(min(choice.confidence, 0.99), 2))
            picked = {(node, KG.domain, NamedNode(choice.domain.iri)), (node, KG.domainConfidence, confidence)}
        if not (choice and choice.domain.personal) and not classifier.stated_domain(node):
            # With no confidence, since nothing of the column itself was measured.
            copied = copied_domain(classifier, column) if table.is_on else None
            if domain := PERSONAL_DATA if personal_mark(view, node) else copied:
                picked = {(node, KG.domain, domain)}
        grounds = own_grounds(classifier, node, choice, column.suspected)
        if grounds or view.has_any(node, GROUNDS):
            change.replace(Origin.MEASURED, set(view.claimed(Origin.MEASURED, node, *GROUNDS)), grounds)
        if picked or view.has(node, KG.domainConfidence) or view.has(node, KG.domain):
            change.replace(Origin.MEASURED, set(view.claimed(Origin.MEASURED, node, *_PICKED)), picked)


def _evidence(column: NamedNode, predicate: NamedNode, options: list[Choice]) -> set[Statement]:
    evidence = set[Statement]()
    for choice in options:
        domain, share = NamedNode(choice.domain.iri), decimal(choice.share)
        fit = iris.fit(column, "domain" if predicate == KG.domainFit else "namesake", domain)
        evidence |= {(column, predicate, fit), (fit, KG.target, domain)}
        if choice.basis == "values":
            evidence.add((fit, KG.distinctiveShare, share))
        elif not any(fact[:2] == (fit, KG.share) for fact in evidence):
            evidence.add((fit, KG.share, share))
            evidence |= {(fit, KG.hinted, _TRUE)} if predicate == KG.domainFit else set()
    return evidence


def _holders(
    view: GraphView, columns: Iterable[NamedNode], known: set[NamedNode]
) -> tuple[set[NamedNode], set[NamedNode]]:
    """Add the Datasets of some columns to those known. Also returns the nodes that are no column of any."""
    datasets, loose = set(known), set()
    for column in columns:
        owner = iris.owner_of(column)
        if owner not in datasets or not (owner == column or view.has(owner, KG.column, column)):
            holders = view.subjects(KG.column, column)
            datasets.update(holders)
            loose |= set() if holders else {column}
    return datasets, loose


def _columns_among(view: GraphView, nodes: set[NamedNode]) -> set[NamedNode]:
    """Leave out the Domains, of which `kg:personal` is said too."""
    return {node for node in nodes if not view.has(node, RDF.type, KG.Domain)}


def _dropped(view: GraphView, delta: Delta) -> set[NamedNode]:
    columns = {value for _, _, value in delta.removed_with(KG.column) if isinstance(value, NamedNode)}
    return {column for column in columns if not view.has(None, KG.column, column)}


def domain_evidence(
    classifier: DomainClassifier, index: ColumnNameIndex, node: NamedNode
) -> tuple[Statement, list[str]] | None:
    """Return the candidate that a column's measured Domain was picked from, and what was measured of it."""
    for table in map(classifier.classify, classifier.view.subjects(KG.column, node)):
        column = next(column for column in table.columns if column.node == node)
        if choice := chosen(classifier, index, column):
            predicate = KG.namesakeDomain if choice.basis == "namesake" else KG.candidateDomain
            lines = [
                *measured_lines(classifier, index, column, choice),
                f"confidence {min(choice.confidence, 0.99):.2f}",
            ]
            return (node, predicate, NamedNode(choice.domain.iri)), lines
    return None


def chosen(classifier: DomainClassifier, index: ColumnNameIndex, column: ColumnResult) -> Choice | None:
    choice = classifier.own_domain(column)
    if choice and choice.basis != "name":
        return choice
    return classifier.namesake_domain(column, classifier.namesake_options(column, index), index) or choice


def measured_lines(
    classifier: DomainClassifier, index: ColumnNameIndex, column: ColumnResult, choice: Choice
) -> Iterator[str]:
    (name, datatype, fit), domain = column.candidate, choice.domain
    if choice.basis == "datatype":
        yield f"its datatype is xsd:{datatype}"
    elif fit and fit.sampled and domain.key in fit.passed:
        counts = f"{fit.passed[domain.key]} of {fit.sampled} sampled distinct values"
        yield f"{counts} fit {short(domain.iri)}, by its {_conditions(domain.test)}"
        if domain.test.detector and 0 < (telling := distinctive_count(domain, fit)) < fit.passed[domain.key]:
            yield f"{telling} of those are distinctive"
    if choice.basis in ("name", "values and name"):
        yield f'its name "{name}" hints at {short(domain.iri)}'
    if choice.basis == "namesake":
        role = classifier.known(column.name, index)[domain.iri]
        how = "as someone stated" if role == Role.STATED else "by its values"
        yield f"<{index.example(column.name, role, domain.iri)}> has {short(domain.iri)}, {how}"


def _conditions(test: ValueTest) -> str:
    conditions = {
        "pattern": test.pattern,
        "list of values": test.allowed or test.source,
        "range": (test.minimum, test.maximum) != (None, None),
        f"check ({test.check})": test.check,
        "detector": test.detector,
    }
    return " and ".join(name for name, given in conditions.items() if given)
