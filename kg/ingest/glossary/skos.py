"""Imports terms from a SKOS document, with their own IRIs, their languages and whatever else it says."""

from collections import defaultdict

from pyoxigraph import Literal, NamedNode, Quad

from kg.ingest.glossary.editor import GlossaryEditor
from kg.model.errors import BadInput
from kg.rdf.terms import statement_in
from kg.rdf.vocabulary import KG, OWL, RDF, RDFS, SKOS
from kg.store.graph.glossary import preferred
from kg.store.graph.view import Description

_REPLACED = (SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel, SKOS.definition, KG.owner, KG.termStatus)
_DEPRECATED = NamedNode(OWL.IRI + "deprecated")


def import_skos(editor: GlossaryEditor, quads: list[Quad], warnings: list[str]) -> dict[NamedNode, str]:
    """Add each concept, or change the term with its IRI in what the document states. Return the concepts."""
    described = defaultdict[NamedNode, Description](lambda: Description(list))
    for subject, predicate, value in map(statement_in, quads):
        if predicate == SKOS.narrower and isinstance(value, NamedNode):
            subject, predicate, value = value, SKOS.broader, subject
        described[subject][predicate].append(value)
    places = {}
    for node, facts in described.items():
        is_untyped = not facts[RDF.type] and (facts[SKOS.prefLabel] or node in editor.glossary.labels)
        if KG.Domain not in facts[RDF.type] and (SKOS.Concept in facts[RDF.type] or is_untyped):
            places[node] = str(node)
            _concept(editor, node, facts, warnings)
        editor.state((node, predicate, value) for predicate, values in facts.items() for value in values)
    if not places:
        raise BadInput("the document has no skos:Concept", "Load an ontology of classes with `kg push --graph`.")
    return places


def _concept(editor: GlossaryEditor, node: NamedNode, facts: Description, warnings: list[str]) -> None:
    facts[SKOS.prefLabel] = facts[SKOS.prefLabel] or facts[RDFS.label]
    if node not in editor.glossary.labels:
        if not (label := preferred(facts[SKOS.prefLabel])) or not label.value.strip():
            raise BadInput(f"{node}: the concept has no label", "Give it a skos:prefLabel. Nothing was imported.")
        if editor.glossary.labelled(label.value):
            warnings.append(f"another term is called {label.value!r} too, so give {node} by its IRI, or rename one")
        editor.created[node] = label.value
        facts[RDF.type].append(SKOS.Concept)
    if "true" in facts.texts(_DEPRECATED):
        facts[KG.termStatus] = [Literal("deprecated")]
    for predicate in _REPLACED:
        if facts[predicate]:
            editor.put(node, predicate, facts[predicate])
    if broader := facts.nodes(SKOS.broader):
        editor.set_broader(node, broader)
