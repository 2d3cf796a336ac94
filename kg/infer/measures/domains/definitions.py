"""Reads the Domains that a store defines from its graph."""

import math
from contextlib import suppress
from datetime import date
from functools import lru_cache
from itertools import chain

from msgspec.structs import replace
from pyoxigraph import Literal, NamedNode, Quad

from kg.model.change import Change
from kg.model.delta import Delta
from kg.model.domains import SHARE_ALONE, Domain, ValueTest
from kg.model.errors import BadInput
from kg.model.graphs import ONTOLOGY, is_stated
from kg.rdf import iris
from kg.rdf.terms import Statement, Term, short, statement_in
from kg.rdf.vocabulary import KG, RDF, SKOS, XSD
from kg.store.graph.records import decode_record, record_text
from kg.store.graph.view import Description, GraphView
from kg.values.checksums import passes
from kg.values.domains.chooser import Chooser
from kg.values.domains.fitting import is_range_only, matches_in_linear_time
from kg.values.domains.sources import DETECTORS, SOURCES

_LONGEST_PATTERN = 2000
_IN_FORCE = iris.named("system", "domains")
_DEFINING = (
    *(KG.pattern, KG.distinctivePattern, KG.allowedValue, KG.valueSource, KG.checkDigits, KG.minimum, KG.maximum),
    *(KG.datatype, KG.datatypeHint),
    *(KG.nameHint, KG.weakNameHint, KG.companion, KG.nameRequired, KG.valuesNeeded, KG.personal),
    *(KG.detector, KG.contraryHint, KG.shareNeeded, SKOS.broader),
)


def domains_in(view: GraphView) -> Chooser:
    """Return the Domains in force. They are a record, which only a view of all graphs can read."""
    return _decoded(text) if (text := record_text(view, _IN_FORCE)) else Chooser(_read_all(view))


def read_definitions(view: GraphView, delta: Delta) -> Change:
    """Record the Domains after a change to one, and have every table looked at again. A faulty one raises BadInput."""
    typed = delta.typed(KG.Domain)
    if not (described := typed | delta.subjects_with(*_DEFINING)):
        return Change()
    known = domains_in(view).domains if record_text(view, _IN_FORCE) else {}
    if not (touched := typed | described.intersection(map(NamedNode, known))):
        return Change()
    for node in touched & {subject for subject, _, _ in delta.added_with(RDF.type, *_DEFINING)}:
        if view.has(node, RDF.type, KG.Domain):
            _read(view, node)
    if (domains := _read_all(view)) == list(known.values()):
        return Change()
    tables = [(node, KG.domainEvidence, node) for node in set(view.subjects(KG.column))]
    loose = [fact for fact in map(statement_in, view.quads(None, KG.domain)) if not view.has(None, KG.column, fact[0])]
    return Change(records={_IN_FORCE: domains}, revisit=Delta(restated=[*tables, *loose]))


def redefinition(view: GraphView) -> list[Statement]:
    """Return what a Delta must restate for the Domains to be read afresh, as after an upgrade."""
    return [(node, RDF.type, KG.Domain) for node in view.subjects(RDF.type, KG.Domain)]


@lru_cache(4)
def _decoded(text: str) -> Chooser:
    return Chooser(decode_record(text, list[Domain]))


def _read_all(view: GraphView) -> list[Domain]:
    domains = []
    for node in sorted(set(view.subjects(RDF.type, KG.Domain)), key=str):
        with suppress(BadInput):  # writes keep these out, and one must not stop the rest
            domains.append(_read(view, node))
    return domains


def _read(view: GraphView, node: NamedNode) -> Domain:
    wider = (quad.object for quad in view.quads(node, SKOS.broader) if is_stated(quad))
    hints = (view.values(each, KG.contraryHint) for each in wider if isinstance(each, NamedNode))
    return _defined(node, frozenset(view.quads(node)), frozenset(hint.value for hint in chain(*hints)))


