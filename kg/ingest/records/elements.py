"""Turns JSON nodes and relationships into quads, and commits them at once or together in a transaction."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import cache
from uuid import uuid4

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.records import Created, NewNode, NewRelationship, Properties, Scalar, TermValue, Transaction
from kg.api.writes import Written
from kg.ingest.ontologies.extensions import checked_extension
from kg.ingest.rdf.pushed import pushed_change
from kg.model.caller import Caller
from kg.model.errors import BadInput, LimitExceeded, NotFound, TooLarge
from kg.model.notation import iri, read_node, read_term
from kg.rdf import ids, iris
from kg.rdf.axioms import HIERARCHY
from kg.rdf.ontology import ontology
from kg.rdf.terms import Term
from kg.rdf.vocabulary import KG, OWL, RDF, RDFS, SKOS, XSD
from kg.writer import Writer

MAX_OPEN = 1000
MAX_STATEMENTS = 100_000
_TO_TERMS = (KG.term, KG.domain, KG.datatype, RDF.type, SKOS.exactMatch, *HIERARCHY)


def expand(name: str) -> NamedNode:
    """Expand an IRI, a name with a well-known prefix, or a bare name of ours."""
    return read_term(name) if ":" in name else iri(KG.IRI + name)


def node_named(name: str, predicate: NamedNode | None = None) -> NamedNode:
    """Resolve a node's id, IRI or prefixed name. Data may lie under any scheme, but not a `predicate`'s term."""
    if ":" in name:
        return read_term(name) if predicate in _TO_TERMS else read_node(name)
    if len(nodes := ids.named_by(name)) != 1:
        raise BadInput(f"{name!r} is neither the id of a node nor an IRI", "/api/node/name/NAME gives a node's id.")
    return nodes[0]


def property_quads(node: NamedNode, properties: Properties) -> Iterator[Quad]:
    """Yield the quads for a node's properties. A bare key that is no property of ours makes a Facet."""
    for key, given in properties.items():
        for value in given if isinstance(given, list) else [given]:
            if ":" in key or KG.IRI + key in _kinds():
                predicate = expand(key)
                yield Quad(node, predicate, _term(value, predicate))
            else:
                term = _term(value, KG.value)
                facet = iris.within(node, "facet", f"{key}={term.value}")
                yield Quad(node, KG.facet, facet)
                yield Quad(facet, RDF.type, KG.Facet)
                yield Quad(facet, KG.key, Literal(key))
                yield Quad(facet, KG.value, term)


@cache
def _kinds() -> dict[str, bool]:
    """Map each property that the ontology declares to whether its values are nodes."""
    declared = ontology().links(RDF.type).items()
    kinds = {OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty}
    found = {term.value: OWL.ObjectProperty in types for term, types in declared if types & kinds}
    return found | {KG.term.value: True, KG.datatype.value: True, RDF.type.value: True}


@cache
def _datatypes() -> dict[NamedNode, NamedNode]:
    ranges = ontology().links(RDFS.range).items()
    return {term: kind for term, kinds in ranges for kind in kinds if kind.value.startswith(XSD.IRI)}


def _term(value: Scalar, predicate: NamedNode) -> Term:
    """Convert a JSON value to a term. JSON has no IRIs, times or decimals, so the property's range decides."""
    if isinstance(value, TermValue):
        return _explicit_term(value, predicate)
    datatype = _datatypes().get(predicate)
    if isinstance(value, str) and _kinds().get(predicate.value):
        return node_named(value, predicate)
    if isinstance(value, str) and datatype == XSD.dateTime:
        return Literal(value, datatype=datatype)
    if type(value) in (int, float) and datatype == XSD.decimal:
        return Literal(f"{Decimal(str(value)):f}", datatype=datatype)
    if type(value) is int:
        return Literal(str(value), datatype=XSD.integer)
    return Literal(value)


def _explicit_term(term: TermValue, predicate: NamedNode) -> Term:
    match term:
        case TermValue(iri=str(name), value=None, language=None, datatype=None):
            return node_named(name, predicate)
        case TermValue(iri=None, value=str(text), language=None, datatype=str(datatype)):
            return Literal(text, datatype=expand(datatype))
        case TermValue(iri=None, value=str(text), datatype=None):
            try:
                return Literal(text, language=term.language)
            except ValueError as error:
                raise BadInput(f"{term.language!r} is not a language tag: {error}") from error
    raise BadInput("a value is malformed", "Give `iri` alone, or `value` with either `language` or `datatype`.")


