"""Links between similar Datasets. numpy is loaded only once a Dataset needs measuring."""

from pyoxigraph import NamedNode

from kg.api.explanation import Explanation
from kg.infer.rejections import reconsidered
from kg.infer.switches import switched
from kg.model.change import Change, Delta
from kg.rdf import iris
from kg.rdf.terms import Statement
from kg.rdf.vocabulary import KG, PROV
from kg.store.graph.view import GraphView

_LINKS = frozenset({KG.similarTo, KG.similarSchema, KG.duplicateOf})
_EVIDENCE = frozenset({KG.current, KG.column, KG.checksum, KG.domain, KG.distinctCount, PROV.invalidatedAtTime})


def link_similar(view: GraphView, delta: Delta) -> Change:
    """Index the Datasets that changed, and bring the links at both of their ends up to date."""
    changed = switched(delta, "similarity")
    holders = {subject for subject, _, _ in delta.changed_with(KG.column)}
    for node in {subject for subject, _, _ in delta.changed_with(*_EVIDENCE)}:
        owner = iris.owner_of(node)
        changed.add(owner)
        if owner == node and node not in holders:  # A pushed column may have any IRI.
            changed.update(view.subjects(KG.column, node))
    judged = {iris.owner_of(subject) for subject, predicate, _ in reconsidered(delta) if predicate in _LINKS}
    if not changed and not judged:
        return Change()
    from kg.infer.measures.similarity.links import relink

    ended = [value for _, _, value in delta.removed_with(KG.current) if isinstance(value, NamedNode)]
    dropped = [value for _, _, value in delta.removed_with(KG.schema) if isinstance(value, NamedNode)]
    schemas = {*dropped, *(schema for version in ended for schema in view.nodes(version, KG.schema))}
    return relink(view, changed, judged, schemas)


def explain_similar(view: GraphView, statement: Statement) -> Explanation | None:
    subject, predicate, target = statement
    if owners := view.subjects(KG.similarityLink, subject):
        subject, predicate, target = owners[0], KG.similarityLink, subject
    if predicate == KG.similarityLink and isinstance(target, NamedNode):
        predicate = KG.similarSchema if view.has(None, KG.schema, subject) else KG.similarTo
        target = next(iter(view.nodes(target, KG.target)), target)
    if predicate not in _LINKS or not isinstance(target, NamedNode):
        return None
    from kg.infer.measures.similarity.evidence import explain

    return explain(view, subject, predicate, target)
