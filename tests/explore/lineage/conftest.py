import pytest

import kg
from kg.rdf.ontology import shipped

PREFIXES = """@prefix : <urn:t:> .
@prefix kg: <https://w3id.org/lake-kg#> . @prefix prov: <http://www.w3.org/ns/prov#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
"""


@pytest.fixture(scope="module")
def satellite(tmp_path_factory):
    with kg.connect(tmp_path_factory.mktemp("satellite") / "store") as lake:
        lake.push(shipped("examples") / "moses/satellite.ttl")
        yield lake


@pytest.fixture
def tell(client):
    return lambda text, **options: client.push(PREFIXES + text, **options)


@pytest.fixture
def run():
    def turtle(name, day, inputs, outputs):
        time = f'"2030-01-{day:02}T12:00:00Z"^^xsd:dateTime'
        return f""":{name} a kg:Operation ; rdfs:label "{name}" ; kg:status "completed" ; prov:startedAtTime {time} ;
            prov:endedAtTime {time} ; kg:input {inputs} ; kg:output {outputs} .\n"""

    return turtle
