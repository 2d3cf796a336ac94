"""Judges the columns of a Dataset from what the store holds. It writes nothing, so it also serves to explain."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote
from weakref import WeakKeyDictionary

import msgspec
from pyoxigraph import NamedNode

from kg.infer.measures.domains.definitions import defined
from kg.infer.measures.domains.from_profile import passed_by_profile
from kg.infer.measures.domains.register import ANY, ANY_STATED, Entry, Name, Register, Role
from kg.infer.rejections import is_rejected
from kg.infer.switches import Switches
from kg.model.change import Origin
from kg.model.domains import Domain, Evidence, Fit, ValueTest
from kg.rdf.vocabulary import KG, RDFS, XSD
from kg.services import Store
from kg.store.catalogs.resolver import Homes
from kg.store.graph.precedence import claim_in
from kg.store.graph.view import Description, GraphView
from kg.values.domains.choice import Candidate, Choice, suits
from kg.values.words import words_of

# Columns share these names without sharing a meaning.
_VAGUE = frozenset(
    """id key name code value val type kind label title text data column col field index item number no description
    status category source target group unnamed x y v""".split()  # noqa: SIM905
)
_REGISTERS: WeakKeyDictionary[Store, Register] = WeakKeyDictionary()


def register_of(store: Store) -> Register:
    if store not in _REGISTERS:
        _REGISTERS[store] = Register(store.sidecar)
    return _REGISTERS[store]


def evidence_in(text: str | None) -> Evidence | None:
    try:
        return msgspec.json.decode(text, type=Evidence) if text else None
    except msgspec.DecodeError:
        return None


def name_in_file(column: NamedNode) -> str:
    return unquote(column.value.rpartition("column=")[2])


@dataclass(slots=True)
class Case:
    """One column under judgement."""

    node: NamedNode
    candidate: Candidate
    name: Name
    stated: str | None
    """The Domain that someone gave it."""
    undecided: list[Domain]
    """The Domains that its values have not been tried against, and that its profile does not settle."""
    own: Choice | None = None
    """What its own name and values say."""
    seems_personal: bool = False
    """How a reader of its file judges it, knowing nothing of the store."""


@dataclass(slots=True)
class Hearing:
    dataset: NamedNode
    evidence: Evidence | None
    is_on: bool
    cases: list[Case] = field(default_factory=list)


class Judge:
    """Make one for each step or question: it remembers what it has read."""

    def __init__(self, view: GraphView) -> None:
        self.view = view
        self.chooser = defined(view.store)
        self.register = register_of(view.store)
        self._homes = Homes(view.store.database)
        self._switches = Switches(view)
        self._any_rejected = view.has(None, KG.rejected)
        self._tested = [domain for domain in self.chooser.domains.values() if domain.test != ValueTest()]
        self._keys = {domain.key for domain in self._tested}
        self._known: dict[Name, dict[str, Role]] = {}

    def hear(self, dataset: NamedNode, fresh: Mapping[NamedNode, Description] | None = None) -> Hearing:
        """`fresh` has the names and types of new columns with no stated Domain, which saves reading it back."""
        view, catalog = self.view, self._homes.of(dataset)
        evidence = evidence_in(next((text.value for text in view.values(dataset, KG.domainEvidence)), None))
        hearing = Hearing(dataset, evidence, self._switches.is_on("domains", dataset))
        untried = self._keys.difference(evidence.tests) if evidence else set()
        for node in set(view.nodes(dataset, KG.column)):
            facts = fresh.get(node) if fresh and not untried else None
            case = self._case(node, facts or view.describe(node), catalog, evidence, untried)
            case.stated = None if facts else self.stated_for(node)
            hearing.cases.append(case)
        candidates = [case.candidate for case in hearing.cases]
        chosen = plain = self.chooser.choose(candidates)
        if self._any_rejected:
            chosen = self.chooser.choose(candidates, lambda at, domain: self._allows(hearing.cases[at], domain))
        for case, choice, first in zip(hearing.cases, chosen, plain, strict=True):
            case.own = choice if hearing.is_on else None
            case.seems_personal = bool(first and first.domain.personal)
        return hearing

    def stated_for(self, column: NamedNode) -> str | None:
        for quad in self.view.quads(column, KG.domain):
            claim = claim_in(quad)
            if isinstance(quad.object, NamedNode) and (claim is None or claim.origin != Origin.INFERRED):
                return quad.object.value
        return None

    def entries(self, hearing: Hearing) -> list[Entry]:
        """What the columns tell their namesakes, or await from them."""
        entries = []
        for case in hearing.cases:
            attribute, name, fit = case.node.value, case.name, case.candidate.fit
            if case.stated:
                entries.append(Entry(attribute, case.stated, Role.STATED, name))
            elif case.own and case.own.basis != "name":
                # A weak hint holds for its own table only: `postal_code` is not American everywhere.
                if not _is_vague(name) and case.own.domain.iri not in self.chooser.hinted(case.candidate.name)[1]:
                    entries.append(Entry(attribute, case.own.domain.iri, Role.PROVEN, name))
            elif hearing.is_on:
                awaited = {ANY}
                if fit and fit.sampled:
                    open_ = [*(domain for domain, _ in self.chooser.fitting(fit)), *case.undecided]
                    awaited = {ANY_STATED if domain.name_required else domain.iri for domain in open_}
                entries += [Entry(attribute, domain, Role.AWAITING, name) for domain in awaited]
        return entries

    def verdict(self, hearing: Hearing, case: Case) -> Choice | None:
        """The Domain to infer. Ask only once the register has the entries of this commit."""
        if case.stated or not hearing.is_on:
            return None
        if case.own and case.own.basis != "name":
            return case.own
        return self._from_namesakes(case) or case.own

    def is_in_doubt(self, hearing: Hearing, case: Case) -> bool:
        """Whether reading the file again could give the column another Domain."""
        if case.stated or not hearing.is_on or not case.undecided:
            return False
        named = set(self.known(case.name)).union(*self.chooser.hinted(case.candidate.name))
        return any(not domain.name_required or domain.iri in named for domain in case.undecided)

    def is_personal_domain(self, iri: str | None) -> bool:
        return iri in self.chooser.domains and self.chooser.domains[iri].personal

    def known(self, name: Name) -> dict[str, Role]:
        if name not in self._known:
            self._known[name] = self.register.known(name)
        return self._known[name]

    def _case(
        self, node: NamedNode, facts: Description, catalog: str, evidence: Evidence | None, untried: set[str]
    ) -> Case:
        written = name_in_file(node)
        fit = evidence.columns.get(written) if evidence else None
        label = written if fit else facts.text(RDFS.label) or written
        datatype = (facts.text(KG.datatype) or "").removeprefix(XSD.IRI) or None
        undecided = []
        if fit and fit.sampled and untried:
            fit = Fit(fit.sampled, dict(fit.passed), fit.withheld)
            for domain in self._tested:
                passed = passed_by_profile(domain, fit, datatype, facts) if domain.key in untried else {}
                fit.passed |= passed or {}
                undecided += [domain] if passed is None else []
        name = Name(catalog, "".join(words_of(label)))
        return Case(node, Candidate(label, datatype, fit), name, None, undecided)

    def _from_namesakes(self, case: Case) -> Choice | None:
        if not (known := self.known(case.name)):
            return None
        _, datatype, fit = case.candidate
        domains = [domain for iri in known if (domain := self.chooser.domains.get(iri)) and self._allows(case, domain)]
        if fit and fit.sampled:
            shares = {domain.iri: share for domain, share in self.chooser.fitting(fit)}
            shares |= {domain.iri: 0.75 for domain in domains if domain.test == ValueTest()}
            domains = [d for d in domains if d.iri in shares and (known[d.iri] == Role.STATED or not d.name_required)]
        else:
            domains = [] if _is_vague(case.name) else [domain for domain in domains if suits(domain, datatype)]
            shares = {domain.iri: 0.75 for domain in domains}
        # People's word comes first, and namesakes that disagree say nothing.
        domains = [domain for domain in domains if known[domain.iri] == Role.STATED] or domains
        if len(domains) != 1:
            return None
        iri = domains[0].iri
        return Choice(domains[0], shares[iri] * (0.9 if known[iri] == Role.STATED else 0.8), "namesake")

    def _allows(self, case: Case, domain: Domain) -> bool:
        return not (self._any_rejected and is_rejected(self.view, (case.node, KG.domain, NamedNode(domain.iri))))


def _is_vague(name: Name) -> bool:
    stem = name.words.rstrip("0123456789")
    return not stem or stem in _VAGUE
