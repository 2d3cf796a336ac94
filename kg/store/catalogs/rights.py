"""Checks that a caller may make a Change. That is done as it was built, so a refusal gives nothing away."""

from typing import cast

from pyoxigraph import Literal, NamedNode

from kg.backend.reading import QuadSource
from kg.model.caller import Caller
from kg.model.change import Change, Claim, Origin
from kg.model.errors import Forbidden
from kg.model.graphs import catalogs_of
from kg.rdf import iris
from kg.rdf.iris import whole_of
from kg.rdf.locations import decoded
from kg.rdf.terms import Statement, short, statement_in
from kg.rdf.vocabulary import DCT, KG, OWL, PREFIXES, PROV, RDF, RDFS
from kg.store.catalogs.placement import Placement
from kg.store.catalogs.resolver import INPUTS, SHARED, CatalogResolver, names_shared

_SAME_AS = NamedNode(OWL.IRI + "sameAs")
_AXIOMS = frozenset(
    NamedNode(PREFIXES[prefix] + name)
    for prefix, names in (
        ("rdfs", "subClassOf subPropertyOf"),
        ("owl", "equivalentClass equivalentProperty inverseOf"),
        ("skos", "exactMatch"),
    )
    for name in names.split()
)
"""The built-in rules apply these in every Catalog."""
_CITATIONS = frozenset(
    (*INPUTS, KG.upstream, KG.upstreamColumn, KG.influencedBy, KG.copies, KG.summarises, PROV.wasDerivedFrom)
)
"""To say what one's data was made from needs no right on the source, or lineage would end at each border."""
_REMEDY = "Ask an administrator for write rights."


def authorize(database: QuadSource, caller: Caller, change: Change, placement: Placement) -> None:
    if caller.admin:
        return
    resolver = placement.resolver
    if change.define or change.undefine:
        raise Forbidden("only administrators of the store define Catalogs", "Ask one of them.")
    for node, catalog in placement.left.items():
        if catalog != resolver.of(node) and not {catalog, resolver.of(node)} <= caller.writes:
            raise _refusal(caller, node)
    if change.authorized_subjects is not None:
        if not {resolver.of(node) for node in change.authorized_subjects} <= caller.writes:
            raise Forbidden(f"{caller.name} may not write to the Catalog of this job, run or output", _REMEDY)
        return
    quads = (*change.add_quads, *change.remove_quads)
    for name in {cast(NamedNode, quad.graph_name) for quad in quads}:
        if resolver.of(name) not in caller.writes:
            raise _refusal(caller, name)
    claims = [claim for claim in change.add if not _is_plain_name(claim.statement)]
    claims += [claim for claim in change.remove if not _is_own_successor(resolver, caller, claim)]
    for claim in (*claims, *(Claim(Origin.PUSHED, statement_in(quad)) for quad in quads)):
        _refuse_store_wide(database, claim)
        _check(resolver, caller, claim)


def _check(resolver: CatalogResolver, caller: Caller, claim: Claim) -> None:
    subject, predicate, value = claim.statement
    ends = catalogs_of(resolver.graph_for(*claim)) or frozenset()
    if names_shared(claim.statement):
        may_start = predicate == KG.contact or resolver.of(subject) in caller.writes
        allowed = ends <= caller.writes or (may_start and not resolver.is_named(subject))
    elif resolver.of(subject) not in caller.writes:
        raise _refusal(caller, whole_of(subject))
    elif predicate == _SAME_AS and isinstance(value, NamedNode):
        allowed = resolver.of(value) in caller.writes  # the two then share their annotations
    elif predicate in _CITATIONS:
        allowed = True
    else:
        allowed = ends <= (caller.writes if _changes_both_ends(predicate) else caller.reads)
    if not allowed:
        raise _refusal(caller, subject, predicate)


def _changes_both_ends(predicate: NamedNode) -> bool:
    """Such as an output, a version or a part. Anybody's own property only points."""
    only_points = predicate in (KG.operationType, KG.successor)
    return not only_points and predicate.value.startswith((KG.IRI, PROV.IRI, DCT.replaces.value))


def _is_own_successor(resolver: CatalogResolver, caller: Caller, claim: Claim) -> bool:
    """A Dataset's writer may take its successor away, even one that they may not read."""
    subject, predicate, _ = claim.statement
    return predicate == KG.successor and resolver.of(subject) in caller.writes


def _is_plain_name(statement: Statement) -> bool:
    """Any writer may bring an Agent or the like into being, with no more than its IRI already says."""
    if not names_shared(statement):
        return False
    subject, predicate, value = statement
    word, _, name = subject.value.removeprefix("urn:kg:").partition(":")
    return (predicate, value) in ((RDF.type, SHARED[word]), (RDFS.label, Literal(decoded(name))))


def _refuse_store_wide(database: QuadSource, claim: Claim) -> None:
    subject, predicate, value = claim.statement
    if predicate in _AXIOMS:
        what = f"{short(predicate.value)}, which is applied in every Catalog"
    elif (predicate, value) == (RDF.type, KG.Domain) or any(database.match(subject, RDF.type, KG.Domain)):
        what = "a Domain, which is applied in every Catalog"
    elif claim.origin == Origin.PUSHED and subject.value.startswith(iris.named("catalog", "").value):
        what = "a Catalog's own description"
    else:
        return
    raise Forbidden(f"only administrators of the store may write {what}", "Leave that statement out, or ask one.")


def _refusal(caller: Caller, node: NamedNode, predicate: NamedNode | None = None) -> Forbidden:
    what = f"this {short(predicate.value)} of {node}" if predicate else str(node)
    return Forbidden(f"{caller.name} may not write to every Catalog that {what} belongs to", _REMEDY)
