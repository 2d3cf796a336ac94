"""Explains what a push derives from the text of a process."""

from pyoxigraph import NamedNode

from kg.api.explanation import Explanation
from kg.rdf import iris
from kg.rdf.terms import Statement, short
from kg.rdf.vocabulary import KG, RDF
from kg.store.graph.view import GraphView

_OF_STEPS = {KG.position, KG.operator, KG.input, KG.inputName, KG.output, KG.outputName, KG.argument, KG.structure}


def explain_process(view: GraphView, statement: Statement) -> Explanation | None:
    subject, predicate, value = statement
    texts = (KG.expression, KG.sql)
    if predicate == KG.upstreamColumn and isinstance(value, NamedNode):
        writers = view.subjects(KG.output, iris.owner_of(subject))
        holders = [writer for writer in writers if view.has(writer, KG.input, iris.owner_of(value))]
        return _from(view, holders, (KG.sql,), "The SQL of a process says which columns a column is computed from.")
    if predicate == KG.structure and view.has(subject, KG.operator) and not view.has(subject, KG.operator, KG.FMT):
        return _from(
            view, [subject], (KG.operator, KG.input), "A Step other than FMT keeps the Structure of its inputs."
        )
    if predicate == KG.step or predicate in _OF_STEPS or (predicate, value) == (RDF.type, KG.Step):
        holders = view.subjects(KG.step, subject) or [subject]
        return _from(view, holders, texts, "The text of a process gives its Steps, inputs and outputs.")
    return None


def _from(view: GraphView, holders: list[NamedNode], links: tuple[NamedNode, ...], summary: str) -> Explanation | None:
    evidence = [
        f"{at} {short(link.value)} {said}" for at in holders for link in links for said in view.values(at, link)
    ]
    return Explanation(rule="processes", summary=summary, evidence=sorted(evidence)) if evidence else None