def created(node: NamedNode) -> Created:
    return Created(ids.id_of(node), node.value)


def describe_node(record: NewNode) -> tuple[Created, list[Quad]]:
    node = node_named(record.iri) if record.iri else iris.named("entity", uuid4().hex)
    types = [record.type] if isinstance(record.type, str) else record.type
    quads = [*(Quad(node, RDF.type, expand(kind)) for kind in types), *property_quads(node, record.properties)]
    if record.name is not None:
        quads.append(Quad(node, RDFS.label, Literal(record.name)))
    if not quads:
        raise BadInput("the node says nothing", "Give it a `type`, a `name` or `properties`.")
    return created(node), quads


def describe_relationship(record: NewRelationship) -> tuple[Created, list[Quad]]:
    predicate = expand(record.type)
    link = node_named(record.source), predicate, node_named(record.target, predicate)
    statement, quads = ids.statement_node(link), [Quad(*link)]
    if record.properties:
        parts = zip(("subject", "predicate", "object"), link, strict=True)
        quads += [Quad(statement, NamedNode(RDF.IRI + part), node) for part, node in parts]
        quads += [Quad(statement, RDF.type, expand("rdf:Statement")), *property_quads(statement, record.properties)]
    return Created(ids.id_of(*link), statement.value), quads


def store_elements(writer: Writer, caller: Caller, quads: list[Quad]) -> Written:
    with checked_extension(lambda: writer.view(caller), quads, [], writer.settings) as warnings:
        receipt = writer.commit(caller, lambda view: pushed_change(view, quads, []))
    return Written(receipt.added, receipt.removed, warnings + receipt.warnings)


@dataclass
class _Staged:
    owner: str
    expires: datetime
    quads: list[Quad] = field(default_factory=list)


class OpenTransactions:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._lock = threading.Lock()
        self._staged: dict[str, _Staged] = {}

    def begin(self, caller: Caller) -> Transaction:
        with self._open() as transactions:
            if len(transactions) >= MAX_OPEN:
                raise LimitExceeded(f"{MAX_OPEN:,} transactions are open", "Commit some, or roll them back.")
            key, staged = secrets.token_hex(16), _Staged(caller.name, self._expiry())
            transactions[key] = staged
            return Transaction(key, staged.expires)

    def stage(self, caller: Caller, key: str, quads: list[Quad]) -> None:
        with self._open() as transactions:
            staged = _own(transactions, caller, key)
            if len(staged.quads) + len(quads) > MAX_STATEMENTS:
                remedy = "Commit it, and begin another."
                raise TooLarge(f"a transaction holds at most {MAX_STATEMENTS:,} statements", remedy)
            staged.quads += quads
            staged.expires = self._expiry()

    def finish(self, caller: Caller, key: str) -> Written:
        """Commit a transaction. One that is refused stays open, so that what it lacks can be added."""
        staged = self._take(caller, key)
        try:
            return store_elements(self._writer, caller, staged.quads)
        except Exception:
            with self._open() as transactions:
                transactions[key] = staged
            raise

    def roll_back(self, caller: Caller, key: str) -> None:
        self._take(caller, key)

    def _take(self, caller: Caller, key: str) -> _Staged:
        with self._open() as transactions:
            _own(transactions, caller, key)
            return transactions.pop(key)

    @contextmanager
    def _open(self) -> Iterator[dict[str, _Staged]]:
        with self._lock:
            now = datetime.now(UTC)
            self._staged = {key: staged for key, staged in self._staged.items() if staged.expires > now}
            yield self._staged

    def _expiry(self) -> datetime:
        return datetime.now(UTC) + timedelta(seconds=min(self._writer.settings().api.transaction_timeout, 1e9))


def _own(transactions: dict[str, _Staged], caller: Caller, key: str) -> _Staged:
    if key not in transactions or transactions[key].owner != caller.name:
        cause = f"there is no open transaction {key!r}: it was committed, was rolled back, or has expired"
        raise NotFound(cause, "Begin another with POST /api/transaction.")
    return transactions[key]
