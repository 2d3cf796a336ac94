"""Weighs each column of a Dataset against the Domains, from what the store holds. It writes nothing."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec
from pyoxigraph import NamedNode

from kg.index.column_names import ANY, ANY_STATED, ColumnName, ColumnNameIndex, NamedColumn, Role
from kg.infer.measures.domains.definitions import domains_in
from kg.infer.rejections import Switches, is_rejected, personal_mark
from kg.model.domains import Domain, Evidence, Fit, ValueTest
from kg.model.personal import PERSONAL_DATA
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDFS, XSD
from kg.store.graph.view import Description, GraphView
from kg.values.domains.chooser import (
    FLOOR,
    NUMERIC,
    Candidate,
    Choice,
    Chooser,
    best_choice,
    distinctive_count,
    suits,
    sure_choice,
)
from kg.values.domains.fitting import Cell, Fitter, is_range_only, prefix_of, takes_numbers
from kg.values.words import words_of

_MOST_OPTIONS = 4
_UNTRIED_SHARE = 0.75
"""What a namesake's Domain counts for, in the confidence, where no values could be tried."""
# Columns share these names without sharing a meaning.
_VAGUE = frozenset(
    """id key name code value val type kind label title text data column col field index item number no description
    status category source target group unnamed x y v""".split()  # noqa: SIM905
)
_CLIPPED = "…"


@dataclass(slots=True)
class ColumnResult:
    node: NamedNode
    candidate: Candidate
    name: ColumnName
    undecided: list[Domain]
    """The Domains that its values have not been tried against, and that its profile does not settle."""
    options: list[Choice] = field(default_factory=list)
    """What its own name, type and values allow."""
    seems_personal: bool = False
    """As a reader of its file judges it, knowing nothing of the store."""
    suspected: Choice | None = None
    """The personal Domain that it has or may have, unless a person has rejected that."""


@dataclass(slots=True)
class TableResult:
    dataset: NamedNode
    evidence: Evidence | None
    is_on: bool
    columns: list[ColumnResult]


