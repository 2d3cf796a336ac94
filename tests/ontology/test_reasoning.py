"""HermiT's verdict on the ontology, and proof that the verdict can go the other way."""

from io import BytesIO
from pathlib import Path

import owlready2
import pytest
from rdflib import OWL, RDF, Graph

from kg.rdf.vocabulary import KG, PREFIXES

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("java")]

LAKE = Path(__file__).with_name("lake.ttl").read_text(encoding="utf-8")


def reason(ontology, turtle=""):
    header = "".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in PREFIXES.items())
    graph = ontology + Graph().parse(data=header + turtle, format="turtle")
    world = owlready2.World()
    triples = BytesIO(graph.serialize(format="nt", encoding="utf-8"))
    world.get_ontology("https://w3id.org/lake-kg").load(fileobj=triples, format="ntriples")
    owlready2.sync_reasoner_hermit(world, debug=0)
    return world


def unsatisfiable(world):
    return {found.iri for found in world.inconsistent_classes()} - {str(OWL.Nothing)}


def test_the_ontology_is_consistent_and_every_class_is_satisfiable(ontology):
    world = reason(ontology)
    assert world[KG.Dataset.value] in set(world.classes())
    assert unsatisfiable(world) == set()


def test_a_class_that_is_both_data_and_a_run_is_found_unsatisfiable(ontology):
    world = reason(ontology, "kg:Broken a owl:Class ; rdfs:subClassOf kg:Source, sprov:Invocation .")
    assert unsatisfiable(world) == {KG.IRI + "Broken"}


def test_a_described_lake_is_consistent_and_its_untyped_column_is_classified(ontology):
    world = reason(ontology, LAKE + ":buyer a owl:NamedIndividual .")
    assert world[KG.Attribute.value] in world["urn:example:buyer"].is_a


def test_the_described_lake_has_an_instance_of_every_class(ontology):
    lake = ontology + Graph().parse(data=LAKE, format="turtle")
    classes = {term for term in ontology.subjects(RDF.type, OWL.Class) if term.startswith(KG.IRI)}
    assert classes - set(lake.objects(None, RDF.type)) == set()


@pytest.mark.parametrize(
    "mistake",
    [
        pytest.param(":totals1 kg:isVersionOf :sample .", id="a version follows a representation"),
        pytest.param(":year2024 kg:current :orders2 .", id="a partition is treated as a dataset"),
        pytest.param(":orders2 kg:structure kg:Unstructured .", id="an object has two structures"),
        pytest.param(':orders1 kg:size "large" .', id="a size is in words"),
    ],
)
def test_a_mistake_in_the_lake_is_a_contradiction(ontology, mistake):
    with pytest.raises(owlready2.OwlReadyInconsistentOntologyError):
        reason(ontology, LAKE + mistake)
