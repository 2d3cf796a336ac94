"""The step of inference: find what a Delta puts in question, judge it, and say what must change."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, lru_cache
from hashlib import blake2b
from itertools import chain
from operator import itemgetter

import msgspec
from pyoxigraph import Literal, NamedNode

from kg.infer.measures.domains.definitions import defined
from kg.infer.measures.domains.judge import Hearing, Judge, evidence_in, name_in_file, register_of
from kg.infer.measures.domains.personal import VALUES, note_withheld, withhold
from kg.model.change import Change, Claim, Delta, Origin
from kg.rdf import iris
from kg.rdf.vocabulary import KG, RDF, RDFS, XSD
from kg.store.graph.precedence import statement_in
from kg.store.graph.view import Description, GraphView
from kg.values.domains.choice import Choice, Chooser

_OF_DATASETS = frozenset((KG.column, KG.domainEvidence, KG.inferenceOff, KG.catalog))
_NAMING = frozenset((RDFS.label, KG.datatype))


@dataclass
class _Agenda:
    datasets: set[NamedNode] = field(default_factory=set)
    loose: set[NamedNode] = field(default_factory=set)
    """Columns that no Dataset has, or has yet."""
    fresh: dict[NamedNode, Description] = field(default_factory=dict)
    """New columns with their names and types. They have no Domain yet, stated or inferred."""
    touches_domain: bool = False

    def add_column(self, view: GraphView, column: NamedNode, *, or_loose: bool) -> None:
        if owners := view.subjects(KG.column, column):
            self.datasets.update(owners)
        elif or_loose:
            self.loose.add(column)


def infer_domains(view: GraphView, delta: Delta) -> Change:
    number = view.store.journal.last_commit
    agenda = _agenda(view, delta)
    _add_all_if_redefined(view, agenda, number)
    change = Change()
    if not (agenda.datasets or agenda.loose):
        return change
    judge = Judge(view)
    for attribute in judge.register.ruled(column.value for column in agenda.fresh):
        del agenda.fresh[NamedNode(attribute)]
    hearings = {dataset: judge.hear(dataset, agenda.fresh) for dataset in agenda.datasets}
    old = agenda.loose | {case.node for each in hearings.values() for case in each.cases} - agenda.fresh.keys()
    entries = [entry for hearing in hearings.values() for entry in judge.entries(hearing)]
    heard = {entry.attribute for entry in entries}
    for attribute in judge.register.enter((column.value for column in old), entries, number) - heard:
        for dataset in set(view.subjects(KG.column, NamedNode(attribute))) - hearings.keys():
            hearings[dataset] = judge.hear(dataset)
    rulings = {column.value: _release(judge, column, change) for column in agenda.loose}
    doubts = {dataset.value: _conclude(judge, each, agenda, change, rulings) for dataset, each in hearings.items()}
    judge.register.settle(rulings, doubts)
    return change


def _agenda(view: GraphView, delta: Delta) -> _Agenda:
    agenda, domains = _Agenda(), set(map(NamedNode, defined(view.store).domains))
    columns: dict[NamedNode, Description] = defaultdict(lambda: Description(list))
    for subject, predicate, value in delta.changed_with(*_NAMING, KG.domain):
        columns[subject][predicate].append(value)
    for subject in {subject for subject, _, _ in delta.changed_with(*VALUES, KG.rejected)} - columns.keys():
        columns[subject] = Description(list)
    agenda.datasets.update(subject for subject, _, _ in delta.changed_with(*_OF_DATASETS))
    kinds = {value for _, _, value in delta.changed_with(RDF.type)}
    subjects = map(itemgetter(0), chain(delta.added, delta.removed))
    agenda.touches_domain = KG.Domain in kinds or not domains.isdisjoint(subjects)
    typed = {subject for subject, _, value in delta.added_with(RDF.type) if value == KG.Attribute}
    linked, dropped = (
        {value for _, _, value in statements if isinstance(value, NamedNode)}
        for statements in (delta.added_with(KG.column), delta.removed_with(KG.column))
    )
    altered = {subject for subject, _, _ in delta.removed}
    for column, facts in columns.items():
        if column in linked and column in typed and column not in altered and KG.domain not in facts:
            if facts.keys() >= _NAMING:
                agenda.fresh[column] = facts
        elif column not in linked and column not in agenda.datasets:
            agenda.add_column(view, column, or_loose=KG.domain in facts)
    for column in dropped:
        agenda.add_column(view, column, or_loose=True)
    return agenda


def _add_all_if_redefined(view: GraphView, agenda: _Agenda, number: int) -> None:
    if register_of(view.store).is_redefined(_digest(defined(view.store, afresh=agenda.touches_domain)), number):
        agenda.datasets.update(statement_in(quad)[0] for quad in view.quads(None, KG.column))
        for quad in view.quads(None, KG.domain):
            agenda.fresh.pop(column := statement_in(quad)[0], None)
            agenda.add_column(view, column, or_loose=True)


@lru_cache(1)
def _digest(chooser: Chooser) -> str:
    return blake2b(msgspec.msgpack.encode(list(chooser.domains.values()))).hexdigest()


def _conclude(judge: Judge, hearing: Hearing, agenda: _Agenda, change: Change, rulings: dict[str, bool | None]) -> bool:
    """Make a Dataset's claims and withhold its personal values. Returns whether it must be read again."""
    view, evidence, doubt = judge.view, hearing.evidence, False
    personal, stored = [], []
    for case in hearing.cases:
        choice, fit, is_new = judge.verdict(hearing, case), case.candidate.fit, case.node in agenda.fresh
        wanted = _claims(case.node, choice)
        had = set() if is_new else _inferred(view, case.node)
        change.add += wanted - had
        change.remove += had - wanted
        if case.stated:
            is_personal = judge.is_personal_domain(case.stated)
        else:
            # Switching inference off is no reason to store personal values.
            is_personal = bool(choice and choice.domain.personal) if hearing.is_on else case.seems_personal
        if is_personal != case.seems_personal or case.stated or not is_new:
            rulings[case.node.value] = is_personal if is_personal != case.seems_personal else None
        withheld = bool(fit and fit.withheld)
        doubt = doubt or (withheld and not is_personal) or judge.is_in_doubt(hearing, case)
        if is_personal and not (evidence and evidence.keep_personal):
            personal.append(case.node)
            stored += [] if withheld else [name_in_file(case.node)]
    if personal:
        withhold(view, hearing.dataset, personal, change)
    if evidence and stored:
        note_withheld(view, hearing.dataset, evidence, stored, change)
    return doubt


