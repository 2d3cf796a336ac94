"""CPU time to validate and store a push, beside pySHACL's to validate it: python benchmarks/validation.py [TRIPLES]"""

import sys
import tempfile
import time

import pyshacl
import rdflib
from pyoxigraph import RdfFormat, parse

from kg.commit import commit
from kg.model.change import Change, Claim, Origin
from kg.model.shipped import shipped
from kg.model.vocabulary import PREFIXES
from kg.store.folder import StoreFolder
from kg.store.ranking import statement_in
from kg.store.store import SYSTEM_CALLER, Store

RECORD = """<urn:x:d{0}> a kg:Dataset ; rdfs:label "d{0}" ; kg:current <urn:x:o{0}> ; kg:area <urn:x:area> .
<urn:x:o{0}> a kg:Object ; prov:specializationOf <urn:x:d{0}> ; kg:size {0} ; kg:format "csv" ; kg:rowCount 7 ;
    kg:checksum "{0:x}" ."""


def document(triples, start=0):
    head = "".join(f"@prefix {name}: <{iri}> ." for name, iri in PREFIXES.items())
    return head + "\n".join(RECORD.format(start + number) for number in range(triples // 10))


def change_of(text):
    return Change([Claim(Origin.PUSHED, statement_in(quad)) for quad in parse(text, RdfFormat.TURTLE)])


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def main(triples):
    large, small = change_of(document(triples)), change_of(document(30, start=triples))
    with tempfile.TemporaryDirectory() as path:
        folder = StoreFolder(path)
        folder.create()
        store = Store(folder)

        def push(change, dry_run):
            return seconds(lambda: commit(store, SYSTEM_CALLER, lambda view: change, dry_run=dry_run))

        print(
            f"{triples} triples validated: {push(large, True):.1f} s; validated and stored: {push(large, False):.1f} s"
        )
        print(f"30 more validated: {sorted(push(small, True) for _ in range(21))[10] * 1000:.1f} ms")
        store.close()
    data, shapes = rdflib.Graph().parse(data=document(triples)), rdflib.Graph()
    for file in shipped("shapes").glob("*.ttl"):
        shapes.parse(file)
    print(
        f"{triples} triples validated by pySHACL: {seconds(lambda: pyshacl.validate(data, shacl_graph=shapes)):.1f} s"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
