"""Explains version links and numbers."""

from pyoxigraph import NamedNode

from kg.api.explanation import Explanation
from kg.infer.measures.versions.changes import FIRST, changes_between, same_bytes
from kg.infer.measures.versions.numbers import previous_of, state_at
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import DCT, KG, PROV
from kg.store.graph.view import GraphView


def explain_version(view: GraphView, statement: Statement) -> Explanation | None:
    subject, predicate, value = statement
    if predicate in (DCT.replaces, KG.isVersionOf) and isinstance(value, NamedNode):
        return _move(view, iris.owner_of(subject), iris.owner_of(value))
    if predicate in (KG.semanticVersion, KG.versionLink):
        return _number(view, subject)
    return next((_number(view, owner) for owner in view.subjects(KG.versionLink, subject)), None)


def series_evidence(view: GraphView, later: NamedNode, earlier: NamedNode) -> list[str]:
    old, new = state_at(view, earlier).fields, state_at(view, later).fields
    shared = f"they share {len(old.keys() & new.keys())} of their {len(old)} and {len(new)} columns"
    return [f"by name, {earlier} comes last before {later}", shared]


def _move(view: GraphView, new: NamedNode, old: NamedNode) -> Explanation | None:
    def checksums(dataset: NamedNode) -> set[str]:
        versions = view.subjects(PROV.specializationOf, dataset)
        return {checksum.value for version in versions for checksum in view.values(version, KG.checksum)}

    if new == old or not (shared := checksums(new) & checksums(old)):
        return None
    return Explanation(
        rule="moved-file",
        summary="A file has moved if it went, and the same bytes arrived at one other place.",
        evidence=[f"{old} was deleted", *(f"both it and {new} had the checksum {each}" for each in sorted(shared))],
    )


def _number(view: GraphView, node: NamedNode) -> Explanation:
    summary = "A breaking change raises the major number, another schema change the minor, and new data the patch."
    evidence = [f"{node} follows no other version, so it is {FIRST}"]
    if previous := previous_of(view, node):
        old, new = state_at(view, previous), state_at(view, node)
        number = view.describe(previous).text(KG.semanticVersion) or FIRST
        changes = [f"{change}{', which breaks readers' * change.breaking}" for change in changes_between(old, new)]
        unchanged = "the bytes are the same" if same_bytes(old, new) else "the schema is the same"
        evidence = [f"{node} follows {previous}, which is {number}", *(changes or [unchanged])]
    return Explanation(rule="semantic-version", summary=summary, evidence=evidence)