def _release(judge: Judge, column: NamedNode, change: Change) -> bool | None:
    """A column outside every current schema has no inferred Domain, but a stated one still makes it personal."""
    view, dataset = judge.view, iris.owner_of(column)
    change.remove += _inferred(view, column)
    if (stated := judge.stated_for(column)) is None:
        return None
    evidence = evidence_in(view.describe(dataset).text(KG.domainEvidence))
    if (personal := judge.is_personal_domain(stated)) and not (evidence and evidence.keep_personal):
        withhold(view, dataset, [column], change)
    return personal


def _claims(column: NamedNode, choice: Choice | None) -> set[Claim]:
    if choice is None:
        return set()
    return {
        Claim(Origin.INFERRED, (column, KG.domain, NamedNode(choice.domain.iri))),
        Claim(Origin.INFERRED, (column, KG.domainConfidence, _decimal(round(min(choice.confidence, 0.99), 2)))),
    }


@cache
def _decimal(number: float) -> Literal:
    return Literal(f"{number:g}", datatype=XSD.decimal)


def _inferred(view: GraphView, column: NamedNode) -> set[Claim]:
    own = (KG.domain, KG.domainConfidence)
    return {claim for claim in view.claims(column) if claim.origin == Origin.INFERRED and claim.statement[1] in own}
