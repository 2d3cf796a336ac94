"""Times a large push, beside pySHACL. `speed.py` runs this."""

import shutil
from pathlib import Path

import pyshacl
import rdflib
from timing import milliseconds, report

import kg
from kg.rdf.ontology import shipped
from kg.rdf.vocabulary import PREFIXES

TRIPLES = 100_000
_RECORD = """<{0}> a kg:Dataset ; rdfs:label "table {1}" ; kg:current <{0}:state> ; dcat:keyword "pushed" .
<{0}:state> a kg:Object ; prov:specializationOf <{0}> ; kg:size {1} ; kg:format "csv" ; kg:rowCount 7 ;
    kg:checksum "{1:x}" ."""


def document(triples: int, name: str) -> str:
    """Write turtle that describes Datasets, at ten triples each."""
    head = "".join(f"@prefix {prefix}: <{iri}> .\n" for prefix, iri in PREFIXES.items())
    return head + "\n".join(_RECORD.format(f"urn:bench:{name}:{number}", number) for number in range(triples // 10))


def large_push(place: Path) -> None:
    text, store = document(TRIPLES, "large"), place / "pushed"
    shutil.rmtree(store, ignore_errors=True)

    def seconds(text: str, retract: bool) -> float:
        """Closing is timed too, since it waits for what is loaded in the background."""
        with kg.connect(store) as client:
            push = lambda text: (client.push(text, name="large", retract=retract), client.close())  # noqa: E731
            return milliseconds(push, [text])[0] / 1000

    ours, back = seconds(text, retract=False), seconds("", retract=True)
    data, shapes = rdflib.Graph().parse(data=text), rdflib.Graph()
    for file in shipped("shapes").glob("*.ttl"):
        shapes.parse(file)
    peer = milliseconds(lambda graph: pyshacl.validate(graph, shacl_graph=shapes), [data])[0] / 1000
    report(f"A push of {TRIPLES:,} triples", f"{ours:.1f} s; pySHACL validates it in {peer:.1f}", 6 * ours <= peer)
    report("Retracting them", f"{back:.1f} s, {back / ours:.2f} times the push", back <= 1.5 * ours)
