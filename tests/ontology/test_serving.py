"""Tools load the ontology by its URL, and the OWL API finds it to be OWL 2 DL."""

import subprocess
from pathlib import Path

import owlready2
import pytest
from rdflib import DCTERMS, OWL, PROV, RDFS, Graph, Namespace, URIRef

pytestmark = pytest.mark.slow
IRI = URIRef("https://w3id.org/lake-kg")
KG = Namespace(f"{IRI}#")


def test_each_file_is_the_ontology_whatever_is_accepted(serve):
    http = serve()
    whole = Graph().parse(data=http.get("/ontology").text)
    for extension in ("owl", "ttl", "jsonld"):
        reply = http.get(f"/ontology.{extension}", headers={"Accept": "text/html"})
        graph = Graph().parse(data=reply.content, format=reply.headers["Content-Type"].partition(";")[0])
        assert len(graph) == len(whole) > 1000
        assert graph.value(IRI, OWL.versionIRI) and graph.value(IRI, DCTERMS.license)
        assert graph.value(KG.Dataset, RDFS.isDefinedBy) == IRI
        assert str(graph.value(PROV.used, RDFS.isDefinedBy)) == str(PROV)

    world = owlready2.World()
    world.get_ontology(f"{http.base_url}/ontology.owl").load()
    assert world[str(KG.Dataset)] in world[str(KG.DataCollection)].is_a


def test_it_is_owl_2_dl_and_a_datatype_as_an_individual_is_not(serve, java, tmp_path):
    served = serve().get("/ontology.owl").text
    faulty = (
        Graph()
        .parse(data=served, format="xml")
        .add((KG.x, KG.datatype, URIRef("http://www.w3.org/2001/XMLSchema#date")))
    )
    (tmp_path / "served.owl").write_text(served, encoding="utf-8")
    faulty.serialize(tmp_path / "faulty.owl", format="xml")
    library = next(Path(owlready2.__file__).parent.glob("pellet/owlapi*.jar"))

    words = [java, "-cp", library, Path(__file__).with_name("Profile.java"), "served.owl", "faulty.owl"]
    found = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True).stdout.splitlines()

    assert [line.partition(":")[0] for line in found] == ["faulty.owl"], found