class DomainClassifier:
    """Make one for each step or question: it remembers what it has read."""

    def __init__(self, view: GraphView, chooser: Chooser | None = None) -> None:
        self.view = view
        self.chooser = chooser or domains_in(view)
        self._resolver = view.catalogs()
        self._switches = Switches(view)
        self._any_rejected = view.has(None, KG.rejected)
        self._tested = [domain for domain in self.chooser.domains.values() if domain.test != ValueTest()]
        self._known: dict[ColumnName, dict[str, Role]] = {}

    def classify(self, dataset: NamedNode) -> TableResult:
        evidence, catalog = evidence_of(self.view, dataset), self._resolver.of(dataset)
        untried = [domain for domain in self._tested if domain.key not in evidence.tests] if evidence else []
        nodes = dict.fromkeys(self.view.nodes(dataset, KG.column))
        columns = [self._column(node, catalog, evidence, untried) for node in nodes]
        table = TableResult(dataset, evidence, self._switches.is_on("domains", dataset), columns)
        candidates = [column.candidate for column in columns]
        allowed = plain = self.chooser.options(candidates, FLOOR)
        if self._any_rejected and table.is_on:
            allowed = self.chooser.options(candidates, FLOOR, lambda at, domain: self._allows(columns[at], domain))
        for column, options, suspected in zip(columns, allowed, self.chooser.suspect(candidates, plain), strict=True):
            if options and table.is_on:
                column.options = sorted(options, key=lambda choice: -choice.confidence)[:_MOST_OPTIONS]
            if not suspected and evidence and column.candidate.name in evidence.doubted:
                suspected = Choice(self.chooser.domains[PERSONAL_DATA.value], 0.2, "values", 0)
            if suspected:
                column.seems_personal, column.suspected = True, suspected
                if table.is_on and not self._allows(column, suspected.domain):
                    # Once a person has looked and said no, a mere suspicion of another Domain is not enough.
                    sure = sure_choice(options)
                    column.suspected = sure if sure and sure.domain.personal else None
        return table

    def stated_domain(self, column: NamedNode) -> str | None:
        """Return the Domain that a person, a source or a rule gave a column."""
        given = self.view.unmeasured(column, KG.domain)
        return min(domain.value for domain in given) if given else None

    def own_domain(self, column: ColumnResult) -> Choice | None:
        """Return the best of the candidates that rules have concluded from the column's own evidence."""
        if not (candidates := self._concluded(column, KG.candidateDomain)):
            return None
        measured = [choice for choice in column.options if choice.domain in candidates]
        unmeasured = [domain for domain in candidates if all(choice.domain != domain for choice in measured)]
        return best_choice([*measured, *(Choice(domain, 0.5, "rule") for domain in unmeasured)])

    def named_columns(self, table: TableResult) -> list[NamedColumn]:
        """List what the columns tell others of the same name, or await from them."""
        rows = []
        for column in table.columns:
            name, fit, roles = column.name, column.candidate.fit, {}
            if stated := self.stated_domain(column.node):
                roles = {stated: Role.STATED}
            elif not table.is_on:
                continue
            elif (own := self.own_domain(column)) and own.basis != "name":
                # A weak hint holds for its own table only: `postal_code` is not American everywhere.
                if not _is_vague(name) and own.domain.iri not in self.chooser.hinted(column.candidate.name)[1]:
                    roles = {own.domain.iri: Role.PROVEN}
            elif fit and fit.sampled:
                possible = [*(domain for domain, _ in self.chooser.fitting(fit, FLOOR)), *column.undecided]
                roles = {ANY_STATED if domain.name_required else domain.iri: Role.AWAITING for domain in possible}
            else:
                roles = {ANY: Role.AWAITING}
            rows += [NamedColumn(table.dataset.value, column.node.value, d, int(r), *name) for d, r in roles.items()]
        return rows

    def namesake_options(self, column: ColumnResult, index: ColumnNameIndex) -> list[Choice]:
        """List the Domains of columns of the same name that this one could have, those that were stated first."""
        if not (known := self.known(column.name, index)):
            return []
        _, datatype, fit = column.candidate
        domains = [d for iri in known if (d := self.chooser.domains.get(iri)) and self._allows(column, d)]
        shares: dict[str, float]
        if fit and fit.sampled:
            shares = {domain.iri: share for domain, share in self.chooser.fitting(fit, FLOOR)}
            domains = [d for d in domains if d.iri in shares and (known[d.iri] == Role.STATED or not d.name_required)]
            domains = [d for d in domains if not self._is_ambiguous(column, d) or _stands_out(d, fit)]
        else:
            domains = [] if _is_vague(column.name) else [domain for domain in domains if suits(domain, datatype)]
            domains = [d for d in domains if d.test != ValueTest() and not self._is_ambiguous(column, d)]
            shares = {}
        trust = {Role.STATED: 0.9, Role.PROVEN: 0.8}
        return [
            Choice(d, (shares.get(d.iri) or _UNTRIED_SHARE) * trust[known[d.iri]], "namesake", shares.get(d.iri) or 1)
            for d in sorted(domains, key=lambda domain: (known[domain.iri], domain.iri))[:_MOST_OPTIONS]
        ]

    def namesake_domain(self, column: ColumnResult, options: list[Choice], index: ColumnNameIndex) -> Choice | None:
        """People's word comes first, and namesakes that disagree say nothing."""
        concluded = self._concluded(column, KG.namesakeDomain) if options else []
        options = [choice for choice in options if choice.domain in concluded]
        options = [c for c in options if self.known(column.name, index)[c.domain.iri] == Role.STATED] or options
        return options[0] if len(options) == 1 else None

    def known(self, name: ColumnName, index: ColumnNameIndex) -> dict[str, Role]:
        if name not in self._known:
            self._known[name] = index.known(name)
        return self._known[name]

    def _is_ambiguous(self, column: ColumnResult, domain: Domain) -> bool:
        """Tell whether values could fit a Domain and mean something else, as five digits do under `postal_code`."""
        hinted = self.chooser.hints(column.candidate.name)
        return bool(
            domain.is_loose
            or (domain.companions and domain.test.distinctive)
            or hinted.weak
            or domain.iri in hinted.contrary
        )

    def _concluded(self, column: ColumnResult, predicate: NamedNode) -> list[Domain]:
        if not (nodes := self.view.nodes(column.node, predicate)):
            return []
        domains = (self.chooser.domains.get(node.value) for node in nodes)
        return [domain for domain in domains if domain and self._allows(column, domain)]

    def _column(self, node: NamedNode, catalog: str, evidence: Evidence | None, untried: list[Domain]) -> ColumnResult:
        written = iris.column_name(node) or node.value
        fit = evidence.columns.get(written) if evidence else None
        label = written if fit else self.view.text(node, RDFS.label) or written
        datatype = (self.view.text(node, KG.datatype) or "").removeprefix(XSD.IRI) or None
        undecided = []
        if fit and fit.sampled and untried:
            fit, facts = Fit(fit.sampled, dict(fit.passed), fit.withheld), self.view.describe(node)
            for domain in (domain for domain in untried if self.chooser.is_worth_trying(domain, label)):
                fit.passed |= (passed := passed_by_profile(domain, fit, datatype, facts)) or {}
                undecided += [domain] if passed is None else []
        return ColumnResult(
            node, Candidate(label, datatype, fit), ColumnName(catalog, "".join(words_of(label))), undecided
        )

    def _allows(self, column: ColumnResult, domain: Domain) -> bool:
        if domain.personal and personal_mark(self.view, column.node) is False:
            return False
        return not (self._any_rejected and is_rejected(self.view, (column.node, KG.domain, NamedNode(domain.iri))))


