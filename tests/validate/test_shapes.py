import shutil

import pyshacl
import pytest
import rdflib
from pyoxigraph import Literal

from kg.cli.sample_lake import write_sample_lake
from kg.rdf.ontology import ontology
from kg.rdf.terms import short
from kg.rdf.vocabulary import OWL, RDF
from kg.validate.graph import sh

pytestmark = pytest.mark.slow


def test_every_class_has_a_shape_but_those_that_anyone_may_use_plainly(store):
    rules = store.validator.shapes(store.view()).rules
    classes = {term for term, types in ontology().links(RDF.type).items() if OWL.Class in types}
    covered = {kind for rule in rules for kind in rule.classes}
    assert covered == {
        kind for kind in classes if not short(kind.value).startswith(("prov:", "dcat:", "skos:", "void:", "dqv:"))
    }


def test_built_in_shapes_run_on_the_fast_engine_and_say_how_to_mend(store):
    shapes = store.validator.shapes(store.view())
    assert all(rule.parts for rule in shapes.rules)
    assert all("\n" in part.message for rule in shapes.rules for part in rule.parts if part.on_each or part.on_all)
    assert not shapes.graph.match(None, sh("deactivated"), Literal(True))
    assert list(store.validator.audit(store.view())) == []


def test_crawled_metadata_conforms_to_the_served_shapes_under_stock_pyshacl(tmp_path, client, serve):
    write_sample_lake(lake := tmp_path / "lake")
    client.crawl(lake, jobs=1)
    changed, moved, deleted, *_ = sorted(lake.rglob("*.csv"))
    changed.write_text("id,other\n1,x\n")
    shutil.move(moved, lake / "moved.csv")
    deleted.unlink()
    (lake / "broken.parquet").write_bytes(b"PAR1 broken")
    client.crawl(lake, jobs=1)
    assert client.query("ASK { [] kg:isVersionOf [] . [] prov:invalidatedAtTime [] }")
    data = rdflib.Graph().parse(data=client.query_as("CONSTRUCT WHERE { ?s ?p ?o }", "ttl"))
    client.close()
    shapes = rdflib.Graph().parse(data=serve().get("/shapes").text)
    conforms, _, report = pyshacl.validate(data, shacl_graph=shapes)
    assert conforms, report
    broken = rdflib.Graph().parse(data='<urn:x:o> <https://w3id.org/lake-kg#size> "large" .')
    assert not pyshacl.validate(broken, shacl_graph=shapes)[0]