@lru_cache(256)
def _defined(node: NamedNode, quads: frozenset[Quad], inherited: frozenset[str]) -> Domain:
    """What a user says of a built-in Domain comes first, so it overrules a single value and adds to a list."""
    about, shipped = Description(list), Description(list)
    for quad in sorted(quads, key=lambda quad: (quad.graph_name == ONTOLOGY, str(quad.object))):
        _, predicate, value = statement_in(quad)
        # A rule can make a Domain personal, but cannot narrow its test, which would let personal values in.
        if is_stated(quad) or predicate == KG.personal:
            about[predicate].append(value)
        if quad.graph_name == ONTOLOGY:
            shipped[predicate].append(value)
    test = _test(node, about)
    built_in = KG.Domain in shipped[RDF.type] and test == _test(node, shipped)
    if not built_in:
        _check(node, test)
    broader = [term.value for term in about[SKOS.broader] if isinstance(term, NamedNode)]
    domain = Domain(
        iri=node.value,
        test=test,
        key=test.key(),
        built_in=built_in,
        datatype=(about.text(KG.datatypeHint) or about.text(KG.datatype) or "").removeprefix(XSD.IRI) or None,
        hints=tuple(about.texts(KG.nameHint)),
        weak_hints=tuple(about.texts(KG.weakNameHint)),
        contrary_hints=tuple(sorted({*about.texts(KG.contraryHint), *inherited})),
        broader=tuple(broader),
        companions=tuple(about.texts(KG.companion)),
        name_required=(about.text(KG.nameRequired) or str(is_range_only(test)).lower()) == "true",
        values_needed=max(1, about.integer(KG.valuesNeeded) or 1),
        share_needed=_share(node, about.text(KG.shareNeeded)),
        personal=about.text(KG.personal) == "true",
    )
    hints = (domain.hints, domain.weak_hints, domain.contrary_hints)
    return replace(domain, key=test.key(*hints)) if built_in and domain.is_loose else domain


def _share(node: NamedNode, text: str | None) -> float:
    with suppress(ValueError):
        if 0 < (share := float(text or SHARE_ALONE)) <= 1:
            return share
    raise _fault(node, f"needs the share {text}", "Give a number above 0 and up to 1, such as 0.5.")


def _test(node: NamedNode, about: Description) -> ValueTest:
    return ValueTest(
        pattern=about.text(KG.pattern),
        distinctive=about.text(KG.distinctivePattern),
        allowed=tuple(sorted(set(about.texts(KG.allowedValue)))),
        source=about.text(KG.valueSource),
        check=about.text(KG.checkDigits),
        detector=about.text(KG.detector),
        minimum=_bound(node, about.one(KG.minimum)),
        maximum=_bound(node, about.one(KG.maximum)),
    )


def _bound(node: NamedNode, term: Term | None) -> float | str | None:
    if term is None:
        return None
    if isinstance(term, Literal):
        with suppress(ValueError):
            if math.isfinite(number := float(term.value)):
                return number
        with suppress(ValueError):
            return date.fromisoformat(term.value[:10]).isoformat()
    raise _fault(node, f"has the bound {term}, which is neither a number nor a date", "Give one of those.")


def _check(node: NamedNode, test: ValueTest) -> None:
    for pattern in filter(None, (test.pattern, test.distinctive)):
        if len(pattern) > _LONGEST_PATTERN:
            raise _fault(
                node, f"has a pattern of over {_LONGEST_PATTERN} characters", "List values as kg:allowedValue."
            )
        try:
            matches_in_linear_time(pattern, [""])
        except ValueError as error:
            remedy = "Write it in RE2's syntax, which has no look-around and no back-references."
            raise _fault(node, f"has a pattern that cannot be used ({error})", remedy) from error
    if test.source is not None and test.source not in SOURCES:
        raise _fault(node, f'names the unknown value source "{test.source}"', f"Choose from {', '.join(SOURCES)}.")
    if test.detector is not None and test.detector not in DETECTORS:
        raise _fault(node, f'names the unknown detector "{test.detector}"', f"Choose from {', '.join(DETECTORS)}.")
    try:
        if test.check is not None:
            passes(test.check)
    except LookupError as error:
        remedy = 'Name "ip" or a module of python-stdnum, such as "luhn", "iban" or "isbn".'
        raise _fault(node, f'names the unknown checksum "{test.check}"', remedy) from error
    low, high = test.minimum, test.maximum
    if low is not None and high is not None and (type(low) is not type(high) or low > high):  # type: ignore[operator]
        raise _fault(node, "has a range that holds no value", "Give two numbers or two dates, the minimum first.")


def _fault(node: NamedNode, cause: str, remedy: str) -> BadInput:
    return BadInput(f"the domain {short(node.value)} {cause}", remedy)
