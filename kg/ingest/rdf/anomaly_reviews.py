"""Builds the Change that acknowledges anomalies, marks them as expected, or opens them again."""

from pyoxigraph import Literal, NamedNode, Quad

from kg.api.anomalies import AnomalyVerdict
from kg.ingest.rdf.pushed import pushed_change, pushed_statements
from kg.model.change import Change
from kg.rdf.vocabulary import KG, RDFS
from kg.store.graph.view import GraphView


def review_anomalies(view: GraphView, nodes: list[NamedNode], verdict: AnomalyVerdict, note: str | None) -> Change:
    said: dict[NamedNode, str] = {} if verdict == "open" else {KG.review: verdict}
    said |= {RDFS.comment: note} if note else {}
    replaced = (KG.review, RDFS.comment) if note or verdict == "open" else (KG.review,)
    add = [Quad(node, link, Literal(text)) for node in nodes for link, text in said.items()]
    remove = [Quad(*each) for node in nodes for link in replaced for each in pushed_statements(view, node, link)]
    return pushed_change(view, add, remove)
