import pytest
from rdflib import Graph

from kg.rdf.ontology import shipped


@pytest.fixture(scope="session")
def ontology():
    graph = Graph()
    for path in shipped("ontology").glob("*.ttl"):
        graph.parse(path)
    return graph
