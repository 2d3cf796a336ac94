"""The ontology is complete, keeps to OWL 2 DL's rules on names, and agrees with the code."""

import pytest
from rdflib import DCTERMS, OWL, RDF, RDFS, Namespace, URIRef

from kg.rdf import vocabulary

KG = Namespace(vocabulary.KG.IRI)
KINDS = {OWL.Class, OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty, OWL.NamedIndividual}
RESERVED = (str(RDF), str(RDFS), str(OWL), vocabulary.XSD.IRI)


def names(ontology):
    return {node for triple in ontology for node in triple if isinstance(node, URIRef)}


def terms(ontology):
    """Every name but OWL's own, the ontology's, and those of instances such as the built-in domains."""
    instances = {node for node, kind in ontology.subject_objects(RDF.type) if not str(kind).startswith(RESERVED)}
    unnamed = instances - set(ontology.subjects(RDF.type, OWL.NamedIndividual))
    tags = set(ontology.objects(None, KG["term"] | DCTERMS.license | OWL.versionIRI))
    found = names(ontology) - unnamed - tags - set(ontology.subjects(RDF.type, OWL.Ontology))
    return {term for term in found if not str(term).startswith(RESERVED)}


def implied(ontology, term):
    above = {
        parent for link in (RDFS.subClassOf, RDFS.subPropertyOf) for parent in ontology.transitive_objects(term, link)
    }
    return {parent for parent in above if isinstance(parent, URIRef)} - {term}


def expand(name):
    prefix, local = name.split(":")
    return URIRef(vocabulary.PREFIXES[prefix] + local)


def test_the_code_and_the_ontology_have_the_same_terms(ontology):
    declared = {term.removeprefix(KG) for term in names(ontology) if term.startswith(KG)}
    assert set(vocabulary.KG.__annotations__) == declared


def test_every_borrowed_term_in_the_code_is_declared(ontology):
    used = {
        URIRef(namespace.IRI + name)
        for namespace in (vocabulary.PROV, vocabulary.DCT, vocabulary.DCAT)
        for name in namespace.__annotations__
    }
    assert used - terms(ontology) == set()


def test_every_term_has_one_label_and_one_comment(ontology):
    counts = {
        term: [len(set(ontology.objects(term, note))) for note in (RDFS.label, RDFS.comment)]
        for term in terms(ontology)
    }
    assert {term for term, count in counts.items() if count != [1, 1]} == set()


def test_comments_and_the_labels_of_classes_and_properties_are_english(ontology):
    described = terms(ontology) - set(ontology.subjects(RDF.type, OWL.NamedIndividual))
    texts = [*ontology.objects(None, RDFS.comment), *(ontology.value(term, RDFS.label) for term in described)]
    assert [text for text in texts if text.language != "en"] == []


def test_every_term_is_declared_as_exactly_one_kind(ontology):
    assert {term for term in terms(ontology) if len(KINDS & set(ontology.objects(term, RDF.type))) != 1} == set()


def test_nothing_is_said_about_reserved_vocabulary(ontology):
    assert {term for term in ontology.subjects() if str(term).startswith(RESERVED)} == set()


def test_datatype_properties_alone_range_over_datatypes(ontology):
    ranges = list(ontology.subject_objects(RDFS.range))
    over_datatypes = {term for term, values in ranges if values.startswith(vocabulary.XSD.IRI)}
    assert over_datatypes == {term for term, _ in ranges if (term, RDF.type, OWL.DatatypeProperty) in ontology}


def test_there_is_one_ontology_and_it_imports_nothing(ontology):
    assert set(ontology.subjects(RDF.type, OWL.Ontology)) == {URIRef("https://w3id.org/lake-kg")}
    assert (None, OWL.imports, None) not in ontology


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("kg:Dataset", "dcat:Dataset prov:Entity"),
        ("kg:DataCollection", "kg:Dataset dcat:Dataset prov:Entity"),
        ("kg:Object", "prov:Entity"),
        ("kg:Operation", "prov:Activity"),
        ("kg:OperationType", "prov:Plan prov:Entity"),
        ("kg:isVersionOf", "prov:wasRevisionOf prov:wasDerivedFrom"),
        ("kg:readsFrom", "prov:used"),
        ("kg:writesTo", "prov:generated"),
        ("sprov:Invocation", "kg:Operation provone:Execution prov:Activity"),
        ("sprov:Data", "kg:Object prov:Collection prov:Entity"),
    ],
)
def test_a_term_implies_its_alignments_and_no_more(ontology, term, expected):
    assert implied(ontology, expand(term)) == {expand(name) for name in expected.split()}


def test_the_most_numerous_nodes_cost_no_implied_triples(ontology):
    classes = {KG.Attribute, KG.Schema, KG.DataUnit, KG.Event, KG.Commit, KG.Facet, KG.SimilarityLink, KG.JoinLink}
    domains = RDFS.domain / ((OWL.unionOf | RDF.rest | RDF.first) * "*")
    properties = {term for term, of in ontology.subject_objects(domains) if of in classes}
    assert {KG.position, KG.nullCount, KG.score} <= properties
    assert {term for term in classes | properties | {KG.column} if implied(ontology, term)} == set()


def test_only_our_own_properties_are_single_valued(ontology):
    single = set(ontology.subjects(RDF.type, OWL.FunctionalProperty))
    assert {KG.current, KG.area, KG.domain, KG.datatype, KG.schema} <= single
    assert single.isdisjoint({KG.project, KG.column, KG.facet, KG["term"], KG.schemaVariant, KG.assumption})
    assert all(term.startswith(KG) for term in single)