def column_name_rows(view: GraphView, nodes: Collection[NamedNode]) -> list[NamedColumn]:
    classifier = DomainClassifier(view)
    return [row for node in nodes for row in classifier.named_columns(classifier.classify(node))]


def evidence_of(view: GraphView, dataset: NamedNode) -> Evidence | None:
    try:
        return msgspec.json.decode(text, type=Evidence) if (text := view.text(dataset, KG.domainEvidence)) else None
    except msgspec.DecodeError:
        return None


def _stands_out(domain: Domain, fit: Fit) -> bool:
    """Tell whether a column has values that could hardly be of another Domain."""
    test = domain.test
    if test.distinctive or test.detector:
        return distinctive_count(domain, fit) >= max(1, FLOOR * domain.share_needed * fit.sampled * domain.is_loose)
    return not domain.is_loose and bool(test.allowed or test.source or test.check or not takes_numbers(test))


def _is_vague(name: ColumnName) -> bool:
    stem = name.words.rstrip("0123456789")
    return not stem or stem in _VAGUE


def passed_by_profile(domain: Domain, fit: Fit, datatype: str | None, facts: Description) -> dict[str, int] | None:
    """Return what to add to `fit.passed` for a Domain's test, or `None` if only the file can tell."""
    test, low, high = domain.test, facts.text(KG.minimum), facts.text(KG.maximum)
    if datatype in NUMERIC and not takes_numbers(test):
        return {}
    if low is None or high is None:
        return None
    seen = {low, high, *_frequent(facts)}
    if any(value.endswith(_CLIPPED) for value in seen):
        return None
    if len(seen) == facts.integer(KG.distinctCount):
        return _scaled(domain, sorted(seen), fit)
    if datatype in NUMERIC:
        if is_range_only(test) and (ends := _scaled(domain, [low, high], fit)).get(domain.key) == fit.sampled:
            return ends
        with suppress(ValueError):
            below = isinstance(test.minimum, float) and float(high) < test.minimum
            if below or (isinstance(test.maximum, float) and float(low) > test.maximum):
                return {}
        return None
    # Every value lies between the least and the greatest in the order of text, unless it has spaces to trim.
    if low[:1].isspace():
        return None
    if test.allowed and not test.source and not any(low[: len(value)] <= value <= high for value in test.allowed):
        return {}
    prefix = prefix_of(test.pattern or "")
    return None if low[: len(prefix)] <= prefix <= high else {}


def _frequent(facts: Description) -> list[str]:
    try:
        pairs = msgspec.json.decode(facts.text(KG.frequentValues) or "[]", type=list[tuple[str, int]])
    except msgspec.DecodeError:
        return []
    return [value for value, _ in pairs]


def _scaled(domain: Domain, values: list[Cell] | list[str], fit: Fit) -> dict[str, int]:
    found = _fitter(domain).fit([values])[0]
    return {key: count * fit.sampled // found.sampled for key, count in found.passed.items()}


@lru_cache(64)
def _fitter(domain: Domain) -> Fitter:
    return Fitter([domain])
