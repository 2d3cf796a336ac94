"""The Domains that a store defines, read from its graph."""

import math
from collections import defaultdict
from contextlib import suppress
from datetime import date
from weakref import WeakKeyDictionary

from pyoxigraph import Literal, NamedNode

from kg.model.change import Delta
from kg.model.domains import Domain, ValueTest
from kg.model.errors import BadInput
from kg.rdf.terms import Term, short
from kg.rdf.vocabulary import KG, RDF, XSD
from kg.services import Store
from kg.store.catalogs.resolver import ONTOLOGY
from kg.store.graph.precedence import statement_in
from kg.store.graph.view import Description, GraphView
from kg.values.domains.choice import Chooser
from kg.values.domains.fitting import is_range_only
from kg.values.domains.patterns import matches_in_linear_time
from kg.values.domains.sources import SOURCES, passes

_LONGEST_PATTERN = 2000
_DEFINED: WeakKeyDictionary[Store, Chooser] = WeakKeyDictionary()


def defined(store: Store, *, afresh: bool = False) -> Chooser:
    """The Domains in force. Inference reads them afresh after each Change that touches one."""
    if afresh or store not in _DEFINED:
        with store.lock:
            view, domains = store.view(), []
            for node in sorted(set(view.subjects(RDF.type, KG.Domain)), key=str):
                with suppress(BadInput):  # `refuse_faulty` keeps these out, and one must not stop the rest
                    domains.append(_stored(view, node))
            _DEFINED[store] = Chooser(domains)
    return _DEFINED[store]


def refuse_faulty(view: GraphView, delta: Delta) -> None:
    """Raise BadInput if a Change that is not yet written would leave a Domain that cannot be applied."""
    known = defined(view.store).domains
    nodes = {s for s, _, value in delta.added if value == KG.Domain or s.value in known}
    if not nodes:
        return
    facts = defaultdict(list)
    for statement in delta.added:
        facts[statement[0]].append(statement)
    for node in nodes:
        about = Description(list)
        stored = set(view.store.view().statements(node)).difference(delta.removed)
        for _, predicate, value in (*facts[node], *stored):
            about[predicate].append(value)
        if KG.Domain in about[RDF.type]:
            _check(node, _test(node, about))


def _stored(view: GraphView, node: NamedNode) -> Domain:
    """What a user says of a built-in Domain comes first, so it overrules a single value and adds to a list."""
    about, shipped = Description(list), Description(list)
    for quad in sorted(view.quads(node), key=lambda quad: (quad.graph_name == ONTOLOGY, str(quad.object))):
        _, predicate, value = statement_in(quad)
        about[predicate].append(value)
        if quad.graph_name == ONTOLOGY:
            shipped[predicate].append(value)
    test = _test(node, about)
    built_in = KG.Domain in shipped[RDF.type] and test == _test(node, shipped)
    if not built_in:
        _check(node, test)
    return Domain(
        iri=node.value,
        test=test,
        key=test.key(),
        built_in=built_in,
        datatype=(about.text(KG.datatype) or "").removeprefix(XSD.IRI) or None,
        hints=tuple(about.texts(KG.nameHint)),
        weak_hints=tuple(about.texts(KG.weakNameHint)),
        companions=tuple(about.texts(KG.companion)),
        name_required=(about.text(KG.nameRequired) or str(is_range_only(test)).lower()) == "true",
        values_needed=max(1, about.integer(KG.valuesNeeded) or 1),
        personal=about.text(KG.personal) == "true",
    )


def _test(node: NamedNode, about: Description) -> ValueTest:
    return ValueTest(
        pattern=about.text(KG.pattern),
        distinctive=about.text(KG.distinctivePattern),
        allowed=tuple(sorted(set(about.texts(KG.allowedValue)))),
        source=about.text(KG.valueSource),
        check=about.text(KG.checkDigits),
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
